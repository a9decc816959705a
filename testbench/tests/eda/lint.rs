//! Verilator has nothing to say about the export.

use crate::{CORES, Workshop};
use anyhow::Result;
use rnic_cc::export::{Top, block_verilog};
use rnic_cc::{Build, Role};
use rnic_cc_testbench::export::specimen::Specimen;

/// Any warning makes Verilator fail.
pub fn lint(workshop: &Workshop, arguments: &[&str]) -> Result<()> {
    workshop.run("verilator", &[&["--lint-only", "-Wall", "-Wno-DECLFILENAME"], arguments].concat()).map(drop)
}

#[test]
fn every_core_is_lint_clean_at_the_least_the_usual_and_the_most_qps() -> Result<()> {
    let workshop = Workshop::new()?;
    for ((top, width), qps) in CORES.into_iter().zip([Build::MOST_QPS, 1024, Build::LEAST_QPS]) {
        workshop.export(Build::new(qps, width)?, top, "rnic_cc")?;
        lint(&workshop, &["--default-language", "1364-2005", "rnic_cc.v"])?;
    }
    Ok(())
}

#[test]
fn cached_cores_are_lint_clean_at_the_least_the_usual_and_the_most_sizes() -> Result<()> {
    let workshop = Workshop::new()?;
    for (top, build) in [
        (Top::Event, Build::cached_without_memory(16, Build::LEAST_CACHE)),
        (Top::Event, Build::cached(8_192, 64, Build::MOST_CACHE)),
        (Top::Full, Build::cached(1 << 20, 64, 1_024)),
        (Top::Full, Build::cached(16, 512, Build::LEAST_CACHE)),
    ] {
        workshop.export(build?, top, "rnic_cc")?;
        lint(&workshop, &["--default-language", "1364-2005", "rnic_cc.v"])?;
    }
    Ok(())
}

#[test]
fn every_width_role_and_table_of_addresses_is_lint_clean() -> Result<()> {
    let workshop = Workshop::new()?;
    let mut builds = Vec::new();
    for (width, addresses) in [(128, 1), (256, 100), (1024, Build::MOST_ADDRESSES)] {
        builds.push(Build::new(64, width)?.with_addresses(addresses)?);
    }
    builds.push(Build::new(16, 512)?.with_role(Role::Sender)?);
    builds.push(Build::new(1024, 64)?.with_role(Role::Receiver)?);
    for (width, role) in [(128, Role::Sender), (256, Role::Receiver)] {
        builds.push(Build::cached(256, width, 8)?.with_role(role)?);
    }
    for build in builds {
        workshop.export(build, Top::Full, "rnic_cc")?;
        lint(&workshop, &["--default-language", "1364-2005", "rnic_cc.v"])?;
    }
    Ok(())
}

#[test]
fn signals_named_like_keywords_are_lint_clean_as_systemverilog() -> Result<()> {
    let workshop = Workshop::new()?;
    workshop.write("specimen.v", &block_verilog(&Specimen::default(), "specimen")?)?;
    lint(&workshop, &["specimen.v"])
}

#[test]
fn two_sizes_live_in_one_design_and_take_the_profiles() -> Result<()> {
    let workshop = Workshop::new()?;
    workshop.export(Build::new(16, 64)?, Top::Event, "few")?;
    workshop.export(Build::new(4096, 64)?, Top::Event, "many")?;
    let both = "`include \"few_profiles.vh\"\n`include \"many_profiles.vh\"\n`timescale 1ns / 1ps\n\
        module both;\n\
        few one (`FEW_PAPER_PORTS, .cfg_line_rate_kbps(`FEW_PAPER_LINE_RATE_KBPS));\n\
        many other (`MANY_NVIDIA_PORTS, .cfg_line_rate_kbps(29'd100000000));\n\
        endmodule\n";
    workshop.write("both.v", both)?;
    lint(&workshop, &["-Wno-PINMISSING", "both.v", "few.v", "many.v"])
}
