use super::sizes::rows;
use crate::common::{PulseStretcher, Sweep};
use crate::hdl::*;
use crate::ports::Event;

/// Long enough for the last row to be cleared in any block's pipeline.
const DRAIN_CLOCKS: usize = 8;

logic_block! {
    /// Names every row after a reset, and says when all have been cleared.
    ///
    /// `done` is low from power-up, and from the clock after `rst`.
    pub struct Startup(count: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub row: Signal<Out, Event>,
        pub done: Signal<Out, bool>,
        sweep: Sweep = Sweep::new(rows(count).rows()),
        drain: PulseStretcher = PulseStretcher::new(DRAIN_CLOCKS),
        draining: DFF<bool>,
        finished: DFF<bool>,
    }
}

impl Logic for Startup {
    #[hdl_gen]
    fn update(&mut self) {
        self.sweep.rst.next = self.rst.val();
        self.row.next = self.sweep.row.val();
        self.drain.pulse.next = self.sweep.row.val().valid;
        self.draining.d.next = self.drain.high.val();
        if self.draining.q.val() && !self.drain.high.val() {
            self.finished.d.next = true;
        }
        if self.rst.val() || self.sweep.row.val().valid {
            self.finished.d.next = false;
        }
        self.done.next = self.finished.q.val();
    }
}
