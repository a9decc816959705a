//! `--profile uec-htsim`: the files of Ultra Ethernet's htsim, and its results.

use crate::desk::Desk;
use rnic_cc_sim::capture::shared;
use std::fs;

/// Three tiers of switches with `k` ports, at 100 Gb/s and 1 µs.
fn fat_tree(k: usize) -> String {
    let link = "Downlink_speed_Gbps 100\nDownlink_Latency_ns 1000";
    let lower = format!("{link}\nRadix_Down {0}\nRadix_Up {0}", k / 2);
    format!(
        "Nodes {}\nTiers 3\nPodsize {}\nTier 0\n{lower}\nTier 1\n{lower}\nTier 2\n{link}\nRadix_Down {k}\n",
        k * k * k / 4,
        k * k / 4
    )
}

const RUN: &str = "run --profile uec-htsim --topology t.topo --flows f.cm";

/// The mean end is within 10% of htsim's and the last within 15%, as means of three seeds.
fn agrees(desk: &Desk, case: &str, flags: &str, reference_us: [f64; 2]) {
    let mut ends_us = [0.0; 2];
    for seed in 1..=3 {
        desk.run(&format!("{RUN} {flags} --seed {seed}"));
        let summary = desk.summary("out");
        assert_eq!(summary["finished"], summary["flows"], "{case}");
        ends_us[0] += summary["mean_end_us"].as_f64().unwrap() / 3.0;
        ends_us[1] += summary["last_end_us"].as_f64().unwrap() / 3.0;
    }
    let [mean, last] = [0, 1].map(|end| (ends_us[end] / reference_us[end] - 1.0).abs());
    assert!(mean <= 0.1 && last <= 0.15, "{case} {flags}: {ends_us:?}, not {reference_us:?}");
}

#[test]
fn every_case_agrees() {
    let Some(directory) = shared::path("uec") else { return };
    let references = shared::rows(&directory.join("summary.csv")).unwrap();
    assert!(references.len() >= 14);
    for row in references {
        let desk = Desk::new();
        desk.write("t.topo", fs::read(directory.join(&row["topology"])).unwrap());
        desk.write("f.cm", fs::read(directory.join(&row["matrix"])).unwrap());
        let flags = format!("--cc {} --set path.policy={}", row["algorithm"], row["balancing"]);
        agrees(
            &desk,
            &row["matrix"],
            &flags,
            ["mean_end_us", "last_end_us"].map(|key| row[key].parse().unwrap()),
        );
    }
}

/// The figures are those of `htsim_uec` from ultraethernet/uet-htsim at commit 40ccb05, as means of seeds 1 to 3.
#[test]
fn the_incasts_agree_without_outside_files() {
    for (k, cc, reference_us) in [
        (4, "nscc", [2_192.25, 2_481.66]),
        (4, "rccc", [2_446.66, 2_464.58]),
        (8, "nscc", [20_187.62, 21_037.03]),
        (8, "rccc", [20_810.46, 20_891.90]),
    ] {
        let (desk, last) = (Desk::new(), k * k * k / 4 - 1);
        let lines: String = (0..last).map(|src| format!("{src}->{last} start 0 size 2000000\n")).collect();
        desk.write("t.topo", fat_tree(k));
        desk.write("f.cm", format!("Nodes {}\nConnections {last}\n{lines}", last + 1));
        agrees(
            &desk,
            &format!("{last} to 1"),
            &format!("--cc {cc} --set path.policy=oblivious"),
            reference_us,
        );
    }
}

const MATRIX: &str = "Nodes 16\nConnections 6\nTriggers 3
0->1 id 1 start 5 size 4086 recv_done_trigger 1 send_done_trigger 2
2->3 id 2 start 50.5 size 4086 recv_done_trigger 1 send_done_trigger 2
4->5 id 3 trigger 1 size 4086
6->7 id 4 trigger 1 size 4086
8->9 id 5 trigger 2 size 4086 send_done_trigger 3
10->11 id 6 trigger 3 size 4086
trigger id 1 multishot
trigger id 2 barrier count 2
trigger id 3 oneshot
";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("t.topo", fat_tree(4));
    desk.write("f.cm", MATRIX);
    desk
}

#[test]
fn each_kind_of_trigger_starts_its_flows_and_the_results_repeat_the_run() {
    let desk = desk();
    desk.run(RUN);
    // A packet takes 2 × 1,332 ns to the next host, and its ACK 2 × 1,005.12 ns back.
    let starts_ns: Vec<u64> =
        desk.rows("out/flows.csv").iter().map(|row| row["start_ns"].parse().unwrap()).collect();
    assert_eq!(starts_ns, [5_000, 50_500, 7_664, 53_164, 55_174, 59_848]);
    assert_eq!(desk.summary("out")["last_end_us"], 64.523);
    desk.run("run out/scenario.toml --out again");
    assert!(desk.results("out") == desk.results("again"));
}

#[test]
fn a_switchs_latency_and_bundles_of_links_count() {
    let desk = desk();
    let tier = "Downlink_speed_Gbps 100\nDownlink_Latency_ns 500\nSwitch_Latency_ns 300";
    desk.write("t.topo", format!("Nodes 8\nTiers 2\nPodsize 8\nTier 0\n{tier}\nRadix_Down 4\nRadix_Up 4\nTier 1\n{tier}\nRadix_Down 8\nBundle 4"));
    desk.write("f.cm", "Nodes 8\n0->4 start 0 size 4086");
    desk.run(RUN);
    // Four links and three switches each way.
    assert_eq!(desk.summary("out")["end_ns"], 2 * (4 * 500 + 3 * 300) + 4 * 332 + 20);
    desk.write(
        "f.cm",
        format!(
            "Nodes 8\n{}",
            [0, 1, 2, 3].map(|src| format!("{src}->{} start 0 size 2000000\n", src + 4)).concat()
        ),
    );
    desk.run(RUN);
    assert!(desk.summary("out")["p99_slowdown"].as_f64().unwrap() < 1.3);
}

#[test]
fn bad_files_are_refused_with_their_line() {
    let desk = desk();
    for (from, to, message) in [
        ("Nodes 16", "Nodes 128", "f.cm:1: there are 128 nodes, but the topology has 16 hosts"),
        ("Connections 6", "Connections 7", "f.cm:2: the count is 7, but 6 connections follow"),
        ("0->1 ", "0->16 ", "f.cm:4: a host takes a whole number from 0 to 15"),
        ("0->1 ", "1->1 ", "f.cm:4: a flow joins two hosts"),
        ("0->1 ", "0-1 ", "f.cm:4: expected `SRC->DST`"),
        ("start 5 ", "", "f.cm:4: a connection needs a size, and a start or else a trigger"),
        ("id 3 trigger 1", "id 3 msg 1", "f.cm:6: a connection has id, start"),
        ("id 6 trigger 3", "id 6 trigger 9", "f.cm:9: no line declares trigger 9"),
        (" count 2", "", "f.cm:11: expected `trigger id N`"),
        ("id 3 oneshot", "id 1 oneshot", "f.cm:12: trigger 1 is declared twice"),
        ("count 2", "count 3", "flow 4 waits for a trigger that can no longer fire"),
    ] {
        desk.write("f.cm", MATRIX.replace(from, to));
        desk.refuses(RUN, message);
    }
    for (from, to, message) in [
        ("Tiers 3", "Tiers 4", "t.topo:2: tiers takes a whole number from 2 to 3"),
        ("Podsize 4", "Podsize 5", "t.topo:3: podsize is 5, which does not divide the 16 nodes"),
        (
            "Radix_Down 4",
            "Radix_Down 8",
            "t.topo:17: radix_down is 8, but the tier below brings each switch 4 links",
        ),
        ("Radix_Down 4", "", "t.topo: tier 2 has no radix_down"),
        ("Radix_Down 4", "Radix 4", "t.topo:17: a tier has downlink_speed_gbps"),
    ] {
        desk.write("t.topo", fat_tree(4).replace(from, to));
        desk.refuses(RUN, message);
    }
}
