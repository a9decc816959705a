//! Numbered timers, of which the earliest is always at hand.

const SLOT_BITS: u32 = 20;
const NEVER: u64 = u64::MAX;

/// Holds one time for each slot, so a timer that moves leaves nothing stale behind.
///
/// A tournament tree: a leaf per slot, and in each node the lesser of its children. An entry is
/// the time above the slot, so equal times come in the order of their slots.
#[derive(Clone, Debug)]
pub struct Timers {
    tree: Vec<u64>,
}

impl Default for Timers {
    fn default() -> Self {
        Self { tree: vec![NEVER; 2] }
    }
}

impl Timers {
    /// Sets or cancels a timer. Slots are below 2²⁰, and times below 2⁴⁴ ns, which is over four hours.
    #[inline]
    pub fn set(&mut self, slot: usize, at_ns: Option<u64>) {
        if slot >= self.tree.len() / 2 {
            self.grow(slot);
        }
        let mut entry = at_ns.map_or(NEVER, |at_ns| at_ns << SLOT_BITS | slot as u64);
        let mut node = self.tree.len() / 2 + slot;
        if std::mem::replace(&mut self.tree[node], entry) == entry {
            return;
        }
        while node > 1 {
            entry = entry.min(self.tree[node ^ 1]);
            node /= 2;
            self.tree[node] = entry;
        }
    }

    /// The earliest time, with its slot.
    #[inline]
    pub fn first(&self) -> Option<(u64, usize)> {
        let entry = self.tree[1];
        (entry != NEVER).then_some((entry >> SLOT_BITS, entry as usize % (1 << SLOT_BITS)))
    }

    #[cold]
    fn grow(&mut self, slot: usize) {
        assert!(slot < 1 << SLOT_BITS, "timer {slot} does not fit");
        let leaves = (slot + 1).next_power_of_two();
        let mut tree = vec![NEVER; leaves];
        tree.extend(&self.tree[self.tree.len() / 2..]);
        tree.resize(2 * leaves, NEVER);
        for node in (1..leaves).rev() {
            tree[node] = tree[2 * node].min(tree[2 * node + 1]);
        }
        self.tree = tree;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeMap;

    proptest! {
        #[test]
        fn the_first_is_the_earliest_and_then_the_lowest_slot(
            steps in prop::collection::vec((0..50usize, prop::option::of(0..20u64)), 0..200),
        ) {
            let (mut timers, mut set) = (Timers::default(), BTreeMap::new());
            for (slot, at_ns) in steps {
                timers.set(slot, at_ns);
                set.insert(slot, at_ns);
                assert_eq!(timers.first(), set.iter().filter_map(|(&slot, &at_ns)| Some((at_ns?, slot))).min());
            }
        }
    }
}
