//! ECN marking, the only random choice in a run.

use crate::scenario::Ecn;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Marker {
    ecn: Ecn,
    random: ChaCha8Rng,
}

impl Marker {
    pub fn new(ecn: Ecn, seed: u64) -> Self {
        Self { ecn, random: ChaCha8Rng::seed_from_u64(seed) }
    }

    /// Whether to mark a packet that leaves `queued_bytes` behind it.
    pub fn marks(&mut self, queued_bytes: u64) -> bool {
        let Ecn { kmin_bytes, kmax_bytes, pmax } = self.ecn;
        if queued_bytes <= kmin_bytes || queued_bytes > kmax_bytes {
            return queued_bytes > kmax_bytes;
        }
        let probability = pmax * (queued_bytes - kmin_bytes) as f64 / (kmax_bytes - kmin_bytes) as f64;
        // The generator's words are stable across releases of `rand`; its distributions are not.
        f64::from(self.random.next_u32()) < probability * (1u64 << 32) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_probability_rises_from_kmin_to_pmax_at_kmax_and_then_is_one() {
        let mut marker = Marker::new(Ecn { kmin_bytes: 1_000, kmax_bytes: 5_000, pmax: 0.2 }, 1);
        for (queued_bytes, expected, margin) in
            [(1_000, 0, 0), (2_000, 5_000, 300), (5_000, 20_000, 600), (5_001, 100_000, 0)]
        {
            let marks = (0..100_000).filter(|_| marker.marks(queued_bytes)).count();
            assert!(marks.abs_diff(expected) <= margin, "{marks} marks at {queued_bytes} bytes");
        }
    }
}
