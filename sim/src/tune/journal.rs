//! The finished runs of a tuning, a line each. The search is deterministic, so going through it again with these
//! leads to where it stopped.

use super::figures::Run;
use crate::out_dir::OutDir;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;

pub const NAME: &str = "runs.jsonl";
const HEADING: &str = "{\"format\":\"rnic-cc tune\",\"version\":1}\n";

/// By a checksum of all that decides each.
pub type Runs = BTreeMap<u64, Run>;

pub struct Journal(File);

fn line(id: u64, run: &Run) -> Result<String> {
    Ok(serde_json::to_string(&(format!("{id:016x}"), run))? + "\n")
}

fn parse(line: &str) -> Option<(u64, Run)> {
    let (id, run): (&str, Run) = serde_json::from_str(line).ok()?;
    Some((u64::from_str_radix(id, 16).ok()?, run))
}

impl Journal {
    /// Also gives the runs that it holds. A line that an interruption cut short is a run that is still to do.
    pub fn open(out: &OutDir) -> Result<(Self, Runs)> {
        let path = out.path().join(NAME);
        let open = || -> Result<_> {
            let bytes = if path.exists() { fs::read(&path)? } else { HEADING.into() };
            ensure!(
                bytes.starts_with(HEADING.as_bytes()),
                "no tuning wrote it: move it, or choose another --out"
            );
            let runs = String::from_utf8_lossy(&bytes).lines().filter_map(parse).collect();
            replace(out, &runs)?;
            Ok((Self(File::options().append(true).open(&path)?), runs))
        };
        open().with_context(|| format!("cannot keep runs in {}", path.display()))
    }

    pub fn add(&mut self, id: u64, run: &Run) -> Result<()> {
        self.0.write_all(line(id, run)?.as_bytes()).with_context(|| format!("cannot write {NAME}"))
    }

    /// Leaves just these runs, in an order that does not depend on how they came about, as one of the results.
    pub fn close(self, out: &OutDir, runs: &Runs) -> Result<()> {
        drop(self.0);
        replace(out, runs)?;
        stage(out, runs)
    }
}

fn stage(out: &OutDir, runs: &Runs) -> Result<()> {
    out.write_with(NAME, |file| {
        file.write_all(HEADING.as_bytes())?;
        runs.iter().try_for_each(|(&id, run)| Ok(file.write_all(line(id, run)?.as_bytes())?))
    })
}

fn replace(out: &OutDir, runs: &Runs) -> Result<()> {
    stage(out, runs)?;
    let path = out.path().join(NAME);
    fs::rename(out.staging().join(NAME), &path).with_context(|| format!("cannot write {}", path.display()))
}
