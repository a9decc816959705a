//! The top for a NIC that parses and builds packets itself.

use crate::Build;
use crate::algorithm::{Dcqcn, Programmable};
use crate::cnp::CnpEngine;
use crate::cnp::capacity::counted_flows;
use crate::cnp::hint::HintSource;
use crate::common::Sweep;
use crate::hdl::*;
use crate::ports::{
    Activity, AxiRequest, AxiResponse, CacheStatus, Command, Event, Feedback, Grant, Load, ProgramReport,
    RateUpdate, Response, Sent, StateWord, Tally, Trace,
};
use crate::qp::cache::types::{FromFrames, ToFrames};
use crate::qp::port::{Arrival, StoreInputs};
use crate::qp::{Cache, LifeCycle, RamStore, StateTable, swept_rows};
use crate::rate::{Outcome, UpdatePipeline};
use crate::registers::{CacheSettings, NarrowParameters, Parameters, WidenParameters};
use crate::types::{Hint, Time};

fn cached(build: Build) -> bool {
    build.cache().is_some()
}

fn programmable(build: Build) -> bool {
    build.engine_lanes() > 0
}

fn gives_hints(build: Build) -> bool {
    build.hints() && build.role().receives()
}

logic_block! {
    /// DCQCN for the sender and the receiver, with only events at its ports.
    ///
    /// Every output is a register. A port with a `ready` transfers when both it and `valid` are
    /// high; the other events are pulses. After `rst` the core clears its RAMs, and then raises `init_done`.
    ///
    /// This block only chooses and wires: a store (RAM or cache), an algorithm (DCQCN, or DCQCN and the program
    /// engine), and the sender's and the receiver's sides as the build's role needs them.
    pub struct EventCore(build: Build, framed: bool, narrow: bool) as with_ports {
        /// The only clock.
        pub clk: Signal<In, Clock>,
        /// Synchronous, active high. One clock is enough.
        pub rst: Signal<In, bool>,
        /// Never goes back, and may wrap.
        pub now_ns: Signal<In, Time>,
        /// The ports are open.
        pub init_done: Signal<Out, bool>,
        /// The parameters.
        pub cfg: Signal<In, Parameters>,
        // Stands in for `cfg` in the export that has only narrow pins.
        /// The parameters.
        pub(crate) narrow_cfg: Optional<Signal<In, NarrowParameters>> = optional(narrow),
        /// Starts, fails, resets or reads a QP.
        pub command: Signal<In, Command>,
        /// No command is under way.
        pub command_ready: Signal<Out, bool>,
        /// The end of a command.
        pub response: Signal<Out, Response>,
        /// The context of the last command's row.
        pub report: Signal<Out, Trace>,
        /// A packet has arrived with an ECN mark.
        pub mark: Signal<In, Event>,
        /// Takes `mark`.
        pub mark_ready: Signal<Out, bool>,
        /// Asks for a CNP to the peer of this QP.
        pub notify: Signal<Out, Event>,
        /// One pulse for each of those CNPs, in order, when it has left.
        pub notify_done: Signal<In, bool>,
        /// How many may be asked for and not yet done: 1 to 16.
        pub notify_limit: Signal<In, U<5>>,
        /// A CNP has arrived.
        pub cnp: Signal<In, Event>,
        /// Takes `cnp`.
        pub cnp_ready: Signal<Out, bool>,
        /// The NIC has sent bytes.
        pub sent: Signal<In, Sent>,
        /// Takes `sent`.
        pub sent_ready: Signal<Out, bool>,
        /// The QP may send again.
        pub permit: Signal<Out, Event>,
        /// A QP has a new rate.
        pub rate: Signal<Out, RateUpdate>,
        /// What became of marks, CNPs and reports.
        pub tally: Signal<Out, Tally>,
        /// Marks that wait for their window or for service.
        pub marks_waiting: Signal<Out, U<15>>,
        /// Every pass of the update pipeline.
        pub trace: Signal<Out, Trace>,
        /// For a simulator that skips idle clocks.
        pub activity: Signal<Out, Activity>,
        /// With a cache: its settings.
        pub cfg_in: Optional<Signal<In, CacheSettings>> = optional(cached(build)),
        /// With a cache: the AXI4 master.
        pub m_axi_out: Optional<Signal<Out, AxiRequest>> = optional(cached(build)),
        /// With a cache: the memory's side of it.
        pub m_axi_in: Optional<Signal<In, AxiResponse>> = optional(cached(build)),
        /// With a cache: hits, misses and errors.
        pub cache: Optional<Signal<Out, CacheStatus>> = optional(cached(build)),
        /// With the engine: ACKs and the other events that programs read.
        pub feedback: Optional<Signal<In, Feedback>> = optional(programmable(build)),
        /// With the engine: takes `feedback`.
        pub feedback_ready: Optional<Signal<Out, bool>> = optional(programmable(build)),
        /// With the engine: a credit for the QP's peer.
        pub grant: Optional<Signal<Out, Grant>> = optional(programmable(build)),
        /// With the engine: feedback was for no QP that has a program.
        pub feedback_ignored: Optional<Signal<Out, bool>> = optional(programmable(build)),
        /// With the engine: stores a word of a program.
        pub load: Optional<Signal<In, Load>> = optional(programmable(build)),
        /// With the engine, for a start: 1 to 8, or 0 for the DCQCN pipeline.
        pub command_program: Optional<Signal<In, U<4>>> = optional(programmable(build)),
        /// With the engine, from the response to a read until the next read: the QP's window and bytes in flight.
        pub program_report: Optional<Signal<Out, ProgramReport>> = optional(programmable(build)),
        /// With the engine, during a read of a QP that has a program: each word of its state.
        pub program_state: Optional<Signal<Out, StateWord>> = optional(programmable(build)),
        /// With hints: for one clock, the UDP length of a marked packet, no later than its `mark`. Otherwise 0.
        pub mark_bytes: Optional<Signal<In, U<16>>> = optional(build.hints()),
        /// With hints: the hint for the CNP that `notify` asks for, or 0.
        pub notify_hint: Optional<Signal<Out, Hint>> = optional(build.hints()),
        /// With hints: that of the CNP on `cnp`, or 0.
        pub cnp_hint: Optional<Signal<In, Hint>> = optional(build.hints()),
        pub(crate) from_frames: Optional<Signal<In, FromFrames>> = optional(cached(build) && framed),
        pub(crate) to_frames: Optional<Signal<Out, ToFrames>> = optional(cached(build) && framed),
        /// The full core's receive path has an event on its way here.
        pub(crate) frames_busy: Optional<Signal<In, bool>> = optional(framed),
        widen: Optional<WidenParameters> = Optional::when(narrow, || WidenParameters::new(build)),
        sweep: Sweep = Sweep::new(swept_rows(build).max(if gives_hints(build) { counted_flows(build) } else { 0 })),
        life_cycle: LifeCycle = LifeCycle::new(),
        ram_store: Optional<RamStore> = Optional::when(!cached(build), || RamStore::new(build)),
        cache_store: Optional<Cache> = Optional::when(cached(build), || Cache::new(build, framed)),
        cnp_engine: Optional<CnpEngine> = Optional::when(build.role().receives(), || CnpEngine::new(build)),
        hint_source: Optional<HintSource> = Optional::when(gives_hints(build), || HintSource::new(build)),
        pipeline: Optional<UpdatePipeline> = Optional::when(build.role().sends(), || UpdatePipeline::new(build)),
        states: Optional<StateTable> = Optional::when(!build.role().sends(), || StateTable::new(build)),
        dcqcn: Optional<Dcqcn> = Optional::when(build.role().sends() && !programmable(build), || Dcqcn::new(build.hints())),
        programmable: Optional<Programmable> = Optional::when(programmable(build), || Programmable::new(build)),
        /// The programmable algorithm's results come through a multiplexer, so they get a register of their own.
        late_outcome: Optional<DFF<Outcome>> = optional(programmable(build)),
        /// The program of the command under way.
        program: Optional<DFF<U<4>>> = optional(programmable(build)),
        /// A sender has no CNP engine to answer a swap, so this does.
        swapped: Optional<DFF<bool>> = optional(!build.role().receives()),
        /// No QP may start while the minimum rate is above the line rate.
        rates_conflict: DFF<bool>,
        ready: DFF<bool>,
        active: DFF<Activity>,
        store_inputs: Signal<Local, StoreInputs>,
    }
}

impl EventCore {
    /// Builds the core.
    pub fn new(build: Build) -> Self {
        Self::with_ports(build, false, false)
    }

    pub(crate) fn with_frames(build: Build, framed: bool) -> Self {
        Self::with_ports(build, framed, false)
    }

    pub(crate) fn with_narrow_cfg(build: Build) -> Self {
        Self::with_ports(build, false, true)
    }
}

impl Logic for EventCore {
    #[hdl_gen]
    fn update(&mut self) {
        self.widen.narrow.next = self.narrow_cfg.val();
        let parameters = if self.widen.is_present() { self.widen.parameters.val() } else { self.cfg.val() };
        let sweep = self.sweep.row.val();
        let closed = !self.ready.q.val();
        let store = if self.cache_store.is_present() {
            self.cache_store.outputs.val()
        } else {
            self.ram_store.outputs.val()
        };
        let algorithm = if self.programmable.is_present() {
            self.programmable.pass_out.val()
        } else {
            self.dcqcn.pass_out.val()
        };
        let outcome = if self.late_outcome.is_present() {
            self.late_outcome.q.val()
        } else {
            self.pipeline.outcome.val()
        };
        let decision = self.cnp_engine.decision.val();
        self.sweep.rst.next = self.rst.val();
        self.ready.d.next = !self.rst.val() && !sweep.valid && (self.ready.q.val() || !algorithm.preparing);
        self.init_done.next = self.ready.q.val();

        // The QP table.
        connect!(self => self.life_cycle: command);
        connect!(self.life_cycle => self: command_ready, response, report);
        self.rates_conflict.d.next =
            self.pipeline.is_present() && parameters.min_rate_kbps > parameters.line_rate_kbps;
        self.life_cycle.closed.next = closed;
        self.life_cycle.order_taken.next = store.order_taken;
        self.life_cycle.always_active.next = store.always_active;
        self.life_cycle.refuse_start.next =
            store.out_of_range || self.rates_conflict.q.val() || self.programmable.refuse_start.val();
        self.life_cycle.algorithm_takes_orders.next = self.programmable.is_present();
        self.life_cycle.algorithm_done.next = self.programmable.to_store.val().order_done;
        self.life_cycle.trace.next =
            if self.states.is_present() { self.states.report.val() } else { outcome.trace };
        self.life_cycle.reported.next = outcome.reported || self.states.reported.val();

        self.store_inputs.next = StoreInputs {
            sent: Sent { valid: self.sent.val().valid && self.pipeline.is_present(), ..self.sent.val() },
            cnp: Arrival {
                valid: self.cnp.val().valid && self.pipeline.is_present(),
                qp: self.cnp.val().qp,
                source: self.from_frames.val().cnp_source,
                hint: self.cnp_hint.val(),
            },
            mark: Arrival {
                valid: self.mark.val().valid && self.cnp_engine.is_present(),
                qp: self.mark.val().qp,
                source: self.from_frames.val().mark_source,
                hint: 0.into(),
            },
            feedback: self.feedback.val(),
            order: self.life_cycle.order.val(),
            pipeline: if self.states.is_present() {
                self.states.to_store.val()
            } else {
                self.pipeline.to_store.val()
            },
            cnp_engine: self.cnp_engine.to_store.val(),
            algorithm: self.programmable.to_store.val(),
        };
        self.swapped.d.next = store.cnp_engine.task.swap;
        if self.swapped.is_present() {
            self.store_inputs.next.cnp_engine.swapped = self.swapped.q.val();
        }
        self.sent_ready.next = store.sent_ready;
        self.cnp_ready.next = store.cnp_ready;
        self.mark_ready.next = store.mark_ready;
        self.feedback_ready.next = store.feedback_ready;
        self.ram_store.sweep.next = sweep;
        self.ram_store.closed.next = closed;
        self.ram_store.inputs.next = self.store_inputs.val();
        connect!(self => self.cache_store: rst, now_ns, from_frames);
        self.cache_store.sweep.next = sweep;
        self.cache_store.closed.next = closed;
        self.cache_store.inputs.next = self.store_inputs.val();
        self.cache_store.settings.next = self.cfg_in.val();
        self.cache_store.overload.next = parameters.cnp_overload;
        self.cache_store.response.next = self.m_axi_in.val();
        self.m_axi_out.next = self.cache_store.request.val();
        self.cache.next = self.cache_store.status.val();
        self.to_frames.next = self.cache_store.to_frames.val();

        // The receiver's side.
        connect!(self => self.cnp_engine: now_ns, notify_limit, notify_done);
        self.cnp_engine.clear.next = sweep.valid;
        self.cnp_engine.parameters.next = parameters;
        self.cnp_engine.from_store.next = store.cnp_engine;
        self.notify.next = Event { valid: decision.served, qp: decision.qp };
        self.marks_waiting.next = self.cnp_engine.marks_waiting.val();
        connect!(self => self.hint_source: now_ns, mark_bytes);
        self.hint_source.sweep.next = sweep;
        self.hint_source.parameters.next = parameters;
        self.hint_source.accepted.next = Event { valid: decision.accepted, qp: decision.qp };
        self.notify_hint.next = self.hint_source.hint.val();

        // The sender's side.
        self.states.sweep.next = sweep;
        self.states.from_store.next = store.pipeline;
        self.pipeline.sweep.next = sweep;
        self.pipeline.parameters.next = parameters;
        self.pipeline.now_ns.next = self.now_ns.val();
        self.pipeline.from_store.next = store.pipeline;
        self.pipeline.from_algorithm.next = algorithm;
        self.late_outcome.d.next = self.pipeline.outcome.val();
        self.trace.next = outcome.trace;
        self.permit.next = Event { valid: outcome.permit, qp: outcome.trace.qp };
        self.rate.next = RateUpdate {
            valid: outcome.rate_set,
            qp: outcome.trace.qp,
            kbps: outcome.trace.rate_kbps,
            wide_kbps: outcome.trace.wide_rate_kbps,
        };

        // The algorithm.
        self.dcqcn.clear.next = sweep.valid;
        self.dcqcn.parameters.next = parameters;
        self.dcqcn.pass_in.next = self.pipeline.to_algorithm.val();
        connect!(self => self.programmable: now_ns, load);
        connect!(self.programmable => self: grant, feedback_ignored);
        self.program_report.next = self.programmable.report.val();
        self.program_state.next = self.programmable.state.val();
        self.programmable.sweep.next = sweep;
        self.programmable.closed.next = closed;
        self.programmable.parameters.next = parameters;
        self.programmable.pass_in.next = self.pipeline.to_algorithm.val();
        self.programmable.from_store.next = store.algorithm;
        self.programmable.program.next = self.program.q.val();
        if self.life_cycle.command_ready.val() {
            self.program.d.next = self.command_program.val();
        }

        self.tally.next = Tally {
            mark_accepted: decision.accepted,
            mark_merged: decision.merged,
            mark_dropped: decision.dropped,
            mark_ignored: decision.ignored,
            cnp_accepted: self.pipeline.tally.val().cnp_accepted,
            cnp_ignored: self.pipeline.tally.val().cnp_ignored,
            cnp_saturated: self.pipeline.tally.val().cnp_saturated,
            sent_ignored: self.pipeline.tally.val().sent_ignored,
        };
        self.active.d.next = self.cnp_engine.activity.val();
        self.active.d.next.busy = self.cnp_engine.activity.val().busy
            || self.hint_source.busy.val()
            || self.pipeline.busy.val()
            || self.programmable.busy.val()
            || self.life_cycle.busy.val()
            || store.busy
            || self.frames_busy.val();
        self.activity.next = self.active.q.val();
    }
}
