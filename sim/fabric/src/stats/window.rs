//! Utilization and fairness over the last quarter of the time in which every flow was active.
//!
//! When that time ends is known only afterwards. So the counters are copied at times that grow
//! geometrically, and the copy nearest to three quarters is used: memory does not grow with the run.

use crate::Fabric;
use std::collections::VecDeque;

/// Each checkpoint is later than the one before by this part of the time so far.
const SPACING: u64 = 256;
const MIN_SPACING_PS: u64 = 10_000;
/// The same for runs with more flows than this, whose copies are large.
const MANY_FLOWS: usize = 8_192;
const SPACING_FOR_MANY: u64 = 16;
/// Rates are counted in whole packets. Over the time of this many, one more or less is within the headers' share.
const MIN_PACKETS: u64 = 50;

/// The last quarter of the time in which every flow was active.
#[derive(Clone, Debug)]
pub struct Settled {
    /// Its start.
    pub from_ps: u64,
    /// Its end.
    pub to_ps: u64,
    /// The share of the time in which the links into the receivers were sending.
    pub utilization: f64,
    /// The payload rate at which each flow arrived.
    pub goodput_kbps: Vec<f64>,
}

impl Settled {
    /// `None` if nothing arrived.
    pub fn jain_index(&self) -> Option<f64> {
        jain_index(&self.goodput_kbps)
    }
}

/// `None` if all are 0.
pub fn jain_index(rates: &[f64]) -> Option<f64> {
    let (sum, squares): (f64, f64) = (rates.iter().sum(), rates.iter().map(|rate| rate * rate).sum());
    (sum > 0.0).then(|| sum * sum / (rates.len() as f64 * squares))
}

struct Checkpoint {
    at_ps: u64,
    busy_ps: u128,
    delivered_bytes: Vec<u64>,
}

pub struct Window {
    opened_ps: u64,
    /// The links into the receivers. Those inside servers count only if there are no others.
    last_hops: Vec<u32>,
    /// A shorter time holds too few packets to give a rate.
    min_span_ps: u64,
    checkpoints: VecDeque<Checkpoint>,
}

impl Window {
    /// The last flow has started, and none has finished.
    pub fn open(fabric: &Fabric) -> Self {
        let (plan, mut flows) = (fabric.plan, vec![0; fabric.plan.nic_ports().len()]);
        (0..plan.flows().len()).for_each(|flow| flows[plan.route(flow).nics[1] as usize] += 1);
        let receivers = plan.nic_ports().iter().zip(flows).filter(|&(_, flows)| flows > 0);
        let (inside, outside): (Vec<_>, Vec<_>) =
            receivers.map(|(port, _)| port ^ 1).partition(|&port| plan.network().is_in_server(port));
        let last_hops = if outside.is_empty() { inside } else { outside };
        let packet_ps =
            last_hops.iter().map(|&port| plan.link(port).sending_ps(plan.framing().packet_bytes())).max();
        let min_span_ps = MIN_PACKETS * packet_ps.unwrap_or(0);
        Self { opened_ps: fabric.now_ps(), last_hops, min_span_ps, checkpoints: VecDeque::new() }
    }

    fn busy_ps(&self, fabric: &Fabric) -> u128 {
        self.last_hops.iter().map(|&port| u128::from(fabric.busy_ps(port))).sum()
    }

    /// From the start of the run.
    pub fn utilization_so_far(&self, fabric: &Fabric) -> Option<f64> {
        let all_ps = fabric.now_ps() as f64 * self.last_hops.len() as f64;
        (all_ps > 0.0).then(|| self.busy_ps(fabric) as f64 / all_ps)
    }

    /// Drops checkpoints until the first is the nearest to three quarters.
    fn prune(&mut self, now_ps: u64) {
        let ideal_ps = now_ps - (now_ps - self.opened_ps) / 4;
        let miss = |checkpoint: &Checkpoint| checkpoint.at_ps.abs_diff(ideal_ps);
        while self.checkpoints.get(1).is_some_and(|second| miss(second) < miss(&self.checkpoints[0])) {
            self.checkpoints.pop_front();
        }
    }

    /// Returns the time of the next checkpoint.
    pub fn checkpoint(&mut self, fabric: &Fabric) -> u64 {
        let (at_ps, delivered_bytes) = (fabric.now_ps(), fabric.stats.delivered_bytes.clone());
        let spacing = if delivered_bytes.len() > MANY_FLOWS { SPACING_FOR_MANY } else { SPACING };
        self.prune(at_ps);
        self.checkpoints.push_back(Checkpoint { at_ps, busy_ps: self.busy_ps(fabric), delivered_bytes });
        // No span that is long enough begins before this.
        let first_ps = self.opened_ps + 3 * self.min_span_ps;
        first_ps.max(at_ps + ((at_ps - self.opened_ps) / spacing).max(MIN_SPACING_PS))
    }

    /// The first flow has arrived whole, or the run has ended.
    pub fn close(mut self, fabric: &Fabric) -> Option<Settled> {
        let to_ps = fabric.now_ps();
        self.prune(to_ps);
        let long_enough = (to_ps - self.opened_ps) / 4 >= self.min_span_ps;
        let from = self.checkpoints.front().filter(|from| long_enough && from.at_ps < to_ps)?;
        let span_ps = (to_ps - from.at_ps) as f64;
        let arrived =
            fabric.stats.delivered_bytes.iter().zip(&from.delivered_bytes).map(|(to, from)| to - from);
        Some(Settled {
            from_ps: from.at_ps,
            to_ps,
            utilization: (self.busy_ps(fabric) - from.busy_ps) as f64
                / (span_ps * self.last_hops.len() as f64),
            goodput_kbps: arrived.map(|bytes| bytes as f64 * 8e9 / span_ps).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jain_index_runs_from_one_over_n_to_one() {
        let index = |rates: &[f64]| {
            Settled { from_ps: 0, to_ps: 1, utilization: 1.0, goodput_kbps: rates.to_vec() }.jain_index()
        };
        assert_eq!(index(&[3.0, 3.0, 3.0]), Some(1.0));
        assert_eq!(index(&[1.0, 3.0]), Some(0.8));
        assert_eq!(index(&[5.0, 0.0, 0.0, 0.0]), Some(0.25));
        assert_eq!(index(&[0.0, 0.0]), None);
    }
}
