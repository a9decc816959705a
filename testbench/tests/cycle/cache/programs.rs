//! A cache and the program engine together.

use super::*;
use crate::support::{connection, drained};
use rnic_cc::isa::Handler;
use rnic_cc::registers::{Parameters, QPS_LOST};
use rnic_cc_cosim::driver::FullDriver;
use rnic_cc_cosim::driver::memory::attach;
use rnic_cc_model::ModelNic;
use rnic_cc_model::nic::{Effect, Nic};
use rnic_cc_testbench::devices::{self, event_driver, full_driver};
use rnic_cc_testbench::programs::{self, event, image};
use rnic_cc_testbench::random;

#[test]
fn programs_give_what_they_give_without_a_cache() -> Result<()> {
    for (seed, lanes) in [(1, 1), (2, 4)] {
        let build = small(64).with_engine(lanes)?;
        let mut rtl = event_driver(build, Parameters::at_reset())?;
        let compared = programs::exercise(&mut rtl, build, seed, 100_000)?;
        assert!(compared > 100 && rtl.cache_counts().misses > 150, "{compared}, {:?}", rtl.cache_counts());
    }
    Ok(())
}

#[test]
fn the_full_core_has_the_models_hits_and_misses() -> Result<()> {
    let (build, parameters, rng) =
        (small(64).with_engine(2)?, Parameters::at_reset(), &mut random::seeded(3));
    let (mut rtl, mut model, mut now_ns) =
        (full_driver(build, parameters)?, ModelNic::new(build, parameters), 0);
    programs::set_up(&mut rtl, &mut model, QPS as u32, rng)?;
    let before = (rtl.cache_counts().misses, model.cache_counts().misses);
    (0..300)
        .try_for_each(|_| programs::step(&mut rtl, &mut model, QPS as u32, &mut now_ns, rng).map(drop))?;
    let misses = rtl.cache_counts().misses - before.0;
    assert!(
        misses > 150 && misses == model.cache_counts().misses - before.1,
        "{misses}, {:?}",
        model.cache_counts()
    );
    Ok(())
}

/// QP 0 runs `program` on a full core, and its rivals DCQCN.
fn running(program: &str, memory: impl rnic_cc_cosim::driver::memory::Slave) -> Result<FullDriver> {
    let build = small(64).with_engine(1)?;
    let mut nic = FullDriver::with_device(attach(devices::full(build)?, build, memory), build, paper(&[]))?;
    nic.load(1, &image(program))?;
    nic.choose_program(1)?;
    nic.start(&connection(0))?;
    nic.choose_program(0)?;
    RIVALS.into_iter().try_for_each(|qp| nic.start(&connection(qp)))?;
    drained(&mut nic);
    Ok(nic)
}

fn grants(nic: &mut FullDriver) -> Vec<(u64, u32)> {
    let grant = |at_ns, effect| if let Effect::Grant(bytes) = effect { Some((at_ns, bytes)) } else { None };
    drained(nic).into_iter().filter_map(|output| grant(output.at_ns, output.effect)).collect()
}

#[test]
fn the_timer_of_an_evicted_program_runs_out_on_time() -> Result<()> {
    let program = "state count = 41\non start { timer = now + 30us }\non timer { count += 1; grant = count }";
    let mut nic = running(program, devices::unruly_memory())?;
    let misses = nic.cache_counts().misses;
    nic.advance(100_000)?;
    assert_eq!((grants(&mut nic), nic.cache_counts().misses), (vec![(30_000, 42)], misses + 1));
    Ok(())
}

#[test]
fn a_program_whose_state_cannot_be_read_is_lost_with_its_qp() -> Result<()> {
    // With the engine, the lines begin after 256 bytes for each QP. This is a word of QP 0's state.
    const STATE: u64 = 256 * QPS as u64 + 80;
    let memory = devices::unruly_memory();
    let mut nic = running("on ack { grant = bytes }", memory.clone())?;
    memory.borrow_mut().unreadable = STATE..STATE + 8;
    nic.feedback(&event(Handler::Ack, 0, 100, 0))?;
    assert_eq!((grants(&mut nic), nic.read(QPS_LOST)?), (vec![], 1));
    nic.start(&connection(0))
}
