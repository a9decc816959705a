use crate::constants::{ALPHA_ONE, PERIOD_FRACTION_BITS};
use crate::hdl::*;

/// Each of the two tables takes this many bits of the number of periods.
const TABLE_BITS: usize = 7;
const ALPHA_BITS: usize = ALPHA_ONE.ilog2() as usize;

codes! {
    /// An entry takes three clocks.
    enum Step {
        Done,
        /// The power goes into its table, and to the multiplier.
        Write,
        Multiply,
        Round,
    }
}

record! {
    /// Their product is (1 − g) to the power that was asked for. Both have 17 fraction bits.
    pub struct Factors {
        fine: U<18>,
        coarse: U<18>,
    }
}

logic_block! {
    /// Works out what lazy decay needs from g and the alpha period: the powers of 1 − g, and the reciprocal of
    /// the period.
    ///
    /// The fine table has the powers 0 to 127, and the coarse one every 128th. Filling them takes about 770
    /// clocks, and starts again when `clear` falls or either input changes. A read takes 1 clock.
    pub struct DecayTable() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// g, in 65,536ths.
        pub gain: Signal<In, U<17>>,
        pub period_ns: Signal<In, U<27>>,
        pub filling: Signal<Out, bool>,
        /// With `PERIOD_FRACTION_BITS`, and rounded up so that a whole period always counts as one.
        pub periods_per_ns: Signal<Out, U<28>>,
        pub periods: Signal<In, U<14>>,
        pub factors: Signal<Out, Factors>,
        fine: Ram<U<18>> = Ram::new(TABLE_BITS),
        coarse: Ram<U<18>> = Ram::new(TABLE_BITS),
        known_gain: DFF<U<17>>,
        known_period_ns: DFF<U<27>>,
        restart: DFF<bool>,
        step: DFF<Step>,
        /// The fine entries, then the coarse ones.
        entry: DFF<U<8>>,
        last_of_table: DFF<bool>,
        base: DFF<U<18>>,
        power: DFF<U<18>>,
        /// Copies that serve only the multiplier, and so can sit next to it.
        base_operand: DFF<U<18>>,
        power_operand: DFF<U<18>>,
        product: DFF<U<36>>,
        /// A long division of all ones by the period, which gives a bit for each of the first entries.
        dividing: DFF<bool>,
        remainder: DFF<U<28>>,
        /// The remainder less the period, with the borrow on top.
        trial: DFF<U<29>>,
        quotient: DFF<U<28>>,
        reciprocal: DFF<U<28>>,
    }
}

impl Logic for DecayTable {
    #[hdl_gen]
    fn update(&mut self) {
        self.fine.read_enable.next = true;
        self.fine.read_address.next = self.periods.val().get_bits::<24>(0);
        self.coarse.read_enable.next = true;
        self.coarse.read_address.next = self.periods.val().get_bits::<24>(TABLE_BITS);
        self.factors.next = Factors { fine: self.fine.read_data.val(), coarse: self.coarse.read_data.val() };
        self.periods_per_ns.next = self.reciprocal.q.val();
        self.filling.next = self.restart.q.val() || self.step.q.val() != Step::Done;

        let entry = self.entry.q.val();
        let in_coarse = entry.get_bit(TABLE_BITS);
        self.fine.write_enable.next = self.step.q.val() == Step::Write && !in_coarse;
        self.fine.write_address.next = entry.get_bits::<24>(0);
        self.fine.write_data.next = self.power.q.val();
        self.coarse.write_enable.next = self.step.q.val() == Step::Write && in_coarse;
        self.coarse.write_address.next = entry.get_bits::<24>(0);
        self.coarse.write_data.next = self.power.q.val();
        self.last_of_table.d.next = entry.get_bits::<TABLE_BITS>(0).all();

        self.power_operand.d.next = self.power.q.val();
        self.base_operand.d.next = self.base.q.val();
        self.product.d.next =
            self.power_operand.q.val().get_bits::<36>(0) * self.base_operand.q.val().get_bits::<36>(0);
        let next_power =
            self.product.q.val().get_bits::<18>(ALPHA_BITS) + self.product.q.val().get_bit(ALPHA_BITS - 1);

        self.trial.d.next =
            self.remainder.q.val().get_bits::<29>(0) - self.known_period_ns.q.val().get_bits::<29>(0);
        let period_fits = !self.trial.q.val().get_bit(28);
        if entry == PERIOD_FRACTION_BITS {
            self.dividing.d.next = false;
        }
        if !self.dividing.q.val() {
            self.reciprocal.d.next = self.quotient.q.val() + 1;
        }

        match self.step.q.val() {
            Step::Done => {}
            Step::Write => self.step.d.next = Step::Multiply,
            Step::Multiply => self.step.d.next = Step::Round,
            Step::Round => {
                self.step.d.next =
                    if self.last_of_table.q.val() && in_coarse { Step::Done } else { Step::Write };
                self.entry.d.next = entry + 1;
                self.power.d.next = next_power;
                if self.last_of_table.q.val() {
                    self.base.d.next = next_power;
                    self.power.d.next = ALPHA_ONE.into();
                }
                if self.dividing.q.val() {
                    let left = if period_fits {
                        self.trial.q.val().get_bits::<28>(0)
                    } else {
                        self.remainder.q.val()
                    };
                    self.remainder.d.next = (left << 1) | 1;
                    self.quotient.d.next = (self.quotient.q.val() << 1) | period_fits;
                }
            }
        }

        self.known_gain.d.next = self.gain.val();
        self.known_period_ns.d.next = self.period_ns.val();
        self.restart.d.next = self.clear.val()
            || self.gain.val() != self.known_gain.q.val()
            || self.period_ns.val() != self.known_period_ns.q.val();
        if self.restart.q.val() {
            self.step.d.next = Step::Write;
            self.entry.d.next = 0.into();
            // 1 − g, which is below one.
            self.base.d.next = (!(self.known_gain.q.val().get_bits::<16>(0) - 1)).get_bits::<18>(0) << 1;
            self.power.d.next = ALPHA_ONE.into();
            self.dividing.d.next = true;
            self.remainder.d.next = 1.into();
        }
        if self.clear.val() {
            self.reciprocal.d.next = 0.into();
        }
    }
}
