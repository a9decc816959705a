//! The one place where tests of the tops get their hardware.

use crate::mutation;
use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::export::Top;
use rnic_cc::registers::Parameters;
use rnic_cc_cosim::driver::memory::{Memory, SharedMemory, Timing, attach};
use rnic_cc_cosim::driver::pins::{AnyDevice, EventDevice, FullDevice, InlineDevice, Pins};
use rnic_cc_cosim::driver::{EventDriver, FullDriver, Level};

/// The export's netlist, if the environment asks for it. A panic here is not taken for a caught mutant.
fn netlist<I: Pins, O: Pins>(top: Top, build: Build) -> Option<Result<AnyDevice<I, O>>> {
    let key = std::env::var(mutation::VARIABLE).ok()?;
    Some(Ok(mutation::device(top, build, &key).expect("the netlist runs")))
}

pub fn event(build: Build) -> Result<EventDevice> {
    netlist(Top::Event, build).unwrap_or_else(|| Level::Rtl.event_device(build))
}

pub fn full(build: Build) -> Result<FullDevice> {
    netlist(Top::Full, build).unwrap_or_else(|| Level::Rtl.full_device(build))
}

pub fn inline(build: Build) -> Result<InlineDevice> {
    netlist(Top::Inline, build).unwrap_or_else(|| Level::Rtl.inline_device(build))
}

/// What a cache gets behind it, unless a test brings its own.
pub fn unruly_memory() -> SharedMemory {
    Memory::new(Timing { latency_clocks: 1..=60, stall: 0.2, seed: 1 })
}

pub fn event_driver(build: Build, parameters: Parameters) -> Result<EventDriver> {
    EventDriver::with_device(attach(event(build)?, build, unruly_memory()), build, parameters)
}

pub fn full_driver(build: Build, parameters: Parameters) -> Result<FullDriver> {
    FullDriver::with_device(attach(full(build)?, build, unruly_memory()), build, parameters)
}
