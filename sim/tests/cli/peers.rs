//! The files of other simulators, as they are in `../shared`.

use crate::desk::Desk;
use rnic_cc_sim::capture::shared;
use std::fs;

/// A test directory in which `shared` leads to the outside data.
fn desk() -> Option<Desk> {
    let (peers, desk) = (shared::path("peers")?, Desk::new());
    std::os::unix::fs::symlink(peers.parent()?, desk.0.path().join("shared")).unwrap();
    Some(desk)
}

#[test]
fn every_topology_has_the_hosts_that_its_header_gives() {
    let Some(desk) = desk() else { return };
    for (file, hosts) in [
        ("hpcc/mix/topology.txt", 65),
        ("hpcc/mix/fat.txt", 320),
        ("hpcc/mix/ali_32host_10rack.txt", 320),
        ("conweave/fat_k4_100G_OS2.txt", 32),
        ("conweave/leaf_spine_128_100G_OS2.txt", 128),
        ("powertcp/topology.txt", 128),
        ("powertcp/topology-256.txt", 256),
        ("simai/Spectrum-X_128g_8gps_400Gbps_H100", 128),
        ("simai/AlibabaHPN_128g_8gps_DualToR_SinglePlane_200Gbps_H100", 128),
    ] {
        desk.run(&format!(
            "run --topology shared/peers/{file} --set traffic.pattern=permutation --set traffic.bytes=1KB"
        ));
        assert_eq!(desk.summary("out")["finished"], hosts, "{file}");
    }
}

#[test]
fn every_distribution_and_flow_file_is_read() {
    let Some(desk) = desk() else { return };
    // The median lies between these two of the file's points.
    for (file, sizes) in [
        ("conweave/DCTCP_CDF.txt", 50_000..80_000),
        ("conweave/search.txt", 38_913..77_469),
        ("conweave/mining.txt", 100..10_000),
        ("conweave/Solar2022.txt", 16_383..65_535),
        ("powertcp/websearch.txt", 50_000..80_000),
        ("hpcc/AliStorage2019.txt", 4_000..8_000),
        ("hpcc/FbHdp_distribution.txt", 600..1_000),
    ] {
        desk.run(&format!(
            "run --set traffic.cdf=shared/peers/{file} --set traffic.flows=3000 --set duration=1us"
        ));
        let mut bytes = Vec::from_iter(
            desk.rows("out/flows.csv").iter().map(|flow| flow["bytes"].parse::<u64>().unwrap()),
        );
        bytes.sort();
        assert!(sizes.contains(&bytes[1_500]), "{file}: {}", bytes[1_500]);
    }
    let conweave = "shared/peers/conweave";
    desk.run(&format!("run --topology {conweave}/leaf_spine_128_100G_OS2.txt --flows {conweave}/flows_128.txt --set duration=1us"));
    assert!(
        desk.read("out/flows.csv").contains("\n0,119,65,6907,2000000087,")
            && desk.summary("out")["flows"] == 1_000
    );
}

#[test]
fn every_configuration_runs_and_lists_what_has_no_counterpart() {
    let Some(desk) = desk() else { return };
    let said = desk.warnings("run shared/peers/hpcc/mix/config.txt --set duration=30us");
    for text in ["under CC_MODE 3, and are ignored: TRACE_FILE, ", "PINT_PROB", "flow.txt:1: the count is 2"]
    {
        assert!(said.contains(text), "{said}");
    }
    let stored = desk.read("out/scenario.toml");
    for line in [
        "cc = \"hpcc\"",
        "step = \"50Mbps\"",
        "25Gbps:100KB:400KB:0.2",
        "min_rate = \"100Mbps\"",
        "stop_time = \"4s\"",
    ] {
        assert!(stored.contains(line), "{line}");
    }
    desk.run("run out/scenario.toml --out again");
    assert!(desk.results("out") == desk.results("again"));
    desk.run("run shared/peers/hpcc/mix/config.txt --set duration=30us --cc dcqcn");
    assert!(desk.read("out/scenario.toml").contains("increase_period = \"900us\""));

    let burst = "run shared/peers/powertcp/config-burst.txt";
    desk.refuses(burst, "config-burst.txt:7: there is no examples/PowerTCP/flow-burstExp-256.txt, beside this file or above it; --flows");
    desk.run(&format!("{burst} --flows shared/peers/powertcp/flow-burstExp-10.txt --set stop_time=130.05ms"));
    assert_eq!([&desk.summary("out")["flows"], &desk.summary("out")["end_ns"]], [11, 50_000]);
    let simai = "run shared/peers/simai/SimAI.conf --set traffic.bytes=9KB";
    desk.warns(simai, "there is no TOPOLOGY_FILE, so the default stands in; --topology");
    desk.warns(
        &format!("{simai} --topology shared/peers/simai/Spectrum-X_128g_8gps_400Gbps_H100"),
        "BW_MON_FILE",
    );
    assert_eq!(desk.summary("out")["data_packets"], 127);
}

#[test]
fn fct_txt_has_the_lines_of_the_hpcc_simulator_but_for_the_completion_times() {
    let Some(desk) = desk() else { return };
    let case = "shared/ns3/cases/fattree_k4_websearch_50";
    let files = format!("--topology {case}/topology.txt --flows {case}/flows.txt");
    desk.run(&format!("run shared/ns3/configs/hpcc/config.txt {files} --set duration=200us"));
    let theirs = fs::read_to_string(desk.0.path().join(case).join("hpcc.fct.txt")).unwrap();
    let ours = desk.read("out/fct.txt");
    for line in ours.lines() {
        let ours: Vec<_> = line.split(' ').collect();
        let theirs = theirs.lines().find(|own| own.starts_with(&(ours[..5].join(" ") + " "))).unwrap();
        let [ours, theirs] = [line, theirs]
            .map(|line| Vec::from_iter(line.split(' ').skip(5).map(|ns| ns.parse::<u64>().unwrap())));
        assert!(
            ours[0].abs_diff(theirs[0]) <= 1
                && ours[1].abs_diff(theirs[1]) < theirs[1] / 5
                && ours[2] == theirs[2],
            "{line}: {theirs:?}"
        );
    }
    assert!(ours.lines().count() >= 5);
}

#[test]
fn pfc_txt_has_each_pause_and_resume_at_the_port_that_gets_it() {
    let desk = Desk::new();
    desk.write("t.txt", "5 2 4\n3 4\n0 3 10Gbps 1us 0\n1 3 10Gbps 1us 0\n3 4 10Gbps 1us 0\n4 2 1Gbps 1us 0");
    desk.write("f.txt", "1\n1 2 3 100 400000 2");
    desk.run("run --topology t.txt --flows f.txt --cc none --set switch.buffer=150KB --set output.hpcc=true");
    let text = desk.read("out/pfc.txt");
    let of = |place: &str| String::from_iter(text.lines().filter_map(|line| line[11..].strip_prefix(place)));
    let (host, switch) = (of("1 0 1 "), of("3 1 3 "));
    assert!(
        text.starts_with("2000")
            && [&host, &switch].iter().all(|own| own.starts_with("10") && own.replace("10", "").is_empty())
    );
    assert_eq!(
        [host.len() + switch.len(), text.lines().count()],
        [2 * desk.summary("out")["pfc_pauses"].as_u64().unwrap() as usize; 2]
    );
}

#[test]
fn simais_workload_runs_on_its_topology_and_configuration() {
    let Some(desk) = desk() else { return };
    let simai = "shared/peers/simai";
    let files =
        format!("--topology {simai}/Spectrum-X_128g_8gps_400Gbps_H100 --flows {simai}/microAllReduce.txt");
    desk.warns(&format!("run {simai}/SimAI.conf {files}"), "--set collective.ranks=128 runs it on all");
    let rows = desk.rows("out/collectives.csv");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| [&row["ranks"], &row["bytes"]])),
        [["8", "16777216"], ["8", "67108864"]]
    );
    // The eight GPUs share an NVSwitch, whose links carry 2,880 Gb/s.
    let bus_gbps: f64 = rows[1]["bus_bandwidth_gbps"].parse().unwrap();
    assert!((2_600.0..2_880.0).contains(&bus_gbps), "{bus_gbps}");
}

#[test]
fn a_workloads_layers_run_forward_and_back_in_their_groups() {
    let desk = Desk::new();
    let layers = "2\na -1 1000 ALLGATHER 8000 30000 NONE 0 400 ALLREDUCE 4000 1\nb -1 2000 NONE 0 5000 REDUCESCATTER 6000 70 ALLREDUCE 2000 1";
    desk.write(
        "w.txt",
        format!("HYBRID_TRANSFORMER model_parallel_NPU_group: 2 ep: 1 pp: 1 all_gpus: 4\n{layers}"),
    );
    desk.run("run --flows w.txt");
    let (rows, flows) = (desk.rows("out/collectives.csv"), desk.rows("out/flows.csv"));
    let number = |row: usize, column: &str| rows[row][column].parse::<u64>().unwrap();
    let pairs = (0..8)
        .map(|row| &flows[number(row, "first_flow") as usize])
        .map(|flow| format!("{}{}", flow["src"], flow["dst"]));
    assert_eq!(Vec::from_iter(pairs), ["01", "23", "01", "23", "02", "13", "02", "13"]);
    assert_eq!([0, 2, 4, 6].map(|row| number(row, "bytes")), [8_000, 6_000, 2_000, 4_000]);
    // A step waits for the last collective of a forward pass or an input gradient, and for all computing since.
    let wait_ns = |row, after| number(row, "start_ns") - number(after, "start_ns") - number(after, "time_ns");
    let waits_ns = [wait_ns(2, 0), wait_ns(4, 2), wait_ns(6, 2)];
    assert!(
        waits_ns.iter().zip([7_000, 70, 30_470]).all(|(found, expected)| found.abs_diff(expected) <= 1),
        "{waits_ns:?}"
    );
}
