use super::fence::Fence;
use super::isa::Handler;
use super::program_table::HandlerRef;
use super::types::{ACKED_WORD, Fields, Notice, OWNER_ACTIVE, OWNER_PROGRAM, OWNER_WORD, ProgramId, Request};
use super::word_port::WordReply;
use crate::Build;
use crate::common::{BypassedRam, Delay, Skid, SmallFifo};
use crate::hdl::*;
use crate::ports::{Event, Feedback};
use crate::qp::port::{RowRef, WordRequest};
use crate::types::{Qpn, Row};

/// From this many waiting notices on, there is only room for those that are on their way.
const NOTICES_ALMOST_FULL: u64 = 8;
const SKID_ENTRIES: u64 = 2;

codes! {
    /// Who has the next clock of the pipeline.
    enum Source {
        None,
        Feedback,
        Notice,
        BatchEnd,
        Control,
        Word,
    }
}

record! {
    /// What a command asks of the coalescer: to run a row's start handler, or else whether the row is idle.
    pub struct ControlRequest {
        valid: bool,
        row: Row,
        starts: bool,
    }

    struct Owner {
        qp: Qpn,
        program: ProgramId,
        /// The QP is active, and has a program.
        active: bool,
    }

    struct Offered {
        feedback: Feedback,
        row: Row,
    }

    /// A request before its row's owner is known.
    struct Lookup {
        request: Request,
        /// It is feedback for `qp`; and its kind is one that exists.
        is_feedback: bool,
        is_known_kind: bool,
        qp: Qpn,
        is_notice: bool,
        is_start: bool,
        reads_owner: bool,
    }
}

logic_block! {
    /// Puts feedback, notices and the engine's own requests into one stream, and finds each event's program.
    ///
    /// One request a clock, with a latency of 6 clocks. The end of a batch goes first, then commands and words.
    /// Feedback and notices take turns. An event is dropped unless its QP owns the row and is active. The
    /// sweep empties the queues and frees every row.
    pub struct Dispatcher(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the feedback port closed.
        pub closed: Signal<In, bool>,
        pub feedback: Signal<In, Feedback>,
        pub feedback_row: Signal<In, Row>,
        pub feedback_ready: Signal<Out, bool>,
        /// A pulse for feedback of an unknown kind, or for a QP that is not active or has no program.
        pub feedback_ignored: Signal<Out, bool>,
        /// Always taken, so its source has to stop within 4 clocks of `notices_almost_full`.
        pub notice: Signal<In, Notice>,
        pub notices_almost_full: Signal<Out, bool>,
        /// Always taken.
        pub batch_end: Signal<In, RowRef>,
        /// Offered until `control_taken`.
        pub control: Signal<In, ControlRequest>,
        pub control_taken: Signal<Out, bool>,
        /// From the clock after `fence`, `fence_passed` is low until all earlier events are in the pipeline.
        pub fence: Signal<In, bool>,
        pub fence_passed: Signal<Out, bool>,
        /// It replies for `OWNER_WORD`, and passes `ACKED_WORD` on to the coalescer.
        pub word: Signal<In, WordRequest>,
        pub word_reply: Signal<Out, WordReply>,
        /// To the program table, which answers on the same clock.
        pub wanted: Signal<Out, HandlerRef>,
        pub is_present: Signal<In, bool>,
        /// There is a free batch for one more event, beside those in the pipeline.
        pub has_room: Signal<In, bool>,
        pub request: Signal<Out, Request>,
        pub busy: Signal<Out, bool>,
        offered: Skid<Offered> = Skid::new(),
        notices: SmallFifo<Notice> = SmallFifo::new(),
        feedback_fence: Fence = Fence::new(),
        notice_fence: Fence = Fence::new(),
        owners: BypassedRam<Owner> = BypassedRam::new(build.row_bits()),
        almost_full: DFF<bool>,
        ended_row: DFF<Row>,
        word_waits: DFF<bool>,
        source: DFF<Source>,
        notice_was_last: DFF<bool>,
        /// The stages: the owner's address, the wait for the owner, its check, and the output.
        selected: DFF<Lookup>,
        reading: Delay<Lookup> = Delay::new(2),
        checked: DFF<Request>,
        found: DFF<Request>,
        /// Beside `checked`: it is feedback; the row's owner is another QP.
        is_feedback: DFF<bool>,
        qp_differs: DFF<bool>,
        writes_owner: DFF<bool>,
        ignored: DFF<bool>,
        reply: DFF<WordReply>,
        _row_mask: u64 = build.rows() as u64 - 1,
    }
}

impl Logic for Dispatcher {
    #[hdl_gen]
    fn update(&mut self) {
        let source = self.source.q.val();
        let word = self.word.val();
        let sweep = self.sweep.val();

        self.offered.clear.next = self.closed.val();
        self.offered.push.next = self.feedback.val().valid;
        self.offered.tail.next = Offered { feedback: self.feedback.val(), row: self.feedback_row.val() };
        self.offered.pop.next = source == Source::Feedback;
        self.feedback_ready.next = self.offered.ready.val();
        self.notices.clear.next = sweep.valid;
        self.notices.push.next = self.notice.val().valid;
        self.notices.tail.next = self.notice.val();
        self.notices.pop.next = source == Source::Notice;
        self.almost_full.d.next = self.notices.level.val() >= NOTICES_ALMOST_FULL;
        self.notices_almost_full.next = self.almost_full.q.val();
        self.control_taken.next = source == Source::Control;
        self.ended_row.d.next = self.batch_end.val().row;
        self.word_waits.d.next = (word.valid && (word.number == OWNER_WORD || word.number == ACKED_WORD))
            || (self.word_waits.q.val() && source != Source::Word);
        self.busy.next =
            self.notice.val().valid || self.notices.not_empty.val() || self.offered.not_empty.val();

        self.feedback_fence.start.next = self.fence.val();
        self.feedback_fence.level.next = SKID_ENTRIES.into();
        self.feedback_fence.is_empty.next = !self.offered.not_empty.val();
        self.feedback_fence.pop.next = source == Source::Feedback;
        self.notice_fence.start.next = self.fence.val();
        self.notice_fence.level.next = self.notices.level.val();
        self.notice_fence.is_empty.next = !self.notices.not_empty.val();
        self.notice_fence.pop.next = source == Source::Notice;
        self.fence_passed.next = self.feedback_fence.passed.val() && self.notice_fence.passed.val();

        // The source is chosen a clock ahead. With nothing to do it rests on the feedback port.
        if self.batch_end.val().valid {
            self.source.d.next = Source::BatchEnd;
        } else if self.word_waits.q.val() && source != Source::Word {
            self.source.d.next = Source::Word;
        } else if !self.has_room.val() {
            self.source.d.next = Source::None;
        } else if self.control.val().valid && source != Source::Control {
            self.source.d.next = Source::Control;
        } else {
            let notice_is_next = self.notices.not_empty.val() && !self.notice_was_last.q.val();
            self.source.d.next = if notice_is_next { Source::Notice } else { Source::Feedback };
            self.notice_was_last.d.next = notice_is_next;
        }

        let feedback = self.offered.head.val().feedback;
        let notice = self.notices.head.val();
        let is_feedback = source == Source::Feedback && self.offered.not_empty.val();
        let is_notice = source == Source::Notice && self.notices.not_empty.val();
        let is_acked_word = source == Source::Word && word.number == ACKED_WORD;
        let row = match source {
            Source::Feedback => self.offered.head.val().row,
            Source::Notice => notice.row,
            Source::BatchEnd => self.ended_row.q.val(),
            Source::Control => self.control.val().row,
            _ => word.row,
        };
        self.selected.d.next = Lookup {
            request: Request {
                valid: is_feedback
                    || is_notice
                    || is_acked_word
                    || source == Source::BatchEnd
                    || source == Source::Control,
                row: row & self._row_mask,
                merges: false,
                acknowledges: false,
                handler: match source {
                    Source::Feedback => feedback.kind.get_bits::<4>(0).into(),
                    Source::Notice => notice.handler,
                    _ => Handler::Start,
                },
                program: 0.into(),
                fields: Fields {
                    bytes: match source {
                        Source::Feedback => feedback.bytes,
                        Source::Notice => notice.sent_bytes,
                        _ => word.data.get_bits::<32>(0),
                    },
                    time_ns: feedback.time_ns,
                    backlog: feedback.backlog,
                    extra: feedback.extra,
                    flag: is_feedback && feedback.flag,
                    hop: if is_feedback { feedback.hop } else { 0.into() },
                },
                ends_batch: source == Source::BatchEnd,
                probes: source == Source::Control && !self.control.val().starts,
                exchanges: is_acked_word,
                sets_acked: is_acked_word && word.write,
                clears: false,
            },
            is_feedback,
            is_known_kind: feedback.kind <= Handler::Data as u64,
            qp: feedback.qp,
            is_notice,
            is_start: source == Source::Control && self.control.val().starts,
            reads_owner: source == Source::Word && word.number == OWNER_WORD,
        };

        // A new owner is written a clock after the old one was read, and so counts for the next request.
        self.owners.load.next = self.selected.q.val().request.row;
        self.writes_owner.d.next = self.selected.q.val().reads_owner && word.write;
        self.owners.store.next.valid = self.writes_owner.q.val() || sweep.valid;
        self.owners.store.next.qp = if sweep.valid { sweep.qp } else { word.row };
        self.owners.stored.next = Owner {
            qp: word.data.get_bits::<24>(0),
            program: word.data.get_bits::<3>(OWNER_PROGRAM),
            active: word.data.get_bit(OWNER_ACTIVE),
        };
        self.reading.early.next = self.selected.q.val();

        let lookup = self.reading.late.val();
        let owner = self.owners.loaded.val();
        self.checked.d.next = Request {
            merges: (owner.active && ((lookup.is_feedback && lookup.is_known_kind) || lookup.is_notice))
                || lookup.is_start,
            program: owner.program,
            ..lookup.request
        };
        self.is_feedback.d.next = lookup.is_feedback;
        self.qp_differs.d.next = owner.qp != lookup.qp;
        self.feedback_ignored.next = self.ignored.q.val();
        self.reply.d.next = WordReply::default();
        if lookup.reads_owner {
            self.reply.d.next.done = true;
            self.reply.d.next.data = (owner.qp.get_bits::<64>(0)
                | (owner.program.get_bits::<64>(0) << OWNER_PROGRAM as u64))
                .replace_bit(OWNER_ACTIVE, owner.active);
        }
        self.word_reply.next = self.reply.q.val();

        let checked = self.checked.q.val();
        let is_accepted = checked.merges && !(self.is_feedback.q.val() && self.qp_differs.q.val());
        self.ignored.d.next = self.is_feedback.q.val() && !is_accepted;
        self.wanted.next = HandlerRef { program: checked.program, handler: checked.handler };
        self.found.d.next = Request {
            merges: is_accepted && self.is_present.val(),
            acknowledges: is_accepted
                && (checked.handler == Handler::Ack || checked.handler == Handler::Nack),
            ..checked
        };
        self.request.next = self.found.q.val();

        if sweep.valid {
            self.source.d.next = Source::None;
            self.notice_was_last.d.next = false;
            self.word_waits.d.next = false;
            self.owners.stored.next = Owner::default();
            self.found.d.next = Request {
                valid: true,
                row: sweep.qp & self._row_mask,
                merges: false,
                acknowledges: false,
                ends_batch: false,
                probes: false,
                exchanges: false,
                sets_acked: false,
                clears: true,
                ..checked
            };
        }
    }
}
