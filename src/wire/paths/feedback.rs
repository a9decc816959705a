use super::idle_rows::IdleRows;
use super::types::Arrival;
use crate::common::{Delay, RamDelay, SmallFifo};
use crate::hdl::*;
use crate::isa::Handler;
use crate::multipath::Meter;
use crate::multipath::ports::Received;
use crate::ports::Feedback;
use crate::registers::PathSettings;
use crate::types::Time;
use crate::wire::types::{InlineRow, RowHit};

const METER_CLOCKS: usize = 11;
/// A frame does not say how much its QP has still to send, so every flow counts as a long one.
const BACKLOG_BYTES: u64 = 1 << 30;

record! {
    struct Event {
        is_credit: bool,
        row: InlineRow,
        /// The packet's, or the grant.
        bytes: U<32>,
        is_marked: bool,
    }

    struct Metered {
        event: Event,
        throughput_mbps: U<24>,
        flows: U<15>,
    }
}

logic_block! {
    /// Gives programs an `on meter` for each request that offers multi-path and an `on credit` for each verdict, in turn
    /// with the ACK tracker's feedback. The meter counts every RoCEv2 frame.
    ///
    /// Latency 13 clocks, one frame a clock. An event that finds 16 waiting is skipped. Reset drops them.
    pub struct PathFeedback(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub clear: Signal<In, bool>,
        pub init_done: Signal<Out, bool>,
        pub now_ns: Signal<In, Time>,
        pub settings: Signal<In, PathSettings>,
        pub arrival: Signal<In, Arrival>,
        /// From the ACK tracker.
        pub tracked: Signal<In, Feedback>,
        pub tracked_ready: Signal<Out, bool>,
        /// A pulse for each NACK among those.
        pub loss: Signal<Out, RowHit>,
        pub feedback: Signal<Out, Feedback>,
        pub feedback_ready: Signal<In, bool>,
        /// Its upper half has the row of the frames that are no requests.
        meter: Meter = Meter::new(2 * rows),
        idle_rows: IdleRows = IdleRows::new(rows),
        is_event: Delay<bool> = Delay::new(METER_CLOCKS),
        events: RamDelay<Event> = RamDelay::new(METER_CLOCKS),
        queue: SmallFifo<Metered> = SmallFifo::new(),
        has_turn: DFF<bool>,
        lost: DFF<RowHit>,
        _no_row: u64 = rows as u64,
        _row_mask: u64 = rows as u64 - 1,
    }
}

impl Logic for PathFeedback {
    #[hdl_gen]
    fn update(&mut self) {
        let clear = self.clear.val();
        let arrival = self.arrival.val();
        let ended = self.idle_rows.idle.val();
        connect!(self => self.meter, self.idle_rows: rst, now_ns);
        connect!(self => self.idle_rows: clear);
        self.idle_rows.period_shift.next = self.settings.val().meter_period_shift;
        self.idle_rows.heard.next = RowHit { valid: arrival.is_request, row: arrival.row };
        connect!(self.meter => self: init_done);
        self.meter.period_shift.next = self.settings.val().meter_period_shift;
        self.meter.packet.next = if arrival.valid {
            Received {
                valid: true,
                qp: if arrival.is_request { arrival.row.get_bits::<24>(0) } else { self._no_row.into() },
                bytes: arrival.bytes,
                ends: !arrival.is_request,
            }
        } else {
            Received { valid: ended.valid, qp: ended.row.get_bits::<24>(0), bytes: 0.into(), ends: true }
        };

        self.is_event.early.next = arrival.is_verdict || (arrival.is_request && arrival.offers);
        self.events.clear.next = clear;
        self.events.early.next = Event {
            is_credit: arrival.is_verdict,
            row: arrival.row & self._row_mask,
            bytes: if arrival.is_verdict { arrival.grant } else { arrival.bytes.get_bits::<32>(0) },
            is_marked: arrival.is_marked,
        };
        let reading = self.meter.reading.val();
        self.queue.clear.next = clear;
        self.queue.push.next = self.is_event.late.val();
        self.queue.tail.next = Metered {
            event: self.events.late.val(),
            throughput_mbps: reading.throughput_mbps,
            flows: reading.flows,
        };

        let has_turn = self.has_turn.q.val();
        let ready = self.feedback_ready.val();
        let tracked = self.tracked.val();
        let oldest = self.queue.head.val();
        let event = oldest.event;
        self.queue.pop.next = has_turn && ready;
        self.tracked_ready.next = !has_turn && ready;
        self.feedback.next = tracked;
        if has_turn {
            self.feedback.next = Feedback {
                valid: self.queue.not_empty.val(),
                qp: event.row.get_bits::<24>(0),
                bytes: event.bytes,
                flag: event.is_marked,
                ..Feedback::default()
            };
            if event.is_credit {
                self.feedback.next.kind = Handler::Credit.into();
                self.feedback.next.backlog = BACKLOG_BYTES.into();
            } else {
                let mark_bytes = self.settings.val().mark_queue_bytes.get_bits::<31>(0);
                self.feedback.next.kind = Handler::Data.into();
                self.feedback.next.time_ns = oldest.throughput_mbps.get_bits::<32>(0);
                self.feedback.next.backlog = if event.is_marked { mark_bytes } else { 0.into() };
                self.feedback.next.extra = oldest.flows.get_bits::<24>(0);
            }
        }
        if ready || !self.feedback.val().valid {
            self.has_turn.d.next = self.queue.not_empty.val() && !(has_turn && tracked.valid);
        }
        if clear {
            self.has_turn.d.next = false;
        }

        self.lost.d.next = RowHit {
            valid: tracked.valid && self.tracked_ready.val() && tracked.kind == U::<3>::from(Handler::Nack),
            row: tracked.qp.get_bits::<10>(0),
        };
        self.loss.next = self.lost.q.val();
    }
}
