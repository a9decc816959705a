//! The sender's DCQCN equations: the ideal with `f64`, the hardware's bits with `Fixed`.

use super::hint::Hint;
use super::number::Number;
use super::reached;
use num_traits::{clamp_max, clamp_min};
use rnic_cc::constants::{
    DECAY_PERIODS, FUTURE_PHASE, HINT_FADING_STAGE, HINT_WAIT_BITS, HINTED_PERIOD_BITS, HINTED_STEP_SHIFT,
    HOUSEKEEPING_NS, PERIOD_FRACTION_BITS, PHASE_PERIOD, STAGE_LIMIT, STALE_PERIODS,
};
use rnic_cc::ports::Cause;
use rnic_cc::registers::Parameters;

/// Fraction bits of alpha and of the decay factors.
pub const ALPHA_BITS: u32 = 17;
/// The sum that gives the next alpha keeps four guard bits.
const SUM_BITS: u32 = 21;
/// Fraction bits of the share of the rate that a cut takes.
const CUT_BITS: u32 = 18;
/// The bits of the increase timer's period.
const PERIOD_BITS: u64 = 27;
const TABLE_ENTRIES: usize = 128;

/// The state of one QP. Rates are in kb/s.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Context<N> {
    pub rate: N,
    pub target: N,
    /// As of `alpha_phase`.
    alpha: N,
    alpha_phase: u32,
    /// The time of the pending cut, or else of the next timer step.
    pub timer_ns: u32,
    pub byte_count: u32,
    pub timer_stage: u8,
    pub byte_stage: u8,
    /// The timer runs and alpha decays.
    running: bool,
    cut_before: bool,
    cut_pending: bool,
    /// The end of the hold-off.
    gate_ns: Option<u32>,
    /// A rate hint has lowered its target since it was last at line rate; and its last cut was for a hint.
    hinted: bool,
    after_hint: bool,
    /// The code of that hint's wait, less the times that it has been halved.
    hinted_wait: u8,
}

impl<N> Context<N> {
    /// The time of the next timer step or deferred cut.
    pub fn due_ns(&self) -> Option<u32> {
        self.running.then_some(self.timer_ns)
    }

    /// When an evicted QP has to be back. A timer step may wait, unless the QP is paying a debt; a cut may not.
    pub fn fetch_ns(&self, slack_ns: u32, in_debt: bool) -> Option<u32> {
        self.due_ns()
            .map(|due_ns| due_ns.wrapping_add(if self.cut_pending || in_debt { 0 } else { slack_ns }))
    }
}

/// What one pass did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub cause: Cause,
    /// The byte counter is full, so the QP needs another pass at once.
    pub again: bool,
}

/// What all QPs share: the parameters, the time and the powers of 1 − g.
#[derive(Clone, Debug)]
pub struct Dcqcn<N> {
    parameters: Parameters,
    now_ns: u32,
    /// Time in alpha periods, with `PERIOD_FRACTION_BITS`.
    periods: u64,
    periods_per_ns: u64,
    fine_decay: Vec<N>,
    coarse_decay: Vec<N>,
}

fn whole<N: Number>(value: u64) -> N {
    N::from_raw(value, 0)
}

/// One less `share`, and at least 0. The hardware inverts the bits, which takes a last bit more.
fn complement<N: Number>(share: N, fraction_bits: u32) -> N {
    let all_ones = N::one() - N::last_bit(fraction_bits);
    all_ones - clamp_max(share, all_ones)
}

/// The first powers of `base`, and one more.
fn powers<N: Number>(base: N) -> Vec<N> {
    std::iter::successors(Some(N::one()), |&power| Some((power * base).round_to(ALPHA_BITS)))
        .take(TABLE_ENTRIES + 1)
        .collect()
}

impl<N: Number> Dcqcn<N> {
    pub fn new(parameters: Parameters) -> Self {
        let fine_decay = powers(N::one() - N::from_raw(parameters.alpha_gain.get(), 16));
        Self {
            parameters,
            now_ns: 0,
            periods: 0,
            periods_per_ns: (1u64 << PERIOD_FRACTION_BITS).div_ceil(parameters.alpha_period_ns.get()),
            coarse_decay: powers(fine_decay[TABLE_ENTRIES]),
            fine_decay,
        }
    }

    /// For a core that leaves its reset at `now_ns`, which is where its alpha periods count from.
    pub fn starting_at(self, now_ns: u32) -> Self {
        Self { now_ns, periods: 0, ..self }
    }

    /// Changes the parameters from now on.
    pub fn configure(&mut self, parameters: Parameters) {
        *self = Self { now_ns: self.now_ns, periods: self.periods, ..Self::new(parameters) };
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    pub fn set_time(&mut self, now_ns: u32) {
        let elapsed_ns = u64::from(now_ns.wrapping_sub(self.now_ns));
        self.periods = self.periods.wrapping_add(elapsed_ns * self.periods_per_ns);
        self.now_ns = now_ns;
    }

    pub fn initial(&self) -> Context<N> {
        let line_rate = whole(self.parameters.line_rate_kbps.get());
        Context {
            rate: line_rate,
            target: line_rate,
            alpha: N::from_raw(self.parameters.initial_alpha.get(), 10),
            alpha_phase: 0,
            timer_ns: 0,
            byte_count: 0,
            timer_stage: 0,
            byte_stage: 0,
            running: false,
            cut_before: false,
            cut_pending: false,
            gate_ns: None,
            hinted: false,
            after_hint: false,
            hinted_wait: 0,
        }
    }

    /// Alpha as it stands now.
    pub fn alpha(&self, context: &Context<N>) -> N {
        self.decayed(context).round_to(ALPHA_BITS)
    }

    /// Stops the timers of a QP that failed, and keeps its state as it stands now.
    pub fn freeze(&self, context: &mut Context<N>) {
        context.alpha = self.alpha(context);
        context.running = false;
        context.cut_pending = false;
    }

    /// One pass: at most one cut or increase, and then `bytes` are counted.
    #[inline]
    pub fn step(&self, context: &mut Context<N>, cnp: bool, bytes: u32) -> Step {
        self.step_with_hint(context, cnp.then_some(Hint::default()), bytes)
    }

    /// The same, with the rate hint of the CNP if there is one.
    #[inline]
    pub fn step_with_hint(&self, context: &mut Context<N>, cnp: Option<Hint>, bytes: u32) -> Step {
        let threshold = self.parameters.increase_bytes.get() as u32;
        let recovering = context.running && context.rate < whole(self.parameters.line_rate_kbps.get());
        let counting = recovering && threshold != 0;
        context.gate_ns = context.gate_ns.filter(|&gate_ns| !reached(self.now_ns, gate_ns));
        context.hinted &= recovering;
        context.after_hint &= recovering;
        let cause = if cnp.is_some() || context.cut_pending {
            self.congested(context, cnp)
        } else if context.running && reached(self.now_ns, context.timer_ns) {
            self.timer_expired(context, recovering)
        } else if counting && context.byte_count >= threshold {
            context.byte_count -= threshold;
            context.byte_stage = next_stage(context.byte_stage);
            self.increase(context).0
        } else {
            Cause::None
        };
        let counting = counting || (cause == Cause::Cut && threshold != 0);
        if counting && context.byte_count < 1 << 31 {
            context.byte_count += bytes;
        }
        Step { cause, again: counting && !context.cut_pending && context.byte_count >= threshold }
    }

    fn phase(&self) -> u32 {
        (self.periods / ((1 << PERIOD_FRACTION_BITS) / PHASE_PERIOD)) as u32
    }

    /// Alpha's age in 4,096ths of a period. `None` while it does not decay: before the first
    /// CNP, and for the rest of a sampled period that already had one.
    fn age(&self, context: &Context<N>) -> Option<u64> {
        let age = u64::from(self.phase().wrapping_sub(context.alpha_phase));
        (context.running && age < FUTURE_PHASE).then_some(age)
    }

    /// (1 − g) to the power of alpha's age in whole periods.
    fn decay(&self, context: &Context<N>) -> N {
        let periods = self.age(context).unwrap_or(0) / PHASE_PERIOD;
        if periods >= DECAY_PERIODS {
            return N::zero();
        }
        let (coarse, fine) = (periods as usize / TABLE_ENTRIES, periods as usize % TABLE_ENTRIES);
        (self.coarse_decay[coarse] * self.fine_decay[fine]).floor_to(ALPHA_BITS)
    }

    fn decayed(&self, context: &Context<N>) -> N {
        (context.alpha * self.decay(context)).floor_to(SUM_BITS)
    }

    /// A CNP has arrived, or a cut is pending.
    #[inline(never)]
    fn congested(&self, context: &mut Context<N>, cnp: Option<Hint>) -> Cause {
        let share = cnp.filter(|_| self.parameters.cnp_hint.any()).and_then(Hint::share_kbps);
        let cuts = if share.is_some() {
            context.hinted_wait = cnp.unwrap_or_default().wait_code();
            true
        } else if context.cut_pending {
            reached(self.now_ns, context.timer_ns)
        } else if let Some(cut_ns) = self.deferred_cut_ns(context) {
            context.timer_ns = cut_ns;
            false
        } else {
            true
        };
        context.cut_pending = !cuts;
        if cuts {
            self.cut(context, share.map(|kbps| whole(kbps.into())));
        }
        if cnp.is_some() {
            self.raise_alpha(context);
            context.running = true;
        } else if cuts {
            self.store_stale_alpha(context);
        }
        if cuts { Cause::Cut } else { Cause::None }
    }

    /// When a CNP that arrives now is cut for, unless that is at once.
    fn deferred_cut_ns(&self, context: &Context<N>) -> Option<u32> {
        let Parameters { cut_delay_ns, cut_holdoff_ns, cut_at_period_end, .. } = self.parameters;
        let opens_period = cut_at_period_end.any() && cut_holdoff_ns.any() && context.cut_before;
        let (from_ns, wait_ns) = match context.gate_ns {
            Some(gate_ns) => (gate_ns, cut_delay_ns.get()),
            None if opens_period => (self.now_ns, cut_holdoff_ns.get()),
            None if cut_delay_ns.any() => (self.now_ns, cut_delay_ns.get()),
            None => return None,
        };
        Some(from_ns.wrapping_add(wait_ns as u32))
    }

    /// The share of the rate that a cut keeps.
    fn kept(&self, context: &Context<N>) -> N {
        let share = (context.alpha * N::from_raw(self.parameters.cut_gain.get(), 10)).floor_to(ALPHA_BITS);
        let share = (share * self.decay(context)).floor_to(CUT_BITS);
        clamp_min(complement(share, CUT_BITS), N::from_raw(self.parameters.cut_floor.get(), 10))
    }

    /// `share` is that of a rate hint.
    fn cut(&self, context: &mut Context<N>, share: Option<N>) {
        let parameters = &self.parameters;
        let clamps = if context.hinted {
            u64::from(context.timer_stage) >= parameters.stage_threshold.get()
        } else {
            parameters.clamp_target.any()
                || (parameters.clamp_after_timer.any() && context.timer_stage != 0)
                || (parameters.clamp_after_bytes.any() && context.byte_stage != 0)
        };
        if let Some(share) = share.filter(|&share| context.target > share) {
            context.target = share;
            context.hinted = true;
        }
        context.after_hint = context.hinted && share.is_some();
        let period_ns = self.period_ns(context, context.target, Cause::Cut);
        if clamps && share.is_none() {
            context.target = context.rate;
        }
        let is_first = share.is_none() && !context.cut_before && parameters.first_cut_rate_kbps.any();
        let ceiling = share.filter(|&share| context.rate > share);
        let rate = match ceiling {
            Some(share) => share,
            None if is_first => whole(parameters.first_cut_rate_kbps.get()),
            None => (context.rate * self.kept(context)).round_to(0),
        };
        let min_rate = whole(parameters.min_rate_kbps.get());
        context.rate = match self.max_rate() {
            _ if rate < min_rate => min_rate,
            Some(max_rate) => clamp_max(rate, max_rate),
            None => rate,
        };
        if is_first || (ceiling.is_some() && rate < min_rate) {
            context.target = context.rate;
        }
        context.timer_ns = self.now_ns.wrapping_add(period_ns);
        context.gate_ns = Some(self.now_ns.wrapping_add(parameters.cut_holdoff_ns.get() as u32));
        context.byte_count = 0;
        context.timer_stage = 0;
        context.byte_stage = 0;
        context.cut_before = true;
    }

    /// Of the increase timer, after a cut or an increase that aims at `target`. Each least period is all ones, and is set in it.
    fn period_ns(&self, context: &Context<N>, target: N, cause: Cause) -> u32 {
        let period_ns = self.parameters.increase_period_ns.get();
        if !context.hinted {
            return period_ns as u32;
        }
        let own_ns = (1 << (HINTED_PERIOD_BITS - u64::from(target.to_raw(0).ilog2())).min(PERIOD_BITS)) - 1;
        let waits = !context.after_hint || matches!(cause, Cause::Additive | Cause::Hyper);
        let round_ns = if waits { (1 << (HINT_WAIT_BITS + u64::from(context.hinted_wait))) - 1 } else { 0 };
        (period_ns | own_ns | round_ns) as u32
    }

    fn max_rate(&self) -> Option<N> {
        self.parameters.max_rate_kbps.any().then(|| whole(self.parameters.max_rate_kbps.get()))
    }

    /// Storing alpha from time to time keeps its age from wrapping.
    fn store_stale_alpha(&self, context: &mut Context<N>) {
        if let Some(age) = self.age(context).filter(|age| age / PHASE_PERIOD >= STALE_PERIODS) {
            context.alpha = self.alpha(context);
            context.alpha_phase = self.phase().wrapping_sub((age % PHASE_PERIOD) as u32);
        }
    }

    fn raise_alpha(&self, context: &mut Context<N>) {
        let sampled = self.parameters.alpha_sampled.any();
        let age = self.age(context);
        if context.running && age.is_none() {
            return;
        }
        let alpha = self.decayed(context);
        let gain = N::from_raw(self.parameters.alpha_gain.get(), 16);
        let rise = gain * complement(alpha.floor_to(ALPHA_BITS), ALPHA_BITS);
        context.alpha = (alpha + rise.floor_to(SUM_BITS)).round_to(ALPHA_BITS);
        // A sampled period has now been accounted for, up to its end.
        let rest_of_period = if sampled { PHASE_PERIOD - age.unwrap_or(0) % PHASE_PERIOD } else { 0 };
        context.alpha_phase = self.phase().wrapping_add(rest_of_period as u32);
    }

    #[inline(never)]
    fn timer_expired(&self, context: &mut Context<N>, recovering: bool) -> Cause {
        let at_rest = !recovering && context.alpha.is_zero();
        self.store_stale_alpha(context);
        if at_rest {
            context.running = false;
            context.gate_ns = None;
        }
        if !recovering {
            context.timer_ns = context.timer_ns.wrapping_add(HOUSEKEEPING_NS as u32);
            return Cause::None;
        }
        if u64::from(context.timer_stage) >= HINT_FADING_STAGE {
            context.hinted_wait = context.hinted_wait.saturating_sub(1);
        }
        context.timer_stage = next_stage(context.timer_stage);
        let (cause, raised) = self.increase(context);
        context.timer_ns = context.timer_ns.wrapping_add(self.period_ns(context, raised, cause));
        cause
    }

    /// Also gives the target with its step, before the line rate limits that.
    fn increase(&self, context: &mut Context<N>) -> (Cause, N) {
        let parameters = &self.parameters;
        let threshold = parameters.stage_threshold.get() as u8;
        let timer_stage = context.timer_stage;
        let byte_stage = if parameters.increase_bytes.any() { context.byte_stage } else { timer_stage };
        let (cause, step_kbps) = if timer_stage.max(byte_stage) < threshold {
            (Cause::FastRecovery, 0)
        } else if timer_stage.min(byte_stage) > threshold {
            (Cause::Hyper, parameters.hyper_step_kbps.get())
        } else {
            (Cause::Additive, parameters.additive_step_kbps.get())
        };
        let line_rate = whole(parameters.line_rate_kbps.get());
        let step = if context.hinted && cause != Cause::FastRecovery {
            (context.target * N::from_raw(1, HINTED_STEP_SHIFT as u32)).floor_to(0)
        } else {
            whole(step_kbps)
        };
        let raised = context.target + step;
        context.target = clamp_max(raised, line_rate);
        context.rate = ((context.target + context.rate) * N::from_raw(1, 1)).round_to(0);
        if self.max_rate().is_some_and(|max_rate| context.rate >= max_rate) {
            (context.rate, context.target) = (line_rate, line_rate);
        }
        (cause, raised)
    }
}

fn next_stage(stage: u8) -> u8 {
    (stage + 1).min(STAGE_LIMIT as u8)
}
