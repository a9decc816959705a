//! The speed and memory of `replay --nic model`, beside those of `tshark` if that is on the path.

use anyhow::{Result, ensure};
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapTsResolution, PcapWriter};
use rnic_cc_sim::frame::Packet;
use rnic_cc_sim::nic::Connection;
use std::fs::File;
use std::io::{BufWriter, ErrorKind};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;
use wait4::Wait4;

const SENDERS: u64 = 16;
/// `tshark` prints the fields that a replay reads, of this many frames.
const TSHARK_FRAMES: u64 = 100_000;
const TSHARK: &str = "-n -r traffic.pcap -T fields -e frame.time_epoch -e ip.src -e ip.dst -e ip.dsfield.ecn \
                      -e infiniband.bth.opcode -e infiniband.bth.destqp";

/// An incast that fills 100 Gb/s. Of each sender's 64 frames, eight are ACKs, two are marked and one is a CNP.
fn write_capture(path: &Path, frames: u64, payload_bytes: usize, snap_bytes: usize) -> Result<()> {
    let header = PcapHeader { ts_resolution: PcapTsResolution::NanoSecond, ..PcapHeader::default() };
    let mut file = PcapWriter::with_header(BufWriter::new(File::create(path)?), header)?;
    let mut psns = [0; SENDERS as usize];
    for index in 0..frames {
        let (sender, turn) = ((index % SENDERS) as u8, index / SENDERS % 64);
        let ends = Connection {
            qp: 100 + u32::from(sender),
            peer_qp: 17,
            traffic_class: 0x6A,
            pkey: 0xFFFF,
            local_mac: [2, 0, 0, 0, 0, 99],
            peer_mac: [2, 0, 0, 0, 0, sender],
            local_ip: [192, 0, 2, 99].into(),
            peer_ip: [192, 0, 2, sender].into(),
            tags: Vec::new(),
        };
        let psn = &mut psns[usize::from(sender)];
        let packet = match turn {
            3 => Packet::from_local(&ends).cnp(),
            _ if turn % 8 == 7 => Packet { opcode: 0x11, psn: *psn, ..Packet::from_local(&ends) }.payload(4),
            _ => {
                *psn += 1;
                let data = Packet { psn: *psn, payload: vec![0; payload_bytes], ..Packet::to(&ends) };
                if turn < 2 { data.marked() } else { data }
            }
        };
        let (bytes, at) = (packet.bytes(), Duration::from_nanos(index * payload_bytes as u64 * 8 / 100));
        file.write_packet(&PcapPacket::new(at, bytes.len() as u32, &bytes[..bytes.len().min(snap_bytes)])?)?;
    }
    Ok(file.flush()?)
}

fn measure(directory: &Path, program: &str, line: &str, frames: u64) -> Result<String> {
    let mut command = Command::new(program);
    command.current_dir(directory).args(line.split_whitespace()).stdout(Stdio::null()).stderr(Stdio::null());
    let used = match command.spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok("not installed".into()),
        child => child?.wait4()?,
    };
    ensure!(used.status.success(), "{command:?} failed");
    let cpu_seconds = (used.rusage.utime + used.rusage.stime).as_secs_f64();
    Ok(format!("{:.0} frames/s, {} MB", frames as f64 / cpu_seconds, used.rusage.maxrss / 1_000_000))
}

fn main() -> Result<()> {
    println!("| frames | payload | captured | rnic-cc | tshark |\n|---|---|---|---|---|");
    for (frames, payload_bytes, snap_bytes) in
        [(200_000, 1_024, 65_535), (800_000, 1_024, 65_535), (200_000, 4_096, 65_535), (200_000, 4_096, 128)]
    {
        let directory = TempDir::new()?;
        write_capture(&directory.path().join("traffic.pcap"), frames, payload_bytes, snap_bytes)?;
        let line = "replay traffic.pcap --nic model --profile nvidia --line-rate 100Gbps";
        let ours = measure(directory.path(), env!("CARGO_BIN_EXE_rnic-cc"), line, frames)?;
        let theirs =
            measure(directory.path(), "tshark", &format!("{TSHARK} -c {TSHARK_FRAMES}"), TSHARK_FRAMES)?;
        let captured = if snap_bytes < payload_bytes { format!("{snap_bytes} B") } else { "all".into() };
        println!("| {frames} | {payload_bytes} B | {captured} | {ours} | {theirs} |");
    }
    Ok(())
}
