//! Each host's core: its QPs, and what becomes of its rates, permits and CNPs.
//!
//! A core is touched only when it has an input or asked to be woken, since clocking the RTL is
//! what a run costs.

use super::events::{Event, Lane};
use super::feedback::Headers;
use super::flow::End;
use super::misses::Misses;
use super::packet::{CONTROL, Kind, Packet};
use super::spread::Blocks;
use super::{Fabric, PS_PER_NS};
use crate::driver::Level;
use crate::nic::{Effect, Nic, Output, RateChange};
use crate::scenario::Scenario;
use anyhow::{Result, ensure};
use rnic_cc::Build;

/// Most clocks carry no frame, so the narrow bus simulates faster.
const BUS_WIDTH: usize = 64;
/// The reserved bytes that a CNP has in place of a payload.
const CNP_PAYLOAD_BYTES: u16 = 16;

pub struct Host<N> {
    pub nic: N,
    first_qp: u32,
    /// The flow of each QP.
    flows: Vec<u32>,
    /// QPs whose flows have finished.
    spare: Vec<u32>,
    misses: Option<Box<Misses>>,
    blocks: Option<Box<Blocks>>,
    /// Those that have told it of more to come.
    pub arriving_flows: u64,
}

impl<N: Nic> Host<N> {
    /// `nic` makes a core of the least build that is sure to hold the flows.
    pub fn new(
        scenario: &Scenario,
        level: Option<Level>,
        node: usize,
        flows: usize,
        nic: impl FnOnce(Build) -> Result<N>,
    ) -> Result<Self> {
        let qps = (flows * scenario.spreading.qps_a_flow())
            .next_power_of_two()
            .clamp(Build::LEAST_QPS, Build::MOST_QPS);
        let blocks = scenario.tracked.then(|| Blocks::new(scenario, level, qps).map(Box::new)).transpose()?;
        let (nic, first_qp, misses) = match scenario.cache {
            Some(cache) => {
                let build = cache.build(flows)?;
                let mut nic = nic(build)?;
                nic.configure_cache(cache.settings)?;
                (nic, 0, Some(Box::new(Misses::new(build, cache.latency_ns))))
            }
            None => {
                let build = Build::new(qps, BUS_WIDTH)?;
                // More lanes give the same results.
                let mut nic =
                    nic(if scenario.programs.is_empty() { build } else { build.with_engine(1)? })?;
                scenario
                    .images(node)
                    .iter()
                    .zip(1..)
                    .try_for_each(|(image, program)| nic.load(program, image))?;
                // Clear of the management QPs, and at row 0 of every build.
                (nic, Build::MOST_QPS as u32, None)
            }
        };
        Ok(Self { nic, first_qp, flows: Vec::new(), spare: Vec::new(), misses, blocks, arriving_flows: 0 })
    }

    fn take_qp(&mut self, flow: usize, node: usize) -> Result<u32> {
        if let Some(qp) = self.spare.pop() {
            self.flows[(qp - self.first_qp) as usize] = flow as u32;
            return Ok(qp);
        }
        let most = if self.misses.is_some() { Build::MOST_CACHED_QPS } else { Build::MOST_QPS };
        ensure!(self.flows.len() < most, "flow {flow} finds all {most} QPs of host {node} in use");
        self.flows.push(flow as u32);
        Ok(self.first_qp + self.flows.len() as u32 - 1)
    }

    /// With the QP's row in them.
    pub fn blocks(&mut self, qp: u32) -> (u32, &mut Blocks) {
        (qp - self.first_qp, self.blocks.as_deref_mut().expect("the scenario is tracked"))
    }

    /// How long a miss holds back what the core has for this QP.
    #[inline]
    pub fn wait_ps(&self, now_ps: u64, qp: u32) -> u64 {
        self.misses.as_ref().map_or(0, |misses| misses.wait_ps(now_ps, qp))
    }
}

impl<N: Nic> Fabric<'_, N> {
    /// Brings a core up to the present, gives it an input, and acts on what it puts out.
    #[inline(always)]
    pub(super) fn with_core(&mut self, core: usize, input: impl FnOnce(&mut N) -> Result<()>) -> Result<()> {
        let nic = &mut self.hosts[core].nic;
        nic.advance(self.now_ps / PS_PER_NS)?;
        input(nic)?;
        self.serve(core);
        self.schedule_wake(core);
        Ok(())
    }

    /// Most wake-ups end in a packet, which moves the next one again.
    pub(super) fn wake(&mut self, core: usize) -> Result<()> {
        self.hosts[core].nic.advance(self.now_ps / PS_PER_NS)?;
        self.serve(core);
        self.use_free_ports()?;
        self.schedule_wake(core);
        Ok(())
    }

    #[inline(always)]
    fn schedule_wake(&mut self, core: usize) {
        self.events.set_wake(core, self.hosts[core].nic.next_wake_ns());
    }

    #[inline(always)]
    fn serve(&mut self, core: usize) {
        while let Some(output) = self.hosts[core].nic.next_output() {
            self.act_on(core, output);
        }
    }

    #[inline]
    fn act_on(&mut self, core: usize, Output { at_ns, qp, effect }: Output) {
        let host = &mut self.hosts[core];
        let (index, wait_ps) =
            (host.flows[(qp - host.first_qp) as usize] as usize, host.wait_ps(self.now_ps, qp));
        let flow = &mut self.flows[index];
        let sends = flow.src.core as usize == core && flow.open;
        match effect {
            Effect::Permit | Effect::Rate(_) if sends && flow.spread.is_some() => {
                self.steer_subflow(index, qp, at_ns, effect)
            }
            Effect::Permit if sends && wait_ps == 0 => self.permit(index),
            Effect::Permit if sends => {
                self.events.push(Lane::ANY, self.now_ps + wait_ps, Event::LatePermit(index as u32))
            }
            Effect::Rate(change) if sends => self.set_rate(index, at_ns, change),
            Effect::Cnp(frame) => {
                flow.cnp_frame = frame.into();
                self.totals.cnps_sent += 1;
                match wait_ps {
                    0 => self.send_cnp(index),
                    _ => self.events.push(Lane::ANY, self.now_ps + wait_ps, Event::LateCnp(index as u32)),
                }
            }
            Effect::Miss { woken } => {
                host.misses.iter_mut().for_each(|misses| misses.begin(self.now_ps, qp, woken))
            }
            Effect::Grant(bytes) if flow.open && !sends => {
                let acks = self.scenario.acks;
                match flow.spread.as_mut().and_then(|spread| spread.answer.as_mut()) {
                    Some(answer) => *answer = Some(bytes),
                    None => self.reply_with(index, Kind::Credit, bytes, acks.wire_bytes, acks.with_data),
                }
            }
            Effect::Rate(_) | Effect::Permit | Effect::Grant(_) => {}
        }
    }

    #[inline]
    pub(super) fn set_rate(&mut self, index: usize, at_ns: u64, change: RateChange) {
        let before = self.flows[index].rate.replace(change).map(|before| before.rate_kbps);
        self.rates.change(self.now_ps, index, before, Some(change.rate_kbps));
        self.history.note_change(at_ns, index, change);
    }

    #[inline]
    pub(super) fn permit(&mut self, index: usize) {
        self.flows[index].sender.has_permit = true;
        self.ask_for_turn(index);
    }

    pub(super) fn send_cnp(&mut self, index: usize) {
        let cnps = self.scenario.cnps;
        self.end_wait_for_cnp(index);
        if cnps.loss > 0.0 && self.losses.chance(cnps.loss) {
            self.totals.drops += 1;
            self.totals.cnps_lost += 1;
        } else if cnps.on_acks {
            self.flows[index].receiver.cnp_waits = true;
        } else {
            self.reply(index, Kind::Cnp, CNP_PAYLOAD_BYTES + self.scenario.overhead_bytes, cnps.with_data);
        }
    }

    pub(super) fn end_wait_for_cnp(&mut self, index: usize) {
        let wait_ps = self.flows[index].receiver.marked_ps.take().map(|marked_ps| self.now_ps - marked_ps);
        self.totals.longest_cnp_wait_ps = self.totals.longest_cnp_wait_ps.max(wait_ps);
    }

    /// Sends from the flow's receiver to its sender, ahead of the host's own data.
    #[inline]
    pub(super) fn reply(&mut self, index: usize, kind: Kind, wire_bytes: u16, with_data: bool) {
        self.reply_with(index, kind, self.flows[index].receiver.expected as u32, wire_bytes, with_data);
    }

    #[inline]
    pub(super) fn reply_with(
        &mut self,
        index: usize,
        kind: Kind,
        sequence: u32,
        wire_bytes: u16,
        with_data: bool,
    ) {
        let packet = self.flows[index].reply(index as u32, kind, sequence, wire_bytes, with_data);
        self.send_reply(self.scenario.paths[packet.step as usize] as usize, packet);
    }

    #[inline]
    pub(super) fn send_reply(&mut self, port: usize, packet: Packet) {
        self.ledger.enter(packet.wire_bytes);
        if self.ports[port].is_clear(self.now_ps, CONTROL) {
            self.send(port, packet);
        } else {
            self.ports[port].enqueue(CONTROL, packet);
            self.rouse(port);
        }
    }

    /// One in each of the flow's hosts.
    pub(super) fn take_qps(&mut self, index: usize) -> Result<[End; 2]> {
        let flow = &self.flows[index];
        let mut ends = [flow.src, flow.dst];
        for (end, node) in ends.iter_mut().zip([flow.plan.src, flow.plan.dst]) {
            end.qp = self.hosts[end.core as usize].take_qp(index, node)?;
        }
        Ok(ends)
    }

    pub(super) fn start_qps(&mut self, index: usize, ends: [End; 2]) -> Result<()> {
        for (core, connection) in self.flows[index].connections(ends, self.scenario.controlled) {
            if !self.scenario.programs.is_empty() {
                self.hosts[core].nic.choose_program(self.flows[index].plan.program)?;
            }
            self.with_core(core, |nic| nic.start(&connection))?;
        }
        Ok(())
    }

    pub(super) fn open(&mut self, index: usize) -> Result<()> {
        let ends = self.take_qps(index)?;
        let flow = &mut self.flows[index];
        [flow.src, flow.dst] = ends;
        flow.open = true;
        if flow.plan.program != 0 || self.scenario.trim_bytes.is_some() {
            flow.headers = Some(Box::new(Headers::new(flow)));
        }
        if self.scenario.tracked {
            self.open_spread(index)?;
        }
        self.start_qps(index, ends)
    }

    pub(super) fn close(&mut self, index: usize) -> Result<()> {
        let flow = &mut self.flows[index];
        flow.open = false;
        let (ends, spread) = ([flow.src, flow.dst], flow.spread.take());
        for end in ends.into_iter().chain(spread.iter().flat_map(|spread| spread.further_ends())) {
            self.with_core(end.core as usize, |nic| nic.reset(end.qp))?;
            self.hosts[end.core as usize].spare.push(end.qp);
        }
        self.end_wait_for_cnp(index);
        self.count_at_receiver(index, false);
        let flow = &mut self.flows[index];
        flow.headers = None;
        flow.completion_ps = Some(self.now_ps - (flow.plan.start_ns - self.scenario.origin_ns) * PS_PER_NS);
        flow.cnp_frame = Box::default();
        self.rates.change(self.now_ps, index, flow.rate.take().map(|change| change.rate_kbps), None);
        self.finished += 1;
        Ok(())
    }
}
