//! `rnic-cc tune`: searches for the ECN thresholds and DCQCN parameters that suit a scenario.

use super::source::{DEFAULT_SCENARIO, Source};
use crate::console;
use crate::scenario::Settings;
use crate::tune::{self, Options};
use anyhow::Result;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  rnic-cc tune incast --profile nvidia --set traffic.bytes=2MB --runs 300
  rnic-cc tune fat-tree --set traffic.flows=200 --goal tail-slowdown --connectx
  rnic-cc tune incast --set traffic.senders=32 --goal pauses --slack 5%
  rnic-cc tune incast --cc swift --search param.base_target=5us..50us --search param.beta=0.2..1
  rnic-cc tune mine.toml --set mlxconfig.txt --set config_db.json --connectx --keep ecn --minutes 60

Finished runs are kept in runs.jsonl under --out, so the same command goes on where an interrupted one stopped.";

/// Find the ECN thresholds and DCQCN parameters, or any other settings, that suit a scenario
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A built-in scenario (incast, fat-tree, dragonfly, cluster), a TOML file or an HPCC config.txt
    #[arg(default_value = DEFAULT_SCENARIO)]
    scenario: PathBuf,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    source: Source,
    /// Where the result files go
    #[arg(long, value_name = "DIR", default_value = "out/tune")]
    out: PathBuf,
}

pub fn run(Args { scenario, options, source, out }: Args) -> Result<()> {
    let mut settings = Settings::load(&scenario)?;
    settings.layer(&source.entries()?, Path::new(""))?;
    let answer = tune::tune(&settings, &options, &out)?;
    console::say(&answer.text)?;
    answer.warnings.iter().for_each(console::warn);
    Ok(())
}
