//! The flows of a scenario: a built-in pattern, or a flow file.

use super::keys::{MOST_FLOWS, MOST_MESSAGES, MOST_QPS, TERABYTE};
use super::paths::Forwarding;
use super::{Settings, access, arrivals, flow_file, htsim, jobs, simai, topology};
use crate::units::MILLION;
use anyhow::{Context, Result, bail, ensure};
use rnic_cc_fabric::collective::{Collective, Iteration};
use rnic_cc_fabric::random::{Purpose, Random};
use rnic_cc_fabric::routing::{Address, FIRST_UDP_PORT, Routing, UDP_PORTS};
use rnic_cc_fabric::topology::Network;
use rnic_cc_fabric::workload::{Milestone, Trigger, Triggers};
use rnic_cc_fabric::{Flow, Framing, Plan};

/// Of a source port, in search of one that takes a certain link of its host.
const MAX_DRAWS: usize = 256;

/// Gathers flows, and what they wait for.
pub struct Traffic {
    pub plan: Plan,
    pub triggers: Triggers,
    /// The iterations of each.
    pub jobs: Vec<Vec<Iteration>>,
    pub warnings: Vec<String>,
    routing: Box<dyn Routing>,
    random: Random,
    /// Every other flow takes the next priority.
    separates: bool,
}

impl Traffic {
    pub fn new(settings: &Settings, network: Network, forwarding: &Forwarding) -> Result<Self> {
        let payload_bytes = settings.get("packet.payload") as u16;
        let [overhead_bytes, ack_bytes] = ["packet.overhead", "ack.bytes"]
            .map(|key| settings.get(key) as u16 + super::programs::meter_bytes(settings));
        let mut traffic = Self {
            routing: forwarding.tables(&network),
            plan: Plan::new(network, Framing { payload_bytes, overhead_bytes, ack_bytes }),
            triggers: Triggers::default(),
            jobs: Vec::new(),
            warnings: Vec::new(),
            random: Random::new(settings.get("seed"), Purpose::Traffic),
            separates: settings.text("mix.cc") != "off" && settings.get("mix.separate") != 0,
        };
        if settings.text("traffic.pattern") == "collective" {
            jobs::add(settings, &mut traffic)?;
            return Ok(traffic);
        }
        if let Some(job) = settings.tables("job").next() {
            bail!(
                "{}: a job needs traffic.pattern = collective, and has {}",
                job.origin,
                settings.cite("traffic.pattern")
            );
        }
        if settings.text("traffic.pattern") == "file" {
            let missing = || format!("{} needs traffic.file", settings.cite("traffic.pattern"));
            let file = settings.file("traffic.file").with_context(missing)?;
            if simai::recognises(file) {
                simai::read(file, settings, &mut traffic)?
            } else if htsim::recognises(file) {
                htsim::read_matrix(file, &mut traffic)?
            } else {
                flow_file::read(file, settings, &mut traffic)?
            }
            return Ok(traffic);
        }
        let spread_ns = settings.get("traffic.spread") as usize;
        for mut flow in traffic.pattern(settings, forwarding)? {
            if spread_ns > 0 {
                flow.start_ns = flow
                    .start_ns
                    .map(|start_ns| start_ns.saturating_add(traffic.random.below(spread_ns) as u64));
            }
            traffic
                .add_on_any_path(flow)
                .with_context(|| topology::heading_place(settings).unwrap_or_default())?;
        }
        Ok(traffic)
    }

    pub fn add(&mut self, flow: Flow) -> Result<()> {
        let priority = (flow.priority + u8::from(self.separates && self.plan.flows().len() % 2 == 1)) % 8;
        self.plan.add(&mut *self.routing, Flow { priority, ..flow }).map(drop)
    }

    /// A NIC draws the source port, and with it the path.
    pub fn add_on_any_path(&mut self, mut flow: Flow) -> Result<()> {
        flow.udp_ports[0] = FIRST_UDP_PORT + self.random.below(UDP_PORTS) as u16;
        self.add(flow)
    }

    /// Likewise, but the QPs of a pair of hosts take the sender's planes in turn.
    pub fn draw_port(&mut self, flow: &mut Flow, qp: usize) {
        let network = self.plan.network();
        let planes = network.ports[flow.src].iter().filter(|&&port| !network.is_in_server(port));
        let wanted = planes.clone().nth(qp.wrapping_add(flow.dst) % planes.count().max(1)).copied();
        for _ in 0..MAX_DRAWS {
            let entropy = FIRST_UDP_PORT + self.random.below(UDP_PORTS) as u16;
            flow.udp_ports[0] = entropy;
            let (entropy, service) = (self.routing.shortest(entropy), flow.udp_ports[1]);
            let address = Address { src: flow.src as u16, dst: flow.dst as u16, entropy, service };
            let port = self.routing.next_port(network, flow.src, address);
            if port == wanted || port.is_none_or(|port| network.is_in_server(port)) {
                return;
            }
        }
    }

    fn pattern(&mut self, settings: &Settings, forwarding: &Forwarding) -> Result<Vec<Flow>> {
        let pattern = settings.text("traffic.pattern");
        let mut hosts: Vec<_> = self.plan.network().hosts().collect();
        let receiver = if matches!(pattern.as_str(), "incast" | "messages") { hosts.pop() } else { None };
        let victim = settings
            .given("traffic.victim")
            .filter(|_| pattern == "incast")
            .and_then(|bytes| Some((hosts.pop()?, bytes)));
        let count = settings.given("traffic.senders").map_or(hosts.len(), |count| count as usize);
        let senders = settings.cite("traffic.senders");
        ensure!(count <= hosts.len(), "{senders} is more than the {} hosts that can send", hosts.len());
        ensure!(
            count >= if receiver.is_some() { 1 } else { 2 },
            "{} needs two hosts, and has {senders}",
            settings.cite("traffic.pattern")
        );
        hosts.truncate(count);
        let (bytes, stagger_ns) = (settings.get("traffic.bytes"), settings.get("traffic.stagger"));
        let from = |place: usize, dst: usize| flow(hosts[place], dst, bytes, place as u64 * stagger_ns);
        let places = 0..count;
        Ok(match (pattern.as_str(), receiver) {
            ("messages", Some(receiver)) => self.messages(settings, &hosts, receiver)?,
            (_, Some(receiver)) => {
                let each = settings.get("traffic.per_sender") as usize;
                ensure!(
                    count * each <= MOST_FLOWS,
                    "{count} senders with {} have more than {MOST_FLOWS} flows",
                    settings.cite("traffic.per_sender")
                );
                let incast = (0..each).flat_map(|_| places.clone().map(|place| from(place, receiver)));
                incast.chain(victim.map(|(bystander, bytes)| flow(hosts[0], bystander, bytes, 0))).collect()
            }
            ("permutation", _) => {
                // Sattolo's shuffle leaves no host in its own place.
                let mut receivers = hosts.clone();
                (1..count).rev().for_each(|place| receivers.swap(place, self.random.below(place)));
                places.map(|place| from(place, receivers[place])).collect()
            }
            ("all-to-all", _) => {
                let flows = count * (count - 1);
                ensure!(flows <= MOST_FLOWS, "all-to-all on {count} hosts is more than {MOST_FLOWS} flows");
                let (collective, all_bytes) = (Collective::AllToAll, bytes * count as u64);
                self.jobs.push(vec![Iteration {
                    collective,
                    ranks: count,
                    bytes: all_bytes,
                    flows: 0..flows,
                }]);
                let load = settings.get("traffic.load") as f64 / MILLION as f64;
                let rate_kbps = load
                    * arrivals::capacities_kbps(self.plan.network(), &hosts).into_iter().min().unwrap_or(1)
                        as f64;
                let shifted = settings.text("traffic.schedule") == "shifted";
                let gap_ns = if shifted { bytes as f64 * 8e6 / rate_kbps } else { 0.0 };
                let flows = places.flat_map(|place| (1..count).map(move |ahead| (place, ahead)));
                let flows = flows.map(|(place, ahead)| {
                    let flow = from(place, hosts[(place + ahead) % count]);
                    Flow {
                        start_ns: flow
                            .start_ns
                            .map(|start_ns| start_ns.saturating_add(((ahead - 1) as f64 * gap_ns) as u64)),
                        ..flow
                    }
                });
                flows.collect()
            }
            ("all-reduce", _) => {
                let collective = Collective::RingAllReduce;
                self.jobs.push(vec![Iteration { collective, ranks: count, bytes, flows: 0..count }]);
                let messages = 2 * (count as u32 - 1);
                let bytes = bytes.div_ceil(count as u64) * u64::from(messages);
                let ring = places.map(|place| (place, (place + 1) % count));
                for (place, next) in ring.clone() {
                    self.triggers
                        .add(Trigger::new(vec![next as u32]), [(place as u32, Milestone::Delivered)])?;
                }
                ring.map(|(place, next)| Flow { bytes, messages, ..from(place, hosts[next]) }).collect()
            }
            _ => arrivals::poisson(settings, self.plan.network(), forwarding, &hosts, &mut self.random)?,
        })
    }

    /// A flow for each QP that has messages.
    fn messages(&mut self, settings: &Settings, senders: &[usize], receiver: usize) -> Result<Vec<Flow>> {
        let [qps, messages] = ["traffic.qps", "traffic.messages"].map(|key| settings.get(key) as usize);
        let bytes = settings.get("traffic.bytes");
        let [cite_qps, cite_messages] = ["traffic.qps", "traffic.messages"].map(|key| settings.cite(key));
        let count = senders.len();
        ensure!(count * qps <= MOST_QPS, "{count} senders with {cite_qps} have more than {MOST_QPS} QPs");
        ensure!(
            count * messages <= MOST_MESSAGES,
            "{count} senders with {cite_messages} send more than {MOST_MESSAGES} messages"
        );
        ensure!(
            count * qps.min(messages) <= MOST_FLOWS,
            "{count} senders with {cite_qps} and {cite_messages} can make more than {MOST_FLOWS} flows"
        );
        ensure!(
            messages as u64 <= TERABYTE / bytes,
            "{cite_messages} of {} are more than 1TB",
            settings.cite("traffic.bytes")
        );
        let mut flows = Vec::new();
        for &sender in senders {
            let first = flows.len() as u32;
            let sequence =
                access::sequence(&settings.text("traffic.access"), qps, messages, &mut self.random);
            let mut counts = vec![0; qps];
            sequence.iter().for_each(|&qp| counts[qp] += 1);
            let flow_of_qp = counts.into_iter().map(|messages: u32| {
                let plan = flow(sender, receiver, bytes * u64::from(messages), 0);
                flows.extend((messages > 0).then_some(Flow { messages, ready_messages: 0, ..plan }));
                flows.len().saturating_sub(1) as u32
            });
            let flow_of_qp: Vec<_> = flow_of_qp.collect();
            // Each message that is acknowledged makes room for the sender's next.
            let targets = sequence.into_iter().map(|qp| flow_of_qp[qp]).collect();
            let queue = Trigger {
                one_at_a_time: true,
                head_start: settings.get("traffic.depth") as u32,
                ..Trigger::new(targets)
            };
            self.triggers
                .add(queue, (first..flows.len() as u32).map(|flow| (flow, Milestone::Acknowledged)))?;
        }
        Ok(flows)
    }
}

pub fn flow(src: usize, dst: usize, bytes: u64, start_ns: u64) -> Flow {
    Flow { start_ns: Some(start_ns), ..Flow::new(src, dst, bytes) }
}
