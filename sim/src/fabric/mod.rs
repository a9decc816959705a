//! A packet-level, discrete-event network with a congestion-control core in every host.
//!
//! Switches store and forward, mark as packets leave, and never run out of buffer. A run depends
//! on its scenario alone.

mod events;
mod flow;
mod history;
mod host;
mod ledger;
mod marker;
mod port;
#[cfg(test)]
mod tests;
mod topology;
mod window;

use crate::nic::{MarkCounts, Nic, Output};
use crate::scenario::Scenario;
use anyhow::{Result, ensure};
use events::{Event, EventQueue};
pub use flow::Flow;
pub use history::{CloseUp, History};
use host::{FIRST_QP, Host};
use ledger::Ledger;
use marker::Marker;
use port::{Kind, Packet};
use rnic_cc::Build;
use std::collections::BTreeMap;
use topology::Topology;
pub use window::Settled;
use window::Window;

/// The network keeps picoseconds, so that short packets on fast links add up. Cores see nanoseconds.
pub const PS_PER_NS: u64 = 1_000;
/// Bounds the memory of a run whose queues only grow.
const MOST_PACKETS_UNDERWAY: u64 = 16_000_000;
/// Most clocks carry no frame, so the narrow bus simulates faster.
const BUS_WIDTH: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub cnps_sent: u64,
    pub reorder_depth_packets: u64,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub end_ps: u64,
    pub flows: Vec<Flow>,
    pub totals: Totals,
    pub marks: MarkCounts,
    /// `None` if there was no time in which every flow was active.
    pub settled: Option<Settled>,
    pub history: History,
}

pub struct Fabric<'a, N> {
    scenario: &'a Scenario,
    now_ps: u64,
    events: EventQueue,
    topology: Topology,
    marker: Marker,
    hosts: Vec<Host<N>>,
    flows: Vec<Flow>,
    started: usize,
    finished: usize,
    /// The frames of the CNPs underway, by sequence number.
    cnp_frames: BTreeMap<u64, Vec<u8>>,
    outputs: Vec<Output>,
    ledger: Ledger,
    totals: Totals,
    history: History,
    window: Option<Window>,
    settled: Option<Settled>,
}

impl<'a, N: Nic> Fabric<'a, N> {
    /// `nic` makes the core of each host, given the least build that holds its QPs.
    pub fn new(scenario: &'a Scenario, mut nic: impl FnMut(usize, Build) -> Result<N>) -> Result<Self> {
        let topology = Topology::star(scenario.hosts, scenario.link);
        let mut flows_of_host = vec![Vec::new(); scenario.hosts];
        let mut flows = Vec::new();
        for (index, &plan) in scenario.flows.iter().enumerate() {
            let qps = [plan.src, plan.dst].map(|host| {
                flows_of_host[host].push(index as u32);
                FIRST_QP + flows_of_host[host].len() as u32 - 1
            });
            flows.push(Flow::new(plan, qps, scenario, &topology));
        }
        let hosts = flows_of_host.into_iter().enumerate().map(|(host, flows)| {
            let build = Build::new(flows.len().next_power_of_two().max(Build::LEAST_QPS), BUS_WIDTH)?;
            Ok(Host::new(nic(host, build)?, flows))
        });
        Ok(Self {
            scenario,
            now_ps: 0,
            events: EventQueue::new(topology.hosts, topology.ports.len()),
            topology,
            marker: Marker::new(scenario.ecn, scenario.seed),
            hosts: hosts.collect::<Result<_>>()?,
            flows,
            started: 0,
            finished: 0,
            cnp_frames: BTreeMap::new(),
            outputs: Vec::new(),
            ledger: Ledger::default(),
            totals: Totals::default(),
            history: History::default(),
            window: None,
            settled: None,
        })
    }

    /// Runs until every flow has finished or the duration is over. `progress` is told the share done.
    pub fn run(mut self, mut progress: impl FnMut(f64)) -> Result<Outcome> {
        let limit_ps = self.scenario.duration_ns * PS_PER_NS;
        self.schedule_start();
        self.events.schedule(Event::Sample, Some(0));
        while self.finished < self.flows.len() {
            let Some((at_ps, event)) = self.events.pop().filter(|&(at_ps, _)| at_ps <= limit_ps) else {
                self.now_ps = limit_ps;
                break;
            };
            self.now_ps = at_ps;
            match event {
                Event::Wake(host) => self.wake(host as usize)?,
                Event::Start => self.start_flow()?,
                Event::Free(port) => self.free(port as usize)?,
                Event::Arrive(port) => self.arrive(port as usize)?,
                Event::Checkpoint => self.checkpoint(),
                Event::Sample => {
                    self.sample()?;
                    progress(self.delivered_share().max(at_ps as f64 / limit_ps as f64));
                }
            }
        }
        self.conclude()
    }

    fn schedule_start(&mut self) {
        let start_ns = self.flows.get(self.started).map(|flow| flow.plan.start_ns);
        self.events.schedule(Event::Start, start_ns.map(|start_ns| start_ns * PS_PER_NS));
    }

    fn start_flow(&mut self) -> Result<()> {
        self.open(self.started)?;
        self.started += 1;
        self.schedule_start();
        if self.started == self.flows.len() && self.finished == 0 {
            self.window = Some(Window::open(self.now_ps, &self.flows, &self.topology));
            self.checkpoint();
        }
        Ok(())
    }

    fn send(&mut self, index: usize, packet: Packet) {
        let port = &mut self.topology.ports[index];
        self.events.schedule(Event::Free(index as u32), Some(port.send(self.now_ps, packet)));
        self.events.schedule(Event::Arrive(index as u32), port.next_arrival_ps());
    }

    fn free(&mut self, port: usize) -> Result<()> {
        self.topology.ports[port].sending = false;
        if port < self.topology.hosts {
            return self.serve(port);
        }
        self.forward(port);
        Ok(())
    }

    fn arrive(&mut self, index: usize) -> Result<()> {
        let port = &mut self.topology.ports[index];
        let (node, packet) = (port.to, port.take_arrival());
        self.events.schedule(Event::Arrive(index as u32), port.next_arrival_ps());
        if node < self.topology.hosts {
            return self.receive(node, packet);
        }
        let plan = self.flows[packet.flow as usize].plan;
        let egress = self.topology.route(node, if packet.kind == Kind::Cnp { plan.src } else { plan.dst });
        self.topology.ports[egress].enqueue(packet);
        self.forward(egress);
        self.history.note_queue(self.topology.ports[egress].queued_bytes());
        Ok(())
    }

    /// Sends a switch port's next packet, if the port is free.
    fn forward(&mut self, index: usize) {
        let port = &mut self.topology.ports[index];
        if !port.sending
            && let Some(mut packet) = port.dequeue()
        {
            if packet.kind == Kind::Data && self.scenario.controlled && self.marker.marks(port.queued_bytes())
            {
                packet.kind = Kind::Marked;
            }
            self.send(index, packet);
        }
    }

    fn checkpoint(&mut self) {
        let window = self.window.as_mut();
        let next_ps = window.map(|window| window.checkpoint(self.now_ps, &self.flows, &self.topology));
        self.events.schedule(Event::Checkpoint, next_ps);
    }

    fn end_window(&mut self) {
        if let Some(window) = self.window.take() {
            self.settled = window.close(self.now_ps, &self.flows, &self.topology);
        }
    }

    fn sample(&mut self) -> Result<()> {
        ensure!(
            self.ledger.packets <= MOST_PACKETS_UNDERWAY,
            "more than {MOST_PACKETS_UNDERWAY} packets are in the network: lower traffic.bytes or duration"
        );
        let queue_bytes = self.topology.deepest_switch_queue_bytes();
        let next_ns = self.history.sample(self.now_ps / PS_PER_NS, queue_bytes, &self.flows);
        self.events.schedule(Event::Sample, Some(next_ns * PS_PER_NS));
        Ok(())
    }

    fn delivered_share(&self) -> f64 {
        let sum = |bytes: fn(&Flow) -> u64| self.flows.iter().map(bytes).sum::<u64>() as f64;
        sum(|flow| flow.delivered_bytes) / sum(|flow| flow.plan.bytes)
    }

    fn conclude(mut self) -> Result<Outcome> {
        self.end_window();
        self.ledger.check(self.topology.ports.iter().flat_map(|port| port.packets()))?;
        let cores = self.hosts.iter_mut().map(|host| host.nic.mark_counts()).collect::<Result<Vec<_>>>()?;
        let delivered = self.flows.iter().map(|flow| flow.marks).sum();
        Ok(Outcome {
            end_ps: self.now_ps,
            marks: ledger::check_marks(&cores, delivered, self.totals.cnps_sent)?,
            flows: self.flows,
            totals: self.totals,
            settled: self.settled,
            history: self.history,
        })
    }
}
