//! The cycle benchmark: throughput and latency in clocks, and the speed of the simulators.

use anyhow::Result;
use cpu_time::ThreadTime;
use rand::Rng;
use rnic_cc::Build;
use rnic_cc::ports::Cause;
use rnic_cc::registers::{LINE_RATE_KBPS, Parameters};
use rnic_cc_cosim::driver::Level;
use rnic_cc_cosim::driver::pins::{AnyDevice, Pins};
use rnic_cc_frames::frame::Packet;
use rnic_cc_model::nic::Connection;
use rnic_cc_testbench::bench::{CLOCK_PS, EventBench, FullBench};
use rnic_cc_testbench::recording::Clocks;
use rnic_cc_testbench::{random, stimulus};

const QPS: u32 = 1_024;
const WIDTHS: [usize; 2] = [64, 512];
const EVENTS: u32 = 20_000;
const WINDOW_CLOCKS: u64 = 50_000_000 / CLOCK_PS;

fn build(width: usize) -> Result<Build> {
    Ok(Build::new(QPS as usize, width)?)
}

/// The shortest CNP, or the longest: over IPv6 with two tags.
fn connection(qp: u32, longest: bool) -> Connection {
    let address = |host: u8| {
        if longest { [0x2001, 0xDB8, 0, 0, 0, 0, 0, host.into()].into() } else { [192, 0, 2, host].into() }
    };
    Connection {
        qp,
        peer_qp: qp,
        traffic_class: 2,
        pkey: 0xFFFF,
        local_mac: [2, 0, 0, 0, 0, 1],
        peer_mac: [2, 0, 0, 0, 0, 2],
        local_ip: address(1),
        peer_ip: address(2),
        tags: if longest { vec![0x88A8_0001, 0x8100_0002] } else { Vec::new() },
    }
}

/// Each port alone, from its first event to its last, on a core whose QPs are all started.
fn event_throughput() -> Result<()> {
    type Offer = fn(&mut EventBench, u32);
    let ports: [(&str, Offer); 3] =
        [("sent", |bench, qp| bench.sent(qp, 64)), ("cnp", EventBench::cnp), ("mark", EventBench::mark)];
    let rng = &mut random::seeded(1);
    let patterns: [Vec<u32>; 3] = [
        (0..EVENTS).map(|event| event % QPS).collect(),
        (0..EVENTS).map(|_| rng.random_range(0..QPS)).collect(),
        // The core holds 4,095 CNPs of one QP, and counts any more as overruns.
        vec![7; 4_000],
    ];
    let mut parameters = Parameters::at_reset();
    parameters.set(LINE_RATE_KBPS, 400_000_000)?;
    println!("Event core, events a clock: taken (and until the core is at rest)");
    println!("{:6}{:>18}{:>18}{:>18}", "port", "distinct QPs", "random QPs", "one QP");
    for (name, offer) in ports {
        print!("{name:6}");
        for qps in &patterns {
            let mut bench = EventBench::new(build(64)?, parameters)?;
            bench.start(0..QPS)?;
            bench.settle()?;
            let first = bench.world.clock;
            let rate = |bench: &EventBench| qps.len() as f64 / (bench.world.clock - first) as f64;
            qps.iter().for_each(|&qp| offer(&mut bench, qp));
            bench.flush()?;
            let taken = rate(&bench);
            bench.audit()?;
            print!("{taken:10.3} ({:.3})", rate(&bench));
        }
        println!();
    }
    Ok(())
}

/// The latencies on an idle core, and then the pace of the port once every QP waits for it.
fn cnps(width: usize, longest: bool) -> Result<()> {
    let mut bench = FullBench::new(build(width)?, Parameters::at_reset())?;
    let connections: Vec<_> = (0..QPS).map(|qp| connection(qp, longest)).collect();
    connections.iter().try_for_each(|connection| bench.start(connection))?;
    for packet in [Packet::marked, Packet::cnp] {
        bench.receive(packet(Packet::to(&connections[0])).bytes());
        bench.run(100)?;
    }
    let to_cnp = bench.ports.cnps[0].clock - bench.ports.arrivals[0].clock;
    let to_rate = bench.changes(0, Cause::Cut)[0].clock - bench.ports.arrivals[1].clock;

    bench.skip(100_000)?;
    bench.ports.cnps.clear();
    bench.ports.blocked = true;
    connections.iter().for_each(|to| bench.receive(Packet::to(to).marked().payload(128).bytes()));
    bench.flush()?;
    bench.run(100)?;
    bench.ports.blocked = false;
    bench.audit()?;
    let cnps = &bench.ports.cnps;
    let served = cnps.iter().filter(|cnp| cnp.what.last_clock < cnps[0].clock + WINDOW_CLOCKS).count();
    let gap = cnps.windows(2).map(|pair| pair[1].clock - pair[0].what.last_clock - 1).max().unwrap_or(0);
    let clocks = (cnps[cnps.len() - 1].clock - cnps[0].clock) as f64 / (cnps.len() - 1) as f64;
    let (bytes, pace) = (cnps[0].what.bytes.len(), WINDOW_CLOCKS as f64 / clocks);
    println!("{width:5}{bytes:7}{clocks:14.2}{gap:13}{pace:16.0}{served:14}{to_cnp:13}{to_rate:13}");
    Ok(())
}

/// Clocks a second of processor time on recorded random traffic, without the checks.
fn speed<I: Pins, O: Pins>(
    name: &str,
    recording: &Clocks<I, O>,
    device: impl Fn(Level) -> Result<AnyDevice<I, O>>,
) -> Result<()> {
    let mut speeds = Vec::new();
    for level in [Level::Rtl, Level::Verilator] {
        let (mut device, start) = (device(level)?, ThreadTime::now());
        for (inputs, _) in recording {
            device.tick(inputs);
        }
        speeds.push(recording.len() as f64 / start.elapsed().as_secs_f64());
    }
    println!("{name:22}{:10.0}{:11.0}", speeds[0], speeds[1]);
    Ok(())
}

fn main() -> Result<()> {
    const CLOCKS: u64 = 200_000;
    println!("{QPS} QPs, 156.25 MHz\n");
    event_throughput()?;

    println!("\nFull core: CNPs for a mark on every QP, and latencies in clocks");
    println!(
        "width  bytes  clocks a CNP  longest gap  CNPs per 50 µs  flows served  mark to CNP  CNP to rate"
    );
    WIDTHS.into_iter().try_for_each(|width| cnps(width, false).and_then(|()| cnps(width, true)))?;

    println!("\n{:22}{:>10}{:>11}", "Clocks a second", "rtl", "verilator");
    let event = build(64)?;
    speed("event core", &stimulus::event(event, 1, CLOCKS)?, |level| level.event_device(event))?;
    for width in WIDTHS {
        let (name, full) = (format!("full core, {width} bits"), build(width)?);
        speed(&name, &stimulus::full(full, 1, CLOCKS)?, |level| level.full_device(full))?;
    }
    Ok(())
}
