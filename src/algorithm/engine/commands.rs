use super::dispatcher::ControlRequest;
use super::isa::STATE_WORDS;
use super::types::*;
use crate::Build;
use crate::hdl::*;
use crate::ports::{ProgramReport, StateWord};
use crate::qp::port::{Order, WordAnswer, WordRequest};
use crate::types::Row;

const LAST_STATE_WORD: u64 = STATE_WORDS as u64 - 1;

codes! {
    /// All but `Idle`, `Drain` and `Done` exchange one word, and end with its answer.
    enum Step {
        Idle,
        /// A start writes each word up to `TIMER_WORD`, runs the start handler, and activates the owner.
        Initialise,
        Activate,
        /// A fail or a reset deactivates the owner, and waits for the events that were accepted.
        FetchOwner,
        Deactivate,
        Drain,
        /// A read. The acknowledged bytes come first, so that they cannot get ahead of those that were sent.
        ReadRole,
        ReadWindow,
        ReadAcked,
        ReadSent,
        ReadState,
        Done,
    }
}

logic_block! {
    /// Carries out the engine's share of a command, through the row's words.
    ///
    /// A start clears the program's state, so nothing is left of the row's last owner; it takes about 280 clocks
    /// and its handler. A read takes about 190, and does not stop the program: each word is whole, but a handler
    /// may run between two of them. For a QP without a program both take under 90. Reset abandons the command.
    /// With 32 words of state, both go through the upper 16 first, which takes about 160 clocks more.
    pub struct Commands(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Offered until `order_done`, as are the next three.
        pub order: Signal<In, Order>,
        pub row: Signal<In, Row>,
        pub program: Signal<In, ProgramId>,
        pub role: Signal<In, Role>,
        pub order_done: Signal<Out, bool>,
        pub word: Signal<Out, WordRequest>,
        pub word_ready: Signal<In, bool>,
        pub answer: Signal<In, WordAnswer>,
        pub drain: Signal<Out, ControlRequest>,
        pub drain_done: Signal<In, bool>,
        /// From a read's `order_done` until the next read.
        pub report: Signal<Out, ProgramReport>,
        pub state: Signal<Out, StateWord>,
        step: DFF<Step>,
        /// The step after this one. It is worked out while this one waits, which takes at least 3 clocks.
        following: DFF<Step>,
        is_new_step: DFF<bool>,
        order_waits: DFF<bool>,
        runs_program: DFF<bool>,
        /// The word that `Initialise` or `ReadState` is at, and whether it is their last.
        count: DFF<U<6>>,
        is_last: DFF<bool>,
        /// `OWNER_WORD` without its flag. A stop keeps it, since the events that still run need the program.
        owner: DFF<U<OWNER_ACTIVE>>,
        request: DFF<WordRequest>,
        draining: DFF<bool>,
        done: DFF<bool>,
        captured: DFF<ProgramReport>,
        state_word: DFF<StateWord>,
        _first_word: u64 = if build.state_words() > STATE_WORDS { UPPER_STATE_WORD } else { 0 },
    }
}

impl Logic for Commands {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.step.q.val();
        let order = self.order.val();
        let role = self.role.val();
        let answer = self.answer.val();
        let count = self.count.q.val();
        let is_last = self.is_last.q.val();
        let runs_program = self.runs_program.q.val();
        let captured = self.captured.q.val();
        self.word.next = self.request.q.val();
        self.order_done.next = self.done.q.val();
        self.drain.next = ControlRequest {
            valid: self.draining.q.val(),
            row: self.request.q.val().row,
            starts: runs_program,
        };
        self.report.next = captured;
        self.state.next = self.state_word.q.val();

        // Which step comes next.
        self.runs_program.d.next = order.start && role.has_program;
        self.is_last.d.next = if order.start { count == TIMER_WORD } else { count == LAST_STATE_WORD };
        self.following.d.next = match step {
            Step::Idle => {
                if order.start {
                    Step::Initialise
                } else if order.fail || order.reset {
                    Step::FetchOwner
                } else {
                    Step::ReadRole
                }
            }
            Step::Initialise => {
                if is_last {
                    Step::Drain
                } else {
                    Step::Initialise
                }
            }
            Step::FetchOwner => Step::Deactivate,
            Step::Deactivate => Step::Drain,
            Step::Drain => {
                if runs_program {
                    Step::Activate
                } else {
                    Step::Done
                }
            }
            Step::ReadRole => Step::ReadWindow,
            Step::ReadWindow => {
                if captured.has_program {
                    Step::ReadAcked
                } else {
                    Step::Done
                }
            }
            Step::ReadAcked => Step::ReadSent,
            Step::ReadSent => Step::ReadState,
            Step::ReadState => {
                if is_last {
                    Step::Done
                } else {
                    Step::ReadState
                }
            }
            _ => Step::Done,
        };
        let advances = self.order_waits.q.val() || answer.valid || self.drain_done.val();
        self.order_waits.d.next = order.valid && step == Step::Idle && !self.order_waits.q.val();
        self.is_new_step.d.next = advances;
        if self.done.q.val() {
            self.step.d.next = Step::Idle;
        } else if advances {
            self.step.d.next = self.following.q.val();
        }
        if step == Step::Idle {
            self.count.d.next =
                if order.start && !role.has_program { OWNER_WORD.into() } else { self._first_word.into() };
        } else if answer.valid && (step == Step::Initialise || step == Step::ReadState) {
            self.count.d.next =
                if count == UPPER_STATE_WORD + LAST_STATE_WORD { 0.into() } else { count + 1 };
        }

        // What the step asks for.
        let is_new_step = self.is_new_step.q.val();
        let is_owner_step = step == Step::FetchOwner || step == Step::Deactivate || step == Step::Activate;
        self.done.d.next = is_new_step && step == Step::Done;
        self.draining.d.next = step == Step::Drain && !self.drain_done.val();
        self.request.d.next = WordRequest {
            valid: (is_new_step && step != Step::Drain && step != Step::Done)
                || (self.request.q.val().valid && !self.word_ready.val()),
            row: self.row.val(),
            number: match step {
                Step::FetchOwner | Step::Deactivate | Step::Activate => OWNER_WORD.into(),
                Step::ReadRole => RATE_WORD.into(),
                Step::ReadWindow => WINDOW_WORD.into(),
                Step::ReadAcked => ACKED_WORD.into(),
                Step::ReadSent => SENT_WORD.into(),
                _ => count,
            },
            write: order.start || step == Step::Deactivate,
            data: 0.into(),
        };
        if is_owner_step || count == OWNER_WORD {
            self.request.d.next.data =
                self.owner.q.val().get_bits::<64>(0).replace_bit(OWNER_ACTIVE, step == Step::Activate);
        } else if count == RATE_WORD {
            self.request.d.next.data = (U::<64>::from(role.has_program) << HAS_PROGRAM as u64)
                .replace_bit(HANDLES_SENT, role.handles_sent);
        }

        // What it does with the answer.
        let low_half = answer.data.get_bits::<32>(0);
        if step == Step::Idle {
            self.owner.d.next = order.qp.get_bits::<OWNER_ACTIVE>(0)
                | (self.program.val().get_bits::<OWNER_ACTIVE>(0) << OWNER_PROGRAM as u64);
        } else if step == Step::FetchOwner {
            self.owner.d.next = answer.data.get_bits::<OWNER_ACTIVE>(0);
        }
        self.state_word.d.next.valid = answer.valid && step == Step::ReadState;
        if answer.valid {
            match step {
                Step::ReadRole => {
                    self.captured.d.next = ProgramReport {
                        has_program: answer.data.get_bit(HAS_PROGRAM),
                        ..ProgramReport::default()
                    };
                }
                Step::ReadWindow => {
                    self.captured.d.next.has_window = answer.data.get_bit(HAS_WINDOW);
                    self.captured.d.next.window_bytes = low_half;
                }
                Step::ReadAcked => self.captured.d.next.in_flight_bytes = low_half,
                Step::ReadSent => self.captured.d.next.in_flight_bytes = low_half - captured.in_flight_bytes,
                Step::ReadState => {
                    self.state_word.d.next.number =
                        count.get_bits::<5>(0).replace_bit(4, count.get_bit(UPPER_STATE_BIT));
                    self.state_word.d.next.value = answer.data.get_bits::<54>(0);
                }
                _ => {}
            }
        }

        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.order_waits.d.next = false;
            self.is_new_step.d.next = false;
            self.request.d.next.valid = false;
            self.captured.d.next = ProgramReport::default();
            self.state_word.d.next = StateWord::default();
        }
    }
}
