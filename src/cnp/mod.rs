//! The receiver's side: marks go in; requests for CNPs come out.

pub mod builder;
pub mod capacity;
pub mod hint;
mod rows;
mod service;
mod windows;

use crate::Build;
use crate::common::{Level, PulseStretcher};
use crate::hdl::*;
use crate::ports::{Activity, Event};
use crate::qp::port::{CnpEngineToStore, Recall, StoreToCnpEngine};
use crate::registers::Parameters;
use crate::types::Time;
use rows::{Decision, Rows};
use service::Service;
use windows::Windows;

/// From a task to the clock at which its queue or window shows the result in `activity`.
const SETTLING_CLOCKS: usize = 11;

logic_block! {
    /// Answers marks with at most one CNP per QP and window, as fast as the service rate allows.
    ///
    /// It takes one task a clock from the QP table's store, and decides on it 4 clocks later. A mark that finds
    /// nobody waiting is answered by that decision. A turn in a service queue and the end of a window go to the
    /// store as *recalls*, and come back as tasks. Reset empties the queues; the store's tasks clear the rows.
    pub struct CnpEngine(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, Time>,
        pub from_store: Signal<In, StoreToCnpEngine>,
        pub to_store: Signal<Out, CnpEngineToStore>,
        /// How many CNPs may be issued and not yet done: 1 to 16.
        pub notify_limit: Signal<In, U<5>>,
        /// One pulse for each CNP, in order, when it has left.
        pub notify_done: Signal<In, bool>,
        pub decision: Signal<Out, Decision>,
        pub marks_waiting: Signal<Out, U<15>>,
        pub activity: Signal<Out, Activity>,
        rows: Rows = Rows::new(build),
        service: Service = Service::new(build),
        windows: Windows = Windows::new(build),
        now: DFF<Time>,
        done: DFF<bool>,
        /// Turns that the store has taken, and that have had no decision yet.
        turns_under_way: Level = Level::new(5),
        waiting: Level = Level::new((build.qps().ilog2() as usize + 1).min(15)),
        settling: PulseStretcher = PulseStretcher::new(SETTLING_CLOCKS),
    }
}

impl Logic for CnpEngine {
    #[hdl_gen]
    fn update(&mut self) {
        let store = self.from_store.val();
        let decision = self.rows.decision.val();
        self.now.d.next = self.now_ns.val();
        self.done.d.next = self.notify_done.val();
        connect!(self => self.rows, self.service, self.windows, self.turns_under_way, self.waiting: clear);
        connect!(self => self.rows, self.service: parameters);

        // A turn goes before the end of a window.
        let turn = self.service.turn.val();
        let ends_window = !turn.valid && !self.service.goes_first.val() && self.windows.ended.val().valid;
        self.to_store.next.recall = Recall {
            valid: turn.valid || ends_window,
            qp: if turn.valid { turn.qp } else { self.windows.ended.val().qp },
            window_end: !turn.valid,
            preferred: self.service.turn_preferred.val(),
        };
        self.service.turn_taken.next = store.recall_taken && turn.valid;
        self.windows.end_taken.next = store.recall_taken && ends_window;
        self.turns_under_way.up.next = store.recall_taken && turn.valid;
        self.turns_under_way.down.next = decision.normal_turn || decision.preferred_turn;

        self.rows.store.next = store;
        connect!(self.service => self.rows: idle, full, preferred_full);
        connect!(self.rows => self.service: requesting, joining, decision);
        self.decision.next = decision;
        self.to_store.next.swapped = self.rows.left_valid.val();
        self.to_store.next.left = self.rows.left.val();

        self.service.now_ns.next = self.now.q.val();
        self.service.limit.next = self.notify_limit.val();
        self.service.done.next = self.done.q.val();
        self.service.windows_full.next = self.windows.almost_full.val();
        self.service.turn_waits.next = self.turns_under_way.level.val().any();

        self.windows.window_ns.next = self.parameters.val().cnp_window_ns;
        self.windows.now_ns.next = self.now.q.val();
        self.windows.issued.next = Event { valid: decision.served, qp: decision.qp };
        self.windows.doublings.next = self.service.doublings.val();
        self.windows.done.next = self.done.q.val();

        self.waiting.up.next = decision.accepted && !decision.merged;
        self.waiting.down.next = decision.served || decision.dropped;
        self.marks_waiting.next = self.waiting.level.val().get_bits::<15>(0);

        self.settling.pulse.next = store.task.valid || self.done.q.val();
        self.activity.next = Activity {
            busy: store.task.valid || self.settling.high.val() || self.service.busy.val(),
            window: self.windows.due.val(),
            service: self.service.due.val(),
        };
    }
}
