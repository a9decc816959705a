use crate::algorithm::engine::isa::THREADS;
use crate::algorithm::engine::types::{Delivery, HEADER_ENDS_BATCH, HEADER_PAIR, Pair, ThreadId, ThreadRef};
use crate::hdl::*;

/// A queue has 32 places. A batch has at most 26 events, and goes only to a queue that holds one or none.
const PLACE_BITS: usize = 5;
const PAIR_BITS: usize = 2;

/// An event's place in its thread's queue.
pub type Place = U<PLACE_BITS>;

record! {
    /// The oldest event of a thread, if `valid`.
    pub struct EventRef {
        valid: bool,
        thread: ThreadId,
        place: Place,
    }
}

logic_block! {
    /// A queue of events for each thread. A handler reads its event's fields where they lie.
    ///
    /// An event counts from 2 clocks after its last pair. An idle thread is offered first; failing that, one that
    /// is on its last event, so that it need not wait for its next batch.
    pub struct Queues(lane: usize) {
        pub clock: Signal<In, Clock>,
        /// Must last for 8 clocks.
        pub clear: Signal<In, bool>,
        /// Names every thread while `clear` is high.
        pub swept_thread: Signal<In, ThreadId>,
        /// A thread that is claimed is not offered from 2 clocks later until its batch has come.
        pub offer: Signal<Out, ThreadRef>,
        pub claim: Signal<In, ThreadRef>,
        pub delivery: Signal<In, Delivery>,
        /// Stage 2: a handler has ended.
        pub done: Signal<In, EventRef>,
        /// Stage 3: the thread whose turn it is, valid if it has an event.
        pub turn: Signal<Out, ThreadRef>,
        /// Stage 4, as are the next two.
        pub reader: Signal<In, ThreadId>,
        pub pair_number: Signal<In, U<PAIR_BITS>>,
        pub place: Signal<Out, Place>,
        /// Stage 7.
        pub pair: Signal<Out, Pair>,
        pub busy: Signal<Out, bool>,
        events: Ram<Pair> = Ram::new(ThreadId::BITS + PLACE_BITS + PAIR_BITS),
        heads: LutRam<Place> = LutRam::new(ThreadId::BITS),
        tails: LutRam<Place> = LutRam::new(ThreadId::BITS),
        levels: Vec<DFF<Place>> = several(THREADS),
        /// By thread: it has an event; it had more than one a clock ago; a batch is on its way to it.
        has_event: DFF<U<THREADS>>,
        has_several: DFF<U<THREADS>>,
        claimed: DFF<U<THREADS>>,
        /// By thread: `arriving` is the last pair of an event for it; a batch had come whole a clock ago.
        completes_event: DFF<U<THREADS>>,
        completed_batch: DFF<U<THREADS>>,
        offered: DFF<ThreadRef>,
        turn_id: DFF<ThreadId>,
        arriving: DFF<Delivery>,
        read_address: DFF<U<24>>,
        fetched: DFF<Pair>,
        have_event: Signal<Local, U<THREADS>>,
        have_several: Signal<Local, U<THREADS>>,
        _lane: u64 = lane as u64,
    }
}

impl Logic for Queues {
    #[hdl_gen]
    fn update(&mut self) {
        let clear = self.clear.val();
        let done = self.done.val();
        let turn_id = self.turn_id.q.val();
        let delivery = self.delivery.val();
        let is_ours = delivery.valid && delivery.lane == self._lane;
        self.arriving.d.next = Delivery { valid: is_ours, ..delivery };
        // In Verilog, even zero shifted by an unknown thread is unknown.
        let first_thread: U<THREADS> = 1.into();
        self.completes_event.d.next = if is_ours && delivery.number == HEADER_PAIR {
            first_thread << delivery.thread
        } else {
            0.into()
        };

        let arriving = self.arriving.q.val();
        let tail = self.tails.read_data.val();
        self.tails.read_address.next = arriving.thread.get_bits::<24>(0);
        self.events.write_enable.next = arriving.valid;
        self.events.write_address.next = (arriving.thread.get_bits::<24>(0)
            << (PLACE_BITS + PAIR_BITS) as u64)
            | (tail.get_bits::<24>(0) << PAIR_BITS as u64)
            | arriving.number.get_bits::<24>(0);
        self.events.write_data.next = arriving.pair;
        self.tails.write_enable.next = (arriving.valid && arriving.number == HEADER_PAIR) || clear;
        self.tails.write_address.next =
            if clear { turn_id.get_bits::<24>(0) } else { arriving.thread.get_bits::<24>(0) };
        self.tails.write_data.next = if clear { 0.into() } else { tail + 1 };
        self.heads.write_enable.next = done.valid || clear;
        self.heads.write_address.next =
            if clear { turn_id.get_bits::<24>(0) } else { done.thread.get_bits::<24>(0) };
        self.heads.write_data.next = if clear { 0.into() } else { done.place + 1 };

        self.have_event.next = self.has_event.q.val();
        self.have_several.next = 0.into();
        for i in 0..THREADS {
            let level = self.levels[i].q.val();
            let is_several = (level >> 1).any();
            let comes = self.completes_event.q.val().get_bit(i);
            let goes = done.valid && done.thread.index() == i;
            self.have_several.next = self.have_several.val().replace_bit(i, is_several);
            if clear {
                self.levels[i].d.next = 0.into();
            } else if comes && !goes {
                self.levels[i].d.next = level + 1;
                self.have_event.next = self.have_event.val().replace_bit(i, true);
            } else if goes && !comes {
                self.levels[i].d.next = level - 1;
                self.have_event.next = self.have_event.val().replace_bit(i, is_several);
            }
        }
        self.has_event.d.next = if clear { 0.into() } else { self.have_event.val() };
        self.has_several.d.next = self.have_several.val();
        self.busy.next = self.has_event.q.val().any();

        let newly_claimed: U<THREADS> =
            if self.claim.val().valid { first_thread << self.claim.val().id } else { 0.into() };
        self.completed_batch.d.next = if arriving.pair.low.get_bit(HEADER_ENDS_BATCH) {
            self.completes_event.q.val()
        } else {
            0.into()
        };
        self.claimed.d.next = if clear {
            0.into()
        } else {
            (self.claimed.q.val() & !self.completed_batch.q.val()) | newly_claimed
        };
        let idle = !(self.claimed.q.val() | self.has_event.q.val());
        let nearly_idle = !(self.claimed.q.val() | self.has_several.q.val());
        self.offered.d.next = ThreadRef { valid: nearly_idle.any(), id: 0.into() };
        for i in 0..THREADS {
            if nearly_idle.get_bit(i) {
                self.offered.d.next.id = (i as u64).into();
            }
        }
        for i in 0..THREADS {
            if idle.get_bit(i) {
                self.offered.d.next.id = (i as u64).into();
            }
        }
        self.offer.next = self.offered.q.val();

        // The turn rests only while no thread runs, so a running thread always meets its own.
        if clear {
            self.turn_id.d.next = self.swept_thread.val();
        } else if self.has_event.q.val().any() {
            self.turn_id.d.next = turn_id + 1;
        }
        self.turn.next = ThreadRef { valid: (self.has_event.q.val() >> turn_id).get_bit(0), id: turn_id };

        self.heads.read_address.next = self.reader.val().get_bits::<24>(0);
        self.place.next = self.heads.read_data.val();
        self.read_address.d.next = (self.reader.val().get_bits::<24>(0) << (PLACE_BITS + PAIR_BITS) as u64)
            | (self.heads.read_data.val().get_bits::<24>(0) << PAIR_BITS as u64)
            | self.pair_number.val().get_bits::<24>(0);
        self.events.read_enable.next = true;
        self.events.read_address.next = self.read_address.q.val();
        self.fetched.d.next = self.events.read_data.val();
        self.pair.next = self.fetched.q.val();
    }
}
