//! Turns bytes sent into time owed, and gives a QP its permit when that is paid.

use crate::algorithm::port::Update;
use crate::constants::{DEBT_LIMIT_NS, EXPRESS_NS};
use crate::hdl::*;
use crate::ports::{Due, QpState};
use crate::qp::context::PacerContext;

// The bit numbers below stand for these limits.
const _: () = assert!(DEBT_LIMIT_NS == 1 << 29 && EXPRESS_NS == 1 << 13);

record! {
    struct Work {
        context: PacerContext,
        now_ns: U<32>,
        /// `now_ns` less the release time.
        age_ns: U<32>,
        rate_kbps: U<29>,
        /// The rate is its 12-bit mantissa shifted left by 1 + 4 × this.
        exponent: U<3>,
        in_debt: bool,
        debt_full: bool,
        past_credit: bool,
        sent: bool,
        fresh: bool,
        active: bool,
        bytes: U<20>,
        /// In turn: the mantissa, its reciprocal, the product with the bytes, and their duration.
        value: U<38>,
        high_product: U<20>,
    }
}

/// Rounding the mantissa up makes a duration at most 0.4% short, so line rate is never held back.
fn reciprocal(mantissa: u64) -> U<18> {
    (64_000_000 / (mantissa.max(255) + 1)).into()
}

logic_block! {
    /// The pacer's share of a pass. It charges at the rate that the pass found.
    ///
    /// Debt is kept as a time, so a new rate applies from the next report on. A QP that is late
    /// or was idle may make up for at most `credit_ns`.
    pub struct Pacer() {
        pub clock: Signal<In, Clock>,
        pub credit_ns: Signal<In, U<20>>,
        /// Clock 4, as are the next two.
        pub now_ns: Signal<In, U<32>>,
        pub rate_kbps: Signal<In, U<29>>,
        pub old: Signal<In, PacerContext>,
        /// Clock 7.
        pub visit: Signal<In, Update>,
        /// Clock 13.
        pub coming_permit: Signal<Out, bool>,
        /// Clock 14, as are the next two.
        pub new: Signal<Out, PacerContext>,
        pub due: Signal<Out, Due>,
        /// A report has begun a wait that is shorter than `EXPRESS_NS`.
        pub short_wait: Signal<Out, bool>,
        reciprocals: Rom<U<18>> = Rom::new(12, reciprocal),
        ranged: DFF<Work>,
        normalised: DFF<Work>,
        fetching: DFF<Work>,
        inverted: DFF<Work>,
        /// Serves only the multiplier, and so can sit next to it.
        operands: DFF<Work>,
        multiplied: DFF<Work>,
        summed: DFF<Work>,
        scaled: DFF<Work>,
        charged: DFF<Work>,
        settled: DFF<PacerContext>,
        short: DFF<bool>,
        credit: DFF<U<20>>,
        once: Signal<Local, U<20>>,
        twice: Signal<Local, U<20>>,
        age_ns: Signal<Local, U<32>>,
        earliest_ns: DFF<U<32>>,
    }
}

impl Logic for Pacer {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, ranged, settled, short, credit, earliest_ns);
        clock!(
            self,
            clock,
            reciprocals,
            normalised,
            fetching,
            inverted,
            operands,
            multiplied,
            summed,
            scaled,
            charged
        );
        self.ranged.d.next.context = self.old.val();
        self.ranged.d.next.now_ns = self.now_ns.val();
        self.ranged.d.next.age_ns = self.now_ns.val() - self.old.val().release.get_bits::<32>(8);
        self.ranged.d.next.rate_kbps = self.rate_kbps.val();
        if self.rate_kbps.val().get_bits::<4>(25).any() {
            self.ranged.d.next.exponent = 4.into();
        } else if self.rate_kbps.val().get_bits::<4>(21).any() {
            self.ranged.d.next.exponent = 3.into();
        } else if self.rate_kbps.val().get_bits::<4>(17).any() {
            self.ranged.d.next.exponent = 2.into();
        } else {
            self.ranged.d.next.exponent = self.rate_kbps.val().get_bits::<4>(13).any().into();
        }

        self.normalised.d.next = self.ranged.q.val();
        match self.ranged.q.val().exponent.index() {
            0 => self.normalised.d.next.value = self.ranged.q.val().rate_kbps.get_bits::<38>(1),
            1 => self.normalised.d.next.value = self.ranged.q.val().rate_kbps.get_bits::<38>(5),
            2 => self.normalised.d.next.value = self.ranged.q.val().rate_kbps.get_bits::<38>(9),
            3 => self.normalised.d.next.value = self.ranged.q.val().rate_kbps.get_bits::<38>(13),
            _ => self.normalised.d.next.value = self.ranged.q.val().rate_kbps.get_bits::<38>(17),
        }
        // Only a waiting QP can have its release ahead; any other age is past, however large.
        self.normalised.d.next.in_debt =
            self.ranged.q.val().context.waiting && self.ranged.q.val().age_ns.get_bit(31);
        self.normalised.d.next.debt_full = !self.ranged.q.val().age_ns.get_bits::<2>(29).all();
        self.normalised.d.next.past_credit = self.ranged.q.val().age_ns.get_bits::<12>(20).any()
            || self.ranged.q.val().age_ns.get_bits::<20>(0) > self.credit_ns.val();

        self.reciprocals.read_address.next = self.normalised.q.val().value.get_bits::<24>(0);
        self.fetching.d.next = self.normalised.q.val();

        self.inverted.d.next = self.fetching.q.val();
        self.inverted.d.next.value = self.reciprocals.read_data.val().get_bits::<38>(0);
        self.inverted.d.next.sent = self.visit.val().sent;
        self.inverted.d.next.fresh = self.visit.val().fresh;
        self.inverted.d.next.active = self.visit.val().state == QpState::Active;
        self.inverted.d.next.bytes = self.visit.val().bytes;
        if !self.visit.val().sent || (self.fetching.q.val().in_debt && self.fetching.q.val().debt_full) {
            self.inverted.d.next.bytes = 0.into();
        }
        self.operands.d.next = self.inverted.q.val();
        // The top two bits of the bytes are not worth a multiplier.
        self.once.next = 0.into();
        self.twice.next = 0.into();
        if self.inverted.q.val().bytes.get_bit(18) {
            self.once.next = self.inverted.q.val().value.get_bits::<20>(0);
        }
        if self.inverted.q.val().bytes.get_bit(19) {
            self.twice.next = self.inverted.q.val().value.get_bits::<20>(0) << 1;
        }
        self.operands.d.next.high_product = self.once.val() + self.twice.val();
        self.credit.d.next = self.credit_ns.val();
        if self.inverted.q.val().fresh {
            self.credit.d.next = 0.into();
        }

        self.multiplied.d.next = self.operands.q.val();
        self.multiplied.d.next.value = self.operands.q.val().bytes.get_bits::<18>(0).get_bits::<38>(0)
            * self.operands.q.val().value.get_bits::<18>(0).get_bits::<38>(0);
        self.multiplied.d.next.high_product = self.operands.q.val().high_product;
        self.multiplied.d.next.past_credit = self.operands.q.val().fresh
            || (self.operands.q.val().sent
                && self.operands.q.val().past_credit
                && !self.operands.q.val().in_debt);
        self.earliest_ns.d.next = self.operands.q.val().now_ns - self.credit.q.val().get_bits::<32>(0);

        self.summed.d.next = self.multiplied.q.val();
        self.summed.d.next.value =
            self.multiplied.q.val().value + (self.multiplied.q.val().high_product.get_bits::<38>(0) << 18);
        if self.multiplied.q.val().past_credit {
            self.summed.d.next.context.release = self.earliest_ns.q.val().get_bits::<40>(0) << 8;
        }
        self.summed.d.next.context.waiting = self.multiplied.q.val().active
            && !self.multiplied.q.val().fresh
            && (self.multiplied.q.val().context.waiting || self.multiplied.q.val().sent);

        self.scaled.d.next = self.summed.q.val();
        match self.summed.q.val().exponent.index() {
            0 => self.scaled.d.next.value = self.summed.q.val().value << 4,
            1 => self.scaled.d.next.value = self.summed.q.val().value,
            2 => self.scaled.d.next.value = self.summed.q.val().value >> 4,
            3 => self.scaled.d.next.value = self.summed.q.val().value >> 8,
            _ => self.scaled.d.next.value = self.summed.q.val().value >> 12,
        }
        if (self.summed.q.val().exponent == 0 && self.summed.q.val().value.get_bits::<5>(33).any())
            || (self.summed.q.val().exponent == 1 && self.summed.q.val().value.get_bit(37))
        {
            self.scaled.d.next.value = 0x1F_FFFF_FFFF_u64.into();
        }

        self.charged.d.next = self.scaled.q.val();
        self.charged.d.next.context.release = self.scaled.q.val().context.release
            + self.scaled.q.val().value.get_bits::<37>(0).get_bits::<40>(0);

        self.age_ns.next =
            self.charged.q.val().now_ns - self.charged.q.val().context.release.get_bits::<32>(8);

        self.coming_permit.next = (self.charged.q.val().context.waiting && !self.age_ns.val().get_bit(31))
            || (self.charged.q.val().fresh && self.charged.q.val().active);
        self.settled.d.next = self.charged.q.val().context;
        self.settled.d.next.waiting = self.charged.q.val().context.waiting && self.age_ns.val().get_bit(31);
        self.short.d.next = self.charged.q.val().sent && self.age_ns.val().get_bits::<19>(13).all();

        self.new.next = self.settled.q.val();
        self.due.next.valid = self.settled.q.val().waiting;
        self.due.next.ns = self.settled.q.val().release.get_bits::<32>(8);
        self.short_wait.next = self.short.q.val();
    }
}
