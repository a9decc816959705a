use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::geometry::MISS_QUEUE_ENTRIES;
use crate::qp::cache::types::{Found, Op, Opcode};

logic_block! {
    /// Decides whether an access goes on or queues. It queues if its QP is missing, and also behind any
    /// queued access of its QP, which keeps the QP's events in order.
    pub struct MissCheck() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// A mark that misses is turned away.
        pub shedding: Signal<In, bool>,
        pub second: Signal<In, Op>,
        pub third: Signal<In, Op>,
        pub fourth: Signal<In, Op>,
        /// Clock 4.
        pub hits: Signal<In, U<4>>,
        pub victim: Signal<In, Event>,
        /// Clock 5.
        pub found: Signal<Out, Found>,
        qps: Vec<DFF<U<24>>> = several(MISS_QUEUE_ENTRIES),
        occupied: DFF<U<32>>,
        /// One-hot: the next entry to fill, and that of the replay at clock 3.
        place: DFF<U<32>>,
        leaving: DFF<U<32>>,
        matched: DFF<U<32>>,
        /// The op has the QP of the one a clock ahead, and two ahead. Those are not in `qps` yet.
        same_as_last: DFF<bool>,
        same_as_earlier: DFF<bool>,
        earlier_queued: DFF<bool>,
        sheddable: DFF<bool>,
        decided: DFF<Found>,
        matches: Signal<Local, U<32>>,
        follows: Signal<Local, bool>,
        misses: Signal<Local, bool>,
        one: Constant<U<32>> = constant(1),
    }
}

impl Logic for MissCheck {
    #[hdl_gen]
    fn update(&mut self) {
        self.found.next = self.decided.q.val();
        self.leaving.d.next = 0.into();
        if self.second.val().replay {
            self.leaving.d.next = self.one.val() << self.second.val().entry;
        }

        self.matches.next = 0.into();
        for i in 0..self.qps.len() {
            self.qps[i].d.next = self.qps[i].q.val();
            if self.place.q.val().get_bit(i) {
                self.qps[i].d.next = self.decided.q.val().op.access.qp;
            }
            self.matches.next =
                self.matches.val().replace_bit(i, self.qps[i].q.val() == self.third.val().access.qp);
        }
        self.matched.d.next = self.matches.val() & self.occupied.q.val() & !self.leaving.q.val();
        self.same_as_last.d.next = self.third.val().access.qp == self.fourth.val().access.qp;
        self.same_as_earlier.d.next = self.third.val().access.qp == self.decided.q.val().op.access.qp;
        self.earlier_queued.d.next = self.decided.q.val().queues;
        self.sheddable.d.next = self.shedding.val() && self.third.val().access.opcode == Opcode::Mark;

        self.follows.next = self.matched.q.val().any()
            || (self.same_as_last.q.val() && self.decided.q.val().queues)
            || (self.same_as_earlier.q.val() && self.earlier_queued.q.val());
        self.misses.next = self.fourth.val().may_queue && !self.hits.val().any();
        self.decided.d.next.op = self.fourth.val();
        self.decided.d.next.retags =
            self.fourth.val().valid && self.fourth.val().access.opcode == Opcode::Retag;
        if self.fourth.val().access.opcode != Opcode::Retag {
            self.decided.d.next.op.way = self.hits.val();
        }
        self.decided.d.next.victim = self.victim.val();
        self.decided.d.next.hit = self.fourth.val().replay
            || self.fourth.val().outside
            || (self.fourth.val().may_queue && self.hits.val().any() && !self.follows.val());
        self.decided.d.next.queues = (self.fourth.val().may_queue && self.follows.val())
            || (self.misses.val() && !self.sheddable.q.val());
        self.decided.d.next.first_miss = self.misses.val() && !self.sheddable.q.val() && !self.follows.val();
        self.decided.d.next.shed = self.misses.val() && self.sheddable.q.val() && !self.follows.val();
        self.decided.d.next.frees = self.fourth.val().replay && !self.follows.val();

        self.occupied.d.next = self.occupied.q.val() & !self.leaving.q.val();
        if self.decided.q.val().queues {
            self.occupied.d.next = (self.occupied.q.val() & !self.leaving.q.val()) | self.place.q.val();
            self.place.d.next = (self.place.q.val() << 1) | self.place.q.val().get_bit(31);
        }
        if self.clear.val() {
            self.occupied.d.next = 0.into();
            self.place.d.next = 1.into();
        }
    }
}
