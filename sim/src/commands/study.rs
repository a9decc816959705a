//! `rnic-cc study`: runs a built-in sweep.

use super::source;
use crate::study::Study;
use crate::sweep::{self, Batch, Named};
use anyhow::Result;
use clap::ValueEnum;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  rnic-cc study cnp-overload
  rnic-cc study algorithms
  rnic-cc study cnp-overload --set link.rate=100Gbps --seeds 3 --out out/100G";

/// Run a built-in sweep that answers one question
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    name: Study,
    /// Change a key in every run; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    batch: Batch,
    /// Where the result files go
    #[arg(long, value_name = "DIR", default_value = "out/study")]
    out: PathBuf,
}

pub fn run(Args { name, set, batch, out }: Args) -> Result<()> {
    let subject = name.to_possible_value().expect("every study has a name");
    let grid = || Ok(name.grid(&source::entries(&set)?, batch.seeds)?.about(subject.get_name()));
    let named = if set.is_empty() { Named::Subject } else { Named::Grid };
    let Some((results, out)) = batch.run(grid, named, &out)? else { return Ok(()) };
    // A study's findings need every run.
    let publication = if results.failures.is_empty() {
        name.publication(&results)?
    } else {
        sweep::overview(&results, None)?
    };
    results.publish(&publication, out)
}
