use super::curves::Curves;
use super::multiplier::Multiplier;
use crate::algorithm::engine::isa::{Opcode, SIGN_BIT, WORD_BITS};
use crate::algorithm::engine::types::Word;
use crate::common::Delay;
use crate::hdl::*;

const BYTES: usize = WORD_BITS.div_ceil(8) as usize;

codes! {
    /// The part of the ALU that has an instruction's result.
    enum Unit {
        Simple,
        Multiplier,
        Curves,
    }
}

logic_block! {
    /// Works out an instruction. One a clock, with a latency of 7 clocks. It keeps nothing, so it has no reset.
    ///
    /// Words wrap, and are compared by the sign of their difference, so times and counts may wrap too.
    pub struct Alu() {
        pub clock: Signal<In, Clock>,
        /// Stage 0, as are the next two.
        pub opcode: Signal<In, Opcode>,
        pub first: Signal<In, Word>,
        pub second: Signal<In, Word>,
        /// Stage 1, as is the next.
        pub below: Signal<Out, bool>,
        pub equal: Signal<Out, bool>,
        /// Stage 7.
        pub result: Signal<Out, Word>,
        multiplier: Multiplier = Multiplier::new(),
        curves: Curves = Curves::new(),
        /// Stage 1, down to `bytes_differ`.
        operation: DFF<Opcode>,
        left: DFF<Word>,
        right: DFF<Word>,
        difference: DFF<Word>,
        bytes_differ: DFF<U<BYTES>>,
        /// Stage 2: the sum, and the result of any other simple instruction.
        is_add: DFF<bool>,
        sum: DFF<Word>,
        selected: DFF<Word>,
        /// These two end at stage 6.
        simple: Delay<Word> = Delay::new(4),
        unit: Delay<Unit> = Delay::new(5),
        finished: DFF<Word>,
        differ: Signal<Local, U<BYTES>>,
    }
}

impl Logic for Alu {
    #[hdl_gen]
    fn update(&mut self) {
        // Stage 0.
        let differing_bits = self.first.val() ^ self.second.val();
        self.differ.next = 0.into();
        for i in 0..BYTES {
            self.differ.next = self.differ.val().replace_bit(i, differing_bits.get_bits::<8>(8 * i).any());
        }
        self.operation.d.next = self.opcode.val();
        self.left.d.next = self.first.val();
        self.right.d.next = self.second.val();
        self.difference.d.next = self.first.val() - self.second.val();
        self.bytes_differ.d.next = self.differ.val();
        self.curves.coming_value.next = self.first.val();

        // Stage 1.
        let opcode = self.operation.q.val();
        let left = self.left.q.val();
        let right = self.right.q.val();
        let below = self.difference.q.val().get_bit(SIGN_BIT);
        self.below.next = below;
        self.equal.next = !self.bytes_differ.q.val().any();
        self.multiplier.first.next = left;
        self.multiplier.second.next = right;
        self.multiplier.scales.next = opcode == Opcode::Scale;
        self.curves.value.next = left;
        self.curves.opcode.next = opcode;
        self.is_add.d.next = opcode == Opcode::Add;
        self.sum.d.next = left + right;
        self.selected.d.next = match opcode {
            Opcode::And => left & right,
            Opcode::Or => left | right,
            Opcode::Subtract => self.difference.q.val(),
            _ => {
                if below == (opcode == Opcode::Least) {
                    left
                } else {
                    right
                }
            }
        };
        self.unit.early.next = match opcode {
            Opcode::Multiply | Opcode::Scale => Unit::Multiplier,
            Opcode::Reciprocal | Opcode::InverseRoot | Opcode::Halving => Unit::Curves,
            _ => Unit::Simple,
        };

        // Stages 2 to 7.
        self.simple.early.next = if self.is_add.q.val() { self.sum.q.val() } else { self.selected.q.val() };
        self.finished.d.next = match self.unit.late.val() {
            Unit::Multiplier => self.multiplier.product.val(),
            Unit::Curves => self.curves.factor.val(),
            _ => self.simple.late.val(),
        };
        self.result.next = self.finished.q.val();
    }
}
