use crate::algorithm::port::Update;
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::{Cause, QpState};
use crate::qp::context::DcqcnFlags;
use crate::registers::Parameters;
use crate::types::Rate;

codes! {
    /// What the timer's next deadline counts from.
    pub enum TimerBase {
        /// Its last deadline, so that a late pass does not slow the timer.
        Deadline,
        Now,
        /// The end of the hold-off.
        Gate,
        Zero,
    }

    /// How far the next deadline lies after its base.
    pub enum TimerWait {
        None,
        IncreasePeriod,
        Housekeeping,
        CutDelay,
        Holdoff,
    }
}

record! {
    /// Where a QP's counters stand.
    pub struct Progress {
        byte_counter_full: bool,
        /// The kind of increase that a step of the timer, or of the byte counter, would bring.
        timer_increase: Cause,
        byte_increase: Cause,
        /// Each has brought an increase since the last cut.
        timer_stepped: bool,
        bytes_stepped: bool,
        /// The timer's fast recovery is over.
        recovered: bool,
    }

    /// What a pass does.
    pub struct Plan {
        cause: Cause,
        /// It restores the initial context.
        fresh: bool,
        /// The QP has failed.
        frozen: bool,
        cnp: bool,
        cut: bool,
        /// With `cut`: it follows a rate hint.
        hint: bool,
        /// With `hint`: the QP was not hinted. Whatever `flags` say, it stays so unless the hint lowers its target.
        first_hint: bool,
        /// With `cut`: both rates become the first-cut rate.
        first_cut: bool,
        /// With `cut`: the target becomes the rate before the cut.
        clamp: bool,
        increase: bool,
        /// The timer ran out. That is an increase too, unless the QP is at line rate.
        timer_step: bool,
        byte_step: bool,
        counts_bytes: bool,
        timer_base: TimerBase,
        timer_wait: TimerWait,
        /// As the pass leaves them.
        flags: DcqcnFlags,
    }

    struct Found {
        flags: DcqcnFlags,
        below_line_rate: bool,
        alpha_is_zero: bool,
    }

    struct Situation {
        found: Found,
        fresh: bool,
        frozen: bool,
        starts: bool,
        cnp: bool,
        /// The QP is active, and the pass is not its first.
        acts: bool,
        /// Its timer runs, and there is neither a CNP nor a pending cut.
        may_step: bool,
        counts_bytes: bool,
        /// A cut would not be made at once, even outside a hold-off.
        cut_waits: bool,
        /// It would wait for the end of a monitor period that starts now.
        opens_period: bool,
    }
}

logic_block! {
    /// Picks the one thing that a pass does: a cut before a timer step before a byte step.
    ///
    /// A CNP whose cut has to wait leaves the cut pending, and sets the timer to its time. No increase happens
    /// until then, and further CNPs only raise alpha. A CNP with a rate hint is cut for at once.
    pub struct Planner(takes_hints: bool) {
        pub clock: Signal<In, Clock>,
        pub parameters: Signal<In, Parameters>,
        /// Clock 4, as are the next two.
        pub old: Signal<In, DcqcnFlags>,
        pub rate_kbps: Signal<In, Rate>,
        pub alpha: Signal<In, U<18>>,
        /// Clock 7.
        pub update: Signal<In, Update>,
        /// Clock 8, as are the next five. The two times have come, if they matter at all.
        pub timer_due: Signal<In, bool>,
        pub gate_due: Signal<In, bool>,
        pub progress: Signal<In, Progress>,
        pub has_hint: Signal<In, bool>,
        /// A hint has lowered the QP's target since it was last at line rate.
        pub is_hinted: Signal<Out, bool>,
        /// The kind of the pass's increase, or `None`.
        pub increase: Signal<Out, Cause>,
        /// Clock 9.
        pub plan: Signal<Out, Plan>,
        /// Clock 10: the pass's hint leaves the QP unhinted.
        pub stays_plain: Signal<In, bool>,
        /// Clock 14.
        pub new: Signal<Out, DcqcnFlags>,
        /// Clock 7, 8, 9, 10 and 14.
        found: Delay<Found> = Delay::new(3),
        situation: DFF<Situation>,
        planned: DFF<Plan>,
        planned_flags: DFF<DcqcnFlags>,
        finished: Delay<DcqcnFlags> = Delay::new(4),
        /// Which parameters are not 0.
        has_byte_counter: DFF<bool>,
        has_cut_delay: DFF<bool>,
        has_monitor_period: DFF<bool>,
        has_first_cut_rate: DFF<bool>,
        _takes_hints: bool = takes_hints,
    }
}

impl Logic for Planner {
    #[hdl_gen]
    fn update(&mut self) {
        let parameters = self.parameters.val();
        self.has_byte_counter.d.next = parameters.increase_bytes.any();
        self.has_cut_delay.d.next = parameters.cut_delay_ns.any();
        self.has_monitor_period.d.next =
            parameters.cut_at_period_end.any() && parameters.cut_holdoff_ns.any();
        self.has_first_cut_rate.d.next = parameters.first_cut_rate_kbps.any();

        self.found.early.next = Found {
            flags: self.old.val(),
            below_line_rate: self.rate_kbps.val() < parameters.line_rate_kbps,
            alpha_is_zero: !self.alpha.val().any(),
        };

        let found = self.found.late.val();
        let update = self.update.val();
        let acts = update.state == QpState::Active && !update.fresh;
        let opens_period = self.has_monitor_period.q.val() && found.flags.cut_before;
        self.situation.d.next = Situation {
            found,
            fresh: update.fresh,
            frozen: update.state == QpState::Error,
            starts: update.state == QpState::Active && update.fresh,
            cnp: acts && update.cnp,
            acts,
            may_step: acts && found.flags.running && !update.cnp && !found.flags.cut_pending,
            counts_bytes: acts
                && found.flags.running
                && found.below_line_rate
                && self.has_byte_counter.q.val(),
            cut_waits: opens_period || self.has_cut_delay.q.val(),
            opens_period,
        };

        let now = self.situation.q.val();
        let flags = now.found.flags;
        let progress = self.progress.val();
        let in_holdoff = flags.in_holdoff && !self.gate_due.val();
        let new_cut = now.cnp && !flags.cut_pending;
        let hint = now.cnp && self.has_hint.val();
        let is_hinted = self._takes_hints && flags.hinted && now.found.below_line_rate;
        let defers = new_cut && !hint && (in_holdoff || now.cut_waits);
        let cut = hint || (new_cut && !defers) || (now.acts && flags.cut_pending && self.timer_due.val());
        let timer_step = now.may_step && self.timer_due.val();
        let timer_increases = timer_step && now.found.below_line_rate;
        let byte_step =
            now.may_step && !self.timer_due.val() && now.counts_bytes && progress.byte_counter_full;
        let increase = if timer_increases {
            progress.timer_increase
        } else if byte_step {
            progress.byte_increase
        } else {
            Cause::None
        };
        let comes_to_rest = timer_step && !now.found.below_line_rate && now.found.alpha_is_zero;
        let stops = !now.acts || comes_to_rest;
        // The marks of a queue that a hint is draining say nothing about the target.
        let clamps = if is_hinted {
            progress.recovered
        } else {
            parameters.clamp_target.any()
                || (parameters.clamp_after_timer.any() && progress.timer_stepped)
                || (parameters.clamp_after_bytes.any() && progress.bytes_stepped)
        };
        self.increase.next = increase;
        self.is_hinted.next = is_hinted;
        self.planned.d.next = Plan {
            cause: if cut {
                Cause::Cut
            } else if now.starts {
                Cause::Start
            } else {
                increase
            },
            fresh: now.fresh,
            frozen: now.frozen,
            cnp: now.cnp,
            cut,
            hint,
            first_hint: hint && !is_hinted,
            first_cut: cut && !hint && !flags.cut_before && self.has_first_cut_rate.q.val(),
            clamp: cut && !hint && clamps,
            increase: timer_increases || byte_step,
            timer_step,
            byte_step,
            counts_bytes: now.counts_bytes || (cut && self.has_byte_counter.q.val()),
            timer_base: if now.fresh {
                TimerBase::Zero
            } else if defers && in_holdoff {
                TimerBase::Gate
            } else if defers || cut {
                TimerBase::Now
            } else {
                TimerBase::Deadline
            },
            timer_wait: if defers && now.opens_period && !in_holdoff {
                TimerWait::Holdoff
            } else if defers {
                TimerWait::CutDelay
            } else if cut || timer_increases {
                TimerWait::IncreasePeriod
            } else if timer_step {
                TimerWait::Housekeeping
            } else {
                TimerWait::None
            },
            flags: DcqcnFlags {
                running: !stops && (flags.running || now.cnp),
                cut_pending: now.acts && (flags.cut_pending || now.cnp) && !cut,
                in_holdoff: !stops && (in_holdoff || cut),
                cut_before: !now.fresh && (flags.cut_before || cut),
                hinted: hint || (now.acts && is_hinted),
                after_hint: hint || (now.acts && is_hinted && flags.after_hint && !cut),
            },
        };

        self.plan.next = self.planned.q.val();
        self.planned_flags.d.next = self.planned.q.val().flags;
        self.finished.early.next = self.planned_flags.q.val();
        if self.stays_plain.val() {
            self.finished.early.next.hinted = false;
            self.finished.early.next.after_hint = false;
        }
        self.new.next = self.finished.late.val();
    }
}
