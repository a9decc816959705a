//! How packets move: onto a link, through a switch, and the pauses that they cause.

use super::{Fabric, PortRequest, Switching, marker};
use crate::PS_PER_NS;
use crate::events::Event;
use crate::flow_control::{Admission, PAUSE_FRAME_BYTES};
use crate::packet::{CONTROL, Flags, Kind, Packet, Stamp, UNPLANNED};
use crate::prefetch::prefetch;
use anyhow::{Context, Result};

/// A trimmed header that finds this much in the control queue is dropped.
const MAX_HEADER_QUEUE_BYTES: u64 = 1 << 20;

const NO_ROUTE: u32 = u32::MAX;

// On the usual way a packet is only copied whole, and changed where it comes to rest. A change of one field just
// before a copy would stall the processor.
impl Fabric<'_> {
    /// Starts a packet on a port that is free.
    #[inline(always)]
    pub(super) fn send(&mut self, index: usize, packet: &Packet) {
        if self.has_extras { self.depart(index, *packet) } else { self.launch(index, packet, false) }
    }

    #[inline(always)]
    fn launch(&mut self, index: usize, packet: &Packet, lost: bool) {
        let port = &mut self.ports[index];
        let kind = &self.kinds[port.kind as usize];
        let timing = kind.timing(packet.wire_bytes);
        port.busy_ps += timing.sending_ps;
        port.free_ps = self.now_ps + timing.sending_ps;
        port.ticket = self.events.ticket(timing.free);
        port.sent_data = packet.kind == Kind::Data;
        let has_backlog = port.backlog != 0;
        if lost {
            self.discard(index as u32, *packet);
        } else if packet.kind == Kind::IdleAck && !port.forwards_idle_acks {
            self.packets_underway -= 1;
            self.progress_ps = self.now_ps;
        } else {
            let packet = self.events.push_packet(timing.arrival, port.free_ps + kind.delay_ps, packet);
            packet.port = index as u32;
            packet.flags = packet.flags.with(Flags::LAST_LINK, !port.to_switch);
            if packet.step == UNPLANNED && port.to_switch {
                let next_port =
                    self.routing.next_port(self.plan.network(), port.to as usize, packet.address());
                packet.next_port = next_port.unwrap_or(NO_ROUTE);
            } else {
                // On a last link, or in a PFC frame, it is never used.
                packet.step = packet.step.saturating_add(1);
                packet.next_port = self.plan.steps.get(packet.step as usize).copied().unwrap_or(NO_ROUTE);
            }
        }
        if has_backlog {
            self.ports[index].scheduled = true;
            self.arm(index);
        }
    }

    /// Sends a packet with what only some runs need: credits, telemetry, failures, loss and a tap.
    #[inline(never)]
    fn depart(&mut self, index: usize, mut packet: Packet) {
        let port = &self.ports[index];
        let (from_switch, to_switch, loss) =
            (port.from_switch, port.to_switch, self.kinds[port.kind as usize].link.loss);
        let credited = self.lanes.is_some() && packet.kind == Kind::Data;
        if credited && from_switch {
            self.return_credits(packet.port, packet.ingress_class, packet.wire_bytes);
        }
        packet.ingress_class = packet.class;
        if !from_switch {
            self.leave_dead_path(&mut packet);
        }
        if from_switch && !self.sent_bytes.is_empty() {
            self.stamp(index, &mut packet);
        }
        if credited && to_switch && self.flow_control.spend((index as u32, packet.class), packet.wire_bytes) {
            self.stop(index, packet.class, true);
        }
        let dead = !packet.is_pfc() && self.is_dead(index, packet.class);
        let lost = dead || (loss > 0.0 && !packet.is_pfc() && self.losses.chance(loss));
        if let Some(tap) = self.tap.as_mut().filter(|tap| !dead && tap.ports.contains(&(index as u32))) {
            (tap.see)(self.now_ps, index as u32, &packet);
        }
        if lost && credited && to_switch {
            self.return_credits(index as u32, packet.class, packet.wire_bytes);
        }
        let busy_ps = self.ports[index].busy_ps;
        self.launch(index, &packet, lost);
        if dead {
            self.ports[index].busy_ps = busy_ps;
        }
    }

    fn stamp(&mut self, index: usize, packet: &mut Packet) {
        if let Some(id) =
            packet.extension.filter(|_| packet.kind == Kind::Data && packet.flags.has(Flags::TELEMETRY))
            && self.extensions[id].stamps.len() < Switching::MAX_STAMPS
        {
            let coarse = |bytes: u64| (bytes & !(self.switching.telemetry_step_bytes - 1)) as u32;
            self.extensions[id].stamps.push(Stamp {
                port: index as u32,
                sent_bytes: coarse(self.sent_bytes[index]),
                at_ns: (self.now_ps / PS_PER_NS) as u32,
                queue_bytes: coarse(self.ports[index].queued_bytes),
            });
            packet.wire_bytes += self.switching.stamp_bytes;
        }
        self.sent_bytes[index] += u64::from(packet.wire_bytes);
    }

    fn return_credits(&mut self, port: u32, class: u8, wire_bytes: u16) {
        let kind = &self.kinds[self.ports[port as usize].kind as usize];
        self.events.push(
            kind.credit_lane,
            self.now_ps + kind.delay_ps,
            Event::Credits { port, class, wire_bytes },
        );
    }

    pub(crate) fn take_credits(&mut self, port: u32, class: u8, wire_bytes: u16) {
        if self.flow_control.refund((port, class), wire_bytes)
            && self.ports[port as usize].stopped >> class & 1 == 1
        {
            self.stop(port as usize, class, false);
        }
    }

    #[cold]
    fn discard(&mut self, port: u32, packet: Packet) {
        self.stats.ports[port as usize].drops += 1;
        self.packets_underway -= 1;
        self.extensions.remove(packet.extension);
        self.stats.totals.drops += 1;
        self.stats.totals.cnps_lost += u64::from(packet.kind == Kind::Cnp || packet.flags.has(Flags::CNP));
    }

    /// Makes sure of an event when a busy port is free.
    #[inline(always)]
    pub(super) fn arm(&mut self, index: usize) {
        let port = &mut self.ports[index];
        if !std::mem::replace(&mut port.armed, true) {
            self.events.claim(port.ticket, port.free_ps, index as u32);
        }
    }

    /// Has the port look at its queues as soon as it is free.
    #[inline(always)]
    fn schedule(&mut self, index: usize) {
        let port = &mut self.ports[index];
        if std::mem::replace(&mut port.scheduled, true) {
            return;
        }
        if port.free_ps <= self.now_ps {
            self.requests.push(PortRequest::Transmit(index as u32))
        } else {
            self.arm(index)
        }
    }

    #[inline(always)]
    pub(super) fn enqueue(&mut self, index: usize, class: u8, packet: Packet) {
        self.queues.push(self.queues.index(index, class), packet);
        self.note_waiting(index, class, packet.wire_bytes);
    }

    #[inline(always)]
    fn note_waiting(&mut self, index: usize, class: u8, wire_bytes: u16) {
        let port = &mut self.ports[index];
        port.queued_bytes += u64::from(wire_bytes);
        port.backlog |= 1 << class;
        self.schedule(index);
    }

    /// A port is about to be used.
    #[inline(always)]
    pub(crate) fn prefetch(&self, port: u32) {
        prefetch(self.ports.get(port as usize));
        self.queues.prefetch(port as usize);
    }

    /// The port's event has come. Gives the NIC that is to be woken, and whether the port is to transmit.
    #[inline(always)]
    pub(crate) fn free(&mut self, index: usize) -> (Option<usize>, bool) {
        let port = &mut self.ports[index];
        port.armed = false;
        if port.free_ps > self.now_ps {
            // It began another packet earlier in this instant.
            self.arm(index);
            return (None, false);
        }
        (std::mem::take(&mut port.wakes_nic).then_some(port.nic as usize), port.scheduled)
    }

    /// A flow's turn at a port that is free begins or has ended.
    #[inline(always)]
    pub(crate) fn unschedule(&mut self, index: usize) {
        self.ports[index].scheduled = false;
    }

    /// If a flow has let its turn pass, the next gets it.
    #[inline(always)]
    pub(crate) fn end_turn(&mut self, index: usize) {
        if self.ports[index].backlog != 0 {
            self.schedule(index);
        }
    }

    /// Sends the next packet of a port that is free, or gives the flow whose turn it is.
    #[inline(always)]
    pub(crate) fn transmit(&mut self, index: usize) -> Option<u32> {
        self.ports[index].scheduled = false;
        let class = match self.ports[index].backlog & 1 << CONTROL != 0 && self.switching.trim_bytes.is_some()
        {
            true => self.next_class_with_headers(index),
            false => self.ports[index].next_class(false),
        }?;
        let (port, queue) = (&mut self.ports[index], self.queues.index(index, class));
        let (mut packet, emptied) = self.queues.pop(queue);
        port.queued_bytes -= u64::from(packet.wire_bytes);
        port.backlog &= !(u32::from(emptied) << class);
        port.overtaking_bytes *= u16::from(port.backlog & 1 << CONTROL != 0);
        if packet.kind == Kind::Turn {
            return Some(packet.flow);
        }
        let resumes = port.from_switch & self.counts_buffers && self.flow_control.release(&packet);
        if packet.kind == Kind::Data {
            self.note_congestion(index, &mut packet, self.queues.bytes(queue));
        }
        self.send(index, &packet);
        if resumes {
            self.send_pfc(Kind::Resume, packet.port, packet.class);
        }
        None
    }

    /// Trimmed headers can come faster than a link takes them. So that they do not starve the data, control packets
    /// let one data packet by for each full packet's worth of their own.
    #[inline(always)]
    fn next_class_with_headers(&mut self, index: usize) -> Option<u8> {
        let port = &mut self.ports[index];
        if !port.from_switch {
            return port.next_class(false);
        }
        let first = self.queues.packets(self.queues.index(index, CONTROL)).next()?;
        let class =
            port.next_class(port.overtaking_bytes >= self.plan.framing().packet_bytes() && !first.is_pfc())?;
        port.overtaking_bytes =
            if class == CONTROL { port.overtaking_bytes.saturating_add(first.wire_bytes) } else { 0 };
        Some(class)
    }

    /// A data packet leaves `behind_bytes` in its queue.
    #[inline(always)]
    fn note_congestion(&mut self, index: usize, packet: &mut Packet, behind_bytes: u64) {
        let ecn = self.kinds[self.ports[index].kind as usize].ecn;
        if behind_bytes > ecn.kmin_bytes
            && !packet.flags.has(Flags::MARKED)
            && (self.victims_mark || !self.is_victim(index, packet.class))
            && marker::marks(ecn, behind_bytes, &mut self.marking)
            && !self
                .switching
                .marking
                .as_ref()
                .is_some_and(|own| own.spares(packet.wire_bytes, &mut self.marking))
        {
            packet.flags = packet.flags.with(Flags::MARKED, true);
            self.stats.ports[index].marks += 1;
        }
        if let Some(id) = packet.extension.filter(|_| behind_bytes > 0) {
            let (is_victim, extension) = (self.is_victim(index, packet.class), &mut self.extensions[id]);
            extension.deepest_queue_bytes = extension.deepest_queue_bytes.max(behind_bytes);
            if !is_victim {
                extension.root = extension.root.max((behind_bytes, !self.ports[index].to_switch));
            }
        }
    }

    /// Whether a queue that is sending was itself held back within the link's round trip, and so is no root of congestion.
    fn is_victim(&self, index: usize, class: u8) -> bool {
        let delay_ps = self.kinds[self.ports[index].kind as usize].delay_ps;
        let resumed_ps = self.stops[self.queues.index(index, class)].resumed_ps;
        resumed_ps.is_some_and(|resumed_ps| self.now_ps - resumed_ps <= 2 * delay_ps)
    }

    /// A packet has crossed a link. Returns whether it is for a host's transport.
    #[inline(always)]
    pub(crate) fn arrive(&mut self, packet: &mut Packet) -> Result<bool> {
        if packet.is_pfc() {
            self.packets_underway -= 1;
            self.take_pfc(packet.port ^ 1, packet.class, packet.kind == Kind::Pause);
            return Ok(false);
        }
        if packet.flags.has(Flags::LAST_LINK) {
            if self.has_extras && !self.has_room(packet) {
                self.discard(packet.port, *packet);
                return Ok(false);
            }
            self.packets_underway -= 1;
            return Ok(true);
        }
        if (packet.next_port == NO_ROUTE) | packet.flags.has(Flags::DETOUR) | self.adaptive.is_some()
            && !self.reroute(packet)?
        {
            return Ok(false);
        }
        let index = packet.next_port as usize;
        if self.ports[index].is_clear(self.now_ps, packet.class) {
            self.send(index, packet);
        } else {
            self.hold(index, packet)?;
        }
        Ok(false)
    }

    /// Applies what the tables could not: adaptive routing, and a detour's change of lanes. Returns whether the
    /// packet has a route.
    #[inline(never)]
    fn reroute(&mut self, packet: &mut Packet) -> Result<bool> {
        let (network, node) = (self.plan.network(), self.ports[packet.port as usize].to as usize);
        let detours = packet.flags.has(Flags::DETOUR);
        let port = match &mut self.adaptive {
            Some((adaptive, shortest)) if packet.kind == Kind::Data && !detours => {
                let owed_bytes =
                    |port| self.lanes.map_or(0, |_| self.flow_control.owed_bytes((port, packet.class)));
                match shortest.ports(network, node, packet.dst.into()) {
                    few @ ([] | [_]) => few.first().copied(),
                    ports => Some(
                        adaptive
                            .choose(ports, &|port| self.ports[port as usize].queued_bytes + owed_bytes(port)),
                    ),
                }
            }
            _ => (packet.next_port != NO_ROUTE).then_some(packet.next_port),
        };
        if port.is_none() && self.has_converged() {
            if self.lanes.is_some() && packet.kind == Kind::Data {
                self.return_credits(packet.port, packet.ingress_class, packet.wire_bytes);
            }
            self.discard(packet.port, *packet);
            return Ok(false);
        }
        let port = port.with_context(|| format!("switch {node} has no route to host {}", packet.dst))?;
        if detours && self.lanes > Some(1) && self.routing.changes_lane(network, packet.port, port) {
            let priorities = self.priorities.len() as u8;
            packet.class = 1 + priorities + (packet.class - 1) % priorities;
        }
        packet.next_port = port;
        Ok(true)
    }

    /// A packet has to wait for a switch's port.
    #[inline(always)]
    fn hold(&mut self, index: usize, packet: &mut Packet) -> Result<()> {
        let mut queued_bytes = self.queues.bytes(self.queues.index(index, packet.class));
        if packet.kind == Kind::Data
            && self.switching.trim_bytes.is_some_and(|bytes| queued_bytes >= bytes.max(1))
            && !self.plan.network().is_in_server(index as u32)
        {
            *packet = self.trim(index, *packet);
            queued_bytes = self.queues.bytes(self.queues.index(index, CONTROL));
        }
        let admission = match packet.kind {
            Kind::Trimmed if queued_bytes >= MAX_HEADER_QUEUE_BYTES => Admission::Dropped,
            _ if !self.counts_buffers => Admission::Kept,
            _ => self.flow_control.admit(packet, index as u32, queued_bytes)?,
        };
        if admission == Admission::Dropped {
            self.discard(index as u32, *packet);
            return Ok(());
        }
        self.enqueue(index, packet.class, *packet);
        let port = &mut self.ports[index];
        port.peak_queue_bytes = port.peak_queue_bytes.max(port.queued_bytes.min(u32::MAX.into()) as u32);
        self.stats.history.note_queue(port.queued_bytes);
        if admission == Admission::KeptAndPause {
            self.pause(packet.port, packet.class, Some(index as u32));
        }
        Ok(())
    }

    /// Cuts a packet to its header. Half of the time it changes places first with the last in the queue, so that the
    /// senders' phases do not decide which of them gets through.
    #[cold]
    fn trim(&mut self, index: usize, mut packet: Packet) -> Packet {
        let last = self.queues.last_mut(self.queues.index(index, packet.class));
        if last.kind == Kind::Data && last.wire_bytes == packet.wire_bytes && self.marking.chance(0.5) {
            // The buffer's books stay with the place in the queue.
            std::mem::swap(&mut last.port, &mut packet.port);
            std::mem::swap(last, &mut packet);
        }
        if self.lanes.is_some() {
            self.return_credits(packet.port, packet.ingress_class, packet.wire_bytes);
        }
        self.stats.totals.trims += 1;
        self.stats.ports[index].trims += 1;
        (packet.kind, packet.class, packet.wire_bytes) =
            (Kind::Trimmed, CONTROL, self.plan.framing().overhead_bytes.max(1));
        packet.flags = packet.flags.with(Flags::TRIMMED_LAST, !self.ports[index].to_switch);
        packet
    }

    /// Back along the link of port `ingress`.
    #[cold]
    pub(super) fn send_pfc(&mut self, kind: Kind, ingress: u32, class: u8) {
        let (index, frame) = (ingress as usize ^ 1, Packet::blank(kind, class));
        self.packets_underway += 1;
        self.queues
            .push_pfc(self.queues.index(index, CONTROL), Packet { wire_bytes: PAUSE_FRAME_BYTES, ..frame });
        self.note_waiting(index, CONTROL, PAUSE_FRAME_BYTES);
    }

    /// Stops a queue, or lets it go on.
    pub(super) fn stop(&mut self, index: usize, class: u8, stopped: bool) {
        let (port, stops) = (&mut self.ports[index], &mut self.stops[self.queues.index(index, class)]);
        port.stopped = port.stopped & !(1 << class) | u32::from(stopped) << class;
        self.stats.totals.pauses.count(self.now_ps, stopped);
        if stopped {
            stops.stopped_ps = self.now_ps;
            self.stats.ports[index].pauses += 1;
        } else {
            self.stats.ports[index].paused_ps += self.now_ps - stops.stopped_ps;
            stops.resumed_ps = Some(self.now_ps);
            self.schedule(index);
        }
    }
}
