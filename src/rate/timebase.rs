use crate::algorithm::port::Instant;
use crate::common::{Delay, RamDelay};
use crate::constants::{PERIOD_FRACTION_BITS, PHASE_PERIOD};
use crate::hdl::*;
use crate::types::Time;

/// What a multiplier takes of each operand.
const LIMB: usize = 18;
/// The fraction bits of the count of periods that the phase leaves out.
const GUARD_BITS: usize = PERIOD_FRACTION_BITS as usize - PHASE_PERIOD.ilog2() as usize;

logic_block! {
    /// Tells the time in nanoseconds and in alpha periods, so that the age of any QP's alpha is one subtraction.
    ///
    /// Latency 6 clocks, however far `now_ns` jumps. The periods count from the end of `clear`.
    pub struct Timebase() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        /// With `PERIOD_FRACTION_BITS`.
        pub periods_per_ns: Signal<In, U<28>>,
        /// For the pass at clock 4, and for the one at clock 12.
        pub now: Signal<Out, Instant>,
        pub late_ns: Signal<Out, Time>,
        latest_ns: DFF<Time>,
        previous_ns: DFF<Time>,
        /// The operands of the two middle products, and a clock later those of the two outer ones. So no
        /// register feeds two multipliers, which may lie far apart.
        elapsed_ns: DFF<Time>,
        elapsed_late_ns: DFF<Time>,
        periods_per_ns_late: DFF<U<28>>,
        high_by_low: DFF<U<32>>,
        low_by_high: DFF<U<28>>,
        middle: DFF<U<33>>,
        low_by_low: DFF<U<36>>,
        high_by_high: DFF<U<20>>,
        elapsed_periods: DFF<U<56>>,
        periods: DFF<U<56>>,
        aligned: Delay<Time> = Delay::new(4),
        late: RamDelay<Time> = RamDelay::new(8),
    }
}

impl Logic for Timebase {
    #[hdl_gen]
    fn update(&mut self) {
        self.latest_ns.d.next = self.now_ns.val();
        self.previous_ns.d.next = self.latest_ns.q.val();
        self.elapsed_ns.d.next = self.latest_ns.q.val() - self.previous_ns.q.val();

        let elapsed_ns = self.elapsed_ns.q.val();
        let speed = self.periods_per_ns.val();
        self.high_by_low.d.next =
            elapsed_ns.get_bits::<32>(LIMB) * speed.get_bits::<LIMB>(0).get_bits::<32>(0);
        self.low_by_high.d.next =
            elapsed_ns.get_bits::<LIMB>(0).get_bits::<28>(0) * speed.get_bits::<28>(LIMB);
        self.elapsed_late_ns.d.next = elapsed_ns;
        self.periods_per_ns_late.d.next = speed;

        let elapsed_late_ns = self.elapsed_late_ns.q.val();
        let speed_late = self.periods_per_ns_late.q.val();
        self.middle.d.next =
            self.high_by_low.q.val().get_bits::<33>(0) + self.low_by_high.q.val().get_bits::<33>(0);
        self.low_by_low.d.next = elapsed_late_ns.get_bits::<LIMB>(0).get_bits::<36>(0)
            * speed_late.get_bits::<LIMB>(0).get_bits::<36>(0);
        self.high_by_high.d.next = elapsed_late_ns.get_bits::<20>(LIMB) * speed_late.get_bits::<20>(LIMB);

        let outer =
            (self.high_by_high.q.val().get_bits::<56>(0) << 36) | self.low_by_low.q.val().get_bits::<56>(0);
        self.elapsed_periods.d.next = outer + (self.middle.q.val().get_bits::<56>(0) << LIMB as u64);
        self.periods.d.next =
            if self.clear.val() { 0.into() } else { self.periods.q.val() + self.elapsed_periods.q.val() };

        self.aligned.early.next = self.previous_ns.q.val();
        self.now.next.ns = self.aligned.late.val();
        self.now.next.phase = self.periods.q.val().get_bits::<32>(GUARD_BITS);
        self.late.clear.next = self.clear.val();
        self.late.early.next = self.aligned.late.val();
        self.late_ns.next = self.late.late.val();
    }
}
