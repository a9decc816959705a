use crate::Build;
use crate::common::ForwardedRam;
use crate::hdl::*;
use crate::ports::Overload;
use crate::qp::context::CnpState;
use crate::qp::port::{StoreToCnpEngine, Task};
use crate::registers::Parameters;

record! {
    pub struct Decision {
        qp: U<24>,
        accepted: bool,
        ignored: bool,
        merged: bool,
        dropped: bool,
        /// A CNP is issued.
        served: bool,
        joins_normal: bool,
        joins_preferred: bool,
        normal_turn: bool,
        preferred_turn: bool,
    }

}

logic_block! {
    /// The CNP state of each QP, and the decision on each task. Latency 4 clocks, one task a clock.
    ///
    /// A mark inside the window is remembered and asks for service when the window ends.
    pub struct Rows(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub store: Signal<In, StoreToCnpEngine>,
        /// In the clock of the decision: a request can be served at once.
        pub idle: Signal<In, bool>,
        /// Likewise: the normal queue takes no more.
        pub full: Signal<In, bool>,
        /// Likewise: a QP asks for service.
        pub requesting: Signal<Out, bool>,
        /// Likewise: it joins the normal queue.
        pub joining: Signal<Out, bool>,
        pub decision: Signal<Out, Decision>,
        /// The preferred queue takes no more.
        pub preferred_full: Signal<In, bool>,
        /// With `decision`: the task was a swap, and displaced `left`.
        pub left_valid: Signal<Out, bool>,
        pub left: Signal<Out, CnpState>,
        swapped: DFF<bool>,
        displaced: DFF<CnpState>,
        high_class: DFF<bool>,
        states: ForwardedRam<CnpState> = ForwardedRam::new(build),
        fetch: DFF<Task>,
        compare: DFF<Task>,
        decide: DFF<Task>,
        decided: DFF<Decision>,
        prefers: DFF<bool>,
        focuses: DFF<bool>,
        count: DFF<U<4>>,
        count_is_one: DFF<bool>,
        policy: Signal<Local, Overload>,
        old: Signal<Local, CnpState>,
        new: Signal<Local, CnpState>,
        marks: Signal<Local, bool>,
        reopens: Signal<Local, bool>,
        /// Worth a place in the preferred queue even if it has one in the other.
        favoured: Signal<Local, bool>,
        preferred: Signal<Local, bool>,
        restarts: Signal<Local, bool>,
        counts: Signal<Local, bool>,
        outcome: Signal<Local, Decision>,
    }
}

impl Logic for Rows {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(
            self,
            clock,
            fetch,
            compare,
            decide,
            decided,
            prefers,
            focuses,
            count,
            count_is_one,
            high_class,
            swapped,
            displaced
        );
        clock!(self, clock, states);
        self.policy.next = self.parameters.val().cnp_overload.into();
        self.prefers.d.next = self.policy.val() == Overload::Prefer;
        // Without a service rate no QP waits long enough for its sender to undo a cut.
        self.focuses.d.next =
            self.policy.val() == Overload::Focus && self.parameters.val().cnp_interval_ns.any();
        self.count.d.next = self.parameters.val().prefer_marks;
        if self.focuses.q.val() {
            self.count.d.next = self.parameters.val().focus_windows;
        }
        self.count_is_one.d.next = self.count.q.val() == 1;
        self.states.access.next.valid = self.store.val().task.valid;
        self.states.access.next.qp = self.store.val().task.row;
        self.fetch.d.next = self.store.val().task;
        self.compare.d.next = self.fetch.q.val();
        self.decide.d.next = self.compare.q.val();
        self.high_class.d.next =
            self.compare.q.val().dscp.get_bits::<7>(0) >= self.parameters.val().prefer_dscp;

        self.old.next = self.states.current.val();
        self.marks.next =
            self.decide.q.val().mark && self.store.val().owner.valid && self.old.val().ecn_enabled;
        if self.preferred_full.val() {
            self.prefers.d.next = false;
            self.focuses.d.next = false;
        }
        self.reopens.next = self.decide.q.val().window_end && !self.old.val().stale_windows.any();
        self.favoured.next = self.prefers.q.val()
            && (self.old.val().high_class
                || self.old.val().hot
                || (self.old.val().warm && self.decide.q.val().mark));
        self.preferred.next = self.favoured.val()
            || (self.focuses.q.val() && self.decide.q.val().window_end && !self.old.val().hot);
        self.requesting.next = ((self.marks.val() && !self.old.val().in_window)
            || (self.reopens.val() && self.old.val().wanted))
            && !self.old.val().in_preferred
            && (self.favoured.val() || !self.old.val().in_normal);
        self.joining.next =
            self.requesting.val() && !self.idle.val() && !self.preferred.val() && !self.full.val();

        self.outcome.next.qp = self.store.val().owner.qp;
        self.outcome.next.accepted = self.marks.val();
        self.outcome.next.ignored = self.decide.q.val().mark && !self.marks.val();
        self.outcome.next.merged = self.marks.val() && self.old.val().wanted;
        self.outcome.next.normal_turn = self.decide.q.val().normal_turn;
        self.outcome.next.preferred_turn = self.decide.q.val().preferred_turn;
        self.outcome.next.joins_normal = self.joining.val();
        self.outcome.next.joins_preferred = self.requesting.val() && !self.idle.val() && self.preferred.val();
        self.outcome.next.dropped =
            (self.requesting.val() && !self.idle.val() && !self.preferred.val() && self.full.val())
                || (self.decide.q.val().stop && self.old.val().wanted);
        self.outcome.next.served = (self.requesting.val() && self.idle.val())
            || ((self.decide.q.val().normal_turn || self.decide.q.val().preferred_turn)
                && self.old.val().wanted
                && !self.old.val().in_window);
        self.decided.d.next = self.outcome.val();
        self.decided.d.next.dropped = self.outcome.val().dropped
            || (self.store.val().discard && self.decide.q.val().swap && self.old.val().wanted);
        if self.clear.val() {
            self.decided.d.next.served = false;
        }
        self.decision.next = self.decided.q.val();

        self.new.next = self.old.val();
        self.new.next.wanted = (self.old.val().wanted || self.marks.val())
            && !self.outcome.val().served
            && !self.outcome.val().dropped;
        self.new.next.in_window =
            self.outcome.val().served || (self.old.val().in_window && !self.reopens.val());
        self.new.next.in_normal =
            self.outcome.val().joins_normal || (self.old.val().in_normal && !self.decide.q.val().normal_turn);
        self.new.next.in_preferred = self.outcome.val().joins_preferred
            || (self.old.val().in_preferred && !self.decide.q.val().preferred_turn);
        self.restarts.next = self.outcome.val().served || self.decide.q.val().start;
        self.counts.next = self.marks.val();
        if self.focuses.q.val() {
            self.restarts.next = (self.requesting.val() && self.idle.val()) || self.decide.q.val().start;
            self.counts.next = self.decide.q.val().preferred_turn;
        }
        if self.restarts.val() {
            self.new.next.countdown = self.count.q.val();
            self.new.next.hot = false;
            self.new.next.warm = self.count_is_one.q.val();
        } else if self.counts.val() {
            self.new.next.countdown = self.old.val().countdown - 1;
            self.new.next.hot = self.old.val().warm;
            self.new.next.warm = self.old.val().warm || self.old.val().countdown == 2;
        }
        if self.decide.q.val().window_end && self.old.val().stale_windows.any() {
            self.new.next.stale_windows = self.old.val().stale_windows - 1;
        }
        if self.decide.q.val().start {
            self.new.next.ecn_enabled = self.decide.q.val().ecn_enabled;
            self.new.next.high_class = self.high_class.q.val();
        }
        if self.decide.q.val().stop {
            self.new.next.ecn_enabled = false;
            // Past three, the next owner waits for this window, which errs on the side of fewer CNPs.
            if self.old.val().in_window && !self.old.val().stale_windows.all() {
                self.new.next.in_window = false;
                self.new.next.stale_windows = self.old.val().stale_windows + 1;
            }
        }
        self.swapped.d.next = self.decide.q.val().swap;
        self.displaced.d.next = self.old.val();
        self.left_valid.next = self.swapped.q.val();
        self.left.next = self.displaced.q.val();
        if self.decide.q.val().swap {
            self.new.next = self.store.val().entering;
        }
        if self.decide.q.val().clear {
            self.new.next.ecn_enabled = false;
            self.new.next.wanted = false;
            self.new.next.in_window = false;
            self.new.next.in_normal = false;
            self.new.next.in_preferred = false;
            self.new.next.stale_windows = 0.into();
        }
        self.states.changed.next = self.new.val();
    }
}
