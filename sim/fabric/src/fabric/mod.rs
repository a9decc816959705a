//! The links and switches of a run, as a transport sees them.

mod deadlock;
mod failures;
mod marker;
mod pauses;
mod port;
mod receivers;
mod switch;

use crate::events::{Event, EventQueue, Holds, Lane, Ticket};
use crate::flow_control::FlowControl;
use crate::packet::{CONTROL, Extensions, Kind, Packet};
use crate::random::{Purpose, Random};
use crate::routing::{Adaptive, Routing, ShortestPaths};
use crate::stats::{PortCounts, Statistics};
use crate::workload::Milestone;
use crate::{PS_PER_NS, Plan, Tap, Timer};
use anyhow::{Result, ensure};
pub(crate) use failures::Change;
use failures::Health;
pub use marker::{Ecn, Marking};
use port::{Port, PortKind, Queues};
use std::collections::HashMap;

/// What switches do to packets.
#[derive(Clone, Debug)]
pub struct Switching {
    /// `None` if they mark nothing.
    pub marking: Option<Marking>,
    /// A data packet that finds this much in its queue is cut to its header.
    pub trim_bytes: Option<u64>,
    /// Telemetry rounds its counts down to multiples of this power of two.
    pub telemetry_step_bytes: u64,
    /// What each stamp of telemetry adds to its packet, and to the ACK that carries it back.
    pub stamp_bytes: u16,
    /// Whether the time to send a packet is cut down to whole nanoseconds, as in ns-3.
    pub whole_ns: bool,
    /// Whether the outcome lists every PFC frame.
    pub logs_pfc: bool,
}

impl Switching {
    /// Later switches add no stamp.
    pub const MAX_STAMPS: usize = 8;
}

impl Default for Switching {
    fn default() -> Self {
        let marking = Some(Marking::default());
        Self {
            marking,
            trim_bytes: None,
            telemetry_step_bytes: 1,
            stamp_bytes: 0,
            whole_ns: false,
            logs_pfc: false,
        }
    }
}

/// What the present event has left to do.
#[derive(Clone, Copy)]
pub(crate) enum PortRequest {
    /// A port is free, and has packets.
    Transmit(u32),
    /// A port is free, and this flow alone waits for it.
    Turn { port: u32, flow: u32 },
}

/// When a queue was last stopped and last let go.
#[derive(Clone, Copy, Default)]
struct Stops {
    stopped_ps: u64,
    resumed_ps: Option<u64>,
    /// The port of the next switch for which the latest pause was sent.
    waits_for: Option<u32>,
}

/// The network of a run in progress. A [`Transport`](crate::Transport) sends through it, and reports to it.
pub struct Fabric<'a> {
    /// The network and the flows.
    pub plan: &'a Plan,
    /// The forwarding tables.
    pub routing: Box<dyn Routing + 'a>,
    /// The further headers of the packets.
    pub extensions: Extensions,
    /// What is known of the run so far.
    pub stats: Statistics,
    pub(crate) now_ps: u64,
    pub(crate) events: EventQueue,
    pub(crate) requests: Vec<PortRequest>,
    pub(crate) milestones: Vec<(u32, Milestone)>,
    /// When something was last delivered or acknowledged.
    pub(crate) progress_ps: u64,
    /// What has been put into the network, and neither taken out nor dropped.
    pub(crate) packets_underway: u64,
    pub(crate) flow_control: Box<dyn FlowControl + 'a>,
    pub(crate) health: Health,
    tap: Option<Tap<'a>>,
    ports: Vec<Port>,
    kinds: Vec<PortKind>,
    queues: Queues,
    /// By queue.
    stops: Vec<Stops>,
    /// By port, once any packet has asked for telemetry.
    sent_bytes: Vec<u64>,
    adaptive: Option<(Box<dyn Adaptive + 'a>, ShortestPaths)>,
    switching: Switching,
    priorities: Vec<u8>,
    /// Virtual lanes, if ports need credits.
    lanes: Option<usize>,
    /// A bit for each class that the buffers may drop.
    lossy_classes: u32,
    victims_mark: bool,
    /// The flow control has to hear of each packet that waits.
    counts_buffers: bool,
    /// Some packets need more than their time on a link: credits, telemetry, a tap or a chance of loss.
    has_extras: bool,
    /// ACKs are so much smaller than data that they cannot queue up by themselves.
    batches_idle_acks: bool,
    /// By NIC, of the batch that it is filling.
    idle_ack_bytes: Vec<u32>,
    marking: Random,
    pub(crate) losses: Random,
}

impl<'a> Fabric<'a> {
    pub(crate) fn new(
        plan: &'a Plan,
        routing: Box<dyn Routing + 'a>,
        adaptive: Option<Box<dyn Adaptive + 'a>>,
        flow_control: Box<dyn FlowControl + 'a>,
        switching: Switching,
        stats: Statistics,
        seed: u64,
    ) -> Self {
        let (network, priorities, lanes) = (plan.network(), plan.priorities(), flow_control.credited_lanes());
        let classes = 1 + priorities.len() * lanes.unwrap_or(1).min(2);
        let drops = |class: &u8| flow_control.drops_above_bytes(*class).is_some();
        let mut fabric = Self {
            plan,
            routing,
            extensions: Extensions::default(),
            stats,
            now_ps: 0,
            events: EventQueue::new(network.wires.len()),
            requests: Vec::new(),
            milestones: Vec::new(),
            progress_ps: 0,
            packets_underway: 0,
            ports: Vec::with_capacity(network.wires.len()),
            health: Health::default(),
            tap: None,
            kinds: Vec::new(),
            queues: Queues::new(network.wires.len(), classes),
            stops: vec![Stops::default(); network.wires.len() * classes],
            sent_bytes: Vec::new(),
            adaptive: adaptive.map(|adaptive| (adaptive, ShortestPaths::new(network))),
            lossy_classes: (1..classes as u8).filter(drops).map(|class| 1 << class).sum(),
            counts_buffers: !flow_control.is_bottomless(),
            victims_mark: switching.marking.as_ref().is_none_or(|marking| marking.victims),
            has_extras: lanes.is_some() || network.wires.iter().any(|wire| wire.link.loss > 0.0),
            batches_idle_acks: 8 * u32::from(plan.framing().ack_bytes)
                <= plan.framing().packet_bytes().into(),
            idle_ack_bytes: vec![0; plan.nic_ports().len()],
            marking: Random::new(seed, Purpose::Marking),
            losses: Random::new(seed, Purpose::Loss),
            flow_control,
            switching,
            priorities,
            lanes,
        };
        fabric.add_ports();
        fabric.find_ways_of_idle_acks();
        fabric
    }

    fn add_ports(&mut self) {
        let (network, framing, mut known) = (self.plan.network(), self.plan.framing(), HashMap::new());
        for (wire, port) in network.wires.iter().zip(0..) {
            let (link, to_switch) = (wire.link, network.is_switch[wire.to]);
            let marking = self.switching.marking.as_ref();
            let marking =
                marking.filter(|marking| (marking.last_hop || to_switch) && !network.is_in_server(port));
            let key = (link.rate_kbps, link.delay_ns, link.loss.to_bits(), marking.is_some());
            let kind = *known.entry(key).or_insert_with(|| {
                let ecn = marking.map_or(Ecn::NEVER, |marking| marking.at(link.rate_kbps));
                let usual_bytes = [framing.packet_bytes(), framing.ack_bytes];
                let mut kind =
                    PortKind::new(link, ecn, self.switching.whole_ns, usual_bytes, &mut self.events);
                if self.lanes.is_some() {
                    kind.credit_lane = self.events.lane(kind.delay_ps, Holds::Events);
                }
                self.kinds.push(kind);
                self.kinds.len() as u32 - 1
            });
            self.ports.push(Port {
                free_ps: 0,
                busy_ps: 0,
                queued_bytes: 0,
                peak_queue_bytes: 0,
                ticket: Ticket::NONE,
                kind,
                to: wire.to as u32,
                nic: 0,
                backlog: 0,
                stopped: 0,
                overtaking_bytes: 0,
                turn: 0,
                from_switch: network.is_switch[wire.from],
                to_switch,
                forwards_idle_acks: false,
                sent_data: false,
                armed: false,
                scheduled: false,
                wakes_nic: false,
            });
        }
        self.plan.nic_ports().iter().zip(0..).for_each(|(&port, nic)| self.ports[port as usize].nic = nic);
    }

    /// An idle ACK goes only as far as it can be in something's way: to the last link of its path that carries
    /// data, or on which ACKs could queue up.
    fn find_ways_of_idle_acks(&mut self) {
        let (plan, mut contended) = (self.plan, vec![!self.batches_idle_acks; self.ports.len()]);
        let paths = (0..plan.flows().len()).map(|flow| plan.path(flow));
        paths.clone().flat_map(|[out, _]| out).for_each(|&port| contended[port as usize] = true);
        for [_, back] in paths {
            let slower = |port: u32| plan.link(port).rate_kbps < plan.link(back[0]).rate_kbps;
            let last = back.iter().rposition(|&port| contended[port as usize] || slower(port)).unwrap_or(0);
            back[..last].iter().for_each(|&port| self.ports[port as usize].forwards_idle_acks = true);
        }
    }

    /// The time since the first flow's start.
    #[inline]
    pub fn now_ps(&self) -> u64 {
        self.now_ps
    }

    /// What switches do to packets.
    pub fn switching(&self) -> &Switching {
        &self.switching
    }

    /// Whether data or ACKs can be lost or trimmed.
    pub fn is_lossy(&self) -> bool {
        self.lossy_classes != 0
            || self.switching.trim_bytes.is_some()
            || self.health.failures.lose_packets()
            || self.kinds.iter().any(|kind| kind.link.loss > 0.0)
    }

    /// Whether switches may send the packets of one address different ways.
    pub fn is_adaptive(&self) -> bool {
        self.adaptive.is_some()
    }

    /// From now on ports count the bytes that they send, for packets with [`TELEMETRY`](crate::packet::Flags::TELEMETRY).
    pub fn start_telemetry(&mut self) {
        self.sent_bytes.resize(self.ports.len(), 0);
        self.has_extras = true;
    }

    /// A header for the flow's data, or for its replies, on their planned path and in the class of the flow's
    /// priority. Its size is for the caller to set.
    pub fn packet(&self, flow: usize, reply: bool) -> Packet {
        let (own, step) = (&self.plan.flows()[flow], self.plan.route(flow).first_steps[usize::from(reply)]);
        let class = 1 + self.priorities.partition_point(|&priority| priority < own.priority) as u8;
        let (kind, src, dst) =
            if reply { (Kind::Ack, own.dst, own.src) } else { (Kind::Data, own.src, own.dst) };
        Packet {
            flow: flow as u32,
            step,
            port: self.plan.steps[step as usize],
            src: src as u16,
            dst: dst as u16,
            entropy: self.routing.shortest(own.udp_ports[0]),
            ..Packet::blank(kind, class)
        }
    }

    /// Gives the flow of this data header a place in its NIC's queue, for one call of
    /// [`take_turn`](crate::Transport::take_turn).
    #[inline(always)]
    pub fn request_turn(&mut self, &Packet { flow, port, class, .. }: &Packet) {
        if self.ports[port as usize].is_clear(self.now_ps, class) {
            self.ports[port as usize].scheduled = true;
            self.requests.push(PortRequest::Turn { port, flow });
        } else {
            self.enqueue(port as usize, class, Packet { flow, ..Packet::blank(Kind::Turn, class) });
        }
    }

    /// Sends a data packet, during its flow's turn.
    #[inline(always)]
    pub fn send_data(&mut self, mut packet: Packet) {
        debug_assert!(self.ports[packet.port as usize].free_ps <= self.now_ps, "it is not the flow's turn");
        if self.adaptive.is_some() {
            packet.steer(packet.entropy);
        }
        self.packets_underway += 1;
        self.send(packet.port as usize, &packet);
    }

    /// Sends any other packet, ahead of its NIC's data.
    ///
    /// A NIC's [idle ACKs](Kind::IdleAck) that would cross switches go in batches of one full packet's bytes, each
    /// on the path of the ACK that fills it. The links carry the same bytes, with a fraction of the events.
    #[inline(always)]
    pub fn send_control(&mut self, mut packet: Packet) {
        let port = &self.ports[packet.port as usize];
        if (packet.kind == Kind::IdleAck) & port.forwards_idle_acks & self.batches_idle_acks {
            let (owed_bytes, full_bytes) =
                (&mut self.idle_ack_bytes[port.nic as usize], self.plan.framing().packet_bytes());
            *owed_bytes += u32::from(packet.wire_bytes);
            let Some(left_bytes) = owed_bytes.checked_sub(full_bytes.into()) else {
                return self.extensions.remove(packet.extension);
            };
            (*owed_bytes, packet.wire_bytes) = (left_bytes, full_bytes);
        }
        self.packets_underway += 1;
        match self.ports[packet.port as usize].is_clear(self.now_ps, CONTROL) {
            true => self.send(packet.port as usize, &packet),
            false => self.enqueue(packet.port as usize, CONTROL, packet),
        }
    }

    /// A faster way than [`Lane::ANY`] for timers that all have this delay.
    pub fn lane(&mut self, delay_ps: u64) -> Lane {
        self.events.lane(delay_ps, Holds::Events)
    }

    /// Timers cannot be moved or cancelled. The delay is that of the lane.
    #[inline]
    pub fn set_timer(&mut self, lane: Lane, delay_ps: u64, timer: Timer) {
        self.events.push(lane, self.now_ps + delay_ps, Event::Timer(timer));
    }

    /// Moves or cancels a NIC's one wake-up. While the NIC is sending a data packet it can put nothing out, so it
    /// is woken no sooner than that has left.
    #[inline(always)]
    pub fn set_wake(&mut self, nic: usize, at_ns: Option<u64>) {
        let index = self.plan.nic_ports()[nic] as usize;
        let port = &mut self.ports[index];
        let sending = port.sent_data && port.free_ps > self.now_ps;
        port.wakes_nic = sending && at_ns.is_some_and(|at_ns| at_ns * PS_PER_NS <= port.free_ps);
        let at_ns = at_ns.filter(|_| !port.wakes_nic);
        if port.wakes_nic {
            self.arm(index);
        }
        self.events.set_wake(nic, at_ns);
    }

    /// More of a flow's payload is its receiver's, in order.
    #[inline(always)]
    pub fn deliver(&mut self, flow: usize, bytes: u64) {
        self.stats.delivered_bytes[flow] += bytes;
        self.stats.totals.delivered_bytes += bytes;
        self.note_progress();
    }

    /// Something else has happened that shows that the run has not stalled, such as an ACK of new data.
    #[inline(always)]
    pub fn note_progress(&mut self) {
        self.progress_ps = self.now_ps;
    }

    /// The flow's next message has reached a milestone.
    pub fn reach(&mut self, flow: usize, milestone: Milestone) {
        self.milestones.push((flow as u32, milestone));
    }

    /// Of any switch port.
    pub fn deepest_queue_bytes(&self) -> u64 {
        self.ports.iter().map(|port| port.queued_bytes * u64::from(port.from_switch)).max().unwrap_or(0)
    }

    /// How long a port has spent sending so far.
    pub fn busy_ps(&self, port: u32) -> u64 {
        let port = &self.ports[port as usize];
        port.busy_ps.saturating_sub(port.free_ps.saturating_sub(self.now_ps))
    }

    /// So far.
    pub fn port_counts(&self, port: u32) -> PortCounts {
        let (own, counts) = (&self.ports[port as usize], self.stats.ports[port as usize]);
        let stopped = (0..self.queues.classes as u8).filter(|class| own.stopped >> class & 1 == 1);
        let stopped_ps = stopped.map(|class| self.stops[self.queues.index(port as usize, class)].stopped_ps);
        PortCounts {
            busy_ps: self.busy_ps(port),
            queue_bytes: own.queued_bytes * u64::from(own.from_switch),
            peak_queue_bytes: own.peak_queue_bytes.into(),
            paused_ps: counts.paused_ps + stopped_ps.map(|at_ps| self.now_ps - at_ps).sum::<u64>(),
            ..counts
        }
    }

    /// Counts each switch port's queue for this long, and gives the deepest.
    pub(crate) fn sample_queues(&mut self, elapsed_ns: u64) -> u64 {
        let ports = self.ports.iter().zip(&mut self.stats.ports);
        let waiting = ports.filter(|(port, _)| port.from_switch && port.queued_bytes > 0);
        waiting.fold(0, |deepest_bytes, (port, counts)| {
            counts.queue_byte_ns += port.queued_bytes as f64 * elapsed_ns as f64;
            deepest_bytes.max(port.queued_bytes)
        })
    }

    pub(crate) fn set_tap(&mut self, tap: Option<Tap<'a>>) {
        self.has_extras |= tap.is_some();
        self.tap = tap;
    }

    /// The most bytes that a queue holds before it drops, if any does.
    pub(crate) fn longest_lossy_queue_bytes(&self) -> Option<u64> {
        (1..self.queues.classes as u8).filter_map(|class| self.flow_control.drops_above_bytes(class)).max()
    }

    /// Fails unless every packet that was sent is delivered, dropped, queued or on a wire.
    pub(crate) fn audit(&self) -> Result<()> {
        let classes = self.queues.classes;
        let queued =
            |port: usize| (0..classes).flat_map(move |class| self.queues.packets(port * classes + class));
        let all = || (0..self.ports.len()).flat_map(queued).chain(self.events.packets());
        let (found, owed) =
            (all().filter(|packet| packet.kind != Kind::Turn).count() as u64, self.packets_underway);
        ensure!(
            found == owed,
            "packets were not conserved: {owed} are undelivered, but {found} are in the network"
        );
        let (found, owed) =
            (all().filter(|packet| packet.extension.is_some()).count(), self.extensions.in_use());
        ensure!(found == owed, "{owed} header extensions are in use, but {found} packets have one");
        let counted =
            (0..self.ports.len()).filter(|&port| self.counts_buffers && self.ports[port].from_switch);
        self.flow_control.audit(&mut counted.flat_map(queued))
    }
}
