use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::ports::Feedback;
use crate::qp::cache::lookup::AlgorithmEvent;
use crate::qp::port::Order;
use crate::types::Row;

/// Room for this many, a full miss queue, the look-up pipeline and the retags under way.
const STALL_LEVEL: u64 = 32;
const ADDRESS_BITS: usize = 7;

logic_block! {
    /// Queues feedback and orders for the algorithm, and says when a victim's have all been taken.
    ///
    /// Latency 3 clocks, one event a clock. It takes an event on any clock, so the arbiter has to obey
    /// `stall`. `clear` empties it.
    pub struct AlgorithmQueue() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub event: Signal<In, AlgorithmEvent>,
        pub stall: Signal<Out, bool>,
        /// Of `feedback` or `order`, whichever is valid.
        pub row: Signal<Out, Row>,
        pub feedback: Signal<Out, Feedback>,
        pub feedback_ready: Signal<In, bool>,
        pub order: Signal<Out, Order>,
        pub order_done: Signal<In, bool>,
        /// A pulse for each retag, once all that came before it has been taken.
        pub victim_served: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        queue: Fifo<AlgorithmEvent> = Fifo::new(ADDRESS_BITS),
        level: Level = Level::new(ADDRESS_BITS + 1),
        popped: DFF<bool>,
        served: DFF<bool>,
        stalls: DFF<bool>,
    }
}

impl Logic for AlgorithmQueue {
    #[hdl_gen]
    fn update(&mut self) {
        let event = self.event.val();
        let head = self.queue.head.val();
        let valid = self.queue.not_empty.val();
        let pushes = event.feedback.valid || event.order.valid || event.retag;
        let pops = head.retag
            || (head.feedback.valid && self.feedback_ready.val())
            || (head.order.valid && self.order_done.val());
        connect!(self => self.queue, self.level: clear);
        self.queue.push.next = pushes;
        self.queue.tail.next = event;
        self.queue.pop.next = pops;
        self.popped.d.next = valid && pops;
        self.served.d.next = valid && head.retag;
        self.level.up.next = pushes;
        self.level.down.next = self.popped.q.val();
        self.stalls.d.next = self.level.level.val() >= STALL_LEVEL;

        self.row.next = head.row;
        self.feedback.next = head.feedback;
        self.feedback.next.valid = valid && head.feedback.valid;
        self.order.next = head.order;
        self.order.next.valid = valid && head.order.valid;
        self.order.next.qp = head.feedback.qp;
        self.victim_served.next = self.served.q.val();
        self.stall.next = self.stalls.q.val();
        self.busy.next = self.level.level.val().any();
    }
}
