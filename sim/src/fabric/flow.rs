//! One transfer, and the connection that carries it.

use super::PS_PER_NS;
use super::feedback::{Headers, Interests};
use super::packet::{CONTROL, Kind, Packet};
use super::port::sending_ps;
use super::spread::Spread;
use crate::nic::{Connection, RateChange};
use crate::scenario::{FlowPlan, Scenario};
use std::net::{IpAddr, Ipv4Addr};

const ECT_0: u8 = 0b10;

/// One end of a flow.
#[derive(Clone, Copy, Debug, Default)]
pub struct End {
    pub core: u32,
    pub qp: u32,
}

/// Counts are of packets.
#[derive(Clone, Debug, Default)]
pub struct Sender {
    pub next: u64,
    pub acked: u64,
    /// Those from here on have no data yet.
    pub ready: u64,
    /// Those from here on have never been sent.
    pub fresh: u64,
    pub has_permit: bool,
    pub has_turn: bool,
    /// The last progress, or the start of the wait for an ACK.
    pub waits_since_ps: u64,
    /// Timeouts since the last progress.
    pub timeouts: u8,
    pub timer_runs: bool,
}

impl Sender {
    #[inline]
    pub fn take_next(&mut self) -> u64 {
        self.next += 1;
        self.fresh = self.fresh.max(self.next);
        self.next - 1
    }
}

#[derive(Clone, Debug, Default)]
pub struct Receiver {
    pub expected: u64,
    /// One NAK is sent for a gap.
    pub nak_sent: bool,
    /// The next ACK carries a CNP.
    pub cnp_waits: bool,
    /// The oldest mark that no CNP has followed.
    pub marked_ps: Option<u64>,
    /// The next ACK tells the sender's program of a mark.
    pub echoes: bool,
    /// A gap below this needs no NAK, as the sender has heard of it.
    pub trimmed_below: u64,
}

#[derive(Clone, Debug)]
pub struct Flow {
    pub plan: FlowPlan,
    /// From the start until the sender has the last ACK.
    pub(super) open: bool,
    pub(super) class: u8,
    pub(super) interests: Interests,
    /// While the flow is open, if it has a program or can be trimmed.
    pub(super) headers: Option<Box<Headers>>,
    /// While the flow is open, if the scenario is tracked.
    pub(super) spread: Option<Box<Spread>>,
    pub(super) src: End,
    pub(super) dst: End,
    pub(super) sender: Sender,
    pub(super) receiver: Receiver,
    pub(super) packets: u64,
    pub(super) message_packets: u64,
    /// The payload of a message's last packet.
    tail_bytes: u16,
    /// With those sent again.
    pub sent_packets: u64,
    pub delivered_bytes: u64,
    /// How long the flow was open.
    pub completion_ps: Option<u64>,
    /// The same with the network to itself.
    pub alone_ps: f64,
    /// The link into its receiver, and how long it keeps that busy.
    pub last_port: u32,
    pub service_ns: u64,
    /// Marked packets that reached the receiver.
    pub marks: u64,
    /// CNPs that reached the sender.
    pub cnps: u64,
    /// The latest, while the flow is open.
    pub(super) rate: Option<RateChange>,
    /// The bytes of the flow's CNPs, if the core builds them. They are all the same.
    pub(super) cnp_frame: Box<[u8]>,
}

impl Flow {
    pub(super) fn new(plan: FlowPlan, [src, dst]: [u32; 2], scenario: &Scenario) -> Self {
        let (message_bytes, payload_bytes) = (plan.bytes / u64::from(plan.messages), scenario.payload_bytes);
        let message_packets = message_bytes.div_ceil(payload_bytes.into());
        let mut flow = Self {
            plan,
            open: false,
            interests: Interests::of(plan.program, scenario),
            headers: None,
            spread: None,
            class: 1 + scenario.priorities.partition_point(|&priority| priority < plan.priority) as u8,
            src: End { core: src, qp: 0 },
            dst: End { core: dst, qp: 0 },
            sender: Sender {
                ready: if plan.poster.is_some() { 0 } else { message_packets },
                ..Sender::default()
            },
            receiver: Receiver::default(),
            packets: message_packets * u64::from(plan.messages),
            message_packets,
            tail_bytes: (message_bytes - (message_packets - 1) * u64::from(payload_bytes)) as u16,
            sent_packets: 0,
            delivered_bytes: 0,
            completion_ps: None,
            alone_ps: 0.0,
            last_port: scenario.path(&plan).0[usize::from(plan.hops) - 1],
            service_ns: 0,
            marks: 0,
            cnps: 0,
            rate: None,
            cnp_frame: Box::default(),
        };
        flow.alone_ps = flow.time_alone_ps(scenario);
        let rate_kbps = scenario.network.wires[flow.last_port as usize].link.rate_kbps;
        flow.service_ns = (flow.wire_bytes_of(flow.packets, scenario) as f64 * 8e6 / rate_kbps as f64) as u64;
        flow
    }

    /// Whether a message ends after this many packets.
    #[inline]
    pub(super) fn ends_message(&self, packets: u64) -> bool {
        packets == self.packets || (self.plan.messages > 1 && packets.is_multiple_of(self.message_packets))
    }

    pub(super) fn wire_bytes(&self, sequence: u64, scenario: &Scenario) -> u16 {
        let payload_bytes =
            if self.ends_message(sequence + 1) { self.tail_bytes } else { scenario.payload_bytes };
        payload_bytes + scenario.overhead_bytes
    }

    /// Of the first packets together.
    #[inline]
    pub(super) fn wire_bytes_of(&self, packets: u64, scenario: &Scenario) -> u64 {
        let tails = if packets < self.message_packets { 0 } else { packets / self.message_packets };
        packets * u64::from(scenario.payload_bytes + scenario.overhead_bytes)
            - tails * u64::from(scenario.payload_bytes - self.tail_bytes)
    }

    /// Packets that were sent more than once, counted each time.
    pub fn resent_packets(&self) -> u64 {
        self.sent_packets - self.sender.fresh
    }

    /// The sender's connection and the receiver's, each with its core.
    pub(super) fn connections(&self, [src, dst]: [End; 2], controlled: bool) -> [(usize, Connection); 2] {
        let (src, dst) = ((self.plan.src, src), (self.plan.dst, dst));
        // NICs take the priority from the top bits of the DSCP: 26 is the usual class of RoCE data.
        let traffic_class = (self.plan.priority * 8 + 2) << 2 | if controlled { ECT_0 } else { 0 };
        [(src, dst), (dst, src)].map(|((host, own), (peer, other))| {
            let connection = Connection {
                qp: own.qp,
                peer_qp: other.qp,
                traffic_class,
                pkey: 0xFFFF,
                local_mac: mac(host),
                peer_mac: mac(peer),
                local_ip: IpAddr::V4(address(host)),
                peer_ip: IpAddr::V4(address(peer)),
                tags: Vec::new(),
            };
            (own.core as usize, connection)
        })
    }

    /// A packet from the receiver of this flow, whose number is `flow`, to its sender.
    #[inline]
    pub(super) fn reply(
        &self,
        flow: u32,
        kind: Kind,
        sequence: u32,
        wire_bytes: u16,
        with_data: bool,
    ) -> Packet {
        let step = self.plan.first_step + u32::from(self.plan.hops);
        Packet { sequence, flow, step, wire_bytes, kind, class: if with_data { self.class } else { CONTROL } }
    }

    pub fn slowdown(&self) -> Option<f64> {
        self.completion_ps.map(|completion_ps| (completion_ps as f64 / self.alone_ps).max(1.0))
    }

    /// Store and forward: the first packet crosses every link, the rest follow at the pace of the
    /// slowest, and an ACK comes back.
    fn time_alone_ps(&self, scenario: &Scenario) -> f64 {
        let (out, back) = scenario.path(&self.plan);
        let link = |&port: &u32| scenario.network.wires[port as usize].link;
        let crossing_ps = |path: &[u32], wire_bytes| -> u64 {
            path.iter().map(link).map(|link| sending_ps(link, wire_bytes) + link.delay_ns * PS_PER_NS).sum()
        };
        let slowest = out.iter().map(link).min_by_key(|link| link.rate_kbps).expect("a path has links");
        let time_ps = |payload_bytes| sending_ps(slowest, payload_bytes + scenario.overhead_bytes) as f64;
        let (first_bytes, tails) = (self.wire_bytes(0, scenario), u64::from(self.plan.messages));
        let all_ps = (self.packets - tails) as f64 * time_ps(scenario.payload_bytes)
            + tails as f64 * time_ps(self.tail_bytes);
        let round_trip_ps = crossing_ps(out, first_bytes) + crossing_ps(back, scenario.acks.wire_bytes);
        all_ps - sending_ps(slowest, first_bytes) as f64 + round_trip_ps as f64
    }
}

fn address(host: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(0x0A00_0001 + host as u32)
}

fn mac(host: usize) -> [u8; 6] {
    let [a, b, c, d] = address(host).octets();
    [0x02, 0x00, a, b, c, d]
}
