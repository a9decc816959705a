//! The receiver's side: marks go in; requests for CNPs come out.

pub mod builder;
pub mod capacity;
mod rows;
mod service;
mod windows;

use crate::Build;
use crate::common::{Level, Linger};
use crate::hdl::*;
use crate::ports::{Activity, Event};
use crate::rate::Order;
use crate::registers::Parameters;
use rows::{Decision, Rows};
pub use rows::{Feed, Row, RowLeft, Task};
use service::Service;
use windows::Windows;

logic_block! {
    /// Answers marks with at most one CNP per QP and window, as fast as the service rate allows.
    ///
    /// One mark a clock, less the slots that turns and ends of windows take. A mark that finds
    /// nobody waiting is answered after 6 clocks.
    pub struct CnpEngine(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the mark port closed.
        pub closed: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, U<32>>,
        pub new_owner: Signal<In, Event>,
        pub order: Signal<In, Order>,
        pub order_ready: Signal<Out, bool>,
        pub mark: Signal<In, Event>,
        pub mark_ready: Signal<Out, bool>,
        pub notify_limit: Signal<In, U<5>>,
        pub notify_done: Signal<In, bool>,
        pub decision: Signal<Out, Decision>,
        pub marks_waiting: Signal<Out, U<15>>,
        pub activity: Signal<Out, Activity>,
        /// With a cache, turns and ends of windows go out to it, and come back with the marks and orders.
        pub chore_out: Signal<Out, Task>,
        pub chore_taken: Vec<Signal<In, bool>> = several(build.caches()),
        pub feed: Vec<Signal<In, Feed>> = several(build.caches()),
        pub row_left: Signal<Out, RowLeft>,
        turns_away: Vec<Level> = (0..build.caches()).map(|_| Level::new(5)).collect(),
        fed: Signal<Local, Feed>,
        rows: Rows = Rows::new(build),
        service: Service = Service::new(build),
        windows: Windows = Windows::new(build),
        now: DFF<U<32>>,
        done: DFF<bool>,
        mark_open: DFF<bool>,
        marked: DFF<Event>,
        chore: DFF<Task>,
        granted: DFF<Task>,
        waiting: Level = Level::new(if build.cache().is_some() { 15 } else { build.row_bits() + 1 }),
        /// From a slot to the time at which its queue or window shows the result.
        working: Linger = Linger::new(12),
        takes_turn: Signal<Local, bool>,
        ends_window: Signal<Local, bool>,
        chores: Signal<Local, bool>,
    }
}

impl Logic for CnpEngine {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, now, done, mark_open, marked, chore, granted);
        clock!(self, clock, rows, service, windows, waiting, working);
        self.now.d.next = self.now_ns.val();
        self.done.d.next = self.notify_done.val();

        // A chore that loses its slot to a mark closes the port for one clock.
        self.mark_ready.next = self.mark_open.q.val();
        self.mark_open.d.next = !(self.closed.val()
            || (self.chore.q.val().valid && self.marked.q.val().valid && self.mark_open.q.val()));
        self.marked.d.next.valid = self.mark.val().valid && self.mark_open.q.val() && !self.sweep.val().valid;
        self.marked.d.next.qp = self.mark.val().qp;

        self.order_ready.next = !self.chore.q.val().valid;
        self.takes_turn.next = !self.order.val().valid && self.service.turn.val().valid;
        self.ends_window.next = !self.order.val().valid
            && !self.service.turn.val().valid
            && !self.service.goes_first.val()
            && self.windows.ended.val().valid;
        self.service.turn_taken.next = !self.chore.q.val().valid && self.takes_turn.val();
        self.windows.end_taken.next = !self.chore.q.val().valid && self.ends_window.val();
        if self.chore.q.val().valid {
            self.chore.d.next.valid = self.marked.q.val().valid;
        } else {
            self.chore.d.next.valid =
                self.order.val().valid || self.takes_turn.val() || self.ends_window.val();
            self.chore.d.next.normal_turn = self.takes_turn.val() && !self.service.turn_preferred.val();
            self.chore.d.next.preferred_turn = self.takes_turn.val() && self.service.turn_preferred.val();
            self.chore.d.next.window_end = self.ends_window.val();
            self.chore.d.next.start = self.order.val().valid && self.order.val().start;
            self.chore.d.next.stop = self.order.val().valid && !self.order.val().start;
            self.chore.d.next.takes_part = self.order.val().takes_part;
            self.chore.d.next.high_class = self.order.val().high_class;
            self.chore.d.next.clear = false;
            if self.order.val().valid {
                self.chore.d.next.qp = self.order.val().qp;
            } else if self.service.turn.val().valid {
                self.chore.d.next.qp = self.service.turn.val().qp;
            } else {
                self.chore.d.next.qp = self.windows.ended.val().qp;
            }
        }
        if self.sweep.val().valid {
            self.chore.d.next.valid = true;
            self.chore.d.next.clear = true;
            self.chore.d.next.qp = self.sweep.val().qp;
        }

        self.chores.next =
            self.chore.q.val().valid && !self.marked.q.val().valid && !self.chore.q.val().clear;
        self.granted.d.next = self.chore.q.val();
        self.granted.d.next.valid = self.chore.q.val().valid || self.marked.q.val().valid;
        self.granted.d.next.mark = self.marked.q.val().valid;
        self.granted.d.next.normal_turn = self.chores.val() && self.chore.q.val().normal_turn;
        self.granted.d.next.preferred_turn = self.chores.val() && self.chore.q.val().preferred_turn;
        self.granted.d.next.window_end = self.chores.val() && self.chore.q.val().window_end;
        self.granted.d.next.start = self.chores.val() && self.chore.q.val().start;
        self.granted.d.next.stop = self.chores.val() && self.chore.q.val().stop;
        self.granted.d.next.clear = self.chore.q.val().valid && self.chore.q.val().clear;
        if self.marked.q.val().valid {
            self.granted.d.next.qp = self.marked.q.val().qp;
        }

        self.rows.clear.next = self.sweep.val().valid;
        self.rows.parameters.next = self.parameters.val();
        self.rows.new_owner.next = self.new_owner.val();
        self.rows.task.next = self.granted.q.val();
        self.rows.idle.next = self.service.idle.val();
        self.rows.full.next = self.service.full.val();
        self.decision.next = self.rows.decision.val();

        self.service.clear.next = self.sweep.val().valid;
        self.service.parameters.next = self.parameters.val();
        self.service.now_ns.next = self.now.q.val();
        self.service.limit.next = self.notify_limit.val();
        self.service.done.next = self.done.q.val();
        self.service.no_room.next = self.windows.crowded.val();
        self.service.turn_waits.next =
            self.chore.q.val().valid && (self.chore.q.val().normal_turn || self.chore.q.val().preferred_turn);
        self.service.requesting.next = self.rows.requesting.val();
        self.service.joining.next = self.rows.joining.val();
        self.service.decision.next = self.rows.decision.val();

        self.windows.clear.next = self.sweep.val().valid;
        self.windows.window_ns.next = self.parameters.val().cnp_window_ns;
        self.windows.now_ns.next = self.now.q.val();
        self.windows.issued.next.valid = self.rows.decision.val().served;
        self.windows.issued.next.qp = self.rows.decision.val().qp;
        self.windows.doublings.next = self.service.doublings.val();
        self.windows.done.next = self.done.q.val();

        self.waiting.clear.next = self.sweep.val().valid;
        self.waiting.up.next = self.rows.decision.val().accepted && !self.rows.decision.val().merged;
        self.waiting.down.next = self.rows.decision.val().served || self.rows.decision.val().dropped;
        self.marks_waiting.next = self.waiting.level.val().get_bits::<15>(0);

        self.working.pulse.next = self.marked.q.val().valid || self.chore.q.val().valid || self.done.q.val();
        self.activity.next.busy = self.marked.q.val().valid
            || self.chore.q.val().valid
            || self.working.high.val()
            || self.service.busy.val();
        self.activity.next.window = self.windows.due.val();
        self.activity.next.service = self.service.due.val();

        self.chore_out.next = self.chore.q.val();
        self.chore_out.next.valid = self.chore.q.val().valid && !self.chore.q.val().clear;
        self.row_left.next = self.rows.left.val();
        for i in 0..self.feed.len() {
            if self.chore_out.val().valid && !self.sweep.val().valid {
                self.chore.d.next.valid = !self.chore_taken[i].val();
            }
            self.fed.next = self.feed[i].val();
            if self.granted.q.val().clear {
                self.fed.next.task = self.granted.q.val();
                self.fed.next.row = self.granted.q.val().qp;
            }
            self.rows.task.next = self.fed.val().task;
            self.rows.feed[i].next = self.fed.val();
            self.rows.crowded[i].next = self.service.crowded.val();
            self.turns_away[i].clock.next = self.clock.val();
            self.turns_away[i].clear.next = self.sweep.val().valid;
            self.turns_away[i].up.next = !self.chore.q.val().valid && self.takes_turn.val();
            self.turns_away[i].down.next =
                self.rows.decision.val().normal_turn || self.rows.decision.val().preferred_turn;
            self.service.turn_waits.next = self.turns_away[i].level.val().any();
            self.working.pulse.next =
                self.fed.val().task.valid || self.chore.q.val().valid || self.done.q.val();
        }
    }
}
