//! Without its initial values, the Verilog does the same after one clock of reset.

use crate::{Workshop, icarus};
use anyhow::{Context, Result};
use rnic_cc::export::{DEFAULT_NAME, print};
use rnic_cc_testbench::export::power_up::{Case, cases};

const ASIC: &str = "-DNO_INITIAL_VALUES";

fn bench(case: &Case) -> Result<Workshop> {
    let workshop = Workshop::new()?;
    workshop.write("rnic_cc.v", &print(&case.netlist, DEFAULT_NAME))?;
    icarus::write_bench(&workshop, &case.vectors)?;
    Ok(workshop)
}

#[test]
fn no_x_of_the_power_up_reaches_an_output_that_means_something_in_icarus() -> Result<()> {
    for case in cases()? {
        let workshop = bench(&case)?;
        let source = workshop.run("verilator", &["-E", ASIC, "rnic_cc.v"])?;
        assert!(!source.split_whitespace().any(|word| word == "initial"), "{}", case.name);
        let printed = icarus::run(&workshop, &[ASIC, "rnic_cc.v"])?;
        case.vectors.check_meaningful(icarus::outputs(&printed)).context(case.name)?;
    }
    Ok(())
}

#[test]
fn the_full_core_gives_the_same_results_from_random_states_in_verilator() -> Result<()> {
    let case = cases()?.swap_remove(0);
    let workshop = bench(&case)?;
    let build = "--binary -j 1 --x-initial unique --x-assign unique -Wno-lint -Wno-style --output-split 0 \
        -MAKEFLAGS OPT_FAST=-O0 -MAKEFLAGS OPT_GLOBAL=-O0 --top-module bench bench.v rnic_cc.v";
    workshop.run("verilator", &Vec::from_iter(build.split(' ').chain([ASIC])))?;
    let program = workshop.0.path().join("obj_dir/Vbench");
    for seed in 1..=8 {
        let arguments = ["+verilator+rand+reset+2", &format!("+verilator+seed+{seed}")];
        let printed = workshop.run(&program.to_string_lossy(), &arguments)?;
        case.vectors.check_meaningful(icarus::outputs(&printed)).with_context(|| format!("seed {seed}"))?;
    }
    Ok(())
}
