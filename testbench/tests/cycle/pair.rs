//! The RTL and the model side by side, on a seeded random stream.

use crate::support::{build, connection, drained};
use anyhow::{Result, ensure};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rnic_cc::Build;
use rnic_cc::ports::Cause;
use rnic_cc::registers::{Parameters, Setup};
use rnic_cc_frames::frame;
use rnic_cc_model::ModelNic;
use rnic_cc_model::hint::Hint;
use rnic_cc_model::nic::{Connection, Effect, MarkCounts, Nic};
use rnic_cc_testbench::random::{self, pick, spread};
use std::collections::BTreeSet;

/// The rows of a core without a cache.
pub const QPS: u32 = 8;

/// Gives the RTL and the model the same calls, and compares them after each.
pub struct Pair<N> {
    pub rtl: N,
    pub model: ModelNic,
    builds_frames: bool,
    rng: ChaCha8Rng,
    pub now_ns: u64,
    /// The QP that owns each row, or last did.
    connections: Vec<Connection>,
    pub causes: BTreeSet<Cause>,
    /// The RTL has a cache, so a QPN with other high bits is past its last.
    cached: bool,
    /// Which outputs are compared.
    pub compared: fn(&Effect) -> bool,
    /// No two calls come at the same time.
    pub spaced: bool,
    /// The build has rate hints, so marks have any size and CNPs any hint.
    hints: bool,
    pub hinted_cnps: u32,
}

impl<N: Nic> Pair<N> {
    pub fn with_table(rtl: N, parameters: Parameters, builds_frames: bool, seed: u64) -> Self {
        Self { cached: false, ..Self::with_cache(rtl, build(QPS, 64), parameters, builds_frames, seed) }
    }

    /// Every QP of `model`, which the RTL has as many of, is in use.
    pub fn with_cache(rtl: N, model: Build, parameters: Parameters, builds_frames: bool, seed: u64) -> Self {
        Self {
            rtl,
            model: ModelNic::new(model, parameters),
            builds_frames,
            rng: random::seeded(seed),
            now_ns: 0,
            connections: (0..model.qps() as u32).map(connection).collect(),
            causes: BTreeSet::new(),
            cached: true,
            compared: |_| true,
            spaced: false,
            hints: model.hints(),
            hinted_cnps: 0,
        }
    }

    pub fn both(&mut self, what: &str, call: impl Fn(&mut dyn Nic) -> Result<()>) -> Result<()> {
        self.try_both(what, call).map(drop)
    }

    /// Whether the call succeeded.
    fn try_both(&mut self, what: &str, call: impl Fn(&mut dyn Nic) -> Result<()>) -> Result<bool> {
        let place = format!("{what} at {} ns", self.now_ns);
        let results = [call(&mut self.rtl), call(&mut self.model)].map(|r| r.map_err(|e| e.to_string()));
        ensure!(results[0] == results[1], "{place}: the RTL and the model give {results:?}");
        let [outputs, mut expected] =
            [drained(&mut self.rtl), drained(&mut self.model)].map(|mut outputs| {
                outputs.retain(|output| (self.compared)(&output.effect));
                outputs
            });
        for output in &mut expected {
            match &mut output.effect {
                Effect::Rate(change) => drop(self.causes.insert(change.cause)),
                Effect::Cnp(frame) if self.builds_frames => {
                    let hint = Hint::of(frame);
                    self.hinted_cnps += u32::from(hint.share_kbps().is_some());
                    *frame = frame::hinted_cnp_from(
                        &self.connections[output.qp as usize % self.connections.len()],
                        &Setup::at_reset(),
                        hint,
                    );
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

    pub fn wait(&mut self, ns: u64) -> Result<()> {
        self.now_ns += ns;
        let now_ns = self.now_ns;
        self.both("advance", |nic| nic.advance(now_ns))
    }

    fn start(&mut self, qp: u32) -> Result<()> {
        let connection = random::connection(&mut self.rng, qp);
        if self.try_both("start", |nic| nic.start(&connection))? {
            let row = qp as usize % self.connections.len();
            self.connections[row] = connection;
        }
        Ok(())
    }

    /// `events` random calls, `marks` in 16 of them marks, with gaps of up to `gap_ns`.
    pub fn stream(&mut self, events: usize, marks: u32, gap_ns: u64) -> Result<MarkCounts> {
        let qps = self.connections.len() as u32;
        (0..qps).try_for_each(|row| self.start(self.connections[row as usize].qp))?;
        for _ in 0..events {
            if self.rng.random() || self.spaced {
                let ns = spread(&mut self.rng, 1, gap_ns);
                self.wait(ns)?;
            }
            let rng = &mut self.rng;
            let owner = self.connections[rng.random_range(0..qps) as usize].qp;
            let stranger = owner ^ (rng.random_range(1..(1 << 24) / qps) * qps);
            let qp = if rng.random_ratio(1, 20) { stranger } else { owner };
            let (bytes, successor) =
                (random::bytes(rng), pick(rng, &[owner, if self.cached { owner } else { stranger }]));
            let (udp_bytes, tail) = match self.hints {
                true => (
                    spread(rng, 24, 4_120) as u16,
                    Hint(rng.random::<u16>() * u16::from(rng.random_ratio(1, 2))).tail(),
                ),
                false => (24, Vec::new()),
            };
            match (rng.random_ratio(marks, 16), rng.random_range(0..48)) {
                (true, _) => self.both("mark", |nic| nic.marked_packet(qp, udp_bytes))?,
                (_, 0) => self.both("fail", |nic| nic.fail(qp))?,
                (_, 1..=3) => {
                    self.both("reset", |nic| nic.reset(qp))?;
                    self.start(successor)?
                }
                (_, 4..=11) => self.both("CNP", |nic| nic.notified(qp, &tail))?,
                _ => self.both("sent", |nic| nic.sent(qp, bytes))?,
            }
        }
        let (counts, expected) = (self.rtl.mark_counts()?, self.model.mark_counts()?);
        ensure!(counts == expected, "the RTL counts {counts:?}, and the model {expected:?}");
        Ok(counts)
    }
}
