use super::hints::PERIOD_BITS;
use super::planner::{Plan, TimerBase, TimerWait};
use crate::common::{Delay, RamDelay};
use crate::constants::HOUSEKEEPING_NS;
use crate::hdl::*;
use crate::qp::context::TimerContext;
use crate::registers::Parameters;
use crate::types::Time;

logic_block! {
    /// Keeps a QP's two deadlines: the timer, and the gate that ends the hold-off after a cut.
    ///
    /// It says whether each has come, and then moves them as the plan says.
    pub struct Timers() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        /// The time of the pass at clock 4, and again at clock 12.
        pub now_ns: Signal<In, Time>,
        pub late_ns: Signal<In, Time>,
        /// Clock 7.
        pub old: Signal<In, TimerContext>,
        /// Clock 8.
        pub timer_due: Signal<Out, bool>,
        pub gate_due: Signal<Out, bool>,
        /// Clock 9.
        pub plan: Signal<In, Plan>,
        /// Clock 12: these ones are set in the period of the increase timer.
        pub min_period_ns: Signal<In, U<PERIOD_BITS>>,
        /// Clock 14.
        pub new: Signal<Out, TimerContext>,
        /// Clock 7.
        pass_ns: Delay<Time> = Delay::new(3),
        /// Clock 8.
        timer_reached: DFF<bool>,
        gate_reached: DFF<bool>,
        /// Clock 12.
        late_old: RamDelay<TimerContext> = RamDelay::new(5),
        late_plan: Delay<Plan> = Delay::new(3),
        /// Clock 13: the new gate, and the two terms of the new timer.
        based: DFF<TimerContext>,
        wait_ns: DFF<U<PERIOD_BITS>>,
        /// Clock 14.
        finished: DFF<TimerContext>,
    }
}

impl Logic for Timers {
    #[hdl_gen]
    fn update(&mut self) {
        let parameters = self.parameters.val();
        self.pass_ns.early.next = self.now_ns.val();
        self.timer_reached.d.next = !(self.pass_ns.late.val() - self.old.val().timer_ns).get_bit(31);
        self.gate_reached.d.next = !(self.pass_ns.late.val() - self.old.val().gate_ns).get_bit(31);
        self.timer_due.next = self.timer_reached.q.val();
        self.gate_due.next = self.gate_reached.q.val();

        self.late_old.clear.next = self.clear.val();
        self.late_old.early.next = self.old.val();
        self.late_plan.early.next = self.plan.val();

        let old = self.late_old.late.val();
        let plan = self.late_plan.late.val();
        self.based.d.next.timer_ns = match plan.timer_base {
            TimerBase::Deadline => old.timer_ns,
            TimerBase::Now => self.late_ns.val(),
            TimerBase::Gate => old.gate_ns,
            TimerBase::Zero => 0.into(),
        };
        self.wait_ns.d.next = match plan.timer_wait {
            TimerWait::None => 0.into(),
            TimerWait::IncreasePeriod => parameters.increase_period_ns | self.min_period_ns.val(),
            TimerWait::Housekeeping => HOUSEKEEPING_NS.into(),
            TimerWait::CutDelay => parameters.cut_delay_ns.get_bits::<PERIOD_BITS>(0),
            TimerWait::Holdoff => parameters.cut_holdoff_ns,
        };
        self.based.d.next.gate_ns = if plan.cut {
            self.late_ns.val() + parameters.cut_holdoff_ns.get_bits::<32>(0)
        } else {
            old.gate_ns
        };

        self.finished.d.next.timer_ns = self.based.q.val().timer_ns + self.wait_ns.q.val().get_bits::<32>(0);
        self.finished.d.next.gate_ns = self.based.q.val().gate_ns;
        self.new.next = self.finished.q.val();
    }
}
