//! The command line. Each command is one file with an `Args` struct and a `run` function.

mod blocks;
mod compile;
mod export;
mod inline;
mod replay;
mod run;
mod source;
mod study;
mod sweep;
mod synth;
mod train;
mod tune;

use crate::console;
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use rnic_cc::Profile;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  rnic-cc                 the incast with the RTL, its report and its waveform
  rnic-cc --nic model     the same results, faster
  rnic-cc help run        more about one command";

/// An open DCQCN congestion-control core for RoCEv2 NICs.
///
/// Without a command, runs an incast with the RTL in the loop and records its waveform.
#[derive(Parser)]
#[command(name = "rnic-cc", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    demo: run::Options,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Sweep(sweep::Args),
    Tune(tune::Args),
    Study(study::Args),
    Compile(compile::Args),
    Train(train::Args),
    Replay(replay::Args),
    Export(export::Args),
    Synth(synth::Args),
}

pub fn main() -> ExitCode {
    match dispatch(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn dispatch(cli: Cli) -> Result<()> {
    match cli.command {
        None => run::demo(cli.demo),
        Some(Command::Run(args)) => run::run(args),
        Some(Command::Sweep(args)) => sweep::run(args),
        Some(Command::Tune(args)) => tune::run(args),
        Some(Command::Study(args)) => study::run(args),
        Some(Command::Compile(args)) => compile::run(args),
        Some(Command::Train(args)) => train::run(args),
        Some(Command::Replay(args)) => replay::run(args),
        Some(Command::Export(args)) => export::run(args),
        Some(Command::Synth(args)) => synth::run(args),
    }
}

/// The parser of every `--profile` flag.
pub fn profile_parser() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new(Profile::ALL.iter().map(|profile| profile.name())).try_map(|name| {
        Profile::ALL.iter().copied().find(|profile| profile.name() == name).ok_or("no such profile")
    })
}
