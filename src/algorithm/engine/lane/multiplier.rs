use crate::common::Delay;
use crate::hdl::*;

record! {
    /// Partial products, named by the 18-bit thirds of the first and the second operand.
    struct Parts {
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
        excess: U<24>,
        scales: bool,
    }

    struct Rest {
        low: U<18>,
        shift: U<6>,
    }
}

logic_block! {
    /// The low 78 bits of a signed product, shifted right: by the fraction bits, or as a factor says. Latency 6 clocks.
    pub struct Multiplier() {
        pub clock: Signal<In, Clock>,
        pub first: Signal<In, U<54>>,
        pub second: Signal<In, U<54>>,
        /// `second` is a factor.
        pub scales: Signal<In, bool>,
        pub product: Signal<Out, U<54>>,
        parts: DFF<Parts>,
        shift: DFF<U<6>>,
        /// Sums, from bit 18 up.
        left: DFF<U<60>>,
        right: DFF<U<60>>,
        middle: DFF<U<37>>,
        most: DFF<U<60>>,
        late_middle: DFF<U<37>>,
        high: DFF<U<60>>,
        rest: Delay<Rest> = Delay::new(3),
        coarse: DFF<U<61>>,
        fine: DFF<U<3>>,
        shifted: DFF<U<54>>,
        part: Signal<Local, Parts>,
        excess: Signal<Local, U<24>>,
        signs: Signal<Local, U<61>>,
        top: Signal<Local, U<61>>,
        low: Signal<Local, U<61>>,
    }
}

impl Logic for Multiplier {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self,
            clock,
            parts,
            shift,
            left,
            right,
            middle,
            most,
            late_middle,
            high,
            rest,
            coarse,
            fine,
            shifted
        );
        self.parts.d.next.p00 = self.first.val().get_bits::<18>(0).get_bits::<36>(0)
            * self.second.val().get_bits::<18>(0).get_bits::<36>(0);
        self.parts.d.next.p01 = self.first.val().get_bits::<18>(0).get_bits::<36>(0)
            * self.second.val().get_bits::<18>(18).get_bits::<36>(0);
        self.parts.d.next.p10 = self.first.val().get_bits::<18>(18).get_bits::<36>(0)
            * self.second.val().get_bits::<18>(0).get_bits::<36>(0);
        self.parts.d.next.p11 = self.first.val().get_bits::<18>(18).get_bits::<36>(0)
            * self.second.val().get_bits::<18>(18).get_bits::<36>(0);
        self.parts.d.next.p20 =
            self.first.val().get_bits::<36>(36) * self.second.val().get_bits::<18>(0).get_bits::<36>(0);
        self.parts.d.next.p02 =
            self.first.val().get_bits::<18>(0).get_bits::<36>(0) * self.second.val().get_bits::<36>(36);
        self.parts.d.next.p21 =
            self.first.val().get_bits::<24>(36) * self.second.val().get_bits::<18>(18).get_bits::<24>(0);
        self.parts.d.next.p12 =
            self.first.val().get_bits::<18>(18).get_bits::<24>(0) * self.second.val().get_bits::<24>(36);
        self.parts.d.next.p22 = self.first.val().get_bits::<6>(36) * self.second.val().get_bits::<6>(36);
        self.parts.d.next.scales = self.scales.val();
        self.excess.next = 0.into();
        if self.first.val().get_bit(53) {
            self.excess.next = self.second.val().get_bits::<24>(0);
        }
        self.parts.d.next.excess = self.excess.val();
        self.shift.d.next = self.second.val().get_bits::<6>(48);
        if !self.scales.val() {
            self.shift.d.next = 22.into();
            if self.second.val().get_bit(53) {
                self.parts.d.next.excess = self.excess.val() + self.first.val().get_bits::<24>(0);
            }
        }

        // The top third of a factor is its shift.
        self.part.next = self.parts.q.val();
        if self.parts.q.val().scales {
            self.part.next.p02 = 0.into();
            self.part.next.p12 = 0.into();
            self.part.next.p22 = 0.into();
        }
        self.left.d.next = (self.part.val().p00.get_bits::<60>(18)
            | (self.part.val().p11.get_bits::<60>(0) << 18)
            | (self.part.val().p22.get_bits::<60>(0) << 54))
            + (self.part.val().p01.get_bits::<60>(0) | (self.part.val().p12.get_bits::<60>(0) << 36));
        self.right.d.next = self.part.val().p10.get_bits::<60>(0)
            | ((self.part.val().p21 - self.part.val().excess).get_bits::<60>(0) << 36);
        self.middle.d.next = self.part.val().p20.get_bits::<37>(0) + self.part.val().p02.get_bits::<37>(0);
        self.rest.early.next.low = self.part.val().p00.get_bits::<18>(0);
        self.rest.early.next.shift = self.shift.q.val();

        self.most.d.next = self.left.q.val() + self.right.q.val();
        self.late_middle.d.next = self.middle.q.val();
        self.high.d.next = self.most.q.val() + (self.late_middle.q.val().get_bits::<60>(0) << 18);

        self.signs.next = 0.into();
        if self.high.q.val().get_bit(59) {
            self.signs.next = 0x1FFF_FFFF_FFFF_FFFF_u64.into();
        }
        self.top.next = self.high.q.val().get_bits::<61>(0);
        self.low.next = self.rest.late.val().low.get_bits::<61>(0);
        match self.rest.late.val().shift.get_bits::<3>(3).index() {
            0 => self.coarse.d.next = (self.top.val() << 18) | self.low.val(),
            1 => self.coarse.d.next = (self.top.val() << 10) | (self.low.val() >> 8),
            2 => self.coarse.d.next = (self.top.val() << 2) | (self.low.val() >> 16),
            3 => self.coarse.d.next = (self.top.val() >> 6) | (self.signs.val() << 54),
            4 => self.coarse.d.next = (self.top.val() >> 14) | (self.signs.val() << 46),
            5 => self.coarse.d.next = (self.top.val() >> 22) | (self.signs.val() << 38),
            6 => self.coarse.d.next = (self.top.val() >> 30) | (self.signs.val() << 30),
            _ => self.coarse.d.next = (self.top.val() >> 38) | (self.signs.val() << 22),
        }
        self.fine.d.next = self.rest.late.val().shift.get_bits::<3>(0);
        self.shifted.d.next = (self.coarse.q.val() >> self.fine.q.val()).get_bits::<54>(0);
        self.product.next = self.shifted.q.val();
    }
}
