use crate::hdl::*;

logic_block! {
    /// A queue of 16 entries in distributed RAM.
    ///
    /// Latency 1 clock, one push and one pop a clock. A push while `level` is 16 is lost. `clear` empties it.
    pub struct SmallFifo<T>() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub push: Signal<In, bool>,
        pub tail: Signal<In, T>,
        /// Has no effect while `not_empty` is low.
        pub pop: Signal<In, bool>,
        pub not_empty: Signal<Out, bool>,
        pub head: Signal<Out, T>,
        pub level: Signal<Out, U<5>>,
        ram: LutRam<T> = LutRam::new(4),
        write_at: DFF<U<4>>,
        read_at: DFF<U<4>>,
        count: DFF<U<5>>,
        shown: DFF<bool>,
        pushes: Signal<Local, bool>,
        pops: Signal<Local, bool>,
    }
}

impl<T: Synth> Logic for SmallFifo<T> {
    #[hdl_gen]
    fn update(&mut self) {
        self.pushes.next = self.push.val() && !self.count.q.val().get_bit(4);
        self.pops.next = self.pop.val() && self.shown.q.val();
        // The slot at `write_at` is spare unless the queue is full, so it can take every `tail`.
        self.ram.write_enable.next = !self.count.q.val().get_bit(4);
        self.ram.write_address.next = self.write_at.q.val().get_bits::<24>(0);
        self.ram.write_data.next = self.tail.val();
        self.ram.read_address.next = self.read_at.q.val().get_bits::<24>(0);
        self.not_empty.next = self.shown.q.val();
        self.head.next = self.ram.read_data.val();
        self.level.next = self.count.q.val();

        if self.pushes.val() {
            self.write_at.d.next = self.write_at.q.val() + 1;
        }
        if self.pops.val() {
            self.read_at.d.next = self.read_at.q.val() + 1;
        }
        if self.pushes.val() && !self.pops.val() {
            self.count.d.next = self.count.q.val() + 1;
            self.shown.d.next = true;
        } else if self.pops.val() && !self.pushes.val() {
            self.count.d.next = self.count.q.val() - 1;
            self.shown.d.next = self.count.q.val() != 1;
        }
        if self.clear.val() {
            self.write_at.d.next = 0.into();
            self.read_at.d.next = 0.into();
            self.count.d.next = 0.into();
            self.shown.d.next = false;
        }
    }
}
