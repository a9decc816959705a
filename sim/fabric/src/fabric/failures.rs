//! Links that fail or slow down, routes that converge, and the PFC watchdog.

use super::receivers::Receiver;
use super::{Fabric, PortKind};
use crate::events::{Event, Lane};
use crate::failure::{Action, Failures};
use crate::packet::{Kind, Packet, UNPLANNED};
use crate::routing::ShortestPaths;
use crate::stats::PfcFrame;
use crate::topology::Link;
use crate::{MAX_HOPS, PS_PER_NS};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// An event of a run with failures.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// That of this place in the list happens.
    Apply(u32),
    /// The routes learn of it.
    Converge(u32),
    /// The slow receiver behind this port may have room again.
    Drain(u32),
    /// This queue may have been paused for too long.
    Watchdog(u32, u8),
}

/// What has failed so far.
#[derive(Default)]
pub struct Health {
    pub failures: Failures,
    /// The events and convergences that have yet to come.
    pub pending: usize,
    /// By port, the event that took it down. Empty in a run without events.
    down_by: Vec<Option<u32>>,
    /// By port, as the routes know it.
    avoided: Vec<bool>,
    /// By flow, once routes have changed: whether its planned path is avoided, and its way back.
    off_plan: Vec<[bool; 2]>,
    /// The paths of the flows that have left their planned ones.
    pub new_paths: BTreeMap<usize, Vec<u32>>,
    /// The full-rate kind of each port that has been slowed.
    own_kinds: HashMap<u32, u32>,
    /// By the port that leads to each.
    pub(super) receivers: BTreeMap<u32, Receiver>,
    /// The queues whose pause the watchdog has broken.
    tripped: BTreeSet<(u32, u8)>,
}

impl Fabric<'_> {
    pub(crate) fn plan_failures(&mut self, failures: Failures) {
        for ((at_ns, _), number) in failures.events.iter().zip(0..) {
            self.events.push(Lane::ANY, at_ns * PS_PER_NS, Event::Change(Change::Apply(number)));
        }
        let ports = if failures.events.is_empty() { 0 } else { self.ports.len() };
        self.has_extras |= !failures.events.is_empty() || failures.watchdog_ns.is_some();
        self.health = Health {
            pending: failures.events.len(),
            down_by: vec![None; ports],
            avoided: vec![false; ports],
            failures,
            ..Health::default()
        };
    }

    pub(crate) fn change(&mut self, change: Change) {
        match change {
            Change::Apply(number) => self.apply(number),
            Change::Converge(number) => self.converge(number),
            Change::Drain(port) => self.drain(port),
            Change::Watchdog(port, class) => self.check_pause(port, class),
        }
    }

    fn apply(&mut self, number: u32) {
        let action = self.health.failures.events[number as usize].1.clone();
        let both = |links: &[u32]| links.iter().flat_map(|&port| [port, port ^ 1]).collect::<Vec<_>>();
        match &action {
            Action::Down(links) => {
                both(links).into_iter().for_each(|port| self.health.down_by[port as usize] = Some(number))
            }
            Action::Up(links) => both(links).into_iter().for_each(|port| {
                self.health.down_by[port as usize] = None;
                self.set_rate(port, u64::MAX);
            }),
            Action::Slow(links, rate_kbps) => {
                both(links).into_iter().for_each(|port| self.set_rate(port, *rate_kbps))
            }
            &Action::SlowReceiver(host, rate_kbps) => {
                self.change_receiver(host, |own| own.rate_kbps = Some(rate_kbps))
            }
            &Action::Storm(host) => self.change_receiver(host, |own| own.storm = Some(number)),
            &Action::Recover(host) => {
                self.change_receiver(host, |own| (own.rate_kbps, own.storm) = (None, None))
            }
        }
        match (action, self.health.failures.convergence_ns * PS_PER_NS) {
            (Action::Down(_) | Action::Up(_), 0) => self.converge(number),
            (Action::Down(_) | Action::Up(_), wait_ps) => {
                self.events.push(Lane::ANY, self.now_ps + wait_ps, Event::Change(Change::Converge(number)))
            }
            _ => self.health.pending -= 1,
        }
        self.note_progress();
    }

    /// At most the link's own. Its marking stays as it was.
    fn set_rate(&mut self, port: u32, rate_kbps: u64) {
        let kind = &mut self.ports[port as usize].kind;
        *kind = *self.health.own_kinds.entry(port).or_insert(*kind);
        let own = &self.kinds[*kind as usize];
        if rate_kbps < own.link.rate_kbps {
            let (link, framing) = (Link { rate_kbps, ..own.link }, self.plan.framing());
            let usual_bytes = [framing.packet_bytes(), framing.ack_bytes];
            let mut slow =
                PortKind::new(link, own.ecn, self.switching.whole_ns, usual_bytes, &mut self.events);
            slow.credit_lane = own.credit_lane;
            *kind = self.kinds.len() as u32;
            self.kinds.push(slow);
        }
    }

    /// A flow whose planned path still works keeps it, as with resilient hashing.
    fn converge(&mut self, number: u32) {
        let (plan, health) = (self.plan, &mut self.health);
        health.pending -= 1;
        let action = &health.failures.events[number as usize].1;
        if let Action::Down(links) | Action::Up(links) = action {
            for port in links.iter().flat_map(|&port| [port, port ^ 1]) {
                health.avoided[port as usize] = matches!(action, Action::Down(_));
            }
        }
        self.routing.avoid(plan.network(), &health.avoided);
        if let Some((_, shortest)) = &mut self.adaptive {
            *shortest = ShortestPaths::avoiding(plan.network(), &health.avoided);
        }
        let is_avoided = |path: &[u32]| path.iter().any(|&port| health.avoided[port as usize]);
        health.off_plan = (0..plan.flows().len()).map(|flow| plan.path(flow).map(is_avoided)).collect();
        for flow in 0..plan.flows().len() {
            if self.stats.flows[flow].completion_ps.is_none() {
                match self.new_path(flow, false) {
                    Some(path) => self.health.new_paths.insert(flow, path),
                    None => self.health.new_paths.remove(&flow),
                };
            }
        }
        self.note_progress();
    }

    /// If the flow's data or replies have left their planned path, and have another.
    fn new_path(&mut self, flow: usize, reply: bool) -> Option<Vec<u32>> {
        self.health.off_plan.get(flow).filter(|ways| ways[usize::from(reply)])?;
        let (network, header) = (self.plan.network(), self.packet(flow, reply));
        let mut path = vec![header.port];
        loop {
            let node = network.wires[*path.last()? as usize].to;
            if !network.is_switch[node] || path.len() > MAX_HOPS {
                return (node == usize::from(header.dst)).then_some(path);
            }
            path.push(self.routing.next_port(network, node, header.address())?);
        }
    }

    /// A host's packet is about to leave. Switches route it, if its planned path is avoided.
    pub(super) fn leave_dead_path(&self, packet: &mut Packet) {
        let ways = self.health.off_plan.get(packet.flow as usize);
        if ways.is_some_and(|ways| ways[usize::from(packet.kind != Kind::Data)]) && !packet.is_pfc() {
            packet.step = UNPLANNED;
        }
    }

    /// Whether routes may be missing.
    pub(super) fn has_converged(&self) -> bool {
        !self.health.off_plan.is_empty()
    }

    /// Whether a port throws away what it would send in this class.
    pub(super) fn is_dead(&self, port: usize, class: u8) -> bool {
        self.health.down_by.get(port).is_some_and(Option::is_some)
            || self.health.tripped.contains(&(port as u32, class))
    }

    /// A pause or a resume has reached a port.
    pub(super) fn take_pfc(&mut self, port: u32, class: u8, pauses: bool) {
        if self.switching.logs_pfc {
            self.stats.history.pfc_frames.push(PfcFrame { at_ps: self.now_ps, port, pause: pauses });
        }
        if !pauses && self.health.tripped.remove(&(port, class)) {
            return;
        }
        self.stop(port as usize, class, pauses);
        if let Some(wait_ns) = self.health.failures.watchdog_ns
            && pauses
            && self.ports[port as usize].from_switch
        {
            let lane = self.lane(wait_ns * PS_PER_NS);
            self.events.push(
                lane,
                self.now_ps + wait_ns * PS_PER_NS,
                Event::Change(Change::Watchdog(port, class)),
            );
        }
    }

    fn check_pause(&mut self, port: u32, class: u8) {
        let paused_ps = self.now_ps - self.stops[self.queues.index(port as usize, class)].stopped_ps;
        if self.ports[port as usize].stopped >> class & 1 == 1
            && self.health.failures.watchdog_ns.is_some_and(|wait_ns| paused_ps >= wait_ns * PS_PER_NS)
        {
            self.health.tripped.insert((port, class));
            self.stats.totals.watchdog_trips += 1;
            self.stop(port as usize, class, false);
        }
    }

    /// The event that keeps a flow from going on, if one does.
    pub(crate) fn obstacle(&mut self, flow: usize) -> Option<u32> {
        if self.health.down_by.is_empty() {
            return None;
        }
        let planned = self.plan.path(flow);
        let [out, back] =
            [0, 1].map(|way| self.new_path(flow, way == 1).unwrap_or_else(|| planned[way].to_vec()));
        let down = out.iter().chain(&back).find_map(|&port| self.health.down_by[port as usize]);
        let class = self.packet(flow, false).class;
        let storm = out.iter().find_map(|&port| {
            let root = *self.pause_chain(port, class).last()?;
            self.health.receivers.get(&root)?.storm
        });
        down.or(storm)
    }
}
