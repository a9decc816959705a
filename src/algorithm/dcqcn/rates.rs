use super::planner::Plan;
use crate::common::Delay;
use crate::constants::HINTED_STEP_SHIFT;
use crate::hdl::*;
use crate::ports::Cause;
use crate::registers::Parameters;
use crate::types::{NARROW_RATE_BITS, NarrowRate, RATE_BITS, Rate};

/// The bits of the rate that the low multiplier takes, and the fraction bits of `kept`.
const LIMB: usize = 18;
/// Set when `cut_floor` is 1. A cut then keeps the whole rate, which `kept` cannot express.
const WHOLE_BIT: usize = 10;

record! {
    /// The share that a rate hint gives, and whether each rate is above it.
    pub struct Ceiling {
        kbps: Rate,
        lowers_rate: bool,
        lowers_target: bool,
    }

    struct Raised {
        plan: Plan,
        /// The target with its step, if the pass is an increase.
        target_kbps: U<32>,
    }

    struct Multiplied {
        plan: Plan,
        rate_kbps: Rate,
        target_kbps: Rate,
        above_line_rate: bool,
        /// The rate is the ceiling, and is cut no further.
        at_ceiling: bool,
        /// The rate's two limbs, each times the share that a cut keeps.
        high_product: Rate,
        low_product: U<36>,
    }

    struct Cut {
        plan: Plan,
        /// After the cut, if there is one, but not yet limited.
        rate_kbps: Rate,
        target_kbps: Rate,
        /// The least target whose mean with the rate reaches the maximum rate: 2 max − Rc − 1. It may be negative.
        releasing_target_kbps: U<33>,
        was_min_rate: bool,
        at_ceiling: bool,
    }

    struct Averaged {
        cause: Cause,
        changes: bool,
        rate_kbps: Rate,
        target_kbps: Rate,
        /// The rate gives way to one of these parameters.
        to_min_rate: bool,
        to_max_rate: bool,
        to_line_rate: bool,
        /// The target becomes the new rate.
        sets_both: bool,
    }

    struct Finished {
        cause: Cause,
        changes: bool,
        rate_kbps: Rate,
        target_kbps: Rate,
        narrow_rate_kbps: NarrowRate,
        narrow_target_kbps: NarrowRate,
    }
}

logic_block! {
    /// Cuts or raises the current rate Rc and the target Rt. Both round to the nearest kb/s.
    ///
    /// A cut multiplies Rc by `kept`, within the minimum and the maximum rate; a maximum of 0 is none. With the plan's
    /// `clamp`, Rt becomes the old Rc, and with `first_cut` both become the first-cut rate. An increase adds its step to
    /// Rt, up to the line rate, and takes Rc half way there. If that reaches the maximum rate, both return to the line
    /// rate, where they also start. A rate above a hint's ceiling goes straight to it, and a hinted QP's step is a share of Rt.
    ///
    /// One pass a clock, whose clocks count from the event at the core's port. It never stalls, and needs no reset.
    pub struct Rates() {
        pub clock: Signal<In, Clock>,
        pub parameters: Signal<In, Parameters>,
        /// Clock 4.
        pub old_rate_kbps: Signal<In, Rate>,
        /// Clock 7.
        pub old_target_kbps: Signal<In, Rate>,
        /// Clock 8, as is `is_hinted`: the kind of the pass's increase, or `None`.
        pub increase: Signal<In, Cause>,
        pub is_hinted: Signal<In, bool>,
        /// Clock 9.
        pub plan: Signal<In, Plan>,
        /// Clock 9: the share of Rc that a cut keeps, with 18 fraction bits.
        pub kept: Signal<In, U<18>>,
        /// Clock 10.
        pub ceiling: Signal<In, Ceiling>,
        /// Clock 11: the target with its step and its ceiling.
        pub coming_target_kbps: Signal<Out, Rate>,
        /// Clock 13: `cause`, a clock early.
        pub coming_cause: Signal<Out, Cause>,
        /// Clock 14, as are the outputs below.
        pub cause: Signal<Out, Cause>,
        pub rate_kbps: Signal<Out, Rate>,
        pub target_kbps: Signal<Out, Rate>,
        /// The same two, stopping at the most that `NARROW_RATE_BITS` hold.
        pub narrow_rate_kbps: Signal<Out, NarrowRate>,
        pub narrow_target_kbps: Signal<Out, NarrowRate>,
        /// The pass was an increase, or a cut from any rate but the minimum.
        pub changed: Signal<Out, bool>,
        has_max_rate: DFF<bool>,
        /// Clocks 8 and 9.
        fetched_target: DFF<Rate>,
        old_target: DFF<Rate>,
        step_kbps: DFF<Rate>,
        /// Clock 10. Each multiplier has a copy of `kept`, since they may lie far apart.
        old_rate: Delay<Rate> = Delay::new(6),
        kept_for_low: DFF<U<18>>,
        kept_for_high: DFF<U<18>>,
        raised: DFF<Raised>,
        /// Clocks 11 to 14.
        multiplied: DFF<Multiplied>,
        cut: DFF<Cut>,
        averaged: DFF<Averaged>,
        finished: DFF<Finished>,
    }
}

impl Logic for Rates {
    #[hdl_gen]
    fn update(&mut self) {
        let parameters = self.parameters.val();
        self.has_max_rate.d.next = parameters.max_rate_kbps.any();
        self.old_rate.early.next = self.old_rate_kbps.val();
        self.fetched_target.d.next = self.old_target_kbps.val();
        self.old_target.d.next = self.fetched_target.q.val();
        let hinted_step_kbps = self.fetched_target.q.val() >> HINTED_STEP_SHIFT;
        let is_hinted = self.is_hinted.val();
        self.step_kbps.d.next = match self.increase.val() {
            Cause::Additive => {
                if is_hinted {
                    hinted_step_kbps
                } else {
                    parameters.additive_step_kbps
                }
            }
            Cause::Hyper => {
                if is_hinted {
                    hinted_step_kbps
                } else {
                    parameters.hyper_step_kbps
                }
            }
            _ => 0.into(),
        };

        self.raised.d.next = Raised {
            plan: self.plan.val(),
            target_kbps: self.old_target.q.val().get_bits::<32>(0) + self.step_kbps.q.val().get_bits::<32>(0),
        };
        self.kept_for_low.d.next = self.kept.val();
        // The enable only keeps synthesis from merging the two copies.
        if self.plan.val().cut {
            self.kept_for_high.d.next = self.kept.val();
        }

        let raised = self.raised.q.val();
        let old_rate_kbps = self.old_rate.late.val();
        let ceiling = self.ceiling.val();
        self.multiplied.d.next = Multiplied {
            plan: raised.plan,
            rate_kbps: if ceiling.lowers_rate { ceiling.kbps } else { old_rate_kbps },
            target_kbps: if ceiling.lowers_target {
                ceiling.kbps
            } else {
                raised.target_kbps.get_bits::<RATE_BITS>(0)
            },
            at_ceiling: ceiling.lowers_rate,
            above_line_rate: raised.target_kbps > parameters.line_rate_kbps.get_bits::<32>(0),
            high_product: old_rate_kbps.get_bits::<RATE_BITS>(LIMB)
                * self.kept_for_high.q.val().get_bits::<RATE_BITS>(0),
            low_product: old_rate_kbps.get_bits::<LIMB>(0).get_bits::<36>(0)
                * self.kept_for_low.q.val().get_bits::<36>(0),
        };

        let multiplied = self.multiplied.q.val();
        self.coming_target_kbps.next = multiplied.target_kbps;
        // A one below the high product turns the low product's half bit into a carry.
        let twice_product_kbps = ((multiplied.high_product.get_bits::<32>(0) << 1) | 1)
            + multiplied.low_product.get_bits::<32>(LIMB - 1);
        self.cut.d.next = Cut {
            plan: multiplied.plan,
            rate_kbps: if multiplied.plan.first_cut {
                parameters.first_cut_rate_kbps
            } else if multiplied.plan.cut
                && !multiplied.at_ceiling
                && !parameters.cut_floor.get_bit(WHOLE_BIT)
            {
                twice_product_kbps.get_bits::<RATE_BITS>(1)
            } else {
                multiplied.rate_kbps
            },
            target_kbps: if multiplied.plan.increase && multiplied.above_line_rate {
                parameters.line_rate_kbps
            } else if multiplied.plan.clamp {
                multiplied.rate_kbps
            } else {
                multiplied.target_kbps
            },
            releasing_target_kbps: (parameters.max_rate_kbps.get_bits::<33>(0) << 1)
                + !multiplied.rate_kbps.get_bits::<33>(0),
            was_min_rate: multiplied.rate_kbps == parameters.min_rate_kbps && !multiplied.at_ceiling,
            at_ceiling: multiplied.at_ceiling,
        };

        let cut = self.cut.q.val();
        // A one below each operand adds the half that rounds the mean.
        let sum_kbps =
            ((cut.target_kbps.get_bits::<33>(0) << 1) | 1) + ((cut.rate_kbps.get_bits::<33>(0) << 1) | 1);
        let reaches_max_rate = cut.releasing_target_kbps.get_bit(32)
            || cut.target_kbps.get_bits::<32>(0) >= cut.releasing_target_kbps.get_bits::<32>(0);
        let to_line_rate =
            cut.plan.fresh || (cut.plan.increase && self.has_max_rate.q.val() && reaches_max_rate);
        let to_min_rate = cut.plan.cut && cut.rate_kbps < parameters.min_rate_kbps;
        self.averaged.d.next = Averaged {
            cause: cut.plan.cause,
            changes: cut.plan.increase || (cut.plan.cut && !cut.was_min_rate),
            rate_kbps: if cut.plan.increase { sum_kbps.get_bits::<RATE_BITS>(2) } else { cut.rate_kbps },
            target_kbps: cut.target_kbps,
            to_min_rate,
            to_max_rate: cut.plan.cut
                && self.has_max_rate.q.val()
                && cut.rate_kbps > parameters.max_rate_kbps,
            to_line_rate,
            sets_both: to_line_rate || cut.plan.first_cut || (cut.at_ceiling && to_min_rate),
        };

        let averaged = self.averaged.q.val();
        let rate_kbps = if averaged.to_line_rate {
            parameters.line_rate_kbps
        } else if averaged.to_min_rate {
            parameters.min_rate_kbps
        } else if averaged.to_max_rate {
            parameters.max_rate_kbps
        } else {
            averaged.rate_kbps
        };
        let target_kbps = if averaged.sets_both { rate_kbps } else { averaged.target_kbps };
        self.coming_cause.next = averaged.cause;
        self.finished.d.next = Finished {
            cause: averaged.cause,
            changes: averaged.changes,
            rate_kbps,
            target_kbps,
            narrow_rate_kbps: if rate_kbps.get_bits::<2>(NARROW_RATE_BITS).any() {
                NarrowRate::MAX.into()
            } else {
                rate_kbps.get_bits::<NARROW_RATE_BITS>(0)
            },
            narrow_target_kbps: if target_kbps.get_bits::<2>(NARROW_RATE_BITS).any() {
                NarrowRate::MAX.into()
            } else {
                target_kbps.get_bits::<NARROW_RATE_BITS>(0)
            },
        };

        let finished = self.finished.q.val();
        connect!(finished => self: cause, rate_kbps, target_kbps, narrow_rate_kbps, narrow_target_kbps);
        self.changed.next = finished.changes;
    }
}
