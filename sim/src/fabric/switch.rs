//! How packets move: onto a link, through a switch, and the pauses that they cause.

use super::buffer::Admission;
use super::events::{Event, Lane};
use super::packet::{CONTROL, Kind, LAST, Packet, TAGGED};
use super::{Fabric, marker};
use crate::nic::Nic;
use crate::scenario::PAUSE_FRAME_BYTES;
use anyhow::Result;

impl<N: Nic> Fabric<'_, N> {
    /// Starts a packet on a port that is free.
    #[inline(always)]
    pub(super) fn send(&mut self, index: usize, packet: Packet) {
        if self.stamps && self.ports[index].from_switch {
            self.stamp(index, &packet);
        }
        let lanes = self.scenario.lanes.filter(|_| packet.is_data());
        if let Some(lanes) = lanes {
            self.trade_credits(lanes, index, &packet);
        }
        let port = &mut self.ports[index];
        let timing = port.timing(packet.wire_bytes);
        port.occupy(self.now_ps, timing.sending_ps);
        if port.waiting > 0 {
            port.roused = true;
            self.events.push(timing.free, port.free_ps, Event::Free(index as u32));
        }
        if port.link.loss > 0.0 && !packet.is_pfc() && self.losses.chance(port.link.loss) {
            if lanes.is_some() && port.to_switch {
                self.return_credits(index, packet.class, packet.wire_bytes);
            }
            return self.discard(packet);
        }
        let step = match packet.kind {
            Kind::Pause | Kind::Resume => packet.step,
            _ if packet.step >= TAGGED => packet.step,
            _ if port.to_switch => packet.step + 1,
            Kind::IdleAck => {
                self.progress_ps = self.now_ps;
                return self.ledger.leave(packet.wire_bytes);
            }
            _ => LAST,
        };
        let arrival = Event::Arrive(Packet { step, ..packet });
        self.events.push(timing.arrival, port.free_ps + port.delay_ps(), arrival);
    }

    #[cold]
    pub(super) fn discard(&mut self, packet: Packet) {
        self.ledger.leave(packet.wire_bytes);
        if packet.is_tagged() {
            self.tags.remove(&packet);
        }
        self.totals.drops += 1;
        self.totals.cnps_lost += u64::from(matches!(packet.kind, Kind::Cnp | Kind::AckAndCnp));
    }

    /// Has the port look at its queues as soon as it is free.
    #[inline]
    pub(super) fn rouse(&mut self, index: usize) {
        let port = &mut self.ports[index];
        if std::mem::replace(&mut port.roused, true) {
            return;
        }
        if port.free_ps <= self.now_ps {
            self.free_ports.push((index as u32, None));
        } else {
            self.events.push(Lane::ANY, port.free_ps, Event::Free(index as u32));
        }
    }

    pub(super) fn use_free_ports(&mut self) -> Result<()> {
        while let Some((port, flow)) = self.free_ports.pop() {
            match flow {
                Some(flow) => self.take_turn(port as usize, flow as usize)?,
                None => self.transmit(port as usize)?,
            }
        }
        Ok(())
    }

    /// Sends the next packet of a port that is free.
    pub(super) fn transmit(&mut self, index: usize) -> Result<()> {
        let port = &mut self.ports[index];
        port.roused = false;
        let Some((mut packet, behind_bytes)) = port.dequeue() else { return Ok(()) };
        if packet.kind == Kind::Turn {
            return self.take_turn(index, packet.flow as usize);
        }
        if packet.kind == Kind::Data
            && self.scenario.controlled
            && (self.scenario.switches.victims_mark || !port.is_victim(self.now_ps, packet.class))
            && marker::marks(port.ecn, behind_bytes, &mut self.marking)
        {
            packet.kind = Kind::Marked;
        }
        if packet.is_tagged() && packet.is_data() {
            self.tags.note_queue(
                &packet,
                behind_bytes,
                port.is_victim(self.now_ps, packet.class),
                !port.to_switch,
            );
        }
        let buffered = port.from_switch && self.buffers.counts(&packet);
        let ingress = buffered.then(|| self.tags.inlet(&packet, &self.scenario.paths).0);
        self.send(index, packet);
        if let Some(ingress) = ingress.filter(|&ingress| self.buffers.release(&packet, ingress)) {
            self.send_pfc(Kind::Resume, ingress, &packet);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn arrive(&mut self, packet: Packet) -> Result<()> {
        if packet.is_pfc() {
            debug_assert_ne!(packet.class, CONTROL);
            self.ledger.leave(packet.wire_bytes);
            self.hold(packet.step as usize, packet.class, packet.kind == Kind::Pause);
            Ok(())
        } else if packet.step < TAGGED {
            self.forward(self.scenario.paths[packet.step as usize] as usize, packet)
        } else if packet.step == LAST {
            self.receive(packet)
        } else {
            self.arrive_tagged(packet)
        }
    }

    /// To a port of the switch that the packet has reached.
    #[inline(always)]
    pub(super) fn forward(&mut self, index: usize, mut packet: Packet) -> Result<()> {
        let port = &mut self.ports[index];
        if port.is_clear(self.now_ps, packet.class) {
            self.send(index, packet);
            return Ok(());
        }
        if port.queues[usize::from(packet.class)].bytes >= self.trim_bytes && packet.is_data() {
            packet = self.trim(packet);
        }
        let port = &mut self.ports[index];
        let (ingress, queue) =
            (self.tags.inlet(&packet, &self.scenario.paths).0, &port.queues[usize::from(packet.class)]);
        let admission = self.buffers.admit(&packet, ingress, index, queue.bytes)?;
        if admission == Admission::Dropped {
            self.discard(packet);
            return Ok(());
        }
        port.enqueue(packet.class, packet);
        self.history.note_queue(port.queued_bytes);
        self.rouse(index);
        if admission == Admission::KeptAndPause {
            self.totals.pfc_pauses += 1;
            self.send_pfc(Kind::Pause, ingress, &packet);
        }
        Ok(())
    }

    /// Back along the link on which `cause` came.
    fn send_pfc(&mut self, kind: Kind, ingress: usize, cause: &Packet) {
        self.ledger.enter(PAUSE_FRAME_BYTES);
        let frame = Packet { kind, step: ingress as u32, wire_bytes: PAUSE_FRAME_BYTES, ..*cause };
        self.ports[ingress ^ 1].enqueue_pfc(frame);
        self.rouse(ingress ^ 1);
    }

    /// Pauses or resumes a queue.
    pub(super) fn hold(&mut self, index: usize, class: u8, paused: bool) {
        let queue = &mut self.ports[index].queues[usize::from(class)];
        queue.paused_since_ps = paused.then_some(self.now_ps);
        self.totals.pauses.count(self.now_ps, paused);
        if !paused {
            queue.resumed_ps = Some(self.now_ps);
            self.rouse(index);
        }
    }
}
