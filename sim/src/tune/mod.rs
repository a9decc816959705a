//! Searches for the settings that suit a scenario, and checks them on other seeds.

mod budget;
mod check;
mod dcqcn;
mod figures;
mod goal;
mod ideal;
mod journal;
mod mlx5;
mod ranges;
mod report;
mod runner;
mod search;
mod sonic;
mod space;

use crate::console;
use crate::out_dir::OutDir;
use crate::scenario::{Scenario, Settings};
use crate::units::{MILLION, Unit};
use anyhow::{Result, ensure};
use budget::Budget;
use check::Check;
use dcqcn::Dcqcn;
use goal::{Goal, Objective};
use ranges::Ranges;
use report::Tuning;
use runner::Runner;
use space::Space;
use std::num::NonZeroUsize;
use std::path::Path;

/// The flags of a tuning.
#[derive(clap::Args)]
pub struct Options {
    /// What to make small [default: collective-time if there are collectives, else tail-fct]
    #[arg(long)]
    goal: Option<Goal>,
    /// For the goal `pauses`: how much longer flows may take than with the scenario's settings [default: 10%]
    #[arg(long, value_name = "SHARE", value_parser = |text: &str| Unit::Parts(MILLION).parse(text))]
    slack: Option<u64>,
    /// Keep to the parameters, ranges and units of a ConnectX
    #[arg(long)]
    connectx: bool,
    /// Leave a key or a table as the scenario has it, such as dcqcn.min_rate or ecn; may be repeated
    #[arg(long, value_name = "KEY")]
    keep: Vec<String>,
    /// Search just this key, such as param.target=2us..50us, for any algorithm; may be repeated
    #[arg(long, value_name = "KEY=LOW..HIGH", conflicts_with_all = ["connectx", "keep"])]
    search: Vec<String>,
    #[command(flatten)]
    budget: Budget,
    /// Runs at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

/// What a tuning found.
pub struct Answer {
    /// The keys that differ from the scenario's own, with their values.
    pub changes: Vec<(String, String)>,
    /// Whether the check found it better, in a sentence.
    pub finding: String,
    pub text: String,
    pub warnings: Vec<String>,
}

/// Writes its result files to `path`.
pub fn tune(settings: &Settings, options: &Options, path: &Path) -> Result<Answer> {
    let scenario = Scenario::new(settings)?;
    ensure!(
        settings.text("cc") == "dcqcn" || !options.search.is_empty(),
        "tune sets DCQCN's parameters, but {}; name the keys to search with --search",
        settings.cite("cc")
    );
    let objective = Objective::new(options.goal, options.slack, settings, &scenario)?;
    let dcqcn =
        options.search.is_empty().then(|| Dcqcn::new(settings, &scenario, options.connectx, &options.keep));
    let dcqcn = dcqcn.transpose()?;
    let space: &dyn Space = match &dcqcn {
        Some(dcqcn) => dcqcn,
        None => &Ranges::new(settings, &scenario, &options.search)?,
    };
    let schedule = options.budget.schedule(settings)?;
    scenario.warnings.iter().for_each(console::warn);
    let out = OutDir::create(path)?.sparing(settings.inputs());
    settings.copies().try_for_each(|(name, text)| out.write(&name, text))?;
    out.check_inputs(&report::FILES)?;

    let mut runner = Runner::new(&out, options.jobs, schedule.runs())?;
    let search = search::search(space, objective, &schedule, &mut runner)?;
    let tuned = search.answer.settings(settings)?;
    let check = Check::run(settings, &tuned, objective, schedule.check.clone(), &mut runner)?;
    let runs = runner.finish(&out)?;

    let tuning =
        Tuning { space, dcqcn: dcqcn.as_ref(), tuned: &tuned, schedule: &schedule, search, check, runs };
    let warnings = tuning.write(&out)?;
    let files = out.commit()?.join(", ");
    let changes = tuning.search.answer.values().filter(|&(key, text)| text != space.own_text(key));
    Ok(Answer {
        changes: changes.map(|(key, text)| (key.into(), text.into())).collect(),
        finding: tuning.finding(),
        text: format!("{}\n\nIn {}: {files}", tuning.text(), path.display()),
        warnings,
    })
}
