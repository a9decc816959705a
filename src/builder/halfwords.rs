use crate::constants::{CNP_UDP_BYTES, ETHERTYPE_IPV4, ETHERTYPE_IPV6, OPCODE_CNP, PROTOCOL_UDP, ROCE_PORT};
use crate::hdl::*;
use crate::registers::Setup;

record! {
    /// Two bytes of a CNP, the first in the high bits.
    pub struct Halfword {
        value: U<16>,
        /// This frame has the slot.
        present: bool,
        /// The ICRC covers it, with the nibbles in `variant` taken as ones.
        covered: bool,
        variant: U<4>,
        /// The IPv4 header checksum covers it.
        summed: bool,
        /// It lies past the end of the frame, to fill the last word.
        padding: bool,
    }
}

logic_block! {
    /// Lays a CNP out over 64 slots of two bytes, of which each frame skips some. Latency 2 clocks.
    ///
    /// | slots | hold |
    /// |---|---|
    /// | 0 to 10 | MAC addresses, two tags, EtherType |
    /// | 11 to 16 | IPv4 header up to the addresses |
    /// | 17 to 20 | IPv6 header up to the addresses |
    /// | 24 to 39 | source and destination address; IPv4 has the first two slots of each |
    /// | 40 to 49 | UDP header and BTH |
    /// | 50 to 59 | 16 reserved bytes and the ICRC |
    /// | 60 to 62 | padding |
    pub struct Halfwords() {
        pub clock: Signal<In, Clock>,
        pub setup: Signal<In, Setup>,
        pub checksum: Signal<In, U<16>>,
        pub icrc: Signal<In, U<32>>,
        pub slot: Signal<In, U<6>>,
        pub halfword: Signal<Out, Halfword>,
        /// Slots 0 to 20, 24 to 39, and the rest; each is zero outside its slots.
        link: DFF<U<16>>,
        address: DFF<U<16>>,
        transport: DFF<U<16>>,
        flags: DFF<Halfword>,
        picked: DFF<Halfword>,
        has_tags: DFF<U<2>>,
        word: Signal<Local, U<32>>,
        ipv6: Signal<Local, bool>,
        traffic_class: Signal<Local, U<16>>,
        hop_limit: Signal<Local, U<16>>,
    }
}

impl Logic for Halfwords {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, link, address, transport, flags, picked, has_tags);
        self.ipv6.next = self.setup.val().qp_ipv6.any();
        self.traffic_class.next = self.setup.val().cnp_traffic_class.get_bits::<16>(0);
        self.hop_limit.next = self.setup.val().cnp_hop_limit.get_bits::<16>(0);
        // Every TPID has its top bit set.
        self.has_tags.d.next = (self.setup.val().qp_inner_tag.get_bits::<2>(31) << 1)
            | self.setup.val().qp_outer_tag.get_bit(31);

        match self.slot.val().index() {
            0 => self.link.d.next = self.setup.val().qp_peer_mac_high,
            1 => self.link.d.next = self.setup.val().qp_peer_mac_low.get_bits::<16>(16),
            2 => self.link.d.next = self.setup.val().qp_peer_mac_low.get_bits::<16>(0),
            3 => self.link.d.next = self.setup.val().qp_local_mac_high,
            4 => self.link.d.next = self.setup.val().qp_local_mac_low.get_bits::<16>(16),
            5 => self.link.d.next = self.setup.val().qp_local_mac_low.get_bits::<16>(0),
            6 => self.link.d.next = self.setup.val().qp_outer_tag.get_bits::<16>(16),
            7 => self.link.d.next = self.setup.val().qp_outer_tag.get_bits::<16>(0),
            8 => self.link.d.next = self.setup.val().qp_inner_tag.get_bits::<16>(16),
            9 => self.link.d.next = self.setup.val().qp_inner_tag.get_bits::<16>(0),
            10 => {
                self.link.d.next = ETHERTYPE_IPV4.into();
                if self.ipv6.val() {
                    self.link.d.next = ETHERTYPE_IPV6.into();
                }
            }
            11 => self.link.d.next = self.traffic_class.val() | 0x4500,
            12 => self.link.d.next = 60.into(),
            13 => self.link.d.next = self.setup.val().cnp_ip_id,
            // Do not fragment.
            14 => self.link.d.next = 0x4000.into(),
            15 => self.link.d.next = (self.hop_limit.val() << 8) | PROTOCOL_UDP,
            16 => self.link.d.next = self.checksum.val(),
            17 => self.link.d.next = (self.traffic_class.val() << 4) | 0x6000,
            19 => self.link.d.next = CNP_UDP_BYTES.into(),
            20 => self.link.d.next = self.hop_limit.val() | 0x1100,
            _ => self.link.d.next = 0.into(),
        }

        match self.slot.val().get_bits::<3>(1).index() {
            4 => self.word.next = self.setup.val().qp_local_ip0,
            5 => self.word.next = self.setup.val().qp_local_ip1,
            6 => self.word.next = self.setup.val().qp_local_ip2,
            7 => self.word.next = self.setup.val().qp_local_ip3,
            0 => self.word.next = self.setup.val().qp_peer_ip0,
            1 => self.word.next = self.setup.val().qp_peer_ip1,
            2 => self.word.next = self.setup.val().qp_peer_ip2,
            _ => self.word.next = self.setup.val().qp_peer_ip3,
        }
        if self.slot.val() < 24 || self.slot.val() > 39 {
            self.address.d.next = 0.into();
        } else if self.slot.val().get_bit(0) {
            self.address.d.next = self.word.val().get_bits::<16>(0);
        } else {
            self.address.d.next = self.word.val().get_bits::<16>(16);
        }

        match self.slot.val().index() {
            40 => self.transport.d.next = self.setup.val().cnp_source_port,
            41 => self.transport.d.next = ROCE_PORT.into(),
            42 => self.transport.d.next = CNP_UDP_BYTES.into(),
            44 => self.transport.d.next = 0x8100.into(),
            45 => self.transport.d.next = self.setup.val().qp_pkey,
            // BECN, and the top byte of the QPN.
            46 => self.transport.d.next = self.setup.val().qp_peer_number.get_bits::<16>(16) | 0x4000,
            47 => self.transport.d.next = self.setup.val().qp_peer_number.get_bits::<16>(0),
            58 => self.transport.d.next = self.icrc.val().get_bits::<16>(16),
            59 => self.transport.d.next = self.icrc.val().get_bits::<16>(0),
            _ => self.transport.d.next = 0.into(),
        }

        if self.slot.val() == 6 || self.slot.val() == 7 {
            self.flags.d.next.present = self.has_tags.q.val().get_bit(0);
        } else if self.slot.val() == 8 || self.slot.val() == 9 {
            self.flags.d.next.present = self.has_tags.q.val().get_bit(1);
        } else if self.slot.val() < 11 || self.slot.val() > 39 {
            self.flags.d.next.present = self.slot.val() != 63;
        } else if self.slot.val() < 17 {
            self.flags.d.next.present = !self.ipv6.val();
        } else if self.slot.val() < 24 {
            self.flags.d.next.present = self.ipv6.val() && self.slot.val() < 21;
        } else {
            self.flags.d.next.present = self.ipv6.val() || !self.slot.val().get_bits::<2>(1).any();
        }
        self.flags.d.next.covered = self.slot.val() > 10 && self.slot.val() < 58;
        self.flags.d.next.summed = self.slot.val() > 10 && self.slot.val() < 40 && self.slot.val() != 16;
        self.flags.d.next.padding = self.slot.val() > 59;
        match self.slot.val().index() {
            11 => self.flags.d.next.variant = 0b0011.into(),
            15 => self.flags.d.next.variant = 0b1100.into(),
            16 => self.flags.d.next.variant = 0b1111.into(),
            17 => self.flags.d.next.variant = 0b0111.into(),
            18 => self.flags.d.next.variant = 0b1111.into(),
            20 => self.flags.d.next.variant = 0b0011.into(),
            43 => self.flags.d.next.variant = 0b1111.into(),
            46 => self.flags.d.next.variant = 0b1100.into(),
            _ => self.flags.d.next.variant = 0.into(),
        }

        self.picked.d.next = self.flags.q.val();
        self.picked.d.next.value = self.link.q.val() | self.address.q.val() | self.transport.q.val();
        self.halfword.next = self.picked.q.val();
    }
}

// Slots 20 and 44 hold these in their first byte.
const _: () = assert!(PROTOCOL_UDP == 0x11 && OPCODE_CNP == 0x81);
