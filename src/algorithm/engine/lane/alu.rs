use super::curves::Curves;
use super::multiplier::Multiplier;
use crate::algorithm::engine::isa::Opcode;
use crate::common::Delay;
use crate::hdl::*;

logic_block! {
    /// Works out an instruction. Latency 7 clocks.
    ///
    /// Words wrap, and are compared by the sign of their difference, so times and counts may wrap too.
    pub struct Alu() {
        pub clock: Signal<In, Clock>,
        /// Stage 0, as are the next two.
        pub opcode: Signal<In, Opcode>,
        pub first: Signal<In, U<54>>,
        pub second: Signal<In, U<54>>,
        /// Stage 1, as is the next.
        pub below: Signal<Out, bool>,
        pub equal: Signal<Out, bool>,
        pub result: Signal<Out, U<54>>,
        multiplier: Multiplier = Multiplier::new(),
        curves: Curves = Curves::new(),
        compared: DFF<Opcode>,
        operands: [DFF<U<54>>; 2],
        difference: DFF<U<54>>,
        /// By 8 bits.
        differ: DFF<U<7>>,
        chosen: DFF<U<54>>,
        added: DFF<U<54>>,
        sum: DFF<U<54>>,
        plain: Delay<U<54>> = Delay::new(3),
        /// From stage 2 on: the result is the sum, the product, or a factor.
        adds: DFF<bool>,
        multiplies: DFF<U<5>>,
        looks_up: DFF<U<5>>,
        finished: DFF<U<54>>,
        groups: Signal<Local, U<7>>,
    }
}

impl Logic for Alu {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self, clock, multiplier, curves, compared, difference, differ, chosen, added, sum, plain, adds
        );
        clock!(self, clock, multiplies, looks_up, finished);
        self.multiplier.first.next = self.first.val();
        self.multiplier.second.next = self.second.val();
        self.multiplier.scales.next = self.opcode.val() == Opcode::Scale;
        self.operands[0].clock.next = self.clock.val();
        self.operands[1].clock.next = self.clock.val();
        self.operands[0].d.next = self.first.val();
        self.operands[1].d.next = self.second.val();
        self.curves.early.next = self.first.val();
        self.curves.value.next = self.operands[0].q.val();
        self.curves.opcode.next = self.compared.q.val();
        self.compared.d.next = self.opcode.val();
        self.difference.d.next = self.first.val() - self.second.val();
        self.groups.next = 0.into();
        for i in 0..7 {
            self.groups.next = self
                .groups
                .val()
                .replace_bit(i, (self.first.val() ^ self.second.val()).get_bits::<8>(8 * i).any());
        }
        self.differ.d.next = self.groups.val();
        self.below.next = self.difference.q.val().get_bit(53);
        self.equal.next = !self.differ.q.val().any();

        self.added.d.next = self.operands[0].q.val() + self.operands[1].q.val();
        self.adds.d.next = self.compared.q.val() == Opcode::Add;
        self.multiplies.d.next = (self.multiplies.q.val() << 1)
            | (self.compared.q.val() == Opcode::Multiply || self.compared.q.val() == Opcode::Scale);
        self.looks_up.d.next = (self.looks_up.q.val() << 1)
            | (self.compared.q.val() == Opcode::Reciprocal
                || self.compared.q.val() == Opcode::InverseRoot
                || self.compared.q.val() == Opcode::Halving);
        match self.compared.q.val() {
            Opcode::And => self.chosen.d.next = self.operands[0].q.val() & self.operands[1].q.val(),
            Opcode::Or => self.chosen.d.next = self.operands[0].q.val() | self.operands[1].q.val(),
            Opcode::Subtract => self.chosen.d.next = self.difference.q.val(),
            _ => {
                self.chosen.d.next = self.operands[1].q.val();
                if self.difference.q.val().get_bit(53) == (self.compared.q.val() == Opcode::Least) {
                    self.chosen.d.next = self.operands[0].q.val();
                }
            }
        }

        self.sum.d.next = self.chosen.q.val();
        if self.adds.q.val() {
            self.sum.d.next = self.added.q.val();
        }
        self.plain.early.next = self.sum.q.val();
        self.finished.d.next = self.plain.late.val();
        if self.looks_up.q.val().get_bit(4) {
            self.finished.d.next = self.curves.factor.val();
        } else if self.multiplies.q.val().get_bit(4) {
            self.finished.d.next = self.multiplier.product.val();
        }
        self.result.next = self.finished.q.val();
    }
}
