//! The flags of `export --top inline`.

use crate::desk::Desk;

#[test]
fn multipath_brings_its_program_and_the_registers_that_go_with_it() {
    let desk = Desk::new();
    desk.run("export --top inline --qps 2 --engine --multipath --reorder-buffer 128KiB --set path.lmc=2 --set packet.payload=1024B");
    let header = desk.read("out/export/rnic_cc.h");
    // A period of the meter is the power of two that holds 24 packets, which take 21 µs at 10 Gb/s.
    for (register, value) in
        [("MULTIPATH", 1), ("QP_PROGRAM", 1), ("PATH_LMC", 2), ("METER_PERIOD_SHIFT", 15)]
    {
        let expected = format!("#define RNIC_CC_{register}_RESET {value}u");
        assert!(header.contains(&expected), "the header lacks {expected}");
    }
}

#[test]
fn what_cannot_be_built_is_refused_with_its_cause() {
    let desk = Desk::new();
    for (flags, cause) in [
        ("--clock 250MHz", "--clock needs --top inline"),
        ("--engine --multipath", "--multipath needs --top inline"),
        ("--top inline --clock 5GHz", "its clock must be from 1MHz to 1GHz"),
        ("--top inline --buffer 20KB", "a power of two from 16KiB to 1MiB"),
        ("--top inline --cc swift", "a program needs the engine"),
        ("--top inline --engine --multipath --cc swift", "multi-path needs a program with `on meter`"),
        ("--top inline --engine --multipath --reorder-buffer 0", "multi-path needs a buffer"),
        ("--top inline --engine --multipath --reorder-buffer 16KiB", "a power of two from 32KiB to 1MiB"),
    ] {
        desk.refuses(&format!("export {flags}"), cause);
    }
}

#[test]
fn a_core_that_would_not_work_well_comes_with_a_warning() {
    let (desk, export) = (Desk::new(), "export --top inline --qps 2 --width 512");
    for (flags, warning) in [
        ("--clock 161MHz --set link.rate=100Gbps", "the bus carries only"),
        ("--engine 1 --cc dctcp", "reads an ECN echo"),
        ("--engine 1 --cc swift", "give yours with --set program.base_rtt"),
        ("--engine 1 --multipath --set program.base_rtt=20us", "a round trip holds 250000"),
    ] {
        desk.warns(&format!("{export} {flags}"), warning);
    }
    assert_eq!(desk.warnings(&format!("{export} --engine 1 --multipath --set program.base_rtt=8us")), "");
}
