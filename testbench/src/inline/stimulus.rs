//! Seeded random traffic for an inline core: more QPs than rows, marks, CNPs, reuse, commands, stalls and resets.

use super::paths::{Offer, Verdict};
use super::{InlineBench, rc};
use crate::devices;
use crate::random::{self, pick, spread};
use crate::recording::{Clocks, Recording};
use anyhow::{Result, ensure};
use rand::Rng;
use rnic_cc::Build;
use rnic_cc::ports::Operation;
use rnic_cc::registers::*;
use rnic_cc_cosim::driver::pins::{InlineInputs, InlineOutputs};
use rnic_cc_frames::frame::Packet;
use rnic_cc_model::nic::Connection;

/// Both directions of a connection have their own PSNs.
struct Flow {
    connection: Connection,
    psns: [u32; 2],
    /// The peer's next number for multi-path.
    number: u32,
}

fn flow(rng: &mut impl Rng) -> Flow {
    let qp = rng.random_range(0..1 << 24);
    Flow {
        connection: random::connection(rng, qp),
        psns: [(); 2].map(|()| rng.random_range(1..1 << 24)),
        number: 0,
    }
}

/// Mostly the next number or one near it. Now and then it is any, or none, after which they start again.
fn offer(rng: &mut impl Rng, next: &mut u32) -> Offer {
    let number = match rng.random_range(0..30) {
        0..2 => None,
        2 => Some(rng.random()),
        3..12 => Some(*next ^ rng.random_range(0..4)),
        _ => Some(*next),
    };
    *next = if number.is_some() { *next + 1 } else { 0 };
    Offer { number, path: rng.random_range(0..8) }
}

fn other_traffic(rng: &mut impl Rng) -> Vec<u8> {
    let length = spread(rng, 1, 1_600);
    let mut frame = Vec::from_iter((0..length).map(|_| rng.random::<u8>()));
    frame
        .iter_mut()
        .skip(12)
        .zip([0x08, pick(rng, &[0x00, 0x06]), 0x45])
        .for_each(|(byte, value)| *byte = value);
    frame
}

/// Runs for at least `clocks`, and ends with every frame accounted for. Gives the frames that were held.
pub fn exercise(bench: &mut InlineBench, build: Build, seed: u64, clocks: u64) -> Result<u32> {
    let rng = &mut random::seeded(seed);
    let mut flows = Vec::from_iter((0..build.qps().min(8) + 2).map(|_| flow(rng)));
    let (end, mut held) = (bench.clock + clocks, 0);
    while bench.clock < end {
        // With these, a QP is both cut and restored many times in a short run.
        let line_kbps = bench.read(LINE_RATE_KBPS)?;
        for (register, value) in [
            (MIN_RATE_KBPS, line_kbps / 16),
            (ADDITIVE_STEP_KBPS, line_kbps / 4),
            (INCREASE_PERIOD_NS, pick(rng, &[1_000, 4_000]) * (512 / build.width() as u32).max(1)),
            (CNP_WINDOW_NS, pick(rng, &[0, 2_000])),
            (ACK_TIMEOUT_NS, 4_000),
        ] {
            bench.write(register, value)?;
        }
        if build.multipath() {
            bench.write(REORDER_TIMEOUT_NS, pick(rng, &[1_000, 10_000]))?;
            bench.write(PATH_RETRY_VERDICTS, pick(rng, &[0, 2]))?;
        }
        let (phase_end, mut data_frames) = (end.min(bench.clock + 40_000), 0);
        while bench.clock < phase_end {
            if rng.random_ratio(1, 100) {
                bench.stalls = pick(rng, &[0.0, 0.0, 0.1, 0.8]);
                bench.from_mac.gaps = pick(rng, &[0.0, 0.3]);
            }
            let count = flows.len();
            let chosen = rng.random_range(0..count).min(rng.random_range(0..count));
            let Flow { connection, psns: [sent, received], number } = &mut flows[chosen];
            let (out, back) = (Packet::from_local(connection), Packet::to(connection));
            let bytes = 4 * pick(rng, &[0, 1, 2, 16, 48, 64, 256]);
            match rng.random_range(0..200) {
                0..70 => {
                    *sent += 1;
                    data_frames += 1;
                    bench.from_stack.push_with_user(
                        rc::request(out, *sent, bytes, rng.random()).bytes(),
                        rng.random_ratio(1, 20),
                    );
                }
                70..80 => {
                    data_frames += 1;
                    bench.from_stack.push(
                        Packet {
                            opcode: rc::READ_RESPONSE_ONLY,
                            ..rc::request(out, *received, bytes, false)
                        }
                        .bytes(),
                    );
                }
                80..100 => bench.from_stack.push(rc::ack(out, *received).bytes()),
                100..110 => bench.from_stack.push(other_traffic(rng)),
                110..135 => bench.from_mac.push(rc::ack(back, *sent).bytes()),
                135..138 => bench.from_mac.push(rc::nak(back, *sent).bytes()),
                138..168 => {
                    *received += 1;
                    let packet = rc::request(back, *received, bytes, true);
                    let frame = if rng.random() { packet.marked() } else { packet }.bytes();
                    bench.from_mac.push(if build.multipath() { offer(rng, number).on(frame) } else { frame });
                }
                168..180 if build.multipath() => {
                    let verdict = Verdict { path: rng.random_range(0..8), grant: rng.random_range(4..40) };
                    bench.from_mac.push(verdict.frame(back));
                }
                168..184 => bench.from_mac.push(back.cnp().bytes()),
                184..194 => bench.from_mac.push_with_user(other_traffic(rng), rng.random()),
                194 => *sent = rng.random_range(1..1 << 24),
                195 => drop(bench.request(connection, rng.random())?),
                196 => drop(bench.command(
                    pick(rng, &[Operation::Read, Operation::Fail, Operation::Reset]),
                    connection.qp,
                )?),
                197 => bench.run(spread(rng, 1, 600))?,
                _ => bench.run(20)?,
            }
            bench.wait("take a frame", |bench| bench.from_stack.len() < 4 && bench.from_mac.len() < 4)?;
        }
        bench.drain()?;
        let [paced, unpaced, waited] = bench.counts([TX_DATA, TX_UNPACED, TX_HELD])?;
        ensure!(
            paced + unpaced == data_frames,
            "{paced} and {unpaced} frames were counted, of {data_frames}"
        );
        held += waited;
        bench.to_mac.clear();
        bench.to_stack.clear();
        if bench.clock < end {
            (0..4).for_each(|_| bench.from_stack.push(other_traffic(rng)));
            bench.run(spread(rng, 1, 40))?;
            bench.from_stack.gaps = pick(rng, &[0.0, 0.2]);
            bench.reset()?;
        }
    }
    Ok(held)
}

/// The pins of such a run, from power-up.
pub fn recorded(build: Build, seed: u64, clocks: u64) -> Result<Clocks<InlineInputs, InlineOutputs>> {
    let (device, recording) = Recording::wrap(devices::inline(build)?);
    exercise(&mut InlineBench::with_device(device, build)?, build, seed, clocks)?;
    Ok(recording.take())
}
