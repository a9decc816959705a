//! Replays a run of the Rust simulation on the export's netlist.

use super::Vectors;
use super::machine::Machine;
use anyhow::Result;
use rnic_cc::export::netlist::Netlist;
use rnic_cc_cosim::driver::flat::FlatDevice;

/// Requires the netlist to give the recorded outputs on every clock.
pub fn replay(netlist: &Netlist, vectors: &Vectors) -> Result<()> {
    let mut machine = Machine::new(netlist, &vectors.inputs, &vectors.outputs)?;
    vectors.check(
        vectors.clocks.iter().map(|(given, _)| machine.tick(given).iter().copied().map(Some).collect()),
    )
}
