//! The figures in words, which the terminal and the page share.

use super::{Report, nanoseconds};
use crate::console;
use crate::scenario::{Buffers, collective_name};
use crate::units::Unit::{Bytes, Kbps, Nanoseconds};
use rnic_cc_fabric::Ending;
use rnic_cc_fabric::roce::Policy;

const FLOW_COLUMNS: [&str; 8] =
    ["flow", "hosts", "size", "settled rate", "completion", "slowdown", "marks", "CNPs"];
const PRINTED_FLOWS: usize = 16;
const MISSING: &str = "-";

impl Report<'_> {
    pub(super) fn title(&self) -> String {
        let (network, flows) = (self.scenario.plan.network(), self.summary.flows);
        let traffic = match self.settings.text("traffic.pattern").as_str() {
            "incast" => format!("{flows}-to-1 incast"),
            "file" => format!("{flows} flows"),
            "poisson" => format!("{flows} Poisson flows"),
            "collective" => match &self.scenario.jobs[..] {
                [job] => collective_name(job[0].collective).to_owned(),
                jobs => format!("{} jobs", jobs.len()),
            },
            "messages" => format!("Messages on {flows} QPs"),
            pattern @ ("uniform" | "hot-spot" | "adversarial") => format!("{flows} {pattern} flows"),
            pattern => pattern.to_owned(),
        };
        let hosts = network.hosts().count();
        let place = match self.settings.text("topology.kind").as_str() {
            "star" if traffic.ends_with("incast") => String::new(),
            "file" => format!(" on {hosts} hosts"),
            "rail" => format!(" on a rail cluster of {hosts} GPUs"),
            kind => format!(" on a {kind} of {hosts} hosts"),
        };
        format!("{traffic}{place} at {}", Kbps.show(self.scenario.plan.nic_rates_kbps().min().unwrap_or(0)))
    }

    /// A result file names a program by its copy among the results, so that a run of the stored scenario gives the same bytes.
    pub(super) fn subtitle(&self, cc: &str) -> String {
        let text = |key| self.settings.text(key);
        format!("nic {}, cc {cc}, profile {}, seed {}", self.summary.nic, text("profile"), text("seed"))
    }

    /// Set if the run could not go on.
    pub fn fault(&self) -> Option<String> {
        let fault = self.ending_fault()?;
        Some(self.cut_off().map_or(fault.clone(), |cause| format!("{cause}; {fault}")))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let cut_off = self.cut_off().filter(|_| self.ending_fault().is_none());
        let traced = self.trace.filter(|trace| trace.is_cut_short);
        let traced =
            traced.map(|trace| format!("the trace of flow {} has only its first events", trace.flow));
        [self.unfinished(), cut_off, self.missed_events(), traced].into_iter().flatten()
    }

    fn ending_fault(&self) -> Option<String> {
        match &self.outcome.ending {
            Ending::Deadlock(ring) => {
                let switches: Vec<_> = ring.iter().map(usize::to_string).collect();
                let (switches, end) = (switches.join(", "), time(self.outcome.end_ps));
                let cause =
                    if matches!(self.scenario.buffers, Buffers::Credits(_)) { "credit" } else { "PFC" };
                Some(format!(
                    "{cause} deadlock by {end}: each of the switches {switches} waits for the next, in a ring"
                ))
            }
            Ending::Stall { since_ps } => Some(format!(
                "the run stalled: nothing was delivered or acknowledged from {} to {}",
                time(*since_ps),
                time(self.outcome.end_ps)
            )),
            Ending::Collapse { since_ps, resent_packets, delivered_bytes } => Some(format!(
                "the run collapsed: from {} to {}, {resent_packets} packets were sent again and only {} were delivered",
                time(*since_ps),
                time(self.outcome.end_ps),
                Bytes.round(*delivered_bytes as f64)
            )),
            Ending::Unreleased { flow } => {
                Some(format!("the run stalled: flow {flow} waits for a trigger that can no longer fire"))
            }
            _ => None,
        }
    }

    /// Set if the averages leave flows out.
    fn unfinished(&self) -> Option<String> {
        let (flows, unfinished) = (self.summary.flows, self.summary.flows - self.summary.finished);
        let limit = match self.outcome.ending {
            Ending::OutOfTime => format!(" within duration = {}", self.settings.text("duration")),
            _ => String::new(),
        };
        (unfinished > 0).then(|| {
            format!(
                "{unfinished} of {flows} flows did not finish{limit}; completion times and slowdowns cover only \
                 those that did"
            )
        })
    }

    /// With the heading.
    pub(super) fn flow_rows(&self, most: usize) -> Vec<Vec<String>> {
        let settled = self.outcome.settled.as_ref();
        let rows = self.outcome.flows.iter().take(most).enumerate().map(|(index, flow)| {
            let plan = self.scenario.plan.flows()[index];
            vec![
                index.to_string(),
                format!("{} to {}", plan.src, plan.dst),
                Bytes.round(plan.bytes as f64),
                settled.map_or(MISSING.into(), |settled| Kbps.round(settled.goodput_kbps[index])),
                flow.completion_ps.map_or("unfinished".into(), time),
                flow.slowdown().map_or(MISSING.into(), |slowdown| format!("{slowdown:.2}")),
                flow.marks.to_string(),
                flow.cnps.to_string(),
            ]
        });
        [FLOW_COLUMNS.map(String::from).into()].into_iter().chain(rows).collect()
    }

    pub(super) fn flows_beyond(&self, most: usize) -> Option<String> {
        (self.summary.flows > most)
            .then(|| format!("{} more flows are in flows.csv", self.summary.flows - most))
    }

    /// Each figure's name, its value and a remark.
    pub(super) fn figures(&self) -> Vec<(&'static str, String, String)> {
        let summary = &self.summary;
        let share = |share: Option<f64>| share.map_or(MISSING.into(), |share| format!("{share:.3}"));
        let ratio = |ratio: Option<f64>| ratio.map_or(MISSING.into(), |ratio| format!("{ratio:.2}"));
        let micros = |us: Option<f64>| us.map_or(MISSING.into(), |us| Nanoseconds.round(us * 1e3));
        let span = self
            .outcome
            .settled
            .as_ref()
            .map_or("the flows were never all active for long enough".into(), |settled| {
                format!("{} to {}", time(settled.from_ps), time(settled.to_ps))
            });
        let queue = self
            .settled_queue_bytes()
            .map_or(String::new(), |bytes| format!("{} on average once settled", Bytes.round(bytes)));
        let [fast, additive, hyper] =
            [summary.fast_recovery_steps, summary.additive_steps, summary.hyper_steps];
        let steps = match self.scenario.programs.is_empty() {
            true => format!("then {fast} fast recovery, {additive} additive and {hyper} hyper steps"),
            false => format!("and {} increases", fast + additive + hyper),
        };
        let marks: u64 = self.outcome.flows.iter().map(|flow| flow.marks).sum();
        let trims =
            self.scenario.switching.trim_bytes.map(|_| ("trims", summary.trims.to_string(), String::new()));
        let mix = summary.mix_share.map(|mix_share| {
            ("mix share", share(Some(mix_share)), format!("taken by {}", self.settings.text("mix.cc")))
        });
        let cache = summary.cache_hit_rate.map(|hit_rate| {
            let delay = summary
                .mean_reaction_delay_us
                .map(|us| format!("; a CNP waited {} on average", micros(Some(us))));
            (
                "cache hits",
                share(Some(hit_rate)),
                format!("{} misses{}", summary.cache_misses, delay.unwrap_or_default()),
            )
        });
        let messages = summary.p99_message_us.map(|p99_us| {
            let remark = format!("on average, {} at the 99th percentile", micros(Some(p99_us)));
            ("message time", micros(summary.mean_message_us), remark)
        });
        let reordered = summary.mean_reorder_extent.map(|extent| {
            let most = summary.max_reorder_extent;
            let (window, overflows) = (summary.reorder_window_packets, summary.reorder_overflows);
            let needs = format!("packets in one NIC, in a window of {window}; {overflows} found no room");
            [
                (
                    "reordered",
                    share(summary.reordered_share),
                    format!("by {extent:.1} packets on average, {most} at most"),
                ),
                ("reorder held", summary.reorder_depth_packets.to_string(), needs),
            ]
        });
        let paths = (self.scenario.transport.paths.policy != Policy::Single).then(|| {
            (
                "detours",
                share(summary.detour_share),
                format!("of the packets, in {} sub-flows", summary.subflows),
            )
        });
        let verdicts = summary.verdicts_right.map(|right| {
            let [path, receiver] = [summary.path_verdicts_right, summary.receiver_verdicts_right].map(share);
            let remark = format!(
                "of {} were right, with {} that missed congestion: {path} on a shared path, {receiver} at the receiver",
                summary.verdicts + summary.missed_congestion,
                summary.missed_congestion
            );
            ("verdicts", share(Some(right)), remark)
        });
        let watchdog = self
            .scenario
            .events
            .failures
            .watchdog_ns
            .map(|_| ("watchdog", summary.watchdog_trips.to_string(), "pauses were broken".to_owned()));
        let figures = [
            (
                "utilization",
                share(summary.utilization),
                format!("{span}; {} over the whole run", share(summary.run_utilization)),
            ),
            ("Jain's index", share(summary.jain_index), span),
            ("peak queue", Bytes.round(summary.peak_queue_bytes as f64), queue),
            match (&self.scenario.buffers, micros(Some(summary.pause_time_us))) {
                (Buffers::Credits(_), time) => ("no credits", time, "over all ports and lanes".into()),
                (Buffers::Shared(_), time) => {
                    ("PFC pauses", summary.pfc_pauses.to_string(), format!("{time} paused, over all ports"))
                }
            },
            (
                "drops",
                summary.drops.to_string(),
                format!("{} packets sent again, {} timeouts", summary.resent_packets, summary.timeouts),
            ),
            (
                "CNPs sent",
                summary.cnps_sent.to_string(),
                format!("for {marks} marks in {} packets", summary.data_packets),
            ),
            ("rate cuts", summary.cuts.to_string(), steps),
            (
                "finished",
                format!("{} of {}", summary.finished, summary.flows),
                format!(
                    "in {} on average, {} at most",
                    micros(summary.mean_fct_us),
                    micros(summary.last_fct_us)
                ),
            ),
            (
                "slowdown",
                ratio(summary.mean_slowdown),
                format!("on average, {} at the 99th percentile", ratio(summary.p99_slowdown)),
            ),
        ];
        let spread = reordered.into_iter().flatten().chain(paths).chain(verdicts).chain(watchdog);
        // A collective's flows wait for each other, so their slowdowns say little.
        let is_collective = self.settings.text("traffic.pattern") == "collective";
        let figures = figures.into_iter().filter(|figure| !is_collective || figure.0 != "slowdown");
        let bus = summary.bus_bandwidth_gbps.map(|gbps| {
            (
                "busbw",
                format!("{:.1}", gbps / 8.0),
                format!("GB/s, in {} a collective", micros(summary.collective_time_us)),
            )
        });
        bus.into_iter()
            .chain(figures)
            .chain(messages)
            .chain(cache)
            .chain(trims)
            .chain(mix)
            .chain(spread)
            .collect()
    }

    fn settled_queue_bytes(&self) -> Option<f64> {
        let settled = self.outcome.settled.as_ref()?;
        let span = nanoseconds(settled.from_ps)..=nanoseconds(settled.to_ps);
        let samples = self.outcome.history.samples.iter().filter(|sample| span.contains(&sample.at_ns));
        let (count, sum) =
            samples.fold((0u32, 0), |(count, sum), sample| (count + 1, sum + sample.queue_bytes));
        (count > 0).then(|| sum as f64 / f64::from(count))
    }

    /// What the command prints.
    pub fn text(&self) -> String {
        let cc = self.settings.file("cc").map_or_else(|| self.settings.text("cc"), |file| file.name.clone());
        let heading = format!("{} ({})", self.title(), self.subtitle(&cc));
        let mut lines = vec![heading, String::new()];
        if self.settings.text("traffic.pattern") != "collective" {
            lines.push(console::table(&self.flow_rows(PRINTED_FLOWS)));
            lines.extend(self.flows_beyond(PRINTED_FLOWS));
            lines.push(String::new());
        }
        if !self.scenario.jobs.is_empty() {
            lines.extend([console::table(&self.job_rows()), String::new()]);
        }
        for (name, value, remark) in self.figures() {
            lines.push(format!("{name:<12} {value:>8}  {remark}").trim_end().to_owned());
        }
        if let Some(&port) = self.hottest_ports().first() {
            let (name, used) = (self.scenario.plan.network().port_name(port), self.port_utilization(port));
            lines.push(format!("{:<12} {used:>8.3}  is the utilization of {name}", "hottest link"));
        }
        lines.extend(self.pause_roots().first().map(|(root, _)| format!("The most pauses began at {root}.")));
        lines.join("\n")
    }
}

fn time(ps: u64) -> String {
    Nanoseconds.round(nanoseconds(ps) as f64)
}
