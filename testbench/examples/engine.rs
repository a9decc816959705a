//! The engine's benchmark: events a second at 156.25 MHz, by program and by lanes.

use anyhow::Result;
use rand::Rng;
use rnic_cc::Build;
use rnic_cc::isa::Handler;
use rnic_cc::ports::Feedback;
use rnic_cc::registers::Parameters;
use rnic_cc_model::nic::Nic;
use rnic_cc_testbench::{devices, programs, random};

const QPS: u32 = 256;
const EVENTS: usize = 10_000;
const LANES: [usize; 4] = [1, 2, 4, 8];

/// ACKs for QPs at random, a third of them late and marked, with ten packets in flight.
fn millions_a_second(program: &str, lanes: usize) -> Result<f64> {
    let build = Build::new(QPS as usize, 64)?.with_engine(lanes)?;
    let (mut nic, rng) = (devices::event_driver(build, Parameters::at_reset())?, &mut random::seeded(1));
    nic.load(1, &programs::image(program))?;
    nic.choose_program(1)?;
    (0..QPS).try_for_each(|qp| nic.start(&random::connection(rng, qp)))?;
    let event = |index: usize| {
        let (qp, flag) = (rng.random_range(0..QPS), rng.random_ratio(1, 3));
        let handler = if program == "hpcc" && index % 4 != 3 { Handler::Telemetry } else { Handler::Ack };
        let time_ns = if handler == Handler::Telemetry {
            1 + index as u64
        } else if flag {
            90_000
        } else {
            11_000
        };
        Feedback {
            flag,
            backlog: 10_000.into(),
            extra: 100.into(),
            ..programs::event(handler, qp, 1_000, time_ns)
        }
    };
    let (events, start): (Vec<_>, _) = ((0..EVENTS).map(event).collect(), nic.clocks());
    nic.burst(&events)?;
    Ok(156.25 * EVENTS as f64 / (nic.clocks() - start) as f64)
}

fn main() -> Result<()> {
    println!("Millions of events a second\n\nlanes   {}", LANES.map(|lanes| format!("{lanes:7}")).concat());
    for program in ["swift", "dctcp", "timely", "hpcc", "nscc", "rccc", "rl"] {
        let cells = LANES.iter().map(|&lanes| Ok(format!("{:7.1}", millions_a_second(program, lanes)?)));
        println!("{program:8}{}", cells.collect::<Result<String>>()?);
    }
    Ok(())
}
