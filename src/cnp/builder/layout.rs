//! A CNP as a list of slots of two bytes, of which each frame skips some, and the fields that it is stored as.

use crate::constants::{CNP_UDP_BYTES, ETHERTYPE_IPV4, ETHERTYPE_IPV6, OPCODE_CNP, PROTOCOL_UDP, ROCE_PORT};
use crate::hdl::*;
use crate::registers::*;

const IPV4_HEADER_BYTES: u64 = 20;
const DO_NOT_FRAGMENT: u64 = 0x4000;
const BECN: u64 = 0x4000;

/// The 64-bit words of the longest CNP, which has 102 bytes.
pub const FRAME_WORDS: usize = 13;
/// The number of the last halfword of a CNP: over IPv4 and over IPv6 without tags. A tag adds 2.
pub const LAST_HALFWORD_IPV4: u64 = 36;
pub const LAST_HALFWORD_IPV6: u64 = 46;
/// The halfwords of the two MAC addresses.
pub const MAC_HALFWORDS: usize = 6;

// The fields: the halfwords that can differ between QPs. First those that every QP has for itself.
pub const PEER_MAC: usize = 0;
const PEER_IP: usize = 3;
/// IPv4 has these two where IPv6 has more of its address.
const IP_ID: usize = PEER_IP + 2;
const CHECKSUM: usize = PEER_IP + 3;
const SOURCE_PORT: usize = 11;
const PKEY: usize = 12;
/// In the low byte. A store may use the high one.
pub const PEER_QP_HIGH: usize = 13;
const PEER_QP_LOW: usize = 14;
/// The Traffic Class above the hop limit.
pub const CLASS_AND_HOP_LIMIT: usize = 15;
pub const PEER_FIELDS: usize = 16;
// Then the local address. What a QP lacks of it is zero.
pub const LOCAL_MAC: usize = PEER_FIELDS;
const TAGS: usize = LOCAL_MAC + 3;
pub const LOCAL_IP: usize = TAGS + 4;
pub const LOCAL_FIELDS: usize = 15;

// What a frame is rebuilt from: the fields, and after them these.
pub const NOTHING: usize = PEER_FIELDS + LOCAL_FIELDS;
pub const CLASS_IN_IPV4: usize = NOTHING + 1;
pub const CLASS_IN_IPV6: usize = NOTHING + 2;
pub const HOP_LIMIT_IN_IPV4: usize = NOTHING + 3;
pub const HOP_LIMIT_IN_IPV6: usize = NOTHING + 4;
pub const PEER_QP_HIGH_BYTE: usize = NOTHING + 5;
pub const ICRC: usize = NOTHING + 6;
pub const VARIABLES: usize = ICRC + 2;

record! {
    /// The register that a slot reads.
    pub struct Source {
        /// Its word address.
        register: U<8>,
        /// A QP with only an inner tag has that one here.
        first_tag: bool,
    }

    /// A slot's value is `fixed`, with the bits that its flags pick.
    pub struct Slot {
        fixed: U<16>,
        /// Of the register: its high half, its low half, or its low byte at bit 4 or 8.
        high: bool,
        low: bool,
        byte_at_4: bool,
        byte_at_8: bool,
        /// The low byte of the slot before, at bit 8.
        previous_at_8: bool,
        checksum: bool,
        icrc_first: bool,
        icrc_last: bool,
        /// It is a tag's TCI, whose priority may be replaced.
        tci: bool,
        /// The frames that have the slot.
        in_ipv4: bool,
        in_ipv6: bool,
        in_tagged: bool,
        in_double_tagged: bool,
        /// The ICRC covers it, with the nibbles in `variant` taken as ones.
        covered: bool,
        variant: U<4>,
        /// The IPv4 header checksum covers it.
        summed: bool,
        /// It is `field` in a frame that has the slot.
        is_field: bool,
        /// It is `field` in other frames too: as zero, or with its value if no frame has it.
        always_field: bool,
        field: U<5>,
    }
}

#[derive(Clone, Copy)]
struct Entry {
    source: Source,
    slot: Slot,
    /// What has to be added to `slot.fixed` to rebuild it.
    variable: usize,
}

fn fixed(value: u64) -> Entry {
    Entry {
        source: Source::default(),
        slot: Slot { fixed: value.into(), ..Slot::default() },
        variable: NOTHING,
    }
}

fn reading(register: Register) -> Entry {
    Entry { source: Source { register: u64::from(register.offset / 4).into(), first_tag: false }, ..fixed(0) }
}

fn low(register: Register) -> Entry {
    reading(register).with(|slot| slot.low = true)
}

fn whole(register: Register) -> [Entry; 2] {
    [reading(register).with(|slot| slot.high = true), low(register)]
}

/// Makes the entries the fields from `first` on.
fn fields(first: usize, entries: impl IntoIterator<Item = Entry>) -> Vec<Entry> {
    entries.into_iter().zip(first..).map(|(entry, field)| entry.field(field)).collect()
}

impl Entry {
    fn with(mut self, change: impl FnOnce(&mut Slot)) -> Self {
        change(&mut self.slot);
        self
    }

    fn or(self, value: u64) -> Self {
        self.with(|slot| slot.fixed = value.into())
    }

    fn variant(self, nibbles: u64) -> Self {
        self.with(|slot| slot.variant = nibbles.into())
    }

    fn field(self, field: usize) -> Self {
        self.with(|slot| (slot.is_field, slot.field) = (true, (field as u64).into())).rebuilt_from(field)
    }

    fn always_field(self) -> Self {
        self.with(|slot| slot.always_field = true)
    }

    fn rebuilt_from(self, variable: usize) -> Self {
        Self { variable, ..self }
    }

    fn in_ipv4(self) -> Self {
        self.with(|slot| slot.in_ipv4 = true)
    }

    fn in_ipv6(self) -> Self {
        self.with(|slot| slot.in_ipv6 = true)
    }

    fn in_all(self) -> Self {
        self.in_ipv4().in_ipv6()
    }

    fn covered(self) -> Self {
        self.with(|slot| slot.covered = true)
    }

    fn in_ipv4_header(self) -> Self {
        self.in_ipv4().covered().with(|slot| slot.summed = !slot.checksum)
    }
}

fn ethernet() -> Vec<Entry> {
    let mac = |first, high, rest| fields(first, [low(high)].into_iter().chain(whole(rest)));
    let macs = [
        mac(PEER_MAC, QP_PEER_MAC_HIGH, QP_PEER_MAC_LOW),
        mac(LOCAL_MAC, QP_LOCAL_MAC_HIGH, QP_LOCAL_MAC_LOW),
    ];
    let tag = |register| {
        let [tpid, tci] = whole(register);
        [tpid, tci.with(|slot| slot.tci = true)]
    };
    let first = tag(QP_OUTER_TAG).map(|entry| {
        Entry { source: Source { first_tag: true, ..entry.source }, ..entry }
            .with(|slot| slot.in_tagged = true)
    });
    let second = tag(QP_INNER_TAG).map(|entry| entry.with(|slot| slot.in_double_tagged = true));
    let tags = fields(TAGS, first.into_iter().chain(second)).into_iter().map(Entry::always_field);
    macs.concat().into_iter().map(Entry::in_all).chain(tags).collect()
}

/// The EtherType, and the header up to its addresses.
fn ipv4() -> Vec<Entry> {
    let ttl = reading(CNP_HOP_LIMIT).with(|slot| slot.byte_at_8 = true);
    let header = [
        low(CNP_TRAFFIC_CLASS).or(0x4500).variant(0b0011).rebuilt_from(CLASS_IN_IPV4),
        fixed(IPV4_HEADER_BYTES + CNP_UDP_BYTES),
        low(CNP_IP_ID).field(IP_ID),
        fixed(DO_NOT_FRAGMENT),
        ttl.or(PROTOCOL_UDP).variant(0b1100).rebuilt_from(HOP_LIMIT_IN_IPV4),
        fixed(0).with(|slot| slot.checksum = true).variant(0b1111).field(CHECKSUM),
    ];
    [fixed(ETHERTYPE_IPV4).in_ipv4()].into_iter().chain(header.map(Entry::in_ipv4_header)).collect()
}

fn ipv6() -> Vec<Entry> {
    let class = reading(CNP_TRAFFIC_CLASS).with(|slot| slot.byte_at_4 = true);
    let header = [
        class.or(0x6000).variant(0b0111).rebuilt_from(CLASS_IN_IPV6),
        fixed(0).variant(0b1111),
        fixed(CNP_UDP_BYTES),
        low(CNP_HOP_LIMIT).or(PROTOCOL_UDP << 8).variant(0b0011).rebuilt_from(HOP_LIMIT_IN_IPV6),
    ];
    [fixed(ETHERTYPE_IPV6)].into_iter().chain(header.map(Entry::covered)).map(Entry::in_ipv6).collect()
}

/// An IPv4 address is the first word of an IPv6 one.
fn ip_address(first_field: usize, registers: [Register; 4]) -> Vec<Entry> {
    let entries = fields(first_field, registers.into_iter().flat_map(whole)).into_iter().enumerate();
    let place = |(halfword, entry): (usize, Entry)| match halfword {
        0 | 1 => entry.in_ipv4_header(),
        _ if [IP_ID, CHECKSUM].contains(&entry.variable) => entry,
        _ => entry.always_field(),
    };
    entries.map(place).map(|entry| entry.in_ipv6().covered()).collect()
}

/// The UDP header, the BTH, the 16 reserved bytes and the ICRC.
fn transport() -> Vec<Entry> {
    let [qp_high, qp_low] = whole(QP_PEER_NUMBER);
    let headers = [
        low(CNP_SOURCE_PORT).field(SOURCE_PORT),
        fixed(ROCE_PORT),
        fixed(CNP_UDP_BYTES),
        fixed(0).variant(0b1111),
        fixed(OPCODE_CNP << 8),
        low(QP_PKEY).field(PKEY),
        qp_high.or(BECN).variant(0b1100).field(PEER_QP_HIGH).rebuilt_from(PEER_QP_HIGH_BYTE),
        qp_low.field(PEER_QP_LOW),
    ];
    let psn_and_reserved = [fixed(0); 2 + 8];
    let icrc = [
        fixed(0).with(|slot| slot.icrc_first = true).rebuilt_from(ICRC),
        fixed(0).with(|slot| slot.icrc_last = true).rebuilt_from(ICRC + 1),
    ];
    headers.into_iter().chain(psn_and_reserved).map(Entry::covered).chain(icrc).map(Entry::in_all).collect()
}

fn entries() -> Vec<Entry> {
    // These two are in no frame. They only pack two registers into one field.
    let packed = low(CNP_HOP_LIMIT).with(|slot| slot.previous_at_8 = true).field(CLASS_AND_HOP_LIMIT);
    [
        ethernet(),
        ipv4(),
        ipv6(),
        ip_address(LOCAL_IP, [QP_LOCAL_IP0, QP_LOCAL_IP1, QP_LOCAL_IP2, QP_LOCAL_IP3]),
        ip_address(PEER_IP, [QP_PEER_IP0, QP_PEER_IP1, QP_PEER_IP2, QP_PEER_IP3]),
        transport(),
        vec![low(CNP_TRAFFIC_CLASS), packed.always_field()],
    ]
    .concat()
}

/// The source and the slot of each number below 64. Those past the list are zeros that every frame has.
pub fn table() -> Vec<(Source, Slot)> {
    let entries = entries().into_iter().chain(std::iter::repeat(fixed(0).in_all()));
    entries.take(64).map(|entry| (entry.source, entry.slot)).collect()
}

/// The halfwords of an untagged frame, up to the end of an IPv6 one: their constant bits, and their variables.
pub fn template(ipv6: bool) -> (Vec<u64>, Vec<usize>) {
    let present = |entry: &Entry| if ipv6 { entry.slot.in_ipv6 } else { entry.slot.in_ipv4 };
    let entries = entries().into_iter().filter(present).chain(std::iter::repeat(fixed(0)));
    entries
        .take(LAST_HALFWORD_IPV6 as usize + 1)
        .map(|entry| (entry.slot.fixed.get(), entry.variable))
        .unzip()
}
