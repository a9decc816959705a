//! RoCEv2 frames in software: a builder, and a decoder that shares no logic with the RTL.

mod decode;
#[cfg(test)]
mod tests;

pub use decode::{Decoded, Header, Layout, NotRoce, decode, seal};
use etherparse::{IpNumber, Ipv4Header, Ipv6Header, UdpHeader};
use rnic_cc::constants::{ECN_CE, ETHERTYPE_IPV4, ETHERTYPE_IPV6, OPCODE_CNP, ROCE_PORT};
use rnic_cc::registers::Setup;
use rnic_cc_model::hint::Hint;
use rnic_cc_model::nic::Connection;
use std::net::IpAddr;

pub const BTH_BYTES: usize = 12;
pub const ICRC_BYTES: usize = 4;
/// RC SEND Only.
const OPCODE_SEND: u8 = 0x04;
/// In byte 4 of the BTH.
const BECN: u8 = 0x40;
/// Where a VLAN tag has its three bits of priority (IEEE 802.1Q).
const TAG_PRIORITY_BIT: u32 = 13;
const CNP_RESERVED_BYTES: usize = 16;

/// A well-formed frame. To get a malformed one, edit its bytes and [`seal`] them again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub dst_mac: [u8; 6],
    pub src_mac: [u8; 6],
    /// Outermost first: the TPID above the TCI.
    pub tags: Vec<u32>,
    /// Of the same family as `dst_ip`.
    pub src_ip: IpAddr,
    pub dst_ip: IpAddr,
    /// The DSCP above the two ECN bits.
    pub traffic_class: u8,
    pub hop_limit: u8,
    /// IPv4 only.
    pub ip_id: u16,
    /// IPv4 only.
    pub dont_fragment: bool,
    /// IPv6 only.
    pub flow_label: u32,
    pub src_port: u16,
    pub dst_port: u16,
    pub udp_checksum: u16,
    pub opcode: u8,
    /// Byte 1 of the BTH: SE, M, the pad count and the version.
    pub bth_flags: u8,
    pub pkey: u16,
    /// Byte 4 of the BTH: FECN, BECN and six reserved bits.
    pub congestion_bits: u8,
    /// The destination QP.
    pub qp: u32,
    /// The PSN, below the ACK-request bit and seven reserved bits.
    pub psn: u32,
    /// All that lies between the BTH and the ICRC.
    pub payload: Vec<u8>,
}

impl Packet {
    /// An empty data packet from the peer to the local QP.
    pub fn to(connection: &Connection) -> Self {
        Self {
            dst_mac: connection.local_mac,
            src_mac: connection.peer_mac,
            tags: connection.tags.clone(),
            src_ip: connection.peer_ip,
            dst_ip: connection.local_ip,
            traffic_class: connection.traffic_class,
            hop_limit: 64,
            ip_id: 0,
            dont_fragment: true,
            flow_label: 0,
            src_port: 0xC000,
            dst_port: ROCE_PORT as u16,
            udp_checksum: 0,
            opcode: OPCODE_SEND,
            bth_flags: 0,
            pkey: connection.pkey,
            congestion_bits: 0,
            qp: connection.qp,
            psn: 0,
            payload: Vec::new(),
        }
    }

    /// An empty data packet from the local QP to its peer.
    pub fn from_local(connection: &Connection) -> Self {
        Self {
            dst_mac: connection.peer_mac,
            src_mac: connection.local_mac,
            src_ip: connection.local_ip,
            dst_ip: connection.peer_ip,
            qp: connection.peer_qp,
            ..Self::to(connection)
        }
    }

    pub fn marked(self) -> Self {
        Self { traffic_class: self.traffic_class | ECN_CE as u8, ..self }
    }

    pub fn cnp(self) -> Self {
        let payload = vec![0; CNP_RESERVED_BYTES];
        Self { opcode: OPCODE_CNP as u8, bth_flags: 0, congestion_bits: BECN, psn: 0, payload, ..self }
    }

    /// A CNP whose last four reserved bytes hold the hint, if that is one.
    pub fn hinted_cnp(self, hint: Hint) -> Self {
        let mut cnp = self.cnp();
        cnp.payload[CNP_RESERVED_BYTES - 4..]
            .iter_mut()
            .zip(hint.tail())
            .for_each(|(byte, value)| *byte = value);
        cnp
    }

    /// Gives the packet `bytes` bytes of a pattern that does not repeat from one bus beat to the next.
    pub fn payload(self, bytes: usize) -> Self {
        Self { payload: (0..bytes).map(|index| (index % 251 + 1) as u8).collect(), ..self }
    }

    /// The frame, without padding or FCS.
    ///
    /// # Panics
    /// If the addresses differ in family, or the payload or flow label does not fit its header.
    pub fn bytes(&self) -> Vec<u8> {
        let udp_bytes = UdpHeader::LEN + BTH_BYTES + self.payload.len() + ICRC_BYTES;
        let udp = UdpHeader {
            source_port: self.src_port,
            destination_port: self.dst_port,
            length: udp_bytes.try_into().expect("the payload fits a UDP datagram"),
            checksum: self.udp_checksum,
        };
        let mut frame = [self.dst_mac, self.src_mac].concat();
        frame.extend(self.tags.iter().flat_map(|tag| tag.to_be_bytes()));
        let ip = frame.len() + 2;
        self.push_ip_header(&mut frame, udp.length);
        let layout =
            Layout { ip, udp: frame.len(), end: frame.len() + udp_bytes, ipv6: self.src_ip.is_ipv6() };
        frame.extend(udp.to_bytes());
        frame.extend([self.opcode, self.bth_flags]);
        frame.extend(self.pkey.to_be_bytes());
        frame.push(self.congestion_bits);
        frame.extend(&self.qp.to_be_bytes()[1..]);
        frame.extend(self.psn.to_be_bytes());
        frame.extend(&self.payload);
        frame.extend(layout.icrc(&frame));
        frame
    }

    /// Appends the EtherType and the IP header.
    fn push_ip_header(&self, frame: &mut Vec<u8>, udp_bytes: u16) {
        match (self.src_ip, self.dst_ip) {
            (IpAddr::V4(source), IpAddr::V4(destination)) => {
                let (source, destination) = (source.octets(), destination.octets());
                let mut header =
                    Ipv4Header::new(udp_bytes, self.hop_limit, IpNumber::UDP, source, destination)
                        .expect("the payload fits an IPv4 datagram");
                header.dscp = (self.traffic_class >> 2).try_into().expect("six bits");
                header.ecn = (self.traffic_class & 3).try_into().expect("two bits");
                header.identification = self.ip_id;
                header.dont_fragment = self.dont_fragment;
                header.header_checksum = header.calc_header_checksum();
                frame.extend((ETHERTYPE_IPV4 as u16).to_be_bytes());
                frame.extend(header.to_bytes());
            }
            (IpAddr::V6(source), IpAddr::V6(destination)) => {
                let header = Ipv6Header {
                    traffic_class: self.traffic_class,
                    flow_label: self.flow_label.try_into().expect("the flow label has 20 bits"),
                    payload_length: udp_bytes,
                    next_header: IpNumber::UDP,
                    hop_limit: self.hop_limit,
                    source: source.octets(),
                    destination: destination.octets(),
                };
                frame.extend((ETHERTYPE_IPV6 as u16).to_be_bytes());
                frame.extend(header.to_bytes());
            }
            (source, destination) => panic!("{source} and {destination} differ in family"),
        }
    }
}

/// The CNP that the local end of `connection` should send.
pub fn cnp_from(connection: &Connection, setup: &Setup) -> Vec<u8> {
    hinted_cnp_from(connection, setup, Hint::default())
}

/// The same with a rate hint.
pub fn hinted_cnp_from(connection: &Connection, setup: &Setup, hint: Hint) -> Vec<u8> {
    let tag = |&tag: &u32| match setup.cnp_priority_mode.any() {
        true => tag & !(7 << TAG_PRIORITY_BIT) | (setup.cnp_priority.get() as u32) << TAG_PRIORITY_BIT,
        false => tag,
    };
    let packet = Packet {
        tags: connection.tags.iter().map(tag).collect(),
        traffic_class: setup.cnp_traffic_class.get() as u8,
        hop_limit: setup.cnp_hop_limit.get() as u8,
        src_port: setup.cnp_source_port.get() as u16,
        ip_id: setup.cnp_ip_id.get() as u16,
        ..Packet::from_local(connection)
    };
    packet.hinted_cnp(hint).bytes()
}

/// The priority by which `PRIORITY_MASK` picks a QP: that of its first VLAN tag, or else the top bits of its DSCP.
pub fn priority(connection: &Connection) -> u32 {
    connection
        .tags
        .first()
        .map_or(u32::from(connection.traffic_class >> 5), |tag| tag >> TAG_PRIORITY_BIT & 7)
}
