//! The window, the service rate and the promise of each overload policy.

use crate::support::*;
use anyhow::Result;
use rand::Rng;
use rnic_cc::ports::{Operation, Overload};
use rnic_cc::registers::*;
use rnic_cc_cosim::driver::EventDriver;
use rnic_cc_model::nic::{Connection, Effect, MarkCounts, Nic};
use rnic_cc_testbench::bench::EventBench;
use rnic_cc_testbench::{devices, random};

const WINDOW_NS: u64 = 50_000;

/// An event core with QPs 0 to `flows` − 1 started.
fn receiver(flows: u32, changes: &[(Register, u64)]) -> Result<EventDriver> {
    let mut nic = devices::event_driver(build(flows.next_power_of_two().max(QPS), 64), paper(changes))?;
    (0..flows).try_for_each(|qp| nic.start(&connection(qp)))?;
    Ok(nic)
}

fn mark(nic: &mut EventDriver, qps: impl IntoIterator<Item = u32>) -> Result<()> {
    qps.into_iter().try_for_each(|qp| nic.marked(qp))
}

/// The time and QP of each CNP up to `end_ns`.
fn cnps_until(nic: &mut EventDriver, end_ns: u64) -> Result<Vec<(u64, u32)>> {
    nic.advance(end_ns)?;
    let cnps = drained(nic).into_iter().filter(|output| matches!(output.effect, Effect::Cnp(_)));
    Ok(cnps.map(|output| (output.at_ns, output.qp)).collect())
}

#[test]
fn first_mark_is_answered_at_once_and_the_rest_when_the_window_ends() -> Result<()> {
    let mut nic = receiver(2, &[])?;
    for (now_ns, qp) in [(100, 0), (200, 0), (300, 1), (50_099, 0), (150_000, 0)] {
        nic.advance(now_ns)?;
        nic.marked(qp)?;
    }
    assert_eq!(cnps_until(&mut nic, 1_000_000)?, [(100, 0), (300, 1), (50_100, 0), (150_000, 0)]);
    assert_eq!(
        nic.mark_counts()?,
        MarkCounts { accepted: 5, answered: 4, merged: 1, waiting: 0, dropped: 0 }
    );
    Ok(())
}

#[test]
fn cnps_of_a_qp_are_a_window_apart_at_a_port_that_stalls() -> Result<()> {
    for width in WIDTHS {
        let connections = [1, 2, 3].map(connection);
        let mut bench = full_bench(width, &[(CNP_WINDOW_NS, 1_000)], &connections)?;
        let rng = &mut random::seeded(1);
        bench.stall(0.3, 1);
        for _ in 0..40 {
            bench.ports.blocked = rng.random_ratio(1, 3);
            (0..6).for_each(|index| bench.receive(marked(&connections[index % 3])));
            bench.run(rng.random_range(70..200))?;
        }
        bench.ports.blocked = false;
        bench.audit()?;
        for Connection { qp, .. } in connections {
            let cnps = bench.ports.cnps.iter().filter(|cnp| cnp.what.qp == qp);
            let times: Vec<_> = cnps.map(|cnp| cnp.ns).collect();
            let least_ns = times.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap();
            assert!(times.len() > 10 && (1_000..1_500).contains(&least_ns), "QP {qp}: {times:?}");
        }
    }
    Ok(())
}

#[test]
fn service_interval_makes_a_10_flow_or_a_200_flow_nic() -> Result<()> {
    for (capacity, flows) in [(10, 10), (10, 40), (200, 200), (200, 250)] {
        let mut nic = receiver(flows, &[(CNP_INTERVAL_NS, WINDOW_NS / capacity)])?;
        for window in 0..2 {
            nic.advance(window * WINDOW_NS)?;
            mark(&mut nic, 0..flows)?;
            let mut served: Vec<_> =
                cnps_until(&mut nic, (window + 1) * WINDOW_NS - 1)?.iter().map(|cnp| cnp.1).collect();
            assert_eq!(served.len() as u64, capacity, "{flows} flows");
            served.sort();
            served.dedup();
            assert_eq!(served.len() as u64, capacity, "a flow was served twice");
        }
    }
    Ok(())
}

fn overloaded(policy: Overload, flows: u32, depth: u64) -> Result<EventDriver> {
    receiver(
        flows,
        &[
            (CNP_OVERLOAD, policy as u64),
            (CNP_INTERVAL_NS, 1_000),
            (CNP_QUEUE_DEPTH, depth),
            (PREFER_DSCP, 40),
        ],
    )
}

#[test]
fn drop_leaves_marks_beyond_the_queue_unanswered() -> Result<()> {
    let mut nic = overloaded(Overload::Drop, 16, 3)?;
    mark(&mut nic, 0..16)?;
    assert_eq!(
        nic.mark_counts()?,
        MarkCounts { accepted: 16, answered: 1, merged: 0, waiting: 3, dropped: 12 }
    );
    assert_eq!(cnps_until(&mut nic, 1_000_000)?, [(0, 0), (1_000, 1), (2_000, 2), (3_000, 3)]);
    Ok(())
}

#[test]
fn defer_answers_every_flow_in_turn_however_loud_the_others() -> Result<()> {
    let mut nic = receiver(
        16,
        &[
            (CNP_OVERLOAD, Overload::Defer as u64),
            (CNP_INTERVAL_NS, 1_000),
            (CNP_WINDOW_NS, 2_000),
            (CNP_QUEUE_DEPTH, 1),
        ],
    )?;
    mark(&mut nic, 0..16)?;
    for now_ns in (0..48_000).step_by(500) {
        nic.advance(now_ns)?;
        mark(&mut nic, if now_ns % 8_000 == 0 { 0..16 } else { 0..2 })?;
    }
    let cnps = cnps_until(&mut nic, 47_999)?;
    assert_eq!(cnps.len(), 48);
    for qp in 0..16 {
        let mut times = vec![0];
        times.extend(cnps.iter().filter(|cnp| cnp.1 == qp).map(|cnp| cnp.0).chain([48_000]));
        // At worst: the wait for its next mark, and a turn for every flow.
        assert!(times.windows(2).all(|pair| pair[1] - pair[0] <= 8_000 + 16_000), "QP {qp}: {times:?}");
    }
    assert_eq!(nic.mark_counts()?.dropped, 0);
    Ok(())
}

#[test]
fn coarsen_doubles_the_window_as_the_backlog_grows() -> Result<()> {
    for (backlog, windows) in [(2, 1), (3, 2), (4, 2), (5, 4), (8, 4), (9, 8)] {
        let mut nic = overloaded(Overload::Coarsen, backlog + 1, 16)?;
        mark(&mut nic, 0..=backlog)?;
        assert_eq!(cnps_until(&mut nic, 20_000)?[1], (1_000, 1));
        nic.marked(1)?;
        assert_eq!(cnps_until(&mut nic, 1_000_000)?, [(1_000 + windows * WINDOW_NS, 1)], "backlog {backlog}");
    }
    Ok(())
}

#[test]
fn prefer_serves_much_marked_flows_and_high_classes_first() -> Result<()> {
    let mut nic = overloaded(Overload::Prefer, 8, 3)?;
    nic.start(&Connection { traffic_class: 40 << 2 | 2, ..connection(8) })?;
    nic.start(&Connection { traffic_class: 39 << 2 | 2, ..connection(9) })?;
    // 1, 2 and 3 fill the queue. The fourth mark of a flow makes it preferred.
    mark(&mut nic, [0, 1, 2, 3, 9, 6, 6, 6, 7, 7, 7, 7, 8, 3, 3, 3])?;
    let order: Vec<_> = cnps_until(&mut nic, 1_000_000)?.iter().map(|cnp| cnp.1).collect();
    assert_eq!(order, [0, 7, 8, 3, 1, 2]);
    Ok(())
}

#[test]
fn focus_gives_each_flow_one_run_and_another_only_after_the_backlog_has_cleared() -> Result<()> {
    for windows in [1, 2, 5] {
        // There is time for one CNP in a window, and focus is the policy after a reset.
        let changes =
            [(CNP_INTERVAL_NS, 1_000), (CNP_WINDOW_NS, 900), (CNP_QUEUE_DEPTH, 1), (FOCUS_WINDOWS, windows)];
        let mut nic = receiver(3, &changes)?;
        let mut incast = |start_ns: u64| -> Result<Vec<u32>> {
            for now_ns in (start_ns..start_ns + 30_000).step_by(250) {
                nic.advance(now_ns)?;
                mark(&mut nic, 0..3)?;
            }
            Ok(cnps_until(&mut nic, start_ns + 90_000)?.iter().take(24).map(|cnp| cnp.1).collect())
        };
        let run = |qp| std::iter::repeat_n(qp, 1 + windows as usize);
        let in_turn = |first: [u32; 3]| first.into_iter().cycle();
        let expected: Vec<_> = (0..3).flat_map(run).chain(in_turn([0, 1, 2])).take(24).collect();
        assert_eq!(incast(0)?, expected);
        // Only the first flow is answered without a wait.
        let expected: Vec<_> = run(0).chain(in_turn([1, 2, 0])).take(24).collect();
        assert_eq!(incast(100_000)?, expected);
    }
    Ok(())
}

#[test]
fn every_mark_is_answered_merged_waiting_or_dropped() -> Result<()> {
    for &policy in Overload::ALL {
        let changes = [
            (CNP_OVERLOAD, policy as u64),
            (CNP_WINDOW_NS, 400),
            (CNP_INTERVAL_NS, 100),
            (CNP_QUEUE_DEPTH, 4),
        ];
        let mut bench = event_bench(&changes, 0..QPS)?;
        let rng = &mut random::seeded(2);
        for stall in [0.0, 0.6] {
            bench.stall(stall, 2);
            (0..800).for_each(|_| bench.mark(rng.random_range(0..QPS)));
            bench.audit()?;
            assert!(bench.outputs.marks_waiting.any());
        }
        (0..100).try_for_each(|_| bench.skip(100))?;
        let tallies = bench.audit()?;
        assert_eq!((tallies.marks_accepted, bench.outputs.marks_waiting.get()), (1_600, 0));
        assert_eq!(
            tallies.marks_dropped == 0,
            matches!(policy, Overload::Defer | Overload::Focus),
            "{policy:?}"
        );
    }
    Ok(())
}

#[test]
fn no_more_than_the_limit_of_cnps_are_out_at_once() -> Result<()> {
    for limit in [1, 5, 16] {
        let mut bench = EventBench::new(build(32, 64), paper(&[]))?;
        bench.inputs.notify_limit = limit.into();
        bench.start(0..20)?;
        bench.ports.blocked = true;
        (0..20).for_each(|qp| bench.mark(qp));
        bench.run(300)?;
        assert_eq!(bench.ports.notified.len() as u64, limit);
        bench.ports.blocked = false;
        assert_eq!(bench.audit()?.marks_answered, 20);
    }
    Ok(())
}

#[test]
fn prefer_keeps_each_qps_class_through_bursts_of_any_stride() -> Result<()> {
    for stride in 2..=6 {
        let changes = [
            (CNP_OVERLOAD, Overload::Prefer as u64),
            (CNP_INTERVAL_NS, 1_000),
            (PREFER_DSCP, 40),
            (PREFER_MARKS, 15),
        ];
        let mut bench = event_bench(&changes, (0..=stride).filter(|&qp| qp != 1))?;
        bench.command(Operation::Start, 1, 40 << 2 | 2)?;
        (1..=stride).cycle().take(3 * stride as usize).for_each(|qp| bench.mark(qp));
        (0..40).try_for_each(|_| bench.skip(5_000))?;
        bench.ports.notified.clear();
        [0].into_iter().chain((1..=stride).rev()).for_each(|qp| bench.mark(qp));
        (0..8).try_for_each(|_| bench.skip(1_000))?;
        let order = Vec::from_iter(bench.ports.notified.iter().map(|cnp| cnp.what));
        assert_eq!(order, Vec::from_iter([0, 1].into_iter().chain((2..=stride).rev())));
    }
    Ok(())
}

/// A QP that is reset leaves its window open, so there can be more windows than QPs.
#[test]
fn marks_wait_while_the_list_of_open_windows_is_full() -> Result<()> {
    const ROWS: u32 = 32;
    const MOST_WINDOWS: u32 = 2 * ROWS - 16;
    let mut bench = EventBench::new(build(ROWS, 64), paper(&[]))?;
    bench.clock_ps = 0;
    for qp in 0..2 * ROWS {
        if qp >= ROWS {
            bench.order(Operation::Reset, qp - ROWS)?;
        }
        bench.start([qp])?;
        bench.mark(qp);
        bench.run(30)?;
        assert_eq!(bench.ports.notified.len() as u32, (qp + 1).min(MOST_WINDOWS));
    }
    bench.skip(WINDOW_NS)?;
    assert_eq!(bench.audit()?.marks_answered, u64::from(2 * ROWS));
    Ok(())
}
