use crate::hdl::*;

logic_block! {
    /// Stays high for a number of clocks, at most 32, from the clock after each pulse. It has no reset,
    /// and is low once that long has passed without a pulse.
    pub struct PulseStretcher(clocks: usize) {
        pub clock: Signal<In, Clock>,
        pub pulse: Signal<In, bool>,
        pub high: Signal<Out, bool>,
        /// A one for each clock that is left.
        left: DFF<U<32>>,
        all: Constant<U<32>> = constant((1 << clocks) - 1),
    }
}

impl Logic for PulseStretcher {
    #[hdl_gen]
    fn update(&mut self) {
        self.high.next = self.left.q.val().get_bit(0);
        self.left.d.next = (self.left.q.val() >> 1) & self.all.val();
        if self.pulse.val() {
            self.left.d.next = self.all.val();
        }
    }
}
