//! Runs with a context cache, and the `messages` traffic that exercises it.

use crate::desk::Desk;
use serde_json::Value;

const MESSAGES: &str = "run --set traffic.pattern=messages --set traffic.senders=2 --set traffic.bytes=8KiB";

fn summary(desk: &Desk, flags: &str) -> Value {
    desk.run(&format!("{MESSAGES} {flags}"));
    let summary = desk.summary("out");
    assert_eq!(summary["ending"], "finished", "{flags}");
    summary
}

#[test]
fn a_lone_message_takes_its_round_trip_and_a_miss_adds_to_it() {
    let desk = Desk::new();
    let lone = "--set traffic.senders=1 --set traffic.depth=1 --set traffic.access=rotating";
    // Two packets of 4,178 bytes over two links of 10 Gb/s and 1 µs, and an ACK of 86 bytes back.
    let round_trip_us = (3.0 * 4_178.0 + 2.0 * 86.0) * 8.0 / 1e4 + 4.0;
    let mean_us = |flags| summary(&desk, &format!("{lone} {flags}"))["mean_message_us"].as_f64().unwrap();
    assert!((mean_us("") - round_trip_us).abs() < 0.01);
    // The second packet's permit waits for the line.
    let slow_us = mean_us("--set cache.entries=8 --set cache.latency=20us");
    assert!(slow_us > round_trip_us + 10.0, "{slow_us}");
}

#[test]
fn the_rtl_gives_the_models_files_under_each_policy_and_without_memory() {
    let desk = Desk::new();
    for store in ["eviction=lru", "eviction=lfu", "eviction=random", "memory=false"] {
        let flags =
            format!("--set traffic.qps=24 --set ecn.pmax=50% --set cache.entries=8 --set cache.{store}");
        let model = summary(&desk, &flags);
        assert!(model["cache_misses"].as_u64() > Some(100) && model["cuts"].as_u64() > Some(10), "{model}");
        let flows = desk.read("out/flows.csv");
        let mut rtl = summary(&desk, &format!("{flags} --nic rtl"));
        rtl["nic"] = model["nic"].clone();
        assert_eq!((rtl, desk.read("out/flows.csv")), (model, flows), "{store}");
    }
}

#[test]
fn a_cache_takes_a_host_past_the_qps_of_the_largest_table() {
    let desk = Desk::new();
    let many = "--set traffic.qps=10000 --set traffic.messages=10000 --set traffic.access=rotating";
    desk.refuses(&format!("{MESSAGES} {many}"), "QPs of host 2 in use");
    assert_eq!(summary(&desk, &format!("{many} --set cache.entries=1024"))["finished"], 20_000);
    desk.refuses("run --set cache.entries=100", "a power of two");
    assert_eq!(summary(&desk, "--set traffic.qps=1048576 --set cache.entries=8")["flows"], 200);
}

#[test]
fn a_cache_key_without_a_cache_brings_a_warning() {
    let said = Desk::new().run(&format!("{MESSAGES} --set cache.eviction=lfu")).stderr;
    assert_eq!(said, b"warning: cache.eviction has no effect with cache.entries = none\n");
}
