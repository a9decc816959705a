//! Where the congestion is: `ports.csv`, the report, and `--pcap`.

use crate::desk::Desk;
use rnic_cc_sim::capture;
use std::fs;

const INCAST: &str = "run --set traffic.bytes=1MB --set traffic.senders=3 --set topology.kind=leaf-spine \
                      --set topology.leaves=2 --set topology.spines=1 --set topology.hosts_per_leaf=3";

#[test]
fn the_ports_add_up_to_the_summary_and_the_busy_one_sends_its_bytes() {
    let desk = Desk::new();
    for flags in [
        "--set switch.buffer=600KB",
        "--set switch.pfc=false --set switch.buffer=900KB",
        "--set switch.trim=50KB",
    ] {
        desk.run(&format!("{INCAST} {flags}"));
        let (summary, rows) = (desk.summary("out"), desk.rows("out/ports.csv"));
        let cells = |column: &'static str| rows.iter().map(move |row| row[column].parse::<u64>().unwrap());
        for (column, key) in
            [("drops", "drops"), ("trims", "trims"), ("pauses", "pfc_pauses"), ("pauses_sent", "pfc_pauses")]
        {
            assert_eq!(summary[key], cells(column).sum::<u64>(), "{flags}: {column}");
        }
        assert_eq!(summary["peak_queue_bytes"], cells("peak_queue_bytes").max().unwrap());
        assert!(rows.len() == 2 * 8 && ["drops", "trims", "pfc_pauses"].iter().any(|&key| summary[key] != 0));
    }
    let end_ns = desk.figure(&format!("{INCAST} --set report.ports=leaf0:spine0"), "end_ns");
    // Three flows of 245 packets, each with 82 bytes of headers, at 10 Gb/s.
    let busy_ns = 3.0 * (1e6 + 245.0 * 82.0) * 0.8;
    assert!((desk.port("leaf0:spine0", "utilization") - busy_ns / end_ns).abs() < 1e-4);
    assert_eq!(desk.summary("out")["marks"], desk.port("leaf0:spine0", "marks") as u64);
    let series = desk.rows("out/port_series.csv");
    let mean = |column: &str| {
        series.iter().map(|row| row[column].parse::<f64>().unwrap()).sum::<f64>() / series.len() as f64
    };
    assert!((mean("utilization") - busy_ns / end_ns).abs() < 0.01);
    assert!((mean("queue_bytes") / desk.port("leaf0:spine0", "mean_queue_bytes") - 1.0).abs() < 0.02);
}

#[test]
fn the_report_names_the_hot_link_its_flows_and_the_root_of_the_pauses() {
    let desk = Desk::new();
    let flags = "--cc none --set switch.buffer=600KB --set link.uplink_rate=40Gbps";
    let said = String::from_utf8(desk.run(&format!("{INCAST} {flags}")).stdout).unwrap();
    assert!(
        said.contains("utilization of leaf1:host5") && said.contains("began at the queue of leaf1:host5"),
        "{said}"
    );
    let page = desk.read("out/report.html");
    assert!(page.contains("0 (host0 to host5), 1 (host1 to host5), 2 (host2 to host5)"));
    assert!(page.contains(":leaf0 → leaf0:spine0 → spine0:leaf1 → leaf1:host5"));
    // No rate ever changes.
    assert!(page.contains("<h2>Queue") && !page.contains("<h2>Rates"));
    let names = fs::read_dir(desk.0.path().join("out")).unwrap().map(|file| file.unwrap().file_name());
    assert_eq!(
        names.filter(|name| name.to_string_lossy().ends_with(".svg")).count(),
        page.matches("<svg").count()
    );
    let map = desk.read("out/chart-fabric-by-load.svg");
    let class = |port: &str| {
        map.split(&format!("<title>{port}")).next().unwrap().rsplit("heat").next().unwrap()[..1].to_owned()
    };
    // The receiver's link is full, and the uplinks, at four times its rate, are a quarter full.
    assert_eq!(["leaf1:host5", "leaf0:spine0"].map(class), ["4", "1"]);
}

#[test]
fn a_captured_link_replays_with_the_runs_own_packets_and_marks() {
    let desk = Desk::new();
    desk.run(&format!("{INCAST} --out plain"));
    desk.run(&format!("{INCAST} --pcap host5:leaf1"));
    assert!(desk.results("out") == desk.results("plain"));
    let (summary, frames) =
        (desk.summary("out"), capture::frames(&desk.0.path().join("out/link.pcap")).unwrap());
    let count = |wanted: &[u8]| frames.iter().filter(|frame| wanted.contains(&frame[42])).count();
    assert_eq!([count(&[0]), count(&[1]), count(&[2]), count(&[0x11])], [3, 3 * 243, 3, 3 * 245]);
    assert_eq!(summary["cnps_sent"], count(&[0x81]));
    desk.run("replay out/link.pcap --nic model --out replayed");
    let qps = desk.rows("replayed/qps.csv");
    assert_eq!(summary["marks"], qps.iter().map(|qp| qp["marked"].parse::<u64>().unwrap()).sum::<u64>());
    assert!(qps.len() == 6 && qps.iter().all(|qp| qp["paired_by"] == "psn"), "{qps:?}");
    desk.refuses(&format!("{INCAST} --pcap host5:leaf0"), "--pcap: no link joins host5 and leaf0");
}
