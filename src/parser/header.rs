use crate::Build;
use crate::constants::{ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_QINQ, ETHERTYPE_VLAN};
use crate::hdl::*;

/// Two tags, IPv6, UDP and the BTH up to its QPN end within this many 64-bit words.
const WORDS: usize = 10;

record! {
    pub struct Layout {
        tags: U<2>,
        ipv4: bool,
        ipv6: bool,
    }

    /// The frame as it would be without tags, in big-endian words named after their first byte.
    pub struct Untagged {
        layout: Layout,
        /// The offset in the real frame at which the IP length says that the datagram ends.
        end: U<18>,
        at8: U<64>,
        at16: U<64>,
        at24: U<64>,
        at32: U<64>,
        at40: U<64>,
        at48: U<64>,
        at56: U<64>,
        at64: U<64>,
    }
}

logic_block! {
    /// Keeps the first bytes of the frame, finds its VLAN tags and takes them out.
    ///
    /// Bytes that have not arrived are left from earlier frames; the length checks catch that.
    pub struct Header(build: Build) {
        pub clock: Signal<In, Clock>,
        pub tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        pub advance: Signal<In, bool>,
        pub restart: Signal<In, bool>,
        /// Clock 2.
        pub layout: Signal<Out, Layout>,
        /// Clock 3.
        pub untagged: Signal<Out, Untagged>,
        /// The number of the beat at the port: zero for the first, and one-hot after it.
        later_beat: DFF<U<9>>,
        past_first: DFF<bool>,
        captured: [DFF<U<64>>; WORDS],
        held: [DFF<U<64>>; WORDS],
        found: DFF<Layout>,
        /// The tag count again, inverted so that synthesis keeps this copy for the wide shift.
        not_tags: DFF<U<2>>,
        shifted: DFF<Untagged>,
        big_endian: Vec<Signal<Local, U<64>>> = several(build.lanes()),
        words: [Signal<Local, U<64>>; WORDS - 2],
        ethertypes: [Signal<Local, U<16>>; 3],
        tags: Signal<Local, U<2>>,
        lengths: Signal<Local, U<32>>,
        header_bytes: Signal<Local, U<18>>,
        ip_length: Signal<Local, U<16>>,
        _narrow_words: usize = if build.lanes() == 1 { WORDS - 1 } else { 0 },
        _wide_words: usize = if build.lanes() == 1 { 0 } else { WORDS - 8 },
    }
}

impl Logic for Header {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, later_beat, past_first, found, not_tags, shifted);
        if self.restart.val() {
            self.later_beat.d.next = 0.into();
            self.past_first.d.next = false;
        } else if self.advance.val() {
            self.later_beat.d.next = (self.later_beat.q.val() << 1) | !self.past_first.q.val();
            self.past_first.d.next = true;
        }
        for i in 0..10 {
            self.captured[i].clock.next = self.clock.val();
            self.captured[i].d.next = self.captured[i].q.val();
            self.held[i].clock.next = self.clock.val();
            self.held[i].d.next = self.captured[i].q.val();
        }
        // A word takes whatever is on the bus until its beat has gone by, so `tvalid` has few loads.
        for lane in 0..self.tdata.len() {
            self.big_endian[lane].next = 0.into();
            for i in 0..8 {
                self.big_endian[lane].next = (self.big_endian[lane].val() << 8)
                    | self.tdata[lane].val().get_bits::<8>(8 * i).get_bits::<64>(0);
            }
            if !self.past_first.q.val() {
                self.captured[lane].d.next = self.big_endian[lane].val();
            }
        }
        for i in 0..self._narrow_words {
            if self.later_beat.q.val().get_bit(i) {
                self.captured[i + 1].d.next = self.big_endian[0].val();
            }
        }
        for i in 0..self._wide_words {
            if self.later_beat.q.val().get_bit(0) {
                self.captured[i + 8].d.next = self.big_endian[i].val();
            }
        }

        self.ethertypes[0].next = self.captured[1].q.val().get_bits::<16>(16);
        self.ethertypes[1].next = self.captured[2].q.val().get_bits::<16>(48);
        self.ethertypes[2].next = self.captured[2].q.val().get_bits::<16>(16);
        self.tags.next = 0.into();
        self.found.d.next.ipv4 = self.ethertypes[0].val() == ETHERTYPE_IPV4;
        self.found.d.next.ipv6 = self.ethertypes[0].val() == ETHERTYPE_IPV6;
        if self.ethertypes[0].val() == ETHERTYPE_VLAN || self.ethertypes[0].val() == ETHERTYPE_QINQ {
            self.tags.next = 1.into();
            self.found.d.next.ipv4 = self.ethertypes[1].val() == ETHERTYPE_IPV4;
            self.found.d.next.ipv6 = self.ethertypes[1].val() == ETHERTYPE_IPV6;
            if self.ethertypes[1].val() == ETHERTYPE_VLAN || self.ethertypes[1].val() == ETHERTYPE_QINQ {
                self.tags.next = 2.into();
                self.found.d.next.ipv4 = self.ethertypes[2].val() == ETHERTYPE_IPV4;
                self.found.d.next.ipv6 = self.ethertypes[2].val() == ETHERTYPE_IPV6;
            }
        }
        self.found.d.next.tags = self.tags.val();
        self.not_tags.d.next = !self.tags.val();
        self.layout.next = self.found.q.val();

        for i in 0..8 {
            if !self.not_tags.q.val().get_bit(1) {
                self.words[i].next = self.held[i + 2].q.val();
            } else if !self.not_tags.q.val().get_bit(0) {
                self.words[i].next = (self.held[i + 1].q.val() << 32) | (self.held[i + 2].q.val() >> 32);
            } else {
                self.words[i].next = self.held[i + 1].q.val();
            }
        }
        self.shifted.d.next.layout = self.found.q.val();
        self.shifted.d.next.at8 = self.words[0].val();
        self.shifted.d.next.at16 = self.words[1].val();
        self.shifted.d.next.at24 = self.words[2].val();
        self.shifted.d.next.at32 = self.words[3].val();
        self.shifted.d.next.at40 = self.words[4].val();
        self.shifted.d.next.at48 = self.words[5].val();
        self.shifted.d.next.at56 = self.words[6].val();
        self.shifted.d.next.at64 = self.words[7].val();

        if self.found.q.val().tags.get_bit(1) {
            self.lengths.next = self.held[3].q.val().get_bits::<32>(32);
        } else if self.found.q.val().tags.get_bit(0) {
            self.lengths.next = self.held[2].q.val().get_bits::<32>(0);
        } else {
            self.lengths.next = self.held[2].q.val().get_bits::<32>(32);
        }
        // IPv6 has its length two bytes later, and does not count its 40-byte header in it.
        self.ip_length.next = self.lengths.val().get_bits::<16>(16);
        if self.found.q.val().ipv6 {
            self.ip_length.next = self.lengths.val().get_bits::<16>(0);
        }
        match ((self.found.q.val().tags.get_bits::<3>(0) << 1) | self.found.q.val().ipv6).index() {
            0 => self.header_bytes.next = 14.into(),
            1 => self.header_bytes.next = 54.into(),
            2 => self.header_bytes.next = 18.into(),
            3 => self.header_bytes.next = 58.into(),
            4 => self.header_bytes.next = 22.into(),
            _ => self.header_bytes.next = 62.into(),
        }
        self.shifted.d.next.end = self.ip_length.val().get_bits::<18>(0) + self.header_bytes.val();
        self.untagged.next = self.shifted.q.val();
    }
}
