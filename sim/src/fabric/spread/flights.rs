//! The packets that a spread flow's programs count as under way. Each has to be reported as landed exactly once.

use std::collections::VecDeque;

#[derive(Clone, Debug, Default)]
pub struct Flights {
    first: u64,
    /// From `first` on, the sub-flow that carries each.
    carriers: VecDeque<Option<u8>>,
}

impl Flights {
    pub fn add(&mut self, number: u64, subflow: u8) {
        let place = (number - self.first) as usize;
        self.carriers.resize(self.carriers.len().max(place + 1), None);
        self.carriers[place] = Some(subflow);
    }

    pub fn take(&mut self, number: u64) -> Option<u8> {
        self.carriers.get_mut(number.checked_sub(self.first)? as usize)?.take()
    }

    /// One that has arrived, since all below `acked` have, but whose own ACK has not come.
    pub fn take_below(&mut self, acked: u64) -> Option<(u64, u8)> {
        while self.first < acked {
            self.first += 1;
            if let Some(subflow) = self.carriers.pop_front().flatten() {
                return Some((self.first - 1, subflow));
            }
        }
        None
    }

    pub fn clear(&mut self) {
        self.carriers.clear();
    }
}
