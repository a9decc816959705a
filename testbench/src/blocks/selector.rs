//! Requests back to back, against the model.

use super::reset;
use crate::random::{pick, seeded};
use anyhow::{Result, ensure};
use rand::Rng;
use rnic_cc_cosim::blocks::selector::{Choice, News, Rules, Verdict, selector};
use rnic_cc_cosim::driver::blocks::{SelectorInputs, SelectorOutputs};
use rnic_cc_cosim::driver::pins::AnyDevice;

const LATENCY: u64 = 12;
const CLOCKS_PER_RESET: u64 = 3_000;

pub fn rules(rng: &mut impl Rng) -> Rules {
    Rules {
        lmc: pick(rng, &[0, 1, 2, 3, 3, 3]),
        most: rng.random_range(1..=8),
        detour_weight: rng.random_range(0..16),
        penalty: rng.random_range(0..16),
        limit: rng.random_range(0..32),
    }
}

/// Mostly congestion on one of the paths `in_use`, since that takes the most rules.
pub fn news(rng: &mut impl Rng, destinations: usize, in_use: u8) -> News {
    if rng.random_ratio(1, if in_use == 0 { 2 } else { 25 }) {
        let any = rng.random_range(0..destinations as u16);
        let destination = pick(rng, &[0, destinations as u16 - 1, any]);
        return News::Open { destination, base_lid: rng.random(), detours: rng.random() };
    }
    let paths: Vec<u8> = (0..8).filter(|path| in_use >> path & 1 == 1).collect();
    let path =
        if paths.is_empty() || rng.random_ratio(1, 5) { rng.random_range(0..8) } else { pick(rng, &paths) };
    let verdict =
        if rng.random_ratio(3, 4) { Verdict::Path } else { pick(rng, &[Verdict::Clear, Verdict::Receiver]) };
    News::Heard { path, verdict }
}

/// Gives every choice. The request's pins change on every clock, and each reset brings other rules.
pub fn traffic(
    mut device: AnyDevice<SelectorInputs, SelectorOutputs>,
    (qps, destinations): (usize, usize),
    seed: u64,
    clocks: u64,
) -> Result<Vec<Choice>> {
    let rng = &mut seeded(seed);
    let (mut inputs, mut choices) = (SelectorInputs::default(), vec![]);
    for round in 0..clocks / CLOCKS_PER_RESET {
        let rules = rules(rng);
        inputs.cfg = rules.on_pins()?;
        let mut ready = reset(&mut device, inputs)?.request_ready;
        let mut model = selector(None, qps, destinations, rules)?;
        let (mut in_use, mut due) = (vec![0; qps], None);
        for clock in 0..CLOCKS_PER_RESET {
            ensure!(ready == due.is_none(), "round {round}, clock {clock}: `request_ready` is {ready}");
            let qp = pick(rng, &[0, 1, qps / 2, qps - 1]);
            let (news, salt) = (news(rng, destinations, in_use[qp]), rng.random());
            inputs.request = news.on_pins((qp as u64).into(), salt)?;
            inputs.request.valid = rng.random_ratio(3, 4);
            if ready && inputs.request.valid {
                let choice = model.ask(qp as u32, news, salt)?;
                (in_use[qp], due) = (choice.paths, Some((clock + LATENCY - 1, choice)));
            }
            let outputs = device.tick(&inputs);
            ready = outputs.request_ready;
            let seen = outputs.choice.valid.then(|| Choice::from(outputs.choice));
            let expected = due.take_if(|(at, _)| *at == clock).map(|(_, choice)| choice);
            ensure!(
                seen == expected,
                "round {round}, clock {clock}: {seen:?}, and in the model {expected:?}"
            );
            choices.extend(seen);
        }
    }
    Ok(choices)
}
