//! The tunnels in which switches send mirrored traffic to a collector.

use super::Frame;
use super::link::Link;
use rnic_cc::constants::{ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_QINQ, ETHERTYPE_VLAN, PROTOCOL_UDP};

const MAX_DEPTH: usize = 4;
const PROTOCOL_GRE: u64 = 47;
/// Transparent Ethernet bridging, as in NVGRE and Geneve.
const TYPE_ETHERNET: u64 = 0x6558;
const TYPE_ERSPAN: u64 = 0x88BE;
const TYPE_ERSPAN_III: u64 = 0x22EB;
/// What NVIDIA's switches mirror with: a frame with no header of its own.
const TYPE_MELLANOX: u64 = 0x8949;

fn field(frame: &[u8], offset: usize, bytes: usize) -> Option<u64> {
    Some(frame.get(offset..offset + bytes)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// The EtherType after any VLAN tags, and where its payload starts.
fn ethertype(frame: &[u8]) -> Option<(u64, usize)> {
    let mut start = 14;
    while matches!(field(frame, start - 2, 2)?, ETHERTYPE_VLAN | ETHERTYPE_QINQ) {
        start += 4;
    }
    Some((field(frame, start - 2, 2)?, start))
}

/// The payload of an IP packet, or of its first fragment.
struct Datagram {
    protocol: u64,
    start: usize,
    /// By the IP length, which may lie past what was captured.
    end: usize,
}

fn datagram(frame: &[u8]) -> Option<Datagram> {
    let (ethertype, ip) = ethertype(frame)?;
    let length = |offset| field(frame, ip + offset, 2).map(|bytes| bytes as usize);
    match ethertype {
        ETHERTYPE_IPV4 if field(frame, ip + 6, 2)? & 0x1FFF == 0 => {
            let start = ip + 4 * (field(frame, ip, 1)? as usize & 0xF);
            Some(Datagram { protocol: field(frame, ip + 9, 1)?, start, end: ip + length(2)? })
        }
        ETHERTYPE_IPV6 => {
            Some(Datagram { protocol: field(frame, ip + 6, 1)?, start: ip + 40, end: ip + 40 + length(4)? })
        }
        _ => None,
    }
}

/// Where a tunnel's payload starts, and what that is.
type Inner = (usize, Link);

fn by_type(start: usize, ethertype: u64) -> Option<Inner> {
    match ethertype {
        TYPE_ETHERNET | TYPE_MELLANOX => Some((start, Link::Ethernet)),
        ETHERTYPE_IPV4 | ETHERTYPE_IPV6 => Some((start, Link::Raw(Some(ethertype)))),
        _ => None,
    }
}

/// RFC 2890, and draft-foschiano-erspan.
fn gre(frame: &[u8], header: usize) -> Option<Inner> {
    let flags = field(frame, header, 1)?;
    // A checksum, a key and a sequence number take a word each.
    let start = header + 4 + 4 * (flags & 0xB0).count_ones() as usize;
    match field(frame, header + 2, 2)? {
        // Type I has no sequence number and no header. Some switches leave the number out of type II as well.
        TYPE_ERSPAN if flags & 0x10 == 0 && !is_erspan_ii(frame.get(start..)?) => {
            Some((start, Link::Ethernet))
        }
        TYPE_ERSPAN => Some((start + 8, Link::Ethernet)),
        TYPE_ERSPAN_III => {
            let last = field(frame, start + 10, 2)?;
            let link = if last >> 10 & 0x1F == 2 { Link::Raw(None) } else { Link::Ethernet };
            Some((start + 12 + 8 * (last & 1) as usize, link))
        }
        ethertype => by_type(start, ethertype),
    }
}

fn is_erspan_ii(payload: &[u8]) -> bool {
    field(payload, 0, 1).is_some_and(|first| first >> 4 == 1)
        && datagram(payload).is_none()
        && payload.get(8..).and_then(datagram).is_some()
}

fn udp(frame: &[u8], header: usize) -> Option<Inner> {
    let start = header + 8;
    match field(frame, header + 2, 2)? {
        // VXLAN, at its own port and at Linux's default.
        4789 | 8472 => Some((start + 8, Link::Ethernet)),
        // VXLAN-GPE.
        4790 => {
            let next = [ETHERTYPE_IPV4, ETHERTYPE_IPV6, TYPE_ETHERNET];
            by_type(start + 8, *next.get((field(frame, start + 3, 1)? as usize).checked_sub(1)?)?)
        }
        // Geneve.
        6081 => {
            let options = 4 * (field(frame, start, 1)? as usize & 0x3F);
            by_type(start + 8 + options, field(frame, start + 2, 2)?)
        }
        4754 => gre(frame, start),
        _ => None,
    }
}

/// Replaces a frame by the innermost one that it carries.
pub fn unwrap(frame: &mut Frame) {
    for _ in 0..MAX_DEPTH {
        let Some(Datagram { protocol, start, end }) = datagram(&frame.bytes) else { return };
        let inner = match protocol {
            PROTOCOL_GRE => gre(&frame.bytes, start),
            PROTOCOL_UDP => udp(&frame.bytes, start),
            // IP in IP.
            4 => by_type(start, ETHERTYPE_IPV4),
            41 => by_type(start, ETHERTYPE_IPV6),
            _ => None,
        };
        let Some((start, link)) = inner.filter(|inner| inner.0 < end) else { return };
        let captured = frame.bytes.get(start..end.min(frame.bytes.len())).unwrap_or_default();
        frame.missing_bytes = end - start - captured.len();
        frame.bytes = link.to_ethernet(captured);
    }
}

/// What a frame holds, as far as its headers tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contents {
    Link(u16),
    EtherType(u16),
    Protocol(u8),
    /// With the protocol type of its payload.
    Gre(u16),
    /// With the lower of its ports.
    Udp(u16),
    Unknown,
}

impl Contents {
    pub fn of(frame: &Frame) -> Self {
        let half = |offset| field(&frame.bytes, offset, 2).map(|half| half as u16);
        let known = match datagram(&frame.bytes) {
            Some(Datagram { protocol: PROTOCOL_UDP, start, .. }) => {
                half(start).min(half(start + 2)).map(Self::Udp)
            }
            Some(Datagram { protocol: PROTOCOL_GRE, start, .. }) => half(start + 2).map(Self::Gre),
            Some(Datagram { protocol, .. }) => Some(Self::Protocol(protocol as u8)),
            // Below 0x600 the field is a length.
            None => ethertype(&frame.bytes)
                .map(|(number, _)| Self::EtherType(if number < 0x600 { 0 } else { number as u16 })),
        };
        frame.other_link.map(Self::Link).or(known).unwrap_or(Self::Unknown)
    }
}

impl std::fmt::Display for Contents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match *self {
            Self::EtherType(0) => "802.3 LLC",
            Self::EtherType(0x0800) => "IPv4 fragments",
            Self::EtherType(0x0806) => "ARP",
            Self::EtherType(0x8808) => "PFC or pause",
            Self::EtherType(0x8809) => "LACP",
            Self::EtherType(0x8847) => "MPLS",
            Self::EtherType(0x88CC) => "LLDP",
            Self::EtherType(0x88E5) => "MACsec",
            Self::EtherType(0x8915) => "RoCEv1 (which has no ECN)",
            Self::Protocol(1 | 58) => "ICMP",
            Self::Protocol(6) => "TCP",
            Self::Protocol(50) => "IPsec",
            Self::Udp(6343) => "sFlow",
            Self::Unknown => "too short to tell",
            Self::Link(number) => return write!(f, "of link type {number}"),
            Self::EtherType(number) => return write!(f, "EtherType {number:#06x}"),
            Self::Protocol(number) => return write!(f, "IP protocol {number}"),
            Self::Gre(number) => return write!(f, "GRE of type {number:#06x}"),
            Self::Udp(port) => return write!(f, "UDP port {port}"),
        })
    }
}
