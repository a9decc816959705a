//! Wakes a row when its timer or its permit is due.

mod scanner;
mod short_waits;

use crate::Build;
use crate::hdl::*;
use crate::ports::{Due, Event};
use crate::qp::port::RowRef;
use crate::types::Time;
use scanner::TimerScanner;
use short_waits::ShortWaits;

record! {
    /// What a pass leaves for its row.
    pub struct Deadlines {
        row: RowRef,
        /// The algorithm's, and the pacer's.
        timer: Due,
        release: Due,
        /// The release has just been set, and is near.
        short_wait: bool,
    }
}

logic_block! {
    /// Keeps the earlier of each row's two deadlines, and asks for a pass of the row when it has come.
    ///
    /// The scanner finds every deadline, and repeats its wake-up on each lap until a pass moves it. So a wake-up may
    /// be dropped, and one may come when there is nothing to do. Short waits are also watched apart, so that a
    /// fast QP need not wait for a lap. The two take turns, at one wake-up in two clocks. The sweep forgets all.
    pub struct Timers(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub now_ns: Signal<In, Time>,
        /// Always taken, if its `row` is valid.
        pub deadlines: Signal<In, Deadlines>,
        /// Offered until `wake_taken`.
        pub wake: Signal<Out, RowRef>,
        pub wake_taken: Signal<In, bool>,
        scanner: TimerScanner = TimerScanner::new(build),
        short_waits: ShortWaits = ShortWaits::new(build),
        /// `deadlines` a clock later, or the row to clear.
        held: DFF<Deadlines>,
        timer_is_earlier: DFF<bool>,
        offered: DFF<RowRef>,
        scanners_turn: DFF<bool>,
    }
}

impl Logic for Timers {
    #[hdl_gen]
    fn update(&mut self) {
        let deadlines = self.deadlines.val();
        let clear = self.sweep.val().valid;
        self.held.d.next = deadlines;
        self.timer_is_earlier.d.next = !deadlines.release.valid
            || (deadlines.timer.valid && (deadlines.timer.ns - deadlines.release.ns).get_bit(31));
        if clear {
            self.held.d.next.row = RowRef { valid: true, row: self.sweep.val().qp };
            self.held.d.next.timer.valid = false;
            self.held.d.next.release.valid = false;
            self.held.d.next.short_wait = false;
        }

        let held = self.held.q.val();
        connect!(self => self.scanner, self.short_waits: now_ns);
        self.scanner.clear.next = clear;
        self.scanner.store.next = held.row;
        self.scanner.deadline.next = Due {
            valid: held.timer.valid || held.release.valid,
            ns: if self.timer_is_earlier.q.val() { held.timer.ns } else { held.release.ns },
        };
        self.short_waits.clear.next = clear;
        self.short_waits.add.next = RowRef { valid: held.row.valid && held.short_wait, row: held.row.row };
        self.short_waits.deadline_ns.next = held.release.ns;

        let is_free = !self.offered.q.val().valid;
        let picks_scanner = !self.short_waits.wake.val().valid
            || (self.scanners_turn.q.val() && self.scanner.wake.val().valid);
        self.scanner.wake_taken.next = is_free && picks_scanner;
        self.short_waits.wake_taken.next = is_free && !picks_scanner;
        if is_free {
            self.offered.d.next =
                if picks_scanner { self.scanner.wake.val() } else { self.short_waits.wake.val() };
            self.scanners_turn.d.next = !picks_scanner;
        }
        if clear || (!is_free && self.wake_taken.val()) {
            self.offered.d.next.valid = false;
        }
        self.wake.next = self.offered.q.val();
    }
}
