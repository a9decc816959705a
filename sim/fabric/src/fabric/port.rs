//! One direction of a link, and the queues in front of it.

use super::Ecn;
use crate::PS_PER_NS;
use crate::events::{EventQueue, Holds, Lane, Ticket};
use crate::packet::{CONTROL, Packet};
use crate::prefetch::prefetch;
use crate::topology::Link;

/// How long a packet of some size takes to send, and where its events wait.
#[derive(Clone, Copy)]
pub struct Timing {
    wire_bytes: u16,
    pub free: Lane,
    pub arrival: Lane,
    pub sending_ps: u64,
}

/// What ports on like links share.
pub struct PortKind {
    /// Of a full packet and of an ACK.
    usual: [Timing; 2],
    pub delay_ps: u64,
    pub link: Link,
    pub ecn: Ecn,
    pub credit_lane: Lane,
    whole_ns: bool,
}

impl PortKind {
    pub fn new(link: Link, ecn: Ecn, whole_ns: bool, usual_bytes: [u16; 2], events: &mut EventQueue) -> Self {
        let usual = [Timing { wire_bytes: 0, free: Lane::ANY, arrival: Lane::ANY, sending_ps: 0 }; 2];
        let delay_ps = link.delay_ns * PS_PER_NS;
        let mut kind = Self { usual, delay_ps, link, ecn, credit_lane: Lane::ANY, whole_ns };
        kind.usual = usual_bytes.map(|wire_bytes| {
            let timing = kind.unusual(wire_bytes);
            let free = events.lane(timing.sending_ps, Holds::Tickets);
            Timing { free, arrival: events.lane(timing.sending_ps + delay_ps, Holds::Packets), ..timing }
        });
        kind
    }

    #[inline(always)]
    pub fn timing(&self, wire_bytes: u16) -> Timing {
        let usual = self.usual[usize::from(wire_bytes != self.usual[0].wire_bytes)];
        if usual.wire_bytes == wire_bytes { usual } else { self.unusual(wire_bytes) }
    }

    #[inline(never)]
    fn unusual(&self, wire_bytes: u16) -> Timing {
        let exact_ps = self.link.sending_ps(wire_bytes);
        let sending_ps = if self.whole_ns { (exact_ps / PS_PER_NS).max(1) * PS_PER_NS } else { exact_ps };
        Timing { wire_bytes, free: Lane::ANY, arrival: Lane::ANY, sending_ps }
    }
}

/// All that a packet touches on its way through, in one cache line.
#[repr(align(64))]
pub struct Port {
    /// When the last packet has left.
    pub free_ps: u64,
    pub busy_ps: u64,
    /// Without the packet that is being sent.
    pub queued_bytes: u64,
    pub peak_queue_bytes: u32,
    /// For the event at `free_ps`.
    pub ticket: Ticket,
    pub kind: u32,
    /// The node at the far end.
    pub to: u32,
    /// Of a host's port.
    pub nic: u32,
    /// A bit for each class that has packets, and for each that is stopped by PFC or for want of credits.
    pub backlog: u32,
    pub stopped: u32,
    /// Control bytes that have gone ahead of waiting data.
    pub overtaking_bytes: u16,
    /// The class that sent last.
    pub turn: u8,
    pub from_switch: bool,
    pub to_switch: bool,
    /// An idle ACK that leaves here can still meet something.
    pub forwards_idle_acks: bool,
    /// Its last packet was data.
    pub sent_data: bool,
    /// An event will say that it is free.
    pub armed: bool,
    /// It then looks at its queues.
    pub scheduled: bool,
    /// It then wakes its NIC.
    pub wakes_nic: bool,
}

const _: () = assert!(size_of::<Port>() == 64);

impl Port {
    /// Whether a packet of this class would leave without waiting.
    #[inline(always)]
    pub fn is_clear(&self, now_ps: u64, class: u8) -> bool {
        (self.free_ps <= now_ps) & !self.scheduled & (self.stopped >> class & 1 == 0)
    }

    /// Control packets go first, and then the classes that are not stopped take turns.
    #[inline(always)]
    pub fn next_class(&mut self, control_yields: bool) -> Option<u8> {
        let ready = self.backlog & !self.stopped;
        let data = ready & !(1 << CONTROL);
        if data == 0 || (ready != data && !control_yields) {
            return (ready != 0).then_some(CONTROL);
        }
        let later = data & (!1 << self.turn);
        self.turn = if later != 0 { later } else { data }.trailing_zeros() as u8;
        Some(self.turn)
    }
}

/// A list of cells, unless it is empty.
#[derive(Clone, Copy, Default)]
pub struct Queue {
    first: u32,
    last: u32,
    pub bytes: u64,
}

const END: u32 = u32::MAX;

/// Every port's queues. They share one pool of cells, so that the memory in use is that of the packets that wait.
pub struct Queues {
    pub classes: usize,
    /// By port, and then class.
    queues: Vec<Queue>,
    /// A packet, and the cell after it.
    cells: Vec<(Packet, u32)>,
    spare: u32,
}

impl Queues {
    pub fn new(ports: usize, classes: usize) -> Self {
        let queues = vec![Queue { first: END, last: END, bytes: 0 }; ports * classes];
        Self { classes, queues, cells: Vec::new(), spare: END }
    }

    #[inline(always)]
    pub fn index(&self, port: usize, class: u8) -> usize {
        port * self.classes + usize::from(class)
    }

    #[inline(always)]
    pub fn bytes(&self, queue: usize) -> u64 {
        self.queues[queue].bytes
    }

    #[inline(always)]
    fn take_cell(&mut self, packet: Packet, next: u32) -> u32 {
        let cell = self.spare;
        let Some(spare) = self.cells.get_mut(cell as usize) else {
            self.cells.push((packet, next));
            return self.cells.len() as u32 - 1;
        };
        self.spare = std::mem::replace(spare, (packet, next)).1;
        cell
    }

    #[inline(always)]
    pub fn push(&mut self, queue: usize, packet: Packet) {
        let cell = self.take_cell(packet, END);
        let queue = &mut self.queues[queue];
        queue.bytes += u64::from(packet.wire_bytes);
        match queue.first {
            END => queue.first = cell,
            _ => self.cells[queue.last as usize].1 = cell,
        }
        queue.last = cell;
    }

    /// A PFC frame waits only for others of its kind.
    pub fn push_pfc(&mut self, queue: usize, frame: Packet) {
        let before = self.cells_of(queue).take_while(|&cell| self.cells[cell].0.is_pfc()).last();
        let next = before.map_or(self.queues[queue].first, |cell| self.cells[cell].1);
        if next == END {
            return self.push(queue, frame);
        }
        let cell = self.take_cell(frame, next);
        self.queues[queue].bytes += u64::from(frame.wire_bytes);
        *before.map_or(&mut self.queues[queue].first, |before| &mut self.cells[before].1) = cell;
    }

    /// From a queue that is not empty. Also says whether it is now.
    #[inline(always)]
    pub fn pop(&mut self, queue: usize) -> (Packet, bool) {
        let queue = &mut self.queues[queue];
        let (packet, next) = &mut self.cells[queue.first as usize];
        let following = std::mem::replace(next, self.spare);
        self.spare = std::mem::replace(&mut queue.first, following);
        queue.bytes -= u64::from(packet.wire_bytes);
        let packet = *packet;
        prefetch(self.cells.get(following as usize));
        (packet, following == END)
    }

    /// For the first class of data.
    #[inline(always)]
    pub fn prefetch(&self, port: usize) {
        prefetch(self.queues.get(port * self.classes + 1));
    }

    /// Of a queue that is not empty.
    pub fn last_mut(&mut self, queue: usize) -> &mut Packet {
        &mut self.cells[self.queues[queue].last as usize].0
    }

    fn cells_of(&self, queue: usize) -> impl Iterator<Item = usize> {
        let linked = |cell: u32| (cell != END).then_some(cell as usize);
        std::iter::successors(linked(self.queues[queue].first), move |&cell| linked(self.cells[cell].1))
    }

    pub fn packets(&self, queue: usize) -> impl Iterator<Item = &Packet> {
        self.cells_of(queue).map(|cell| &self.cells[cell].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::packet::Kind;
    use proptest::prelude::*;
    use std::collections::VecDeque;

    proptest! {
        #[test]
        fn queues_that_share_their_cells_keep_their_order_with_pfc_frames_ahead(
            steps in prop::collection::vec((0usize..3, 0..3), 0..200),
        ) {
            let (mut queues, mut expected) = (Queues::new(3, 1), [const { VecDeque::new() }; 3]);
            for ((queue, action), psn) in steps.into_iter().zip(0..) {
                let (own, packet) = (&mut expected[queue], |kind| Packet { psn, wire_bytes: 1, ..Packet::blank(kind, 0) });
                if action == 0 {
                    queues.push(queue, packet(Kind::Ack));
                    own.push_back((false, psn));
                } else if action == 1 {
                    queues.push_pfc(queue, packet(Kind::Pause));
                    own.insert(own.partition_point(|&(pfc, _)| pfc), (true, psn));
                } else if let Some((_, psn)) = own.pop_front() {
                    let (packet, emptied) = queues.pop(queue);
                    assert_eq!((packet.psn, emptied), (psn, own.is_empty()));
                }
                assert_eq!(queues.bytes(queue), own.len() as u64);
            }
        }
    }
}
