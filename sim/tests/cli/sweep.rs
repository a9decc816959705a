//! `rnic-cc sweep`.

use crate::desk::Desk;
use std::fs;

const SWEEP: &str =
    "sweep --set ecn.pmax=9% --set traffic.bytes=600KB --set traffic.senders=5,2 --cc dcqcn,none --seeds 3";

fn results(desk: &Desk, dir: &str) -> [String; 2] {
    ["results.csv", "report.html"].map(|name| desk.read(&format!("{dir}/{name}")))
}

#[test]
fn each_row_is_the_run_of_its_settings_and_the_report_has_their_spread() {
    let desk = Desk::new();
    desk.run(&format!("{SWEEP} --out sweep"));
    let rows = desk.rows("sweep/results.csv");
    assert_eq!(rows.len(), 12);
    for row in &rows {
        let (senders, cc, seed) = (&row["traffic.senders"], &row["cc"], &row["seed"]);
        desk.run(&format!("run --set ecn.pmax=9% --set traffic.bytes=600KB --set traffic.senders={senders} --cc {cc} --seed {seed}"));
        assert_eq!(row["mean_fct_us"], desk.summary("out")["mean_fct_us"].to_string());
    }
    let slowdowns = rows[..3].iter().map(|row| row["mean_slowdown"].parse::<f64>().unwrap());
    let (least, most) = (slowdowns.clone().fold(f64::MAX, f64::min), slowdowns.clone().fold(0.0, f64::max));
    let cell = format!("<td>{:.2} ({least:.2} to {most:.2})</td>", slowdowns.sum::<f64>() / 3.0);
    assert!(desk.read("sweep/report.html").contains(&cell), "{cell}");
}

#[test]
fn shards_merge_into_the_same_files_however_they_are_counted_or_kept() {
    let desk = Desk::new();
    desk.run(&format!("{SWEEP} --jobs 1 --out whole"));
    for shard in 1..=5 {
        desk.refuses(
            "sweep --merge --out shared",
            if shard == 1 { "plan.json" } else { "of 12 runs are missing" },
        );
        desk.run(&format!("{SWEEP} --shard {shard}/5 --out shared"));
    }
    desk.run("sweep --merge --out shared");
    desk.run(&format!("{SWEEP} --shard 0/2 --out first"));
    desk.run(&format!("{SWEEP} --shard 1/2 --out second"));
    desk.run("sweep --merge first second --out joined");
    assert!(
        results(&desk, "shared") == results(&desk, "whole")
            && results(&desk, "joined") == results(&desk, "whole")
    );
    desk.run(&format!("{SWEEP} --seed 7 --shard 1/2 --out second"));
    desk.refuses("sweep --merge first second", "hold different sweeps");
}

#[test]
fn an_interrupted_sweep_does_only_what_is_missing() {
    let desk = Desk::new();
    desk.run(SWEEP);
    let before = results(&desk, "out/sweep");
    let runs: Vec<_> =
        fs::read_dir(desk.0.path().join("out/sweep/runs")).unwrap().map(|run| run.unwrap().path()).collect();
    fs::remove_file(&runs[0]).unwrap();
    fs::write(&runs[1], "{\"version\":").unwrap();
    let said = String::from_utf8(desk.run(SWEEP).stderr).unwrap();
    assert!(said.contains("10 of 12 runs are done already"), "{said}");
    assert!(results(&desk, "out/sweep") == before);
    fs::write(&runs[2], fs::read_to_string(&runs[2]).unwrap().replace("model", "kept")).unwrap();
    desk.run(SWEEP);
    assert!(desk.read("out/sweep/results.csv").contains("kept"));
}

#[test]
fn a_changed_input_file_is_run_again_and_its_name_stays_text() {
    let desk = Desk::new();
    let sweep = "sweep --flows =a<b>,plain --set seed=4,9";
    desk.write("plain", "1\n0 1 3 100 1000 0");
    for packets in [1, 2] {
        desk.write("=a<b>", format!("1\n0 1 3 100 {} 0", packets * 4_096));
        desk.run(sweep);
        let row = &desk.rows("out/sweep/results.csv")[2];
        assert_eq!(
            [&row["traffic.file"], &row["seed"], &row["data_packets"]],
            ["./=a<b>", "9", &packets.to_string()]
        );
    }
    let page = desk.read("out/sweep/report.html");
    assert!(page.contains("=a&lt;b&gt;") && !page.contains("a<b>"));
}

#[test]
fn unfinished_flows_are_reported() {
    let desk = Desk::new();
    let said =
        String::from_utf8(desk.run("sweep --set duration=1ms,1s --set traffic.bytes=1MB").stderr).unwrap();
    let warning = "3 of 6 runs ran out of time, and 12 flows did not finish";
    assert!(said.contains(warning) && desk.read("out/sweep/report.html").contains(warning), "{said}");
}

#[test]
fn an_axis_without_effect_is_named_once() {
    let output = Desk::new().run("sweep --set topology.k=4,8 --set traffic.bytes=1KB");
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(said, "warning: topology.k has no effect with topology.kind = star\n");
}

#[test]
fn a_bad_grid_is_refused_before_anything_runs() {
    let desk = Desk::new();
    for (flags, message) in [
        ("--set link.rate=1Gbps,2", "--set link.rate=1Gbps,2: link.rate: expected a rate"),
        ("--set ecn.kmin=1KB,1MB", "with ecn.kmin=1MB: ecn.kmin = 1MB"),
        ("--cc none,none", "listed twice"),
        ("--cc none,dcqcn --set cc=none", "cc is set twice"),
        ("--seeds 100001", "the most is 100000"),
    ] {
        desk.refuses(&format!("sweep {flags}"), message);
    }
    assert!(!desk.0.path().join("out").exists());
}

#[test]
fn paired_keys_change_together_and_the_settings_are_ranked() {
    let desk = Desk::new();
    let line = "sweep --seeds 1 --set traffic.senders=4,1,1 --set link.rate=1Gbps,2Gbps --set traffic.bytes=40KB,40KB,8KB";
    desk.run(&format!("{line} --pair traffic.senders,traffic.bytes"));
    let ranked = || -> Vec<String> {
        let rows = desk.rows("out/sweep/ranking.csv");
        rows.iter()
            .map(|row| ["traffic.senders", "traffic.bytes", "link.rate"].map(|key| &*row[key]).join(" "))
            .collect()
    };
    let expected =
        ["1 8KB 2Gbps", "1 8KB 1Gbps", "1 40KB 2Gbps", "1 40KB 1Gbps", "4 40KB 2Gbps", "4 40KB 1Gbps"];
    assert_eq!(ranked(), expected);
    desk.run(&format!("{line} --pair traffic.senders,traffic.bytes --rank throughput_gbps"));
    assert_eq!(ranked()[0], "4 40KB 2Gbps");
    desk.refuses(
        &format!("{line} --pair traffic.senders,link.rate"),
        "link.rate has 2 values, but traffic.senders has 3",
    );
    desk.refuses(&format!("{line} --pair traffic.senders,cc"), "cc has no list of values");
}

#[test]
fn a_sweep_keeps_flows_on_request_and_draws_slowdown_by_size_for_each_algorithm() {
    let (desk, flags) = (Desk::new(), "fat-tree --set traffic.flows=20");
    desk.run(&format!("sweep {flags} --seeds 1 --cc dcqcn,dctcp"));
    desk.run(&format!("sweep {flags} --seeds 1 --cc dcqcn,dctcp --keep-flows"));
    desk.run(&format!("run {flags} --cc dctcp"));
    let kept = &desk.rows("out/sweep/results.csv")[1]["flows_file"];
    assert_eq!(desk.read(&format!("out/sweep/{kept}")), desk.read("out/flows.csv"));
    let chart = desk.read("out/sweep/chart-median-slowdown-by-flow-size.svg");
    assert!(chart.contains("cc=dcqcn") && chart.contains("cc=dctcp") && chart.matches("<circle").count() > 6);
}
