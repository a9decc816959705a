use crate::constants::{LOAD_HEADER_UNITS, LOAD_SPAN_BITS, LOAD_THRESHOLD_SHIFT, LOAD_UNIT_BITS};
use crate::hdl::*;
use crate::types::{Rate, Time};

const SPAN_NUMBER_BITS: usize = 32 - LOAD_SPAN_BITS as usize;
/// A sum with this bit set is above any threshold, and grows no further.
const SATURATED_BIT: usize = 16;

logic_block! {
    /// Says whether marked packets have filled the link in this span of 8 µs, or in the one before.
    ///
    /// Latency 4 clocks from either input, one packet a clock. `clear` must last 4 clocks.
    pub struct MarkedLoad() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub line_rate_kbps: Signal<In, Rate>,
        pub now_ns: Signal<In, Time>,
        pub mark_bytes: Signal<In, U<16>>,
        pub in_spell: Signal<Out, bool>,
        /// A pulse, a clock before `in_spell` follows: a span has ended that was not filled. It is high during `clear`.
        pub restart: Signal<Out, bool>,
        /// Clock 1.
        span: DFF<U<SPAN_NUMBER_BITS>>,
        bytes: DFF<U<16>>,
        /// Clock 2.
        last_span: DFF<U<SPAN_NUMBER_BITS>>,
        span_ends: DFF<bool>,
        is_next_span: DFF<bool>,
        units: DFF<U<17>>,
        /// Clock 3.
        sum: DFF<U<17>>,
        last_was_full: DFF<bool>,
        restarts: DFF<bool>,
        threshold: DFF<U<17>>,
        /// Clock 4.
        is_full: DFF<bool>,
    }
}

impl Logic for MarkedLoad {
    #[hdl_gen]
    fn update(&mut self) {
        let line_rate_kbps = self.line_rate_kbps.val();
        self.threshold.d.next = line_rate_kbps.get_bits::<17>(LOAD_THRESHOLD_SHIFT as usize)
            + line_rate_kbps.get_bits::<17>(LOAD_THRESHOLD_SHIFT as usize + 1);
        self.span.d.next = self.now_ns.val().get_bits::<SPAN_NUMBER_BITS>(LOAD_SPAN_BITS as usize);
        self.bytes.d.next = self.mark_bytes.val();

        let step = self.span.q.val() - self.last_span.q.val();
        let bytes = self.bytes.q.val();
        self.last_span.d.next = self.span.q.val();
        self.span_ends.d.next = step.any() || self.clear.val();
        self.is_next_span.d.next = step == 1 && !self.clear.val();
        self.units.d.next = if bytes.any() && !self.clear.val() {
            bytes.get_bits::<17>(LOAD_UNIT_BITS as usize) + LOAD_HEADER_UNITS
        } else {
            0.into()
        };

        let sum = self.sum.q.val();
        let goes_on = self.is_next_span.q.val() && self.is_full.q.val();
        self.restarts.d.next = self.span_ends.q.val() && !goes_on;
        if self.span_ends.q.val() {
            self.last_was_full.d.next = goes_on;
            self.sum.d.next = self.units.q.val();
        } else if !sum.get_bit(SATURATED_BIT) {
            self.sum.d.next = sum + self.units.q.val();
        }

        self.is_full.d.next = sum > self.threshold.q.val();
        self.in_spell.next = self.is_full.q.val() || self.last_was_full.q.val();
        self.restart.next = self.restarts.q.val();
    }
}
