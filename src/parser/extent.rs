//! Where a frame's datagram ends, by its IP length, and where the frame itself does.

use super::byte_count::ByteCount;
use super::framing::Beat;
use crate::hdl::*;

/// Ethernet, IPv4, UDP, the BTH and the ICRC: no RoCEv2 datagram ends sooner in its frame.
const MIN_END: usize = 14 + 20 + 8 + 12 + 4;
/// From the start of an untagged frame: what the IP length leaves out, for IPv4 and for IPv6.
const UNCOUNTED_IPV4: u64 = 14;
const UNCOUNTED_IPV6: u64 = 14 + 40;
/// Likewise, the bytes up to the end of the UDP destination port.
const PORT_END_IPV4: u64 = 14 + 20 + 4;
const PORT_END_IPV6: u64 = 14 + 40 + 4;
/// The count of bytes stops at 2 to this power, past the longest datagram.
const MAX_OFFSET_BIT: usize = 17;
/// The sign of a difference of two such counts.
const SIGN: usize = MAX_OFFSET_BIT + 1;

record! {
    /// How much of a beat belongs to the datagram.
    pub struct Coverage {
        /// The datagram goes on in the next beat.
        continues: bool,
        /// Otherwise, the place in this beat of its last byte.
        last_byte: U<7>,
    }
}

logic_block! {
    /// Tells the ICRC which bytes to cover, and whether the frame is cut short. `beat.restart` is its reset.
    ///
    /// One beat a clock. Ports name the clock at which they are valid, counted from a beat at the parser's port.
    pub struct Extent(lanes: usize) {
        pub clock: Signal<In, Clock>,
        /// Clock 0.
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        /// Clock 1.
        pub beat: Signal<In, Beat>,
        /// Clock 2.
        pub ip_length: Signal<In, U<16>>,
        /// Clock 2: the beat's number, stopping at 15.
        pub beat_number: Signal<Out, U<4>>,
        /// Clock 3.
        pub coverage: Signal<Out, Coverage>,
        /// Clock 5 after a last beat, and meaningless on any other: the frame ends before its datagram does.
        pub truncated: Signal<Out, bool>,
        /// Likewise: the frame is long enough to hold the UDP destination port.
        pub shows_port: Signal<Out, bool>,
        /// Clock 1: the bytes of the frame before the beat.
        offset: DFF<U<19>>,
        /// Clock 2: what turns the IP length into `excess`.
        bias: DFF<U<19>>,
        number: DFF<U<4>>,
        port_end: DFF<U<7>>,
        /// Clock 3: the offset of the datagram's last byte from the start of the next beat, in two's complement.
        excess: DFF<U<19>>,
        /// Clock 3: no datagram can end in the beat, whose IP length may not have arrived.
        too_early: DFF<bool>,
        byte_count: ByteCount = ByteCount::new(lanes),
        /// Clock 3: the bytes that the beat needs to reach the end of the port, in two's complement.
        port_needs: DFF<U<12>>,
        /// Clock 4: the datagram ends after the beat; within it; at a byte that the beat lacks.
        ends_later: DFF<bool>,
        ends_in_beat: DFF<bool>,
        lacks_last_byte: DFF<bool>,
        /// Clock 5.
        is_truncated: DFF<bool>,
        /// Clocks 4 and 5.
        has_port: [DFF<bool>; 2],
        _bytes: u64 = 8 * lanes as u64,
        _byte_bits: u64 = (8 * lanes).ilog2().into(),
        _early_beats: u64 = ((MIN_END - 1) / (8 * lanes)) as u64,
    }
}

impl Logic for Extent {
    #[hdl_gen]
    fn update(&mut self) {
        let beat = self.beat.val();
        let offset = self.offset.q.val() & (U::<19>::MAX + 1 - self._bytes);
        if beat.restart {
            self.offset.d.next = 0.into();
        } else if beat.valid && !offset.get_bit(MAX_OFFSET_BIT) {
            self.offset.d.next = offset + self._bytes;
        }
        let tag_bytes: U<7> = if beat.layout.double_tagged {
            8.into()
        } else if beat.layout.tagged {
            4.into()
        } else {
            0.into()
        };
        let uncounted =
            if beat.layout.ipv6 { tag_bytes + UNCOUNTED_IPV6 } else { tag_bytes + UNCOUNTED_IPV4 };
        // `!offset` is -offset - 1.
        self.bias.d.next = (uncounted.get_bits::<19>(0) - self._bytes) + !offset;
        self.port_end.d.next =
            if beat.layout.ipv6 { tag_bytes + PORT_END_IPV6 } else { tag_bytes + PORT_END_IPV4 };
        let beats = offset >> self._byte_bits;
        self.number.d.next = if beats.get_bits::<15>(4).any() { 15.into() } else { beats.get_bits::<4>(0) };
        let number = self.number.q.val();
        self.beat_number.next = number;

        self.excess.d.next = self.ip_length.val().get_bits::<19>(0) + self.bias.q.val();
        self.too_early.d.next = number < self._early_beats;
        let excess = self.excess.q.val();
        let last_byte = excess.get_bits::<7>(0) & (self._bytes - 1);
        self.coverage.next =
            Coverage { continues: self.too_early.q.val() || !excess.get_bit(SIGN), last_byte };

        for lane in 0..self.tkeep.len() {
            self.byte_count.tkeep[lane].next = self.tkeep[lane].val();
        }
        self.port_needs.d.next =
            self.port_end.q.val().get_bits::<12>(0) - (number.get_bits::<12>(0) << self._byte_bits);

        let beat_bytes = self.byte_count.bytes.val();
        let port_needs = self.port_needs.q.val();
        self.ends_later.d.next = !excess.get_bit(SIGN);
        self.ends_in_beat.d.next = (excess | (self._bytes - 1)).all();
        self.lacks_last_byte.d.next = last_byte.get_bits::<8>(0) >= beat_bytes;
        self.has_port[0].d.next = port_needs.get_bit(11) || beat_bytes >= port_needs.get_bits::<8>(0);
        self.is_truncated.d.next =
            self.ends_later.q.val() || (self.ends_in_beat.q.val() && self.lacks_last_byte.q.val());
        self.has_port[1].d.next = self.has_port[0].q.val();
        self.truncated.next = self.is_truncated.q.val();
        self.shows_port.next = self.has_port[1].q.val();
    }
}
