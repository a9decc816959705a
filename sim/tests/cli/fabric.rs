//! Trimming, hosts with several links or unequal ones, and figures that could mislead.

use crate::desk::Desk;

fn figure(desk: &Desk, line: &str, key: &str) -> f64 {
    desk.run(&format!("run {line}"));
    let summary = desk.summary("out");
    assert_eq!(summary["ending"], "finished", "{line}");
    summary[key].as_f64().unwrap_or_else(|| panic!("{line}: {key} is null"))
}

/// Each link is its two nodes and its Gb/s.
fn topology(hosts: usize, switches: usize, links: &[(usize, usize, u32)]) -> String {
    let ids: Vec<_> = (hosts..hosts + switches).map(|id| id.to_string()).collect();
    let lines: String = links.iter().map(|(a, b, gbps)| format!("{a} {b} {gbps}Gbps 1us 0\n")).collect();
    format!("{} {switches} {}\n{}\n{lines}", hosts + switches, links.len(), ids.join(" "))
}

#[test]
fn an_incast_with_trimming_takes_about_as_long_as_its_bytes() {
    let desk = Desk::new();
    let incast = "incast --set traffic.senders=64 --set traffic.bytes=1MB --set switch.trim=100KB";
    for (flags, gbps) in [
        ("", 10.0),
        ("--set transport.recovery=selective", 10.0),
        ("--cc rccc --set link.rate=100Gbps", 100.0),
        ("--cc nscc --set link.rate=100Gbps", 100.0),
        ("--cc swift", 10.0),
    ] {
        let least_us = 64.0 * 1e6 * (4_178.0 / 4_096.0) * 8e-3 / gbps;
        let last_us = figure(&desk, &format!("{incast} {flags}"), "last_fct_us");
        assert!(
            last_us < 1.15 * least_us && desk.summary("out")["trims"].as_u64() > Some(0),
            "{flags}: {last_us}"
        );
    }
}

#[test]
fn a_qp_starts_at_the_rate_of_the_link_that_it_uses() {
    let desk = Desk::new();
    let star = [0, 1, 2, 3].map(|host| (host, 4, 100));
    desk.write("flows.txt", "2\n0 2 3 100 10000000 0\n1 2 3 100 10000000 0\n");
    let times_us = [&[][..], &[(0, 5, 400), (1, 6, 400)]].map(|side_links| {
        desk.write("t.txt", topology(4, 3, &[&star, side_links].concat()));
        figure(&desk, "--topology t.txt --flows flows.txt", "last_fct_us")
    });
    assert_eq!(times_us[0], times_us[1]);

    desk.write("t.txt", topology(3, 2, &[(0, 3, 25), (1, 3, 25), (0, 4, 400), (2, 4, 400)]));
    desk.write("flows.txt", "2\n0 1 3 100 1000000 0\n0 2 3 100 1000000 0\n");
    assert!(figure(&desk, "--topology t.txt --flows flows.txt", "p99_slowdown") < 1.001);
    let rates = desk.read("out/rates.csv");
    assert!(rates.contains(",0,25000000,") && rates.contains(",1,400000000,"));
}

#[test]
fn a_load_is_a_share_of_every_link_that_leads_to_another_host() {
    let desk = Desk::new();
    let mut links: Vec<_> = (0..4).flat_map(|host| [(host, 4, 25), (host, 5, 25)]).collect();
    links.push((0, 6, 400));
    desk.write("t.txt", topology(4, 3, &links));
    let line = "--topology t.txt --set traffic.pattern=uniform --set traffic.bytes=20KB --set traffic.flows=20000 --set traffic.load=30%";
    assert!((figure(&desk, line, "throughput_gbps") - 0.3 * 200.0).abs() < 1.5);
}

#[test]
fn a_slow_host_does_not_change_the_buffer_shares_of_the_others() {
    let desk = Desk::new();
    let incast: String = (0..4).map(|src| format!("{src} 4 3 100 20000000 0\n")).collect();
    let peak_bytes = |gbps, own_flow: &str| {
        let links: Vec<_> = (0..7).map(|host| (host, 7, if host == 6 { gbps } else { 400 })).collect();
        desk.write("t.txt", topology(7, 1, &links));
        desk.write("f.txt", format!("{}\n{incast}{own_flow}", 4 + own_flow.lines().count()));
        figure(&desk, "--cc none --topology t.txt --flows f.txt", "peak_queue_bytes")
    };
    assert_eq!([peak_bytes(1, ""), peak_bytes(1, "6 5 3 100 1000 0")], [peak_bytes(400, ""); 2]);
}

#[test]
fn utilization_is_also_given_for_the_whole_run_and_never_from_a_few_packets() {
    let desk = Desk::new();
    // Two flows of 1 MB and their headers take 816 µs each, and the second starts after 4 ms.
    let line = "--set traffic.senders=2 --set traffic.bytes=1MB --set traffic.stagger=4ms";
    assert!((figure(&desk, line, "run_utilization") - 2.0 * 816.0 / 4_824.0).abs() < 0.002);
    let said = desk.run("run --set link.rate=100Gbps --set traffic.senders=2 --set traffic.bytes=9KB").stdout;
    assert!(String::from_utf8_lossy(&said).contains("over the whole run"));
    assert!(
        desk.summary("out")["utilization"].is_null()
            && desk.rows("out/flows.csv")[0]["settled_kbps"].is_empty()
    );
}

#[test]
fn settings_that_do_not_suit_the_links_or_the_program_bring_a_warning() {
    let desk = Desk::new();
    let fast = "--profile nvidia --set link.rate=400Gbps";
    for (flags, warning) in [
        (fast, Some("the DCQCN paper's for 40Gbps, but links run at 400Gbps")),
        (&format!("{fast} --set ecn.at_rate=40Gbps"), None),
        (&format!("{fast} --cc swift"), None),
        ("--set link.rate=40Gbps", None),
        ("--cc none --set link.rate=3200Gbps", Some("one flow cannot fill a link of 3.2Tbps")),
        ("--set mix.cc=hpcc", Some("the telemetry of hpcc takes no bytes")),
        ("--cc hpcc", None),
    ] {
        let said =
            String::from_utf8(desk.run(&format!("run --set traffic.bytes=10KB {flags}")).stderr).unwrap();
        assert!(warning.map_or(said.is_empty(), |warning| said.contains(warning)), "{flags}: {said}");
    }
}

#[test]
fn batches_of_idle_acks_take_as_much_of_the_links_as_single_ones() {
    // Each link carries data one way, and a tenth as much in ACKs for the other.
    let line = "--cc none --set traffic.pattern=permutation --set packet.payload=1000 --set packet.overhead=0 \
                --set ack.bytes=100 --set traffic.bytes=10MB";
    assert!((figure(&Desk::new(), line, "last_fct_us") / (1.1 * 8_000.0) - 1.0).abs() < 0.002);
}

#[test]
fn flows_together_fill_a_link_of_3200_gbps() {
    let line = "--cc none --set link.rate=3200Gbps --set link.delay=100ns --set traffic.senders=16";
    assert!(figure(&Desk::new(), line, "throughput_gbps") > 0.99 * 3_200.0 * 4_096.0 / 4_178.0);
}
