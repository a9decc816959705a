//! What is known before a run: the network, the flows and their paths.

use crate::PS_PER_NS;
use crate::routing::{Address, Routing};
use crate::topology::{Link, Network};
use anyhow::{Result, anyhow, ensure};
use rnic_cc::constants::ROCE_PORT;

/// Links on a path.
pub const MAX_HOPS: usize = 64;
/// The priority that usually carries RoCE.
const ROCE_PRIORITY: u8 = 3;

/// The sizes of packets.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    /// Of a full packet.
    pub payload_bytes: u16,
    /// What a packet takes on the wire besides its payload.
    pub overhead_bytes: u16,
    /// Of an ACK, on the wire.
    pub ack_bytes: u16,
}

impl Default for Framing {
    /// RoCEv2 over IPv4, with the preamble and the gap.
    fn default() -> Self {
        Self { payload_bytes: 4_096, overhead_bytes: 82, ack_bytes: 86 }
    }
}

impl Framing {
    /// Of a full packet, on the wire.
    #[inline]
    pub fn packet_bytes(self) -> u16 {
        self.payload_bytes + self.overhead_bytes
    }
}

/// One connection, and what it has to send.
#[derive(Clone, Copy, Debug)]
pub struct Flow {
    /// The sender's node.
    pub src: usize,
    /// The receiver's node.
    pub dst: usize,
    /// Of payload, in all.
    pub bytes: u64,
    /// The flow is this many messages of equal size.
    pub messages: u32,
    /// When it starts, or `None` if it starts when the workload releases it.
    pub start_ns: Option<u64>,
    /// The messages that are ready at `start_ns`. The workload releases the others.
    pub ready_messages: u32,
    /// From 0 to 7.
    pub priority: u8,
    /// The UDP source port and destination port, which pick its path.
    pub udp_ports: [u16; 2],
}

impl Flow {
    /// One message, at time 0.
    pub fn new(src: usize, dst: usize, bytes: u64) -> Self {
        let (priority, udp_ports) = (ROCE_PRIORITY, [crate::routing::FIRST_UDP_PORT, ROCE_PORT as u16]);
        Self { src, dst, bytes, messages: 1, start_ns: Some(0), ready_messages: 1, priority, udp_ports }
    }

    /// The payload of each message.
    pub fn message_bytes(&self) -> u64 {
        self.bytes / u64::from(self.messages)
    }
}

/// Where a flow's packets go, unless they pick paths of their own.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    /// The place among the plan's ports of the first on the way out, and of the first on the way back.
    pub first_steps: [u32; 2],
    /// The sender's NIC and the receiver's.
    pub nics: [u32; 2],
    /// Links on the way out, and on the way back.
    pub hops: [u8; 2],
}

/// A network with its flows. Each link of a host that a flow uses has a *NIC*, with a core of its own.
#[derive(Clone, Debug)]
pub struct Plan {
    network: Network,
    framing: Framing,
    flows: Vec<Flow>,
    routes: Vec<Route>,
    /// The ports of each flow's path, and then those of its way back.
    pub(crate) steps: Vec<u32>,
    nic_ports: Vec<u32>,
    nic_of_port: Vec<Option<u32>>,
}

impl Plan {
    /// With no flows yet.
    pub fn new(network: Network, framing: Framing) -> Self {
        let (flows, routes, steps, nic_ports) = Default::default();
        Self {
            nic_of_port: vec![None; network.wires.len()],
            network,
            framing,
            flows,
            routes,
            steps,
            nic_ports,
        }
    }

    /// Finds a flow's path, and gives its number. Replies leave by the link on which the data arrives.
    pub fn add(&mut self, routing: &mut dyn Routing, flow: Flow) -> Result<usize> {
        let Flow { src, dst, bytes, messages, udp_ports: [entropy, service], .. } = flow;
        let is_host = |node: usize| self.network.is_switch.get(node) == Some(&false);
        ensure!(
            src != dst && is_host(src) && is_host(dst),
            "a flow joins two hosts, and not nodes {src} and {dst}"
        );
        ensure!(src.max(dst) <= u16::MAX.into(), "a host's node is at most {}", u16::MAX);
        ensure!(
            bytes > 0 && bytes.is_multiple_of(messages.into()),
            "{bytes} bytes are not {messages} equal messages"
        );
        ensure!(flow.priority < 8, "a priority is at most 7, not {}", flow.priority);
        let out = Address { src: src as u16, dst: dst as u16, entropy: routing.shortest(entropy), service };
        let first = self.steps.len();
        let turn = self.walk(routing, src, out).and_then(|turn| {
            let reply = self.steps[turn - 1] ^ 1;
            self.steps.push(reply);
            let back = routing.reverse(out);
            self.walk(routing, self.network.wires[reply as usize].to, back).map(|_| turn)
        });
        let turn = turn.ok_or_else(|| {
            self.steps.truncate(first);
            anyhow!("host {src} has no route to host {dst} (of at most {MAX_HOPS} links)")
        })?;
        let nics = [first, turn].map(|step| {
            let port = self.steps[step];
            *self.nic_of_port[port as usize].get_or_insert_with(|| {
                self.nic_ports.push(port);
                self.nic_ports.len() as u32 - 1
            })
        });
        let hops = [turn - first, self.steps.len() - turn].map(|hops| hops as u8);
        self.routes.push(Route { first_steps: [first as u32, turn as u32], nics, hops });
        self.flows.push(flow);
        Ok(self.flows.len() - 1)
    }

    /// Appends the ports from `node` on, and gives the new number of steps.
    fn walk(&mut self, routing: &mut dyn Routing, mut node: usize, address: Address) -> Option<usize> {
        let most = self.steps.len() + MAX_HOPS;
        while node != usize::from(address.dst) {
            let port = routing.next_port(&self.network, node, address).filter(|_| self.steps.len() < most)?;
            let wire = self.network.wires.get(port as usize).filter(|wire| wire.from == node)?;
            node =
                Some(wire.to).filter(|&to| self.network.is_switch[to] || to == usize::from(address.dst))?;
            self.steps.push(port);
        }
        Some(self.steps.len())
    }

    /// The topology.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The sizes of packets.
    #[inline]
    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// In the order in which they were added.
    pub fn flows(&self) -> &[Flow] {
        &self.flows
    }

    /// Of a flow.
    pub fn route(&self, flow: usize) -> Route {
        self.routes[flow]
    }

    /// The ports from a flow's sender to its receiver, and those back.
    pub fn path(&self, flow: usize) -> [&[u32]; 2] {
        let Route { first_steps, hops, .. } = self.routes[flow];
        [0, 1].map(|way: usize| &self.steps[first_steps[way] as usize..][..usize::from(hops[way])])
    }

    /// Whether a flow stays inside one server.
    pub fn is_in_server(&self, flow: usize) -> bool {
        self.network.is_in_server(self.path(flow)[0][0])
    }

    /// The port on which each NIC sends.
    #[inline]
    pub fn nic_ports(&self) -> &[u32] {
        &self.nic_ports
    }

    /// Of a port.
    pub fn link(&self, port: u32) -> Link {
        self.network.wires[port as usize].link
    }

    /// The rate of each NIC's link. Those inside servers count only if there are no others.
    pub fn nic_rates_kbps(&self) -> impl Iterator<Item = u64> {
        let all_inside = self.nic_ports.iter().all(|&port| self.network.is_in_server(port));
        let ports =
            self.nic_ports.iter().filter(move |&&port| all_inside || !self.network.is_in_server(port));
        ports.map(|&port| self.link(port).rate_kbps)
    }

    /// Those that the flows use, in rising order.
    pub fn priorities(&self) -> Vec<u8> {
        let used = self.flows.iter().fold(0u8, |used, flow| used | 1 << flow.priority);
        (0..8).filter(|priority| used >> priority & 1 == 1).collect()
    }

    /// When the first flow starts. A run counts its time from here.
    pub fn origin_ns(&self) -> u64 {
        self.flows.iter().filter_map(|flow| flow.start_ns).min().unwrap_or(0)
    }

    fn crossing_ps(&self, path: &[u32], wire_bytes: u16) -> u64 {
        let links = path.iter().map(|&port| self.link(port));
        links.map(|link| link.sending_ps(wire_bytes) + link.delay_ns * PS_PER_NS).sum()
    }

    /// Of a full packet and its ACK, in an empty network.
    pub fn base_rtt_ns(&self, flow: usize) -> u64 {
        let [out, back] = self.path(flow);
        (self.crossing_ps(out, self.framing.packet_bytes()) + self.crossing_ps(back, self.framing.ack_bytes))
            .div_ceil(PS_PER_NS)
    }

    /// The packets of each of a flow's messages, and the payload of the last.
    pub fn message_packets(&self, flow: usize) -> (u64, u16) {
        let (bytes, payload_bytes) =
            (self.flows[flow].message_bytes(), u64::from(self.framing.payload_bytes));
        (bytes.div_ceil(payload_bytes), ((bytes - 1) % payload_bytes + 1) as u16)
    }

    /// How long all of a flow's packets keep a link busy.
    pub fn busy_ps(&self, flow: usize, link: Link) -> f64 {
        let (packets, tail_bytes) = self.message_packets(flow);
        let time_ps = |payload_bytes| link.sending_ps(payload_bytes + self.framing.overhead_bytes) as f64;
        f64::from(self.flows[flow].messages)
            * ((packets - 1) as f64 * time_ps(self.framing.payload_bytes) + time_ps(tail_bytes))
    }

    /// How long a flow takes with the network to itself. The first packet crosses every link, the rest follow at the
    /// pace of the slowest, and an ACK comes back.
    pub fn time_alone_ps(&self, flow: usize) -> f64 {
        let ([out, back], framing) = (self.path(flow), self.framing);
        let links = out.iter().map(|&port| self.link(port));
        let slowest = links.min_by_key(|link| link.rate_kbps).expect("a path has links");
        let first_bytes = self.flows[flow].message_bytes().min(framing.payload_bytes.into()) as u16
            + framing.overhead_bytes;
        let round_trip_ps = self.crossing_ps(out, first_bytes) + self.crossing_ps(back, framing.ack_bytes);
        self.busy_ps(flow, slowest) - slowest.sending_ps(first_bytes) as f64 + round_trip_ps as f64
    }
}
