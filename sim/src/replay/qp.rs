//! A QP of the capture, and what became of it.

use super::arrival::is_datagram;
use super::pairing::Peer;
use super::survey::{QpName, SeenQp};
use crate::nic::Connection;

/// ECT(0). A QP that was marked or notified took part, whatever its own frames carry.
const ECN_CAPABLE: u8 = 0b10;

pub struct Qp {
    pub connection: Connection,
    pub peer: Peer,
    pub started: bool,
    /// It is an unreliable-datagram QP, which any host may send to.
    pub datagram: bool,
    /// Good frames to the QP, of any kind.
    pub frames: u64,
    /// The capture has each of them twice.
    pub is_doubled: bool,
    pub marked: u64,
    pub cnps_received: u64,
    pub cnps_sent: u64,
    pub least_rate_kbps: u32,
    pub rate_kbps: u32,
}

impl Qp {
    pub fn new(seen: &SeenQp, peer: Peer, line_rate_kbps: u32) -> Self {
        let header = &seen.header;
        Self {
            connection: Connection {
                qp: header.qp,
                peer_qp: peer.qp,
                traffic_class: header.traffic_class & !3 | ECN_CAPABLE,
                pkey: header.pkey,
                local_mac: header.dst_mac,
                peer_mac: header.src_mac,
                local_ip: header.dst_ip,
                peer_ip: header.src_ip,
                tags: header.tags.clone(),
            },
            peer,
            started: false,
            datagram: is_datagram(header.opcode),
            frames: 0,
            is_doubled: false,
            marked: 0,
            cnps_received: 0,
            cnps_sent: 0,
            least_rate_kbps: line_rate_kbps,
            rate_kbps: line_rate_kbps,
        }
    }

    pub fn name(&self) -> QpName {
        QpName { address: self.connection.local_ip, number: self.connection.qp }
    }

    pub fn peer_name(&self) -> QpName {
        QpName { address: self.connection.peer_ip, number: self.connection.peer_qp }
    }
}
