use super::FrameWord;
use super::halfwords::Halfwords;
use crate::common::XorMatrix;
use crate::common::crc;
use crate::hdl::*;
use crate::registers::{Setup, Write};

logic_block! {
    /// Composes the CNP of the QP in the set-up registers, in about 135 clocks.
    ///
    /// A first pass over the frame works out the IPv4 checksum and the ICRC, and a second writes
    /// the words. The first also gives the builder time to finish with the row's last owner.
    pub struct Composer() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub setup: Signal<In, Setup>,
        pub write: Signal<In, Write>,
        pub start: Signal<In, bool>,
        pub done: Signal<Out, bool>,
        pub word: Signal<Out, FrameWord>,
        pub last_halfword: Signal<Out, U<6>>,
        halfwords: Halfwords = Halfwords::new(),
        /// The register in the low half of its operand, and a halfword above it.
        step: XorMatrix = XorMatrix::new(&|operand| crc::advance(operand as u32, ((operand >> 32) as u16).to_be_bytes())),
        running: DFF<bool>,
        /// The pass above the slot.
        position: DFF<U<7>>,
        /// For each of the last clocks: a slot of that pass was asked for.
        first_pass: DFF<U<5>>,
        second_pass: DFF<U<6>>,
        covered: DFF<bool>,
        invariant: DFF<U<16>>,
        register: DFF<U<32>>,
        addend: DFF<U<16>>,
        /// A one's complement sum, with its carry not yet added in.
        sum: DFF<U<17>>,
        count: DFF<U<6>>,
        last: DFF<U<6>>,
        gathered: DFF<FrameWord>,
        finished: DFF<bool>,
        value: Signal<Local, U<16>>,
        variant: Signal<Local, U<4>>,
        ones: Signal<Local, U<16>>,
        icrc: Signal<Local, U<32>>,
        seed: Constant<U<32>> = constant(crc::seed() as usize),
    }
}

impl Logic for Composer {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, running, position, first_pass, second_pass, covered, invariant, register);
        dff_setup!(self, clock, addend, sum, count, last, gathered, finished);
        clock!(self, clock, halfwords);
        self.position.d.next = self.position.q.val() + self.running.q.val();
        if self.position.q.val().all() || self.clear.val() {
            self.running.d.next = false;
        }
        self.first_pass.d.next =
            (self.first_pass.q.val() << 1) | (self.running.q.val() && !self.position.q.val().get_bit(6));
        self.second_pass.d.next =
            (self.second_pass.q.val() << 1) | (self.running.q.val() && self.position.q.val().get_bit(6));
        self.finished.d.next = self.second_pass.q.val() == 0b10_0000;
        self.done.next = self.finished.q.val();

        // The ICRC goes on the wire inverted, least significant byte first.
        self.icrc.next = 0.into();
        for i in 0..4 {
            self.icrc.next =
                (self.icrc.val() << 8) | (!self.register.q.val().get_bits::<8>(8 * i)).get_bits::<32>(0);
        }
        self.halfwords.write.next = self.write.val();
        self.halfwords.ipv6.next = self.setup.val().qp_ipv6.any();
        self.halfwords.outer_tag.next = self.setup.val().qp_outer_tag.get_bit(31);
        self.halfwords.inner_tag.next = self.setup.val().qp_inner_tag.get_bit(31);
        self.halfwords.slot.next = self.position.q.val().get_bits::<6>(0);
        self.halfwords.checksum.next = !self.sum.q.val().get_bits::<16>(0);
        self.halfwords.icrc.next = self.icrc.val();
        self.value.next = self.halfwords.halfword.val().value;
        self.variant.next = self.halfwords.halfword.val().slot.variant;

        self.ones.next = 0.into();
        for nibble in 0..4 {
            for i in 0..4 {
                self.ones.next =
                    self.ones.val().replace_bit(4 * nibble + i, self.variant.val().get_bit(nibble));
            }
        }
        self.invariant.d.next = self.value.val() | self.ones.val();
        self.covered.d.next = false;
        self.addend.d.next = 0.into();
        if self.first_pass.q.val().get_bit(4) && self.halfwords.halfword.val().present {
            self.covered.d.next = self.halfwords.halfword.val().slot.covered;
            if self.halfwords.halfword.val().slot.summed {
                self.addend.d.next = self.value.val();
            }
        }
        self.step.operand.next =
            (self.invariant.q.val().get_bits::<64>(0) << 32) | self.register.q.val().get_bits::<64>(0);
        if self.covered.q.val() {
            self.register.d.next = self.step.result.val();
        }
        // A one below the addend brings the last carry in.
        self.sum.d.next = (((self.sum.q.val().get_bits::<16>(0).get_bits::<18>(0) << 1)
            | self.sum.q.val().get_bit(16))
            + ((self.addend.q.val().get_bits::<18>(0) << 1) | 1))
            .get_bits::<17>(1);

        self.gathered.d.next.valid = false;
        self.gathered.d.next.qp = self.setup.val().qp_number;
        self.gathered.d.next.number = self.count.q.val().get_bits::<4>(2);
        if self.second_pass.q.val().get_bit(4) && self.halfwords.halfword.val().present {
            self.gathered.d.next.data = (self.gathered.q.val().data >> 16)
                | (self.value.val().get_bits::<64>(8) << 48)
                | (self.value.val().get_bits::<64>(0) << 56);
            self.gathered.d.next.valid = self.count.q.val().get_bits::<2>(0).all();
            self.count.d.next = self.count.q.val() + 1;
            if !self.halfwords.halfword.val().slot.padding {
                self.last.d.next = self.count.q.val();
            }
        }
        self.word.next = self.gathered.q.val();
        self.last_halfword.next = self.last.q.val();

        if self.start.val() {
            self.running.d.next = true;
            self.position.d.next = 0.into();
            self.register.d.next = self.seed.val();
            self.sum.d.next = 0.into();
            self.count.d.next = 0.into();
        }
    }
}
