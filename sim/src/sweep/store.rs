//! The plan and the finished runs of a sweep. Each file appears whole or not at all, so shards can
//! share a directory and any of them may be killed.

use super::grid::{PLAN_VERSION, Plan, Run};
use super::results::Figures;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const PLAN: &str = "plan.json";
const RUNS: &str = "runs";

fn flows_name(run: &Run) -> String {
    format!("{RUNS}/{:016x}.flows.csv", run.id)
}

pub struct Store<'a>(pub &'a Path);

impl Store<'_> {
    pub fn write_plan(&self, plan: &Plan) -> Result<()> {
        self.write(&self.0.join(PLAN), plan)
    }

    pub fn read_plan(&self) -> Result<Plan> {
        let path = self.0.join(PLAN);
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

    pub fn write_run(&self, run: &Run, figures: &impl Serialize) -> Result<()> {
        self.write(&self.path_of(run), figures)
    }

    /// A file that cannot be read counts as a run that is still to do.
    pub fn read_run(&self, run: &Run) -> Option<Figures> {
        let figures: Figures = serde_json::from_slice(&fs::read(self.path_of(run)).ok()?).ok()?;
        figures.contains_key("finished").then_some(figures)
    }

    /// Gives the file's path within the directory.
    pub fn write_flows(&self, run: &Run, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<String> {
        let (name, mut text) = (flows_name(run), Vec::new());
        fill(&mut text)?;
        self.write_bytes(&self.0.join(&name), &text).map(|()| name)
    }

    pub fn has_flows(&self, run: &Run) -> bool {
        self.0.join(flows_name(run)).is_file()
    }

    fn path_of(&self, run: &Run) -> PathBuf {
        self.0.join(RUNS).join(format!("{:016x}.json", run.id))
    }

    fn write(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.write_bytes(path, (serde_json::to_string(value)? + "\n").as_bytes())
    }

    fn write_bytes(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let write = || -> Result<()> {
            let runs = self.0.join(RUNS);
            fs::create_dir_all(&runs)?;
            let staging = TempDir::with_prefix_in(".partial-", runs)?;
            let staged = staging.path().join("file");
            fs::write(&staged, bytes)?;
            Ok(fs::rename(staged, path)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
