//! The CNP state of each QP.

use crate::Build;
use crate::common::ForwardedRam;
use crate::hdl::*;
use crate::ports::Overload;
use crate::qp::context::CnpState;
use crate::qp::port::{StoreToCnpEngine, Task};
use crate::registers::Parameters;
use crate::types::Qpn;

record! {
    /// What became of a task.
    pub struct Decision {
        /// The owner of the task's row.
        qp: Qpn,
        /// A mark, for a QP that is active and has ECN enabled; and for any other QP.
        accepted: bool,
        ignored: bool,
        /// An accepted mark found another waiting.
        merged: bool,
        /// The QP's waiting mark will get no CNP.
        dropped: bool,
        /// A CNP is issued.
        served: bool,
        /// The QP takes a place in that service queue.
        joins_normal: bool,
        joins_preferred: bool,
        /// The task was the QP's turn in that queue, which it leaves.
        normal_turn: bool,
        preferred_turn: bool,
    }
}

logic_block! {
    /// Decides on each task. Latency 4 clocks, one task a clock, never stalls. A `clear` task forgets a row's marks.
    ///
    /// A mark inside the window is remembered, and asks for service when the window ends.
    pub struct Rows(build: Build) {
        pub clock: Signal<In, Clock>,
        /// Keeps CNPs from being issued.
        pub clear: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub store: Signal<In, StoreToCnpEngine>,
        /// 3 clocks after the task: a request can be served at once.
        pub idle: Signal<In, bool>,
        /// Likewise: the normal queue takes no more.
        pub full: Signal<In, bool>,
        /// Likewise: the QP asks for service.
        pub requesting: Signal<Out, bool>,
        /// Likewise: it joins the normal queue.
        pub joining: Signal<Out, bool>,
        pub decision: Signal<Out, Decision>,
        /// The preferred queue takes no more, so no QP is preferred.
        pub preferred_full: Signal<In, bool>,
        /// With `decision`: the task was a swap, and displaced `left`.
        pub left_valid: Signal<Out, bool>,
        pub left: Signal<Out, CnpState>,
        states: ForwardedRam<CnpState> = ForwardedRam::new(build),
        /// The task, 1 to 3 clocks late.
        fetch: DFF<Task>,
        compare: DFF<Task>,
        decide: DFF<Task>,
        high_class: DFF<bool>,
        decided: DFF<Decision>,
        swapped: DFF<bool>,
        displaced: DFF<CnpState>,
        /// The policy in force is `prefer`, or `focus`.
        prefers: DFF<bool>,
        focuses: DFF<bool>,
        /// What a row's countdown starts from.
        countdown_start: DFF<U<4>>,
        countdown_starts_at_one: DFF<bool>,
        /// Worth a place in the preferred queue even if it has one in the other.
        favoured: Signal<Local, bool>,
        new: Signal<Local, CnpState>,
    }
}

impl Logic for Rows {
    #[hdl_gen]
    fn update(&mut self) {
        let parameters = self.parameters.val();
        let store = self.store.val();
        let policy = Overload::from(parameters.cnp_overload);
        let focuses = self.focuses.q.val();
        self.prefers.d.next = policy == Overload::Prefer && !self.preferred_full.val();
        // Without a service rate no QP waits long enough for its sender to undo a cut.
        self.focuses.d.next =
            policy == Overload::Focus && parameters.cnp_interval_ns.any() && !self.preferred_full.val();
        self.countdown_start.d.next =
            if focuses { parameters.focus_windows } else { parameters.prefer_marks };
        self.countdown_starts_at_one.d.next = self.countdown_start.q.val() == 1;

        self.states.access.next.valid = store.task.valid;
        self.states.access.next.qp = store.task.row;
        self.fetch.d.next = store.task;
        self.compare.d.next = self.fetch.q.val();
        self.decide.d.next = self.compare.q.val();
        self.high_class.d.next = self.compare.q.val().dscp.get_bits::<7>(0) >= parameters.prefer_dscp;

        let task = self.decide.q.val();
        let old = self.states.current.val();
        let idle = self.idle.val();
        let accepted = task.mark && store.owner.valid && old.ecn_enabled;
        let own_window_ends = task.window_end && !old.stale_windows.any();
        self.favoured.next = self.prefers.q.val()
            && (old.high_class || old.countdown_zero || (old.countdown_below_two && task.mark));
        let preferred = self.favoured.val() || (focuses && task.window_end && !old.countdown_zero);
        let requests = ((accepted && !old.in_window) || (own_window_ends && old.wanted))
            && !old.in_preferred
            && (self.favoured.val() || !old.in_normal);
        let joins_normal = requests && !idle && !preferred && !self.full.val();
        let joins_preferred = requests && !idle && preferred;
        let dropped = (requests && !idle && !preferred && self.full.val()) || (task.stop && old.wanted);
        let served =
            (requests && idle) || ((task.normal_turn || task.preferred_turn) && old.wanted && !old.in_window);
        self.requesting.next = requests;
        self.joining.next = joins_normal;
        self.decided.d.next = Decision {
            qp: store.owner.qp,
            accepted,
            ignored: task.mark && !accepted,
            merged: accepted && old.wanted,
            dropped: dropped || (store.discard && task.swap && old.wanted),
            served: served && !self.clear.val(),
            joins_normal,
            joins_preferred,
            normal_turn: task.normal_turn,
            preferred_turn: task.preferred_turn,
        };
        self.decision.next = self.decided.q.val();

        self.new.next = old;
        self.new.next.wanted = (old.wanted || accepted) && !served && !dropped;
        self.new.next.in_window = served || (old.in_window && !own_window_ends);
        self.new.next.in_normal = joins_normal || (old.in_normal && !task.normal_turn);
        self.new.next.in_preferred = joins_preferred || (old.in_preferred && !task.preferred_turn);
        let restarts_countdown = task.start || if focuses { requests && idle } else { served };
        let counts_down = if focuses { task.preferred_turn } else { accepted };
        if restarts_countdown {
            self.new.next.countdown = self.countdown_start.q.val();
            self.new.next.countdown_zero = false;
            self.new.next.countdown_below_two = self.countdown_starts_at_one.q.val();
        } else if counts_down {
            self.new.next.countdown = old.countdown - 1;
            self.new.next.countdown_zero = old.countdown_below_two;
            self.new.next.countdown_below_two = old.countdown_below_two || old.countdown == 2;
        }
        if task.window_end && old.stale_windows.any() {
            self.new.next.stale_windows = old.stale_windows - 1;
        }
        if task.start {
            self.new.next.ecn_enabled = task.ecn_enabled;
            self.new.next.high_class = self.high_class.q.val();
        }
        if task.stop {
            self.new.next.ecn_enabled = false;
            // Past three, the next owner waits for this window, which errs on the side of fewer CNPs.
            if old.in_window && !old.stale_windows.all() {
                self.new.next.in_window = false;
                self.new.next.stale_windows = old.stale_windows + 1;
            }
        }
        if task.swap {
            self.new.next = store.entering;
        }
        if task.clear {
            self.new.next.ecn_enabled = false;
            self.new.next.wanted = false;
            self.new.next.in_window = false;
            self.new.next.in_normal = false;
            self.new.next.in_preferred = false;
            self.new.next.stale_windows = 0.into();
        }
        self.states.changed.next = self.new.val();

        self.swapped.d.next = task.swap;
        self.displaced.d.next = old;
        self.left_valid.next = self.swapped.q.val();
        self.left.next = self.displaced.q.val();
    }
}
