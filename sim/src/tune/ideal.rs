//! Lower bounds that hold for any congestion control, from the work that flows bring to the links that they must cross.

use super::figures::{mean, p99};
use crate::scenario::Scenario;
use std::collections::BTreeMap;
use std::ops::Range;

/// By port, the flows that cannot avoid it. Where paths may change, only a flow's two ends are certain.
fn crossings(scenario: &Scenario, flows: Range<usize>) -> BTreeMap<u32, Vec<usize>> {
    let is_fixed = !scenario.is_spread() && scenario.events.failures.events.is_empty();
    let mut crossings = BTreeMap::<_, Vec<_>>::new();
    for flow in flows {
        let path = scenario.plan.path(flow)[0];
        for (hop, &port) in path.iter().enumerate() {
            if is_fixed || hop == 0 || hop + 1 == path.len() {
                crossings.entry(port).or_default().push(flow);
            }
        }
    }
    crossings
}

/// The 99th percentiles of the completion time, in picoseconds, and of the slowdown.
pub fn tails(scenario: &Scenario) -> (f64, f64) {
    let (plan, count) = (&scenario.plan, scenario.plan.flows().len());
    let alone_ps: Vec<_> = (0..count).map(|flow| plan.time_alone_ps(flow)).collect();
    let above_p99 = count - (count * 99).div_ceil(100);
    let (mut time_ps, mut slowdown) = (p99(alone_ps.iter().copied()), 1f64);
    for (port, flows) in crossings(scenario, 0..count) {
        // When a flow that waits for another starts depends on the settings.
        let job = |&flow: &usize| {
            Some((plan.flows()[flow].start_ns? as f64 * 1e3, plan.busy_ps(flow, plan.link(port))))
        };
        let longest_ps = longest_stay(flows.iter().filter_map(job).collect(), above_p99);
        time_ps = time_ps.max(longest_ps);
        slowdown = slowdown.max(longest_ps / flows.iter().map(|&flow| alone_ps[flow]).fold(0.0, f64::max));
    }
    (time_ps, slowdown)
}

/// Some job stays at a link for this long, even if any `exempt` jobs are left out. A job is its start and its length.
///
/// Serving in the order of arrival makes the longest stay least, and leaving a job out saves its length at most.
fn longest_stay(mut jobs: Vec<(f64, f64)>, exempt: usize) -> f64 {
    jobs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut end, mut longest) = (0f64, 0f64);
    for &(start, length) in &jobs {
        end = end.max(start) + length;
        longest = longest.max(end - start);
    }
    jobs.sort_by(|a, b| b.1.total_cmp(&a.1));
    longest - jobs.iter().take(exempt).map(|job| job.1).sum::<f64>()
}

/// The time that a collective keeps its busiest link busy, as the mean over all collectives.
pub fn collective_ps(scenario: &Scenario) -> f64 {
    let plan = &scenario.plan;
    mean(&Vec::from_iter(scenario.jobs.iter().flatten()), |iteration| {
        let links = crossings(scenario, iteration.flows.clone()).into_iter();
        let busy_ps =
            links.map(|(port, flows)| flows.iter().map(|&own| plan.busy_ps(own, plan.link(port))).sum());
        busy_ps.fold(0.0, f64::max)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_wait_for_those_that_overlap_them_and_the_longest_may_be_exempt() {
        assert_eq!(longest_stay(vec![(20.0, 10.0), (0.0, 10.0)], 0), 10.0);
        let overlapping = vec![(0.0, 10.0), (2.0, 3.0), (4.0, 5.0)];
        assert_eq!(longest_stay(overlapping.clone(), 0), 14.0);
        assert_eq!(longest_stay(overlapping, 1), 4.0);
    }
}
