//! Carries out the commands that start, fail, reset and read a QP.

use crate::hdl::*;
use crate::ports::{Command, Event, Operation, QpState, Response, Trace};
use crate::rate::Order;

codes! {
    enum Step {
        Idle,
        /// The update pipeline reports the row as it is.
        Probe,
        Compare,
        Check,
        /// The CNP engine takes the order.
        Notify,
        /// The update pipeline takes it, and reports what it left.
        Apply,
    }
}

logic_block! {
    /// Runs one command at a time, in about 20 clocks if it reads or is refused and 45 otherwise.
    ///
    /// When it answers, both pipelines have put out all that came before the command.
    pub struct LifeCycle() {
        pub clock: Signal<In, Clock>,
        /// Abandons a command, and takes none.
        pub closed: Signal<In, bool>,
        pub prefer_dscp: Signal<In, U<7>>,
        pub command: Signal<In, Command>,
        pub command_ready: Signal<Out, bool>,
        pub response: Signal<Out, Response>,
        pub report: Signal<Out, Trace>,
        pub new_owner: Signal<Out, Event>,
        pub update_order: Signal<Out, Order>,
        pub update_ready: Signal<In, bool>,
        pub engine_order: Signal<Out, Order>,
        pub engine_ready: Signal<In, bool>,
        pub trace: Signal<In, Trace>,
        pub reported: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        step: DFF<Step>,
        ready: DFF<bool>,
        current: DFF<Command>,
        order: DFF<Order>,
        to_engine: DFF<bool>,
        names_owner: DFF<bool>,
        /// The trace, a clock late, so that its many bits have an early enable.
        seen: DFF<Trace>,
        capture: DFF<bool>,
        captured: DFF<Trace>,
        owns: DFF<bool>,
        answer: DFF<Response>,
        refuses: Signal<Local, bool>,
    }
}

impl Logic for LifeCycle {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, step, ready, current, order, to_engine, names_owner);
        dff_setup!(self, clock, seen, capture, captured, owns, answer);
        self.command_ready.next = self.ready.q.val();
        self.response.next = self.answer.q.val();
        self.report.next = self.captured.q.val();
        self.busy.next = !self.ready.q.val();
        self.new_owner.next.valid = self.names_owner.q.val();
        self.new_owner.next.qp = self.current.q.val().qp;
        self.update_order.next = self.order.q.val();
        self.engine_order.next = self.order.q.val();
        self.engine_order.next.valid = self.to_engine.q.val();

        self.seen.d.next = self.trace.val();
        self.capture.d.next = self.reported.val();
        if self.capture.q.val() {
            self.captured.d.next = self.seen.q.val();
        }
        self.owns.d.next = self.captured.q.val().qp == self.current.q.val().qp;
        self.refuses.next = self.captured.q.val().state == QpState::Free || !self.owns.q.val();
        if self.current.q.val().operation == Operation::Start {
            self.refuses.next = self.captured.q.val().state != QpState::Free;
        }
        self.order.d.next.takes_part = self.current.q.val().traffic_class.get_bits::<2>(0).xor();
        self.order.d.next.high_class =
            self.current.q.val().traffic_class.get_bits::<7>(2) >= self.prefer_dscp.val();
        if self.update_ready.val() {
            self.order.d.next.valid = false;
        }
        if self.ready.q.val() {
            self.current.d.next = self.command.val();
            self.order.d.next.qp = self.command.val().qp;
        }
        self.names_owner.d.next = false;
        self.answer.d.next.valid = false;

        match self.step.q.val() {
            Step::Idle => {
                self.ready.d.next = true;
                self.order.d.next.start = false;
                self.order.d.next.fail = false;
                self.order.d.next.reset = false;
                if self.ready.q.val() && self.command.val().valid {
                    self.ready.d.next = false;
                    self.order.d.next.valid = true;
                    self.step.d.next = Step::Probe;
                }
            }
            Step::Probe => {
                if self.capture.q.val() {
                    self.step.d.next = Step::Compare;
                }
            }
            Step::Compare => self.step.d.next = Step::Check,
            Step::Check => {
                self.answer.d.next.refused = self.refuses.val();
                self.order.d.next.start = self.current.q.val().operation == Operation::Start;
                self.order.d.next.fail = self.current.q.val().operation == Operation::Fail;
                self.order.d.next.reset = self.current.q.val().operation == Operation::Reset;
                if self.refuses.val() || self.current.q.val().operation == Operation::Read {
                    self.answer.d.next.valid = true;
                    self.step.d.next = Step::Idle;
                } else {
                    self.names_owner.d.next = self.current.q.val().operation == Operation::Start;
                    self.to_engine.d.next = true;
                    self.step.d.next = Step::Notify;
                }
            }
            Step::Notify => {
                if self.engine_ready.val() {
                    self.to_engine.d.next = false;
                    self.order.d.next.valid = true;
                    self.step.d.next = Step::Apply;
                }
            }
            _ => {
                if self.capture.q.val() {
                    self.answer.d.next.valid = true;
                    self.step.d.next = Step::Idle;
                }
            }
        }
        if self.closed.val() {
            self.step.d.next = Step::Idle;
            self.ready.d.next = false;
            self.order.d.next.valid = false;
            self.to_engine.d.next = false;
            self.answer.d.next.valid = false;
        }
    }
}
