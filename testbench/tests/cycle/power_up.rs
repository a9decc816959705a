//! One clock of reset is enough, whatever the registers and memories hold at power-up.

use anyhow::{Context, Result};
use rnic_cc_testbench::export::power_up::{self, Case};

#[test]
fn every_top_gives_the_same_results_from_random_states() -> Result<()> {
    for Case { name, netlist, vectors } in power_up::cases()? {
        power_up::replay(&netlist, &vectors, 4).context(name)?;
    }
    Ok(())
}
