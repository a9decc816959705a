use super::Plan;
use super::decay_table::Factors;
use crate::constants::{ALPHA_ONE, DECAY_PERIODS, PHASE_PERIOD, STALE_PERIODS};
use crate::hdl::*;
use crate::qp::context::AlphaContext;
use crate::registers::Parameters;

// The bit numbers below stand for these limits.
const _: () = assert!(PHASE_PERIOD == 1 << 12 && DECAY_PERIODS == 1 << 14 && STALE_PERIODS == 1 << 10);

record! {
    struct Work {
        context: AlphaContext,
        phase: U<32>,
        age: U<32>,
        running: bool,
        /// Alpha does not decay: the QP has had no CNP, or this sampled period has had one.
        holds: bool,
        gone: bool,
        stale: bool,
        raises: bool,
        stores: bool,
        fresh: bool,
        /// With 21 fraction bits.
        alpha: U<22>,
        /// Of the rate, that a cut takes; with 18 fraction bits.
        share: U<18>,
        /// The two operands of the next multiplication.
        left: U<18>,
        right: U<18>,
        rise: U<22>,
    }
}

logic_block! {
    /// Decays alpha in closed form for the periods since it was stored, raises it for a CNP, and
    /// says how much of the rate a cut keeps.
    pub struct Alpha() {
        pub clock: Signal<In, Clock>,
        pub parameters: Signal<In, Parameters>,
        /// Clock 4, as are the next three.
        pub phase: Signal<In, U<32>>,
        pub old: Signal<In, AlphaContext>,
        pub running: Signal<In, bool>,
        pub periods: Signal<Out, U<14>>,
        /// Clock 5.
        pub factors: Signal<In, Factors>,
        /// Clock 8.
        pub plan: Signal<In, Plan>,
        /// Clock 9, with 18 fraction bits.
        pub kept: Signal<Out, U<18>>,
        /// Clock 14, as is `current`.
        pub new: Signal<Out, AlphaContext>,
        pub current: Signal<Out, U<18>>,
        aged: DFF<Work>,
        fetched: DFF<Work>,
        operands: DFF<Work>,
        combined: DFF<Work>,
        shared: DFF<Work>,
        decayed: DFF<Work>,
        inverted: DFF<Work>,
        weighted: DFF<Work>,
        raised: DFF<Work>,
        finished: DFF<Work>,
        cut_gain: DFF<U<10>>,
        age: Signal<Local, U<32>>,
    }
}

impl Logic for Alpha {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, aged, cut_gain);
        clock!(
            self, clock, fetched, operands, combined, shared, decayed, inverted, weighted, raised, finished
        );
        self.cut_gain.d.next = self.parameters.val().cut_gain;
        self.age.next = self.phase.val() - self.old.val().phase;
        self.periods.next = self.age.val().get_bits::<14>(12);
        self.aged.d.next.context = self.old.val();
        self.aged.d.next.phase = self.phase.val();
        self.aged.d.next.age = self.age.val();
        self.aged.d.next.running = self.running.val();
        self.aged.d.next.holds = !self.running.val() || self.age.val().get_bit(31);

        self.fetched.d.next = self.aged.q.val();
        self.fetched.d.next.left = self.factors.val().fine;
        self.fetched.d.next.right = self.factors.val().coarse;
        self.fetched.d.next.gone = !self.aged.q.val().holds && self.aged.q.val().age.get_bits::<5>(26).any();
        self.fetched.d.next.stale = !self.aged.q.val().holds && self.aged.q.val().age.get_bits::<9>(22).any();
        if self.aged.q.val().holds {
            self.fetched.d.next.left = ALPHA_ONE.into();
            self.fetched.d.next.right = ALPHA_ONE.into();
            self.fetched.d.next.age = 0.into();
        }

        self.operands.d.next = self.fetched.q.val();
        self.operands.d.next.share = (self.fetched.q.val().context.value.get_bits::<28>(0)
            * self.cut_gain.q.val().get_bits::<28>(0))
        .get_bits::<18>(9);

        self.combined.d.next = self.operands.q.val();
        self.combined.d.next.left = (self.operands.q.val().left.get_bits::<36>(0)
            * self.operands.q.val().right.get_bits::<36>(0))
        .get_bits::<18>(17);
        self.combined.d.next.right = self.operands.q.val().context.value;
        if self.operands.q.val().gone {
            self.combined.d.next.right = 0.into();
        }

        self.shared.d.next = self.combined.q.val();
        self.shared.d.next.share = (self.combined.q.val().share.get_bits::<36>(0)
            * self.combined.q.val().left.get_bits::<36>(0))
        .get_bits::<18>(17);
        self.shared.d.next.raises =
            self.plan.val().cnp && !(self.combined.q.val().running && self.combined.q.val().holds);
        // Storing alpha from time to time keeps its age from wrapping.
        self.shared.d.next.stores =
            self.plan.val().frozen || (self.plan.val().timer_step && self.combined.q.val().stale);
        self.shared.d.next.fresh = self.plan.val().fresh;

        // Inverting the bits takes the share from one, less a last bit.
        self.kept.next = !self.shared.q.val().share;
        if self.shared.q.val().gone {
            self.kept.next = 0x3_FFFF.into();
        } else if !self.shared.q.val().share.get_bits::<10>(8) < self.parameters.val().cut_floor {
            self.kept.next = self.parameters.val().cut_floor.get_bits::<18>(0) << 8;
        }

        self.decayed.d.next = self.shared.q.val();
        self.decayed.d.next.alpha = (self.shared.q.val().right.get_bits::<36>(0)
            * self.shared.q.val().left.get_bits::<36>(0))
        .get_bits::<22>(13);
        self.decayed.d.next.stores = self.shared.q.val().stores || self.shared.q.val().raises;
        // The step from now to the next stored phase, less one: back to the start of this period,
        // on to its end if it is sampled, or nowhere if a CNP restarts it.
        self.decayed.d.next.age = !self.shared.q.val().age.get_bits::<12>(0).get_bits::<32>(0);
        if self.shared.q.val().raises {
            self.decayed.d.next.age = 0xFFFF_FFFF_u64.into();
            if self.parameters.val().alpha_sampled.any() {
                self.decayed.d.next.age = (!self.shared.q.val().age.get_bits::<12>(0)).get_bits::<32>(0);
            }
        }

        self.inverted.d.next = self.decayed.q.val();
        // One less alpha.
        self.inverted.d.next.left = !self.decayed.q.val().alpha.get_bits::<18>(4) + 0x2_0001;
        // An operand without a synchronous clear can be placed beside its multiplier.
        self.inverted.d.next.right = self.parameters.val().alpha_gain.get_bits::<18>(0);
        self.inverted.d.next.phase = (((self.decayed.q.val().phase.get_bits::<33>(0) << 1) | 1)
            + ((self.decayed.q.val().age.get_bits::<33>(0) << 1) | 1))
            .get_bits::<32>(1);

        self.weighted.d.next = self.inverted.q.val();
        self.weighted.d.next.rise = (self.inverted.q.val().left.get_bits::<34>(0)
            * self.inverted.q.val().right.get_bits::<34>(0))
        .get_bits::<22>(12);
        // Half of the last bit that is stored.
        self.weighted.d.next.alpha = self.inverted.q.val().alpha + 8;
        if self.inverted.q.val().stores {
            self.weighted.d.next.context.phase = self.inverted.q.val().phase;
        }

        self.raised.d.next = self.weighted.q.val();
        if self.weighted.q.val().raises {
            self.raised.d.next.alpha = self.weighted.q.val().alpha + self.weighted.q.val().rise;
        }
        if self.weighted.q.val().fresh {
            self.raised.d.next.alpha = self.parameters.val().initial_alpha.get_bits::<22>(0) << 11;
            self.raised.d.next.stores = true;
        }

        self.finished.d.next = self.raised.q.val();
        if self.raised.q.val().stores {
            self.finished.d.next.context.value = self.raised.q.val().alpha.get_bits::<18>(4);
        }
        self.new.next = self.finished.q.val().context;
        self.current.next = self.finished.q.val().alpha.get_bits::<18>(4);
    }
}
