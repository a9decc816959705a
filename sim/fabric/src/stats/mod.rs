//! What is measured during a run.

mod history;
mod order;
mod ports;
mod rates;
mod totals;
mod window;

use crate::{PS_PER_NS, Plan};
pub use history::{CloseUp, History, PfcFrame, Reading, Sample};
pub(crate) use order::Order;
pub use order::Reordering;
pub use ports::{PauseTree, PortCounts};
use rates::Rates;
use rnic_cc_model::nic::RateChange;
use std::collections::BTreeMap;
pub use totals::{Pauses, Totals};
pub(crate) use window::Window;
pub use window::{Settled, jain_index};

/// What became of one flow.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlowResult {
    /// When it started, if it did.
    pub start_ps: Option<u64>,
    /// From then until its sender had the last ACK.
    pub completion_ps: Option<u64>,
    /// When its receiver had all of it.
    pub arrived_ps: Option<u64>,
    /// If it had started and could not go on at the end: the place of the cause among the
    /// [events](crate::failure::Failures::events).
    pub cut_off_by: Option<u32>,
    /// The same as its completion time, with the network to itself.
    pub alone_ps: f64,
    /// Payload that its receiver got in order.
    pub delivered_bytes: u64,
    /// With those sent again.
    pub sent_packets: u64,
    /// Marked packets that reached the receiver. With CNPs, a trimmed packet counts as marked.
    pub marks: u64,
    /// CNPs that reached the sender.
    pub cnps: u64,
    /// If no message was ready at its start: how long each took, from its release to its last ACK.
    pub messages_ps: Vec<u64>,
}

impl FlowResult {
    /// Its completion time over its time alone, and at least 1.
    pub fn slowdown(&self) -> Option<f64> {
        self.completion_ps.map(|completion_ps| (completion_ps as f64 / self.alone_ps).max(1.0))
    }
}

/// What is known of a run in progress.
pub struct Statistics {
    /// A transport adds its counts here.
    pub totals: Totals,
    /// By flow. A transport adds its counts here too.
    pub flows: Vec<FlowResult>,
    pub(crate) history: History,
    /// By port. The fabric keeps what each packet changes with the port itself.
    pub(crate) ports: Vec<PortCounts>,
    /// By root.
    pub(crate) pause_trees: BTreeMap<u32, PauseTree>,
    /// By flow. Each packet adds to it, so it is kept apart from the rest.
    pub(crate) delivered_bytes: Vec<u64>,
    /// The latest of each flow that is open.
    changes: Vec<Option<RateChange>>,
    rates: Rates,
}

impl Statistics {
    pub(crate) fn new(plan: &Plan, duration_ns: u64) -> Self {
        let (flows, origin_ns) = (plan.flows(), plan.origin_ns());
        // Unless it deadlocks, the run lasts until the busiest link of a host has carried its payload.
        let mut bytes = vec![[0.0; 2]; plan.nic_ports().len()];
        for (index, flow) in flows.iter().enumerate() {
            if flow.start_ns.is_some_and(|start_ns| start_ns - origin_ns <= duration_ns) {
                (0..2).for_each(|end| bytes[plan.route(index).nics[end] as usize][end] += flow.bytes as f64);
            }
        }
        let busy_ns = bytes
            .iter()
            .zip(plan.nic_ports())
            .map(|([out, back], &port)| out.max(*back) * 8e6 / plan.link(port).rate_kbps as f64);
        Self {
            totals: Totals::default(),
            flows: vec![FlowResult::default(); flows.len()],
            history: History::new(plan, (busy_ns.fold(0.0, f64::max) as u64).min(duration_ns)),
            ports: vec![PortCounts::default(); plan.network().wires.len()],
            pause_trees: BTreeMap::new(),
            delivered_bytes: vec![0; flows.len()],
            changes: vec![None; flows.len()],
            rates: Rates::default(),
        }
    }

    /// By flow.
    pub fn delivered_bytes(&self) -> &[u64] {
        &self.delivered_bytes
    }

    /// An open flow was allowed a new rate at `at_ns`.
    #[inline]
    pub fn set_rate(&mut self, at_ns: u64, flow: usize, change: RateChange) {
        let before = self.changes[flow].replace(change).map(|before| before.rate_kbps);
        self.rates.change(at_ns * PS_PER_NS, flow, before, Some(change.rate_kbps));
        self.history.note_change(at_ns, flow, change);
    }

    pub(crate) fn end_rate(&mut self, now_ps: u64, flow: usize) {
        self.rates.change(now_ps, flow, self.changes[flow].take().map(|change| change.rate_kbps), None);
    }

    /// The first port of the chain is sent a pause, and the last is its root.
    pub(crate) fn note_pause(&mut self, chain: Vec<u32>, by_host: bool) {
        let tree = self.pause_trees.entry(chain[chain.len() - 1]).or_default();
        self.totals.pfc_pauses += 1;
        tree.pauses += 1;
        tree.by_host |= by_host;
        tree.victims.insert(chain[0]);
        if chain.len() > tree.longest.len() {
            tree.longest = chain;
        }
    }

    /// Every flow is active.
    pub(crate) fn watch_fairness(&mut self, now_ps: u64, plan: &Plan) {
        self.rates.watch(
            now_ps,
            plan,
            self.changes.iter().map(|change| change.map_or(0, |change| change.rate_kbps)),
        );
    }

    pub(crate) fn time_to_fair_ps(&self) -> Option<u64> {
        self.rates.time_to_fair_ps
    }

    /// Returns the time of the next sample.
    pub(crate) fn sample(
        &mut self,
        now_ps: u64,
        queue_bytes: u64,
        active_flows: usize,
        ports: Vec<PortCounts>,
    ) -> u64 {
        let reading = Reading {
            active_flows,
            delivered_bytes: self.totals.delivered_bytes,
            jain_index: self.rates.jain_index(),
            paused_ports: self.totals.pauses.ports,
            pfc_pauses: self.totals.pfc_pauses,
            paused_ns: self.totals.pauses.paused_ns(now_ps),
            drops: self.totals.drops,
        };
        self.history.sample(now_ps / PS_PER_NS, queue_bytes, reading, &self.changes, ports)
    }
}
