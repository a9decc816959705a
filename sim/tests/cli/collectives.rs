//! Rails, collectives and jobs, against their closed forms on an idle fabric.

use crate::desk::Desk;
use std::collections::BTreeSet;

/// A packet of 1,000 bytes takes 80 ns, and its ACK no time worth counting.
const IDLE: &str = "version = 1
cc = 'none'
link = { rate = '100Gbps', delay = '100ns' }
packet = { payload = 1000, overhead = 0 }
ack.bytes = 1
traffic = { pattern = 'collective', bytes = '4MB' }
collective.chunk = '10KB'
";
const RAIL: &str = "--set topology.kind=rail --set topology.servers=4 --set topology.rails=4";
const BUS: &str = "bus_bandwidth_gbps";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("idle.toml", IDLE);
    desk
}

fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() <= tolerance, "{value}, not {expected}");
}

fn column(desk: &Desk, file: &str, name: &str) -> Vec<u64> {
    desk.rows(&format!("out/{file}.csv")).iter().map(|row| row[name].parse().unwrap()).collect()
}

#[test]
fn the_bus_bandwidth_of_a_ring_or_an_all_to_all_is_the_rate_of_a_link() {
    let desk = desk();
    for (kind, bus_factor) in
        [("all-reduce", 1.5), ("all-gather", 0.75), ("reduce-scatter", 0.75), ("all-to-all", 0.75)]
    {
        assert_near(desk.figure(&format!("run idle.toml --set collective.kind={kind}"), BUS), 100.0, 0.01);
        let summary = desk.summary("out");
        assert_near(summary["algorithm_bandwidth_gbps"].as_f64().unwrap(), 100.0 / bus_factor, 0.01);
        assert_near(summary["collective_time_us"].as_f64().unwrap(), 320.0 * bus_factor, 0.01);
    }
    assert_near(desk.figure("run idle.toml --set traffic.pattern=all-to-all", BUS), 100.0, 0.01);
    assert_near(desk.figure("run idle.toml --set traffic.pattern=all-reduce", BUS), 100.0, 0.01);
}

#[test]
fn a_small_ring_takes_a_hop_for_each_step_and_a_tree_two_for_each_level() {
    let (desk, line) = (desk(), "run idle.toml --set traffic.senders=16 --set traffic.bytes=16");
    // Two links of 100 ns, and a byte or eight at 0.08 ns on each.
    assert_near(desk.figure(line, "collective_time_us"), 2.0 * 15.0 * 0.2, 0.01);
    let tree = format!("{line} --set collective.kind=tree-all-reduce");
    assert_near(desk.figure(&tree, "collective_time_us"), 2.0 * 4.0 * 0.2, 0.02);
}

#[test]
fn two_trees_together_have_each_rank_send_twice_the_size() {
    let desk = desk();
    for ranks in [7, 8] {
        let line =
            format!("run idle.toml --set collective.kind=tree-all-reduce --set traffic.senders={ranks}");
        assert_near(desk.figure(&line, "collective_time_us"), 2.0 * 320.0, 0.06);
        assert_eq!(column(&desk, "flows", "bytes").iter().sum::<u64>(), 2 * (ranks - 1) * 4_000_000);
    }
}

#[test]
fn rings_use_every_rail_and_plane_and_no_spine() {
    let desk = desk();
    assert_near(desk.figure(&format!("run idle.toml {RAIL}"), BUS), 400.0, 0.03);
    assert_eq!(desk.port("leaf0:spine0", "utilization"), 0.0);
    let paths: BTreeSet<_> = desk.rows("out/flows.csv").into_iter().map(|row| row["path"].clone()).collect();
    assert!(paths.contains("host0 server0 host1") && paths.contains("host3 leaf3 host7"), "{paths:?}");
    assert_near(desk.figure(&format!("run idle.toml {RAIL} --set collective.channels=1"), BUS), 100.0, 0.03);
    let planes = format!("run idle.toml {RAIL} --set topology.planes=2 --set collective.qps=2");
    assert_near(desk.figure(&planes, BUS), 800.0, 0.05);
}

#[test]
fn an_all_to_all_across_rails_is_held_to_the_spines_rate() {
    // Each leaf's four GPUs send 9 of their 16 parts to other rails and servers, over one link of 50 Gb/s.
    let line = format!(
        "run idle.toml {RAIL} --set collective.kind=all-to-all --set topology.spines=1 --set link.uplink_rate=50Gbps \
         --set traffic.bytes=1.6MB"
    );
    assert_near(desk().figure(&line, "collective_time_us"), 4.0 * 9.0 * 16.0, 0.03);
}

#[test]
fn jobs_have_their_own_hosts_and_compute_between_iterations() {
    let desk = desk();
    let jobs = "[[job]]\nkind = 'all-gather'\nhosts = ['host9', '4-6']\niterations = 3\ncompute = '2ms'\nstart = '7us'
                [[job]]\nbytes = '60KB'\n[[job]]\nranks = 2\nbytes = '1KB'";
    desk.write("jobs.toml", format!("{IDLE}{jobs}"));
    desk.run("run jobs.toml --set traffic.senders=12 --set traffic.bytes=400KB");
    let [starts, times, ranks] =
        ["start_ns", "time_ns", "ranks"].map(|name| column(&desk, "collectives", name));
    assert_eq!(ranks, [4, 4, 4, 6, 2]);
    assert_eq!([starts[0], starts[3]], [7_000, 0]);
    assert!((0..2).all(|own| (starts[own] + times[own] + 2_000_000).abs_diff(starts[own + 1]) <= 1));
    let senders = column(&desk, "flows", "src");
    assert_eq!([&senders[8..12], &senders[12..]], [&[9, 4, 5, 6][..], &[0, 1, 2, 3, 7, 8, 10, 11]]);
    desk.run("run out/scenario.toml --out again");
    assert!(desk.results("out") == desk.results("again"));
}

#[test]
fn a_random_placement_moves_ranks_or_whole_servers() {
    let desk = desk();
    let ring = |placement: &str| {
        desk.run(&format!(
            "run idle.toml {RAIL} --set traffic.bytes=16KB --set collective.channels=1 --set collective.placement={placement}"
        ));
        let mut servers: Vec<_> = column(&desk, "flows", "src").iter().map(|host| host / 4).collect();
        servers.dedup();
        servers
    };
    assert_eq!(ring("in-order"), [0, 1, 2, 3]);
    assert!(ring("random").len() > 8 && ring("random-servers").len() == 4);
    assert!((1..5).any(|seed| ring(&format!("random-servers --seed {seed}")) != [0, 1, 2, 3]));
}

#[test]
fn a_job_that_cannot_be_is_refused_with_its_line() {
    let desk = desk();
    for (job, message) in [
        ("ranks = 9", "job 0 needs 9 hosts, with collective.ranks = 9 (j.toml:9), but has 4"),
        ("hosts = '1 2 1'", "(j.toml:9): host1 is listed twice"),
        ("hosts = '0-7'", "there is no node \"7\"; there are host0 to host3, switch0"),
        ("kind = 'gather'", "j.toml:9: collective.kind takes all-reduce or"),
        ("size = '1MB'", "j.toml:9: [[job]] has kind, ranks"),
        ("iterations = 1000000", "job 0 brings the flows to more than 2000000"),
    ] {
        desk.write("j.toml", format!("{IDLE}[[job]]\n{job}"));
        desk.refuses("run j.toml", message);
    }
    desk.refuses(
        "run j.toml --set traffic.pattern=incast",
        "j.toml:8: a job needs traffic.pattern = collective",
    );
}

#[test]
fn the_cluster_study_covers_its_grid_and_names_a_choice() {
    let desk = Desk::new();
    let line = "study cluster --seeds 1 --set topology.rails=2 --set traffic.bytes=256KB";
    assert!(String::from_utf8(desk.run(line).stdout).unwrap().contains("Choose "));
    let rows = desk.rows("out/study/results.csv");
    assert!(rows.len() == 100 && rows.iter().all(|row| row["ending"] == "finished" && !row[BUS].is_empty()));
}
