use crate::Build;
use crate::common::{Delay, ForwardedRam};
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::geometry::bitmap_words;

record! {
    pub struct Answer {
        valid: bool,
        stored: bool,
    }

    struct Question {
        tests: bool,
        value: bool,
        clears: bool,
        qp: U<24>,
    }
}

logic_block! {
    /// A bit for each QP: memory has its latest line.
    ///
    /// Without it, a reset would have to clear the memory, and a failed write would leave an older
    /// line to be read. An answer takes 6 clocks, and sees every change before its test.
    pub struct Bitmap(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Always taken.
        pub change: Signal<In, Event>,
        pub value: Signal<In, bool>,
        /// Taken unless there is a change.
        pub test: Signal<In, Event>,
        pub answer: Signal<Out, Answer>,
        words: ForwardedRam<U<64>> = ForwardedRam::new(build.with_rows(bitmap_words(build))),
        asked: DFF<Question>,
        word: DFF<Event>,
        waiting: Delay<Question> = Delay::new(2),
        current: DFF<Question>,
        /// One-hot.
        bit: DFF<U<64>>,
        picked: DFF<U<8>>,
        tested: DFF<bool>,
        answered: DFF<Answer>,
        bytes: Signal<Local, U<8>>,
        one: Constant<U<64>> = constant(1),
    }
}

impl Logic for Bitmap {
    #[hdl_gen]
    fn update(&mut self) {
        self.asked.d.next.tests = self.test.val().valid && !self.change.val().valid;
        self.asked.d.next.value = self.value.val();
        self.asked.d.next.clears = self.sweep.val().valid;
        self.asked.d.next.qp = self.test.val().qp;
        self.word.d.next.valid = self.change.val().valid || self.sweep.val().valid;
        self.word.d.next.qp = self.test.val().qp >> 6;
        if self.change.val().valid {
            self.asked.d.next.qp = self.change.val().qp;
            self.word.d.next.qp = self.change.val().qp >> 6;
        }
        if self.sweep.val().valid {
            self.word.d.next.qp = self.sweep.val().qp;
        }
        self.words.access.next = self.word.q.val();
        self.waiting.early.next = self.asked.q.val();
        self.current.d.next = self.waiting.late.val();
        self.bit.d.next = self.one.val() << self.waiting.late.val().qp.get_bits::<6>(0);

        self.words.changed.next = self.words.current.val() & !self.bit.q.val();
        if self.current.q.val().clears {
            self.words.changed.next = 0.into();
        } else if self.current.q.val().value {
            self.words.changed.next = self.words.current.val() | self.bit.q.val();
        }
        self.bytes.next = 0.into();
        for i in 0..8 {
            self.bytes.next = self
                .bytes
                .val()
                .replace_bit(i, (self.words.current.val() & self.bit.q.val()).get_bits::<8>(8 * i).any());
        }
        self.picked.d.next = self.bytes.val();
        self.tested.d.next = self.current.q.val().tests;
        self.answered.d.next.valid = self.tested.q.val();
        self.answered.d.next.stored = self.picked.q.val().any();
        self.answer.next = self.answered.q.val();
    }
}
