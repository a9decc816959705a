//! ECN marking.

use crate::random::Random;

/// The probability of a mark, by the bytes that a packet leaves behind in its queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ecn {
    /// Up to here it is 0.
    pub kmin_bytes: u64,
    /// Above here it is 1.
    pub kmax_bytes: u64,
    /// What it has risen to at `kmax_bytes`.
    pub pmax: f64,
}

impl Ecn {
    pub(super) const NEVER: Self = Self { kmin_bytes: u64::MAX, kmax_bytes: u64::MAX, pmax: 0.0 };
}

/// Which ports mark, and how.
#[derive(Clone, Debug)]
pub struct Marking {
    /// For links whose rate is not in `by_rate`.
    pub ecn: Ecn,
    /// If given, `ecn` is for links of this rate, and its sizes scale with a link's.
    pub at_rate_kbps: Option<u64>,
    /// For the links of each of these rates.
    pub by_rate: Vec<(u64, Ecn)>,
    /// Whether a port marks while it is itself held back.
    pub victims: bool,
    /// Whether ports in front of hosts mark.
    pub last_hop: bool,
    /// InfiniBand's marking rate: the mean number of packets that are spared between two marks.
    pub spared_packets: u16,
    /// A packet that is smaller on the wire is never marked.
    pub least_packet_bytes: u16,
}

impl Default for Marking {
    /// That of the DCQCN paper, for 40 Gb/s.
    fn default() -> Self {
        let ecn = Ecn { kmin_bytes: 5_000, kmax_bytes: 200_000, pmax: 0.01 };
        Self {
            ecn,
            at_rate_kbps: None,
            by_rate: Vec::new(),
            victims: true,
            last_hop: true,
            spared_packets: 0,
            least_packet_bytes: 0,
        }
    }
}

impl Marking {
    /// Whether a packet that the thresholds would mark goes unmarked after all.
    pub(super) fn spares(&self, wire_bytes: u16, random: &mut Random) -> bool {
        wire_bytes < self.least_packet_bytes
            || (self.spared_packets > 0 && random.below(usize::from(self.spared_packets) + 1) > 0)
    }

    /// For a link of this rate.
    pub fn at(&self, rate_kbps: u64) -> Ecn {
        let scale = self.at_rate_kbps.map_or(1.0, |own_kbps| rate_kbps as f64 / own_kbps as f64);
        let [kmin_bytes, kmax_bytes] =
            [self.ecn.kmin_bytes, self.ecn.kmax_bytes].map(|bytes| (bytes as f64 * scale) as u64);
        let listed = self.by_rate.iter().find(|own| own.0 == rate_kbps);
        listed.map_or(Ecn { kmin_bytes, kmax_bytes, ..self.ecn }, |own| own.1)
    }
}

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
    fn a_marking_rate_of_three_marks_one_packet_in_four_and_never_a_small_one() {
        let marking = Marking { spared_packets: 3, least_packet_bytes: 128, ..Marking::default() };
        let mut random = Random::new(1, Purpose::Marking);
        let mut marks = |bytes| (0..40_000).filter(|_| !marking.spares(bytes, &mut random)).count();
        assert!(marks(128).abs_diff(10_000) < 400 && marks(127) == 0);
    }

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
