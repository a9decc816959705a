//! Drivers that clock the RTL, so that it can stand in for the model.

mod event;
mod full;
pub mod pins;
pub mod rtl;
mod stepper;

pub use event::EventDriver;
pub use full::{FullDriver, setup_for};

use anyhow::Result;
use pins::{EventDevice, FullDevice};
use rnic_cc::Build;

/// What simulates the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The RustHDL blocks, run as Rust.
    Rtl,
}

impl Level {
    pub fn event_device(self, build: Build) -> Result<EventDevice> {
        match self {
            Self::Rtl => Ok(Box::new(rtl::EventRtl::new(build, rtl::clock_changes))),
        }
    }

    pub fn full_device(self, build: Build) -> Result<FullDevice> {
        match self {
            Self::Rtl => Ok(Box::new(rtl::FullRtl::new(build, rtl::clock_changes))),
        }
    }
}
