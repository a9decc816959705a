use super::dispatcher::ControlRequest;
use super::isa::STATE_WORDS;
use super::types::*;
use crate::hdl::*;
use crate::ports::{ProgramReport, StateWord};
use crate::qp::port::{Order, WordAnswer, WordRequest};
use crate::types::Row;

const LAST_STATE_WORD: u64 = STATE_WORDS as u64 - 1;

codes! {
    /// All but `Idle`, `Drain` and `Done` wait for the answer to a word.
    enum Step {
        Idle,
        /// A start writes the words up to `TIMER_WORD`, runs the start handler, and activates the owner.
        Initialise,
        Activate,
        /// A fail or a reset deactivates the owner, and waits for the events that were accepted.
        FetchOwner,
        Deactivate,
        Drain,
        /// A read.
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
    /// A start clears the program's state, so nothing is left of the row's last owner; it takes about 220 clocks
    /// and its handler. A read takes about 150, and does not stop the program: each word is whole, but a handler
    /// may run between two of them. For a QP without a program both take a third of that or less. Reset abandons
    /// the command.
    pub struct Commands() {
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
        request: DFF<WordRequest>,
        captured: DFF<ProgramReport>,
        state_word: DFF<StateWord>,
    }
}

impl Logic for Commands {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.step.q.val();
        let order = self.order.val();
        let role = self.role.val();
        let answer = self.answer.val();
        let number = self.request.q.val().number;
        let new_owner =
            order.qp.get_bits::<64>(0) | (self.program.val().get_bits::<64>(0) << OWNER_PROGRAM as u64);
        let new_role = U::<64>::from(0)
            .replace_bit(HAS_PROGRAM, role.has_program)
            .replace_bit(HANDLES_SENT, role.handles_sent);
        self.word.next = self.request.q.val();
        self.order_done.next = step == Step::Done;
        self.drain.next = ControlRequest {
            valid: step == Step::Drain,
            row: self.request.q.val().row,
            starts: order.start && role.has_program,
        };
        self.report.next = self.captured.q.val();
        self.state.next = self.state_word.q.val();
        self.state_word.d.next.valid = false;
        if self.word_ready.val() {
            self.request.d.next.valid = false;
        }
        // Unless the step says otherwise, an answer is followed by another request.
        if answer.valid {
            self.request.d.next.valid = true;
        }

        match step {
            Step::Idle => {
                self.request.d.next = WordRequest {
                    valid: order.valid,
                    row: self.row.val(),
                    number: OWNER_WORD.into(),
                    write: false,
                    data: 0.into(),
                };
                if order.valid && order.start {
                    self.request.d.next.write = true;
                    self.request.d.next.number =
                        if role.has_program { 0.into() } else { LAST_STATE_WORD.into() };
                    self.step.d.next = Step::Initialise;
                } else if order.valid && (order.fail || order.reset) {
                    self.step.d.next = Step::FetchOwner;
                } else if order.valid {
                    self.request.d.next.number = RATE_WORD.into();
                    self.step.d.next = Step::ReadRole;
                }
            }
            Step::Initialise => {
                if answer.valid {
                    self.request.d.next.number = number + 1;
                    self.request.d.next.data = if number == OWNER_WORD - 1 {
                        new_owner
                    } else if number == RATE_WORD - 1 {
                        new_role
                    } else {
                        0.into()
                    };
                    if number == TIMER_WORD {
                        self.request.d.next.valid = false;
                        self.step.d.next = Step::Drain;
                    }
                }
            }
            Step::FetchOwner => {
                if answer.valid {
                    self.request.d.next.write = true;
                    self.request.d.next.data = answer.data.get_bits::<OWNER_ACTIVE>(0).get_bits::<64>(0);
                    self.step.d.next = Step::Deactivate;
                }
            }
            Step::Deactivate => {
                if answer.valid {
                    self.request.d.next.valid = false;
                    self.step.d.next = Step::Drain;
                }
            }
            Step::Drain => {
                self.request.d.next.number = OWNER_WORD.into();
                self.request.d.next.data = new_owner.replace_bit(OWNER_ACTIVE, true);
                if self.drain_done.val() {
                    self.request.d.next.valid = order.start && role.has_program;
                    self.step.d.next =
                        if order.start && role.has_program { Step::Activate } else { Step::Done };
                }
            }
            Step::Activate => {
                if answer.valid {
                    self.request.d.next.valid = false;
                    self.step.d.next = Step::Done;
                }
            }
            Step::ReadRole => {
                self.captured.d.next = ProgramReport::default();
                if answer.valid {
                    let has_program = answer.data.get_bit(HAS_PROGRAM);
                    self.captured.d.next.has_program = has_program;
                    self.request.d.next.valid = has_program;
                    self.request.d.next.number = WINDOW_WORD.into();
                    self.step.d.next = if has_program { Step::ReadWindow } else { Step::Done };
                }
            }
            Step::ReadWindow => {
                if answer.valid {
                    self.captured.d.next.has_window = answer.data.get_bit(HAS_WINDOW);
                    self.captured.d.next.window_bytes = answer.data.get_bits::<32>(0);
                    self.request.d.next.number = ACKED_WORD.into();
                    self.step.d.next = Step::ReadAcked;
                }
            }
            // The acknowledged bytes are read first, so that they cannot get ahead of those that were sent.
            Step::ReadAcked => {
                if answer.valid {
                    self.captured.d.next.in_flight_bytes = answer.data.get_bits::<32>(0);
                    self.request.d.next.number = SENT_WORD.into();
                    self.step.d.next = Step::ReadSent;
                }
            }
            Step::ReadSent => {
                if answer.valid {
                    self.captured.d.next.in_flight_bytes =
                        answer.data.get_bits::<32>(0) - self.captured.q.val().in_flight_bytes;
                    self.request.d.next.number = 0.into();
                    self.step.d.next = Step::ReadState;
                }
            }
            Step::ReadState => {
                if answer.valid {
                    self.state_word.d.next = StateWord {
                        valid: true,
                        number: number.get_bits::<4>(0),
                        value: answer.data.get_bits::<54>(0),
                    };
                    self.request.d.next.number = number + 1;
                    if number == LAST_STATE_WORD {
                        self.request.d.next.valid = false;
                        self.step.d.next = Step::Done;
                    }
                }
            }
            _ => self.step.d.next = Step::Idle,
        }
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.request.d.next.valid = false;
            self.captured.d.next = ProgramReport::default();
            self.state_word.d.next = StateWord::default();
        }
    }
}
