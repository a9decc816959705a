//! Small networks whose results can be worked out by hand.

use super::*;
use crate::scenario::{Entry, Settings};
use rnic_cc::ports::Cause;
use std::fs;

/// A packet is 1,000 bytes on the wire, and takes 1 µs to send and 2 µs to cross a link. An ACK takes 0.05 µs.
const ROUND_NUMBERS: &str = "version = 1
    link = { rate = '8Gbps', delay = '2us' }
    packet = { payload = 916, overhead = 84 }
    ack.bytes = 50
";
const US: u64 = 1_000_000;
/// Over two links.
const ACK_PS: u64 = 4 * US + US / 10;

/// `keys` are pairs such as `traffic.senders=3`, and `files` the texts of a topology and of its flows.
fn simulate_with(keys: &str, files: &[&str]) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    let pairs = keys.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    let mut entries: Vec<_> = pairs.map(|(key, text)| Entry::new(key, text, "test")).collect();
    for (key, text) in ["topology.file", "traffic.file"].into_iter().zip(files) {
        fs::write(directory.path().join(key), text).unwrap();
        entries.push(Entry::new(key, key, "test"));
    }
    let mut settings = Settings::parse(ROUND_NUMBERS, "test".as_ref()).unwrap();
    settings.layer(&entries, directory.path()).unwrap();
    let scenario = Scenario::new(&settings).unwrap();
    Fabric::with_model(&scenario).unwrap().run(|_| ()).unwrap()
}

fn simulate(keys: &str) -> Outcome {
    simulate_with(keys, &[])
}

fn topology(hosts: usize, switches: usize, links: &[(usize, usize)]) -> String {
    let ids: Vec<_> = (hosts..hosts + switches).map(|id| id.to_string()).collect();
    let lines: String = links.iter().map(|(a, b)| format!("{a} {b} 8Gbps 2us 0\n")).collect();
    format!("{} {switches} {}\n{}\n{lines}", hosts + switches, links.len(), ids.join(" "))
}

/// Each flow is its sender, its receiver, its priority and its packets.
fn flows(flows: &[(usize, usize, u8, u64)]) -> String {
    let lines = flows
        .iter()
        .map(|(src, dst, priority, packets)| format!("{src} {dst} {priority} 1 {} 2\n", packets * 916));
    format!("{}\n{}", flows.len(), lines.collect::<String>())
}

fn resent_packets(outcome: &Outcome) -> u64 {
    outcome.flows.iter().map(Flow::resent_packets).sum()
}

#[test]
fn a_lone_flow_takes_its_store_and_forward_time() {
    // A hundred packets and a half, the first once more at the switch, two links, and the ACK.
    let outcome = simulate("traffic.senders=1 traffic.bytes=92016");
    assert_eq!(outcome.flows[0].completion_ps, Some(100 * US + US / 2 + US + 4 * US + ACK_PS));
    assert_eq!(outcome.flows[0].slowdown(), Some(1.0));
    assert_eq!(outcome.totals.cnps_sent, 0);
}

#[test]
fn without_control_the_switch_queues_all_that_the_link_cannot_take() {
    let outcome = simulate("cc=none traffic.senders=3 traffic.bytes=916000");
    assert_eq!(outcome.history.peak_queue_bytes(), 2_000_000);
    assert_eq!(outcome.end_ps, 3_000 * US + US + 4 * US + ACK_PS);
    assert_eq!((outcome.marks.accepted, outcome.totals.pfc_pauses), (0, 0));
    assert_eq!(outcome.settled.unwrap().utilization, 1.0);
    assert!(outcome.flows.iter().all(|flow| (flow.slowdown().unwrap() - 2.98).abs() < 0.01));
}

#[test]
fn a_cnp_takes_two_hops_to_halve_the_rate() {
    // The second packet to leave the switch is the first with a queue behind it: it leaves at
    // 4 µs and arrives at 7 µs. Its CNP is 100 bytes, so each hop back takes 2.1 µs. A flag on its
    // ACK is a little quicker.
    for (carrier, expected_ns) in [("packet", 11_200), ("ack", 11_100)] {
        let outcome = simulate(&format!("ecn.kmin=0 ecn.kmax=0 traffic.senders=3 cnp.carrier={carrier}"));
        let close_up = outcome.history.close_up.unwrap();
        let (at_ns, change) = close_up.changes[0];
        assert_eq!((close_up.flow, at_ns, change.cause), (1, expected_ns, Cause::Cut));
        assert!(change.rate_kbps.abs_diff(4_000_000) < 100, "{change:?}");
    }
}

#[test]
fn paced_flows_are_measured_over_the_last_quarter_of_their_common_time() {
    // Each flow lasts 8 ms, so both are active from 4 ms to 8 ms.
    let outcome =
        simulate("dcqcn.line_rate=2Gbps traffic.senders=2 traffic.bytes=1832000 traffic.stagger=4ms");
    let settled = outcome.settled.unwrap();
    assert!(settled.from_ps.abs_diff(7_000 * US) < 40 * US, "{settled:?}");
    assert!(settled.to_ps.abs_diff(8_000 * US) < 40 * US, "{settled:?}");
    assert!((settled.utilization - 0.5).abs() < 0.005, "{settled:?}");
    assert!(settled.goodput_kbps.iter().all(|kbps| (kbps / 1_832_000.0 - 1.0).abs() < 0.01), "{settled:?}");
}

#[test]
fn flows_that_never_meet_have_no_settled_time() {
    let outcome = simulate("traffic.senders=2 traffic.bytes=916 traffic.stagger=100s duration=1000s");
    assert!(outcome.settled.is_none());
    assert_eq!(outcome.flows[1].completion_ps, Some(6 * US + ACK_PS));
}

#[test]
fn a_receiver_sends_no_more_cnps_than_its_capacity() {
    let keys = "duration=500us ecn.kmin=0 ecn.kmax=0 traffic.senders=32";
    assert!(simulate(keys).totals.cnps_sent > 200);
    assert_eq!(simulate(&format!("{keys} cnp.capacity=2")).totals.cnps_sent, 20);
}

#[test]
fn the_wait_for_a_cnp_is_a_round_of_the_queue() {
    // Twenty flows take turns of 25 µs.
    let keys = "duration=5ms ecn.kmin=0 ecn.kmax=0 traffic.senders=20 cnp.capacity=2 cnp.overload=defer";
    let wait_ps = simulate(keys).totals.longest_cnp_wait_ps.unwrap();
    assert!((475 * US..=500 * US).contains(&wait_ps), "{wait_ps}");
}

#[test]
fn the_rate_is_fair_once_every_flow_is_within_twice_its_share() {
    // Seven flows need two halvings. The first comes after 11 to 17 µs, and the second a window later.
    let outcome = simulate("ecn.kmin=0 ecn.kmax=0 traffic.senders=7 traffic.bytes=1MB");
    let time_ps = outcome.time_to_fair_ps.unwrap();
    assert!((60 * US..75 * US).contains(&time_ps), "{time_ps}");
    assert_eq!(simulate("cc=none traffic.senders=7 traffic.bytes=1MB").time_to_fair_ps, None);
}

#[test]
fn lost_cnps_cut_nothing() {
    let outcome = simulate("ecn.kmin=0 ecn.kmax=0 traffic.bytes=1MB cnp.loss=100%");
    let totals = outcome.totals;
    assert!(totals.cnps_sent > 100 && totals.cnps_lost == totals.cnps_sent);
    assert_eq!((outcome.history.changes(Cause::Cut), outcome.ending), (0, Ending::Finished));
}

#[test]
fn a_cnp_of_the_datas_priority_waits_behind_it() {
    // Hosts 3 and 4 fill the link to host 0, on which the CNPs of its flow come back.
    let star = topology(5, 1, &[(0, 5), (1, 5), (2, 5), (3, 5), (4, 5)]);
    let traffic = flows(&[(0, 2, 3, 900), (1, 2, 3, 900), (3, 0, 3, 900), (4, 0, 3, 900)]);
    let cnps = |priority| {
        let keys = format!("ecn.kmin=100KB ecn.kmax=100KB duration=200us cnp.priority={priority}");
        simulate_with(&keys, &[&star, &traffic]).flows[0].cnps
    };
    assert_eq!((cnps("high"), cnps("data")), (2, 0));
}

#[test]
fn pfc_holds_the_queue_at_the_dynamic_threshold_and_loses_nothing() {
    // Each of 9 ports has 9,024 bytes of headroom and 4,096 of reserve, which leaves 1.6 MB. Eight
    // equal users stop at x = (1.6 MB - 8x) / 8, which is 100 KB each.
    let outcome = simulate("cc=none traffic.senders=8 traffic.bytes=916000 switch.buffer=1718080");
    let peak_bytes = outcome.history.peak_queue_bytes();
    assert!((8 * 104_096..8 * (104_096 + 9_024)).contains(&peak_bytes), "{peak_bytes}");
    assert!(outcome.totals.pfc_pauses > 8 && outcome.totals.drops == 0);
    assert_eq!(outcome.end_ps, 8_000 * US + US + 4 * US + ACK_PS);
    // Until the last 800 KB, seven of the eight are paused at any time.
    let paused_us = outcome.totals.pauses.paused_ns(outcome.end_ps) / 1_000;
    assert!(paused_us.abs_diff(8 * (8_000 - 830 - 1_000)) < 1_000, "{paused_us}");
}

#[test]
fn the_least_headroom_suffices_with_traffic_both_ways() {
    for keys in
        ["switch.buffer=110KB", "link.delay=0 switch.buffer=80KB", "link.delay=30us switch.buffer=800KB"]
    {
        let outcome = simulate(&format!(
            "cc=none traffic.pattern=poisson traffic.load=100% traffic.flows=60 traffic.senders=8 {keys}"
        ));
        assert!(outcome.totals.pfc_pauses > 100, "{keys}");
        assert_eq!((outcome.totals.drops, outcome.ending), (0, Ending::Finished), "{keys}");
    }
}

#[test]
fn a_pause_spreads_to_a_bystander_of_the_same_priority_only() {
    // Flow 0 shares the link between the switches with flow 1, which is one of four into host 3.
    let links = [(0, 7), (1, 7), (7, 8), (2, 8), (3, 8), (4, 8), (5, 8), (6, 8)];
    let bystander_us = |priority| {
        let traffic =
            [(0, 2, priority, 3_000), (1, 3, 3, 9_000), (4, 3, 3, 9_000), (5, 3, 3, 9_000), (6, 3, 3, 9_000)];
        let outcome =
            simulate_with("cc=none switch.buffer=300KB", &[&topology(7, 2, &links), &flows(&traffic)]);
        outcome.flows[0].completion_ps.unwrap() / US
    };
    // It is held to flow 1's quarter of the link, or else gets the other three.
    assert!(bystander_us(3).abs_diff(12_000) < 1_500, "{}", bystander_us(3));
    assert!(bystander_us(4).abs_diff(4_000) < 400, "{}", bystander_us(4));
}

#[test]
fn without_pfc_the_buffer_drops_and_go_back_n_recovers() {
    for keys in ["cc=none", "cc=dcqcn", "ack.every=7 ack.priority=data"] {
        let outcome = simulate(&format!("switch.pfc=off switch.buffer=90KB traffic.bytes=500KB {keys}"));
        // One queue stops at x = (90 KB - x) / 8.
        assert!(outcome.history.peak_queue_bytes().abs_diff(10_000) <= 1_000, "{keys}");
        assert!(outcome.totals.drops > 0 && resent_packets(&outcome) >= outcome.totals.drops, "{keys}");
        assert_eq!((outcome.totals.pfc_pauses, &outcome.ending), (0, &Ending::Finished), "{keys}");
        assert_eq!(outcome.totals.delivered_bytes, 2_000_000);
    }
}

#[test]
fn each_loss_on_a_link_costs_a_round_trip_of_packets() {
    // Half of the drops are ACKs, which cost nothing. A gap shows 11.1 µs after the lost packet began.
    let outcome = simulate("traffic.senders=1 traffic.bytes=91600000 link.loss=0.1% ack.timeout=20us");
    let (drops, resent) = (outcome.totals.drops as f64, resent_packets(&outcome) as f64);
    assert!(
        (drops / 400.0 - 1.0).abs() < 0.2 && (resent / (drops / 2.0) - 12.0).abs() < 2.0,
        "{drops} {resent}"
    );
    assert_eq!(outcome.ending, Ending::Finished);
}

#[test]
fn a_dead_link_is_retried_with_backoff_and_then_reported_as_a_stall() {
    let keys = "traffic.senders=1 traffic.bytes=916 link.loss=100% ack.timeout=100us";
    // At 0.1, 0.3, 0.7, 1.5 and 3.1 ms.
    assert_eq!(simulate(&format!("{keys} duration=6ms")).totals.timeouts, 5);
    assert_eq!(simulate(keys).ending, Ending::Stall { since_ps: 0 });
}

#[test]
fn a_ring_of_pauses_is_a_deadlock_even_while_other_flows_go_on() {
    // Five switches in a ring, and every flow goes two of them ahead. Hosts 5 and 6 keep to themselves.
    let mut links = vec![(5, 7), (6, 7)];
    links.extend((0..5).flat_map(|place| [(place, 7 + place), (7 + place, 7 + (place + 1) % 5)]));
    let mut traffic: Vec<_> = (0..5).map(|place| (place, (place + 2) % 5, 3, 20_000)).collect();
    traffic.push((5, 6, 3, 10_000_000));
    let run =
        |traffic| simulate_with("cc=none switch.buffer=200KB", &[&topology(7, 5, &links), &flows(traffic)]);
    assert_eq!(run(&traffic).ending, Ending::Deadlock(vec![7, 8, 9, 10, 11]));
    // The run ends before the watchdog has looked twice.
    let files = [&topology(7, 5, &links)[..], &flows(&traffic[..5])];
    let found_ns = run(&traffic[..5]).end_ps / PS_PER_NS;
    let keys = format!("cc=none switch.buffer=200KB duration={}ns", found_ns - 1);
    assert!(matches!(simulate_with(&keys, &files).ending, Ending::Deadlock(_)));
    let broken_ring = run(&traffic[1..5]);
    assert!(broken_ring.ending == Ending::Finished && broken_ring.totals.pfc_pauses > 0);
}

#[test]
fn a_backlog_of_acks_is_no_stall() {
    // The ACKs take ten times as long as the data.
    let keys =
        "cc=none traffic.senders=1 traffic.bytes=1MB packet.payload=100 packet.overhead=0 ack.bytes=1KB";
    let outcome = simulate(keys);
    assert!(outcome.ending == Ending::Finished && outcome.end_ps > 10_000 * US, "{:?}", outcome.ending);
}

#[test]
fn a_flow_beyond_the_duration_neither_draws_the_run_out_nor_thins_its_samples() {
    let outcome = simulate_with("", &[&topology(2, 0, &[(0, 1)]), "2\n0 1 3 1 9160 0\n0 1 3 1 9160 20\n"]);
    assert_eq!((outcome.history.interval_ns(), &outcome.ending), (125, &Ending::OutOfTime));
    assert!(outcome.end_ps < 20 * US);
}

#[test]
fn each_step_of_an_all_reduce_waits_for_the_one_before() {
    // Six steps of one packet: 6 µs to cross, and 0.05 µs behind the ACK that the receiver sends first.
    let outcome = simulate("traffic.pattern=all-reduce traffic.senders=4 traffic.bytes=3664");
    assert!(outcome.flows.iter().all(|flow| flow.delivered_bytes == 6 * 916));
    assert_eq!(outcome.end_ps, 6 * 6 * US + 5 * US / 20 + ACK_PS);
}

#[test]
fn a_host_reuses_the_qps_of_finished_flows() {
    let count = Build::MOST_QPS + 10;
    let lines: String = (0..count).map(|index| format!("0 1 3 1 10 {}\n", index as f64 / 1e5)).collect();
    let outcome = simulate_with("", &[&topology(2, 0, &[(0, 1)]), &format!("{count}\n{lines}")]);
    assert_eq!(outcome.ending, Ending::Finished);
}

#[test]
fn credits_for_one_packet_let_one_out_in_each_round_trip_of_the_link() {
    let keys = "link.kind=infiniband traffic.senders=1 traffic.bytes=91600 link.lane_buffer";
    // A packet is sent, crosses, and its credits come back. The last is then sent twice and crosses two links.
    assert_eq!(simulate(&format!("{keys}=1024")).end_ps, 99 * 5 * US + 6 * US + ACK_PS);
    assert_eq!(simulate(&format!("{keys}=5120")).end_ps, 99 * US + 6 * US + ACK_PS);
}

#[test]
fn credits_bound_the_queue_and_come_back_from_lost_packets() {
    let keys = "cc=none link.kind=infiniband link.lane_buffer=20KiB traffic.senders=3 traffic.bytes=916000";
    let outcome = simulate(keys);
    // Three buffers of 20 packets, less those that the round trip of credits takes up.
    assert!((3 * 20 - 5..=3 * 20).contains(&(outcome.history.peak_queue_bytes() / 1_000)));
    assert_eq!((outcome.end_ps, outcome.totals.drops), (3_000 * US + US + 4 * US + ACK_PS, 0));
    let lossy = simulate(&format!("{keys} link.loss=2% ack.timeout=200us"));
    assert!(lossy.totals.drops > 3 * 20 && lossy.ending == Ending::Finished);
}

#[test]
fn only_the_root_of_a_congestion_tree_marks_unless_victims_do() {
    // Flow 0 shares the link between the switches with flow 1, which meets three others at host 5.
    let network = topology(7, 2, &[(0, 7), (1, 7), (2, 8), (3, 8), (4, 8), (5, 8), (6, 8), (7, 8)]);
    let network = network.replace("7 8 8Gbps", "7 8 32Gbps");
    let flows = flows(&[(0, 6, 3, 500), (1, 5, 3, 500), (2, 5, 3, 500), (3, 5, 3, 500), (4, 5, 3, 500)]);
    let marks = |victims: bool| {
        // The flows ignore their marks.
        let keys = format!(
            "cc=ib-cc param.increase=0 link.kind=infiniband link.lane_buffer=32KiB ecn.at_rate=any ecn.kmin=10KB ecn.kmax=10KB ecn.victims={victims}"
        );
        let outcome = simulate_with(&keys, &[&network, &flows]);
        [outcome.flows[0].marks, outcome.flows[1].marks]
    };
    let ([victim, _], [spared, culprit]) = (marks(true), marks(false));
    assert!(victim > 300 && spared < victim / 20 && culprit > 400, "{victim}, {spared}, {culprit}");
}

#[test]
fn round_robin_over_a_short_and_a_long_path_needs_the_slots_of_their_difference() {
    // One spine is 20 µs further, so ten packets of the other overtake each of its own.
    let network = topology(2, 4, &[(0, 2), (1, 3), (2, 4), (4, 3), (2, 5), (5, 3)]);
    let network = network.replace("2 5 8Gbps 2us", "2 5 8Gbps 22us");
    let run = |keys: &str| {
        simulate_with(&format!("routing=round-robin {keys}"), &[&network, &flows(&[(0, 1, 3, 1_000)])])
    };
    let free = run("").totals.reordering;
    assert_eq!((free.packets, free.depth, free.span, free.refused), (1_000, 10, 20, 0));
    assert!((499..=500).contains(&free.reordered));
    let tight = run("reorder.slots=4");
    assert_eq!((tight.ending.clone(), tight.totals.reordering.depth), (Ending::Finished, 4));
    assert!(resent_packets(&tight) > 0 && resent_packets(&tight) == tight.totals.reordering.refused);
}
