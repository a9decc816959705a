use super::types::{Op, Opcode, Outcome};
use crate::common::{Delay, Fifo, ForwardedRam};
use crate::hdl::*;
use crate::multipath::TrackerSizes;
use crate::multipath::sizes::{bits, rows};
use crate::ports::Event;

record! {
    struct Backlog {
        /// Packets in slots.
        held: U<13>,
        queued: bool,
        /// A packet was stored since the QP joined the queue, so a poll may have looked too early.
        again: bool,
    }
}

logic_block! {
    /// Finds the QPs whose packets can leave although no more arrive.
    ///
    /// A QP joins a queue when its head moves while it holds packets. The first in the queue is polled on every
    /// spare clock, until a poll finds nothing. A QP has one place at most, so the queue cannot overflow.
    ///
    /// One op a clock, never stalls. `clear` empties the queue.
    pub struct Poller(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub measuring: Signal<In, Op>,
        pub updating: Signal<In, Op>,
        pub outcome: Signal<In, Outcome>,
        pub wanted: Signal<Out, Event>,
        pub ticket: Signal<Out, bool>,
        /// A flush has found that its QP holds nothing.
        pub emptied: Signal<Out, bool>,
        backlogs: ForwardedRam<Backlog> = ForwardedRam::new(rows(sizes.qps)),
        queue: Fifo<U<24>> = Fifo::new(bits(sizes.qps)),
        /// A clock later than `leaves`, so that a QP has left before it joins again.
        joining: Delay<Event> = Delay::new(2),
        leaves: DFF<bool>,
        /// The ticket of the round, and a clock later that of the polls that enter.
        round: DFF<bool>,
        issued: DFF<bool>,
        is_empty: DFF<bool>,
        held: Signal<Local, U<13>>,
        ends: Signal<Local, bool>,
        joins: Signal<Local, bool>,
        held_mask: Constant<U<13>> = constant(2 * sizes.window - 1),
        row_mask: Constant<U<24>> = constant(sizes.qps - 1),
    }
}

impl Logic for Poller {
    #[hdl_gen]
    fn update(&mut self) {
        self.backlogs.access.next.valid = self.measuring.val().opcode != Opcode::None;
        self.backlogs.access.next.qp = self.measuring.val().qp;

        self.held.next = self.backlogs.current.val().held & self.held_mask.val();
        self.ends.next = self.updating.val().opcode == Opcode::Poll
            && self.updating.val().ticket == self.round.q.val()
            && !self.outcome.val().advances;
        self.joins.next =
            self.outcome.val().advances && self.held.val().any() && !self.backlogs.current.val().queued;
        self.backlogs.changed.next.held = self.held.val();
        if self.outcome.val().stores && !self.outcome.val().unloads {
            self.backlogs.changed.next.held = (self.held.val() + 1) & self.held_mask.val();
        } else if self.outcome.val().unloads && !self.outcome.val().stores {
            self.backlogs.changed.next.held = (self.held.val() - 1) & self.held_mask.val();
        }
        self.backlogs.changed.next.queued = self.backlogs.current.val().queued || self.joins.val();
        self.backlogs.changed.next.again = self.backlogs.current.val().again
            || (self.backlogs.current.val().queued && self.outcome.val().stores);
        if self.ends.val() {
            self.backlogs.changed.next.queued = self.backlogs.current.val().again;
            self.backlogs.changed.next.again = false;
            self.round.d.next = !self.round.q.val();
        }
        if self.updating.val().opcode == Opcode::Close {
            self.backlogs.changed.next = Backlog::default();
        }
        if self.clear.val() {
            self.round.d.next = false;
        }
        self.is_empty.d.next = self.updating.val().opcode == Opcode::Flush && !self.held.val().any();
        self.emptied.next = self.is_empty.q.val();

        self.leaves.d.next = self.ends.val();
        self.issued.d.next = self.round.q.val();
        self.joining.early.next.valid =
            self.joins.val() || (self.ends.val() && self.backlogs.current.val().again);
        self.joining.early.next.qp = self.updating.val().qp;
        self.queue.clear.next = self.clear.val();
        self.queue.push.next = self.joining.late.val().valid;
        self.queue.tail.next = self.joining.late.val().qp & self.row_mask.val();
        self.queue.pop.next = self.leaves.q.val();
        self.wanted.next.valid = self.queue.not_empty.val();
        self.wanted.next.qp = self.queue.head.val() & self.row_mask.val();
        self.ticket.next = self.issued.q.val();
    }
}
