//! A sender's packets go out: one for each permit.

use super::Roce;
use super::connection::Connection;
use super::engine::event;
use super::nic::call;
use crate::Fabric;
use crate::packet::{Flags, Packet};
use anyhow::Result;
use rnic_cc::isa::Handler;

impl Connection {
    /// Gives the flow a place in its NIC's queue, if it has a packet and a permit.
    #[inline(always)]
    pub fn ask_for_turn(&mut self, fabric: &mut Fabric) {
        if self.permits & self.in_use != 0
            && self.sender.has_packet()
            && !std::mem::replace(&mut self.sender.has_turn, true)
        {
            fabric.request_turn(&self.data);
        }
    }

    #[inline(always)]
    pub fn permit(&mut self, fabric: &mut Fabric, subflow: u8) {
        self.permits |= 1 << subflow;
        if self.awaits_acks
            && let Some(pending_events) = &mut self.subflows[usize::from(subflow)].pending_events
        {
            pending_events[0].note_permit();
        }
        self.ask_for_turn(fabric);
    }
}

impl Roce<'_> {
    /// Sends a packet, unless the flow has lost its chance since it asked for its turn, and reports it to the core.
    pub(super) fn send_data(&mut self, fabric: &mut Fabric, flow: usize) -> Result<()> {
        let Some(connection) = self.connections[flow].as_deref_mut() else { return Ok(()) };
        connection.sender.has_turn = false;
        let Some(subflow) = connection.ready_subflow().filter(|_| connection.sender.has_packet()) else {
            return Ok(());
        };
        if self.lossy && !connection.awaits_ack(self.settings.acks.every) {
            connection.sender.waits_since_ps = fabric.now_ps();
        }
        let (number, again) = connection.sender.take();
        let mut packet =
            Packet { psn: number as u32, wire_bytes: connection.sizes.bytes(number), ..connection.data };
        (connection.permits, connection.turn) = (connection.permits & !(1 << subflow), subflow);
        let (nic, qp) = (connection.nics[0] as usize, connection.subflows[usize::from(subflow)].qps[0]);
        let keeps_score = connection.sender.scoreboard.is_some();
        if again {
            fabric.stats.totals.resent_packets += 1;
        }
        if keeps_score {
            self.complete_header(fabric, &mut packet, number, again, subflow);
        }
        fabric.send_data(packet);
        if self.lossy {
            self.start_timer(fabric, flow);
        }
        self.with_core(fabric, nic, |core| call!(*core, sent(qp, packet.wire_bytes)))?;
        self.trace(fabric, flow, Handler::Sent, &event(packet.wire_bytes.into(), 0))?;
        if keeps_score {
            let connection = self.connection(flow);
            connection.permit_for_freed_bytes(fabric.now_ps(), subflow);
            connection.ask_for_turn(fabric);
        }
        Ok(())
    }

    /// Notes the packet on the scoreboard, and gives it its path, its flags and its extension.
    #[inline]
    fn complete_header(
        &mut self,
        fabric: &mut Fabric,
        packet: &mut Packet,
        number: u64,
        again: bool,
        subflow: u8,
    ) {
        let connection = self.connections[packet.flow as usize].as_deref_mut().expect("the flow is open");
        let (settings, own) = (self.settings, &mut connection.subflows[usize::from(subflow)]);
        let board = connection.sender.scoreboard.as_deref_mut().expect("the flow keeps score");
        let sprayed = connection
            .entropies
            .as_mut()
            .map(|own| own.next(number, &settings.paths, &*fabric.routing, &mut self.random));
        let odd_copy =
            board.note_sent(number, fabric.now_ps(), subflow, packet.wire_bytes, sprayed.unwrap_or(0));
        own.flight_bytes += u64::from(packet.wire_bytes);
        if let (Some(pending_events), Some(rate)) = (&mut own.pending_events, own.rate) {
            pending_events[0].note_sent(fabric.now_ps(), packet.wire_bytes, rate.rate_kbps);
        }
        let urgent =
            again || board.is_near_limit(settings.acks.every) || number + 1 == connection.sender.ready;
        packet.flags = packet.flags.with(Flags::ODD_COPY, odd_copy).with(Flags::ACK_REQUEST, urgent);
        if let Some(entropy) = sprayed.or(own.path.map(|(_, entropy)| entropy)) {
            packet.steer(entropy);
            let detours = fabric.routing.is_detour(packet.address());
            packet.flags = packet.flags.with(Flags::DETOUR, detours);
            fabric.stats.totals.detour_packets += u64::from(detours);
        }
        if connection.metered || packet.flags.has(Flags::TELEMETRY) {
            let id = *packet.extension.insert(fabric.extensions.add());
            fabric.extensions[id].subflow = subflow;
        }
    }
}
