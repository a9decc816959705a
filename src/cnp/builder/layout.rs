//! A CNP as 64 slots of two bytes, of which each frame skips some.

use crate::constants::{CNP_UDP_BYTES, ETHERTYPE_IPV4, ETHERTYPE_IPV6, OPCODE_CNP, PROTOCOL_UDP, ROCE_PORT};
use crate::hdl::{U, record};
use crate::registers::*;

const IPV4_HEADER_BYTES: u64 = 20;
const DO_NOT_FRAGMENT: u64 = 0x4000;
const BECN: u64 = 0x4000;

record! {
    /// A slot's value is `fixed`, with the bits of the source that a flag picks.
    pub struct Slot {
        fixed: U<16>,
        /// The word address of the register that the next four flags read.
        register: U<7>,
        high: bool,
        low: bool,
        byte_at_4: bool,
        byte_at_8: bool,
        checksum: bool,
        icrc_first: bool,
        icrc_last: bool,
        /// The frames that have the slot.
        in_ipv4: bool,
        in_ipv6: bool,
        in_outer_tag: bool,
        in_inner_tag: bool,
        /// The ICRC covers it, with the nibbles in `variant` taken as ones.
        covered: bool,
        variant: U<4>,
        /// The IPv4 header checksum covers it.
        summed: bool,
        /// It lies past the end of the frame, to fill the last word.
        padding: bool,
    }
}

fn fixed(value: u64) -> Slot {
    Slot { fixed: value.into(), ..Slot::default() }
}

fn source(register: Register) -> Slot {
    Slot { register: u64::from(register.offset / 4).into(), ..Slot::default() }
}

fn low(register: Register) -> Slot {
    Slot { low: true, ..source(register) }
}

fn whole(registers: &[Register]) -> Vec<Slot> {
    registers.iter().flat_map(|&register| [Slot { high: true, ..source(register) }, low(register)]).collect()
}

impl Slot {
    fn or(self, value: u64) -> Self {
        Self { fixed: value.into(), ..self }
    }

    fn variant(self, nibbles: u64) -> Self {
        Self { variant: nibbles.into(), ..self }
    }
}

fn ipv4_header() -> Vec<Slot> {
    vec![
        low(CNP_TRAFFIC_CLASS).or(0x4500).variant(0b0011),
        fixed(IPV4_HEADER_BYTES + CNP_UDP_BYTES),
        low(CNP_IP_ID),
        fixed(DO_NOT_FRAGMENT),
        Slot { byte_at_8: true, ..source(CNP_HOP_LIMIT) }.or(PROTOCOL_UDP).variant(0b1100),
        Slot { checksum: true, ..Slot::default() }.variant(0b1111),
    ]
}

fn ipv6_header() -> Vec<Slot> {
    vec![
        Slot { byte_at_4: true, ..source(CNP_TRAFFIC_CLASS) }.or(0x6000).variant(0b0111),
        fixed(0).variant(0b1111),
        fixed(CNP_UDP_BYTES),
        low(CNP_HOP_LIMIT).or(PROTOCOL_UDP << 8).variant(0b0011),
    ]
}

/// The UDP header, the BTH and the 16 reserved bytes.
fn transport() -> Vec<Slot> {
    let mut slots = vec![
        low(CNP_SOURCE_PORT),
        fixed(ROCE_PORT),
        fixed(CNP_UDP_BYTES),
        fixed(0).variant(0b1111),
        fixed(OPCODE_CNP << 8),
        low(QP_PKEY),
        Slot { high: true, ..source(QP_PEER_NUMBER) }.or(BECN).variant(0b1100),
        low(QP_PEER_NUMBER),
    ];
    slots.extend([fixed(0); 2 + 8]);
    slots
}

pub fn slot(number: u64) -> Slot {
    let always = |slot: Slot| Slot { in_ipv4: true, in_ipv6: true, ..slot };
    let covered = |slot: Slot| Slot { covered: true, ..always(slot) };
    let ipv4 = |slot: Slot| Slot { in_ipv4: true, covered: true, summed: !slot.checksum, ..slot };
    let ipv6 = |slot: Slot| Slot { in_ipv6: true, covered: true, ..slot };

    let mut slots = Vec::new();
    for (high, rest) in [(QP_PEER_MAC_HIGH, QP_PEER_MAC_LOW), (QP_LOCAL_MAC_HIGH, QP_LOCAL_MAC_LOW)] {
        slots.extend([low(high)].into_iter().chain(whole(&[rest])).map(always));
    }
    slots.extend(whole(&[QP_OUTER_TAG]).into_iter().map(|slot| Slot { in_outer_tag: true, ..slot }));
    slots.extend(whole(&[QP_INNER_TAG]).into_iter().map(|slot| Slot { in_inner_tag: true, ..slot }));
    slots.push(Slot { in_ipv4: true, ..fixed(ETHERTYPE_IPV4) });
    slots.extend(ipv4_header().into_iter().map(ipv4));
    slots.push(Slot { in_ipv6: true, ..fixed(ETHERTYPE_IPV6) });
    slots.extend(ipv6_header().into_iter().map(ipv6));
    // An IPv4 address is the first word of an IPv6 one.
    for address in [
        [QP_LOCAL_IP0, QP_LOCAL_IP1, QP_LOCAL_IP2, QP_LOCAL_IP3],
        [QP_PEER_IP0, QP_PEER_IP1, QP_PEER_IP2, QP_PEER_IP3],
    ] {
        slots.extend(whole(&address[..1]).into_iter().map(ipv4).map(ipv6));
        slots.extend(whole(&address[1..]).into_iter().map(ipv6));
    }
    slots.extend(transport().into_iter().map(covered));
    slots.extend([Slot { icrc_first: true, ..fixed(0) }, Slot { icrc_last: true, ..fixed(0) }].map(always));
    slots.extend([Slot { padding: true, ..fixed(0) }; 3].map(always));
    slots.get(number as usize).copied().unwrap_or_default()
}
