use crate::hdl::*;
use crate::types::Time;

const FRACTION_BITS: usize = 24;

fn period(clock_khz: u64) -> u64 {
    ((1_000_000 << FRACTION_BITS) + clock_khz / 2) / clock_khz
}

logic_block! {
    /// Counts nanoseconds from the clock's frequency, to one part in ten million. Reset gives 0.
    pub struct TimeSource(clock_khz: u64) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub now_ns: Signal<Out, Time>,
        /// With its carry on top.
        fraction: DFF<U<25>>,
        whole: DFF<Time>,
        _whole_step: u64 = period(clock_khz) >> FRACTION_BITS,
        _fraction_step: u64 = period(clock_khz) % (1 << FRACTION_BITS),
    }
}

impl Logic for TimeSource {
    #[hdl_gen]
    fn update(&mut self) {
        let fraction = self.fraction.q.val();
        let step: Time = if fraction.get_bit(FRACTION_BITS) {
            Time::from(self._whole_step + 1)
        } else {
            Time::from(self._whole_step)
        };
        self.fraction.d.next = fraction.get_bits::<FRACTION_BITS>(0).get_bits::<25>(0) + self._fraction_step;
        self.whole.d.next = self.whole.q.val() + step;
        if self.rst.val() {
            self.fraction.d.next = 0.into();
            self.whole.d.next = 0.into();
        }
        self.now_ns.next = self.whole.q.val();
    }
}
