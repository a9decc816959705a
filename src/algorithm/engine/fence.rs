use crate::hdl::*;

logic_block! {
    /// Tells when all that a queue held at one moment has left it, however much comes in behind.
    ///
    /// `passed` is low from the clock after `start` until then. `start` is also its reset.
    pub struct Fence() {
        pub clock: Signal<In, Clock>,
        pub start: Signal<In, bool>,
        /// At least the number of entries in the queue.
        pub level: Signal<In, U<5>>,
        pub is_empty: Signal<In, bool>,
        pub pop: Signal<In, bool>,
        pub passed: Signal<Out, bool>,
        ahead: DFF<U<5>>,
        is_passed: DFF<bool>,
    }
}

impl Logic for Fence {
    #[hdl_gen]
    fn update(&mut self) {
        self.passed.next = self.is_passed.q.val();
        if self.start.val() {
            self.ahead.d.next = self.level.val();
        } else if self.pop.val() {
            self.ahead.d.next = self.ahead.q.val() - 1;
        }
        self.is_passed.d.next =
            !self.start.val() && (self.is_passed.q.val() || self.is_empty.val() || !self.ahead.q.val().any());
    }
}
