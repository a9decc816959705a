use crate::algorithm::engine::isa::{FACTOR_SHIFT, FRACTION_BITS, SIGN_BIT};
use crate::algorithm::engine::types::Word;
use crate::common::Delay;
use crate::hdl::*;

/// The operands are cut into thirds of this width, which is that of an FPGA's multiplier.
const THIRD: usize = 18;
/// The product from bit `THIRD` up to bit 77. No shift brings a higher one into a word.
type Upper = U<60>;
/// A word, and the 7 bits above it that the fine shift may bring in.
type Coarse = U<61>;

record! {
    /// Partial products, named by the thirds of the first and the second operand.
    struct Partials {
        p00: U<36>,
        p01: U<36>,
        p10: U<36>,
        p11: U<36>,
        p20: U<36>,
        p02: U<36>,
        p21: U<24>,
        p12: U<24>,
        p22: U<6>,
        /// What taking the operands as unsigned has added, from bit 54 up.
        sign_correction: U<24>,
        /// The second operand is a factor, whose top third is its shift and no part of its value.
        scales: bool,
        shift: U<6>,
    }

    /// What waits beside the additions.
    struct Beside {
        lowest_third: U<THIRD>,
        shift: U<6>,
    }
}

logic_block! {
    /// A signed product, shifted right: by the fraction bits, or as a factor says.
    ///
    /// One a clock, with a latency of 5 clocks. The operands have to come straight from registers that feed little
    /// else, since a multiplier block takes most of a clock. It keeps nothing, so it has no reset.
    pub struct Multiplier() {
        pub clock: Signal<In, Clock>,
        pub first: Signal<In, Word>,
        pub second: Signal<In, Word>,
        /// `second` is a factor.
        pub scales: Signal<In, bool>,
        pub product: Signal<Out, Word>,
        partials: DFF<Partials>,
        /// The partial products, gathered into three terms, and then their sum.
        terms: [DFF<Upper>; 3],
        upper: DFF<Upper>,
        beside: Delay<Beside> = Delay::new(2),
        /// Shifted by whole bytes, and what is left to shift.
        coarse: DFF<Coarse>,
        fine_shift: DFF<U<3>>,
        shifted: DFF<Word>,
    }
}

impl Logic for Multiplier {
    #[hdl_gen]
    fn update(&mut self) {
        let first = self.first.val();
        let second = self.second.val();
        let a0 = first.get_bits::<THIRD>(0).get_bits::<36>(0);
        let a1 = first.get_bits::<THIRD>(THIRD).get_bits::<36>(0);
        let a2 = first.get_bits::<36>(2 * THIRD);
        let b0 = second.get_bits::<THIRD>(0).get_bits::<36>(0);
        let b1 = second.get_bits::<THIRD>(THIRD).get_bits::<36>(0);
        let b2 = second.get_bits::<36>(2 * THIRD);
        let none: U<24> = 0.into();
        let for_first_sign = if first.get_bit(SIGN_BIT) { second.get_bits::<24>(0) } else { none };
        let for_second_sign =
            if second.get_bit(SIGN_BIT) && !self.scales.val() { first.get_bits::<24>(0) } else { none };
        self.partials.d.next = Partials {
            p00: a0 * b0,
            p01: a0 * b1,
            p10: a1 * b0,
            p11: a1 * b1,
            p20: a2 * b0,
            p02: a0 * b2,
            p21: a2.get_bits::<24>(0) * b1.get_bits::<24>(0),
            p12: a1.get_bits::<24>(0) * b2.get_bits::<24>(0),
            p22: a2.get_bits::<6>(0) * b2.get_bits::<6>(0),
            sign_correction: for_first_sign + for_second_sign,
            scales: self.scales.val(),
            shift: if self.scales.val() {
                second.get_bits::<6>(FACTOR_SHIFT as usize)
            } else {
                (FRACTION_BITS as u64).into()
            },
        };

        let partials = self.partials.q.val();
        let nothing: Upper = 0.into();
        let p02 = if partials.scales { nothing } else { partials.p02.get_bits::<60>(0) };
        let p12 = if partials.scales { nothing } else { partials.p12.get_bits::<60>(0) };
        let p22 = if partials.scales { nothing } else { partials.p22.get_bits::<60>(0) };
        self.terms[0].d.next =
            (partials.p00.get_bits::<60>(THIRD) | (partials.p11.get_bits::<60>(0) << 18) | (p22 << 54))
                + (partials.p01.get_bits::<60>(0) | (p12 << 36));
        self.terms[1].d.next = partials.p10.get_bits::<60>(0)
            | ((partials.p21 - partials.sign_correction).get_bits::<60>(0) << 36);
        self.terms[2].d.next =
            (partials.p20.get_bits::<37>(0) + p02.get_bits::<37>(0)).get_bits::<60>(0) << 18;
        self.beside.early.next =
            Beside { lowest_third: partials.p00.get_bits::<THIRD>(0), shift: partials.shift };

        // A carry-save step, and one carry chain.
        let x = self.terms[0].q.val();
        let y = self.terms[1].q.val();
        let z = self.terms[2].q.val();
        self.upper.d.next = (x ^ y ^ z) + (((x & y) | (x & z) | (y & z)) << 1);

        let beside = self.beside.late.val();
        let upper = self.upper.q.val().get_bits::<61>(0);
        let lower = beside.lowest_third.get_bits::<61>(0);
        let signs: Coarse = if upper.get_bit(59) { Coarse::MAX.into() } else { 0.into() };
        self.coarse.d.next = match beside.shift.get_bits::<3>(3).index() {
            0 => (upper << 18) | lower,
            1 => (upper << 10) | (lower >> 8),
            2 => (upper << 2) | (lower >> 16),
            3 => (upper >> 6) | (signs << 54),
            4 => (upper >> 14) | (signs << 46),
            5 => (upper >> 22) | (signs << 38),
            6 => (upper >> 30) | (signs << 30),
            _ => (upper >> 38) | (signs << 22),
        };
        self.fine_shift.d.next = beside.shift.get_bits::<3>(0);
        self.shifted.d.next = (self.coarse.q.val() >> self.fine_shift.q.val()).get_bits::<54>(0);
        self.product.next = self.shifted.q.val();
    }
}
