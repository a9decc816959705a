//! The event queue.
//!
//! Nearly every event comes one of a few fixed times after its cause: a full packet or an ACK has left a port, or has
//! crossed a link. Events with the same delay fall due in the order in which they were made, so each such delay has a
//! plain queue, its lane, and only the rest need a heap.
//!
//! That a port is free again matters only if a packet comes to wait for it. So each transmission takes a *ticket*, a
//! place in a lane, and the event is put there when it turns out to be needed.

use crate::fabric::Change;
use crate::packet::{Kind, Packet};
use crate::{PS_PER_NS, Timer};
use rnic_cc_model::timers::Timers;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// The packet's last bit reaches the far end of its link.
    Arrive(Packet),
    /// This port can send again.
    Free(u32),
    /// Work falls due in this NIC.
    Wake(u32),
    /// A packet has left the switch at the far end of this port.
    Credits {
        port: u32,
        class: u8,
        wire_bytes: u16,
    },
    Timer(Timer),
    /// The next flow starts.
    Start,
    /// The workload may have something to release.
    Release,
    Change(Change),
    Checkpoint,
    Sample,
    /// The run's observer has its turn.
    Observe,
}

/// Events of one instant come in the order of their sources. Wake-ups come first, and by NIC, so one that asks for
/// needless ones changes no result.
const WAKES: usize = 0;
const HEAP: usize = 1;
const SOURCE_BITS: u32 = 4;
const SOURCES: usize = 1 << SOURCE_BITS;
const NEVER: u64 = u64::MAX;
const FOUND: &str = "an event was found";

/// Where events that have a certain delay wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane(u8);

impl Lane {
    /// For events with any delay. It is slower.
    pub const ANY: Self = Self(HEAP as u8);

    #[inline(always)]
    fn source(self) -> usize {
        usize::from(self.0) % SOURCES
    }
}

/// What a lane holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Packets,
    Tickets,
    Events,
}

/// A place in a lane of [`Event::Free`].
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Ticket {
    lane: Lane,
    place: u32,
}

impl Ticket {
    pub const NONE: Self = Self { lane: Lane::ANY, place: 0 };
}

/// A ring with room for every ticket whose time has not passed.
#[derive(Default)]
struct Tickets {
    issued: u32,
    /// The earliest that was claimed, if `count` is not 0.
    first: u32,
    count: u32,
    claimed: Box<[u64]>,
    /// The time and the port of each that was claimed.
    events: Box<[(u64, u32)]>,
}

impl Tickets {
    #[inline(always)]
    fn slot(&self, place: u32) -> usize {
        place as usize & (self.events.len() - 1)
    }

    #[inline(always)]
    fn claim(&mut self, place: u32, at_ps: u64, port: u32) {
        let slot = self.slot(place);
        self.events[slot] = (at_ps, port);
        self.claimed[slot / 64] |= 1 << (slot % 64);
        if self.count == 0 || (place.wrapping_sub(self.first) as i32) < 0 {
            self.first = place;
        }
        self.count += 1;
    }

    /// The first port, and the time and the port of the next.
    #[inline(always)]
    fn pop(&mut self) -> (u32, Option<(u64, u32)>) {
        let slot = self.slot(self.first);
        let port = self.events[slot].1;
        self.claimed[slot / 64] &= !(1 << (slot % 64));
        self.count -= 1;
        if self.count == 0 {
            return (port, None);
        }
        loop {
            let later = self.claimed[self.slot(self.first) / 64] >> (self.first % 64);
            if later != 0 {
                self.first = self.first.wrapping_add(later.trailing_zeros());
                return (port, Some(self.events[self.slot(self.first)]));
            }
            self.first = (self.first | 63).wrapping_add(1);
        }
    }
}

/// Packets with their times, first in and first out. It does less for each than a `VecDeque`.
#[derive(Default)]
struct PacketRing {
    /// A power of two of them, or none.
    slots: Box<[(u64, Packet)]>,
    first: usize,
    count: usize,
}

impl PacketRing {
    #[inline(always)]
    fn slot(&self, place: usize) -> usize {
        (self.first + place) & (self.slots.len() - 1)
    }

    #[inline(always)]
    fn get(&self, place: usize) -> Option<&Packet> {
        (place < self.count).then(|| &self.slots[self.slot(place)].1)
    }

    #[inline(always)]
    fn push(&mut self, at_ps: u64, packet: &Packet) -> &mut Packet {
        if self.count == self.slots.len() {
            self.grow();
        }
        let slot = &mut self.slots[self.slot(self.count)];
        self.count += 1;
        (slot.0, slot.1) = (at_ps, *packet);
        &mut slot.1
    }

    /// From a ring that is not empty. Also gives the time of the next.
    #[inline(always)]
    fn pop(&mut self) -> (Packet, Option<u64>) {
        let packet = self.slots[self.first].1;
        (self.first, self.count) = (self.slot(1), self.count - 1);
        (packet, (self.count > 0).then(|| self.slots[self.first].0))
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = std::mem::take(&mut self.slots).into_vec();
        slots.rotate_left(std::mem::take(&mut self.first));
        slots.resize((2 * self.count).max(16), (0, Packet::blank(Kind::Data, 0)));
        self.slots = slots.into();
    }
}

pub struct EventQueue {
    /// Each source's earliest time, above the source's number.
    heads: [u64; SOURCES],
    /// Of each source after the heap.
    delays_ps: Vec<(u64, Holds)>,
    holds: [Holds; SOURCES],
    packets: [PacketRing; SOURCES],
    lanes: [VecDeque<(u64, Event)>; SOURCES],
    tickets: [Tickets; SOURCES],
    ports: usize,
    wakes: Timers,
    /// The time, the order of making, and the place in `irregular`.
    heap: BinaryHeap<Reverse<(u64, u64, u32)>>,
    irregular: Vec<Event>,
    spare: Vec<u32>,
    serial: u64,
}

#[inline(always)]
fn head(at_ps: Option<u64>, source: usize) -> u64 {
    at_ps.map_or(NEVER, |at_ps| at_ps << SOURCE_BITS | source as u64)
}

impl EventQueue {
    pub fn new(ports: usize) -> Self {
        let (delays_ps, packets, lanes, tickets, wakes, heap, irregular, spare, serial) = Default::default();
        Self {
            heads: [NEVER; SOURCES],
            holds: [Holds::Events; SOURCES],
            delays_ps,
            packets,
            lanes,
            tickets,
            ports,
            wakes,
            heap,
            irregular,
            spare,
            serial,
        }
    }

    /// The first delays to ask get lanes of their own.
    pub fn lane(&mut self, delay_ps: u64, holds: Holds) -> Lane {
        let known = self.delays_ps.iter().position(|&own| own == (delay_ps, holds));
        let source = HEAP + 1 + known.unwrap_or(self.delays_ps.len());
        if source >= SOURCES {
            return Lane::ANY;
        }
        if known.is_none() {
            self.delays_ps.push((delay_ps, holds));
            self.holds[source] = holds;
        }
        if known.is_none() && holds == Holds::Tickets {
            // A port can take its next ticket in the instant of its last.
            let room = (2 * self.ports + 64).next_power_of_two();
            let (claimed, events) = (vec![0; room / 64].into(), vec![(0, 0); room].into());
            self.tickets[source] = Tickets { claimed, events, ..Tickets::default() };
        }
        Lane(source as u8)
    }

    /// Unless the lane is [`Lane::ANY`], `at_ps` is its delay after the present.
    #[inline(always)]
    pub fn push(&mut self, lane: Lane, at_ps: u64, event: Event) {
        let source = lane.source();
        self.heads[source] = self.heads[source].min(head(Some(at_ps), source));
        if source == HEAP {
            self.push_irregular(at_ps, event);
        } else {
            self.lanes[source].push_back((at_ps, event))
        }
    }

    /// Likewise. Gives the queue's copy, which is cheaper to change than the original.
    #[inline(always)]
    pub fn push_packet(&mut self, lane: Lane, at_ps: u64, packet: &Packet) -> &mut Packet {
        let source = lane.source();
        self.heads[source] = self.heads[source].min(head(Some(at_ps), source));
        if source != HEAP {
            return self.packets[source].push(at_ps, packet);
        }
        match self.push_irregular(at_ps, Event::Arrive(*packet)) {
            Event::Arrive(packet) => packet,
            _ => unreachable!("it was just put there"),
        }
    }

    #[inline(never)]
    fn push_irregular(&mut self, at_ps: u64, event: Event) -> &mut Event {
        let place = self.spare.pop().unwrap_or_else(|| {
            self.irregular.push(event);
            self.irregular.len() as u32 - 1
        });
        self.irregular[place as usize] = event;
        self.serial += 1;
        self.heap.push(Reverse((at_ps, self.serial, place)));
        &mut self.irregular[place as usize]
    }

    /// For a port that begins to send, and is free after the lane's delay.
    #[inline(always)]
    pub fn ticket(&mut self, lane: Lane) -> Ticket {
        let issued = &mut self.tickets[lane.source()].issued;
        *issued = issued.wrapping_add(1);
        Ticket { lane, place: *issued }
    }

    /// Once at most, and before the ticket's time has passed.
    #[inline(always)]
    pub fn claim(&mut self, Ticket { lane, place }: Ticket, at_ps: u64, port: u32) {
        let source = lane.source();
        self.heads[source] = self.heads[source].min(head(Some(at_ps), source));
        match source {
            HEAP => _ = self.push_irregular(at_ps, Event::Free(port)),
            _ => self.tickets[source].claim(place, at_ps, port),
        }
    }

    /// Sets or cancels a NIC's wake-up. It comes again and again until this is called.
    #[inline(always)]
    pub fn set_wake(&mut self, nic: usize, at_ns: Option<u64>) {
        self.wakes.set(nic, at_ns);
        self.heads[WAKES] = head(self.wakes.first().map(|(at_ns, _)| at_ns * PS_PER_NS), WAKES);
    }

    /// The time of the next event, and where it waits. There has to be one.
    #[inline(always)]
    pub fn peek(&self) -> (u64, Lane) {
        let least = |heads: &[u64]| heads.iter().copied().fold(NEVER, u64::min);
        let (early, late) = self.heads.split_at(SOURCES / 2);
        let mut first = least(early);
        if self.delays_ps.len() > SOURCES / 2 - HEAP - 1 {
            first = first.min(least(late));
        }
        (first >> SOURCE_BITS, Lane((first % SOURCES as u64) as u8))
    }

    #[inline(always)]
    pub fn holds(&self, lane: Lane) -> Holds {
        self.holds[lane.source()]
    }

    /// Takes the event that [`peek`](Self::peek) found in a lane of packets.
    #[inline(always)]
    pub fn pop_packet(&mut self, lane: Lane) -> Packet {
        let packets = &mut self.packets[lane.source()];
        let (packet, next_ps) = packets.pop();
        self.heads[lane.source()] = head(next_ps, lane.source());
        packet
    }

    /// The packet that is this far down the lane.
    #[inline(always)]
    pub fn packet_ahead(&self, lane: Lane, places: usize) -> Option<&Packet> {
        self.packets[lane.source()].get(places)
    }

    /// The same for a lane of tickets: gives the port that is free, and the next.
    #[inline(always)]
    pub fn pop_port(&mut self, lane: Lane) -> (u32, Option<u32>) {
        let (port, next) = self.tickets[lane.source()].pop();
        self.heads[lane.source()] = head(next.map(|next| next.0), lane.source());
        (port, next.map(|next| next.1))
    }

    /// The same for any other source.
    #[inline(always)]
    pub fn pop(&mut self, lane: Lane) -> Event {
        let source = lane.source();
        let (event, next_ps) = if source > HEAP {
            let lane = &mut self.lanes[source];
            (lane.pop_front().expect(FOUND).1, lane.front().map(|next| next.0))
        } else if source == WAKES {
            return Event::Wake(self.wakes.first().expect(FOUND).1 as u32);
        } else {
            let Reverse((_, _, place)) = self.heap.pop().expect(FOUND);
            self.spare.push(place);
            (self.irregular[place as usize], self.heap.peek().map(|next| next.0.0))
        };
        self.heads[source] = head(next_ps, source);
        event
    }

    /// Every packet that is on a wire.
    pub fn packets(&self) -> impl Iterator<Item = &Packet> {
        let in_heap = self.heap.iter().map(|entry| &self.irregular[entry.0.2 as usize]);
        let in_heap =
            in_heap.filter_map(|event| if let Event::Arrive(packet) = event { Some(packet) } else { None });
        self.packets.iter().flat_map(|ring| (0..).map_while(|place| ring.get(place))).chain(in_heap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn next(queue: &mut EventQueue) -> (u64, Event) {
        let (at_ps, lane) = queue.peek();
        (
            at_ps,
            if queue.holds(lane) == Holds::Tickets {
                Event::Free(queue.pop_port(lane).0)
            } else {
                queue.pop(lane)
            },
        )
    }

    proptest! {
        /// Each step makes an event or takes a ticket, perhaps claims an earlier ticket, and perhaps takes an event.
        #[test]
        fn each_event_comes_once_and_in_time_order_with_more_delays_than_lanes(
            steps in prop::collection::vec((0u64..12, any::<[bool; 3]>(), any::<prop::sample::Index>()), 1..600),
        ) {
            let (mut queue, mut now_ps) = (EventQueue::new(steps.len()), 0);
            let (mut unclaimed, mut due_ps) = (Vec::new(), std::collections::BTreeMap::new());
            for ((delay_ps, [ticketed, claims, pops], which), id) in steps.into_iter().zip(0..) {
                let lane = queue.lane(delay_ps, if ticketed { Holds::Tickets } else { Holds::Events });
                if ticketed {
                    unclaimed.push((queue.ticket(lane), now_ps + delay_ps, id));
                } else {
                    queue.push(lane, now_ps + delay_ps, Event::Free(id));
                    due_ps.insert(id, now_ps + delay_ps);
                }
                unclaimed.retain(|&(_, at_ps, _)| at_ps >= now_ps);
                if claims && !unclaimed.is_empty() {
                    let (ticket, at_ps, id) = unclaimed.swap_remove(which.index(unclaimed.len()));
                    queue.claim(ticket, at_ps, id);
                    due_ps.insert(id, at_ps);
                }
                if let Some(&min_ps) = due_ps.values().min().filter(|_| pops) {
                    let (at_ps, Event::Free(id)) = next(&mut queue) else { panic!("there are no others") };
                    assert_eq!((at_ps, due_ps.remove(&id)), (min_ps, Some(min_ps)));
                    now_ps = at_ps;
                }
            }
        }
    }

    #[test]
    fn a_wake_up_goes_before_other_events_of_its_instant() {
        let mut queue = EventQueue::new(0);
        queue.push(Lane::ANY, 5_000, Event::Start);
        queue.set_wake(3, Some(5));
        assert!(matches!(next(&mut queue), (5_000, Event::Wake(3))));
        queue.set_wake(3, None);
        assert!(matches!(next(&mut queue), (5_000, Event::Start)));
    }
}
