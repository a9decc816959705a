use super::planner::{Plan, Progress};
use crate::algorithm::port::Update;
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::Cause;
use crate::qp::context::CounterContext;
use crate::registers::Parameters;

/// A byte count with this bit set is above any threshold, and grows no further.
const SATURATED_BIT: usize = 31;
const NARROW_STAGE_MAX: u64 = U::<5>::MAX;

record! {
    struct Work {
        context: CounterContext,
        /// The byte count less a full counter.
        surplus: U<32>,
        bytes: U<20>,
        /// The byte counter may step in the next pass.
        armed: bool,
    }
}

logic_block! {
    /// Keeps a QP's byte counter, and the stage counts T and BC of its two sources of increases.
    ///
    /// A count rises before it is compared with the threshold F. The increase is fast recovery while both are
    /// below F, hyper once both are above, and additive otherwise. Without a byte counter, T alone decides.
    pub struct Counters() {
        pub clock: Signal<In, Clock>,
        pub parameters: Signal<In, Parameters>,
        /// Clock 7, as is `update`.
        pub old: Signal<In, CounterContext>,
        pub update: Signal<In, Update>,
        /// Clock 8.
        pub progress: Signal<Out, Progress>,
        /// Clock 9.
        pub plan: Signal<In, Plan>,
        /// Clock 14, as are the outputs below.
        pub new: Signal<Out, CounterContext>,
        /// The stage counts, stopping at 31.
        pub narrow_timer_stage: Signal<Out, U<5>>,
        pub narrow_byte_stage: Signal<Out, U<5>>,
        /// The byte counter is full, so the QP needs another pass.
        pub again: Signal<Out, bool>,
        has_byte_counter: DFF<bool>,
        /// F − 1, or 0.
        last_fast_stage: DFF<U<6>>,
        /// Clock 8.
        compared: DFF<Progress>,
        /// Clock 9, 10, 13 and 14.
        waiting: Delay<Work> = Delay::new(2),
        stepped: DFF<Work>,
        counted: Delay<Work> = Delay::new(3),
        finished: DFF<CounterContext>,
        finished_timer_stage: DFF<U<5>>,
        finished_byte_stage: DFF<U<5>>,
        full: DFF<bool>,
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {
        let threshold = self.parameters.val().stage_threshold;
        let increase_bytes = self.parameters.val().increase_bytes.get_bits::<32>(0);
        self.has_byte_counter.d.next = increase_bytes.any();
        self.last_fast_stage.d.next = threshold - threshold.any();

        let old = self.old.val();
        let timer_alone = !self.has_byte_counter.q.val();
        let last_fast_stage = self.last_fast_stage.q.val();
        let surplus = old.byte_count.get_bits::<33>(0) - increase_bytes.get_bits::<33>(0);
        self.compared.d.next = Progress {
            byte_counter_full: !surplus.get_bit(32),
            timer_increase: if old.timer_stage < last_fast_stage
                && (old.byte_stage < threshold || timer_alone)
            {
                Cause::FastRecovery
            } else if old.timer_stage >= threshold && (old.byte_stage > threshold || timer_alone) {
                Cause::Hyper
            } else {
                Cause::Additive
            },
            byte_increase: if old.byte_stage < last_fast_stage && old.timer_stage < threshold {
                Cause::FastRecovery
            } else if old.byte_stage >= threshold && old.timer_stage > threshold {
                Cause::Hyper
            } else {
                Cause::Additive
            },
            timer_stepped: old.timer_stage.any(),
            recovered: old.timer_stage >= threshold,
            bytes_stepped: old.byte_stage.any(),
        };
        self.progress.next = self.compared.q.val();
        self.waiting.early.next = Work {
            context: old,
            surplus: surplus.get_bits::<32>(0),
            bytes: if self.update.val().sent { self.update.val().bytes } else { 0.into() },
            armed: false,
        };

        let plan = self.plan.val();
        let before = self.waiting.late.val();
        let restarts = plan.cut || plan.fresh;
        let byte_count = if plan.byte_step { before.surplus } else { before.context.byte_count };
        self.stepped.d.next = before;
        self.stepped.d.next.armed = plan.counts_bytes && !plan.flags.cut_pending;
        self.stepped.d.next.context.byte_count = byte_count;
        if plan.timer_step && plan.increase && !before.context.timer_stage.all() {
            self.stepped.d.next.context.timer_stage = before.context.timer_stage + 1;
        }
        if plan.byte_step && !before.context.byte_stage.all() {
            self.stepped.d.next.context.byte_stage = before.context.byte_stage + 1;
        }
        if restarts {
            self.stepped.d.next.context = CounterContext::default();
        }
        if !plan.counts_bytes || (byte_count.get_bit(SATURATED_BIT) && !restarts) {
            self.stepped.d.next.bytes = 0.into();
        }

        let stepped = self.stepped.q.val();
        self.counted.early.next = stepped;
        self.counted.early.next.context.byte_count =
            stepped.context.byte_count + stepped.bytes.get_bits::<32>(0);

        let counted = self.counted.late.val().context;
        self.finished.d.next = counted;
        self.full.d.next = self.counted.late.val().armed && counted.byte_count >= increase_bytes;
        self.finished_timer_stage.d.next = if counted.timer_stage.get_bit(5) {
            NARROW_STAGE_MAX.into()
        } else {
            counted.timer_stage.get_bits::<5>(0)
        };
        self.finished_byte_stage.d.next = if counted.byte_stage.get_bit(5) {
            NARROW_STAGE_MAX.into()
        } else {
            counted.byte_stage.get_bits::<5>(0)
        };

        self.new.next = self.finished.q.val();
        self.narrow_timer_stage.next = self.finished_timer_stage.q.val();
        self.narrow_byte_stage.next = self.finished_byte_stage.q.val();
        self.again.next = self.full.q.val();
    }
}
