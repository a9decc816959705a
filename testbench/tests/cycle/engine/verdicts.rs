//! The programs for many paths, on cases worked out from their rules. The line rate is 10 Gb/s, a round trip
//! takes 10 µs, and queues are measured against 32 packets of 1,000 bytes.

use super::*;
use rnic_cc::ports::Feedback;
use rnic_cc_lang::BUILT_IN;

fn rates_mbps(nic: &mut impl Nic) -> Vec<u32> {
    let rate = |effect| {
        if let Effect::Rate(change) = effect { Some((change.rate_kbps + 500) / 1_000) } else { None }
    };
    drained(nic).into_iter().filter_map(|output| rate(output.effect)).collect()
}

#[test]
fn the_receiver_says_where_the_queue_is_once_a_round_trip_or_as_soon_as_it_is_congested() {
    let mut nic = model("scenario-aware");
    let grant = |verdict: u32, flows: u32| vec![verdict + 4 * flows];
    for (at_ns, mbps, flows, queue, expected) in [
        (0, 10_000, 3, 3_000, grant(0, 3)),
        (1_000, 10_000, 3, 3_000, vec![]),
        (2_000, 9_500, 3, 8_200, grant(2, 3)),
        (3_000, 9_500, 3, 90_000, vec![]),
        (70_000, 9_500, 2, 90_000, grant(1, 2)),
        (80_000, 9_100, 2_000, 90_000, grant(1, 2_000)),
        (90_000, 2_000, 3, 0, grant(0, 3)),
        // The meter may not yet have seen that the link is full: its period is 32,768 ns.
        (100_000, 2_000, 3, 9_500, grant(0, 3)),
        (150_000, 2_000, 3, 9_500, grant(0, 3)),
        (160_000, 2_000, 3, 9_500, grant(1, 3)),
    ] {
        nic.advance(at_ns).unwrap();
        let reading = event(Handler::Data, 0, 1_000, mbps);
        nic.feedback(&Feedback { extra: flows.into(), backlog: queue.into(), ..reading }).unwrap();
        assert_eq!(grants(&mut nic), expected, "at {at_ns} ns");
    }
}

#[test]
fn over_many_paths_clear_packets_between_congested_ones_do_not_hide_the_congestion() {
    for (program, verdict) in [("scenario-aware", 0), ("lmc-multipath", 1)] {
        let mut nic = model(program);
        for (at_ns, queue) in [(0, 9_000u64), (30_000, 0), (60_000, 9_000), (64_000, 0), (75_000, 9_000)] {
            nic.advance(at_ns).unwrap();
            let reading = event(Handler::Data, 0, 1_000, 2_000);
            nic.feedback(&Feedback { extra: 2u64.into(), backlog: queue.into(), ..reading }).unwrap();
        }
        assert_eq!(grants(&mut nic).last(), Some(&(verdict + 4 * 2)), "{program}");
    }
}

#[test]
fn the_senders_window_follows_the_queue_and_takes_its_share_of_a_full_receiver() {
    let text = BUILT_IN.iter().find(|own| own.0 == "scenario-aware").unwrap().1.replace("version 1", "");
    let (constants, sender) =
        (text.split_once("on meter").unwrap().0, text.split_once("# The sender's side").unwrap().1);
    let window_after = |verdict: u64, flows: u64, then: Feedback| {
        let mut nic = model(&format!("{constants}#{sender}on data {{ grant = window }}"));
        let credit = event(Handler::Credit, 0, verdict + 4 * flows, 0);
        for feedback in &[credit, then, event(Handler::Data, 0, 0, 0)] {
            nic.feedback(feedback).unwrap();
        }
        f64::from(grants(&mut nic)[0])
    };
    let ack_behind = |queue_bytes: u64| event(Handler::Ack, 0, 1_000, 10_000 + queue_bytes * 8 / 10);
    let first = 0.75 * 12_500.0;
    let aim = 32_000.0 + 64_000.0 / f64::sqrt(first / 32_000.0);
    for (found, expected) in [
        (window_after(0, 1, ack_behind(0)), first + 4.0 * 1_000.0),
        (window_after(0, 1, ack_behind(50_000)), first + 1_000.0 * 0.06 * (aim - 50_000.0) / 32_000.0),
        (window_after(1, 1, ack_behind(180_000)), first - 1_000.0 * (180_000.0 - aim) / 96_000.0),
        (window_after(1, 1, ack_behind(900_000)), first - 1_000.0 / 2.0),
        (window_after(0, 3, ack_behind(0)), 32_000.0 / 10.0 + 4_000.0),
        (window_after(2, 10, ack_behind(0)), 0.5 * (12_500.0 + 64_000.0) / 10.0 + 4_000.0),
        (window_after(0, 1, event(Handler::Nack, 0, 9_000, 0)), first / 2.0),
    ] {
        assert!((found / expected - 1.0).abs() < 0.002, "{found}, not {expected}");
    }
}

#[test]
fn each_becn_moves_up_the_table_and_the_timer_moves_down() {
    let mut nic = model("ib-cc");
    for marked in [true, false, true, true, true] {
        nic.feedback(&Feedback { flag: marked, ..event(Handler::Ack, 0, 1_000, 10_000) }).unwrap();
    }
    // Entry i delays a packet by i / 4 of its own time.
    assert_eq!(rates_mbps(&mut nic), [10_000, 8_000, 6_667, 5_714, 5_000]);
    nic.advance(3 * 4_096).unwrap();
    assert_eq!(rates_mbps(&mut nic), [5_714, 6_667, 8_000]);
    nic.advance(1_000_000).unwrap();
    assert_eq!((rates_mbps(&mut nic), nic.next_wake_ns()), (vec![10_000], None));
}

#[test]
fn mp_rdma_adds_a_packet_a_window_and_takes_half_a_packet_a_mark() {
    let text = BUILT_IN.iter().find(|own| own.0 == "mp-rdma").unwrap().1.replace("version 1", "");
    let (mut nic, mut packets) = (model(&(text + "on data { grant = window }")), 12.5f64);
    for step in 0..600 {
        let (handler, marked) =
            (if step % 97 == 96 { Handler::Nack } else { Handler::Ack }, step % 200 > 150);
        packets += match handler {
            Handler::Nack => -1.0,
            _ if marked => -0.5,
            _ => 1.0 / packets,
        };
        packets = packets.max(1.0);
        nic.feedback(&Feedback { flag: marked, ..event(handler, 0, 1_000, 10_000) }).unwrap();
        nic.feedback(&event(Handler::Data, 0, 0, 0)).unwrap();
        assert!((f64::from(grants(&mut nic)[0]) - 1_000.0 * packets).abs() < 2.0, "at step {step}");
    }
}
