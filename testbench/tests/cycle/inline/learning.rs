//! QPs from the traffic.

use super::*;
use rnic_cc::registers::*;
use rnic_cc_frames::capture::{frames, shared};
use rnic_cc_frames::frame::cnp_from;
use rnic_cc_testbench::random;
use std::collections::BTreeMap;

const LINE_KBPS: u32 = 100_000_000;

#[test]
fn either_end_learns_its_qp_and_sends_the_cnp_that_its_frames_imply() -> Result<()> {
    for width in [64, 512] {
        let mut bench = InlineBench::new(build(16, width, |_| ()))?;
        for seed in 0..12 {
            let on = random::connection(&mut random::seeded(seed), 0xABC000 + 1_024 * seed as u32);
            [exchange, respond][seed as usize % 2](&mut bench, &on, 0xFF_FFFF - seed as u32)?;
            bench.to_mac.clear();
            bench.from_mac.push(rc::request(Packet::to(&on), 0, 8, false).marked().bytes());
            bench.run(100)?;
            assert_eq!(
                Vec::from_iter(cnps(&bench).iter().map(|cnp| &cnp.bytes)),
                [&cnp_from(&on, &Setup::at_reset())]
            );
        }
    }
    Ok(())
}

#[test]
fn a_whole_table_of_any_qpns_is_learnt_from_one_burst_and_one_more_passes_unpaced() -> Result<()> {
    let mut bench = bench(32)?;
    // Peers that use the same QPN, and QPNs that differ in one byte.
    let connections = Vec::from_iter(
        (0..33).map(|n| rc::connection(0, (n + 1) << (n % 3 * 8), 1 + n as u8 % 4, (n / 4) << 16)),
    );
    let psn = |n: usize| 400_009 * n as u32;
    connections.iter().enumerate().for_each(|(n, on)| send(&mut bench, on, psn(n), 0));
    bench.run(200)?;
    connections.iter().enumerate().for_each(|(n, on)| acknowledge(&mut bench, on, psn(n)));
    bench.run(30_000)?;
    for (n, on) in connections.iter().enumerate() {
        assert_eq!(peer_of(&mut bench, on.qp)?, (n < 32).then_some(on.peer_qp));
    }
    connections.iter().enumerate().for_each(|(n, on)| send(&mut bench, on, psn(n) + 1, 0));
    bench.drain()?;
    assert_eq!(
        bench.counts([QPS_LEARNED, QPS_REFUSED, TX_DATA, TX_UNPACED, IRQ_STATUS])?,
        [32, 1, 32, 34, 1]
    );
    Ok(())
}

#[test]
fn qps_that_start_at_one_psn_are_told_apart_once_their_psns_differ() -> Result<()> {
    let connections = [1, 2, 3].map(to_peer);
    for is_requester in [true, false] {
        let mut bench = bench(4)?;
        for round in 0..8 {
            let psn = |on: &Connection| round * on.qp;
            for on in &connections {
                match is_requester {
                    true => send(&mut bench, on, psn(on), 0),
                    false => bench
                        .from_mac
                        .push(rc::request(Packet::to(on), psn(on) + round * round * 9, 0, true).bytes()),
                }
            }
            bench.run(1_500)?;
            // The answers come in the order that misleads.
            for step in 0..3 {
                let on = &connections[if is_requester { 2 - step } else { step }];
                match is_requester {
                    true => acknowledge(&mut bench, on, psn(on)),
                    false => bench
                        .from_stack
                        .push(rc::ack(Packet::from_local(on), psn(on) + round * round * 9).bytes()),
                }
                bench.run(800)?;
            }
            if round == 0 {
                assert_eq!(peer_of(&mut bench, 1)?, Some(0x103));
            }
        }
        assert_eq!(
            [peer_of(&mut bench, 1)?, peer_of(&mut bench, 2)?, peer_of(&mut bench, 3)?],
            [0x101, 0x102, 0x103].map(Some)
        );
    }
    Ok(())
}

#[test]
fn a_pairing_outlasts_a_lap_of_the_psns_a_resend_long_reads_and_a_long_message() -> Result<()> {
    let (mut bench, on) = (bench(2)?, to_peer(1));
    exchange(&mut bench, &on, 0)?;
    for step in 1..=520 {
        send(&mut bench, &on, step * 32_749, 0);
        bench.run(20)?;
        acknowledge(&mut bench, &on, step * 32_749);
        bench.run(40)?;
    }
    let psn = 520 * 32_749;
    for psn in [psn + 100, psn + 1] {
        send(&mut bench, &on, psn, 0);
        bench.run(50)?;
    }
    acknowledge(&mut bench, &on, psn + 50);
    bench.run(100)?;
    // Three reads of 200,000 packets each, and the first response.
    for read in 0..3 {
        let request = rc::request(Packet::from_local(&on), psn + 101 + 200_000 * read, 16, false);
        bench.from_stack.push(Packet { opcode: rc::READ_REQUEST, ..request }.bytes());
    }
    bench.run(50)?;
    let response = rc::request(Packet::to(&on), psn + 101, 4, false);
    bench.from_mac.push(Packet { opcode: rc::READ_RESPONSE_ONLY, ..response }.bytes());
    bench.run(100)?;
    exchange(&mut bench, &on, psn + 600_101)?;
    [7, 300_007].into_iter().try_for_each(|psn| respond(&mut bench, &on, psn))?;
    assert_eq!(bench.counts([PAIRINGS_MADE, PAIRINGS_ENDED, QPS_REUSED])?, [1, 0, 0]);
    Ok(())
}

#[test]
fn a_qp_that_stays_behind_another_gets_its_own_row_back_even_in_a_flood_of_unknown_acks() -> Result<()> {
    let (mut bench, [ahead, behind]) = (bench(2)?, [1, 2].map(to_peer));
    send(&mut bench, &ahead, 0, 0);
    exchange(&mut bench, &behind, 0)?;
    assert_eq!(peer_of(&mut bench, 2)?, Some(ahead.peer_qp));
    for psn in 1..400 {
        send(&mut bench, &ahead, psn + 1_000, 0);
        send(&mut bench, &behind, psn, 0);
        (0..6).for_each(|_| acknowledge(&mut bench, &to_peer(9), 9_000_000));
        bench.run(20)?;
        acknowledge(&mut bench, &behind, psn);
    }
    bench.run(3_000)?;
    exchange(&mut bench, &ahead, 1_400)?;
    assert_eq!([peer_of(&mut bench, 1)?, peer_of(&mut bench, 2)?], [0x101, 0x102].map(Some));
    Ok(())
}

/// A clock takes a microsecond here.
#[test]
fn a_qp_that_only_receives_is_not_idle() -> Result<()> {
    let (mut bench, on) = (InlineBench::new(build(2, 512, |inline| inline.clock_khz = 1_000))?, to_peer(1));
    bench.write(IDLE_TIMEOUT_NS, 3_000_000)?;
    respond(&mut bench, &on, 0)?;
    for psn in 1..20 {
        bench.from_mac.push(rc::request(Packet::to(&on), psn, 0, false).bytes());
        bench.run(500)?;
    }
    assert_eq!(bench.read(QPS_AGED)?, 0);
    bench.run(7_000)?;
    assert_eq!(bench.read(QPS_AGED)?, 1);
    Ok(())
}

#[test]
fn a_strangers_frames_take_no_row_no_pairing_and_no_rate() -> Result<()> {
    let (mut bench, on) = (bench(2)?, to_peer(1));
    exchange(&mut bench, &on, 100)?;
    for n in 0..40 {
        // Another host names our QPN, and the peer names others with the right PSN.
        let (stranger, forged) = (rc::connection(0, 1, 2 + n as u8, 0x101), to_peer(50 + n));
        for from in [stranger, forged] {
            bench.from_mac.push(rc::request(Packet::to(&from), 100, 0, true).marked().bytes());
            acknowledge(&mut bench, &from, 100);
            cut(&mut bench, &from, 1)?;
        }
    }
    assert_eq!(
        (peer_of(&mut bench, 1)?, rate_kbps(&mut bench, 1)?, cnps(&bench).len()),
        (Some(0x101), LINE_KBPS, 0)
    );
    assert_eq!(
        bench.counts([QPS_LEARNED, PAIRINGS_MADE, MARKS_UNKNOWN_QP, CNPS_UNKNOWN_QP])?,
        [1, 1, 80, 80]
    );
    Ok(())
}

#[test]
fn a_reused_qpn_starts_afresh_with_its_new_peer() -> Result<()> {
    let (mut bench, old) = (bench(4)?, to_peer(1));
    exchange(&mut bench, &old, 100)?;
    cut(&mut bench, &old, 1)?;
    assert_eq!(rate_kbps(&mut bench, 1)?, LINE_KBPS / 2);
    // The peer's QPN comes back, with another of ours and other PSNs.
    let new = Connection { qp: 2, pkey: 0x8001, ..old.clone() };
    exchange(&mut bench, &new, 5_000_000)?;
    exchange(&mut bench, &new, 5_000_001)?;
    assert_eq!(
        (peer_of(&mut bench, 1)?, rate_kbps(&mut bench, 2)?, bench.read(QPS_REUSED)?),
        (None, LINE_KBPS, 1)
    );
    // Ours comes back, with another of the peer's.
    let newest = Connection { peer_qp: 0x777, ..new };
    respond(&mut bench, &newest, 9)?;
    bench.from_mac.push(rc::request(Packet::to(&newest), 10, 0, false).marked().bytes());
    bench.run(100)?;
    assert_eq!(cnps(&bench).last().unwrap().bytes, cnp_from(&newest, &Setup::at_reset()));
    Ok(())
}

/// A clock takes a microsecond here.
#[test]
fn an_idle_qp_ages_out_or_gives_way_and_a_busy_one_does_neither() -> Result<()> {
    let mut bench = InlineBench::new(build(2, 512, |inline| inline.clock_khz = 1_000))?;
    let [busy, idle, late] = [1, 2, 3].map(to_peer);
    bench.write(IDLE_TIMEOUT_NS, 12_000_000)?;
    exchange(&mut bench, &idle, 7_000_000)?;
    for psn in 0..4 {
        exchange(&mut bench, &busy, psn)?;
    }
    assert_eq!(bench.rows.len(), 2);
    exchange(&mut bench, &late, 3_000_000)?;
    assert_eq!(Vec::from_iter(bench.rows.keys().copied()), [1, 3]);
    for psn in 4..22 {
        exchange(&mut bench, &busy, psn)?;
        assert!(psn > 13 || bench.rows.len() == 2, "it left after {psn} ms");
    }
    assert_eq!((Vec::from_iter(bench.rows.keys().copied()), bench.read(QPS_AGED)?), (vec![1], 2));
    Ok(())
}

/// A clock takes a microsecond here.
#[test]
fn a_qpn_that_is_reused_with_the_same_psns_is_paired_anew_within_milliseconds() -> Result<()> {
    let (mut bench, old) = (InlineBench::new(build(2, 512, |inline| inline.clock_khz = 1_000))?, to_peer(1));
    exchange(&mut bench, &old, 0)?;
    let new = Connection { qp: 2, ..old };
    (0..4).try_for_each(|psn| exchange(&mut bench, &new, psn))?;
    assert_eq!([peer_of(&mut bench, 1)?, peer_of(&mut bench, 2)?], [None, Some(0x101)]);
    Ok(())
}

/// The pairs are those that perftest printed. QPs 25, 26, 30 and 31 are UD and UC, which get no answers.
#[test]
fn both_hosts_of_the_soft_roce_capture_pair_every_rc_qp() -> Result<()> {
    let Some(path) = shared::path("softroce/perftest.pcap") else { return Ok(()) };
    let client = [17, 18, 19, 20, 21, 22, 23, 24, 27, 28, 29].map(|qp| (qp, qp + 5));
    for (host, expected) in [(2, client), (1, client.map(|(own, peer)| (peer, own)))] {
        let mut bench = bench(16)?;
        for frame in frames(&path)? {
            // The frames come a thousand times faster than the guests sent them.
            let is_roce = decode(&frame, false).header.is_some();
            if frame[11] == host { &mut bench.from_stack } else { &mut bench.from_mac }.push(frame);
            bench.drain()?;
            bench.run(if is_roce { 100 } else { 0 })?;
        }
        bench.run(2_000)?;
        let mut pairs = BTreeMap::new();
        for qp in Vec::from_iter(bench.rows.keys().copied()) {
            pairs.insert(qp, peer_of(&mut bench, qp)?.unwrap());
        }
        assert_eq!(pairs, BTreeMap::from(expected), "host {host}");
    }
    Ok(())
}
