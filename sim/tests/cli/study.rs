//! `rnic-cc study`, cut short.

use crate::desk::Desk;
use std::fs;
use toml::Table;

#[test]
fn the_overload_study_covers_its_grid_and_holds_the_rtl_to_the_model() {
    let desk = Desk::new();
    let study = "study cnp-overload --seeds 1 --set duration=400us --set traffic.spread=0";
    let said = String::from_utf8(desk.run(study).stdout).unwrap();
    assert!(said.contains("The RTL gives the model's figures"), "{said}");
    let rows = desk.rows("out/study/results.csv");
    let count = |part| rows.iter().filter(|row| row["part"] == part).count();
    assert_eq!((count("policies"), count("hints")), (2 + 8 * (1 + 4 * 5), 4 * 3 * 3 * 2 * 2));
    assert!(said.contains("0 of 72 cases meet every aim"), "no flow ends in that time: {said}");
    for row in rows.iter().filter(|row| row["traffic.senders"] == "100" && row["cnp.overload"] == "defer") {
        // 400 µs are eight windows, and every flow is marked in all of them.
        let most = 8 * row["cnp.capacity"].parse::<u32>().unwrap_or(100).min(100);
        assert!((most * 3 / 4..=most).contains(&row["cnps_sent"].parse().unwrap()), "{row:?}");
    }
    assert!(desk.read("out/study/report.html").contains(&desk.read("out/study/capacity-781.svg")));

    for run in fs::read_dir(desk.0.path().join("out/study/runs")).unwrap().map(|run| run.unwrap().path()) {
        let figures = fs::read_to_string(&run).unwrap();
        if figures.contains("\"rtl\"") {
            fs::write(run, figures.replace("\"cuts\":", "\"cuts\":1")).unwrap();
        }
    }
    desk.refuses(study, "the RTL and the model disagree on cuts");
}

#[test]
fn the_eviction_study_covers_its_grid_and_misses_more_as_the_qps_grow() {
    let desk = Desk::new();
    desk.run("study eviction --seeds 1 --set traffic.messages=300");
    let rows = desk.rows("out/study/results.csv");
    assert_eq!(rows.len(), 3 * 8 * 5);
    for row in &rows {
        assert_eq!(row["ending"], "finished", "{row:?}");
        let misses: u32 = row["cache_misses"].parse().unwrap();
        match (row["cache.entries"].as_str(), row["traffic.qps"].as_str(), row["traffic.access"].as_str()) {
            ("none", ..) => assert_eq!(misses, 0),
            // Both ends of 32 connections come in once, and stay.
            (_, "16", "rotating") => assert_eq!(misses, 64, "{row:?}"),
            (_, "256", "rotating") => assert!(misses > 600, "{row:?}"),
            _ => {}
        }
    }
    assert!(desk.read("out/study/report.html").contains(&desk.read("out/study/eviction-zipf.svg")));
}

#[test]
fn a_study_refuses_its_own_keys_and_the_runs_of_a_sweep() {
    let desk = Desk::new();
    desk.refuses("study cnp-overload --set cnp.capacity=5", "the study sets this key itself");
    desk.run("sweep --set traffic.bytes=1KB");
    desk.refuses("study cnp-overload --merge out/sweep", "holds another sweep");
}

const PLAN: &str = r#"version = 1
title = "Mine"
seeds = 1
figures = ["last_fct_us"]
set = { cc = "p.prog", traffic = { senders = 1, bytes = "1024000B" } }
tuning = { flags = "--runs 31 --seeds 1 --check-seeds 2 --batch 4", set.seed = 101 }
load = [
    { name = "first", goal = "tail-fct" },
    { name = "twice", like = "first", set.traffic.bytes = "2048000B" },
    { name = "other" },
]
scheme = [
    { name = "tuned", search = ["param.share=0.2..0.5"] },
    { name = "borrower", like = "tuned" },
    { name = "slow", like = "tuned", set.param.share = 0.05 },
    { name = "plain" },
]
"#;

#[test]
fn tuned_settings_reach_the_loads_and_schemes_that_are_like_theirs_and_no_others() {
    let desk = Desk::new();
    desk.write("p.prog", "version 1\nparam share = 0.1\non start { rate = share * line_rate }\n");
    desk.write("study.toml", PLAN);
    desk.run("study algorithms --from . --tune");
    let text = desk.read("out/study/tuned.toml");
    let tuned: Table = text.parse().unwrap();
    let share: f64 = tuned["first"]["tuned"]["param"]["share"].as_str().unwrap().parse().unwrap();
    assert!(share >= 0.2);
    desk.write("tuned.toml", text);
    desk.run("study algorithms --from .");
    let rows = desk.rows("out/study/results.csv");
    assert_eq!(rows.len(), 3 * 4);
    for row in rows {
        let share = match (row["load"].as_str(), row["cc"].as_str()) {
            (_, "slow") => 0.05,
            ("other", _) | (_, "plain") => 0.1,
            _ => share,
        };
        // 250 packets of 4,178 bytes take 835.6 µs at 10 Gb/s.
        let expected_us = if row["load"] == "twice" { 2.0 } else { 1.0 } * 835.6 / share;
        assert!((row["last_fct_us"].parse::<f64>().unwrap() / expected_us - 1.0).abs() < 0.02, "{row:?}");
    }
    for (right, wrong, message) in [
        ("like = \"first\"", "like = \"other\"", "is like none before it"),
        ("\"plain\"", "\"slow\"", "two schemes are named slow"),
        ("last_fct_us", "speed", "a study cannot show speed"),
    ] {
        desk.write("study.toml", PLAN.replace(right, wrong));
        desk.refuses("study algorithms --from .", message);
    }
}

#[test]
fn every_scheme_with_a_search_was_tuned_on_every_load_with_a_goal() {
    for study in ["algorithms", "cluster", "dragonfly", "signals"] {
        let [plan, tuned] = ["study", "tuned"].map(|file| {
            let path = format!("{}/studies/{study}/{file}.toml", env!("CARGO_MANIFEST_DIR"));
            fs::read_to_string(path).unwrap().parse::<Table>().unwrap()
        });
        let names = |kind: &str, key: &str| {
            let tables = plan[kind].as_array().unwrap().iter().filter(|table| table.get(key).is_some());
            Vec::from_iter(tables.map(|table| table["name"].as_str().unwrap()))
        };
        let (loads, schemes) = (names("load", "goal"), names("scheme", "search"));
        assert!(!loads.is_empty() && !schemes.is_empty(), "{study}");
        for load in loads {
            let has = |scheme: &&str| tuned.get(load).is_some_and(|own| own.get(scheme).is_some());
            assert!(schemes.iter().all(has), "{study} lacks tuned settings for {load}");
        }
    }
}
