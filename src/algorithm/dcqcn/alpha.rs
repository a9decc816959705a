use super::decay_table::Factors;
use super::planner::Plan;
use crate::common::{Delay, RamDelay};
use crate::constants::{ALPHA_ONE, DECAY_PERIODS, FUTURE_PHASE, PHASE_PERIOD, STALE_PERIODS};
use crate::hdl::*;
use crate::qp::context::AlphaContext;
use crate::registers::Parameters;

/// The fraction bits of a phase and of alpha, and the further ones of the sum that gives the next alpha.
const PHASE_BITS: usize = PHASE_PERIOD.ilog2() as usize;
const ALPHA_BITS: usize = ALPHA_ONE.ilog2() as usize;
const GUARD_BITS: usize = 4;
/// Rounds that sum.
const HALF_LAST_BIT: u64 = 1 << (GUARD_BITS - 1);
/// The lowest bit of an age from which it is stale, has left nothing of alpha, or lies in the future.
const STALE_BIT: usize = PHASE_BITS + STALE_PERIODS.ilog2() as usize;
const DECAYED_BIT: usize = PHASE_BITS + DECAY_PERIODS.ilog2() as usize;
const FUTURE_BIT: usize = FUTURE_PHASE.trailing_zeros() as usize;

record! {
    struct Aged {
        value: U<18>,
        age: U<32>,
        running: bool,
        /// The present phase has a smaller fraction than the stored one.
        borrows: bool,
    }

    /// What the age means for the pass.
    struct Age {
        /// Alpha does not decay: the QP has had no CNP, or `sampled` is set.
        holds: bool,
        /// The present period has had its CNP, and counts only one.
        sampled: bool,
        stale: bool,
        borrows: bool,
    }

    /// Each has 17 fraction bits.
    struct Operands {
        value: U<18>,
        /// Of the rate, that a cut would take if alpha had not decayed.
        share: U<18>,
        decay: U<18>,
        factors: Factors,
    }

    /// What the pass does to the context.
    struct Action {
        raises: bool,
        stores: bool,
        fresh: bool,
        /// The new phase has the old one's fraction, so the periods run on. Otherwise they restart.
        keeps_periods: bool,
        /// The whole periods of the new phase are one more, or one fewer, than the present ones.
        next_period: bool,
        previous_period: bool,
    }

    /// The two terms of the next alpha, with 21 fraction bits.
    struct Sum {
        decayed: U<22>,
        rise: U<22>,
    }

    struct Found {
        context: AlphaContext,
        phase: U<32>,
    }
}

logic_block! {
    /// Decays alpha in closed form for the periods since it was stored, raises it for a CNP, and says how much
    /// of the rate a cut keeps.
    ///
    /// Alpha is stored only when it rises or has grown stale, so other passes add no rounding error. With
    /// sampled periods, a rise is stored as of the end of its period, which then takes no further CNP.
    pub struct Alpha() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        /// Clock 4, as are the next three.
        pub phase: Signal<In, U<32>>,
        pub old: Signal<In, AlphaContext>,
        pub running: Signal<In, bool>,
        /// For the decay table.
        pub periods: Signal<Out, U<14>>,
        /// Clock 5.
        pub factors: Signal<In, Factors>,
        /// Clock 9, as is `kept`, which has 18 fraction bits. A floor of 1 is left to `Rates`.
        pub plan: Signal<In, Plan>,
        pub kept: Signal<Out, U<18>>,
        /// Clock 14, as is `current`, which is alpha at the time of the pass.
        pub new: Signal<Out, AlphaContext>,
        pub current: Signal<Out, U<18>>,
        /// Clock 5.
        aged: DFF<Aged>,
        /// Clocks 6 to 9. A multiplier's operands are registers that can be placed beside it.
        fetched: DFF<Operands>,
        placed: DFF<Operands>,
        combined: DFF<Operands>,
        to_decay: DFF<Operands>,
        cut_gain: DFF<U<11>>,
        /// Clock 9. The share has 18 fraction bits.
        age: Delay<Age> = Delay::new(4),
        share: DFF<U<19>>,
        /// Clocks 10 and 11.
        decayed: DFF<U<22>>,
        decayed_late: DFF<U<22>>,
        complement: DFF<U<17>>,
        gain: DFF<U<17>>,
        /// Clock 12.
        sum: DFF<Sum>,
        early_action: Delay<Action> = Delay::new(3),
        /// Clock 13.
        action: DFF<Action>,
        raised: DFF<U<18>>,
        found: RamDelay<Found> = RamDelay::new(9),
        /// Clock 14.
        finished: DFF<AlphaContext>,
        finished_current: DFF<U<18>>,
    }
}

impl Logic for Alpha {
    #[hdl_gen]
    fn update(&mut self) {
        let parameters = self.parameters.val();
        self.cut_gain.d.next = parameters.cut_gain;
        self.gain.d.next = parameters.alpha_gain;

        let age = self.phase.val() - self.old.val().phase;
        self.periods.next = age.get_bits::<14>(PHASE_BITS);
        self.aged.d.next = Aged {
            value: self.old.val().value,
            age,
            running: self.running.val(),
            borrows: (age ^ self.phase.val() ^ self.old.val().phase).get_bit(PHASE_BITS),
        };
        self.found.clear.next = self.clear.val();
        self.found.early.next = Found { context: self.old.val(), phase: self.phase.val() };

        let aged = self.aged.q.val();
        let in_future = aged.age.get_bits::<{ 32 - FUTURE_BIT }>(FUTURE_BIT).all();
        let holds = !aged.running || in_future;
        self.age.early.next = Age {
            holds,
            sampled: aged.running && in_future,
            stale: !holds && aged.age.get_bits::<32>(STALE_BIT).any(),
            borrows: aged.borrows,
        };
        self.fetched.d.next = Operands {
            value: if !holds && aged.age.get_bits::<32>(DECAYED_BIT).any() { 0.into() } else { aged.value },
            share: 0.into(),
            decay: 0.into(),
            factors: Factors {
                fine: if holds { ALPHA_ONE.into() } else { self.factors.val().fine },
                coarse: if holds { ALPHA_ONE.into() } else { self.factors.val().coarse },
            },
        };

        let fetched = self.fetched.q.val();
        self.placed.d.next = fetched;
        self.placed.d.next.share =
            (fetched.value.get_bits::<28>(0) * self.cut_gain.q.val().get_bits::<28>(0)).get_bits::<18>(10);

        let placed = self.placed.q.val();
        self.combined.d.next = placed;
        self.combined.d.next.decay = (placed.factors.fine.get_bits::<36>(0)
            * placed.factors.coarse.get_bits::<36>(0))
        .get_bits::<18>(ALPHA_BITS);

        let combined = self.combined.q.val();
        self.to_decay.d.next = combined;
        self.share.d.next = (combined.share.get_bits::<36>(0) * combined.decay.get_bits::<36>(0))
            .get_bits::<19>(ALPHA_BITS - 1);

        // Inverting the bits takes the share from one, less a last bit.
        let kept = !self.share.q.val().get_bits::<18>(0);
        let floor = parameters.cut_floor.get_bits::<10>(0);
        self.kept.next = if self.share.q.val().get_bit(18) || kept.get_bits::<10>(8) < floor {
            floor.get_bits::<18>(0) << 8
        } else {
            kept
        };
        let to_decay = self.to_decay.q.val();
        self.decayed.d.next = (to_decay.value.get_bits::<36>(0) * to_decay.decay.get_bits::<36>(0))
            .get_bits::<22>(ALPHA_BITS - GUARD_BITS);
        let plan = self.plan.val();
        let judged = self.age.late.val();
        let raises = plan.cnp && !judged.sampled;
        let ends_period = raises && parameters.alpha_sampled.any();
        let keeps_periods = !judged.holds && (ends_period || !raises);
        let borrows = keeps_periods && judged.borrows;
        self.early_action.early.next = Action {
            raises,
            // Storing alpha from time to time keeps its age from wrapping.
            stores: raises || plan.fresh || plan.frozen || (judged.stale && (plan.timer_step || plan.cut)),
            fresh: plan.fresh,
            keeps_periods,
            next_period: ends_period && !borrows,
            previous_period: borrows && !ends_period,
        };

        // One less alpha, by inversion too, so that no gain can lift alpha above one.
        let decayed = self.decayed.q.val();
        self.decayed_late.d.next = decayed;
        self.complement.d.next = if decayed.get_bit(ALPHA_BITS + GUARD_BITS) {
            0.into()
        } else {
            !decayed.get_bits::<ALPHA_BITS>(GUARD_BITS)
        };

        self.sum.d.next = Sum {
            decayed: self.decayed_late.q.val() + HALF_LAST_BIT,
            rise: (self.complement.q.val().get_bits::<34>(0) * self.gain.q.val().get_bits::<34>(0))
                .get_bits::<22>(16 - GUARD_BITS),
        };

        let sum = self.sum.q.val();
        let early_action = self.early_action.late.val();
        self.action.d.next = early_action;
        self.raised.d.next = if early_action.fresh {
            parameters.initial_alpha.get_bits::<18>(0) << (ALPHA_BITS as u64 - 10)
        } else if early_action.raises {
            (sum.decayed + sum.rise).get_bits::<18>(GUARD_BITS)
        } else {
            sum.decayed.get_bits::<18>(GUARD_BITS)
        };

        let action = self.action.q.val();
        let found = self.found.late.val();
        let step = if action.previous_period {
            U::<20>::from(U::<20>::MAX)
        } else {
            U::<20>::from(action.next_period)
        };
        let periods = found.phase.get_bits::<20>(PHASE_BITS) + step;
        let fraction = if action.keeps_periods { found.context.phase } else { found.phase };
        self.finished.d.next = found.context;
        if action.stores {
            self.finished.d.next.value = self.raised.q.val();
            self.finished.d.next.phase = (periods.get_bits::<32>(0) << PHASE_BITS as u64)
                | fraction.get_bits::<PHASE_BITS>(0).get_bits::<32>(0);
        }
        self.finished_current.d.next = self.raised.q.val();

        self.new.next = self.finished.q.val();
        self.current.next = self.finished_current.q.val();
    }
}
