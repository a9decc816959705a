//! The plan and the finished runs of a sweep. Each file appears whole or not at all, so shards can
//! share a directory and any of them may be killed.

use super::grid::{PLAN_VERSION, Plan, Run};
use super::results::Figures;
use crate::out_dir::{OutDir, SWEEP_PLAN, SWEEP_RUNS};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

fn flows_name(run: &Run) -> String {
    format!("{SWEEP_RUNS}/{:016x}.flows.csv", run.id)
}

pub struct Store<'a>(pub &'a Path);

/// What is kept of a run.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    /// Tells the executables of one version apart.
    #[serde(default)]
    pub build: String,
    /// Why it has no figures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

impl Store<'_> {
    /// `None` if there is no such file.
    pub fn find_plan(&self) -> Result<Option<Plan>> {
        self.0.join(SWEEP_PLAN).exists().then(|| self.read_plan()).transpose()
    }

    pub fn read_plan(&self) -> Result<Plan> {
        let path = self.0.join(SWEEP_PLAN);
        let read = || -> Result<Plan> {
            let plan: serde_json::Value = serde_json::from_slice(&fs::read(&path)?)?;
            ensure!(plan["version"] == PLAN_VERSION, "this rnic-cc reads plans of version {PLAN_VERSION}");
            let plan: Plan = serde_json::from_value(plan)?;
            let whole =
                !plan.runs.is_empty() && plan.runs.iter().all(|run| run.values.len() == plan.keys.len());
            ensure!(whole, "its runs do not match its keys");
            Ok(plan)
        };
        read().with_context(|| format!("cannot read the plan of a sweep from {}", path.display()))
    }

    /// A file that cannot be read counts as a run that is still to do.
    pub fn read_run(&self, run: &Run) -> Option<Stored> {
        let stored: Stored = serde_json::from_slice(&fs::read(self.0.join(place_of(run))).ok()?).ok()?;
        (stored.error.is_some() || stored.figures.contains_key("finished")).then_some(stored)
    }

    pub fn has_flows(&self, run: &Run) -> bool {
        self.0.join(flows_name(run)).is_file()
    }
}

pub fn write_plan(out: &OutDir, plan: &Plan) -> Result<()> {
    write(out, SWEEP_PLAN.as_ref(), plan)
}

pub fn write_run(out: &OutDir, run: &Run, stored: &Stored) -> Result<()> {
    write(out, &place_of(run), stored)
}

/// Gives the file's path within the directory.
pub fn write_flows(out: &OutDir, run: &Run, flows: &[u8]) -> Result<String> {
    let name = flows_name(run);
    write_bytes(out, name.as_ref(), flows).map(|()| name)
}

fn place_of(run: &Run) -> PathBuf {
    Path::new(SWEEP_RUNS).join(format!("{:016x}.json", run.id))
}

fn write(out: &OutDir, place: &Path, value: &impl Serialize) -> Result<()> {
    write_bytes(out, place, (serde_json::to_string(value)? + "\n").as_bytes())
}

fn write_bytes(out: &OutDir, place: &Path, bytes: &[u8]) -> Result<()> {
    let path = out.path().join(place);
    let write = || -> Result<()> {
        fs::create_dir_all(out.path().join(SWEEP_RUNS))?;
        let staging = tempfile::tempdir_in(out.staging())?;
        let staged = staging.path().join("file");
        fs::write(&staged, bytes)?;
        Ok(fs::rename(staged, &path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
