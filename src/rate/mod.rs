//! The sender's side: events go in; rates and permits come out.
//!
//! Ports name the clock at which they are valid, counted from an event at the core's port:
//!
//! | clock | work |
//! |---|---|
//! | 2 | a request has its slot, and its row is read |
//! | 4 | the context is there |
//! | 7 | the inbox has said what the pass does |
//! | 14 | the context is written, and the rate, the permit and the trace go out |

mod alarm;
mod arbiter;
mod context_ram;
mod hazards;
mod inbox;
pub mod pacer;
mod steering;
mod timebase;
mod types;

pub use context_ram::Context;
pub use types::{Entering, FromCache, Left, Order, Passed, Request, Standing, Time, ToCache, Visit};

use crate::Build;
use crate::algorithm::dcqcn::Dcqcn;
use crate::algorithm::engine::types::{Notice, ToSteering};
use crate::common::{Delay, Linger};
use crate::hdl::*;
use crate::ports::{Cause, Event, RateUpdate, Sent, Trace};
use crate::qp::cache::geometry::Unplace;
use crate::rate::pacer::Pacer;
use crate::registers::Parameters;
use alarm::Alarm;
use arbiter::Arbiter;
use context_ram::ContextRam;
use hazards::Hazards;
use inbox::{Inbox, InboxTally};
use steering::{Ending, Steering};
use timebase::Timebase;

record! {
    /// What waits beside the arithmetic for the end of a pass.
    struct Passing {
        visit: Visit,
        work_left: bool,
    }
}

logic_block! {
    /// Applies CNPs, sent bytes, timers and commands to the contexts, one event a clock.
    pub struct UpdatePipeline(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the event ports closed.
        pub closed: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, U<32>>,
        pub new_owner: Signal<In, Event>,
        pub order: Signal<In, Order>,
        pub order_ready: Signal<Out, bool>,
        pub cnp: Signal<In, Event>,
        pub cnp_ready: Signal<Out, bool>,
        pub sent: Signal<In, Sent>,
        pub sent_ready: Signal<Out, bool>,
        pub permit: Signal<Out, Event>,
        pub rate: Signal<Out, RateUpdate>,
        pub trace: Signal<Out, Trace>,
        /// The pass on `trace` is the one that an order waits for.
        pub reported: Signal<Out, bool>,
        pub tally: Signal<Out, InboxTally>,
        /// The algorithm is taking in new parameters.
        pub preparing: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        pub from_cache: Vec<Signal<In, FromCache>> = several(build.caches()),
        pub to_cache: Signal<Out, ToCache>,
        pub from_engine: Vec<Signal<In, ToSteering>> = several(build.engines()),
        pub poke: Vec<Signal<In, Event>> = several(build.engines()),
        pub poke_taken: Signal<Out, bool>,
        pub notice: Vec<Signal<Out, Notice>> = several(build.engines()),
        steering: Vec<Steering> = (0..build.engines()).map(|_| Steering::new(build)).collect(),
        ending: Signal<Local, Ending>,
        arbiter: Arbiter = Arbiter::new(build),
        hazards: Hazards = Hazards::new(build),
        inbox: Inbox = Inbox::new(build),
        contexts: ContextRam = ContextRam::new(build),
        timebase: Timebase = Timebase::new(),
        dcqcn: Dcqcn = Dcqcn::new(),
        pacer: Pacer = Pacer::new(),
        alarm: Alarm = Alarm::new(build),
        passing: Delay<Passing> = Delay::new(6),
        pass_time: Delay<U<32>> = Delay::new(10),
        finished: DFF<Passing>,
        rate_set: DFF<bool>,
        permitted: DFF<bool>,
        /// From a request's slot to that of its retry.
        working: Linger = Linger::new(19),
        cached: Signal<Local, FromCache>,
        finishes: Signal<Local, bool>,
        swapping: DFF<bool>,
        unplace: Vec<Unplace> = (0..build.caches()).map(|_| Unplace::new(build)).collect(),
    }
}

impl Logic for UpdatePipeline {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, finished, rate_set, permitted, swapping);
        clock!(self, clock, arbiter, hazards, inbox, contexts, timebase, dcqcn, pacer, alarm);
        clock!(self, clock, passing, pass_time, working);
        self.arbiter.sweep.next = self.sweep.val();
        self.arbiter.closed.next = self.closed.val();
        self.arbiter.retry.next = self.hazards.retry.val();
        self.arbiter.cnp.next = self.cnp.val();
        self.arbiter.sent.next = self.sent.val();
        self.arbiter.order.next = self.order.val();
        self.arbiter.wake.next = self.alarm.wake.val();
        self.cnp_ready.next = self.arbiter.cnp_ready.val();
        self.sent_ready.next = self.arbiter.sent_ready.val();
        self.order_ready.next = self.arbiter.order_ready.val();

        self.hazards.clear.next = self.sweep.val().valid;
        self.hazards.request.next = self.arbiter.request.val();
        self.inbox.new_owner.next = self.new_owner.val();
        self.inbox.request.next = self.arbiter.request.val();
        self.inbox.leads.next = self.hazards.leads.val();
        self.contexts.load.next = self.arbiter.request.val().qp;
        self.tally.next = self.inbox.tally.val();

        self.timebase.clear.next = self.sweep.val().valid;
        self.timebase.now_ns.next = self.now_ns.val();
        self.timebase.periods_per_ns.next = self.dcqcn.periods_per_ns.val();
        self.dcqcn.clear.next = self.sweep.val().valid;
        self.dcqcn.parameters.next = self.parameters.val();
        self.dcqcn.now.next = self.timebase.now.val();
        self.dcqcn.old.next = self.contexts.loaded.val().dcqcn;
        self.dcqcn.visit.next = self.inbox.visit.val();
        self.preparing.next = self.dcqcn.preparing.val();
        self.pacer.credit_ns.next = self.parameters.val().pacer_credit_ns;
        self.pacer.now_ns.next = self.timebase.now.val().ns;
        self.pacer.rate_kbps.next = self.contexts.loaded.val().dcqcn.rates.rate_kbps;
        self.pacer.old.next = self.contexts.loaded.val().pacer;
        self.pacer.visit.next = self.inbox.visit.val();

        self.pass_time.early.next = self.timebase.now.val().ns;
        self.passing.early.next.visit = self.inbox.visit.val();
        self.passing.early.next.work_left = self.inbox.work_left.val();
        if !self.inbox.visit.val().sent {
            self.passing.early.next.visit.bytes = 0.into();
        }
        self.finishes.next = self.passing.late.val().visit.valid && !self.sweep.val().valid;
        self.finished.d.next = self.passing.late.val();
        self.finished.d.next.visit.valid = self.finishes.val();
        self.rate_set.d.next = self.finishes.val() && self.dcqcn.coming_cause.val() != Cause::None;
        self.permitted.d.next = self.finishes.val() && self.pacer.coming_permit.val();

        self.contexts.store.next.valid = self.finished.q.val().visit.valid;
        self.contexts.store.next.qp = self.finished.q.val().visit.qp;
        self.contexts.stored.next.dcqcn = self.dcqcn.new.val();
        self.contexts.stored.next.pacer = self.pacer.new.val();
        self.hazards.again.next =
            self.finished.q.val().visit.valid && (self.finished.q.val().work_left || self.dcqcn.again.val());
        self.alarm.clear.next = self.sweep.val().valid;
        self.alarm.now_ns.next = self.timebase.now.val().ns;
        self.alarm.enrol.next = self.inbox.enrol.val();
        self.alarm.set.next.valid = self.finished.q.val().visit.valid;
        self.alarm.set.next.qp = self.finished.q.val().visit.qp;
        self.alarm.deadlines.next.timer = self.dcqcn.due.val();
        self.alarm.deadlines.next.release = self.pacer.due.val();
        self.alarm.express.next = self.pacer.short_wait.val();
        self.alarm.wake_ready.next = self.arbiter.wake_ready.val();

        self.permit.next.valid = self.permitted.q.val();
        self.permit.next.qp = self.finished.q.val().visit.qp;
        self.rate.next.valid = self.rate_set.q.val();
        self.rate.next.qp = self.finished.q.val().visit.qp;
        self.rate.next.kbps = self.dcqcn.new.val().rates.rate_kbps;
        self.reported.next = self.finished.q.val().visit.valid && self.finished.q.val().visit.report;
        self.trace.next.valid = self.finished.q.val().visit.valid;
        self.trace.next.qp = self.finished.q.val().visit.qp;
        self.trace.next.now_ns = self.pass_time.late.val();
        self.trace.next.state = self.finished.q.val().visit.state;
        self.trace.next.fresh = self.finished.q.val().visit.fresh;
        self.trace.next.cnp = self.finished.q.val().visit.cnp;
        self.trace.next.sent = self.finished.q.val().visit.sent;
        self.trace.next.bytes = self.finished.q.val().visit.bytes;
        self.trace.next.cause = self.dcqcn.cause.val();
        self.trace.next.rate_kbps = self.dcqcn.new.val().rates.rate_kbps;
        self.trace.next.target_kbps = self.dcqcn.new.val().rates.target_kbps;
        self.trace.next.alpha = self.dcqcn.alpha_now.val();
        self.trace.next.timer_stage = self.dcqcn.new.val().timers.timer_stage;
        self.trace.next.byte_stage = self.dcqcn.new.val().timers.byte_stage;
        self.trace.next.byte_count = self.dcqcn.new.val().timers.byte_count;
        self.trace.next.timer = self.dcqcn.due.val();
        self.trace.next.release = self.pacer.due.val();

        self.working.pulse.next = self.arbiter.request.val().valid && !self.arbiter.request.val().wake;
        self.busy.next = self.arbiter.busy.val()
            || (self.arbiter.request.val().valid && !self.arbiter.request.val().wake)
            || self.working.high.val()
            || self.dcqcn.preparing.val();

        self.swapping.d.next = self.arbiter.request.val().swap;
        self.to_cache.next.request_taken = self.arbiter.stream_taken.val();
        self.to_cache.next.left.valid = self.inbox.swap.val().tried;
        self.to_cache.next.left.swapped = self.inbox.swap.val().done;
        self.to_cache.next.left.standing = self.inbox.swap.val().standing;
        self.to_cache.next.left.context = self.contexts.left.val();
        self.to_cache.next.passed.valid = self.finished.q.val().visit.valid;
        self.to_cache.next.passed.qp = self.finished.q.val().visit.qp;
        self.to_cache.next.passed.swap = self.finished.q.val().visit.swap;
        self.to_cache.next.passed.now_ns = self.pass_time.late.val();
        self.to_cache.next.passed.timer = self.dcqcn.due.val();
        self.to_cache.next.passed.again = self.dcqcn.again.val();
        for i in 0..self.from_cache.len() {
            self.cached.next = self.from_cache[i].val();
            self.arbiter.stream[i].next = self.cached.val().request;
            self.contexts.swaps[i].next = self.swapping.q.val();
            self.contexts.entering[i].next = self.cached.val().entering.context;
            self.inbox.entering[i].next = self.cached.val().entering.standing;
            self.inbox.new_owner.next.valid = self.inbox.swap.val().tried && self.inbox.swap.val().done;
            self.inbox.new_owner.next.qp = self.cached.val().entering.qp;
            self.unplace[i].placed.next = self.finished.q.val().visit.qp;
            self.permit.next.qp = self.unplace[i].qp.val();
            self.rate.next.qp = self.unplace[i].qp.val();
            self.trace.next.qp = self.unplace[i].qp.val();
        }

        // The engine's QPs take their rates from their programs, and all outputs come a clock later.
        self.poke_taken.next = self.arbiter.poke_ready.val();
        for i in 0..self.steering.len() {
            self.arbiter.poke[i].next = self.poke[i].val();
            self.steering[i].clock.next = self.clock.val();
            self.steering[i].clear.next = self.sweep.val().valid;
            self.steering[i].from_engine.next = self.from_engine[i].val();
            self.steering[i].load.next = self.arbiter.request.val().qp;
            self.steering[i].now_ns.next = self.timebase.now.val().ns;
            self.steering[i].visit.next = self.inbox.visit.val();
            self.notice[i].next = self.steering[i].notice.val();
            if self.steering[i].steers.val() {
                self.pacer.rate_kbps.next = self.steering[i].rate_kbps.val();
            }
            self.dcqcn.visit.next.cnp = self.inbox.visit.val().cnp && !self.steering[i].takes_cnp.val();
            self.ending.next.trace = self.trace.val();
            self.ending.next.permitted = self.permitted.q.val();
            self.ending.next.rate_set = self.rate_set.q.val();
            self.ending.next.reported = self.reported.val();
            self.steering[i].plain.next = self.ending.val();
            self.alarm.deadlines.next.timer = self.steering[i].timer.val();
            self.ending.next = self.steering[i].ending.val();
            self.trace.next = self.ending.val().trace;
            self.reported.next = self.ending.val().reported;
            self.permit.next.valid = self.ending.val().permitted;
            self.permit.next.qp = self.ending.val().trace.qp;
            self.rate.next.valid = self.ending.val().rate_set;
            self.rate.next.qp = self.ending.val().trace.qp;
            self.rate.next.kbps = self.ending.val().trace.rate_kbps;
        }
    }
}
