//! The exported Verilog equals the Rust simulation on every clock in Verilator.

use crate::tools;
use anyhow::{Result, ensure};
use rnic_cc::Build;
use rnic_cc::export::Top;
use rnic_cc_cosim::driver::pins::{EventInputs, EventOutputs, FullInputs, FullOutputs, Pins};
use rnic_cc_cosim::driver::verilator::{Compiler, Model};
use rnic_cc_testbench::recording::Clocks;
use rnic_cc_testbench::stimulus;
use std::path::Path;

const CLOCKS: u64 = 100_000;

/// Each size is a compilation, so these tests, the soak and the command all have the default.
pub fn build(width: usize) -> Build {
    Build::new(Build::default().qps(), width).expect("the width is valid")
}

/// Small, so that it never stops evicting.
pub fn cached(width: usize) -> Build {
    Build::cached(256, width, Build::LEAST_CACHE).expect("the sizes are valid")
}

pub fn compiler() -> Result<Compiler> {
    Ok(Compiler { tools: tools()?, cache: Path::new(env!("CARGO_TARGET_TMPDIR")).join("verilator") })
}

pub fn model<I: Pins, O: Pins>(top: Top, build: Build) -> Result<Model<I, O>> {
    Model::new(&compiler()?, top, build)
}

pub fn replay<I: Pins, O: Pins>(top: Top, build: Build, recording: &Clocks<I, O>) -> Result<()> {
    replay_on(&model(top, build)?, recording)
}

pub fn replay_on<I: Pins, O: Pins>(model: &Model<I, O>, recording: &Clocks<I, O>) -> Result<()> {
    let mut device = model.device();
    for (clock, (inputs, expected)) in recording.iter().enumerate() {
        let seen = device.tick(inputs);
        ensure!(seen == expected, "at clock {clock}, Verilator gives {seen:?} and Rust {expected:?}");
    }
    Ok(())
}

fn replay_full_core(width: usize) -> Result<()> {
    let build = build(width);
    replay::<FullInputs, FullOutputs>(Top::Full, build, &stimulus::full(build, 1, CLOCKS)?)
}

#[test]
fn event_core_equals_rust_in_verilator() -> Result<()> {
    let build = build(64);
    replay::<EventInputs, EventOutputs>(Top::Event, build, &stimulus::event(build, 1, CLOCKS)?)
}

#[test]
fn full_core_at_64_bits_equals_rust_in_verilator() -> Result<()> {
    replay_full_core(64)
}

#[test]
fn full_core_at_512_bits_equals_rust_in_verilator() -> Result<()> {
    replay_full_core(512)
}

#[test]
fn other_widths_roles_and_shared_addresses_equal_rust_in_verilator() -> Result<()> {
    stimulus::optional_builds()?.into_iter().try_for_each(|build| {
        replay::<FullInputs, FullOutputs>(Top::Full, build, &stimulus::full(build, 1, CLOCKS / 2)?)
    })
}

#[test]
fn cached_cores_equal_rust_in_verilator() -> Result<()> {
    let build = cached(64);
    replay::<EventInputs, EventOutputs>(Top::Event, build, &stimulus::event(build, 1, CLOCKS)?)?;
    replay::<FullInputs, FullOutputs>(Top::Full, build, &stimulus::full(build, 1, CLOCKS)?)
}

#[test]
fn one_lost_input_is_noticed() -> Result<()> {
    let build = build(64);
    let mut recording = stimulus::event(build, 1, 1_000)?;
    let clock = recording.iter().position(|(inputs, _)| inputs.command.valid).expect("a QP is started");
    recording[clock].0.command.valid = false;
    let error = replay(Top::Event, build, &recording).unwrap_err().to_string();
    assert!(error.starts_with("at clock"), "{error}");
    Ok(())
}
