//! `ports.csv`, and the chosen ports over time.

use super::{Report, nanoseconds};
use crate::chart::{Legend, MOST_SERIES, series};
use crate::units::Unit::{self, Bytes, Count};
use anyhow::Result;
use rnic_cc_fabric::stats::{PortCounts, Sample};
use std::io::Write;

/// A port's use is drawn over about this many parts of the run.
const PARTS: usize = 256;

fn share(part_ps: u64, from: &Sample, to: &Sample) -> f64 {
    (part_ps as f64 / 1e3 / (to.at_ns - from.at_ns) as f64).min(1.0)
}

impl Report<'_> {
    /// Over the whole run.
    pub(super) fn port_utilization(&self, port: u32) -> f64 {
        self.outcome.ports[port as usize].busy_ps as f64 / self.outcome.end_ps.max(1) as f64
    }

    pub(super) fn write_ports(&self, file: &mut dyn Write) -> Result<()> {
        writeln!(
            file,
            "node,peer,rate_kbps,utilization,mean_queue_bytes,peak_queue_bytes,marks,drops,trims,pauses,paused_ns,pauses_sent"
        )?;
        let (network, ports) = (self.scenario.plan.network(), &self.outcome.ports);
        let sampled_ns =
            self.outcome.history.samples.last().map_or(1, |last| last.at_ns.max(self.summary.end_ns).max(1));
        for &port in network.ports.iter().flatten() {
            let (wire, counts) = (network.wires[port as usize], ports[port as usize]);
            let PortCounts { peak_queue_bytes, marks, drops, trims, pauses, .. } = counts;
            let (utilization, mean_bytes) =
                (self.port_utilization(port), counts.queue_byte_ns / sampled_ns as f64);
            write!(
                file,
                "{},{},{},{utilization:.4},",
                self.names[wire.from], self.names[wire.to], wire.link.rate_kbps
            )?;
            write!(
                file,
                "{},{peak_queue_bytes},{marks},{drops},{trims},{pauses},",
                mean_bytes.round() as u64
            )?;
            writeln!(file, "{},{}", nanoseconds(counts.paused_ps), ports[port as usize ^ 1].pauses)?;
        }
        Ok(())
    }

    pub(super) fn write_port_series(&self, file: &mut dyn Write) -> Result<()> {
        writeln!(file, "time_ns,node,peer,utilization,queue_bytes,marks,drops,trims,pauses,paused_ns")?;
        for pair in self.outcome.history.samples.windows(2) {
            for (place, &port) in self.scenario.sampled_ports.iter().enumerate() {
                let (wire, counts) =
                    (self.scenario.plan.network().wires[port as usize], pair[1].ports[place]);
                let PortCounts { queue_bytes, marks, drops, trims, pauses, .. } = counts;
                let used =
                    share(counts.busy_ps.saturating_sub(pair[0].ports[place].busy_ps), &pair[0], &pair[1]);
                write!(
                    file,
                    "{},{},{},{used:.4},",
                    pair[1].at_ns, self.names[wire.from], self.names[wire.to]
                )?;
                writeln!(
                    file,
                    "{queue_bytes},{marks},{drops},{trims},{pauses},{}",
                    nanoseconds(counts.paused_ps)
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn port_plots(&self) -> String {
        let used = |place: usize, from: &Sample, to: &Sample| {
            share(to.ports[place].busy_ps.saturating_sub(from.ports[place].busy_ps), from, to)
        };
        let queued = |place: usize, _: &Sample, to: &Sample| to.ports[place].queue_bytes as f64;
        self.port_plot("Use of the chosen ports", "utilization", Count, used)
            + &self.port_plot("Queues of the chosen ports", "queue", Bytes, queued)
    }

    fn port_plot(
        &self,
        title: &str,
        name: &str,
        unit: Unit,
        value: fn(usize, &Sample, &Sample) -> f64,
    ) -> String {
        let (samples, ports) = (&self.outcome.history.samples, &self.scenario.sampled_ports);
        let edges: Vec<_> = samples.iter().step_by(samples.len().div_ceil(PARTS).max(1)).collect();
        let line = |place| edges.windows(2).map(move |pair| (pair[0].at_ns, value(place, pair[0], pair[1])));
        let shown = 0..ports.len().min(MOST_SERIES);
        let max = shown.clone().flat_map(line).map(|point| point.1).fold(0.0, f64::max);
        if max == 0.0 {
            return String::new();
        }
        let network = self.scenario.plan.network();
        let mut legend: Legend =
            shown.clone().map(|place| (series(place), network.port_name(ports[place]))).collect();
        let mut chart = self.whole_run(name, unit, max, &mut legend);
        shown.for_each(|place| chart.steps(&series(place), line(place)));
        chart.figure(title, "port_series.csv has every port of report.ports.", &legend)
    }
}
