//! Four senders and a receiver at 100 Gb/s, with a stack that has no congestion control.

use super::*;
use rnic_cc::Build;
use rnic_cc::registers::*;
use rnic_cc_testbench::inline::rc::{Requester, Responder};
use rnic_cc_testbench::inline::star::{Links, Star};

const SENDERS: u8 = 4;
const PAYLOAD_BYTES: usize = 1_024;
const CLOCKS_A_US: u64 = 250;
const TIMEOUT_CLOCKS: u64 = 130 * CLOCKS_A_US;
const LINKS: Links = Links {
    bytes_per_clock: 50.0,
    delay_clocks: CLOCKS_A_US,
    buffer_bytes: 1_000_000,
    marking_bytes: [20_000, 200_000],
    most_marked: 0.1,
};

#[derive(Debug)]
struct Outcome {
    /// Of the link, in the second half of the run.
    shares: Vec<f64>,
    queue_bytes: usize,
    drops: u64,
}

impl Outcome {
    fn is_fair_and_full(&self, unfairness: f64) -> bool {
        let total: f64 = self.shares.iter().sum();
        total > 0.8
            && self.shares.iter().all(|share| (share * f64::from(SENDERS) / total - 1.0).abs() < unfairness)
    }
}

/// The builds are those of the senders' cores and of the receiver's.
fn incast([sender, receiver]: [Option<Build>; 2], [ack_every, window]: [u32; 2], us: u64) -> Result<Outcome> {
    let builds = (0..=SENDERS).map(|host| if host < SENDERS { sender } else { receiver });
    let cores: Result<Vec<_>> = builds.map(|build| build.map(InlineBench::new).transpose()).collect();
    let mut star = Star::new(cores?, LINKS);
    let (mut requesters, mut responders): (Vec<_>, Vec<_>) = (0..SENDERS)
        .map(|host| {
            let (qp, psn) = (40 + u32::from(host), 0xFF_FF00);
            let requester =
                Requester::new(rc::connection(host, 17, SENDERS, qp), psn, PAYLOAD_BYTES, ack_every, window);
            (requester, Responder::new(rc::connection(SENDERS, qp, host, 17), psn))
        })
        .unzip();
    let (half, mut queue_bytes) = (us * CLOCKS_A_US / 2, 0);
    for clock in 0..2 * half {
        star.tick(|_| ())?;
        let (senders, [receiver]) = star.hosts.split_at_mut(SENDERS.into()) else { unreachable!() };
        for (host, requester) in senders.iter_mut().zip(&mut requesters) {
            host.delivered
                .drain(..)
                .for_each(|frame| requester.receive(&decode(&frame, true).header.unwrap(), &frame));
            requester.tick(TIMEOUT_CLOCKS);
            if host.backlog() < 2 {
                requester.send().into_iter().for_each(|frame| host.send(frame));
            }
        }
        while let Some(frame) = receiver.delivered.pop_front() {
            let header = decode(&frame, true).header.unwrap();
            responders[header.qp as usize - 40]
                .receive(&header, &frame)
                .into_iter()
                .for_each(|answer| receiver.send(answer));
        }
        if clock == half {
            responders.iter_mut().for_each(|responder| responder.delivered = 0);
        }
        queue_bytes += if clock >= half { receiver.queued_bytes() } else { 0 };
    }
    let share = |responder: &Responder| {
        f64::from(responder.delivered) * (PAYLOAD_BYTES + 82) as f64 / (50 * half) as f64
    };
    let outcome = Outcome {
        shares: responders.iter().map(share).collect(),
        queue_bytes: queue_bytes / half as usize,
        drops: star.drops,
    };
    println!("{outcome:?}");
    Ok(outcome)
}

/// The timers are a fifth of the paper's, so that the run can be short.
#[test]
fn with_the_cores_an_incast_loses_nothing_and_shares_the_link_and_without_them_it_collapses() -> Result<()> {
    let quick = [
        (CNP_WINDOW_NS, 10_000),
        (INCREASE_PERIOD_NS, 11_000),
        (ALPHA_PERIOD_NS, 11_000),
        (ALPHA_GAIN, 4_096),
        (ADDITIVE_STEP_KBPS, 1_000_000),
    ];
    let core = quick.into_iter().try_fold(build(4, 512, |_| ()), |build, (register, value)| {
        build.with_reset_value(register, value)
    })?;
    let with = incast([Some(core); 2], [4, u32::MAX], 600)?;
    assert!(with.drops == 0 && with.is_fair_and_full(0.25), "{with:?}");
    let without = incast([None; 2], [4, u32::MAX], 400)?;
    assert!(without.drops > 1_000 && !without.is_fair_and_full(1.0), "{without:?}");
    Ok(())
}

#[test]
fn swift_and_timely_hold_the_queue_down_against_a_receiver_without_a_core() -> Result<()> {
    let timely = [("t_low", "10us"), ("t_high", "20us"), ("step", "1Gbps")];
    // Without control, the stacks' own windows would keep 510 KB queued.
    for (name, parameters, ack_every, us) in [("swift", &[][..], 16, 160), ("timely", &timely, 1, 300)] {
        let sender = build(2, 512, |inline| inline.program = words(name, parameters));
        let outcome =
            incast([Some(sender.with_reset_value(MIN_RATE_KBPS, 1_000_000)?), None], [ack_every, 128], us)?;
        assert!(
            outcome.drops == 0 && outcome.queue_bytes < 250_000 && outcome.is_fair_and_full(0.5),
            "{name}: {outcome:?}"
        );
    }
    Ok(())
}
