//! Starting, failing and resetting QPs, and resetting the core.

use crate::support::*;
use anyhow::Result;
use rnic_cc::ports::{Cause, Operation, QpState, Trace};
use rnic_cc::registers::*;
use rnic_cc_testbench::bench::{EventBench, FullBench};

/// The stored fields of a context.
fn context(report: Trace) -> [u64; 6] {
    let Trace { rate_kbps, target_kbps, alpha, timer_stage, byte_stage, byte_count, .. } = report;
    [rate_kbps.get(), target_kbps.get(), alpha.get(), timer_stage.get(), byte_stage.get(), byte_count.get()]
}

const INITIAL: [u64; 6] = [LINE_KBPS, LINE_KBPS, 1 << 17, 0, 0, 0];

#[test]
fn commands_are_refused_unless_the_qp_may_give_them() -> Result<()> {
    let (owner, stranger) = (5, 5 + 0x80_0000);
    let mut bench = event_bench(&[], [])?;
    for operation in [Operation::Read, Operation::Fail, Operation::Reset] {
        assert_eq!(bench.command(operation, owner, 2)?, None, "{operation:?} of a free row");
    }
    bench.start([owner])?;
    for state in [QpState::Active, QpState::Error] {
        assert_eq!(bench.command(Operation::Start, owner, 2)?, None);
        for &operation in Operation::ALL {
            assert_eq!(bench.command(operation, stranger, 2)?, None, "{operation:?} by a stranger");
        }
        assert_eq!(bench.order(Operation::Read, owner)?.state, state);
        bench.order(Operation::Fail, owner)?;
    }
    assert_eq!(bench.order(Operation::Reset, owner)?.state, QpState::Free);
    assert_eq!(bench.order(Operation::Start, stranger)?.state, QpState::Active);
    Ok(())
}

#[test]
fn failed_qp_gets_no_permit_or_cnp_and_its_state_freezes() -> Result<()> {
    let mut bench = event_bench(&[], [5])?;
    bench.cnp(5);
    bench.settle()?;
    bench.skip(120_000)?;
    bench.sent(5, 60_000);
    bench.mark(5);
    bench.mark(5);
    bench.settle()?;
    let live = bench.order(Operation::Read, 5)?;
    assert!(live.release.valid && live.timer_stage == 2 && live.byte_count == 60_000, "{live:?}");
    bench.order(Operation::Fail, 5)?;
    bench.permits.clear();
    bench.cnp(5);
    bench.mark(5);
    bench.sent(5, 1);
    bench.skip(10_000_000)?;
    let frozen = bench.order(Operation::Read, 5)?;
    assert_eq!((frozen.state, context(frozen)), (QpState::Error, context(live)));
    let tallies = bench.audit()?;
    assert_eq!(bench.permits, []);
    assert_eq!((tallies.marks_answered, tallies.marks_dropped), (1, 1));
    assert_eq!((tallies.cnps_ignored, tallies.marks_ignored, tallies.sent_ignored), (1, 1, 1));
    Ok(())
}

#[test]
fn reset_in_mid_burst_leaves_nothing_to_the_next_owner() -> Result<()> {
    let mut bench = event_bench(&[(CNP_INTERVAL_NS, 2_000)], [0])?;
    for delay in 0..32 {
        let (old, new) = (5 + 2 * delay * QPS, 5 + (2 * delay + 1) * QPS);
        bench.start([old])?;
        bench.mark(0);
        // The old QP's traffic goes on through its reset and its successor's start.
        for _ in 0..120 {
            bench.cnp(old);
            bench.mark(old);
            bench.sent(old, 9_000);
        }
        bench.run(delay.into())?;
        assert_eq!(context(bench.order(Operation::Reset, old)?), INITIAL);
        bench.start([new])?;
        bench.skip(200_000)?;
        assert_eq!(context(bench.order(Operation::Read, new)?), INITIAL);
        bench.order(Operation::Reset, new)?;
        assert_eq!(bench.permits.iter().filter(|permit| permit.what == new).count(), 1);
        assert!(bench.ports.notified.iter().all(|notified| notified.what != new));
    }
    bench.audit().map(drop)
}

#[test]
fn restarted_qp_inherits_no_pending_cnp_debt_or_window() -> Result<()> {
    let mut bench = event_bench(&[], [5])?;
    for _ in 0..50 {
        bench.cnp(5);
        bench.mark(5);
        bench.sent(5, 60_000);
    }
    bench.flush()?;
    bench.order(Operation::Reset, 5)?;
    assert!(bench.changes(5, Cause::Cut).len() < 50, "no CNP was pending");
    bench.start([5])?;
    bench.settle()?;
    bench.permits.clear();
    bench.mark(5);
    bench.sent(5, 1);
    bench.run(200)?;
    assert_eq!((bench.ports.notified.len(), bench.permits.len()), (2, 1));
    bench.skip(1_000_000)?;
    assert_eq!(context(bench.order(Operation::Read, 5)?), INITIAL);
    assert_eq!(bench.audit()?.marks_answered, 2);
    Ok(())
}

#[test]
fn cnp_stalled_at_the_port_never_goes_to_the_next_owners_peer() -> Result<()> {
    for width in WIDTHS {
        let old: Vec<_> = (0..8).map(connection).collect();
        let mut bench = full_bench(width, &[], &old)?;
        bench.ports.blocked = true;
        old.iter().for_each(|connection| bench.receive(marked(connection)));
        bench.flush()?;
        for old in &old {
            assert!(bench.command(Operation::Reset, old.qp)?);
            bench.start(&over_ipv6(connection(old.qp + QPS)))?;
        }
        bench.ports.blocked = false;
        bench.audit()?;
        assert!(!answered(&bench).is_empty() && answered(&bench).iter().all(|&qp| qp < QPS));
    }
    Ok(())
}

#[test]
fn core_reset_clears_dirty_rams_and_all_work_under_way() -> Result<()> {
    for (width, delay) in [(64, 141), (512, 30)] {
        let connections: Vec<_> = (0..QPS).map(connection).collect();
        let mut bench = full_bench(width, &[(CNP_INTERVAL_NS, 300), (ALPHA_GAIN, 9_000)], &connections)?;
        for connection in connections.iter().cycle().take(96) {
            bench.receive(cnp(connection));
            bench.receive(marked(connection));
            bench.sent(connection.qp, 30_000);
        }
        bench.run(delay * 3)?;
        bench.reset_core()?;
        let seen = (bench.passes.len(), bench.permits.len());
        bench.receive(cnp(&connections[1]));
        bench.receive(marked(&connections[1]));
        bench.skip(1_000_000)?;
        assert_eq!((bench.passes.len(), bench.permits.len()), seen);
        assert_eq!(
            counts(&mut bench, [CNPS_UNKNOWN_QP, MARKS_UNKNOWN_QP, MARKS_ACCEPTED, ALPHA_GAIN]),
            [1, 1, 0, 256]
        );
        for connection in &connections {
            bench.start(connection)?;
            bench.receive(marked(connection));
            bench.receive(cnp(connection));
        }
        bench.audit()?;
        assert_eq!(answered(&bench), Vec::from_iter(0..QPS));
    }
    Ok(())
}

/// With fewer than 64 rows, the sweep goes round more than once.
#[test]
fn each_core_reset_frees_every_row_and_window_of_a_build_that_is_swept_once() -> Result<()> {
    for qps in [64, 128] {
        let mut bench = EventBench::new(build(qps, 64), paper(&[]))?;
        for _ in 0..3 {
            bench.start(0..qps)?;
            (0..qps).for_each(|qp| bench.mark(qp));
            assert_eq!(bench.audit()?.marks_answered, u64::from(qps));
            bench.reset_core()?;
        }
    }
    Ok(())
}

#[test]
fn core_reset_forgets_the_peer_of_every_row() -> Result<()> {
    let connections = Vec::from_iter((0..64).map(connection));
    let mut bench = FullBench::new(build(64, 64), paper(&[]))?;
    connections.iter().try_for_each(|connection| bench.start(connection))?;
    bench.reset_core()?;
    connections.iter().for_each(|connection| bench.receive(marked(connection)));
    bench.settle()?;
    assert_eq!(counts(&mut bench, [MARKS_UNKNOWN_QP]), [64]);
    Ok(())
}

#[test]
fn only_sent_bytes_show_in_the_byte_counter_and_the_trace() -> Result<()> {
    let mut bench = event_bench(&[], [5])?;
    bench.cnp(5);
    bench.settle()?;
    bench.sent(5, 1_000);
    bench.skip(120_000)?;
    let report = bench.order(Operation::Read, 5)?;
    assert_eq!((report.timer_stage.get(), report.byte_count.get()), (2, 1_000));
    assert_eq!(bench.passes.iter().map(|pass| pass.what.bytes.get()).sum::<u64>(), 1_000);
    Ok(())
}

#[test]
fn a_start_is_refused_while_the_minimum_rate_is_above_the_line_rate() -> Result<()> {
    use rnic_cc::registers::MIN_RATE_KBPS;
    for (min_kbps, accepted) in [(LINE_KBPS + 1, false), (LINE_KBPS, true)] {
        let mut bench = event_bench(&[(MIN_RATE_KBPS, min_kbps)], [])?;
        assert_eq!(bench.command(Operation::Start, 3, 2)?.is_some(), accepted);
        bench.settle()?;
        assert_eq!(bench.permits.len(), usize::from(accepted));
    }
    Ok(())
}
