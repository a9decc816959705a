//! `rnic-cc train`: learns the weights of the `rl` program.

use crate::console;
use crate::out_dir::OutDir;
use crate::train;
use anyhow::Result;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  rnic-cc train
  rnic-cc train --seed 2 --rounds 200 --out out/policy
  rnic-cc run --cc out/train/rl.prog";

/// Learn a congestion-control policy from random weights, while traffic runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scenarios to learn from, one after the other
    #[arg(long, value_name = "N", default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    rounds: u32,
    /// Of the first weights, their trials and the scenarios
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The traffic to learn from [default: the built-in mix, which the result files include]
    #[arg(long, value_name = "FILE")]
    mix: Option<PathBuf>,
    /// Where the files go
    #[arg(long, value_name = "DIR", default_value = "out/train")]
    out: PathBuf,
}

pub fn run(Args { rounds, seed, mix: file, out: path }: Args) -> Result<()> {
    let mix = train::Mix::load(file.as_deref())?;
    let out = OutDir::create(&path)?.sparing(file);
    out.write("mix.toml", &mix.text)?;
    out.check_inputs(&[])?;
    let publication = train::publication(&train::learn(&mix, rounds, seed)?)?;
    publication.files.iter().try_for_each(|(name, contents)| out.write(name, contents))?;
    let files = out.commit()?.join(", ");
    console::say(format_args!("{}\n\nIn {}: {files}", publication.text, path.display()))
}
