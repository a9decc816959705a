use crate::desk::Desk;
use serde_json::Value;
use std::process::Stdio;
use std::time::{Duration, Instant};

/// Small, and slow with NVIDIA's defaults, which cut far and recover late.
const INCAST: &str = "incast --profile nvidia --set link.rate=100Gbps --set traffic.bytes=500KB";
/// Its switches have ports of two rates.
const TWO_RATES: &str = "incast --set topology.kind=leaf-spine --set topology.leaves=2 --set topology.spines=1 \
                         --set topology.hosts_per_leaf=2 --set link.uplink_rate=25Gbps --set traffic.bytes=200KB";
/// Six rounds.
const BUDGET: &str = "--seeds 1 --check-seeds 3 --batch 4 --runs 41 --jobs 1";
const FILES: [&str; 7] =
    ["scenario.toml", "mlx5.txt", "sonic.json", "tuning.json", "trials.csv", "check.csv", "runs.jsonl"];

fn tuning(desk: &Desk) -> Value {
    serde_json::from_str(&desk.read("out/tune/tuning.json")).unwrap()
}

fn files(desk: &Desk, dir: &str) -> [String; 7] {
    FILES.map(|name| desk.read(&format!("{dir}/{name}")))
}

/// One column of `check.csv`, for `own`, `tuned` or `ideal`.
fn checked(desk: &Desk, settings: &str, figure: &str) -> Vec<f64> {
    let rows = desk.rows("out/tune/check.csv").into_iter().filter(|row| row["settings"] == settings);
    rows.map(|row| row[figure].parse().unwrap()).collect()
}

/// The lines of a stored scenario that give thresholds and parameters, whether they are set or follow the profile.
fn settings(desk: &Desk, name: &str) -> Vec<String> {
    let text = desk.read(name);
    let tables =
        text.split("\n[").filter(|table| ["ecn]", "dcqcn]", "cnp]"].iter().any(|own| table.starts_with(own)));
    tables.flat_map(str::lines).map(|line| line.trim_start_matches("# ").to_owned()).collect()
}

#[test]
fn the_gain_is_what_runs_of_the_written_scenario_give_on_unsearched_seeds() {
    let desk = Desk::new();
    let said = String::from_utf8(desk.run(&format!("tune {INCAST} {BUDGET}")).stdout).unwrap();
    let tuning = tuning(&desk);
    assert!(said.contains("Better: the gain is") && said.contains("above the ideal"), "{said}");
    assert_eq!(
        format!("{} {} {}", tuning["search_seeds"], tuning["check_seeds"], tuning["runs"]),
        "[1,3] [4,6] 41"
    );
    let [own, tuned] = [INCAST, "out/tune/scenario.toml"].map(|scenario| {
        (4..=6).map(|seed| desk.figure(&format!("run {scenario} --seed {seed}"), "p99_fct_us")).sum::<f64>()
    });
    let gain = tuning["gain"].as_f64().unwrap();
    assert!(gain > 0.2 && (gain - (1.0 - tuned / own)).abs() < 1e-5, "{gain}, {own}, {tuned}");
    // Each of four flows has 123 packets, with 82 bytes of overhead.
    let drain_us = 4.0 * (500e3 + 123.0 * 82.0) * 8.0 / 100e3;
    assert!((tuning["ideal"].as_f64().unwrap() - drain_us).abs() < 0.01, "{tuning}");
}

#[test]
fn a_connectx_answer_reads_back_the_same_from_all_three_files() {
    for scenario in [INCAST, TWO_RATES] {
        let desk = Desk::new();
        let said = desk.warnings(&format!("tune {scenario} --connectx {BUDGET}"));
        assert!(!said.contains("nearest"), "{said}");
        desk.run("run out/tune/scenario.toml --out first");
        desk.run(&format!("run {scenario} --set out/tune/mlx5.txt --set out/tune/sonic.json --out second"));
        desk.run(&format!("run {scenario} --out own"));
        let tuned = settings(&desk, "out/tune/scenario.toml");
        assert_ne!(settings(&desk, "own/scenario.toml"), tuned);
        assert_eq!(settings(&desk, "first/scenario.toml"), tuned);
        // The reader of SONiC's files spells the same thresholds by rate in other units.
        let imported = settings(&desk, "second/scenario.toml");
        assert!(imported.iter().zip(&tuned).all(|(a, b)| a == b || a.contains("25000Mbps:")), "{imported:?}");
        assert_eq!(desk.read("first/flows.csv"), desk.read("second/flows.csv"));
        assert_eq!(tuned.iter().any(|line| line.starts_with("by_rate = \"25Gbps:")), scenario == TWO_RATES);
    }
}

#[test]
fn rate_hints_stay_on() {
    for flag in ["", "--connectx"] {
        let desk = Desk::new();
        let said =
            desk.warnings(&format!("tune incast --profile tuned --set traffic.bytes=200KB {flag} {BUDGET}"));
        assert!(settings(&desk, "out/tune/scenario.toml").contains(&"hint = true".into()), "{flag}");
        assert!(said.lines().any(|line| line.contains("mlx5.txt") && line.contains("cnp.hint")), "{said}");
    }
}

#[test]
fn switches_that_never_mark_are_a_valid_start() {
    let desk = Desk::new();
    desk.run(&format!("tune {TWO_RATES} --set ecn.kmin=1TB --set ecn.kmax=1TB {BUDGET}"));
    assert_eq!(desk.rows("out/tune/trials.csv")[0]["ecn.kmin"], "1TB");
}

#[test]
fn what_is_not_searched_stays_and_what_a_connectx_lacks_is_named() {
    let desk = Desk::new();
    let own = "--set dcqcn.cut_delay=3us --set dcqcn.min_rate=7Mbps --set ecn.pmax=2.5%";
    let said = desk.warnings(&format!("tune {INCAST} {own} --keep ecn --keep dcqcn.min_rate {BUDGET}"));
    let tuned = settings(&desk, "out/tune/scenario.toml");
    for line in ["cut_delay = \"3us\"", "min_rate = \"7Mbps\"", "pmax = \"2.5%\"", "kmin = \"5KB\""] {
        assert!(tuned.iter().any(|own| own == line), "{line}: {tuned:?}");
    }
    let warns = |file, key| said.lines().any(|line| line.contains(file) && line.contains(key));
    assert!(warns("mlx5.txt", "dcqcn.cut_delay") && warns("sonic.json", "ecn.pmax"), "{said}");
}

#[test]
fn a_killed_tuning_goes_on_to_the_same_bytes_on_any_number_of_cores() {
    let (desk, line) = (Desk::new(), format!("tune {INCAST} --seeds 1 --check-seeds 2 --runs 120"));
    desk.run(&format!("{line} --jobs 2 --out whole"));
    let mut child = desk
        .command(&format!("{line} --jobs 1"))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (journal, start) = (desk.0.path().join("out/tune/runs.jsonl"), Instant::now());
    while std::fs::read_to_string(&journal).map_or(0, |text| text.lines().count()) < 10 {
        assert!(start.elapsed() < Duration::from_secs(120), "no run is kept");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    desk.write("out/tune/runs.jsonl", desk.read("out/tune/runs.jsonl") + "[\"00ff\",{\"unfin");
    desk.warns(&format!("{line} --jobs 1"), "earlier runs are used");
    assert_eq!(files(&desk, "out/tune"), files(&desk, "whole"));
}

#[test]
fn the_time_limit_ends_the_search_and_the_same_command_takes_it_further() {
    let (desk, line) = (Desk::new(), format!("tune {INCAST} {BUDGET} --minutes 0.000001"));
    desk.warns(&line, "--minutes ended the search after 4 of 24 candidates");
    assert_eq!(checked(&desk, "tuned", "unfinished"), [0.0; 3]);
    // Only runs that are read from the journal take no time.
    desk.warns(&line, "--minutes ended the search after 8 of 24 candidates");
}

#[test]
fn fewer_pauses_are_not_bought_with_slower_flows() {
    let desk = Desk::new();
    let scenario =
        "incast --set traffic.bytes=1MB --set switch.buffer=600KB --set ecn.kmin=1MB --set ecn.kmax=2MB";
    desk.run(&format!("tune {scenario} --goal pauses --slack 15% {BUDGET}"));
    let ratio = |figure| {
        let [own, tuned] =
            ["own", "tuned"].map(|settings| checked(&desk, settings, figure).iter().sum::<f64>());
        tuned / own
    };
    assert!(
        ratio("pause_time_us") < 0.5 && ratio("p99_fct_us") < 1.15,
        "{}",
        desk.read("out/tune/check.csv")
    );
    let trials = desk.rows("out/tune/trials.csv");
    assert!(trials.iter().any(|row| row["excess_delay"] != "0"), "no candidate tried to send slowly");
}

#[test]
fn no_run_beats_the_ideal() {
    let cluster = "cluster --set topology.servers=4 --set topology.servers_per_leaf=2 --set topology.rails=1 \
                   --set traffic.bytes=400KB";
    let poisson = "fat-tree --set traffic.pattern=uniform --set traffic.flows=120 --set traffic.bytes=20KB";
    for (scenario, figure) in [(cluster, "collective_time_us"), (poisson, "p99_fct_us")] {
        let desk = Desk::new();
        desk.run(&format!("tune {scenario} --seeds 1 --check-seeds 2 --batch 2 --runs 17 --jobs 1"));
        assert_eq!(tuning(&desk)["figure"], figure);
        for figure in [figure, "mean_fct_us", "p99_slowdown"] {
            let [ideal, tuned] = ["ideal", "tuned"].map(|settings| checked(&desk, settings, figure));
            assert!(
                ideal.iter().zip(&tuned).all(|(ideal, tuned)| 0.0 < *ideal && ideal <= tuned),
                "{figure}"
            );
        }
    }
}

#[test]
fn an_answer_that_is_no_better_says_so() {
    let desk = Desk::new();
    let output = desk.run(&format!("tune incast --set traffic.senders=1 --set traffic.bytes=50KB {BUDGET}"));
    let [said, warned] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(said.contains("No better: the gain is 0.0%") && warned.contains("one sample"), "{said}{warned}");
    assert_eq!(tuning(&desk)["verdict"], "no-better");
}

#[test]
fn what_cannot_be_tuned_is_refused_with_its_cause() {
    let desk = Desk::new();
    for (flags, message) in [
        ("--cc hpcc", "tune sets DCQCN's parameters, but cc = hpcc (--cc)"),
        ("--goal collective-time", "needs collectives, and traffic.pattern = incast"),
        ("--slack 5%", "--slack is only for --goal pauses"),
        ("--runs 20", "--runs 20 is too few: one round and the check take 77"),
        ("--keep ecn.kmn", "--keep ecn.kmn: the tables are"),
        ("--keep ecn --keep dcqcn --keep cnp", "nothing to search"),
        ("--seed 9223372036854775807", "leaves too few seeds"),
        ("--set duration=20us --runs 77", "duration = 20us (--set duration=20us) may be too short"),
    ] {
        desk.refuses(&format!("tune incast {flags}"), message);
    }
    assert!(!desk.0.path().join("out/tune/scenario.toml").exists());
    desk.write("runs.jsonl", "mine\n");
    desk.refuses("tune incast --out .", "runs.jsonl: no tuning wrote it");
    assert_eq!(desk.read("runs.jsonl"), "mine\n");
    desk.write("scenario.toml", "version = 1\n");
    desk.refuses("tune scenario.toml --out .", "the results would replace this input");
}

#[test]
fn a_search_over_named_keys_tunes_any_algorithm_within_their_ranges() {
    let desk = Desk::new();
    desk.write("p.prog", "version 1\nparam share = 0.1\non start { rate = share * line_rate }\n");
    let line = format!("tune --cc p.prog --set traffic.senders=1 --set traffic.bytes=1MB {BUDGET}");
    desk.run(&format!("{line} --search param.share=0.05..0.5"));
    // One flow's time is inverse to its rate, so the best share is the greatest.
    let tuning = tuning(&desk);
    let share: f64 = tuning["settings"]["param.share"].as_str().unwrap().parse().unwrap();
    assert!((0.4..=0.5).contains(&share), "{tuning}");
    assert!((tuning["gain"].as_f64().unwrap() - (1.0 - 0.1 / share)).abs() < 0.01, "{tuning}");
    for (flags, message) in [
        ("", "name the keys to search with --search"),
        ("--search param.shar=1..2", "there is no parameter `shar`"),
        ("--search param.share=2..1", "below the second"),
        ("--search ack.delay=1us..1ms", "the same unit"),
        ("--search seed=1..9", "sets this key itself"),
    ] {
        desk.refuses(&format!("{line} {flags}"), message);
    }
}
