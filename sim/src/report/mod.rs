//! The result files of a run, and what it prints.

mod collectives;
mod control_plots;
mod fabric_map;
mod fabric_plots;
mod failures;
mod figures;
mod flow_plots;
pub mod fluid;
mod hot_spots;
mod hpcc;
mod ideal;
mod page;
mod ports;
mod summary;
mod tables;
mod trace;

use crate::chart;
use crate::out_dir::OutDir;
use crate::scenario::{Scenario, Settings};
use anyhow::Result;
use rnic_cc_fabric::{Outcome, PS_PER_NS};
use std::io::Write;
pub use summary::{Summary, percentile};
pub use trace::Trace;

pub struct Report<'a> {
    settings: &'a Settings,
    scenario: &'a Scenario,
    outcome: &'a Outcome,
    pub summary: Summary,
    /// By node.
    names: Vec<String>,
    trace: Option<&'a Trace>,
}

impl<'a> Report<'a> {
    pub fn new(
        settings: &'a Settings,
        scenario: &'a Scenario,
        outcome: &'a Outcome,
        nic: &'static str,
    ) -> Self {
        let network = scenario.plan.network();
        let names = (0..network.is_switch.len()).map(|node| network.name(node)).collect();
        Self {
            settings,
            scenario,
            outcome,
            summary: Summary::new(scenario, outcome, nic),
            names,
            trace: None,
        }
    }

    pub fn with_trace(self, trace: Option<&'a Trace>) -> Self {
        Self { trace, ..self }
    }

    pub fn write_flows(&self, file: &mut dyn Write) -> Result<()> {
        tables::flows(file, self)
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
        out.write_with("flows.csv", |file| self.write_flows(file))?;
        out.write_with("ports.csv", |file| self.write_ports(file))?;
        if !self.scenario.sampled_ports.is_empty() {
            out.write_with("port_series.csv", |file| self.write_port_series(file))?;
        }
        if !self.scenario.jobs.is_empty() {
            out.write_with("collectives.csv", |file| self.write_collectives(file))?;
        }
        if let Some(trace) = self.trace {
            out.write_with("trace.csv", |file| trace.write_csv(file))?;
            out.write_with("trace.vcd", |file| trace.write_vcd(file))?;
        }
        out.write_with("rates.csv", |file| tables::rates(file, &self.outcome.history))?;
        out.write_with("queue.csv", |file| tables::queue(file, &self.outcome.history))?;
        out.write_with("pauses.csv", |file| tables::pauses(file, &self.outcome.history))?;
        out.write_with("throughput.csv", |file| tables::throughput(file, &self.outcome.history))?;
        let page = self.page();
        chart::files(&page).try_for_each(|(name, svg)| out.write(&name, svg))?;
        out.write("report.html", page)
    }
}

fn nanoseconds(ps: u64) -> u64 {
    (ps + PS_PER_NS / 2) / PS_PER_NS
}

fn alpha(raw: u32) -> f64 {
    f64::from(raw) / rnic_cc::constants::ALPHA_ONE as f64
}
