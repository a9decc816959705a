//! ECN marking.

use crate::random::Random;
use crate::scenario::Ecn;

/// Whether to mark a packet that leaves `queued_bytes` behind it.
#[inline]
pub fn marks(Ecn { kmin_bytes, kmax_bytes, pmax }: Ecn, queued_bytes: u64, random: &mut Random) -> bool {
    if queued_bytes <= kmin_bytes || queued_bytes > kmax_bytes {
        return queued_bytes > kmax_bytes;
    }
    random.chance(pmax * (queued_bytes - kmin_bytes) as f64 / (kmax_bytes - kmin_bytes) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Purpose;

    #[test]
    fn the_probability_rises_from_kmin_to_pmax_at_kmax_and_then_is_one() {
        let ecn = Ecn { kmin_bytes: 1_000, kmax_bytes: 5_000, pmax: 0.2 };
        let mut random = Random::new(1, Purpose::Marking);
        for (queued_bytes, expected, margin) in
            [(1_000, 0, 0), (2_000, 5_000, 300), (5_000, 20_000, 600), (5_001, 100_000, 0)]
        {
            let marks = (0..100_000).filter(|_| marks(ecn, queued_bytes, &mut random)).count();
            assert!(marks.abs_diff(expected) <= margin, "{marks} marks at {queued_bytes} bytes");
        }
    }
}
