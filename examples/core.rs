//! Builds the event core, clocks it through a CNP, and exports it.
//!
//! `cargo run --example core [DIRECTORY]`

use rnic_cc::export::{Top, try_verilog};
use rnic_cc::hdl::Part;
use rnic_cc::types::ports::{Command, Event, Operation};
use rnic_cc::{Build, EventCore, Profile};
use std::error::Error;
use std::path::Path;

const QP: u64 = 7;
/// DSCP 26, and ECN-capable.
const TRAFFIC_CLASS: u64 = 26 << 2 | 0b10;
const CLOCK_NS: u64 = 4;

/// Clocks the core until `done` holds.
fn run_until(core: &mut EventCore, done: impl Fn(&EventCore) -> bool) -> Result<(), Box<dyn Error>> {
    for _ in 0..100_000 {
        if done(core) {
            return Ok(());
        }
        core.now_ns.next = core.now_ns.next + CLOCK_NS;
        core.tick();
    }
    Err("the core does not answer".into())
}

/// Gives the QP's rate in kb/s after one CNP.
fn run(directory: &Path) -> Result<u64, Box<dyn Error>> {
    let build = Build::new(16, 64)?;
    let mut core = EventCore::new(build);
    core.cfg.next = Profile::Paper.parameters();
    core.notify_limit.next = 1.into();
    core.rst.next = true;
    core.tick();
    core.rst.next = false;
    run_until(&mut core, |core| core.init_done.val() && core.command_ready.val())?;

    core.command.next = Command {
        valid: true,
        operation: Operation::Start,
        qp: QP.into(),
        traffic_class: TRAFFIC_CLASS.into(),
    };
    core.tick();
    core.command.next.valid = false;
    run_until(&mut core, |core| core.response.val().valid)?;

    run_until(&mut core, |core| core.cnp_ready.val())?;
    core.cnp.next = Event { valid: true, qp: QP.into() };
    core.tick();
    core.cnp.next.valid = false;
    run_until(&mut core, |core| core.rate.val().valid)?;

    std::fs::create_dir_all(directory)?;
    std::fs::write(directory.join("small_cc.v"), try_verilog(build, Top::Event, "small_cc")?)?;
    Ok(core.rate.val().kbps.get())
}

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args().nth(1).unwrap_or("out/examples".into());
    let kbps = run(Path::new(&directory))?;
    println!("after a CNP, QP {QP} sends at {kbps} kb/s; the core is in {directory}/small_cc.v");
    Ok(())
}

#[test]
fn the_first_cnp_halves_the_rate_and_the_core_is_exported() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    assert_eq!(run(directory.path())?, 10_000_000 / 2);
    assert!(std::fs::read_to_string(directory.path().join("small_cc.v"))?.contains("module small_cc ("));
    Ok(())
}
