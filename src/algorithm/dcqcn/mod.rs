//! The DCQCN algorithm: a context and an update go in, and the next context comes out.
//!
//! | clock | work |
//! |---|---|
//! | 4 to 9 | [`Alpha`] decays, and gives the share of the rate that a cut would keep |
//! | 7 to 9 | the [`Planner`] picks the one thing that the pass does |
//! | 9 to 14 | [`Rates`], [`Alpha`], [`Timers`] and [`Counters`] each carry out their part of that [`Plan`](planner::Plan) |
//! | 7 to 14 | in a build with rate hints, [`Hints`] gives those blocks a ceiling and a period |
//!
//! Ports name their clock in the pass, and so do the comments on pipeline registers.

mod alpha;
mod counters;
mod decay_table;
mod hints;
mod planner;
mod rates;
mod timers;

use super::port::{FromAlgorithm, ToAlgorithm};
use crate::hdl::*;
use crate::registers::Parameters;
use alpha::Alpha;
use counters::Counters;
use decay_table::DecayTable;
use hints::Hints;
use planner::Planner;
use rates::Rates;
use timers::Timers;

logic_block! {
    /// One pass a clock, each with at most one cut or increase. It never stalls.
    ///
    /// It keeps nothing for a QP. `clear` spoils the passes under way, and refills the decay table.
    pub struct Dcqcn(takes_hints: bool) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub pass_in: Signal<In, ToAlgorithm>,
        pub pass_out: Signal<Out, FromAlgorithm>,
        planner: Planner = Planner::new(takes_hints),
        timers: Timers = Timers::new(),
        counters: Counters = Counters::new(),
        decay: DecayTable = DecayTable::new(),
        alpha: Alpha = Alpha::new(),
        rates: Rates = Rates::new(),
        hints: Optional<Hints> = Optional::when(takes_hints, Hints::new),
    }
}

impl Logic for Dcqcn {
    #[hdl_gen]
    fn update(&mut self) {
        let pass = self.pass_in.val();
        connect!(self => self.planner, self.timers, self.counters, self.alpha, self.rates: parameters);
        connect!(self => self.timers, self.decay, self.alpha: clear);
        connect!(self.planner => self.timers, self.counters, self.alpha, self.rates, self.hints: plan);

        self.planner.old.next = pass.old.flags;
        self.planner.rate_kbps.next = pass.old.rate_kbps;
        self.planner.alpha.next = pass.old.alpha.value;
        self.planner.update.next = pass.update;
        connect!(self.timers => self.planner: timer_due, gate_due);
        connect!(self.counters => self.planner: progress);

        self.timers.now_ns.next = pass.now.ns;
        self.timers.late_ns.next = pass.late_ns;
        self.timers.old.next = pass.old.recovery.timers;
        self.counters.old.next = pass.old.recovery.counters;
        self.counters.update.next = pass.update;

        self.decay.gain.next = self.parameters.val().alpha_gain;
        self.decay.period_ns.next = self.parameters.val().alpha_period_ns;
        connect!(self.alpha => self.decay: periods);
        connect!(self.decay => self.alpha: factors);
        self.alpha.phase.next = pass.now.phase;
        self.alpha.old.next = pass.old.alpha;
        self.alpha.running.next = pass.old.flags.running;

        self.rates.old_rate_kbps.next = pass.old.rate_kbps;
        self.rates.old_target_kbps.next = pass.old.recovery.target_kbps;
        connect!(self.planner => self.rates: increase, is_hinted);
        connect!(self.alpha => self.rates: kept);

        self.hints.enabled.next = self.parameters.val().cnp_hint.any();
        self.hints.old_rate_kbps.next = pass.old.rate_kbps;
        self.hints.update.next = pass.update;
        self.hints.old.next = pass.old.recovery;
        self.hints.target_kbps.next = self.rates.coming_target_kbps.val();
        connect!(self.hints => self.planner: has_hint, stays_plain);
        connect!(self.hints => self.rates: ceiling);
        connect!(self.hints => self.timers: min_period_ns);

        self.pass_out.next.new.recovery.hinted_wait = self.hints.new_wait.val();
        self.pass_out.next.old_rate_kbps = pass.old.rate_kbps;
        self.pass_out.next.coming_cause = self.rates.coming_cause.val();
        self.pass_out.next.cause = self.rates.cause.val();
        self.pass_out.next.new.rate_kbps = self.rates.rate_kbps.val();
        self.pass_out.next.new.alpha = self.alpha.new.val();
        self.pass_out.next.new.flags = self.planner.new.val();
        self.pass_out.next.new.recovery.target_kbps = self.rates.target_kbps.val();
        self.pass_out.next.new.recovery.timers = self.timers.new.val();
        self.pass_out.next.new.recovery.counters = self.counters.new.val();
        self.pass_out.next.rate_kbps = self.rates.rate_kbps.val();
        self.pass_out.next.target_kbps = self.rates.target_kbps.val();
        self.pass_out.next.rate_changed = self.rates.changed.val();
        self.pass_out.next.narrow.rate_kbps = self.rates.narrow_rate_kbps.val();
        self.pass_out.next.narrow.target_kbps = self.rates.narrow_target_kbps.val();
        self.pass_out.next.narrow.timer_stage = self.counters.narrow_timer_stage.val();
        self.pass_out.next.narrow.byte_stage = self.counters.narrow_byte_stage.val();
        self.pass_out.next.alpha = self.alpha.current.val();
        self.pass_out.next.due.valid = self.planner.new.val().running;
        self.pass_out.next.due.ns = self.timers.new.val().timer_ns;
        self.pass_out.next.again = self.counters.again.val();
        self.pass_out.next.periods_per_ns = self.decay.periods_per_ns.val();
        self.pass_out.next.preparing = self.decay.filling.val();
        // DCQCN has no window, and no work but its passes.
        self.pass_out.next.permit = pass.debt_paid;
        self.pass_out.next.wake.valid = false;
        self.pass_out.next.wake.row = 0.into();
        self.pass_out.next.needs_gap = false;
    }
}
