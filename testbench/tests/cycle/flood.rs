//! No flood of CNPs or marks takes more than 1% from another QP's pacing.

use crate::support::{build, cnp, connection, paper};
use anyhow::{Context, Result, ensure};
use rnic_cc::Build;
use rnic_cc::ports::Overload;
use rnic_cc::registers::*;
use rnic_cc_testbench::bench::{Bench, EventBench, FullBench, Ports};
use std::collections::BTreeMap;

/// QPs that send a packet on every permit.
struct Senders {
    qps: Vec<u32>,
    rate_kbps: u64,
    bytes: u16,
}

impl Senders {
    /// Sends for some clocks while `flood` is called on each, and checks every QP's bytes against its rate.
    fn keep_their_rate<P: Ports>(
        &self,
        bench: &mut Bench<P>,
        clocks: u32,
        mut flood: impl FnMut(&mut Bench<P>, u32),
    ) -> Result<()> {
        bench.settle()?;
        bench.permits.clear();
        let first_ns = bench.world.now_ns;
        let mut packets: BTreeMap<u32, u64> = self.qps.iter().map(|&qp| (qp, 1)).collect();
        self.qps.iter().for_each(|&qp| bench.sent(qp, self.bytes));
        for clock in 0..clocks {
            flood(bench, clock);
            for permit in std::mem::take(&mut bench.permits) {
                if let Some(count) = packets.get_mut(&permit.what) {
                    *count += 1;
                    bench.sent(permit.what, self.bytes);
                }
            }
            bench.tick()?;
            bench.passes.clear();
        }
        let due_bits = (bench.world.now_ns - first_ns) as f64 * self.rate_kbps as f64 / 1e6;
        for (qp, count) in packets {
            let share = (8 * count * u64::from(self.bytes)) as f64 / due_bits;
            ensure!(share >= 0.99, "QP {qp} got {share:.3} of its rate");
        }
        Ok(())
    }
}

/// Together they take two slots in five of the update pipeline.
fn many_senders() -> Senders {
    Senders { qps: (32..288).collect(), rate_kbps: 250_000, bytes: 256 }
}

/// No credit is left over from the time that the starts took, which could hide a loss.
fn started_at_once<P: Ports>(
    bench: &mut Bench<P>,
    start: impl FnOnce(&mut Bench<P>) -> Result<()>,
) -> Result<()> {
    let clock_ps = std::mem::take(&mut bench.clock_ps);
    start(bench)?;
    bench.clock_ps = clock_ps;
    Ok(())
}

#[test]
fn cnps_on_every_clock_leave_other_qps_their_rate() -> Result<()> {
    type Pattern = fn(u32) -> u32;
    let patterns: [(&str, Pattern); 3] = [
        ("bursts of 64", |clock| clock / 64 % 32),
        ("in turn", |clock| clock % 32),
        ("deep backlogs, 11 QPs at a time", |clock| clock % 11 + clock / 3_000 % 2 * 11),
    ];
    let senders = many_senders();
    for (name, pattern) in patterns {
        let mut bench = EventBench::new(build(512, 64), paper(&[(LINE_RATE_KBPS, senders.rate_kbps)]))?;
        started_at_once(&mut bench, |bench| bench.start(0..288))?;
        senders
            .keep_their_rate(&mut bench, 100_000, |bench, clock| bench.cnp(pattern(clock)))
            .context(name)?;
        assert!(bench.ports.tallies.cnps_accepted > 10_000, "{name}: {:?}", bench.ports.tallies);
    }
    Ok(())
}

#[test]
fn bursts_of_cnps_back_to_back_at_512_bits_leave_other_qps_their_rate() -> Result<()> {
    let senders = Senders { qps: (32..96).collect(), rate_kbps: 1_000_000, bytes: 256 };
    let mut bench = FullBench::new(build(128, 512), paper(&[(LINE_RATE_KBPS, senders.rate_kbps)]))?;
    started_at_once(&mut bench, |bench| (0..96).try_for_each(|qp| bench.start(&connection(qp))))?;
    senders.keep_their_rate(&mut bench, 60_000, |bench, clock| {
        if clock % 2 == 0 {
            bench.receive(cnp(&connection(clock / 128 % 32)));
        }
    })
}

/// Four QPs at 10 Gb/s in a cache of 256, beside events for 1,000 other QPNs that are `stride` apart.
fn beside_misses(
    policy: Overload,
    stride: u32,
    started: bool,
    period: u32,
    event: fn(&mut EventBench, u32),
) -> Result<()> {
    let senders = Senders { qps: (0..4).collect(), rate_kbps: 10_000_000, bytes: 1_024 };
    let other = |number: u32| 64 + number % 1_000 * stride;
    let parameters = paper(&[(CNP_OVERLOAD, policy as u64)]);
    let mut bench = EventBench::new(Build::cached(1 << 16, 64, 256)?, parameters)?;
    bench.memory.borrow_mut().set_latency(32);
    started_at_once(&mut bench, |bench| bench.start((0..1_000).filter(|_| started).map(other).chain(0..4)))?;
    let before = bench.ports.tallies.misses;
    let flood = |bench: &mut EventBench, clock: u32| {
        if clock.is_multiple_of(period) {
            event(bench, other(clock / period));
        }
    };
    senders.keep_their_rate(&mut bench, 30_000, flood)?;
    ensure!(bench.ports.tallies.misses - before > 300, "the flood did not miss: {:?}", bench.ports.tallies);
    Ok(())
}

#[test]
fn cnps_that_miss_the_cache_leave_other_qps_their_rate() -> Result<()> {
    for started in [false, true] {
        beside_misses(Overload::Focus, 1, started, 10, EventBench::cnp)
            .with_context(|| format!("{started}"))?;
    }
    beside_misses(Overload::Focus, 1, false, 1, EventBench::cnp)
}

#[test]
fn marks_that_miss_the_cache_leave_other_qps_their_rate() -> Result<()> {
    beside_misses(Overload::Focus, 1, true, 1, EventBench::mark)?;
    beside_misses(Overload::Drop, 1, false, 1, EventBench::mark)
}

#[test]
fn a_flood_in_the_senders_own_set_leaves_it_its_rate() -> Result<()> {
    beside_misses(Overload::Focus, 64, false, 10, EventBench::cnp)
}
