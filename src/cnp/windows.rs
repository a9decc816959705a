use super::capacity::{most_windows, window_bits};
use crate::Build;
use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::ports::{Due, Event};

record! {
    struct Window {
        row: U<24>,
        doublings: U<2>,
    }
}

logic_block! {
    /// The open CNP windows, in the order in which they began.
    ///
    /// A window begins when its CNP has left, so a stalled port cannot bring two CNPs of a QP
    /// closer together. Windows end in order, at most one in 5 clocks.
    pub struct Windows(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub window_ns: Signal<In, U<24>>,
        pub now_ns: Signal<In, U<32>>,
        pub issued: Signal<In, Event>,
        pub doublings: Signal<In, U<2>>,
        /// The oldest CNP that was issued has left.
        pub done: Signal<In, bool>,
        pub crowded: Signal<Out, bool>,
        pub ended: Signal<Out, Event>,
        pub end_taken: Signal<In, bool>,
        pub due: Signal<Out, Due>,
        owners: Fifo<Window> = Fifo::new(window_bits(build)),
        starts: Fifo<U<32>> = Fifo::new(window_bits(build)),
        pop: DFF<bool>,
        open: Level = Level::new(window_bits(build)),
        is_crowded: DFF<bool>,
        length_ns: DFF<U<27>>,
        end_ns: DFF<U<32>>,
        /// Whether the two above belong to the oldest window.
        known: DFF<U<2>>,
        over: DFF<bool>,
        row_mask: Constant<U<24>> = constant(build.qps() - 1),
        most: Constant<U<16>> = constant(most_windows(build)),
    }
}

impl Logic for Windows {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, pop, is_crowded, length_ns, end_ns, known, over);
        clock!(self, clock, owners, starts, open);
        self.owners.clear.next = self.clear.val();
        self.owners.push.next = self.issued.val().valid;
        self.owners.tail.next.row = self.issued.val().qp & self.row_mask.val();
        self.owners.tail.next.doublings = self.doublings.val();
        self.owners.pop.next = self.pop.q.val();
        self.starts.clear.next = self.clear.val();
        self.starts.push.next = self.done.val();
        self.starts.tail.next = self.now_ns.val();
        self.starts.pop.next = self.pop.q.val();
        self.pop.d.next = self.end_taken.val();

        self.open.clear.next = self.clear.val();
        self.open.up.next = self.issued.val().valid;
        self.open.down.next = self.pop.q.val();
        self.is_crowded.d.next = (self.open.level.val() & self.most.val()) == self.most.val();
        self.crowded.next = self.is_crowded.q.val();

        self.length_ns.d.next = self.window_ns.val().get_bits::<27>(0) << self.owners.head.val().doublings;
        self.end_ns.d.next = self.starts.head.val() + self.length_ns.q.val().get_bits::<32>(0);
        self.known.d.next = (self.known.q.val() << 1) | self.starts.filled.val();
        self.over.d.next =
            self.known.q.val().get_bit(1) && !(self.now_ns.val() - self.end_ns.q.val()).get_bit(31);
        if self.pop.q.val() || self.clear.val() {
            self.known.d.next = 0.into();
            self.over.d.next = false;
        }
        self.ended.next.valid = self.over.q.val();
        self.ended.next.qp = self.owners.head.val().row & self.row_mask.val();
        self.due.next.valid = self.known.q.val().get_bit(1);
        self.due.next.ns = self.end_ns.q.val();
    }
}
