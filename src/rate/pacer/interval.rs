use crate::constants::{PACE_DIVIDEND, PACE_MANTISSA};
use crate::hdl::*;
use crate::qp::context::Pace;
use crate::types::Rate;

/// A rate below 2 to this power has a `shift` of 0. Each further four bits add one.
const UNSHIFTED_BITS: usize = 13;
const MOST_SHIFT: usize = 5;

logic_block! {
    /// Rounds a rate up to a [`Pace`], and looks up the time that a byte takes at it.
    ///
    /// So a duration is at most 0.4% short, and line rate is never held back. A rate below 512 kb/s counts as
    /// that. One rate a clock.
    pub struct Interval() {
        pub clock: Signal<In, Clock>,
        /// Clock 4.
        pub rate_kbps: Signal<In, Rate>,
        /// Clock 7.
        pub pace: Signal<Out, Pace>,
        /// Clock 9: a byte takes this many ticks, times 16 to the power of 1 − `shift`.
        pub interval: Signal<Out, U<18>>,
        reciprocals: Rom<U<18>> = Rom::new(8, |fraction| (PACE_DIVIDEND / (PACE_MANTISSA + fraction)).into()),
        /// Clock 5.
        held_kbps: DFF<Rate>,
        shift: DFF<U<3>>,
        /// Clock 6: the rate's leading one is among the top four bits of the window.
        window: DFF<U<12>>,
        window_shift: DFF<U<3>>,
        /// Clock 7.
        rounded: DFF<Pace>,
        /// Clock 8.
        reciprocal: DFF<U<18>>,
        octave: DFF<U<2>>,
        /// Clock 9.
        scaled: DFF<U<18>>,
    }
}

impl Logic for Interval {
    #[hdl_gen]
    fn update(&mut self) {
        self.held_kbps.d.next = self.rate_kbps.val();
        self.shift.d.next = 0.into();
        for digit in 0..MOST_SHIFT {
            if self.rate_kbps.val().get_bits::<4>(UNSHIFTED_BITS + 4 * digit).any() {
                self.shift.d.next = (digit as u64 + 1).into();
            }
        }

        let shift = self.shift.q.val();
        self.window.d.next = (self.held_kbps.q.val() >> (shift.get_bits::<5>(0) << 2)).get_bits::<12>(1);
        self.window_shift.d.next = shift;

        let window = self.window.q.val();
        let octave = if window.get_bit(11) {
            U::<2>::from(3)
        } else if window.get_bit(10) {
            U::<2>::from(2)
        } else {
            U::<2>::from(window.get_bit(9))
        };
        let fraction =
            if window.get_bits::<4>(8).any() { (window >> octave).get_bits::<8>(0) } else { U::<8>::from(0) };
        self.reciprocals.read_address.next = fraction.get_bits::<24>(0);
        self.rounded.d.next = Pace { shift: self.window_shift.q.val(), octave, fraction };
        self.pace.next = self.rounded.q.val();

        self.reciprocal.d.next = self.reciprocals.read_data.val();
        self.octave.d.next = self.rounded.q.val().octave;

        self.scaled.d.next = self.reciprocal.q.val() >> self.octave.q.val();
        self.interval.next = self.scaled.q.val();
    }
}
