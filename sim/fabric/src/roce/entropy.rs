//! The paths of a flow that picks one for each packet.

use super::ack_clock::AckClock;
use super::{Paths, Policy};
use crate::random::Random;
use crate::routing::{FIRST_UDP_PORT, Routing, UDP_PORTS};
use rnic_cc_model::blocks::selector::{Choice, MOST_PATHS};
use std::collections::VecDeque;

/// The unmarked entropies that REPS keeps.
const RECYCLED: usize = 8;
/// For one packet, if they keep giving suspects.
const MAX_DRAWS: u32 = 32;

pub struct Entropies {
    /// The flow's are those from here on.
    first: u16,
    rule: Rule,
    /// A bit for each that has lost a packet, as its path may be dead. It is empty until one has.
    suspects: Vec<u64>,
}

enum Rule {
    /// Each round goes through all of them, in the order that `mask` gives.
    Oblivious {
        turn: u16,
        mask: u16,
    },
    Reps(VecDeque<u16>),
    AckClocked(AckClock),
    /// `paths` has a bit for each that is in use, and `last` took the packet before.
    Spread {
        paths: u8,
        last: u8,
    },
}

impl Entropies {
    /// `None` if the policy keeps a flow or a sub-flow to one path.
    pub fn new(paths: &Paths, random: &mut Random) -> Option<Box<Self>> {
        let rule = match paths.policy {
            Policy::Single | Policy::Selected => return None,
            Policy::AckClocked => return Some(Self::boxed(0, Rule::AckClocked(AckClock::default()))),
            Policy::Spread => return Some(Self::boxed(0, Rule::Spread { paths: 0, last: 0 })),
            Policy::Oblivious => Rule::Oblivious { turn: 0, mask: 0 },
            Policy::Reps => Rule::Reps(VecDeque::with_capacity(RECYCLED)),
        };
        let first = (FIRST_UDP_PORT + random.below(UDP_PORTS) as u16) & !(paths.entropies - 1);
        Some(Self::boxed(first, rule))
    }

    fn boxed(first: u16, rule: Rule) -> Box<Self> {
        Box::new(Self { first, rule, suspects: Vec::new() })
    }

    /// A flow that is spread takes these paths from now on. Its first packet takes the one after the chosen one.
    pub fn follow(&mut self, choice: Choice) {
        if let Rule::Spread { paths, last } = &mut self.rule {
            if *paths == 0 {
                (self.first, *last) = (choice.udp_port - u16::from(choice.path), choice.path);
            }
            *paths = choice.paths;
        }
    }

    /// Whether an ACK goes back by its packet's entropy, and not on the planned path.
    pub fn sprays_acks(&self) -> bool {
        matches!(self.rule, Rule::Oblivious { .. } | Rule::Reps(_))
    }

    /// A packet has vanished, so its entropy is passed over from now on. Once three quarters are, the losses
    /// say nothing of the paths, and all are tried again.
    pub fn suspect(&mut self, entropy: u16, paths: &Paths) {
        if !self.sprays_acks() {
            return;
        }
        let place = usize::from(entropy % paths.entropies);
        self.suspects.resize(usize::from(paths.entropies).div_ceil(64), 0);
        self.suspects[place / 64] |= 1 << (place % 64);
        if 4 * self.suspects.iter().map(|word| word.count_ones()).sum::<u32>()
            > 3 * u32::from(paths.entropies)
        {
            self.suspects.clear();
        }
    }

    /// For packet `number`.
    #[inline]
    pub fn next(&mut self, number: u64, paths: &Paths, routing: &dyn Routing, random: &mut Random) -> u16 {
        let mut draws = 0;
        loop {
            let entropy = self.draw(number, paths, routing, random);
            let place = usize::from(entropy & (paths.entropies - 1));
            draws += 1;
            if self.suspects.get(place / 64).is_none_or(|word| word >> (place % 64) & 1 == 0)
                || draws == MAX_DRAWS
            {
                return entropy;
            }
        }
    }

    #[inline]
    fn draw(&mut self, number: u64, paths: &Paths, routing: &dyn Routing, random: &mut Random) -> u16 {
        let count = paths.entropies;
        match &mut self.rule {
            Rule::Oblivious { turn, mask } => {
                if *turn == 0 {
                    *mask = random.below(count.into()) as u16;
                }
                let entropy = self.first | (*turn ^ *mask);
                *turn = (*turn + 1) & (count - 1);
                routing.shortest(entropy)
            }
            Rule::Reps(clear) => clear
                .pop_front()
                .unwrap_or_else(|| routing.shortest(self.first | random.below(count.into()) as u16)),
            Rule::Spread { paths, last } => {
                let skipped = paths.rotate_right(u32::from(*last) + 1).trailing_zeros() as u8;
                *last = (*last + 1 + skipped) % MOST_PATHS as u8;
                self.first | u16::from(*last)
            }
            Rule::AckClocked(clock) => clock.next(number, random).unwrap_or_else(|| {
                let entropy = FIRST_UDP_PORT + random.below(UDP_PORTS) as u16;
                if paths.detours { entropy } else { routing.shortest(entropy) }
            }),
        }
    }

    /// Packet `number` has come by `entropy`. Returns whether it was so late that its path is given up.
    #[inline]
    pub fn hear(&mut self, entropy: u16, number: u64, marked: bool, paths: &Paths) -> bool {
        match &mut self.rule {
            Rule::AckClocked(clock) => return clock.hear(entropy, number, marked, paths.lag_packets),
            Rule::Reps(clear) if !marked => {
                if clear.len() == RECYCLED {
                    clear.pop_front();
                }
                clear.push_back(entropy);
            }
            Rule::Reps(_) | Rule::Oblivious { .. } | Rule::Spread { .. } => {}
        }
        false
    }
}
