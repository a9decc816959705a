//! `report.html`.

use super::Report;
use crate::chart::page;

const LISTED_FLOWS: usize = 64;

impl Report<'_> {
    pub(super) fn page(&self) -> String {
        let body = [
            page::figures(&self.figures()),
            self.jobs(),
            self.event_list(),
            self.hottest_links(),
            self.fabric_map(),
            self.pause_sources(),
            self.port_plots(),
            self.trace_plots(),
            self.rate_plots(),
            self.fabric_plots(),
            self.flow_plots(),
            self.control_plots(),
            self.flow_list(),
            page::listing("Scenario", &self.settings.to_toml()),
        ];
        let warnings: Vec<_> = self.fault().into_iter().chain(self.warnings()).collect();
        page::document(&self.title(), &self.subtitle(&self.settings.text("cc")), &warnings, &body.concat())
    }

    fn flow_list(&self) -> String {
        if self.settings.text("traffic.pattern") == "collective" {
            return page::section("Flows", &format!("The {} flows are in flows.csv.", self.summary.flows));
        }
        page::section("Flows", &self.flows_beyond(LISTED_FLOWS).unwrap_or_default())
            + &page::table(&self.flow_rows(LISTED_FLOWS))
    }

    fn jobs(&self) -> String {
        if self.scenario.jobs.is_empty() {
            return String::new();
        }
        let caption =
            "Algorithm and bus bandwidth as nccl-tests defines them. collectives.csv has each iteration.";
        page::section("Collectives", caption) + &page::table(&self.job_rows())
    }
}
