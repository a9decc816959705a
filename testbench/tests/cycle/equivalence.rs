//! Both tops against the bit-exact model, output by output, on seeded random streams.

use crate::support::{WIDTHS, build, connection, drained, paper};
use anyhow::{Context, Result, ensure};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rnic_cc::Profile;
use rnic_cc::ports::{Cause, Overload};
use rnic_cc::registers::*;
use rnic_cc_sim::frame;
use rnic_cc_sim::model::ModelNic;
use rnic_cc_sim::nic::{Connection, Effect, MarkCounts, Nic};
use rnic_cc_testbench::devices::{event_driver, full_driver};
use rnic_cc_testbench::random::{self, pick, spread};
use std::collections::BTreeSet;

const QPS: u32 = 8;
const WRAP_NS: u64 = 1 << 32;

/// Gives the RTL and the model the same calls, and compares them after each.
struct Pair<N> {
    rtl: N,
    model: ModelNic,
    builds_frames: bool,
    rng: ChaCha8Rng,
    now_ns: u64,
    /// The QP that owns each row, or last did.
    connections: Vec<Connection>,
    causes: BTreeSet<Cause>,
}

impl<N: Nic> Pair<N> {
    fn new(rtl: N, parameters: Parameters, builds_frames: bool, seed: u64) -> Self {
        let model = ModelNic::new(build(QPS, 64), parameters);
        let (rng, connections) = (random::seeded(seed), (0..QPS).map(connection).collect());
        Self { rtl, model, builds_frames, rng, now_ns: 0, connections, causes: BTreeSet::new() }
    }

    fn both(&mut self, what: &str, call: impl Fn(&mut dyn Nic) -> Result<()>) -> Result<()> {
        self.try_both(what, call).map(drop)
    }

    /// Whether the call succeeded.
    fn try_both(&mut self, what: &str, call: impl Fn(&mut dyn Nic) -> Result<()>) -> Result<bool> {
        let place = format!("{what} at {} ns", self.now_ns);
        let results = [call(&mut self.rtl), call(&mut self.model)].map(|r| r.map_err(|e| e.to_string()));
        ensure!(results[0] == results[1], "{place}: the RTL and the model give {results:?}");
        let (outputs, mut expected) = (drained(&mut self.rtl), drained(&mut self.model));
        for output in &mut expected {
            match &mut output.effect {
                Effect::Rate(change) => drop(self.causes.insert(change.cause)),
                Effect::Cnp(frame) if self.builds_frames => {
                    *frame =
                        frame::cnp_from(&self.connections[(output.qp % QPS) as usize], &Setup::at_reset());
                }
                _ => {}
            }
        }
        for index in 0..outputs.len().max(expected.len()) {
            let (output, expected) = (outputs.get(index), expected.get(index));
            ensure!(output == expected, "{place}: the RTL gives\n{output:?}, and the model\n{expected:?}");
        }
        Ok(results[0].is_ok())
    }

    fn wait(&mut self, ns: u64) -> Result<()> {
        self.now_ns += ns;
        let now_ns = self.now_ns;
        self.both("advance", |nic| nic.advance(now_ns))
    }

    fn start(&mut self, qp: u32) -> Result<()> {
        let connection = random::connection(&mut self.rng, qp);
        if self.try_both("start", |nic| nic.start(&connection))? {
            self.connections[(qp % QPS) as usize] = connection;
        }
        Ok(())
    }

    /// `events` random calls, `marks` in 16 of them marks, with gaps of up to `gap_ns`.
    fn stream(&mut self, events: usize, marks: u32, gap_ns: u64) -> Result<MarkCounts> {
        (0..QPS).try_for_each(|row| self.start(self.connections[row as usize].qp))?;
        for _ in 0..events {
            if self.rng.random() {
                let ns = spread(&mut self.rng, 1, gap_ns);
                self.wait(ns)?;
            }
            let rng = &mut self.rng;
            let owner = self.connections[rng.random_range(0..QPS) as usize].qp;
            let stranger = owner ^ (rng.random_range(1..(1 << 24) / QPS) * QPS);
            let qp = if rng.random_ratio(1, 20) { stranger } else { owner };
            let (bytes, successor) = (random::bytes(rng), pick(rng, &[owner, stranger]));
            match (rng.random_ratio(marks, 16), rng.random_range(0..48)) {
                (true, _) => self.both("mark", |nic| nic.marked(qp))?,
                (_, 0) => self.both("fail", |nic| nic.fail(qp))?,
                (_, 1..=3) => {
                    self.both("reset", |nic| nic.reset(qp))?;
                    self.start(successor)?
                }
                (_, 4..=11) => self.both("CNP", |nic| nic.notified(qp, &[]))?,
                _ => self.both("sent", |nic| nic.sent(qp, bytes))?,
            }
        }
        let (counts, expected) = (self.rtl.mark_counts()?, self.model.mark_counts()?);
        ensure!(counts == expected, "the RTL counts {counts:?}, and the model {expected:?}");
        Ok(counts)
    }
}

fn event_pair(parameters: Parameters, seed: u64) -> Result<Pair<impl Nic>> {
    Ok(Pair::new(event_driver(build(QPS, 64), parameters)?, parameters, false, seed))
}

fn full_pair(width: usize, parameters: Parameters, seed: u64) -> Result<Pair<impl Nic>> {
    Ok(Pair::new(full_driver(build(QPS, width), parameters)?, parameters, true, seed))
}

#[test]
fn both_tops_equal_the_model_under_each_profile() -> Result<()> {
    for (&profile, width) in Profile::ALL.iter().zip(WIDTHS.into_iter().cycle()) {
        // With no service interval, the order of CNPs that fall due together is not defined.
        let mut parameters = profile.parameters();
        parameters.set(CNP_INTERVAL_NS, 1)?;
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
    let mut pair = Pair::new(event_driver(build(QPS, 64), first)?, first, false, 6);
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
