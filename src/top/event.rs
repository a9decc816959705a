//! The top for a NIC that parses and builds packets itself.

use crate::Build;
use crate::algorithm::engine::Engine;
use crate::cnp::CnpEngine;
use crate::common::Sweep;
use crate::hdl::*;
use crate::ports::{
    Activity, AxiRequest, AxiResponse, CacheStatus, Command, Event, Feedback, Grant, Load, Operation,
    QpState, RateUpdate, Response, Sent, Tally, Trace,
};
use crate::qp::cache::types::{FromFrames, ToFrames};
use crate::qp::cache::{Cache, Chores, ChoresTaken};
use crate::qp::life_cycle::LifeCycle;
use crate::rate::UpdatePipeline;
use crate::registers::{CacheSettings, Parameters};

logic_block! {
    /// DCQCN for the sender and the receiver, with only events at its ports.
    ///
    /// Every output is a register. A port with a `ready` transfers when both it and `valid` are
    /// high; the other events are pulses.
    pub struct EventCore(build: Build, framed: bool) as with_frames {
        pub clk: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// Never goes back, and may wrap.
        pub now_ns: Signal<In, U<32>>,
        pub init_done: Signal<Out, bool>,
        pub cfg: Signal<In, Parameters>,
        pub command: Signal<In, Command>,
        pub command_ready: Signal<Out, bool>,
        pub response: Signal<Out, Response>,
        pub report: Signal<Out, Trace>,
        pub mark: Signal<In, Event>,
        pub mark_ready: Signal<Out, bool>,
        /// Asks for a CNP to the peer of this QP.
        pub notify: Signal<Out, Event>,
        /// One pulse for each of those CNPs, in order, when it has left.
        pub notify_done: Signal<In, bool>,
        /// How many may be asked for and not yet done: 1 to 16.
        pub notify_limit: Signal<In, U<5>>,
        pub cnp: Signal<In, Event>,
        pub cnp_ready: Signal<Out, bool>,
        pub sent: Signal<In, Sent>,
        pub sent_ready: Signal<Out, bool>,
        pub permit: Signal<Out, Event>,
        pub rate: Signal<Out, RateUpdate>,
        pub tally: Signal<Out, Tally>,
        pub marks_waiting: Signal<Out, U<15>>,
        pub trace: Signal<Out, Trace>,
        pub activity: Signal<Out, Activity>,
        /// Each of these vectors has one port if the build has a cache.
        pub cfg_in: Vec<Signal<In, CacheSettings>> = several(build.caches()),
        pub m_axi_out: Vec<Signal<Out, AxiRequest>> = several(build.caches()),
        pub m_axi_in: Vec<Signal<In, AxiResponse>> = several(build.caches()),
        pub cache: Vec<Signal<Out, CacheStatus>> = several(build.caches()),
        /// Each of these has one port if the build has the engine.
        pub feedback: Vec<Signal<In, Feedback>> = several(build.engines()),
        pub feedback_ready: Vec<Signal<Out, bool>> = several(build.engines()),
        pub grant: Vec<Signal<Out, Grant>> = several(build.engines()),
        pub feedback_ignored: Vec<Signal<Out, bool>> = several(build.engines()),
        pub load: Vec<Signal<In, Load>> = several(build.engines()),
        /// With a start: 1 to 8, or 0 for the DCQCN pipeline.
        pub command_program: Vec<Signal<In, U<4>>> = several(build.engines()),
        pub(crate) from_frames: Vec<Signal<In, FromFrames>> = several(build.caches() * usize::from(framed)),
        pub(crate) to_frames: Vec<Signal<Out, ToFrames>> = several(build.caches() * usize::from(framed)),
        sweep: Sweep = Sweep::new(build),
        life_cycle: LifeCycle = LifeCycle::new(),
        engine: CnpEngine = CnpEngine::new(build),
        pipeline: UpdatePipeline = UpdatePipeline::new(build),
        ready: DFF<bool>,
        active: DFF<Activity>,
        contexts: Vec<Cache> = (0..build.caches()).map(|_| Cache::new(build, framed)).collect(),
        programs: Vec<Engine> = (0..build.engines()).map(|_| Engine::new(build)).collect(),
        no_frames: DFF<FromFrames>,
        /// Of the command under way.
        pins: DFF<bool>,
        starts: DFF<bool>,
        program: DFF<U<4>>,
        taken: Signal<Local, ChoresTaken>,
        settings: Signal<Local, CacheSettings>,
        chores: Signal<Local, Chores>,
        forgets: Constant<bool> = Constant::new(build.forgets()),
        beyond: Constant<U<24>> = constant((1 << 24) - build.qps()),
    }
}

impl EventCore {
    pub fn new(build: Build) -> Self {
        Self::with_frames(build, false)
    }
}

impl Logic for EventCore {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, ready, active, no_frames, pins, starts, program);
        clock!(self, clk, sweep, life_cycle, engine, pipeline);
        self.sweep.rst.next = self.rst.val();
        self.ready.d.next = !self.rst.val()
            && !self.sweep.row.val().valid
            && (self.ready.q.val() || !self.pipeline.preparing.val());
        self.init_done.next = self.ready.q.val();

        self.life_cycle.closed.next = !self.ready.q.val();
        self.life_cycle.prefer_dscp.next = self.cfg.val().prefer_dscp;
        self.life_cycle.command.next = self.command.val();
        self.life_cycle.update_ready.next = self.pipeline.order_ready.val();
        self.life_cycle.engine_ready.next = self.engine.order_ready.val();
        self.life_cycle.trace.next = self.pipeline.trace.val();
        self.life_cycle.reported.next = self.pipeline.reported.val();
        self.command_ready.next = self.life_cycle.command_ready.val();
        self.response.next = self.life_cycle.response.val();
        self.report.next = self.life_cycle.report.val();

        self.engine.sweep.next = self.sweep.row.val();
        self.engine.closed.next = !self.ready.q.val();
        self.engine.parameters.next = self.cfg.val();
        self.engine.now_ns.next = self.now_ns.val();
        self.engine.new_owner.next = self.life_cycle.new_owner.val();
        self.engine.order.next = self.life_cycle.engine_order.val();
        self.engine.mark.next = self.mark.val();
        self.engine.notify_limit.next = self.notify_limit.val();
        self.engine.notify_done.next = self.notify_done.val();
        self.mark_ready.next = self.engine.mark_ready.val();
        self.notify.next.valid = self.engine.decision.val().served;
        self.notify.next.qp = self.engine.decision.val().qp;
        self.marks_waiting.next = self.engine.marks_waiting.val();

        self.pipeline.sweep.next = self.sweep.row.val();
        self.pipeline.closed.next = !self.ready.q.val();
        self.pipeline.parameters.next = self.cfg.val();
        self.pipeline.now_ns.next = self.now_ns.val();
        self.pipeline.new_owner.next = self.life_cycle.new_owner.val();
        self.pipeline.order.next = self.life_cycle.update_order.val();
        self.pipeline.cnp.next = self.cnp.val();
        self.pipeline.sent.next = self.sent.val();
        self.cnp_ready.next = self.pipeline.cnp_ready.val();
        self.sent_ready.next = self.pipeline.sent_ready.val();
        self.permit.next = self.pipeline.permit.val();
        self.rate.next = self.pipeline.rate.val();
        self.trace.next = self.pipeline.trace.val();

        self.tally.next.mark_accepted = self.engine.decision.val().accepted;
        self.tally.next.mark_merged = self.engine.decision.val().merged;
        self.tally.next.mark_dropped = self.engine.decision.val().dropped;
        self.tally.next.mark_ignored = self.engine.decision.val().ignored;
        self.tally.next.cnp_accepted = self.pipeline.tally.val().cnp_accepted;
        self.tally.next.cnp_ignored = self.pipeline.tally.val().cnp_ignored;
        self.tally.next.cnp_saturated = self.pipeline.tally.val().cnp_saturated;
        self.tally.next.sent_ignored = self.pipeline.tally.val().sent_ignored;

        self.active.d.next = self.engine.activity.val();
        self.active.d.next.busy =
            self.engine.activity.val().busy || self.pipeline.busy.val() || self.life_cycle.busy.val();
        self.activity.next = self.active.q.val();

        // A cache takes all that names a QP, and passes it on with the QP's row.
        for i in 0..self.contexts.len() {
            self.contexts[i].clock.next = self.clk.val();
            self.contexts[i].rst.next = self.rst.val();
            self.contexts[i].sweep.next = self.sweep.row.val();
            self.contexts[i].closed.next = !self.ready.q.val();
            self.contexts[i].settings.next = self.cfg_in[i].val();
            self.contexts[i].overload.next = self.cfg.val().cnp_overload;
            self.contexts[i].now_ns.next = self.now_ns.val();
            self.contexts[i].response.next = self.m_axi_in[i].val();
            self.contexts[i].from_frames.next = self.no_frames.q.val();
            self.m_axi_out[i].next = self.contexts[i].request.val();
            self.cache[i].next = self.contexts[i].status.val();
            self.active.d.next.busy = self.engine.activity.val().busy
                || self.pipeline.busy.val()
                || self.life_cycle.busy.val()
                || self.contexts[i].busy.val();

            self.contexts[i].sent.next = self.sent.val();
            self.contexts[i].cnp.next = self.cnp.val();
            self.contexts[i].mark.next = self.mark.val();
            self.sent_ready.next = self.contexts[i].sent_ready.val();
            self.cnp_ready.next = self.contexts[i].cnp_ready.val();
            self.mark_ready.next = self.contexts[i].mark_ready.val();
            self.pipeline.sent.next.valid = false;
            self.pipeline.cnp.next.valid = false;
            self.pipeline.order.next.valid = false;
            self.engine.mark.next.valid = false;
            self.engine.order.next.valid = false;
            self.pipeline.from_cache[i].next = self.contexts[i].to_update.val();
            self.contexts[i].from_update.next = self.pipeline.to_cache.val();
            self.engine.feed[i].next = self.contexts[i].feed.val();
            self.contexts[i].row_left.next = self.engine.row_left.val();

            self.chores.next.update_order = self.life_cycle.update_order.val();
            self.chores.next.engine_order = self.life_cycle.engine_order.val();
            self.chores.next.pinned = self.pins.q.val();
            self.chores.next.task = self.engine.chore_out.val();
            self.chores.next.peer = 0.into();
            self.chores.next.wake.valid = false;
            self.chores.next.wake.qp = 0.into();
            self.contexts[i].chores.next = self.chores.val();
            self.taken.next = self.contexts[i].chores_taken.val();
            self.life_cycle.update_ready.next = self.taken.val().order;
            self.life_cycle.engine_ready.next = self.taken.val().order;
            self.engine.chore_taken[i].next = self.taken.val().task;

            // A read of a QP that owns no row is refused.
            if (self.command.val().qp & self.beyond.val()).any() {
                self.life_cycle.command.next.operation = Operation::Read;
            }
            self.settings.next = self.cfg_in[i].val();
            if self.life_cycle.command_ready.val() {
                self.pins.d.next =
                    self.command.val().traffic_class.get_bits::<7>(2) >= self.settings.val().cache_pin_dscp;
                self.starts.d.next = self.command.val().operation == Operation::Start;
            }
            // Without memory every QP comes in active, so none may refuse a start.
            if self.forgets.val() && self.starts.q.val() && !self.pipeline.trace.val().fresh {
                self.life_cycle.trace.next.state = QpState::Free;
            }
        }
        // The engine obeys a command before the CNP engine hears of it.
        for i in 0..self.programs.len() {
            if self.life_cycle.command_ready.val() {
                self.program.d.next = self.command_program[i].val();
            }
            self.programs[i].clock.next = self.clk.val();
            self.programs[i].sweep.next = self.sweep.row.val();
            self.programs[i].closed.next = !self.ready.q.val();
            self.programs[i].now_ns.next = self.now_ns.val();
            self.programs[i].load.next = self.load[i].val();
            self.programs[i].order.next = self.life_cycle.engine_order.val();
            self.programs[i].program.next = self.program.q.val();
            self.programs[i].feedback.next = self.feedback[i].val();
            self.programs[i].notice.next = self.pipeline.notice[i].val();
            self.programs[i].poke_taken.next = self.pipeline.poke_taken.val();
            self.pipeline.from_engine[i].next = self.programs[i].to_steering.val();
            self.pipeline.poke[i].next = self.programs[i].poke.val();
            self.feedback_ready[i].next = self.programs[i].feedback_ready.val();
            self.feedback_ignored[i].next = self.programs[i].feedback_ignored.val();
            self.grant[i].next = self.programs[i].grant.val();
            self.engine.order.next.valid =
                self.life_cycle.engine_order.val().valid && self.programs[i].obeyed.val();
            self.life_cycle.engine_ready.next =
                self.engine.order_ready.val() && self.programs[i].obeyed.val();
            self.active.d.next.busy = self.engine.activity.val().busy
                || self.pipeline.busy.val()
                || self.life_cycle.busy.val()
                || self.programs[i].busy.val();
        }
        for i in 0..self.from_frames.len() {
            self.contexts[i].from_frames.next = self.from_frames[i].val();
            self.to_frames[i].next = self.contexts[i].to_frames.val();
        }
    }
}
