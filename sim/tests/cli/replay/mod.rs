//! `rnic-cc replay`, on captures that the tests write and on real ones.

mod bad_input;
mod formats;
mod mirrors;
mod model;
mod qps;
mod rates;
mod real;
mod report;
mod writer;

use rnic_cc_sim::capture::{self, Capture, shared};
use rnic_cc_sim::frame::{self, Header, Packet};
use rnic_cc_sim::nic::Connection;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;
use writer::{Pcap, Record};

/// 2025-01-01, when the tests' captures begin.
const EPOCH_NS: u64 = 1_735_689_600_000_000_000;
const US: u64 = 1_000;

/// QP `qp` at host `local`, connected to `peer_qp` at host `peer`.
fn connection((local, qp): (u8, u32), (peer, peer_qp): (u8, u32)) -> Connection {
    Connection {
        qp,
        peer_qp,
        traffic_class: 0x6A,
        pkey: 0xFFFF,
        local_mac: [2, 0, 0, 0, 0, local],
        peer_mac: [2, 0, 0, 0, 0, peer],
        local_ip: [192, 0, 2, local].into(),
        peer_ip: [192, 0, 2, peer].into(),
        tags: Vec::new(),
    }
}

fn over_ipv6(connection: Connection) -> Connection {
    Connection {
        local_ip: "2001:db8::1".parse().unwrap(),
        peer_ip: "2001:db8::2".parse().unwrap(),
        ..connection
    }
}

fn ack(packet: Packet) -> Packet {
    Packet { opcode: 0x11, ..packet }.payload(4)
}

/// The packets, 100 µs apart: more than a CNP window.
fn spaced(packets: &[Packet]) -> Vec<Record> {
    packets.iter().zip(0..).map(|(packet, index)| Record::at(index * 100 * US, packet.bytes())).collect()
}

/// Marks, CNPs and damaged frames for QPs of both families, two of which share a row.
pub fn congested_capture() -> Vec<u8> {
    let ends =
        [connection((1, 5), (2, 6)), connection((3, 1_029), (2, 8)), over_ipv6(connection((1, 9), (2, 7)))];
    let record = |index: usize| {
        let packet = Packet::to(&ends[index % ends.len()]).payload(4 * index);
        let mut bytes = if index.is_multiple_of(7) { packet.cnp() } else { packet.marked() }.bytes();
        *bytes.last_mut().unwrap() ^= u8::from(index.is_multiple_of(11));
        Record::at(index as u64 * 3 * US, bytes)
    };
    Pcap::default().file(&Vec::from_iter((0..200).map(record)))
}

struct Replay {
    dir: TempDir,
    succeeded: bool,
    stdout: String,
    stderr: String,
}

impl Replay {
    fn attempt(dir: TempDir, capture: &Path, args: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rnic-cc"));
        let output =
            command.current_dir(&dir).arg("replay").arg(capture).args(["--out", "out"]).args(args).output();
        let output = output.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { dir, succeeded: output.status.success(), stdout, stderr }
    }

    fn attempt_bytes(file: &[u8], args: &[&str]) -> Self {
        let dir = TempDir::new().unwrap();
        std::fs::write(dir.path().join("traffic.cap"), file).unwrap();
        Self::attempt(dir, Path::new("traffic.cap"), args)
    }

    fn success(self) -> Self {
        assert!(self.succeeded, "{}", self.stderr);
        self
    }

    fn bytes(file: &[u8], args: &[&str]) -> Self {
        Self::attempt_bytes(file, args).success()
    }

    fn records(records: &[Record], args: &[&str]) -> Self {
        Self::bytes(&Pcap::default().file(records), args)
    }

    fn rows(&self, file: &str) -> Vec<BTreeMap<String, String>> {
        shared::rows(&self.dir.path().join("out").join(file)).unwrap()
    }

    /// The named columns of each row, joined by spaces.
    fn columns(&self, file: &str, names: &[&str]) -> Vec<String> {
        let join = |row: &BTreeMap<String, String>| {
            names.iter().map(|&name| row[name].as_str()).collect::<Vec<_>>().join(" ").trim_end().to_owned()
        };
        self.rows(file).iter().map(join).collect()
    }

    fn cnp_frames(&self) -> Vec<Vec<u8>> {
        capture::frames(&self.dir.path().join("out/cnps.pcap")).unwrap()
    }

    /// Each CNP with its time since [`EPOCH_NS`].
    fn cnps(&self) -> Vec<(u64, Header)> {
        let mut capture = Capture::open(&self.dir.path().join("out/cnps.pcap")).unwrap();
        std::iter::from_fn(|| capture.next_frame().unwrap())
            .map(|cnp| (cnp.time_ns.unwrap() - EPOCH_NS, frame::decode(&cnp.bytes, true).header.unwrap()))
            .collect()
    }

    fn read(&self, file: &str) -> Vec<u8> {
        std::fs::read(self.dir.path().join("out").join(file)).unwrap()
    }

    fn clocks(&self) -> u64 {
        self.stdout.split_once(" clocks").unwrap().0.rsplit(' ').next().unwrap().parse().unwrap()
    }

    #[track_caller]
    fn assert_says(&self, text: &str) {
        assert!(self.stderr.contains(text), "{text:?} is not in {:?}", self.stderr);
    }
}
