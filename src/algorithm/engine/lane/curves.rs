use crate::algorithm::engine::isa::{Opcode, Segment, segment};
use crate::common::Delay;
use crate::hdl::*;

record! {
    /// The byte that has the leading one, above the 19 bits that follow it.
    struct Window {
        bits: U<27>,
        byte: U<3>,
        roots: bool,
        halves: bool,
        /// The whole part of the value.
        whole: U<6>,
    }

    struct Argument {
        curve: U<2>,
        /// The segment, above the place in it.
        fraction: U<19>,
        /// The place of the leading one, or for a halving the whole part.
        exponent: U<6>,
    }
}

logic_block! {
    /// Makes a factor of 1/x, 1/√x or 2^-x, by interpolation in a table. It is within 2^-15 of the truth.
    ///
    /// The first two take a value below the least step for that step.
    pub struct Curves() {
        pub clock: Signal<In, Clock>,
        /// Stage 0.
        pub early: Signal<In, U<54>>,
        /// Stage 1, as is the next: the same value.
        pub value: Signal<In, U<54>>,
        pub opcode: Signal<In, Opcode>,
        /// Stage 6, and not from a register.
        pub factor: Signal<Out, U<54>>,
        segments: Rom<Segment> = Rom::new(9, segment),
        /// Which bytes of a positive value are not 0.
        bytes: DFF<U<7>>,
        window: DFF<Window>,
        argument: DFF<Argument>,
        waiting: Delay<Argument> = Delay::new(2),
        found: DFF<Segment>,
        height: DFF<U<24>>,
        fallen: DFF<U<24>>,
        shift: DFF<U<6>>,
        flags: Signal<Local, U<7>>,
        place: Signal<Local, U<3>>,
        lefts: Vec<Constant<U<6>>> = (0..7).map(|byte| constant(19usize.saturating_sub(8 * byte))).collect(),
        rights: Vec<Constant<U<6>>> = (0..7usize).map(|byte| constant((8 * byte).saturating_sub(19))).collect(),
        numbers: Vec<Constant<U<3>>> = (0..8).map(constant).collect(),
    }
}

impl Logic for Curves {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, segments, bytes, window, argument, waiting, found, height, fallen, shift);
        self.flags.next = 0.into();
        for i in 0..7 {
            self.flags.next = self
                .flags
                .val()
                .replace_bit(i, self.early.val().get_bits::<8>(8 * i).any() && !self.early.val().get_bit(53));
        }
        self.bytes.d.next = self.flags.val();

        self.window.d.next.bits = 0.into();
        self.window.d.next.byte = 0.into();
        for i in 0..self.lefts.len() {
            if self.bytes.q.val().get_bit(i) {
                self.window.d.next.bits =
                    ((self.value.val() << self.lefts[i].val()) >> self.rights[i].val()).get_bits::<27>(0);
                self.window.d.next.byte = self.numbers[i].val();
            }
        }
        self.window.d.next.roots = self.opcode.val() == Opcode::InverseRoot;
        self.window.d.next.halves = self.opcode.val() == Opcode::Halving;
        self.window.d.next.whole = self.value.val().get_bits::<6>(22);
        if self.opcode.val() == Opcode::Halving {
            self.window.d.next.bits = self.value.val().get_bits::<19>(3).get_bits::<27>(0);
        }

        self.place.next = 0.into();
        for i in 0..self.numbers.len() {
            if self.window.q.val().bits.get_bits::<8>(19).get_bit(i) {
                self.place.next = self.numbers[i].val();
            }
        }
        self.argument.d.next.fraction = (self.window.q.val().bits >> self.place.val()).get_bits::<19>(0);
        self.argument.d.next.exponent =
            (self.window.q.val().byte.get_bits::<6>(0) << 3) | self.place.val().get_bits::<6>(0);
        self.argument.d.next.curve = 0.into();
        if self.window.q.val().halves {
            self.argument.d.next.curve = 3.into();
            self.argument.d.next.exponent = self.window.q.val().whole;
        } else if self.window.q.val().roots {
            self.argument.d.next.curve = 1.into();
            if self.place.val().get_bit(0) {
                self.argument.d.next.curve = 2.into();
            }
        }

        self.segments.read_address.next = (self.argument.q.val().curve.get_bits::<24>(0) << 7)
            | self.argument.q.val().fraction.get_bits::<24>(12);
        self.waiting.early.next = self.argument.q.val();
        self.found.d.next = self.segments.read_data.val();

        self.height.d.next = self.found.q.val().height;
        self.fallen.d.next = self.found.q.val().fall.get_bits::<24>(0)
            * self.waiting.late.val().fraction.get_bits::<12>(0).get_bits::<24>(0);
        match self.waiting.late.val().curve.index() {
            0 => self.shift.d.next = self.waiting.late.val().exponent + 1,
            3 => self.shift.d.next = self.waiting.late.val().exponent + 23,
            _ => self.shift.d.next = (self.waiting.late.val().exponent >> 1) + 12,
        }
        self.factor.next = (self.shift.q.val().get_bits::<54>(0) << 48)
            | (self.height.q.val() - (self.fallen.q.val() >> 8)).get_bits::<54>(0);
    }
}
