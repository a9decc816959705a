use crate::Build;
use crate::common::Skid;
use crate::hdl::*;
use crate::ports::Sent;
use crate::qp::port::{Arrival, Order, Request};
use crate::types::{Qpn, Row};

logic_block! {
    /// Merges commands, CNPs and reports of sent bytes into one stream for the update pipeline.
    ///
    /// A command's step goes first, and is taken with `request_taken`. CNPs and reports take turns, so
    /// neither can starve the other. Latency 1 clock, one request a clock. `closed` drops what waits.
    pub struct RequestArbiter(build: Build) {
        pub clock: Signal<In, Clock>,
        pub closed: Signal<In, bool>,
        pub order: Signal<In, Order>,
        pub cnp: Signal<In, Arrival>,
        pub cnp_ready: Signal<Out, bool>,
        /// Holds CNPs back, and lets reports go past them.
        pub cnp_stall: Signal<In, bool>,
        pub sent: Signal<In, Sent>,
        pub sent_ready: Signal<Out, bool>,
        pub request: Signal<Out, Request>,
        pub request_taken: Signal<In, bool>,
        /// An event waits for its slot.
        pub busy: Signal<Out, bool>,
        cnps: Skid<Arrival> = Skid::new(),
        reports: Skid<Sent> = Skid::new(),
        /// Which of the two is offered. It is chosen a clock ahead, which keeps the choice out of the multiplexer's path.
        cnp_selected: DFF<bool>,
        takes_event: Signal<Local, bool>,
        cnp_waits: Signal<Local, bool>,
        report_waits: Signal<Local, bool>,
        qp: Signal<Local, Qpn>,
        row_mask: Constant<Row> = constant(build.rows() - 1),
    }
}

impl Logic for RequestArbiter {
    #[hdl_gen]
    fn update(&mut self) {
        self.takes_event.next = self.request_taken.val() && !self.order.val().valid;
        self.cnps.clear.next = self.closed.val();
        self.cnps.push.next = self.cnp.val().valid;
        self.cnps.tail.next = self.cnp.val();
        self.cnps.pop.next = self.takes_event.val() && self.cnp_selected.q.val();
        self.cnp_ready.next = self.cnps.ready.val();
        self.reports.clear.next = self.closed.val();
        self.reports.push.next = self.sent.val().valid;
        self.reports.tail.next = self.sent.val();
        self.reports.pop.next = self.takes_event.val() && !self.cnp_selected.q.val();
        self.sent_ready.next = self.reports.ready.val();

        // A choice stays until its event is taken, and then passes to the other side if that has one.
        self.cnp_waits.next = (self.cnps.not_empty.val() || self.cnp.val().valid) && !self.cnp_stall.val();
        self.report_waits.next = self.reports.not_empty.val() || self.sent.val().valid;
        if !self.cnp_selected.q.val() {
            self.cnp_selected.d.next =
                self.cnp_waits.val() && (self.takes_event.val() || !self.reports.not_empty.val());
        } else if self.takes_event.val() || !self.cnps.not_empty.val() {
            self.cnp_selected.d.next = !self.report_waits.val() && !self.cnp_stall.val();
        }
        if self.closed.val() {
            self.cnp_selected.d.next = false;
        }

        self.request.next = Request::default();
        self.request.next.bytes = self.reports.head.val().bytes;
        self.request.next.hint = self.cnps.head.val().hint;
        self.request.next.ecn_enabled = self.order.val().ecn_enabled;
        if self.order.val().valid {
            self.qp.next = self.order.val().qp;
            self.request.next.valid = true;
            self.request.next.report = true;
            self.request.next.start = self.order.val().start;
            self.request.next.fail = self.order.val().fail;
            self.request.next.reset = self.order.val().reset;
        } else if self.cnp_selected.q.val() {
            self.qp.next = self.cnps.head.val().qp;
            self.request.next.valid = self.cnps.not_empty.val();
            self.request.next.cnp = true;
        } else {
            self.qp.next = self.reports.head.val().qp;
            self.request.next.valid = self.reports.not_empty.val();
            self.request.next.sent = true;
        }
        self.request.next.qp = self.qp.val();
        self.request.next.row = self.qp.val() & self.row_mask.val();
        self.busy.next = self.cnps.not_empty.val() || self.reports.not_empty.val();
    }
}
