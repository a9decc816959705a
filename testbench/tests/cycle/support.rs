//! Short ways to say what most tests need.

use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::registers::{Parameters, Register};
use rnic_cc_frames::frame::Packet;
use rnic_cc_model::nic::{Connection, Nic, Output};
use rnic_cc_testbench::bench::{EventBench, FullBench};

/// For tests of what lies behind the frame ports. Those of the ports take every width.
pub const WIDTHS: [usize; 2] = [64, 512];
pub const QPS: u32 = 16;
pub const LINE_KBPS: u64 = 10_000_000;

pub fn build(qps: u32, width: usize) -> Build {
    Build::new(qps as usize, width).unwrap()
}

/// The `paper` profile with some changes.
pub fn paper(changes: &[(Register, u64)]) -> Parameters {
    let mut parameters = Parameters::at_reset();
    for &(register, value) in changes {
        parameters.set(register, value).unwrap();
    }
    parameters
}

/// An untagged IPv4 connection that takes part, to a peer of its own.
pub fn connection(qp: u32) -> Connection {
    let [_, high, middle, low] = qp.to_be_bytes();
    Connection {
        qp,
        peer_qp: qp ^ 0x5A_5A5A,
        traffic_class: 0x6A,
        pkey: 0xFFFF,
        local_mac: [2, 0, 0, 0, 0, 1],
        peer_mac: [2, 1, 0, high, middle, low],
        local_ip: [192, 0, 2, 1].into(),
        peer_ip: [10, high, middle, low].into(),
        tags: Vec::new(),
    }
}

pub fn over_ipv6(connection: Connection) -> Connection {
    let peer_ip = [0x2001, 0xDB8, 1, 2, 3, 4, 5, connection.qp as u16].into();
    Connection { local_ip: [0x2001, 0xDB8, 9, 8, 7, 6, 5, 4].into(), peer_ip, ..connection }
}

pub fn marked(to: &Connection) -> Vec<u8> {
    Packet::to(to).marked().bytes()
}

pub fn cnp(to: &Connection) -> Vec<u8> {
    Packet::to(to).cnp().bytes()
}

/// A small event core with these QPs started.
pub fn event_bench(changes: &[(Register, u64)], qps: impl IntoIterator<Item = u32>) -> Result<EventBench> {
    let mut bench = EventBench::new(build(QPS, 64), paper(changes))?;
    bench.start(qps)?;
    Ok(bench)
}

/// A small full core with these connections started.
pub fn full_bench(
    width: usize,
    changes: &[(Register, u64)],
    connections: &[Connection],
) -> Result<FullBench> {
    bench_of(build(QPS, width), changes, connections)
}

/// A small build for each width, and for each store of CNPs on the chip that the width can have.
pub fn frame_builds() -> impl Iterator<Item = Build> {
    let shared = |width| build(QPS, width).with_addresses(QPS as usize).unwrap();
    Build::WIDTHS.map(|width| build(QPS, width)).into_iter().chain([64, 512, 1024].map(shared))
}

pub fn bench_of(build: Build, changes: &[(Register, u64)], connections: &[Connection]) -> Result<FullBench> {
    let mut bench = FullBench::new(build, paper(changes))?;
    connections.iter().try_for_each(|connection| bench.start(connection))?;
    Ok(bench)
}

pub fn counts<const N: usize>(bench: &mut FullBench, registers: [Register; N]) -> [u32; N] {
    registers.map(|register| bench.read(register).unwrap())
}

/// The QP of each CNP that has left.
pub fn answered(bench: &FullBench) -> Vec<u32> {
    bench.ports.cnps.iter().map(|cnp| cnp.what.qp).collect()
}

pub fn drained(nic: &mut impl Nic) -> Vec<Output> {
    let mut outputs = Vec::new();
    nic.drain(&mut outputs);
    outputs
}
