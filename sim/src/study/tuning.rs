//! Gives each scheme of a study the same effort of `tune`, on each load that has a goal.

use super::file_name;
use super::plan::{Plan, TUNED};
use crate::console;
use crate::out_dir::OutDir;
use crate::scenario::Entry;
use crate::tune::{self, Options};
use anyhow::{Context, Result};
use clap::Parser;
use std::path::Path;
use toml::Value;

#[derive(Parser)]
#[command(name = "tune", no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

/// Each tuning keeps its files in a directory of its own under `path`, and goes on from them.
pub fn tune(plan: &Plan, changes: &[Entry], jobs: Option<usize>, path: &Path) -> Result<()> {
    let tuning = plan.tuning.as_ref().with_context(|| format!("{} has no [tuning]", plan.origin))?;
    let mut out = OutDir::create(path)?;
    out.keep_sweep();
    out.keep_results(|name, _| name != TUNED)?;
    let mut file = String::from(
        "# Written by `rnic-cc study --tune`: by load and scheme, the keys that it changed.\nversion = 1\n",
    );
    for load in &plan.loads {
        let Some(goal) = &load.goal else { continue };
        for scheme in plan.schemes_on(load).filter(|scheme| !scheme.search.is_empty()) {
            let searches = scheme.search.iter().map(|range| format!("--search={range}"));
            let flags = tuning.flags.split_whitespace().map(String::from).chain([format!("--goal={goal}")]);
            let flags = flags.chain(searches).chain(jobs.map(|jobs| format!("--jobs={jobs}")));
            let answer = || {
                let settings = plan.settings(&plan.keys(load, scheme).and(&tuning.set), changes)?;
                let own = path.join("tuning").join(file_name(&load.name)).join(file_name(&scheme.name));
                tune::tune(&settings, &Flags::try_parse_from(flags)?.options, &own)
            };
            let answer = answer().with_context(|| format!("tuning {} on {}", scheme.name, load.name))?;
            console::say(format_args!("{}, {}. {}", load.name, scheme.name, answer.finding))?;
            let [load, scheme] = [&load.name, &scheme.name].map(|name| Value::from(name.as_str()));
            file += &format!("\n[{load}.{scheme}]\n");
            file.extend(
                answer.changes.into_iter().map(|(key, text)| format!("{key} = {}\n", Value::from(text))),
            );
        }
    }
    out.write(TUNED, file)?;
    out.commit()?;
    console::say(format_args!(
        "\nIn {}: {TUNED}. Put it beside the study's plan, and name that folder with --from.",
        path.display()
    ))
}
