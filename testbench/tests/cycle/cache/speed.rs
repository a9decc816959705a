//! What hits and misses take, in clocks.

use super::*;
use rand::Rng;
use rnic_cc::ports::Cause;
use rnic_cc::timing::*;
use rnic_cc_model::nic::Nic;
use rnic_cc_testbench::devices::event_driver;
use rnic_cc_testbench::random;

/// From a report of no bytes to its permit.
fn permit_clocks(bench: &mut EventBench, qp: u32) -> Result<u64> {
    bench.settle()?;
    bench.permits.clear();
    let start = bench.world.clock;
    bench.sent(qp, 0);
    bench.run_until("permit", |bench| bench.permits.iter().any(|permit| permit.what == qp))?;
    Ok(bench.world.clock - start)
}

#[test]
fn hits_go_one_a_clock_while_several_misses_are_outstanding() -> Result<()> {
    let mut bench = bench(&[], 2_000)?;
    let start = bench.world.clock;
    (0..10).for_each(|qp| bench.sent(qp, 0));
    (0..1_000).for_each(|event| bench.sent(24 + event % 8, 0));
    bench.permits.clear();
    bench.flush()?;
    assert!(bench.world.clock - start < 1_020 && bench.permits.iter().all(|permit| permit.what >= 24));
    assert_eq!(bench.memory.borrow().most_reads, 10);
    bench.settle()
}

#[test]
fn the_events_of_a_missing_qp_keep_their_order() -> Result<()> {
    let mut bench = bench(&[], 300)?;
    bench.passes.clear();
    // Bytes are charged at the rate before their pass, so one that overtook the CNP would cost half.
    bench.cnp(0);
    bench.run(20)?;
    (1..6).for_each(|qp| bench.sent(qp, 0));
    bench.sent(0, 100);
    bench.run(20)?;
    bench.order(rnic_cc::ports::Operation::Fail, 0)?;
    let passes = bench.passes.iter().map(|pass| pass.what).filter(|pass| pass.qp == 0);
    let work: Vec<_> =
        passes.filter(|pass| pass.cnp || pass.sent).map(|pass| (pass.cause, pass.bytes.get())).collect();
    assert!(work == [(Cause::Cut, 0), (Cause::None, 100)] || work == [(Cause::Cut, 100)], "{work:?}");
    Ok(())
}

#[test]
fn nine_hits_in_ten_at_200_ns_keep_half_an_event_a_clock() -> Result<()> {
    let mut bench = EventBench::new(Build::cached(1_024, 64, 128)?, paper(&[]))?;
    bench.memory.borrow_mut().set_latency(32);
    bench.start((0..256).rev())?;
    bench.settle()?;
    let (rng, start, before) = (&mut random::seeded(1), bench.world.clock, bench.ports.tallies.misses);
    for event in 0..5_000 {
        bench.sent(if event % 10 == 0 { 32 + (event / 10 + 96) % 224 } else { rng.random_range(0..32) }, 0);
    }
    bench.flush()?;
    let clocks = bench.world.clock - start;
    bench.settle()?;
    assert!(bench.ports.tallies.misses - before >= 500 && clocks <= 10_000, "{clocks} clocks");
    Ok(())
}

#[test]
fn the_fabric_simulator_charges_what_the_rtl_takes() -> Result<()> {
    const LATENCY: u64 = 32;
    let mut bench = bench(&[], LATENCY)?;
    let (miss, hit) = (permit_clocks(&mut bench, 0)?, permit_clocks(&mut bench, 0)?);
    let mut measured = vec![miss - hit - LATENCY];

    bench.settle()?;
    bench.permits.clear();
    (1..17).for_each(|qp| bench.sent(qp, 0));
    bench.settle()?;
    measured.push((bench.permits[15].clock - bench.permits[0].clock) / 15);

    // Two QPs of different blocks owe 50 µs, and are pushed out.
    bench.skip(20_000)?;
    bench.clock_ps = 0;
    [0, 16].into_iter().for_each(|qp| bench.sent(qp, 62_500));
    RIVALS.into_iter().try_for_each(|qp| permit_clocks(&mut bench, qp + 16).map(drop))?;
    bench.settle()?;
    bench.permits.clear();
    let due = bench.world.clock;
    bench.skip(50_000)?;
    let scan = bench.permits[1].clock - bench.permits[0].clock;
    measured.push(scan - LATENCY - block_qps(small(64)) as u64);
    measured.push(bench.permits[0].clock - due - scan - hit - LATENCY);

    let mut forgetting = event_driver(Build::cached_without_memory(QPS, 8)?, paper(&[]))?;
    let [miss, hit] = [(); 2].map(|()| {
        let start = forgetting.clocks();
        forgetting.sent(0, 0).map(|()| forgetting.clocks() - start)
    });
    measured.push(miss? - hit?);
    let charged = [MISS_CLOCKS, MISS_INTERVAL_CLOCKS, SCAN_CLOCKS, WAKE_CLOCKS, MISS_CLOCKS_WITHOUT_MEMORY];
    assert!(measured.iter().zip(charged).all(|(own, charged)| own.abs_diff(charged) <= 2), "{measured:?}");
    Ok(())
}
