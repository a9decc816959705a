use super::summary::Reminder;
use super::writer::DEADLINE_VALID_BIT;
use crate::Build;
use crate::common::{Fifo, Level, PulseStretcher};
use crate::hdl::*;
use crate::ports::{Due, Event};
use crate::qp::cache::geometry::{BURST_DEADLINES, block_bits, deadlines_offset};
use crate::qp::cache::types::{Burst, ReadBeat};

record! {
    struct Deadline {
        valid: bool,
        qp: U<24>,
        due: Due,
        /// It is due, or could not be read.
        wakes: bool,
    }
}

/// Until the last header of a block has been judged.
const DRAIN_CLOCKS: usize = 4;

logic_block! {
    /// Reads a block of deadlines, wakes the QPs that are due, and gives the earliest of the rest.
    ///
    /// A deadline stays in memory until its QP is evicted again. Waking a QP for nothing does no harm.
    /// A scan takes a clock for each QP of the block, and the memory's latency. `clear` abandons it.
    pub struct Scanner(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, U<32>>,
        pub scan: Signal<In, Event>,
        /// From the clock after `scan` until the reminder is taken.
        pub scanning: Signal<Out, bool>,
        pub read: Signal<Out, Burst>,
        pub read_taken: Signal<In, bool>,
        pub beat: Signal<In, ReadBeat>,
        pub wake: Signal<Out, Event>,
        pub wake_taken: Signal<In, bool>,
        pub reminder: Signal<Out, Reminder>,
        pub reminder_taken: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        wakes: Fifo<U<24>> = Fifo::new(7),
        queued: Level = Level::new(8),
        bursts: Level = Level::new(3),
        draining: PulseStretcher = PulseStretcher::new(DRAIN_CLOCKS),
        now: DFF<U<32>>,
        active: DFF<bool>,
        /// Bursts are left to ask for.
        more: DFF<bool>,
        asking: DFF<bool>,
        asked: DFF<bool>,
        ask_at: DFF<U<24>>,
        beat_at: DFF<U<24>>,
        judged: DFF<Deadline>,
        earliest: DFF<Due>,
        ended: DFF<bool>,
        popped: DFF<bool>,
        age: Signal<Local, U<32>>,
        deadlines: Constant<U<30>> = constant(deadlines_offset(build)),
        block_mask: Constant<U<24>> = constant((1 << block_bits(build)) - 1),
        burst: Constant<U<24>> = constant(BURST_DEADLINES),
        words_less_one: Constant<U<6>> = constant(BURST_DEADLINES - 1),
    }
}

impl Logic for Scanner {
    #[hdl_gen]
    fn update(&mut self) {
        self.now.d.next = self.now_ns.val();
        self.scanning.next = self.active.q.val();
        self.busy.next = self.active.q.val() || self.queued.level.val().any();

        // Up to four bursts are outstanding, while the queue has room for them.
        self.read.next.valid = self.asking.q.val();
        self.read.next.offset = self.deadlines.val() | (self.ask_at.q.val().get_bits::<30>(0) << 3);
        self.read.next.words_less_one = self.words_less_one.val();
        self.asked.d.next = self.asking.q.val() && self.read_taken.val();
        self.asking.d.next = self.more.q.val()
            && !self.asked.q.val()
            && !self.bursts.level.val().get_bit(2)
            && !self.queued.level.val().get_bits::<3>(5).any();
        if self.asking.q.val() {
            self.asking.d.next = !self.read_taken.val();
        }
        if self.asked.q.val() {
            self.ask_at.d.next = (self.ask_at.q.val() & !self.block_mask.val())
                | ((self.ask_at.q.val() + self.burst.val()) & self.block_mask.val());
            self.more.d.next = ((self.ask_at.q.val() + self.burst.val()) & self.block_mask.val()).any();
        }
        self.bursts.clear.next = self.clear.val();
        self.bursts.up.next = self.asked.q.val();
        self.bursts.down.next = self.beat.val().valid && self.beat.val().last;

        if self.beat.val().valid {
            self.beat_at.d.next = (self.beat_at.q.val() & !self.block_mask.val())
                | ((self.beat_at.q.val() + 1) & self.block_mask.val());
        }
        self.judged.d.next.valid = self.beat.val().valid
            && (self.beat.val().data.get_bit(DEADLINE_VALID_BIT) || self.beat.val().error);
        self.judged.d.next.qp = self.beat_at.q.val();
        self.judged.d.next.due.valid = true;
        self.judged.d.next.due.ns = self.beat.val().data.get_bits::<32>(0);
        // No real deadline is 1.6 s ahead. Such a one is old and has wrapped, and cannot be ranked among the others.
        self.age.next = self.now.q.val() - self.beat.val().data.get_bits::<32>(0);
        self.judged.d.next.wakes =
            self.beat.val().error || !self.age.val().get_bit(31) || !self.age.val().get_bits::<2>(29).any();
        if self.judged.q.val().valid
            && !self.judged.q.val().wakes
            && (!self.earliest.q.val().valid
                || (self.judged.q.val().due.ns - self.earliest.q.val().ns).get_bit(31))
        {
            self.earliest.d.next = self.judged.q.val().due;
        }

        self.wakes.clear.next = self.clear.val();
        self.wakes.push.next = self.judged.q.val().valid && self.judged.q.val().wakes;
        self.wakes.tail.next = self.judged.q.val().qp;
        self.wakes.pop.next = self.wake_taken.val();
        self.wake.next.valid = self.wakes.not_empty.val();
        self.wake.next.qp = self.wakes.head.val();
        self.popped.d.next = self.wake_taken.val() && self.wakes.not_empty.val();
        self.queued.clear.next = self.clear.val();
        self.queued.up.next = self.judged.q.val().valid && self.judged.q.val().wakes;
        self.queued.down.next = self.popped.q.val();

        self.draining.pulse.next = self.more.q.val() || self.bursts.level.val().any();
        self.ended.d.next = self.active.q.val() && !self.more.q.val() && !self.draining.high.val();
        self.reminder.next.qp = self.beat_at.q.val();
        self.reminder.next.due.valid = self.ended.q.val() && self.earliest.q.val().valid;
        self.reminder.next.due.ns = self.earliest.q.val().ns;
        if self.ended.q.val() && self.reminder_taken.val() {
            self.active.d.next = false;
            self.ended.d.next = false;
            self.earliest.d.next.valid = false;
        }
        if self.scan.val().valid {
            self.active.d.next = true;
            self.more.d.next = true;
            self.ask_at.d.next = self.scan.val().qp;
            self.beat_at.d.next = self.scan.val().qp;
        }
        if self.clear.val() {
            self.active.d.next = false;
            self.more.d.next = false;
            self.asking.d.next = false;
            self.earliest.d.next.valid = false;
        }
    }
}
