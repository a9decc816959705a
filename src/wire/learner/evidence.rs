use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::ports::{Binding, Event};
use crate::wire::flags::FlagRam;
use crate::wire::types::{Flag, Frame, InlineRow, Key, Psn};

/// 2 to this power answers wait, less the slack.
const QUEUE_BITS: usize = 6;
const ALMOST_FULL: u64 = (1 << QUEUE_BITS) - 4;

record! {
    /// The stack has answered the request with this PSN.
    pub struct SentAnswer {
        valid: bool,
        row: InlineRow,
        psn: Psn,
    }

    /// The peer has.
    pub struct ReceivedAnswer {
        valid: bool,
        key: Key,
        psn: Psn,
    }
}

logic_block! {
    /// Picks the answers that pairings are made from and checked by. It takes all that it can of QPs that are not paired,
    /// and a sample of the others.
    ///
    /// Received answers queue. Of the sent ones only the latest is kept, since the log of requests soon forgets.
    /// One frame a clock each way. The sweep forgets all.
    pub struct Evidence(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub enabled: Signal<In, bool>,
        pub sent: Signal<In, Frame>,
        pub received: Signal<In, Frame>,
        pub binding: Signal<In, Binding>,
        pub paired: Signal<Out, Flag>,
        pub sent_answer: Signal<Out, SentAnswer>,
        pub sent_taken: Signal<In, bool>,
        pub received_answer: Signal<Out, ReceivedAnswer>,
        pub received_taken: Signal<In, bool>,
        is_paired: FlagRam = FlagRam::new(rows),
        pairing: DFF<Flag>,
        leaving: DFF<SentAnswer>,
        left: DFF<SentAnswer>,
        left_is_paired: DFF<bool>,
        kept: DFF<SentAnswer>,
        kept_is_urgent: DFF<bool>,
        /// An entry's `valid` says that it is the sample.
        answers: Fifo<ReceivedAnswer> = Fifo::new(QUEUE_BITS),
        count: Level = Level::new(QUEUE_BITS + 1),
        has_room: DFF<bool>,
        /// The queue has a place for one answer of a paired QP, however many others come. It is in use.
        has_sample: DFF<bool>,
    }
}

impl Logic for Evidence {
    #[hdl_gen]
    fn update(&mut self) {
        let sweep = self.sweep.val();
        let binding = self.binding.val();
        self.pairing.d.next = if sweep.valid {
            Flag { valid: true, row: sweep.qp.get_bits::<10>(0), value: false }
        } else {
            Flag { valid: binding.valid, row: binding.row, value: binding.paired }
        };
        self.paired.next = self.pairing.q.val();

        let sent = self.sent.val();
        self.leaving.d.next = SentAnswer {
            valid: self.enabled.val() && sent.valid && sent.found.valid && sent.kind.is_answer,
            row: sent.found.row,
            psn: sent.psn,
        };
        self.is_paired.write.next = self.pairing.q.val();
        self.is_paired.row.next = self.leaving.q.val().row;
        self.left.d.next = self.leaving.q.val();
        self.left_is_paired.d.next = self.is_paired.value.val();
        if self.sent_taken.val() || sweep.valid {
            self.kept.d.next.valid = false;
            self.kept_is_urgent.d.next = false;
        } else if self.left.q.val().valid && !(self.left_is_paired.q.val() && self.kept_is_urgent.q.val()) {
            self.kept.d.next = self.left.q.val();
            self.kept_is_urgent.d.next = !self.left_is_paired.q.val();
        }
        self.sent_answer.next = self.kept.q.val();

        let received = self.received.val();
        let has_place = if received.found.valid {
            self.enabled.val() && !self.has_sample.q.val()
        } else {
            self.has_room.q.val()
        };
        let queues = received.valid && received.kind.is_answer && has_place;
        self.has_room.d.next = self.enabled.val() && self.count.level.val() < ALMOST_FULL;
        if (self.received_taken.val() && self.answers.head.val().valid) || sweep.valid {
            self.has_sample.d.next = false;
        } else if queues && received.found.valid {
            self.has_sample.d.next = true;
        }
        self.answers.clear.next = sweep.valid;
        self.answers.push.next = queues;
        self.answers.tail.next =
            ReceivedAnswer { valid: received.found.valid, key: received.key, psn: received.psn };
        self.answers.pop.next = self.received_taken.val();
        self.count.clear.next = sweep.valid;
        self.count.up.next = queues;
        self.count.down.next = self.received_taken.val();
        self.received_answer.next =
            ReceivedAnswer { valid: self.answers.not_empty.val(), ..self.answers.head.val() };
    }
}
