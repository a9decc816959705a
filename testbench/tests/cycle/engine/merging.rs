//! Events that come faster than their program runs, with time running at 250 MHz.

use super::*;
use anyhow::Result;
use rand::Rng;
use rnic_cc::ports::{Feedback, Operation, Sent};
use rnic_cc_cosim::driver::pins::EventOutputs;
use rnic_cc_lang::{BUILT_IN, Program};
use rnic_cc_model::coalescer::TURNAROUND_CLOCKS;
use rnic_cc_testbench::clocked::Clocked;
use rnic_cc_testbench::path::Path;
use rnic_cc_testbench::random;

/// Its ACK handler takes over 30 instructions, and grants all bytes so far and those that were marked.
fn slow_counter() -> String {
    let filler = "spare += 1\n".repeat(30);
    format!(
        "state total = 0; state marked = 0; state spare = 0
        on ack {{ total += bytes; if ecn {{ marked += bytes }}\n{filler} grant = total }}
        on credit {{ grant = marked }}"
    )
}

fn clocked(qps: u32, lanes: usize, program: &str) -> Result<Clocked> {
    let mut core = Clocked::new(engine(qps, lanes), Parameters::at_reset(), &[image(program)])?;
    (0..qps).try_for_each(|qp| core.start(qp, 1))?;
    Ok(core)
}

/// Each QP's last grant, once all feedback has had its effect.
fn last_grants(core: &mut Clocked, qps: usize) -> Vec<u64> {
    let (mut grants, mut idle_clocks) = (vec![0; qps], 0);
    for _ in 0..200_000 {
        let outputs = *core.tick();
        if outputs.grant.0.valid {
            grants[outputs.grant.0.qp.index()] = outputs.grant.0.bytes.get();
        }
        idle_clocks = if outputs.activity.busy || !core.feedback.is_empty() { 0 } else { idle_clocks + 1 };
        if idle_clocks > 4 {
            return grants;
        }
    }
    panic!("the engine does not come to rest");
}

fn fills_an_idle_path(program: &str) -> Result<()> {
    for (rtt_ns, hops) in [(2_000, 1), (2_000, 5), (5_000, 3), (20_000, 1), (20_000, 5)] {
        let path = Path { rtt_ns, hops, bottleneck_gbps: 100.0 };
        let mut core = path.rtl(&Program::built_in(program).unwrap())?;
        // HPCC starts with an undershoot, which takes it ten round trips to make up, with or without merging.
        let figures = path.run(&mut core, 100_000 + 15 * rtt_ns)?;
        assert!(figures.gbps >= 90.0, "{path:?}: {figures:?}");
        // The end of each batch takes one clock of the port.
        assert!(core.stalled_clocks < core.clocks / 200, "{path:?}: {}", core.stalled_clocks);
    }
    Ok(())
}

#[test]
fn one_qp_under_swift_gets_90_gbps_with_an_ack_for_every_packet() -> Result<()> {
    fills_an_idle_path("swift")
}

#[test]
fn one_qp_under_hpcc_gets_90_gbps_with_telemetry_for_every_packet() -> Result<()> {
    fills_an_idle_path("hpcc")
}

/// The model runs a handler for every event. A QP that did not back off would queue 2 MB in this time, or its
/// whole window. `rccc` needs a receiver that is the bottleneck, and has a test of its own.
#[test]
fn behind_a_bottleneck_each_program_backs_off_much_as_it_does_without_merging() -> Result<()> {
    const DURATION_NS: u64 = 400_000;
    let path = Path { rtt_ns: 8_000, hops: 3, bottleneck_gbps: 60.0 };
    for (name, _) in BUILT_IN.iter().filter(|(name, _)| *name != "rccc") {
        let program = &Program::built_in(name).unwrap();
        let ideal = path.run(&mut path.ideal(program)?, DURATION_NS)?;
        let merged = path.run(&mut path.rtl(program)?, DURATION_NS)?;
        let figures = format!("{name}: {merged:?}, and without merging {ideal:?}");
        assert!(merged.gbps >= 0.85 * ideal.gbps, "{figures}");
        assert!(merged.mean_queue_bytes <= 1.5 * ideal.mean_queue_bytes + 8_000.0, "{figures}");
    }
    Ok(())
}

#[test]
fn a_flood_for_one_qp_neither_closes_the_port_nor_delays_another_qp() -> Result<()> {
    let answer_clocks = |floods: bool| -> Result<Vec<u64>> {
        let mut core = clocked(16, 1, &slow_counter())?;
        let mut waits = Vec::new();
        for qp in 1..16 {
            core.feedback.push_back(event(Handler::Ack, qp, 1, 0));
            let start = core.clocks;
            while !(core.outputs.grant.0.valid && core.outputs.grant.0.qp == u64::from(qp)) {
                assert!(core.clocks - start < 10_000);
                if floods && core.feedback.is_empty() && core.clocks % 16 != 0 {
                    core.feedback.push_back(event(Handler::Ack, 0, 1, 0));
                }
                core.tick();
            }
            waits.push(core.clocks - start);
        }
        // The end of a batch takes one clock of the port.
        assert!(core.stalled_clocks < core.clocks / 200, "{} of {}", core.stalled_clocks, core.clocks);
        Ok(waits)
    };
    let (alone, flooded) = (answer_clocks(false)?, answer_clocks(true)?);
    // An event may just miss its thread's turn, or find the serialiser busy with another.
    assert!(
        alone.iter().zip(&flooded).all(|(alone, flooded)| *flooded <= alone + 12),
        "{alone:?}, {flooded:?}"
    );
    Ok(())
}

#[test]
fn a_flooded_qp_runs_its_batches_as_often_as_the_model_says() -> Result<()> {
    let program = "state total = 0\non ack { total += bytes; grant = total }";
    let [_, service_clocks] = image(program).code.service_clocks(Handler::Ack).unwrap();
    let mut core = clocked(2, 1, program)?;
    let mut grant_clocks = Vec::new();
    for _ in 0..1_000 {
        core.feedback.push_back(event(Handler::Ack, 0, 1, 0));
        if core.tick().grant.0.valid {
            grant_clocks.push(core.clocks);
        }
    }
    let periods = Vec::from_iter(grant_clocks.windows(2).map(|pair| pair[1] - pair[0]));
    assert!(periods.len() > 10);
    assert_eq!(periods, vec![service_clocks + TURNAROUND_CLOCKS; periods.len()]);
    Ok(())
}

#[test]
fn an_ack_that_waits_for_its_handler_opens_the_window_at_once() -> Result<()> {
    let mut core = clocked(2, 1, &format!("{}\non start {{ window = 1000 }}", slow_counter()))?;
    let first_clock_of =
        |core: &mut Clocked, happens: fn(&EventOutputs) -> bool| (0..1_000).find(|_| happens(core.tick()));
    core.sent.push_back(Sent { valid: true, qp: 0.into(), bytes: 1_000.into() });
    assert_eq!(first_clock_of(&mut core, |outputs| outputs.permit.valid), None);
    core.feedback.extend([event(Handler::Ack, 0, 0, 0), event(Handler::Ack, 0, 1, 0)]);
    let permit_clock = first_clock_of(&mut core, |outputs| outputs.permit.valid);
    assert!(permit_clock.is_some_and(|clock| clock <= 36), "{permit_clock:?}");
    assert!(first_clock_of(&mut core, |outputs| outputs.grant.0.valid).is_some_and(|clock| clock > 200));
    Ok(())
}

#[test]
fn more_busy_qps_than_batches_close_the_port_and_lose_no_byte_or_mark() -> Result<()> {
    const QPS: usize = 128;
    let (mut core, rng) = (clocked(QPS as u32, 2, &slow_counter())?, &mut random::seeded(1));
    let (mut bytes, mut marked_bytes) = (vec![0; QPS], vec![0; QPS]);
    for index in 0..3_000 {
        let (qp, size, flag) =
            (rng.random_range(0..QPS >> (index / 500)), rng.random_range(1..5_000), rng.random());
        bytes[qp] += size;
        marked_bytes[qp] += size * u64::from(flag);
        core.feedback.push_back(Feedback { flag, ..event(Handler::Ack, qp as u32, size, 0) });
    }
    assert_eq!(last_grants(&mut core, QPS), bytes);
    assert!(core.stalled_clocks > 1_000);
    core.feedback.extend((0..QPS as u32).map(|qp| event(Handler::Credit, qp, 0, 0)));
    assert_eq!(last_grants(&mut core, QPS), marked_bytes);
    Ok(())
}

#[test]
fn a_qp_that_is_reset_in_a_flood_leaves_nothing_to_its_rows_next_owner() -> Result<()> {
    let mut core = clocked(2, 1, &slow_counter())?;
    core.feedback.extend([event(Handler::Ack, 0, 1, 0); 3_000]);
    assert!(core.command(Operation::Reset, 0, 0)?);
    core.start(2, 1)?;
    assert!(!core.feedback.is_empty());
    core.feedback.push_back(event(Handler::Ack, 2, 7, 0));
    assert_eq!(last_grants(&mut core, 3), [0, 0, 7]);
    Ok(())
}

#[test]
fn a_read_ends_while_every_clock_of_both_pipelines_is_taken() -> Result<()> {
    let mut core = clocked(16, 1, &format!("{}\non start {{ window = 12345 }}", slow_counter()))?;
    for index in 0..20_000 {
        core.feedback.push_back(event(Handler::Ack, index % 16, 0, 0));
        core.sent.push_back(Sent { valid: true, qp: u64::from(index % 16).into(), bytes: 0.into() });
    }
    assert!(core.command(Operation::Read, 3, 0)?);
    assert_eq!(core.outputs.program_report.0.window_bytes, 12_345);
    assert!(core.sent.len() > 18_000 && core.feedback.len() > 18_000);
    Ok(())
}

#[test]
fn a_start_is_refused_unless_its_program_is_loaded_and_a_reset_unloads_none() -> Result<()> {
    let mut core = Clocked::new(engine(16, 1), Parameters::at_reset(), &[image("swift"), image("dctcp")])?;
    for _ in 0..2 {
        let started = (0..16).map(|program| core.command(Operation::Start, program.into(), program));
        assert_eq!(started.collect::<Result<Vec<_>>>()?, Vec::from_iter((0..16).map(|program| program <= 2)));
        // The row of a start that was refused is still free.
        core.start(3, 1)?;
        core.reset()?;
    }
    Ok(())
}
