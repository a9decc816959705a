//! The directory behind `--out`. It holds the results of one command, and nothing of the user's is lost in it.

mod ledger;

use crate::console;
use anyhow::{Context, Result, ensure};
pub use ledger::fingerprint;
use ledger::{Ledger, Listing};
use same_file::is_same_file;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// What a sweep keeps so that it can go on: a file, and a directory of files. Shards write both as they go.
pub const SWEEP_PLAN: &str = "plan.json";
pub const SWEEP_RUNS: &str = "runs";
const STAGING_PREFIX: &str = ".partial-";
const STAGING_RANDOM_CHARS: usize = 6;

/// Files gather in a hidden directory, and [`commit`](Self::commit) puts them in place of the last command's.
/// Dropping it instead discards them. No other command can use the directory meanwhile.
pub struct OutDir {
    path: PathBuf,
    staging: TempDir,
    ledger: Ledger,
    inputs: Vec<PathBuf>,
    keeps_sweep: bool,
    /// Earlier results that stay, and stay on record.
    kept: Listing,
}

fn names_in(directory: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

impl OutDir {
    /// Call this before long work, so that a directory that cannot be written fails at once.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path, false)
    }

    /// For a shard of a sweep, which may run beside other shards.
    pub fn share(path: &Path) -> Result<Self> {
        Self::open(path, true)
    }

    fn open(path: &Path, is_shared: bool) -> Result<Self> {
        let open = || -> Result<Self> {
            fs::create_dir_all(path)?;
            let ledger = Ledger::lock(path, is_shared)?;
            // With the lock, any staging directory is that of a command that was interrupted.
            for name in names_in(path)?.into_iter().filter(|_| !is_shared) {
                let random = name.strip_prefix(STAGING_PREFIX).unwrap_or_default();
                let is_staging =
                    random.len() == STAGING_RANDOM_CHARS && random.bytes().all(|c| c.is_ascii_alphanumeric());
                if is_staging && path.join(&name).is_dir() {
                    fs::remove_dir_all(path.join(name))?;
                }
            }
            let mut builder = tempfile::Builder::new();
            let staging = builder.prefix(STAGING_PREFIX).rand_bytes(STAGING_RANDOM_CHARS).tempdir_in(path)?;
            Ok(Self {
                path: path.to_owned(),
                staging,
                ledger,
                inputs: Vec::new(),
                keeps_sweep: false,
                kept: Listing::new(),
            })
        };
        open().with_context(|| format!("cannot write to the directory {}", path.display()))
    }

    /// The files that the command reads are neither replaced nor removed.
    pub fn sparing(mut self, inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        self.inputs.extend(inputs);
        self
    }

    /// The plan and the runs in the directory are this command's.
    pub fn keep_sweep(&mut self) {
        self.keeps_sweep = true;
    }

    /// Keeps the earlier results that `stays` picks. It is given each name, and all of them.
    pub fn keep_results(&mut self, stays: impl Fn(&str, &[&str]) -> bool) -> Result<()> {
        let old = self.ledger.read()?;
        let names = Vec::from_iter(old.keys().map(String::as_str));
        self.kept = old.clone().into_iter().filter(|(name, _)| stays(name, &names)).collect();
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where code that opens its own files puts them. They are committed with the rest.
    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(name, |file| Ok(file.write_all(contents.as_ref())?))
    }

    pub fn write_with(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let write = || -> Result<()> {
            let mut file = BufWriter::new(File::create(self.staging().join(name))?);
            fill(&mut file)?;
            Ok(file.flush()?)
        };
        write().with_context(|| format!("cannot write {}", self.path.join(name).display()))
    }

    fn input_at(&self, name: &str) -> Option<&PathBuf> {
        let target = Some(self.path.join(name)).filter(|target| target.is_file())?;
        self.inputs.iter().find(|input| input.is_file() && is_same_file(input, &target).unwrap_or(false))
    }

    /// Fails if a result of one of these names, or one that is written already, would change an input.
    /// [`commit`](Self::commit) checks this too, but only after the work.
    pub fn check_inputs(&self, coming: &[&str]) -> Result<()> {
        for name in names_in(self.staging())?.iter().map(String::as_str).chain(coming.iter().copied()) {
            let Some(input) = self.input_at(name) else { continue };
            let is_unchanged = fs::read(self.staging().join(name))
                .is_ok_and(|new| fs::read(input).is_ok_and(|old| old == new));
            ensure!(
                is_unchanged,
                "{}: the results would replace this input: choose another --out",
                input.display()
            );
        }
        Ok(())
    }

    /// Moves the files into place, and returns their names in order.
    pub fn commit(self) -> Result<Vec<String>> {
        self.check_inputs(&[])?;
        let names = names_in(self.staging())?;
        for target in names.iter().map(|name| self.path.join(name)) {
            ensure!(!target.is_dir(), "cannot write {}: it is a directory", target.display());
        }
        let listed = |name: &String| Some((name.clone(), fingerprint(&self.staging().join(name)).ok()?));
        let new: Listing = names.iter().filter_map(listed).collect();
        let replace = || -> Result<()> {
            self.set_aside(&new)?;
            self.remove_results()?;
            if !self.keeps_sweep {
                self.remove_sweep()?;
            }
            self.ledger.write(&self.kept.clone().into_iter().chain(new.clone()).collect())?;
            names.iter().try_for_each(|name| Ok(fs::rename(self.staging().join(name), self.path.join(name))?))
        };
        replace().with_context(|| format!("cannot write to the directory {}", self.path.display()))?;
        Ok(names)
    }

    /// Moves away what is in the way of the `new` files, unless it is an earlier result as that was written.
    fn set_aside(&self, new: &Listing) -> Result<()> {
        let old = self.ledger.read()?;
        let is_users = |name: &&String| {
            let (path, known) = (self.path.join(name), [old.get(*name), new.get(*name)]);
            path.exists() && !fingerprint(&path).is_ok_and(|found| known.contains(&Some(&found)))
        };
        let names: Vec<_> = new.keys().filter(is_users).map(String::as_str).collect();
        if names.is_empty() {
            return Ok(());
        }
        let mut places = (1..).map(|number| self.path.join(format!("kept-{number}")));
        let kept = places.find(|place| !place.exists()).expect("the numbers do not end");
        fs::create_dir(&kept)?;
        names.iter().try_for_each(|name| fs::rename(self.path.join(name), kept.join(name)))?;
        console::warn(format_args!(
            "moved {} to {}: edited, or not on record as an earlier result",
            names.join(", "),
            kept.display()
        ));
        Ok(())
    }

    /// Removes the last command's results, but for inputs and files that were edited since.
    pub fn remove_results(&self) -> Result<()> {
        let old = self.ledger.read()?;
        for name in names_in(&self.path)? {
            let path = self.path.join(&name);
            let is_result =
                old.get(&name).is_some_and(|listed| fingerprint(&path).is_ok_and(|found| found == *listed));
            if is_result && !self.kept.contains_key(&name) && self.input_at(&name).is_none() {
                // Another shard may have been quicker.
                fs::remove_file(path)
                    .or_else(|error| if self.ledger.is_shared() { Ok(()) } else { Err(error) })?;
            }
        }
        Ok(())
    }

    fn remove_sweep(&self) -> Result<()> {
        let (plan, runs) = (self.path.join(SWEEP_PLAN), self.path.join(SWEEP_RUNS));
        if !(runs.is_dir() && plan.is_file() && fs::read(&plan)?.starts_with(br#"{"version":1,"keys":["#)) {
            return Ok(());
        }
        let is_run = |name: &&String| {
            name.strip_suffix(".json")
                .or(name.strip_suffix(".flows.csv"))
                .is_some_and(|id| id.len() == 16 && u64::from_str_radix(id, 16).is_ok())
        };
        names_in(&runs)?.iter().filter(is_run).try_for_each(|name| fs::remove_file(runs.join(name)))?;
        if names_in(&runs)?.is_empty() {
            fs::remove_dir(runs)?;
        }
        Ok(fs::remove_file(plan)?)
    }
}
