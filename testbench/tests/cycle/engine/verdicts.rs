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
fn the_receiver_says_where_the_queue_is_once_a_round_trip_or_as_soon_as_it_builds() {
    let mut nic = model("scenario-aware");
    let grant = |verdict: u32, flows: u32, queue: u32| vec![verdict + 4 * flows + 4_096 * (queue / 256)];
    for (at_ns, mbps, flows, queue, expected) in [
        (0, 10_000, 3, 3_000, grant(0, 3, 3_000)),
        (1_000, 10_000, 3, 3_000, vec![]),
        (2_000, 9_500, 3, 8_200, grant(2, 3, 8_200)),
        (3_000, 9_500, 3, 90_000, vec![]),
        (70_000, 9_500, 2, 90_000, grant(1, 2, 90_000)),
        (80_000, 9_100, 2_000, 90_000, grant(1, 1_023, 90_000)),
        (90_000, 2_000, 3, 0, grant(0, 3, 0)),
        // The meter may not yet have seen that the link is full: its period is 32,768 ns.
        (91_000, 2_000, 3, 9_500, grant(0, 3, 9_500)),
        (150_000, 2_000, 3, 9_500, grant(0, 3, 9_500)),
        (160_000, 2_000, 3, 9_500, grant(1, 3, 9_500)),
    ] {
        nic.advance(at_ns).unwrap();
        let reading = event(Handler::Data, 0, 1_000, mbps);
        nic.feedback(&Feedback { extra: flows.into(), backlog: queue.into(), ..reading }).unwrap();
        assert_eq!(grants(&mut nic), expected, "at {at_ns} ns");
    }
}

#[test]
fn the_sender_drains_a_shared_queue_and_takes_its_share_of_a_full_receiver() {
    let rate_after = |verdict: u64, flows: u64, queue: u64, backlog: u64| {
        let mut nic = model("scenario-aware");
        let credit = event(Handler::Credit, 0, verdict + 4 * flows + 4_096 * (queue / 256), 0);
        nic.feedback(&Feedback { backlog: backlog.into(), ..credit }).unwrap();
        f64::from(*rates_mbps(&mut nic).last().unwrap())
    };
    let (long, stepped) = (1_000_000_000, 10_000.0 + 10_000.0 / 64.0);
    for (found, expected) in [
        (rate_after(1, 10, 38_400, long), stepped / (1.0 + (38_400.0 - 16_000.0) / 64_000.0)),
        (rate_after(1, 10, 512_000, long), stepped / 2.0),
        (rate_after(2, 10, 38_400, long), 1.25 * 1_000.0),
        // With 128,000 bytes left, the weight is 7.
        (rate_after(1, 10, 38_400, 128_000), 10_000.0),
        (rate_after(2, 10, 38_400, 128_000), 7.0 * 1.25 * 1_000.0),
    ] {
        assert!((found / expected - 1.0).abs() < 0.002, "{found}, not {expected}");
    }
}

#[test]
fn both_schemes_have_the_same_rules() {
    assert_eq!(image("lmc-multipath"), image("scenario-aware"));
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
