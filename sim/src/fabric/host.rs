//! Each host's core: its QPs, and what becomes of its rates, permits and CNPs.
//!
//! A core is touched only when it has an input or asked to be woken, since clocking the RTL is
//! what a run costs.

use super::packet::{CONTROL, Kind, Packet};
use super::{Fabric, PS_PER_NS};
use crate::nic::{Effect, Nic, Output};
use anyhow::{Result, ensure};
use rnic_cc::Build;

/// A host numbers its QPs from here: clear of the management QPs, and at row 0 of every build.
const FIRST_QP: u32 = Build::MOST_QPS as u32;
/// The reserved bytes that a CNP has in place of a payload.
const CNP_PAYLOAD_BYTES: u16 = 16;

pub struct Host<N> {
    pub nic: N,
    /// The flow of each QP.
    flows: Vec<u32>,
    /// QPs whose flows have finished.
    spare: Vec<u32>,
}

impl<N> Host<N> {
    pub fn new(nic: N) -> Self {
        Self { nic, flows: Vec::new(), spare: Vec::new() }
    }

    fn take_qp(&mut self, flow: usize, node: usize) -> Result<u32> {
        if let Some(qp) = self.spare.pop() {
            self.flows[(qp - FIRST_QP) as usize] = flow as u32;
            return Ok(qp);
        }
        let most = Build::MOST_QPS;
        ensure!(self.flows.len() < most, "flow {flow} finds all {most} QPs of host {node} in use");
        self.flows.push(flow as u32);
        Ok(FIRST_QP + self.flows.len() as u32 - 1)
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
        let index = self.hosts[core].flows[(qp - FIRST_QP) as usize] as usize;
        let flow = &mut self.flows[index];
        let sends = flow.src.core as usize == core;
        match effect {
            Effect::Permit if sends => {
                flow.sender.has_permit = true;
                self.ask_for_turn(index);
            }
            Effect::Rate(change) if sends => {
                let before = flow.rate.replace(change).map(|before| before.rate_kbps);
                self.rates.change(self.now_ps, index, before, Some(change.rate_kbps));
                self.history.note_change(at_ns, index, change);
            }
            Effect::Cnp(frame) => {
                flow.cnp_frame = frame.into();
                self.send_cnp(index);
            }
            Effect::Rate(_) | Effect::Permit => {}
        }
    }

    fn send_cnp(&mut self, index: usize) {
        let cnps = self.scenario.cnps;
        self.totals.cnps_sent += 1;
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
        let flow = &self.flows[index];
        let step = flow.plan.first_step + u32::from(flow.plan.hops);
        let port = self.scenario.paths[step as usize];
        let class = if with_data { flow.class } else { CONTROL };
        let sequence = flow.receiver.expected as u32;
        let packet = Packet { sequence, flow: index as u32, step, wire_bytes, kind, class };
        let port = port as usize;
        self.ledger.enter(wire_bytes);
        if self.ports[port].is_clear(self.now_ps, CONTROL) {
            self.send(port, packet);
        } else {
            self.ports[port].enqueue(CONTROL, packet);
            self.rouse(port);
        }
    }

    pub(super) fn open(&mut self, index: usize) -> Result<()> {
        let flow = &mut self.flows[index];
        for (end, node) in [(&mut flow.src, flow.plan.src), (&mut flow.dst, flow.plan.dst)] {
            end.qp = self.hosts[end.core as usize].take_qp(index, node)?;
        }
        flow.open = true;
        for (core, connection) in flow.ends(self.scenario.controlled) {
            self.with_core(core, |nic| nic.start(&connection))?;
        }
        Ok(())
    }

    pub(super) fn close(&mut self, index: usize) -> Result<()> {
        self.flows[index].open = false;
        for end in [self.flows[index].src, self.flows[index].dst] {
            self.with_core(end.core as usize, |nic| nic.reset(end.qp))?;
            self.hosts[end.core as usize].spare.push(end.qp);
        }
        self.end_wait_for_cnp(index);
        let flow = &mut self.flows[index];
        flow.completion_ps = Some(self.now_ps - (flow.plan.start_ns - self.scenario.origin_ns) * PS_PER_NS);
        flow.cnp_frame = Box::default();
        self.rates.change(self.now_ps, index, flow.rate.take().map(|change| change.rate_kbps), None);
        self.finished += 1;
        Ok(())
    }
}
