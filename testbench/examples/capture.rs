//! Writes a capture of a given size to time `rnic-cc replay` with: eight senders that fill a
//! 10 Gb/s link with frames of 1,082 bytes. One in a hundred is marked, and gets a CNP back.

use anyhow::{Context, Result, bail};
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapTsResolution, PcapWriter};
use rand::Rng;
use rnic_cc_frames::frame::Packet;
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::random;
use std::fs::File;
use std::io::BufWriter;
use std::time::Duration;

const SENDERS: u8 = 8;
/// The preamble, the FCS and the gap between frames.
const WIRE_BYTES: u64 = 24;

fn main() -> Result<()> {
    let [_, megabytes, path] = &Vec::from_iter(std::env::args())[..] else {
        bail!("usage: capture MEGABYTES FILE")
    };
    let megabytes: u32 = megabytes.parse().context("the size is not a whole number")?;
    let file = File::create_new(path).with_context(|| format!("cannot create {path}"))?;
    let header = PcapHeader { ts_resolution: PcapTsResolution::NanoSecond, ..PcapHeader::default() };
    let mut writer = PcapWriter::with_header(BufWriter::new(file), header)?;
    let rng = &mut random::seeded(1);
    let (mut bytes, mut wire_bits) = (0, 0);
    while bytes < u64::from(megabytes) * 1_000_000 {
        let sender = rng.random_range(1..=SENDERS);
        let receiver = Connection {
            qp: 100 + u32::from(sender),
            peer_qp: 200 + u32::from(sender),
            traffic_class: 2,
            pkey: 0xFFFF,
            local_mac: [2, 0, 0, 0, 0, 100],
            peer_mac: [2, 0, 0, 0, 0, sender],
            local_ip: [192, 0, 2, 100].into(),
            peer_ip: [192, 0, 2, sender].into(),
            tags: Vec::new(),
        };
        let data = Packet::to(&receiver).payload(1_024);
        let packets = match rng.random_ratio(1, 100) {
            true => vec![data.marked(), Packet::from_local(&receiver).cnp()],
            false => vec![data],
        };
        for frame in packets.iter().map(Packet::bytes) {
            writer.write_packet(&PcapPacket::new(
                Duration::from_nanos(wire_bits / 10),
                frame.len() as u32,
                &frame,
            )?)?;
            bytes += frame.len() as u64;
            wire_bits += 8 * (frame.len() as u64 + WIRE_BYTES);
        }
    }
    Ok(writer.flush()?)
}
