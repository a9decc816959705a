use crate::common::Delay;
use crate::hdl::*;
use crate::multipath::ports::Received;

logic_block! {
    /// Sums the bytes of the current period, and keeps the sum of the period before.
    ///
    /// Latency 4 clocks, one packet a clock. A sum stops at 2^24 - 1. `clear` zeroes both.
    pub struct Periods() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// A period is 1,024 ns, doubled this many times.
        pub doublings: Signal<In, U<3>>,
        pub packet: Signal<In, Received>,
        pub now_ns: Signal<In, U<32>>,
        pub bytes: Signal<Out, U<24>>,
        pub earlier_bytes: Signal<Out, U<24>>,
        /// Times are in units of 1,024 ns. Adding this goes back a period, and its ones are a period's number.
        back: DFF<U<22>>,
        seen: DFF<U<22>>,
        start: DFF<U<22>>,
        start_before: DFF<U<22>>,
        last_start: DFF<U<22>>,
        same: DFF<bool>,
        adjacent: DFF<bool>,
        dated: Delay<Received> = Delay::new(2),
        added: DFF<Received>,
        current: DFF<U<24>>,
        earlier: DFF<U<24>>,
        sum: Signal<Local, U<25>>,
        ones: Constant<U<22>> = constant((1 << 22) - 1),
    }
}

impl Logic for Periods {
    #[hdl_gen]
    fn update(&mut self) {
        self.back.d.next = self.ones.val() << self.doublings.val();
        self.seen.d.next = self.now_ns.val().get_bits::<22>(10);
        self.start.d.next = self.seen.q.val() & self.back.q.val();
        self.start_before.d.next = (self.seen.q.val() & self.back.q.val()) + self.back.q.val();
        self.dated.early.next = self.packet.val();

        self.same.d.next = self.start.q.val() == self.last_start.q.val();
        self.adjacent.d.next = self.start_before.q.val() == self.last_start.q.val();
        if self.dated.late.val().valid {
            self.last_start.d.next = self.start.q.val();
        }
        self.added.d.next = self.dated.late.val();

        self.sum.next = self.current.q.val().get_bits::<25>(0) + self.added.q.val().bytes.get_bits::<25>(0);
        if self.added.q.val().valid {
            if !self.same.q.val() {
                self.current.d.next = self.added.q.val().bytes.get_bits::<24>(0);
                self.earlier.d.next = 0.into();
                if self.adjacent.q.val() {
                    self.earlier.d.next = self.current.q.val();
                }
            } else if self.sum.val().get_bit(24) {
                self.current.d.next = U::<24>::MAX.into();
            } else {
                self.current.d.next = self.sum.val().get_bits::<24>(0);
            }
        }
        if self.clear.val() {
            self.last_start.d.next = 0.into();
            self.current.d.next = 0.into();
            self.earlier.d.next = 0.into();
        }
        self.bytes.next = self.current.q.val();
        self.earlier_bytes.next = self.earlier.q.val();
    }
}
