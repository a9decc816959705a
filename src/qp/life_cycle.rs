//! Carries out the commands that start, fail, reset and read a QP.

use super::port::{Order, Target};
use crate::hdl::*;
use crate::ports::{Command, Operation, QpState, Response, Trace};

codes! {
    enum Step {
        Idle,
        /// The update pipeline reports the row as it is.
        Probe,
        Compare,
        /// The command ends here if it only reads, or is refused.
        Check,
        TellAlgorithm,
        TellCnpEngine,
        /// The update pipeline carries the command out, and reports what it left.
        Apply,
    }
}

logic_block! {
    /// Runs one command at a time, as a series of orders that go through the store like events.
    ///
    /// A command takes about 20 clocks if it reads or is refused, and 45 otherwise. When it is answered, all
    /// that came before it has had its effect. A start needs a free row, and any other command a row that its
    /// QP owns.
    pub struct LifeCycle() {
        pub clock: Signal<In, Clock>,
        /// Abandons a command, and takes none.
        pub closed: Signal<In, bool>,
        pub command: Signal<In, Command>,
        pub command_ready: Signal<Out, bool>,
        pub response: Signal<Out, Response>,
        /// The row's context, from `response` until the next command.
        pub report: Signal<Out, Trace>,
        /// Its `qp` holds still for the whole command.
        pub order: Signal<Out, Order>,
        pub order_taken: Signal<In, bool>,
        /// The algorithm has state of its own for a QP, and so gets an order too.
        pub algorithm_takes_orders: Signal<In, bool>,
        pub algorithm_done: Signal<In, bool>,
        /// The QP could not run. This is read about 20 clocks after its command was taken.
        pub refuse_start: Signal<In, bool>,
        /// A start may take a row that is not free.
        pub always_active: Signal<In, bool>,
        pub trace: Signal<In, Trace>,
        /// The pass on `trace` is the one that an order waits for.
        pub reported: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        step: DFF<Step>,
        ready: DFF<bool>,
        operation: DFF<Operation>,
        current: DFF<Order>,
        captured: DFF<Trace>,
        refuses: DFF<bool>,
        answer: DFF<Response>,
    }
}

impl Logic for LifeCycle {
    #[hdl_gen]
    fn update(&mut self) {
        self.command_ready.next = self.ready.q.val();
        self.response.next = self.answer.q.val();
        self.report.next = self.captured.q.val();
        self.order.next = self.current.q.val();
        self.busy.next = !self.ready.q.val();

        if self.reported.val() {
            self.captured.d.next = self.trace.val();
        }
        if self.operation.q.val() == Operation::Start {
            self.refuses.d.next = self.refuse_start.val()
                || (self.captured.q.val().state != QpState::Free && !self.always_active.val());
        } else {
            self.refuses.d.next = self.captured.q.val().state == QpState::Free
                || self.captured.q.val().qp != self.current.q.val().qp;
        }
        if self.order_taken.val() {
            self.current.d.next.valid = false;
        }
        if self.ready.q.val() {
            self.operation.d.next = self.command.val().operation;
            self.current.d.next.qp = self.command.val().qp;
            // The ECT code points are 01 and 10.
            self.current.d.next.ecn_enabled = self.command.val().traffic_class.get_bits::<2>(0).xor();
            self.current.d.next.dscp = self.command.val().traffic_class.get_bits::<6>(2);
        }
        self.answer.d.next.valid = false;

        let reads = self.operation.q.val() == Operation::Read;
        match self.step.q.val() {
            Step::Idle => {
                self.ready.d.next = true;
                self.current.d.next.target = Target::UpdatePipeline;
                self.current.d.next.start = false;
                self.current.d.next.fail = false;
                self.current.d.next.reset = false;
                if self.ready.q.val() && self.command.val().valid {
                    self.ready.d.next = false;
                    self.current.d.next.valid = true;
                    self.step.d.next = Step::Probe;
                }
            }
            Step::Probe => {
                if self.reported.val() {
                    self.step.d.next = Step::Compare;
                }
            }
            Step::Compare => self.step.d.next = Step::Check,
            Step::Check => {
                self.answer.d.next.refused = self.refuses.q.val();
                self.current.d.next.start = self.operation.q.val() == Operation::Start;
                self.current.d.next.fail = self.operation.q.val() == Operation::Fail;
                self.current.d.next.reset = self.operation.q.val() == Operation::Reset;
                if self.refuses.q.val() || (reads && !self.algorithm_takes_orders.val()) {
                    self.answer.d.next.valid = true;
                    self.step.d.next = Step::Idle;
                } else if self.algorithm_takes_orders.val() {
                    self.current.d.next.valid = true;
                    self.current.d.next.target = Target::Algorithm;
                    self.step.d.next = Step::TellAlgorithm;
                } else {
                    self.current.d.next.valid = true;
                    self.current.d.next.target = Target::CnpEngine;
                    self.step.d.next = Step::TellCnpEngine;
                }
            }
            Step::TellAlgorithm => {
                if self.algorithm_done.val() && reads {
                    self.answer.d.next.valid = true;
                    self.step.d.next = Step::Idle;
                } else if self.algorithm_done.val() {
                    self.current.d.next.valid = true;
                    self.current.d.next.target = Target::CnpEngine;
                    self.step.d.next = Step::TellCnpEngine;
                }
            }
            Step::TellCnpEngine => {
                if self.order_taken.val() {
                    self.current.d.next.valid = true;
                    self.current.d.next.target = Target::UpdatePipeline;
                    self.step.d.next = Step::Apply;
                }
            }
            _ => {
                if self.reported.val() {
                    self.answer.d.next.valid = true;
                    self.step.d.next = Step::Idle;
                }
            }
        }
        if self.closed.val() {
            self.step.d.next = Step::Idle;
            self.ready.d.next = false;
            self.current.d.next = Order::default();
            self.answer.d.next.valid = false;
        }
    }
}
