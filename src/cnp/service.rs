//! The queues of QPs that wait for a CNP, and the limits on how fast they are served.
//!
//! A *turn* sends a queue's oldest QP to [`super::rows`], whose *decision* serves it or finds that it no longer wants a
//! CNP. A *window* is the time after a CNP in which its QP gets no other. Only `prefer` and `focus` use the preferred queue.

use super::capacity::{max_places, queue_bits};
use super::rows::Decision;
use crate::Build;
use crate::common::{Fifo, Level, PulseStretcher};
use crate::hdl::*;
use crate::ports::{Due, Event, Overload};
use crate::registers::Parameters;
use crate::types::{Qpn, Time};

/// From the decision on a turn until `interval_over` shows what it did.
const TURN_SETTLING_CLOCKS: usize = 3;

logic_block! {
    /// Offers the turns of two queues, those of the preferred one first. `clear` empties them, ends the
    /// interval and forgets the outstanding CNPs.
    ///
    /// A turn comes at most every other clock, once `cnp_interval_ns` has passed since the last CNP, and only
    /// while fewer than `limit` CNPs are on their way out.
    pub struct Service(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub now_ns: Signal<In, Time>,
        pub limit: Signal<In, U<5>>,
        /// A CNP has left.
        pub done: Signal<In, bool>,
        /// There is no room for another window.
        pub windows_full: Signal<In, bool>,
        /// An offer, which may change or be withdrawn. It shows for one more clock after `turn_taken`, and must not be
        /// taken then.
        pub turn: Signal<Out, Event>,
        /// With `turn`: it is from the preferred queue.
        pub turn_preferred: Signal<Out, bool>,
        pub turn_taken: Signal<In, bool>,
        /// A turn that was taken still waits for its decision.
        pub turn_waits: Signal<In, bool>,
        /// Ends of windows must wait, so that what falls due at one instant has a fixed order.
        pub goes_first: Signal<Out, bool>,
        /// A request in this clock can be served at once.
        pub idle: Signal<Out, bool>,
        /// The normal queue takes no more; nor does the preferred one.
        pub full: Signal<Out, bool>,
        pub preferred_full: Signal<Out, bool>,
        /// A clock before `decision`: a QP asks for service; and it joins the normal queue.
        pub requesting: Signal<In, bool>,
        pub joining: Signal<In, bool>,
        pub decision: Signal<In, Decision>,
        /// With `decision`: how often the backlog doubles the window.
        pub doublings: Signal<Out, U<2>>,
        /// The end of the interval.
        pub due: Signal<Out, Due>,
        /// A CNP is outstanding, or a turn is due. It is low while a backlog only waits for the interval.
        pub busy: Signal<Out, bool>,
        normal: Fifo<Qpn> = Fifo::new(queue_bits(build)),
        preferred: Fifo<Qpn> = Fifo::new(queue_bits(build)),
        pop_normal: DFF<bool>,
        pop_preferred: DFF<bool>,
        /// Places in each queue, counted until the decision on their turn.
        normal_places: Level = Level::new(queue_bits(build) + 1),
        preferred_places: Level = Level::new(queue_bits(build) + 1),
        backlogged: DFF<bool>,
        depth_less_one: DFF<U<15>>,
        /// The policy keeps the normal queue to `cnp_queue_depth`.
        bounded: DFF<bool>,
        is_full: DFF<bool>,
        is_idle: DFF<bool>,
        /// Requests that `backlogged`, `interval_over` and `credit` do not show yet.
        recent_requests: DFF<U<2>>,
        /// Under `coarsen`: the backlog is above 1/8, 1/4 and 1/2 of the depth.
        thresholds_passed: DFF<U<3>>,
        has_interval: DFF<bool>,
        interval_end_ns: DFF<Time>,
        interval_over: DFF<bool>,
        turn_settling: PulseStretcher = PulseStretcher::new(TURN_SETTLING_CLOCKS),
        /// CNPs on their way out, and turns that may become one.
        outstanding: DFF<U<5>>,
        /// The CNPs that the last decision added to those, or took from them.
        served_at_once: DFF<bool>,
        turn_wasted: DFF<bool>,
        /// One more may be outstanding.
        credit: DFF<bool>,
        may_turn: Signal<Local, bool>,
        _qp_mask: u64 = build.qps() as u64 - 1,
        /// With more QPs than rows, more can ask than a queue holds.
        _may_overflow: bool = build.qps() > build.rows(),
        /// Ones above zeros, so a count has reached it when it has all of those ones.
        _max_places: u64 = max_places(build) as u64,
    }
}

impl Logic for Service {
    #[hdl_gen]
    fn update(&mut self) {
        let parameters = self.parameters.val();
        let policy = Overload::from(parameters.cnp_overload);
        let decision = self.decision.val();
        let has_interval = self.has_interval.q.val();
        let interval_over = self.interval_over.q.val();
        let credit = self.credit.q.val();
        let backlogged = self.backlogged.q.val();
        connect!(self => self.normal, self.preferred, self.normal_places, self.preferred_places: clear);

        // The queues.
        self.normal.push.next = decision.joins_normal;
        self.normal.tail.next = decision.qp & self._qp_mask;
        self.normal.pop.next = self.pop_normal.q.val();
        self.preferred.push.next = decision.joins_preferred;
        self.preferred.tail.next = decision.qp & self._qp_mask;
        self.preferred.pop.next = self.pop_preferred.q.val();

        // With an interval, each turn must begin the next interval before another is offered.
        let has_preferred = self.preferred.not_empty.val();
        let next_qp = if has_preferred { self.preferred.head.val() } else { self.normal.head.val() };
        self.turn_settling.pulse.next = self.turn_waits.val() && has_interval;
        self.goes_first.next = self.turn_settling.high.val();
        self.may_turn.next = interval_over && credit && !self.turn_settling.high.val();
        self.turn.next.valid = self.may_turn.val() && (self.normal.not_empty.val() || has_preferred);
        self.turn.next.qp = next_qp & self._qp_mask;
        self.turn_preferred.next = has_preferred;
        self.pop_normal.d.next = self.turn_taken.val() && !has_preferred;
        self.pop_preferred.d.next = self.turn_taken.val() && has_preferred;

        // How full they are.
        self.normal_places.up.next = self.joining.val();
        self.normal_places.down.next = decision.normal_turn;
        self.preferred_places.up.next = decision.joins_preferred;
        self.preferred_places.down.next = decision.preferred_turn;
        let backlog = self.normal_places.level.val().get_bits::<15>(0);
        let depth_less_one = self.depth_less_one.q.val();
        self.backlogged.d.next = backlog.any() || self.preferred_places.level.val().any();
        self.depth_less_one.d.next = parameters.cnp_queue_depth - 1;
        self.bounded.d.next = policy != Overload::Defer && policy != Overload::Focus;
        let at_depth = backlog > depth_less_one || (self.joining.val() && backlog == depth_less_one);
        self.is_full.d.next = (self.bounded.q.val() && at_depth)
            || (self._may_overflow
                && (self.normal_places.level.val() & self._max_places) == self._max_places);
        self.full.next = self.is_full.q.val();
        self.preferred_full.next =
            self._may_overflow && (self.preferred_places.level.val() & self._max_places) == self._max_places;

        self.thresholds_passed.d.next = 0.into();
        if policy == Overload::Coarsen {
            self.thresholds_passed.d.next = U::<3>::from(backlog > parameters.cnp_queue_depth >> 3)
                .replace_bit(1, backlog > parameters.cnp_queue_depth >> 2)
                .replace_bit(2, backlog > parameters.cnp_queue_depth >> 1);
        }
        // They are passed in order, so this counts them.
        let passed = self.thresholds_passed.q.val();
        self.doublings.next = U::<2>::from(passed.xor()).replace_bit(1, passed.get_bit(1));

        // The limit on outstanding CNPs.
        let had_turn = decision.normal_turn || decision.preferred_turn;
        let outstanding = self.outstanding.q.val();
        let one_more = self.pop_normal.q.val() || self.pop_preferred.q.val() || self.served_at_once.q.val();
        self.served_at_once.d.next = decision.served && !had_turn;
        self.turn_wasted.d.next = had_turn && !decision.served;
        self.outstanding.d.next = outstanding + one_more - self.turn_wasted.q.val() - self.done.val();
        let below_limit =
            if one_more { outstanding + 1 < self.limit.val() } else { outstanding < self.limit.val() };
        self.credit.d.next = below_limit && !self.windows_full.val();

        // The end of an interval that is over follows the time. Under a backlog each interval follows
        // from the last instead, so the clocks that a turn takes do not lower the rate.
        let interval_end_ns = self.interval_end_ns.q.val();
        self.has_interval.d.next = parameters.cnp_interval_ns.any();
        if !(self.now_ns.val() - interval_end_ns).get_bit(31) || !has_interval {
            self.interval_over.d.next = true;
        }
        if decision.served && has_interval {
            self.interval_end_ns.d.next = interval_end_ns + parameters.cnp_interval_ns.get_bits::<32>(0);
            self.interval_over.d.next = false;
        } else if interval_over && !(has_interval && backlogged && credit) {
            self.interval_end_ns.d.next = self.now_ns.val();
        }
        self.due.next = Due { valid: !interval_over, ns: interval_end_ns };

        self.recent_requests.d.next = (self.recent_requests.q.val() << 1) | self.requesting.val();
        self.is_idle.d.next = interval_over
            && credit
            && !backlogged
            && !self.recent_requests.q.val().any()
            && !self.requesting.val();
        self.idle.next = self.is_idle.q.val();
        self.busy.next = outstanding.any() || (interval_over && backlogged && !self.windows_full.val());

        if self.clear.val() {
            self.outstanding.d.next = 0.into();
            self.interval_over.d.next = true;
        }
    }
}
