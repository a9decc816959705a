use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::qp::port::{Request, RowRef};

const ADDRESS_BITS: usize = 6;

logic_block! {
    /// Queues the hits for the update pipeline, and slips swaps and catch-up passes in ahead of them.
    ///
    /// Latency 3 clocks, one request a clock. It takes a hit on any clock, so the arbiter has to obey `stall`.
    /// `clear` empties it.
    pub struct Dispatch() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// One with `swap` set only marks the place of a `Retag`, and is not passed on.
        pub routed: Signal<In, Request>,
        /// The queue is half full, which leaves room for what is in the look-up pipeline.
        pub stall: Signal<Out, bool>,
        /// A pulse for each mark: all that its victim was sent is in the update pipeline.
        pub victim_served: Signal<Out, bool>,
        pub swap: Signal<In, Request>,
        pub swap_taken: Signal<Out, bool>,
        pub catch_up: Signal<In, RowRef>,
        pub catch_up_taken: Signal<Out, bool>,
        pub request: Signal<Out, Request>,
        pub request_taken: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        queue: Fifo<Request> = Fifo::new(ADDRESS_BITS),
        level: Level = Level::new(ADDRESS_BITS + 1),
        popped: DFF<bool>,
        served: DFF<bool>,
        /// A swap or a catch-up pass, which goes before the queue.
        own: DFF<Request>,
    }
}

impl Logic for Dispatch {
    #[hdl_gen]
    fn update(&mut self) {
        let own = self.own.q.val();
        let head = self.queue.head.val();
        let pops = self.request_taken.val() && !own.valid;
        connect!(self => self.queue, self.level: clear);
        self.queue.push.next = self.routed.val().valid;
        self.queue.tail.next = self.routed.val();
        self.queue.pop.next = pops;
        self.popped.d.next = pops && self.queue.not_empty.val();
        self.served.d.next = pops && self.queue.not_empty.val() && head.swap;
        self.victim_served.next = self.served.q.val();
        self.level.up.next = self.routed.val().valid;
        self.level.down.next = self.popped.q.val();
        self.stall.next = self.level.level.val().get_bit(ADDRESS_BITS - 1);
        self.busy.next = self.level.level.val().any();

        self.swap_taken.next = !own.valid;
        self.catch_up_taken.next = !own.valid && !self.swap.val().valid;
        if own.valid {
            self.own.d.next.valid = !self.request_taken.val();
        } else if self.swap.val().valid {
            self.own.d.next = self.swap.val();
        } else {
            self.own.d.next = Request {
                valid: self.catch_up.val().valid,
                row: self.catch_up.val().row,
                ..Request::default()
            };
        }
        if self.clear.val() {
            self.own.d.next.valid = false;
        }

        // Like a wake-up, neither a swap nor a catch-up pass is retried if it meets a pass of its row.
        self.request.next = Request { wake: true, qp: head.qp, bytes: head.bytes, hint: head.hint, ..own };
        if !own.valid {
            self.request.next = Request {
                valid: self.queue.not_empty.val() && !head.swap,
                wake: false,
                if_idle: false,
                swap: false,
                ..head
            };
        }
    }
}
