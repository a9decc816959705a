//! The `rnic-cc` command: scenario files, replay, sweeps and reports.
//!
//! The command is this crate's stable interface. The libraries below it are crates of their own.

#[doc(hidden)]
pub mod commands;
#[doc(hidden)]
pub mod console;
#[doc(hidden)]
pub mod out_dir;

#[doc(hidden)]
pub use {
    rnic_cc_cosim::{blocks, driver, wave},
    rnic_cc_frames::{capture, frame},
    rnic_cc_lang as program, rnic_cc_model as model,
    rnic_cc_model::nic,
    rnic_cc_synth as synth,
};

mod chart;
mod link_capture;
mod replay;
mod report;
mod scenario;
mod simulate;
mod study;
mod sweep;
mod train;
mod tune;

use rnic_cc_lang::units;
