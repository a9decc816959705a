use crate::Build;
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::port::{Request, RowRef};
use crate::types::Row;

codes! {
    /// The pipeline's own sources of requests.
    enum Source {
        Retry,
        Timer,
        Algorithm,
    }
}

logic_block! {
    /// Gives each clock's slot of the update pipeline to one request.
    ///
    /// The pipeline's own requests (retries, and wake-ups from the timers and the algorithm) take turns with
    /// each other, and get every other slot while the store has requests too. So a flood of one kind slows
    /// the others but cannot stop them. The store's request is granted a clock after it is taken.
    ///
    /// A retry cannot be refused, so retries queue, and take every slot once the queue is nearly full.
    /// A QP with CNPs pending retries until they are all applied. `cnp_stall` keeps the number of such QPs to
    /// what the pipeline itself holds, which leaves room in the queue, and so slots for everybody else.
    pub struct Arbiter(build: Build) {
        pub clock: Signal<In, Clock>,
        /// Empties the queue, and takes every slot to clear the row that it names.
        pub sweep: Signal<In, Event>,
        /// From the store, until `request_taken`.
        pub request: Signal<In, Request>,
        pub request_taken: Signal<Out, bool>,
        pub cnp_stall: Signal<Out, bool>,
        /// Always taken.
        pub retry: Signal<In, RowRef>,
        pub timer_wake: Signal<In, RowRef>,
        pub timer_wake_taken: Signal<Out, bool>,
        pub algorithm_wake: Signal<In, RowRef>,
        pub algorithm_wake_taken: Signal<Out, bool>,
        /// From the next clock on, the store's slots stay empty.
        pub needs_gap: Signal<In, bool>,
        pub granted: Signal<Out, Request>,
        /// A retry or the algorithm's wake-up waits for its slot.
        pub busy: Signal<Out, bool>,
        retries: SmallFifo<Row> = SmallFifo::new(),
        almost_full: DFF<bool>,
        backlogged: DFF<bool>,
        store_waits: DFF<bool>,
        leaves_gap: DFF<bool>,
        /// The source that may load `own` on this clock, unless the next slot is left to the store.
        source: DFF<Source>,
        yields: DFF<bool>,
        /// The request that takes the next slot, if it is valid.
        own: DFF<RowRef>,
        own_is_wake: DFF<bool>,
        own_is_clear: DFF<bool>,
        slot: DFF<Request>,
        candidate: Signal<Local, RowRef>,
        retry_waits: Signal<Local, bool>,
        store_goes: Signal<Local, bool>,
        row_mask: Constant<Row> = constant(build.rows() - 1),
    }
}

impl Logic for Arbiter {
    #[hdl_gen]
    fn update(&mut self) {
        self.retries.clear.next = self.sweep.val().valid;
        self.retries.push.next = self.retry.val().valid;
        self.retries.tail.next = self.retry.val().row;
        // From 12 entries. Two more can come before every slot is a retry's.
        self.almost_full.d.next = self.retries.level.val().get_bits::<3>(2) >= 3;
        self.backlogged.d.next = self.retries.level.val().get_bits::<4>(1).any();
        self.cnp_stall.next = self.backlogged.q.val();

        self.retries.pop.next = !self.yields.q.val() && self.source.q.val() == Source::Retry;
        self.timer_wake_taken.next = !self.yields.q.val() && self.source.q.val() == Source::Timer;
        self.algorithm_wake_taken.next = !self.yields.q.val() && self.source.q.val() == Source::Algorithm;
        match self.source.q.val() {
            Source::Timer => self.candidate.next = self.timer_wake.val(),
            Source::Algorithm => self.candidate.next = self.algorithm_wake.val(),
            _ => {
                self.candidate.next.valid = self.retries.not_empty.val();
                self.candidate.next.row = self.retries.head.val();
            }
        }
        self.own.d.next.valid = self.candidate.val().valid && !self.yields.q.val();
        self.own.d.next.row = self.candidate.val().row & self.row_mask.val();
        self.own_is_wake.d.next = self.source.q.val() == Source::Timer;
        self.own_is_clear.d.next = self.sweep.val().valid;
        self.store_waits.d.next = self.request.val().valid || self.needs_gap.val();
        self.leaves_gap.d.next = self.needs_gap.val();
        self.yields.d.next = self.candidate.val().valid && !self.yields.q.val() && self.store_waits.q.val();

        // Round robin. With nothing to do it rests on the retries, which then lose no clock.
        self.retry_waits.next = self.retries.not_empty.val() || self.retry.val().valid;
        if !self.yields.q.val() {
            if self.source.q.val() == Source::Retry && self.timer_wake.val().valid {
                self.source.d.next = Source::Timer;
            } else if self.source.q.val() != Source::Algorithm && self.algorithm_wake.val().valid {
                self.source.d.next = Source::Algorithm;
            } else if self.timer_wake.val().valid && !self.retry_waits.val() {
                self.source.d.next = Source::Timer;
            } else {
                self.source.d.next = Source::Retry;
            }
        }
        if self.almost_full.q.val() || self.sweep.val().valid {
            self.source.d.next = Source::Retry;
            self.yields.d.next = false;
        }
        if self.sweep.val().valid {
            self.own.d.next.valid = true;
            self.own.d.next.row = self.sweep.val().qp & self.row_mask.val();
        }

        let is_stores_slot = !self.own.q.val().valid && !self.leaves_gap.q.val();
        self.request_taken.next = is_stores_slot;
        self.store_goes.next = is_stores_slot && self.request.val().valid;
        self.slot.d.next = self.request.val();
        self.slot.d.next.valid = self.own.q.val().valid || self.store_goes.val();
        self.slot.d.next.cnp = self.store_goes.val() && self.request.val().cnp;
        self.slot.d.next.sent = self.store_goes.val() && self.request.val().sent;
        self.slot.d.next.report = self.store_goes.val() && self.request.val().report;
        self.slot.d.next.start = self.store_goes.val() && self.request.val().start;
        self.slot.d.next.fail = self.store_goes.val() && self.request.val().fail;
        self.slot.d.next.reset = self.store_goes.val() && self.request.val().reset;
        self.slot.d.next.if_idle = self.store_goes.val() && self.request.val().if_idle;
        self.slot.d.next.swap = self.store_goes.val() && self.request.val().swap;
        self.slot.d.next.clear = self.own_is_clear.q.val();
        if self.own.q.val().valid {
            self.slot.d.next.row = self.own.q.val().row;
            self.slot.d.next.wake = self.own_is_wake.q.val();
        }
        self.granted.next = self.slot.q.val();
        self.busy.next =
            self.retries.not_empty.val() || (self.own.q.val().valid && !self.own_is_wake.q.val());
    }
}
