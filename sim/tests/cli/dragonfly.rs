//! Dragonfly+, InfiniBand links, many paths and adaptive routing.

use crate::desk::Desk;
use serde_json::Value;

/// Three groups of four hosts.
const SMALL: &str = "dragonfly --set topology.groups=3 --set topology.leaves=2 --set topology.spines=2 \
                     --set topology.hosts_per_leaf=2 --set topology.global_links=2";

fn run(desk: &Desk, scenario: &str, keys: &str) -> Value {
    let flags: String = keys.split_whitespace().map(|pair| format!(" --set {pair}")).collect();
    desk.run(&format!("run {scenario}{flags}"));
    let summary = desk.summary("out");
    assert_eq!(summary["ending"], "finished", "{keys}");
    summary
}

fn figure(summary: &Value, key: &str) -> f64 {
    summary[key].as_f64().unwrap_or_else(|| panic!("{key} is null"))
}

#[test]
fn each_pattern_aims_where_it_should() {
    let desk = Desk::new();
    let pairs = |keys: &str| -> Vec<[u32; 3]> {
        run(&desk, "dragonfly", &format!("traffic.bytes=2KB {keys}"));
        let rows = desk.rows("out/flows.csv");
        rows.iter().map(|row| ["src", "dst", "start_ns"].map(|key| row[key].parse().unwrap())).collect()
    };
    assert!(pairs("traffic.pattern=adversarial").iter().all(|[src, dst, _]| dst / 16 == (src / 16 + 1) % 5));
    let hot = |keys| pairs(keys).iter().filter(|[_, dst, _]| dst % 20 == 19).count();
    // Of 1,000 flows, a twentieth go to any four hosts.
    assert!(
        hot("").abs_diff(50) < 25 && hot("traffic.pattern=hot-spot traffic.hot_share=40%").abs_diff(430) < 50
    );
    // 2,000 bytes at half of 100 Gb/s take 320 ns.
    let shifted = pairs("traffic.pattern=all-to-all traffic.schedule=shifted traffic.load=50%");
    assert!(
        shifted.len() == 80 * 79 && shifted.iter().all(|[src, dst, at]| *at == (dst + 79 - src) % 80 * 320)
    );
}

#[test]
fn detours_deadlock_on_one_lane_and_not_on_two() {
    let desk = Desk::new();
    // Without a window, on every LID, and with so few global links that detours go through leaves.
    let keys = "cc=none path.policy=ack-clocked path.lag=4096 topology.global_links=1 link.lane_buffer=8KiB \
                traffic.load=100% traffic.flows=300 traffic.bytes=200KB";
    assert!(figure(&run(&desk, "dragonfly", keys), "detour_share") > 0.1);
    desk.refuses("run out/scenario.toml --set link.lanes=1 --out one", "credit deadlock");
}

#[test]
fn verdicts_tell_an_incast_from_a_shared_link_and_an_incast_does_not_spread() {
    let desk = Desk::new();
    // Hosts 0 to 3 are on one leaf. Those of group 1 each have a link to themselves, but share one into the group.
    desk.write(
        "shared.txt",
        "4\n0 16 3 1 2000000 0\n1 20 3 1 2000000 0\n2 24 3 1 2000000 0\n3 28 3 1 2000000 0\n",
    );
    desk.write("incast.txt", "3\n0 3 3 1 2000000 0\n1 3 3 1 2000000 0\n2 3 3 1 2000000 0\n");
    let each = |flows: &str| {
        ["scenario-aware report.fluid=true", "lmc-multipath", "lmc-multipath path.policy=selected"].map(
            |cc| run(&desk, "dragonfly", &format!("cc={cc} traffic.file={flows} topology.global_links=1")),
        )
    };
    let ([single, spread, selected], [incast, _, kept]) = (each("shared.txt"), each("incast.txt"));
    assert!(figure(&single, "path_verdicts_right") > 0.95 && single["receiver_verdicts_right"].is_null());
    assert!(figure(&incast, "receiver_verdicts_right") > 0.95 && incast["path_verdicts_right"].is_null());
    // `selected` adds one path at a time, and so gains less.
    for (multi, detour_share, time_share) in [(&spread, 0.4, 0.5), (&selected, 0.25, 0.75)] {
        assert!(figure(multi, "detour_share") > detour_share);
        assert!(figure(multi, "last_fct_us") < time_share * figure(&single, "last_fct_us"));
    }
    // Spreading would take each of the three flows to eight paths.
    assert!(figure(&kept, "subflows") <= 4.0);
    // Three flows of 2 MB and their headers take 486 µs of the link.
    assert!(figure(&incast, "last_fct_us") < 1.05 * 486.0);
    assert!((figure(&incast, "ideal_mean_fct_us") / (2.0 / 3.0 * 486.0) - 1.0).abs() < 0.02);
    // On the shared link four flows take 648 µs together, or end one after the other.
    for (key, expected_us) in [("fair_mean_fct_us", 648.0), ("ordered_mean_fct_us", 648.0 * 10.0 / 16.0)] {
        assert!((figure(&single, key) / expected_us - 1.0).abs() < 0.02, "{key}");
    }
}

#[test]
fn on_ethernet_the_selector_finds_free_paths_by_the_udp_port() {
    let desk = Desk::new();
    let last_us = |cc: &str| {
        let keys = format!("cc={cc} topology.kind=leaf-spine traffic.pattern=permutation traffic.bytes=5MB");
        let seeds = (1..=3).map(|seed| run(&desk, "incast", &format!("{keys} seed={seed}")));
        seeds.map(|summary| figure(&summary, "last_fct_us")).sum::<f64>()
    };
    assert!(last_us("lmc-multipath") < 0.75 * last_us("scenario-aware"));
}

#[test]
fn adaptive_routing_reorders_carries_more_and_recovers_from_loss_and_overflow() {
    let desk = Desk::new();
    let keys = "cc=none traffic.pattern=permutation traffic.bytes=500KB";
    let [fixed, greedy, turns] = ["deterministic", "greedy", "round-robin"]
        .map(|routing| run(&desk, "dragonfly", &format!("{keys} routing={routing}")));
    assert_eq!(fixed["reorder_depth_packets"], 0);
    for adaptive in [&greedy, &turns] {
        assert!(figure(adaptive, "reordered_share") > 0.0 && figure(adaptive, "reorder_depth_packets") > 0.0);
        assert!(figure(adaptive, "mean_fct_us") < 0.9 * figure(&fixed, "mean_fct_us"));
    }
    for scheme in ["cc=mp-rdma", "cc=lmc-multipath", "cc=dcqcn routing=greedy", "cc=rccc routing=round-robin"]
    {
        for link in [
            "link.kind=infiniband",
            "link.kind=ethernet",
            "link.kind=ethernet switch.pfc=false switch.buffer=500KB",
        ] {
            let keys = "traffic.flows=40 traffic.bytes=200KB traffic.load=100% link.loss=0.2% ack.timeout=100us reorder.slots=5";
            let summary = run(&desk, SMALL, &format!("{keys} {scheme} {link}"));
            assert!(figure(&summary, "timeouts") > 0.0 && figure(&summary, "reorder_overflows") > 0.0);
            assert_eq!(summary["reorder_depth_packets"], 5);
        }
    }
}

#[test]
fn lost_acks_do_not_use_up_a_window() {
    for cc in ["scenario-aware", "mp-rdma"] {
        run(&Desk::new(), "incast", &format!("cc={cc} link.loss=0.1%"));
    }
}

#[test]
fn the_meter_sees_a_full_link_at_any_rate() {
    for rate in ["10Gbps", "40Gbps", "400Gbps"] {
        let summary =
            run(&Desk::new(), "incast", &format!("cc=lmc-multipath link.rate={rate} traffic.senders=8"));
        assert!(figure(&summary, "verdicts_right") > 0.95, "{rate}");
    }
}

const SHORT: &str = "traffic.pattern=adversarial traffic.flows=10 traffic.bytes=150KB traffic.load=100% \
                         link.delay=200ns reorder.slots=6";

#[test]
fn the_rtl_gives_the_models_files() {
    let desk = Desk::new();
    for scheme in ["cc=lmc-multipath", "cc=mp-rdma", "cc=ib-cc ecn.kmin=5KB ecn.kmax=5KB routing=round-robin"]
    {
        let [model, rtl] = ["model", "rtl"].map(|nic| {
            let mut summary = run(&desk, &format!("{SMALL} --nic {nic}"), &format!("{scheme} {SHORT}"));
            summary["nic"].take();
            (summary, desk.read("out/flows.csv"), desk.read("out/rates.csv"))
        });
        assert!(model == rtl && figure(&model.0, "reorder_depth_packets") > 0.0, "{scheme}");
    }
}

#[test]
fn keys_that_cannot_work_are_refused() {
    let desk = Desk::new();
    desk.write("both.prog", "version 1\non data { }\non meter { }");
    for (line, message) in [
        ("--set traffic.pattern=adversarial", "needs topology.kind = dragonfly"),
        ("dragonfly --set traffic.pattern=adversarial --set traffic.senders=20", "whole groups of 16 hosts"),
        ("dragonfly --set traffic.pattern=hot-spot --set traffic.hot_spots=81", "more than the 80 hosts"),
        ("dragonfly --set topology.groups=500", "131072 links"),
        ("dragonfly --set topology.hosts_per_leaf=400", "leaves no LIDs for host 7999"),
        ("dragonfly --set link.lane_buffer=2KB", "no room for a packet"),
        ("dragonfly --set reorder.window=100", "no power of two"),
        ("dragonfly --set path.policy=selected", "cc = dcqcn (by default) is no program with `on meter`"),
        (
            "dragonfly --cc lmc-multipath --set mix.cc=dcqcn",
            "(set by lmc-multipath) needs verdicts, and mix.cc",
        ),
        ("dragonfly --set switch.trim=50KB", "does not work with link.kind"),
        ("dragonfly --cc both.prog", "both.prog:3: `on meter` is given twice"),
    ] {
        desk.refuses(&format!("run {line}"), message);
    }
}

#[test]
fn the_studies_cover_their_grids_and_their_tables_follow_from_their_runs() {
    let desk = Desk::new();
    let said = desk.run("study dragonfly --seeds 1 --set traffic.flows=40 --set traffic.bytes=200KB").stdout;
    let rows = desk.rows("out/study/results.csv");
    assert!(rows.len() == 3 * 14 + 6 + 7 * 8 && rows.iter().all(|row| row["ending"] == "finished"));
    let mean_us = |scheme: &str| -> f64 {
        let row = rows.iter().find(|row| row["load"] == "hot-spot" && row["scheme"] == scheme);
        row.unwrap()["mean_fct_us"].parse().unwrap()
    };
    let change = |rival| 100.0 * (mean_us("lmc-multipath") - mean_us(rival)) / mean_us(rival);
    let rivals = ["mp-rdma", "nscc, sprayed", "ib-cc"];
    let best = rivals.into_iter().min_by(|a, b| mean_us(a).total_cmp(&mean_us(b))).unwrap();
    let words = String::from_utf8(said).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    for row in [
        format!("lmc-multipath hot-spot {best} {:+.1} ±", change(best)),
        format!("lmc-multipath ib-cc hot-spot mean completion -45.2% {:+.1} ±", change("ib-cc")),
    ] {
        assert!(words.contains(&row), "{row} is not in {words}");
    }

    desk.run("study reorder --seeds 1 --set traffic.senders=10");
    let rows = desk.rows("out/study/results.csv");
    assert!(rows.len() == 3 * 17 && rows.iter().all(|row| row["ending"] == "finished"));
    assert!(desk.read("out/study/report.html").contains(&desk.read("out/study/reorder-buffer.svg")));
}
