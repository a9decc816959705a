//! Seeing inside a program: `--trace`, and the names in a listing.

use crate::desk::Desk;

const PROGRAM: &str = "version 1
param step = 100
state acks = 0
state debt = 0
on ack {
    acks += 1
    debt -= bytes / 4
    window = 20KB + step * acks
}
";

#[test]
fn a_trace_has_each_event_with_the_state_after_it() {
    let desk = Desk::new();
    desk.write("p.prog", PROGRAM);
    let line = "run --cc p.prog --set traffic.senders=2 --set traffic.bytes=409600";
    desk.run(&format!("{line} --out plain"));
    desk.run(&format!("{line} --trace 1"));
    assert_eq!(desk.summary("out"), desk.summary("plain"));
    let rows = desk.rows("out/trace.csv");
    let of = |event: &'static str| rows.iter().filter(move |row| row["event"] == event);
    // The last ACK ends the flow, and reaches no program.
    assert_eq!([of("start").count(), of("sent").count(), of("ack").count()], [1, 100, 99]);
    for (row, acks) in of("ack").zip(1..) {
        let cells =
            ["event.bytes", "acks", "debt", "window_bytes"].map(|column| row[column].parse::<f64>().unwrap());
        assert_eq!(
            cells,
            [4_178.0, f64::from(acks), -1_044.5 * f64::from(acks), f64::from(20_000 + 100 * acks)]
        );
    }
    assert!(
        desk.read("out/trace.vcd").contains("r-2089 ")
            && desk.read("out/report.html").contains("<h2>Flow 1: debt")
    );
    desk.refuses(&format!("{line} --trace 2"), "--trace 2: the flows are 0 to 1");
}

#[test]
fn a_listing_names_what_each_instruction_reads_and_writes() {
    let desk = Desk::new();
    desk.write("p.prog", PROGRAM);
    desk.run("compile p.prog");
    let listing = desk.read("out/program/program.txt");
    for names in ["ack: acks <- acks, 1", "<- bytes, 1/4", "<- step, acks", "ack: Limit <-", "start: debt <-"]
    {
        assert!(listing.contains(names), "{names}: {listing}");
    }
}

/// The paper's equilibrium: the link is full, and the queue is the sum of the flows' additive steps.
#[test]
fn powertcp_fills_the_link_with_next_to_no_queue() {
    let desk = Desk::new();
    let line = "run --cc powertcp --set link.rate=100Gbps --set packet.payload=1KB --set traffic.senders=10 --set traffic.bytes=3MB --set core.clock=off";
    assert!(desk.figure(line, "utilization") > 0.95);
    assert!(desk.summary("out")["mean_queue_bytes"].as_f64().unwrap() < 10_000.0, "{}", desk.summary("out"));
}
