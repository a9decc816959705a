//! The DCQCN algorithm: a context and a visit go in, and the next context comes out.

mod alpha;
mod decay_table;
mod rates;
mod timers;

use crate::hdl::*;
use crate::ports::{Cause, Due};
use crate::rate::{Time, Visit};
use crate::registers::Parameters;
use alpha::{Alpha, AlphaContext};
use decay_table::DecayTable;
use rates::{RateContext, Rates};
use timers::{TimerContext, Timers};

record! {
    pub struct DcqcnContext {
        rates: RateContext,
        alpha: AlphaContext,
        timers: TimerContext,
    }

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
        pub periods_per_ns: Signal<Out, U<24>>,
        /// The decay table is being filled.
        pub preparing: Signal<Out, bool>,
        /// Clock 4, as is `old`.
        pub now: Signal<In, Time>,
        pub old: Signal<In, DcqcnContext>,
        /// Clock 7.
        pub visit: Signal<In, Visit>,
        /// Clock 13.
        pub coming_cause: Signal<Out, Cause>,
        /// Clock 14, as are the outputs below.
        pub new: Signal<Out, DcqcnContext>,
        pub cause: Signal<Out, Cause>,
        pub alpha_now: Signal<Out, U<18>>,
        pub due: Signal<Out, Due>,
        /// The byte counter is full, so the QP needs another pass.
        pub again: Signal<Out, bool>,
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
        self.timers.now_ns.next = self.now.val().ns;
        self.timers.old.next = self.old.val().timers;
        self.timers.rate_kbps.next = self.old.val().rates.rate_kbps;
        self.timers.alpha.next = self.old.val().alpha.value;
        self.timers.visit.next = self.visit.val();

        self.decay.clear.next = self.clear.val();
        self.decay.gain.next = self.parameters.val().alpha_gain;
        self.decay.period_ns.next = self.parameters.val().alpha_period_ns;
        self.decay.periods.next = self.alpha.periods.val();
        self.periods_per_ns.next = self.decay.periods_per_ns.val();
        self.preparing.next = self.decay.filling.val();

        self.alpha.parameters.next = self.parameters.val();
        self.alpha.phase.next = self.now.val().phase;
        self.alpha.old.next = self.old.val().alpha;
        self.alpha.running.next = self.old.val().timers.running;
        self.alpha.factors.next = self.decay.factors.val();
        self.alpha.plan.next = self.timers.plan.val();

        self.rates.parameters.next = self.parameters.val();
        self.rates.old.next = self.old.val().rates;
        self.rates.plan.next = self.timers.plan.val();
        self.rates.kept.next = self.alpha.kept.val();

        self.coming_cause.next = self.rates.coming_cause.val();
        self.cause.next = self.rates.cause.val();
        self.new.next.rates = self.rates.new.val();
        self.new.next.alpha = self.alpha.new.val();
        self.new.next.timers = self.timers.new.val();
        self.alpha_now.next = self.alpha.current.val();
        self.due.next = self.timers.due.val();
        self.again.next = self.timers.again.val();
    }
}
