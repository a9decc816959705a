//! The model, the drivers and the simulator behind the `rnic-cc` command.
//!
//! The command is this crate's stable interface. Its modules are public for the testbench alone.

#[doc(hidden)]
pub mod blocks;
#[doc(hidden)]
pub mod capture;
#[doc(hidden)]
pub mod commands;
#[doc(hidden)]
pub mod console;
#[doc(hidden)]
pub mod driver;
#[doc(hidden)]
pub mod frame;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod nic;
#[doc(hidden)]
pub mod out_dir;
#[doc(hidden)]
pub mod program;
#[doc(hidden)]
pub mod synth;
#[doc(hidden)]
pub mod wave;

mod chart;
mod fabric;
mod network;
mod random;
mod replay;
mod report;
mod scenario;
mod simulate;
mod study;
mod sweep;
mod timers;
mod train;
mod units;
