//! The exported Verilog equals the Rust simulation on every clock.

use crate::icarus;
use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::export::{DEFAULT_NAME, Top, block_verilog, verilog};
use rnic_cc::ports::Cause;
use rnic_cc::registers::*;
use rnic_cc_testbench::bench::EventBench;
use rnic_cc_testbench::devices;
use rnic_cc_testbench::export::Vectors;
use rnic_cc_testbench::export::specimen::Specimen;
use rnic_cc_testbench::recording::Recording;

fn replay_traffic(top: Top, build: Build, clocks: u64) -> Result<()> {
    let vectors = Vectors::of_traffic(top, build, (build.qps() + build.width()) as u64, clocks)?;
    let mut idle = vectors.idle_outputs();
    // The random traffic has no memory errors, and a short run with a cache reads no QP that is recovering.
    let spared = ["cache_lost_valid", "report_timer_valid"];
    idle.retain(|pin| build.cache().is_none() || !spared.contains(pin));
    assert!(!idle.iter().any(|pin| pin.ends_with("valid")), "the traffic never moves {idle:?}");
    icarus::replay(&verilog(build.with_wide_cfg(), top, DEFAULT_NAME), &vectors)
}

#[test]
fn event_core_equals_rust_in_icarus() -> Result<()> {
    replay_traffic(Top::Event, Build::new(1024, 64)?, 30_000)
}

#[test]
fn event_core_with_narrow_pins_has_the_builds_other_parameters_in_icarus() -> Result<()> {
    let fixed = [(PACER_BURST_BYTES, 2_000), (CUT_AT_PERIOD_END, 1), (MAX_RATE_KBPS, 9_000_000)];
    let with_value = |build: Build, (register, value)| build.with_reset_value(register, value);
    let build = fixed.into_iter().try_fold(Build::new(16, 64)?, with_value)?;
    let mut parameters = build.reset_parameters();
    parameters.set(CUT_HOLDOFF_NS, 2_000)?;
    parameters.set(INCREASE_PERIOD_NS, 3_000)?;
    parameters.set(CLAMP_TARGET, 0)?;
    let (device, recording) = Recording::wrap(devices::event(build)?);
    let mut bench = EventBench::with_device(device, build, parameters)?;
    bench.start([3])?;
    for round in 0..6 {
        bench.cnp(3);
        bench.run(300 * round)?;
        bench.sent(3, 9_000);
        bench.run(500)?;
    }
    assert!(bench.changes(3, Cause::Cut).len() == 6 && bench.changes(3, Cause::FastRecovery).len() > 3);

    // The recording has all of `cfg`. Each pin is one word.
    let mut vectors = Vectors::flatten(build, &recording.take());
    for index in (0..vectors.inputs.len()).rev() {
        let Some(name) = vectors.inputs[index].name.strip_prefix("cfg_") else { continue };
        match cfg_pins(build).find(|pin| pin.name.eq_ignore_ascii_case(name)).and_then(|pin| pin.setting) {
            Some(setting) => vectors.inputs[index].bits = setting.bits,
            None => {
                vectors.inputs.remove(index);
                vectors.clocks.iter_mut().for_each(|(inputs, _)| _ = inputs.remove(index));
            }
        }
    }
    icarus::replay(&verilog(build, Top::Event, DEFAULT_NAME), &vectors)
}

#[test]
fn smallest_event_core_equals_rust_in_icarus() -> Result<()> {
    replay_traffic(Top::Event, Build::new(Build::LEAST_QPS, 512)?, 10_000)
}

#[test]
fn full_core_at_64_bits_equals_rust_in_icarus() -> Result<()> {
    replay_traffic(Top::Full, Build::new(1024, 64)?, 30_000)
}

#[test]
fn full_core_at_512_bits_equals_rust_in_icarus() -> Result<()> {
    replay_traffic(Top::Full, Build::new(16, 512)?, 20_000)
}

#[test]
fn cached_cores_equal_rust_in_icarus() -> Result<()> {
    replay_traffic(Top::Event, Build::cached(64, 64, 8)?, 10_000)?;
    replay_traffic(Top::Full, Build::cached(256, 512, 8)?, 15_000)
}

#[test]
fn every_operation_keeps_its_rust_width_in_icarus() -> Result<()> {
    icarus::replay(&block_verilog(&Specimen::default(), DEFAULT_NAME)?, &Specimen::vectors(3_000))
}

#[test]
fn a_wrong_operator_and_an_unknown_value_are_noticed() -> Result<()> {
    let (verilog, vectors) = (block_verilog(&Specimen::default(), DEFAULT_NAME)?, Specimen::vectors(100));
    for (right, wrong, message) in
        [("a - b", "b - a", "word 6 of result is 0x"), ("wait_ = 8'd0;", "", " is X")]
    {
        let error = icarus::replay(&verilog.replace(right, wrong), &vectors).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    Ok(())
}
