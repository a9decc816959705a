use crate::Build;
use crate::common::{Delay, Directory, ForwardedRam};
use crate::hdl::*;
use crate::ports::{Event, Overload};
use crate::registers::Parameters;

record! {
    /// What takes a slot of the CNP engine. At most one flag of its kind is set.
    pub struct Task {
        valid: bool,
        qp: U<24>,
        mark: bool,
        normal_turn: bool,
        preferred_turn: bool,
        window_end: bool,
        start: bool,
        takes_part: bool,
        high_class: bool,
        stop: bool,
        clear: bool,
        /// With a cache: the row changes hands; or the QPN is past the last.
        swap: bool,
        stray: bool,
    }

    /// With a cache, every task comes this way, with the row that its QP has.
    pub struct Feed {
        task: Task,
        row: U<24>,
        /// For a swap.
        arriving: Row,
    }

    /// What a swap displaced.
    pub struct RowLeft {
        valid: bool,
        row: Row,
    }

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

    pub struct Row {
        takes_part: bool,
        high_class: bool,
        /// A mark waits for its CNP.
        wanted: bool,
        in_window: bool,
        /// A row has at most one place in each queue. A place outlives the mark that took it.
        in_normal: bool,
        in_preferred: bool,
        /// Open windows of the row's former owners. They end before the present owner's.
        stale_windows: U<2>,
        /// Under `focus`, the times that the QP may still go first. Otherwise, marks until it is preferred.
        countdown: U<4>,
        /// The countdown is at 0; and it is at 1 or 0.
        hot: bool,
        warm: bool,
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
        pub new_owner: Signal<In, Event>,
        pub task: Signal<In, Task>,
        /// In the clock of the decision: a request can be served at once.
        pub idle: Signal<In, bool>,
        /// Likewise: the normal queue takes no more.
        pub full: Signal<In, bool>,
        /// Likewise: a QP asks for service.
        pub requesting: Signal<Out, bool>,
        /// Likewise: it joins the normal queue.
        pub joining: Signal<Out, bool>,
        pub decision: Signal<Out, Decision>,
        /// With a cache: of `task`; and the preferred queue takes no more.
        pub feed: Vec<Signal<In, Feed>> = several(build.caches()),
        pub crowded: Vec<Signal<In, bool>> = several(build.caches()),
        pub left: Signal<Out, RowLeft>,
        arriving: Vec<Delay<Row>> = (0..build.caches()).map(|_| Delay::new(3)).collect(),
        displaced: DFF<RowLeft>,
        forgets: Constant<bool> = Constant::new(build.forgets()),
        directory: Directory = Directory::new(build),
        states: ForwardedRam<Row> = ForwardedRam::new(build),
        fetch: DFF<Task>,
        compare: DFF<Task>,
        decide: DFF<Task>,
        decided: DFF<Decision>,
        prefers: DFF<bool>,
        focuses: DFF<bool>,
        count: DFF<U<4>>,
        count_is_one: DFF<bool>,
        policy: Signal<Local, Overload>,
        fed: Signal<Local, Feed>,
        old: Signal<Local, Row>,
        new: Signal<Local, Row>,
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
            displaced
        );
        clock!(self, clock, directory, states);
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
        self.directory.new_owner.next = self.new_owner.val();
        self.directory.qp.next = self.task.val().qp;
        self.states.access.next.valid = self.task.val().valid;
        self.states.access.next.qp = self.task.val().qp;
        self.fetch.d.next = self.task.val();
        self.compare.d.next = self.fetch.q.val();
        self.decide.d.next = self.compare.q.val();

        self.old.next = self.states.current.val();
        self.marks.next =
            self.decide.q.val().mark && self.directory.owner.val().valid && self.old.val().takes_part;
        for i in 0..self.feed.len() {
            self.fed.next = self.feed[i].val();
            self.states.access.next.qp = self.fed.val().row;
            self.marks.next =
                self.decide.q.val().mark && !self.decide.q.val().stray && self.old.val().takes_part;
            if self.crowded[i].val() {
                self.prefers.d.next = false;
                self.focuses.d.next = false;
            }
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

        self.outcome.next.qp = self.directory.owner.val().qp;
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
        for _cache in 0..self.feed.len() {
            self.decided.d.next.qp = self.decide.q.val().qp;
            self.decided.d.next.dropped = self.outcome.val().dropped
                || (self.forgets.val() && self.decide.q.val().swap && self.old.val().wanted);
        }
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
            self.new.next.takes_part = self.decide.q.val().takes_part;
            self.new.next.high_class = self.decide.q.val().high_class;
        }
        if self.decide.q.val().stop {
            self.new.next.takes_part = false;
            // Past three, the next owner waits for this window, which errs on the side of fewer CNPs.
            if self.old.val().in_window && !self.old.val().stale_windows.all() {
                self.new.next.in_window = false;
                self.new.next.stale_windows = self.old.val().stale_windows + 1;
            }
        }
        self.displaced.d.next.valid = self.decide.q.val().swap;
        self.displaced.d.next.row = self.old.val();
        self.left.next = self.displaced.q.val();
        for i in 0..self.feed.len() {
            self.arriving[i].clock.next = self.clock.val();
            self.arriving[i].early.next = self.fed.val().arriving;
            if self.decide.q.val().swap {
                self.new.next = self.arriving[i].late.val();
            }
        }
        if self.decide.q.val().clear {
            self.new.next.takes_part = false;
            self.new.next.wanted = false;
            self.new.next.in_window = false;
            self.new.next.in_normal = false;
            self.new.next.in_preferred = false;
            self.new.next.stale_windows = 0.into();
        }
        self.states.changed.next = self.new.val();
    }
}
