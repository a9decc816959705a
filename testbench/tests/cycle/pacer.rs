//! A sender that sends on every permit gets its rate.

use crate::support::{build, connection, drained, paper};
use anyhow::Result;
use rand::Rng;
use rnic_cc::Build;
use rnic_cc::registers::*;
use rnic_cc_model::ModelNic;
use rnic_cc_model::nic::{Effect, Nic};
use rnic_cc_testbench::bench::{CLOCK_PS, EventBench};
use rnic_cc_testbench::{devices, programs, random};

fn wire_ns(bytes: u64, rate_kbps: u64) -> f64 {
    bytes as f64 * 8e6 / rate_kbps as f64
}

#[test]
fn rate_is_within_1_percent_from_1_mbps_to_1600_gbps() -> Result<()> {
    let rng = &mut random::seeded(1);
    let mut rates =
        vec![1_000, 10_000, 1_000_000, 10_000_000, 25_000_000, 100_000_000, 400_000_000, 1_600_000_000];
    // The pacer rounds these up the most.
    rates.extend((10..31).map(|bits| 1 << bits));
    rates.extend((0..14).map(|_| random::spread(rng, 10_000, 1_600_000_000)));
    let mut nic = devices::event_driver(build(2, 64), paper(&[]))?;
    let mut now_ns = 0;
    for rate_kbps in rates {
        nic.configure(paper(&[(LINE_RATE_KBPS, rate_kbps)]))?;
        nic.start(&connection(1))?;
        let (first_ns, mut bytes) = (now_ns, 0);
        for _ in 0..30 {
            let size = rng.random_range(64..=4_200) * (1 + (rate_kbps / 400_000_000) as u16);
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

/// Sends 64 KB, brings CNPs at the given times, and gives what the rates on the way pay for until the permit.
fn bytes_paid_for(nic: &mut impl Nic, cnps_before: usize, cnps_ns: &[u64]) -> Result<f64> {
    nic.start(&connection(1))?;
    (0..cnps_before).try_for_each(|_| nic.notified(1, &[]))?;
    let mut outputs = drained(nic);
    outputs.retain(|output| output.effect != Effect::Permit);
    nic.sent(1, 64_000)?;
    for &cnp_ns in cnps_ns {
        nic.advance(cnp_ns)?;
        nic.notified(1, &[])?;
    }
    nic.advance(5_000_000)?;
    outputs.append(&mut drained(nic));
    let (mut since_ns, mut rate_kbps, mut bytes) = (0, 0, 0.0);
    for output in outputs {
        bytes += (output.at_ns - since_ns) as f64 * f64::from(rate_kbps) / 8e6;
        since_ns = output.at_ns;
        match output.effect {
            Effect::Rate(change) => rate_kbps = change.rate_kbps,
            Effect::Permit => return Ok(bytes),
            _ => {}
        }
    }
    anyhow::bail!("no permit in 5 ms")
}

#[test]
fn a_debt_is_paid_at_the_present_rate_whether_it_rose_or_fell() -> Result<()> {
    let parameters = paper(&[(CLAMP_TARGET, 0), (PACER_CREDIT_NS, 0)]);
    let image = programs::image("dcqcn-program");
    let cases: [(usize, &[u64]); 4] =
        [(20, &[]), (5, &[]), (0, &[10_000, 30_000]), (2, &[1_000, 2_000, 60_000, 61_000])];
    for (cnps_before, cnps_ns) in cases {
        for program in [0, 1] {
            let build = build(2, 64).with_engine(1)?;
            let (mut rtl, mut model) =
                (devices::event_driver(build, parameters)?, ModelNic::new(build, parameters));
            for nic in [&mut rtl as &mut dyn Nic, &mut model] {
                nic.load(1, &image)?;
                nic.choose_program(program)?;
            }
            let bytes = bytes_paid_for(&mut rtl, cnps_before, cnps_ns)?;
            assert!(
                (0.995..=1.0).contains(&(bytes / 64_000.0)),
                "{cnps_before}, {cnps_ns:?}, {program}: {bytes}"
            );
            assert_eq!(bytes_paid_for(&mut model, cnps_before, cnps_ns)?, bytes);
        }
    }
    Ok(())
}

#[test]
fn with_the_reset_values_a_qp_keeps_its_rate_beside_16383_idle_ones() -> Result<()> {
    let (qps, rate_kbps, bytes) = (Build::MOST_QPS as u32, 1_000_000, 4_096);
    let mut bench = EventBench::new(build(qps, 64), paper(&[(LINE_RATE_KBPS, rate_kbps)]))?;
    bench.start(0..qps)?;
    bench.settle()?;
    bench.permits.clear();
    bench.sent(9_999, bytes);
    send_on_permits(&mut bench, 100_000, |_| bytes)?;
    let permits = permits_ns(&bench, 9_999);
    let paid_bytes = (permits.len() as u64 - 1) * u64::from(bytes);
    let share = wire_ns(paid_bytes, rate_kbps) / (permits[permits.len() - 1] - permits[0]) as f64;
    assert!((share - 1.0).abs() < 0.01, "{share}");
    Ok(())
}

/// Runs a 100 Gb/s QP, the last, beside 4,095 that a cut holds at 25 Mb/s while their timers run. Gives for each
/// the time that its permits took, and the time that they were due in.
fn among_throttled_qps(increase_period_ns: u64) -> Result<Vec<(f64, f64)>> {
    const FAST: u32 = 4_095;
    let traffic = |qp| if qp == FAST { (4_096, 100_000_000) } else { (512, 25_000) };
    let parameters = paper(&[
        (LINE_RATE_KBPS, traffic(FAST).1),
        (FIRST_CUT_RATE_KBPS, traffic(0).1),
        (ADDITIVE_STEP_KBPS, 0),
        (INCREASE_PERIOD_NS, increase_period_ns),
    ]);
    let mut bench = EventBench::new(build(FAST + 1, 64), parameters)?;
    bench.start(0..=FAST)?;
    (0..FAST).for_each(|qp| bench.cnp(qp));
    bench.flush()?;
    bench.run(100)?;
    send_on_permits(&mut bench, 120_000, |qp| traffic(qp).0)?;

    // The first permits come all at once, and so have to wait for each other.
    let mut permits = vec![vec![]; FAST as usize + 1];
    for permit in bench.permits.iter().filter(|permit| permit.ns > bench.world.now_ns - 520_000) {
        permits[permit.what as usize].push(permit.ns);
    }
    let times = (0..).zip(permits).map(|(qp, permits)| {
        let paid_bytes = (permits.len() as u64 - 1) * u64::from(traffic(qp).0);
        ((permits[permits.len() - 1] - permits[0]) as f64, wire_ns(paid_bytes, traffic(qp).1))
    });
    Ok(times.collect())
}

#[test]
fn a_100g_qp_keeps_its_rate_while_the_timers_of_thousands_of_throttled_ones_fill_the_pipeline() -> Result<()>
{
    let (took_ns, due_ns) = among_throttled_qps(55_000)?.pop().expect("there are QPs");
    assert!(took_ns > 500_000.0 && (due_ns / took_ns - 1.0).abs() < 0.01, "{took_ns} ns, not {due_ns}");
    Ok(())
}

#[test]
fn none_of_thousands_of_throttled_qps_is_later_than_the_reset_credit() -> Result<()> {
    let credit_ns = Parameters::at_reset().pacer_credit_ns.get() as f64;
    for (qp, (took_ns, due_ns)) in among_throttled_qps(10_000_000)?.into_iter().enumerate() {
        assert!(
            due_ns > 300_000.0 && (took_ns - due_ns).abs() < credit_ns,
            "QP {qp}: {took_ns} ns, not {due_ns}"
        );
    }
    Ok(())
}

#[test]
fn a_burst_after_idling_is_bounded_in_bytes_at_any_rate() -> Result<()> {
    for (rate_kbps, burst_bytes, expected_bytes) in [
        (50_000_000, 0, 100_000),
        (50_000_000, 16_384, 16_384),
        (1_600_000_000, 16_384, 16_384),
        (1_000_000, 1_024, 1_024),
        (1_000_000, 16_000_000, 2_000),
        (100_000_000, 63, 0),
    ] {
        let parameters = paper(&[(LINE_RATE_KBPS, rate_kbps), (PACER_BURST_BYTES, burst_bytes)]);
        let mut nic = devices::event_driver(build(2, 64), parameters)?;
        nic.start(&connection(1))?;
        nic.advance(1_000_000)?;
        let mut bytes = 0;
        while drained(&mut nic).iter().any(|output| output.effect == Effect::Permit) {
            nic.sent(1, 250)?;
            bytes += 250;
        }
        // The report that ends the burst comes on top, and time has whole nanoseconds.
        let nanosecond_bytes = (rate_kbps / 8_000_000) as f64;
        let allowed = expected_bytes as f64 - nanosecond_bytes
            ..expected_bytes as f64 * 1.004 + 251.0 + nanosecond_bytes;
        assert!(allowed.contains(&f64::from(bytes)), "{bytes} at {rate_kbps} kb/s, bounded at {burst_bytes}");
    }
    Ok(())
}
