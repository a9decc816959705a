use super::types::{Op, Work};
use crate::common::{BypassedRam, Delay, ForwardedRam};
use crate::hdl::*;
use crate::multipath::TrackerSizes;
use crate::multipath::sizes::{bits, rows};
use crate::ports::Event;

record! {
    /// How to read the two words around a stale head.
    struct Aim {
        even_lap: bool,
        odd_lap: bool,
        /// Bit i: the PSN that ends in i is in the odd word.
        in_odd: U<8>,
    }
}

logic_block! {
    /// Which PSNs of each window have come: a ring of one bit for each, in words of 8.
    ///
    /// A PSN has come if its bit equals its lap, which is the bit of the PSN above its place in the ring. So
    /// a release clears nothing. The words are kept twice: once to mark them, and once, in two banks, to
    /// look at the two around the head. That look misses the marks of the 3 ops ahead.
    pub struct Marks(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub locating: Signal<In, Op>,
        pub stale_psn: Signal<In, U<24>>,
        pub judging: Signal<In, Op>,
        /// The judged packet has come before.
        pub seen: Signal<Out, bool>,
        /// Bit i: of the 8 PSNs from the judged op's stale head on, the one that ends in i has come.
        pub waiting: Signal<Out, U<8>>,
        /// Notes that the judged packet has come.
        pub mark: Signal<In, bool>,
        words: ForwardedRam<U<8>> = ForwardedRam::new(rows(sizes.qps * sizes.window / 8)),
        accesses: Delay<Event> = Delay::new(4),
        even: BypassedRam<U<8>> = BypassedRam::new(bits(sizes.qps * sizes.window / 16)),
        odd: BypassedRam<U<8>> = BypassedRam::new(bits(sizes.qps * sizes.window / 16)),
        aim: Delay<Aim> = Delay::new(2),
        come: DFF<U<8>>,
        access: Signal<Local, Event>,
        /// The stale head, plus 8.
        later_psn: Signal<Local, U<24>>,
        even_come: Signal<Local, U<8>>,
        odd_come: Signal<Local, U<8>>,
        lap: Signal<Local, bool>,
        place: Signal<Local, U<3>>,
        ones: Constant<U<8>> = constant(0xFF),
        lap_bit: Constant<U<24>> = constant(sizes.window),
        place_mask: Constant<U<24>> = constant(sizes.window - 1),
        word_bits: Constant<U<4>> = constant(sizes.window_bits() - 3),
        pair_bits: Constant<U<4>> = constant(sizes.window_bits() - 4),
    }
}

impl Logic for Marks {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, come);
        clock!(self, clock, words, accesses, even, odd, aim);
        self.access.next.valid = self.locating.val().work == Work::Packet
            || self.locating.val().work == Work::Start
            || self.locating.val().work == Work::Clear;
        self.access.next.qp = (self.locating.val().qp << self.word_bits.val())
            | ((self.locating.val().psn & self.place_mask.val()) >> 3);
        self.words.access.next = self.access.val();
        self.accesses.early.next = self.access.val();

        self.later_psn.next = self.stale_psn.val() + 8;
        self.even.load.next = (self.locating.val().qp << self.pair_bits.val())
            | ((self.later_psn.val() & self.place_mask.val()) >> 4);
        self.odd.load.next = (self.locating.val().qp << self.pair_bits.val())
            | ((self.stale_psn.val() & self.place_mask.val()) >> 4);
        self.aim.early.next.even_lap = (self.later_psn.val() & self.lap_bit.val()).any();
        self.aim.early.next.odd_lap = (self.stale_psn.val() & self.lap_bit.val()).any();
        self.aim.early.next.in_odd = !(self.ones.val() << self.stale_psn.val().get_bits::<3>(0));
        if self.stale_psn.val().get_bit(3) {
            self.aim.early.next.in_odd = self.ones.val() << self.stale_psn.val().get_bits::<3>(0);
        }

        self.even_come.next = !self.even.loaded.val();
        if self.aim.late.val().even_lap {
            self.even_come.next = self.even.loaded.val();
        }
        self.odd_come.next = !self.odd.loaded.val();
        if self.aim.late.val().odd_lap {
            self.odd_come.next = self.odd.loaded.val();
        }
        self.come.d.next = (self.odd_come.val() & self.aim.late.val().in_odd)
            | (self.even_come.val() & !self.aim.late.val().in_odd);
        self.waiting.next = self.come.q.val();

        self.lap.next = (self.judging.val().psn & self.lap_bit.val()).any();
        self.place.next = self.judging.val().psn.get_bits::<3>(0);
        self.seen.next = self.words.current.val().get_bit(self.place.val().index()) == self.lap.val();
        self.words.changed.next = self.words.current.val();
        if self.judging.val().work != Work::Packet {
            // The places below a new head belong to the next lap, for which the other value means empty.
            self.words.changed.next = self.ones.val() << self.place.val();
            if self.lap.val() {
                self.words.changed.next = !(self.ones.val() << self.place.val());
            }
        } else if self.mark.val() {
            self.words.changed.next =
                self.words.current.val().replace_bit(self.place.val().index(), self.lap.val());
        }

        self.even.store.next.valid =
            self.accesses.late.val().valid && !self.accesses.late.val().qp.get_bit(0);
        self.even.store.next.qp = self.accesses.late.val().qp >> 1;
        self.even.stored.next = self.words.written.val();
        self.odd.store.next.valid = self.accesses.late.val().valid && self.accesses.late.val().qp.get_bit(0);
        self.odd.store.next.qp = self.accesses.late.val().qp >> 1;
        self.odd.stored.next = self.words.written.val();
    }
}
