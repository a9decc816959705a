//! A cache changes no context, and holds the QPs that the model's does.

use super::*;
use crate::pair::Pair;
use crate::support::{WIDTHS, build, connection, drained};
use anyhow::Context;
use rand::Rng;
use rnic_cc::Profile;
use rnic_cc::ports::{Cause, Eviction, Overload, Trace};
use rnic_cc::registers::*;
use rnic_cc_cosim::driver::memory::attach;
use rnic_cc_cosim::driver::{EventDriver, FullDriver};
use rnic_cc_model::ModelNic;
use rnic_cc_model::nic::{Connection, Effect, Nic};
use rnic_cc_testbench::bench::FullBench;
use rnic_cc_testbench::devices::{self, event_driver, full_driver};
use rnic_cc_testbench::sdram::Sdram;
use rnic_cc_testbench::{random, stimulus};

/// With no slack, an evicted QP comes back for each step of its timer, so even the times agree.
fn beside_table<N: Nic>(mut rtl: N, parameters: Parameters, frames: bool, policy: u64) -> Result<Pair<N>> {
    rtl.configure_cache(settings(&[(CACHE_SLACK_NS, 0), (CACHE_EVICTION, policy)]))?;
    let mut pair = Pair::with_cache(rtl, build(QPS as u32, 64), parameters, frames, policy);
    pair.compared = |effect| !matches!(effect, Effect::Miss { .. });
    Ok(pair)
}

#[test]
fn every_output_equals_that_of_a_core_without_a_cache() -> Result<()> {
    for (&profile, policy) in Profile::ALL.iter().zip((0..3).cycle()) {
        let mut parameters = profile.parameters();
        parameters.set(CNP_INTERVAL_NS, 1)?;
        parameters.set(CNP_HINT, 0)?;
        let mut pair = beside_table(event_driver(small(64), parameters)?, parameters, false, policy)?;
        pair.stream(1_000, 4, 5_000).context(profile.name())?;
        assert!(pair.rtl.cache_counts().misses > 700 && pair.causes.contains(&Cause::Cut));
    }
    for width in WIDTHS {
        let parameters = paper(&[(CNP_INTERVAL_NS, 1)]);
        beside_table(full_driver(small(width), parameters)?, parameters, true, 0)?.stream(500, 6, 5_000)?;
    }
    Ok(())
}

#[test]
fn windows_and_places_in_the_queues_outlast_an_eviction() -> Result<()> {
    for policy in [Overload::Drop, Overload::Defer, Overload::Prefer, Overload::Focus] {
        let overloaded =
            [(CNP_WINDOW_NS, 3_000), (CNP_INTERVAL_NS, 1_000), (CNP_QUEUE_DEPTH, 4), (PREFER_MARKS, 2)];
        let parameters = paper(&[&overloaded[..], &[(CNP_OVERLOAD, policy as u64)]].concat());
        let mut pair = beside_table(event_driver(small(64), parameters)?, parameters, false, 0)?;
        let counts = pair.stream(1_000, 14, 1_500).with_context(|| format!("{policy:?}"))?;
        assert!(counts.answered > 30 && counts.merged > 30, "{policy:?} was not overloaded: {counts:?}");
    }
    Ok(())
}

#[test]
fn cnps_wait_while_the_queue_of_windows_is_full() -> Result<()> {
    const MARKED: u32 = 1_020;
    const MOST_WINDOWS: usize = 1_008;
    let (build, parameters) = (Build::cached(1_024, 64, 8)?, paper(&[]));
    let cores: [&mut dyn Nic; 2] =
        [&mut event_driver(build, parameters)?, &mut ModelNic::new(build, parameters)];
    for core in cores {
        for qp in 0..MARKED {
            core.start(&connection(qp))?;
            core.marked(qp)?;
        }
        core.advance(50_000)?;
        let cnps = std::iter::from_fn(|| core.next_output())
            .filter(|output| matches!(output.effect, Effect::Cnp(_)));
        let times_ns: Vec<_> = cnps.map(|output| output.at_ns).collect();
        assert_eq!(times_ns, [vec![0; MOST_WINDOWS], vec![50_000; MARKED as usize - MOST_WINDOWS]].concat());
    }
    Ok(())
}

#[test]
fn an_sdram_chip_behind_its_controller_serves_as_the_memory() -> Result<()> {
    let parameters = paper(&[(CNP_INTERVAL_NS, 1)]);
    let device = attach(devices::full(small(64))?, small(64), Sdram::default());
    let mut pair =
        beside_table(FullDriver::with_device(device, small(64), parameters)?, parameters, true, 0)?;
    let counts = pair.stream(100, 4, 2_000)?;
    assert!(pair.rtl.cache_counts().misses > 80 && counts.answered > 5, "{counts:?}");
    Ok(())
}

#[test]
fn a_qp_comes_back_with_the_recovery_that_it_missed() -> Result<()> {
    let parameters = paper(&[(INCREASE_BYTES, 20_000)]);
    let mut cores = [event_driver(small(64), parameters)?, event_driver(build(QPS as u32, 64), parameters)?];
    let (rng, mut now_ns, mut caught_up) = (&mut random::seeded(1), 0, 0);
    cores.iter_mut().try_for_each(|core| (0..QPS as u32).try_for_each(|qp| core.start(&connection(qp))))?;
    for _ in 0..400 {
        now_ns += rng.random_range(0..30_000);
        let (qp, cut, bytes) = (rng.random_range(0..QPS as u32), rng.random_ratio(1, 3), random::bytes(rng));
        let [cached, table] = cores.each_mut().map(|core: &mut EventDriver| -> Result<_> {
            core.advance(now_ns)?;
            let permits = drained(core).into_iter().filter(|output| output.effect == Effect::Permit);
            let permits: Vec<_> = permits.collect();
            if cut { core.notified(qp, &[]) } else { core.sent(qp, bytes) }?;
            let steps =
                drained(core).iter().filter(|output| matches!(output.effect, Effect::Rate(_))).count();
            let report = core.report(qp)?;
            // A time that is not valid may be anything.
            let timer = report.timer.valid.then_some(report.timer.ns);
            Ok((steps, (permits, timer, Trace { timer: Default::default(), ..report })))
        });
        let (cached, table) = (cached?, table?);
        assert_eq!(cached.1, table.1, "QP {qp} at {now_ns} ns");
        caught_up += cached.0 - table.0;
    }
    assert!(caught_up > 500, "{caught_up}");
    Ok(())
}

#[test]
fn the_same_qps_miss_as_in_the_model_under_each_policy_with_memory_and_without() -> Result<()> {
    let parameters = paper(&[(CNP_INTERVAL_NS, 1)]);
    for build in [small(64), Build::cached_without_memory(QPS, 8)?] {
        for &policy in Eviction::ALL {
            let mut pair = Pair::with_cache(event_driver(build, parameters)?, build, parameters, false, 3);
            let settings = settings(&[(CACHE_EVICTION, policy as u64), (CACHE_PIN_DSCP, 56)]);
            pair.spaced = true;
            pair.both("configure", |nic| nic.configure_cache(settings))?;
            pair.stream(1_000, 3, 20_000).with_context(|| format!("{policy:?} in {build:?}"))?;
            assert_eq!(pair.rtl.cache_counts(), pair.model.cache_counts());
        }
    }
    Ok(())
}

/// Whether QP 0, once it has been used this often, is still in after four others of its set came three times each.
fn survives(policy: Eviction, uses: usize, traffic_class: u8) -> Result<bool> {
    let mut nic = event_driver(small(64), paper(&[]))?;
    nic.configure_cache(settings(&[(CACHE_EVICTION, policy as u64), (CACHE_PIN_DSCP, 40)]))?;
    nic.start(&Connection { traffic_class, ..connection(0) })?;
    (0..uses).try_for_each(|_| nic.sent(0, 0))?;
    RIVALS.into_iter().try_for_each(|qp| nic.start(&connection(qp)))?;
    let before = nic.cache_counts().misses;
    nic.sent(0, 0)?;
    Ok(nic.cache_counts().misses == before)
}

#[test]
fn lru_gives_up_the_oldest_lfu_the_least_used_and_neither_a_pinned_qp() -> Result<()> {
    assert!(!survives(Eviction::Lru, 5, 39 << 2)? && survives(Eviction::Lru, 0, 40 << 2)?);
    assert!(!survives(Eviction::Lfu, 0, 39 << 2)? && survives(Eviction::Lfu, 1, 39 << 2)?);
    Ok(())
}

#[test]
fn without_memory_an_evicted_qp_is_told_to_go_on_at_line_rate() -> Result<()> {
    let mut nic = event_driver(Build::cached_without_memory(QPS, 8)?, paper(&[]))?;
    nic.start(&connection(0))?;
    nic.notified(0, &[])?;
    nic.sent(0, 9_000)?;
    drained(&mut nic);
    RIVALS.into_iter().try_for_each(|qp| nic.sent(qp, 0))?;
    let told: Vec<_> =
        drained(&mut nic).into_iter().filter(|output| output.qp == 0).map(|output| output.effect).collect();
    assert!(
        matches!(told[..], [Effect::Rate(change), Effect::Permit] if change.rate_kbps == 10_000_000),
        "{told:?}"
    );
    assert_eq!(nic.report(0)?.rate_kbps, 10_000_000);
    Ok(())
}

#[test]
fn random_traffic_in_running_time_follows_the_model() -> Result<()> {
    for (seed, build) in
        (0..).zip([Build::cached(256, 64, 8)?, Build::cached(256, 512, 8)?, Build::cached(1 << 20, 64, 64)?])
    {
        let parameters = random::parameters(&mut random::seeded(seed));
        stimulus::exercise_event(&mut EventBench::new(build, parameters)?, seed, 60_000)?;
        stimulus::exercise_full(&mut FullBench::new(build, parameters)?, seed, 60_000)?;
    }
    Ok(())
}

#[test]
fn a_million_qps_take_memory_only_for_those_in_use() -> Result<()> {
    let mut bench = EventBench::new(Build::cached(1 << 20, 64, 1_024)?, paper(&[]))?;
    // They are all in the last set.
    let qps: Vec<_> = (1..=8).map(|high| high * (1 << 17) - 1).collect();
    bench.start(qps.iter().copied())?;
    qps.iter().for_each(|&qp| bench.sent(qp, 60_000));
    bench.run_until("permits", |bench| bench.permits.len() == 16)?;
    bench.settle()?;
    assert_eq!(bench.memory.borrow().words.len(), 8 * WORDS_PER_QP);
    Ok(())
}
