//! The charts of the report.

use super::chart::Chart;
use super::{Report, alpha, nanoseconds, phase};
use crate::fabric::CloseUp;
use crate::nic::RateChange;
use crate::units::Unit::{self, Bytes, Count, Kbps, Nanoseconds};
use rnic_cc::ports::Cause;

/// As many as the style sheet has colours for.
const PLOTTED_FLOWS: usize = 8;
const PHASES: [(Cause, &str); 5] = [
    (Cause::Start, "not yet cut"),
    (Cause::Cut, "cut"),
    (Cause::FastRecovery, "fast recovery"),
    (Cause::Additive, "additive increase"),
    (Cause::Hyper, "hyper increase"),
];

type Legend = Vec<(String, String)>;

impl Report<'_> {
    pub(super) fn plots(&self) -> String {
        let close_up = self.outcome.history.close_up.as_ref().map(close_up).unwrap_or_default();
        [self.rates(), self.phases(), self.queue(), self.alphas(), close_up].concat()
    }

    fn plotted_flows(&self) -> usize {
        self.outcome.flows.len().min(PLOTTED_FLOWS)
    }

    fn changes(&self, flow: usize) -> impl Iterator<Item = (u64, RateChange)> {
        self.outcome
            .history
            .samples
            .iter()
            .filter_map(move |sample| Some((sample.at_ns, sample.rates[flow]?)))
    }

    /// A chart of the whole run, with the time that the settled figures cover shaded.
    fn whole_run(&self, name: &str, unit: Unit, most: f64, legend: &mut Legend) -> Chart {
        let mut chart = Chart::with_values(0..self.summary.end_ns, name, unit, most);
        if let Some(settled) = &self.outcome.settled {
            chart.band("settled", nanoseconds(settled.from_ps)..nanoseconds(settled.to_ps));
            legend.push(("settled".into(), "utilization and fairness are measured here".into()));
        }
        chart
    }

    fn flow_legend(&self) -> Legend {
        (0..self.plotted_flows()).map(|flow| (format!("flow{flow}"), format!("flow {flow}"))).collect()
    }

    fn rates(&self) -> String {
        let mut legend = self.flow_legend();
        let line_kbps = self.scenario.parameters.line_rate_kbps.get() as f64;
        let mut chart = self.whole_run("rate", Kbps, line_kbps, &mut legend);
        for flow in 0..self.plotted_flows() {
            let points = self.changes(flow).map(|(at_ns, change)| (at_ns, change.rate_kbps.into()));
            chart.steps(&format!("flow{flow}"), points);
        }
        chart.level(self.scenario.link.rate_kbps as f64 / self.summary.flows as f64, "equal share");
        let interval = Nanoseconds.show(self.outcome.history.interval_ns());
        let mut caption = format!("The rate that each sender's core allows, sampled every {interval}.");
        if self.summary.flows > PLOTTED_FLOWS {
            caption +=
                &format!(" The charts show the first {PLOTTED_FLOWS} of {} flows.", self.summary.flows);
        }
        chart.figure("Rates", &caption, &legend)
    }

    fn phases(&self) -> String {
        let (rows, end_ns) = (self.plotted_flows(), self.summary.end_ns);
        let mut chart = Chart::new(0..end_ns, rows as f64, 20.0 * rows as f64);
        for flow in 0..rows {
            let floor = (rows - 1 - flow) as f64;
            chart.name_row(floor + 0.5, &format!("flow {flow}"));
            let changes: Vec<_> = self.changes(flow).collect();
            for run in changes.chunk_by(|a, b| a.1.cause == b.1.cause) {
                let until_ns = (run[run.len() - 1].0 + self.outcome.history.interval_ns()).min(end_ns);
                chart.block(phase(run[0].1.cause), run[0].0..until_ns, floor + 0.1..floor + 0.9);
            }
        }
        chart.figure("Recovery phases", "What last changed each flow's rate.", &phase_legend(&PHASES))
    }

    fn queue(&self) -> String {
        let mut legend = vec![("ink".into(), "deepest switch queue".into())];
        let most = self.summary.peak_queue_bytes.max(1_000) as f64;
        let mut chart = self.whole_run("queue", Bytes, most, &mut legend);
        let samples = &self.outcome.history.samples;
        chart.steps("ink", samples.windows(2).map(|pair| (pair[0].at_ns, pair[1].peak_queue_bytes as f64)));
        let ecn = self.scenario.ecn;
        let mut caption = "The peak between samples.".to_owned();
        if self.scenario.controlled {
            chart.level(ecn.kmax_bytes as f64, "Kmax");
            let [kmin, pmax, kmax] = ["ecn.kmin", "ecn.pmax", "ecn.kmax"].map(|key| self.settings.text(key));
            caption +=
                &format!(" Marking starts at {kmin}, reaches {pmax} at Kmax = {kmax}, and is certain above.");
        }
        chart.figure("Queue", &caption, &legend)
    }

    fn alphas(&self) -> String {
        let mut legend = self.flow_legend();
        let mut chart = self.whole_run("alpha", Count, 1.0, &mut legend);
        for flow in 0..self.plotted_flows() {
            let points = self.changes(flow).map(|(at_ns, change)| (at_ns, alpha(change.alpha)));
            chart.steps(&format!("flow{flow}"), points);
        }
        let caption =
            "Each flow's estimate of congestion, as of its latest rate change. It sets the depth of a cut.";
        chart.figure("Alpha", caption, &legend)
    }
}

fn phase_legend(phases: &[(Cause, &str)]) -> Legend {
    phases.iter().map(|&(cause, name)| (phase(cause).into(), name.into())).collect()
}

fn close_up(CloseUp { flow, changes }: &CloseUp) -> String {
    let (first_ns, last_ns) = (changes[0].0, changes[changes.len() - 1].0);
    let margin_ns = ((last_ns - first_ns) / 100).max(100);
    let most_kbps =
        changes.iter().map(|(_, change)| change.target_kbps.max(change.rate_kbps)).max().unwrap_or(1);
    let time_ns = first_ns.saturating_sub(margin_ns)..last_ns + margin_ns;
    let mut chart = Chart::with_values(time_ns, "rate", Kbps, most_kbps.into());
    for pair in changes.windows(2) {
        chart.band(&format!("faint {}", phase(pair[0].1.cause)), pair[0].0..pair[1].0);
    }
    chart.steps("target", changes.iter().map(|&(at_ns, change)| (at_ns, change.target_kbps.into())));
    chart.steps("ink", changes.iter().map(|&(at_ns, change)| (at_ns, change.rate_kbps.into())));
    for &(at_ns, change) in changes {
        let (time, rate) = (Nanoseconds.show(at_ns), Kbps.round(change.rate_kbps.into()));
        let tip = format!("{time}: {}, {rate}, alpha {:.3}", phase(change.cause), alpha(change.alpha));
        chart.dot(phase(change.cause), at_ns, change.rate_kbps.into(), &tip);
    }
    let mut legend = vec![("ink".into(), "current rate".into()), ("target".into(), "target rate".into())];
    legend.extend(phase_legend(&PHASES[1..]));
    let caption = format!(
        "The first {} rate changes of flow {flow}, one dot each. Fast recovery halves the gap to the target; \
         additive and hyper increase also raise the target.",
        changes.len()
    );
    chart.figure("The first cut and its recovery", &caption, &legend)
}
