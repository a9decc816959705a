//! The event queue.
//!
//! Nearly every event comes one of a few fixed times after its cause: a full packet or an ACK has
//! left a port, or has crossed a link. Events with the same delay fall due in the order in which they
//! were made, so each such delay has a plain queue, its lane, and only the rest need a heap.

use super::PS_PER_NS;
use super::packet::Packet;
use crate::timers::Timers;
use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// Work falls due in this core.
    Wake(u32),
    /// The next flow starts.
    Start,
    /// This port can send again.
    Free(u32),
    /// The packet's last bit reaches the far end of its link.
    Arrive(Packet),
    /// Room in the switch at the far end of this port.
    Credits {
        port: u32,
        class: u8,
        blocks: u16,
    },
    /// This flow may have waited too long for an ACK.
    Timeout(u32),
    /// The miss that held back this flow's permit or CNP is over.
    LatePermit(u32),
    LateCnp(u32),
    Checkpoint,
    Sample,
    /// A trainer has its turn.
    Tune,
}

/// Events of one instant come in the order of their sources. Wake-ups come first, and by core, so a
/// NIC that asks for needless ones changes no result.
const WAKES: usize = 0;
const HEAP: usize = 1;
const FIRST_LANE: usize = 2;
const SOURCES: usize = 10;
const SOURCE_BITS: u32 = 4;
const NEVER: u64 = u64::MAX;

/// Where events that have a certain delay wait.
#[derive(Clone, Copy, Debug)]
pub struct Lane(u8);

impl Lane {
    pub const ANY: Self = Self(HEAP as u8);
}

struct Irregular {
    at_ps: u64,
    serial: u64,
    event: Event,
}

impl Ord for Irregular {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.at_ps, other.serial).cmp(&(self.at_ps, self.serial))
    }
}

impl PartialOrd for Irregular {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Irregular {
    fn eq(&self, other: &Self) -> bool {
        self.serial == other.serial
    }
}

impl Eq for Irregular {}

pub struct EventQueue {
    /// Each source's earliest time, above the source's number.
    heads: [u64; SOURCES],
    wakes: Timers,
    heap: BinaryHeap<Irregular>,
    serial: u64,
    lanes: [VecDeque<(u64, Event)>; SOURCES],
    delays_ps: Vec<u64>,
}

fn head(at_ps: Option<u64>, source: usize) -> u64 {
    at_ps.map_or(NEVER, |at_ps| at_ps << SOURCE_BITS | source as u64)
}

impl EventQueue {
    pub fn new() -> Self {
        Self {
            heads: [NEVER; SOURCES],
            wakes: Timers::default(),
            heap: BinaryHeap::new(),
            serial: 0,
            lanes: Default::default(),
            delays_ps: Vec::new(),
        }
    }

    /// The first delays to ask get lanes of their own.
    pub fn lane(&mut self, delay_ps: u64) -> Lane {
        if !self.delays_ps.contains(&delay_ps) && self.delays_ps.len() < SOURCES - FIRST_LANE {
            self.delays_ps.push(delay_ps);
        }
        let index = self.delays_ps.iter().position(|&own_ps| own_ps == delay_ps);
        index.map_or(Lane::ANY, |index| Lane((FIRST_LANE + index) as u8))
    }

    /// Unless the lane is [`Lane::ANY`], `at_ps` is its delay after the present.
    #[inline(always)]
    pub fn push(&mut self, Lane(source): Lane, at_ps: u64, event: Event) {
        let source = usize::from(source);
        self.heads[source] = self.heads[source].min(head(Some(at_ps), source));
        if source == HEAP {
            self.serial += 1;
            self.heap.push(Irregular { at_ps, serial: self.serial, event });
        } else {
            self.lanes[source].push_back((at_ps, event));
        }
    }

    /// Sets or cancels a core's wake-up. It comes again and again until this is called.
    #[inline]
    pub fn set_wake(&mut self, core: usize, at_ns: Option<u64>) {
        self.wakes.set(core, at_ns);
        self.heads[WAKES] = head(self.wakes.first().map(|(at_ns, _)| at_ns * PS_PER_NS), WAKES);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<(u64, Event)> {
        let first = self.heads.into_iter().fold(NEVER, u64::min);
        let source = (first % (1 << SOURCE_BITS)) as usize;
        let event = match source {
            WAKES => Event::Wake(self.wakes.first()?.1 as u32),
            HEAP => {
                let event = self.heap.pop()?.event;
                self.heads[HEAP] = head(self.heap.peek().map(|next| next.at_ps), HEAP);
                event
            }
            _ => {
                let lane = self.lanes.get_mut(source)?;
                let (_, event) = lane.pop_front()?;
                self.heads[source] = head(lane.front().map(|next| next.0), source);
                event
            }
        };
        Some((first >> SOURCE_BITS, event))
    }

    /// Every packet that is on a wire.
    pub fn packets(&self) -> impl Iterator<Item = &Packet> {
        let in_lanes = self.lanes.iter().flatten().map(|(_, event)| event);
        in_lanes.chain(self.heap.iter().map(|entry| &entry.event)).filter_map(|event| match event {
            Event::Arrive(packet) => Some(packet),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{Rng, SeedableRng};

    #[test]
    fn each_event_comes_once_and_in_time_order_with_more_delays_than_lanes() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let (mut queue, mut now_ps, mut due_ps) = (EventQueue::new(), 0, Vec::new());
        for step in 0..30_000 {
            if step < 10_000 {
                let delay_ps = random.random_range(0..20) * 7;
                let lane = queue.lane(delay_ps);
                queue.push(lane, now_ps + delay_ps, Event::Free(step));
                due_ps.push(Some(now_ps + delay_ps));
            }
            if random.random_bool(0.9)
                && let Some((at_ps, Event::Free(id))) = queue.pop()
            {
                assert!(at_ps >= now_ps);
                assert_eq!(due_ps[id as usize].take(), Some(at_ps));
                now_ps = at_ps;
            }
        }
        assert!(due_ps.iter().all(Option::is_none));
    }

    #[test]
    fn a_wake_up_goes_before_other_events_of_its_instant() {
        let mut queue = EventQueue::new();
        queue.push(Lane::ANY, 5_000, Event::Start);
        queue.set_wake(3, Some(5));
        assert!(matches!(queue.pop(), Some((5_000, Event::Wake(3)))));
        queue.set_wake(3, None);
        assert!(matches!(queue.pop(), Some((5_000, Event::Start))));
        assert!(queue.pop().is_none());
    }
}
