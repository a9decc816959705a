use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::ports::Event;
use crate::rate::Request;

logic_block! {
    /// Queues requests for the update pipeline, and slips swaps and catching-up passes in between.
    pub struct Dispatch() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub routed: Signal<In, Request>,
        /// There is only room for what is in the look-up pipeline.
        pub jammed: Signal<Out, bool>,
        /// The mark of a `Retag` has come up: all that its victim was sent is in the update pipeline.
        pub victim_served: Signal<Out, bool>,
        pub swap: Signal<In, Event>,
        pub swap_taken: Signal<Out, bool>,
        pub touch: Signal<In, Event>,
        pub touch_taken: Signal<Out, bool>,
        pub request: Signal<Out, Request>,
        pub request_taken: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        queue: Fifo<Request> = Fifo::new(6),
        level: Level = Level::new(7),
        popped: DFF<bool>,
        served: DFF<bool>,
        own: DFF<Request>,
        pops: Signal<Local, bool>,
    }
}

impl Logic for Dispatch {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, popped, served, own);
        clock!(self, clock, queue, level);
        self.pops.next = self.request_taken.val() && !self.own.q.val().valid;
        self.queue.clear.next = self.clear.val();
        self.queue.push.next = self.routed.val().valid;
        self.queue.tail.next = self.routed.val();
        self.queue.pop.next = self.pops.val();
        self.popped.d.next = self.pops.val() && self.queue.filled.val();
        self.served.d.next = self.pops.val() && self.queue.filled.val() && self.queue.head.val().swap;
        self.victim_served.next = self.served.q.val();
        self.level.clear.next = self.clear.val();
        self.level.up.next = self.routed.val().valid;
        self.level.down.next = self.popped.q.val();
        self.jammed.next = self.level.level.val().get_bit(5);
        self.busy.next = self.level.level.val().any();

        self.swap_taken.next = !self.own.q.val().valid;
        self.touch_taken.next = !self.own.q.val().valid && !self.swap.val().valid;
        if self.own.q.val().valid {
            self.own.d.next.valid = !self.request_taken.val();
        } else {
            self.own.d.next.valid = self.swap.val().valid || self.touch.val().valid;
            self.own.d.next.swap = self.swap.val().valid;
            self.own.d.next.qp = self.touch.val().qp;
            if self.swap.val().valid {
                self.own.d.next.qp = self.swap.val().qp;
            }
        }
        if self.clear.val() {
            self.own.d.next.valid = false;
        }

        // Like a wake-up, neither a swap nor a touch is retried if it meets a pass of its row.
        self.request.next = self.own.q.val();
        self.request.next.wake = true;
        if !self.own.q.val().valid {
            self.request.next = self.queue.head.val();
            self.request.next.valid = self.queue.filled.val() && !self.queue.head.val().swap;
            self.request.next.swap = false;
        }
    }
}
