use super::Plan;
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::Cause;
use crate::qp::context::RateContext;
use crate::registers::Parameters;

record! {
    struct Work {
        context: RateContext,
        plan: Plan,
        step_kbps: U<29>,
        raised_kbps: U<30>,
        to_line_rate: bool,
        first_cut: bool,
        /// The rate's top 11 and low 18 bits, each times the share that a cut keeps.
        high_product: U<29>,
        low_product: U<36>,
        cut_kbps: U<29>,
        to_least_rate: bool,
        mean_kbps: U<29>,
    }
}

logic_block! {
    /// Cuts or raises the current and the target rate. Both round to the nearest kb/s.
    pub struct Rates() {
        pub clock: Signal<In, Clock>,
        pub parameters: Signal<In, Parameters>,
        /// Clock 4.
        pub old: Signal<In, RateContext>,
        /// Clock 8.
        pub plan: Signal<In, Plan>,
        /// Clock 9.
        pub kept: Signal<In, U<18>>,
        /// Clock 13.
        pub coming_cause: Signal<Out, Cause>,
        /// Clock 14, as is `cause`.
        pub new: Signal<Out, RateContext>,
        pub cause: Signal<Out, Cause>,
        waiting: Delay<RateContext> = Delay::new(4),
        stepped: DFF<Work>,
        raised: DFF<Work>,
        multiplied: DFF<Work>,
        summed: DFF<Work>,
        averaged: DFF<Work>,
        finished: DFF<Work>,
        first_cut_set: DFF<bool>,
        /// `kept`, once for each multiplier, since those may lie far apart.
        kept_for_low: DFF<U<18>>,
        kept_for_high: DFF<U<18>>,
    }
}

impl Logic for Rates {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, stepped, first_cut_set, kept_for_low, kept_for_high);
        clock!(self, clock, waiting, raised, multiplied, summed, averaged, finished);
        self.first_cut_set.d.next = self.parameters.val().first_cut_rate_kbps.any();
        self.waiting.early.next = self.old.val();

        self.stepped.d.next.context = self.waiting.late.val();
        self.stepped.d.next.plan = self.plan.val();
        self.stepped.d.next.first_cut = self.first_cut_set.q.val() && !self.waiting.late.val().cut_before;
        self.stepped.d.next.context.cut_before =
            !self.plan.val().fresh && (self.waiting.late.val().cut_before || self.plan.val().cut);
        if self.plan.val().clamp {
            self.stepped.d.next.context.target_kbps = self.waiting.late.val().rate_kbps;
        }
        match self.plan.val().cause {
            Cause::Additive => self.stepped.d.next.step_kbps = self.parameters.val().additive_step_kbps,
            Cause::Hyper => self.stepped.d.next.step_kbps = self.parameters.val().hyper_step_kbps,
            _ => self.stepped.d.next.step_kbps = 0.into(),
        }

        self.raised.d.next = self.stepped.q.val();
        self.raised.d.next.raised_kbps = self.stepped.q.val().context.target_kbps.get_bits::<30>(0)
            + self.stepped.q.val().step_kbps.get_bits::<30>(0);

        self.kept_for_low.d.next = self.kept.val();
        // The enable only keeps synthesis from merging the two copies.
        if self.stepped.q.val().plan.cut {
            self.kept_for_high.d.next = self.kept.val();
        }

        self.multiplied.d.next = self.raised.q.val();
        self.multiplied.d.next.to_line_rate = self.raised.q.val().plan.fresh
            || (self.raised.q.val().plan.increase
                && self.raised.q.val().raised_kbps > self.parameters.val().line_rate_kbps.get_bits::<30>(0));
        self.multiplied.d.next.high_product = self.raised.q.val().context.rate_kbps.get_bits::<29>(18)
            * self.kept_for_high.q.val().get_bits::<29>(0);
        self.multiplied.d.next.low_product =
            self.raised.q.val().context.rate_kbps.get_bits::<18>(0).get_bits::<36>(0)
                * self.kept_for_low.q.val().get_bits::<36>(0);

        self.summed.d.next = self.multiplied.q.val();
        self.summed.d.next.context.target_kbps = self.multiplied.q.val().raised_kbps.get_bits::<29>(0);
        if self.multiplied.q.val().to_line_rate {
            self.summed.d.next.context.target_kbps = self.parameters.val().line_rate_kbps;
        }
        // A one below the high product turns the low product's half bit into a carry.
        self.summed.d.next.cut_kbps = (((self.multiplied.q.val().high_product.get_bits::<30>(0) << 1) | 1)
            + self.multiplied.q.val().low_product.get_bits::<30>(17))
        .get_bits::<29>(1);
        if self.multiplied.q.val().first_cut {
            self.summed.d.next.cut_kbps = self.parameters.val().first_cut_rate_kbps;
        }

        self.averaged.d.next = self.summed.q.val();
        self.averaged.d.next.to_least_rate =
            self.summed.q.val().cut_kbps < self.parameters.val().min_rate_kbps;
        // A one below each operand adds the half that rounds the mean.
        self.averaged.d.next.mean_kbps = (((self.summed.q.val().context.target_kbps.get_bits::<31>(0) << 1)
            | 1)
            + ((self.summed.q.val().context.rate_kbps.get_bits::<31>(0) << 1) | 1))
            .get_bits::<29>(2);
        if self.summed.q.val().plan.fresh {
            self.averaged.d.next.context.rate_kbps = self.summed.q.val().context.target_kbps;
        }

        self.coming_cause.next = self.averaged.q.val().plan.cause;
        self.finished.d.next = self.averaged.q.val();
        if self.averaged.q.val().plan.cut {
            self.finished.d.next.context.rate_kbps = self.averaged.q.val().cut_kbps;
            if self.averaged.q.val().to_least_rate {
                self.finished.d.next.context.rate_kbps = self.parameters.val().min_rate_kbps;
            }
        } else if self.averaged.q.val().plan.increase {
            self.finished.d.next.context.rate_kbps = self.averaged.q.val().mean_kbps;
        }
        self.new.next = self.finished.q.val().context;
        self.cause.next = self.finished.q.val().plan.cause;
    }
}
