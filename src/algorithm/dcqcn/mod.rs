//! The DCQCN algorithm: a context and an update go in, and the next context comes out.

mod alpha;
mod decay_table;
mod rates;
mod timers;

use super::port::{FromAlgorithm, ToAlgorithm};
use crate::hdl::*;
use crate::ports::Cause;
use crate::registers::Parameters;
use alpha::Alpha;
use decay_table::DecayTable;
use rates::Rates;
use timers::Timers;

record! {
    /// What a pass does, once the timers and the visit are both known.
    pub struct Plan {
        cause: Cause,
        fresh: bool,
        frozen: bool,
        cnp: bool,
        cut: bool,
        /// The cut sets the target to the current rate.
        clamp: bool,
        increase: bool,
        timer_step: bool,
    }
}

logic_block! {
    /// One pass a clock, each with at most one cut or increase. It never stalls.
    pub struct Dcqcn() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub pass_in: Signal<In, ToAlgorithm>,
        pub pass_out: Signal<Out, FromAlgorithm>,
        timers: Timers = Timers::new(),
        decay: DecayTable = DecayTable::new(),
        alpha: Alpha = Alpha::new(),
        rates: Rates = Rates::new(),
    }
}

impl Logic for Dcqcn {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, timers, decay, alpha, rates);
        self.timers.parameters.next = self.parameters.val();
        self.timers.now_ns.next = self.pass_in.val().now.ns;
        self.timers.old.next = self.pass_in.val().old.timers;
        self.timers.rate_kbps.next = self.pass_in.val().old.rates.rate_kbps;
        self.timers.alpha.next = self.pass_in.val().old.alpha.value;
        self.timers.visit.next = self.pass_in.val().update;

        self.decay.clear.next = self.clear.val();
        self.decay.gain.next = self.parameters.val().alpha_gain;
        self.decay.period_ns.next = self.parameters.val().alpha_period_ns;
        self.decay.periods.next = self.alpha.periods.val();
        self.pass_out.next.periods_per_ns = self.decay.periods_per_ns.val();
        self.pass_out.next.preparing = self.decay.filling.val();

        self.alpha.parameters.next = self.parameters.val();
        self.alpha.phase.next = self.pass_in.val().now.phase;
        self.alpha.old.next = self.pass_in.val().old.alpha;
        self.alpha.running.next = self.pass_in.val().old.timers.running;
        self.alpha.factors.next = self.decay.factors.val();
        self.alpha.plan.next = self.timers.plan.val();

        self.rates.parameters.next = self.parameters.val();
        self.rates.old.next = self.pass_in.val().old.rates;
        self.rates.plan.next = self.timers.plan.val();
        self.rates.kept.next = self.alpha.kept.val();

        self.pass_out.next.old_rate_kbps = self.pass_in.val().old.rates.rate_kbps;
        self.pass_out.next.coming_cause = self.rates.coming_cause.val();
        // DCQCN has no window, and no work but its passes.
        self.pass_out.next.permit = self.pass_in.val().debt_paid;
        self.pass_out.next.wake.valid = false;
        self.pass_out.next.wake.row = 0.into();
        self.pass_out.next.needs_gap = false;
        self.pass_out.next.cause = self.rates.cause.val();
        self.pass_out.next.new.rates = self.rates.new.val();
        self.pass_out.next.new.alpha = self.alpha.new.val();
        self.pass_out.next.new.timers = self.timers.new.val();
        self.pass_out.next.rate_kbps = self.rates.new.val().rate_kbps;
        self.pass_out.next.target_kbps = self.rates.new.val().target_kbps;
        self.pass_out.next.alpha = self.alpha.current.val();
        self.pass_out.next.due = self.timers.due.val();
        self.pass_out.next.again = self.timers.again.val();
    }
}
