use crate::hdl::*;

logic_block! {
    /// A stream register whose `ready` is a register too. Latency 1 clock, one entry a clock.
    pub struct Skid<T>() {
        pub clock: Signal<In, Clock>,
        /// Empties it and holds `ready` low.
        pub clear: Signal<In, bool>,
        pub push: Signal<In, bool>,
        pub tail: Signal<In, T>,
        pub ready: Signal<Out, bool>,
        pub pop: Signal<In, bool>,
        pub not_empty: Signal<Out, bool>,
        pub head: Signal<Out, T>,
        open: DFF<bool>,
        spare_not_empty: DFF<bool>,
        spare: DFF<T>,
        shown: DFF<bool>,
        oldest: DFF<T>,
        waiting: Signal<Local, bool>,
    }
}

impl<T: Synth> Logic for Skid<T> {
    #[hdl_gen]
    fn update(&mut self) {
        self.ready.next = self.open.q.val();
        self.not_empty.next = self.shown.q.val();
        self.head.next = self.oldest.q.val();
        self.waiting.next = self.spare_not_empty.q.val() || (self.push.val() && self.open.q.val());
        if self.open.q.val() {
            self.spare.d.next = self.tail.val();
        }
        if !self.shown.q.val() || self.pop.val() {
            self.shown.d.next = self.waiting.val();
            self.oldest.d.next = self.tail.val();
            if self.spare_not_empty.q.val() {
                self.oldest.d.next = self.spare.q.val();
            }
            self.waiting.next = false;
        }
        self.spare_not_empty.d.next = self.waiting.val();
        self.open.d.next = !self.waiting.val();
        if self.clear.val() {
            self.open.d.next = false;
            self.spare_not_empty.d.next = false;
            self.shown.d.next = false;
        }
    }
}
