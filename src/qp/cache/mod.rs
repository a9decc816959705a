//! A four-way cache that lends the rows of the core to more QPs than there are rows.
//!
//! It stands in front of both pipelines. All that names a QP is looked up first: events, commands,
//! and the CNP engine's own turns and ends of windows. `docs/cache.md` follows a miss through it.

pub mod frames;
pub mod geometry;
mod line;
mod lookup;
mod memory;
mod swap;
pub mod timing;
pub mod types;

use crate::Build;
use crate::cnp::{Feed, RowLeft};
use crate::common::Linger;
use crate::hdl::*;
use crate::ports::{AxiRequest, AxiResponse, CacheStatus, Event, Overload, Sent};
use crate::rate::{FromCache, ToCache};
use crate::registers::CacheSettings;
pub use lookup::{Arrival, Chores, ChoresTaken};
use lookup::{Gate, Parking, Router, Tags, Triage, Usage, Victim};
use memory::Memory;
use swap::{Dispatch, Installer, Settler, Swapper};
use types::{Errand, Found, FromFrames, ToFrames};

logic_block! {
    /// `framed` adds what the full core needs: the check of peers, and memory for its CNPs.
    pub struct Cache(build: Build, framed: bool) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        /// Keeps the event ports closed.
        pub closed: Signal<In, bool>,
        pub settings: Signal<In, CacheSettings>,
        pub overload: Signal<In, U<3>>,
        pub now_ns: Signal<In, U<32>>,
        pub sent: Signal<In, Sent>,
        pub sent_ready: Signal<Out, bool>,
        pub cnp: Signal<In, Event>,
        pub cnp_ready: Signal<Out, bool>,
        pub mark: Signal<In, Event>,
        pub mark_ready: Signal<Out, bool>,
        /// The cache adds the wake-ups and the peer itself.
        pub chores: Signal<In, Chores>,
        pub chores_taken: Signal<Out, ChoresTaken>,
        pub to_update: Signal<Out, FromCache>,
        pub from_update: Signal<In, ToCache>,
        pub feed: Signal<Out, Feed>,
        pub row_left: Signal<In, RowLeft>,
        pub from_frames: Signal<In, FromFrames>,
        pub to_frames: Signal<Out, ToFrames>,
        pub request: Signal<Out, AxiRequest>,
        pub response: Signal<In, AxiResponse>,
        pub status: Signal<Out, CacheStatus>,
        pub busy: Signal<Out, bool>,
        gate: Gate = Gate::new(build),
        tags: Tags = Tags::new(build),
        triage: Triage = Triage::new(),
        parking: Parking = Parking::new(),
        usage: Usage = Usage::new(build),
        victim: Victim = Victim::new(),
        router: Router = Router::new(build, framed),
        dispatch: Dispatch = Dispatch::new(),
        installer: Installer = Installer::new(build),
        swapper: Swapper = Swapper::new(build),
        settler: Settler = Settler::new(build),
        memory: Memory = Memory::new(build),
        working: Linger = Linger::new(14),
        clear: DFF<bool>,
        shedding: DFF<bool>,
        /// A QP has started since the reset. Until then no line holds anything, and the base may not be set.
        started: DFF<bool>,
        stirs: DFF<U<2>>,
        shown: DFF<CacheStatus>,
        policy: Signal<Local, Overload>,
        found: Signal<Local, Found>,
        arrival: Signal<Local, Arrival>,
        forgets: Constant<bool> = Constant::new(build.forgets()),
        no_request: DFF<AxiRequest>,
    }
}

impl Logic for Cache {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, clear, shedding, started, stirs, shown, no_request);
        clock!(self, clock, gate, tags, triage, parking, usage, victim, router, dispatch, installer, swapper);
        clock!(self, clock, settler, memory, working);
        self.clear.d.next = self.sweep.val().valid;
        self.found.next = self.triage.found.val();

        self.gate.sweep.next = self.sweep.val();
        self.gate.closed.next = self.closed.val();
        self.gate.crowded.next = self.parking.crowded.val();
        self.gate.jammed.next = self.dispatch.jammed.val();
        self.gate.sent.next = self.sent.val();
        self.arrival.next.valid = self.cnp.val().valid;
        self.arrival.next.qp = self.cnp.val().qp;
        self.arrival.next.source = self.from_frames.val().cnp_source;
        self.gate.cnp.next = self.arrival.val();
        self.arrival.next.valid = self.mark.val().valid;
        self.arrival.next.qp = self.mark.val().qp;
        self.arrival.next.source = self.from_frames.val().mark_source;
        self.gate.mark.next = self.arrival.val();
        self.gate.chores.next = self.chores.val();
        self.gate.chores.next.peer = self.from_frames.val().peer;
        self.gate.chores.next.wake = self.memory.wake.val();
        self.gate.install.next = self.installer.op.val();
        self.gate.replay.next = self.parking.replay.val();
        self.sent_ready.next = self.gate.sent_ready.val();
        self.cnp_ready.next = self.gate.cnp_ready.val();
        self.mark_ready.next = self.gate.mark_ready.val();
        self.chores_taken.next = self.gate.chores_taken.val();

        self.policy.next = self.overload.val().into();
        self.shedding.d.next = self.parking.half_full.val()
            && self.policy.val() != Overload::Defer
            && self.policy.val() != Overload::Focus;
        self.tags.op.next = self.gate.op.val();
        self.triage.clear.next = self.clear.q.val();
        self.triage.shedding.next = self.shedding.q.val();
        self.triage.second.next = self.tags.second.val();
        self.triage.third.next = self.tags.third.val();
        self.triage.fourth.next = self.tags.fourth.val();
        self.triage.hits.next = self.tags.hits.val();
        self.started.d.next = !self.clear.q.val()
            && (self.started.q.val()
                || (self.tags.second.val().parkable
                    && self.tags.second.val().access.start
                    && (self.tags.second.val().access.errand == Errand::UpdateOrder
                        || self.tags.second.val().access.errand == Errand::EngineOrder)));
        self.triage.victim.next = self.tags.victim.val();
        self.triage.victim.next.valid =
            self.tags.victim.val().valid && (self.started.q.val() || self.forgets.val());
        self.parking.clear.next = self.clear.q.val();
        self.parking.found.next = self.found.val();
        self.parking.settled.next = self.settler.settled.val();
        self.parking.replay_taken.next = self.gate.replay_taken.val();
        self.usage.second.next = self.tags.second.val();
        self.usage.fourth.next = self.tags.fourth.val();
        self.usage.arriving_pinned.next = self.installer.arriving.val().line.pinned;
        self.usage.found.next = self.found.val();
        self.victim.clear.next = self.clear.q.val();
        self.victim.eviction.next = self.settings.val().cache_eviction;
        self.victim.found.next = self.found.val();
        self.victim.set.next = self.usage.set.val();
        self.router.check_peer.next = self.from_frames.val().check_peer;
        self.router.found.next = self.found.val();
        self.router.set.next = self.usage.set.val();
        self.router.arriving.next = self.installer.arriving.val();
        self.feed.next = self.router.feed.val();

        self.dispatch.clear.next = self.clear.q.val();
        self.dispatch.routed.next = self.router.request.val();
        self.dispatch.swap.next = self.swapper.swap.val();
        self.dispatch.touch.next = self.settler.touch.val();
        self.dispatch.request_taken.next = self.from_update.val().request_taken;
        self.to_update.next.request = self.dispatch.request.val();
        self.to_update.next.entering = self.swapper.entering.val();
        self.installer.clear.next = self.clear.q.val();
        self.installer.fill.next = self.memory.fill.val();
        self.installer.header.next = self.memory.header.val();
        self.installer.op_taken.next = self.gate.install_taken.val();
        self.installer.choice.next = self.victim.choice.val();
        self.installer.released.next = self.parking.released.val();
        self.swapper.clear.next = self.clear.q.val();
        self.swapper.job.next = self.router.job.val();
        self.swapper.row_left.next = self.row_left.val();
        self.swapper.victim_served.next = self.dispatch.victim_served.val();
        self.swapper.body.next = self.memory.body.val();
        self.swapper.swap_taken.next = self.dispatch.swap_taken.val();
        self.swapper.left.next = self.from_update.val().left;
        self.swapper.departure_taken.next = self.memory.departure_taken.val();
        self.settler.clear.next = self.clear.q.val();
        self.settler.passed.next = self.from_update.val().passed;
        self.settler.touch_taken.next = self.dispatch.touch_taken.val();
        self.settler.released.next = self.parking.released.val();

        self.memory.rst.next = self.rst.val();
        self.memory.sweep.next = self.sweep.val();
        self.memory.settings.next = self.settings.val();
        self.memory.now_ns.next = self.now_ns.val();
        self.memory.miss.next.valid = self.found.val().leads;
        self.memory.miss.next.qp = self.found.val().op.access.qp;
        self.memory.evicts.next = self.found.val().retags && self.found.val().victim.valid;
        self.memory.fill_taken.next = self.installer.fill_taken.val();
        self.memory.header_taken.next = self.installer.header_taken.val();
        self.memory.body_taken.next = self.swapper.body_taken.val();
        self.memory.departure.next = self.swapper.departure.val();
        self.memory.hold_landing.next = self.installer.fill_taken.val();
        self.memory.wake_taken.next = self.gate.chores_taken.val().wake;
        self.memory.from_frames.next = self.from_frames.val();
        self.memory.response.next = self.response.val();
        self.request.next = self.memory.request.val();
        self.to_frames.next = self.memory.to_frames.val();
        self.to_frames.next.mark_refused = self.router.refused.val().mark;
        self.to_frames.next.cnp_refused = self.router.refused.val().cnp;

        self.shown.d.next.evicted = self.memory.evicted.val();
        self.shown.d.next.due = self.memory.due.val();
        self.shown.d.next.memory_error = self.memory.error.val();
        self.shown.d.next.lost = self.memory.lost.val();
        if self.installer.lost.val().valid {
            self.shown.d.next.lost = self.installer.lost.val();
        }
        self.stirs.d.next = self
            .stirs
            .q
            .val()
            .replace_bit(0, self.parking.busy.val() || self.dispatch.busy.val() || self.swapper.busy.val())
            .replace_bit(1, self.memory.busy.val() && !self.forgets.val());
        if self.forgets.val() {
            // Nothing reads the memory's blocks then, so the export leaves them out.
            self.request.next = self.no_request.q.val();
            self.gate.chores.next.wake.valid = false;
            self.gate.chores.next.wake.qp = 0.into();
            self.shown.d.next = self.shown.q.val();
            self.shown.d.next.evicted.valid = self.found.val().retags && self.found.val().victim.valid;
            self.shown.d.next.evicted.qp = self.found.val().victim.qp;
        }
        self.shown.d.next.woken = self.found.val().op.access.errand == Errand::Wake;
        self.shown.d.next.hit = self.found.val().op.parkable
            && self.found.val().goes
            && self.found.val().op.access.errand != Errand::Wake;
        self.shown.d.next.miss.valid = self.found.val().leads;
        self.shown.d.next.miss.qp = self.found.val().op.access.qp;
        self.shown.d.next.mark_shed = self.found.val().shed;
        self.status.next = self.shown.q.val();
        self.working.pulse.next = self.gate.busy.val() || self.stirs.q.val().any();
        self.busy.next = self.working.high.val();
    }
}
