//! Where pauses come from.

use super::Fabric;
use crate::packet::Kind;

/// From the head of a queue.
const SEARCHED_PACKETS: usize = 64;

impl Fabric<'_> {
    /// Sends a pause to port `ingress`, whose packets wait for port `egress` or, without one, in a host.
    #[cold]
    pub(super) fn pause(&mut self, ingress: u32, class: u8, egress: Option<u32>) {
        let egress = egress.map(|egress| self.main_egress(ingress, class, egress));
        self.stops[self.queues.index(ingress as usize, class)].waits_for = egress;
        let mut chain = egress.map_or(Vec::new(), |egress| self.pause_chain(egress, class));
        let by_host = chain
            .last()
            .is_none_or(|&root| self.is_held_back(root, class) && !self.ports[root as usize].to_switch);
        chain.insert(0, ingress);
        self.stats.note_pause(chain, by_host);
        self.send_pfc(Kind::Pause, ingress, class);
    }

    /// The packet that brings a pause may be a bystander, bound for `egress`. The blame goes to the deepest queue
    /// of the switch that is seen to hold packets from `ingress`.
    fn main_egress(&self, ingress: u32, class: u8, egress: u32) -> u32 {
        let (network, queue) = (self.plan.network(), |port: u32| self.queues.index(port as usize, class));
        network.ports[network.wires[ingress as usize].to].iter().fold(egress, |deepest, &port| {
            let is_deeper = self.queues.bytes(queue(port)) > self.queues.bytes(queue(deepest));
            let mut packets = self.queues.packets(queue(port)).take(SEARCHED_PACKETS);
            if is_deeper && packets.any(|packet| packet.port == ingress) { port } else { deepest }
        })
    }

    /// Whether a queue is paused, or was so lately that its backlog can stem from that.
    fn is_held_back(&self, port: u32, class: u8) -> bool {
        let (own, queue) = (&self.ports[port as usize], self.queues.index(port as usize, class));
        let backlog_ps =
            self.queues.bytes(queue) as f64 * 8e9 / self.kinds[own.kind as usize].link.rate_kbps as f64;
        own.stopped >> class & 1 == 1
            || self.stops[queue].resumed_ps.is_some_and(|at_ps| (self.now_ps - at_ps) as f64 <= backlog_ps)
    }

    /// This port, the one that it is held back for, and so on down to one that waits for no other.
    pub(super) fn pause_chain(&self, mut port: u32, class: u8) -> Vec<u32> {
        let mut chain = vec![port];
        while let Some(next) = self.stops[self.queues.index(port as usize, class)].waits_for
            && self.is_held_back(port, class)
            && !chain.contains(&next)
        {
            chain.push(next);
            port = next;
        }
        chain
    }
}
