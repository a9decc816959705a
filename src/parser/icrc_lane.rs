//! One 64-bit lane of the ICRC check.

use super::extent::Coverage;
use super::framing::Layout;
use crate::common::crc;
use crate::common::{Delay, Lookup, XorMatrix};
use crate::hdl::*;

/// The beat's number stops here, and no header reaches that far.
const LAST_NUMBER: usize = 15;
/// Where a mask has its bytes that come before the datagram.
const BEFORE_START: usize = 16;

/// What the tables of the ICRC are looked up by.
pub fn key(beat_number: usize, layout: Layout) -> usize {
    let Layout { ipv6, tagged, double_tagged } = layout;
    beat_number << 3 | usize::from(double_tagged) << 2 | usize::from(tagged) << 1 | usize::from(ipv6)
}

/// The nibbles of a datagram's byte that count as ones: bit 0 the low one, bit 1 the high one.
fn variant_nibbles(byte: usize, ipv6: bool) -> u32 {
    match (ipv6, byte) {
        // TOS, TTL, header checksum, UDP checksum and BTH byte 4.
        (false, 1 | 8 | 10 | 11 | 26 | 27 | 32) => 3,
        // Traffic class, flow label, hop limit, UDP checksum and BTH byte 4.
        (true, 0) => 1,
        (true, 1 | 2 | 3 | 7 | 46 | 47 | 52) => 3,
        _ => 0,
    }
}

/// For each key: the lane's nibbles that count as ones, and above them its bytes that come before the datagram.
fn masks(lanes: usize, lane: usize) -> Vec<(usize, u32)> {
    let mask = |first: usize, ip_at: usize, ipv6: bool| {
        let of_byte = |byte: usize| match (first + byte).checked_sub(ip_at) {
            Some(offset) => variant_nibbles(offset, ipv6) << (2 * byte),
            None => 1 << (BEFORE_START + byte),
        };
        (0..8).map(of_byte).sum()
    };
    let in_beat = |beat: usize| {
        let first = 8 * (beat * lanes + lane);
        Layout::all().map(move |(layout, ip_at)| (key(beat, layout), mask(first, ip_at, layout.ipv6)))
    };
    (0..LAST_NUMBER).flat_map(in_beat).filter(|entry| entry.1 != 0).collect()
}

logic_block! {
    /// What eight bytes of a beat add to the CRC register at the end of that beat.
    ///
    /// Ports name the clock at which they are valid, counted from a beat at the parser's port.
    pub struct IcrcLane(lanes: usize, lane: usize) {
        pub clock: Signal<In, Clock>,
        /// Clock 1.
        pub data: Signal<In, U<64>>,
        /// Clock 2: the beat's number and the layout, as `key` packs them.
        pub key: Signal<In, U<8>>,
        /// Clock 3.
        pub coverage: Signal<In, Coverage>,
        /// Clock 5.
        pub share: Signal<Out, U<32>>,
        masks: Lookup = Lookup::new(&masks(lanes, lane)),
        matrix: XorMatrix =
            XorMatrix::new(&|data| crc::skip(crc::advance(0, data.to_le_bytes()), 8 * (lanes - 1 - lane))),
        delayed: Delay<U<64>> = Delay::new(2),
        masked: DFF<U<64>>,
        folded: DFF<U<32>>,
        word: Signal<Local, U<64>>,
        _lane: u64 = lane as u64,
    }
}

impl Logic for IcrcLane {
    #[hdl_gen]
    fn update(&mut self) {
        self.delayed.early.next = self.data.val();
        self.masks.key.next = self.key.val();
        let mask = self.masks.value.val();
        let coverage = self.coverage.val();
        // Thermometer codes, since a comparison would become a carry chain.
        let later_lanes = U::<16>::from(U::<16>::MAX - 1) << coverage.last_byte.get_bits::<4>(3);
        let later_bytes = U::<8>::from(U::<8>::MAX - 1) << coverage.last_byte.get_bits::<3>(0);
        let ends_here = coverage.last_byte.get_bits::<4>(3) == self._lane;

        self.word.next = 0.into();
        for byte in 0..8 {
            let after_end =
                later_lanes.get_bit(self._lane as usize) || (ends_here && later_bytes.get_bit(byte));
            let outside = mask.get_bit(BEFORE_START + byte) || (after_end && !coverage.continues);
            for half in 0..2 {
                let nibble: U<4> = if outside {
                    0.into()
                } else if mask.get_bit(2 * byte + half) {
                    U::<4>::MAX.into()
                } else {
                    self.delayed.late.val().get_bits::<4>(8 * byte + 4 * half)
                };
                // Each nibble enters at the top.
                self.word.next = (self.word.val() >> 4) | (nibble.get_bits::<64>(0) << 60);
            }
        }
        self.masked.d.next = self.word.val();

        self.matrix.operand.next = self.masked.q.val();
        self.folded.d.next = self.matrix.result.val();
        self.share.next = self.folded.q.val();
    }
}
