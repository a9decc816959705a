//! The verdict that a frame deserves.
//!
//! Fields are read by offset, since a packet library refuses the malformed frames whose causes
//! have to be told apart here.

use super::{BTH_BYTES, ICRC_BYTES};
use etherparse::{Ipv4Header, Ipv6Header, UdpHeader};
use rnic_cc::constants::*;
use rnic_cc::ports::Verdict;
use std::net::IpAddr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub verdict: Verdict,
    /// Present for `Data`, `Marked` and `Cnp`.
    pub header: Option<Header>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub dst_mac: [u8; 6],
    pub src_mac: [u8; 6],
    pub tags: Vec<u32>,
    pub src_ip: IpAddr,
    pub dst_ip: IpAddr,
    pub traffic_class: u8,
    pub src_port: u16,
    pub opcode: u8,
    pub pkey: u16,
    /// The destination QP.
    pub qp: u32,
    pub psn: u32,
    /// From the first byte of the frame to the last of the ICRC.
    pub bytes: usize,
}

/// Where the parts of a frame to the RoCEv2 port lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub ip: usize,
    pub udp: usize,
    /// Where the IP length says that the datagram ends.
    pub end: usize,
    pub ipv6: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotRoce {
    OtherTraffic,
    /// The frame ends before it shows what it is.
    TooShort,
}

/// The big-endian number in `bytes` bytes at `offset`.
fn field(frame: &[u8], offset: usize, bytes: usize) -> Result<u64, NotRoce> {
    let field = frame.get(offset..offset + bytes).ok_or(NotRoce::TooShort)?;
    Ok(field.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

fn array<const N: usize>(frame: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| frame[offset + index])
}

impl Layout {
    pub fn of(frame: &[u8]) -> Result<Self, NotRoce> {
        let field = |offset, bytes| field(frame, offset, bytes);
        let mut ip = 14;
        for _ in 0..2 {
            if matches!(field(ip - 2, 2)?, ETHERTYPE_VLAN | ETHERTYPE_QINQ) {
                ip += 4;
            }
        }
        let whole_udp_v4 = || {
            Ok(field(ip, 1)? & 0xF == 5
                && field(ip + 6, 2)? & 0x3FFF == 0
                && field(ip + 9, 1)? == PROTOCOL_UDP)
        };
        let layout = match field(ip - 2, 2)? {
            ETHERTYPE_IPV4 if whole_udp_v4()? => {
                Self { ip, udp: ip + Ipv4Header::MIN_LEN, end: ip + field(ip + 2, 2)? as usize, ipv6: false }
            }
            ETHERTYPE_IPV6 if field(ip + 6, 1)? == PROTOCOL_UDP => {
                let udp = ip + Ipv6Header::LEN;
                Self { ip, udp, end: udp + field(ip + 4, 2)? as usize, ipv6: true }
            }
            _ => return Err(NotRoce::OtherTraffic),
        };
        if field(layout.udp + 2, 2)? == ROCE_PORT { Ok(layout) } else { Err(NotRoce::OtherTraffic) }
    }

    pub fn bth(self) -> usize {
        self.udp + UdpHeader::LEN
    }

    /// The right ICRC, in wire order. `frame` holds all that comes before it.
    pub(super) fn icrc(self, frame: &[u8]) -> [u8; ICRC_BYTES] {
        let payload = self.bth() + BTH_BYTES;
        // Eight bytes of ones stand for InfiniBand's local route header.
        let mut buffer = [0xFF; 8 + Ipv6Header::LEN + UdpHeader::LEN + BTH_BYTES];
        let headers = &mut buffer[..8 + payload - self.ip];
        headers[8..].copy_from_slice(&frame[self.ip..payload]);
        let (ip, transport) = headers[8..].split_at_mut(self.udp - self.ip);
        // Annex A17: the fields that a switch or router may change count as ones.
        let variant: &[usize] = if self.ipv6 { &[1, 2, 3, 7] } else { &[1, 8, 10, 11] };
        variant.iter().for_each(|&offset| ip[offset] = 0xFF);
        if self.ipv6 {
            ip[0] |= 0x0F;
        }
        [6, 7, UdpHeader::LEN + 4].iter().for_each(|&offset| transport[offset] = 0xFF);

        let mut digest = crc32fast::Hasher::new();
        digest.update(headers);
        digest.update(&frame[payload..self.end - ICRC_BYTES]);
        digest.finalize().to_le_bytes()
    }

    fn fault(self, frame: &[u8], require_df: bool) -> Option<Verdict> {
        let version = if self.ipv6 { 6 } else { 4 };
        let lacks_df = !self.ipv6 && frame[self.ip + 6] & 0x40 == 0;
        let udp_bytes = self.end.saturating_sub(self.udp) as u64;
        if frame[self.ip] >> 4 != version || require_df && lacks_df {
            Some(Verdict::BadHeader)
        } else if frame.len() < self.end {
            Some(Verdict::Truncated)
        } else if udp_bytes < LEAST_UDP_BYTES || field(frame, self.udp + 4, 2) != Ok(udp_bytes) {
            Some(Verdict::BadLength)
        } else if u64::from(frame[self.bth()]) == OPCODE_CNP && udp_bytes < CNP_UDP_BYTES {
            Some(Verdict::ShortCnp)
        } else if frame[self.end - ICRC_BYTES..self.end] != self.icrc(frame) {
            Some(Verdict::BadIcrc)
        } else {
            None
        }
    }

    fn header(self, frame: &[u8]) -> Header {
        let (ip, bth) = (self.ip, self.bth());
        let half = |offset| u16::from_be_bytes(array(frame, offset));
        let word = |offset| u32::from_be_bytes(array(frame, offset));
        let (src_ip, dst_ip, traffic_class) = if self.ipv6 {
            (array::<16>(frame, ip + 8).into(), array::<16>(frame, ip + 24).into(), (half(ip) >> 4) as u8)
        } else {
            (array::<4>(frame, ip + 12).into(), array::<4>(frame, ip + 16).into(), frame[ip + 1])
        };
        Header {
            dst_mac: array(frame, 0),
            src_mac: array(frame, 6),
            tags: (12..ip - 2).step_by(4).map(word).collect(),
            src_ip,
            dst_ip,
            traffic_class,
            src_port: half(self.udp),
            opcode: frame[bth],
            pkey: half(bth + 2),
            qp: word(bth + 4) & 0xFF_FFFF,
            psn: word(bth + 8) & 0xFF_FFFF,
            bytes: self.end,
        }
    }
}

/// Judges an Ethernet frame that arrived without a MAC error.
pub fn decode(frame: &[u8], require_df: bool) -> Decoded {
    let Ok(layout) = Layout::of(frame) else {
        return Decoded { verdict: Verdict::Ignored, header: None };
    };
    if let Some(verdict) = layout.fault(frame, require_df) {
        return Decoded { verdict, header: None };
    }
    let header = layout.header(frame);
    let verdict = match (header.opcode.into(), u64::from(header.traffic_class & 3)) {
        (OPCODE_CNP, _) => Verdict::Cnp,
        (_, ECN_CE) => Verdict::Marked,
        _ => Verdict::Data,
    };
    Decoded { verdict, header: Some(header) }
}

/// Writes the right ICRC into a RoCEv2 frame. A frame that has no place for one is left as it is.
pub fn seal(frame: &mut [u8]) {
    if let Ok(layout) = Layout::of(frame)
        && (layout.udp + LEAST_UDP_BYTES as usize..=frame.len()).contains(&layout.end)
    {
        let icrc = layout.icrc(frame);
        frame[layout.end - ICRC_BYTES..layout.end].copy_from_slice(&icrc);
    }
}
