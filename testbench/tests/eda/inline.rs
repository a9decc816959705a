//! The inline core's Verilog, its C driver and its wrappers.

use crate::lint::lint;
use crate::{Workshop, icarus, soak, verilator};
use anyhow::{Context, Result, bail};
use rnic_cc::export::{DEFAULT_NAME, Top, verilog};
use rnic_cc::registers::*;
use rnic_cc::{Build, Inline};
use rnic_cc_cosim::driver::pins::{InlineInputs, InlineOutputs};
use rnic_cc_cosim::driver::verilator::Model;
use rnic_cc_frames::frame::{Packet, cnp_from};
use rnic_cc_lang::Environment;
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::export::Vectors;
use rnic_cc_testbench::inline::{InlineBench, build, multipath_build, rc, stimulus};
use rnic_cc_testbench::programs::{ENVIRONMENT, boot_words, image};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

/// With a minimum rate at which a held frame leaves before the bench gives up.
fn words(program: &str) -> &'static [(usize, u64)] {
    boot_words(program, Environment { min_rate_kbps: 1_000_000, ..ENVIRONMENT }, &[])
}

/// It has every block but those of multi-path, so one compilation serves all the tests.
fn compiled() -> Result<(Build, Model<InlineInputs, InlineOutputs>)> {
    let build = build(8, 512, |inline| (inline.buffer_bytes, inline.program) = (16 << 10, words("swift")));
    Ok((build, verilator::model(Top::Inline, build)?))
}

#[test]
fn it_and_its_wrappers_are_lint_clean() -> Result<()> {
    let workshop = Workshop::new()?;
    for (build, wrapper) in [
        (build(2, 64, |inline| inline.buffer_bytes = 0), "corundum"),
        (build(Inline::MAX_QPS / 4, 512, |_| ()), "opennic"),
        (multipath_build(64, 64, |_| ()), "corundum"),
    ] {
        workshop.export(build, Top::Inline, "cc")?;
        lint(&workshop, &["--default-language", "1364-2005", "cc.v"])?;
        let (file, top) = (format!("cc_{wrapper}.v"), format!("cc_{wrapper}"));
        // The wrappers leave ports open, and one starts its reset synchroniser from known values.
        lint(
            &workshop,
            &[
                "-Wno-PINCONNECTEMPTY",
                "-Wno-UNUSEDSIGNAL",
                "-Wno-PROCASSINIT",
                "--top-module",
                &top,
                &file,
                "cc.v",
            ],
        )?;
    }
    Ok(())
}

#[test]
fn it_equals_rust_in_icarus() -> Result<()> {
    let build = build(4, 64, |inline| inline.buffer_bytes = 16 << 10);
    icarus::replay(
        &verilog(build, Top::Inline, DEFAULT_NAME),
        &Vectors::of_traffic(Top::Inline, build, 1, 6_000)?,
    )
}

#[test]
fn it_equals_rust_in_verilator_and_passes_a_soak() -> Result<()> {
    let (build, model) = compiled()?;
    compare_and_soak(build, &model)
}

#[test]
fn with_multipath_too() -> Result<()> {
    let build = multipath_build(8, 512, |inline| {
        (inline.buffer_bytes, inline.program) = (16 << 10, words("lmc-multipath"))
    });
    compare_and_soak(build, &verilator::model(Top::Inline, build)?)
}

fn compare_and_soak(build: Build, model: &Model<InlineInputs, InlineOutputs>) -> Result<()> {
    verilator::replay_on(model, &stimulus::recorded(build, 1, 50_000)?)?;
    let (mut clocks, mut held, mut uses) = (0, 0, [0; 4]);
    for seed in 0..(soak::total_clocks()? / 1_000_000).max(2) {
        let mut bench = InlineBench::with_device(model.device(), build)?;
        bench.write(QP_PROGRAM, seed as u32 % 2)?;
        held += stimulus::exercise(&mut bench, build, 100 + seed, 100_000)
            .with_context(|| format!("seed {seed}"))?;
        clocks += bench.clock;
        if build.multipath() {
            let counts = bench.counts([TX_SPRAYED, VERDICTS_SENT, REORDER_HELD, REORDER_MISSING])?;
            uses.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
    }
    assert!(!build.multipath() || !uses.contains(&0), "a part of multi-path was left idle: {uses:?}");
    println!("{}: {clocks} clocks, {held} frames held, multi-path {uses:?}", Top::Inline.describe(build));
    assert!(held > 100);
    Ok(())
}

/// The program asks for its accesses on its standard output, and stops at the first check that fails.
#[test]
fn the_c_driver_works_against_the_verilog() -> Result<()> {
    let (workshop, (build, model)) = (Workshop::new()?, compiled()?);
    workshop.export(build, Top::Inline, DEFAULT_NAME)?;
    let rows = image("on start { rate = 3Gbps }").words().into_iter();
    let rows: String =
        rows.map(|(address, word)| format!("{{{address}, {}u, {}u}},", word >> 32, word as u32)).collect();
    workshop.write("main.c", &format!("#define PROGRAM {{{rows}}}\n{}", include_str!("driver_test.c")))?;
    let flags = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Werror -o main main.c rnic_cc_driver.c";
    workshop.run("cc", &Vec::from_iter(flags.split(' ')))?;

    let mut bench = InlineBench::with_device(model.device(), build)?;
    let on =
        Connection { tags: vec![0x8100_6064], pkey: 0x8001, ..rc::connection(0, 0xAB_CDEF, 1, 0x12_3456) };
    let mut program =
        Command::new(workshop.0.path().join("main")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut answers, requests) =
        (program.stdin.take().unwrap(), BufReader::new(program.stdout.take().unwrap()));
    for line in requests.lines() {
        match Vec::from_iter(line?.split(' '))[..] {
            ["read", offset] => writeln!(answers, "{}", bench.read_at(offset.parse()?)?)?,
            ["write", offset, value] => drop(bench.write_at(offset.parse()?, value.parse()?, 0xF)?),
            ["traffic"] => {
                bench.from_mac.push(Packet::to(&on).marked().bytes());
                bench.from_mac.push(Packet::to(&on).cnp().bytes());
                bench.run(200)?;
            }
            ref other => bail!("the program said {other:?}"),
        }
    }
    assert!(program.wait()?.success());
    let mut setup = rnic_cc::Profile::Nvidia.setup();
    setup.set(CNP_TRAFFIC_CLASS, 40 << 2 | 2)?;
    assert_eq!(Vec::from_iter(bench.to_mac.iter().map(|frame| &frame.bytes)), [&cnp_from(&on, &setup)]);
    let values = bench.counts([
        INCREASE_PERIOD_NS,
        ALPHA_GAIN,
        CUT_GAIN,
        CUT_FLOOR,
        CNP_WINDOW_NS,
        CNP_INTERVAL_NS,
        QP_PROGRAM,
    ])?;
    assert_eq!(values, [100_000, 64 * 24, 1_024, 308, 9_000, 9_000, 1]);
    Ok(())
}

#[test]
fn the_opennic_wrapper_takes_its_reset_and_its_registers_from_the_other_clock() -> Result<()> {
    let workshop = Workshop::new()?;
    workshop.export(build(2, 512, |inline| inline.buffer_bytes = 16 << 10), Top::Inline, DEFAULT_NAME)?;
    workshop.write("bench.v", include_str!("opennic_test.v"))?;
    let printed = icarus::run(&workshop, &["rnic_cc_opennic.v", "rnic_cc.v"])?;
    let seen = Vec::from_iter(printed.lines().filter(|line| !line.contains("$finish")));
    assert_eq!(
        seen,
        ["read 524e4343 0", "wrote 0", "read 00000005 0", "wrote 2", "received cafe", "sent beef"]
    );
    Ok(())
}
