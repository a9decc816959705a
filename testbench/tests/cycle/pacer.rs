//! A sender that sends on every permit gets its rate.

use crate::support::{build, connection, drained, paper};
use anyhow::Result;
use rand::Rng;
use rnic_cc::registers::*;
use rnic_cc_model::nic::{Effect, Nic};
use rnic_cc_testbench::bench::{CLOCK_PS, EventBench};
use rnic_cc_testbench::{devices, random};

fn wire_ns(bytes: u64, rate_kbps: u64) -> f64 {
    bytes as f64 * 8e6 / rate_kbps as f64
}

#[test]
fn rate_is_within_1_percent_from_10_mbps_to_400_gbps() -> Result<()> {
    let rng = &mut random::seeded(1);
    let mut rates = vec![10_000, 1_000_000, 10_000_000, 25_000_000, 100_000_000, 400_000_000];
    // The divider keeps the fewest bits of a rate just above these.
    rates.extend([13, 17, 21, 25].map(|bits| 1 << bits));
    rates.extend((0..14).map(|_| random::spread(rng, 10_000, 400_000_000)));
    let mut nic = devices::event_driver(build(2, 64), paper(&[]))?;
    let mut now_ns = 0;
    for rate_kbps in rates {
        nic.configure(paper(&[(LINE_RATE_KBPS, rate_kbps)]))?;
        nic.start(&connection(1))?;
        let (first_ns, mut bytes) = (now_ns, 0);
        for _ in 0..30 {
            let size = rng.random_range(64..=4_200);
            drained(&mut nic);
            nic.sent(1, size)?;
            bytes += u64::from(size);
            while !drained(&mut nic).iter().any(|output| output.effect == Effect::Permit) {
                now_ns = nic.next_wake_ns().expect("a permit is to come");
                nic.advance(now_ns)?;
            }
        }
        let share = wire_ns(bytes, rate_kbps) / (now_ns - first_ns) as f64;
        assert!((1.0..1.01).contains(&share), "{share} of {rate_kbps} kb/s");
        nic.reset(1)?;
    }
    Ok(())
}

/// Answers every permit with a report of `bytes(qp)`.
fn send_on_permits(bench: &mut EventBench, clocks: u64, bytes: impl Fn(u32) -> u16) -> Result<()> {
    let mut answered = 0;
    for _ in 0..clocks {
        while let Some(permit) = bench.permits.get(answered) {
            bench.sent(permit.what, bytes(permit.what));
            answered += 1;
        }
        bench.tick()?;
    }
    Ok(())
}

/// The times of a QP's permits.
fn permits_ns(bench: &EventBench, qp: u32) -> Vec<u64> {
    bench.permits.iter().filter(|permit| permit.what == qp).map(|permit| permit.ns).collect()
}

#[test]
fn line_rate_qp_keeps_its_rate_beside_hundreds_of_throttled_ones() -> Result<()> {
    const FAST: u32 = 1_000;
    const THROTTLED: u32 = 400;
    let (line_kbps, slow_kbps, credit_ns) = (400_000_000, 10_000, 16_000.0);
    let (fast_bytes, slow_bytes) = (16_384, 64);
    let changes =
        [(LINE_RATE_KBPS, line_kbps), (FIRST_CUT_RATE_KBPS, slow_kbps), (INCREASE_PERIOD_NS, 60_000_000)];
    let mut bench = EventBench::new(build(1_024, 64), paper(&changes))?;
    bench.clock_ps = 0;
    bench.start((0..THROTTLED).chain([FAST]))?;
    (0..THROTTLED).for_each(|qp| bench.cnp(qp));
    bench.settle()?;
    let first_ns = bench.world.now_ns;
    bench.clock_ps = CLOCK_PS;
    send_on_permits(&mut bench, 36_000, |qp| if qp == FAST { fast_bytes } else { slow_bytes })?;

    let elapsed_ns = (bench.world.now_ns - first_ns) as f64;
    let paid_bytes = (permits_ns(&bench, FAST).len() as u64 - 1) * u64::from(fast_bytes);
    let share = wire_ns(paid_bytes, line_kbps) / elapsed_ns;
    assert!((share - 1.0).abs() < 0.01, "the fast QP got {share} of the line rate");
    for qp in 0..THROTTLED {
        let permits = permits_ns(&bench, qp);
        assert_eq!(permits.len(), 5, "QP {qp}");
        for (count, &ns) in (0..).zip(&permits).skip(1) {
            let due_ns = wire_ns(count * u64::from(slow_bytes), slow_kbps);
            let allowed = due_ns * 0.99..due_ns + credit_ns;
            assert!(allowed.contains(&((ns - first_ns) as f64)), "QP {qp} got permits at {permits:?}");
        }
    }
    Ok(())
}

#[test]
fn rate_is_within_1_percent_with_time_running_freely() -> Result<()> {
    for (rate_kbps, bytes, clock_ps) in
        [(10_000, 256, 1_000_000), (10_000_000, 1_024, 6_400), (100_000_000, 4_096, 4_000)]
    {
        let mut bench = EventBench::new(
            build(16, 64),
            paper(&[(LINE_RATE_KBPS, rate_kbps), (PACER_CREDIT_NS, 100_000)]),
        )?;
        bench.clock_ps = clock_ps;
        bench.start([9])?;
        send_on_permits(&mut bench, 6_000, |_| bytes)?;
        let permits = permits_ns(&bench, 9);
        let paid_bytes = (permits.len() as u64 - 2) * u64::from(bytes);
        let share = wire_ns(paid_bytes, rate_kbps) / (permits[permits.len() - 1] - permits[1]) as f64;
        assert!((share - 1.0).abs() < 0.01, "{share} of {rate_kbps} kb/s");
    }
    Ok(())
}

#[test]
fn idle_time_earns_no_more_than_the_credit() -> Result<()> {
    let mut nic = devices::event_driver(build(2, 64), paper(&[(PACER_CREDIT_NS, 4_000)]))?;
    nic.start(&connection(1))?;
    nic.advance(1_000_000)?;
    drained(&mut nic);
    // Each takes 960 ns at 10 Gb/s.
    (0..6).try_for_each(|_| nic.sent(1, 1_200))?;
    assert_eq!(drained(&mut nic).len(), 4);
    Ok(())
}

#[test]
fn short_waits_of_different_lengths_do_not_wait_for_the_scan() -> Result<()> {
    const LATEST_NS: u64 = 64 * CLOCK_PS / 1_000;
    let mut bench = EventBench::new(build(256, 64), paper(&[(PACER_CREDIT_NS, 0)]))?;
    bench.start(0..256)?;
    bench.settle()?;
    bench.permits.clear();
    let waits = [(7, 7_000), (60, 2_000), (130, 5_500), (200, 4_000), (250, 1_000)];
    let mut due = Vec::new();
    for (qp, wait_ns) in waits {
        due.push((qp, bench.world.now_ns + u64::from(wait_ns)));
        // At 10 Gb/s, 5 bytes take 4 ns.
        bench.sent(qp, wait_ns / 4 * 5);
        bench.run(20)?;
    }
    bench.run(1_500)?;
    for (qp, due_ns) in due {
        let permits = permits_ns(&bench, qp);
        let on_time = matches!(permits[..], [ns] if (due_ns..due_ns + LATEST_NS).contains(&ns));
        assert!(on_time, "QP {qp} was due at {due_ns}, and got permits at {permits:?}");
    }
    Ok(())
}
