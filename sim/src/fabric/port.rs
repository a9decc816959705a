//! One direction of a link, with the queues in front of it.

use super::PS_PER_NS;
use super::events::{EventQueue, Lane};
use super::packet::{CONTROL, Packet};
use crate::network::{Link, Wire};
use crate::scenario::{Ecn, Scenario};
use std::collections::VecDeque;

#[derive(Clone, Default)]
pub struct Queue {
    pub packets: VecDeque<Packet>,
    pub bytes: u64,
    /// By PFC, or for want of credits.
    pub paused_since_ps: Option<u64>,
    pub resumed_ps: Option<u64>,
    /// Credits that are spent and have not come back.
    pub owed_blocks: u32,
}

/// How long a packet of some size takes to send, and where its events wait.
#[derive(Clone, Copy)]
pub struct Timing {
    wire_bytes: u16,
    pub free: Lane,
    pub arrival: Lane,
    pub sending_ps: u64,
}

#[repr(C)]
pub struct Port {
    /// When the last packet has left.
    pub free_ps: u64,
    /// The port will look at its queues without being told again.
    pub roused: bool,
    pub from_switch: bool,
    pub to_switch: bool,
    whole_ns: bool,
    /// The class that sent last.
    turn: u8,
    /// Packets in the queues.
    pub waiting: u32,
    busy_ps: u64,
    /// By class.
    pub queues: Box<[Queue]>,
    /// Of a full packet and of an ACK.
    usual: [Timing; 2],
    pub link: Link,
    /// Without the packet that is being sent.
    pub queued_bytes: u64,
    pub ecn: Ecn,
    /// Counted only for telemetry.
    pub sent_bytes: u64,
    pub credit_lane: Lane,
}

/// How long a packet keeps a link busy.
pub fn sending_ps(link: Link, wire_bytes: u16) -> u64 {
    (u64::from(wire_bytes) * 8 * 1_000_000_000).div_ceil(link.rate_kbps)
}

impl Port {
    pub fn new(wire: &Wire, scenario: &Scenario, events: &mut EventQueue) -> Self {
        let mut port = Self {
            free_ps: 0,
            roused: false,
            from_switch: scenario.network.is_switch[wire.from],
            to_switch: scenario.network.is_switch[wire.to],
            whole_ns: scenario.whole_ns,
            turn: 0,
            waiting: 0,
            busy_ps: 0,
            queues: vec![Queue::default(); scenario.classes()].into(),
            usual: [Timing { wire_bytes: 0, free: Lane::ANY, arrival: Lane::ANY, sending_ps: 0 }; 2],
            link: wire.link,
            queued_bytes: 0,
            sent_bytes: 0,
            credit_lane: scenario.lanes.map_or(Lane::ANY, |_| events.lane(wire.link.delay_ns * PS_PER_NS)),
            ecn: scenario.switches.ecn(wire.link),
        };
        let sizes = [scenario.payload_bytes + scenario.overhead_bytes, scenario.acks.wire_bytes];
        port.usual = sizes.map(|wire_bytes| {
            let timing = port.timing(wire_bytes);
            let free = events.lane(timing.sending_ps);
            Timing { free, arrival: events.lane(timing.sending_ps + port.delay_ps()), ..timing }
        });
        port
    }

    pub fn delay_ps(&self) -> u64 {
        self.link.delay_ns * PS_PER_NS
    }

    #[inline(always)]
    pub fn timing(&self, wire_bytes: u16) -> Timing {
        let usual = self.usual[usize::from(wire_bytes != self.usual[0].wire_bytes)];
        if usual.wire_bytes == wire_bytes {
            return usual;
        }
        let exact_ps = sending_ps(self.link, wire_bytes);
        let sending_ps = if self.whole_ns { (exact_ps / PS_PER_NS).max(1) * PS_PER_NS } else { exact_ps };
        Timing { wire_bytes, free: Lane::ANY, arrival: Lane::ANY, sending_ps }
    }

    pub fn is_paused(&self, class: u8) -> bool {
        self.queues[usize::from(class)].paused_since_ps.is_some()
    }

    /// Whether a queue that is sending was itself held back within the link's round trip, and so is no root of congestion.
    pub fn is_victim(&self, now_ps: u64, class: u8) -> bool {
        self.queues[usize::from(class)]
            .resumed_ps
            .is_some_and(|resumed_ps| now_ps - resumed_ps <= 2 * self.delay_ps())
    }

    /// Whether a packet of this class would leave without waiting.
    #[inline]
    pub fn is_clear(&self, now_ps: u64, class: u8) -> bool {
        self.free_ps <= now_ps && !self.roused && !self.is_paused(class)
    }

    #[inline]
    pub fn enqueue(&mut self, class: u8, packet: Packet) {
        let queue = &mut self.queues[usize::from(class)];
        queue.bytes += u64::from(packet.wire_bytes);
        queue.packets.push_back(packet);
        self.queued_bytes += u64::from(packet.wire_bytes);
        self.waiting += 1;
    }

    /// A PFC frame waits only for others of its kind.
    pub fn enqueue_pfc(&mut self, frame: Packet) {
        let packets = &mut self.queues[usize::from(CONTROL)].packets;
        packets.insert(packets.iter().take_while(|packet| packet.is_pfc()).count(), frame);
        self.queues[usize::from(CONTROL)].bytes += u64::from(frame.wire_bytes);
        self.queued_bytes += u64::from(frame.wire_bytes);
        self.waiting += 1;
    }

    /// Control packets go first, and then the classes that are not paused take turns. Also gives
    /// the bytes that stay behind in the packet's queue.
    #[inline]
    pub fn dequeue(&mut self) -> Option<(Packet, u64)> {
        let mut class = usize::from(CONTROL);
        if self.queues[class].packets.is_empty() {
            let (turn, last) = (usize::from(self.turn), self.queues.len() - 1);
            let mut order = (1..=last).map(|ahead| turn + ahead - if turn + ahead > last { last } else { 0 });
            class = order
                .find(|&class| !self.queues[class].packets.is_empty() && !self.is_paused(class as u8))?;
            self.turn = class as u8;
        }
        let queue = &mut self.queues[class];
        let packet = queue.packets.pop_front()?;
        queue.bytes -= u64::from(packet.wire_bytes);
        self.queued_bytes -= u64::from(packet.wire_bytes);
        self.waiting -= 1;
        Some((packet, queue.bytes))
    }

    pub fn occupy(&mut self, now_ps: u64, sending_ps: u64) {
        self.busy_ps += sending_ps;
        self.free_ps = now_ps + sending_ps;
    }

    /// How long the port has spent sending so far.
    pub fn busy_ps(&self, now_ps: u64) -> u64 {
        self.busy_ps - self.free_ps.saturating_sub(now_ps)
    }

    pub fn packets(&self) -> impl Iterator<Item = &Packet> {
        self.queues.iter().flat_map(|queue| &queue.packets)
    }
}

#[cfg(test)]
mod tests {
    use super::super::packet::Kind::{self, *};
    use super::*;
    use crate::scenario::Settings;

    #[test]
    fn pfc_goes_first_then_control_and_then_unpaused_classes_in_turn() {
        let mut scenario = Scenario::new(&Settings::default()).unwrap();
        scenario.priorities = vec![0, 1, 2];
        let mut port = Port::new(&scenario.network.wires[0], &scenario, &mut EventQueue::new());
        let packet =
            |sequence, kind: Kind| Packet { sequence, flow: 0, step: 0, wire_bytes: 1, kind, class: 0 };
        for (sequence, class) in [(0, 1), (1, 1), (2, 2), (3, 3), (4, 3), (5, CONTROL)] {
            port.enqueue(class, packet(sequence, Data));
        }
        port.enqueue_pfc(packet(6, Pause));
        port.enqueue_pfc(packet(7, Resume));
        port.queues[2].paused_since_ps = Some(0);
        let order: Vec<_> =
            std::iter::from_fn(|| port.dequeue()).map(|(packet, _)| packet.sequence).collect();
        assert_eq!(order, [6, 7, 5, 0, 3, 1, 4]);
    }
}
