use super::types::Read;
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::wire::flags::FlagRam;
use crate::wire::types::{Departure, Flag};

/// With the five that may still come, this fills the queue.
const ALMOST_FULL: u64 = 10;

logic_block! {
    /// Queues a report of each frame that a paced QP sends. Latency 3 clocks, one frame a clock. Reset drops them.
    pub struct Reporter(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub paced: Signal<In, Flag>,
        pub read: Signal<In, Read>,
        pub almost_full: Signal<Out, bool>,
        pub departure: Signal<Out, Departure>,
        pub departure_taken: Signal<In, bool>,
        is_paced: FlagRam = FlagRam::new(rows),
        departed: DFF<Departure>,
        counted: DFF<Departure>,
        queue: SmallFifo<Departure> = SmallFifo::new(),
    }
}

impl Logic for Reporter {
    #[hdl_gen]
    fn update(&mut self) {
        let read = self.read.val();
        let departure = read.descriptor.departure;
        self.departed.d.next =
            Departure { valid: read.valid && read.is_first && departure.valid, ..departure };

        let departed = self.departed.q.val();
        self.is_paced.write.next = self.paced.val();
        self.is_paced.row.next = departed.row;
        self.counted.d.next = Departure { valid: departed.valid && self.is_paced.value.val(), ..departed };

        self.queue.clear.next = self.clear.val();
        self.queue.push.next = self.counted.q.val().valid;
        self.queue.tail.next = self.counted.q.val();
        self.queue.pop.next = self.departure_taken.val();
        self.almost_full.next = self.queue.level.val() >= ALMOST_FULL;
        self.departure.next = Departure { valid: self.queue.not_empty.val(), ..self.queue.head.val() };
    }
}
