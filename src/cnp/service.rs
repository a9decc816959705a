use super::capacity::{most_places, queue_bits};
use super::rows::Decision;
use crate::Build;
use crate::common::{Fifo, Level, Linger};
use crate::hdl::*;
use crate::ports::{Due, Event, Overload};
use crate::registers::Parameters;

logic_block! {
    /// The two queues of QPs that wait for a CNP, and the rate at which they get their turns.
    ///
    /// A turn comes at most every other clock, and only while
    /// fewer than `limit` CNPs are on their way out.
    pub struct Service(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, U<32>>,
        pub limit: Signal<In, U<5>>,
        pub done: Signal<In, bool>,
        /// There is no room for another window.
        pub no_room: Signal<In, bool>,
        pub turn: Signal<Out, Event>,
        pub turn_preferred: Signal<Out, bool>,
        pub turn_taken: Signal<In, bool>,
        /// A turn that was taken still waits for its decision.
        pub turn_waits: Signal<In, bool>,
        /// Ends of windows must wait, so that what falls due at one instant has a fixed order.
        pub goes_first: Signal<Out, bool>,
        pub idle: Signal<Out, bool>,
        pub full: Signal<Out, bool>,
        pub requesting: Signal<In, bool>,
        pub joining: Signal<In, bool>,
        pub decision: Signal<In, Decision>,
        /// With `decision`: how often the backlog doubles the window.
        pub doublings: Signal<Out, U<2>>,
        pub due: Signal<Out, Due>,
        pub busy: Signal<Out, bool>,
        /// The preferred queue takes no more.
        pub preferred_full: Signal<Out, bool>,
        normal: Fifo<U<24>> = Fifo::new(queue_bits(build)),
        preferred: Fifo<U<24>> = Fifo::new(queue_bits(build)),
        pop_normal: DFF<bool>,
        pop_preferred: DFF<bool>,
        /// Places in each queue, counted until the decision on their turn.
        normal_places: Level = Level::new(queue_bits(build) + 1),
        preferred_places: Level = Level::new(queue_bits(build) + 1),
        backlogged: DFF<bool>,
        depth_less_one: DFF<U<15>>,
        bounded: DFF<bool>,
        is_full: DFF<bool>,
        is_idle: DFF<bool>,
        /// Requests that `backlogged`, `open` and `credit` do not show yet.
        recent: DFF<U<2>>,
        passed: DFF<U<3>>,
        paced: DFF<bool>,
        gate_ns: DFF<U<32>>,
        open: DFF<bool>,
        turning: Linger = Linger::new(3),
        outstanding: DFF<U<5>>,
        /// The CNPs that the last decision took from the limit, or gave back.
        served_at_once: DFF<bool>,
        turn_wasted: DFF<bool>,
        credit: DFF<bool>,
        policy: Signal<Local, Overload>,
        backlog: Signal<Local, U<15>>,
        had_turn: Signal<Local, bool>,
        may_turn: Signal<Local, bool>,
        row_mask: Constant<U<24>> = constant(build.qps() - 1),
        /// With more QPs than rows, more can ask than a queue holds.
        may_overflow: Constant<bool> = Constant::new(build.qps() > build.rows()),
        most_places: Constant<U<16>> = constant(most_places(build)),
    }
}

impl Logic for Service {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, pop_normal, pop_preferred, backlogged);
        dff_setup!(
            self,
            clock,
            depth_less_one,
            bounded,
            is_full,
            is_idle,
            recent,
            passed,
            paced,
            gate_ns,
            open
        );
        dff_setup!(self, clock, outstanding, served_at_once, turn_wasted, credit);
        clock!(self, clock, normal, preferred, normal_places, preferred_places, turning);
        self.normal.clear.next = self.clear.val();
        self.normal.push.next = self.decision.val().joins_normal;
        self.normal.tail.next = self.decision.val().qp & self.row_mask.val();
        self.normal.pop.next = self.pop_normal.q.val();
        self.preferred.clear.next = self.clear.val();
        self.preferred.push.next = self.decision.val().joins_preferred;
        self.preferred.tail.next = self.decision.val().qp & self.row_mask.val();
        self.preferred.pop.next = self.pop_preferred.q.val();

        // With a service rate, each turn must close the gate before the next is offered.
        self.turning.pulse.next = self.turn_waits.val() && self.paced.q.val();
        self.may_turn.next = self.open.q.val() && self.credit.q.val() && !self.turning.high.val();
        self.turn.next.valid =
            self.may_turn.val() && (self.normal.filled.val() || self.preferred.filled.val());
        self.turn_preferred.next = self.preferred.filled.val();
        self.turn.next.qp = self.normal.head.val() & self.row_mask.val();
        if self.preferred.filled.val() {
            self.turn.next.qp = self.preferred.head.val() & self.row_mask.val();
        }
        self.pop_normal.d.next = self.turn_taken.val() && !self.preferred.filled.val();
        self.pop_preferred.d.next = self.turn_taken.val() && self.preferred.filled.val();
        self.goes_first.next = self.turning.high.val();

        self.normal_places.clear.next = self.clear.val();
        self.normal_places.up.next = self.joining.val();
        self.normal_places.down.next = self.decision.val().normal_turn;
        self.preferred_places.clear.next = self.clear.val();
        self.preferred_places.up.next = self.decision.val().joins_preferred;
        self.preferred_places.down.next = self.decision.val().preferred_turn;
        self.backlog.next = self.normal_places.level.val().get_bits::<15>(0);
        self.backlogged.d.next = self.backlog.val().any() || self.preferred_places.level.val().any();
        self.depth_less_one.d.next = self.parameters.val().cnp_queue_depth - 1;
        self.policy.next = self.parameters.val().cnp_overload.into();
        self.bounded.d.next = self.policy.val() != Overload::Defer && self.policy.val() != Overload::Focus;
        self.is_full.d.next = self.bounded.q.val()
            && (self.backlog.val() > self.depth_less_one.q.val()
                || (self.joining.val() && self.backlog.val() == self.depth_less_one.q.val()));
        self.full.next = self.is_full.q.val();
        self.preferred_full.next = self.may_overflow.val()
            && (self.preferred_places.level.val() & self.most_places.val()) == self.most_places.val();
        if self.may_overflow.val()
            && (self.normal_places.level.val() & self.most_places.val()) == self.most_places.val()
        {
            self.is_full.d.next = true;
        }

        self.passed.d.next = 0.into();
        if self.policy.val() == Overload::Coarsen {
            self.passed.d.next = self
                .passed
                .q
                .val()
                .replace_bit(0, self.backlog.val() > self.parameters.val().cnp_queue_depth >> 3)
                .replace_bit(1, self.backlog.val() > self.parameters.val().cnp_queue_depth >> 2)
                .replace_bit(2, self.backlog.val() > self.parameters.val().cnp_queue_depth >> 1);
        }
        self.doublings.next =
            (self.passed.q.val().get_bits::<1>(1).get_bits::<2>(0) << 1) | self.passed.q.val().xor();

        self.had_turn.next = self.decision.val().normal_turn || self.decision.val().preferred_turn;
        self.served_at_once.d.next = self.decision.val().served && !self.had_turn.val();
        self.turn_wasted.d.next = self.had_turn.val() && !self.decision.val().served;
        self.outstanding.d.next = self.outstanding.q.val()
            + (self.pop_normal.q.val() || self.pop_preferred.q.val() || self.served_at_once.q.val())
            - self.turn_wasted.q.val()
            - self.done.val();
        self.credit.d.next = !self.no_room.val() && self.outstanding.q.val() < self.limit.val();
        if self.pop_normal.q.val() || self.pop_preferred.q.val() || self.served_at_once.q.val() {
            self.credit.d.next = !self.no_room.val() && self.outstanding.q.val() + 1 < self.limit.val();
        }

        // The gate follows the time while it is open and unused. Under a backlog each opening
        // follows from the last, so the clocks that a turn takes do not lower the rate.
        self.paced.d.next = self.parameters.val().cnp_interval_ns.any();
        if !(self.now_ns.val() - self.gate_ns.q.val()).get_bit(31) || !self.paced.q.val() {
            self.open.d.next = true;
        }
        if self.decision.val().served && self.paced.q.val() {
            self.gate_ns.d.next =
                self.gate_ns.q.val() + self.parameters.val().cnp_interval_ns.get_bits::<32>(0);
            self.open.d.next = false;
        } else if self.open.q.val() && !(self.paced.q.val() && self.backlogged.q.val() && self.credit.q.val())
        {
            self.gate_ns.d.next = self.now_ns.val();
        }
        self.due.next.valid = !self.open.q.val();
        self.due.next.ns = self.gate_ns.q.val();

        self.recent.d.next = (self.recent.q.val() << 1) | self.requesting.val();
        self.is_idle.d.next = self.open.q.val()
            && self.credit.q.val()
            && !self.backlogged.q.val()
            && !self.recent.q.val().any()
            && !self.requesting.val();
        self.idle.next = self.is_idle.q.val();
        self.busy.next = self.outstanding.q.val().any()
            || (self.open.q.val() && self.backlogged.q.val() && !self.no_room.val());

        if self.clear.val() {
            self.outstanding.d.next = 0.into();
            self.open.d.next = true;
        }
    }
}
