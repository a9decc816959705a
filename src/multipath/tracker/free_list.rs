use crate::common::{Fifo, Skid};
use crate::hdl::*;
use crate::multipath::TrackerSizes;
use crate::multipath::ports::Slot;

logic_block! {
    /// The free slots: first those that were never used, from 0 up, then those given back, oldest first.
    ///
    /// One slot out and one back a clock. A slot can be offered 5 clocks after it is given back. `clear` frees
    /// them all.
    pub struct FreeList(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub offer: Signal<Out, Slot>,
        pub take: Signal<In, bool>,
        pub free: Signal<In, Slot>,
        returned: DFF<Slot>,
        unused: DFF<Slot>,
        freed: Fifo<U<16>> = Fifo::new(sizes.slot_bits()),
        /// Keeps `take` away from the queue's RAM.
        front: Skid<U<16>> = Skid::new(),
        last: Constant<U<16>> = constant(sizes.slots - 1),
        mask: Constant<U<16>> = constant(sizes.slot_mask()),
    }
}

impl Logic for FreeList {
    #[hdl_gen]
    fn update(&mut self) {
        self.returned.d.next = self.free.val();
        self.returned.d.next.valid = self.free.val().valid && !self.clear.val();
        self.freed.clear.next = self.clear.val();
        self.freed.push.next = self.returned.q.val().valid;
        self.freed.tail.next = self.returned.q.val().slot & self.mask.val();
        self.freed.pop.next = self.front.ready.val() && !self.unused.q.val().valid;

        self.front.clear.next = self.clear.val();
        self.front.push.next = self.unused.q.val().valid || self.freed.not_empty.val();
        self.front.tail.next = self.freed.head.val() & self.mask.val();
        if self.unused.q.val().valid {
            self.front.tail.next = self.unused.q.val().slot & self.mask.val();
            if self.front.ready.val() {
                self.unused.d.next.valid = self.unused.q.val().slot != self.last.val();
                self.unused.d.next.slot = (self.unused.q.val().slot + 1) & self.mask.val();
            }
        }
        if self.clear.val() {
            self.unused.d.next.valid = true;
            self.unused.d.next.slot = 0.into();
        }
        self.front.pop.next = self.take.val();
        self.offer.next.valid = self.front.not_empty.val();
        self.offer.next.slot = self.front.head.val() & self.mask.val();
    }
}
