use super::bitmap::Answer;
use crate::Build;
use crate::common::Fifo;
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::geometry::{MISS_QUEUE_ENTRIES, line_bytes, line_words, lines_offset};
use crate::qp::cache::types::{Burst, Fill, Header, ReadBeat};

codes! {
    enum Step {
        Idle,
        Compare,
        /// For the write-backs that began before the miss. One of them may be its own.
        Order,
        Test,
        Ask,
    }
}

record! {
    struct Miss {
        qp: U<24>,
        evictions: U<8>,
    }
}

logic_block! {
    /// Fetches the line of each miss, in order, with as many reads outstanding as there are misses.
    ///
    /// A miss first waits for the write-backs that began before it, and asks the bitmap whether there is a line.
    /// It takes 13 clocks, and its queues hold a full miss queue. `clear` empties them.
    pub struct Reader(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Both are in the order of the look-up pipeline.
        pub miss: Signal<In, Event>,
        pub evicts: Signal<In, bool>,
        /// A write-back has ended, and the bitmap hears of it.
        pub landed: Signal<In, bool>,
        pub test: Signal<Out, Event>,
        pub answer: Signal<In, Answer>,
        pub read: Signal<Out, Burst>,
        pub read_taken: Signal<In, bool>,
        pub beat: Signal<In, ReadBeat>,
        pub fill: Signal<Out, Fill>,
        pub fill_taken: Signal<In, bool>,
        pub header: Signal<Out, Header>,
        pub header_taken: Signal<In, bool>,
        pub body: Signal<Out, U<64>>,
        pub body_taken: Signal<In, bool>,
        misses: Fifo<Miss> = Fifo::new(5),
        fills: Fifo<Fill> = Fifo::new(5),
        headers: Fifo<Header> = Fifo::new(5),
        bodies: Fifo<U<64>> = Fifo::new((MISS_QUEUE_ENTRIES * (line_words(build) - 1)).next_power_of_two().ilog2() as usize),
        step: DFF<Step>,
        current: DFF<Miss>,
        evictions: DFF<U<8>>,
        landings: DFF<U<8>>,
        in_order: DFF<bool>,
        testing: DFF<bool>,
        asking: DFF<bool>,
        answered: DFF<Answer>,
        had_error: DFF<bool>,
        forgets: Constant<bool> = Constant::new(build.forgets()),
        lines: Constant<U<30>> = constant(lines_offset(build)),
        words_less_one: Constant<U<6>> = constant(line_words(build) - 1),
        line_shift: Constant<U<4>> = constant(line_bytes(build).ilog2() as usize),
    }
}

impl Logic for Reader {
    #[hdl_gen]
    fn update(&mut self) {
        self.evictions.d.next = self.evictions.q.val() + self.evicts.val();
        self.landings.d.next = self.landings.q.val() + self.landed.val();
        self.misses.clear.next = self.clear.val();
        self.misses.push.next = self.miss.val().valid;
        self.misses.tail.next.qp = self.miss.val().qp;
        self.misses.tail.next.evictions = self.evictions.q.val();
        self.misses.pop.next = self.step.q.val() == Step::Idle;
        self.in_order.d.next = !(self.landings.q.val() - self.current.q.val().evictions).get_bit(7);

        self.test.next.valid = self.testing.q.val();
        self.test.next.qp = self.current.q.val().qp;
        self.testing.d.next = self.testing.q.val() && self.landed.val();
        self.read.next.valid = self.asking.q.val();
        self.read.next.offset =
            self.lines.val() | (self.current.q.val().qp.get_bits::<30>(0) << self.line_shift.val());
        self.read.next.words_less_one = self.words_less_one.val();
        self.asking.d.next = self.asking.q.val() && !self.read_taken.val();
        self.answered.d.next = self.answer.val();
        match self.step.q.val() {
            Step::Idle => {
                self.current.d.next = self.misses.head.val();
                if self.misses.not_empty.val() {
                    self.step.d.next = Step::Compare;
                }
            }
            Step::Compare => self.step.d.next = Step::Order,
            Step::Order => {
                if self.in_order.q.val() {
                    self.testing.d.next = true;
                    self.step.d.next = Step::Test;
                }
            }
            Step::Test => {
                if self.answer.val().valid {
                    self.asking.d.next = self.answer.val().stored;
                    self.step.d.next = Step::Ask;
                }
            }
            _ => {
                if self.read_taken.val() || !self.asking.q.val() {
                    self.step.d.next = Step::Idle;
                }
            }
        }

        self.fills.clear.next = self.clear.val();
        self.fills.push.next = self.answered.q.val().valid;
        self.fills.tail.next.valid = true;
        self.fills.tail.next.qp = self.current.q.val().qp;
        self.fills.tail.next.stored = self.answered.q.val().stored;
        if self.forgets.val() {
            self.fills.push.next = self.miss.val().valid;
            self.fills.tail.next.qp = self.miss.val().qp;
        }
        self.fills.pop.next = self.fill_taken.val();
        self.fill.next.valid = self.fills.not_empty.val();
        self.fill.next.qp = self.fills.head.val().qp;
        self.fill.next.stored = self.fills.head.val().stored && !self.forgets.val();

        if self.beat.val().valid {
            self.had_error.d.next =
                (self.had_error.q.val() || self.beat.val().error) && !self.beat.val().last;
        }
        self.headers.clear.next = self.clear.val();
        self.headers.push.next = self.beat.val().valid && self.beat.val().last;
        self.headers.tail.next.valid = true;
        self.headers.tail.next.word = self.beat.val().data;
        self.headers.tail.next.error = self.had_error.q.val() || self.beat.val().error;
        self.headers.pop.next = self.header_taken.val();
        self.header.next = self.headers.head.val();
        self.header.next.valid = self.headers.not_empty.val();
        self.bodies.clear.next = self.clear.val();
        self.bodies.push.next = self.beat.val().valid && !self.beat.val().last;
        self.bodies.tail.next = self.beat.val().data;
        self.bodies.pop.next = self.body_taken.val();
        self.body.next = self.bodies.head.val();
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.evictions.d.next = 0.into();
            self.landings.d.next = 0.into();
            self.testing.d.next = false;
            self.asking.d.next = false;
            self.had_error.d.next = false;
        }
    }
}
