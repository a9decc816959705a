use crate::Build;
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::port::{Order, Recall, Task};
use crate::types::{Qpn, Row};

logic_block! {
    /// Merges marks, commands and the CNP engine's own recalls into one task a clock.
    ///
    /// A mark never waits: its task comes a clock after it. A command or a recall waits in the control
    /// register, and if a mark takes its slot, the mark port closes for one clock. The sweep becomes
    /// tasks that clear the rows.
    pub struct TaskArbiter(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the mark port closed.
        pub closed: Signal<In, bool>,
        pub mark: Signal<In, Event>,
        pub mark_ready: Signal<Out, bool>,
        pub order: Signal<In, Order>,
        pub order_taken: Signal<Out, bool>,
        pub recall: Signal<In, Recall>,
        pub recall_taken: Signal<Out, bool>,
        pub task: Signal<Out, Task>,
        /// Something waits for its slot.
        pub busy: Signal<Out, bool>,
        mark_open: DFF<bool>,
        control: DFF<Task>,
        granted: DFF<Task>,
        recalls: Signal<Local, bool>,
        control_goes: Signal<Local, bool>,
        qp: Signal<Local, Qpn>,
        row_mask: Constant<Row> = constant(build.rows() - 1),
    }
}

impl Logic for TaskArbiter {
    #[hdl_gen]
    fn update(&mut self) {
        self.mark_ready.next = self.mark_open.q.val();
        let marked = self.mark.val().valid && self.mark_open.q.val() && !self.sweep.val().valid;
        self.mark_open.d.next = !(self.closed.val() || (self.control.q.val().valid && marked));

        self.order_taken.next = !self.control.q.val().valid;
        self.recall_taken.next = !self.control.q.val().valid && !self.order.val().valid;
        self.recalls.next = !self.order.val().valid && self.recall.val().valid;
        if self.control.q.val().valid {
            self.control.d.next.valid = marked;
        } else {
            self.control.d.next.valid = self.order.val().valid || self.recall.val().valid;
            self.control.d.next.normal_turn =
                self.recalls.val() && !self.recall.val().window_end && !self.recall.val().preferred;
            self.control.d.next.preferred_turn =
                self.recalls.val() && !self.recall.val().window_end && self.recall.val().preferred;
            self.control.d.next.window_end = self.recalls.val() && self.recall.val().window_end;
            self.control.d.next.start = self.order.val().valid && self.order.val().start;
            self.control.d.next.stop = self.order.val().valid && !self.order.val().start;
            self.control.d.next.ecn_enabled = self.order.val().ecn_enabled;
            self.control.d.next.dscp = self.order.val().dscp;
            self.control.d.next.clear = false;
            self.control.d.next.row = self.recall.val().qp & self.row_mask.val();
            if self.order.val().valid {
                self.control.d.next.row = self.order.val().qp & self.row_mask.val();
            }
        }
        if self.sweep.val().valid {
            self.control.d.next.valid = true;
            self.control.d.next.clear = true;
            self.control.d.next.row = self.sweep.val().qp & self.row_mask.val();
        }

        self.control_goes.next = self.control.q.val().valid && !marked && !self.control.q.val().clear;
        self.granted.d.next = self.control.q.val();
        self.granted.d.next.valid = self.control.q.val().valid || marked;
        self.granted.d.next.mark = marked;
        self.granted.d.next.normal_turn = self.control_goes.val() && self.control.q.val().normal_turn;
        self.granted.d.next.preferred_turn = self.control_goes.val() && self.control.q.val().preferred_turn;
        self.granted.d.next.window_end = self.control_goes.val() && self.control.q.val().window_end;
        self.granted.d.next.start = self.control_goes.val() && self.control.q.val().start;
        self.granted.d.next.stop = self.control_goes.val() && self.control.q.val().stop;
        self.granted.d.next.clear = self.control.q.val().valid && self.control.q.val().clear;
        self.granted.d.next.swap = false;
        // Only a mark can be for a QP that does not own its row, so no other task needs its tag.
        self.qp.next = self.mark.val().qp;
        self.granted.d.next.qp = self.qp.val();
        if marked {
            self.granted.d.next.row = self.qp.val() & self.row_mask.val();
        }
        self.task.next = self.granted.q.val();
        self.busy.next = self.control.q.val().valid;
    }
}
