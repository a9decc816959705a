use super::context::{Context, QpFlags};
use super::port::{Left, Passed, PipelineToStore, Request, StoreToPipeline};
use crate::Build;
use crate::common::{Delay, ForwardedRam};
use crate::hdl::*;
use crate::ports::{Event, QpState, Trace};
use crate::types::Qpn;

/// From a request's slot to its row's flags.
const READ_CLOCKS: usize = 3;
/// A command is answered this much later, so that the CNP engine has had its order by then.
const REPORT_CLOCKS: usize = 8;

record! {
    struct Done {
        request: Request,
        owner: Qpn,
        flags: QpFlags,
    }
}

logic_block! {
    /// Stands in for the update pipeline in a core that only receives: it keeps each row's QP state, and no
    /// context. It takes the same requests from the store, one a clock, and gives the same answers.
    ///
    /// A swap is answered after 5 clocks and a command after 12. The sweep frees every row.
    pub struct StateTable(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub from_store: Signal<In, StoreToPipeline>,
        pub to_store: Signal<Out, PipelineToStore>,
        /// A pulse: `report` has the QP and the state that a command's step left.
        pub reported: Signal<Out, bool>,
        pub report: Signal<Out, Trace>,
        flags: ForwardedRam<QpFlags> = ForwardedRam::new(build),
        granted: DFF<Request>,
        reading: Delay<Request> = Delay::new(READ_CLOCKS),
        reporting: Delay<Done> = Delay::new(REPORT_CLOCKS),
        left: DFF<Left>,
        new: Signal<Local, QpFlags>,
    }
}

impl Logic for StateTable {
    #[hdl_gen]
    fn update(&mut self) {
        self.granted.d.next = self.from_store.val().request;
        if self.sweep.val().valid {
            self.granted.d.next =
                Request { valid: true, reset: true, row: self.sweep.val().qp, ..Request::default() };
        }
        self.flags.access.next = Event { valid: self.granted.q.val().valid, qp: self.granted.q.val().row };
        self.reading.early.next = self.granted.q.val();

        let request = self.reading.late.val();
        let old = self.flags.current.val();
        self.new.next = old;
        self.left.d.next.valid = request.valid && request.swap;
        self.left.d.next.was_idle = true;
        if request.swap {
            self.new.next = self.from_store.val().entering.flags;
        } else if request.start {
            self.new.next = QpFlags { active: true, failed: false, ecn_enabled: request.ecn_enabled };
        } else if request.fail || request.reset {
            self.new.next = QpFlags { failed: request.fail, ..QpFlags::default() };
        }
        if request.valid && request.swap {
            self.left.d.next.flags = old;
        }
        self.flags.changed.next = self.new.val();
        self.reporting.early.next =
            Done { request, owner: self.from_store.val().owner.qp, flags: self.new.val() };

        let done = self.reporting.late.val();
        self.reported.next = done.request.valid && done.request.report;
        self.report.next = Trace {
            valid: true,
            qp: done.owner,
            state: if done.flags.active {
                QpState::Active
            } else if done.flags.failed {
                QpState::Error
            } else {
                QpState::Free
            },
            ..Trace::default()
        };
        self.to_store.next = PipelineToStore {
            request_taken: true,
            cnp_stall: false,
            granted: self.granted.q.val(),
            left: Left { context: Context::default(), ..self.left.q.val() },
            passed: Passed {
                valid: done.request.valid,
                row: done.request.row,
                swap: done.request.swap,
                ..Passed::default()
            },
        };
    }
}
