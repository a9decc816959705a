//! Events for programs, and the time that the engine takes over them.
//!
//! A QP's events go in batches, by the rule of [`coalescer`](rnic_cc_model::coalescer). The core is given a batch when
//! the hardware would have finished it. Each handler is charged for its longest path.

use super::connection::Connection;
use super::nic::{Side, call};
use super::verdicts::Metered;
use super::{Due, Roce, clocks_ps, pacing_ps};
use crate::{Fabric, Lane};
use anyhow::Result;
use rnic_cc::hdl::U;
use rnic_cc::isa::{Handler, THREADS};
use rnic_cc::latency::FEEDBACK_CLOCKS;
use rnic_cc::ports::Feedback;
use rnic_cc_model::coalescer::{Batch, TURNAROUND_CLOCKS};

/// The events of one QP that its program has yet to handle.
#[derive(Default)]
pub struct PendingEvents {
    running: Vec<(Handler, Feedback)>,
    waiting: Option<Box<Batch>>,
    has_waiting: bool,
    /// The bytes of the ACKs and NACKs that wait, and of those that waited and now run, less what was sent for them.
    /// The hardware takes them from the window at once, but the core that stands for it has not heard of them.
    freed_bytes: [u64; 2],
    /// The core has given a permit since the last batch, so its window was not left shut.
    window_was_open: bool,
    /// When the pacer is paid for all that was sent.
    paid_ps: u64,
}

/// With the two fields that most events have.
#[inline]
pub fn event(bytes: u64, backlog: u64) -> Feedback {
    Feedback {
        bytes: U::wrapping(bytes),
        backlog: U::wrapping(backlog.min(U::<30>::MAX)),
        ..Feedback::default()
    }
}

impl Connection {
    /// Stands in for the permit that the hardware gives when waiting ACKs have made room in a window. One packet's
    /// room is kept, so that the core's own next permit shows whether the program has shut the window since.
    pub fn permit_for_freed_bytes(&mut self, now_ps: u64, subflow: u8) {
        let (own, packet_bytes) = (&mut self.subflows[usize::from(subflow)], u64::from(self.sizes.bytes(0)));
        let (Some(rate), Some([pending, _])) = (own.rate, own.pending_events.as_deref_mut()) else { return };
        let [waiting_bytes, running_bytes] = &mut pending.freed_bytes;
        if self.permits >> subflow & 1 == 0
            && pending.window_was_open
            && *waiting_bytes + *running_bytes >= 2 * packet_bytes
            && pending.paid_ps <= now_ps + pacing_ps(packet_bytes as u16, rate.rate_kbps)
        {
            *waiting_bytes -= packet_bytes.saturating_sub(*running_bytes);
            *running_bytes = running_bytes.saturating_sub(packet_bytes);
            self.permits |= 1 << subflow;
        }
    }
}

impl PendingEvents {
    pub fn note_permit(&mut self) {
        self.window_was_open = true;
    }

    pub fn note_sent(&mut self, now_ps: u64, bytes: u16, rate_kbps: u32) {
        self.paid_ps = self.paid_ps.max(now_ps) + pacing_ps(bytes, rate_kbps);
    }
}

impl Roce<'_> {
    /// Gives an event to the program of one of the flow's QPs, if that has a handler for it.
    #[inline]
    pub(super) fn tell(
        &mut self,
        fabric: &mut Fabric,
        flow: usize,
        subflow: u8,
        side: Side,
        handler: Handler,
        event: Feedback,
    ) -> Result<()> {
        let connection = self.connection(flow);
        if !connection.interests.has(handler) {
            return Ok(());
        }
        let Some(pending_events) = &mut connection.subflows[usize::from(subflow)].pending_events else {
            return self.handle(fabric, flow, subflow, side, handler, event);
        };
        let pending = &mut pending_events[side as usize];
        if pending.running.is_empty() {
            pending.running.push((handler, event));
            self.begin_batch(fabric, flow, subflow, side, FEEDBACK_CLOCKS);
            return Ok(());
        }
        pending.waiting.get_or_insert_default().push(handler, &event);
        pending.has_waiting = true;
        if matches!(handler, Handler::Ack | Handler::Nack) && connection.awaits_acks {
            pending.freed_bytes[0] += event.bytes.get();
            connection.permit_for_freed_bytes(fabric.now_ps(), subflow);
        }
        Ok(())
    }

    fn handle(
        &mut self,
        fabric: &mut Fabric,
        flow: usize,
        subflow: u8,
        side: Side,
        handler: Handler,
        event: Feedback,
    ) -> Result<()> {
        if handler == Handler::Cnp {
            return self.notify(fabric, flow);
        }
        let connection = self.connection(flow);
        let (nic, qp) =
            (connection.nics[side as usize], connection.subflows[usize::from(subflow)].qps[side as usize]);
        if handler == Handler::Data && connection.metered {
            connection.receiver.note_metered(Metered::from_tag(event.qp));
        }
        let event = Feedback { valid: true, qp: U::wrapping(qp.into()), kind: handler.into(), ..event };
        self.with_core(fabric, nic as usize, |core| call!(*core, feedback(&event)))?;
        if side == Side::Sender && subflow == 0 { self.trace(fabric, flow, handler, &event) } else { Ok(()) }
    }

    fn pending(&mut self, flow: usize, subflow: u8, side: Side) -> &mut PendingEvents {
        let pending_events = &mut self.connection(flow).subflows[usize::from(subflow)].pending_events;
        &mut pending_events.as_mut().expect("the engine takes time")[side as usize]
    }

    /// The batch waits for a thread of the QP's lane, and then `lead_clocks` more.
    fn begin_batch(&mut self, fabric: &mut Fabric, flow: usize, subflow: u8, side: Side, lead_clocks: u64) {
        let connection = self.connections[flow].as_deref().expect("the flow is open");
        let own = &connection.subflows[usize::from(subflow)];
        let (Some(clock_khz), Some(places), Some(pending_events)) =
            (self.settings.clock_khz, connection.programs, &own.pending_events)
        else {
            unreachable!("only a flow with a program and a clock has pending_events")
        };
        let handlers = pending_events[side as usize].running.iter().map(|&(handler, _)| handler as usize);
        let clocks = handlers.map(|handler| self.service_clocks[places[side as usize]][handler]).sum();
        let threads_ps = &mut self.nics[connection.nics[side as usize] as usize].threads_ps;
        let lane = own.qps[side as usize] as usize % self.settings.engine_lanes;
        let free_ps = threads_ps[lane * THREADS..][..THREADS].iter_mut().min().expect("a lane has threads");
        *free_ps = fabric.now_ps().max(*free_ps) + clocks_ps(clocks, clock_khz);
        let due = if side == Side::Sender { Due::SenderBatch } else { Due::ReceiverBatch };
        let delay_ps = *free_ps - fabric.now_ps() + clocks_ps(lead_clocks, clock_khz);
        fabric.set_timer(Lane::ANY, delay_ps, due.of(flow, subflow));
    }

    pub(super) fn end_batch(
        &mut self,
        fabric: &mut Fabric,
        flow: usize,
        subflow: u8,
        side: Side,
    ) -> Result<()> {
        let has_permit = self.connection(flow).permits >> subflow & 1 == 1;
        let pending = self.pending(flow, subflow, side);
        let mut events = std::mem::take(&mut pending.running);
        pending.window_was_open &= has_permit;
        for (handler, event) in events.drain(..) {
            self.handle(fabric, flow, subflow, side, handler, event)?;
        }
        let pending = self.pending(flow, subflow, side);
        pending.freed_bytes = [0, pending.freed_bytes[0]];
        pending.running = events;
        if let Some(waiting) =
            pending.waiting.as_deref_mut().filter(|_| std::mem::take(&mut pending.has_waiting))
        {
            pending.running.extend(waiting.events());
            *waiting = Batch::default();
            self.begin_batch(fabric, flow, subflow, side, TURNAROUND_CLOCKS);
        }
        Ok(())
    }
}
