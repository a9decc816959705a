//! Hands one kind of parsed frame to the event core, and says what became of the rest.

use crate::common::SmallFifo;
use crate::hdl::*;
use crate::ports::Event;

logic_block! {
    /// Filters marks or CNPs by the peer table's answer, and queues them, since the tap cannot wait.
    pub struct Intake() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub arrived: Signal<In, Event>,
        pub known: Signal<In, bool>,
        pub admitted: Signal<In, bool>,
        pub offered: Signal<Out, Event>,
        pub ready: Signal<In, bool>,
        /// From bit 0, as the counters lie: unknown QP, wrong peer, overrun.
        pub refused: Signal<Out, U<3>>,
        queue: SmallFifo<U<24>> = SmallFifo::new(),
    }
}

impl Logic for Intake {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, queue);
        self.queue.clear.next = self.clear.val();
        self.queue.push.next = self.arrived.val().valid && self.admitted.val();
        self.queue.tail.next = self.arrived.val().qp;
        self.queue.pop.next = self.ready.val();
        self.offered.next.valid = self.queue.filled.val();
        self.offered.next.qp = self.queue.head.val();
        self.refused.next = 0.into();
        if self.arrived.val().valid {
            if !self.known.val() {
                self.refused.next = 1.into();
            } else if !self.admitted.val() {
                self.refused.next = 2.into();
            } else if self.queue.level.val().get_bit(4) {
                self.refused.next = 4.into();
            }
        }
    }
}
