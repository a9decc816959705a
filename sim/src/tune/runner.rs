//! Does a tuning's runs on all cores, and none of them twice.

use super::figures::Run;
use super::journal::{Journal, Runs};
use crate::console;
use crate::out_dir::{OutDir, fingerprint};
use crate::scenario::{Entry, Scenario, Settings};
use crate::simulate::{NicKind, simulate};
use anyhow::{Context, Result};
use crc::{CRC_64_XZ, Crc};
use indicatif::ProgressBar;
use rayon::prelude::*;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

static CHECKSUM: Crc<u64> = Crc::<u64>::new(&CRC_64_XZ);

pub struct Runner {
    pool: rayon::ThreadPool,
    /// Tells executables apart.
    build: String,
    journal: Mutex<Journal>,
    earlier: Runs,
    used: Runs,
    /// Runs that were asked for, and those of them that had to be simulated.
    asked: usize,
    simulated: usize,
    start: Instant,
    bar: ProgressBar,
}

/// `settings` with one key changed.
pub fn with(settings: &Settings, key: &str, text: String) -> Result<Settings> {
    let mut settings = settings.clone();
    settings.layer(&[Entry::new(key, text, "tune")], Path::new(""))?;
    Ok(settings)
}

impl Runner {
    pub fn new(out: &OutDir, jobs: Option<NonZeroUsize>, runs: usize) -> Result<Self> {
        let build = std::env::current_exe().and_then(|path| fingerprint(&path));
        let (journal, earlier) = Journal::open(out)?;
        if !earlier.is_empty() {
            console::note(format_args!("note: {} earlier runs are used where they fit", earlier.len()));
        }
        Ok(Self {
            pool: rayon::ThreadPoolBuilder::new()
                .num_threads(jobs.map_or(0, |jobs| jobs.get().min(runs)))
                .build()?,
            build: build.context("cannot read this executable")?,
            journal: Mutex::new(journal),
            earlier,
            used: Runs::new(),
            asked: 0,
            simulated: 0,
            start: Instant::now(),
            bar: console::progress("tuning", runs as u64),
        })
    }

    fn id(&self, settings: &Settings) -> u64 {
        let (mut checksum, scenario) = (CHECKSUM.digest(), settings.to_toml());
        for part in [&self.build[..], &scenario].into_iter().chain(settings.copies().map(|(_, text)| text)) {
            checksum.update(part.as_bytes());
            checksum.update(&[0]);
        }
        checksum.finalize()
    }

    /// Gives the runs in the order of `jobs`.
    pub fn run(&mut self, jobs: &[Settings]) -> Result<Vec<Run>> {
        let one = |(index, settings): (usize, &Settings)| -> Result<_> {
            let id = self.id(settings);
            let known = self.used.get(&id).or(self.earlier.get(&id)).copied();
            let run = match known {
                Some(run) => run,
                None => self
                    .simulate(id, settings)
                    .with_context(|| format!("with seed={}", settings.get("seed")))?,
            };
            self.bar.inc(1);
            Ok((index, id, run, known.is_none()))
        };
        // Runs differ much in length, so each core takes the next as it becomes free.
        let mut done = self
            .pool
            .install(|| jobs.iter().enumerate().par_bridge().map(one).collect::<Result<Vec<_>>>())?;
        done.sort_by_key(|&(index, ..)| index);
        self.asked += done.len();
        self.simulated += done.iter().filter(|&&(.., is_new)| is_new).count();
        self.used.extend(done.iter().map(|&(_, id, run, _)| (id, run)));
        Ok(done.into_iter().map(|(_, _, run, _)| run).collect())
    }

    fn simulate(&self, id: u64, settings: &Settings) -> Result<Run> {
        let scenario = Scenario::new(settings)?;
        let run = Run::new(&scenario, &simulate(&scenario, NicKind::Model, None, |_| ())?);
        self.journal.lock().expect("writing does not panic").add(id, &run)?;
        Ok(run)
    }

    /// Whether this many more runs, at the pace so far, would end within `time` of the start.
    pub fn has_time_for(&self, runs: usize, time: Duration) -> bool {
        let (done, elapsed) = (self.simulated as f64, self.start.elapsed().as_secs_f64());
        self.simulated == 0 || elapsed * (done + runs as f64) / done <= time.as_secs_f64()
    }

    /// Gives the number of runs.
    pub fn finish(self, out: &OutDir) -> Result<usize> {
        self.journal.into_inner().expect("writing does not panic").close(out, &self.used)?;
        Ok(self.asked)
    }
}
