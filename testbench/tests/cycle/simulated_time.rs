//! The times that the fabric simulator charges for a core, against the RTL.

use crate::support::*;
use anyhow::Result;
use rnic_cc::isa::{Handler, THREADS};
use rnic_cc::latency::{CNP_TO_RATE_CLOCKS, FEEDBACK_CLOCKS, MARK_TO_CNP_CLOCKS};
use rnic_cc::ports::Cause;
use rnic_cc::registers::Parameters;
use rnic_cc_model::coalescer::TURNAROUND_CLOCKS;
use rnic_cc_testbench::clocked::Clocked;
use rnic_cc_testbench::programs::{event, image};

#[test]
fn marks_and_cnps_take_the_clocks_that_are_charged() -> Result<()> {
    let to = connection(1);
    let mut bench = full_bench(512, &[], std::slice::from_ref(&to))?;
    for frame in [marked, cnp] {
        bench.receive(frame(&to));
        bench.run(100)?;
    }
    let to_cnp = bench.ports.cnps[0].clock - bench.ports.arrivals[0].clock;
    let to_rate = bench.changes(to.qp, Cause::Cut)[0].clock - bench.ports.arrivals[1].clock;
    assert_eq!([to_cnp, to_rate], [MARK_TO_CNP_CLOCKS, CNP_TO_RATE_CLOCKS], "src/latency.rs is out of date");
    Ok(())
}

/// An event may just miss its thread's turn, so the times vary by that much.
#[test]
fn an_event_and_the_batch_behind_it_take_the_clocks_that_are_charged() -> Result<()> {
    for instructions in [10, 40] {
        let image = image(&format!(
            "state runs = 0\non credit {{ {} grant = runs }}",
            "runs += 1\n".repeat(instructions)
        ));
        let service = image.code.service_clocks(Handler::Credit).unwrap()[1];
        let mut core = Clocked::new(build(2, 64).with_engine(1)?, Parameters::at_reset(), &[image])?;
        core.start(0, 1)?;
        (0..1_000).for_each(|_| _ = core.tick());
        core.feedback.extend([event(Handler::Credit, 0, 1, 0); 5]);
        let grants: Vec<u64> = (1..2_000).filter(|_| core.tick().grant.0.valid).collect();
        let [first, merged] = grants[..] else { panic!("five events are two batches, not {grants:?}") };
        let (measured, charged) =
            ([first - service, merged - first - service], [FEEDBACK_CLOCKS, TURNAROUND_CLOCKS]);
        assert!(
            (0..2).all(|step| measured[step].abs_diff(charged[step]) <= THREADS as u64),
            "{measured:?}, not {charged:?}"
        );
    }
    Ok(())
}
