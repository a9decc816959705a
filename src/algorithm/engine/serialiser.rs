use super::isa::Handler;
use super::program_table::HandlerRef;
use super::types::*;
use crate::Build;
use crate::hdl::*;
use crate::types::{Row, Time};

const SLOTS: usize = 1 << SLOT_BITS;

codes! {
    /// Each event takes four of these. `Load` and `Claim` stand in for `Rest` and `Pick` in a batch's first.
    enum Step {
        Load,
        Claim,
        Encode,
        Read,
        Rest,
        Pick,
    }
}

record! {
    /// An event that is being read from its batch.
    struct Outgoing {
        row: Row,
        thread: ThreadId,
        program: ProgramId,
        handler: Handler,
        begins_batch: bool,
        ends_batch: bool,
    }
}

logic_block! {
    /// Copies each batch that is ready into the queue of a thread, event by event.
    ///
    /// The low bits of the row pick the lane, and the lane offers a thread. A batch waits, and those behind it,
    /// only while all threads of its lane have work queued. An event takes 4 clocks, and its last pair leaves
    /// 9 clocks after its batch was taken. Reset abandons the batch.
    pub struct Serialiser(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        /// These are the batch pool's ports.
        pub next_batch: Signal<In, Batch>,
        pub takes_batch: Signal<Out, bool>,
        pub read: Signal<Out, SlotRef>,
        pub frees: Signal<Out, bool>,
        pub event: Signal<In, Fields>,
        pub acked_before: Signal<In, ByteCount>,
        /// To the program table, which answers on the same clock.
        pub starting: Signal<Out, HandlerRef>,
        pub entry: Signal<In, U<8>>,
        /// By lane. An offer has to follow a claim within 3 clocks.
        pub offers: Vec<Signal<In, ThreadRef>> = several(build.engine_lanes()),
        pub claims: Vec<Signal<Out, ThreadRef>> = several(build.engine_lanes()),
        pub delivery: Signal<Out, Delivery>,
        pub busy: Signal<Out, bool>,
        step: DFF<Step>,
        batch: DFF<Batch>,
        /// A bit for each event that is still to go, by its place in the order in which they run.
        remaining: DFF<U<SLOTS>>,
        /// The lowest of those, and then its number.
        picked: DFF<U<SLOTS>>,
        position: DFF<Slot>,
        claimed: DFF<ThreadRef>,
        is_first: DFF<bool>,
        reading: DFF<SlotRef>,
        /// Bit i: the step was `Read` i + 1 clocks ago.
        age: DFF<U<5>>,
        /// The event from 1 clock after `Read`, and from 2.
        issued: DFF<Outgoing>,
        sending: DFF<Outgoing>,
        first_instruction: DFF<U<8>>,
        /// The bytes of the row's ACKs and NACKs, up to the event that is being sent.
        acked_bytes: DFF<ByteCount>,
        delivered: DFF<Delivery>,
        offer: Signal<Local, ThreadRef>,
        ordered: Signal<Local, U<11>>,
        encoded: Signal<Local, Slot>,
        _lane_mask: u64 = build.engine_lanes() as u64 - 1,
    }
}

impl Logic for Serialiser {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.step.q.val();
        let batch = self.batch.q.val();
        let remaining = self.remaining.q.val();
        let lane = batch.row.get_bits::<3>(0) & self._lane_mask;
        self.offer.next = ThreadRef::default();
        for i in 0..self.offers.len() {
            if lane.index() == i {
                self.offer.next = self.offers[i].val();
            }
            self.claims[i].next = ThreadRef {
                valid: self.claimed.q.val().valid && lane.index() == i,
                id: self.claimed.q.val().id,
            };
        }

        let coming = self.next_batch.val().contents;
        self.ordered.next = coming.others;
        for kind in 0..3 {
            if coming.flagged_first.get_bit(kind) {
                self.ordered.next = self
                    .ordered
                    .val()
                    .replace_bit(2 * kind, coming.others.get_bit(2 * kind + 1))
                    .replace_bit(2 * kind + 1, coming.others.get_bit(2 * kind));
            }
        }
        self.encoded.next = 0.into();
        for i in 0..SLOTS {
            if self.picked.q.val().get_bit(i) {
                self.encoded.next = self.encoded.val() | i as u64;
            }
        }
        self.picked.d.next = remaining & !(remaining - 1);
        self.position.d.next = self.encoded.val();
        self.claimed.d.next.valid = false;
        self.takes_batch.next = step == Step::Load;
        match step {
            Step::Load => {
                self.batch.d.next = self.next_batch.val();
                self.remaining.d.next = coming.acked_hops.get_bits::<SLOTS>(0)
                    | (self.ordered.val().get_bits::<SLOTS>(0) << ACK_SLOT)
                    | (coming.newer_hops.get_bits::<SLOTS>(0) << SECOND_BANK);
                self.is_first.d.next = true;
                if self.next_batch.val().valid {
                    self.step.d.next = Step::Claim;
                }
            }
            Step::Claim => {
                self.claimed.d.next = self.offer.val();
                if self.offer.val().valid {
                    self.step.d.next = Step::Encode;
                }
            }
            Step::Encode => {
                self.remaining.d.next = remaining & !self.picked.q.val();
                self.step.d.next = Step::Read;
            }
            Step::Read => {
                self.is_first.d.next = false;
                self.step.d.next = if remaining.any() { Step::Rest } else { Step::Load };
            }
            Step::Rest => self.step.d.next = Step::Pick,
            _ => self.step.d.next = Step::Encode,
        }

        // An event's position is its slot, unless the banks of telemetry or the two slots of a kind have changed places.
        let position = self.position.q.val();
        let even_position = position.replace_bit(0, false);
        let handler = if even_position == ACK_SLOT {
            Handler::Ack
        } else if even_position == NACK_SLOT {
            Handler::Nack
        } else if even_position == DATA_SLOT {
            Handler::Data
        } else if position == CREDIT_SLOT {
            Handler::Credit
        } else if position == START_SLOT {
            Handler::Start
        } else if position == TIMER_SLOT {
            Handler::Timer
        } else if position == CNP_SLOT {
            Handler::Cnp
        } else if position == SENT_SLOT {
            Handler::Sent
        } else {
            Handler::Telemetry
        };
        let moved: Slot = match handler {
            Handler::Ack => batch.contents.flagged_first.get_bits::<1>(0).get_bits::<5>(0),
            Handler::Nack => batch.contents.flagged_first.get_bits::<1>(1).get_bits::<5>(0),
            Handler::Data => batch.contents.flagged_first.get_bits::<1>(2).get_bits::<5>(0),
            Handler::Telemetry => {
                if batch.contents.banks_swapped {
                    SECOND_BANK.into()
                } else {
                    0.into()
                }
            }
            _ => 0.into(),
        };
        self.reading.d.next = SlotRef { valid: step == Step::Read, batch: batch.id, slot: position ^ moved };
        self.age.d.next = (self.age.q.val() << 1) | (step == Step::Read);
        if step == Step::Read {
            self.issued.d.next = Outgoing {
                row: batch.row,
                thread: self.claimed.q.val().id,
                program: batch.program,
                handler,
                begins_batch: self.is_first.q.val(),
                ends_batch: !remaining.any(),
            };
        }
        self.read.next = self.reading.q.val();
        self.frees.next = self.issued.q.val().ends_batch;
        self.sending.d.next = self.issued.q.val();

        let age = self.age.q.val();
        let sending = self.sending.q.val();
        let event = self.event.val();
        self.starting.next = HandlerRef { program: sending.program, handler: sending.handler };
        self.first_instruction.d.next = self.entry.val();
        if age.get_bit(2) && sending.begins_batch {
            self.acked_bytes.d.next = self.acked_before.val();
        } else if age.get_bit(3) && (sending.handler == Handler::Ack || sending.handler == Handler::Nack) {
            self.acked_bytes.d.next = self.acked_bytes.q.val() + event.bytes;
        }
        self.delivered.d.next.valid = age.get_bits::<4>(1).any();
        self.delivered.d.next.lane = sending.row.get_bits::<3>(0) & self._lane_mask;
        self.delivered.d.next.thread = sending.thread;
        if age.get_bit(2) {
            self.delivered.d.next.number = 1.into();
            self.delivered.d.next.pair = Pair { low: event.bytes, high: event.time_ns.get_bits::<40>(0) };
        } else if age.get_bit(3) {
            self.delivered.d.next.number = 2.into();
            self.delivered.d.next.pair =
                Pair { low: event.backlog.get_bits::<32>(0), high: event.extra.get_bits::<40>(0) };
        } else if age.get_bit(4) {
            self.delivered.d.next.number = HEADER_PAIR.into();
            self.delivered.d.next.pair = Pair {
                low: ((self.first_instruction.q.val().get_bits::<32>(0) << HEADER_ENTRY as u64)
                    | (sending.program.get_bits::<32>(0) << HEADER_PROGRAM as u64)
                    | (sending.row.get_bits::<32>(0) << HEADER_ROW as u64)
                    | event.flag)
                    .replace_bit(HEADER_ENDS_BATCH, sending.ends_batch)
                    .replace_bit(HEADER_IS_START, sending.handler == Handler::Start),
                high: (self.acked_bytes.q.val().get_bits::<40>(0) << HEADER_ACKED as u64)
                    | event.hop.get_bits::<40>(0),
            };
        } else {
            self.delivered.d.next.number = 0.into();
            self.delivered.d.next.pair = Pair { low: self.now_ns.val(), high: 0.into() };
        }
        self.delivery.next = self.delivered.q.val();
        self.busy.next = step != Step::Load;

        if self.clear.val() {
            self.step.d.next = Step::Load;
        }
    }
}
