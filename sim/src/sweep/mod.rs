//! Many runs at once: on all cores, in shards, and from where an earlier call stopped.

mod grid;
mod overview;
mod pairs;
mod ranking;
mod results;
mod sizes;
mod store;

use crate::console;
use crate::out_dir::{OutDir, fingerprint};
use crate::report::Report;
use crate::simulate::simulate;
use anyhow::{Context, Result, anyhow, ensure};
pub use grid::Grid;
pub use overview::{overview, table};
pub use ranking::criteria;
use rayon::prelude::*;
pub use results::{Metric, Point, Publication, Results};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use store::{Store, Stored};

/// The flags that `sweep` and `study` share.
#[derive(clap::Args)]
pub struct Batch {
    /// Seeds for each setting, from the scenario's on [default: 3 for a sweep, or the study's own]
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
    pub jobs: Option<NonZeroUsize>,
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

/// How much of a sweep a command line names. A merge takes only the sweep that it names.
#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Nothing,
    /// The scenario or the study.
    Subject,
    /// Its settings too.
    Grid,
}

impl Batch {
    /// Does the runs that are not in `path` yet, and gives the directory to publish them in. A shard has no
    /// results of its own.
    pub fn run(
        &self,
        grid: impl FnOnce() -> Result<Grid>,
        named: Named,
        path: &Path,
    ) -> Result<Option<(Results, OutDir)>> {
        let (own, store) = ([path.to_owned()], Store(path));
        if let Some(shards) = &self.merge {
            let shards = if shards.is_empty() { &own[..] } else { shards };
            let (results, named) = (merge(shards)?, if self.seeds.is_some() { Named::Grid } else { named });
            ensure!(
                named == Named::Nothing || grid()?.plan.names(&results.plan, named),
                "{} holds another sweep than this command names; `sweep --merge` alone takes whichever is there",
                shards[0].display()
            );
            let mut out = OutDir::create(path)?;
            if store.find_plan()?.is_some_and(|plan| plan.runs == results.plan.runs) {
                out.keep_sweep();
            }
            return Ok(Some((results, out)));
        }
        let grid = grid()?;
        grid.warnings.iter().for_each(console::warn);
        let out = if self.shard.is_some() { OutDir::share(path) } else { OutDir::create(path) };
        let mut out = out?.sparing(grid.inputs());
        out.keep_sweep();
        out.check_inputs(&["results.csv", "report.html"])?;
        let (runs, earlier) = (&grid.plan.runs, store.find_plan().context("choose another --out")?);
        if earlier.is_none_or(|plan| plan.runs != *runs) {
            out.remove_results()?;
        }
        store::write_plan(&out, &grid.plan)?;
        let build = std::env::current_exe()
            .and_then(|path| fingerprint(&path))
            .context("cannot read this executable")?;
        let (shard, shards) = self.shard.unwrap_or((0, 1));
        let assigned = (shard..runs.len()).step_by(shards);
        let is_done = |run: usize| {
            store.read_run(&runs[run]).is_some_and(|run| run.build == build && run.error.is_none())
                && (!self.keep_flows || store.has_flows(&runs[run]))
        };
        let to_do: Vec<_> = assigned.clone().filter(|&run| !is_done(run)).collect();
        if to_do.len() < assigned.len() {
            console::note(format_args!(
                "note: {} of {} runs are done already",
                assigned.len() - to_do.len(),
                assigned.len()
            ));
        }
        self.work(&grid, &to_do, &out, &build)?;
        ensure!(
            store.read_plan()?.runs == *runs,
            "another sweep has taken {}: run this one again with another --out",
            path.display()
        );
        if self.shard.is_none() {
            return Ok(Some((merge(&own)?, out)));
        }
        console::say(format_args!(
            "This shard's {} of the {} runs are in {}. When all shards are done, add --merge in place of --shard.",
            assigned.len(),
            runs.len(),
            path.display()
        ))?;
        let failure = |run: usize| Some(grid.plan.blame(&runs[run], &store.read_run(&runs[run])?.error?));
        results::check_failures(&Vec::from_iter(assigned.clone().filter_map(failure)), assigned.len())
            .map(|()| None)
    }

    /// A run that fails is stored with its error, and the others go on.
    fn work(&self, grid: &Grid, to_do: &[usize], out: &OutDir, build: &str) -> Result<()> {
        let bar = console::progress("running", to_do.len() as u64);
        let threads = self.jobs.map_or(0, |jobs| jobs.get().min(to_do.len().max(1)));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let figures = |index: usize| {
            let (settings, scenario, nic) = grid.job(index)?;
            let outcome = simulate(&scenario, nic, None, |_| ())?;
            let report = Report::new(&settings, &scenario, &outcome, nic.name());
            let mut figures = serde_json::to_value(&report.summary)?;
            figures[sizes::KEY] = serde_json::to_value(sizes::bins(&scenario, &outcome))?;
            if self.keep_flows {
                let mut flows = Vec::new();
                report.write_flows(&mut flows)?;
                figures["flows_file"] = store::write_flows(out, &grid.plan.runs[index], &flows)?.into();
            }
            Ok(serde_json::from_value(figures)?)
        };
        let one = |&index: &usize| {
            let figures = catch_unwind(AssertUnwindSafe(|| figures(index)));
            let figures: Result<_> =
                figures.unwrap_or_else(|_| Err(anyhow!("it panicked, which is a bug in rnic-cc")));
            let error = figures.as_ref().err().map(|error| format!("{error:#}"));
            bar.inc(1);
            let stored = Stored { build: build.to_owned(), error, figures: figures.unwrap_or_default() };
            store::write_run(out, &grid.plan.runs[index], &stored)
        };
        pool.install(|| to_do.iter().par_bridge().try_for_each(one))
    }
}

fn merge(directories: &[PathBuf]) -> Result<Results> {
    let stores: Vec<_> = directories.iter().map(|directory| Store(directory)).collect();
    let plan = stores[0].read_plan()?;
    for other in &stores[1..] {
        ensure!(
            other.read_plan()?.runs == plan.runs,
            "{} and {} hold different sweeps",
            stores[0].0.display(),
            other.0.display()
        );
    }
    let best =
        |run| stores.iter().filter_map(|store| store.read_run(run)).min_by_key(|run| run.error.is_some());
    let found: Vec<_> = plan.runs.iter().map(best).collect();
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
    let found: Vec<_> = found.into_iter().flatten().collect();
    ensure!(
        found.iter().all(|run| run.build == found[0].build),
        "the runs come from different builds of rnic-cc: run every shard with the same one"
    );
    let failures = plan
        .runs
        .iter()
        .zip(&found)
        .filter_map(|(run, stored)| Some(plan.blame(run, stored.error.as_ref()?)));
    let failures: Vec<_> = failures.collect();
    if failures.len() == found.len() {
        results::check_failures(&failures, found.len())?;
    }
    Ok(Results { plan, failures, figures: found.into_iter().map(|run| run.figures).collect() })
}
