//! Small networks whose results can be worked out by hand.

use super::{Entry, Scenario, Settings};
use crate::simulate::NicKind;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rnic_cc::Build;
use rnic_cc::isa::Handler;
use rnic_cc::latency::{CNP_TO_RATE_CLOCKS, MARK_TO_CNP_CLOCKS};
use rnic_cc::ports::Cause;
use rnic_cc_fabric::{Ending, Outcome, PS_PER_NS};
use rnic_cc_model::coalescer::TURNAROUND_CLOCKS;
use std::fs;

/// A packet is 1,000 bytes on the wire, and takes 1 µs to send and 2 µs to cross a link. An ACK takes 0.05 µs.
const ROUND_NUMBERS: &str = "version = 1
    link = { rate = '8Gbps', delay = '2us' }
    packet = { payload = 916, overhead = 84 }
    ack.bytes = 50
    core.clock = 'off'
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
    crate::simulate::simulate(&scenario, NicKind::Model, None, |_| ()).unwrap()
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
    outcome.totals.resent_packets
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
    assert_eq!((outcome.totals.marks.accepted, outcome.totals.pfc_pauses), (0, 0));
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

#[test]
fn a_cnp_is_late_by_both_cores_latencies_and_the_receivers_delay() {
    let cut_ns = |keys: &str| {
        let outcome = simulate(&format!("ecn.kmin=0 ecn.kmax=0 traffic.senders=3 traffic.bytes=1MB {keys}"));
        outcome.history.close_up.unwrap().changes[0].0
    };
    assert_eq!(cut_ns("core.clock=100MHz") - cut_ns(""), 10 * (MARK_TO_CNP_CLOCKS + CNP_TO_RATE_CLOCKS));
    assert_eq!(cut_ns("cnp.delay=2.5us") - cut_ns(""), 2_500);
}

/// A lone flow of 1,000 packets, under a program.
fn with_program(program: &str, keys: &str) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("own.prog");
    fs::write(&path, format!("version 1\n{program}")).unwrap();
    simulate(&format!("cc={} traffic.senders=1 traffic.bytes=916000 {keys}", path.display()))
}

#[test]
fn acks_that_come_faster_than_their_program_runs_are_merged() {
    // Each run of the handler is seen as a change of the rate, which stays above the link's.
    let program = "state runs = 0\non ack { runs += 1; rate = line_rate - runs * 1Mbps }";
    let runs = |keys: &str| {
        with_program(program, &format!("dcqcn.line_rate=16Gbps {keys}")).history.changes(Cause::Cut)
    };
    let code = crate::program::Program::compile("own", &format!("version 1\n{program}")).unwrap().code;
    let batch_us = code.service_clocks(Handler::Ack).unwrap()[1] + TURNAROUND_CLOCKS;
    assert_eq!([runs(""), runs("core.clock=1GHz")], [999; 2]);
    assert!(runs("core.clock=1MHz").abs_diff(1_000 / batch_us) <= 1, "{}", runs("core.clock=1MHz"));
}

#[test]
fn a_slow_program_does_not_hold_back_the_window_that_acks_free() {
    // The round trip holds 11 packets, and a batch of the engine takes several more.
    let outcome = with_program("on start { window = 15000 }", "core.clock=10MHz");
    assert!(outcome.flows[0].slowdown().unwrap() < 1.03, "{:?}", outcome.flows[0]);
}

#[test]
fn a_window_over_dcqcn_lets_that_much_out_in_each_round_trip() {
    let end_ps =
        |window| simulate(&format!("traffic.senders=1 traffic.bytes=91600 transport.window={window}")).end_ps;
    assert_eq!(end_ps("2KB"), 50 * (6 * US + ACK_PS) + US);
    assert_eq!(end_ps("bdp"), end_ps("off"));
}

#[test]
fn coalesced_acks_neither_stall_nor_slow_a_small_window() {
    for window in [1_000, 3_000, 20_000] {
        let [each, few] = [1, 8].map(|every| {
            with_program(&format!("on start {{ window = {window} }}"), &format!("ack.every={every}"))
        });
        assert_eq!((few.end_ps, few.totals.timeouts), (each.end_ps, 0), "{window}");
    }
    // The window closes on packets that have asked for no ACK.
    let closing =
        with_program("on ack { if now > 100us { window = 1 } else { window = 20000 } }", "ack.every=8");
    assert_eq!(closing.ending, Ending::Finished);
}

#[test]
fn selective_repeat_sends_again_only_what_was_lost() {
    let outcome =
        simulate("traffic.senders=1 traffic.bytes=91600000 link.loss=0.1% transport.recovery=selective");
    // Half of the drops are ACKs, and few of those cost a packet. A loss is seen without a timeout.
    let (drops, resent) = (outcome.totals.drops as f64, resent_packets(&outcome) as f64);
    assert!(drops > 300.0 && (resent / drops - 0.5).abs() < 0.1, "{drops} {resent}");
    assert!(outcome.flows[0].slowdown().unwrap() < 1.01 && outcome.totals.timeouts == 0);
}

#[test]
fn pfc_keeps_only_the_chosen_priorities_lossless() {
    let star = topology(3, 1, &[(0, 3), (1, 3), (2, 3)]);
    for (priority, lossless) in [(3, true), (4, false)] {
        let traffic = flows(&[(0, 2, priority, 500), (1, 2, priority, 500)]);
        let totals =
            simulate_with("cc=none switch.buffer=200KB switch.pfc_priorities=2,3", &[&star, &traffic]).totals;
        assert_eq!([totals.pfc_pauses > 0, totals.drops == 0], [lossless; 2]);
    }
}

#[test]
fn each_link_rate_has_its_own_thresholds() {
    let marks = |rate| {
        let keys =
            format!("traffic.bytes=200KB ecn.kmin=1GB ecn.kmax=1GB ecn.by_rate=1Gbps:0:0:1;{rate}:0:0:100%");
        simulate(&keys).totals.marks.accepted
    };
    assert!(marks("8Gbps") > 100 && marks("9Gbps") == 0);
}

#[test]
fn telemetry_takes_its_bytes_on_the_links_after_each_switch() {
    let end_ps = |bytes| with_program("on telemetry { }", &format!("telemetry.bytes={bytes}")).end_ps;
    // Each packet takes 50 ns more on the second link, and the last ACK on both.
    assert_eq!(end_ps(50) - end_ps(0), (1_000 + 2) * 50_000);
}

#[test]
fn each_flow_can_have_the_base_rtt_of_its_own_path() {
    let network = topology(4, 2, &[(0, 4), (1, 4), (2, 4), (3, 5), (4, 5)]);
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("own.prog");
    fs::write(&path, "version 1\non start { rate = mtu / base_rtt }").unwrap();
    let times_us = |rule| {
        let keys = format!("cc={} program.base_rtt={rule}", path.display());
        let outcome = simulate_with(&keys, &[&network, &flows(&[(0, 1, 3, 100), (2, 3, 3, 100)])]);
        [0, 1].map(|flow| outcome.flows[flow].completion_ps.unwrap() as f64 / US as f64)
    };
    // A packet for each round trip, of 10.1 µs over two links and of 15.15 µs over three.
    for (rule, expected_us) in [("path", [1_010.0, 1_515.0]), ("auto", [1_510.0, 1_515.0])] {
        assert!(
            times_us(rule)
                .iter()
                .zip(expected_us)
                .all(|(us, expected_us)| (us / expected_us - 1.0).abs() < 0.01)
        );
    }
}

#[test]
fn spraying_fills_parallel_links_and_reps_avoids_the_slow_one() {
    // Four spines at a quarter of the hosts' rate, or one of them at an eighth.
    let links: Vec<_> =
        [(0, 2), (1, 3)].into_iter().chain((4..8).flat_map(|spine| [(2, spine), (3, spine)])).collect();
    let mut even = topology(2, 6, &links);
    (4..8).for_each(|spine| even = even.replace(&format!("2 {spine} 8Gbps"), &format!("2 {spine} 2Gbps")));
    let uneven = even.replace("2 4 2Gbps", "2 4 1Gbps");
    let end_us = |policy, network: &str| {
        let keys = format!(
            "cc=nscc path.policy={policy} path.entropies=1024 program.base_rtt=50us ecn.at_rate=any ecn.kmin=3KB ecn.kmax=10KB"
        );
        simulate_with(&keys, &[network, &flows(&[(0, 1, 3, 10_000)])]).end_ps / US
    };
    assert!(end_us("single", &even) > 40_000 && end_us("oblivious", &even) < 12_000);
    // In turn, the slow spine gets a quarter of the packets. At best it gets a seventh, and they take 11.4 ms.
    assert!(
        end_us("oblivious", &uneven) > 18_000 && end_us("reps", &uneven) < 13_000,
        "{}",
        end_us("reps", &uneven)
    );
}

#[test]
fn links_that_are_busy_for_nothing_end_the_run() {
    let outcome = simulate("cc=none traffic.senders=1 traffic.bytes=1GB link.loss=99% ack.timeout=100us");
    assert!(matches!(outcome.ending, Ending::Collapse { .. }), "{:?}", outcome.ending);
}

fn one_of(choices: &'static [&'static str]) -> impl Strategy<Value = &'static str> {
    prop::sample::select(choices)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// A run also fails unless its bytes, packets and marks are conserved.
    #[test]
    fn every_feature_combines_with_every_other(
        cc in one_of(&[
            "dcqcn", "dcqcn transport.window=bdp", "dcqcn cache.entries=8", "none transport.window=20KB", "dctcp", "timely",
            "hpcc telemetry.bytes=8", "swift mix.cc=dcqcn mix.separate=true", "nscc program.base_rtt=path", "rccc",
            "scenario-aware", "dcqcn-program",
        ]),
        paths in one_of(&["single", "ack-clocked", "oblivious", "reps", "selected cc=lmc-multipath mix.cc=off cache.entries=none"]),
        routing in one_of(&["deterministic", "greedy", "round-robin"]),
        recovery in one_of(&["go-back-n", "selective"]),
        buffers in one_of(&[
            "switch.buffer=250KB", "switch.pfc=false switch.buffer=150KB", "switch.trim=8KB", "switch.pfc=false switch.trim=bdp",
            "switch.pfc_priorities=4 switch.buffer=250KB", "link.kind=infiniband link.lane_buffer=16KB",
        ]),
        acks in one_of(&["ack.every=1", "ack.every=4", "ack.every=3 ack.priority=data cnp.carrier=ack"]),
        loss in one_of(&["0", "0.5%"]),
        clock in one_of(&["off", "auto"]),
        traffic in one_of(&["incast", "all-reduce", "messages traffic.messages=6 traffic.qps=3 traffic.bytes=9KB"]),
        seed in 0..1_000,
    ) {
        let keys = format!(
            "topology.kind=leaf-spine topology.leaves=3 topology.spines=2 topology.hosts_per_leaf=2 traffic.bytes=60KB \
             ack.timeout=300us reorder.slots=12 ecn.kmax=20KB ecn.kmin=2KB cc={cc} path.policy={paths} routing={routing} \
             transport.recovery={recovery} {buffers} {acks} link.loss={loss} core.clock={clock} traffic.pattern={traffic} seed={seed}"
        );
        let outcome = simulate(&keys);
        prop_assert_eq!(outcome.ending, Ending::Finished, "{}", keys);
    }
}
