//! Flows that arrive at random, and where they go.

use super::Settings;
use super::paths::Forwarding;
use super::sizes::Sizes;
use super::traffic::flow;
use crate::units::MILLION;
use anyhow::{Context, Result, ensure};
use rnic_cc_fabric::Flow;
use rnic_cc_fabric::random::Random;
use rnic_cc_fabric::routing::ShortestPaths;
use rnic_cc_fabric::topology::Network;
use std::collections::BTreeSet;

/// A host's links are tried against this many others at most, evenly spread.
const MOST_PROBES: usize = 256;

enum Aim {
    Uniform,
    /// This share of the flows goes to these places.
    HotSpots(f64, Vec<usize>),
    /// Each group of this many sends to the next.
    NextGroup(usize),
}

impl Aim {
    fn new(settings: &Settings, forwarding: &Forwarding, hosts: usize) -> Result<Self> {
        let pattern = settings.cite("traffic.pattern");
        Ok(match settings.text("traffic.pattern").as_str() {
            "hot-spot" => {
                let spots = settings.get("traffic.hot_spots") as usize;
                ensure!(
                    spots <= hosts,
                    "{} is more than the {hosts} hosts",
                    settings.cite("traffic.hot_spots")
                );
                let places = (1..=spots).map(|spot| spot * hosts / spots - 1).collect();
                Self::HotSpots(settings.get("traffic.hot_share") as f64 / MILLION as f64, places)
            }
            "adversarial" => {
                let dragonfly = forwarding.dragonfly.as_ref();
                let shape =
                    dragonfly.with_context(|| format!("{pattern} needs topology.kind = dragonfly"))?.shape;
                let each = shape.hosts() / shape.groups;
                ensure!(
                    hosts > each && hosts.is_multiple_of(each),
                    "{pattern} needs two or more whole groups of {each} hosts, and has {}",
                    settings.cite("traffic.senders")
                );
                Self::NextGroup(each)
            }
            _ => Self::Uniform,
        })
    }

    /// Both are places among `hosts`.
    fn draw(&self, src: usize, hosts: usize, random: &mut Random) -> usize {
        let aimed = match self {
            Self::HotSpots(share, places) if random.chance(*share) => places[random.below(places.len())],
            Self::NextGroup(each) => ((src / each + 1) * each + random.below(*each)) % hosts,
            _ => src,
        };
        if aimed == src { (src + 1 + random.below(hosts - 1)) % hosts } else { aimed }
    }
}

/// What each host can send to the others: the sum of its links that lie on a shortest path to one.
pub fn capacities_kbps(network: &Network, hosts: &[usize]) -> Vec<u64> {
    let mut paths = ShortestPaths::new(network);
    let capacity_kbps = |&host: &usize| {
        let mut used = BTreeSet::new();
        let mut others =
            hosts.iter().step_by(hosts.len().div_ceil(MOST_PROBES)).filter(|&&other| other != host);
        while used.len() < network.ports[host].len()
            && let Some(&other) = others.next()
        {
            used.extend(paths.ports(network, host, other).iter().copied());
        }
        used.into_iter().map(|port| network.wires[port as usize].link.rate_kbps).sum::<u64>().max(1)
    };
    hosts.iter().map(capacity_kbps).collect()
}

pub fn poisson(
    settings: &Settings,
    network: &Network,
    forwarding: &Forwarding,
    hosts: &[usize],
    random: &mut Random,
) -> Result<Vec<Flow>> {
    let read = |file| Sizes::read(file, settings.given("traffic.cdf_unit"));
    let read = || settings.file("traffic.cdf").map_or_else(|| Ok(Sizes::web_search()), read);
    let sizes = (settings.text("traffic.pattern") == "poisson").then(read).transpose()?;
    let (aim, bytes) = (Aim::new(settings, forwarding, hosts.len())?, settings.get("traffic.bytes"));
    // Each host's capacity, with those of the hosts before it.
    let mut total_kbps = 0;
    let sums_kbps = capacities_kbps(network, hosts).into_iter().map(|kbps| {
        total_kbps += kbps;
        total_kbps
    });
    let sums_kbps: Vec<_> = sums_kbps.collect();
    let load = settings.get("traffic.load") as f64 / MILLION as f64;
    let mean_gap_ns =
        sizes.as_ref().map_or(bytes as f64, Sizes::mean_bytes) * 8e6 / (load * total_kbps as f64);
    let (burst, mut at_ns, mut burst_ns) = (settings.get("traffic.burst"), 0.0, 0);
    let flows = (0..settings.get("traffic.flows")).map(|number| {
        if number.is_multiple_of(burst) {
            burst_ns = at_ns as u64;
        }
        let drawn_kbps = random.below(total_kbps as usize) as u64;
        let src = sums_kbps.partition_point(|&sum_kbps| sum_kbps <= drawn_kbps);
        let dst = aim.draw(src, hosts.len(), random);
        let bytes = sizes.as_ref().map_or(bytes, |sizes| sizes.at(random.share()));
        let flow = flow(hosts[src], hosts[dst], bytes, burst_ns);
        at_ns -= mean_gap_ns * (1.0 - random.share()).ln();
        flow
    });
    Ok(flows.collect())
}
