//! Each program beside its algorithm's rules in floating point, on the same random events.

use super::*;
use rand::Rng;
use rnic_cc::Profile;
use rnic_cc::ports::Feedback;
use rnic_cc_lang::{BUILT_IN, Program};
use rnic_cc_testbench::random::{self, spread};

/// Those of `ENVIRONMENT`, in bytes and nanoseconds.
const LINE: f64 = 1.25;
const LEAST: f64 = 0.000_125;
const BASE_RTT: f64 = 10_000.0;
const MTU: f64 = 1_000.0;
const BDP: f64 = LINE * BASE_RTT;

#[derive(Clone, Copy)]
struct Ack {
    now: f64,
    rtt: f64,
    ecn: bool,
    /// Counts of bytes, as TCP's sequence numbers.
    acked: f64,
    sent: f64,
    /// For two hops: bytes sent, time and queue.
    hops: [[f64; 3]; 2],
}

/// `rules` gives the rate, or for `shown`, that expression of the program's state. Spells of congestion come and go.
fn follows(name: &str, shown: Option<&str>, tolerance: f64, mut rules: impl FnMut(Ack) -> f64) {
    let text = BUILT_IN.iter().find(|own| own.0 == name).unwrap().1.replace("version 1", "");
    let probe = shown.map_or(String::new(), |shown| format!("on data {{ grant = {shown} * 256 }}"));
    let (mut nic, rng) = (model(&(text + &probe)), &mut random::seeded(1));
    let (mut now_ns, mut flight, mut value, mut hops) = (0, 8, LINE, [[0; 3]; 2]);
    let (mut least, mut most) = (f64::MAX, 0f64);
    for packets in 1..=3_000u64 {
        let (busy, gap_ns) = (packets / 60 % 5 == 1 + packets / 1_500, rng.random_range(700..1_500));
        now_ns += gap_ns;
        nic.advance(now_ns).unwrap();
        flight = (flight + rng.random_range(0..3) - 1).clamp(2, 12);
        for (number, hop) in hops.iter_mut().enumerate() {
            let share = if busy { 1.25 } else { rng.random_range(0.5..1.25) };
            *hop = [
                hop[0] + (gap_ns as f64 * share) as u64,
                now_ns,
                u64::from(busy) * 4 * rng.random_range(0..1_000),
            ];
            let (backlog, extra, at) = (hop[2].into(), 10_000.into(), (number as u64).into());
            nic.feedback(&Feedback {
                backlog,
                extra,
                hop: at,
                ..event(Handler::Telemetry, 0, hop[0], hop[1])
            })
            .unwrap();
        }
        let rtt_ns = if busy {
            spread(rng, 15_000, 60_000) * (1 + packets / 2_500 * 11)
        } else {
            spread(rng, 10_000, 11_200)
        };
        let ecn = rng.random_bool(if busy { 0.6 } else { 0.002 });
        let ack = Feedback {
            flag: ecn,
            backlog: (flight * 1_000).into(),
            hop: 2.into(),
            ..event(Handler::Ack, 0, 1_000, rtt_ns)
        };
        nic.feedback(&ack).unwrap();
        nic.feedback(&event(Handler::Data, 0, 0, 0)).unwrap();
        for output in drained(&mut nic) {
            match output.effect {
                Effect::Rate(change) if shown.is_none() => value = f64::from(change.rate_kbps) / 8e6,
                Effect::Grant(scaled) => value = f64::from(scaled) / 256.0,
                _ => {}
            }
        }
        let (acked, sent) = (packets as f64 * MTU, (packets + flight) as f64 * MTU);
        let hops = hops.map(|hop| hop.map(|count| count as f64));
        let expected = rules(Ack { now: now_ns as f64, rtt: rtt_ns as f64, ecn, acked, sent, hops });
        assert!(
            (value / expected - 1.0).abs() <= tolerance,
            "{name} at packet {packets}: {value}, not {expected}"
        );
        (least, most) = (least.min(value), most.max(value));
    }
    assert!(most > 3.0 * least, "{name} hardly moved: {least} to {most}");
}

#[test]
fn dctcp() {
    let (mut rate, mut alpha, mut marked, mut batch, mut round_end, mut recovery) =
        (LINE, 1.0, 0.0, None, 0.0, None);
    follows("dctcp", None, 0.001, |ack| {
        recovery = recovery.filter(|&end| ack.acked <= end);
        marked += f64::from(ack.ecn);
        if ack.ecn && recovery.is_none() {
            (rate, recovery) = (LEAST.max(rate * (1.0 - alpha / 2.0)), Some(ack.sent));
        }
        if ack.acked > round_end {
            if let Some(batch) = batch {
                alpha = alpha * 15.0 / 16.0 + f64::min(std::mem::take(&mut marked) / batch, 1.0) / 16.0;
            }
            (round_end, batch) = (ack.sent, Some((ack.sent - ack.acked) / MTU + 1.0));
            rate = LINE.min(rate + if recovery.is_none() { MTU / BASE_RTT } else { 0.0 });
        }
        rate
    });
}

#[test]
fn timely() {
    let (mut rate, mut difference, mut last, mut increases, mut round_end) = (LINE, 0.0, None, 0, 0.0);
    follows("timely", None, 0.01, |Ack { rtt, acked, sent, .. }| {
        if acked > round_end {
            round_end = sent;
            if let Some(last) = last.replace(rtt) {
                difference = 0.125 * difference + 0.875 * (rtt - last);
                let gradient: f64 = difference / 20e3;
                increases = if rtt < 50e3 || (rtt <= 500e3 && gradient <= 0.0) { increases + 1 } else { 0 };
                rate = match increases {
                    0 if rtt > 500e3 => rate * (1.0 - 0.8 * (1.0 - 500e3 / rtt)),
                    0 => rate * (1.0 - 0.8 * gradient),
                    1..=5 => rate + LINE / 1e3,
                    _ => rate + 5.0 * LINE / 1e3,
                }
                .clamp(LEAST, LINE);
            }
        }
        rate
    });
}

#[test]
fn hpcc() {
    let (mut reference, mut load, mut last, mut round_end) = (BDP, 1.0, None::<[[f64; 3]; 2]>, 0.0);
    follows("hpcc", None, 0.002, |ack| {
        let mut window = BDP;
        if let Some(last) = last.replace(ack.hops) {
            let loads =
                ack.hops.iter().zip(last).map(|([bytes, at, queue], [old_bytes, old_at, old_queue])| {
                    (queue.min(old_queue) / BDP + (bytes - old_bytes) / (at - old_at) / LINE, at - old_at)
                });
            let (own, interval) = loads.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            load = (1.0 - interval / BASE_RTT) * load + interval / BASE_RTT * own;
            window = (reference / (load / 0.95) + BDP / 2_500.0).clamp(LEAST * BASE_RTT, BDP);
        }
        if ack.acked > round_end {
            (reference, round_end) = (window, ack.sent);
        }
        window / BASE_RTT
    });
}

/// Algorithm 1 of the paper, with the window of a round trip ago in both terms, as in its authors' simulator.
#[test]
fn powertcp() {
    let (mut old, mut smooth, mut last, mut round_end) = (BDP, 1.0, None::<[[f64; 3]; 2]>, 0.0);
    follows("powertcp", None, 0.002, |ack| {
        let mut window = BDP;
        if let Some(last) = last.replace(ack.hops) {
            let powers =
                ack.hops.iter().zip(last).map(|([bytes, at, queue], [old_bytes, old_at, old_queue])| {
                    let current = (queue - old_queue) / (at - old_at) + (bytes - old_bytes) / (at - old_at);
                    (current * (queue + BDP) / (LINE * LINE * BASE_RTT), at - old_at)
                });
            let (power, interval) =
                powers.fold((0.0, 0.0), |best, own| if own.0 > best.0 { own } else { best });
            smooth = (smooth * (BASE_RTT - interval) + power * interval) / BASE_RTT;
            window = (0.9 * (old / smooth + BDP / 500.0) + 0.1 * old).clamp(LEAST * BASE_RTT, BDP);
        }
        if ack.acked > round_end {
            (old, round_end) = (window, ack.sent);
        }
        window / BASE_RTT
    });
}

#[test]
fn swift() {
    let (mut window, mut decreased) = (BDP / MTU, f64::MIN);
    let base = BASE_RTT + 2.0 * MTU / LINE;
    let alpha = 5.0 * base / (0.1f64.powf(-0.5) - 0.1);
    follows("swift", Some("window"), 0.002, |Ack { now, rtt, .. }| {
        let target = base + 2.0 * 1e3 + (alpha / window.sqrt() - alpha / 10.0).clamp(0.0, 5.0 * base);
        if rtt < target {
            window += if window >= 1.0 { 1.0 / window } else { 1.0 };
        } else if now - decreased >= rtt {
            (window, decreased) = (window * f64::max(1.0 - 0.8 * (rtt - target) / rtt, 0.5), now);
        }
        window = window.clamp(0.01, 2.0 * BDP / MTU + 4.0);
        window * MTU
    });
}

#[test]
fn nscc() {
    let (most, target, scale) = (1.5 * BDP, BASE_RTT, BDP / 150e3);
    let (mut window, mut mean, mut decreased, mut adjusted) = (most, 0.0, f64::MIN, 0.0);
    let (mut earned, mut received, mut calm, mut speeding) = (0.0, 0.0, 0.0, false);
    follows("nscc", Some("cwnd"), 0.002, |Ack { now, rtt, ecn, .. }| {
        // Quick adapt needs a period in which next to nothing arrives. The next test has that.
        let delay = rtt - BASE_RTT;
        mean = 0.9875 * mean + 0.0125 * if !ecn && delay > target { BASE_RTT / 4.0 } else { delay };
        received += MTU;
        match (ecn, delay >= target) {
            (false, true) => earned += 5.0 * MTU * scale * MTU,
            (false, false) => {
                calm = if delay < 1e3 { calm + MTU } else { 0.0 };
                speeding = delay < 1e3 && (speeding || calm > window);
                match speeding {
                    true => window += MTU * scale / 4.0,
                    false => earned += 4.0 * MTU * scale / 12e3 * MTU * (target - delay),
                }
            }
            (true, true) => {
                (speeding, calm) = (false, 0.0);
                if mean > target && now - decreased > BASE_RTT {
                    (window, decreased) = (window * f64::max(1.0 - 0.8 * (mean - target) / mean, 0.5), now);
                }
            }
            (true, false) => {}
        }
        window = window.clamp(MTU, most);
        if received > 8.0 * MTU || now - adjusted > BASE_RTT {
            window += std::mem::take(&mut earned) / window;
            received = 0.0;
            if now - adjusted >= BASE_RTT {
                (window, adjusted) = (window + 0.15 * MTU * scale, now);
            }
        }
        window = window.min(most);
        window
    });
}

#[test]
fn nscc_adapts_to_what_a_period_delivered_after_a_trim() {
    let text = BUILT_IN.iter().find(|own| own.0 == "nscc").unwrap().1.replace("version 1", "");
    let mut nic = model(&(text + "on data { grant = cwnd }"));
    nic.feedback(&Feedback { flag: true, ..event(Handler::Nack, 0, 1_000, 0) }).unwrap();
    nic.feedback(&event(Handler::Data, 0, 0, 0)).unwrap();
    nic.advance(40_000).unwrap();
    nic.feedback(&event(Handler::Ack, 0, 2_000, 10_000)).unwrap();
    nic.feedback(&event(Handler::Data, 0, 0, 0)).unwrap();
    assert_eq!(grants(&mut nic), [(1.5 * BDP - MTU) as u32, 2_000]);
}

#[test]
fn rccc_grants_its_share_of_the_link_and_its_sender_keeps_to_the_credit() {
    let mut receiver = model("rccc");
    receiver
        .feedback(&Feedback { backlog: 49_000.into(), extra: 4.into(), ..event(Handler::Data, 0, 40_000, 0) })
        .unwrap();
    receiver.advance(200_000).unwrap();
    let outputs = drained(&mut receiver).into_iter().filter(|output| output.at_ns > 0);
    let mut count = 0;
    for (output, number) in outputs.zip(1u32..) {
        let due_ns = f64::from(number) * 4.0 * MTU * 4.0 / (0.99 * LINE);
        assert!(
            output.effect == Effect::Grant(4_000 * number)
                && (output.at_ns as f64 / due_ns - 1.0).abs() < 0.001
        );
        count = number;
    }
    // Beyond its allowance, a sender that shares the link holds one grant more than has arrived.
    assert_eq!(count, 11);
    receiver.advance(1_000_000).unwrap();
    let silences = (1_000_000.0 - 12.0 * 16.0 * MTU / LINE) / (8.0 * BASE_RTT + 16.0 * MTU / LINE);
    assert_eq!(
        grants(&mut receiver).len(),
        silences.round() as usize,
        "a silent sender's credit may be lost"
    );

    let (mut sender, mut packets) = (model("rccc"), 0);
    sender.feedback(&event(Handler::Credit, 0, 3_000, 0)).unwrap();
    for now_ns in (0..100_000).step_by(1_000) {
        sender.advance(now_ns).unwrap();
        if drained(&mut sender).iter().any(|output| output.effect == Effect::Permit) {
            packets += 1;
            sender.sent(0, 1_000).unwrap();
            sender.feedback(&event(Handler::Ack, 0, 1_000, 0)).unwrap();
        }
    }
    assert_eq!(f64::from(packets), ((1.5 * BDP + 3_000.0) / MTU).ceil());
}

#[test]
fn rl() {
    let text = BUILT_IN.iter().find(|own| own.0 == "rl").unwrap().1;
    let weight = |name: String| {
        let line = text.lines().find_map(|line| line.strip_prefix(&format!("param {name} = "))).unwrap();
        line.trim_end_matches("/32").parse::<f64>().unwrap() / 32.0
    };
    let (mut share, mut last_pressure, mut action, mut round_end) = (1f64, 0.0, 0.0, 0.0);
    follows("rl", None, 0.01, |Ack { rtt, acked, sent, .. }| {
        if acked > round_end {
            let load = (rtt - BASE_RTT) * LINE / MTU * share.sqrt();
            let pressure = (load - 4.0) / (load + 4.0);
            let inputs = [pressure, pressure - last_pressure, action];
            let units = (1..=4).map(|unit| {
                let sum: f64 = inputs
                    .iter()
                    .zip(1..)
                    .map(|(input, place)| input * weight(format!("w{unit}{place}")))
                    .sum();
                weight(format!("v{unit}")) * (sum + weight(format!("b{unit}"))).max(0.0)
            });
            action = (units.sum::<f64>() + weight("bias".into())).clamp(-1.0, 1.0);
            (share, last_pressure, round_end) =
                ((share * (1.0 + action / 4.0)).clamp(1.0 / 2_048.0, 1.0), pressure, sent);
        }
        share * LINE
    });
}

#[test]
fn dcqcn_as_a_program_changes_its_rate_when_the_pipeline_does_and_by_as_much() {
    for &profile in Profile::ALL {
        let parameters = profile.parameters();
        let environment =
            rnic_cc_lang::Environment { min_rate_kbps: parameters.min_rate_kbps.get(), ..ENVIRONMENT };
        let image =
            Program::built_in("dcqcn-program").unwrap().image(environment, profile.name(), &[]).unwrap();
        let (mut nic, rng) = (ModelNic::new(engine(2, 1), parameters), &mut random::seeded(1));
        nic.load(1, &image).unwrap();
        for qp in [0, 1] {
            nic.choose_program(qp as u8).unwrap();
            nic.start(&connection(qp)).unwrap();
        }
        let (mut now_ns, mut rates_kbps, mut changes) = (0, [0.0; 2], 0);
        for _ in 0..20_000 {
            now_ns += spread(rng, 100, 60_000);
            nic.advance(now_ns).unwrap();
            let (cnp, bytes) =
                (rng.random_ratio(1, if now_ns / 5_000_000 % 4 == 0 { 40 } else { 900 }), rng.random());
            [0, 1]
                .into_iter()
                .try_for_each(|qp| if cnp { nic.notified(qp, &[]) } else { nic.sent(qp, bytes) })
                .unwrap();
            for instant in drained(&mut nic).chunk_by(|a, b| a.at_ns == b.at_ns) {
                for output in instant {
                    if let Effect::Rate(change) = output.effect {
                        (rates_kbps[output.qp as usize], changes) =
                            (f64::from(change.rate_kbps), changes + 1);
                    }
                }
                assert!(
                    (rates_kbps[1] / rates_kbps[0] - 1.0).abs() < 0.01,
                    "{profile:?} at {now_ns} ns: {rates_kbps:?}"
                );
            }
        }
        assert!(changes > 500, "{profile:?}: {changes}");
    }
}
