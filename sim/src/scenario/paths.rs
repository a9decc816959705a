//! How switches pick paths.

use super::Settings;
use anyhow::{Result, ensure};
use rnic_cc_fabric::routing::{Adaptive, Ecmp, Greedy, Lids, RoundRobin, Routing};
use rnic_cc_fabric::topology::{Dragonfly, Link, Network};
use rnic_cc_fabric::{Flow, Plan};

/// LIDs from here on are for multicast.
const UNICAST_LIDS: usize = 0xC000;

#[derive(Clone, Copy, Debug)]
enum Rule {
    Deterministic,
    Greedy,
    RoundRobin,
}

#[derive(Clone, Debug)]
pub struct Forwarding {
    rule: Rule,
    /// If paths go by LIDs, and not by UDP ports.
    lmc: Option<u8>,
    pub dragonfly: Option<Dragonfly>,
}

/// What Ultra Ethernet sizes queues and windows by.
#[derive(Clone, Copy)]
pub struct LongestPath {
    /// The longest base RTT of any flow, or between the first host and the last.
    pub rtt_ns: u64,
    /// The full packets that the fastest NIC sends in that time.
    pub bdp_packets: u64,
}

impl Forwarding {
    pub fn new(settings: &Settings, network: &Network, dragonfly: Option<Dragonfly>) -> Result<Self> {
        let lmc = (settings.text("link.kind") == "infiniband").then(|| settings.get("path.lmc") as u8);
        let last_host = network.hosts().last().unwrap_or(0);
        ensure!(
            lmc.is_none_or(|lmc| (last_host + 2) << lmc <= UNICAST_LIDS),
            "{} leaves no LIDs for host {last_host}: a subnet has {}",
            settings.cite("path.lmc"),
            UNICAST_LIDS - 1
        );
        let rule = [Rule::Deterministic, Rule::Greedy, Rule::RoundRobin][settings.get("routing") as usize];
        Ok(Self { rule, lmc, dragonfly })
    }

    pub fn tables(&self, network: &Network) -> Box<dyn Routing> {
        match self.lmc {
            Some(lmc) => Box::new(Lids::new(network, lmc, self.dragonfly.clone())),
            None => Box::new(Ecmp::new(network)),
        }
    }

    pub fn adaptive(&self, network: &Network, seed: u64) -> Option<Box<dyn Adaptive>> {
        match self.rule {
            Rule::Deterministic => None,
            Rule::Greedy => Some(Box::new(Greedy::new(seed))),
            Rule::RoundRobin => Some(Box::new(RoundRobin::new(network, seed))),
        }
    }

    pub fn is_adaptive(&self) -> bool {
        !matches!(self.rule, Rule::Deterministic)
    }

    /// The virtual lanes of each priority, on InfiniBand links. Only detours need a second.
    pub fn lanes(&self, settings: &Settings) -> Option<usize> {
        self.lmc.map(|_| if self.dragonfly.is_some() { settings.get("link.lanes") as usize } else { 1 })
    }

    pub fn longest_path(&self, plan: &Plan) -> LongestPath {
        let network = plan.network();
        let [first, last] = [network.hosts().next(), network.hosts().last()].map(|host| host.unwrap_or(0));
        let mut probe = Plan::new(network.clone(), plan.framing());
        let across_ns = probe
            .add(&mut *self.tables(network), Flow::new(first, last, 1))
            .map(|flow| probe.base_rtt_ns(flow));
        let rtt_ns =
            (0..plan.flows().len()).map(|flow| plan.base_rtt_ns(flow)).chain(across_ns).max().unwrap_or(1);
        let rate_kbps = plan.nic_rates_kbps().max().unwrap_or(1);
        let bdp_bytes = Link { rate_kbps, delay_ns: 0, loss: 0.0 }.bytes_in(rtt_ns);
        LongestPath { rtt_ns, bdp_packets: bdp_bytes.div_ceil(plan.framing().packet_bytes().into()) }
    }
}
