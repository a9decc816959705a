//! The inline core. Its bench checks every frame that passes, so these tests add only what they name.

mod incast;
mod learning;
mod pacing;
mod paths;
mod programs;
mod registers;
mod streams;
mod two_paths;

use anyhow::Result;
use rnic_cc::ports::{Operation, Verdict};
use rnic_cc::registers::{QP_FOUND_PEER_NUMBER, QP_RATE_KBPS};
use rnic_cc_frames::frame::{Packet, decode};
use rnic_cc_lang::Environment;
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::inline::{InlineBench, Passed, build, rc};
use rnic_cc_testbench::programs::boot_words;

/// What learning one QP, or pairing it, takes at most with a small table.
const LEARNING_CLOCKS: u64 = 900;

/// At 512 bits and 250 MHz, so with a line rate of 100 Gb/s.
fn bench(qps: usize) -> Result<InlineBench> {
    InlineBench::new(build(qps, 512, |_| ()))
}

/// A built-in program or a program's text, for that line rate.
fn words(program: &str, parameters: &[(&str, &str)]) -> &'static [(usize, u64)] {
    let environment = Environment {
        line_rate_kbps: 100_000_000,
        min_rate_kbps: 1_000_000,
        base_rtt_ns: 5_000,
        packet_bytes: 1_106,
        payload_bytes: 1_024,
    };
    boot_words(program, environment, parameters)
}

fn to_peer(qp: u32) -> Connection {
    rc::connection(0, qp, 1, qp + 0x100)
}

fn send(bench: &mut InlineBench, on: &Connection, psn: u32, bytes: usize) {
    bench.from_stack.push(rc::request(Packet::from_local(on), psn, bytes, true).bytes());
}

fn acknowledge(bench: &mut InlineBench, on: &Connection, psn: u32) {
    bench.from_mac.push(rc::ack(Packet::to(on), psn).bytes());
}

/// The stack sends one request, and the peer answers it.
fn exchange(bench: &mut InlineBench, on: &Connection, psn: u32) -> Result<()> {
    send(bench, on, psn, 64);
    bench.run(100)?;
    acknowledge(bench, on, psn);
    bench.run(LEARNING_CLOCKS)
}

/// The peer sends one request, and the stack answers it.
fn respond(bench: &mut InlineBench, on: &Connection, psn: u32) -> Result<()> {
    bench.from_mac.push(rc::request(Packet::to(on), psn, 64, true).bytes());
    bench.run(50)?;
    bench.from_stack.push(rc::ack(Packet::from_local(on), psn).bytes());
    bench.run(LEARNING_CLOCKS + 512)
}

fn cut(bench: &mut InlineBench, on: &Connection, times: usize) -> Result<()> {
    (0..times).for_each(|_| bench.from_mac.push(Packet::to(on).cnp().bytes()));
    bench.run(100 + 30 * times as u64)
}

fn cnps(bench: &InlineBench) -> Vec<&Passed> {
    let is_cnp =
        |frame: &&Passed| frame.entered.is_none() && decode(&frame.bytes, true).verdict == Verdict::Cnp;
    bench.to_mac.iter().filter(is_cnp).collect()
}

/// The peer's QPN that our QPN is paired with.
fn peer_of(bench: &mut InlineBench, qp: u32) -> Result<Option<u32>> {
    bench.command(Operation::Read, qp)?.then(|| bench.read(QP_FOUND_PEER_NUMBER)).transpose()
}

fn rate_kbps(bench: &mut InlineBench, qp: u32) -> Result<u32> {
    assert!(bench.command(Operation::Read, qp)?);
    bench.read(QP_RATE_KBPS)
}
