//! A *batch* is the events that one run of a program handles, each in a *slot* for its kind.

use super::isa::Handler;
use super::types::{
    ACK_SLOT, Acked, BATCH_BITS, Batch, BatchId, ByteCount, CNP_SLOT, CREDIT_SLOT, Contents, DATA_SLOT,
    Fields, NACK_SLOT, Request, SECOND_BANK, SENT_SLOT, START_SLOT, Slot, SlotRef, TIMER_SLOT,
};
use super::word_port::WordReply;
use crate::Build;
use crate::common::{Delay, ForwardedRam};
use crate::hdl::*;

/// The low bits that tell the summed slots apart.
const SUM_BITS: usize = 3;
/// ACKs, NACKs and data.
const SUMMED_KINDS: usize = 3;
const SUMMED_SLOTS: u64 = (1 << (2 * SUMMED_KINDS)) - 1;

record! {
    /// What is kept for each row.
    struct Pending {
        /// A batch of the row is on its way to a thread, or runs there.
        running: bool,
        /// Events wait behind that batch, in the batch `open_id`. Without them `contents` is empty.
        is_open: bool,
        open_id: BatchId,
        contents: Contents,
        has_newer_hops: bool,
        /// Of all ACKs and NACKs that were accepted, whether or not they have run.
        acked_bytes: ByteCount,
    }

    /// A request with its place in a batch worked out.
    struct Decoded {
        request: Request,
        /// For telemetry, only the hop.
        slot: Slot,
        is_telemetry: bool,
        is_ack: bool,
        /// The event's bit in `Contents::newer_hops`, or else in `Contents::others`.
        hop_bit: U<8>,
        other_bit: U<11>,
        acked_bytes: ByteCount,
    }

    /// An event on its way to the sum of its slot.
    struct Addend {
        place: SlotRef,
        /// The slot holds an event already, and is of a kind whose bytes add up.
        adds: bool,
        bytes: U<32>,
    }

    /// A batch that has got its first event.
    pub struct Opened {
        valid: bool,
        id: BatchId,
        /// The bytes of the ACKs and NACKs before it.
        acked_bytes: ByteCount,
    }

    /// The answer to a request that probes a row.
    pub struct Probed {
        valid: bool,
        is_idle: bool,
    }
}

logic_block! {
    /// Merges the events that find their QP busy, so that a QP has at most one batch running and one waiting.
    ///
    /// An event for an idle row is a batch of its own, and is ready at once. Later events go into the row's
    /// open batch, which becomes ready when the running one ends. In a batch:
    ///
    /// - ACKs, NACKs and data add their bytes and keep their latest other fields. Those with the flag set are
    ///   merged apart from those without.
    /// - Telemetry waits in one bank for its ACK, which makes it replace the other bank as a whole.
    /// - Of any other kind the latest is kept.
    ///
    /// It takes one request a clock, for any order of rows, and never stalls: its source has to see to a free
    /// batch for each event. The outputs come 4 clocks after their request, and `sum` after 8. It has no
    /// reset: after one, each row needs a request that clears it.
    pub struct Coalescer(build: Build) {
        pub clock: Signal<In, Clock>,
        pub request: Signal<In, Request>,
        /// Read 3 clocks after `request`. It must be a new one on the clock after `takes_free_id`.
        pub free_id: Signal<In, BatchId>,
        /// A clock before `opened`.
        pub takes_free_id: Signal<Out, bool>,
        pub opened: Signal<Out, Opened>,
        /// Where an event's `fields` go. Its bytes are left to `sum`.
        pub place: Signal<Out, SlotRef>,
        pub fields: Signal<Out, Fields>,
        pub sum_place: Signal<Out, SlotRef>,
        pub sum: Signal<Out, U<32>>,
        /// A pulse, with no handshake. The batch's last `sum` comes up to 4 clocks later.
        pub ready: Signal<Out, Batch>,
        /// The row's total of acknowledged bytes, after a request that changes it.
        pub acked: Signal<Out, Acked>,
        pub probed: Signal<Out, Probed>,
        /// For a request that exchanges that total: what it was before. Otherwise 0.
        pub word_reply: Signal<Out, WordReply>,
        rows: ForwardedRam<Pending> = ForwardedRam::new(build),
        sums: ForwardedRam<U<32>> = ForwardedRam::new(build.with_rows(1 << (BATCH_BITS + SUM_BITS))),
        reading: Delay<Request> = Delay::new(2),
        decoded: DFF<Decoded>,
        new_batch: DFF<Opened>,
        closed_batch: DFF<Batch>,
        merged_fields: DFF<Fields>,
        addend: DFF<Addend>,
        adding: Delay<Addend> = Delay::new(3),
        added: DFF<SlotRef>,
        new_acked: DFF<Acked>,
        probe_answer: DFF<Probed>,
        reply: DFF<WordReply>,
        contents: Signal<Local, Contents>,
    }
}

impl Logic for Coalescer {
    #[hdl_gen]
    fn update(&mut self) {
        self.rows.access.next.valid = self.request.val().valid;
        self.rows.access.next.qp = self.request.val().row;
        self.reading.early.next = self.request.val();

        let coming = self.reading.late.val();
        let is_telemetry = coming.merges && coming.handler == Handler::Telemetry;
        let flag: Slot = coming.fields.flag.into();
        let slot: Slot = match coming.handler {
            Handler::Ack => flag | ACK_SLOT,
            Handler::Nack => flag | NACK_SLOT,
            Handler::Data => flag | DATA_SLOT,
            Handler::Credit => CREDIT_SLOT.into(),
            Handler::Start => START_SLOT.into(),
            Handler::Timer => TIMER_SLOT.into(),
            Handler::Cnp => CNP_SLOT.into(),
            Handler::Sent => SENT_SLOT.into(),
            _ => coming.fields.hop.get_bits::<5>(0),
        };
        self.decoded.d.next = Decoded {
            request: coming,
            slot,
            is_telemetry,
            is_ack: coming.merges && coming.handler == Handler::Ack,
            hop_bit: U::<8>::from(is_telemetry) << coming.fields.hop,
            other_bit: (U::<32>::from(coming.merges) << slot).get_bits::<11>(ACK_SLOT as usize),
            acked_bytes: if coming.acknowledges { coming.fields.bytes } else { 0.into() },
        };

        // The row's state is there, and its new state has to be given on this clock.
        let event = self.decoded.q.val();
        let request = event.request;
        let old = self.rows.current.val();
        let opens = request.merges && !old.is_open;
        let closes = (request.merges && !old.running) || (request.ends_batch && old.is_open);
        let id = if old.is_open { old.open_id } else { self.free_id.val() };
        let swaps_banks = event.is_ack && old.has_newer_hops;
        self.contents.next = Contents {
            acked_hops: if swaps_banks { old.contents.newer_hops } else { old.contents.acked_hops },
            newer_hops: if swaps_banks { 0.into() } else { old.contents.newer_hops | event.hop_bit },
            banks_swapped: old.contents.banks_swapped != swaps_banks,
            others: old.contents.others | event.other_bit,
            flagged_first: old.contents.flagged_first,
        };
        for kind in 0..SUMMED_KINDS {
            if event.other_bit.get_bits::<2>(2 * kind).any() {
                self.contents.next.flagged_first =
                    self.contents.val().flagged_first.replace_bit(kind, !request.fields.flag);
            }
        }
        let acked_bytes =
            if request.sets_acked { request.fields.bytes } else { old.acked_bytes + event.acked_bytes };
        self.rows.changed.next = Pending {
            running: request.merges || if request.ends_batch { old.is_open } else { old.running },
            is_open: (old.is_open || request.merges) && !closes,
            open_id: id,
            contents: self.contents.val(),
            has_newer_hops: (event.is_telemetry || (old.has_newer_hops && !event.is_ack)) && !closes,
            acked_bytes,
        };
        if closes {
            self.rows.changed.next.contents = Contents::default();
        }
        if request.clears {
            self.rows.changed.next = Pending::default();
        }

        let in_second_bank = event.is_telemetry && !old.contents.banks_swapped;
        self.takes_free_id.next = opens;
        self.new_batch.d.next = Opened { valid: opens, id, acked_bytes: old.acked_bytes };
        self.closed_batch.d.next = Batch {
            valid: closes,
            id,
            row: request.row,
            program: request.program,
            contents: self.contents.val(),
        };
        self.merged_fields.d.next = request.fields;
        self.addend.d.next = Addend {
            place: SlotRef {
                valid: request.merges,
                batch: id,
                slot: if in_second_bank { event.slot | SECOND_BANK } else { event.slot },
            },
            adds: (old.contents.others & event.other_bit & SUMMED_SLOTS).any(),
            bytes: request.fields.bytes,
        };
        self.new_acked.d.next.valid = request.acknowledges || request.sets_acked || request.clears;
        self.new_acked.d.next.row = request.row;
        self.new_acked.d.next.waits = request.acknowledges && request.merges && old.running;
        self.probe_answer.d.next = Probed { valid: request.probes, is_idle: !old.running };
        self.reply.d.next = WordReply {
            data: if request.exchanges { old.acked_bytes.get_bits::<64>(0) } else { 0.into() },
            done: request.exchanges,
        };

        let place = self.addend.q.val().place;
        self.opened.next = self.new_batch.q.val();
        self.ready.next = self.closed_batch.q.val();
        self.place.next = place;
        self.fields.next = self.merged_fields.q.val();
        self.acked.next = Acked { bytes: self.rows.written.val().acked_bytes, ..self.new_acked.q.val() };
        self.probed.next = self.probe_answer.q.val();
        self.word_reply.next = self.reply.q.val();

        self.sums.access.next.valid = place.valid && place.slot >= ACK_SLOT && place.slot < CREDIT_SLOT;
        self.sums.access.next.qp = (place.batch.get_bits::<24>(0) << SUM_BITS as u64)
            | place.slot.get_bits::<SUM_BITS>(0).get_bits::<24>(0);
        self.adding.early.next = self.addend.q.val();
        let addend = self.adding.late.val();
        self.sums.changed.next =
            if addend.adds { self.sums.current.val() + addend.bytes } else { addend.bytes };
        self.added.d.next = addend.place;
        self.sum_place.next = self.added.q.val();
        self.sum.next = self.sums.written.val();
    }
}
