//! The sender's side: events go in; rates and permits come out.
//!
//! A *pass* reads a QP's context, applies its events and writes the context back. Ports name the clock at
//! which they are valid, counted from an event at the core's port:
//!
//! | clock | work |
//! |---|---|
//! | 2 | a request has its slot, and its row is read |
//! | 4 | the context is there, but for the part that only recovery needs |
//! | 7 | that part is there, and the coalescer has said what the pass does |
//! | 14 | the context is written, and the rate, the permit and the trace go out |

mod arbiter;
mod coalescer;
mod hazards;
pub mod pacer;
mod timebase;
mod timers;

use crate::Build;
use crate::algorithm::port::{FromAlgorithm, ToAlgorithm};
use crate::common::{Delay, PulseStretcher, RamDelay};
use crate::hdl::*;
use crate::ports::{Cause, Event, QpState, Trace};
use crate::qp::context_ram::ContextRam;
use crate::qp::port::{PipelineToStore, Request, RowRef, StoreToPipeline};
use crate::registers::Parameters;
use crate::types::{Qpn, Row, Time};
use arbiter::Arbiter;
use coalescer::{Coalescer, EventTally, Purpose};
use hazards::Hazards;
use pacer::Pacer;
use timebase::Timebase;
use timers::{Deadlines, Timers};

/// From a request's slot to that of its retry.
const RETRY_CLOCKS: usize = 19;

record! {
    /// What waits beside the arithmetic for the end of a pass.
    struct Pass {
        valid: bool,
        row: Row,
        state: QpState,
        fresh: bool,
        cnp: bool,
        sent: bool,
        purpose: Purpose,
    }

    /// The part of it that only the trace shows.
    struct Subject {
        qp: Qpn,
        bytes: U<20>,
    }

    /// The end of a pass. The flags are pulses, for the QP on `trace`.
    pub struct Outcome {
        trace: Trace,
        permit: bool,
        rate_set: bool,
        /// The pass is the one that a command waits for.
        reported: bool,
    }
}

logic_block! {
    /// Applies CNPs, sent bytes, timers and commands to the contexts, through an algorithm and the pacer.
    ///
    /// It takes one request a clock from the store, less the slots of its own retries and wake-ups. The
    /// outcome comes 13 clocks after the request is taken, or later if a pass of the row is under way.
    /// The sweep frees every row.
    pub struct UpdatePipeline(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, Time>,
        pub from_store: Signal<In, StoreToPipeline>,
        pub to_store: Signal<Out, PipelineToStore>,
        pub to_algorithm: Signal<Out, ToAlgorithm>,
        pub from_algorithm: Signal<In, FromAlgorithm>,
        pub outcome: Signal<Out, Outcome>,
        pub tally: Signal<Out, EventTally>,
        /// An event or a command has not shown all of its effects.
        pub busy: Signal<Out, bool>,
        arbiter: Arbiter = Arbiter::new(build),
        hazards: Hazards = Hazards::new(),
        coalescer: Coalescer = Coalescer::new(build),
        contexts: ContextRam = ContextRam::new(build),
        timebase: Timebase = Timebase::new(),
        pacer: Pacer = Pacer::new(),
        timers: Timers = Timers::new(build),
        passing: Delay<Pass> = Delay::new(6),
        subject: RamDelay<Subject> = RamDelay::new(7),
        /// The time of the pass at clock 13, and at 14.
        late_ns: DFF<Time>,
        finished_ns: DFF<Time>,
        finished: DFF<Pass>,
        rate_set: DFF<bool>,
        permitted: DFF<bool>,
        reported: DFF<bool>,
        working: PulseStretcher = PulseStretcher::new(RETRY_CLOCKS),
        granted: Signal<Local, Request>,
        finishes: Signal<Local, bool>,
        stored: Signal<Local, RowRef>,
    }
}

impl Logic for UpdatePipeline {
    #[hdl_gen]
    fn update(&mut self) {
        self.arbiter.sweep.next = self.sweep.val();
        self.arbiter.request.next = self.from_store.val().request;
        self.arbiter.retry.next = self.hazards.retry.val();
        self.arbiter.timer_wake.next = self.timers.wake.val();
        self.arbiter.needs_gap.next = self.from_algorithm.val().needs_gap;
        self.arbiter.algorithm_wake.next = self.from_algorithm.val().wake;
        self.timers.wake_taken.next = self.arbiter.timer_wake_taken.val();
        self.to_algorithm.next.wake_taken = self.arbiter.algorithm_wake_taken.val();
        self.to_store.next.request_taken = self.arbiter.request_taken.val();
        self.to_store.next.cnp_stall = self.arbiter.cnp_stall.val();

        // Clock 2.
        self.granted.next = self.arbiter.granted.val();
        self.to_store.next.granted = self.granted.val();
        self.to_algorithm.next.load = self.granted.val().row;
        self.to_algorithm.next.load_valid = self.granted.val().valid;
        self.hazards.clear.next = self.sweep.val().valid;
        self.hazards.request.next = self.granted.val();
        self.hazards.locked.next = self.from_store.val().locked;
        self.coalescer.request.next = self.granted.val();
        self.coalescer.begins_pass.next = self.hazards.begins_pass.val();
        self.coalescer.owner.next = self.from_store.val().owner;
        self.coalescer.entering.next = self.from_store.val().entering.flags;
        self.coalescer.restart.next = self.from_store.val().entering.restart;
        self.contexts.load.next = self.granted.val().row;
        self.contexts.swap.next = self.granted.val().swap;
        self.contexts.entering.next = self.from_store.val().entering.context;

        // Clock 4.
        self.timebase.clear.next = self.sweep.val().valid;
        self.timebase.now_ns.next = self.now_ns.val();
        self.timebase.periods_per_ns.next = self.from_algorithm.val().periods_per_ns;
        self.to_algorithm.next.now = self.timebase.now.val();
        self.to_algorithm.next.old = self.contexts.loaded.val().dcqcn;
        self.pacer.parameters.next = self.parameters.val();
        self.pacer.now_ns.next = self.timebase.now.val().ns;
        self.pacer.rate_kbps.next = self.from_algorithm.val().old_rate_kbps;
        self.pacer.old.next = self.contexts.loaded.val().pacer;

        // Clock 7.
        self.to_algorithm.next.update = self.coalescer.update.val();
        self.pacer.update.next = self.coalescer.update.val();
        self.tally.next = self.coalescer.tally.val();
        self.to_store.next.left.valid = self.coalescer.tried_if_idle.val();
        self.to_store.next.left.was_idle = self.coalescer.update.val().valid;
        self.to_store.next.left.flags = self.coalescer.left.val();
        self.to_store.next.left.context = self.contexts.left.val();
        let update = self.coalescer.update.val();
        connect!(update => self.passing.early.next: valid, row, state, fresh, cnp, sent);
        self.passing.early.next.purpose = self.coalescer.purpose.val();
        self.subject.clear.next = self.sweep.val().valid;
        self.subject.early.next =
            Subject { qp: update.qp, bytes: if update.sent { update.bytes } else { 0.into() } };

        // Clock 12.
        self.to_algorithm.next.late_ns = self.timebase.late_ns.val();
        self.late_ns.d.next = self.timebase.late_ns.val();

        // Clock 13.
        self.pacer.late_ns.next = self.late_ns.q.val();
        self.finished_ns.d.next = self.late_ns.q.val();
        self.to_algorithm.next.debt_paid = self.pacer.debt_paid.val();
        self.finishes.next = self.passing.late.val().valid && !self.sweep.val().valid;
        self.finished.d.next = self.passing.late.val();
        self.finished.d.next.valid = self.finishes.val();
        let sets_rate = self.finishes.val() && self.from_algorithm.val().coming_cause != Cause::None;
        self.rate_set.d.next = sets_rate;
        self.permitted.d.next = self.finishes.val() && self.from_algorithm.val().permit;
        self.reported.d.next = self.finishes.val() && self.passing.late.val().purpose.report;

        // Clock 14.
        self.stored.next.valid = self.finished.q.val().valid;
        self.stored.next.row = self.finished.q.val().row;
        self.to_algorithm.next.store = self.stored.val();
        self.contexts.store.next = self.stored.val();
        self.contexts.stored.next.dcqcn = self.from_algorithm.val().new;
        self.contexts.stored.next.pacer = self.pacer.new.val();
        // A debt follows a new rate in the next pass.
        let again = self.from_algorithm.val().again
            || (self.from_algorithm.val().rate_changed && self.pacer.due.val().valid);
        self.hazards.again.next =
            self.stored.val().valid && (self.finished.q.val().purpose.work_left || again);
        self.timers.sweep.next = self.sweep.val();
        self.timers.now_ns.next = self.timebase.now.val().ns;
        self.timers.deadlines.next = Deadlines {
            row: self.stored.val(),
            timer: self.from_algorithm.val().due,
            release: self.pacer.due.val(),
            short_wait: self.pacer.short_wait.val(),
        };

        self.to_store.next.passed.valid = self.stored.val().valid;
        self.to_store.next.passed.row = self.stored.val().row;
        self.to_store.next.passed.if_idle = self.finished.q.val().purpose.if_idle;
        self.to_store.next.passed.swap = self.finished.q.val().purpose.swap;
        self.to_store.next.passed.now_ns = self.finished_ns.q.val();
        self.to_store.next.passed.timer = self.from_algorithm.val().due;
        self.to_store.next.passed.again = again;

        self.outcome.next.permit = self.permitted.q.val();
        self.outcome.next.rate_set = self.rate_set.q.val();
        self.outcome.next.reported = self.reported.q.val();
        self.outcome.next.trace.valid = self.stored.val().valid;
        self.outcome.next.trace.qp = self.subject.late.val().qp;
        self.outcome.next.trace.now_ns = self.finished_ns.q.val();
        self.outcome.next.trace.state = self.finished.q.val().state;
        self.outcome.next.trace.fresh = self.finished.q.val().fresh;
        self.outcome.next.trace.cnp = self.finished.q.val().cnp;
        self.outcome.next.trace.sent = self.finished.q.val().sent;
        self.outcome.next.trace.bytes = self.subject.late.val().bytes;
        self.outcome.next.trace.cause = self.from_algorithm.val().cause;
        self.outcome.next.trace.wide_rate_kbps = self.from_algorithm.val().rate_kbps;
        self.outcome.next.trace.wide_target_kbps = self.from_algorithm.val().target_kbps;
        connect!(self.from_algorithm.val().narrow => self.outcome.next.trace: rate_kbps, target_kbps, timer_stage, byte_stage);
        self.outcome.next.trace.alpha = self.from_algorithm.val().alpha;
        self.outcome.next.trace.byte_count = self.from_algorithm.val().new.recovery.counters.byte_count;
        self.outcome.next.trace.timer = self.from_algorithm.val().due;
        self.outcome.next.trace.release = self.pacer.due.val();

        // A wake-up is work only once it sets a rate. That shows before its trace does, since a retry may follow.
        let begins_work =
            (self.granted.val().valid && !self.granted.val().wake) || (self.stored.val().valid && again);
        self.working.pulse.next = begins_work;
        self.busy.next = self.arbiter.busy.val()
            || begins_work
            || sets_rate
            || self.working.high.val()
            || self.from_algorithm.val().preparing;
    }
}
