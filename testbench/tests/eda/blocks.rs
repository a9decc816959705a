//! The Verilog of the blocks that stand beside the core.

use crate::{Workshop, icarus, lint, verilator};
use anyhow::{Result, ensure};
use rnic_cc::Build;
use rnic_cc::export::bundle::files_with;
use rnic_cc::export::{DEFAULT_NAME, Top};
use rnic_cc::multipath::{Standalone, TrackerSizes};
use rnic_cc_cosim::driver::Level::Rtl;
use rnic_cc_cosim::driver::pins::Pins;
use rnic_cc_cosim::driver::verilator::Model;
use rnic_cc_testbench::blocks::{meter, record, selector, tracker};
use rnic_cc_testbench::export::Vectors;
use rnic_cc_testbench::recording::Clocks;

const CLOCKS: u64 = 60_000;
/// Icarus is slower, and gets the first of them.
const ICARUS_CLOCKS: usize = 12_000;

fn replay<I: Pins, O: Pins>(block: Standalone, clocks: &Clocks<I, O>) -> Result<()> {
    let vectors = Vectors::flatten(Build::default(), &clocks[..ICARUS_CLOCKS].to_vec());
    ensure!(vectors.idle_outputs().is_empty(), "the traffic never moves {:?}", vectors.idle_outputs());
    icarus::replay(&block.verilog(DEFAULT_NAME), &vectors)?;
    verilator::replay_on(&Model::of_block(&verilator::compiler()?, block)?, clocks)
}

#[test]
fn meter_equals_rust_in_icarus_and_verilator() -> Result<()> {
    let qps = 256;
    let clocks = record(Rtl.meter_device(qps)?, |device| meter::traffic(device, qps, 1, CLOCKS))?;
    replay(Standalone::Meter { qps }, &clocks)
}

#[test]
fn selector_equals_rust_in_icarus_and_verilator() -> Result<()> {
    let (qps, destinations) = (256, 64);
    let device = Rtl.selector_device(qps, destinations)?;
    let clocks = record(device, |device| selector::traffic(device, (qps, destinations), 1, CLOCKS))?;
    replay(Standalone::Selector { qps, destinations }, &clocks)
}

#[test]
fn tracker_equals_rust_in_icarus_and_verilator() -> Result<()> {
    let sizes = TrackerSizes { qps: 1_024, window: 64, slots: 50 };
    let clocks = record(Rtl.tracker_device(sizes)?, |device| tracker::traffic(device, sizes, 1, CLOCKS))?;
    replay(Standalone::Tracker(sizes), &clocks)
}

fn all(qps: usize, destinations: usize, window: usize, slots: usize) -> [Standalone; 3] {
    let tracker = Standalone::Tracker(TrackerSizes { qps, window, slots });
    [Standalone::Meter { qps }, Standalone::Selector { qps, destinations }, tracker]
}

#[test]
fn each_is_lint_clean_at_the_least_the_usual_and_the_most_sizes() -> Result<()> {
    let workshop = Workshop::new()?;
    let sizes = [
        all(2, 2, 16, 1),
        all(1_024, 1_024, 64, 1_024),
        all(16_384, 2_048, 1_024, 3),
        all(2, 2, 4_096, 65_536),
    ];
    for block in sizes.concat() {
        workshop.write("block.v", &block.verilog("beside"))?;
        lint::lint(&workshop, &["--default-language", "1364-2005", "block.v"])?;
    }
    Ok(())
}

#[test]
fn all_share_a_design_and_a_fusesoc_description_with_the_core() -> Result<()> {
    let workshop = Workshop::new()?;
    let files = files_with(Build::new(16, 64)?, Top::Full, DEFAULT_NAME, &all(16, 16, 16, 16));
    files.iter().try_for_each(|file| workshop.write(&file.name, &file.text))?;
    let log = workshop.run("fusesoc", &["--cores-root", ".", "run", "--target", "lint", "rnic_cc"])?;
    assert!(log.contains("verilator"), "{log}");
    Ok(())
}
