use crate::Build;
use crate::common::{Linger, SmallFifo};
use crate::hdl::*;
use crate::ports::Event;
use crate::rate::Passed;

record! {
    struct Progress {
        row: U<24>,
        /// A timer step or a byte step is still due.
        behind: bool,
    }
}

logic_block! {
    /// Lets a QP that has come in make the recovery that it missed, a step in each pass, before its
    /// parked accesses are replayed. Several QPs catch up side by side.
    pub struct Settler(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub passed: Signal<In, Passed>,
        /// Asks for a pass of this row.
        pub touch: Signal<Out, Event>,
        pub touch_taken: Signal<In, bool>,
        /// The oldest QP that came in is up to date.
        pub settled: Signal<Out, bool>,
        pub released: Signal<In, bool>,
        seen: DFF<Passed>,
        passes: DFF<bool>,
        swaps: DFF<bool>,
        progress: DFF<Progress>,
        arrivals: SmallFifo<Progress> = SmallFifo::new(),
        /// If it overflows, the polling makes up for it.
        laggards: SmallFifo<U<24>> = SmallFifo::new(),
        polled: Linger = Linger::new(24),
        oldest: DFF<Event>,
        ready: DFF<bool>,
        polls: Signal<Local, bool>,
        row_mask: Constant<U<24>> = constant(build.rows() - 1),
    }
}

impl Logic for Settler {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, seen, passes, swaps, progress, oldest, ready);
        clock!(self, clock, arrivals, laggards, polled);
        self.seen.d.next = self.passed.val();
        self.passes.d.next = self.seen.q.val().valid;
        self.swaps.d.next = self.seen.q.val().valid && self.seen.q.val().swap;
        self.progress.d.next.row = self.seen.q.val().qp & self.row_mask.val();
        self.progress.d.next.behind = self.seen.q.val().again
            || (self.seen.q.val().timer.valid
                && !(self.seen.q.val().now_ns - self.seen.q.val().timer.ns).get_bit(31));

        self.arrivals.clear.next = self.clear.val();
        self.arrivals.push.next = self.swaps.q.val();
        self.arrivals.tail.next = self.progress.q.val();
        self.arrivals.pop.next = !self.oldest.q.val().valid;
        if !self.oldest.q.val().valid {
            self.oldest.d.next.valid = self.arrivals.filled.val();
            self.oldest.d.next.qp = self.arrivals.head.val().row;
            self.ready.d.next = self.arrivals.filled.val() && !self.arrivals.head.val().behind;
        } else if self.passes.q.val()
            && !self.progress.q.val().behind
            && self.progress.q.val().row == self.oldest.q.val().qp
        {
            self.ready.d.next = true;
        }
        if self.released.val() || self.clear.val() {
            self.oldest.d.next.valid = false;
            self.ready.d.next = false;
        }
        self.settled.next = self.ready.q.val();

        // A QP may have caught up before it was the oldest, and only another pass tells.
        self.polls.next = self.oldest.q.val().valid && !self.ready.q.val() && !self.polled.high.val();
        self.polled.pulse.next = self.polls.val() && self.touch_taken.val();
        self.laggards.clear.next = self.clear.val();
        self.laggards.push.next = self.passes.q.val() && self.progress.q.val().behind;
        self.laggards.tail.next = self.progress.q.val().row;
        self.laggards.pop.next = self.touch_taken.val() && !self.polls.val();
        self.touch.next.valid = self.polls.val() || self.laggards.filled.val();
        self.touch.next.qp = self.laggards.head.val();
        if self.polls.val() {
            self.touch.next.qp = self.oldest.q.val().qp;
        }
    }
}
