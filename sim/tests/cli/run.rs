//! `rnic-cc run`, and `rnic-cc` without a command.

use crate::desk::{Desk, RESULTS};
use serde_json::Value;
use std::fs;

/// Few packets, but with cuts and recoveries.
const SHORT: &str = "--set traffic.senders=3 --set traffic.bytes=400KB --set traffic.stagger=7us \
    --set ecn.kmax=30KB --set ecn.pmax=30% --set dcqcn.increase_bytes=10KB --set dcqcn.stage_threshold=2 \
    --set dcqcn.increase_period=30us";

#[test]
fn the_incast_cuts_recovers_and_settles_for_every_seed() {
    let desk = Desk::new();
    let mut marks = Vec::new();
    for seed in 1..=8 {
        desk.run(&format!("--nic model --seed {seed}"));
        let summary = desk.summary("out");
        let figure = |key: &str| summary[key].as_f64().unwrap();
        assert!(figure("utilization") >= 0.95 && figure("jain_index") >= 0.95, "{summary}");
        assert!(
            ["cuts", "fast_recovery_steps", "additive_steps"].map(figure).iter().all(|&count| count > 0.0)
        );
        assert_eq!(summary["finished"], summary["flows"]);
        marks.push(figure("marks"));
    }
    assert!(marks.iter().any(|&count| count != marks[0]), "the seed has no effect");
}

#[test]
fn the_rtl_and_the_model_write_the_same_files() {
    let desk = Desk::new();
    let overloaded =
        "--profile nvidia --set cnp.interval=9us --set cnp.overload=drop --set cnp.queue_depth=1";
    let short_flows = "--set traffic.cdf=sizes.txt --set traffic.flows=40 --set traffic.load=100% \
        --set topology.kind=leaf-spine --set topology.hosts_per_leaf=1 --set topology.spines=1 \
        --set switch.buffer=150KB --set link.loss=1% --set cnp.loss=10% --set ack.timeout=100us";
    desk.write("sizes.txt", "1000 0\n100000 100");
    for (keys, exercised) in [
        ("", &["fast_recovery_steps", "additive_steps"][..]),
        (overloaded, &["hyper_steps", "marks_dropped"]),
        (short_flows, &["cuts", "pfc_pauses", "resent_packets", "timeouts", "cnps_lost"]),
        ("--profile hpcc-ns3 --set ecn.kmin=5KB --set traffic.bytes=100KB", &["cuts"]),
    ] {
        desk.run(&format!("run {SHORT} {keys} --nic rtl --out rtl"));
        desk.run(&format!("run {SHORT} {keys} --nic model --out model"));
        let summary = desk.summary("rtl");
        assert_eq!(summary["nic"], "rtl");
        assert!(exercised.iter().all(|&key| summary[key].as_u64().unwrap() > 0), "{summary}");
        for ((name, rtl), model) in RESULTS.iter().zip(desk.results("rtl")).zip(desk.results("model")) {
            assert!(rtl.replacen("rtl", "model", 1) == model, "{name} differs with {keys:?}");
        }
    }
}

#[test]
fn without_a_command_the_rtl_runs_and_is_recorded() {
    let desk = Desk::new();
    desk.run("--set traffic.bytes=20KB");
    assert_eq!(desk.summary("out")["nic"], "rtl");
    let (dump, view) = (desk.read("out/waves.vcd"), desk.read("out/waves.gtkw"));
    assert!(["sender0", "receiver"].iter().all(|scope| dump.contains(scope) && view.contains(scope)));
    assert!(!view.contains(".partial"), "the view names the staging directory");
}

#[test]
fn the_blocks_are_recorded_for_a_span_of_time() {
    let desk = Desk::new();
    let depth = |flag: &str| {
        desk.run(&format!("run --set traffic.bytes=20KB {flag}"));
        let steps =
            |line: &str| i32::from(line.starts_with("$scope")) - i32::from(line.starts_with("$upscope"));
        let dump = desk.read("out/waves.vcd");
        dump.lines().fold((0, 0), |(now, most), line| (now + steps(line), most.max(now))).1
    };
    assert_eq!(depth("--vcd"), 2);
    assert!(depth("--vcd-blocks 0ns..5us") > 3);
    desk.refuses("run --vcd-blocks 1us..2us --nic verilator", "needs --nic rtl");
    for span in ["2us..1us", "2us", "soon..later"] {
        assert!(
            !desk.command(&format!("run --vcd-blocks {span}")).output().unwrap().status.success(),
            "{span}"
        );
    }
}

#[test]
fn the_written_scenario_repeats_the_run() {
    let desk = Desk::new();
    desk.run(&format!("run {SHORT} --profile nvidia --seed 9 --set cnp.capacity=3 --set dcqcn.cut_gain=0.3"));
    desk.run("run out/scenario.toml --out again");
    assert!(desk.results("out") == desk.results("again"));
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() {
    let desk = Desk::new();
    desk.write("clean.toml", "version = 1\n[traffic]\nsenders = 2\nbytes = \"1MB\"\n");
    desk.write(
        "saved.toml",
        "\u{feff}# mine\r\nversion\t= 1\r\n\r\n[traffic]\r\n\tsenders = '2'\r\nbytes = 1_000_000",
    );
    desk.run("run clean.toml --out clean");
    desk.run("run saved.toml --out saved");
    assert_eq!(desk.summary("saved")["flows"], 2);
    assert!(desk.results("clean") == desk.results("saved"));
}

#[test]
fn flows_that_do_not_finish_are_reported() {
    let desk = Desk::new();
    let output = desk.run("run --set traffic.senders=3 --set traffic.stagger=11ms --set duration=12ms");
    assert!(String::from_utf8_lossy(&output.stderr).contains("2 of 3 flows did not finish"));
    assert!(desk.read("out/report.html").contains("2 of 3 flows did not finish"));
    let flows = desk.read("out/flows.csv");
    let rows: Vec<_> = flows.lines().collect();
    assert!(rows[0].starts_with("flow,src,dst,bytes,start_ns,fct_ns,slowdown,"));
    assert!(
        rows[2].starts_with("1,1,3,12000000,11000000,,,")
            && rows[3].starts_with("2,2,3,12000000,22000000,,,0,")
    );
    let summary = desk.summary("out");
    assert_eq!((&summary["finished"], &summary["utilization"]), (&1.into(), &Value::Null));
}

#[test]
fn the_report_of_a_large_run_is_small_and_self_contained() {
    let desk = Desk::new();
    desk.run("run --set traffic.senders=100 --set traffic.bytes=4MB");
    let page = desk.read("out/report.html");
    assert!(page.len() < 1_000_000, "{} bytes", page.len());
    assert_eq!(page.matches("<svg").count(), 10);
    assert!(["src=", "href=", "url(", "NaN"].iter().all(|text| !page.contains(text)));
    assert_eq!(desk.read("out/flows.csv").lines().count(), 101);
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let desk = Desk::new();
    for (text, message) in [
        ("", "bad.toml: a scenario starts with `version = 1`"),
        ("future = 1\nversion = 2", "bad.toml:2: this rnic-cc reads scenarios of version 1, not 2"),
        (
            "version = 1\n[link]\nrte = '1Gbps'",
            "bad.toml:3: unknown key \"link.rte\"; the nearest is link.rate",
        ),
        ("version = 1\n\nlink.rate = 40", "bad.toml:3: link.rate: expected a rate"),
        ("version = 1\nlink.rate = 40Gbps", "bad.toml:2: not valid TOML"),
        ("version = 1\nseed = 1\nseed = 2", "bad.toml:3: not valid TOML"),
        ("version = 1\nseed = [1, 2]", "bad.toml:2: seed: expected a whole number"),
        (
            "version = 1\necn.kmin = '1MB'",
            "ecn.kmin = 1MB (bad.toml:2) is above ecn.kmax = 200KB (by default)",
        ),
        (&"#".repeat(100_001), "cannot read bad.toml: it is over 100000 bytes"),
    ] {
        desk.write("bad.toml", text);
        desk.refuses("run bad.toml", message);
    }
    desk.write("bad.toml", [0xD4, 0xC3, 0xB2, 0xA1, 0xFF]);
    desk.refuses("run bad.toml", "cannot read bad.toml");
    desk.refuses(
        "run incas",
        "incas is neither a built-in scenario (incast, fat-tree, dragonfly, cluster) nor a file",
    );
}

#[test]
fn bad_flags_are_refused_and_earlier_results_stay() {
    let desk = Desk::new();
    desk.run(&format!("run {SHORT}"));
    let count_files = || fs::read_dir(desk.0.path().join("out")).unwrap().count();
    let files = count_files();
    let before = desk.results("out");
    for (flags, message) in [
        ("--set senders=8", "the nearest is traffic.senders"),
        ("--set duration", "expected KEY=VALUE"),
        ("--set link.rate=40GB/s", "expected a rate"),
        ("--set link.rate=3201Gbps", "link.rate takes 1Mbps to 3.2Tbps"),
        ("--set switch.pfc_priorities=3,8", "a priority is 0 to 7, not \"8\""),
        ("--set ecn.by_rate=10Gbps:5KB", "expected RATE:KMIN:KMAX:PMAX"),
        ("--set ecn.by_rate=10Gbps:5KB:4KB:1%", "Kmin is above Kmax"),
        ("--set core.clock=250", "(which also takes off or auto): expected a frequency"),
        ("--set traffic.senders=16384", "takes 1 to 16383"),
        ("--set traffic.flows=2000001", "takes 1 to 2000000"),
        ("--set traffic.pattern=all-to-all --set traffic.senders=9000", "more than 2000000 flows"),
        ("--set traffic.pattern=permutation --set traffic.senders=1", "needs two hosts"),
        ("--set traffic.pattern=file", "needs traffic.file"),
        ("fat-tree --set topology.k=5", "topology.k = 5 (--set topology.k=5) is odd"),
        ("fat-tree --set traffic.senders=17", "is more than the 16 hosts"),
        ("--set topology.kind=leaf-spine --set topology.hosts_per_leaf=5000", "more than 16384 hosts"),
        ("--set switch.buffer=100KB", "the 5 ports of switch 5 need 121.66KB"),
        ("--set switch.headroom=5KB", "would lose packets"),
        ("--cc reno", "cc takes dcqcn, none, "),
        ("--set duration=99999999999999999999s", "takes 1us to 1000s"),
        ("--set cnp.overload=panic", "takes drop or defer or coarsen or prefer or focus"),
        ("--set dcqcn.min_rate=20Gbps", "is above link.rate = 10Gbps"),
        ("--set cnp.window=0 --set cnp.capacity=10", "less than 1ns a CNP"),
        ("--nic model --vcd", "--vcd needs --nic rtl"),
        ("--nic rtl --set traffic.senders=257", "at most 257 hosts"),
        ("--out out/flows.csv", "cannot write to the directory out/flows.csv"),
    ] {
        desk.refuses(&format!("run {flags}"), message);
    }
    assert!(desk.results("out") == before);
    assert_eq!(count_files(), files);
}

#[test]
fn a_file_that_cannot_be_replaced_leaves_the_others_alone() {
    let desk = Desk::new();
    fs::create_dir_all(desk.0.path().join("out/summary.json")).unwrap();
    desk.write("out/flows.csv", "earlier");
    desk.refuses(&format!("run {SHORT}"), "summary.json: it is a directory");
    assert_eq!(desk.read("out/flows.csv"), "earlier");
}

#[test]
fn a_closed_pipe_loses_no_results() {
    let desk = Desk::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(desk.command(&format!("run {SHORT}")).stdout(writer).status().unwrap().success());
    assert_eq!(desk.summary("out")["finished"], 3);
}
