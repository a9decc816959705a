use super::planner::Plan;
use super::rates::Ceiling;
use crate::algorithm::port::Update;
use crate::common::Delay;
use crate::constants::{HINT_FADING_STAGE, HINT_MAX_EXPONENT, HINT_WAIT_BITS, HINTED_PERIOD_BITS};
use crate::hdl::*;
use crate::ports::Cause;
use crate::qp::context::RecoveryContext;
use crate::types::{HINT_MANTISSA_BITS, HINT_WAIT_AT, Hint, RATE_BITS, Rate};

/// The bits of the timer's period.
pub const PERIOD_BITS: usize = 27;

record! {
    struct Waits {
        /// The codes in the pass's hint, and in the context.
        given: U<4>,
        old: U<4>,
        fades: bool,
    }

    struct Pacing {
        hinted: bool,
        waits: bool,
        code: U<4>,
    }
}

logic_block! {
    /// What a rate hint changes in a pass: the ceiling on both rates, and the period of the timer.
    ///
    /// A hinted QP's timer waits at least as long as a few packets take at its target rate, so that marks can answer each
    /// step. Except in the fast recovery from a hint, it also waits as long as the receiver needs for a round of CNPs.
    /// One pass a clock. It never stalls, and needs no reset.
    pub struct Hints() {
        pub clock: Signal<In, Clock>,
        pub enabled: Signal<In, bool>,
        /// Clock 4.
        pub old_rate_kbps: Signal<In, Rate>,
        /// Clock 7, as is `old`.
        pub update: Signal<In, Update>,
        pub old: Signal<In, RecoveryContext>,
        /// Clock 8: if the pass has a CNP, that has a hint to follow.
        pub has_hint: Signal<Out, bool>,
        /// Clock 9.
        pub plan: Signal<In, Plan>,
        /// Clock 10.
        pub ceiling: Signal<Out, Ceiling>,
        /// Clock 10: a first hint is not below the target. Pacing such a QP would only slow its recovery.
        pub stays_plain: Signal<Out, bool>,
        /// Clock 11: the target rate with its step and its ceiling.
        pub target_kbps: Signal<In, Rate>,
        /// Clock 12: ones up to the least period, or 0.
        pub min_period_ns: Signal<Out, U<PERIOD_BITS>>,
        /// Clock 14.
        pub new_wait: Signal<Out, U<4>>,
        /// Clock 8: the mantissa is shifted by the low bits of the exponent.
        hint: DFF<Hint>,
        shifted: DFF<U<{ HINT_MANTISSA_BITS + 3 }>>,
        is_valid: DFF<bool>,
        /// Clock 9.
        share_kbps: DFF<Rate>,
        old_rate: Delay<Rate> = Delay::new(5),
        old_target: Delay<Rate> = Delay::new(2),
        waits: Delay<Waits> = Delay::new(2),
        /// Clock 10.
        compared: DFF<Ceiling>,
        first_hint: DFF<bool>,
        planned: DFF<Pacing>,
        /// Clocks 11, 12 and 14.
        pacing: DFF<Pacing>,
        period_ns: DFF<U<PERIOD_BITS>>,
        finished: Delay<U<4>> = Delay::new(3),
        own_period_ns: Signal<Local, U<PERIOD_BITS>>,
    }
}

impl Logic for Hints {
    #[hdl_gen]
    fn update(&mut self) {
        let hint = self.update.val().hint;
        let old = self.old.val();
        let mantissa = hint.get_bits::<HINT_MANTISSA_BITS>(0);
        self.hint.d.next = hint;
        self.shifted.d.next =
            mantissa.get_bits::<{ HINT_MANTISSA_BITS + 3 }>(0) << hint.get_bits::<2>(HINT_MANTISSA_BITS);
        self.is_valid.d.next = self.enabled.val()
            && mantissa.any()
            && hint.get_bits::<5>(HINT_MANTISSA_BITS) <= HINT_MAX_EXPONENT;
        self.has_hint.next = self.is_valid.q.val();
        self.old_rate.early.next = self.old_rate_kbps.val();
        self.old_target.early.next = old.target_kbps;
        self.waits.early.next = Waits {
            given: hint.get_bits::<4>(HINT_WAIT_AT),
            old: old.hinted_wait,
            fades: old.counters.timer_stage >= HINT_FADING_STAGE && old.hinted_wait.any(),
        };

        let nibbles = self.hint.q.val().get_bits::<3>(HINT_MANTISSA_BITS + 2).get_bits::<5>(0);
        self.share_kbps.d.next = self.shifted.q.val().get_bits::<RATE_BITS>(0) << (nibbles << 2);

        let plan = self.plan.val();
        let waits = self.waits.late.val();
        let share_kbps = self.share_kbps.q.val();
        self.compared.d.next = Ceiling {
            kbps: share_kbps,
            lowers_rate: plan.hint && self.old_rate.late.val() > share_kbps,
            lowers_target: plan.hint && self.old_target.late.val() > share_kbps,
        };
        self.ceiling.next = self.compared.q.val();
        self.first_hint.d.next = plan.first_hint;
        self.planned.d.next = Pacing {
            hinted: plan.flags.hinted,
            waits: !plan.flags.after_hint || plan.cause == Cause::Additive || plan.cause == Cause::Hyper,
            code: if plan.fresh {
                0.into()
            } else if plan.hint {
                waits.given
            } else {
                waits.old - (plan.timer_step && plan.increase && waits.fades)
            },
        };

        let stays_plain = self.first_hint.q.val() && !self.compared.q.val().lowers_target;
        self.stays_plain.next = stays_plain;
        self.pacing.d.next = self.planned.q.val();
        self.pacing.d.next.hinted = self.planned.q.val().hinted && !stays_plain;

        // Each higher bit of the rate halves the period.
        let pacing = self.pacing.q.val();
        self.own_period_ns.next = 0.into();
        for bit in 0..PERIOD_BITS {
            let is_slower = !self
                .target_kbps
                .val()
                .get_bits::<64>(0)
                .get_bits::<RATE_BITS>(HINTED_PERIOD_BITS as usize - bit)
                .any();
            self.own_period_ns.next = self.own_period_ns.val().replace_bit(bit, is_slower);
        }
        let round_ns = !(U::<PERIOD_BITS>::from(U::<PERIOD_BITS>::MAX) << HINT_WAIT_BITS << pacing.code);
        self.period_ns.d.next = if !pacing.hinted {
            0.into()
        } else if pacing.waits {
            self.own_period_ns.val() | round_ns
        } else {
            self.own_period_ns.val()
        };
        self.min_period_ns.next = self.period_ns.q.val();
        self.finished.early.next = pacing.code;
        self.new_wait.next = self.finished.late.val();
    }
}
