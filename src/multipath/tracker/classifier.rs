use super::types::{Head, Op, Opcode, Outcome};
use crate::common::{Delay, ForwardedRam};
use crate::hdl::*;
use crate::multipath::TrackerSizes;
use crate::multipath::ports::{Placing, Slot};
use crate::multipath::sizes::rows;

record! {
    /// What the stale head tells of an op. Nothing holds for a QP that is closed.
    struct Position {
        behind: bool,
        in_window: bool,
        /// Less than 8 ahead, so that the low bits tell whether it is the head.
        near: bool,
        may_release: bool,
        flushes: bool,
    }
}

logic_block! {
    /// Decides what becomes of a packet, and whether its QP's head moves on.
    ///
    /// Latency 4 clocks from `locating` to `outcome`, one op a clock, never stalls. It needs no reset: `Start`
    /// sets a QP's state.
    pub struct Classifier(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub locating: Signal<In, Op>,
        pub stale: Signal<In, Head>,
        pub measuring: Signal<In, Op>,
        pub classifying: Signal<In, Op>,
        pub seen: Signal<In, bool>,
        pub waiting: Signal<In, U<8>>,
        pub set_bit: Signal<Out, bool>,
        pub offer: Signal<In, Slot>,
        /// Takes the offer, if there is one.
        pub take: Signal<Out, bool>,
        /// For the op that is updating.
        pub outcome: Signal<Out, Outcome>,
        lows: ForwardedRam<U<3>> = ForwardedRam::new(rows(sizes.qps)),
        is_open: DFF<bool>,
        ahead: DFF<U<24>>,
        position: Delay<Position> = Delay::new(2),
        decided: DFF<Outcome>,
        admitted: Signal<Local, bool>,
        is_head: Signal<Local, bool>,
        found: Signal<Local, bool>,
        advances: Signal<Local, bool>,
        needs_slot: Signal<Local, bool>,
        place_mask: Constant<U<24>> = constant(sizes.window - 1),
    }
}

impl Logic for Classifier {
    #[hdl_gen]
    fn update(&mut self) {
        self.lows.access.next.valid = self.locating.val().opcode != Opcode::None;
        self.lows.access.next.qp = self.locating.val().qp;
        self.is_open.d.next = self.stale.val().is_open;
        self.ahead.d.next = self.locating.val().psn - self.stale.val().psn;

        self.admitted.next = self.is_open.q.val() && self.measuring.val().opcode == Opcode::Packet;
        self.position.early.next.behind = self.admitted.val() && self.ahead.q.val().get_bit(23);
        self.position.early.next.in_window =
            self.admitted.val() && !(self.ahead.q.val() & !self.place_mask.val()).any();
        self.position.early.next.near = self.admitted.val() && !self.ahead.q.val().get_bits::<21>(3).any();
        self.position.early.next.flushes =
            self.is_open.q.val() && self.measuring.val().opcode == Opcode::Flush;
        self.position.early.next.may_release = self.is_open.q.val()
            && (self.measuring.val().opcode == Opcode::Packet
                || self.measuring.val().opcode == Opcode::Poll
                || self.measuring.val().opcode == Opcode::Flush);

        self.is_head.next = self.position.late.val().near
            && self.classifying.val().psn.get_bits::<3>(0) == self.lows.current.val();
        self.found.next = self.position.late.val().may_release
            && self.waiting.val().get_bit(self.lows.current.val().index());
        self.advances.next = self.is_head.val() || self.found.val() || self.position.late.val().flushes;
        self.lows.changed.next = self.lows.current.val();
        if self.advances.val() {
            self.lows.changed.next = self.lows.current.val() + 1;
        } else if self.classifying.val().opcode == Opcode::Start {
            self.lows.changed.next = self.classifying.val().psn.get_bits::<3>(0);
        }
        // Setting the bit of a duplicate changes nothing, so this need not wait for `seen`.
        self.set_bit.next =
            self.is_head.val() || (self.position.late.val().in_window && self.offer.val().valid);
        self.needs_slot.next = self.position.late.val().in_window && !self.seen.val() && !self.is_head.val();
        self.take.next = self.needs_slot.val();

        if self.position.late.val().behind || (self.position.late.val().in_window && self.seen.val()) {
            self.decided.d.next.placing = Placing::Duplicate;
        } else if self.is_head.val() {
            self.decided.d.next.placing = Placing::Passed;
        } else if self.position.late.val().in_window && self.offer.val().valid {
            self.decided.d.next.placing = Placing::Stored;
        } else {
            self.decided.d.next.placing = Placing::Overflow;
        }
        self.decided.d.next.stores = self.needs_slot.val() && self.offer.val().valid;
        self.decided.d.next.slot = self.offer.val().slot;
        self.decided.d.next.low = self.lows.current.val();
        self.decided.d.next.advances = self.advances.val();
        self.decided.d.next.passes = self.is_head.val() && !self.seen.val();
        self.decided.d.next.unloads = self.found.val() || (self.is_head.val() && self.seen.val());
        self.outcome.next = self.decided.q.val();
    }
}
