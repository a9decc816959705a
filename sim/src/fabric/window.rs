//! Utilization and fairness over the last quarter of the time in which every flow was active.
//!
//! When that time ends is known only afterwards. So the counters are copied at times that grow
//! geometrically, and the copy nearest to three quarters is used: memory does not grow with the run.

use super::flow::Flow;
use super::port::Port;
use crate::scenario::Scenario;
use std::collections::{BTreeSet, VecDeque};

/// Each checkpoint is later than the one before by this part of the time so far.
const SPACING: u64 = 256;
const LEAST_SPACING_PS: u64 = 10_000;
/// The same for runs with more flows than this, whose copies are large.
const MANY_FLOWS: usize = 8_192;
const SPACING_FOR_MANY: u64 = 16;

#[derive(Clone, Debug)]
pub struct Settled {
    pub from_ps: u64,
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
    last_hops: BTreeSet<usize>,
    checkpoints: VecDeque<Checkpoint>,
}

impl Window {
    /// The last flow has started, and none has finished.
    pub fn open(now_ps: u64, scenario: &Scenario) -> Self {
        let last_hops =
            scenario.flows.iter().filter_map(|flow| Some(*scenario.path(flow).0.last()? as usize));
        Self { opened_ps: now_ps, last_hops: last_hops.collect(), checkpoints: VecDeque::new() }
    }

    fn read(&self, now_ps: u64, flows: &[Flow], ports: &[Port]) -> Checkpoint {
        Checkpoint {
            at_ps: now_ps,
            busy_ps: self.last_hops.iter().map(|&port| u128::from(ports[port].busy_ps(now_ps))).sum(),
            delivered_bytes: flows.iter().map(|flow| flow.delivered_bytes).collect(),
        }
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
    pub fn checkpoint(&mut self, now_ps: u64, flows: &[Flow], ports: &[Port]) -> u64 {
        self.prune(now_ps);
        self.checkpoints.push_back(self.read(now_ps, flows, ports));
        let spacing = if flows.len() > MANY_FLOWS { SPACING_FOR_MANY } else { SPACING };
        now_ps + ((now_ps - self.opened_ps) / spacing).max(LEAST_SPACING_PS)
    }

    /// The first flow has arrived whole, or the run has ended.
    pub fn close(mut self, now_ps: u64, flows: &[Flow], ports: &[Port]) -> Option<Settled> {
        self.prune(now_ps);
        let from = self.checkpoints.front().filter(|from| from.at_ps < now_ps)?;
        let to = self.read(now_ps, flows, ports);
        let span_ps = (to.at_ps - from.at_ps) as f64;
        let arrived = to.delivered_bytes.iter().zip(&from.delivered_bytes).map(|(to, from)| to - from);
        Some(Settled {
            from_ps: from.at_ps,
            to_ps: to.at_ps,
            utilization: (to.busy_ps - from.busy_ps) as f64 / (span_ps * self.last_hops.len() as f64),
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
