//! The result files of a run, and what it prints.

mod control_plots;
mod fabric_plots;
mod figures;
mod flow_plots;
mod hpcc;
mod ideal;
mod page;
mod summary;
mod tables;

use crate::out_dir::OutDir;
use crate::scenario::{Scenario, Settings};
use anyhow::Result;
use rnic_cc_fabric::{Outcome, PS_PER_NS};
pub use summary::Summary;

pub struct Report<'a> {
    settings: &'a Settings,
    scenario: &'a Scenario,
    outcome: &'a Outcome,
    summary: Summary,
}

impl<'a> Report<'a> {
    pub fn new(
        settings: &'a Settings,
        scenario: &'a Scenario,
        outcome: &'a Outcome,
        nic: &'static str,
    ) -> Self {
        Self { settings, scenario, outcome, summary: Summary::new(scenario, outcome, nic) }
    }

    /// Writes what is known before the run, and fails if the results would replace an input.
    pub fn begin(settings: &Settings, out: &OutDir) -> Result<()> {
        out.write("scenario.toml", settings.to_toml())?;
        settings.copies().try_for_each(|(name, text)| out.write(&name, text))?;
        out.check_inputs(&["summary.json", "flows.csv", "rates.csv", "report.html"])
    }

    /// Writes the rest.
    pub fn write(&self, out: &OutDir) -> Result<()> {
        if self.settings.get("output.hpcc") != 0 {
            out.write_with("fct.txt", |file| {
                hpcc::fct(file, self.settings, &self.scenario.plan, self.outcome)
            })?;
            out.write_with("pfc.txt", |file| hpcc::pfc(file, &self.scenario.plan, self.outcome))?;
        }
        out.write("summary.json", serde_json::to_string_pretty(&self.summary)? + "\n")?;
        out.write_with("flows.csv", |file| tables::flows(file, &self.scenario.plan, self.outcome))?;
        out.write_with("rates.csv", |file| tables::rates(file, &self.outcome.history))?;
        out.write_with("queue.csv", |file| tables::queue(file, &self.outcome.history))?;
        out.write_with("pauses.csv", |file| tables::pauses(file, &self.outcome.history))?;
        out.write_with("throughput.csv", |file| tables::throughput(file, &self.outcome.history))?;
        out.write("report.html", self.page())
    }
}

fn nanoseconds(ps: u64) -> u64 {
    (ps + PS_PER_NS / 2) / PS_PER_NS
}

fn alpha(raw: u32) -> f64 {
    f64::from(raw) / rnic_cc::constants::ALPHA_ONE as f64
}
