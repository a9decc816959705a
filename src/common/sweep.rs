use crate::hdl::*;
use crate::ports::Event;

/// Long enough for every pipeline to drain.
const LEAST_CLOCKS: usize = 64;

logic_block! {
    /// Names every row once after a reset, so that RAMs can be cleared.
    ///
    /// `row.valid` is high from the clock after `rst`, and is the reset of everything else.
    pub struct Sweep(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub row: Signal<Out, Event>,
        state: DFF<Event>,
        last: Constant<U<24>> = constant(rows.max(LEAST_CLOCKS) - 1),
    }
}

impl Logic for Sweep {
    #[hdl_gen]
    fn update(&mut self) {
        self.row.next = self.state.q.val();
        self.state.d.next.qp = (self.state.q.val().qp + 1) & self.last.val();
        if self.state.q.val().qp == self.last.val() {
            self.state.d.next.valid = false;
        }
        if self.rst.val() {
            self.state.d.next.valid = true;
            self.state.d.next.qp = 0.into();
        }
    }
}
