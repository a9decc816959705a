//! The Verilog of the cores with the engine.

use crate::{Workshop, icarus, lint, soak, verilator};
use anyhow::{Context, Result};
use rnic_cc::Build;
use rnic_cc::export::{DEFAULT_NAME, Top, verilog};
use rnic_cc::registers::Parameters;
use rnic_cc_cosim::driver::{EventDriver, FullDriver};
use rnic_cc_model::ModelNic;
use rnic_cc_testbench::export::Vectors;
use rnic_cc_testbench::recording::Recording;
use rnic_cc_testbench::{devices, programs, random};

fn build(qps: usize, lanes: usize) -> Build {
    Build::new(qps, 64).and_then(|build| build.with_engine(lanes)).expect("the sizes are valid")
}

#[test]
fn it_is_lint_clean_at_the_least_and_the_most_sizes() -> Result<()> {
    let workshop = Workshop::new()?;
    let wide_state = build(Build::MOST_QPS, 4).with_state_words(32)?;
    let cached = Build::cached(64, 64, 8)?.with_engine(1)?;
    for (top, build) in
        [(Top::Event, build(Build::LEAST_QPS, 8)), (Top::Full, wide_state), (Top::Full, cached)]
    {
        workshop.export(build, top, "rnic_cc")?;
        lint::lint(&workshop, &["--default-language", "1364-2005", "rnic_cc.v"])?;
    }
    Ok(())
}

#[test]
fn the_full_core_equals_rust_in_icarus() -> Result<()> {
    let (build, parameters, rng) = (build(8, 1), Parameters::at_reset(), &mut random::seeded(1));
    let (device, recording) = Recording::wrap(devices::full(build)?);
    let (mut rtl, mut model) =
        (FullDriver::with_device(device, build, parameters)?, ModelNic::new(build, parameters));
    programs::set_up(&mut rtl, &mut model, 8, rng)?;
    let mut now_ns = 0;
    (0..60).try_for_each(|_| programs::step(&mut rtl, &mut model, 8, &mut now_ns, rng).map(drop))?;
    let vectors = Vectors::flatten(build, &recording.take());
    assert!(!vectors.idle_outputs().contains(&"grant_valid"));
    icarus::replay(&verilog(build, Top::Full, DEFAULT_NAME), &vectors)
}

#[test]
fn the_event_core_equals_rust_in_verilator_and_follows_the_model_in_a_soak() -> Result<()> {
    const CLOCKS_A_SEED: u64 = 200_000;
    let (build, parameters) = (build(64, 2), Parameters::at_reset());
    let (device, recording) = Recording::wrap(devices::event(build)?);
    programs::exercise(&mut EventDriver::with_device(device, build, parameters)?, build, 1, 60_000)?;
    verilator::replay(Top::Event, build, &recording.take())?;

    let (model, mut compared) = (verilator::model(Top::Event, build)?, 0);
    let seeds = (soak::total_clocks()? / 5).div_ceil(CLOCKS_A_SEED);
    for seed in 100..100 + seeds {
        let mut rtl = EventDriver::with_device(model.device(), build, parameters)?;
        compared += programs::exercise(&mut rtl, build, seed, CLOCKS_A_SEED)
            .with_context(|| format!("seed {seed}"))?;
    }
    println!("{}: {seeds} seeds, {compared} outputs", Top::Event.describe(build));
    assert!(compared as u64 > 500 * seeds);
    Ok(())
}
