use crate::hdl::*;

codes! {
    enum Step {
        Idle,
        Read,
        /// The RAM has the word on its output.
        Fetch,
        /// The word is in the register behind the RAM.
        Capture,
        Write,
    }
}

logic_block! {
    /// Times the exchange of one word with a RAM whose ports belong to a pipeline that cannot stall.
    ///
    /// It waits for a clock on which the pipeline does not read, and then, if need be, for one on which it does
    /// not write. The RAM's user switches the addresses and the data. `done` comes at least 3 clocks after
    /// `start`. Reset abandons the exchange.
    pub struct SidePort() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub start: Signal<In, bool>,
        /// Holds from `start` until `done`.
        pub is_write: Signal<In, bool>,
        /// The pipeline uses that port on this clock.
        pub read_is_busy: Signal<In, bool>,
        pub write_is_busy: Signal<In, bool>,
        /// The old word is in the register behind the RAM, 2 clocks after its address.
        pub has_old_word: Signal<Out, bool>,
        pub writes: Signal<Out, bool>,
        pub done: Signal<Out, bool>,
        /// The pipeline was in the way on the last clock.
        pub is_blocked: Signal<Out, bool>,
        step: DFF<Step>,
        blocked: DFF<bool>,
    }
}

impl Logic for SidePort {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.step.q.val();
        let writes = step == Step::Write && !self.write_is_busy.val();
        self.has_old_word.next = step == Step::Capture;
        self.writes.next = writes;
        self.done.next = writes || (step == Step::Capture && !self.is_write.val());
        self.is_blocked.next = self.blocked.q.val();
        self.blocked.d.next = (step == Step::Read && self.read_is_busy.val())
            || (step == Step::Write && self.write_is_busy.val());
        self.step.d.next = match step {
            Step::Read => {
                if self.read_is_busy.val() {
                    Step::Read
                } else {
                    Step::Fetch
                }
            }
            Step::Fetch => Step::Capture,
            Step::Capture => {
                if self.is_write.val() {
                    Step::Write
                } else {
                    Step::Idle
                }
            }
            Step::Write => {
                if writes {
                    Step::Idle
                } else {
                    Step::Write
                }
            }
            _ => {
                if self.start.val() {
                    Step::Read
                } else {
                    Step::Idle
                }
            }
        };
        if self.clear.val() {
            self.step.d.next = Step::Idle;
        }
    }
}
