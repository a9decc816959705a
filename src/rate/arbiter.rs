use super::types::{Order, Request};
use crate::Build;
use crate::common::Skid;
use crate::hdl::*;
use crate::ports::{Event, Sent};

logic_block! {
    /// Gives each clock's slot of the pipeline to one request. Latency 2 clocks.
    ///
    /// Retries go first, then CNPs. Commands and wake-ups take at most every other slot ahead
    /// of the reports of sent bytes.
    pub struct Arbiter(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the event ports closed.
        pub closed: Signal<In, bool>,
        /// Always gets a slot.
        pub retry: Signal<In, Event>,
        pub cnp: Signal<In, Event>,
        pub cnp_ready: Signal<Out, bool>,
        pub sent: Signal<In, Sent>,
        pub sent_ready: Signal<Out, bool>,
        pub order: Signal<In, Order>,
        pub order_ready: Signal<Out, bool>,
        pub wake: Signal<In, Event>,
        pub wake_ready: Signal<Out, bool>,
        pub request: Signal<Out, Request>,
        /// Something other than a wake-up waits for its slot.
        pub busy: Signal<Out, bool>,
        /// With a cache, this stands in for the reports, and for CNPs and orders too.
        pub stream: Vec<Signal<In, Request>> = several(build.caches()),
        pub stream_taken: Signal<Out, bool>,
        /// With the engine: a row whose program has changed something. It takes turns with the wake-ups.
        pub poke: Vec<Signal<In, Event>> = several(build.engines()),
        pub poke_ready: Signal<Out, bool>,
        pokes_turn: DFF<bool>,
        poked: Signal<Local, Event>,
        reserved: DFF<Event>,
        cnp_open: DFF<bool>,
        urgent: DFF<Event>,
        urgent_is_cnp: DFF<bool>,
        chore: DFF<Request>,
        reports: Skid<Sent> = Skid::new(),
        granted: DFF<Request>,
        streamed: Signal<Local, Request>,
        chores: Signal<Local, bool>,
    }
}

impl Logic for Arbiter {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, reserved, cnp_open, urgent, urgent_is_cnp, chore, granted, pokes_turn);
        clock!(self, clock, reports);
        self.request.next = self.granted.q.val();
        self.cnp_ready.next = self.cnp_open.q.val();
        self.sent_ready.next = self.reports.ready.val();
        self.order_ready.next = !self.chore.q.val().valid;
        self.wake_ready.next = !self.chore.q.val().valid && !self.order.val().valid;
        self.busy.next = self.urgent.q.val().valid || self.reports.filled.val();

        // A retry closes the CNP port for the clock in which it takes the CNP's register.
        self.reserved.d.next = self.retry.val();
        self.cnp_open.d.next = !self.retry.val().valid && !self.closed.val();
        self.urgent_is_cnp.d.next = self.cnp_open.q.val() && self.cnp.val().valid;
        self.urgent.d.next = self.reserved.q.val();
        if self.cnp_open.q.val() {
            self.urgent.d.next = self.cnp.val();
        }

        self.reports.clear.next = self.closed.val();
        self.reports.push.next = self.sent.val().valid;
        self.reports.tail.next = self.sent.val();
        self.reports.pop.next = !self.urgent.q.val().valid && !self.chore.q.val().valid;

        if self.chore.q.val().valid {
            self.chore.d.next.valid = self.urgent.q.val().valid;
        } else {
            self.chore.d.next.valid = self.order.val().valid || self.wake.val().valid;
            self.chore.d.next.wake = !self.order.val().valid;
            self.chore.d.next.report = self.order.val().valid;
            self.chore.d.next.start = self.order.val().valid && self.order.val().start;
            self.chore.d.next.fail = self.order.val().valid && self.order.val().fail;
            self.chore.d.next.reset = self.order.val().valid && self.order.val().reset;
            self.chore.d.next.takes_part = self.order.val().takes_part;
            self.chore.d.next.clear = false;
            self.chore.d.next.qp = self.wake.val().qp;
            if self.order.val().valid {
                self.chore.d.next.qp = self.order.val().qp;
            }
        }
        self.poke_ready.next = self.wake_ready.val() && self.pokes_turn.q.val();
        for i in 0..self.poke.len() {
            self.poked.next = self.poke[i].val();
            self.pokes_turn.d.next = self.poked.val().valid && !self.poke_ready.val();
            if self.poke_ready.val() {
                self.wake_ready.next = false;
                self.chore.d.next.valid = self.poked.val().valid;
                self.chore.d.next.wake = false;
                self.chore.d.next.qp = self.poked.val().qp;
            }
        }
        if self.sweep.val().valid {
            self.urgent.d.next.valid = false;
            self.urgent_is_cnp.d.next = false;
            self.chore.d.next.valid = true;
            self.chore.d.next.clear = true;
            self.chore.d.next.qp = self.sweep.val().qp;
        }

        self.chores.next = self.chore.q.val().valid && !self.urgent.q.val().valid;
        self.granted.d.next.valid =
            self.urgent.q.val().valid || self.chore.q.val().valid || self.reports.filled.val();
        self.granted.d.next.cnp = self.urgent_is_cnp.q.val();
        self.granted.d.next.sent =
            self.reports.filled.val() && !self.urgent.q.val().valid && !self.chore.q.val().valid;
        self.granted.d.next.bytes = self.reports.head.val().bytes;
        self.granted.d.next.wake = self.chores.val() && self.chore.q.val().wake;
        self.granted.d.next.report = self.chores.val() && self.chore.q.val().report;
        self.granted.d.next.start = self.chores.val() && self.chore.q.val().start;
        self.granted.d.next.fail = self.chores.val() && self.chore.q.val().fail;
        self.granted.d.next.reset = self.chores.val() && self.chore.q.val().reset;
        self.granted.d.next.clear = self.chores.val() && self.chore.q.val().clear;
        self.granted.d.next.takes_part = self.chore.q.val().takes_part;
        if self.urgent.q.val().valid {
            self.granted.d.next.qp = self.urgent.q.val().qp;
        } else if self.chore.q.val().valid {
            self.granted.d.next.qp = self.chore.q.val().qp;
        } else {
            self.granted.d.next.qp = self.reports.head.val().qp;
        }
        self.granted.d.next.swap = false;
        self.stream_taken.next = !self.urgent.q.val().valid && !self.chore.q.val().valid;
        for i in 0..self.stream.len() {
            self.streamed.next = self.stream[i].val();
            if self.stream_taken.val() {
                self.granted.d.next = self.stream[i].val();
                // The cache leaves anything in the fields of a request that is not valid.
                if !self.streamed.val().valid {
                    self.granted.d.next.cnp = false;
                    self.granted.d.next.sent = false;
                    self.granted.d.next.report = false;
                    self.granted.d.next.start = false;
                    self.granted.d.next.fail = false;
                    self.granted.d.next.reset = false;
                }
            }
        }
    }
}
