//! The update pipeline with time running freely. The bench checks each pass against the model.

use crate::support::{LINE_KBPS, QPS, WIDTHS, build, connection, event_bench, paper};
use anyhow::Result;
use rnic_cc::ports::{Cause, Operation};
use rnic_cc::registers::*;
use rnic_cc_testbench::bench::{EventBench, FullBench};

#[test]
fn cut_and_three_phases_of_recovery_give_the_papers_rates() -> Result<()> {
    let mut bench = event_bench(&[(STAGE_THRESHOLD, 2), (INCREASE_BYTES, 0)], [3])?;
    bench.cnp(3);
    bench.cnp(3);
    bench.settle()?;
    bench.skip(3 * 55_000)?;
    let changes = bench.passes.iter().map(|pass| pass.what).filter(|pass| pass.cause != Cause::None);
    let found: Vec<_> =
        changes.map(|pass| (pass.cause, pass.rate_kbps.get(), pass.target_kbps.get())).collect();
    // With alpha at 1 a cut halves the rate; an increase goes half way to the target.
    let expected = [
        (Cause::Start, LINE_KBPS, LINE_KBPS),
        (Cause::Cut, 5_000_000, LINE_KBPS),
        (Cause::Cut, 2_500_000, 5_000_000),
        (Cause::FastRecovery, 3_750_000, 5_000_000),
        (Cause::Additive, 4_395_000, 5_040_000),
        (Cause::Hyper, 4_917_500, 5_440_000),
    ];
    assert_eq!(found, expected);
    Ok(())
}

#[test]
fn rates_stay_between_1_mbps_and_1600_gbps() -> Result<()> {
    let top = 1_600_000_000;
    let mut bench = event_bench(&[(LINE_RATE_KBPS, top), (ADDITIVE_STEP_KBPS, top)], [1])?;
    (0..24).for_each(|_| bench.cnp(1));
    bench.settle()?;
    assert_eq!(bench.order(Operation::Read, 1)?.rate_kbps, 1_000);
    bench.skip(40 * 55_000)?;
    let report = bench.order(Operation::Read, 1)?;
    assert_eq!([report.wide_rate_kbps.get(), report.wide_target_kbps.get()], [top; 2]);
    assert_eq!([report.rate_kbps.get(), report.target_kbps.get()], [(1 << 29) - 1; 2]);
    assert!(bench.passes.iter().all(|pass| (1_000..=top).contains(&pass.what.wide_rate_kbps.get())));
    Ok(())
}

#[test]
fn each_port_sustains_one_event_a_clock() -> Result<()> {
    const EVENTS: u32 = 1_500;
    type Offer = fn(&mut EventBench, u32);
    let ports: [(&str, Offer); 3] =
        [("sent", |bench, qp| bench.sent(qp, 100)), ("cnp", EventBench::cnp), ("mark", EventBench::mark)];
    // A CNP on every clock leaves no slot for a timer, so none may fall due.
    let parameters = paper(&[(LINE_RATE_KBPS, 400_000_000), (INCREASE_PERIOD_NS, 10_000_000)]);
    let mut bench = EventBench::new(build(64, 64), parameters)?;
    bench.start(0..64)?;
    for (name, offer) in ports {
        // A pass holds its row for 12 clocks, so the crowds around that size are the hard ones.
        for crowd in [64, 13, 12, 11, 10, 5, 1] {
            bench.settle()?;
            let (first_clock, answered) = (bench.world.clock, bench.ports.notified.len());
            (0..EVENTS).for_each(|event| offer(&mut bench, event % crowd));
            bench.flush()?;
            // The turn of a queued CNP takes a mark's slot.
            let turns = (bench.ports.notified.len() - answered) as u64;
            let clocks = bench.world.clock - first_clock - turns;
            assert!(
                clocks <= u64::from(EVENTS) + 4,
                "{EVENTS} of {name} on {crowd} QPs took {clocks} clocks"
            );
        }
    }
    bench.audit().map(drop)
}

#[test]
fn burst_on_one_qp_loses_no_cnp_and_no_byte() -> Result<()> {
    let mut bench = event_bench(&[], 0..QPS)?;
    for _ in 0..300 {
        bench.cnp(7);
        bench.sent(7, u16::MAX);
    }
    bench.audit()?;
    let bytes: u64 =
        bench.passes.iter().filter(|pass| pass.what.sent).map(|pass| pass.what.bytes.get()).sum();
    assert_eq!((bench.changes(7, Cause::Cut).len(), bytes), (300, 300 * 65_535));
    Ok(())
}

#[test]
fn cnps_beyond_4096_pending_are_counted() -> Result<()> {
    let mut bench = event_bench(&[], [7])?;
    (0..4_700).for_each(|_| bench.cnp(7));
    bench.flush()?;
    bench.order(Operation::Reset, 7)?;
    let applied = bench.changes(7, Cause::Cut).len() as u64;
    let tallies = bench.audit()?;
    assert!(tallies.cnps_saturated > 0 && tallies.cnps_accepted.abs_diff(applied + 4_096) < 8, "{tallies:?}");
    Ok(())
}

#[test]
fn timers_fire_on_time_under_an_event_on_every_clock() -> Result<()> {
    let mut bench = EventBench::new(build(64, 64), paper(&[(INCREASE_PERIOD_NS, 2_000)]))?;
    bench.start(0..64)?;
    bench.cnp(63);
    (0..3_000).for_each(|event| bench.sent(event % 48, 64));
    bench.flush()?;
    let cut_ns = bench.changes(63, Cause::Cut)[0].what.now_ns.get();
    let steps = bench.changes(63, Cause::FastRecovery);
    assert_eq!(steps.len(), 4);
    for (count, step) in (1..).zip(steps) {
        let late_ns = step.what.now_ns.get() - (cut_ns + count * 2_000);
        assert!(late_ns < 1_500, "step {count} came {late_ns} ns late");
    }
    Ok(())
}

#[test]
fn idle_qps_take_no_passes() -> Result<()> {
    for width in WIDTHS {
        let mut bench = FullBench::new(build(QPS, width), paper(&[(ALPHA_PERIOD_NS, 1_000)]))?;
        bench.start(&connection(1))?;
        bench.settle()?;
        bench.passes.clear();
        bench.run(500)?;
        bench.skip(1 << 30)?;
        assert_eq!(bench.passes, []);
    }
    Ok(())
}

#[test]
fn hold_off_that_outlasts_a_recovery_blocks_no_cut_after_a_long_sleep() -> Result<()> {
    let changes = [
        (CUT_HOLDOFF_NS, 1_000_000),
        (INCREASE_PERIOD_NS, 20_000),
        (ALPHA_PERIOD_NS, 257),
        (ALPHA_GAIN, 32_768),
    ];
    let mut bench = event_bench(&changes, [5])?;
    bench.cnp(5);
    (0..30).try_for_each(|_| bench.skip(20_000))?;
    // Past half the range of `now_ns`, the end of the hold-off would seem to lie ahead.
    bench.skip(3_000_000_000)?;
    bench.cnp(5);
    bench.settle()?;
    assert_eq!(bench.changes(5, Cause::Cut).len(), 2);
    Ok(())
}
