//! How flows use the paths that there are, and the NIC's blocks that this takes.

use super::{Scenario, Settings};
use crate::blocks::selector::Rules;
use crate::network::{Address, Lid, Network};
use crate::units::MILLION;
use anyhow::{Result, bail, ensure};
use rnic_cc::isa::Handler;

pub const ROCE_PORT: u16 = 4_791;
pub const FIRST_UDP_PORT: u16 = 0xC000;
pub const UDP_PORTS: usize = 0x4000;
/// With this many full packets in a period, the meter is right to within 4%.
const METERED_PACKETS: u64 = 24;
/// LIDs from here on are for multicast.
const UNICAST_LIDS: usize = 0xC000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routing {
    Deterministic,
    Greedy,
    RoundRobin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Single,
    /// Sub-flows, on the paths that the selector gives.
    Selected,
    /// A packet takes the path of the ACK that let it out.
    AckClocked,
}

#[derive(Clone, Copy, Debug)]
pub struct Spreading {
    pub routing: Routing,
    pub policy: Policy,
    pub rules: Rules,
    /// Paths go by LIDs, and not by UDP ports.
    pub lids: bool,
    /// An ACK-clocked flow also tries the paths that are not shortest.
    pub detours: bool,
    /// It drops a path that falls this many packets behind.
    pub lag_packets: u64,
    pub window_packets: u64,
    pub slots: usize,
    pub meter_shift: u32,
}

impl Spreading {
    pub fn new(settings: &Settings, network: &Network) -> Result<Self> {
        let packet_bits = 8 * (settings.get("packet.payload") + settings.get("packet.overhead"));
        let packets_ns =
            METERED_PACKETS * packet_bits * MILLION / network.least_line_rate_kbps().unwrap_or(1);
        let period_ns =
            settings.given("meter.period").unwrap_or(packets_ns.next_power_of_two().clamp(1 << 10, 1 << 16));
        for (key, value) in [("reorder.window", settings.get("reorder.window")), ("meter.period", period_ns)]
        {
            ensure!(value.is_power_of_two(), "{} is no power of two", settings.cite(key));
        }
        let small = |key| settings.get(key) as u8;
        let spreading = Self {
            routing: [Routing::Deterministic, Routing::Greedy, Routing::RoundRobin]
                [small("routing") as usize],
            policy: [Policy::Single, Policy::Selected, Policy::AckClocked][small("path.policy") as usize],
            rules: Rules {
                lmc: small("path.lmc"),
                most: small("path.most"),
                detour_weight: small("path.detour_weight"),
                penalty: small("path.penalty"),
                limit: small("path.limit"),
            },
            lids: settings.text("link.kind") == "infiniband",
            detours: settings.get("path.detours") != 0,
            lag_packets: settings.get("path.lag"),
            window_packets: settings.get("reorder.window"),
            slots: settings.get("reorder.slots") as usize,
            meter_shift: period_ns.ilog2(),
        };
        let last_host = network.hosts().last().unwrap_or(0);
        ensure!(
            !spreading.lids || (last_host + 2) << spreading.rules.lmc <= UNICAST_LIDS,
            "{} leaves no LIDs for host {last_host}: a subnet has {}",
            settings.cite("path.lmc"),
            UNICAST_LIDS - 1
        );
        Ok(spreading)
    }

    /// With the low bits of `number`.
    pub fn lid(&self, number: u16) -> Lid {
        Lid { offset: (number % (1 << self.rules.lmc)) as u8, lmc: self.rules.lmc }
    }

    /// Of a shortest path. The source port picks the LID.
    pub fn address(&self, network: &Network, udp_ports: [u16; 2]) -> Address {
        let dragonfly = network.dragonfly.as_ref();
        let shortest = dragonfly.map_or(u16::MAX, |own| own.shape.shortest_lids(self.rules.lmc).into());
        if self.lids { Address::Lid(self.lid(udp_ports[0] % shortest)) } else { Address::Udp(udp_ports) }
    }

    /// QPs that a flow may come to use at each end.
    pub fn qps_a_flow(&self) -> usize {
        if self.policy == Policy::Selected { 1 << self.rules.lmc } else { 1 }
    }
}

impl Scenario {
    /// Whether packets are acknowledged one by one and put in order by the tracker. Fails if something
    /// else cannot work with that.
    pub(super) fn needs_tracking(&self, settings: &Settings) -> Result<bool> {
        let programs = || self.flows.iter().map(|flow| self.programs.get(flow.program));
        let metered = || programs().map(|program| program.is_some_and(|program| program.is_metered()));
        let cause = match self.spreading {
            Spreading { policy: Policy::Selected, .. } if !metered().all(|metered| metered) => {
                let own = settings.program("cc").is_some_and(|program| program.is_metered());
                bail!(
                    "{} needs verdicts, and {} is no program with `on meter`",
                    settings.cite("path.policy"),
                    settings.cite(if own { "mix.cc" } else { "cc" })
                )
            }
            Spreading { policy: Policy::Selected | Policy::AckClocked, .. } => "path.policy",
            Spreading { routing: Routing::Greedy | Routing::RoundRobin, .. } => "routing",
            _ if settings.program("cc").is_some_and(|program| program.is_metered()) => "cc",
            _ if metered().any(|metered| metered) => "mix.cc",
            _ => return Ok(false),
        };
        let cause = settings.cite(cause);
        let others = [
            ("cache.entries", self.cache.is_some()),
            ("switch.trim", self.trim_bytes.is_some()),
            ("ack.every", self.acks.every > 1),
        ];
        if let Some((key, _)) = others.iter().find(|(_, set)| *set) {
            bail!("{cause} does not work with {}", settings.cite(key));
        }
        if let Some(program) = programs().flatten().find(|program| program.code.has(Handler::Telemetry)) {
            bail!("{cause} does not work with {}, whose telemetry needs one path", program.name);
        }
        Ok(true)
    }
}
