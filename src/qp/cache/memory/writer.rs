use crate::Build;
use crate::common::{Fifo, SmallFifo};
use crate::hdl::*;
use crate::ports::{Due, Event};
use crate::qp::cache::geometry::{CONTEXT_WORDS, deadlines_offset, line_bytes, line_words, lines_offset};
use crate::qp::cache::types::{Burst, Departure, Landing, LineHeader, WriteBeat, Written};
use crate::qp::context::{Context, ContextDeadlines};
use crate::qp::port::WordAnswer;
use crate::types::Qpn;

/// In a deadline's word, the bit above the time says that there is one.
pub const DEADLINE_VALID_BIT: usize = 32;
const LAST_CONTEXT_WORD: u64 = CONTEXT_WORDS as u64 - 1;
/// The algorithm's words of two lines.
const ALGORITHM_ADDRESS_BITS: usize = 7;

codes! {
    enum Step {
        Idle,
        /// For room in the memory port.
        Wait,
        /// The three parts of the line.
        Context,
        Algorithm,
        Header,
        Deadline,
    }
}

record! {
    struct Pending {
        qp: Qpn,
        due: Due,
    }
}

logic_block! {
    /// Writes each evicted line, and the time by which its QP has to be back, as two bursts.
    ///
    /// That is when its debt is paid or its algorithm needs it, or `slack_ns` after its next step of recovery.
    /// A departure takes a clock for each word and three more, and up to 16 can wait for their responses.
    /// `clear` forgets them.
    pub struct Writer(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub slack_ns: Signal<In, U<24>>,
        /// All of a departure's words come before it.
        pub leaving_word: Signal<In, WordAnswer>,
        pub departure: Signal<In, Departure>,
        pub departure_taken: Signal<Out, bool>,
        pub may_write: Signal<In, bool>,
        /// From the clock after `may_write` to the last beat.
        pub writing: Signal<Out, bool>,
        pub beat: Signal<Out, WriteBeat>,
        pub written: Signal<In, Written>,
        /// With the last beat.
        pub evicted: Signal<Out, Event>,
        pub due: Signal<Out, Due>,
        /// A departure whose bursts have both been answered, until `landing_taken`.
        pub landing: Signal<Out, Landing>,
        pub landing_taken: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        pack_context: Pack<Context>,
        pack_header: Pack<LineHeader>,
        deadlines: ContextDeadlines = ContextDeadlines::new(),
        algorithm_words: Optional<Fifo<U<64>>> =
            Optional::when(build.algorithm_words() > 0, || Fifo::new(ALGORITHM_ADDRESS_BITS)),
        pending: SmallFifo<Pending> = SmallFifo::new(),
        results: SmallFifo<bool> = SmallFifo::new(),
        step: DFF<Step>,
        /// Within the line.
        word_number: DFF<U<6>>,
        qp: DFF<Qpn>,
        /// The context and then the header, shifted out word by word.
        words: [DFF<U<64>>; CONTEXT_WORDS + 1],
        /// The deadline is worked out while the line is written: the timer, its slack, their sum, and the
        /// earlier of that and the release.
        timer: DFF<Due>,
        lag_ns: DFF<U<24>>,
        late_timer: DFF<Due>,
        release: DFF<Due>,
        timer_first: DFF<bool>,
        earliest: DFF<Due>,
        /// The line's burst has been answered, and the deadline's has not.
        line_answered: DFF<bool>,
        line_failed: DFF<bool>,
        lines: Constant<U<30>> = constant(lines_offset(build)),
        deadlines_table: Constant<U<30>> = constant(deadlines_offset(build)),
        line_shift: Constant<U<4>> = constant(line_bytes(build).ilog2() as usize),
        header_number: Constant<U<6>> = constant(line_words(build) - 1),
    }
}

impl Logic for Writer {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.step.q.val();
        let departure = self.departure.val();
        let word_number = self.word_number.q.val();
        let before_header = word_number == self.header_number.val() - 1;
        connect!(self => self.algorithm_words, self.pending, self.results: clear);
        self.pack_context.value.next = departure.context;
        self.pack_header.value.next = departure.header;
        self.deadlines.context.next = departure.context;
        self.departure_taken.next = step == Step::Idle;
        self.algorithm_words.push.next = self.leaving_word.val().valid;
        self.algorithm_words.tail.next = self.leaving_word.val().data;
        self.algorithm_words.pop.next = step == Step::Algorithm;
        self.word_number.d.next = word_number + 1;
        match step {
            Step::Idle => {
                self.qp.d.next = departure.qp.qp;
                for i in 0..CONTEXT_WORDS {
                    self.words[i].d.next = self.pack_context.words[i].val();
                }
                self.words[CONTEXT_WORDS].d.next = self.pack_header.words[0].val();
                self.release.d.next = self.deadlines.release.val();
                self.timer.d.next = self.deadlines.timer.val();
                self.lag_ns.d.next =
                    if self.deadlines.timer_can_wait.val() { self.slack_ns.val() } else { 0.into() };
                if departure.algorithm_due.valid && !self.deadlines.timer.val().valid {
                    self.timer.d.next = departure.algorithm_due;
                    self.lag_ns.d.next = 0.into();
                }
                if departure.qp.valid {
                    self.step.d.next = Step::Wait;
                }
            }
            Step::Wait => {
                self.word_number.d.next = 0.into();
                if self.may_write.val() && !self.pending.level.val().get_bit(4) {
                    self.step.d.next = Step::Context;
                }
            }
            Step::Context => {
                for i in 0..CONTEXT_WORDS {
                    self.words[i].d.next = self.words[i + 1].q.val();
                }
                if word_number == LAST_CONTEXT_WORD {
                    self.step.d.next =
                        if self.algorithm_words.is_present() { Step::Algorithm } else { Step::Header };
                }
            }
            Step::Algorithm => {
                if before_header {
                    self.step.d.next = Step::Header;
                }
            }
            Step::Header => self.step.d.next = Step::Deadline,
            Step::Deadline => self.step.d.next = Step::Idle,
        }

        self.late_timer.d.next.valid = self.timer.q.val().valid;
        self.late_timer.d.next.ns = self.timer.q.val().ns + self.lag_ns.q.val().get_bits::<32>(0);
        self.timer_first.d.next = (self.late_timer.q.val().ns - self.release.q.val().ns).get_bit(31);
        self.earliest.d.next = self.release.q.val();
        if self.late_timer.q.val().valid && (self.timer_first.q.val() || !self.release.q.val().valid) {
            self.earliest.d.next = self.late_timer.q.val();
        }

        let earliest = self.earliest.q.val();
        let qp = self.qp.q.val().get_bits::<30>(0);
        let writing = step != Step::Idle && step != Step::Wait;
        self.writing.next = writing;
        self.beat.next = WriteBeat {
            valid: writing,
            data: self.words[0].q.val(),
            last: step == Step::Header || step == Step::Deadline,
            burst: Burst {
                valid: !word_number.any(),
                offset: self.lines.val() | (qp << self.line_shift.val()),
                words_less_one: self.header_number.val(),
            },
        };
        if self.algorithm_words.is_present() && step == Step::Algorithm {
            self.beat.next.data = self.algorithm_words.head.val();
        }
        if step == Step::Deadline {
            self.beat.next.data =
                earliest.ns.get_bits::<64>(0).replace_bit(DEADLINE_VALID_BIT, earliest.valid);
            self.beat.next.burst = Burst {
                valid: true,
                offset: self.deadlines_table.val() | (qp << 3),
                words_less_one: 0.into(),
            };
        }
        self.evicted.next = Event { valid: step == Step::Deadline, qp: self.qp.q.val() };
        self.due.next = earliest;

        let written = self.written.val();
        self.pending.push.next = step == Step::Deadline;
        self.pending.tail.next = Pending { qp: self.qp.q.val(), due: earliest };
        self.pending.pop.next = self.results.not_empty.val() && self.landing_taken.val();
        if written.valid {
            self.line_answered.d.next = !self.line_answered.q.val();
            self.line_failed.d.next = written.error;
        }
        self.results.push.next = written.valid && self.line_answered.q.val();
        self.results.tail.next = !self.line_failed.q.val() && !written.error;
        self.results.pop.next = self.landing_taken.val();
        self.landing.next = Landing {
            qp: Event { valid: self.results.not_empty.val(), qp: self.pending.head.val().qp },
            written: self.results.head.val(),
            due: self.pending.head.val().due,
        };
        self.busy.next = step != Step::Idle || self.pending.not_empty.val();
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.line_answered.d.next = false;
        }
    }
}
