//! Each collective's time, and its bandwidths as nccl-tests defines them.

use super::{Report, nanoseconds};
use crate::scenario::{Scenario, collective_name};
use crate::units::Unit::{Bytes, Nanoseconds};
use anyhow::Result;
use rnic_cc_fabric::Outcome;
use rnic_cc_fabric::collective::Iteration;
use std::io::Write;

/// Of an iteration that finished.
#[derive(Clone, Copy)]
pub struct Timing {
    start_ps: u64,
    pub time_ps: u64,
    pub algorithm_gbps: f64,
    pub bus_gbps: f64,
}

fn timing(iteration: &Iteration, outcome: &Outcome) -> Option<Timing> {
    let span = iteration.span_ps(outcome)?;
    let algorithm_gbps = iteration.bytes as f64 * 8e3 / (span.end - span.start) as f64;
    let bus_gbps = algorithm_gbps * iteration.collective.bus_factor(iteration.ranks);
    Some(Timing { start_ps: span.start, time_ps: span.end - span.start, algorithm_gbps, bus_gbps })
}

/// Of all jobs.
pub fn timings(scenario: &Scenario, outcome: &Outcome) -> Vec<Timing> {
    scenario.jobs.iter().flatten().filter_map(|iteration| timing(iteration, outcome)).collect()
}

impl Report<'_> {
    pub(super) fn write_collectives(&self, file: &mut dyn Write) -> Result<()> {
        writeln!(
            file,
            "job,iteration,collective,ranks,bytes,first_flow,flows,start_ns,time_ns,algorithm_bandwidth_gbps,bus_bandwidth_gbps"
        )?;
        for (job, iterations) in self.scenario.jobs.iter().enumerate() {
            for (number, own @ Iteration { collective, ranks, bytes, flows }) in iterations.iter().enumerate()
            {
                let cells = timing(own, self.outcome).map_or(",,,".into(), |own| {
                    let [start_ns, time_ns] = [own.start_ps, own.time_ps].map(nanoseconds);
                    format!("{start_ns},{time_ns},{:.3},{:.3}", own.algorithm_gbps, own.bus_gbps)
                });
                let name = collective_name(*collective);
                writeln!(
                    file,
                    "{job},{number},{name},{ranks},{bytes},{},{},{cells}",
                    flows.start,
                    flows.len()
                )?;
            }
        }
        Ok(())
    }

    /// With the heading. Bandwidths are in GB/s, as nccl-tests prints them.
    pub(super) fn job_rows(&self) -> Vec<Vec<String>> {
        let heading = [
            "job",
            "collective",
            "ranks",
            "size",
            "iterations",
            "mean time",
            "longest",
            "algbw GB/s",
            "busbw GB/s",
        ];
        let rows = self.scenario.jobs.iter().enumerate().map(|(job, iterations)| {
            let done: Vec<_> = iterations.iter().filter_map(|own| timing(own, self.outcome)).collect();
            let mean = |figure: fn(&Timing) -> f64| done.iter().map(figure).sum::<f64>() / done.len() as f64;
            let figures = done.iter().map(|own| own.time_ps).max().map(|longest_ps| {
                [
                    Nanoseconds.round(mean(|own| own.time_ps as f64) / 1e3),
                    Nanoseconds.round(longest_ps as f64 / 1e3),
                    format!("{:.2}", mean(|own| own.algorithm_gbps) / 8.0),
                    format!("{:.2}", mean(|own| own.bus_gbps) / 8.0),
                ]
            });
            let Iteration { collective, ranks, bytes, .. } = iterations[0];
            let about = [
                job.to_string(),
                collective_name(collective).into(),
                ranks.to_string(),
                Bytes.round(bytes as f64),
                format!("{} of {}", done.len(), iterations.len()),
            ];
            about.into_iter().chain(figures.unwrap_or(["-"; 4].map(String::from))).collect()
        });
        [heading.map(String::from).into()].into_iter().chain(rows).collect()
    }
}
