//! The top for a NIC that parses and builds packets itself.

use crate::Build;
use crate::cnp::CnpEngine;
use crate::common::Sweep;
use crate::hdl::*;
use crate::life_cycle::LifeCycle;
use crate::ports::{Activity, Command, Event, RateUpdate, Response, Sent, Tally, Trace};
use crate::registers::Parameters;
use crate::update::UpdatePipeline;

logic_block! {
    /// DCQCN for the sender and the receiver, with only events at its ports.
    ///
    /// Every output is a register. A port with a `ready` transfers when both it and `valid` are
    /// high; the other events are pulses.
    pub struct EventCore(build: Build) {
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
        sweep: Sweep = Sweep::new(build),
        life_cycle: LifeCycle = LifeCycle::new(),
        engine: CnpEngine = CnpEngine::new(build),
        pipeline: UpdatePipeline = UpdatePipeline::new(build),
        ready: DFF<bool>,
        active: DFF<Activity>,
    }
}

impl Logic for EventCore {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, ready, active);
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
    }
}
