//! Random traffic on the exported Verilog in Verilator, held against the model on every clock.

use crate::verilator::{build, cached, model};
use anyhow::{Context, Result};
use rnic_cc::Build;
use rnic_cc::export::Top;
use rnic_cc::ports::{Cause, Verdict};
use rnic_cc_cosim::driver::pins::{
    AnyDevice, CoreOutputs, Device, EventInputs, EventOutputs, FullInputs, FullOutputs, Pins,
};
use rnic_cc_testbench::bench::{EventBench, FullBench};
use rnic_cc_testbench::{random, stimulus};
use std::cell::RefCell;
use std::env::{self, VarError};
use std::rc::Rc;

/// The least total of the three cores without a cache, unless `RNIC_CC_SOAK_CLOCKS` says otherwise.
const CLOCKS: u64 = 2_000_000;
/// Each seed starts from power-up, so a failure can be repeated without the clocks before it.
const CLOCKS_A_SEED: u64 = 200_000;

/// What was seen on the pins.
#[derive(Debug, Default)]
struct Counts {
    clocks: u64,
    resets: u64,
    /// By `Cause`.
    passes: [u64; Cause::ALL.len()],
    /// By `Verdict`.
    frames: [u64; Verdict::ALL.len()],
    marks: u64,
    cnps_sent: u64,
    stalled_clocks: u64,
    register_writes: u64,
    evictions: u64,
}

/// Counts the ports that only one of the tops has, as an edge sees them.
type Count<I, O> = fn(&mut Counts, &I, &O);

struct Counted<I, O> {
    device: AnyDevice<I, O>,
    counts: Rc<RefCell<Counts>>,
    count: Count<I, O>,
    outputs: O,
}

impl<I: Pins, O: CoreOutputs> Device for Counted<I, O> {
    type Inputs = I;
    type Outputs = O;

    fn tick(&mut self, inputs: &I) -> &O {
        let counts = &mut *self.counts.borrow_mut();
        let before = std::mem::replace(&mut self.outputs, *self.device.tick(inputs));
        let status = before.status();
        counts.clocks += 1;
        if status.init_done {
            counts.resets += u64::from(!self.outputs.status().init_done);
            counts.passes[status.trace.cause as usize] += u64::from(status.trace.valid);
            counts.evictions += u64::from(status.cache.evicted.valid);
            (self.count)(counts, inputs, &before);
        }
        &self.outputs
    }
}

pub fn total_clocks() -> Result<u64> {
    match env::var("RNIC_CC_SOAK_CLOCKS") {
        Err(VarError::NotPresent) => Ok(CLOCKS),
        text => text?.parse().context("RNIC_CC_SOAK_CLOCKS is not a whole number"),
    }
}

/// Runs seed after seed until this top has had `percent` of the clocks.
fn soak<I: Pins, O: CoreOutputs>(
    (top, build, percent): (Top, Build, u64),
    count: Count<I, O>,
    exercise: impl Fn(AnyDevice<I, O>, u64) -> Result<()>,
) -> Result<Counts> {
    let total = total_clocks()?;
    let (model, counts) = (model(top, build)?, Rc::new(RefCell::new(Counts::default())));
    let (first_seed, mut seeds) = ((build.width() as u64) << 32, 0);
    while seeds < 2 || counts.borrow().clocks < total.div_ceil(100) * percent {
        let device =
            Counted { device: model.device(), counts: Rc::clone(&counts), count, outputs: O::default() };
        let seed = first_seed + seeds;
        exercise(Box::new(device), seed).with_context(|| format!("seed {seed:#x}"))?;
        seeds += 1;
    }
    let counts = counts.take();
    println!("{}: {seeds} seeds, {counts:?}", top.describe(build));
    assert!(
        counts
            .passes
            .iter()
            .chain([&counts.resets, &counts.marks, &counts.cnps_sent])
            .all(|&count| count > 0)
    );
    assert_eq!(counts.evictions > 0, build.cache().is_some());
    Ok(counts)
}

fn soak_full_core(build: Build, percent: u64) -> Result<()> {
    let count = |counts: &mut Counts, inputs: &FullInputs, outputs: &FullOutputs| {
        let FullOutputs { parsed, m_axis_cnp: port, .. } = outputs;
        counts.frames[parsed.verdict as usize] += u64::from(parsed.valid);
        counts.marks = counts.frames[Verdict::Marked as usize];
        counts.cnps_sent += u64::from(port.tvalid && port.tlast && inputs.m_axis_cnp_tready);
        counts.stalled_clocks += u64::from(port.tvalid && !inputs.m_axis_cnp_tready);
        counts.register_writes += u64::from(outputs.s_axil_out.bvalid && inputs.s_axil_in.bready);
    };
    let counts = soak((Top::Full, build, percent), count, |device, seed| {
        let parameters = random::parameters(&mut random::seeded(!seed));
        let mut bench = FullBench::with_device(device, build, parameters)?;
        stimulus::exercise_full(&mut bench, seed, CLOCKS_A_SEED)
    })?;
    assert!(
        counts.frames.iter().chain([&counts.stalled_clocks, &counts.register_writes]).all(|&count| count > 0)
    );
    Ok(())
}

fn soak_event_core(build: Build, percent: u64) -> Result<()> {
    let count = |counts: &mut Counts, _: &EventInputs, outputs: &EventOutputs| {
        counts.marks += u64::from(outputs.tally.mark_accepted || outputs.tally.mark_ignored);
        counts.cnps_sent += u64::from(outputs.notify.valid);
    };
    let exercise = |device, seed: u64| {
        let parameters = random::parameters(&mut random::seeded(!seed));
        let mut bench = EventBench::with_device(device, build, parameters)?;
        stimulus::exercise_event(&mut bench, seed, CLOCKS_A_SEED)
    };
    soak((Top::Event, build, percent), count, exercise).map(drop)
}

#[test]
fn event_core_follows_the_model_in_verilator() -> Result<()> {
    soak_event_core(build(64), 30)
}

#[test]
fn cached_cores_follow_the_model_in_verilator() -> Result<()> {
    soak_event_core(cached(64), 20)?;
    soak_full_core(cached(64), 20)
}

#[test]
fn full_core_at_64_bits_follows_the_model_in_verilator() -> Result<()> {
    soak_full_core(build(64), 50)
}

#[test]
fn full_core_at_512_bits_follows_the_model_in_verilator() -> Result<()> {
    soak_full_core(build(512), 20)
}

#[test]
fn full_core_with_shared_addresses_follows_the_model_in_verilator() -> Result<()> {
    let [shared, ..] = stimulus::optional_builds()?;
    soak_full_core(shared, 10)
}
