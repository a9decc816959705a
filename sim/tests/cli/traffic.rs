//! The built-in topologies and traffic patterns.

use crate::desk::Desk;
use std::collections::BTreeSet;

/// Each flow's sender, receiver, bytes and start.
fn plans(desk: &Desk, flags: &str) -> Vec<[u64; 4]> {
    desk.run(&format!("run {flags}"));
    let rows = desk.rows("out/flows.csv");
    rows.iter().map(|row| ["src", "dst", "bytes", "start_ns"].map(|key| row[key].parse().unwrap())).collect()
}

#[test]
fn every_pattern_finishes_without_loss_on_every_topology() {
    let desk = Desk::new();
    for topology in ["star --set traffic.senders=15", "leaf-spine --set topology.spines=2", "fat-tree"] {
        for pattern in ["incast", "permutation", "all-to-all", "all-reduce", "poisson --set traffic.flows=20"]
        {
            for cc in ["dcqcn", "none"] {
                desk.run(&format!(
                    "run --set topology.kind={topology} --set traffic.pattern={pattern} --cc {cc} \
                     --set traffic.bytes=200KB --set switch.buffer=600KB"
                ));
                let summary = desk.summary("out");
                assert!(
                    summary["ending"] == "finished" && summary["drops"] == 0,
                    "{topology} {pattern}: {summary}"
                );
                assert!(!desk.read("out/report.html").contains("NaN"));
            }
        }
    }
}

#[test]
fn in_a_permutation_each_host_sends_and_receives_once() {
    let desk = Desk::new();
    let flags = "fat-tree --set traffic.pattern=permutation --set traffic.bytes=1";
    let flows = plans(&desk, flags);
    for end in [0, 1] {
        assert!(flows.iter().map(|flow| flow[end]).collect::<BTreeSet<_>>().into_iter().eq(0..16));
    }
    assert!(flows.len() == 16 && flows.iter().all(|flow| flow[0] != flow[1]));
    assert_ne!(flows, plans(&desk, &format!("{flags} --seed 2")));
}

#[test]
fn all_to_all_joins_every_pair_of_hosts() {
    let flows =
        plans(&Desk::new(), "--set traffic.pattern=all-to-all --set traffic.senders=5 --set traffic.bytes=1");
    let pairs: BTreeSet<_> =
        flows.iter().filter(|flow| flow[0] != flow[1]).map(|flow| (flow[0], flow[1])).collect();
    assert_eq!((flows.len(), pairs.len()), (20, 20));
}

#[test]
fn poisson_flows_offer_their_load_with_exponential_gaps() {
    let desk = Desk::new();
    desk.write("sizes.txt", "1000 0\n3000 100\n");
    let flows =
        plans(&desk, "fat-tree --set traffic.cdf=sizes.txt --set traffic.flows=20000 --set traffic.load=10%");
    // Sixteen hosts at 4 Gb/s start a flow of 2 KB every 250 ns.
    let mean_bytes = flows.iter().map(|flow| flow[2]).sum::<u64>() / 20_000;
    assert!(mean_bytes.abs_diff(2_000) < 20 && (flows[19_999][3] / 20_000).abs_diff(250) < 6);
    let long_gaps = flows.windows(2).filter(|pair| pair[1][3] - pair[0][3] > 500).count();
    assert!((long_gaps as f64 / 20_000.0 - (-2.0f64).exp()).abs() < 0.01, "{long_gaps}");
    for (end, host) in [(0, 0), (0, 15), (1, 0), (1, 15)] {
        assert!(flows.iter().filter(|flow| flow[end] == host).count().abs_diff(1_250) < 120);
    }
}

#[test]
fn a_burst_starts_when_its_first_flow_would_have() {
    let (desk, flags) = (Desk::new(), "dragonfly --set traffic.flows=12 --set traffic.bytes=20KB");
    let mut expected = plans(&desk, flags);
    assert!(expected[0][3] < expected[3][3]);
    for burst in expected.chunks_mut(4) {
        let start_ns = burst[0][3];
        burst.iter_mut().for_each(|flow| flow[3] = start_ns);
    }
    assert_eq!(plans(&desk, &format!("{flags} --set traffic.burst=4")), expected);
}
