//! Many runs at once: on all cores, in shards, and from where an earlier call stopped.

mod grid;
mod overview;
mod pairs;
mod ranking;
mod results;
mod sizes;
mod store;

use crate::console;
use crate::report::Report;
use crate::simulate::simulate;
use anyhow::{Context, Result, ensure};
pub use grid::Grid;
pub use overview::{overview, table};
pub use ranking::criteria;
use rayon::prelude::*;
pub use results::{Metric, Point, Publication, Results};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use store::Store;

/// The flags that `sweep` and `study` share.
#[derive(clap::Args)]
pub struct Batch {
    /// Seeds for each setting, from the scenario's on [default: 3 for a sweep, 5 for a study]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub seeds: Option<u64>,
    /// Do only one in N of the runs. I goes from 1 to N, or from 0 to N - 1
    #[arg(long, value_name = "I/N", value_parser = parse_shard, conflicts_with = "merge")]
    shard: Option<(usize, usize)>,
    /// Run nothing, and write the results of the shards in these directories [default: that of --out]
    #[arg(long, value_name = "DIR", num_args = 0..)]
    merge: Option<Vec<PathBuf>>,
    /// Runs at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Keep each run's flows.csv, which the column flows_file of results.csv then names
    #[arg(long, conflicts_with = "merge")]
    keep_flows: bool,
}

fn parse_shard(text: &str) -> Result<(usize, usize)> {
    let (index, count) = text.split_once('/').context("expected I/N, such as 2/8")?;
    let (index, count): (usize, NonZeroUsize) = (index.trim().parse()?, count.trim().parse()?);
    ensure!(index <= count.get(), "there are only {count} shards");
    Ok((index % count, count.get()))
}

impl Batch {
    /// Does the runs that are not in `out` yet. A shard has no results of its own.
    pub fn run(&self, grid: impl FnOnce() -> Result<Grid>, out: &Path) -> Result<Option<Results>> {
        let own = [out.to_owned()];
        if let Some(shards) = &self.merge {
            return merge(if shards.is_empty() { &own } else { shards }).map(Some);
        }
        let (grid, store) = (grid()?, Store(out));
        grid.warnings.iter().for_each(console::warn);
        store.write_plan(&grid.plan)?;
        let (shard, shards) = self.shard.unwrap_or((0, 1));
        let runs = &grid.plan.runs;
        let assigned = (shard..runs.len()).step_by(shards);
        let is_done = |run| store.read_run(run).is_some() && (!self.keep_flows || store.has_flows(run));
        let to_do: Vec<_> = assigned.clone().filter(|&run| !is_done(&runs[run])).collect();
        if to_do.len() < assigned.len() {
            console::note(format_args!(
                "note: {} of {} runs are done already",
                assigned.len() - to_do.len(),
                assigned.len()
            ));
        }
        self.work(&grid, &to_do, &store)?;
        if self.shard.is_none() {
            return merge(&own).map(Some);
        }
        console::say(format_args!(
            "This shard's {} of the {} runs are in {}. When all shards are done, add --merge in place of --shard.",
            assigned.len(),
            runs.len(),
            out.display()
        ))?;
        Ok(None)
    }

    fn work(&self, grid: &Grid, to_do: &[usize], store: &Store) -> Result<()> {
        let bar = console::progress("running", to_do.len() as u64);
        let threads = self.jobs.map_or(0, |jobs| jobs.get().min(to_do.len().max(1)));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let one = |index: usize| {
            let (settings, scenario, nic) = grid.job(index)?;
            let outcome = simulate(&scenario, nic, None, |_| ())?;
            bar.inc(1);
            let (run, report) =
                (&grid.plan.runs[index], Report::new(&settings, &scenario, &outcome, nic.name()));
            let mut figures = serde_json::to_value(&report.summary)?;
            figures[sizes::KEY] = serde_json::to_value(sizes::bins(&scenario, &outcome))?;
            if self.keep_flows {
                figures["flows_file"] = store.write_flows(run, |file| report.write_flows(file))?.into();
            }
            store.write_run(run, &figures)
        };
        pool.install(|| {
            to_do.iter().par_bridge().try_for_each(|&index| {
                let run = &grid.plan.runs[index];
                one(index)
                    .with_context(|| format!("with seed={} {}", run.seed, grid.plan.describe(&run.values)))
            })
        })
    }
}

fn merge(directories: &[PathBuf]) -> Result<Results> {
    let stores: Vec<_> = directories.iter().map(|directory| Store(directory)).collect();
    let plan = stores[0].read_plan()?;
    for other in &stores[1..] {
        ensure!(
            other.read_plan()? == plan,
            "{} and {} hold different sweeps",
            stores[0].0.display(),
            other.0.display()
        );
    }
    let found: Vec<_> =
        plan.runs.iter().map(|run| stores.iter().find_map(|store| store.read_run(run))).collect();
    if let Some(first) = found.iter().position(Option::is_none) {
        let run = &plan.runs[first];
        anyhow::bail!(
            "{} of {} runs are missing, the first being run {first} (seed={} {}): run the shards that did not finish",
            found.iter().filter(|figures| figures.is_none()).count(),
            found.len(),
            run.seed,
            plan.describe(&run.values)
        );
    }
    Ok(Results { plan, figures: found.into_iter().flatten().collect() })
}
