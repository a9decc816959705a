use crate::Build;
use crate::common::crc;
use crate::common::{Lookup, XorMatrix};
use crate::hdl::*;

/// Every header layout: the key that [`IcrcLane::key`] has for it in beat 0, the offset of its
/// IP header, and whether that is IPv6.
pub fn layouts() -> impl Iterator<Item = (usize, usize, bool)> {
    (0..6).map(|key| (key, 14 + 4 * (key >> 1), key & 1 == 1))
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

/// For each beat and layout: the lane's nibbles that count as ones in bits 15:0, and its bytes
/// that come before the datagram in bits 23:16.
fn masks(build: Build, lane: usize) -> Vec<(usize, u32)> {
    let mask = |first: usize, ip_at: usize, ipv6: bool| {
        let of_byte = |i: usize| match (first + i).checked_sub(ip_at) {
            Some(byte) => variant_nibbles(byte, ipv6) << (2 * i),
            None => 1 << (16 + i),
        };
        (0..8).map(of_byte).sum()
    };
    let in_beat = |beat: usize| {
        let first = 8 * (beat * build.lanes() + lane);
        layouts().map(move |(key, ip_at, ipv6)| (beat << 3 | key, mask(first, ip_at, ipv6)))
    };
    (0..15).flat_map(in_beat).filter(|entry| entry.1 != 0).collect()
}

logic_block! {
    /// What eight bytes of a beat add to the CRC register at the end of that beat.
    pub struct IcrcLane(build: Build, lane: usize) {
        pub clock: Signal<In, Clock>,
        pub tdata: Signal<In, U<64>>,
        /// Clock 2: the beat's number, stopping at 15; the tag count; and IPv6 in bit 0.
        pub key: Signal<In, U<8>>,
        /// Clock 3: how many bytes the datagram has in the beat in which it ends.
        pub end_byte: Signal<In, U<6>>,
        /// Clock 4: it ends in a later beat.
        pub whole: Signal<In, bool>,
        /// Clock 6.
        pub share: Signal<Out, U<32>>,
        masks: Lookup = Lookup::new(&masks(build, lane)),
        matrix: XorMatrix =
            XorMatrix::new(&|data| crc::skip(crc::advance(0, data.to_le_bytes()), 8 * (build.lanes() - 1 - lane))),
        waiting: [DFF<U<64>>; 4],
        ones: DFF<U<16>>,
        before_start: DFF<U<8>>,
        before_end: DFF<U<8>>,
        masked: DFF<U<64>>,
        folded: DFF<U<32>>,
        inside: Signal<Local, U<8>>,
        nibble: Signal<Local, U<4>>,
        word: Signal<Local, U<64>>,
        positions: Vec<Constant<U<6>>> = (0..8).map(|i| constant(8 * lane + i)).collect(),
    }
}

impl Logic for IcrcLane {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, ones, before_start, before_end, masked, folded);
        clock!(self, clock, masks);
        self.word.next = self.tdata.val();
        for i in 0..4 {
            self.waiting[i].clock.next = self.clock.val();
            self.waiting[i].d.next = self.word.val();
            self.word.next = self.waiting[i].q.val();
        }
        self.masks.key.next = self.key.val();

        self.inside.next = 0.into();
        for i in 0..8 {
            self.inside.next =
                self.inside.val().replace_bit(i, self.positions[i].val() < self.end_byte.val());
        }
        self.before_end.d.next = self.inside.val();
        self.before_start.d.next = self.masks.value.val().get_bits::<8>(16);
        self.ones.d.next = self.masks.value.val().get_bits::<16>(0);

        // Each nibble leaves at the bottom and comes back, masked, at the top.
        for byte in 0..8 {
            for half in 0..2 {
                self.nibble.next = self.word.val().get_bits::<4>(0);
                if self.ones.q.val().get_bit(2 * byte + half) {
                    self.nibble.next = 15.into();
                } else if self.before_start.q.val().get_bit(byte)
                    || !(self.whole.val() || self.before_end.q.val().get_bit(byte))
                {
                    self.nibble.next = 0.into();
                }
                self.word.next = (self.word.val() >> 4) | (self.nibble.val().get_bits::<64>(0) << 60);
            }
        }
        self.masked.d.next = self.word.val();

        self.matrix.operand.next = self.masked.q.val();
        self.folded.d.next = self.matrix.result.val();
        self.share.next = self.folded.q.val();
    }
}
