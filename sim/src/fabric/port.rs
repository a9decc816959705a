//! One direction of a link, with the queues in front of it.

use super::PS_PER_NS;
use crate::scenario::Link;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Data,
    Marked,
    Cnp,
}

#[derive(Clone, Copy, Debug)]
pub struct Packet {
    /// Counts the flow's data packets, or the run's CNPs.
    pub sequence: u64,
    pub flow: u32,
    pub wire_bytes: u16,
    pub kind: Kind,
}

pub struct Port {
    /// The node at the far end.
    pub to: usize,
    pub link: Link,
    /// From the start of a packet until its `Free` event.
    pub sending: bool,
    /// CNPs have strict priority.
    cnps: VecDeque<Packet>,
    data: VecDeque<Packet>,
    queued_bytes: u64,
    /// Packets on their way, each with the time at which its last bit arrives.
    wire: VecDeque<(u64, Packet)>,
    free_ps: u64,
    busy_ps: u64,
}

impl Port {
    pub fn new(to: usize, link: Link) -> Self {
        Self {
            to,
            link,
            sending: false,
            cnps: VecDeque::new(),
            data: VecDeque::new(),
            queued_bytes: 0,
            wire: VecDeque::new(),
            free_ps: 0,
            busy_ps: 0,
        }
    }

    pub fn enqueue(&mut self, packet: Packet) {
        self.queued_bytes += u64::from(packet.wire_bytes);
        if packet.kind == Kind::Cnp { &mut self.cnps } else { &mut self.data }.push_back(packet);
    }

    pub fn dequeue(&mut self) -> Option<Packet> {
        let packet = self.cnps.pop_front().or_else(|| self.data.pop_front())?;
        self.queued_bytes -= u64::from(packet.wire_bytes);
        Some(packet)
    }

    /// Without the packet that is being sent.
    pub fn queued_bytes(&self) -> u64 {
        self.queued_bytes
    }

    pub fn serialization_ps(&self, wire_bytes: u16) -> u64 {
        (u64::from(wire_bytes) * 8 * 1_000_000_000).div_ceil(self.link.rate_kbps)
    }

    /// Starts a packet, and returns when the port is free again.
    pub fn send(&mut self, now_ps: u64, packet: Packet) -> u64 {
        let serialization_ps = self.serialization_ps(packet.wire_bytes);
        self.sending = true;
        self.busy_ps += serialization_ps;
        self.free_ps = now_ps + serialization_ps;
        self.wire.push_back((self.free_ps + self.link.delay_ns * PS_PER_NS, packet));
        self.free_ps
    }

    pub fn next_arrival_ps(&self) -> Option<u64> {
        self.wire.front().map(|&(at_ps, _)| at_ps)
    }

    pub fn take_arrival(&mut self) -> Packet {
        self.wire.pop_front().expect("an arrival is scheduled only for a packet on the wire").1
    }

    /// How long the port has spent sending so far.
    pub fn busy_ps(&self, now_ps: u64) -> u64 {
        self.busy_ps - self.free_ps.saturating_sub(now_ps)
    }

    /// Every packet in the queues and on the wire.
    pub fn packets(&self) -> impl Iterator<Item = &Packet> {
        self.cnps.iter().chain(&self.data).chain(self.wire.iter().map(|(_, packet)| packet))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cnp_overtakes_queued_data() {
        let mut port = Port::new(0, Link { rate_kbps: 1_000, delay_ns: 0 });
        for (sequence, kind) in [(0, Kind::Data), (1, Kind::Marked), (2, Kind::Cnp)] {
            port.enqueue(Packet { sequence, flow: 0, wire_bytes: 100, kind });
        }
        let order: Vec<_> = std::iter::from_fn(|| port.dequeue()).map(|packet| packet.sequence).collect();
        assert_eq!(order, [2, 0, 1]);
    }
}
