//! The event queue.

/// Events of one instant happen in this order, and then by index. The order in which they were
/// scheduled plays no part, so a NIC that asks for needless wake-ups changes no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// Work falls due in this host's core.
    Wake(u32),
    /// The next flow starts.
    Start,
    /// This port has sent its packet.
    Free(u32),
    /// The oldest packet on this port's link reaches the far end.
    Arrive(u32),
    Checkpoint,
    Sample,
}

const NEVER: u128 = u128::MAX;

/// Holds at most one time for each event, so a timer that moves leaves nothing stale behind.
///
/// A tournament tree: a leaf per event, and in each node the lesser of its children. An entry is
/// the time above the leaf's number.
pub struct EventQueue {
    events: Vec<Event>,
    hosts: usize,
    ports: usize,
    tree: Vec<u128>,
}

impl EventQueue {
    pub fn new(hosts: usize, ports: usize) -> Self {
        let events: Vec<_> = ((0..hosts as u32).map(Event::Wake))
            .chain([Event::Start])
            .chain((0..ports as u32).map(Event::Free))
            .chain((0..ports as u32).map(Event::Arrive))
            .chain([Event::Checkpoint, Event::Sample])
            .collect();
        Self { tree: vec![NEVER; 2 * events.len()], events, hosts, ports }
    }

    fn leaf(&self, event: Event) -> usize {
        match event {
            Event::Wake(host) => host as usize,
            Event::Start => self.hosts,
            Event::Free(port) => self.hosts + 1 + port as usize,
            Event::Arrive(port) => self.hosts + 1 + self.ports + port as usize,
            Event::Checkpoint => self.events.len() - 2,
            Event::Sample => self.events.len() - 1,
        }
    }

    /// Sets or cancels the event's time.
    pub fn schedule(&mut self, event: Event, at_ps: Option<u64>) {
        let leaf = self.leaf(event);
        let mut entry = at_ps.map_or(NEVER, |at_ps| u128::from(at_ps) << 64 | leaf as u128);
        let mut node = self.events.len() + leaf;
        while node > 0 && self.tree[node] != entry {
            self.tree[node] = entry;
            entry = entry.min(self.tree[node ^ 1]);
            node /= 2;
        }
    }

    pub fn pop(&mut self) -> Option<(u64, Event)> {
        let entry = Some(self.tree[1]).filter(|&entry| entry != NEVER)?;
        let event = self.events[entry as u64 as usize];
        self.schedule(event, None);
        Some(((entry >> 64) as u64, event))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{Rng, SeedableRng};
    use std::collections::BTreeMap;

    #[test]
    fn events_come_by_time_and_then_in_their_declared_order() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut queue = EventQueue::new(3, 7);
        let mut pending = BTreeMap::new();
        for _ in 0..20_000 {
            let event = queue.events[random.random_range(0..queue.events.len())];
            let at_ps = random.random_bool(0.9).then(|| random.random_range(0..4));
            queue.schedule(event, at_ps);
            pending.insert(event, at_ps);
            if random.random_bool(0.4) {
                let first = pending.iter().filter_map(|(&event, &at_ps)| Some((at_ps?, event))).min();
                assert_eq!(queue.pop(), first);
                pending.extend(first.map(|(_, event)| (event, None)));
            }
        }
    }
}
