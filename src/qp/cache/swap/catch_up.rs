use crate::common::{PulseStretcher, SmallFifo};
use crate::hdl::*;
use crate::qp::port::{Passed, RowRef};
use crate::types::Row;

/// A little more than a request takes to come back as a pass.
const POLL_CLOCKS: usize = 24;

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
    ///
    /// It watches the end of every pass, and asks for another if the QP is still behind. `caught_up` comes at
    /// least 4 clocks after a swap's pass. At most 16 QPs may be on their way in. `clear` forgets them.
    pub struct TimerCatchUp() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub passed: Signal<In, Passed>,
        /// Asks for a pass of this row, until `request_taken`.
        pub request: Signal<Out, RowRef>,
        pub request_taken: Signal<In, bool>,
        /// The oldest QP that came in is up to date. It stays high until `released`.
        pub caught_up: Signal<Out, bool>,
        pub released: Signal<In, bool>,
        seen: DFF<Passed>,
        /// With `progress`: there was a pass; and it was a swap.
        passes: DFF<bool>,
        swaps: DFF<bool>,
        progress: DFF<Progress>,
        arrivals: SmallFifo<Progress> = SmallFifo::new(),
        /// Rows that need another pass. If it overflows, the polling makes up for it.
        behind: SmallFifo<Row> = SmallFifo::new(),
        polled: PulseStretcher = PulseStretcher::new(POLL_CLOCKS),
        oldest: DFF<RowRef>,
        ready: DFF<bool>,
    }
}

impl Logic for TimerCatchUp {
    #[hdl_gen]
    fn update(&mut self) {
        let seen = self.seen.q.val();
        self.seen.d.next = self.passed.val();
        self.passes.d.next = seen.valid;
        self.swaps.d.next = seen.valid && seen.swap;
        self.progress.d.next = Progress {
            row: seen.row,
            behind: seen.again || (seen.timer.valid && !(seen.now_ns - seen.timer.ns).get_bit(31)),
        };

        let progress = self.progress.q.val();
        let oldest = self.oldest.q.val();
        connect!(self => self.arrivals, self.behind: clear);
        self.arrivals.push.next = self.swaps.q.val();
        self.arrivals.tail.next = progress;
        self.arrivals.pop.next = !oldest.valid;
        if !oldest.valid {
            self.oldest.d.next =
                RowRef { valid: self.arrivals.not_empty.val(), row: self.arrivals.head.val().row };
            self.ready.d.next = self.arrivals.not_empty.val() && !self.arrivals.head.val().behind;
        } else if self.passes.q.val() && !progress.behind && progress.row == oldest.row {
            self.ready.d.next = true;
        }
        if self.released.val() || self.clear.val() {
            self.oldest.d.next.valid = false;
            self.ready.d.next = false;
        }
        self.caught_up.next = self.ready.q.val();

        // A QP may have caught up before it was the oldest, and only another pass tells.
        let polls = oldest.valid && !self.ready.q.val() && !self.polled.high.val();
        self.polled.pulse.next = polls && self.request_taken.val();
        self.behind.push.next = self.passes.q.val() && progress.behind;
        self.behind.tail.next = progress.row;
        self.behind.pop.next = self.request_taken.val() && !polls;
        self.request.next = RowRef {
            valid: polls || self.behind.not_empty.val(),
            row: if polls { oldest.row } else { self.behind.head.val() },
        };
    }
}
