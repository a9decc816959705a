use crate::constants::ALPHA_ONE;
use crate::hdl::*;

record! {
    /// Their product is (1 − g) to the power that was asked for. Both have 17 fraction bits.
    pub struct Factors {
        fine: U<18>,
        coarse: U<18>,
    }
}

logic_block! {
    /// Works out what lazy decay needs from g and the alpha period: the powers of 1 − g, and
    /// the reciprocal of the period.
    ///
    /// It starts again, for about 770 clocks, whenever either changes. A read takes 1 clock.
    pub struct DecayTable() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub gain: Signal<In, U<16>>,
        pub period_ns: Signal<In, U<20>>,
        pub filling: Signal<Out, bool>,
        /// 2^32 / `period_ns`, rounded up so that a whole period always counts as one.
        pub periods_per_ns: Signal<Out, U<24>>,
        pub periods: Signal<In, U<14>>,
        pub factors: Signal<Out, Factors>,
        fine: Ram<U<18>> = Ram::new(7),
        coarse: Ram<U<18>> = Ram::new(7),
        known_gain: DFF<U<16>>,
        known_period_ns: DFF<U<20>>,
        clearing: DFF<bool>,
        restart: DFF<bool>,
        /// One-hot over the three clocks of a step, and zero when the table is done.
        beat: DFF<U<3>>,
        /// 128 fine entries, then 128 coarse ones.
        entry: DFF<U<8>>,
        last_of_half: DFF<bool>,
        base: DFF<U<18>>,
        power: DFF<U<18>>,
        /// Copies that serve only the multiplier, and so can sit next to it.
        operands: DFF<Factors>,
        product: DFF<U<36>>,
        dividing: DFF<bool>,
        remainder: DFF<U<21>>,
        trial: DFF<U<22>>,
        quotient: DFF<U<24>>,
        reciprocal: DFF<U<24>>,
        rounded: Signal<Local, U<18>>,
    }
}

impl Logic for DecayTable {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, known_gain, known_period_ns, clearing, restart, beat, entry, last_of_half);
        dff_setup!(
            self, clock, base, power, operands, product, dividing, remainder, trial, quotient, reciprocal
        );
        clock!(self, clock, fine, coarse);
        self.fine.read_enable.next = true;
        self.fine.read_address.next = self.periods.val().get_bits::<24>(0);
        self.coarse.read_enable.next = true;
        self.coarse.read_address.next = self.periods.val().get_bits::<24>(7);
        self.factors.next.fine = self.fine.read_data.val();
        self.factors.next.coarse = self.coarse.read_data.val();
        self.periods_per_ns.next = self.reciprocal.q.val();
        self.filling.next = self.restart.q.val() || self.beat.q.val().any();

        self.fine.write_enable.next = self.beat.q.val().get_bit(0) && !self.entry.q.val().get_bit(7);
        self.fine.write_address.next = self.entry.q.val().get_bits::<24>(0);
        self.fine.write_data.next = self.power.q.val();
        self.coarse.write_enable.next = self.beat.q.val().get_bit(0) && self.entry.q.val().get_bit(7);
        self.coarse.write_address.next = self.entry.q.val().get_bits::<24>(0);
        self.coarse.write_data.next = self.power.q.val();

        self.operands.d.next.fine = self.power.q.val();
        self.operands.d.next.coarse = self.base.q.val();
        self.product.d.next =
            self.operands.q.val().fine.get_bits::<36>(0) * self.operands.q.val().coarse.get_bits::<36>(0);
        self.rounded.next = self.product.q.val().get_bits::<18>(17) + self.product.q.val().get_bit(16);
        self.last_of_half.d.next = self.entry.q.val().get_bits::<7>(0).all();
        // Long division of 2^32 − 1, one bit in each of the first 32 steps.
        self.trial.d.next =
            self.remainder.q.val().get_bits::<22>(0) - self.known_period_ns.q.val().get_bits::<22>(0);
        if self.entry.q.val().get_bit(5) {
            self.dividing.d.next = false;
        }
        if !self.dividing.q.val() {
            self.reciprocal.d.next = self.quotient.q.val() + 1;
        }

        self.beat.d.next = self.beat.q.val() << 1;
        if self.beat.q.val().get_bit(2) {
            self.beat.d.next = (!(self.last_of_half.q.val() && self.entry.q.val().get_bit(7))).into();
            self.entry.d.next = self.entry.q.val() + 1;
            self.power.d.next = self.rounded.val();
            if self.last_of_half.q.val() {
                self.base.d.next = self.rounded.val();
                self.power.d.next = ALPHA_ONE.into();
            }
            if self.dividing.q.val() {
                self.quotient.d.next = (self.quotient.q.val() << 1) | !self.trial.q.val().get_bit(21);
                self.remainder.d.next = (self.trial.q.val().get_bits::<21>(0) << 1) | 1;
                if self.trial.q.val().get_bit(21) {
                    self.remainder.d.next = (self.remainder.q.val() << 1) | 1;
                }
            }
        }

        self.known_gain.d.next = self.gain.val();
        self.known_period_ns.d.next = self.period_ns.val();
        self.clearing.d.next = self.clear.val();
        self.restart.d.next = (self.clear.val() && !self.clearing.q.val())
            || self.gain.val() != self.known_gain.q.val()
            || self.period_ns.val() != self.known_period_ns.q.val();
        if self.restart.q.val() {
            self.beat.d.next = 1.into();
            self.entry.d.next = 0.into();
            self.base.d.next = (!(self.known_gain.q.val() - 1)).get_bits::<18>(0) << 1;
            self.power.d.next = ALPHA_ONE.into();
            self.dividing.d.next = true;
            self.remainder.d.next = 1.into();
        }
    }
}
