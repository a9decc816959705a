//! Programs for the engine, and seeded traffic that holds a core with them to the model.

use crate::random::{self, pick, spread};
use anyhow::{Result, ensure};
use rand::Rng;
use rand::seq::SliceRandom;
use rnic_cc::Build;
use rnic_cc::hdl::U;
use rnic_cc::isa::{Handler, PROGRAMS};
use rnic_cc::ports::Feedback;
use rnic_cc::registers::{CACHE_SLACK_NS, CacheSettings, Parameters};
use rnic_cc_cosim::driver::EventDriver;
use rnic_cc_lang::{BUILT_IN, Environment, Image, Override, Program};
use rnic_cc_model::ModelNic;
use rnic_cc_model::coalescer::Batch;
use rnic_cc_model::nic::{Effect, Nic, Output};
use std::collections::{BTreeMap, BTreeSet};

pub const ENVIRONMENT: Environment = Environment {
    line_rate_kbps: 10_000_000,
    min_rate_kbps: 1_000,
    base_rtt_ns: 10_000,
    packet_bytes: 1_000,
    payload_bytes: 950,
};

/// Grants every field of every event. Its credit handler is slow.
const ECHO: &str = "state spare = 0
on ack { grant = bytes; grant = rtt; grant = in_flight; grant = host_delay; grant = 8 * ecn + hops; window = rtt }
on telemetry { grant = tx_bytes; grant = stamp; grant = queue; grant = 8000 * link_rate; grant = hop }
on nack { grant = bytes; grant = in_flight; grant = trimmed; window = in_flight }
on data { grant = bytes; grant = backlog; grant = flows; grant = ecn }
on credit {
    grant = credit; grant = backlog
    spare = sqrt(spare + 1) / 3; spare = sqrt(spare + 2) / 3; spare = sqrt(spare + 3) / 3; spare = sqrt(spare + 4) / 3
}";
const ECHO_PROGRAM: u8 = 7;

/// Of a built-in program's name, or a program's text after its version.
pub fn image(program: &str) -> Image {
    image_for(program, ENVIRONMENT, &[])
}

/// The same for an inline core to boot with, in this environment and with these parameters.
pub fn boot_words(
    program: &str,
    environment: Environment,
    parameters: &[(&str, &str)],
) -> &'static [(usize, u64)] {
    image_for(program, environment, parameters).words().leak()
}

fn image_for(program: &str, environment: Environment, parameters: &[(&str, &str)]) -> Image {
    let parameters =
        Vec::from_iter(parameters.iter().map(|&(name, text)| Override { name, text, origin: "test" }));
    let compiled = Program::built_in(program)
        .map_or_else(|| Program::compile("test", &format!("version 1\n{program}")), Ok);
    compiled
        .and_then(|program| program.image(environment, "paper", &parameters))
        .unwrap_or_else(|error| panic!("{error}\n{program}"))
}

pub fn event(handler: Handler, qp: u32, bytes: u64, time_ns: u64) -> Feedback {
    let (qp, bytes, time_ns) = (U::wrapping(qp.into()), U::wrapping(bytes), U::wrapping(time_ns));
    Feedback { valid: true, qp, kind: handler.into(), bytes, time_ns, ..Feedback::default() }
}

pub fn random_event(rng: &mut impl Rng, qp: u32) -> Feedback {
    Feedback {
        kind: pick(rng, &[0, 0, 0, 0, 1, 1, 2, 3, 4, 4, 7]).into(),
        backlog: spread(rng, 1, 100_000).into(),
        extra: spread(rng, 1, 10_000).into(),
        flag: rng.random(),
        hop: rng.random_range(0..8).into(),
        ..event(Handler::Ack, qp, spread(rng, 1, 9_000), spread(rng, 10_000, 900_000))
    }
}

fn expression(rng: &mut impl Rng, depth: u32, names: &[&str]) -> String {
    if depth == 0 {
        let number = format!("{}", pick(rng, &[-3.25, 0.001, 0.7, 2.0, 77.0]));
        return if rng.random_ratio(1, 5) { number } else { pick(rng, names).into() };
    }
    let [a, b] = [depth - 1, rng.random_range(0..depth)].map(|depth| expression(rng, depth, names));
    let name = pick(rng, names);
    match rng.random_range(0..12) {
        0 => format!("{}({a}, {b})", pick(rng, &["min", "max"])),
        1 => format!("{}({name} + {a})", pick(rng, &["abs", "floor", "fraction", "sqrt"])),
        2 => format!("({a} / ({name} - {b}))"),
        3 => format!("({a} / sqrt({name}))"),
        4 => format!("({a} * pow(0.9, {name}))"),
        5 => format!("({a} / 3)"),
        _ => format!("({a} {} {b})", pick(rng, &["+", "-", "*"])),
    }
}

/// Uses every operation, and shows its state in its grants.
pub fn random_program(rng: &mut impl Rng) -> Image {
    let mut text = String::from("state a = 1; state b = -2.5; state c = now; state list[5] = 3\n");
    for (handler, names) in [
        ("ack", ["a", "b", "c", "rtt", "bytes"]),
        ("telemetry", ["a", "b", "list[hop]", "queue", "link_rate"]),
    ] {
        text += &format!("on {handler} {{\n");
        for _ in 0..3 {
            let [left, right, then, otherwise] = [1, 0, 2, 1].map(|depth| expression(rng, depth, &names));
            let (sign, join) =
                (pick(rng, &["<", "<=", ">", ">=", "==", "!="]), pick(rng, &["and", "or", "and not"]));
            let [first, second] = [(); 2].map(|()| pick(rng, &names[..3]));
            text += &format!(
                "if {left} {sign} {right} {join} b < a {{\n{first} = {then}\n}} else {{\n{second} = {otherwise}\n}}\n"
            );
        }
        text += &format!("grant = a; grant = b * 4096; grant = fraction({}) * 4194304\n}}\n", names[2]);
    }
    image(
        &(text
            + "on nack { rate = fraction(a); window = fraction(b) * 9000 }\non cnp { cancel timer }\non credit { timer = now + credit }\non timer { grant = now }"),
    )
}

/// All but a cache's misses.
fn outputs(nic: &mut dyn Nic) -> Vec<Output> {
    std::iter::from_fn(|| nic.next_output())
        .filter(|output| !matches!(output.effect, Effect::Miss { .. }))
        .collect()
}

/// Gives both cores the same call, and compares all that comes of it. Gives the number of outputs.
pub fn both(
    rtl: &mut dyn Nic,
    model: &mut ModelNic,
    call: impl Fn(&mut dyn Nic) -> Result<()>,
) -> Result<usize> {
    let results = [call(rtl).is_ok(), call(model).is_ok()];
    let (seen, expected) = (outputs(rtl), outputs(model));
    ensure!(
        results[0] == results[1] && seen == expected,
        "{results:?}: the RTL gives\n{seen:?}, and the model\n{expected:?}"
    );
    Ok(seen.len())
}

/// Loads built-in and random programs, and starts every QP below `qps` on one of them or on DCQCN.
pub fn set_up(rtl: &mut dyn Nic, model: &mut ModelNic, qps: u32, rng: &mut impl Rng) -> Result<()> {
    let first = rng.random_range(0..BUILT_IN.len());
    for program in 1..=PROGRAMS {
        let image = if program % 2 == 0 {
            random_program(rng)
        } else if program == usize::from(ECHO_PROGRAM) {
            image(ECHO)
        } else {
            image(BUILT_IN[(first + program / 2) % BUILT_IN.len()].0)
        };
        both(rtl, model, |nic| nic.load(program as u8, &image))?;
    }
    (0..qps).try_for_each(|qp| start(rtl, model, qp, rng))
}

fn start(rtl: &mut dyn Nic, model: &mut ModelNic, qp: u32, rng: &mut impl Rng) -> Result<()> {
    let (program, connection) = (rng.random_range(0..=PROGRAMS as u8), random::connection(rng, qp));
    both(rtl, model, |nic| nic.choose_program(program).and_then(|()| nic.start(&connection))).map(drop)
}

fn restart(rtl: &mut dyn Nic, model: &mut ModelNic, qp: u32, rng: &mut impl Rng) -> Result<()> {
    both(rtl, model, |nic| nic.reset(qp)).and_then(|_| start(rtl, model, qp, rng))
}

/// One random call. Gives the number of outputs.
pub fn step(
    rtl: &mut dyn Nic,
    model: &mut ModelNic,
    qps: u32,
    now_ns: &mut u64,
    rng: &mut impl Rng,
) -> Result<usize> {
    let (qp, bytes) = (rng.random_range(0..qps), spread(rng, 1, 9_000) as u16);
    let stranger = qp ^ (u32::from(rng.random_ratio(1, 20)) << 20);
    let event = random_event(rng, stranger);
    match rng.random_range(0..40) {
        0 => both(rtl, model, |nic| nic.fail(qp)),
        1..=2 => restart(rtl, model, qp, rng).map(|()| 0),
        3..=5 => both(rtl, model, |nic| nic.notified(qp, &[])),
        6..=15 => both(rtl, model, |nic| nic.sent(qp, bytes)),
        16..=19 => {
            *now_ns += spread(rng, 1, 20_000);
            both(rtl, model, |nic| nic.advance(*now_ns))
        }
        _ => both(rtl, model, |nic| nic.feedback(&event)),
    }
}

/// What a burst leaves of each QP: its grants, and its last rate. The pacer may or may not see the values between.
fn traces(nic: &mut dyn Nic, rates_kbps: &mut BTreeMap<u32, u32>) -> Vec<Output> {
    let mut outputs = outputs(nic);
    for output in &outputs {
        if let Effect::Rate(change) = output.effect {
            rates_kbps.insert(output.qp, change.rate_kbps);
        }
    }
    outputs.retain(|output| matches!(output.effect, Effect::Grant(_)));
    outputs
}

/// Gives the RTL the `events` back to back and the model the `expected` ones, and compares what that leaves.
fn burst(
    rtl: &mut EventDriver,
    model: &mut ModelNic,
    events: &[Feedback],
    expected: &[Feedback],
) -> Result<usize> {
    rtl.burst(events)?;
    expected.iter().try_for_each(|event| model.feedback(event))?;
    let (mut seen_kbps, mut expected_kbps) = Default::default();
    let (seen, expected) = (traces(rtl, &mut seen_kbps), traces(model, &mut expected_kbps));
    ensure!(seen == expected, "in a burst the RTL grants\n{seen:?}, and the model\n{expected:?}");
    ensure!(
        seen_kbps.iter().all(|(qp, kbps)| expected_kbps.get(qp) == Some(kbps)),
        "{seen_kbps:?}, not {expected_kbps:?}"
    );
    // Whether a QP got the permit that it was owed is a matter of timing too, and a report settles that.
    for qp in BTreeSet::from_iter(events.iter().map(|event| event.qp.get() as u32)) {
        both(rtl, model, |nic| nic.sent(qp, 64))?;
    }
    Ok(seen.len() + seen_kbps.len())
}

/// Two events for each QP, in any order. A QP's first runs at once, so the second has none to merge with.
fn burst_of_pairs(
    rtl: &mut EventDriver,
    model: &mut ModelNic,
    qps: u32,
    rng: &mut impl Rng,
) -> Result<usize> {
    let mut events: Vec<_> = (0..2 * qps).map(|index| random_event(rng, index / 2)).collect();
    events.shuffle(rng);
    burst(rtl, model, &events, &events)
}

/// Starts the QPs anew on [`ECHO`], and gives each a slow event. All that follows comes while that runs.
fn burst_that_merges(
    rtl: &mut EventDriver,
    model: &mut ModelNic,
    qps: &[u32],
    rng: &mut impl Rng,
) -> Result<usize> {
    for &qp in qps {
        let connection = random::connection(rng, qp);
        both(rtl, model, |nic| nic.reset(qp))?;
        both(rtl, model, |nic| nic.choose_program(ECHO_PROGRAM).and_then(|()| nic.start(&connection)))?;
    }
    let mut events: Vec<_> = qps.iter().map(|&qp| event(Handler::Credit, qp, 0, 0)).collect();
    let (mut expected, mut batches) = (events.clone(), vec![Batch::default(); qps.len()]);
    for _ in 0..spread(rng, 2, 80) {
        let index = rng.random_range(0..qps.len());
        let event = random_event(rng, qps[index]);
        if let Some(&handler) = Handler::ALL[..=Handler::Data as usize].get(event.kind.index()) {
            batches[index].push(handler, &event);
        }
        events.push(event);
    }
    expected.extend(batches.iter().flat_map(|batch| batch.events().map(|(_, event)| event)));
    burst(rtl, model, &events, &expected)
}

/// At least `clocks` of single calls, of bursts that fill every thread, and of bursts that merge. Gives the
/// number of outputs compared.
pub fn exercise(rtl: &mut EventDriver, build: Build, seed: u64, clocks: u64) -> Result<usize> {
    let (rng, qps) = (&mut random::seeded(seed), (build.qps() as u32).min(48));
    // The model has a row for every QP. With no slack, a cache changes neither an output nor its time.
    let table = Build::new(build.qps(), 64)?
        .with_engine(build.engine_lanes())?
        .with_state_words(build.state_words())?;
    let mut model = ModelNic::new(table, Parameters::at_reset());
    if build.cache().is_some() {
        let mut settings = CacheSettings::at_reset();
        settings.set(CACHE_SLACK_NS, 0)?;
        rtl.configure_cache(settings)?;
    }
    let (mut now_ns, mut compared) = ((1 << 32) - spread(rng, 1_000, 200_000), 0);
    both(rtl, &mut model, |nic| nic.advance(now_ns))?;
    set_up(rtl, &mut model, qps, rng)?;
    let end = rtl.clocks() + clocks;
    while rtl.clocks() < end {
        for _ in 0..20 {
            compared += step(rtl, &mut model, qps, &mut now_ns, rng)?;
        }
        compared += burst_of_pairs(rtl, &mut model, qps, rng)?;
        let mut chosen = Vec::from_iter(0..qps);
        chosen.shuffle(rng);
        let merging = &chosen[..rng.random_range(1..=qps.min(3) as usize)];
        compared += burst_that_merges(rtl, &mut model, merging, rng)?;
        for &qp in chosen.iter().take(merging.len() + 2) {
            let (seen, expected) = (rtl.program_state(qp)?, model.program_state(qp)?);
            ensure!(seen == expected, "QP {qp} reads back as\n{seen:?}, and in the model as\n{expected:?}");
        }
        merging.iter().try_for_each(|&qp| restart(rtl, &mut model, qp, rng))?;
    }
    Ok(compared)
}
