use crate::hdl::*;

logic_block! {
    /// The larger of two periods' bytes, as Mb/s, rounded down and at most 2^24 - 1. Latency 6 clocks.
    ///
    /// 8,000 / 1,024 is 125 / 16, and 125 is 128 - 3, so it needs no multiplier.
    pub struct Throughput() {
        pub clock: Signal<In, Clock>,
        /// A period is 1,024 ns, doubled this many times.
        pub doublings: Signal<In, U<3>>,
        pub bytes: Signal<In, U<24>>,
        pub earlier_bytes: Signal<In, U<24>>,
        pub mbps: Signal<Out, U<24>>,
        current: DFF<U<24>>,
        earlier: DFF<U<24>>,
        rises: DFF<bool>,
        larger: DFF<U<31>>,
        times_3: DFF<U<31>>,
        times_128: DFF<U<31>>,
        times_125: DFF<U<31>>,
        scaled: DFF<U<27>>,
        clamped: DFF<U<24>>,
    }
}

impl Logic for Throughput {
    #[hdl_gen]
    fn update(&mut self) {
        self.current.d.next = self.bytes.val();
        self.earlier.d.next = self.earlier_bytes.val();
        self.rises.d.next = self.bytes.val() > self.earlier_bytes.val();
        self.larger.d.next = self.earlier.q.val().get_bits::<31>(0);
        if self.rises.q.val() {
            self.larger.d.next = self.current.q.val().get_bits::<31>(0);
        }
        self.times_3.d.next = self.larger.q.val() + (self.larger.q.val() << 1);
        self.times_128.d.next = self.larger.q.val() << 7;
        self.times_125.d.next = self.times_128.q.val() - self.times_3.q.val();
        self.scaled.d.next = self.times_125.q.val().get_bits::<27>(4) >> self.doublings.val();
        self.clamped.d.next = self.scaled.q.val().get_bits::<24>(0);
        if self.scaled.q.val().get_bits::<3>(24).any() {
            self.clamped.d.next = U::<24>::MAX.into();
        }
        self.mbps.next = self.clamped.q.val();
    }
}
