//! What to simulate: the keys that users set, and the checked values that the fabric takes.

mod access;
mod arrivals;
mod cache;
mod file;
mod idle;
mod key;
mod keys;
mod lanes;
mod paths;
mod presets;
mod programs;
mod reset_values;
mod settings;
mod sizes;
mod switches;
mod text;
mod topology;
mod traffic;

use crate::network::Network;
use crate::units::{MILLION, Unit};
use anyhow::{Result, ensure};
use cache::Cache;
use keys::KEYS;
pub use lanes::{CREDIT_BYTES, Lanes, credit_blocks};
pub use paths::{FIRST_UDP_PORT, Policy, ROCE_PORT, Routing, Spreading, UDP_PORTS};
use programs::Programs;
pub use reset_values::with_reset_values;
use rnic_cc::registers::{CNP_INTERVAL_NS, LINE_RATE_KBPS, Parameters};
pub use settings::{Entry, Settings};
use std::collections::BTreeSet;
pub use switches::{Ecn, PAUSE_FRAME_BYTES, RESERVE_BYTES, Switches};
use traffic::Traffic;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    /// When the first flow starts. A run counts its time from here.
    pub origin_ns: u64,
    pub duration_ns: u64,
    /// Whether the flows take part in congestion control.
    pub controlled: bool,
    pub network: Network,
    /// Whether the time to send a packet is cut down to whole nanoseconds.
    pub whole_ns: bool,
    pub switches: Switches,
    /// With InfiniBand links, in place of PFC and the shared buffers.
    pub lanes: Option<Lanes>,
    pub spreading: Spreading,
    /// Packets are acknowledged one by one, and may arrive out of order.
    pub tracked: bool,
    pub payload_bytes: u16,
    /// What a packet takes on the wire besides its payload.
    pub overhead_bytes: u16,
    pub acks: Acks,
    pub cnps: Cnps,
    pub flows: Vec<FlowPlan>,
    /// The ports of each flow's path, and then those of its way back.
    pub paths: Vec<u32>,
    /// For each sender of `messages`: the flow of each, and how many it keeps under way.
    pub posts: Vec<Vec<u32>>,
    pub depth: usize,
    pub cache: Option<Cache>,
    pub programs: Programs,
    /// A data packet that finds this much in its queue is cut to its header.
    pub trim_bytes: Option<u64>,
    /// Those that the flows use, in rising order.
    pub priorities: Vec<u8>,
    /// What is allowed, but may be a mistake.
    pub warnings: Vec<String>,
    parameters: Parameters,
    line_rate_follows_link: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Acks {
    pub wire_bytes: u16,
    /// Data packets for each.
    pub every: u64,
    /// Whether switches queue them with their flow's data, and not ahead of it.
    pub with_data: bool,
    pub timeout_ns: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Cnps {
    /// Whether they travel as a flag on the flow's next ACK.
    pub on_acks: bool,
    pub with_data: bool,
    pub loss: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct FlowPlan {
    pub src: usize,
    pub dst: usize,
    pub bytes: u64,
    pub start_ns: u64,
    pub priority: u8,
    /// Its number in the engine, or 0 for the DCQCN pipeline.
    pub program: u8,
    /// The flow is this many messages of equal size. Only the first is ready at the start.
    pub messages: u32,
    /// Each message that arrives makes one more ready in this flow.
    pub feeds: Option<u32>,
    /// Its messages become ready only as this sender posts them.
    pub poster: Option<u16>,
    /// Where the flow's ports begin in `paths`.
    pub first_step: u32,
    pub hops: u8,
}

impl Scenario {
    /// Fails if a file is bad, or keys contradict each other.
    pub fn new(settings: &Settings) -> Result<Self> {
        let network = topology::build(settings)?;
        let spreading = Spreading::new(settings, &network)?;
        let Traffic { mut flows, paths, posts, .. } = Traffic::new(settings, &network, spreading)?;
        let programs = Programs::assign(settings, &mut flows)?;
        let priorities = Vec::from_iter(flows.iter().map(|flow| flow.priority).collect::<BTreeSet<_>>());
        let unlinked = network.hosts().find(|&host| network.ports[host].is_empty());
        let warning = unlinked.zip(topology::heading_place(settings));
        let warning =
            warning.map(|(host, place)| format!("{place}: host {host} has no link, and so no route"));
        let mut scenario = Self {
            seed: settings.get("seed"),
            origin_ns: flows.iter().map(|flow| flow.start_ns).min().unwrap_or(0),
            duration_ns: settings.get("duration"),
            controlled: settings.text("cc") != "none",
            whole_ns: settings.get("link.whole_ns") != 0,
            switches: Switches::new(settings, &network, priorities.len())?,
            lanes: Lanes::new(settings, &network)?,
            spreading,
            tracked: false,
            payload_bytes: settings.get("packet.payload") as u16,
            overhead_bytes: settings.get("packet.overhead") as u16,
            acks: Acks {
                wire_bytes: settings.get("ack.bytes") as u16,
                every: settings.get("ack.every"),
                with_data: settings.text("ack.priority") == "data",
                timeout_ns: settings.get("ack.timeout"),
            },
            cnps: Cnps {
                on_acks: settings.text("cnp.carrier") == "ack",
                with_data: settings.text("cnp.priority") == "data",
                loss: settings.get("cnp.loss") as f64 / MILLION as f64,
            },
            warnings: warning.into_iter().chain(idle::warnings(settings)).collect(),
            parameters: parameters(settings, &network)?,
            line_rate_follows_link: settings.given("dcqcn.line_rate").is_none(),
            network,
            flows,
            paths,
            posts,
            depth: settings.get("traffic.depth") as usize,
            cache: Cache::new(settings)?,
            programs,
            trim_bytes: settings.given("switch.trim"),
            priorities,
        };
        scenario.prepare_programs(settings)?;
        scenario.tracked = scenario.needs_tracking(settings)?;
        Ok(scenario)
    }

    /// The registers of a host's core.
    pub fn parameters(&self, host: usize) -> Parameters {
        let link_kbps = self.network.line_rate_kbps(host).filter(|_| self.line_rate_follows_link);
        let mut parameters = self.parameters;
        parameters.line_rate_kbps = link_kbps.map_or(parameters.line_rate_kbps, Into::into);
        parameters
    }

    /// The ports from a flow's sender to its receiver, and those back.
    pub fn path(&self, flow: &FlowPlan) -> (&[u32], &[u32]) {
        let hops = usize::from(flow.hops);
        self.paths[flow.first_step as usize..][..2 * hops].split_at(hops)
    }

    /// Each host that has flows, with how many it sends or receives.
    pub fn flows_by_host(&self) -> Vec<(usize, usize)> {
        let mut counts = vec![0; self.network.is_switch.len()];
        self.flows.iter().flat_map(|flow| [flow.src, flow.dst]).for_each(|host| counts[host] += 1);
        counts.into_iter().enumerate().filter(|&(_, flows)| flows > 0).collect()
    }

    /// Unless it deadlocks, the run lasts until the busiest link has carried its payload.
    pub fn least_duration_ns(&self) -> u64 {
        let mut busy_ns = vec![0.0; self.network.wires.len()];
        for flow in self.flows.iter().filter(|flow| flow.start_ns - self.origin_ns <= self.duration_ns) {
            for port in self.path(flow).0.iter().map(|&port| port as usize) {
                busy_ns[port] += flow.bytes as f64 * 8e6 / self.network.wires[port].link.rate_kbps as f64;
            }
        }
        (busy_ns.into_iter().fold(0.0, f64::max) as u64).min(self.duration_ns)
    }

    /// The queues of a port: that of control packets, and one for each priority on each lane.
    pub fn classes(&self) -> usize {
        1 + self.priorities.len() * self.lanes.map_or(1, |lanes| lanes.count)
    }

    /// Whether data or ACKs can be lost.
    pub fn lossy(&self) -> bool {
        !(self.switches.pfc || self.lanes.is_some())
            || self.trim_bytes.is_some()
            || self.network.wires.iter().any(|wire| wire.link.loss > 0.0)
    }
}

/// With the line rate of the slowest host.
fn parameters(settings: &Settings, network: &Network) -> Result<Parameters> {
    let line_kbps = settings.given("dcqcn.line_rate").or(network.least_line_rate_kbps()).unwrap_or(0);
    let line_rate = match (settings.given("dcqcn.line_rate"), topology::heading_place(settings)) {
        (Some(_), _) => settings.cite("dcqcn.line_rate"),
        (None, Some(_)) => format!("the slowest host's link, of {}", Unit::Kbps.show(line_kbps)),
        (None, None) => settings.cite("link.rate"),
    };
    for key in ["dcqcn.min_rate", "dcqcn.first_cut_rate"] {
        ensure!(settings.get(key) <= line_kbps, "{} is above {line_rate}", settings.cite(key));
    }
    if settings.given("dcqcn.max_rate").is_some() {
        settings.ensure_order("dcqcn.min_rate", "dcqcn.max_rate")?;
    }
    let turn_ns = settings.get("cnp.window").checked_div(settings.get("cnp.capacity"));
    ensure!(
        turn_ns != Some(0),
        "{} leaves less than 1ns a CNP in {}",
        settings.cite("cnp.capacity"),
        settings.cite("cnp.window")
    );
    let mut parameters = Parameters::at_reset();
    for key in KEYS {
        let Some(register) = key.register else { continue };
        let value = match register {
            LINE_RATE_KBPS => line_kbps,
            // A capacity takes the place of the profile's own interval.
            CNP_INTERVAL_NS if settings.origin(key.name).is_none() => {
                turn_ns.unwrap_or(settings.get(key.name))
            }
            CNP_INTERVAL_NS => settings.get(key.name).max(turn_ns.unwrap_or(0)),
            _ => settings.get(key.name),
        };
        parameters.set(register, value)?;
    }
    Ok(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parameters_of(text: &str, flags: &[(&str, &str)]) -> Parameters {
        let mut settings = Settings::parse(&format!("version = 1\n{text}"), "test".as_ref()).unwrap();
        let entries: Vec<_> = flags.iter().map(|&(key, text)| Entry::new(key, text, "flag")).collect();
        settings.layer(&entries, "".as_ref()).unwrap();
        Scenario::new(&settings).unwrap().parameters(0)
    }

    #[test]
    fn a_profile_replaces_earlier_layers_but_not_its_own() {
        let file = "cnp.window = '9us'\ncnp.overload = 'drop'\nprofile = 'nvidia'";
        let own = parameters_of(file, &[]);
        assert_eq!((own.cnp_window_ns.get(), own.increase_period_ns.get()), (9_000, 300_000));
        let later = parameters_of(file, &[("dcqcn.stage_threshold", "7"), ("profile", "paper")]);
        assert_eq!((later.cnp_window_ns.get(), later.stage_threshold.get()), (50_000, 7));
        assert_eq!(later.cnp_overload.get(), 0);
    }

    #[test]
    fn capacity_divides_the_window_unless_the_interval_is_longer() {
        assert_eq!(parameters_of("cnp.capacity = 20", &[]).cnp_interval_ns.get(), 2_500);
        assert_eq!(parameters_of("profile = 'nvidia'", &[]).cnp_interval_ns.get(), 4_000);
        assert_eq!(parameters_of("profile = 'nvidia'\ncnp.capacity = 10", &[]).cnp_interval_ns.get(), 400);
        assert_eq!(
            parameters_of("cnp = { capacity = 20, interval = '3us' }", &[]).cnp_interval_ns.get(),
            3_000
        );
    }

    #[test]
    fn the_line_rate_follows_the_link_unless_it_is_set() {
        assert_eq!(parameters_of("link.rate = '25Gbps'", &[]).line_rate_kbps.get(), 25_000_000);
        assert_eq!(parameters_of("dcqcn.line_rate = '1Gbps'", &[]).line_rate_kbps.get(), 1_000_000);
    }
}
