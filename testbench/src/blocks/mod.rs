//! Full-speed traffic for the blocks beside the core, checked on every clock.

pub mod meter;
mod scoreboard;
pub mod selector;
pub mod tracker;

use crate::recording::{Clocks, Recording};
use anyhow::{Result, ensure};
use rnic_cc_cosim::driver::blocks::{BlockInputs, BlockOutputs};
use rnic_cc_cosim::driver::pins::AnyDevice;

/// Resets a block. The other inputs stay as they are until `init_done`, and have to be ignored.
fn reset<I: BlockInputs, O: BlockOutputs>(device: &mut AnyDevice<I, O>, mut inputs: I) -> Result<O> {
    *inputs.rst() = true;
    ensure!(!device.tick(&inputs).init_done(), "`init_done` outlasts `rst`");
    *inputs.rst() = false;
    let mut clocks = (0..20_000).map(|_| *device.tick(&inputs));
    clocks.find(O::init_done).ok_or_else(|| anyhow::anyhow!("`init_done` does not rise"))
}

/// The pins of every clock of a run.
pub fn record<I: BlockInputs, O: BlockOutputs, T>(
    device: AnyDevice<I, O>,
    run: impl FnOnce(AnyDevice<I, O>) -> Result<T>,
) -> Result<Clocks<I, O>> {
    let (device, recording) = Recording::wrap(device);
    run(device)?;
    Ok(recording.take())
}
