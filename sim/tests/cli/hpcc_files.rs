//! Topology, flow and size files.

use crate::desk::Desk;
use std::fs;

const TOPOLOGY: &str = "4 1 3\n0\n0 1 100Gbps 0.001ms 0\n0 2 25Gbps 1000ns 0.000000\n0 3 100Gbps 1us 0\n";
const FLOWS: &str = "2 \n2 1 3 100 90000 2.000001\n3 1 3 100 5000 2\n";
const RUN: &str = "run --topology t.txt --flows f.txt";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("t.txt", TOPOLOGY);
    desk.write("f.txt", FLOWS);
    desk
}

#[test]
fn flows_keep_their_order_nodes_and_start_and_each_host_its_own_line_rate() {
    let desk = desk();
    desk.run(RUN);
    let flows = desk.read("out/flows.csv");
    assert!(
        flows.contains("\n0,2,1,90000,2000001000,") && flows.contains("\n1,3,1,5000,2000000000,"),
        "{flows}"
    );
    let rates = desk.read("out/rates.csv");
    assert!(rates.contains(",0,25000000,") && rates.contains(",1,100000000,"));
}

#[test]
fn files_as_people_keep_them_read_like_clean_ones() {
    let desk = desk();
    desk.run(&format!("{RUN} --out clean"));
    let variants: [fn(&str) -> String; 8] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\t")),
        |text| format!("# mine\n\n{}", text.replace('\n', "  // why\n\n")),
        |text| text.trim_end().to_lowercase().replace('\n', "\r"),
        |text| text.replace(' ', ","),
        |text| text.lines().map(|line| format!("\"{}\"\n", line.trim().replace(' ', "\";\""))).collect(),
        |text| format!("My fabric\n{}", text.replacen('\n', "\nfrom to and the rest\n", 1)),
        |text| text.replace("90000", "9e4").replace("25Gbps", "25000000000.0").replace("1us", "1e-6"),
        |text| format!("{text}\nFirst line: # of things\nsrc0 dst0 3 size0\n...\n"),
    ];
    for variant in variants {
        desk.write("t.txt", variant(TOPOLOGY));
        desk.write("f.txt", variant(FLOWS));
        desk.run(RUN);
        assert!(desk.results("out") == desk.results("clean"), "{:?}", variant(FLOWS));
    }
}

#[test]
fn the_results_hold_all_that_repeats_the_run() {
    let desk = desk();
    desk.run(&format!("{RUN} --profile hpcc-ns3"));
    ["t.txt", "f.txt"].into_iter().for_each(|name| fs::remove_file(desk.0.path().join(name)).unwrap());
    desk.run("run out/scenario.toml --out again");
    assert!(desk.results("out") == desk.results("again"));
}

#[test]
fn a_bad_topology_is_refused_with_its_line() {
    let desk = desk();
    for (from, to, message) in [
        (TOPOLOGY, "# nothing", "t.txt:1: the file is empty"),
        ("4 1 3", "4 1", "t.txt:1: expected `nodes switches links`"),
        ("4 1 3", "4 1 4", "t.txt:1: the count is 4, but 3 links follow"),
        ("4 1 3", "4 2 3", "t.txt:1: the count of switches is 2, but 1 are listed"),
        ("4 1 3", "4000000000 1 3", "t.txt:1: the count of nodes takes a whole number from 2 to 20480"),
        ("4 1 3", "20000 1 3", "t.txt:1: there are more than 16384 hosts"),
        ("\n0\n", "\n0 0\n", "t.txt:2: switch 0 is listed twice"),
        ("0 2 ", "0 4 ", "t.txt:4: node 4 does not exist"),
        ("0 2 ", "2 2 ", "t.txt:4: the link has node 2 at both ends"),
        ("25Gbps", "25", "t.txt:4: expected a rate"),
        ("25Gbps", "6400Gbps", "t.txt:4: a link takes 1Mbps to 3.2Tbps"),
        ("1000ns", "1000nm", "t.txt:4: expected a time"),
        ("0.000000", "2", "t.txt:4: the error rate takes a number from 0 to 1"),
        (" 0.000000", "", "t.txt:4: expected `node node rate delay error_rate`"),
        ("0 2 ", "3 2 ", "f.txt:2: host 2 has no route to host 1"),
    ] {
        desk.write("t.txt", TOPOLOGY.replace(from, to));
        desk.refuses(RUN, message);
    }
    desk.refuses(
        "run --topology t.txt --set traffic.pattern=all-to-all",
        "t.txt:1: host 1 has no route to host 2",
    );
    desk.refuses("run --topology missing.txt", "--topology: cannot read missing.txt");
}

#[test]
fn a_bad_flow_is_refused_with_its_line() {
    let desk = desk();
    for (from, to, message) in [
        ("2 \n", "3\n", "f.txt:1: the count is 3, but 2 flows follow"),
        ("3 1 3", "x 1 3", "f.txt:3: expected a node"),
        ("100 90000 2.000001", "90 2.0 9.5", "for the second, add --set traffic.columns="),
        (" 2.000001", "", "or HPCC's columns without the start"),
        ("2 \n", "2000001\n", "f.txt:1: the count of flows takes a whole number from 1 to 2000000"),
        ("3 1 3", "3 9 3", "f.txt:3: node 9 does not exist"),
        ("3 1 3", "3 0 3", "f.txt:3: node 0 is a switch"),
        ("3 1 3", "3 3 3", "f.txt:3: the flow has host 3 at both ends"),
        ("3 1 3", "3 1 8", "f.txt:3: the priority takes"),
        ("5000", "0", "f.txt:3: the size in bytes takes"),
        ("2.000001", "nan", "f.txt:2: the start in seconds takes a number from 0 to 1000"),
        ("2.000001", "2,001", "f.txt:2: the start in seconds is \"2,001\": write either"),
    ] {
        desk.write("f.txt", FLOWS.replace(from, to));
        desk.refuses(RUN, message);
    }
}

#[test]
fn a_bad_distribution_is_refused_with_its_line() {
    let desk = Desk::new();
    for (text, message) in [
        ("0 0\n100 50\n50 100", "s.txt:3: a size or a percentage is less"),
        ("0 0\n100 0.5\n500 2\n", "s.txt:3: the distribution ends at 2, not at 100 or at 1"),
        ("bytes percent\n-1 0", "s.txt:2: the size takes a number"),
        (
            "6 1 0\n20 1 1",
            "s.txt:1: with three columns, the sizes could be packets or bytes; add --set traffic.cdf_unit",
        ),
    ] {
        desk.write("s.txt", text);
        desk.refuses("run --set traffic.cdf=s.txt", message);
    }
}

#[test]
fn lines_past_a_count_are_ignored_with_a_warning() {
    let desk = desk();
    desk.write("f.txt", FLOWS.replace("2 \n", "1\n"));
    desk.warns(RUN, "f.txt:1: the count is 1, but 2 flows follow; those from line 3 on are ignored");
    assert_eq!(desk.summary("out")["flows"], 1);
}

#[test]
fn the_same_flows_read_alike_in_every_layout() {
    let desk = desk();
    desk.run(&format!("{RUN} --out clean"));
    for (text, flags) in [
        ("2\n2 1 3 90000 2.000001\n3 1 3 5000 2", ""),
        ("2 1 3 100 90000 2.000001\n3 1 3 100 5000 2", ""),
        ("Start us,Size,note,Dst,Src\n2000001,90000,,1,2\n2000000,5000,a b,1,3", ""),
        ("2\t1\t3\t90000\t2,000001\n3\t1\t3\t5,000\t2", ""),
        ("2,1,3,\"90,000\",2.000001\n3,1,3,5000,2", ""),
        ("src;dst;bytes;Start time (µs)\n2;1;90000;2000001,0\n3;1;5000;2000000", ""),
        ("name,src,kind,dst,why,bytes,who,time\nf,2,a b,1,\"c, d\",90000,e,2.000001\ng,3,a,1,c,5000,e,2", ""),
        ("2\n1 2 2.000001 90000\n1 3 2 5000", "--set traffic.columns=dst,src,start_seconds,bytes"),
    ] {
        desk.write("f.txt", text);
        desk.run(&format!("{RUN} {flags}"));
        assert_eq!(desk.read("out/flows.csv"), desk.read("clean/flows.csv"), "{text}");
    }
    desk.write("f.txt", "2 1 3 90000 2,001");
    desk.refuses(RUN, "f.txt:1: the start in seconds is \"2,001\": write either 2001 or 2.001");
}

#[test]
fn a_distribution_reads_alike_in_shares_percent_and_packets() {
    let desk = Desk::new();
    let flows = |text: &str, flags: &str| {
        desk.write("s.txt", text);
        desk.run(&format!("run --set traffic.cdf=s.txt --set traffic.flows=30 {flags}"));
        desk.read("out/flows.csv")
    };
    let percent = flows("1000 0\n3000 53\n9000 100", "");
    assert_eq!(flows("CDF,Flow size\n0,1000\n0.53,3000\n1,9000", ""), percent);
    assert_eq!(flows("1 1 0\n3 1 0.53\n9 1 1", "--set traffic.cdf_unit=1KB"), percent);
}

#[test]
fn a_deadlock_fails_the_command_but_keeps_its_results() {
    let desk = Desk::new();
    let links =
        (0..5).map(|n| format!("{n} {0} 10Gbps 1us 0\n{0} {1} 10Gbps 1us 0\n", n + 5, (n + 1) % 5 + 5));
    desk.write("t.txt", format!("10 5 10\n5 6 7 8 9\n{}", links.collect::<String>()));
    let flows = (0..5).map(|n| format!("{n} {} 3 100 100000000 0\n", (n + 2) % 5));
    desk.write("f.txt", format!("5\n{}", flows.collect::<String>()));
    desk.refuses(
        &format!("{RUN} --cc none --set switch.buffer=200KB"),
        "each of the switches 5, 6, 7, 8, 9 waits",
    );
    assert_eq!(desk.summary("out")["ending"], "deadlock");
    assert!(desk.read("out/report.html").contains("5 of 5 flows did not finish"));
}
