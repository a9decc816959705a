//! What a NIC's transport tells the programs of its core: ACKs, telemetry, losses, credits and arrivals.

use super::flow::{End, Flow};
use super::packet::{Kind, Packet};
use super::{Fabric, PS_PER_NS};
use crate::nic::Nic;
use crate::scenario::Scenario;
use anyhow::Result;
use rnic_cc::hdl::U;
use rnic_cc::isa::Handler;
use rnic_cc::ports::Feedback;
use std::collections::VecDeque;

/// The engine's `hop` has three bits.
const MOST_HOPS: usize = 8;

/// What a switch writes into a packet as it leaves.
#[derive(Clone, Copy, Debug, Default)]
struct Stamp {
    sent_bytes: u32,
    at_ns: u32,
    queue_bytes: u32,
}

/// What the headers of a flow's packets carry, from the first that is not acknowledged. A packet that is
/// sent again replaces its earlier copy's.
#[derive(Clone, Debug, Default)]
pub struct Headers {
    first: u64,
    sent_ps: VecDeque<u64>,
    /// For each packet, one for each switch; or none at all.
    stamps: VecDeque<Stamp>,
    stamps_each: usize,
    /// As the core counts them.
    flight_bytes: u64,
    /// The receiver counts the flow among those that have more to send.
    counted: bool,
}

/// The events that a flow's program has handlers for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interests(u16);

impl Interests {
    const METERS: u16 = 1 << 15;

    pub fn of(program: u8, scenario: &Scenario) -> Self {
        let Some(program) = scenario.programs.get(program) else { return Self(1 << Handler::Cnp as u8) };
        let handlers =
            Handler::ALL.iter().map(|&handler| u16::from(program.code.has(handler)) << handler as u8);
        Self(handlers.sum::<u16>() | if program.is_metered() { Self::METERS } else { 0 })
    }

    pub fn meters(self) -> bool {
        self.0 & Self::METERS != 0
    }

    #[inline]
    pub fn has(self, handler: Handler) -> bool {
        self.0 >> handler as u8 & 1 == 1
    }

    #[inline]
    pub fn needs_acks(self) -> bool {
        self.has(Handler::Ack) || self.has(Handler::Telemetry)
    }
}

impl Headers {
    pub fn new(flow: &Flow) -> Self {
        let switches = usize::from(flow.plan.hops - 1).min(MOST_HOPS);
        Self {
            stamps_each: if flow.interests.has(Handler::Telemetry) { switches } else { 0 },
            ..Self::default()
        }
    }

    #[inline]
    pub fn note_sent(&mut self, number: u64, now_ps: u64, wire_bytes: u16) {
        self.flight_bytes += u64::from(wire_bytes);
        match self.sent_ps.get_mut((number - self.first) as usize) {
            Some(sent_ps) => *sent_ps = now_ps,
            None => {
                self.sent_ps.push_back(now_ps);
                (0..self.stamps_each).for_each(|_| self.stamps.push_back(Stamp::default()));
            }
        }
    }

    pub fn sent_ps(&self, number: u64) -> Option<u64> {
        self.sent_ps.get(number.checked_sub(self.first)? as usize).copied()
    }
}

pub fn event(handler: Handler, qp: u32, bytes: u64, backlog: u64) -> Feedback {
    Feedback {
        valid: true,
        qp: U::wrapping(qp.into()),
        kind: handler.into(),
        bytes: U::wrapping(bytes),
        backlog: U::wrapping(backlog.min(U::<30>::MAX)),
        ..Feedback::default()
    }
}

impl<N: Nic> Fabric<'_, N> {
    /// A packet begins to leave a switch.
    #[inline]
    pub(super) fn stamp(&mut self, port: usize, packet: &Packet) {
        let (port, step_bytes) = (&mut self.ports[port], self.scenario.programs.telemetry_step_bytes);
        let sent_bytes = port.sent_bytes;
        port.sent_bytes += u64::from(packet.wire_bytes);
        let flow = &mut self.flows[packet.flow as usize];
        let Some(headers) = flow.headers.as_deref_mut().filter(|_| packet.is_data()) else { return };
        let hop = (packet.step - flow.plan.first_step - 1) as usize;
        let place =
            packet.number(headers.first).checked_sub(headers.first).filter(|_| hop < headers.stamps_each);
        if let Some(stamp) =
            place.and_then(|place| headers.stamps.get_mut(place as usize * headers.stamps_each + hop))
        {
            let coarse = |bytes: u64| (bytes & !(step_bytes - 1)) as u32;
            let at_ns = (self.now_ps / PS_PER_NS) as u32;
            *stamp = Stamp { sent_bytes: coarse(sent_bytes), at_ns, queue_bytes: coarse(port.queued_bytes) };
        }
    }

    /// The bytes that have left the network since the core last heard, and those still in it.
    fn landed_bytes(&mut self, index: usize) -> (u64, u64) {
        let flow = &mut self.flows[index];
        let [acked, next] =
            [flow.sender.acked, flow.sender.next].map(|packets| flow.wire_bytes_of(packets, self.scenario));
        let headers = flow.headers.as_deref_mut().expect("a flow with a program keeps its headers");
        (std::mem::replace(&mut headers.flight_bytes, next - acked) - (next - acked), next - acked)
    }

    /// An ACK has raised the count of packets that are acknowledged.
    pub(super) fn tell_of_ack(&mut self, index: usize, echoes: bool) -> Result<()> {
        let (bytes, flight_bytes) = self.landed_bytes(index);
        let (scenario, flow) = (self.scenario, &mut self.flows[index]);
        let (src, headers) = (flow.src, flow.headers.as_deref_mut().expect("the flow keeps its headers"));
        let earlier = (flow.sender.acked - 1 - headers.first) as usize;
        let nic = &mut self.hosts[src.core as usize].nic;
        for hop in 0..headers.stamps_each {
            nic.advance(self.now_ps / PS_PER_NS)?;
            let Stamp { sent_bytes, at_ns, queue_bytes } =
                headers.stamps[earlier * headers.stamps_each + hop];
            let port = scenario.paths[flow.plan.first_step as usize + 1 + hop] as usize;
            nic.feedback(&Feedback {
                time_ns: U::wrapping(at_ns.into()),
                extra: U::wrapping(self.ports[port].link.rate_kbps / 1_000),
                hop: U::wrapping(hop as u64),
                ..event(Handler::Telemetry, src.qp, sent_bytes.into(), queue_bytes.into())
            })?;
        }
        let sent_ps = headers.sent_ps[earlier];
        headers.sent_ps.drain(..=earlier);
        headers.stamps.drain(..(earlier + 1) * headers.stamps_each);
        headers.first = flow.sender.acked;
        self.tell(
            index,
            src,
            &self.ack_event(index, sent_ps, echoes, event(Handler::Ack, src.qp, bytes, flight_bytes)),
        )
    }

    /// Adds what an ACK says of its packet.
    #[inline]
    pub(super) fn ack_event(&self, index: usize, sent_ps: u64, echoes: bool, ack: Feedback) -> Feedback {
        let (rtt_ns, step_ns) = ((self.now_ps - sent_ps) / PS_PER_NS, self.scenario.programs.rtt_step_ns);
        Feedback {
            time_ns: U::wrapping(if step_ns <= 1 { rtt_ns } else { rtt_ns.next_multiple_of(step_ns) }),
            flag: echoes,
            hop: U::wrapping(u64::from(self.flows[index].plan.hops - 1).min(U::<3>::MAX)),
            ..ack
        }
    }

    /// If the flow has a program.
    #[inline]
    pub(super) fn tell(&mut self, index: usize, end: End, feedback: &Feedback) -> Result<()> {
        match self.flows[index].plan.program {
            0 => Ok(()),
            _ => self.with_core(end.core as usize, |nic| nic.feedback(feedback)),
        }
    }

    /// The sender has gone back.
    pub(super) fn tell_of_loss(&mut self, index: usize, trimmed: bool) -> Result<()> {
        let ((bytes, flight_bytes), src) = (self.landed_bytes(index), self.flows[index].src);
        let nack = Feedback { flag: trimmed, ..event(Handler::Nack, src.qp, bytes, flight_bytes) };
        self.tell(index, src, &nack)
    }

    /// `src` is the QP that it is for.
    pub(super) fn tell_of_credit(&mut self, index: usize, src: End, credit: u32) -> Result<()> {
        let flow = &self.flows[index];
        let [ready, sent] =
            [flow.sender.ready, flow.sender.next].map(|packets| flow.wire_bytes_of(packets, self.scenario));
        self.tell(index, src, &event(Handler::Credit, src.qp, credit.into(), ready - sent))
    }

    /// A data packet says how much its sender has ready behind it.
    pub(super) fn tell_of_data(&mut self, packet: Packet) -> Result<()> {
        let index = packet.flow as usize;
        let flow = &self.flows[index];
        let through = (packet.number(flow.receiver.expected) + 1).min(flow.sender.ready);
        let backlog =
            flow.wire_bytes_of(flow.sender.ready, self.scenario) - flow.wire_bytes_of(through, self.scenario);
        let dst = flow.dst;
        self.count_at_receiver(index, backlog > 0);
        let data = Feedback {
            extra: U::wrapping(self.hosts[dst.core as usize].arriving_flows),
            flag: packet.kind == Kind::Marked,
            ..event(Handler::Data, dst.qp, packet.wire_bytes.into(), backlog)
        };
        self.with_core(dst.core as usize, |nic| nic.feedback(&data))
    }

    pub(super) fn count_at_receiver(&mut self, index: usize, counts: bool) {
        let flow = &mut self.flows[index];
        let Some(headers) = &mut flow.headers else { return };
        let flows = &mut self.hosts[flow.dst.core as usize].arriving_flows;
        *flows = *flows + u64::from(counts) - u64::from(std::mem::replace(&mut headers.counted, counts));
    }
}
