//! A four-way cache that lends the rows of the core to more QPs than there are rows.
//!
//! All that names a QP is looked up first: events, commands, and the CNP engine's own turns and ends of
//! windows. `docs/nic/cache.md` follows a miss through it.

pub mod geometry;
mod lookup;
mod memory;
mod swap;
pub mod timing;
pub mod types;

use super::context::CnpState;
use super::port::{RowRef, StoreInputs, StoreOutputs, Task};
use crate::Build;
use crate::common::{Delay, PulseStretcher};
use crate::hdl::*;
use crate::ports::{AxiRequest, AxiResponse, CacheStatus, Due, Event, Overload};
use crate::registers::CacheSettings;
use crate::types::{Qpn, Time};
use lookup::{MissCheck, MissQueue, RequestArbiter, Router, Tags, Usage, Victim};
use memory::Memory;
use swap::{AlgorithmQueue, Dispatch, Installer, Owners, Swapper, TimerCatchUp};
use types::{FromFrames, Opcode, ToFrames};

/// From an access in the arbiter until the block that it is for shows it as work.
const LOOKUP_CLOCKS: usize = 14;
/// From a task to its decision in the CNP engine.
const DECISION_CLOCKS: usize = 3;

record! {
    /// What the CNP engine needs to know at a task's decision.
    struct Decided {
        owner: Event,
        entering: CnpState,
    }
}

logic_block! {
    /// The store for more QPs than rows. It has the ports of `RamStore`, and an AXI4 master.
    ///
    /// A hit comes out 13 clocks after it is taken, at one a clock. A miss waits for memory, and so do the
    /// later accesses of its QP, while other QPs go past. The sweep empties the cache, and no line that memory
    /// held before it is read again.
    pub struct Cache(build: Build, checks_peers: bool) {
        pub clock: Signal<In, Clock>,
        /// Abandons the bursts that are under way.
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        /// Keeps the event ports closed.
        pub closed: Signal<In, bool>,
        pub settings: Signal<In, CacheSettings>,
        /// The CNP engine's policy, which says whether a mark that misses may be turned away.
        pub overload: Signal<In, U<3>>,
        pub now_ns: Signal<In, Time>,
        pub inputs: Signal<In, StoreInputs>,
        pub outputs: Signal<Out, StoreOutputs>,
        /// A second client of the memory, and what the check of peers needs.
        pub from_frames: Signal<In, FromFrames>,
        pub to_frames: Signal<Out, ToFrames>,
        pub request: Signal<Out, AxiRequest>,
        pub response: Signal<In, AxiResponse>,
        pub status: Signal<Out, CacheStatus>,
        arbiter: RequestArbiter = RequestArbiter::new(build),
        tags: Tags = Tags::new(build),
        miss_check: MissCheck = MissCheck::new(),
        miss_queue: MissQueue = MissQueue::new(),
        usage: Usage = Usage::new(build),
        victim: Victim = Victim::new(),
        router: Router = Router::new(build, checks_peers),
        dispatch: Dispatch = Dispatch::new(),
        algorithm_queue: Optional<AlgorithmQueue> = Optional::when(build.algorithm_words() > 0, AlgorithmQueue::new),
        installer: Installer = Installer::new(build),
        swapper: Swapper = Swapper::new(build),
        owners: Owners = Owners::new(build),
        catch_up: TimerCatchUp = TimerCatchUp::new(),
        memory: Memory = Memory::new(build),
        decided: Delay<Decided> = Delay::new(DECISION_CLOCKS),
        working: PulseStretcher = PulseStretcher::new(LOOKUP_CLOCKS),
        /// The sweep, a clock late.
        clearing: DFF<RowRef>,
        sheds_marks: DFF<bool>,
        /// A QP has started since the reset. Until then no line holds anything, and the base may not be set.
        started: DFF<bool>,
        out_of_range: DFF<bool>,
        queues_busy: DFF<bool>,
        memory_busy: DFF<bool>,
        shown: DFF<CacheStatus>,
        forgets: Constant<bool> = Constant::new(build.forgets()),
        beyond: Constant<Qpn> = constant((1 << 24) - build.qps()),
    }
}

impl Logic for Cache {
    #[hdl_gen]
    fn update(&mut self) {
        let clear = self.clearing.q.val().valid;
        let found = self.miss_check.found.val();
        let pipeline = self.inputs.val().pipeline;
        let policy: Overload = self.overload.val().into();
        self.clearing.d.next = RowRef { valid: self.sweep.val().valid, row: self.sweep.val().qp };
        self.sheds_marks.d.next = policy != Overload::Defer && policy != Overload::Focus;
        self.out_of_range.d.next = (self.inputs.val().order.qp & self.beyond.val()).any();
        self.outputs.next.out_of_range = self.out_of_range.q.val();
        self.outputs.next.always_active = self.forgets.val();

        // Into the look-up pipeline.
        connect!(self => self.arbiter: sweep, closed);
        connect!(self.miss_queue => self.arbiter: almost_full, throttle, replay);
        self.arbiter.stall.next = self.dispatch.stall.val();
        self.arbiter.sheds_marks.next = self.sheds_marks.q.val();
        self.arbiter.cnp_stall.next = pipeline.cnp_stall;
        self.arbiter.feedback_stall.next = self.algorithm_queue.stall.val();
        self.arbiter.sent.next = self.inputs.val().sent;
        self.arbiter.cnp.next = self.inputs.val().cnp;
        self.arbiter.mark.next = self.inputs.val().mark;
        self.arbiter.feedback.next = self.inputs.val().feedback;
        self.arbiter.order.next = self.inputs.val().order;
        self.arbiter.peer.next = self.from_frames.val().peer;
        self.arbiter.recall.next = self.inputs.val().cnp_engine.recall;
        self.arbiter.wake.next = self.memory.wake.val();
        self.arbiter.install.next = self.installer.op.val();
        self.outputs.next.sent_ready = self.arbiter.sent_ready.val();
        self.outputs.next.cnp_ready = self.arbiter.cnp_ready.val();
        self.outputs.next.mark_ready = self.arbiter.mark_ready.val();
        self.outputs.next.feedback_ready = self.arbiter.feedback_ready.val();
        self.outputs.next.order_taken = self.arbiter.order_taken.val();
        self.outputs.next.cnp_engine.recall_taken = self.arbiter.recall_taken.val();

        let second = self.tags.second.val();
        self.started.d.next = !clear
            && (self.started.q.val()
                || (second.may_queue
                    && second.access.start
                    && (second.access.opcode == Opcode::CnpOrder
                        || second.access.opcode == Opcode::AlgorithmOrder)));
        self.tags.op.next = self.arbiter.op.val();
        connect!(self.tags => self.miss_check: second, third, fourth, hits, victim);
        self.miss_check.clear.next = clear;
        self.miss_check.shedding.next = self.sheds_marks.q.val() && self.miss_queue.throttle.val();
        self.miss_check.victim.next.valid =
            self.tags.victim.val().valid && (self.started.q.val() || self.forgets.val());
        connect!(self.miss_check => self.miss_queue, self.usage, self.victim, self.router: found);
        self.miss_queue.clear.next = clear;
        self.miss_queue.caught_up.next = self.catch_up.caught_up.val();
        self.miss_queue.replay_taken.next = self.arbiter.replay_taken.val();
        connect!(self.tags => self.usage: second, fourth);
        self.usage.pin_dscp.next = self.settings.val().cache_pin_dscp;
        self.usage.arriving_pinned.next = self.installer.arriving.val().header.pinned;
        connect!(self.usage => self.victim, self.router: set);
        self.victim.clear.next = clear;
        self.victim.flooded.next = self.miss_queue.flooded.val();
        self.victim.eviction.next = self.settings.val().cache_eviction;
        self.router.check_peer.next = self.from_frames.val().check_peer;
        self.router.arriving.next = self.installer.arriving.val();

        // Out of it, to the CNP engine. Only a QPN past the last is not its row's owner.
        let task = self.router.task.val();
        self.outputs.next.cnp_engine.task = task;
        if clear {
            self.outputs.next.cnp_engine.task =
                Task { valid: true, clear: true, row: self.clearing.q.val().row, ..Task::default() };
        }
        self.decided.early.next = Decided {
            owner: Event { valid: !(task.qp & self.beyond.val()).any(), qp: task.qp & !self.beyond.val() },
            entering: self.router.entering.val(),
        };
        self.outputs.next.cnp_engine.owner = self.decided.late.val().owner;
        self.outputs.next.cnp_engine.entering = self.decided.late.val().entering;
        self.outputs.next.cnp_engine.discard = self.forgets.val();

        // To the update pipeline.
        self.dispatch.clear.next = clear;
        self.dispatch.routed.next = self.router.request.val();
        self.dispatch.swap.next = self.swapper.request.val();
        self.dispatch.catch_up.next = self.catch_up.request.val();
        self.dispatch.request_taken.next = pipeline.request_taken;
        self.owners.granted.next = pipeline.granted;
        self.owners.swapped_row.next = self.swapper.request.val().row;
        self.owners.new_owner.next = self.swapper.new_owner.val();
        self.outputs.next.pipeline.request = self.dispatch.request.val();
        self.outputs.next.pipeline.owner = self.owners.owner.val();
        self.outputs.next.pipeline.entering = self.swapper.entering.val();
        self.outputs.next.pipeline.locked = self.swapper.locked.val();

        // To the algorithm.
        self.algorithm_queue.clear.next = clear;
        self.algorithm_queue.event.next = self.router.algorithm_event.val();
        self.algorithm_queue.feedback_ready.next = self.inputs.val().algorithm.feedback_ready;
        self.algorithm_queue.order_done.next = self.inputs.val().algorithm.order_done;
        self.outputs.next.algorithm.feedback = self.algorithm_queue.feedback.val();
        self.outputs.next.algorithm.feedback_row = self.algorithm_queue.row.val();
        self.outputs.next.algorithm.order = self.algorithm_queue.order.val();
        self.outputs.next.algorithm.order_row = self.algorithm_queue.row.val();
        self.outputs.next.algorithm.hold = self.swapper.hold.val();
        self.outputs.next.algorithm.word = self.swapper.word.val();

        // A fetched line is installed, swapped in, and catches up.
        connect!(self.memory => self.installer: fill, header);
        connect!(self.miss_queue => self.installer, self.catch_up: released);
        self.installer.clear.next = clear;
        self.installer.op_taken.next = self.arbiter.install_taken.val();
        self.installer.choice.next = self.victim.choice.val();
        connect!(self.memory => self.swapper: body, departure_taken);
        self.swapper.clear.next = clear;
        self.swapper.job.next = self.router.job.val();
        self.swapper.cnp_swapped.next = self.inputs.val().cnp_engine.swapped;
        self.swapper.cnp_left.next = self.inputs.val().cnp_engine.left;
        self.swapper.pipeline_served.next = self.dispatch.victim_served.val();
        self.swapper.algorithm_served.next = self.algorithm_queue.victim_served.val();
        self.swapper.request_taken.next = self.dispatch.swap_taken.val();
        self.swapper.left.next = pipeline.left;
        self.swapper.passed.next = pipeline.passed;
        self.swapper.algorithm.next = self.inputs.val().algorithm;
        self.catch_up.clear.next = clear;
        self.catch_up.passed.next = pipeline.passed;
        self.catch_up.request_taken.next = self.dispatch.catch_up_taken.val();

        connect!(self => self.memory: rst, sweep, settings, now_ns, from_frames, response);
        connect!(self.installer => self.memory: fill_taken, header_taken);
        connect!(self.swapper => self.memory: body_taken, leaving_word, departure);
        connect!(self.memory => self: request, to_frames);
        self.memory.miss.next = Event { valid: found.first_miss, qp: found.op.access.qp };
        self.memory.evicts.next = found.retags && found.victim.valid;
        self.memory.hold_landing.next = self.installer.fill_taken.val();
        self.memory.wake_taken.next = self.arbiter.wake_taken.val();
        self.to_frames.next.mark_refused = self.router.refused.val().mark;
        self.to_frames.next.cnp_refused = self.router.refused.val().cnp;

        let woken = found.op.access.opcode == Opcode::Wake;
        self.shown.d.next = CacheStatus {
            hit: found.op.may_queue && found.hit && !woken,
            miss: Event { valid: found.first_miss, qp: found.op.access.qp },
            woken,
            mark_shed: found.shed,
            evicted: self.memory.evicted.val(),
            due: self.memory.due.val(),
            lost: self.memory.lost.val(),
            memory_error: self.memory.error.val(),
        };
        if self.installer.lost.val().valid {
            self.shown.d.next.lost = self.installer.lost.val();
        }
        self.queues_busy.d.next = self.miss_queue.busy.val()
            || self.dispatch.busy.val()
            || self.algorithm_queue.busy.val()
            || self.swapper.busy.val();
        self.memory_busy.d.next = self.memory.busy.val() && !self.forgets.val();
        if self.forgets.val() {
            // Nothing reads the memory's blocks then, so the export leaves them out.
            self.request.next = AxiRequest::default();
            self.arbiter.wake.next = Event::default();
            self.shown.d.next.evicted =
                Event { valid: found.retags && found.victim.valid, qp: found.victim.qp };
            self.shown.d.next.due = Due::default();
            self.shown.d.next.lost = Event::default();
            self.shown.d.next.memory_error = false;
        }
        self.status.next = self.shown.q.val();
        self.working.pulse.next =
            self.arbiter.busy.val() || self.queues_busy.q.val() || self.memory_busy.q.val();
        self.outputs.next.busy = self.working.high.val();
    }
}
