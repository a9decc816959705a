use crate::hdl::*;

logic_block! {
    /// Counts up and down, modulo 2^`bits`. Latency 1 clock.
    pub struct Level(bits: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub up: Signal<In, bool>,
        pub down: Signal<In, bool>,
        pub level: Signal<Out, U<16>>,
        count: DFF<U<16>>,
        step: Signal<Local, U<16>>,
        mask: Constant<U<16>> = constant((1 << bits) - 1),
    }
}

impl Logic for Level {
    #[hdl_gen]
    fn update(&mut self) {
        self.level.next = self.count.q.val();
        // One adder serves both ways, and `up` reaches only the enable.
        self.step.next = 1.into();
        if self.down.val() {
            self.step.next = 0xFFFF.into();
        }
        if self.clear.val() {
            self.count.d.next = 0.into();
        } else if self.up.val() != self.down.val() {
            self.count.d.next = (self.count.q.val() + self.step.val()) & self.mask.val();
        }
    }
}
