use crate::common::{Linger, SmallFifo};
use crate::hdl::*;
use crate::qp::port::{Passed, RowRef};
use crate::types::Row;

record! {
    struct Progress {
        row: Row,
        /// A timer step or a byte step is still due.
        behind: bool,
    }
}

logic_block! {
    /// Lets a QP that has come in make the recovery that it missed, a step in each pass, before its
    /// queued accesses are replayed. Several QPs catch up side by side.
    pub struct TimerCatchUp() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub passed: Signal<In, Passed>,
        /// Asks for a pass of this row.
        pub request: Signal<Out, RowRef>,
        pub request_taken: Signal<In, bool>,
        /// The oldest QP that came in is up to date.
        pub caught_up: Signal<Out, bool>,
        pub released: Signal<In, bool>,
        seen: DFF<Passed>,
        passes: DFF<bool>,
        swaps: DFF<bool>,
        progress: DFF<Progress>,
        arrivals: SmallFifo<Progress> = SmallFifo::new(),
        /// If it overflows, the polling makes up for it.
        laggards: SmallFifo<Row> = SmallFifo::new(),
        polled: Linger = Linger::new(24),
        oldest: DFF<RowRef>,
        ready: DFF<bool>,
        polls: Signal<Local, bool>,
    }
}

impl Logic for TimerCatchUp {
    #[hdl_gen]
    fn update(&mut self) {
        self.seen.d.next = self.passed.val();
        self.passes.d.next = self.seen.q.val().valid;
        self.swaps.d.next = self.seen.q.val().valid && self.seen.q.val().swap;
        self.progress.d.next.row = self.seen.q.val().row;
        self.progress.d.next.behind = self.seen.q.val().again
            || (self.seen.q.val().timer.valid
                && !(self.seen.q.val().now_ns - self.seen.q.val().timer.ns).get_bit(31));

        self.arrivals.clear.next = self.clear.val();
        self.arrivals.push.next = self.swaps.q.val();
        self.arrivals.tail.next = self.progress.q.val();
        self.arrivals.pop.next = !self.oldest.q.val().valid;
        if !self.oldest.q.val().valid {
            self.oldest.d.next.valid = self.arrivals.filled.val();
            self.oldest.d.next.row = self.arrivals.head.val().row;
            self.ready.d.next = self.arrivals.filled.val() && !self.arrivals.head.val().behind;
        } else if self.passes.q.val()
            && !self.progress.q.val().behind
            && self.progress.q.val().row == self.oldest.q.val().row
        {
            self.ready.d.next = true;
        }
        if self.released.val() || self.clear.val() {
            self.oldest.d.next.valid = false;
            self.ready.d.next = false;
        }
        self.caught_up.next = self.ready.q.val();

        // A QP may have caught up before it was the oldest, and only another pass tells.
        self.polls.next = self.oldest.q.val().valid && !self.ready.q.val() && !self.polled.high.val();
        self.polled.pulse.next = self.polls.val() && self.request_taken.val();
        self.laggards.clear.next = self.clear.val();
        self.laggards.push.next = self.passes.q.val() && self.progress.q.val().behind;
        self.laggards.tail.next = self.progress.q.val().row;
        self.laggards.pop.next = self.request_taken.val() && !self.polls.val();
        self.request.next.valid = self.polls.val() || self.laggards.filled.val();
        self.request.next.row = self.laggards.head.val();
        if self.polls.val() {
            self.request.next.row = self.oldest.q.val().row;
        }
    }
}
