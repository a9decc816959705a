//! Picks the header fields out of the beats as they pass.

use super::IpAddress;
use super::framing::{Beat, ETHERTYPE_AT};
use crate::constants::{ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_QINQ, ETHERTYPE_VLAN};
use crate::hdl::*;
use crate::types::{Hint, Qpn};

// The halfwords that are kept.
const VERSION: usize = 0;
const IP_LENGTH: usize = 1;
/// IPv4's flags and fragment offset, where IPv6 has its next header.
const FRAGMENT: usize = 2;
const PROTOCOL: usize = 3;
const PORT: usize = 4;
const UDP_LENGTH: usize = 5;
const OPCODE: usize = 6;
const QPN_HIGH: usize = 7;
const QPN_LOW: usize = 8;
const PSN_HIGH: usize = 9;
const PSN_LOW: usize = 10;
const SYNDROME: usize = 11;
const CHECKSUM: usize = 12;
const SIGNATURE: usize = 13;
const HINT: usize = 14;
const VERDICT: usize = 15;
const SOURCE_PORT: usize = 16;
const UDP_CHECKSUM: usize = 17;
const ADDRESS: usize = 18;
const KEPT: usize = ADDRESS + 8;

/// Which of a frame's IP addresses is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Address {
    Source,
    Destination,
}

/// Where each lies in a frame without tags (RFC 791, RFC 8200). One that only one IP version has is
/// taken from the same place in the other, which saves its multiplexer.
const IPV4_AT: [usize; ADDRESS] = [7, 8, 10, 11, 18, 19, 21, 23, 24, 25, 26, 27, 12, 33, 34, 32, 17, 20];
const IPV6_AT: [usize; ADDRESS] = [7, 9, 10, 11, 28, 29, 31, 33, 34, 35, 36, 37, 12, 43, 44, 42, 27, 30];
const IPV6_SOURCE_AT: usize = 11;
/// With two tags, every field ends within this many 64-bit beats.
pub const HEADER_BEATS: usize = 13;
const _: () = {
    let mut field = 0;
    while field < ADDRESS {
        assert!(IPV6_AT[field] + 4 < 4 * HEADER_BEATS);
        field += 1;
    }
};

/// The same for every halfword, with those of the address.
fn places(ipv6: bool, address: Address) -> Vec<usize> {
    let (ipv4_at, ipv6_at) = if address == Address::Source { (13, IPV6_SOURCE_AT) } else { (15, 19) };
    let of_address = (0..8).map(|halfword| halfword + if ipv6 || halfword >= 2 { ipv6_at } else { ipv4_at });
    if ipv6 { IPV6_AT } else { IPV4_AT }.into_iter().chain(of_address).collect()
}

/// The clocks for which `Fields::qp` outlasts its frame, since the next frame cannot reach its QPN sooner.
pub fn qp_hold_clocks(lanes: usize) -> usize {
    IPV4_AT[QPN_HIGH] / (4 * lanes)
}

/// The same for `Fields::address`.
pub fn source_hold_clocks(lanes: usize) -> usize {
    IPV6_SOURCE_AT / (4 * lanes)
}

record! {
    /// What the verdict and the look-up need of a frame's headers.
    pub struct Fields {
        /// The frame has at most two tags, and then the EtherType of IPv4 or IPv6.
        is_ip: bool,
        ipv6: bool,
        version: U<4>,
        /// IPv4 only, as are the next two.
        header_words: U<4>,
        dont_fragment: bool,
        /// The more-fragments flag, above the fragment offset.
        fragment: U<14>,
        ecn: U<2>,
        /// IPv4's total length, or IPv6's payload length.
        ip_length: U<16>,
        protocol: U<8>,
        port: U<16>,
        udp_length: U<16>,
        opcode: U<8>,
        qp: Qpn,
        address: IpAddress,
        /// In a CNP, its last four reserved bytes.
        signature: U<16>,
        hint: Hint,
        /// Only the inline core reads the rest.
        traffic_class: U<8>,
        checksum: U<16>,
        ack_request: bool,
        psn: U<24>,
        /// An acknowledgement's syndrome is that of a NAK.
        is_nak: bool,
        source_port: U<16>,
        udp_checksum: U<16>,
        /// The reserved bits of the BTH's bytes 4 and 8.
        reserved6: U<6>,
        reserved7: U<7>,
        /// In a CNP, the two bytes before `signature`.
        verdict: U<16>,
    }
}

logic_block! {
    /// Latency 1 clock, one beat a clock. It needs no reset.
    ///
    /// A field is right from the beat that holds it to the frame's last. One that a short frame lacks is
    /// left from an earlier frame; the length checks catch that.
    pub struct Header(lanes: usize, address: Address) {
        pub clock: Signal<In, Clock>,
        pub data: Vec<Signal<In, U<64>>> = several(lanes),
        pub beat: Signal<In, Beat>,
        pub fields: Signal<Out, Fields>,
        kept: [DFF<U<16>>; KEPT],
        /// For each place of an EtherType: it holds that of a tag; it holds that of IPv4 or IPv6.
        is_tag: [DFF<bool>; 3],
        is_ip: [DFF<bool>; 3],
        tagged: DFF<bool>,
        double_tagged: DFF<bool>,
        ipv6: DFF<bool>,
        /// Taken with the address, so that it lasts as long.
        address_ipv6: DFF<bool>,
        /// The beat in network byte order.
        halfwords: Vec<Signal<Local, U<16>>> = several(4 * lanes),
        /// The same, rotated to where each halfword would be without the frame's tags.
        untagged: Vec<Signal<Local, U<16>>> = several(4 * lanes),
        _in_ipv4: Vec<usize> = places(false, address),
        _in_ipv6: Vec<usize> = places(true, address),
        _per_beat: usize = 4 * lanes,
    }
}

impl Logic for Header {
    #[hdl_gen]
    fn update(&mut self) {
        let position = self.beat.val().position;
        let layout = self.beat.val().layout;
        for at in 0..self._per_beat {
            let bytes = self.data[at / 4].val().get_bits::<16>(16 * (at % 4));
            self.halfwords[at].next = (bytes << 8) | (bytes >> 8);
        }
        for at in 0..self._per_beat {
            self.untagged[at].next = if layout.double_tagged {
                self.halfwords[(at + 4) % self._per_beat].val()
            } else if layout.tagged {
                self.halfwords[(at + 2) % self._per_beat].val()
            } else {
                self.halfwords[at].val()
            };
        }

        // A register takes whatever is on the bus until its beat has gone by, so `valid` plays no part.
        for field in 0..KEPT {
            let in_ipv4 = self._in_ipv4[field];
            let in_ipv6 = self._in_ipv6[field];
            let arrives = if layout.double_tagged && layout.ipv6 {
                position.get_bit((in_ipv6 + 4) / self._per_beat)
            } else if layout.double_tagged {
                position.get_bit((in_ipv4 + 4) / self._per_beat)
            } else if layout.tagged && layout.ipv6 {
                position.get_bit((in_ipv6 + 2) / self._per_beat)
            } else if layout.tagged {
                position.get_bit((in_ipv4 + 2) / self._per_beat)
            } else if layout.ipv6 {
                position.get_bit(in_ipv6 / self._per_beat)
            } else {
                position.get_bit(in_ipv4 / self._per_beat)
            };
            if arrives && field == ADDRESS {
                self.address_ipv6.d.next = layout.ipv6;
            }
            if arrives {
                self.kept[field].d.next = if layout.ipv6 {
                    self.untagged[in_ipv6 % self._per_beat].val()
                } else {
                    self.untagged[in_ipv4 % self._per_beat].val()
                };
            }
        }
        for tags in 0..3 {
            let ethertype = self.halfwords[ETHERTYPE_AT[tags] % self._per_beat].val();
            if position.get_bit(ETHERTYPE_AT[tags] / self._per_beat) {
                self.is_tag[tags].d.next = ethertype == ETHERTYPE_VLAN || ethertype == ETHERTYPE_QINQ;
                self.is_ip[tags].d.next = ethertype == ETHERTYPE_IPV4 || ethertype == ETHERTYPE_IPV6;
            }
        }
        self.tagged.d.next = layout.tagged;
        self.double_tagged.d.next = layout.double_tagged;
        self.ipv6.d.next = layout.ipv6;

        let ipv6 = self.ipv6.q.val();
        let first = self.kept[VERSION].q.val();
        let fragment = self.kept[FRAGMENT].q.val();
        self.fields.next.is_ip = if self.double_tagged.q.val() {
            self.is_tag[0].q.val() && self.is_tag[1].q.val() && self.is_ip[2].q.val()
        } else if self.tagged.q.val() {
            self.is_tag[0].q.val() && self.is_ip[1].q.val()
        } else {
            self.is_ip[0].q.val()
        };
        self.fields.next.ipv6 = ipv6;
        self.fields.next.version = first.get_bits::<4>(12);
        self.fields.next.header_words = first.get_bits::<4>(8);
        self.fields.next.ecn = if ipv6 { first.get_bits::<2>(4) } else { first.get_bits::<2>(0) };
        self.fields.next.dont_fragment = fragment.get_bit(14);
        self.fields.next.fragment = fragment.get_bits::<14>(0);
        self.fields.next.ip_length = self.kept[IP_LENGTH].q.val();
        self.fields.next.protocol =
            if ipv6 { fragment.get_bits::<8>(8) } else { self.kept[PROTOCOL].q.val().get_bits::<8>(0) };
        self.fields.next.port = self.kept[PORT].q.val();
        self.fields.next.udp_length = self.kept[UDP_LENGTH].q.val();
        self.fields.next.opcode = self.kept[OPCODE].q.val().get_bits::<8>(8);
        self.fields.next.qp = (self.kept[QPN_HIGH].q.val().get_bits::<24>(0) << 16)
            | self.kept[QPN_LOW].q.val().get_bits::<24>(0);
        self.fields.next.traffic_class = if ipv6 { first.get_bits::<8>(4) } else { first.get_bits::<8>(0) };
        self.fields.next.signature = self.kept[SIGNATURE].q.val();
        self.fields.next.hint = self.kept[HINT].q.val();
        self.fields.next.checksum = self.kept[CHECKSUM].q.val();
        self.fields.next.ack_request = self.kept[PSN_HIGH].q.val().get_bit(15);
        self.fields.next.psn = (self.kept[PSN_HIGH].q.val().get_bits::<24>(0) << 16)
            | self.kept[PSN_LOW].q.val().get_bits::<24>(0);
        self.fields.next.is_nak = self.kept[SYNDROME].q.val().get_bits::<2>(13).any();
        self.fields.next.source_port = self.kept[SOURCE_PORT].q.val();
        self.fields.next.udp_checksum = self.kept[UDP_CHECKSUM].q.val();
        self.fields.next.reserved6 = self.kept[QPN_HIGH].q.val().get_bits::<6>(8);
        self.fields.next.reserved7 = self.kept[PSN_HIGH].q.val().get_bits::<7>(8);
        self.fields.next.verdict = self.kept[VERDICT].q.val();
        self.fields.next.address.ipv6 = self.address_ipv6.q.val();
        for word in 0..4 {
            let high = self.kept[ADDRESS + 2 * word].q.val().get_bits::<32>(0);
            let value = (high << 16) | self.kept[ADDRESS + 2 * word + 1].q.val().get_bits::<32>(0);
            match word {
                0 => self.fields.next.address.word0 = value,
                1 => self.fields.next.address.word1 = value,
                2 => self.fields.next.address.word2 = value,
                _ => self.fields.next.address.word3 = value,
            }
        }
    }
}
