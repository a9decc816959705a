use crate::hdl::*;

logic_block! {
    /// A queue in block RAM that shows its oldest entry in a register.
    ///
    /// Latency 3 clocks, one push and one pop a clock. It has no full flag: its user keeps it to
    /// 2^`address_bits` entries. `clear` empties it.
    pub struct Fifo<T>(address_bits: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub push: Signal<In, bool>,
        pub tail: Signal<In, T>,
        /// Has no effect while `not_empty` is low.
        pub pop: Signal<In, bool>,
        pub not_empty: Signal<Out, bool>,
        pub head: Signal<Out, T>,
        ram: Ram<T> = Ram::new(address_bits),
        write_at: DFF<U<16>>,
        read_at: DFF<U<16>>,
        read_after: DFF<U<16>>,
        stored: DFF<bool>,
        fetched: DFF<bool>,
        shown: DFF<bool>,
        oldest: DFF<T>,
        shows: Signal<Local, bool>,
        fetches: Signal<Local, bool>,
        mask: Constant<U<16>> = constant((1 << address_bits) - 1),
    }
}

impl<T: Synth> Logic for Fifo<T> {
    #[hdl_gen]
    fn update(&mut self) {
        self.not_empty.next = self.shown.q.val();
        self.head.next = self.oldest.q.val();
        self.shows.next = !self.shown.q.val() || self.pop.val();
        self.fetches.next = self.stored.q.val() && (!self.fetched.q.val() || self.shows.val());

        self.ram.write_enable.next = self.push.val();
        self.ram.write_address.next = self.write_at.q.val().get_bits::<24>(0);
        self.ram.write_data.next = self.tail.val();
        self.ram.read_enable.next = self.fetches.val();
        self.ram.read_address.next = self.read_at.q.val().get_bits::<24>(0);

        if self.shows.val() {
            self.shown.d.next = self.fetched.q.val();
            // A word that was never written must not get out.
            self.oldest.d.next = if self.fetched.q.val() { self.ram.read_data.val() } else { T::default() };
            self.fetched.d.next = false;
        }
        if self.fetches.val() {
            self.fetched.d.next = true;
            self.read_at.d.next = self.read_after.q.val();
            self.read_after.d.next = (self.read_after.q.val() + 1) & self.mask.val();
            self.stored.d.next = self.read_after.q.val() != self.write_at.q.val();
        }
        if self.push.val() {
            self.write_at.d.next = (self.write_at.q.val() + 1) & self.mask.val();
            self.stored.d.next = true;
        }
        if self.clear.val() {
            self.write_at.d.next = 0.into();
            self.read_at.d.next = 0.into();
            self.read_after.d.next = 1.into();
            self.stored.d.next = false;
            self.fetched.d.next = false;
            self.shown.d.next = false;
        }
    }
}
