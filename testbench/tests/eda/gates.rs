//! The netlist that Yosys maps to the ECP5 equals the Rust simulation on every clock, in Icarus.

use crate::{Workshop, icarus};
use anyhow::{Result, bail};
use rnic_cc::Build;
use rnic_cc::export::{DEFAULT_NAME, Top};
use rnic_cc_synth::Target;
use rnic_cc_testbench::export::Vectors;

const QPS: usize = 16;
const CLOCKS: u64 = 3_000;

/// Models of the cells that the netlist uses.
fn cell_models() -> String {
    let define = |name: &str, items: Vec<String>| format!("`define {name} {}\n", items.join(", "));
    let ports = [("CS", 3), ("AD", 14), ("DI", 18), ("DO", 18)];
    let ram = ports.into_iter().flat_map(|(bus, bits)| ["A", "B"].map(|port| (format!("{bus}{port}"), bits)));
    let multiplier = [("A", 18), ("B", 18), ("C", 18), ("P", 36)].map(|(bus, bits)| (bus.to_owned(), bits));
    let pins =
        |(bus, bits): (String, u32)| define(&bus, (0..bits).rev().map(|bit| format!("{bus}{bit}")).collect());
    let contents = |suffix: &str| (0..64).rev().map(|part| format!("INITVAL_{part:02X}{suffix}")).collect();
    ram.chain(multiplier).map(pins).collect::<String>()
        + &define("INITVAL", contents(""))
        + &define("INITVAL_DEFAULTS", contents(" = 0"))
        + include_str!("hard_blocks.v")
        + include_str!("logic_cells.v")
}

/// The first seed's traffic that moves every `valid`, which few do in so short a run.
fn lively_traffic(top: Top, build: Build) -> Result<Vectors> {
    for seed in 0..200 {
        let vectors = Vectors::of_traffic(top, build, seed, CLOCKS)?;
        if !vectors.idle_outputs().iter().any(|pin| pin.ends_with("valid")) {
            return Ok(vectors);
        }
    }
    bail!("no seed moves every output")
}

fn replay_netlist(top: Top, width: usize) -> Result<()> {
    let (workshop, build) = (Workshop::new()?, Build::new(QPS, width)?);
    let vectors = lively_traffic(top, build)?;
    workshop.export(build.with_wide_cfg(), top, DEFAULT_NAME)?;
    workshop.write("cells.v", &cell_models())?;
    // A bitstream has no undefined bits, and Icarus is slow on vectors that are driven bit by bit.
    let finish = "setundef -zero -params; splitnets; opt_clean -purge; write_verilog -noattr gates.v";
    workshop.run("yosys", &["-q", "-p", &format!("{}; {finish}", Target::Ecp5.script())])?;
    icarus::replay_files(&workshop, &["gates.v", "cells.v"], &vectors)
}

#[test]
#[ignore = "takes minutes"]
fn ecp5_netlist_of_the_full_core_at_64_bits_equals_rust() -> Result<()> {
    replay_netlist(Top::Full, 64)
}

#[test]
#[ignore = "takes minutes"]
fn ecp5_netlist_of_the_full_core_at_512_bits_equals_rust() -> Result<()> {
    replay_netlist(Top::Full, 512)
}

#[test]
fn ecp5_netlist_of_the_event_core_equals_rust() -> Result<()> {
    replay_netlist(Top::Event, 64)
}
