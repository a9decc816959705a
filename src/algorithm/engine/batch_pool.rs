use super::coalescer::Opened;
use super::types::{BATCH_BITS, Batch, BatchId, ByteCount, Fields, SLOT_BITS, SlotRef};
use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::types::Time;

/// Events that can still reach the coalescer after `has_room` was last high, each of which may need a batch.
const EVENTS_IN_FLIGHT: u64 = 12;

record! {
    /// The fields of an event, without its bytes.
    struct Sample {
        time_ns: Time,
        backlog: U<31>,
        extra: U<24>,
        hop: U<3>,
    }

    /// Its bytes, and its flag, which fills the RAM's spare bits.
    struct Sum {
        bytes: U<32>,
        flag: bool,
    }
}

logic_block! {
    /// Holds the events that wait, in 64 batches that the QPs share, and queues the batches that are ready.
    ///
    /// A batch is taken from the free list by the coalescer, filled, queued, read by the serialiser and freed.
    /// Reset frees all batches, which takes 64 clocks more.
    pub struct BatchPool() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub has_room: Signal<Out, bool>,
        /// These are the coalescer's ports.
        pub free_id: Signal<Out, BatchId>,
        pub takes_free_id: Signal<In, bool>,
        pub opened: Signal<In, Opened>,
        pub place: Signal<In, SlotRef>,
        pub fields: Signal<In, Fields>,
        pub sum_place: Signal<In, SlotRef>,
        pub sum: Signal<In, U<32>>,
        pub ready: Signal<In, Batch>,
        /// The oldest batch that is ready, 3 clocks after it came at the earliest.
        pub next_batch: Signal<Out, Batch>,
        pub takes_batch: Signal<In, bool>,
        pub read: Signal<In, SlotRef>,
        /// With `read`: it is the batch's last.
        pub frees: Signal<In, bool>,
        /// From 2 clocks after `read` until 2 after the next, as is `acked_before`.
        pub event: Signal<Out, Fields>,
        /// The bytes of the ACKs and NACKs before the event's batch.
        pub acked_before: Signal<Out, ByteCount>,
        free_list: Fifo<BatchId> = Fifo::new(BATCH_BITS),
        free_count: Level = Level::new(BATCH_BITS + 1),
        ready_queue: Fifo<Batch> = Fifo::new(BATCH_BITS),
        samples: Ram<Sample> = Ram::new(BATCH_BITS + SLOT_BITS),
        sums: Ram<Sum> = Ram::new(BATCH_BITS + SLOT_BITS),
        bases: Ram<ByteCount> = Ram::new(BATCH_BITS),
        /// Counts the batches into the free list after a reset. Its top bit ends that.
        listed: DFF<U<{ BATCH_BITS + 1 }>>,
        freed: DFF<SlotRef>,
        room: DFF<bool>,
        /// The flags of the last four events. Bit 3 is that of `sum`.
        flags: DFF<U<4>>,
        fetched: DFF<Fields>,
        fetched_base: DFF<ByteCount>,
    }
}

impl Logic for BatchPool {
    #[hdl_gen]
    fn update(&mut self) {
        let read = self.read.val();
        let is_listed = self.listed.q.val().get_bit(BATCH_BITS);
        self.freed.d.next.valid = !is_listed || (read.valid && self.frees.val());
        self.freed.d.next.batch =
            if is_listed { read.batch } else { self.listed.q.val().get_bits::<BATCH_BITS>(0) };
        self.listed.d.next = self.listed.q.val() + !is_listed;
        if self.clear.val() {
            self.listed.d.next = 0.into();
            self.freed.d.next.valid = false;
        }
        connect!(self => self.free_list, self.free_count, self.ready_queue: clear);
        self.free_list.push.next = self.freed.q.val().valid;
        self.free_list.tail.next = self.freed.q.val().batch;
        self.free_list.pop.next = self.takes_free_id.val();
        self.free_id.next = self.free_list.head.val();
        self.free_count.up.next = self.freed.q.val().valid;
        self.free_count.down.next = self.opened.val().valid;
        self.room.d.next = is_listed && self.free_count.level.val() >= EVENTS_IN_FLIGHT;
        self.has_room.next = self.room.q.val();

        self.ready_queue.push.next = self.ready.val().valid;
        self.ready_queue.tail.next = Batch { valid: false, ..self.ready.val() };
        self.ready_queue.pop.next = self.takes_batch.val();
        self.next_batch.next =
            Batch { valid: self.ready_queue.not_empty.val(), ..self.ready_queue.head.val() };

        let place = self.place.val();
        let fields = self.fields.val();
        let sum_place = self.sum_place.val();
        self.samples.write_enable.next = place.valid;
        self.samples.write_address.next =
            (place.batch.get_bits::<24>(0) << SLOT_BITS as u64) | place.slot.get_bits::<24>(0);
        self.samples.write_data.next =
            Sample { time_ns: fields.time_ns, backlog: fields.backlog, extra: fields.extra, hop: fields.hop };
        self.flags.d.next = (self.flags.q.val() << 1) | fields.flag;
        self.sums.write_enable.next = sum_place.valid;
        self.sums.write_address.next =
            (sum_place.batch.get_bits::<24>(0) << SLOT_BITS as u64) | sum_place.slot.get_bits::<24>(0);
        self.sums.write_data.next = Sum { bytes: self.sum.val(), flag: self.flags.q.val().get_bit(3) };
        self.bases.write_enable.next = self.opened.val().valid;
        self.bases.write_address.next = self.opened.val().id.get_bits::<24>(0);
        self.bases.write_data.next = self.opened.val().acked_bytes;

        let read_address = (read.batch.get_bits::<24>(0) << SLOT_BITS as u64) | read.slot.get_bits::<24>(0);
        self.samples.read_enable.next = read.valid;
        self.samples.read_address.next = read_address;
        self.sums.read_enable.next = read.valid;
        self.sums.read_address.next = read_address;
        self.bases.read_enable.next = read.valid;
        self.bases.read_address.next = read.batch.get_bits::<24>(0);
        connect!(self.samples.read_data.val() => self.fetched.d.next: time_ns, backlog, extra, hop);
        connect!(self.sums.read_data.val() => self.fetched.d.next: bytes, flag);
        self.fetched_base.d.next = self.bases.read_data.val();
        self.event.next = self.fetched.q.val();
        self.acked_before.next = self.fetched_base.q.val();
    }
}
