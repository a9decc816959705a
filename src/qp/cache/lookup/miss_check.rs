use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::geometry::MISS_QUEUE_ENTRIES;
use crate::qp::cache::types::{Found, Op, Opcode};
use crate::types::Qpn;

/// A bit for each entry of the miss queue.
type Entries = U<MISS_QUEUE_ENTRIES>;

logic_block! {
    /// Decides whether an access is a hit or joins the miss queue. It joins if its QP is missing, and also
    /// behind any queued access of its QP, which keeps the QP's events in order.
    ///
    /// For that it keeps the QPN of every entry of the miss queue, and compares them all at once. One op a
    /// clock; it never stalls. Ports name their clock in the look-up pipeline. `clear` forgets the entries.
    pub struct MissCheck() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// A mark that misses is turned away.
        pub shedding: Signal<In, bool>,
        /// The op at clocks 2, 3 and 4.
        pub second: Signal<In, Op>,
        pub third: Signal<In, Op>,
        pub fourth: Signal<In, Op>,
        /// Clock 4: the way that has the op's QP, one-hot, and the QP that its `Retag` displaces.
        pub hits: Signal<In, U<4>>,
        pub victim: Signal<In, Event>,
        /// Clock 5.
        pub found: Signal<Out, Found>,
        qps: [DFF<Qpn>; MISS_QUEUE_ENTRIES] = std::array::from_fn(|_| DFF::default()),
        occupied: DFF<Entries>,
        /// One-hot: the next entry to fill, and that of the replay at clock 3.
        tail: DFF<Entries>,
        leaving: DFF<Entries>,
        /// Clock 4: the entries that have the op's QP.
        matched: DFF<Entries>,
        /// The op has the QP of the one a clock ahead, and two ahead. Those are not in `qps` yet.
        same_as_last: DFF<bool>,
        same_as_earlier: DFF<bool>,
        /// The op two clocks ahead joined the queue.
        earlier_queued: DFF<bool>,
        may_shed: DFF<bool>,
        decided: DFF<Found>,
        matches: Signal<Local, Entries>,
        first_entry: Constant<Entries> = constant(1),
    }
}

impl Logic for MissCheck {
    #[hdl_gen]
    fn update(&mut self) {
        let decided = self.decided.q.val();
        let tail = self.tail.q.val();
        let staying = self.occupied.q.val() & !self.leaving.q.val();
        self.found.next = decided;
        self.leaving.d.next = if self.second.val().replay {
            self.first_entry.val() << self.second.val().entry
        } else {
            0.into()
        };

        // Clock 3.
        let qp = self.third.val().access.qp;
        self.matches.next = 0.into();
        for i in 0..MISS_QUEUE_ENTRIES {
            if tail.get_bit(i) {
                self.qps[i].d.next = decided.op.access.qp;
            }
            self.matches.next = self.matches.val().replace_bit(i, self.qps[i].q.val() == qp);
        }
        self.matched.d.next = self.matches.val() & staying;
        self.same_as_last.d.next = qp == self.fourth.val().access.qp;
        self.same_as_earlier.d.next = qp == decided.op.access.qp;
        self.earlier_queued.d.next = decided.queues;
        self.may_shed.d.next = self.shedding.val() && self.third.val().access.opcode == Opcode::Mark;

        // Clock 4.
        let op = self.fourth.val();
        let follows = self.matched.q.val().any()
            || (self.same_as_last.q.val() && decided.queues)
            || (self.same_as_earlier.q.val() && self.earlier_queued.q.val());
        let misses = op.may_queue && !self.hits.val().any();
        let is_retag = op.access.opcode == Opcode::Retag;
        self.decided.d.next = Found {
            op: Op { way: if is_retag { op.way } else { self.hits.val() }, ..op },
            hit: op.replay || op.outside || (op.may_queue && self.hits.val().any() && !follows),
            queues: (op.may_queue && follows) || (misses && !self.may_shed.q.val()),
            first_miss: misses && !self.may_shed.q.val() && !follows,
            frees: op.replay && !follows,
            shed: misses && self.may_shed.q.val() && !follows,
            retags: op.valid && is_retag,
            victim: self.victim.val(),
        };

        self.occupied.d.next = staying;
        if decided.queues {
            self.occupied.d.next = staying | tail;
            self.tail.d.next = (tail << 1) | tail.get_bit(MISS_QUEUE_ENTRIES - 1);
        }
        if self.clear.val() {
            self.occupied.d.next = 0.into();
            self.tail.d.next = self.first_entry.val();
        }
    }
}
