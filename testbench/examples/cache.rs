//! The cache's benchmark: events a clock, against the hit rate and the latency of the memory.

use anyhow::Result;
use rand::Rng;
use rnic_cc::Build;
use rnic_cc::registers::{LINE_RATE_KBPS, Parameters};
use rnic_cc_testbench::bench::{CLOCK_PS, EventBench};
use rnic_cc_testbench::random;

const ENTRIES: u32 = 1_024;
/// These stay in the cache. The others come in turn, and are gone before their next.
const HOT_QPS: u32 = 256;
const COLD_QPS: u32 = 2_048;
/// A measurement ends after this many events, or after about this many misses.
const MOST_EVENTS: f64 = 20_000.0;
const MOST_MISSES: f64 = 2_500.0;
const HIT_RATES: [f64; 6] = [1.0, 0.99, 0.95, 0.9, 0.5, 0.0];
const LATENCIES_NS: [u64; 5] = [50, 200, 500, 1_000, 2_000];

/// Every miss reads a line and writes one back. Gives the hit rate that came of it too.
fn events_a_clock(bench: &mut EventBench, hit_rate: f64, cold: &mut u32) -> Result<(f64, f64)> {
    let rng = &mut random::seeded(1);
    (0..HOT_QPS).for_each(|qp| bench.sent(qp, 64));
    bench.settle()?;
    let (start, misses) = (bench.world.clock, bench.ports.tallies.misses);
    let events = MOST_EVENTS.min(MOST_MISSES / (1.0 - hit_rate)).round();
    for _ in 0..events as u32 {
        let hits = rng.random_bool(hit_rate);
        *cold = (*cold + u32::from(!hits)) % COLD_QPS;
        bench.sent(if hits { rng.random_range(0..HOT_QPS) } else { HOT_QPS + *cold }, 64);
    }
    bench.flush()?;
    let clocks = bench.world.clock - start;
    bench.settle()?;
    bench.passes.clear();
    let misses = bench.ports.tallies.misses - misses;
    Ok((events / clocks as f64, 1.0 - misses as f64 / events))
}

fn main() -> Result<()> {
    let mut parameters = Parameters::at_reset();
    parameters.set(LINE_RATE_KBPS, 400_000_000)?;
    let mut bench =
        EventBench::new(Build::cached(Build::MOST_CACHED_QPS, 64, ENTRIES as usize)?, parameters)?;
    bench.start(0..HOT_QPS + COLD_QPS)?;
    println!("Reports of sent bytes a clock, at 156.25 MHz, with {ENTRIES} entries\n");
    println!("hit rate{}", LATENCIES_NS.map(|latency_ns| format!("{latency_ns:>7} ns")).concat());
    let mut cold = 0;
    for hit_rate in HIT_RATES {
        let (mut cells, mut measured) = (String::new(), 0.0);
        for latency_ns in LATENCIES_NS {
            bench.memory.borrow_mut().set_latency((latency_ns * 1_000).div_ceil(CLOCK_PS));
            let (speed, hits) = events_a_clock(&mut bench, hit_rate, &mut cold)?;
            cells += &format!("{speed:10.2}");
            measured += hits / LATENCIES_NS.len() as f64;
        }
        println!("{measured:8.3}{cells}");
    }
    Ok(())
}
