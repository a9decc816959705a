//! The receiver's side: marks go in; requests for CNPs come out.

pub mod builder;
pub mod capacity;
mod rows;
mod service;
mod windows;

use crate::Build;
use crate::common::{Level, Linger};
use crate::hdl::*;
use crate::ports::Activity;
use crate::qp::port::{CnpEngineToStore, StoreToCnpEngine};
use crate::registers::Parameters;
use rows::{Decision, Rows};
use service::Service;
use windows::Windows;

logic_block! {
    /// Answers marks with at most one CNP per QP and window, as fast as the service rate allows.
    ///
    /// One mark a clock, less the slots that turns and ends of windows take. A mark that finds
    /// nobody waiting is answered after 6 clocks.
    pub struct CnpEngine(build: Build) {
        pub clock: Signal<In, Clock>,
        /// Empties the queues. The rows are cleared by tasks.
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, U<32>>,
        pub from_store: Signal<In, StoreToCnpEngine>,
        pub to_store: Signal<Out, CnpEngineToStore>,
        pub notify_limit: Signal<In, U<5>>,
        pub notify_done: Signal<In, bool>,
        pub decision: Signal<Out, Decision>,
        pub marks_waiting: Signal<Out, U<15>>,
        pub activity: Signal<Out, Activity>,
        /// Turns that the store has taken, and that have had no decision yet.
        turns_under_way: Level = Level::new(5),
        rows: Rows = Rows::new(build),
        service: Service = Service::new(build),
        windows: Windows = Windows::new(build),
        now: DFF<U<32>>,
        done: DFF<bool>,
        waiting: Level = Level::new((build.qps().ilog2() as usize + 1).min(15)),
        /// From a slot to the time at which its queue or window shows the result.
        working: Linger = Linger::new(11),
        takes_turn: Signal<Local, bool>,
        ends_window: Signal<Local, bool>,
    }
}

impl Logic for CnpEngine {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, now, done);
        clock!(self, clock, rows, service, windows, waiting, working, turns_under_way);
        self.now.d.next = self.now_ns.val();
        self.done.d.next = self.notify_done.val();

        self.ends_window.next = !self.service.turn.val().valid
            && !self.service.goes_first.val()
            && self.windows.ended.val().valid;
        self.to_store.next.recall.valid = self.service.turn.val().valid || self.ends_window.val();
        self.to_store.next.recall.window_end = !self.service.turn.val().valid;
        self.to_store.next.recall.preferred = self.service.turn_preferred.val();
        self.to_store.next.recall.qp = self.windows.ended.val().qp;
        if self.service.turn.val().valid {
            self.to_store.next.recall.qp = self.service.turn.val().qp;
        }
        self.takes_turn.next = self.from_store.val().recall_taken && self.service.turn.val().valid;
        self.service.turn_taken.next = self.takes_turn.val();
        self.windows.end_taken.next = self.from_store.val().recall_taken && self.ends_window.val();
        self.turns_under_way.clear.next = self.clear.val();
        self.turns_under_way.up.next = self.takes_turn.val();
        self.turns_under_way.down.next =
            self.rows.decision.val().normal_turn || self.rows.decision.val().preferred_turn;
        self.to_store.next.swapped = self.rows.left_valid.val();
        self.to_store.next.left = self.rows.left.val();

        self.rows.clear.next = self.clear.val();
        self.rows.parameters.next = self.parameters.val();
        self.rows.store.next = self.from_store.val();
        self.rows.preferred_full.next = self.service.preferred_full.val();
        self.rows.idle.next = self.service.idle.val();
        self.rows.full.next = self.service.full.val();
        self.decision.next = self.rows.decision.val();

        self.service.clear.next = self.clear.val();
        self.service.parameters.next = self.parameters.val();
        self.service.now_ns.next = self.now.q.val();
        self.service.limit.next = self.notify_limit.val();
        self.service.done.next = self.done.q.val();
        self.service.no_room.next = self.windows.crowded.val();
        self.service.turn_waits.next = self.turns_under_way.level.val().any();
        self.service.requesting.next = self.rows.requesting.val();
        self.service.joining.next = self.rows.joining.val();
        self.service.decision.next = self.rows.decision.val();

        self.windows.clear.next = self.clear.val();
        self.windows.window_ns.next = self.parameters.val().cnp_window_ns;
        self.windows.now_ns.next = self.now.q.val();
        self.windows.issued.next.valid = self.rows.decision.val().served;
        self.windows.issued.next.qp = self.rows.decision.val().qp;
        self.windows.doublings.next = self.service.doublings.val();
        self.windows.done.next = self.done.q.val();

        self.waiting.clear.next = self.clear.val();
        self.waiting.up.next = self.rows.decision.val().accepted && !self.rows.decision.val().merged;
        self.waiting.down.next = self.rows.decision.val().served || self.rows.decision.val().dropped;
        self.marks_waiting.next = self.waiting.level.val().get_bits::<15>(0);

        self.working.pulse.next = self.from_store.val().task.valid || self.done.q.val();
        self.activity.next.busy =
            self.from_store.val().task.valid || self.working.high.val() || self.service.busy.val();
        self.activity.next.window = self.windows.due.val();
        self.activity.next.service = self.service.due.val();
    }
}
