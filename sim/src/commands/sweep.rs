//! `rnic-cc sweep`: runs a grid of settings and seeds.

use super::source::{DEFAULT_SCENARIO, Source};
use crate::scenario::Settings;
use crate::simulate::NicKind;
use crate::sweep::{self, Batch, Grid, Named};
use anyhow::Result;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  rnic-cc sweep incast --set traffic.senders=4,16,64 --cc dcqcn,none --seeds 5
  rnic-cc sweep fat-tree --set traffic.load=30%,50%,70% --shard 2/8 --out results
  rnic-cc sweep fat-tree --set ecn.kmin=5KB,50KB --set ecn.kmax=200KB,1MB --pair ecn.kmin,ecn.kmax --rank p99_slowdown
  rnic-cc sweep --merge --out results

Values with commas between them make an axis of the grid. Finished runs are kept in runs/ under --out, so
the same command goes on where an interrupted one stopped.";

/// Run a grid of settings and seeds on all cores
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A built-in scenario (incast, fat-tree, dragonfly, cluster), a TOML file or an HPCC config.txt [default: incast]
    scenario: Option<PathBuf>,
    /// What stands for each host's core [default: model]
    #[arg(long)]
    nic: Option<NicKind>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    batch: Batch,
    /// Let these keys' values change together, the first with the first and so on; may be repeated
    #[arg(long, value_name = "KEY,KEY")]
    pair: Vec<String>,
    /// The figure by which settings are ranked [default: bus_bandwidth_gbps if there is one, else mean_fct_us]
    #[arg(long, value_name = "FIGURE", value_parser = clap::builder::PossibleValuesParser::new(sweep::criteria()))]
    rank: Option<String>,
    /// Where the result files go
    #[arg(long, value_name = "DIR", default_value = "out/sweep")]
    out: PathBuf,
}

pub fn run(Args { scenario, nic, source, batch, pair, rank, out }: Args) -> Result<()> {
    let entries = source.entries()?;
    let named = match scenario {
        _ if !entries.is_empty() || nic.is_some() => Named::Grid,
        Some(_) => Named::Subject,
        None => Named::Nothing,
    };
    let (scenario, nic) = (scenario.unwrap_or(DEFAULT_SCENARIO.into()), nic.unwrap_or(NicKind::Model));
    let grid = || Grid::new(&Settings::load(&scenario)?, &entries, &pair, batch.seeds, nic);
    let Some((results, out)) = batch.run(grid, named, &out)? else { return Ok(()) };
    results.publish(&sweep::overview(&results, rank.as_deref())?, out)
}
