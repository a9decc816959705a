//! `rnic-cc run`: simulates a scenario.

use anyhow::{Result, bail};

/// Simulate a scenario in closed loop
#[derive(clap::Args, Default)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("the simulator is not built yet")
}
