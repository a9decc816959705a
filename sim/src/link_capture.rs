//! `--pcap`: the traffic of one link, as RoCEv2 frames.
//!
//! Flow n has QPN 256 + 2n at its sender, and the next at its receiver. Its messages are RC SENDs, from PSN 0 on.

use crate::frame;
use crate::nic::Connection;
use anyhow::Result;
use pcap_file::Endianness;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapTsResolution, PcapWriter};
use rnic_cc::constants::ECN_CE;
use rnic_cc_fabric::packet::{Flags, Kind, Packet};
use rnic_cc_fabric::routing::FIRST_UDP_PORT;
use rnic_cc_fabric::{PS_PER_NS, Plan};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;
use std::time::Duration;

pub const MAX_BYTES: usize = 1_000_000_000;
const FIRST_QP: u32 = 256;
const PSNS: u32 = 1 << 24;
const ECT_0: u8 = 0b10;
const CNP_TRAFFIC_CLASS: u8 = 48 << 2 | ECT_0;
/// RC opcodes, and the syndromes of an AETH (InfiniBand volume 1, 9.2.1 and 9.7.5.2.4).
const SEND_FIRST: u8 = 0x00;
const SEND_MIDDLE: u8 = 0x01;
const SEND_LAST: u8 = 0x02;
const SEND_ONLY: u8 = 0x04;
const ACKNOWLEDGE: u8 = 0x11;
const ACK_WITHOUT_CREDITS: u8 = 0x1F;
const NAK_PSN_SEQUENCE: u8 = 0x60;
const ACK_REQUEST: u32 = 1 << 31;
/// IEEE 802.1Qbb.
const PFC_ADDRESS: [u8; 6] = [0x01, 0x80, 0xC2, 0x00, 0x00, 0x01];
const PFC_TYPE_AND_OPCODE: [u8; 4] = [0x88, 0x08, 0x01, 0x01];
const MIN_FRAME_BYTES: usize = 60;

pub struct LinkCapture<'a> {
    plan: &'a Plan,
    priorities: Vec<u8>,
    /// Whether data is ECN-capable.
    controlled: bool,
    writer: PcapWriter<BufWriter<File>>,
    written_bytes: usize,
    failure: Option<anyhow::Error>,
}

fn addresses(node: usize) -> ([u8; 6], IpAddr) {
    let address = Ipv4Addr::from_bits(0x0A00_0001 + node as u32);
    let [a, b, c, d] = address.octets();
    ([0x02, 0x00, a, b, c, d], address.into())
}

impl<'a> LinkCapture<'a> {
    pub fn create(path: &Path, plan: &'a Plan, controlled: bool) -> Result<Self> {
        let (ts_resolution, endianness) = (PcapTsResolution::NanoSecond, Endianness::Little);
        let header = PcapHeader { ts_resolution, endianness, ..PcapHeader::default() };
        let writer = PcapWriter::with_header(BufWriter::new(File::create(path)?), header)?;
        Ok(Self { plan, priorities: plan.priorities(), controlled, writer, written_bytes: 0, failure: None })
    }

    pub fn see(&mut self, now_ps: u64, port: u32, packet: &Packet) {
        if self.written_bytes >= MAX_BYTES || self.failure.is_some() {
            return;
        }
        let bytes =
            if packet.is_pfc() { Some(self.pfc_frame(port, packet)) } else { self.roce_frame(packet) };
        let Some(mut bytes) = bytes else { return };
        bytes.resize(bytes.len().max(MIN_FRAME_BYTES), 0);
        self.written_bytes += bytes.len();
        let record = PcapPacket::new(Duration::from_nanos(now_ps / PS_PER_NS), bytes.len() as u32, &bytes);
        self.failure = (|| anyhow::Ok(self.writer.write_packet(&record?)?))().err();
    }

    /// Says whether the file has every frame.
    pub fn finish(self) -> Result<bool> {
        self.failure.map_or(Ok(()), Err)?;
        self.writer.into_inner().flush()?;
        Ok(self.written_bytes < MAX_BYTES)
    }

    fn pfc_frame(&self, port: u32, packet: &Packet) -> Vec<u8> {
        let priority = self.priorities[usize::from(packet.class - 1) % self.priorities.len()];
        let mut quanta = [[0; 2]; 8];
        quanta[usize::from(priority)] = if packet.kind == Kind::Pause { u16::MAX } else { 0 }.to_be_bytes();
        let (source, _) = addresses(self.plan.network().wires[port as usize].from);
        [&PFC_ADDRESS[..], &source, &PFC_TYPE_AND_OPCODE, &[0, 1 << priority], quanta.as_flattened()].concat()
    }

    /// RoCEv2 has no frame for a credit.
    fn roce_frame(&self, packet: &Packet) -> Option<Vec<u8>> {
        let (number, is_data) = (packet.flow as usize, matches!(packet.kind, Kind::Data | Kind::Trimmed));
        let [(local_mac, local_ip), (peer_mac, peer_ip)] =
            [packet.dst, packet.src].map(|host| addresses(host.into()));
        let (qp, ecn) =
            (FIRST_QP + 2 * packet.flow + u32::from(is_data), if self.controlled { ECT_0 } else { 0 });
        let ecn = if is_data && packet.flags.has(Flags::MARKED) { ECN_CE as u8 } else { ecn };
        let traffic_class = (self.plan.flows()[number].priority * 8 + 2) << 2 | ecn;
        let (peer_qp, pkey, tags) = (qp ^ 1, 0xFFFF, Vec::new());
        let connection =
            Connection { qp, peer_qp, traffic_class, pkey, local_mac, peer_mac, local_ip, peer_ip, tags };
        // An entropy that is a LID's offset is no UDP port.
        let src_port = if packet.entropy < 1_024 { FIRST_UDP_PORT | packet.entropy } else { packet.entropy };
        let header = frame::Packet { src_port, ..frame::Packet::to(&connection) };
        let (packets, tail_bytes) = self.plan.message_packets(number);
        let acknowledge = |syndrome: u8, psn: u32| {
            let [_, high, middle, low] = ((u64::from(packet.psn) / packets) as u32).to_be_bytes();
            let payload = vec![syndrome, high, middle, low];
            frame::Packet { opcode: ACKNOWLEDGE, psn: psn % PSNS, payload, ..header.clone() }
        };
        let frame = match packet.kind {
            Kind::Data | Kind::Trimmed => {
                let place = u64::from(packet.psn) % packets;
                let (first, last) = (place == 0, place == packets - 1);
                let opcode = [[SEND_MIDDLE, SEND_LAST], [SEND_FIRST, SEND_ONLY]][usize::from(first)]
                    [usize::from(last)];
                let full_bytes = if last { tail_bytes } else { self.plan.framing().payload_bytes };
                let bytes = if packet.kind == Kind::Data { usize::from(full_bytes) } else { 0 };
                let asks = last || packet.flags.has(Flags::ACK_REQUEST);
                let (padded, psn) =
                    (bytes.next_multiple_of(4), (packet.psn % PSNS) | (ACK_REQUEST * u32::from(asks)));
                let bth_flags = ((padded - bytes) as u8) << 4;
                frame::Packet { opcode, psn, bth_flags, payload: vec![0; padded], ..header }
            }
            Kind::Ack | Kind::IdleAck => acknowledge(ACK_WITHOUT_CREDITS, packet.psn.wrapping_sub(1)),
            Kind::Nak | Kind::TrimNak => acknowledge(NAK_PSN_SEQUENCE, packet.psn),
            Kind::Cnp => frame::Packet { traffic_class: CNP_TRAFFIC_CLASS, ..header }.cnp(),
            _ => return None,
        };
        Some(frame.bytes())
    }
}
