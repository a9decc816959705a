//! One transfer, and the connection that carries it.

use super::PS_PER_NS;
use super::topology::Topology;
use crate::nic::{Connection, RateChange};
use crate::scenario::{FlowPlan, Scenario};
use std::net::{IpAddr, Ipv4Addr};

/// DSCP 26, the usual class of RoCE data.
const DATA_CLASS: u8 = 26 << 2;
const ECT_0: u8 = 0b10;

#[derive(Clone, Debug)]
pub struct Flow {
    pub plan: FlowPlan,
    pub(super) src_qp: u32,
    pub(super) dst_qp: u32,
    pub(super) sent_bytes: u64,
    pub sent_packets: u64,
    pub delivered_bytes: u64,
    pub(super) delivered_packets: u64,
    /// From the start until the receiver had the last byte.
    pub completion_ps: Option<u64>,
    /// The same with the network to itself.
    pub alone_ps: f64,
    /// Marked packets that reached the receiver.
    pub marks: u64,
    /// CNPs that reached the sender.
    pub cnps: u64,
    /// The latest, while the flow is active.
    pub(super) rate: Option<RateChange>,
}

impl Flow {
    pub(super) fn new(plan: FlowPlan, qps: [u32; 2], scenario: &Scenario, topology: &Topology) -> Self {
        Self {
            plan,
            src_qp: qps[0],
            dst_qp: qps[1],
            sent_bytes: 0,
            sent_packets: 0,
            delivered_bytes: 0,
            delivered_packets: 0,
            completion_ps: None,
            alone_ps: alone_ps(plan, scenario, topology),
            marks: 0,
            cnps: 0,
            rate: None,
        }
    }

    /// The sender's end and the receiver's, each with its host.
    pub(super) fn ends(&self, controlled: bool) -> [(usize, Connection); 2] {
        let (src, dst) = ((self.plan.src, self.src_qp), (self.plan.dst, self.dst_qp));
        [(src, dst), (dst, src)].map(|((host, qp), (peer, peer_qp))| {
            let connection = Connection {
                qp,
                peer_qp,
                traffic_class: if controlled { DATA_CLASS | ECT_0 } else { DATA_CLASS },
                pkey: 0xFFFF,
                local_mac: mac(host),
                peer_mac: mac(peer),
                local_ip: IpAddr::V4(address(host)),
                peer_ip: IpAddr::V4(address(peer)),
                tags: Vec::new(),
            };
            (host, connection)
        })
    }

    pub fn slowdown(&self) -> Option<f64> {
        self.completion_ps.map(|completion_ps| completion_ps as f64 / self.alone_ps)
    }
}

fn address(host: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(0x0A00_0001 + host as u32)
}

fn mac(host: usize) -> [u8; 6] {
    let [a, b, c, d] = address(host).octets();
    [0x02, 0x00, a, b, c, d]
}

/// Store and forward: the first packet crosses every link, and the rest follow at the pace of the slowest.
fn alone_ps(plan: FlowPlan, scenario: &Scenario, topology: &Topology) -> f64 {
    let payload = u64::from(scenario.payload_bytes);
    let first = plan.bytes.min(payload);
    let (whole, last) = ((plan.bytes - first) / payload, (plan.bytes - first) % payload);
    let (mut first_ps, mut rest_ps) = (0.0, 0.0f64);
    for port in topology.path(plan.src, plan.dst).map(|port| &topology.ports[port]) {
        let time_ps = |bytes: u64| port.serialization_ps(bytes as u16 + scenario.overhead_bytes) as f64;
        first_ps += time_ps(first) + (port.link.delay_ns * PS_PER_NS) as f64;
        rest_ps = rest_ps.max(whole as f64 * time_ps(payload) + if last > 0 { time_ps(last) } else { 0.0 });
    }
    first_ps + rest_ps
}
