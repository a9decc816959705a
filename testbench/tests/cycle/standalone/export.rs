//! The export takes each block, and its netlist equals the Rust simulation.

use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::multipath::{Standalone, TrackerSizes};
use rnic_cc_cosim::driver::Level::Rtl;
use rnic_cc_testbench::blocks::{meter, record, selector, tracker};
use rnic_cc_testbench::export::{Vectors, interpreter};

#[test]
fn netlists_equal_the_rust_simulation_at_the_least_and_at_large_sizes() -> Result<()> {
    let build = Build::default();
    for (qps, destinations, window, slots) in [(2, 2, 16, 1), (512, 2_048, 256, 65_536)] {
        let clocks = record(Rtl.meter_device(qps)?, |device| meter::traffic(device, qps, 1, 4_000))?;
        interpreter::replay(&Standalone::Meter { qps }.netlist(), &Vectors::flatten(build, &clocks))?;

        let device = Rtl.selector_device(qps, destinations)?;
        let clocks = record(device, |device| selector::traffic(device, (qps, destinations), 1, 6_000))?;
        let netlist = Standalone::Selector { qps, destinations }.netlist();
        interpreter::replay(&netlist, &Vectors::flatten(build, &clocks))?;

        let sizes = TrackerSizes { qps, window, slots };
        let clocks = record(Rtl.tracker_device(sizes)?, |device| tracker::traffic(device, sizes, 1, 6_000))?;
        interpreter::replay(&Standalone::Tracker(sizes).netlist(), &Vectors::flatten(build, &clocks))?;
    }
    Ok(())
}
