//! Random traffic with time running freely, which the benches check on every clock.

use crate::support::{WIDTHS, build};
use anyhow::{Context, Result};
use rnic_cc::ports::Cause;
use rnic_cc::{Build, Role};
use rnic_cc_testbench::bench::{EventBench, FullBench};
use rnic_cc_testbench::{random, stimulus};
use std::ops::Range;

const SIZES: [u32; 5] = [2, 4, 16, 64, 1_024];
const CLOCKS: u64 = 50_000;

fn soak_event_core(seeds: Range<u64>) -> Result<()> {
    let mut passes = [0; Cause::ALL.len()];
    for (seed, qps) in seeds.zip(SIZES.into_iter().cycle()) {
        let mut bench = EventBench::new(build(qps, 64), random::parameters(&mut random::seeded(seed)))?;
        stimulus::exercise_event(&mut bench, seed, CLOCKS)
            .with_context(|| format!("seed {seed}, {qps} QPs"))?;
        passes.iter_mut().zip(bench.world.checker.passes).for_each(|(sum, count)| *sum += count);
    }
    assert!(passes.iter().all(|&count| count > 100), "passes by cause: {passes:?}");
    Ok(())
}

fn soak_full_core(seeds: Range<u64>) -> Result<()> {
    for ((seed, qps), width) in seeds.zip(SIZES.into_iter().cycle()).zip(WIDTHS.into_iter().cycle()) {
        let mut bench = FullBench::new(build(qps, width), random::parameters(&mut random::seeded(seed)))?;
        stimulus::exercise_full(&mut bench, seed, CLOCKS)
            .with_context(|| format!("seed {seed}, {qps} QPs, {width} bits"))?;
    }
    Ok(())
}

#[test]
fn event_core_follows_the_model_through_collisions_stalls_and_resets() -> Result<()> {
    soak_event_core(0..20)
}

#[test]
fn full_core_follows_the_model_through_bad_frames_stalls_writes_and_resets() -> Result<()> {
    soak_full_core(0..10)
}

#[test]
fn other_widths_roles_and_shared_addresses_follow_the_model() -> Result<()> {
    let others = [
        build(64, 64).with_addresses(13)?,
        build(16, 512).with_role(Role::Sender)?,
        Build::cached(256, 256, 8)?,
        Build::cached(256, 64, 8)?.with_role(Role::Sender)?,
        Build::cached(256, 128, 8)?.with_role(Role::Receiver)?,
    ];
    for (seed, build) in (0..).zip(stimulus::optional_builds()?.into_iter().chain(others)) {
        let mut bench = FullBench::new(build, random::parameters(&mut random::seeded(seed)))?;
        stimulus::exercise_full(&mut bench, seed, CLOCKS).with_context(|| format!("{build:?}"))?;
    }
    Ok(())
}

#[test]
#[ignore = "takes minutes"]
fn event_core_follows_the_model_for_ten_million_clocks() -> Result<()> {
    soak_event_core(100..300)
}

#[test]
#[ignore = "takes minutes"]
fn full_core_follows_the_model_for_ten_million_clocks() -> Result<()> {
    soak_full_core(100..300)
}
