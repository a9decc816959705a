//! The drivers' own duties: errors in place of hangs, recordings and waveforms.

use crate::support::*;
use anyhow::Result;
use rnic_cc::registers::{ALPHA_GAIN, ID};
use rnic_cc_cosim::driver::FullDriver;
use rnic_cc_cosim::driver::pins::{Device, FullDevice, FullInputs, FullOutputs, Pins};
use rnic_cc_cosim::driver::rtl::{FullRtl, clock_everything};
use rnic_cc_cosim::wave::{WaveSummary, Waves};
use rnic_cc_model::nic::{Connection, Nic};
use rnic_cc_testbench::{devices, stimulus};
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use vcd::Command;

type Fault = fn(&mut FullOutputs);

/// A core with a fault on its outputs.
struct Faulty(FullDevice, Fault, FullOutputs);

impl Device for Faulty {
    type Inputs = FullInputs;
    type Outputs = FullOutputs;

    fn tick(&mut self, inputs: &FullInputs) -> &FullOutputs {
        self.2 = *self.0.tick(inputs);
        self.1(&mut self.2);
        &self.2
    }
}

#[test]
fn stuck_core_gives_an_error_that_says_what_it_did_not_do() -> Result<()> {
    let faults: [(Fault, &str); 4] = [
        (|outputs| outputs.init_done = false, "finish its reset"),
        (|outputs| outputs.activity.busy = true, "come to rest"),
        (|outputs| outputs.s_axil_out.bvalid = false, "answer a write"),
        (|outputs| outputs.parsed.valid = false, "judge a frame"),
    ];
    for (fault, message) in faults {
        let device = Box::new(Faulty(devices::full(build(2, 64))?, fault, FullOutputs::default()));
        let result = FullDriver::with_device(device, build(2, 64), paper(&[]))
            .and_then(|mut nic| nic.start(&connection(1)).and_then(|()| nic.marked(1)));
        let error = result.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    Ok(())
}

#[test]
fn what_the_core_cannot_take_gets_a_message() -> Result<()> {
    let mut nic = devices::full_driver(build(2, 64), paper(&[]))?;
    let message = |result: Result<()>| result.unwrap_err().to_string();
    assert_eq!(message(nic.write(ALPHA_GAIN, 1)), "ALPHA_GAIN takes 64 to 65536, not 1");
    assert_eq!(message(nic.write(ID, 1)), "ID cannot be set here");
    assert!(message(nic.start(&connection(1 << 24))).contains("24 bits"));
    assert!(
        message(nic.start(&Connection { tags: vec![0x8100_0001; 3], ..connection(1) }))
            .contains("3 VLAN tags")
    );
    Ok(())
}

#[test]
fn recording_replays_in_rusthdls_own_simulator_with_equal_outputs() -> Result<()> {
    for width in WIDTHS {
        let build = build(8, width);
        let mut reference = FullRtl::new(rnic_cc::FullCore::new(build), clock_everything);
        let words: usize = FullInputs::list(build).iter().map(|pin| pin.words).sum();
        for (inputs, outputs) in stimulus::full(build, 1, 1_200)? {
            let mut flat = Vec::new();
            inputs.flatten(build, &mut flat);
            assert_eq!(flat.len(), words);
            assert_eq!(*reference.tick(&FullInputs::unflatten(build, &mut flat.into_iter())), outputs);
        }
    }
    Ok(())
}

/// Records a cut at 10 µs and its recovery.
fn record(dir: &Path, max_bytes: u64) -> Result<WaveSummary> {
    let waves = Waves::create(dir, max_bytes)?;
    let mut nic = devices::full_driver(build(2, 512), paper(&[]))?;
    nic.record(&waves, "nic");
    nic.start(&connection(7))?;
    nic.advance(10_000)?;
    nic.notified(7, &[])?;
    for step in 1..=100 {
        nic.advance(step * 15_000)?;
        nic.sent(7, 1_000)?;
    }
    waves.finish()
}

/// The time in nanoseconds and the value of each change of the QP's rate, read back by another parser.
fn rates(dir: &Path) -> Result<Vec<(u64, f64)>> {
    let mut parser = vcd::Parser::new(BufReader::new(File::open(dir.join("waves.vcd"))?));
    let header = parser.parse_header()?;
    for line in fs::read_to_string(dir.join("waves.gtkw"))?.lines().filter(|line| line.starts_with("nic.")) {
        let path: Vec<_> = line.split('[').next().unwrap().split('.').collect();
        assert!(header.find_var(&path).is_some(), "the view names {line}");
    }
    assert_eq!(header.find_var(&["nic", "s_axis_rx_tdata"]).unwrap().size, 512);
    assert_eq!(header.find_var(&["nic", "s_axil_awaddr"]).unwrap().size, 12);
    let rate = header.find_var(&["nic", "qp7", "rate_gbps"]).unwrap().code;
    let (mut now_ps, mut rates) = (None, Vec::new());
    for command in parser {
        match command? {
            Command::Timestamp(ps) => assert!(now_ps.replace(ps) < Some(ps), "time went back at {ps} ps"),
            Command::ChangeReal(code, gbps) if code == rate => rates.push((now_ps.unwrap() / 1_000, gbps)),
            _ => {}
        }
    }
    Ok(rates)
}

#[test]
fn waveform_keeps_the_cut_and_the_recovery_within_its_size() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let whole = record(dir.path(), u64::MAX)?;
    let all_rates = rates(dir.path())?;
    assert_eq!(
        (whole.shortfall(), &all_rates[1..4]),
        (None, &[(10_000, 5.0), (65_000, 7.5), (120_000, 8.75)][..])
    );
    for max_bytes in [whole.bytes / 2, 30_000] {
        let capped = record(dir.path(), max_bytes)?;
        assert!(
            capped.bytes <= max_bytes && capped.bytes == fs::metadata(dir.path().join("waves.vcd"))?.len()
        );
        assert!(capped.shortfall().is_some());
        assert_eq!(rates(dir.path())? == all_rates, capped.end_ns.is_none());
    }
    Ok(())
}
