//! `summary.json`. A figure that a run does not have is `null`.

use super::fluid::{self, Sharing};
use super::{collectives, ideal, nanoseconds};
use crate::scenario::Scenario;
use rnic_cc::ports::Cause;
use rnic_cc_fabric::stats::{FlowResult, Settled, jain_index};
use rnic_cc_fabric::{Ending, Outcome};
use serde::Serialize;

const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Summary {
    version: u32,
    pub nic: &'static str,
    ending: &'static str,
    pub flows: usize,
    pub finished: usize,
    pub end_ns: u64,
    pub mean_fct_us: Option<f64>,
    pub last_fct_us: Option<f64>,
    p99_fct_us: Option<f64>,
    pub mean_slowdown: Option<f64>,
    pub p99_slowdown: Option<f64>,
    pub utilization: Option<f64>,
    pub jain_index: Option<f64>,
    time_to_fair_us: Option<f64>,
    settled_from_ns: Option<u64>,
    settled_to_ns: Option<u64>,
    pub mean_message_us: Option<f64>,
    pub p99_message_us: Option<f64>,
    message_jain_index: Option<f64>,
    pub peak_queue_bytes: u64,
    pub mean_queue_bytes: Option<f64>,
    pub pfc_pauses: u64,
    pub pause_time_us: f64,
    pub drops: u64,
    pub resent_packets: u64,
    pub timeouts: u64,
    pub reorder_depth_packets: u64,
    pub data_packets: u64,
    pub marks: u64,
    marks_merged: u64,
    marks_waiting: u64,
    marks_dropped: u64,
    pub cnps_sent: u64,
    cnps_lost: u64,
    longest_cnp_wait_us: Option<f64>,
    pub cuts: u64,
    pub fast_recovery_steps: u64,
    pub additive_steps: u64,
    pub hyper_steps: u64,
    pub cache_hit_rate: Option<f64>,
    pub cache_misses: u64,
    pub mean_reaction_delay_us: Option<f64>,
    pub trims: u64,
    pub mix_share: Option<f64>,
    pub victim_slowdown: Option<f64>,
    pub ideal_mean_fct_us: f64,
    pub throughput_gbps: Option<f64>,
    pub reordered_share: Option<f64>,
    pub mean_reorder_extent: Option<f64>,
    pub max_reorder_extent: u64,
    pub reorder_window_packets: u64,
    pub reorder_overflows: u64,
    pub subflows: u64,
    pub detour_share: Option<f64>,
    pub verdicts: u64,
    pub verdicts_right: Option<f64>,
    pub path_verdicts_right: Option<f64>,
    pub receiver_verdicts_right: Option<f64>,
    pub run_utilization: Option<f64>,
    mean_end_us: Option<f64>,
    last_end_us: Option<f64>,
    pub collective_time_us: Option<f64>,
    algorithm_bandwidth_gbps: Option<f64>,
    pub bus_bandwidth_gbps: Option<f64>,
    cut_off_flows: usize,
    pub watchdog_trips: u64,
    pub missed_congestion: u64,
    false_alarms: u64,
    fair_mean_fct_us: Option<f64>,
    ordered_mean_fct_us: Option<f64>,
}

impl Summary {
    pub fn new(scenario: &Scenario, outcome: &Outcome, nic: &'static str) -> Self {
        let Outcome { flows, history, totals, .. } = outcome;
        let (marks, origin_us) = (totals.marks, scenario.plan.origin_ns() as f64 / 1e3);
        let ends_ps = flows.iter().filter_map(|flow| Some(flow.start_ps? + flow.completion_ps?));
        let ends_us = sorted(ends_ps.map(|end_ps| origin_us + microseconds(end_ps)));
        let settled = outcome.settled.as_ref();
        let times_us = sorted(flows.iter().filter_map(|flow| flow.completion_ps.map(microseconds)));
        let slowdowns = sorted(flows.iter().filter_map(FlowResult::slowdown));
        let messages_us = sorted(flows.iter().flat_map(|flow| &flow.messages_ps).map(|&ps| microseconds(ps)));
        let speeds = flows.iter().map(|flow| &flow.messages_ps).filter(|times_ps| !times_ps.is_empty());
        let speeds = speeds.map(|times_ps| times_ps.len() as f64 / times_ps.iter().sum::<u64>() as f64);
        let queues: Vec<_> = history.samples.iter().map(|sample| sample.queue_bytes as f64).collect();
        let (hits, misses) = (totals.cache.hits, totals.cache.misses);
        let cnps: u64 = flows.iter().map(|flow| flow.cnps).sum();
        let (order, [on_path, at_receiver]) = (totals.reordering, totals.verdicts);
        let verdicts = totals.verdicts.as_flattened().iter().sum::<u64>() + totals.false_alarms;
        let [missed_on_path, missed_at_receiver] = totals.missed_congestion;
        let missed_congestion = missed_on_path + missed_at_receiver;
        let fluid_us = |sharing| {
            scenario.reports_fluid.then(|| tidy(fluid::mean_completion_ps(scenario, flows, sharing) / 1e6))
        };
        let data_packets = flows.iter().map(|flow| flow.sent_packets).sum();
        let timings = collectives::timings(scenario, outcome);
        let per_collective = |figure: fn(&collectives::Timing) -> f64| {
            mean(&timings.iter().map(figure).collect::<Vec<_>>()).map(tidy)
        };
        Self {
            version: VERSION,
            nic,
            ending: match outcome.ending {
                Ending::Finished => "finished",
                Ending::OutOfTime => "duration",
                Ending::Deadlock(_) => "deadlock",
                _ => "stall",
            },
            flows: flows.len(),
            finished: times_us.len(),
            end_ns: nanoseconds(outcome.end_ps),
            mean_fct_us: mean(&times_us).map(tidy),
            last_fct_us: times_us.last().copied(),
            p99_fct_us: percentile(&times_us, 99),
            mean_slowdown: mean(&slowdowns).map(tidy),
            p99_slowdown: percentile(&slowdowns, 99).map(tidy),
            utilization: settled.map(|settled| tidy(settled.utilization)),
            jain_index: settled.and_then(Settled::jain_index).map(tidy),
            time_to_fair_us: outcome.time_to_fair_ps.map(microseconds),
            settled_from_ns: settled.map(|settled| nanoseconds(settled.from_ps)),
            settled_to_ns: settled.map(|settled| nanoseconds(settled.to_ps)),
            mean_message_us: mean(&messages_us).map(tidy),
            p99_message_us: percentile(&messages_us, 99),
            message_jain_index: jain_index(&speeds.collect::<Vec<_>>()).map(tidy),
            peak_queue_bytes: history.peak_queue_bytes(),
            mean_queue_bytes: mean(&queues).map(f64::round),
            pfc_pauses: totals.pfc_pauses,
            pause_time_us: totals.pauses.paused_ns(outcome.end_ps) as f64 / 1e3,
            drops: totals.drops,
            resent_packets: totals.resent_packets,
            timeouts: totals.timeouts,
            reorder_depth_packets: order.depth,
            data_packets,
            marks: marks.accepted,
            marks_merged: marks.merged,
            marks_waiting: marks.waiting,
            marks_dropped: marks.dropped,
            cnps_sent: totals.cnps_sent,
            cnps_lost: totals.cnps_lost,
            longest_cnp_wait_us: totals.longest_cnp_wait_ps.map(microseconds),
            cuts: history.changes(Cause::Cut),
            fast_recovery_steps: history.changes(Cause::FastRecovery),
            additive_steps: history.changes(Cause::Additive),
            hyper_steps: history.changes(Cause::Hyper),
            cache_hit_rate: (misses > 0).then(|| tidy(hits as f64 / (hits + misses) as f64)),
            cache_misses: misses,
            mean_reaction_delay_us: totals.reaction_ps.checked_div(cnps).map(microseconds),
            trims: totals.trims,
            victim_slowdown: flows
                .last()
                .filter(|_| scenario.has_victim)
                .and_then(FlowResult::slowdown)
                .map(tidy),
            mix_share: settled.filter(|_| scenario.programs.mixed).and_then(|settled| {
                let (rates, all) = (settled.goodput_kbps.iter(), settled.goodput_kbps.iter().sum::<f64>());
                (all > 0.0).then(|| tidy(rates.skip(1).step_by(2).sum::<f64>() / all))
            }),
            ideal_mean_fct_us: microseconds(ideal::mean_completion_ps(&scenario.plan, flows) as u64),
            throughput_gbps: (outcome.end_ps > 0)
                .then(|| tidy(totals.delivered_bytes as f64 * 8e3 / outcome.end_ps as f64)),
            reordered_share: ratio(order.reordered, order.packets),
            mean_reorder_extent: ratio(order.extents, order.reordered),
            max_reorder_extent: order.max_extent,
            reorder_window_packets: order.span,
            reorder_overflows: order.refused,
            subflows: totals.subflows,
            detour_share: ratio(totals.detour_packets, data_packets),
            verdicts,
            verdicts_right: ratio(on_path[0] + at_receiver[1], verdicts + missed_congestion),
            path_verdicts_right: ratio(on_path[0], on_path[0] + on_path[1] + missed_on_path),
            receiver_verdicts_right: ratio(
                at_receiver[1],
                at_receiver[0] + at_receiver[1] + missed_at_receiver,
            ),
            run_utilization: outcome.utilization.map(tidy),
            mean_end_us: mean(&ends_us).map(tidy),
            last_end_us: ends_us.last().copied().map(tidy),
            collective_time_us: per_collective(|own| microseconds(own.time_ps)),
            algorithm_bandwidth_gbps: per_collective(|own| own.algorithm_gbps),
            bus_bandwidth_gbps: per_collective(|own| own.bus_gbps),
            cut_off_flows: flows.iter().filter(|flow| flow.cut_off_by.is_some()).count(),
            watchdog_trips: totals.watchdog_trips,
            missed_congestion,
            false_alarms: totals.false_alarms,
            fair_mean_fct_us: fluid_us(Sharing::MaxMin),
            ordered_mean_fct_us: fluid_us(Sharing::LeastLeftFirst),
        }
    }
}

fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| tidy(part as f64 / whole as f64))
}

fn microseconds(ps: u64) -> f64 {
    nanoseconds(ps) as f64 / 1e3
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// By nearest rank.
pub fn percentile(sorted: &[f64], percent: usize) -> Option<f64> {
    sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}

fn tidy(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_least_value_with_that_share_at_or_below_it() {
        let values: Vec<_> = (1..=200).map(f64::from).collect();
        assert_eq!(percentile(&values, 99), Some(198.0));
        assert_eq!(percentile(&values[..4], 99), Some(4.0));
        assert_eq!(percentile(&[], 99), None);
    }
}
