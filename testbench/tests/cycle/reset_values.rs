//! A build's own reset values, in the full core's registers and behind the event core's narrow pins.

use crate::support::{build, connection};
use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::ports::Cause;
use rnic_cc::registers::*;
use rnic_cc_testbench::bench::FullBench;

#[test]
fn a_full_core_comes_out_of_reset_with_its_builds_values() -> Result<()> {
    let values = [(LINE_RATE_KBPS, 1_600_000_000), (PACER_BURST_BYTES, 4_096), (CNP_HOP_LIMIT, 9)];
    let with_value = |build: Build, (register, value)| build.with_reset_value(register, value);
    let build = values.into_iter().try_fold(build(2, 64), with_value)?;
    let mut bench = FullBench::new(build, build.reset_parameters())?;
    for (register, value) in values {
        assert_eq!(u64::from(bench.read(register)?), value, "{}", register.name);
    }
    bench.start(&connection(1))?;
    assert_eq!(bench.changes(1, Cause::Start)[0].what.wide_rate_kbps, 1_600_000_000);
    assert_eq!(bench.read(QP_RATE_KBPS)?, 1_600_000_000);
    Ok(())
}
