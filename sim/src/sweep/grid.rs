//! The runs of a sweep.

use super::Named;
use crate::scenario::{Entry, Scenario, Settings};
use crate::simulate::NicKind;
use anyhow::{Context, Result, ensure};
use crc::{CRC_64_XZ, Crc};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub const PLAN_VERSION: u32 = 1;
const MOST_RUNS: u64 = 100_000;
const DEFAULT_SEEDS: u64 = 3;
static CHECKSUM: Crc<u64> = Crc::<u64>::new(&CRC_64_XZ);

/// `plan.json`: what a merge needs to know.
#[derive(Clone, Serialize, Deserialize, PartialEq)]
pub struct Plan {
    pub version: u32,
    /// The keys that vary.
    pub keys: Vec<String>,
    /// That of the first run.
    pub scenario: String,
    pub runs: Vec<Run>,
    /// A checksum of the scenario, before any flag changed it, or of the study's name.
    #[serde(default)]
    pub subject: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize, PartialEq)]
pub struct Run {
    /// Of the keys that vary, as the user wrote them.
    pub values: Vec<String>,
    pub seed: u64,
    /// A checksum of all that decides the result.
    pub id: u64,
}

pub struct Grid {
    pub plan: Plan,
    pub warnings: BTreeSet<String>,
    points: Vec<Settings>,
    /// The point and the core of each run.
    jobs: Vec<(usize, NicKind)>,
}

impl Grid {
    /// `keys` are those that will vary.
    pub fn empty(keys: Vec<String>) -> Self {
        let plan =
            Plan { version: PLAN_VERSION, keys, scenario: String::new(), runs: Vec::new(), subject: None };
        Self { plan, warnings: BTreeSet::new(), points: Vec::new(), jobs: Vec::new() }
    }

    /// Every combination of the values that `entries` list, the last key changing fastest. Each runs with
    /// `seeds` seeds from its own on, unless the seeds are listed too. The keys of each of `pairs`, between commas,
    /// change together.
    pub fn new(
        base: &Settings,
        entries: &[Entry],
        pairs: &[String],
        seeds: Option<u64>,
        nic: NicKind,
    ) -> Result<Self> {
        let (axes, fixed): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.text.contains(','));
        for axis in &axes {
            let (key, origin) = (&axis.key, &axis.origin);
            ensure!(
                entries.iter().filter(|entry| entry.key == *key).count() == 1,
                "{origin}: {key} is set twice"
            );
        }
        let lists_seeds = axes.iter().any(|axis| axis.key == "seed");
        ensure!(!lists_seeds || seeds.is_none(), "give either a list of seeds or --seeds");
        let seeds = seeds.unwrap_or(if lists_seeds { 1 } else { DEFAULT_SEEDS });
        let groups = super::pairs::group(&axes, pairs)?;
        let runs = groups.iter().fold(seeds, |runs, steps| runs.saturating_mul(steps.len() as u64));
        ensure!(runs <= MOST_RUNS, "the grid has {runs} runs, and the most is {MOST_RUNS}");
        let mut combinations = vec![Vec::new()];
        for steps in &groups {
            let longer = |start: Vec<Entry>| steps.iter().map(move |step| [&start[..], step].concat());
            combinations = combinations.into_iter().flat_map(longer).collect();
        }
        let keys = combinations[0].iter().map(|axis| axis.key.clone()).filter(|key| key != "seed").collect();
        let mut grid = Self::empty(keys).about(&base.to_toml());
        for varying in combinations {
            let mut settings = base.clone();
            let entries: Vec<_> = fixed.iter().copied().chain(&varying).cloned().collect();
            settings.layer(&entries, Path::new(""))?;
            let values = varying.into_iter().filter(|entry| entry.key != "seed").map(|entry| entry.text);
            grid.add(settings, values.collect(), seeds, nic)?;
        }
        Ok(grid)
    }

    pub fn about(mut self, subject: &str) -> Self {
        self.plan.subject = Some(CHECKSUM.checksum(subject.as_bytes()));
        self
    }

    /// Every file that the runs were read from.
    pub fn inputs(&self) -> BTreeSet<PathBuf> {
        self.points.iter().flat_map(Settings::inputs).collect()
    }

    /// Fails at once if the point is no valid scenario.
    pub fn add(&mut self, settings: Settings, values: Vec<String>, seeds: u64, nic: NicKind) -> Result<()> {
        ensure!(
            seeds.saturating_add(self.jobs.len() as u64) <= MOST_RUNS,
            "there are more than {MOST_RUNS} runs"
        );
        let context = || format!("with {}", self.plan.describe(&values));
        let checked =
            Scenario::new(&settings).and_then(|scenario| nic.check(&scenario).map(|()| scenario.warnings));
        let warnings = if values.is_empty() { checked? } else { checked.with_context(context)? };
        self.warnings.extend(warnings);
        let scenario = settings.to_toml();
        let mut checksum = CHECKSUM.digest();
        let copies = settings.copies().map(|(_, text)| text);
        for part in [env!("CARGO_PKG_VERSION"), nic.name(), &scenario].into_iter().chain(copies) {
            checksum.update(part.as_bytes());
            checksum.update(&[0]);
        }
        for seed in (settings.get("seed")..).take(seeds as usize) {
            let mut checksum = checksum.clone();
            checksum.update(&seed.to_le_bytes());
            self.plan.runs.push(Run { values: values.clone(), seed, id: checksum.finalize() });
            self.jobs.push((self.points.len(), nic));
        }
        if self.points.is_empty() {
            self.plan.scenario = scenario;
        }
        self.points.push(settings);
        Ok(())
    }

    pub fn job(&self, run: usize) -> Result<(Settings, Scenario, NicKind)> {
        let (point, nic) = self.jobs[run];
        let mut settings = self.points[point].clone();
        settings
            .layer(&[Entry::new("seed", self.plan.runs[run].seed.to_string(), "--seeds")], Path::new(""))?;
        let scenario = Scenario::new(&settings)?;
        Ok((settings, scenario, nic))
    }
}

impl Plan {
    /// Whether a command that would make this plan means the `stored` one.
    pub fn names(&self, stored: &Self, named: Named) -> bool {
        match stored.subject {
            Some(_) => self.runs == stored.runs || named == Named::Subject && self.subject == stored.subject,
            // Its checksums may be those of an earlier release, which had fewer keys.
            None => {
                let states = |line: &str| {
                    self.scenario
                        .lines()
                        .any(|own| own.trim_start_matches("# ") == line.trim_start_matches("# "))
                };
                self.keys == stored.keys
                    && stored.scenario.lines().filter(|line| !line.starts_with('#')).all(states)
            }
        }
    }

    pub fn blame(&self, run: &Run, error: &str) -> String {
        format!("{}: {error}", format!("with seed={} {}", run.seed, self.describe(&run.values)).trim_end())
    }

    pub fn describe(&self, values: &[String]) -> String {
        let pairs: Vec<_> =
            self.keys.iter().zip(values).map(|(key, value)| format!("{key}={value}")).collect();
        pairs.join(" ")
    }
}
