use crate::algorithm::port::Instant;
use crate::common::Delay;
use crate::hdl::*;

record! {
    struct Operands {
        time: U<32>,
        rate: U<24>,
    }

    /// Partial products of 18 bits by 18.
    struct Products {
        low: U<36>,
        by_high_time: U<32>,
        by_high_rate: U<24>,
        high: U<16>,
    }
}

logic_block! {
    /// Tells the time in nanoseconds and in alpha periods. Latency 7 clocks.
    ///
    /// With a clock that counts periods, the age of any QP's alpha is one subtraction.
    pub struct Timebase() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, U<32>>,
        /// With 32 fraction bits.
        pub periods_per_ns: Signal<In, U<24>>,
        pub now: Signal<Out, Instant>,
        latest: DFF<U<32>>,
        previous: DFF<U<32>>,
        elapsed: DFF<U<32>>,
        /// Two copies, so that each multiplier has registers of its own to sit next to.
        first: DFF<Operands>,
        second: DFF<Operands>,
        products: DFF<Products>,
        outer: DFF<U<52>>,
        middle: DFF<U<33>>,
        step: DFF<U<52>>,
        periods: DFF<U<52>>,
        aligned: Delay<U<32>> = Delay::new(5),
    }
}

impl Logic for Timebase {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(
            self, clock, latest, previous, elapsed, first, second, products, outer, middle, step, periods
        );
        clock!(self, clock, aligned);
        self.latest.d.next = self.now_ns.val();
        self.previous.d.next = self.latest.q.val();
        self.elapsed.d.next = self.latest.q.val() - self.previous.q.val();
        self.first.d.next.time = self.elapsed.q.val();
        self.first.d.next.rate = self.periods_per_ns.val();
        self.second.d.next.time = self.elapsed.q.val();
        self.second.d.next.rate = self.periods_per_ns.val();
        // This only keeps synthesis from merging the copies.
        if self.clear.val() {
            self.second.d.next.time = 0.into();
            self.second.d.next.rate = 0.into();
        }

        self.products.d.next.low = self.first.q.val().time.get_bits::<18>(0).get_bits::<36>(0)
            * self.first.q.val().rate.get_bits::<18>(0).get_bits::<36>(0);
        self.products.d.next.by_high_time = self.first.q.val().time.get_bits::<32>(18)
            * self.second.q.val().rate.get_bits::<18>(0).get_bits::<32>(0);
        self.products.d.next.by_high_rate = self.second.q.val().time.get_bits::<18>(0).get_bits::<24>(0)
            * self.first.q.val().rate.get_bits::<24>(18);
        self.products.d.next.high =
            self.second.q.val().time.get_bits::<16>(18) * self.second.q.val().rate.get_bits::<16>(18);

        self.outer.d.next = (self.products.q.val().high.get_bits::<52>(0) << 36)
            | self.products.q.val().low.get_bits::<52>(0);
        self.middle.d.next = self.products.q.val().by_high_time.get_bits::<33>(0)
            + self.products.q.val().by_high_rate.get_bits::<33>(0);
        self.step.d.next = self.outer.q.val() + (self.middle.q.val().get_bits::<52>(0) << 18);
        self.periods.d.next = self.periods.q.val() + self.step.q.val();
        if self.clear.val() {
            self.periods.d.next = 0.into();
        }

        self.aligned.early.next = self.previous.q.val();
        self.now.next.ns = self.aligned.late.val();
        self.now.next.phase = self.periods.q.val().get_bits::<32>(20);
    }
}
