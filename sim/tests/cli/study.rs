//! `rnic-cc study`, cut short.

use crate::desk::Desk;
use std::fs;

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
