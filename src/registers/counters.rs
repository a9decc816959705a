use crate::hdl::*;

record! {
    pub struct Count {
        number: U<5>,
        total: U<32>,
    }
}

logic_block! {
    /// Up to 32 counters of 32 bits that may all count on every clock. They wrap.
    ///
    /// Only the low 6 bits of each are in logic. A rotation carries them into RAM, and shows each
    /// total once in 32 clocks.
    pub struct Counters(count: usize) {
        pub clock: Signal<In, Clock>,
        /// Must last for 40 clocks.
        pub clear: Signal<In, bool>,
        pub pulses: Signal<In, U<32>>,
        pub shown: Signal<Out, Count>,
        registered: DFF<U<32>>,
        low: Vec<DFF<U<6>>> = several(count),
        totals: Ram<U<32>> = Ram::new(5),
        number: DFF<U<5>>,
        asked: DFF<U<5>>,
        fetched: DFF<Count>,
        sample: DFF<U<6>>,
        compared: DFF<Count>,
        carry: DFF<bool>,
        summed: DFF<Count>,
        picked: Signal<Local, U<6>>,
        numbers: Vec<Constant<U<5>>> = (0..count).map(constant).collect(),
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, registered, number, asked, fetched, sample, compared, carry, summed);
        clock!(self, clock, totals);
        self.registered.d.next = self.pulses.val();
        self.picked.next = 0.into();
        for i in 0..self.low.len() {
            self.low[i].clock.next = self.clock.val();
            self.low[i].d.next = self.low[i].q.val();
            if self.clear.val() {
                self.low[i].d.next = 0.into();
            } else if self.registered.q.val().get_bit(i) {
                self.low[i].d.next = self.low[i].q.val() + 1;
            }
            if self.asked.q.val() == self.numbers[i].val() {
                self.picked.next = self.low[i].q.val();
            }
        }
        self.number.d.next = self.number.q.val() + 1;
        self.totals.read_enable.next = true;
        self.totals.read_address.next = self.number.q.val().get_bits::<24>(0);
        self.asked.d.next = self.number.q.val();

        self.fetched.d.next.number = self.asked.q.val();
        self.fetched.d.next.total = self.totals.read_data.val();
        self.sample.d.next = self.picked.val();

        self.compared.d.next = self.fetched.q.val();
        self.compared.d.next.total =
            (self.fetched.q.val().total.get_bits::<32>(6) << 6) | self.sample.q.val().get_bits::<32>(0);
        self.carry.d.next = self.sample.q.val() < self.fetched.q.val().total.get_bits::<6>(0);

        self.summed.d.next = self.compared.q.val();
        self.summed.d.next.total =
            ((self.compared.q.val().total.get_bits::<26>(6) + self.carry.q.val()).get_bits::<32>(0) << 6)
                | self.compared.q.val().total.get_bits::<6>(0).get_bits::<32>(0);
        if self.clear.val() {
            self.summed.d.next.total = 0.into();
        }
        self.totals.write_enable.next = true;
        self.totals.write_address.next = self.summed.q.val().number.get_bits::<24>(0);
        self.totals.write_data.next = self.summed.q.val().total;
        self.shown.next = self.summed.q.val();
    }
}
