use crate::Build;
use crate::cnp::builder::FrameWord;
use crate::hdl::*;
use crate::ports::Response;
use crate::qp::cache::geometry::FRAME_WORDS;
use crate::qp::cache::types::{ToFrames, WriteBeat};

codes! {
    enum Step {
        Idle,
        /// CNPs that the QPN's last owner was issued are read first.
        Drain,
        Ask,
        Write,
        Confirm,
    }
}

logic_block! {
    /// Writes the CNP of a QP that starts. Its length goes in the two bytes that the longest CNP leaves.
    pub struct FrameWriter(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub word: Signal<In, FrameWord>,
        pub last_halfword: Signal<In, U<6>>,
        pub composed: Signal<In, bool>,
        /// Refused if the QPN is past the last, or memory gave an error.
        pub stored: Signal<Out, Response>,
        pub unfetched: Signal<In, U<5>>,
        pub fetched: Signal<In, bool>,
        pub wants_to_write: Signal<Out, bool>,
        pub write: Signal<Out, WriteBeat>,
        pub memory: Signal<In, ToFrames>,
        words: LutRam<U<64>> = LutRam::new(4),
        step: DFF<Step>,
        ahead: DFF<U<5>>,
        wants: DFF<bool>,
        number: DFF<U<4>>,
        beat: DFF<WriteBeat>,
        answer: DFF<Response>,
        last_word: Constant<U<4>> = constant(FRAME_WORDS - 1),
        beyond: Constant<U<24>> = constant((1 << 24) - build.qps()),
    }
}

impl Logic for FrameWriter {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, step, ahead, wants, number, beat, answer);
        clock!(self, clock, words);
        self.words.write_enable.next = self.word.val().valid;
        self.words.write_address.next = self.word.val().number.get_bits::<24>(0);
        self.words.write_data.next = self.word.val().data;
        self.words.read_address.next = self.number.q.val().get_bits::<24>(0);
        self.stored.next = self.answer.q.val();
        self.wants_to_write.next = self.wants.q.val();
        self.write.next = self.beat.q.val();

        self.beat.d.next.valid = self.step.q.val() == Step::Write;
        self.beat.d.next.burst.valid = !self.number.q.val().any();
        self.beat.d.next.burst.offset = self.word.val().qp.get_bits::<30>(0) << 7;
        self.beat.d.next.burst.words_less_one = self.last_word.val().get_bits::<6>(0);
        self.beat.d.next.last = self.number.q.val() == self.last_word.val();
        self.beat.d.next.data = self.words.read_data.val();
        if self.number.q.val() == self.last_word.val() {
            self.beat.d.next.data = self.words.read_data.val().get_bits::<48>(0).get_bits::<64>(0)
                | (self.last_halfword.val().get_bits::<64>(0) << 48);
        }
        self.answer.d.next.valid = false;
        match self.step.q.val() {
            Step::Idle => {
                self.ahead.d.next = self.unfetched.val() - self.fetched.val();
                self.number.d.next = 0.into();
                self.answer.d.next.refused = true;
                if self.composed.val() && (self.word.val().qp & self.beyond.val()).any() {
                    self.answer.d.next.valid = true;
                } else if self.composed.val() {
                    self.step.d.next = Step::Drain;
                }
            }
            Step::Drain => {
                self.ahead.d.next = self.ahead.q.val() - self.fetched.val();
                if !self.ahead.q.val().any() {
                    self.wants.d.next = true;
                    self.step.d.next = Step::Ask;
                }
            }
            Step::Ask => {
                if self.memory.val().may_write {
                    self.step.d.next = Step::Write;
                }
            }
            Step::Write => {
                self.number.d.next = self.number.q.val() + 1;
                if self.number.q.val() == self.last_word.val() {
                    self.step.d.next = Step::Confirm;
                }
            }
            _ => {
                self.wants.d.next = false;
                self.answer.d.next.valid = self.memory.val().written.valid;
                self.answer.d.next.refused = self.memory.val().written.error;
                if self.memory.val().written.valid {
                    self.step.d.next = Step::Idle;
                }
            }
        }
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.wants.d.next = false;
        }
    }
}
