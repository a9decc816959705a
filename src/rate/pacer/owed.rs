use crate::constants::{PACE_MANTISSA, PACE_TO_BYTES};
use crate::hdl::*;
use crate::qp::context::Pace;

/// What a multiplier takes of an operand.
const LIMB: usize = 18;
/// A debt is counted in steps of 2 to this power ticks, divided by 16 for each `shift` of its pace. A step is worth
/// 1/60 to 1/4 of a byte.
const STEP_BITS: usize = 16;
const STEPS_WIDTH: usize = 28;
/// The bits of a debt that make too many steps at a `shift` of 0.
const TOO_MANY_STEPS: u64 = u64::MAX << (STEP_BITS + STEPS_WIDTH);
/// The fraction bits of `step_size`, and those that it drops of its product.
const SIZE_BITS: usize = 17;
const SIZE_DROPPED_BITS: usize = 11;

logic_block! {
    /// Turns a debt in time back into the bytes that it stands for, to within half a byte and 0.02%.
    ///
    /// It reaches 4.4 MB at any pace. One debt a clock.
    pub struct Owed() {
        pub clock: Signal<In, Clock>,
        /// Clock 4.
        pub pace: Signal<In, Pace>,
        /// Clock 5, in ticks.
        pub debt: Signal<In, U<39>>,
        /// Clock 7, as is `wanted`: the debt is within reach.
        pub in_range: Signal<Out, bool>,
        pub wanted: Signal<In, bool>,
        /// Clock 8: 0 unless it was wanted.
        pub quarter_bytes: Signal<Out, U<29>>,
        /// Clock 5.
        mantissa: DFF<U<13>>,
        shift: DFF<U<3>>,
        /// Clock 6. The size is in quarter bytes.
        steps: DFF<U<STEPS_WIDTH>>,
        step_size: DFF<U<18>>,
        overflows: DFF<bool>,
        /// Clock 7.
        low_product: DFF<U<36>>,
        high_product: DFF<U<28>>,
        fits: DFF<bool>,
        /// Clock 8.
        sum: DFF<U<29>>,
    }
}

impl Logic for Owed {
    #[hdl_gen]
    fn update(&mut self) {
        let pace = self.pace.val();
        self.mantissa.d.next = (pace.fraction.get_bits::<13>(0) + PACE_MANTISSA) << pace.octave;
        self.shift.d.next = pace.shift;

        let places = self.shift.q.val().get_bits::<5>(0) << 2;
        let debt = self.debt.val().get_bits::<64>(0);
        self.steps.d.next = (debt << places).get_bits::<STEPS_WIDTH>(STEP_BITS);
        self.overflows.d.next = (debt & (U::<64>::from(TOO_MANY_STEPS) >> places)).any();
        self.step_size.d.next =
            (self.mantissa.q.val().get_bits::<29>(0) * PACE_TO_BYTES).get_bits::<18>(SIZE_DROPPED_BITS);

        let steps = self.steps.q.val();
        let step_size = self.step_size.q.val();
        self.low_product.d.next = steps.get_bits::<LIMB>(0).get_bits::<36>(0) * step_size.get_bits::<36>(0);
        self.high_product.d.next = steps.get_bits::<28>(LIMB) * step_size.get_bits::<28>(0);
        self.fits.d.next = !self.overflows.q.val();

        self.in_range.next = self.fits.q.val();
        self.sum.d.next = if self.wanted.val() {
            self.low_product.q.val().get_bits::<29>(SIZE_BITS)
                + (self.high_product.q.val().get_bits::<29>(0) << (LIMB - SIZE_BITS) as u64)
        } else {
            0.into()
        };
        self.quarter_bytes.next = self.sum.q.val();
    }
}
