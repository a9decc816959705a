//! `fct.txt` and `pfc.txt`, as `qp_finish` and `get_pfc` in the HPCC simulator's `third.cc` write them.

use super::nanoseconds;
use crate::scenario::Settings;
use anyhow::Result;
use rnic_cc_fabric::stats::PfcFrame;
use rnic_cc_fabric::{Flow, Outcome, Plan};
use std::io::Write;

fn address(node: usize) -> usize {
    0x0B00_0001 + (node << 8)
}

/// `sip dip sport dport bytes start_ns fct_ns standalone_ns` of each finished flow, in the order in which they ended.
pub fn fct(file: &mut dyn Write, settings: &Settings, plan: &Plan, outcome: &Outcome) -> Result<()> {
    let times = outcome
        .flows
        .iter()
        .enumerate()
        .filter_map(|(index, flow)| Some((index, flow.start_ps?, flow.completion_ps?)));
    let mut times: Vec<_> = times.collect();
    times.sort_by_key(|&(_, start_ps, completion_ps)| start_ps + completion_ps);
    // Telemetry counts against an algorithm, so it is no part of the time alone.
    let (header_bytes, origin_ns) = (settings.without_program("packet.overhead"), plan.origin_ns());
    for (index, start_ps, completion_ps) in times {
        let Flow { src, dst, bytes, udp_ports: [sport, dport], .. } = plan.flows()[index];
        let (start_ns, fct_ns) = (origin_ns + nanoseconds(start_ps), nanoseconds(completion_ps));
        write!(file, "{:08x} {:08x} {sport} {dport} {bytes} ", address(src), address(dst))?;
        writeln!(file, "{start_ns} {fct_ns} {}", standalone_ns(plan, index, header_bytes))?;
    }
    Ok(())
}

/// The delays there and back, one payload over each link, and the whole flow over the slowest.
fn standalone_ns(plan: &Plan, flow: usize, header_bytes: u64) -> u64 {
    let (bytes, payload_bytes) = (plan.flows()[flow].bytes, u64::from(plan.framing().payload_bytes));
    let links = || plan.path(flow)[0].iter().map(|&port| plan.link(port));
    let sending_ns = |bytes: u64, kbps: u64| (u128::from(bytes) * 8_000_000 / u128::from(kbps)) as u64;
    let rtt_ns: u64 = links().map(|link| 2 * link.delay_ns + sending_ns(payload_bytes, link.rate_kbps)).sum();
    let slowest_kbps = links().map(|link| link.rate_kbps).min().expect("a path has links");
    rtt_ns + sending_ns(bytes + bytes.div_ceil(payload_bytes) * header_bytes, slowest_kbps)
}

/// `time_ns node is_switch interface is_pause` of each PFC frame, at the node that receives it.
pub fn pfc(file: &mut dyn Write, plan: &Plan, outcome: &Outcome) -> Result<()> {
    let (network, origin_ns) = (plan.network(), plan.origin_ns());
    for &PfcFrame { at_ps, port, pause } in &outcome.history.pfc_frames {
        let node = network.wires[port as usize].from;
        // Interface 0 is the loopback.
        let interface = 1 + network.ports[node].iter().take_while(|&&own| own != port).count();
        let (at_ns, is_switch) = (origin_ns + nanoseconds(at_ps), u8::from(network.is_switch[node]));
        writeln!(file, "{at_ns} {node} {is_switch} {interface} {}", u8::from(pause))?;
    }
    Ok(())
}
