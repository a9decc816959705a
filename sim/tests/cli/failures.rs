//! `[[event]]`s: links and switches that fail, and receivers that hold the fabric up.

use crate::desk::Desk;

/// Two leaves of two hosts, and two spines. A packet of 1,000 bytes takes 1 µs, so a flow of 1 MB takes 1 ms.
const FABRIC: &str = "version = 1
cc = 'none'
topology = { kind = 'leaf-spine', leaves = 2, spines = 2, hosts_per_leaf = 2 }
link = { rate = '8Gbps', delay = '100ns' }
packet = { payload = 1000, overhead = 0 }
ack = { bytes = 1, timeout = '50us' }
switch = { convergence = '300us', buffer = '1MB' }
traffic.file = 'flows.txt'
";

/// With flows of 1 MB between these hosts, and an event for each text.
fn desk(flows: &[(u8, u8)], events: &[&str]) -> Desk {
    let desk = Desk::new();
    let lines: String = flows.iter().map(|(src, dst)| format!("{src} {dst} 3 100 1000000 0\n")).collect();
    desk.write("flows.txt", format!("{}\n{lines}", flows.len()));
    let events: String =
        events.iter().map(|event| format!("[[event]]\n{}\n", event.replace(", ", "\n"))).collect();
    desk.write("s.toml", format!("{FABRIC}{events}"));
    desk
}

fn end_us(desk: &Desk, flags: &str) -> f64 {
    desk.figure(&format!("run s.toml {flags}"), "last_fct_us")
}

/// That which the flow from host 0 to host 2 takes, and the other.
fn spines() -> [&'static str; 2] {
    let desk = desk(&[(0, 2)], &[]);
    desk.run("run s.toml");
    if desk.read("out/flows.csv").contains("spine0") { ["spine0", "spine1"] } else { ["spine1", "spine0"] }
}

#[test]
fn a_flow_moves_to_another_spine_once_the_routes_have_converged() {
    let [own, other] = spines();
    for target in [format!("leaf0:{own}"), format!("{own}:leaf1"), own.into()] {
        let desk = desk(&[(0, 2)], &[&format!("at = '200us', down = '{target}'")]);
        // The first packet to get through after the 300 µs of convergence brings a NAK.
        assert!((end_us(&desk, "") - 1_305.0).abs() < 10.0, "{}", desk.summary("out"));
        assert_eq!(desk.rows("out/flows.csv")[0]["path"], format!("host0 leaf0 {other} leaf1 host2"));
        assert!(
            (end_us(&desk, "--set switch.convergence=0 --set link.kind=infiniband") - 1_000.0).abs() < 70.0
        );
        assert!(end_us(&desk, "--set routing=greedy --set switch.convergence=0") < 1_070.0);
    }
}

#[test]
fn a_sprayed_flow_leaves_a_dead_path_before_the_routes_know_of_it() {
    let desk = desk(&[(0, 2)], &["at = 0, down = 'leaf0:spine1'"]);
    for policy in ["oblivious", "reps"] {
        let flags = format!(
            "--set switch.convergence=1s --set transport.recovery=selective --set path.policy={policy} \
             --set topology.spines=4 --set path.entropies=32"
        );
        // A quarter of the paths are dead, which would lose 333 packets.
        assert!(
            end_us(&desk, &flags) < 1_150.0 && desk.port("leaf0:spine1", "drops") < 60.0,
            "{}",
            desk.summary("out")
        );
        assert_eq!(desk.port("leaf0:spine1", "utilization"), 0.0);
    }
}

#[test]
fn a_flow_that_is_cut_off_is_reported_with_the_cause_unless_its_link_comes_back() {
    let lasting = desk(&[(0, 2), (1, 3)], &["at = '200us', down = 'host2:leaf1'"]);
    lasting.refuses("run s.toml", "flow 0 was cut off because host2:leaf1 went down at 200us");
    let causes: Vec<_> =
        lasting.rows("out/flows.csv").into_iter().map(|row| row["cut_off_by"].clone()).collect();
    assert_eq!(causes, ["host2:leaf1 went down at 200us", ""]);
    assert_eq!(
        (&lasting.summary("out")["finished"], &lasting.summary("out")["cut_off_flows"]),
        (&1.into(), &1.into())
    );
    let passing = desk(&[(0, 2)], &["at = '200us', down = 'host2:leaf1', for = '2s'"]);
    assert!((2_000_800.0..2_005_000.0).contains(&end_us(&passing, "")));
}

#[test]
fn a_slow_link_or_receiver_carries_its_rate_for_as_long_as_it_is_slow() {
    // A millisecond at a quarter of the rate loses three quarters of one.
    let link = desk(&[(0, 2)], &["at = '100us', slow = 'leaf1:host2', rate = '2Gbps', for = '1ms'"]);
    assert!((end_us(&link, "") - 1_755.0).abs() < 5.0);
    link.run("run out/scenario.toml --out again");
    assert!(link.results("out") == link.results("again"));
    // The last 49 to 66 KB are in the NIC's buffer.
    let receiver = desk(&[(0, 2)], &["at = 0, slow_receiver = 'host2', rate = '2Gbps'"]);
    assert!((4.0 * 930.0..4.0 * 955.0).contains(&end_us(&receiver, "")));
    assert!(receiver.port("host2:leaf1", "pauses_sent") > 0.0 && receiver.summary("out")["drops"] == 0);
    assert!(
        end_us(&receiver, "--set switch.pfc=false") > 4.0 * 860.0
            && receiver.port("leaf1:host2", "drops") > 0.0
    );
}

#[test]
fn a_storm_spreads_to_a_bystander_until_the_watchdog_breaks_it() {
    let desk = desk(&[(0, 2), (1, 3)], &["at = '100us', storm = 'host2'"]);
    desk.refuses(
        "run s.toml --set topology.spines=1",
        "flows 0, 1 were cut off because host2 began a PFC storm at 100us",
    );
    let page = desk.read("out/report.html");
    assert!(
        page.contains("the receiver host2") && page.contains("leaf0:spine0 → spine0:leaf1 → leaf1:host2")
    );
    desk.refuses("run s.toml --set topology.spines=1 --set switch.watchdog=1ms", "flow 0 was cut off");
    assert_eq!(
        (&desk.summary("out")["finished"], &desk.summary("out")["watchdog_trips"]),
        (&1.into(), &1.into())
    );
}

#[test]
fn a_storm_that_ends_costs_its_length() {
    let desk = desk(&[(0, 2)], &["at = '100us', storm = 'host2'", "at = '50.1ms', recover = 'host2'"]);
    assert!(
        (end_us(&desk, "") - 51_004.0).abs() < 5.0
            && (desk.port("leaf1:host2", "paused_ns") - 50e6).abs() < 100.0
    );
    assert!(end_us(&desk, "--set switch.watchdog=1ms") > 51_000.0 && desk.summary("out")["drops"] != 0);
}

#[test]
fn a_bad_event_is_refused_with_its_line() {
    for (event, message) in [
        (
            "at = '1ms', down = 'leaf0:spine7'",
            "s.toml:11: there is no node \"spine7\"; there are host0 to host3, leaf0 to",
        ),
        ("at = '1ms', down = 'leaf0:leaf1'", "s.toml:11: no link joins leaf0 and leaf1"),
        ("down = 'spine0'", "s.toml:9: an event needs a time"),
        ("at = 5, down = 'spine0'", "s.toml:10: at: expected a time"),
        ("at = 0, down = 'spine0', up = 'spine1'", "s.toml:9: an event has exactly one of down, up"),
        ("at = 0, fail = 'spine0'", "s.toml:11: [[event]] has at, for, rate, down"),
        ("at = 0, slow = 'spine0'", "s.toml:9: slow needs a rate"),
        ("at = 0, slow = 'spine0', rate = '9Gbps'", "9Gbps is no slower than spine0 runs anyway"),
        ("at = 0, storm = 'leaf0'", "s.toml:11: leaf0 is a switch, and not a host"),
    ] {
        desk(&[(0, 2)], &[event]).refuses("run s.toml", message);
    }
    let desk = desk(&[(0, 2)], &["at = '1s', storm = 'host2'"]);
    desk.refuses("run s.toml --set switch.pfc=false", "s.toml:9: a storm needs Ethernet links with PFC");
    assert!(
        String::from_utf8(desk.run("run s.toml").stderr).unwrap().contains("the run ended before the event")
    );
}
