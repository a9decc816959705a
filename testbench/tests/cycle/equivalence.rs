//! Both tops against the bit-exact model, output by output, on seeded random streams.

use crate::pair::{Pair, QPS};
use crate::support::{WIDTHS, build, paper};
use anyhow::{Context, Result};
use rnic_cc::Profile;
use rnic_cc::ports::{Cause, Overload};
use rnic_cc::registers::*;
use rnic_cc_model::nic::Nic;
use rnic_cc_testbench::devices::{event_driver, full_driver};
use rnic_cc_testbench::random;
use std::collections::BTreeSet;

const WRAP_NS: u64 = 1 << 32;

fn event_pair(parameters: Parameters, seed: u64) -> Result<Pair<impl Nic>> {
    Ok(Pair::with_table(event_driver(build(QPS, 64), parameters)?, parameters, false, seed))
}

fn full_pair(width: usize, parameters: Parameters, seed: u64) -> Result<Pair<impl Nic>> {
    Ok(Pair::with_table(full_driver(build(QPS, width), parameters)?, parameters, true, seed))
}

#[test]
fn both_tops_equal_the_model_under_each_profile() -> Result<()> {
    for (&profile, width) in Profile::ALL.iter().zip(WIDTHS.into_iter().cycle()) {
        // With no service interval, the order of CNPs that fall due together is not defined.
        let mut parameters = profile.parameters();
        parameters.set(CNP_INTERVAL_NS, 1)?;
        parameters.set(CNP_HINT, 0)?;
        let mut pair = event_pair(parameters, 1)?;
        pair.stream(3_000, 4, 100_000).context(profile.name())?;
        assert!(pair.causes.contains(&Cause::Cut) && pair.causes.contains(&Cause::Additive));
        let counts = full_pair(width, parameters, 2)?.stream(1_000, 4, 100_000).context(profile.name())?;
        assert!(counts.answered > 10);
    }
    Ok(())
}

#[test]
fn event_core_equals_the_model_with_random_parameters_across_the_wrap() -> Result<()> {
    let mut causes = BTreeSet::new();
    for seed in 0..48 {
        let parameters = random::parameters(&mut random::seeded(seed));
        let mut pair = event_pair(parameters, seed)?;
        pair.wait(WRAP_NS - 30_000)?;
        pair.stream(350, 4, 15_000).with_context(|| format!("seed {seed}, {parameters:?}"))?;
        assert!(pair.now_ns > WRAP_NS);
        causes.append(&mut pair.causes);
    }
    assert_eq!(Vec::from_iter(causes), Cause::ALL[1..]);
    Ok(())
}

#[test]
fn full_core_equals_the_model_with_random_parameters_across_the_wrap() -> Result<()> {
    for (seed, width) in (100..112).zip(WIDTHS.into_iter().cycle()) {
        let parameters = random::parameters(&mut random::seeded(seed));
        let mut pair = full_pair(width, parameters, seed)?;
        pair.wait(WRAP_NS - 30_000)?;
        pair.stream(200, 4, 15_000).with_context(|| format!("seed {seed}, {parameters:?}"))?;
        assert!(pair.now_ns > WRAP_NS);
    }
    Ok(())
}

#[test]
fn every_overload_policy_equals_the_model() -> Result<()> {
    for &policy in Overload::ALL {
        let parameters = paper(&[
            (CNP_OVERLOAD, policy as u64),
            (CNP_WINDOW_NS, 3_000),
            (CNP_INTERVAL_NS, 1_000),
            (CNP_QUEUE_DEPTH, 4),
            (PREFER_MARKS, 5),
            (PREFER_DSCP, 56),
        ]);
        let counts =
            event_pair(parameters, 3)?.stream(3_000, 14, 1_500).with_context(|| format!("{policy:?}"))?;
        assert!(counts.answered > 30 && counts.merged > 30, "{policy:?} was not overloaded: {counts:?}");
        full_pair(64, parameters, 4)?.stream(1_000, 14, 1_500).with_context(|| format!("{policy:?}"))?;
    }
    Ok(())
}

#[test]
fn qps_that_sleep_across_wraps_equal_the_model() -> Result<()> {
    let quick = [(ADDITIVE_STEP_KBPS, 4_000_000), (CNP_INTERVAL_NS, 700), (CUT_HOLDOFF_NS, 5_000)];
    for alpha in
        [[(ALPHA_PERIOD_NS, 257), (ALPHA_SAMPLED, 1)], [(ALPHA_PERIOD_NS, 200_000), (ALPHA_GAIN, 64)]]
    {
        let mut pair = event_pair(paper(&[&quick[..], &alpha].concat()), 5)?;
        for sleep_ns in [WRAP_NS / 16, WRAP_NS / 2 + 9, WRAP_NS - 100, WRAP_NS, 3_600_000_000_000] {
            pair.stream(50, 6, 2_000)?;
            pair.wait(sleep_ns)?;
        }
        pair.stream(50, 6, 2_000)?;
    }
    Ok(())
}

#[test]
fn parameters_change_under_running_qps_as_in_the_model() -> Result<()> {
    let rng = &mut random::seeded(6);
    let first = random::parameters(rng);
    let mut pair = Pair::with_table(event_driver(build(QPS, 64), first)?, first, false, 6);
    for _ in 0..6 {
        pair.stream(100, 4, 15_000)?;
        let mut parameters = random::parameters(rng);
        parameters.line_rate_kbps = first.line_rate_kbps;
        parameters.min_rate_kbps = first.min_rate_kbps;
        parameters.first_cut_rate_kbps = first.first_cut_rate_kbps;
        // A byte counter that is already past a lower threshold waits for its QP's next pass.
        parameters.increase_bytes = first.increase_bytes;
        pair.rtl.configure(parameters)?;
        pair.model.configure(parameters);
    }
    pair.stream(100, 4, 15_000).map(drop)
}
