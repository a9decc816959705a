//! The one place where tests of the tops get their hardware.

use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::registers::Parameters;
use rnic_cc_sim::driver::pins::{EventDevice, FullDevice};
use rnic_cc_sim::driver::{EventDriver, FullDriver, Level};

pub fn event(build: Build) -> Result<EventDevice> {
    Level::Rtl.event_device(build)
}

pub fn full(build: Build) -> Result<FullDevice> {
    Level::Rtl.full_device(build)
}

pub fn event_driver(build: Build, parameters: Parameters) -> Result<EventDriver> {
    EventDriver::with_device(event(build)?, build, parameters)
}

pub fn full_driver(build: Build, parameters: Parameters) -> Result<FullDriver> {
    FullDriver::with_device(full(build)?, build, parameters)
}
