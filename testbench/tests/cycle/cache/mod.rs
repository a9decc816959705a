//! The context cache.

mod equivalence;
mod faults;
mod programs;
mod speed;

use crate::support::paper;
use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::registers::{CacheSettings, Register};
use rnic_cc_testbench::bench::EventBench;

const QPS: usize = 32;
/// The first bytes of the tables in memory.
const LINES: u64 = 128 * QPS as u64;
const DEADLINES: u64 = 192 * QPS as u64;
/// A line and a deadline.
const WORDS_PER_QP: usize = rnic_cc::timing::CONTEXT_WORDS + 2;
/// With QP 0 they are in one set, so they push it out.
const RIVALS: [u32; 4] = [2, 4, 6, 8];

/// Two sets.
fn small(width: usize) -> Build {
    Build::cached(QPS, width, 8).unwrap()
}

pub fn settings(changes: &[(Register, u64)]) -> CacheSettings {
    let mut settings = CacheSettings::at_reset();
    changes.iter().for_each(|&(register, value)| settings.set(register, value).unwrap());
    settings
}

/// A small event core with every QP started, and memory of a fixed latency.
fn bench(changes: &[(Register, u64)], latency_clocks: u64) -> Result<EventBench> {
    let mut bench = EventBench::new(small(64), paper(changes))?;
    bench.start(0..QPS as u32)?;
    bench.settle()?;
    bench.memory.borrow_mut().set_latency(latency_clocks);
    Ok(bench)
}
