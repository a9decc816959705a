//! Finds runs that will never finish.

use super::PS_PER_NS;
use super::buffer::Buffers;
use super::port::{Port, sending_ps};
use super::spread::Tags;
use super::transport::MOST_DOUBLINGS;
use crate::network::Link;
use crate::scenario::{Scenario, credit_blocks};
use std::collections::{BTreeMap, BTreeSet};

/// Beyond the latency of the memory, with the scan that finds the QP.
const MOST_MISS_NS: u64 = 5_000;

/// A port and a class.
type Channel = (usize, u8);

/// A run in which nothing is delivered or acknowledged for this long has stalled: four times the longest
/// that a packet can wait for its pacer, its timeout and full buffers, and then take there and back.
pub fn patience_ps(scenario: &Scenario) -> u64 {
    let links = || scenario.network.wires.iter().map(|wire| wire.link);
    let slowest = links().min_by_key(|link| link.rate_kbps).expect("there are links");
    let wire_bytes = scenario.payload_bytes + scenario.overhead_bytes;
    let paced = Link { rate_kbps: scenario.parameters(scenario.flows[0].src).min_rate_kbps.get(), ..slowest };
    let mut hop_ps = links().map(|link| link.delay_ns * PS_PER_NS).max().unwrap_or(0) as f64;
    hop_ps += sending_ps(slowest, wire_bytes.max(scenario.acks.wire_bytes)) as f64;
    let mut wait_ps = (sending_ps(paced, wire_bytes) * scenario.acks.every) as f64;
    if let Some(cache) = scenario.cache {
        // Every flow may miss at once.
        wait_ps += (scenario.flows.len() as u64 * (cache.latency_ns + MOST_MISS_NS) * PS_PER_NS) as f64;
    }
    if scenario.lossy() {
        let buffer_bytes = scenario.switches.shared_bytes.iter().copied().max().unwrap_or(0);
        hop_ps += buffer_bytes as f64 * sending_ps(slowest, 1) as f64;
        wait_ps += ((scenario.acks.timeout_ns * PS_PER_NS) << MOST_DOUBLINGS) as f64;
    }
    let hops = scenario.flows.iter().map(|flow| flow.hops).max().unwrap_or(0);
    (4.0 * (wait_ps + 2.0 * f64::from(hops) * hop_ps)) as u64
}

/// A ring of switches that pause each other for good, if there is one among the queues that have been
/// paused since `since_ps`.
///
/// It is supposed that all of those queues are stuck, and that everything else drains. A queue that
/// would then be resumed is taken out, until none is. Each that remains waits for another.
pub fn deadlock(
    scenario: &Scenario,
    ports: &[Port],
    buffers: &Buffers,
    tags: &Tags,
    since_ps: u64,
) -> Option<Vec<usize>> {
    let wires = &scenario.network.wires;
    let longest_bytes = scenario.payload_bytes + scenario.overhead_bytes;
    let channels =
        (0..ports.len()).flat_map(|port| (0..ports[port].queues.len() as u8).map(move |class| (port, class)));
    let queue = |(port, class): Channel| &ports[port].queues[usize::from(class)];
    let long_paused = |&(port, class): &Channel| {
        // What it sent before the pause must have arrived.
        let emptying_ps = ports[port].delay_ps() + sending_ps(ports[port].link, longest_bytes);
        queue((port, class)).paused_since_ps.is_some_and(|paused_ps| paused_ps + emptying_ps <= since_ps)
            && (scenario.lanes.is_some() || buffers.use_of(port, class).pausing)
            && scenario.network.is_switch[wires[port].from]
    };
    let mut stuck: BTreeSet<Channel> = channels.filter(long_paused).collect();
    // For each channel, where what it sent now waits, and how much: in credits, or else in bytes.
    let mut waits: BTreeMap<Channel, BTreeMap<Channel, u64>> = BTreeMap::new();
    for &channel in &stuck {
        for packet in queue(channel).packets.iter().filter(|packet| packet.is_data()) {
            let held = waits.entry(tags.inlet(packet, &scenario.paths)).or_default();
            let size = scenario.lanes.map_or(packet.wire_bytes, |_| credit_blocks(packet.wire_bytes));
            *held.entry(channel).or_default() += u64::from(size);
        }
    }
    while !stuck.is_empty() {
        let held = waits.iter().map(|(&channel, held)| {
            (channel, held.iter().filter(|(at, _)| stuck.contains(at)).map(|(_, size)| size).sum::<u64>())
        });
        let held: BTreeMap<_, _> = held.collect();
        let count = stuck.len();
        match scenario.lanes {
            Some(lanes) => stuck
                .retain(|channel| held.get(channel).is_some_and(|&blocks| !lanes.has_room(blocks as u32))),
            None => keep_paused(&mut stuck, &held, scenario, buffers),
        }
        if stuck.len() == count {
            break;
        }
    }
    let mut chain = vec![*stuck.first()?];
    loop {
        let next = *waits[chain.last()?].keys().find(|next| stuck.contains(next))?;
        if let Some(start) = chain.iter().position(|&channel| channel == next) {
            return Some(chain[start..].iter().map(|&(port, _)| wires[port].from).collect());
        }
        chain.push(next);
    }
}

/// Keeps the channels that PFC would not resume, if only the bytes in `held` stayed in the buffers.
fn keep_paused(
    stuck: &mut BTreeSet<Channel>,
    held: &BTreeMap<Channel, u64>,
    scenario: &Scenario,
    buffers: &Buffers,
) {
    let wires = &scenario.network.wires;
    let mut free_bytes = scenario.switches.shared_bytes.clone();
    let mut left = BTreeMap::new();
    for (&(port, class), stuck_bytes) in held {
        let used = buffers.use_of(port, class);
        let drains_bytes = used.total_bytes() - stuck_bytes;
        free_bytes[wires[port].to] -= used.less(drains_bytes).shared_bytes();
        left.insert((port, class), (used.less(drains_bytes), drains_bytes));
    }
    // A switch thinks of resuming a port only when one of its packets leaves.
    stuck.retain(|channel @ &(port, _)| {
        let threshold_bytes = buffers.threshold_bytes(port, free_bytes[wires[port].to]);
        left.get(channel)
            .is_some_and(|(used, drains_bytes)| *drains_bytes == 0 || !used.may_resume(threshold_bytes))
    });
}
