use crate::constants::{HINT_MARGIN_SHIFT, HINT_WAIT_BITS};
use crate::hdl::*;
use crate::registers::Parameters;
use crate::types::{HINT_MANTISSA_BITS, HINT_WAIT_AT, Hint, RATE_BITS};

/// Where the sum of two bit lengths starts, so that it ends as the code of a wait of about their product. It is negative.
const FIRST_WAIT: u64 = 64 - (HINT_WAIT_BITS + 1);

codes! {
    enum State {
        Idle,
        Fetch,
        Divide,
        Publish,
    }
}

logic_block! {
    /// Works out a hint from the count of flows: the line rate over it, and it times `cnp_interval_ns`.
    ///
    /// The share is a long division, a bit a clock, that keeps the quotient's first bits. The wait only adds up the two
    /// factors' lengths in bits. That takes 34 clocks, after which it starts again if the count has changed. `restart`
    /// abandons it, and leaves no hint.
    pub struct Share() {
        pub clock: Signal<In, Clock>,
        pub restart: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub count: Signal<In, U<15>>,
        pub counted: Signal<In, bool>,
        pub hint: Signal<Out, Hint>,
        pub busy: Signal<Out, bool>,
        state: DFF<State>,
        is_stale: DFF<bool>,
        divisor: DFF<U<15>>,
        /// The bit that is being fetched, and the one before it, which is being worked on.
        fetching: DFF<U<5>>,
        place: DFF<U<5>>,
        dividend_bit: DFF<bool>,
        /// Each has a one at `place` or above.
        divisor_has_begun: DFF<bool>,
        interval_has_begun: DFF<bool>,
        remainder: DFF<U<15>>,
        mantissa: DFF<U<HINT_MANTISSA_BITS>>,
        exponent: DFF<U<5>>,
        /// In two's complement.
        wait: DFF<U<6>>,
        result: DFF<Hint>,
    }
}

impl Logic for Share {
    #[hdl_gen]
    fn update(&mut self) {
        let parameters = self.parameters.val();
        let fetching = self.fetching.q.val();
        let divisor = self.divisor.q.val();
        let mantissa = self.mantissa.q.val();
        let wait = self.wait.q.val();
        self.fetching.d.next = fetching - 1;
        self.place.d.next = fetching;
        self.dividend_bit.d.next = (parameters.line_rate_kbps >> fetching).get_bit(0);
        self.divisor_has_begun.d.next = self.divisor_has_begun.q.val() || (divisor >> fetching).get_bit(0);
        self.interval_has_begun.d.next =
            self.interval_has_begun.q.val() || (parameters.cnp_interval_ns >> fetching).get_bit(0);

        let doubled = (self.remainder.q.val().get_bits::<17>(0) << 1) | self.dividend_bit.q.val();
        let difference = doubled - divisor.get_bits::<17>(0);
        let fits = !difference.get_bit(16);
        self.remainder.d.next = if fits { difference.get_bits::<15>(0) } else { doubled.get_bits::<15>(0) };
        self.wait.d.next = wait + self.divisor_has_begun.q.val() + self.interval_has_begun.q.val();
        if !mantissa.get_bit(HINT_MANTISSA_BITS - 1) {
            self.mantissa.d.next = (mantissa << 1) | fits;
            self.exponent.d.next = self.place.q.val();
        }

        match self.state.q.val() {
            State::Idle => {
                self.divisor.d.next = self.count.val() + (self.count.val() >> HINT_MARGIN_SHIFT);
                self.fetching.d.next = (RATE_BITS as u64 - 1).into();
                self.divisor_has_begun.d.next = false;
                self.interval_has_begun.d.next = false;
                self.is_stale.d.next = false;
                if self.is_stale.q.val() {
                    self.state.d.next = State::Fetch;
                }
            }
            State::Fetch => {
                self.remainder.d.next = 0.into();
                self.mantissa.d.next = 0.into();
                self.wait.d.next = FIRST_WAIT.into();
                self.state.d.next = State::Divide;
            }
            State::Divide => {
                if !self.place.q.val().any() {
                    self.state.d.next = State::Publish;
                }
            }
            State::Publish => {
                let code: Hint = if wait.get_bit(5) {
                    0.into()
                } else if wait.get_bit(4) {
                    U::<4>::MAX.into()
                } else {
                    wait.get_bits::<16>(0)
                };
                self.result.d.next = (code << HINT_WAIT_AT as u64)
                    | (self.exponent.q.val().get_bits::<16>(0) << HINT_MANTISSA_BITS as u64)
                    | mantissa.get_bits::<16>(0);
                self.state.d.next = State::Idle;
            }
        }
        if self.counted.val() {
            self.is_stale.d.next = true;
        }
        if self.restart.val() {
            self.state.d.next = State::Idle;
            self.is_stale.d.next = false;
            self.result.d.next = 0.into();
        }
        self.hint.next = self.result.q.val();
        self.busy.next = self.is_stale.q.val() || self.state.q.val() != State::Idle;
    }
}
