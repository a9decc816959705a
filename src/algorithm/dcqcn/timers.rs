use super::Plan;
use crate::algorithm::port::Update;
use crate::common::Delay;
use crate::constants::{HOUSEKEEPING_NS, STAGE_LIMIT};
use crate::hdl::*;
use crate::ports::{Cause, Due, QpState};
use crate::qp::context::TimerContext;
use crate::registers::Parameters;

record! {
    struct Work {
        context: TimerContext,
        now_ns: U<32>,
        timer_due: bool,
        gate_due: bool,
        recovering: bool,
        alpha_spent: bool,
        /// The byte count less a full counter, with the borrow on top.
        surplus: U<33>,
        /// The stage counts if the pass brings an increase.
        timer_stage: U<5>,
        byte_stage: U<5>,
        timer_step: bool,
        byte_step: bool,
        counting: bool,
        defers: bool,
        plan: Plan,
        bytes: U<20>,
        timer_add_ns: U<27>,
        gate_add_ns: U<20>,
    }

    struct Finished {
        context: TimerContext,
        due: Due,
        again: bool,
    }
}

logic_block! {
    /// Keeps the increase timer, the byte counter and the time between cuts, and picks the one
    /// thing that a pass does: a cut before a timer step before a byte step.
    pub struct Timers() {
        pub clock: Signal<In, Clock>,
        pub parameters: Signal<In, Parameters>,
        /// Clock 4, as are the next three.
        pub now_ns: Signal<In, U<32>>,
        pub old: Signal<In, TimerContext>,
        pub rate_kbps: Signal<In, U<29>>,
        pub alpha: Signal<In, U<18>>,
        /// Clock 7.
        pub visit: Signal<In, Update>,
        /// Clock 8.
        pub plan: Signal<Out, Plan>,
        /// Clock 14, as are the next two.
        pub new: Signal<Out, TimerContext>,
        pub due: Signal<Out, Due>,
        pub again: Signal<Out, bool>,
        compared: DFF<Work>,
        staged: DFF<Work>,
        phased: DFF<Work>,
        planned: DFF<Work>,
        based: DFF<Work>,
        restarted: DFF<Work>,
        counted: DFF<Work>,
        finished: Delay<Finished> = Delay::new(3),
        bytes_count: DFF<bool>,
        cuts_wait: DFF<bool>,
        acts: Signal<Local, bool>,
        cuts: Signal<Local, bool>,
        steps: Signal<Local, bool>,
    }
}

impl Logic for Timers {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, compared, bytes_count, cuts_wait);
        clock!(self, clock, staged, phased, planned, based, restarted, counted, finished);
        self.bytes_count.d.next = self.parameters.val().increase_bytes.any();
        self.cuts_wait.d.next = self.parameters.val().cut_delay_ns.any();

        self.compared.d.next.context = self.old.val();
        self.compared.d.next.now_ns = self.now_ns.val();
        self.compared.d.next.timer_due = !(self.now_ns.val() - self.old.val().timer_ns).get_bit(31);
        self.compared.d.next.gate_due = !(self.now_ns.val() - self.old.val().gate_ns).get_bit(31);
        self.compared.d.next.recovering = self.rate_kbps.val() < self.parameters.val().line_rate_kbps;
        self.compared.d.next.alpha_spent = !self.alpha.val().any();
        self.compared.d.next.surplus = self.old.val().byte_count.get_bits::<33>(0)
            - self.parameters.val().increase_bytes.get_bits::<33>(0);

        self.staged.d.next = self.compared.q.val();
        self.staged.d.next.context.gate_closed =
            self.compared.q.val().context.gate_closed && !self.compared.q.val().gate_due;
        self.staged.d.next.timer_step =
            self.compared.q.val().context.running && self.compared.q.val().timer_due;
        self.staged.d.next.counting = self.compared.q.val().context.running
            && self.compared.q.val().recovering
            && self.bytes_count.q.val();
        self.staged.d.next.timer_stage = self.compared.q.val().context.timer_stage;
        self.staged.d.next.byte_stage = self.compared.q.val().context.byte_stage;
        if self.compared.q.val().timer_due {
            if self.compared.q.val().context.timer_stage != STAGE_LIMIT {
                self.staged.d.next.timer_stage = self.compared.q.val().context.timer_stage + 1;
            }
        } else if self.compared.q.val().context.byte_stage != STAGE_LIMIT {
            self.staged.d.next.byte_stage = self.compared.q.val().context.byte_stage + 1;
        }

        self.phased.d.next = self.staged.q.val();
        self.phased.d.next.byte_step = self.staged.q.val().counting
            && !self.staged.q.val().timer_step
            && !self.staged.q.val().surplus.get_bit(32);
        if self.staged.q.val().timer_stage < self.parameters.val().stage_threshold
            && (self.staged.q.val().byte_stage < self.parameters.val().stage_threshold
                || !self.bytes_count.q.val())
        {
            self.phased.d.next.plan.cause = Cause::FastRecovery;
        } else if self.staged.q.val().timer_stage > self.parameters.val().stage_threshold
            && (self.staged.q.val().byte_stage > self.parameters.val().stage_threshold
                || !self.bytes_count.q.val())
        {
            self.phased.d.next.plan.cause = Cause::Hyper;
        } else {
            self.phased.d.next.plan.cause = Cause::Additive;
        }

        self.acts.next = self.visit.val().state == QpState::Active && !self.visit.val().fresh;
        self.cuts.next = self.acts.val()
            && !self.phased.q.val().context.gate_closed
            && (self.phased.q.val().context.cut_pending || (self.visit.val().cnp && !self.cuts_wait.q.val()));
        self.steps.next =
            self.acts.val() && !self.visit.val().cnp && !self.phased.q.val().context.cut_pending;
        self.planned.d.next = self.phased.q.val();
        self.planned.d.next.plan.fresh = self.visit.val().fresh;
        self.planned.d.next.plan.frozen = self.visit.val().state == QpState::Error;
        self.planned.d.next.plan.cnp = self.visit.val().cnp;
        self.planned.d.next.plan.cut = self.cuts.val();
        self.planned.d.next.plan.clamp = self.cuts.val()
            && (self.parameters.val().clamp_target.any() || self.phased.q.val().context.timer_stage.any());
        self.planned.d.next.plan.timer_step = self.steps.val() && self.phased.q.val().timer_step;
        self.planned.d.next.byte_step = self.steps.val() && self.phased.q.val().byte_step;
        self.planned.d.next.defers =
            self.visit.val().cnp && !self.cuts.val() && !self.phased.q.val().context.cut_pending;
        self.planned.d.next.counting = (self.acts.val() && self.phased.q.val().counting)
            || (self.cuts.val() && self.bytes_count.q.val());
        self.planned.d.next.plan.increase = false;
        if self.steps.val()
            && self.phased.q.val().recovering
            && (self.phased.q.val().timer_step || self.phased.q.val().byte_step)
        {
            self.planned.d.next.plan.increase = true;
        } else if self.cuts.val() {
            self.planned.d.next.plan.cause = Cause::Cut;
        } else if self.visit.val().fresh && self.visit.val().state == QpState::Active {
            self.planned.d.next.plan.cause = Cause::Start;
        } else {
            self.planned.d.next.plan.cause = Cause::None;
        }
        self.planned.d.next.bytes = self.visit.val().bytes;
        if !self.visit.val().sent {
            self.planned.d.next.bytes = 0.into();
        }
        self.plan.next = self.planned.q.val().plan;

        self.based.d.next = self.planned.q.val();
        self.based.d.next.timer_add_ns = 0.into();
        self.based.d.next.gate_add_ns = 0.into();
        if !self.planned.q.val().context.gate_closed {
            self.based.d.next.context.gate_ns = self.planned.q.val().now_ns;
        }
        if self.planned.q.val().plan.cnp {
            self.based.d.next.context.running = true;
        }
        if self.planned.q.val().defers {
            self.based.d.next.gate_add_ns = self.parameters.val().cut_delay_ns;
            self.based.d.next.context.gate_closed = true;
            self.based.d.next.context.cut_pending = true;
        }
        if self.planned.q.val().plan.increase {
            self.based.d.next.context.timer_stage = self.planned.q.val().timer_stage;
            self.based.d.next.context.byte_stage = self.planned.q.val().byte_stage;
        }
        if self.planned.q.val().byte_step {
            self.based.d.next.context.byte_count = self.planned.q.val().surplus.get_bits::<32>(0);
        }
        // Each deadline follows from the last, so a late pass does not slow the timer.
        if self.planned.q.val().plan.cut
            || (self.planned.q.val().plan.timer_step && self.planned.q.val().recovering)
        {
            self.based.d.next.timer_add_ns = self.parameters.val().increase_period_ns.get_bits::<27>(0);
        } else if self.planned.q.val().plan.timer_step {
            self.based.d.next.timer_add_ns = HOUSEKEEPING_NS.into();
            if self.planned.q.val().alpha_spent {
                self.based.d.next.context.running = false;
                self.based.d.next.context.gate_closed = false;
            }
        }
        if self.planned.q.val().plan.cut {
            self.based.d.next.context.timer_ns = self.planned.q.val().now_ns;
            self.based.d.next.gate_add_ns = self.parameters.val().cut_holdoff_ns;
            self.based.d.next.context.gate_closed = true;
            self.based.d.next.context.cut_pending = false;
        }
        if self.planned.q.val().plan.cut || self.planned.q.val().plan.fresh {
            self.based.d.next.context.byte_count = 0.into();
            self.based.d.next.context.timer_stage = 0.into();
            self.based.d.next.context.byte_stage = 0.into();
        }
        if self.planned.q.val().plan.fresh || self.planned.q.val().plan.frozen {
            self.based.d.next.context.running = false;
            self.based.d.next.context.cut_pending = false;
            self.based.d.next.context.gate_closed = false;
        }

        self.restarted.d.next = self.based.q.val();
        self.restarted.d.next.context.timer_ns =
            self.based.q.val().context.timer_ns + self.based.q.val().timer_add_ns.get_bits::<32>(0);
        self.restarted.d.next.context.gate_ns =
            self.based.q.val().context.gate_ns + self.based.q.val().gate_add_ns.get_bits::<32>(0);
        if !self.based.q.val().counting || self.based.q.val().context.byte_count.get_bit(31) {
            self.restarted.d.next.bytes = 0.into();
        }

        self.counted.d.next = self.restarted.q.val();
        self.counted.d.next.context.byte_count =
            self.restarted.q.val().context.byte_count + self.restarted.q.val().bytes.get_bits::<32>(0);
        self.counted.d.next.counting =
            self.restarted.q.val().counting && !self.restarted.q.val().context.cut_pending;
        if self.restarted.q.val().plan.fresh {
            self.counted.d.next.context.timer_ns = 0.into();
        }

        self.finished.early.next.context = self.counted.q.val().context;
        self.finished.early.next.again = self.counted.q.val().counting
            && self.counted.q.val().context.byte_count
                >= self.parameters.val().increase_bytes.get_bits::<32>(0);
        self.finished.early.next.due.valid = self.counted.q.val().context.running;
        self.finished.early.next.due.ns = self.counted.q.val().context.timer_ns;
        if self.counted.q.val().context.cut_pending {
            self.finished.early.next.due.ns = self.counted.q.val().context.gate_ns;
        }
        self.new.next = self.finished.late.val().context;
        self.due.next = self.finished.late.val().due;
        self.again.next = self.finished.late.val().again;
    }
}
