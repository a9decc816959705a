//! Charts of what the senders' cores did.

use super::{Report, alpha};
use crate::chart::{Axis, Chart, Legend, MOST_SERIES, series};
use crate::nic::{RateChange, cause_name as phase};
use crate::units::Unit::{Count, Kbps, Nanoseconds};
use rnic_cc::ports::Cause;
use rnic_cc_fabric::stats::CloseUp;

const PHASES: [(Cause, &str); 5] = [
    (Cause::Start, "not yet cut"),
    (Cause::Cut, "cut"),
    (Cause::FastRecovery, "fast recovery"),
    (Cause::Additive, "additive increase"),
    (Cause::Hyper, "hyper increase"),
];

impl Report<'_> {
    pub(super) fn rate_plots(&self) -> String {
        if !self.rates_changed() {
            String::new()
        } else if self.scenario.transport.controlled && self.scenario.programs.is_empty() {
            [self.rates(), self.phases()].concat()
        } else {
            self.rates()
        }
    }

    pub(super) fn rates_changed(&self) -> bool {
        PHASES[1..].iter().any(|&(cause, _)| self.outcome.history.changes(cause) > 0)
    }

    pub(super) fn control_plots(&self) -> String {
        let first_cut = self.outcome.history.close_up.as_ref().filter(|_| self.scenario.programs.is_empty());
        first_cut.map(|first_cut| self.alphas() + &close_up(first_cut)).unwrap_or_default()
    }

    fn plotted_flows(&self) -> &[usize] {
        let flows = &self.outcome.history.sampled_flows;
        &flows[..flows.len().min(MOST_SERIES)]
    }

    /// Of the flow in this place among those that are sampled.
    fn changes(&self, place: usize) -> impl Iterator<Item = (u64, RateChange)> {
        let samples = self.outcome.history.samples.iter();
        samples.filter_map(move |sample| Some((sample.at_ns, sample.rates[place]?)))
    }

    fn flow_legend(&self) -> Legend {
        let flows = self.plotted_flows().iter().enumerate();
        flows.map(|(place, flow)| (series(place), format!("flow {flow}"))).collect()
    }

    fn rates(&self) -> String {
        let mut legend = self.flow_legend();
        let flows = self.scenario.plan.flows();
        let line_kbps = |&flow: &usize| self.scenario.parameters(flow).line_rate_kbps.get();
        let most_kbps = self.plotted_flows().iter().map(line_kbps).max().unwrap_or(0);
        let mut chart = self.whole_run("rate", Kbps, most_kbps as f64, &mut legend);
        for place in 0..self.plotted_flows().len() {
            chart.steps(
                &series(place),
                self.changes(place).map(|(at_ns, change)| (at_ns, change.rate_kbps.into())),
            );
        }
        if flows.iter().all(|flow| flow.dst == flows[0].dst) {
            let plan = &self.scenario.plan;
            let ports = plan.nic_ports().iter().map(|&port| plan.network().wires[port as usize]);
            let all_kbps: u64 =
                ports.filter(|wire| wire.from == flows[0].dst).map(|wire| wire.link.rate_kbps).sum();
            chart.level(all_kbps as f64 / flows.len() as f64, "equal share");
        }
        let interval = Nanoseconds.show(self.outcome.history.interval_ns());
        let mut caption = format!("The rate that each sender's core allows, sampled every {interval}.");
        if flows.len() > MOST_SERIES {
            caption += &format!(" The charts show the {MOST_SERIES} largest of {} flows.", flows.len());
        }
        chart.figure("Rates", &caption, &legend)
    }

    fn phases(&self) -> String {
        let (rows, end_ns) = (self.plotted_flows().len(), self.summary.end_ns);
        let names = Axis::names("flow", self.plotted_flows().iter().rev().map(usize::to_string).collect());
        let mut chart = Chart::sized(Axis::time(0..end_ns), names, 1, 20.0 * rows as f64);
        for place in 0..rows {
            let middle = (rows - 1 - place) as f64;
            let changes: Vec<_> = self.changes(place).collect();
            for run in changes.chunk_by(|a, b| a.1.cause == b.1.cause) {
                let until_ns = (run[run.len() - 1].0 + self.outcome.history.interval_ns()).min(end_ns);
                chart.block(
                    phase(run[0].1.cause),
                    run[0].0 as f64..until_ns as f64,
                    middle - 0.4..middle + 0.4,
                );
            }
        }
        chart.figure("Recovery phases", "What last changed each flow's rate.", &phase_legend(&PHASES))
    }

    fn alphas(&self) -> String {
        let mut legend = self.flow_legend();
        let mut chart = self.whole_run("alpha", Count, 1.0, &mut legend);
        for place in 0..self.plotted_flows().len() {
            chart.steps(
                &series(place),
                self.changes(place).map(|(at_ns, change)| (at_ns, alpha(change.alpha))),
            );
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
    let mut chart = Chart::new(Axis::time(time_ns), Axis::values("rate", Kbps, most_kbps.into()));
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
