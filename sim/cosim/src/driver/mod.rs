//! Drivers that clock the RTL, so that it can stand in for the model.

pub mod blocks;
mod event;
pub mod flat;
mod full;
pub mod memory;
pub mod pins;
pub mod rtl;
mod stepper;
pub mod verilator;

pub use event::EventDriver;
pub use full::{FullDriver, setup_for};

use anyhow::Result;
use pins::{EventDevice, EventInputs, EventOutputs, FullDevice, FullInputs, FullOutputs, InlineDevice};
use rnic_cc::export::Top;
use rnic_cc::{Build, EventCore, FullCore, InlineCore};
use verilator::{Loaded, Model};

/// What simulates the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Level {
    /// The RustHDL blocks, run as Rust
    Rtl,
    /// The exported Verilog, compiled by Verilator
    Verilator,
}

impl Level {
    pub fn event_device(self, build: Build) -> Result<EventDevice> {
        static MODELS: Loaded<Build, EventInputs, EventOutputs> = Loaded::new();
        match self {
            Self::Rtl => Ok(Box::new(rtl::EventRtl::new(EventCore::new(build), rtl::clock_changes))),
            Self::Verilator => {
                MODELS.device(build, |compiler, build| Model::new(compiler, Top::Event, build))
            }
        }
    }

    pub fn full_device(self, build: Build) -> Result<FullDevice> {
        static MODELS: Loaded<Build, FullInputs, FullOutputs> = Loaded::new();
        match self {
            Self::Rtl => Ok(Box::new(rtl::FullRtl::new(FullCore::new(build), rtl::clock_changes))),
            Self::Verilator => MODELS.device(build, |compiler, build| Model::new(compiler, Top::Full, build)),
        }
    }

    pub fn inline_device(self, build: Build) -> Result<InlineDevice> {
        static MODELS: Loaded<Build, pins::InlineInputs, pins::InlineOutputs> = Loaded::new();
        match self {
            Self::Rtl => Ok(Box::new(rtl::InlineRtl::new(InlineCore::new(build)?, rtl::clock_changes))),
            Self::Verilator => {
                MODELS.device(build, |compiler, build| Model::new(compiler, Top::Inline, build))
            }
        }
    }
}
