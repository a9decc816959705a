//! Runs the tests of a test binary on mutants, a process for each test.

use super::{BUILT, Mutant, UNCHANGED, VARIABLE};
use anyhow::{Context, Result, ensure};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

/// The tests bound their own waits, so only a fault of this harness takes so long.
const PATIENCE: Duration = Duration::from_secs(600);
/// A panic in one of these says nothing about the mutant.
const HARNESS: [&str; 3] = ["src/devices.rs", "src/mutation/", "src/export/"];

#[derive(Debug, PartialEq, Eq)]
pub enum Fate {
    /// By this test.
    Caught(String),
    Survived,
}

struct Test {
    name: String,
    seconds: f64,
    /// The digests of the operations in the tops that it builds.
    sites: HashSet<u64>,
}

#[derive(Clone, Copy, Default)]
struct Score {
    tried: f64,
    caught: f64,
}

pub struct Suite {
    binary: PathBuf,
    tests: Vec<Test>,
    /// By test and by part of the design, where the empty name is the whole.
    scores: HashMap<(usize, String), Score>,
}

fn without_digests(log: &str) -> String {
    Vec::from_iter(log.lines().filter(|line| !line.contains(BUILT))).join("\n")
}

impl Suite {
    /// Takes the wanted tests that build a top. Each has to pass on the unchanged netlist.
    pub fn new(binary: &Path, wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let mut suite = Self { binary: binary.into(), tests: vec![], scores: HashMap::new() };
        let list = String::from_utf8(Command::new(binary).arg("--list").output()?.stdout)?;
        for name in list.lines().filter_map(|line| line.strip_suffix(": test")).filter(|name| wanted(name)) {
            let start = Instant::now();
            let (passed, log) = suite.run(name, UNCHANGED)?;
            ensure!(passed, "{name} fails on the unchanged netlist:\n{}", without_digests(&log));
            let seconds = start.elapsed().as_secs_f64();
            let built = log.lines().filter_map(|line| Some(line.split_once(BUILT)?.1));
            let sites: HashSet<u64> =
                built.flat_map(str::split_whitespace).map(str::parse).collect::<Result<_, _>>()?;
            suite.tests.extend((!sites.is_empty()).then(|| Test { name: name.into(), seconds, sites }));
        }
        Ok(suite)
    }

    /// Each test, with the time that it takes to pass.
    pub fn tests(&self) -> impl Iterator<Item = (&str, f64)> {
        self.tests.iter().map(|test| (test.name.as_str(), test.seconds))
    }

    /// Runs the tests whose builds have the mutant until one fails, those first that have caught
    /// the most of its neighbours for their time.
    pub fn judge(&mut self, mutant: &Mutant) -> Result<Fate> {
        let parts = ["".into(), Vec::from_iter(mutant.block.split('.').take(2)).join(".") + "."];
        let promise = |index: usize| {
            let chance = parts.iter().fold(0.3, |prior, part| {
                let score = self.scores.get(&(index, part.clone())).copied().unwrap_or_default();
                (score.caught + prior) / (score.tried + 1.0)
            });
            chance / self.tests[index].seconds
        };
        let site = mutant.site.digest();
        let mut order: Vec<_> =
            (0..self.tests.len()).filter(|&index| self.tests[index].sites.contains(&site)).collect();
        order.sort_by(|&a, &b| promise(b).total_cmp(&promise(a)));
        for index in order {
            let (passed, _) = self.run(&self.tests[index].name, &mutant.key())?;
            for part in &parts {
                let score = self.scores.entry((index, part.clone())).or_default();
                score.tried += 1.0;
                score.caught += f64::from(u8::from(!passed));
            }
            if !passed {
                return Ok(Fate::Caught(self.tests[index].name.clone()));
            }
        }
        Ok(Fate::Survived)
    }

    /// Whether the test passes, and what it prints. Any end but its own verdict is an error.
    fn run(&self, test: &str, key: &str) -> Result<(bool, String)> {
        let log = NamedTempFile::new()?;
        let mut child = Command::new(&self.binary)
            .args([test, "--exact", "--nocapture"])
            .env(VARIABLE, key)
            .env("RUST_BACKTRACE", "0")
            .stdout(log.as_file().try_clone()?)
            .stderr(log.as_file().try_clone()?)
            .spawn()?;
        let status = child.wait_timeout(PATIENCE)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let status = status.with_context(|| format!("{test} does not end with {VARIABLE}={key}"))?;
        let log = std::fs::read_to_string(log)?;
        let mut panics = log.lines().filter(|line| line.contains("panicked at"));
        let sound = !panics.any(|line| HARNESS.iter().any(|path| line.contains(path)));
        ensure!(
            sound && log.contains("test result: "),
            "the harness fails in {test} with {VARIABLE}={key}:\n{}",
            without_digests(&log)
        );
        Ok((status.success(), log))
    }
}
