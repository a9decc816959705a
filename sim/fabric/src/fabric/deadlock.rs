//! The search for switches that stop each other for good.

use super::Fabric;
use crate::flow_control::Channel;
use crate::packet::Kind;
use std::collections::{BTreeMap, BTreeSet};

impl Fabric<'_> {
    /// A ring of switches, if there is one among the queues that have been stopped since `since_ps`.
    ///
    /// It is supposed that all of those queues are stuck, and that everything else drains. A queue that
    /// would then go on is taken out, until none is. Each that remains waits for another.
    pub(crate) fn deadlock(&self, since_ps: u64) -> Option<Vec<usize>> {
        if self.stats.totals.pauses.ports == 0 || self.health.failures.watchdog_ns.is_some() {
            return None;
        }
        let queue = |(port, class): Channel| self.queues.index(port as usize, class);
        let ports = self.ports.iter().zip(0..).filter(|(port, _)| port.from_switch && port.stopped != 0);
        let channels = ports.flat_map(|(port, number)| {
            let kind = &self.kinds[port.kind as usize];
            // What it sent before it was stopped must have arrived.
            let emptying_ps = kind.delay_ps + kind.link.sending_ps(self.plan.framing().packet_bytes());
            let stopped = (0..32u8)
                .filter(move |&class| port.stopped >> class & 1 == 1)
                .map(move |class| (number, class));
            stopped.filter(move |&channel| self.stops[queue(channel)].stopped_ps + emptying_ps <= since_ps)
        });
        let mut stuck: BTreeSet<Channel> = channels.collect();
        let data = |channel| self.queues.packets(queue(channel)).filter(|packet| packet.kind == Kind::Data);
        // For each channel, a stuck one in which some of its packets wait.
        let mut waits_for = BTreeMap::new();
        loop {
            let (count, mut held) = (stuck.len(), BTreeMap::<_, Vec<_>>::new());
            waits_for.clear();
            for &channel in &stuck {
                for packet in data(channel) {
                    held.entry((packet.port, packet.ingress_class)).or_default().push(packet.wire_bytes);
                    waits_for.entry((packet.port, packet.ingress_class)).or_insert(channel);
                }
            }
            self.flow_control.keep_stuck(&mut stuck, &held);
            if stuck.len() == count {
                break;
            }
        }
        let mut chain = vec![*stuck.first()?];
        loop {
            let next = *waits_for.get(chain.last()?)?;
            if let Some(start) = chain.iter().position(|&channel| channel == next) {
                let wires = &self.plan.network().wires;
                return Some(chain[start..].iter().map(|&(port, _)| wires[port as usize].from).collect());
            }
            chain.push(next);
        }
    }
}
