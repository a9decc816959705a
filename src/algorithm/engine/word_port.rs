use super::isa::STATE_WORDS;
use super::types::{ROW_WORDS, UPPER_STATE_WORD};
use crate::Build;
use crate::hdl::*;
use crate::qp::port::{WordAnswer, WordRequest};

record! {
    /// What a block that keeps some of a row's words says. It is all 0 while no request is for that block.
    pub struct WordReply {
        /// The word as it was, on one clock up to that of `done`.
        data: U<64>,
        done: bool,
    }
}

codes! {
    enum Step {
        /// The next request may come from the store.
        OpenToStore,
        OpenToControl,
        Wait,
    }
}

logic_block! {
    /// Shares the words of the rows between the store, which moves them to memory, and the commands.
    ///
    /// One word is under way at a time, for 6 clocks or more. It goes to every block that keeps words, and one
    /// of them replies. A number that names no word reads as 0. Reset abandons it.
    pub struct WordPort(build: Build, keepers: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub store_request: Signal<In, WordRequest>,
        pub store_ready: Signal<Out, bool>,
        pub store_answer: Signal<Out, WordAnswer>,
        pub control_request: Signal<In, WordRequest>,
        pub control_ready: Signal<Out, bool>,
        pub control_answer: Signal<Out, WordAnswer>,
        /// `valid` is a pulse. The rest holds until a reply is done.
        pub request: Signal<Out, WordRequest>,
        pub replies: Vec<Signal<In, WordReply>> = several(keepers),
        step: DFF<Step>,
        current: DFF<WordRequest>,
        is_for_store: DFF<bool>,
        is_unknown: DFF<bool>,
        old_word: DFF<U<64>>,
        answers_store: DFF<bool>,
        answers_control: DFF<bool>,
        reply: Signal<Local, WordReply>,
        /// Just past the upper half of the state, if there is one.
        _end: u64 = UPPER_STATE_WORD + (build.state_words() - STATE_WORDS) as u64,
        _row_mask: u64 = build.rows() as u64 - 1,
    }
}

impl Logic for WordPort {
    #[hdl_gen]
    fn update(&mut self) {
        let number = self.current.q.val().number;
        self.is_unknown.d.next = self.current.q.val().valid
            && number >= ROW_WORDS
            && (number < UPPER_STATE_WORD || number >= self._end);
        self.reply.next = WordReply { data: 0.into(), done: self.is_unknown.q.val() };
        for i in 0..self.replies.len() {
            self.reply.next.data = self.reply.val().data | self.replies[i].val().data;
            self.reply.next.done = self.reply.val().done || self.replies[i].val().done;
        }
        let step = self.step.q.val();
        let done = step == Step::Wait && self.reply.val().done && !self.clear.val();
        self.store_ready.next = step == Step::OpenToStore;
        self.control_ready.next = step == Step::OpenToControl;
        self.request.next =
            WordRequest { row: self.current.q.val().row & self._row_mask, ..self.current.q.val() };
        self.store_answer.next =
            WordAnswer { valid: self.answers_store.q.val(), data: self.old_word.q.val() };
        self.control_answer.next =
            WordAnswer { valid: self.answers_control.q.val(), data: self.old_word.q.val() };
        self.answers_store.d.next = done && self.is_for_store.q.val();
        self.answers_control.d.next = done && !self.is_for_store.q.val();
        self.old_word.d.next =
            if self.current.q.val().valid { 0.into() } else { self.old_word.q.val() | self.reply.val().data };

        match step {
            Step::OpenToStore => {
                self.current.d.next = self.store_request.val();
                self.is_for_store.d.next = true;
                if self.store_request.val().valid {
                    self.step.d.next = Step::Wait;
                } else if self.control_request.val().valid {
                    self.step.d.next = Step::OpenToControl;
                }
            }
            Step::OpenToControl => {
                self.current.d.next = self.control_request.val();
                self.is_for_store.d.next = false;
                self.step.d.next =
                    if self.control_request.val().valid { Step::Wait } else { Step::OpenToStore };
            }
            _ => {
                self.current.d.next.valid = false;
                if done {
                    let control_is_next = self.is_for_store.q.val() && self.control_request.val().valid;
                    self.step.d.next = if control_is_next { Step::OpenToControl } else { Step::OpenToStore };
                }
            }
        }
        if self.clear.val() {
            self.step.d.next = Step::OpenToStore;
            self.current.d.next.valid = false;
        }
    }
}
