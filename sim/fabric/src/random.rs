//! The random choices of a run.
//!
//! They are made from the generator's words, which are stable across releases of `rand`. Its
//! distributions are not, and a stored scenario must repeat its run.

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Each has its own sequence, so that a change in one leaves the others as they were.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// ECN marks.
    Marking,
    /// Packets that links lose.
    Loss,
    /// The flows of a pattern.
    Traffic,
    /// The training of a program.
    Learning,
    /// The paths that NICs pick.
    Paths,
    /// The ports that switches pick.
    Switches,
    /// Where the ranks of jobs run.
    Placement,
}

/// A sequence of random numbers.
pub struct Random(ChaCha8Rng);

impl Random {
    /// The same seed and purpose give the same sequence.
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(purpose as u64);
        Self(generator)
    }

    /// From 0 up to, but not including, 1.
    pub fn share(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// From 0 to `count` − 1.
    pub fn below(&mut self, count: usize) -> usize {
        (self.share() * count as f64) as usize
    }

    /// Puts them in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|place| items.swap(place, self.below(place + 1)));
    }

    /// True with this probability.
    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        f64::from(self.0.next_u32()) < probability * (1u64 << 32) as f64
    }
}
