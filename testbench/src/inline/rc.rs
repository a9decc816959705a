//! A small RC stack with go-back-N, and no congestion control.

use rnic_cc_frames::frame::{Header, Packet};
use rnic_cc_model::nic::Connection;
use std::net::IpAddr;

pub const SEND_MIDDLE: u8 = 0x01;
pub const READ_REQUEST: u8 = 0x0C;
pub const READ_RESPONSE_ONLY: u8 = 0x10;
pub const ACK: u8 = 0x11;
const ACK_REQUEST: u32 = 1 << 31;
const PSNS: u32 = 1 << 24;
/// The syndrome of a PSN sequence error.
const NAK: u8 = 0x60;

/// From host `local` to host `peer`, which are counted from 0. It sets no ECN code point.
pub fn connection(local: u8, qp: u32, peer: u8, peer_qp: u32) -> Connection {
    let [(local_mac, local_ip), (peer_mac, peer_ip)] =
        [local, peer].map(|host| ([2, 0, 0, 0, 0, host + 1], IpAddr::from([192, 0, 2, host + 1])));
    Connection {
        qp,
        peer_qp,
        traffic_class: 26 << 2,
        pkey: 0xFFFF,
        local_mac,
        peer_mac,
        local_ip,
        peer_ip,
        tags: vec![],
    }
}

/// `from` is [`Packet::from_local`] or [`Packet::to`] of a connection.
pub fn request(from: Packet, psn: u32, bytes: usize, wants_ack: bool) -> Packet {
    Packet { opcode: SEND_MIDDLE, psn: (psn % PSNS) | if wants_ack { ACK_REQUEST } else { 0 }, ..from }
        .payload(bytes)
}

pub fn ack(from: Packet, psn: u32) -> Packet {
    Packet { opcode: ACK, psn: psn % PSNS, payload: vec![0x1F, 0, 0, 0], ..from }
}

pub fn nak(from: Packet, psn: u32) -> Packet {
    Packet { payload: vec![NAK, 0, 0, 0], ..ack(from, psn) }
}

/// Always has more to send. Packets are counted from 0.
pub struct Requester {
    pub connection: Connection,
    pub source_port: u16,
    first_psn: u32,
    payload_bytes: usize,
    /// Every so many packets asks for an ACK.
    ack_every: u32,
    /// The most packets that may be unacknowledged.
    window: u32,
    next: u32,
    acked: u32,
    silent_clocks: u64,
}

impl Requester {
    pub fn new(
        connection: Connection,
        first_psn: u32,
        payload_bytes: usize,
        ack_every: u32,
        window: u32,
    ) -> Self {
        let source_port = Packet::from_local(&connection).src_port;
        Self {
            connection,
            source_port,
            first_psn,
            payload_bytes,
            ack_every,
            window,
            next: 0,
            acked: 0,
            silent_clocks: 0,
        }
    }

    /// After so long without an answer, it goes back.
    pub fn tick(&mut self, timeout_clocks: u64) {
        self.silent_clocks = (self.silent_clocks + 1) % timeout_clocks;
        if self.silent_clocks == 0 {
            self.next = self.acked;
        }
    }

    pub fn send(&mut self) -> Option<Vec<u8>> {
        (self.next - self.acked < self.window).then(|| {
            let (psn, wants_ack) =
                (self.first_psn + self.next, (self.next + 1).is_multiple_of(self.ack_every));
            self.next += 1;
            let from = Packet { src_port: self.source_port, ..Packet::from_local(&self.connection) };
            request(from, psn, self.payload_bytes, wants_ack).bytes()
        })
    }

    pub fn receive(&mut self, header: &Header, frame: &[u8]) {
        let (number, is_nak) =
            ((header.psn % PSNS).wrapping_sub(self.first_psn) % PSNS, frame[frame.len() - 8] == NAK);
        self.acked = self.acked.max(number + u32::from(!is_nak));
        self.next = if is_nak { self.acked } else { self.next.max(self.acked) };
        self.silent_clocks = 0;
    }
}

pub struct Responder {
    pub connection: Connection,
    expected_psn: u32,
    has_sent_nak: bool,
    /// The packets that have come in order.
    pub delivered: u32,
    pub naks: u32,
}

impl Responder {
    pub fn new(connection: Connection, first_psn: u32) -> Self {
        Self { connection, expected_psn: first_psn, has_sent_nak: false, delivered: 0, naks: 0 }
    }

    /// Gives the answer, if there is one. The frame has no tag and is IPv4.
    pub fn receive(&mut self, header: &Header, frame: &[u8]) -> Option<Vec<u8>> {
        const ACK_REQUEST_BYTE: usize = 50;
        let (from, psn) = (Packet::from_local(&self.connection), header.psn % PSNS);
        if psn != self.expected_psn {
            let is_ahead = psn.wrapping_sub(self.expected_psn) % PSNS < PSNS / 2;
            if !is_ahead {
                return Some(ack(from, self.expected_psn + PSNS - 1).bytes());
            }
            let is_first = !std::mem::replace(&mut self.has_sent_nak, true);
            self.naks += u32::from(is_first);
            return is_first.then(|| nak(from, self.expected_psn).bytes());
        }
        (self.expected_psn, self.has_sent_nak) = ((psn + 1) % PSNS, false);
        self.delivered += 1;
        (frame[ACK_REQUEST_BYTE] >> 7 == 1).then(|| ack(from, psn).bytes())
    }
}
