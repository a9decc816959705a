//! What is lost as an algorithm is told less.

use super::Points;
use super::algorithms::LOADS;
use super::comparison::{self, Section};
use crate::scenario::Entry;
use crate::simulate::NicKind;
use crate::sweep::{Grid, Publication, Results};
use anyhow::Result;

/// Each with its program, and the keys that coarsen it. Telemetry counts up to 1 MiB in its bits.
const SIGNALS: [(&str, &[(&str, &str)]); 9] = [
    ("telemetry", &[("cc", "hpcc"), ("telemetry.step", "1B")]),
    ("10 bits", &[("cc", "hpcc"), ("telemetry.step", "1KiB")]),
    ("6 bits", &[("cc", "hpcc"), ("telemetry.step", "16KiB")]),
    ("4 bits", &[("cc", "hpcc"), ("telemetry.step", "64KiB")]),
    ("RTT and ECN", &[("cc", "nscc"), ("ack.rtt_step", "1ns")]),
    ("RTT", &[("cc", "swift"), ("ack.rtt_step", "1ns")]),
    ("RTT in 4 us", &[("cc", "swift"), ("ack.rtt_step", "4us")]),
    ("RTT in 16 us", &[("cc", "swift"), ("ack.rtt_step", "16us")]),
    ("ECN", &[("cc", "dctcp")]),
];

pub fn grid(changes: &[Entry], seeds: u64) -> Result<Grid> {
    let mut grid = Grid::empty(["load", "signal"].map(String::from).into());
    for load in &LOADS[..2] {
        for (name, keys) in SIGNALS {
            let settings = comparison::settings(load.keys, keys, changes)?;
            grid.add(settings, vec![load.name.into(), name.into()], seeds, NicKind::Model)?;
        }
    }
    Ok(grid)
}

pub fn publication(results: &Results) -> Result<Publication> {
    let rows = SIGNALS.map(|(name, _)| name);
    let sections: Vec<_> = LOADS[..2].iter().map(|load| Section { load, rows: &rows }).collect();
    comparison::publication("Signals", results, &Points::new(results), &[], &sections)
}
