//! Resets and memory errors, at many moments of a fill or a write-back.

use super::*;
use crate::support::{LINE_KBPS, connection, drained, marked};
use rnic_cc::ports::{Operation, Overload, QpState};
use rnic_cc::registers::*;
use rnic_cc_cosim::driver::FullDriver;
use rnic_cc_cosim::driver::memory::{SharedMemory, attach};
use rnic_cc_model::nic::{Connection, Effect, Nic};
use rnic_cc_testbench::bench::{CLOCK_PS, FullBench};
use rnic_cc_testbench::devices;

const LATENCY_CLOCKS: u64 = 80;

fn evict_first(bench: &mut EventBench) {
    RIVALS.into_iter().for_each(|qp| bench.sent(qp, 0));
}

#[test]
fn a_reset_or_failure_during_a_write_back_or_a_fill_is_final() -> Result<()> {
    let mut bench = bench(&[], LATENCY_CLOCKS)?;
    for (delay_clocks, operation) in
        (0..300).step_by(7).zip([Operation::Reset, Operation::Fail].into_iter().cycle())
    {
        bench.cnp(0);
        bench.sent(0, 60_000);
        bench.settle()?;
        evict_first(&mut bench);
        bench.run(delay_clocks)?;
        bench.cnp(0);
        bench.order(operation, 0)?;
        evict_first(&mut bench);
        bench.permits.clear();
        bench.skip(200_000)?;
        assert!(bench.permits.iter().all(|permit| permit.what != 0), "after {delay_clocks} clocks");
        let state = bench.command(Operation::Read, 0, 0)?.map(|report| report.state);
        assert_eq!(state, (operation == Operation::Fail).then_some(QpState::Error));
        bench.command(Operation::Reset, 0, 0)?;
        bench.start([0])?;
        evict_first(&mut bench);
        bench.settle()?;
        assert_eq!(bench.order(Operation::Read, 0)?.rate_kbps, LINE_KBPS);
    }
    Ok(())
}

#[test]
fn nothing_that_memory_holds_comes_back_after_rst() -> Result<()> {
    let mut bench = bench(&[], LATENCY_CLOCKS)?;
    for delay_clocks in (0..300).step_by(60) {
        (0..QPS as u32).for_each(|qp| bench.sent(qp, 60_000));
        bench.run(delay_clocks)?;
        bench.reset_core()?;
        assert!(bench.memory.borrow().words.len() >= WORDS_PER_QP * (QPS - 8));
        for qp in 0..QPS as u32 {
            assert_eq!(bench.command(Operation::Read, qp, 0)?, None);
            bench.start([qp])?;
        }
    }
    Ok(())
}

#[test]
fn memory_is_left_alone_until_a_qp_starts() -> Result<()> {
    let memory = devices::unruly_memory();
    let device = attach(devices::full(small(64))?, small(64), memory.clone());
    let mut nic = FullDriver::with_device(device, small(64), paper(&[]))?;
    (0..QPS as u32).try_for_each(|qp| nic.receive(&marked(&connection(qp))).map(drop))?;
    assert_eq!(nic.cache_counts().misses, QPS as u64);
    assert!(memory.borrow().words.is_empty());
    Ok(())
}

/// QP 10 brings on a scan, during which the deadline of QP 0 passes. Half a turn of the time after that is QP 15's.
#[test]
fn an_old_deadline_that_has_wrapped_delays_no_permit() -> Result<()> {
    let mut bench = bench(&[], LATENCY_CLOCKS)?;
    for later_bytes in (500..1_200).step_by(70) {
        bench.skip(20_000)?;
        bench.clock_ps = 0;
        bench.sent(10, 25_000);
        bench.sent(0, 25_000 + later_bytes);
        bench.settle()?;
        evict_first(&mut bench);
        bench.settle()?;
        let deadline = bench.memory.borrow().words[&DEADLINES];
        bench.memory.borrow_mut().words.insert(DEADLINES + 8 * 15, deadline ^ (1 << 31));
        bench.permits.clear();
        bench.clock_ps = CLOCK_PS;
        bench.run(4_000)?;
        assert!(bench.permits.iter().any(|permit| permit.what == 0), "{later_bytes} bytes later");
    }
    Ok(())
}

/// QP 0 is in memory at line rate, and in the cache at half of it.
fn with_older_line() -> Result<(FullDriver, SharedMemory)> {
    let memory = devices::unruly_memory();
    let device = attach(devices::full(small(64))?, small(64), memory.clone());
    let mut nic = FullDriver::with_device(device, small(64), paper(&[]))?;
    [0].into_iter().chain(RIVALS).try_for_each(|qp| nic.start(&connection(qp)))?;
    nic.notified(0, &[])?;
    drained(&mut nic);
    Ok((nic, memory))
}

#[test]
fn a_line_that_cannot_be_read_or_written_leaves_its_qp_free_and_the_others_alone() -> Result<()> {
    let faults = [
        (LINES, true),
        (LINES + 8 * (WORDS_PER_QP as u64 - 2), true),
        (LINES + 8, false),
        (DEADLINES, false),
    ];
    for (address, reading) in faults {
        let (mut nic, memory) = with_older_line()?;
        match reading {
            true => memory.borrow_mut().unreadable = address..address + 8,
            false => memory.borrow_mut().unwritable = address..address + 8,
        }
        RIVALS.into_iter().try_for_each(|qp| nic.sent(qp, 0))?;
        nic.sent(0, 0)?;
        let permitted = drained(&mut nic).into_iter().filter(|output| output.effect == Effect::Permit);
        assert_eq!(permitted.map(|output| output.qp).collect::<Vec<_>>(), RIVALS);
        assert_eq!([nic.read(MEMORY_ERRORS)?, nic.read(QPS_LOST)?, nic.read(SENT_IGNORED)?], [1; 3]);
        nic.start(&connection(0))?;
    }
    Ok(())
}

#[test]
fn deadlines_that_cannot_be_read_still_bring_their_permits() -> Result<()> {
    let (mut nic, memory) = with_older_line()?;
    nic.sent(0, 6_250)?;
    RIVALS.into_iter().try_for_each(|qp| nic.sent(qp, 0))?;
    memory.borrow_mut().unreadable = DEADLINES..DEADLINES + 8;
    drained(&mut nic);
    nic.advance(10_000)?;
    assert!(drained(&mut nic).iter().any(|output| output.qp == 0 && output.effect == Effect::Permit));
    assert_eq!([nic.read(MEMORY_ERRORS)?, nic.read(QPS_LOST)?], [1, 0]);
    Ok(())
}

#[test]
fn a_cnp_that_cannot_be_stored_refuses_the_start_and_one_that_cannot_be_read_is_not_sent() -> Result<()> {
    let (mut nic, memory) = with_older_line()?;
    memory.borrow_mut().unwritable = 128..136;
    assert!(nic.start(&connection(1)).is_err());
    memory.borrow_mut().unreadable = 40..48;
    [0, 2].into_iter().try_for_each(|qp| nic.marked(qp))?;
    let cnps = drained(&mut nic).into_iter().filter(|output| matches!(output.effect, Effect::Cnp(_)));
    assert_eq!(cnps.map(|output| output.qp).collect::<Vec<_>>(), [2]);
    assert_eq!(nic.read(MEMORY_ERRORS)?, 2);
    Ok(())
}

#[test]
fn the_peer_of_an_evicted_qp_is_still_checked() -> Result<()> {
    let (mut nic, _) = with_older_line()?;
    RIVALS.into_iter().try_for_each(|qp| nic.sent(qp, 0))?;
    let stranger = Connection { peer_ip: [10, 9, 9, 9].into(), ..connection(0) };
    for to in [stranger, connection(0), connection(1), connection(QPS as u32)] {
        nic.receive(&marked(&to))?;
    }
    assert_eq!(
        [nic.read(MARKS_WRONG_PEER)?, nic.read(MARKS_ANSWERED)?, nic.read(MARKS_UNKNOWN_QP)?],
        [1, 1, 2]
    );
    Ok(())
}

#[test]
fn marks_that_outrun_the_misses_are_shed_or_wait_as_the_policy_says_and_are_counted() -> Result<()> {
    for (policy, sheds) in [(Overload::Drop, true), (Overload::Defer, false)] {
        let mut bench = FullBench::new(small(512), paper(&[(CNP_OVERLOAD, policy as u64)]))?;
        (0..QPS as u32).try_for_each(|qp| bench.start(&connection(qp)))?;
        (0..300).for_each(|mark| bench.receive(marked(&connection(mark % QPS as u32))));
        bench.audit()?;
        let (shed, overrun) = (bench.read(MARKS_SHED)?, bench.read(MARKS_OVERRUN)?);
        assert!((shed > 0) == sheds && (sheds || overrun > 0), "{policy:?}: {shed} shed, {overrun} overrun");
    }
    Ok(())
}
