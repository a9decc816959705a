//! MP-RDMA's choice of paths (Lu et al., NSDI 2018): an ACK lets the next packet out on its own path.

use crate::random::Random;
use std::collections::VecDeque;

/// Once a round trip, with this probability, a packet tries a new path.
const PROBING: f64 = 0.01;

#[derive(Clone, Debug, Default)]
pub struct AckClock {
    due: VecDeque<u16>,
    /// A window that grows sends on the path of the latest ACK.
    latest: Option<u16>,
    highest: u64,
    /// A mark has taken half a packet from the window.
    half_less: bool,
    round_end: u64,
}

impl AckClock {
    /// The path of packet `number`, or `None` for one at random.
    pub fn next(&mut self, number: u64, random: &mut Random) -> Option<u16> {
        let entropy = self.due.pop_front().or(self.latest);
        if self.highest >= self.round_end {
            self.round_end = number + 1;
            return entropy.filter(|_| !random.chance(PROBING));
        }
        entropy
    }

    /// Returns whether the path is pruned, since the packet is more than `lag` behind the highest.
    pub fn hear(&mut self, entropy: u16, number: u64, marked: bool, lag: u64) -> bool {
        self.highest = self.highest.max(number);
        if number + lag < self.highest {
            return true;
        }
        self.latest = Some(entropy);
        self.half_less ^= marked;
        if !marked || self.half_less {
            self.due.push_back(entropy);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Purpose;

    #[test]
    fn a_marked_path_gets_every_other_packet_and_a_slow_one_none() {
        let [free, marked, slow] = [1, 2, 3];
        let (mut clock, mut random) = (AckClock::default(), Random::new(1, Purpose::Paths));
        assert_eq!(clock.next(100, &mut random), None);
        for number in 40..44 {
            assert!(!clock.hear(marked, number, true, 32) && !clock.hear(free, number + 4, false, 32));
        }
        assert!(clock.hear(slow, 14, false, 32));
        let sent: Vec<_> = (101..108).map(|number| clock.next(number, &mut random).unwrap()).collect();
        assert_eq!(sent, [marked, free, free, marked, free, free, free]);
    }
}
