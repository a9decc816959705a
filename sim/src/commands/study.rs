//! `rnic-cc study`: runs a built-in sweep.

use super::source;
use crate::study::Study;
use crate::sweep::Batch;
use anyhow::Result;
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
    let grid = || name.grid(&source::entries(&set)?, batch.seeds);
    let Some(results) = batch.run(grid, &out)? else { return Ok(()) };
    results.publish(&name.publication(&results)?, &out)
}
