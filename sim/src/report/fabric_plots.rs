//! Charts of the network over time.

use super::{Report, nanoseconds};
use crate::chart::{Axis, Chart, Legend, page};
use crate::scenario::Buffers;
use crate::units::Unit::{self, Bytes, Count, Kbps};
use rnic_cc_fabric::stats::Sample;

/// Counts are turned into rates over about this many parts of the run.
const PARTS: usize = 256;

impl Report<'_> {
    pub(super) fn fabric_plots(&self) -> String {
        [self.throughput(), self.queue(), self.pauses(), self.drops()].concat()
    }

    /// A chart of the whole run, with the time that the settled figures cover shaded.
    pub(super) fn whole_run(&self, name: &str, unit: Unit, most: f64, legend: &mut Legend) -> Chart {
        let mut chart = Chart::new(Axis::time(0..self.summary.end_ns), Axis::values(name, unit, most));
        if let Some(settled) = &self.outcome.settled {
            chart.band("settled", nanoseconds(settled.from_ps)..nanoseconds(settled.to_ps));
            legend.push(("settled".into(), "utilization and fairness are measured here".into()));
        }
        chart
    }

    /// How fast a count grows, per nanosecond and times `scale`.
    fn growth(&self, name: &str, unit: Unit, scale: f64, count: fn(&Sample) -> u64) -> (Chart, Legend) {
        let samples = &self.outcome.history.samples;
        let edges: Vec<_> = samples.iter().step_by(samples.len().div_ceil(PARTS).max(1)).collect();
        let slope =
            |from: &Sample, to: &Sample| (count(to) - count(from)) as f64 / (to.at_ns - from.at_ns) as f64;
        let mut points: Vec<_> =
            edges.windows(2).map(|pair| (pair[0].at_ns, scale * slope(pair[0], pair[1]))).collect();
        points.extend(edges.last().zip(points.last()).map(|(edge, &(_, value))| (edge.at_ns, value)));
        let mut legend = Legend::new();
        let mut chart =
            self.whole_run(name, unit, points.iter().map(|point| point.1).fold(0.0, f64::max), &mut legend);
        chart.steps("ink", points);
        (chart, legend)
    }

    fn throughput(&self) -> String {
        let (chart, legend) = self.growth("throughput", Kbps, 8e6, |sample| sample.totals.delivered_bytes);
        chart.figure("Throughput", "Payload that reached all receivers in order.", &legend)
    }

    fn queue(&self) -> String {
        if self.summary.peak_queue_bytes == 0 {
            return String::new();
        }
        let mut legend = vec![("ink".into(), "deepest switch queue".into())];
        let most = self.summary.peak_queue_bytes.max(1_000) as f64;
        let mut chart = self.whole_run("queue", Bytes, most, &mut legend);
        let samples = &self.outcome.history.samples;
        chart.steps("ink", samples.windows(2).map(|pair| (pair[0].at_ns, pair[1].peak_queue_bytes as f64)));
        let mut caption = "The peak between samples.".to_owned();
        if let Some(marking) = &self.scenario.switching.marking {
            let [kmin, kmax] =
                [marking.ecn.kmin_bytes, marking.ecn.kmax_bytes].map(|bytes| Bytes.show(bytes));
            let [pmax, rate] = ["ecn.pmax", "ecn.at_rate"].map(|key| self.settings.text(key));
            let mut levels = self
                .scenario
                .plan
                .network()
                .wires
                .iter()
                .map(|wire| marking.at(wire.link.rate_kbps).kmax_bytes);
            if let Some(first) = levels.next().filter(|&first| levels.all(|level| level == first)) {
                chart.level(first as f64, "Kmax");
            }
            caption +=
                &format!(" Marking starts at {kmin}, reaches {pmax} at Kmax = {kmax}, and is certain above.");
            if self.settings.get("ecn.at_rate") != 0 {
                caption += &format!(" These sizes are for {rate}, and scale with a link's rate.");
            }
            if !marking.by_rate.is_empty() {
                caption += " Links whose rate is in ecn.by_rate have their own.";
            }
        }
        chart.figure("Queue", &caption, &legend)
    }

    fn pauses(&self) -> String {
        let cause = match self.scenario.buffers {
            Buffers::Credits(_) => "a want of credits",
            _ if self.settings.get("switch.pfc") != 0 => "PFC",
            _ => return page::section("Pauses", "PFC is off."),
        };
        if self.summary.pfc_pauses == 0 && self.summary.pause_time_us == 0.0 {
            return page::section("Pauses", "No port was paused.");
        }
        let (chart, legend) = self.growth("paused ports", Count, 1.0, |sample| sample.totals.paused_ns);
        chart.figure(
            "Pauses",
            &format!("How many ports of hosts and switches {cause} held back, on average."),
            &legend,
        )
    }

    fn drops(&self) -> String {
        if self.summary.drops == 0 {
            return String::new();
        }
        let (chart, legend) = self.growth("drops per ms", Count, 1e6, |sample| sample.totals.drops);
        chart.figure("Drops", "Packets lost in full buffers and on links.", &legend)
    }
}
