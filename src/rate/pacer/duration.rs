use crate::constants::{BURST_UNIT_BYTES, DEBT_LIMIT_NS};
use crate::hdl::*;
use crate::qp::context::TICK_BITS;

/// What a multiplier takes of an operand.
const LIMB: usize = 18;
/// A charge stops at all ones of this width.
const CHARGE_WIDTH: usize = TICK_BITS + DEBT_LIMIT_NS.ilog2() as usize;
const BURST_WIDTH: usize = 20;
/// Either product is a quarter of its result at a `shift` of 0. These are its bits that overflow then.
const CHARGE_OVERFLOW: u64 = u64::MAX << (CHARGE_WIDTH - 2);
const BURST_OVERFLOW: u64 = u64::MAX << (BURST_WIDTH - 2);
const BURST_UNIT_BITS: usize = BURST_UNIT_BYTES.ilog2() as usize;

record! {
    /// The time that the longest burst takes. It is not valid without a bound, or above any credit.
    pub struct Burst {
        valid: bool,
        ns: U<BURST_WIDTH>,
    }
}

logic_block! {
    /// Gives the time that a pass's bytes take at its pace, and the time that a burst takes. One pass a clock.
    pub struct Duration() {
        pub clock: Signal<In, Clock>,
        /// 0 for no bound.
        pub burst_bytes: Signal<In, U<24>>,
        /// Clock 9, as is `interval`, which comes from `Interval`.
        pub quarter_bytes: Signal<In, U<29>>,
        pub interval: Signal<In, U<18>>,
        /// Clock 10, of the pace.
        pub shift: Signal<In, U<3>>,
        /// Clock 11.
        pub burst: Signal<Out, Burst>,
        /// Clock 12, below `DEBT_LIMIT_NS`.
        pub ticks: Signal<Out, U<CHARGE_WIDTH>>,
        has_bound: DFF<bool>,
        burst_units: DFF<U<18>>,
        /// Clock 10.
        low_product: DFF<U<36>>,
        high_product: DFF<U<29>>,
        burst_product: DFF<U<36>>,
        /// Clock 11.
        product: DFF<U<47>>,
        product_shift: DFF<U<3>>,
        scaled_burst: DFF<Burst>,
        /// Clock 12.
        scaled: DFF<U<CHARGE_WIDTH>>,
    }
}

impl Logic for Duration {
    #[hdl_gen]
    fn update(&mut self) {
        self.has_bound.d.next = self.burst_bytes.val().any();
        self.burst_units.d.next = self.burst_bytes.val().get_bits::<18>(BURST_UNIT_BITS);

        let quarter_bytes = self.quarter_bytes.val();
        let interval = self.interval.val();
        self.low_product.d.next =
            quarter_bytes.get_bits::<LIMB>(0).get_bits::<36>(0) * interval.get_bits::<36>(0);
        self.high_product.d.next = quarter_bytes.get_bits::<29>(LIMB) * interval.get_bits::<29>(0);
        self.burst_product.d.next = self.burst_units.q.val().get_bits::<36>(0) * interval.get_bits::<36>(0);

        let burst_places = self.shift.val().get_bits::<5>(0) << 2;
        let burst_product = self.burst_product.q.val().get_bits::<64>(0);
        self.scaled_burst.d.next = Burst {
            valid: self.has_bound.q.val()
                && !(burst_product & (U::<64>::from(BURST_OVERFLOW) << burst_places)).any(),
            ns: ((burst_product << 2) >> burst_places).get_bits::<BURST_WIDTH>(0),
        };
        self.burst.next = self.scaled_burst.q.val();
        self.product.d.next = self.low_product.q.val().get_bits::<47>(0)
            + (self.high_product.q.val().get_bits::<47>(0) << LIMB as u64);
        self.product_shift.d.next = self.shift.val();

        let places = self.product_shift.q.val().get_bits::<5>(0) << 2;
        let product = self.product.q.val().get_bits::<64>(0);
        self.scaled.d.next = if (product & (U::<64>::from(CHARGE_OVERFLOW) << places)).any() {
            U::<CHARGE_WIDTH>::MAX.into()
        } else {
            ((product << 2) >> places).get_bits::<CHARGE_WIDTH>(0)
        };
        self.ticks.next = self.scaled.q.val();
    }
}
