//! The least mean completion time that any scheme could reach.

use rnic_cc_fabric::stats::FlowResult;
use rnic_cc_fabric::{PS_PER_NS, Plan};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// As if the receivers' links were all that flows share, and each served the flow with the least left first.
pub fn mean_completion_ps(plan: &Plan, flows: &[FlowResult]) -> f64 {
    let origin_ns = plan.origin_ns();
    let jobs = flows.iter().enumerate().filter_map(|(index, flow)| {
        let start_ns = start_ns(plan, origin_ns, index, flow)?;
        let last_port = *plan.path(index)[0].last()?;
        Some((last_port, start_ns, plan.busy_ps(index, plan.link(last_port)) as u64 / PS_PER_NS))
    });
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_unstable();
    let links = jobs.chunk_by(|a, b| a.0 == b.0);
    let waited_ns: u128 = links.map(|jobs| waits_ns(jobs.iter().map(|job| (job.1, job.2)))).sum();
    (flows.iter().map(|flow| flow.alone_ps).sum::<f64>() + waited_ns as f64 * 1e3) / flows.len() as f64
}

/// A flow that waits for another starts when it did in the run.
pub fn start_ns(plan: &Plan, origin_ns: u64, index: usize, flow: &FlowResult) -> Option<u64> {
    plan.flows()[index].start_ns.or(flow.start_ps.map(|start_ps| origin_ns + start_ps / PS_PER_NS))
}

/// Each job is its start and its length, in the order of their starts.
fn waits_ns(jobs: impl Iterator<Item = (u64, u64)>) -> u128 {
    let (mut left, mut now_ns, mut waited_ns) = (BinaryHeap::<Reverse<u64>>::new(), 0, 0);
    for (start_ns, length_ns) in jobs.chain([(u64::MAX, 0)]) {
        while now_ns < start_ns
            && let Some(Reverse(least_ns)) = left.pop()
        {
            let served_ns = least_ns.min(start_ns - now_ns);
            now_ns += served_ns;
            waited_ns += u128::from(served_ns) * left.len() as u128;
            left.extend((served_ns < least_ns).then_some(Reverse(least_ns - served_ns)));
        }
        now_ns = start_ns;
        left.push(Reverse(length_ns));
    }
    waited_ns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_job_goes_ahead_of_a_long_one() {
        assert_eq!(waits_ns([(0, 10), (20, 10)].into_iter()), 0);
        assert_eq!(waits_ns([(0, 10), (0, 10), (0, 10)].into_iter()), 10 + 20);
        assert_eq!(waits_ns([(0, 10), (2, 3), (12, 5)].into_iter()), 3 + 1);
    }
}
