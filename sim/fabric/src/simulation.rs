//! A run from its start to its end.

use crate::events::{Event, Holds, Lane};
use crate::fabric::PortRequest;
use crate::failure::{Action, Failures};
use crate::flow_control::{BufferSettings, FlowControl, SharedBuffer};
use crate::packet::{Flags, Packet};
use crate::routing::{Adaptive, Routing};
use crate::stats::{FlowResult, History, PauseTree, PortCounts, Settled, Statistics, Totals, Window};
use crate::watchdog::Watchdog;
use crate::workload::{Milestone, Triggers, Workload};
use crate::{Fabric, PS_PER_NS, Plan, Switching, Transport};
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, HashMap, VecDeque};

/// Bounds the memory of a run with vast buffers or long links.
pub(crate) const MAX_PACKETS_UNDERWAY: u64 = 16_000_000;
/// In a network of more ports than this, what a packet needs is fetched this many packets ahead.
const CACHED_PORTS: usize = 1_024;
const LOOKAHEAD: usize = 8;
const SAMPLES_PER_WATCH: u64 = 16;
const MAX_DURATION_NS: u64 = 1_000_000_000_000;

/// What a run takes besides its plan and its transport.
pub struct Parts<'a> {
    /// The tables with which the plan was made.
    pub routing: Box<dyn Routing + 'a>,
    /// Overrides the tables for data on shortest paths.
    pub adaptive: Option<Box<dyn Adaptive + 'a>>,
    /// The switches' buffers.
    pub flow_control: Box<dyn FlowControl + 'a>,
    /// Marking, trimming and telemetry.
    pub switching: Switching,
    /// Releases the flows that wait for others.
    pub workload: Box<dyn Workload + 'a>,
    /// The run ends after this long, which is at most 1,000 s.
    pub duration_ns: u64,
    /// Of marks and losses.
    pub seed: u64,
    /// What goes wrong, and when.
    pub failures: Failures,
    /// The ports whose counts are in each sample.
    pub sampled_ports: Vec<u32>,
    /// Sees the packets of some ports.
    pub tap: Option<Tap<'a>>,
}

/// Sees each packet as it starts on one of some ports, and changes nothing.
pub struct Tap<'a> {
    /// A few.
    pub ports: Vec<u32>,
    /// It is given the time, the port and the packet.
    #[expect(clippy::type_complexity)]
    pub see: Box<dyn FnMut(u64, u32, &Packet) + 'a>,
}

impl<'a> Parts<'a> {
    /// Ethernet with PFC and ECN, for 10 s at most, and no flow that waits for another.
    pub fn new(plan: &Plan, routing: impl Routing + 'a) -> Result<Self> {
        Ok(Self {
            routing: Box::new(routing),
            adaptive: None,
            flow_control: Box::new(SharedBuffer::new(plan, BufferSettings::default())?),
            switching: Switching::default(),
            workload: Box::new(Triggers::default()),
            duration_ns: 10_000_000_000,
            seed: 1,
            failures: Failures::default(),
            sampled_ports: Vec::new(),
            tap: None,
        })
    }
}

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// Every flow has finished.
    Finished,
    /// The duration is over, or the remaining flows start after it.
    OutOfTime,
    /// Each of these switches is stopped by the next, and the last by the first.
    Deadlock(Vec<usize>),
    /// Nothing moves.
    Stall {
        /// When something was last delivered or acknowledged.
        since_ps: u64,
    },
    /// Links are busy, but with next to nothing of use.
    Collapse {
        /// The counts are from this time on.
        since_ps: u64,
        /// Packets that were sent again.
        resent_packets: u64,
        /// Payload that reached the receivers.
        delivered_bytes: u64,
    },
    /// All that was released has finished, and the workload releases no more.
    Unreleased {
        /// The first of the flows that still wait.
        flow: usize,
    },
}

/// The results of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Why it ended.
    pub ending: Ending,
    /// When it ended.
    pub end_ps: u64,
    /// In the order of the plan.
    pub flows: Vec<FlowResult>,
    /// Counts over the whole network.
    pub totals: Totals,
    /// The share of the whole run in which the links into the receivers were sending.
    pub utilization: Option<f64>,
    /// `None` unless every flow was active at once, for long enough to measure.
    pub settled: Option<Settled>,
    /// From the start of the last flow until none was allowed over twice its share, if that came before any ended.
    pub time_to_fair_ps: Option<u64>,
    /// Samples over time.
    pub history: History,
    /// By port.
    pub ports: Vec<PortCounts>,
    /// By the port at the root of each.
    pub pause_trees: BTreeMap<u32, PauseTree>,
    /// By flow, the last path of each that a failure moved off its planned one.
    pub new_paths: BTreeMap<usize, Vec<u32>>,
}

/// How far a flow's messages have got.
#[derive(Clone, Copy, Default)]
struct Messages {
    released: u32,
    delivered: u32,
    acknowledged: u32,
}

/// A plan that is ready to run.
pub struct Simulation<'a, T> {
    fabric: Fabric<'a>,
    transport: T,
    workload: Box<dyn Workload + 'a>,
    watchdog: Watchdog,
    origin_ns: u64,
    duration_ns: u64,
    /// Flows that have yet to reach their own start, the next one last.
    timetable: Vec<u32>,
    messages: Vec<Messages>,
    /// When the unfinished messages were released, of each flow that has none ready at its start.
    released_ps: HashMap<u32, VecDeque<u64>>,
    released: Vec<u32>,
    /// Of open flows: released, and not yet acknowledged.
    pending_messages: u64,
    started: usize,
    finished: usize,
    samples: u64,
    sampled_ps: u64,
    sampled_ports: Vec<u32>,
    /// Of the latest event that was made for the workload.
    release_ps: Option<u64>,
    window: Option<Window>,
    settled: Option<Settled>,
}

impl<'a, T: Transport> Simulation<'a, T> {
    /// Fails if the plan has no flows, or a setting is out of range.
    pub fn new(plan: &'a Plan, parts: Parts<'a>, mut transport: T) -> Result<Self> {
        let Parts {
            routing,
            adaptive,
            flow_control,
            switching,
            workload,
            duration_ns,
            seed,
            failures,
            sampled_ports,
            tap,
        } = parts;
        let (flows, framing) = (plan.flows(), plan.framing());
        ensure!(!flows.is_empty(), "the plan has no flows");
        ensure!(duration_ns <= MAX_DURATION_NS, "a run lasts 1,000 s at most");
        ensure!(plan.network().wires.iter().all(|wire| wire.link.rate_kbps > 0), "a link has no rate");
        ensure!(switching.telemetry_step_bytes.is_power_of_two(), "the step of telemetry is no power of two");
        let sizes = [framing.payload_bytes, framing.overhead_bytes, framing.ack_bytes].map(u32::from);
        ensure!(
            sizes[0] > 0
                && sizes.iter().sum::<u32>() + 8 * u32::from(switching.stamp_bytes) <= u16::MAX.into(),
            "a packet has a payload, and is below 64 KiB"
        );
        let is_port = |port: &u32| (*port as usize) < plan.network().wires.len();
        let is_host = |node: usize| plan.network().is_switch.get(node) == Some(&false);
        ensure!(sampled_ports.iter().all(is_port), "a sampled port does not exist");
        for (at_ns, action) in &failures.events {
            let valid = match action {
                Action::Down(links) | Action::Up(links) => links.iter().all(is_port),
                Action::Slow(links, rate_kbps) => links.iter().all(is_port) && *rate_kbps > 0,
                &Action::SlowReceiver(host, rate_kbps) => is_host(host) && rate_kbps > 0,
                &Action::Storm(host) | &Action::Recover(host) => is_host(host),
            };
            ensure!(valid && *at_ns <= 2 * MAX_DURATION_NS, "{action:?} cannot happen at {at_ns} ns");
        }
        let mut timetable: Vec<_> =
            (0..flows.len() as u32).filter(|&flow| flows[flow as usize].start_ns.is_some()).collect();
        timetable.sort_by_key(|&flow| flows[flow as usize].start_ns);
        timetable.reverse();
        let stats = Statistics::new(plan, duration_ns);
        let mut fabric = Fabric::new(plan, routing, adaptive, flow_control, switching, stats, seed);
        fabric.plan_failures(failures);
        fabric.set_tap(tap);
        transport.start(&mut fabric)?;
        Ok(Self {
            watchdog: Watchdog::new(&fabric, transport.longest_wait_ps(&fabric)),
            fabric,
            transport,
            workload,
            origin_ns: plan.origin_ns(),
            duration_ns,
            timetable,
            messages: vec![Messages::default(); flows.len()],
            released_ps: HashMap::new(),
            released: Vec::new(),
            pending_messages: 0,
            started: 0,
            finished: 0,
            samples: 0,
            sampled_ps: 0,
            sampled_ports,
            release_ps: None,
            window: None,
            settled: None,
        })
    }

    /// Runs until every flow has finished, the duration is over, or no flow can go on. `progress` is told the share done.
    pub fn run(self, mut progress: impl FnMut(f64)) -> Result<Outcome> {
        self.run_with(&mut progress, &mut |_, _| Ok(None))
    }

    /// Lets `observe` see the network and change the transport at the start. It gives the time until its next
    /// turn, or `None` to end the run.
    pub fn run_observed(
        mut self,
        mut observe: impl FnMut(&Fabric, &mut T) -> Result<Option<u64>>,
    ) -> Result<Outcome> {
        self.fabric.events.push(Lane::ANY, 0, Event::Observe);
        self.run_with(&mut |_| (), &mut observe)
    }

    fn run_with(
        mut self,
        progress: &mut dyn FnMut(f64),
        observe: &mut dyn FnMut(&Fabric, &mut T) -> Result<Option<u64>>,
    ) -> Result<Outcome> {
        let (limit_ps, flows) = (self.duration_ns * PS_PER_NS, self.fabric.plan.flows());
        let all_bytes: f64 = flows.iter().map(|flow| flow.bytes as f64).sum();
        self.fabric.events.push(Lane::ANY, 0, Event::Start);
        self.fabric.events.push(Lane::ANY, 0, Event::Sample);
        let ending = loop {
            match self.run_packets(limit_ps)? {
                None if self.finished == flows.len() => break Ending::Finished,
                None => {
                    self.fabric.now_ps = limit_ps;
                    break self.fabric.deadlock(limit_ps).map_or(Ending::OutOfTime, Ending::Deadlock);
                }
                Some(Event::Start) => self.start_flows()?,
                Some(Event::Release) => {
                    self.workload.advance(self.fabric.now_ps, &mut self.released);
                    self.release()?;
                    self.fabric.requests.reverse();
                }
                Some(Event::Change(change)) => self.fabric.change(change),
                Some(Event::Checkpoint) => self.checkpoint(),
                Some(Event::Observe) => match observe(&self.fabric, &mut self.transport)? {
                    Some(wait_ps) => {
                        self.fabric.events.push(Lane::ANY, self.fabric.now_ps + wait_ps, Event::Observe)
                    }
                    None => break Ending::OutOfTime,
                },
                Some(_) => {
                    self.sample()?;
                    if self.samples.is_multiple_of(SAMPLES_PER_WATCH) {
                        let delivered = self.fabric.stats.totals.delivered_bytes as f64 / all_bytes;
                        progress(delivered.max(self.fabric.now_ps as f64 / limit_ps as f64));
                        if let Some(ending) = self.watch() {
                            break ending;
                        }
                    }
                }
            }
        };
        self.conclude(ending)
    }

    /// Deals with the frequent events, and returns the first other one. `None` if the flows or the time are over.
    #[inline(never)]
    fn run_packets(&mut self, limit_ps: u64) -> Result<Option<Event>> {
        let prefetches = self.fabric.plan.network().wires.len() > CACHED_PORTS;
        self.serve_requests()?;
        loop {
            let (at_ps, lane) = self.fabric.events.peek();
            if at_ps > limit_ps {
                return Ok(None);
            }
            // A core may ask to be woken in the nanosecond that has begun.
            self.fabric.now_ps = self.fabric.now_ps.max(at_ps);
            match self.fabric.events.holds(lane) {
                Holds::Packets => {
                    if prefetches && let Some(packet) = self.fabric.events.packet_ahead(lane, LOOKAHEAD) {
                        match packet.flags.has(Flags::LAST_LINK) {
                            true => self.transport.expect(packet),
                            false => self.fabric.prefetch(packet.next_port),
                        }
                    }
                    if prefetches
                        && let Some(packet) = self.fabric.events.packet_ahead(lane, LOOKAHEAD / 2)
                        && packet.flags.has(Flags::LAST_LINK)
                    {
                        self.transport.expect_soon(packet);
                    }
                    let packet = self.fabric.events.pop_packet(lane);
                    self.arrive(packet)?;
                }
                Holds::Tickets => {
                    let (port, next) = self.fabric.events.pop_port(lane);
                    if let Some(next) = next.filter(|_| prefetches) {
                        self.fabric.prefetch(next);
                    }
                    self.free(port)?;
                }
                Holds::Events => match self.fabric.events.pop(lane) {
                    Event::Arrive(packet) => self.arrive_irregular(packet)?,
                    Event::Free(port) => self.free_irregular(port)?,
                    Event::Wake(nic) => self.wake(nic as usize, None)?,
                    Event::Credits { port, class, wire_bytes } => {
                        self.fabric.take_credits(port, class, wire_bytes)
                    }
                    Event::Timer(timer) => self.transport.expire(&mut self.fabric, timer)?,
                    event => return Ok(Some(event)),
                },
            }
            if !(self.fabric.requests.is_empty() & self.fabric.milestones.is_empty()) {
                self.serve_requests()?;
                if self.finished == self.messages.len() {
                    return Ok(None);
                }
            }
        }
    }

    #[inline(always)]
    fn arrive(&mut self, mut packet: Packet) -> Result<()> {
        if self.fabric.arrive(&mut packet)? {
            self.transport.receive(&mut self.fabric, packet)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn free(&mut self, port: u32) -> Result<()> {
        match self.fabric.free(port as usize) {
            (Some(nic), transmits) => self.wake(nic, transmits.then_some(port)),
            (None, true) => self.transmit(port),
            (None, false) => Ok(()),
        }
    }

    // These two keep a second copy of the code out of the loop.
    #[inline(never)]
    fn arrive_irregular(&mut self, packet: Packet) -> Result<()> {
        self.arrive(packet)
    }

    #[inline(never)]
    fn free_irregular(&mut self, port: u32) -> Result<()> {
        self.free(port)
    }

    /// Most wake-ups end in a packet, which moves the next one again.
    #[inline(never)]
    fn wake(&mut self, nic: usize, free_port: Option<u32>) -> Result<()> {
        self.transport.wake(&mut self.fabric, nic)?;
        self.fabric.requests.extend(free_port.map(PortRequest::Transmit));
        self.use_free_ports()?;
        let at_ns = self.transport.next_wake_ns(nic);
        self.fabric.set_wake(nic, at_ns);
        Ok(())
    }

    #[inline(always)]
    fn transmit(&mut self, port: u32) -> Result<()> {
        self.fabric.transmit(port as usize).map_or(Ok(()), |flow| self.give_turn(port, flow))
    }

    #[inline(never)]
    fn give_turn(&mut self, port: u32, flow: u32) -> Result<()> {
        self.fabric.unschedule(port as usize);
        self.transport.take_turn(&mut self.fabric, flow as usize)?;
        self.fabric.end_turn(port as usize);
        Ok(())
    }

    #[inline(never)]
    fn use_free_ports(&mut self) -> Result<()> {
        while let Some(request) = self.fabric.requests.pop() {
            match request {
                PortRequest::Turn { port, flow } => self.give_turn(port, flow)?,
                PortRequest::Transmit(port) => self.transmit(port)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn serve_requests(&mut self) -> Result<()> {
        loop {
            while !self.fabric.milestones.is_empty() {
                self.workload.advance(self.fabric.now_ps, &mut self.released);
                let mut milestones = std::mem::take(&mut self.fabric.milestones);
                for (flow, milestone) in milestones.drain(..) {
                    self.note(flow, milestone);
                    self.workload.reached(flow, milestone, &mut self.released);
                }
                self.fabric.milestones = milestones;
                self.release()?;
            }
            self.use_free_ports()?;
            if self.fabric.milestones.is_empty() {
                return Ok(());
            }
        }
    }

    fn note(&mut self, flow: u32, milestone: Milestone) {
        let (index, now_ps) = (flow as usize, self.fabric.now_ps);
        let (messages, all) = (&mut self.messages[index], self.fabric.plan.flows()[index].messages);
        if milestone == Milestone::Delivered {
            messages.delivered += 1;
            if messages.delivered == all {
                self.fabric.stats.flows[index].arrived_ps = Some(now_ps);
                self.end_window();
            }
            return;
        }
        messages.acknowledged += 1;
        self.pending_messages -= 1;
        let result = &mut self.fabric.stats.flows[index];
        let released_ps = self.released_ps.get_mut(&flow).and_then(VecDeque::pop_front);
        result.messages_ps.extend(released_ps.map(|released_ps| now_ps - released_ps));
        if messages.acknowledged == all {
            result.completion_ps = result.start_ps.map(|start_ps| now_ps - start_ps);
            self.released_ps.remove(&flow);
            self.fabric.stats.end_rate(now_ps, index);
            self.finished += 1;
        }
    }

    /// Posts the messages that the workload has released.
    fn release(&mut self) -> Result<()> {
        let next_ps = self.workload.next_release_ps();
        if std::mem::replace(&mut self.release_ps, next_ps) != next_ps
            && let Some(at_ps) = next_ps
        {
            self.fabric.events.push(Lane::ANY, at_ps.max(self.fabric.now_ps), Event::Release);
        }
        let mut released = std::mem::take(&mut self.released);
        for flow in released.drain(..) {
            let index = flow as usize;
            ensure!(
                index < self.messages.len(),
                "the workload released flow {flow}, which the plan does not have"
            );
            let own = self.fabric.plan.flows()[index];
            if self.messages[index].released == own.messages {
                continue;
            }
            self.messages[index].released += 1;
            if own.start_ns.is_some() && own.ready_messages == 0 {
                self.released_ps.entry(flow).or_default().push_back(self.fabric.now_ps);
            }
            if self.fabric.stats.flows[index].start_ps.is_some() {
                self.post(index);
            } else if own.start_ns.is_none() {
                self.open(index)?;
            }
        }
        self.released = released;
        Ok(())
    }

    fn post(&mut self, flow: usize) {
        if self.pending_messages == 0 {
            self.fabric.note_progress();
        }
        self.pending_messages += 1;
        self.transport.post(&mut self.fabric, flow);
    }

    fn open(&mut self, flow: usize) -> Result<()> {
        self.fabric.stats.flows[flow].start_ps = Some(self.fabric.now_ps);
        self.transport.open(&mut self.fabric, flow)?;
        (0..self.messages[flow].released).for_each(|_| self.post(flow));
        self.fabric.note_progress();
        self.started += 1;
        if self.started == self.messages.len() && self.finished == 0 {
            let flows = self.fabric.plan.flows().iter().zip(&self.messages);
            if flows.into_iter().all(|(flow, messages)| messages.delivered < flow.messages) {
                self.fabric.stats.watch_fairness(self.fabric.now_ps, self.fabric.plan);
                self.window = Some(Window::open(&self.fabric));
                self.checkpoint();
            }
        }
        Ok(())
    }

    /// When the next flow reaches its own start, if that is within the duration.
    fn next_start_ps(&self) -> Option<u64> {
        let start_ns = self.fabric.plan.flows()[*self.timetable.last()? as usize].start_ns? - self.origin_ns;
        (start_ns <= self.duration_ns).then(|| start_ns * PS_PER_NS)
    }

    fn start_flows(&mut self) -> Result<()> {
        while self.next_start_ps() == Some(self.fabric.now_ps)
            && let Some(flow) = self.timetable.pop()
        {
            let (own, messages) =
                (&self.fabric.plan.flows()[flow as usize], &mut self.messages[flow as usize]);
            messages.released = messages.released.saturating_add(own.ready_messages).min(own.messages);
            self.open(flow as usize)?;
        }
        if self.fabric.now_ps == 0 {
            self.workload.begin(&mut self.released);
            self.release()?;
        }
        // Flows that start together send in the order of the plan.
        self.fabric.requests.reverse();
        if let Some(at_ps) = self.next_start_ps() {
            self.fabric.events.push(Lane::ANY, at_ps, Event::Start);
        }
        Ok(())
    }

    fn checkpoint(&mut self) {
        if let Some(window) = &mut self.window {
            let next_ps = window.checkpoint(&self.fabric);
            self.fabric.events.push(Lane::ANY, next_ps, Event::Checkpoint);
        }
    }

    fn end_window(&mut self) {
        if let Some(window) = self.window.take() {
            self.settled = window.close(&self.fabric);
        }
    }

    fn sample(&mut self) -> Result<()> {
        ensure!(
            self.fabric.packets_underway <= MAX_PACKETS_UNDERWAY,
            "more than {MAX_PACKETS_UNDERWAY} packets are in the network: lower switch.buffer or link.delay"
        );
        let now_ps = self.fabric.now_ps;
        let queue_bytes =
            self.fabric.sample_queues((now_ps - std::mem::replace(&mut self.sampled_ps, now_ps)) / PS_PER_NS);
        let ports = self.sampled_ports.iter().map(|&port| self.fabric.port_counts(port)).collect();
        let next_ns = self.fabric.stats.sample(now_ps, queue_bytes, self.started - self.finished, ports);
        self.fabric.events.push(Lane::ANY, next_ns * PS_PER_NS, Event::Sample);
        self.samples += 1;
        Ok(())
    }

    fn watch(&mut self) -> Option<Ending> {
        let idle = self.pending_messages == 0;
        self.watchdog.look(&self.fabric, idle || self.fabric.health.pending > 0).or_else(|| {
            let flow =
                || self.fabric.stats.flows.iter().position(|flow| flow.completion_ps.is_none()).unwrap_or(0);
            let ending = || {
                if self.timetable.is_empty() {
                    Ending::Unreleased { flow: flow() }
                } else {
                    Ending::OutOfTime
                }
            };
            (idle && self.next_start_ps().or(self.release_ps).is_none()).then(ending)
        })
    }

    fn conclude(mut self, ending: Ending) -> Result<Outcome> {
        self.end_window();
        self.transport.finish(&mut self.fabric)?;
        self.fabric.audit()?;
        let (utilization, end_ps) =
            (Window::open(&self.fabric).utilization_so_far(&self.fabric), self.fabric.now_ps);
        let time_to_fair_ps = self.fabric.stats.time_to_fair_ps();
        for flow in 0..self.messages.len() {
            let FlowResult { start_ps, completion_ps, .. } = self.fabric.stats.flows[flow];
            if start_ps.is_some() && completion_ps.is_none() {
                self.fabric.stats.flows[flow].cut_off_by = self.fabric.obstacle(flow);
            }
        }
        let ports =
            (0..self.fabric.stats.ports.len() as u32).map(|port| self.fabric.port_counts(port)).collect();
        let Statistics { mut flows, delivered_bytes, totals, history, pause_trees, .. } = self.fabric.stats;
        for (index, (flow, delivered_bytes)) in flows.iter_mut().zip(delivered_bytes).enumerate() {
            let bytes = self.fabric.plan.flows()[index].bytes;
            ensure!(
                delivered_bytes <= bytes && (delivered_bytes == bytes || flow.completion_ps.is_none()),
                "bytes were not conserved: flow {index} delivered {delivered_bytes} of its {bytes}"
            );
            (flow.delivered_bytes, flow.alone_ps) = (delivered_bytes, self.fabric.plan.time_alone_ps(index));
        }
        Ok(Outcome {
            ending,
            end_ps,
            flows,
            totals,
            utilization,
            settled: self.settled,
            time_to_fair_ps,
            history,
            ports,
            pause_trees,
            new_paths: self.fabric.health.new_paths,
        })
    }
}
