//! How a tuning divides its runs and its seeds.

use crate::scenario::Settings;
use anyhow::{Context, Result, ensure};
use clap::value_parser;
use std::ops::Range;
use std::time::Duration;

/// The best candidates of the search run again on more seeds, as the very best is often only lucky.
pub const FINALISTS: usize = 4;
/// The seeds of that final, for each seed of the search.
const FINAL_SEEDS: u64 = 2;

#[derive(clap::Args)]
pub struct Budget {
    /// The most runs of the simulator, with those of the check
    #[arg(long, value_name = "N", default_value_t = 1_000, value_parser = value_parser!(u64).range(1..=100_000))]
    runs: u64,
    /// End the search early, so that all is done after about this long
    #[arg(long, value_name = "N", default_value = "10", value_parser = minutes)]
    minutes: Duration,
    /// Seeds on which each candidate runs, from the scenario's on
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u64).range(1..=1_000))]
    seeds: u64,
    /// Other seeds, on which the answer is checked
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u64).range(2..=1_000))]
    check_seeds: u64,
    /// Candidates in a round. A round keeps this many cores busy for each of --seeds
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u64).range(1..=1_000))]
    batch: u64,
}

fn minutes(text: &str) -> Result<Duration> {
    let time = text.parse().ok().and_then(|minutes: f64| Duration::try_from_secs_f64(60.0 * minutes).ok());
    time.filter(|time| !time.is_zero()).context("expected a number above 0, such as 10 or 0.5")
}

/// No seed is in two of the ranges.
pub struct Schedule {
    pub search: Range<u64>,
    pub finals: Range<u64>,
    pub check: Range<u64>,
    pub rounds: usize,
    /// Candidates in a round.
    pub batch: usize,
    pub time: Duration,
}

impl Budget {
    pub fn schedule(&self, settings: &Settings) -> Result<Schedule> {
        let after = |first: u64, count: u64| first..first + count;
        let search = after(settings.get("seed"), self.seeds);
        let finals = after(search.end, FINAL_SEEDS * self.seeds);
        let check = after(finals.end, self.check_seeds);
        ensure!(check.end <= i64::MAX as u64, "{} leaves too few seeds after it", settings.cite("seed"));
        let batch = self.batch as usize;
        let mut schedule = Schedule { search, finals, check, rounds: 1, batch, time: self.minutes };
        let spare = (self.runs as usize).checked_sub(schedule.runs()).with_context(|| {
            format!(
                "--runs {} is too few: one round and the check take {}; raise it, or lower --seeds, \
                 --check-seeds or --batch",
                self.runs,
                schedule.runs()
            )
        })?;
        schedule.rounds += spare / schedule.round_runs();
        Ok(schedule)
    }
}

impl Schedule {
    pub fn round_runs(&self) -> usize {
        self.batch * self.search.clone().count()
    }

    /// Those of the final and of the check. The scenario's own settings run in both.
    pub fn closing_runs(&self) -> usize {
        (FINALISTS + 1) * self.finals.clone().count() + 2 * self.check.clone().count()
    }

    pub fn runs(&self) -> usize {
        self.search.clone().count() + self.rounds * self.round_runs() + self.closing_runs()
    }
}
