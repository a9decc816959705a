use crate::algorithm::engine::isa::*;
use crate::algorithm::engine::types::Word;
use crate::common::Delay;
use crate::hdl::*;

const BYTES: usize = WORD_BITS.div_ceil(8) as usize;
/// The bits after the leading one that count: the number of a segment, and then the place in it.
const SEGMENT_BITS: usize = 7;
const OFFSET_BITS: usize = 12;
const ARGUMENT_BITS: usize = SEGMENT_BITS + OFFSET_BITS;
/// By the byte that has the leading one: the shifts that bring it just above the argument.
const LEFT_SHIFTS: [u64; BYTES] = [19, 11, 3, 0, 0, 0, 0];
const RIGHT_SHIFTS: [u64; BYTES] = [0, 0, 0, 5, 13, 21, 29];
/// A segment's fall counts 16ths of its height's unit, which takes 4 bits off the offset's.
const FALL_SHIFT: u64 = OFFSET_BITS as u64 - 4;

codes! {
    /// In the order of [`segment`]'s table.
    enum Curve {
        Reciprocal,
        /// 1/√x for an even exponent, and 1/√(2x) for an odd one.
        EvenRoot,
        OddRoot,
        Halving,
    }
}

record! {
    /// The byte that has the leading one, above the bits that follow it.
    struct Leading {
        bits: U<{ 8 + ARGUMENT_BITS }>,
        byte: U<3>,
        is_root: bool,
        is_halving: bool,
        whole_part: U<6>,
    }

    struct Argument {
        curve: Curve,
        fraction: U<ARGUMENT_BITS>,
        /// The place of the leading one, or for a halving the whole part.
        exponent: U<6>,
    }
}

logic_block! {
    /// Makes a factor of 1/x, 1/√x or 2^-x, by interpolation in a table. It is within 2^-15 of the truth.
    ///
    /// The first two take a value below the least step for that step. One a clock. It keeps nothing, so it has
    /// no reset.
    pub struct Curves() {
        pub clock: Signal<In, Clock>,
        /// Stage 0.
        pub coming_value: Signal<In, Word>,
        /// Stage 1, as is the next: the same value.
        pub value: Signal<In, Word>,
        pub opcode: Signal<In, Opcode>,
        /// Stage 6, and not from a register.
        pub factor: Signal<Out, Word>,
        segments: Rom<Segment> = Rom::new(Curve::BITS + SEGMENT_BITS, segment),
        /// Stage 1: which bytes of a positive value are not 0.
        nonzero_bytes: DFF<U<BYTES>>,
        /// Stages 2, 3 and 5.
        leading: DFF<Leading>,
        argument: DFF<Argument>,
        looking_up: Delay<Argument> = Delay::new(2),
        segment: DFF<Segment>,
        /// Stage 6.
        height: DFF<U<24>>,
        fall: DFF<U<24>>,
        shift: DFF<U<6>>,
        nonzero: Signal<Local, U<BYTES>>,
        leading_bit: Signal<Local, U<3>>,
    }
}

impl Logic for Curves {
    #[hdl_gen]
    fn update(&mut self) {
        let coming = self.coming_value.val();
        self.nonzero.next = 0.into();
        for i in 0..BYTES {
            self.nonzero.next = self
                .nonzero
                .val()
                .replace_bit(i, coming.get_bits::<8>(8 * i).any() && !coming.get_bit(SIGN_BIT));
        }
        self.nonzero_bytes.d.next = self.nonzero.val();

        let value = self.value.val();
        self.leading.d.next = Leading {
            bits: 0.into(),
            byte: 0.into(),
            is_root: self.opcode.val() == Opcode::InverseRoot,
            is_halving: self.opcode.val() == Opcode::Halving,
            whole_part: value.get_bits::<6>(FRACTION_BITS as usize),
        };
        for i in 0..BYTES {
            if self.nonzero_bytes.q.val().get_bit(i) {
                self.leading.d.next.bits = ((value << LEFT_SHIFTS[i]) >> RIGHT_SHIFTS[i]).get_bits::<27>(0);
                self.leading.d.next.byte = (i as u64).into();
            }
        }
        if self.opcode.val() == Opcode::Halving {
            self.leading.d.next.bits =
                value.get_bits::<ARGUMENT_BITS>(FRACTION_BITS as usize - ARGUMENT_BITS).get_bits::<27>(0);
        }

        let leading = self.leading.q.val();
        self.leading_bit.next = 0.into();
        for i in 0..8 {
            if leading.bits.get_bits::<8>(ARGUMENT_BITS).get_bit(i) {
                self.leading_bit.next = (i as u64).into();
            }
        }
        let leading_bit = self.leading_bit.val();
        self.argument.d.next = Argument {
            curve: Curve::Reciprocal,
            fraction: (leading.bits >> leading_bit).get_bits::<ARGUMENT_BITS>(0),
            exponent: (leading.byte.get_bits::<6>(0) << 3) | leading_bit.get_bits::<6>(0),
        };
        if leading.is_halving {
            self.argument.d.next.curve = Curve::Halving;
            self.argument.d.next.exponent = leading.whole_part;
        } else if leading.is_root {
            self.argument.d.next.curve =
                if leading_bit.get_bit(0) { Curve::OddRoot } else { Curve::EvenRoot };
        }

        self.segments.read_address.next = (U::<24>::from(self.argument.q.val().curve) << SEGMENT_BITS as u64)
            | self.argument.q.val().fraction.get_bits::<24>(OFFSET_BITS);
        self.looking_up.early.next = self.argument.q.val();
        self.segment.d.next = self.segments.read_data.val();

        // The shift undoes the mantissa's fraction bits, and scales by the exponent less a word's fraction bits.
        let argument = self.looking_up.late.val();
        self.height.d.next = self.segment.q.val().height;
        self.fall.d.next = self.segment.q.val().fall.get_bits::<24>(0)
            * argument.fraction.get_bits::<OFFSET_BITS>(0).get_bits::<24>(0);
        self.shift.d.next = match argument.curve {
            Curve::Reciprocal => argument.exponent + (MANTISSA_BITS - FRACTION_BITS) as u64,
            Curve::Halving => argument.exponent + MANTISSA_BITS as u64,
            _ => (argument.exponent >> 1) + (MANTISSA_BITS - FRACTION_BITS / 2) as u64,
        };
        self.factor.next = (self.shift.q.val().get_bits::<54>(0) << FACTOR_SHIFT as u64)
            | (self.height.q.val() - (self.fall.q.val() >> FALL_SHIFT)).get_bits::<54>(0);
    }
}
