//! The flows of a scenario: a built-in pattern, or a flow file.

use super::keys::{MOST_DURATION_NS, MOST_FLOWS, MOST_MESSAGES, MOST_QPS, TERABYTE};
use super::paths::{FIRST_UDP_PORT, ROCE_PORT, Spreading, UDP_PORTS};
use super::text::TextFile;
use super::{FlowPlan, Settings, access, arrivals, topology};
use crate::network::{Address, MOST_HOPS, Network, Routes};
use crate::random::{Purpose, Random};
use crate::units::MILLION;
use anyhow::{Context, Result, anyhow, ensure};
use std::collections::HashMap;

/// The priority that usually carries RoCE.
const PRIORITY: u8 = 3;
/// In a flow file, source ports count from here for each pair of hosts.
const FIRST_SOURCE_PORT: u16 = 10_000;

/// Gathers flows, and finds their paths.
pub struct Traffic<'a> {
    pub flows: Vec<FlowPlan>,
    pub paths: Vec<u32>,
    pub posts: Vec<Vec<u32>>,
    network: &'a Network,
    spreading: Spreading,
    routes: Routes<'a>,
    random: Random,
}

impl<'a> Traffic<'a> {
    pub fn new(settings: &Settings, network: &'a Network, spreading: Spreading) -> Result<Self> {
        let mut traffic = Self {
            flows: Vec::new(),
            paths: Vec::new(),
            posts: Vec::new(),
            network,
            spreading,
            routes: Routes::new(network),
            random: Random::new(settings.get("seed"), Purpose::Traffic),
        };
        if settings.text("traffic.pattern") == "file" {
            let missing = || format!("{} needs traffic.file", settings.cite("traffic.pattern"));
            traffic.read(settings.file("traffic.file").with_context(missing)?)?;
            return Ok(traffic);
        }
        for flow in traffic.pattern(settings)? {
            // A NIC draws the source port, and with it the path.
            let udp_ports = [FIRST_UDP_PORT + traffic.random.below(UDP_PORTS) as u16, ROCE_PORT];
            traffic
                .add(flow, udp_ports)
                .with_context(|| topology::heading_place(settings).unwrap_or_default())?;
        }
        Ok(traffic)
    }

    fn add(&mut self, flow: FlowPlan, [src_port, dst_port]: [u16; 2]) -> Result<()> {
        let (FlowPlan { src, dst, .. }, first) = (flow, self.paths.len());
        let out = self.spreading.address(self.network, [src_port, dst_port]);
        let back = if self.spreading.lids { out } else { Address::Udp([dst_port, src_port]) };
        (self.routes.append(&mut self.paths, src, dst, out))
            .and_then(|()| self.routes.append(&mut self.paths, dst, src, back))
            .ok_or_else(|| anyhow!("host {src} has no route to host {dst} (of at most {MOST_HOPS} links)"))?;
        let hops = (self.paths.len() - first) / 2;
        self.flows.push(FlowPlan { first_step: first as u32, hops: hops as u8, ..flow });
        Ok(())
    }

    fn pattern(&mut self, settings: &Settings) -> Result<Vec<FlowPlan>> {
        let pattern = settings.text("traffic.pattern");
        let mut hosts: Vec<_> = self.network.hosts().collect();
        let receiver = if matches!(pattern.as_str(), "incast" | "messages") { hosts.pop() } else { None };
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
            (_, Some(receiver)) => places.map(|place| from(place, receiver)).collect(),
            ("permutation", _) => {
                // Sattolo's shuffle leaves no host in its own place.
                let mut receivers = hosts.clone();
                (1..count).rev().for_each(|place| receivers.swap(place, self.random.below(place)));
                places.map(|place| from(place, receivers[place])).collect()
            }
            ("all-to-all", _) => {
                let flows = count * (count - 1);
                ensure!(flows <= MOST_FLOWS, "all-to-all on {count} hosts is more than {MOST_FLOWS} flows");
                let load = settings.get("traffic.load") as f64 / MILLION as f64;
                let rate_kbps = load * self.network.least_line_rate_kbps().unwrap_or(1) as f64;
                let shifted = settings.text("traffic.schedule") == "shifted";
                let gap_ns = if shifted { bytes as f64 * 8e6 / rate_kbps } else { 0.0 };
                let flows = places.flat_map(|place| (1..count).map(move |ahead| (place, ahead)));
                let flows = flows.map(|(place, ahead)| {
                    let flow = from(place, hosts[(place + ahead) % count]);
                    FlowPlan {
                        start_ns: flow.start_ns.saturating_add(((ahead - 1) as f64 * gap_ns) as u64),
                        ..flow
                    }
                });
                flows.collect()
            }
            ("all-reduce", _) => {
                let messages = 2 * (count as u32 - 1);
                let bytes = bytes.div_ceil(count as u64) * u64::from(messages);
                let ring = places.map(|place| (place, (place + 1) % count));
                ring.map(|(place, next)| FlowPlan {
                    bytes,
                    messages,
                    feeds: Some(next as u32),
                    ..from(place, hosts[next])
                })
                .collect()
            }
            _ => arrivals::poisson(settings, self.network, &hosts, &mut self.random)?,
        })
    }

    /// A flow for each QP that has messages.
    fn messages(&mut self, settings: &Settings, senders: &[usize], receiver: usize) -> Result<Vec<FlowPlan>> {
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
        for (poster, &sender) in (0..).zip(senders) {
            let sequence =
                access::sequence(&settings.text("traffic.access"), qps, messages, &mut self.random);
            let mut counts = vec![0; qps];
            sequence.iter().for_each(|&qp| counts[qp] += 1);
            let flow_of_qp = counts.into_iter().map(|messages: u32| {
                let plan = flow(sender, receiver, bytes * u64::from(messages), 0);
                flows.extend((messages > 0).then_some(FlowPlan { messages, poster: Some(poster), ..plan }));
                flows.len().saturating_sub(1) as u32
            });
            let flow_of_qp: Vec<_> = flow_of_qp.collect();
            self.posts.push(sequence.into_iter().map(|qp| flow_of_qp[qp]).collect());
        }
        Ok(flows)
    }

    fn read(&mut self, file: &TextFile) -> Result<()> {
        let mut lines = file.lines();
        let heading = lines.next().ok_or_else(|| file.empty("count"))?;
        let [count] = heading.columns("count")?;
        let count = heading.whole("the count of flows", count, 1..=MOST_FLOWS as u64)? as usize;
        let mut flows_of_pair = HashMap::new();
        let network = self.network;
        heading.rows(count, "flows", lines, |line| {
            let [src, dst, priority, dst_port, bytes, start] =
                line.columns("src dst priority dport bytes start_seconds")?;
            let host = |text| match topology::node(line, text, network.is_switch.len())? {
                node if network.is_switch[node] => Err(line.error(format_args!("node {node} is a switch"))),
                node => Ok(node),
            };
            let (src, dst) = (host(src)?, host(dst)?);
            if src == dst {
                return Err(line.error(format_args!("the flow has host {src} at both ends")));
            }
            let priority = line.whole("the priority", priority, 0..=7)? as u8;
            let dst_port = line.whole("the port", dst_port, 0..=u16::MAX.into())? as u16;
            let bytes = line.whole("the size in bytes", bytes, 1..=TERABYTE)?;
            let start_s = line.decimal("the start in seconds", start, MOST_DURATION_NS as f64 / 1e9)?;
            let earlier: &mut u16 = flows_of_pair.entry((src, dst)).or_default();
            let src_port = FIRST_SOURCE_PORT.wrapping_add(*earlier);
            *earlier = earlier.wrapping_add(1);
            let plan = FlowPlan { priority, ..flow(src, dst, bytes, (start_s * 1e9).round() as u64) };
            self.add(plan, [src_port, dst_port]).map_err(|error| line.error(error))
        })
    }
}

pub fn flow(src: usize, dst: usize, bytes: u64, start_ns: u64) -> FlowPlan {
    FlowPlan {
        src,
        dst,
        bytes,
        start_ns,
        priority: PRIORITY,
        program: 0,
        messages: 1,
        feeds: None,
        poster: None,
        first_step: 0,
        hops: 0,
    }
}
