//! The Verilog of the builds with rate hints.

use crate::lint::lint;
use crate::{Workshop, icarus};
use anyhow::Result;
use rnic_cc::export::{DEFAULT_NAME, Top, verilog};
use rnic_cc::{Build, Profile};
use rnic_cc_cosim::driver::FullDriver;
use rnic_cc_model::hint::Hint;
use rnic_cc_model::nic::{Effect, Nic};
use rnic_cc_testbench::export::Vectors;
use rnic_cc_testbench::recording::Recording;
use rnic_cc_testbench::{devices, random};

#[test]
fn each_top_is_lint_clean_with_hints() -> Result<()> {
    let workshop = Workshop::new()?;
    for (top, build) in [
        (Top::Event, Build::cached(64, 64, 8)?),
        (Top::Full, Build::new(4, 1024)?),
        (Top::Inline, Build::new(2, 64)?),
    ] {
        workshop.export(build.with_hints(), top, "cc")?;
        lint(&workshop, &["--default-language", "1364-2005", "cc.v"])?;
    }
    Ok(())
}

/// Each QP is told its own hints.
#[test]
fn the_full_core_with_hints_equals_rust_in_icarus() -> Result<()> {
    let (build, mut parameters) = (Build::new(4, 128)?.with_hints(), Profile::Tuned.parameters());
    (parameters.line_rate_kbps, parameters.cnp_interval_ns) = (1_000_000.into(), 3_000.into());
    let (device, recording) = Recording::wrap(devices::full(build)?);
    let mut nic = FullDriver::with_device(device, build, parameters)?;
    for qp in 0..4 {
        let connection = random::connection(&mut random::seeded(qp.into()), qp);
        nic.start(&rnic_cc_model::nic::Connection { traffic_class: 2, ..connection })?;
    }
    let mut hints = 0;
    for step in 0..30 {
        nic.advance(2_000 * u64::from(step) + 300_000 * u64::from(step / 20))?;
        nic.marked_packet(step % 4, 200)?;
        while let Some(output) = nic.next_output() {
            if let Effect::Cnp(frame) = output.effect {
                hints += u32::from(Hint::of(&frame).share_kbps().is_some());
                nic.notified(output.qp, &Hint::of(&frame).tail())?;
            }
        }
    }
    assert!(hints > 5, "{hints} CNPs had hints");
    icarus::replay(&verilog(build, Top::Full, DEFAULT_NAME), &Vectors::flatten(build, &recording.take()))
}
