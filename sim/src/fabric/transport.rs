//! A reliable connection: one packet per permit, cumulative ACKs, and go-back-N.

use super::events::{Event, Lane};
use super::flow::{End, Flow};
use super::packet::{Kind, Packet};
use super::{Fabric, PS_PER_NS};
use crate::nic::Nic;
use anyhow::Result;
use rnic_cc::isa::Handler;

/// The timeout doubles each time that it brings no progress, up to this many times.
pub const MOST_DOUBLINGS: u8 = 6;

impl Flow {
    fn can_send(&self) -> bool {
        match &self.spread {
            Some(spread) => spread.can_send(&self.sender),
            None => self.open && self.sender.has_permit && self.sender.next < self.sender.ready,
        }
    }

    /// Whether the receiver acknowledges once it has this many packets.
    #[inline]
    fn is_acked_at(&self, packets: u64, every: u64) -> bool {
        every == 1 || packets.is_multiple_of(every) || self.ends_message(packets)
    }

    fn awaits_ack(&self, every: u64) -> bool {
        let (next, acked) = (self.sender.next, self.sender.acked);
        next > acked && (next / every > acked / every || self.ends_message(next))
    }
}

impl<N: Nic> Fabric<'_, N> {
    /// Gives the flow a place in its host's queue, if it has a packet and a permit.
    #[inline]
    pub(super) fn ask_for_turn(&mut self, index: usize) {
        let flow = &mut self.flows[index];
        if flow.can_send() && !std::mem::replace(&mut flow.sender.has_turn, true) {
            let (step, class) = (flow.plan.first_step, flow.class);
            let port = self.scenario.paths[step as usize];
            if self.ports[port as usize].is_clear(self.now_ps, class) {
                self.ports[port as usize].roused = true;
                return self.free_ports.push((port, Some(index as u32)));
            }
            let turn =
                Packet { sequence: 0, flow: index as u32, step, wire_bytes: 0, kind: Kind::Turn, class };
            self.ports[port as usize].enqueue(class, turn);
            self.rouse(port as usize);
        }
    }

    pub(super) fn take_turn(&mut self, port: usize, index: usize) -> Result<()> {
        let flow = &mut self.flows[index];
        flow.sender.has_turn = false;
        self.ports[port].roused = false;
        if !flow.can_send() {
            self.rouse(port);
            return Ok(());
        }
        if self.lossy && !flow.awaits_ack(self.scenario.acks.every) {
            flow.sender.waits_since_ps = self.now_ps;
        }
        if flow.spread.is_some() {
            return self.send_spread(port, index);
        }
        let (sequence, src) = (flow.sender.take_next(), flow.src);
        let wire_bytes = flow.wire_bytes(sequence, self.scenario);
        flow.sender.has_permit = false;
        flow.sent_packets += 1;
        if let Some(headers) = &mut flow.headers {
            headers.note_sent(sequence, self.now_ps, wire_bytes);
        }
        let (step, class) = (flow.plan.first_step, flow.class);
        let packet = Packet {
            sequence: sequence as u32,
            flow: index as u32,
            step,
            wire_bytes,
            kind: Kind::Data,
            class,
        };
        self.launch(port, packet, src)
    }

    /// Sends a data packet, and reports it to the core.
    #[inline(always)]
    pub(super) fn launch(&mut self, port: usize, packet: Packet, src: End) -> Result<()> {
        let wire_bytes = packet.wire_bytes;
        self.ledger.enter(wire_bytes);
        self.send(port, packet);
        if self.lossy {
            self.start_timer(packet.flow as usize);
        }
        self.with_core(src.core as usize, |nic| nic.sent(src.qp, wire_bytes))
    }

    /// A packet has reached the host at the end of its path.
    #[inline]
    pub(super) fn receive(&mut self, packet: Packet) -> Result<()> {
        let index = packet.flow as usize;
        self.ledger.leave(packet.wire_bytes);
        if !self.flows[index].open {
            return Ok(());
        }
        if self.flows[index].interests.has(Handler::Data) && packet.is_data() {
            self.tell_of_data(packet)?;
        }
        match packet.kind {
            Kind::Data => self.accept(index, packet),
            Kind::Marked => {
                self.take_mark(index)?;
                self.accept(index, packet);
            }
            Kind::Cnp => self.notify(index)?,
            Kind::Credit => self.tell_of_credit(index, self.flows[index].src, packet.sequence)?,
            Kind::Trimmed => self.answer_trim(packet),
            Kind::TrimNak => self.resend_trimmed(packet)?,
            Kind::AckAndCnp => {
                self.notify(index)?;
                self.acknowledged(index, packet)?;
            }
            _ => self.acknowledged(index, packet)?,
        }
        Ok(())
    }

    /// An unmarked packet changes nothing in the core but a counter.
    pub(super) fn take_mark(&mut self, index: usize) -> Result<()> {
        let flow = &mut self.flows[index];
        let dst = flow.dst;
        flow.marks += 1;
        flow.receiver.echoes = flow.interests.has(Handler::Ack);
        if flow.interests.has(Handler::Cnp) {
            flow.receiver.marked_ps.get_or_insert(self.now_ps);
            self.with_core(dst.core as usize, |nic| nic.marked(dst.qp))?;
        }
        Ok(())
    }

    pub(super) fn notify(&mut self, index: usize) -> Result<()> {
        let flow = &mut self.flows[index];
        let (src, frame) = (flow.src, flow.cnp_frame.clone());
        flow.cnps += 1;
        self.with_core(src.core as usize, |nic| nic.notified(src.qp, &frame))?;
        self.totals.reaction_ps += self.hosts[src.core as usize].wait_ps(self.now_ps, src.qp);
        Ok(())
    }

    #[inline]
    fn accept(&mut self, index: usize, packet: Packet) {
        let (flow, acks) = (&mut self.flows[index], self.scenario.acks);
        let number = packet.number(flow.receiver.expected);
        if number > flow.receiver.expected {
            let known = flow.receiver.expected < flow.receiver.trimmed_below;
            if !known && !std::mem::replace(&mut flow.receiver.nak_sent, true) {
                self.reply(index, Kind::Nak, acks.wire_bytes, acks.with_data);
            }
            return;
        }
        let ends_message = number == flow.receiver.expected && self.deliver(index, packet.wire_bytes);
        let flow = &mut self.flows[index];
        if flow.is_acked_at(number + 1, acks.every) {
            let echoes = std::mem::take(&mut flow.receiver.echoes);
            let kind = match std::mem::take(&mut flow.receiver.cnp_waits) {
                true => Kind::AckAndCnp,
                false if echoes => Kind::Echo,
                false if self.lossy || ends_message || flow.interests.needs_acks() => Kind::Ack,
                false => Kind::IdleAck,
            };
            self.reply(index, kind, acks.wire_bytes, acks.with_data);
        }
        if ends_message {
            self.message_arrived(index);
        }
    }

    /// The next packet in order is the receiver's. Returns whether it ends a message.
    #[inline]
    pub(super) fn deliver(&mut self, index: usize, wire_bytes: u16) -> bool {
        let (flow, payload_bytes) =
            (&mut self.flows[index], u64::from(wire_bytes - self.scenario.overhead_bytes));
        flow.receiver.expected += 1;
        flow.receiver.nak_sent = false;
        flow.delivered_bytes += payload_bytes;
        self.totals.delivered_bytes += payload_bytes;
        self.progress_ps = self.now_ps;
        flow.ends_message(flow.receiver.expected)
    }

    pub(super) fn message_arrived(&mut self, index: usize) {
        let flow = &self.flows[index];
        let (whole, feeds) = (flow.receiver.expected == flow.packets, flow.plan.feeds);
        if let Some(fed) = feeds {
            let flow = &mut self.flows[fed as usize];
            flow.sender.ready = (flow.sender.ready + flow.message_packets).min(flow.packets);
            self.ask_for_turn(fed as usize);
        }
        if whole {
            self.end_window();
        }
    }

    #[inline]
    pub(super) fn acknowledged(&mut self, index: usize, ack: Packet) -> Result<()> {
        let flow = &mut self.flows[index];
        let sender = &mut flow.sender;
        let number = ack.number(sender.next);
        let advances = number > sender.acked;
        if advances {
            sender.acked = number;
            sender.next = sender.next.max(sender.acked);
            sender.waits_since_ps = self.now_ps;
            sender.timeouts = 0;
            self.progress_ps = self.now_ps;
        }
        let done = sender.acked == flow.packets;
        if advances && !done && flow.headers.is_some() && flow.spread.is_none() {
            self.tell_of_ack(index, matches!(ack.kind, Kind::Echo | Kind::AckAndCnp))?;
        }
        self.finish_messages(index);
        if done {
            return self.close(index);
        }
        if ack.kind == Kind::Nak {
            self.go_back(index, self.flows[index].sender.acked, false)?;
        }
        Ok(())
    }

    pub(super) fn go_back(&mut self, index: usize, number: u64, trimmed: bool) -> Result<()> {
        self.flows[index].sender.next = number;
        if self.flows[index].spread.is_some() {
            self.give_up_flights(index)?;
        } else if self.flows[index].plan.program != 0 {
            self.tell_of_loss(index, trimmed)?;
        }
        self.ask_for_turn(index);
        Ok(())
    }

    fn timeout_at_ps(&self, index: usize) -> u64 {
        let sender = &self.flows[index].sender;
        sender.waits_since_ps + ((self.scenario.acks.timeout_ns * PS_PER_NS) << sender.timeouts)
    }

    /// A timer is never moved. When it runs out too early, it is started again.
    fn start_timer(&mut self, index: usize) {
        if !std::mem::replace(&mut self.flows[index].sender.timer_runs, true) {
            let latest_ps = self.now_ps + self.scenario.acks.timeout_ns * PS_PER_NS;
            let at_ps = self.timeout_at_ps(index).clamp(self.now_ps, latest_ps);
            self.events.push(Lane::ANY, at_ps, Event::Timeout(index as u32));
        }
    }

    pub(super) fn time_out(&mut self, index: usize) -> Result<()> {
        let expired = self.timeout_at_ps(index) <= self.now_ps;
        let flow = &mut self.flows[index];
        flow.sender.timer_runs = false;
        if !flow.open || !flow.awaits_ack(self.scenario.acks.every) {
            return Ok(());
        }
        if !expired {
            self.start_timer(index);
            return Ok(());
        }
        flow.sender.timeouts = (flow.sender.timeouts + 1).min(MOST_DOUBLINGS);
        self.totals.timeouts += 1;
        self.go_back(index, self.flows[index].sender.acked, false)
    }
}
