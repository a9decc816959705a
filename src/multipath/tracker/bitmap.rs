use super::types::{Op, Opcode};
use crate::common::{BypassedRam, Delay, ForwardedRam};
use crate::hdl::*;
use crate::multipath::TrackerSizes;
use crate::multipath::sizes::{bits, rows};
use crate::ports::Event;

record! {
    /// How to read the two words around a stale head.
    struct WordSelect {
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
    /// a release clears nothing. The words are kept twice: once to set bits, and once, in two banks, to
    /// look at the two around the head. That look misses the bits of the 3 ops ahead.
    ///
    /// Latency 3 clocks from `locating`, one op a clock. It needs no reset: opening a QP clears its ring.
    pub struct Bitmap(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub locating: Signal<In, Op>,
        pub stale_psn: Signal<In, U<24>>,
        pub classifying: Signal<In, Op>,
        /// The classified packet has come before.
        pub seen: Signal<Out, bool>,
        /// Bit i: of the 8 PSNs from the classified op's stale head on, the one that ends in i has come.
        pub waiting: Signal<Out, U<8>>,
        /// Notes that the classified packet has come.
        pub set_bit: Signal<In, bool>,
        words: ForwardedRam<U<8>> = ForwardedRam::new(rows(sizes.qps * sizes.window / 8)),
        accesses: Delay<Event> = Delay::new(4),
        even: BypassedRam<U<8>> = BypassedRam::new(bits(sizes.qps * sizes.window / 16)),
        odd: BypassedRam<U<8>> = BypassedRam::new(bits(sizes.qps * sizes.window / 16)),
        select: Delay<WordSelect> = Delay::new(2),
        received: DFF<U<8>>,
        access: Signal<Local, Event>,
        /// The stale head, plus 8.
        later_psn: Signal<Local, U<24>>,
        even_received: Signal<Local, U<8>>,
        odd_received: Signal<Local, U<8>>,
        lap: Signal<Local, bool>,
        place: Signal<Local, U<3>>,
        ones: Constant<U<8>> = constant(0xFF),
        lap_bit: Constant<U<24>> = constant(sizes.window),
        place_mask: Constant<U<24>> = constant(sizes.window - 1),
        word_bits: Constant<U<4>> = constant(sizes.window_bits() - 3),
        pair_bits: Constant<U<4>> = constant(sizes.window_bits() - 4),
    }
}

impl Logic for Bitmap {
    #[hdl_gen]
    fn update(&mut self) {
        self.access.next.valid = self.locating.val().opcode == Opcode::Packet
            || self.locating.val().opcode == Opcode::Start
            || self.locating.val().opcode == Opcode::Clear;
        self.access.next.qp = (self.locating.val().qp << self.word_bits.val())
            | ((self.locating.val().psn & self.place_mask.val()) >> 3);
        self.words.access.next = self.access.val();
        self.accesses.early.next = self.access.val();

        self.later_psn.next = self.stale_psn.val() + 8;
        self.even.load.next = (self.locating.val().qp << self.pair_bits.val())
            | ((self.later_psn.val() & self.place_mask.val()) >> 4);
        self.odd.load.next = (self.locating.val().qp << self.pair_bits.val())
            | ((self.stale_psn.val() & self.place_mask.val()) >> 4);
        self.select.early.next.even_lap = (self.later_psn.val() & self.lap_bit.val()).any();
        self.select.early.next.odd_lap = (self.stale_psn.val() & self.lap_bit.val()).any();
        self.select.early.next.in_odd = !(self.ones.val() << self.stale_psn.val().get_bits::<3>(0));
        if self.stale_psn.val().get_bit(3) {
            self.select.early.next.in_odd = self.ones.val() << self.stale_psn.val().get_bits::<3>(0);
        }

        self.even_received.next = !self.even.loaded.val();
        if self.select.late.val().even_lap {
            self.even_received.next = self.even.loaded.val();
        }
        self.odd_received.next = !self.odd.loaded.val();
        if self.select.late.val().odd_lap {
            self.odd_received.next = self.odd.loaded.val();
        }
        self.received.d.next = (self.odd_received.val() & self.select.late.val().in_odd)
            | (self.even_received.val() & !self.select.late.val().in_odd);
        self.waiting.next = self.received.q.val();

        self.lap.next = (self.classifying.val().psn & self.lap_bit.val()).any();
        self.place.next = self.classifying.val().psn.get_bits::<3>(0);
        self.seen.next = self.words.current.val().get_bit(self.place.val().index()) == self.lap.val();
        self.words.changed.next = self.words.current.val();
        if self.classifying.val().opcode != Opcode::Packet {
            // The places below a new head belong to the next lap, for which the other value means empty.
            self.words.changed.next = self.ones.val() << self.place.val();
            if self.lap.val() {
                self.words.changed.next = !(self.ones.val() << self.place.val());
            }
        } else if self.set_bit.val() {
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
