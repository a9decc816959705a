use crate::Build;
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::ports::{Due, Event};
use crate::qp::cache::geometry::{LINE_WORDS, deadlines_offset, lines_offset};
use crate::qp::cache::line::Pack;
use crate::qp::cache::types::{Departure, Landing, Words, WriteBeat, Written};

record! {
    struct Pending {
        qp: U<24>,
        due: Due,
    }
}

logic_block! {
    /// Writes each evicted line, and the time by which its QP has to be back, as two bursts.
    ///
    /// That is when its debt is paid or a deferred cut is due, or `slack_ns` after its next timer step.
    pub struct Writer(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub slack_ns: Signal<In, U<24>>,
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
        pub landing: Signal<Out, Landing>,
        pub landing_taken: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        pack: Pack = Pack::new(),
        pending: SmallFifo<Pending> = SmallFifo::new(),
        results: SmallFifo<bool> = SmallFifo::new(),
        free: DFF<bool>,
        waits: DFF<bool>,
        /// One-hot: the beat.
        sending: DFF<U<6>>,
        qp: DFF<U<24>>,
        words: DFF<Words>,
        base: DFF<Due>,
        lag_ns: DFF<U<24>>,
        timer: DFF<Due>,
        release: DFF<Due>,
        timer_first: DFF<bool>,
        earliest: DFF<Due>,
        second: DFF<bool>,
        spoilt: DFF<bool>,
        lines: Constant<U<28>> = constant(lines_offset(build)),
        deadlines: Constant<U<28>> = constant(deadlines_offset(build)),
        words_less_one: Constant<U<4>> = constant(LINE_WORDS - 1),
    }
}

impl Logic for Writer {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(
            self,
            clock,
            free,
            waits,
            sending,
            qp,
            words,
            base,
            lag_ns,
            timer,
            release,
            timer_first,
            earliest
        );
        dff_setup!(self, clock, second, spoilt);
        clock!(self, clock, pending, results);
        self.pack.line.next = self.departure.val().line;
        self.departure_taken.next = self.free.q.val();
        self.sending.d.next = self.sending.q.val() << 1;
        if self.free.q.val() {
            self.free.d.next = !self.departure.val().qp.valid;
            self.waits.d.next = self.departure.val().qp.valid;
            self.qp.d.next = self.departure.val().qp.qp;
            self.words.d.next = self.pack.words.val();
            self.release.d.next.valid = self.departure.val().line.context.pacer.waiting;
            self.release.d.next.ns = self.departure.val().line.context.pacer.release.get_bits::<32>(8);
            self.base.d.next.valid = self.departure.val().line.context.dcqcn.timers.running;
            self.base.d.next.ns = self.departure.val().line.context.dcqcn.timers.timer_ns;
            self.lag_ns.d.next = self.slack_ns.val();
            if self.departure.val().line.context.dcqcn.timers.cut_pending {
                self.base.d.next.ns = self.departure.val().line.context.dcqcn.timers.gate_ns;
                self.lag_ns.d.next = 0.into();
            }
        } else if !self.waits.q.val() {
            self.words.d.next.w0 = self.words.q.val().w1;
            self.words.d.next.w1 = self.words.q.val().w2;
            self.words.d.next.w2 = self.words.q.val().w3;
            self.words.d.next.w3 = self.words.q.val().header;
        }
        if self.waits.q.val() && self.may_write.val() && !self.pending.level.val().get_bit(4) {
            self.waits.d.next = false;
            self.sending.d.next = 1.into();
        }
        if self.sending.q.val().get_bit(5) {
            self.free.d.next = true;
        }
        self.writing.next = !self.free.q.val() && !self.waits.q.val();

        self.timer.d.next.valid = self.base.q.val().valid;
        self.timer.d.next.ns = self.base.q.val().ns + self.lag_ns.q.val().get_bits::<32>(0);
        self.timer_first.d.next = (self.timer.q.val().ns - self.release.q.val().ns).get_bit(31);
        self.earliest.d.next = self.release.q.val();
        if self.timer.q.val().valid && (self.timer_first.q.val() || !self.release.q.val().valid) {
            self.earliest.d.next = self.timer.q.val();
        }

        self.beat.next.valid = self.writing.val();
        self.beat.next.last = self.sending.q.val().get_bits::<2>(4).any();
        self.beat.next.data = self.words.q.val().w0;
        self.beat.next.burst.valid = self.sending.q.val().get_bit(0) || self.sending.q.val().get_bit(5);
        self.beat.next.burst.offset = self.lines.val() | (self.qp.q.val().get_bits::<28>(0) << 6);
        self.beat.next.burst.words_less_one = self.words_less_one.val();
        if self.sending.q.val().get_bit(5) {
            self.beat.next.data =
                self.earliest.q.val().ns.get_bits::<64>(0).replace_bit(32, self.earliest.q.val().valid);
            self.beat.next.burst.offset = self.deadlines.val() | (self.qp.q.val().get_bits::<28>(0) << 3);
            self.beat.next.burst.words_less_one = 0.into();
        }
        self.evicted.next.valid = self.sending.q.val().get_bit(5);
        self.evicted.next.qp = self.qp.q.val();
        self.due.next = self.earliest.q.val();

        self.pending.clear.next = self.clear.val();
        self.pending.push.next = self.sending.q.val().get_bit(5);
        self.pending.tail.next.qp = self.qp.q.val();
        self.pending.tail.next.due = self.earliest.q.val();
        self.pending.pop.next = self.results.filled.val() && self.landing_taken.val();
        if self.written.val().valid {
            self.second.d.next = !self.second.q.val();
            self.spoilt.d.next = self.written.val().error;
        }
        self.results.clear.next = self.clear.val();
        self.results.push.next = self.written.val().valid && self.second.q.val();
        self.results.tail.next = !self.spoilt.q.val() && !self.written.val().error;
        self.results.pop.next = self.landing_taken.val();
        self.landing.next.qp.valid = self.results.filled.val();
        self.landing.next.qp.qp = self.pending.head.val().qp;
        self.landing.next.written = self.results.head.val();
        self.landing.next.due = self.pending.head.val().due;
        self.busy.next = !self.free.q.val() || self.pending.filled.val();
        if self.clear.val() {
            self.free.d.next = true;
            self.waits.d.next = false;
            self.sending.d.next = 0.into();
            self.second.d.next = false;
        }
    }
}
