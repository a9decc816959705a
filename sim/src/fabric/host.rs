//! Hosts: each sends one packet per permit of its core, and hands it marks and CNPs.
//!
//! A core is touched only when it has an input or asked to be woken, since clocking the RTL is
//! what a run costs.

use super::events::Event;
use super::port::{Kind, Packet};
use super::{Fabric, PS_PER_NS};
use crate::nic::{Effect, Nic};
use anyhow::Result;
use std::collections::VecDeque;

/// A host numbers its QPs from here, clear of the management QPs.
pub const FIRST_QP: u32 = 256;
/// The reserved bytes that a CNP has in place of a payload.
const CNP_PAYLOAD_BYTES: u16 = 16;

pub struct Host<N> {
    pub nic: N,
    /// The flow of each QP.
    flows: Vec<u32>,
    /// Flows that hold a permit, in the order that they got it.
    ready: VecDeque<u32>,
}

impl<N> Host<N> {
    pub fn new(nic: N, flows: Vec<u32>) -> Self {
        Self { nic, flows, ready: VecDeque::new() }
    }
}

impl<N: Nic> Fabric<'_, N> {
    /// The host's core, brought up to the present. Follow its use with [`Self::serve`].
    fn core(&mut self, host: usize) -> Result<&mut N> {
        let nic = &mut self.hosts[host].nic;
        nic.advance(self.now_ps / PS_PER_NS)?;
        Ok(nic)
    }

    pub(super) fn wake(&mut self, host: usize) -> Result<()> {
        self.core(host)?;
        self.serve(host)
    }

    pub(super) fn open(&mut self, flow: usize) -> Result<()> {
        for (host, connection) in self.flows[flow].ends(self.scenario.controlled) {
            self.core(host)?.start(&connection)?;
            self.serve(host)?;
        }
        Ok(())
    }

    fn close(&mut self, flow: usize) -> Result<()> {
        self.end_window();
        self.finished += 1;
        for (host, connection) in self.flows[flow].ends(self.scenario.controlled) {
            self.core(host)?.reset(connection.qp)?;
            self.serve(host)?;
        }
        let flow = &mut self.flows[flow];
        flow.completion_ps = Some(self.now_ps - flow.plan.start_ns * PS_PER_NS);
        flow.rate = None;
        Ok(())
    }

    /// Acts on what the core has put out, sends if the port is free, and sets the next wake-up.
    pub(super) fn serve(&mut self, host: usize) -> Result<()> {
        self.collect(host);
        if !self.topology.ports[host].sending {
            if let Some(cnp) = self.topology.ports[host].dequeue() {
                self.send(host, cnp);
            } else if let Some(flow) = self.hosts[host].ready.pop_front() {
                self.send_data(host, flow)?;
            }
        }
        let wake_ps = self.hosts[host].nic.next_wake_ns().map(|at_ns| (at_ns * PS_PER_NS).max(self.now_ps));
        self.events.schedule(Event::Wake(host as u32), wake_ps);
        Ok(())
    }

    fn collect(&mut self, host: usize) {
        self.hosts[host].nic.drain(&mut self.outputs);
        for output in self.outputs.drain(..) {
            let index = self.hosts[host].flows[(output.qp - FIRST_QP) as usize];
            let flow = &mut self.flows[index as usize];
            match output.effect {
                Effect::Cnp(frame) => {
                    let sequence = self.totals.cnps_sent;
                    let wire_bytes = CNP_PAYLOAD_BYTES + self.scenario.overhead_bytes;
                    self.totals.cnps_sent += 1;
                    self.cnp_frames.insert(sequence, frame);
                    self.ledger.enter(wire_bytes);
                    self.topology.ports[host].enqueue(Packet {
                        sequence,
                        flow: index,
                        wire_bytes,
                        kind: Kind::Cnp,
                    });
                }
                Effect::Rate(change) if host == flow.plan.src => {
                    flow.rate = Some(change);
                    self.history.note_change(output.at_ns, index as usize, change);
                }
                Effect::Permit if host == flow.plan.src && flow.sent_bytes < flow.plan.bytes => {
                    self.hosts[host].ready.push_back(index);
                }
                Effect::Rate(_) | Effect::Permit => {}
            }
        }
    }

    fn send_data(&mut self, host: usize, index: u32) -> Result<()> {
        let flow = &mut self.flows[index as usize];
        let payload_bytes = (flow.plan.bytes - flow.sent_bytes).min(self.scenario.payload_bytes.into());
        let wire_bytes = payload_bytes as u16 + self.scenario.overhead_bytes;
        let packet = Packet { sequence: flow.sent_packets, flow: index, wire_bytes, kind: Kind::Data };
        flow.sent_bytes += payload_bytes;
        flow.sent_packets += 1;
        let qp = flow.src_qp;
        self.ledger.enter(wire_bytes);
        self.send(host, packet);
        self.core(host)?.sent(qp, wire_bytes)?;
        self.collect(host);
        Ok(())
    }

    pub(super) fn receive(&mut self, host: usize, packet: Packet) -> Result<()> {
        self.ledger.leave(packet.wire_bytes);
        let flow = &mut self.flows[packet.flow as usize];
        if packet.kind == Kind::Cnp {
            flow.cnps += 1;
            let qp = flow.src_qp;
            let frame = self.cnp_frames.remove(&packet.sequence).expect("each CNP arrives once");
            self.core(host)?.notified(qp, &frame)?;
            return self.serve(host);
        }
        let early_by = packet.sequence.saturating_sub(flow.delivered_packets);
        self.totals.reorder_depth_packets = self.totals.reorder_depth_packets.max(early_by);
        flow.delivered_packets += 1;
        flow.delivered_bytes += u64::from(packet.wire_bytes - self.scenario.overhead_bytes);
        let (qp, complete) = (flow.dst_qp, flow.delivered_bytes == flow.plan.bytes);
        // An unmarked packet changes nothing in the core but a counter.
        if packet.kind == Kind::Marked {
            flow.marks += 1;
            self.core(host)?.marked(qp)?;
            self.serve(host)?;
        }
        if complete { self.close(packet.flow as usize) } else { Ok(()) }
    }
}
