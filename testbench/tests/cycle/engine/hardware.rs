//! The RTL: it equals the model, enforces what programs set, and contains those that are bad.

use super::*;
use anyhow::Result;
use rand::Rng;
use rnic_cc::isa::{FIRST_ENTRY, INSTRUCTIONS, PRESENT, PROGRAM_ADDRESSES};
use rnic_cc::ports::{Command, Event, Feedback, Load, Operation, Sent};
use rnic_cc::registers::{self, BUILD_ENGINE, FEEDBACK_IGNORED};
use rnic_cc_cosim::driver::pins::{Engined, EventInputs};
use rnic_cc_cosim::driver::{EventDriver, FullDriver};
use rnic_cc_lang::{Override, Program};
use rnic_cc_testbench::devices::{self, event_driver, full_driver};
use rnic_cc_testbench::{programs, random};

fn rtl(qps: u32, lanes: usize) -> EventDriver {
    event_driver(engine(qps, lanes), Parameters::at_reset()).unwrap()
}

#[test]
fn eight_programs_at_once_equal_the_model_alone_and_in_bursts() -> Result<()> {
    for (seed, (qps, lanes)) in [(16, 1), (64, 4), (4, 8)].into_iter().enumerate() {
        let compared = programs::exercise(&mut rtl(qps, lanes), engine(qps, lanes), seed as u64, 60_000)?;
        assert!(compared > 100, "{compared}");
    }
    Ok(())
}

#[test]
fn the_full_core_loads_programs_through_its_registers_and_counts_stray_feedback() -> Result<()> {
    let (build, parameters, rng) = (engine(8, 2), Parameters::at_reset(), &mut random::seeded(7));
    let (mut rtl, mut model, mut now_ns) =
        (full_driver(build, parameters)?, ModelNic::new(build, parameters), 0);
    programs::set_up(&mut rtl, &mut model, 8, rng)?;
    (0..200).try_for_each(|_| programs::step(&mut rtl, &mut model, 8, &mut now_ns, rng).map(drop))?;
    let ignored = rtl.read(FEEDBACK_IGNORED)?;
    rtl.feedback(&event(Handler::Ack, 8, 0, 0))?;
    assert_eq!([rtl.read(FEEDBACK_IGNORED)?, rtl.read(BUILD_ENGINE)?], [ignored + 1, 2]);
    Ok(())
}

#[test]
fn the_registers_read_back_the_window_the_bytes_in_flight_and_the_state() -> Result<()> {
    let program = "state level = -2.25; state last = 0\non ack { last = rtt; window = 5000 }\non nack { window = 4000 }";
    let mut nic = running(full_driver(engine(4, 2), Parameters::at_reset())?, program);
    nic.choose_program(0)?;
    nic.start(&connection(1))?;
    nic.sent(0, 3_000)?;
    nic.feedback(&event(Handler::Nack, 0, 100, 0))?;
    nic.feedback(&event(Handler::Ack, 0, 1_000, 7_777))?;
    nic.fail(0)?;
    // The first word is the compiler's count of acknowledged bytes.
    let words = [[1_100, 0], [-3i32 as u32, 3 << 20], [7_777, 0], [0, 0]];
    for (qp, report, words) in [(0, [3, 5_000, 1_900], words), (1, [0; 3], [[0; 2]; 4])] {
        nic.write(registers::QP_NUMBER, qp)?;
        nic.write(registers::QP_COMMAND, Operation::Read as u32)?;
        let shown = [registers::QP_PROGRAM_STATUS, registers::QP_WINDOW_BYTES, registers::QP_IN_FLIGHT_BYTES];
        assert_eq!(shown.map(|register| nic.read(register).unwrap()), report);
        for (number, word) in (0..).zip(words) {
            nic.write(registers::QP_STATE_NUMBER, number)?;
            assert_eq!([nic.read(registers::QP_STATE_WHOLE)?, nic.read(registers::QP_STATE_FRACTION)?], word);
        }
    }
    Ok(())
}

#[test]
fn a_build_with_32_words_keeps_each_apart_clears_them_and_reads_them_back() -> Result<()> {
    let program = "state a[7] = 0; state b[8] = 100; state c[8] = 200; state d[8] = 300; state size = 0
        on size { size = bytes % 1000 + floor(log2(bytes)) }
        on telemetry { a[hop] += queue; b[hop] += a[hop]; c[hop] += b[hop]; d[hop] += c[hop] }";
    let build = engine(4, 2).with_state_words(32)?;
    let mut nic = running(full_driver(build, Parameters::at_reset())?, program);
    nic.start(&connection(2))?;
    nic.feedback(&Feedback { flag: true, ..event(Handler::Credit, 0, 5_300, 0) })?;
    for hop in 0..7 {
        nic.feedback(&Feedback {
            hop: hop.into(),
            backlog: (hop + 1).into(),
            ..event(Handler::Telemetry, 0, 0, 0)
        })?;
    }
    let read = |nic: &mut FullDriver, qp| -> Result<Vec<u32>> {
        nic.write(registers::QP_NUMBER, qp)?;
        nic.write(registers::QP_COMMAND, Operation::Read as u32)?;
        (0..32)
            .map(|word| {
                nic.write(registers::QP_STATE_NUMBER, word).and_then(|()| nic.read(registers::QP_STATE_WHOLE))
            })
            .collect()
    };
    let changed =
        (1..8).chain(101..108).chain([100]).chain(301..308).chain([200]).chain(601..608).chain([300, 312]);
    assert_eq!(read(&mut nic, 0)?, Vec::from_iter(changed));
    assert_eq!(read(&mut nic, 2)?, [&[0; 7][..], &[100; 8], &[200; 8], &[300; 8], &[0]].concat());
    nic.reset(0)?;
    nic.load(2, &image("state only = 9"))?;
    nic.choose_program(2)?;
    nic.start(&connection(0))?;
    assert_eq!(read(&mut nic, 0)?, [&[9][..], &[0; 31]].concat());
    assert_eq!(nic.read(BUILD_ENGINE)?, 256 + 2);

    let error = rtl(2, 1).load(1, &image(program)).unwrap_err();
    assert_eq!(error.to_string(), "the program needs a core with 32 words of state, not 16");
    Ok(())
}

#[test]
fn the_model_too_refuses_a_start_on_a_program_that_is_not_loaded() -> Result<()> {
    let mut nic = model("swift");
    for program in [2, 9] {
        nic.choose_program(program)?;
        let error = nic.start(&connection(1)).unwrap_err();
        assert_eq!(error.to_string(), format!("QP 1 cannot start: program {program} is not loaded"));
    }
    Ok(())
}

#[test]
fn the_pacer_enforces_the_rate_the_window_and_the_timer() -> Result<()> {
    let program = "on start { rate = 1Gbps; window = 2500; timer = now + 100us }\non timer { window = 4500 }";
    let mut nic = running(rtl(2, 1), program);
    let mut permits_ns = Vec::new();
    for now_ns in (0..200_000).step_by(1_000) {
        nic.advance(now_ns)?;
        if now_ns == 150_000 {
            nic.feedback(&event(Handler::Ack, 0, 1_000, 0))?;
        }
        // The pacer's credit brings a second permit at once after a wait.
        while drained(&mut nic).iter().any(|output| output.effect == Effect::Permit) {
            permits_ns.push(now_ns);
            nic.sent(0, 1_000)?;
        }
    }
    assert_eq!(permits_ns, [0, 8_000, 16_000, 100_000, 100_000, 150_000]);
    Ok(())
}

#[test]
fn a_parameter_changes_under_a_running_qp_and_its_state_stays() -> Result<()> {
    let text = "param step = 1\nstate total = 0\non ack { total += step; grant = total }";
    let mut nic = running(rtl(2, 1), text);
    let step = Override { name: "step", text: "100", origin: "" };
    let changed =
        Program::compile("", &format!("version 1\n{text}"))?.image(ENVIRONMENT, "paper", &[step])?;
    nic.feedback(&event(Handler::Ack, 0, 0, 0))?;
    nic.load(1, &changed)?;
    nic.feedback(&event(Handler::Ack, 0, 0, 0))?;
    assert_eq!(grants(&mut nic), [1, 101]);
    Ok(())
}

#[test]
fn random_words_neither_hang_the_engine_nor_touch_another_qp() -> Result<()> {
    let counter = "state count[8] = 0; state more[8] = 5\non telemetry { count[hop] += 1; grant = count[hop] + more[hop] }";
    let (mut nic, rng) = (rtl(16, 1), &mut random::seeded(1));
    nic.load(1, &image(counter))?;
    nic.choose_program(1)?;
    // QP 8 shares its thread with QP 0.
    [1, 8].into_iter().try_for_each(|qp| nic.start(&connection(qp)))?;
    nic.choose_program(2)?;
    for round in 1..=6 {
        // No timers, which may rightly keep their own QP busy. The first rounds have no branch and no end.
        let mask = if round < 3 { 0x07FF_FFFF } else { u64::MAX >> 10 };
        let word = |address| match address {
            FIRST_ENTRY.. => PRESENT | rng.random_range(0..8),
            _ => rng.random::<u64>() & mask & !(4 << 16),
        };
        let words: Vec<_> = (PROGRAM_ADDRESSES..).zip((0..FIRST_ENTRY + 8).map(word)).collect();
        nic.load_words(&words)?;
        nic.start(&connection(0))?;
        let start = nic.clocks();
        nic.burst(&[event(Handler::Ack, 0, 1, 1); 2])?;
        assert!(nic.clocks() - start < 2 * 8 * (INSTRUCTIONS as u64 + 20));
        nic.reset(0)?;
        assert!(drained(&mut nic).iter().all(|output| output.qp == 0 || round == 1));
        for (qp, hop) in [1, 8].into_iter().flat_map(|qp| (0..8).map(move |hop| (qp, hop))) {
            nic.feedback(&rnic_cc::ports::Feedback {
                hop: hop.into(),
                ..event(Handler::Telemetry, qp, 0, 0)
            })?;
        }
        assert_eq!(grants(&mut nic), [round + 5; 16]);
    }
    Ok(())
}

/// Time runs, and a report comes on every clock: far more than the handlers can follow.
#[test]
fn a_crowded_engine_closes_no_port_and_loses_no_bytes() -> Result<()> {
    const FLOOD_CLOCKS: u64 = 4_000;
    let slow = format!(
        "state total = 0\non sent {{ total += bytes\n{}}}\non cnp {{ total += 0 }}",
        "grant = total\n".repeat(20)
    );
    let mut device = devices::event(engine(16, 1))?;
    let mut inputs = EventInputs {
        rst: true,
        cfg: Parameters::at_reset(),
        command_program: Engined(1.into()),
        ..Default::default()
    };
    let (mut words, mut starts) = (image(&slow).words().into_iter(), 0..16u64);
    let mut outputs = *device.tick(&inputs);
    inputs.rst = false;
    let (mut flooded, mut sent_bytes, mut told_bytes) = (0, [0; 16], [0; 16]);
    for clock in 0..30_000u64 {
        inputs.now_ns = (6 * clock).into();
        let word = words.next();
        inputs.load.0 = word.map_or_else(Load::default, |(at, word)| Load {
            valid: true,
            address: (at as u64).into(),
            word: word.into(),
        });
        let qp = outputs.command_ready.then(|| starts.next()).flatten();
        inputs.command = Command {
            valid: qp.is_some(),
            operation: Operation::Start,
            qp: qp.unwrap_or(0).into(),
            traffic_class: 2.into(),
        };
        let floods = starts.is_empty() && qp.is_none() && outputs.command_ready && flooded < FLOOD_CLOCKS;
        inputs.sent = Sent { valid: floods, qp: (clock * 7 % 16).into(), bytes: (clock % 100).into() };
        inputs.cnp = Event { valid: floods && clock % 50 == 0, qp: 3.into() };
        if floods {
            flooded += 1;
            sent_bytes[inputs.sent.qp.index()] += u64::from(outputs.sent_ready) * (clock % 100);
        }
        outputs = *device.tick(&inputs);
        if outputs.grant.0.valid {
            told_bytes[outputs.grant.0.qp.index()] = outputs.grant.0.bytes.get();
        }
    }
    assert_eq!(told_bytes, sent_bytes);
    // Wake-ups take at most every other slot.
    assert!(sent_bytes.iter().sum::<u64>() > FLOOD_CLOCKS * 20, "{sent_bytes:?}");
    Ok(())
}

#[test]
fn swift_takes_ten_million_events_a_second_on_four_lanes() -> Result<()> {
    let (mut nic, rng) = (rtl(128, 4), &mut random::seeded(1));
    nic.load(1, &image("swift"))?;
    nic.choose_program(1)?;
    (0..128).try_for_each(|qp| nic.start(&connection(qp)))?;
    let events: Vec<_> = (0..2_000)
        .map(|_| event(Handler::Ack, rng.random_range(0..128), 1_000, rng.random_range(10_000..50_000)))
        .collect();
    let start = nic.clocks();
    nic.burst(&events)?;
    assert!((nic.clocks() - start) as f64 / 2_000.0 < 15.625, "{}", nic.clocks() - start);
    Ok(())
}
