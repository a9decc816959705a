//! `rnic-cc study`: runs a built-in sweep.

use super::source;
use crate::study::{Folder, Study};
use crate::sweep::{self, Batch, Named};
use anyhow::Result;
use clap::ValueEnum;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  rnic-cc study cnp-overload
  rnic-cc study algorithms
  rnic-cc study cnp-overload --set link.rate=100Gbps --seeds 3 --out out/100G
  rnic-cc study algorithms --tune
  rnic-cc study algorithms --from studies/algorithms";

/// Run a built-in sweep that answers one question
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    name: Study,
    /// Change a key in every run; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Read the study's plan and tuned settings from this folder, in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Tune each scheme as the plan says, and write tuned.toml in place of the results
    #[arg(long, conflicts_with_all = ["seeds", "shard", "merge", "keep_flows"])]
    tune: bool,
    #[command(flatten)]
    batch: Batch,
    /// Where the result files go
    #[arg(long, value_name = "DIR", default_value = "out/study")]
    out: PathBuf,
}

pub fn run(Args { name, set, from, tune, batch, out }: Args) -> Result<()> {
    let subject = name.to_possible_value().expect("every study has a name");
    let folder = Folder { study: subject.get_name(), path: from.as_deref() };
    if tune {
        return name.tune(folder, &source::entries(&set)?, batch.jobs.map(usize::from), &out);
    }
    let grid = || Ok(name.grid(folder, &source::entries(&set)?, batch.seeds)?.about(subject.get_name()));
    let named = if set.is_empty() { Named::Subject } else { Named::Grid };
    let Some((results, out)) = batch.run(grid, named, &out)? else { return Ok(()) };
    // A study's findings need every run.
    let publication = if results.failures.is_empty() {
        name.publication(folder, &results)?
    } else {
        sweep::overview(&results, None)?
    };
    results.publish(&publication, out)
}
