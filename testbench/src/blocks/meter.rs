//! A packet on any clock, against the model.

use super::reset;
use crate::random::{pick, seeded};
use anyhow::{Result, ensure};
use rand::Rng;
use rnic_cc::hdl::U;
use rnic_cc::multipath::ports::Received;
use rnic_cc_cosim::blocks::meter::{Reading, meter};
use rnic_cc_cosim::driver::blocks::{MeterInputs, MeterOutputs};
use rnic_cc_cosim::driver::pins::AnyDevice;
use std::collections::VecDeque;

const LATENCY: usize = 11;
const CLOCKS_PER_RESET: u64 = 2_000;

/// Gives every reading. Each reset, in mid-traffic, brings another period.
pub fn traffic(
    mut device: AnyDevice<MeterInputs, MeterOutputs>,
    qps: usize,
    seed: u64,
    clocks: u64,
) -> Result<Vec<Reading>> {
    let rng = &mut seeded(seed);
    let (mut inputs, mut readings) = (MeterInputs::default(), vec![]);
    for round in 0..clocks / CLOCKS_PER_RESET {
        let shift = [10, 16, 13, 0, 31, 11, 12, 14, 15][round as usize % 9];
        inputs.period_shift = shift.into();
        reset(&mut device, inputs)?;
        let shift = shift.clamp(10, 16);
        let mut model = meter(None, qps, shift as u32)?;
        let mut due = VecDeque::from([None; LATENCY - 1]);
        let mut now_ns = pick(rng, &[0, 1 << shift, (1 << 32) - (3 << shift)]);
        let (mut load, mut ending, mut flows, mut step_ns, mut least_bytes) = (0.0, 0.0, 0, 0, 0);
        for clock in 0..CLOCKS_PER_RESET {
            if clock % 400 == 0 {
                (load, ending) = (pick(rng, &[0.3, 1.0, 1.0]), pick(rng, &[0.0, 0.1, 0.9]));
                (flows, least_bytes) = (pick(rng, &[1, 2, qps as u32]), pick(rng, &[0, 60_000]));
                step_ns = pick(rng, &[0, 1 << (shift - 5), 3 << shift]);
            }
            now_ns += rng.random_range(0..=step_ns);
            let (valid, ends) = (rng.random_bool(load), rng.random_bool(ending));
            let (qp, bytes) = (rng.random_range(0..flows), rng.random_range(least_bytes..=u16::MAX));
            due.push_back(valid.then(|| model.packet(now_ns, qp, bytes, ends)).transpose()?);
            inputs.now_ns = U::wrapping(now_ns);
            inputs.packet =
                Received { valid, qp: u64::from(qp).into(), bytes: u64::from(bytes).into(), ends };
            let reading = device.tick(&inputs).reading;
            let (throughput_mbps, flows) = (reading.throughput_mbps.get() as u32, reading.flows.get() as u32);
            let seen = reading.valid.then_some(Reading { throughput_mbps, flows });
            let expected = due.pop_front().flatten();
            ensure!(
                seen == expected,
                "round {round}, clock {clock}: {seen:?}, and in the model {expected:?}"
            );
            readings.extend(seen);
        }
    }
    Ok(readings)
}
