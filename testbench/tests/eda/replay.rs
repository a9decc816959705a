//! The exported Verilog equals the Rust simulation on every clock.

use crate::icarus;
use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::export::{DEFAULT_NAME, Top, block_verilog, verilog};
use rnic_cc_testbench::export::Vectors;
use rnic_cc_testbench::export::specimen::Specimen;

fn replay_traffic(top: Top, build: Build, clocks: u64) -> Result<()> {
    let vectors = Vectors::of_traffic(top, build, (build.qps() + build.width()) as u64, clocks)?;
    let mut idle = vectors.idle_outputs();
    // The random traffic has no memory errors, and a short run with a cache reads no QP that is recovering.
    let spared = ["cache_lost_valid", "report_timer_valid"];
    idle.retain(|pin| build.cache().is_none() || !spared.contains(pin));
    assert!(!idle.iter().any(|pin| pin.ends_with("valid")), "the traffic never moves {idle:?}");
    icarus::replay(&verilog(build, top, DEFAULT_NAME), &vectors)
}

#[test]
fn event_core_equals_rust_in_icarus() -> Result<()> {
    replay_traffic(Top::Event, Build::new(1024, 64)?, 30_000)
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
