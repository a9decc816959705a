//! The store that has a row for every QP: the low bits of its QPN.

mod request_arbiter;
mod task_arbiter;

use super::Directory;
use super::port::{RowRef, StoreInputs, StoreOutputs, Target};
use crate::Build;
use crate::hdl::*;
use crate::ports::Event;
use crate::types::Row;
use request_arbiter::RequestArbiter;
use task_arbiter::TaskArbiter;

logic_block! {
    /// Passes events on with their rows, and remembers which QP owns each row.
    ///
    /// The update pipeline and the CNP engine can each take one event a clock, so each has a read port
    /// of the directory. Rows never change hands while they are in use: only a start names a new owner.
    /// The sweep after a reset clears the CNP engine's rows through the same port as its other tasks.
    pub struct RamStore(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the event ports closed.
        pub closed: Signal<In, bool>,
        pub inputs: Signal<In, StoreInputs>,
        pub outputs: Signal<Out, StoreOutputs>,
        requests: RequestArbiter = RequestArbiter::new(build),
        tasks: TaskArbiter = TaskArbiter::new(build),
        pipeline_owners: Directory = Directory::new(build, build.row_bits()),
        cnp_owners: Directory = Directory::new(build, build.row_bits()),
        /// The row of a QP that starts. Its QPN holds still on `order` for longer.
        starting: DFF<RowRef>,
        row_mask: Constant<Row> = constant(build.rows() - 1),
    }
}

impl Logic for RamStore {
    #[hdl_gen]
    fn update(&mut self) {
        // This store never swaps, locks or holds a row.
        self.outputs.next = StoreOutputs::default();
        let order = self.inputs.val().order;
        let order_row = order.qp & self.row_mask.val();
        self.starting.d.next.valid = order.valid && order.start && order.target == Target::CnpEngine;
        self.starting.d.next.row = order_row;
        // A free row's owner shows in its passes, so the sweep gives it one: `order` is zero meanwhile.
        if self.sweep.val().valid {
            self.starting.d.next = RowRef { valid: true, row: self.sweep.val().qp & self.row_mask.val() };
        }

        self.requests.closed.next = self.closed.val();
        self.requests.sent.next = self.inputs.val().sent;
        self.requests.cnp.next = self.inputs.val().cnp;
        self.requests.cnp_stall.next = self.inputs.val().pipeline.cnp_stall;
        self.requests.order.next = order;
        self.requests.order.next.valid = order.valid && order.target == Target::UpdatePipeline;
        self.requests.request_taken.next = self.inputs.val().pipeline.request_taken;
        self.pipeline_owners.assign_to.next = self.starting.q.val();
        self.pipeline_owners.new_owner.next = order.qp;
        self.pipeline_owners.row.next = self.inputs.val().pipeline.granted.row;
        self.pipeline_owners.qp.next = self.inputs.val().pipeline.granted.qp;
        self.outputs.next.sent_ready = self.requests.sent_ready.val();
        self.outputs.next.cnp_ready = self.requests.cnp_ready.val();
        self.outputs.next.pipeline.request = self.requests.request.val();
        self.outputs.next.pipeline.owner = self.pipeline_owners.owner.val();

        self.tasks.sweep.next = self.sweep.val();
        self.tasks.closed.next = self.closed.val();
        self.tasks.mark.next.valid = self.inputs.val().mark.valid;
        self.tasks.mark.next.qp = self.inputs.val().mark.qp;
        self.tasks.order.next = order;
        self.tasks.order.next.valid = order.valid && order.target == Target::CnpEngine;
        self.tasks.recall.next = self.inputs.val().cnp_engine.recall;
        self.cnp_owners.assign_to.next = self.starting.q.val();
        self.cnp_owners.new_owner.next = order.qp;
        self.cnp_owners.row.next = self.tasks.task.val().row;
        self.cnp_owners.qp.next = self.tasks.task.val().qp;
        self.outputs.next.mark_ready = self.tasks.mark_ready.val();
        self.outputs.next.cnp_engine.task = self.tasks.task.val();
        self.outputs.next.cnp_engine.owner = self.cnp_owners.owner.val();
        self.outputs.next.cnp_engine.recall_taken = self.tasks.recall_taken.val();

        self.outputs.next.algorithm.feedback = self.inputs.val().feedback;
        self.outputs.next.algorithm.feedback_row = self.inputs.val().feedback.qp & self.row_mask.val();
        self.outputs.next.feedback_ready = self.inputs.val().algorithm.feedback_ready;
        self.outputs.next.algorithm.order = self.inputs.val().order;
        self.outputs.next.algorithm.order.valid = order.valid && order.target == Target::Algorithm;
        self.outputs.next.algorithm.order_row = order_row;

        match order.target {
            Target::UpdatePipeline => {
                self.outputs.next.order_taken = self.inputs.val().pipeline.request_taken
            }
            Target::CnpEngine => self.outputs.next.order_taken = self.tasks.order_taken.val(),
            _ => self.outputs.next.order_taken = self.inputs.val().algorithm.order_done,
        }
        self.outputs.next.busy = self.requests.busy.val() || self.tasks.busy.val();
    }
}
