use crate::Build;
use crate::cnp::Task;
use crate::common::Skid;
use crate::hdl::*;
use crate::ports::{Event, Sent};
use crate::qp::cache::types::{Access, Errand, Op};
use crate::rate::Order;

record! {
    /// A mark or a CNP, with the digest of its source.
    pub struct Arrival {
        valid: bool,
        qp: U<24>,
        source: U<32>,
    }

    /// What comes seldom enough to take every other slot at most.
    pub struct Chores {
        update_order: Order,
        engine_order: Order,
        /// For a start.
        peer: U<32>,
        pinned: bool,
        task: Task,
        wake: Event,
    }

    /// The clock takes each that is valid.
    pub struct ChoresTaken {
        order: bool,
        task: bool,
        wake: bool,
    }
}

logic_block! {
    /// Gives each clock's slot of the look-up pipeline to one op.
    ///
    /// The cache's own ops go first, then chores and CNPs. Marks and reports of sent bytes take turns.
    pub struct Gate(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub closed: Signal<In, bool>,
        /// Nothing more may park.
        pub crowded: Signal<In, bool>,
        /// Nothing more may go to the update pipeline.
        pub jammed: Signal<In, bool>,
        pub sent: Signal<In, Sent>,
        pub sent_ready: Signal<Out, bool>,
        pub cnp: Signal<In, Arrival>,
        pub cnp_ready: Signal<Out, bool>,
        pub mark: Signal<In, Arrival>,
        pub mark_ready: Signal<Out, bool>,
        pub chores: Signal<In, Chores>,
        pub chores_taken: Signal<Out, ChoresTaken>,
        pub install: Signal<In, Op>,
        pub install_taken: Signal<Out, bool>,
        pub replay: Signal<In, Op>,
        pub replay_taken: Signal<Out, bool>,
        pub op: Signal<Out, Op>,
        pub busy: Signal<Out, bool>,
        reports: Skid<Sent> = Skid::new(),
        cnps: Skid<Arrival> = Skid::new(),
        marks: Skid<Arrival> = Skid::new(),
        own: DFF<Op>,
        owns: DFF<bool>,
        has_chore: DFF<bool>,
        chore: DFF<Access>,
        /// The slot is there for a new access.
        open: DFF<bool>,
        marks_turn: DFF<bool>,
        chosen: DFF<Op>,
        granted: DFF<Op>,
        order: Signal<Local, Order>,
        streams: Signal<Local, bool>,
        takes_mark: Signal<Local, bool>,
        outside: Signal<Local, bool>,
        beyond: Constant<U<24>> = constant((1 << 24) - build.qps()),
    }
}

impl Logic for Gate {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, own, owns, has_chore, chore, open, marks_turn, chosen, granted);
        clock!(self, clock, reports, cnps, marks);
        self.reports.clear.next = self.closed.val();
        self.reports.push.next = self.sent.val().valid;
        self.reports.tail.next = self.sent.val();
        self.sent_ready.next = self.reports.ready.val();
        self.cnps.clear.next = self.closed.val();
        self.cnps.push.next = self.cnp.val().valid;
        self.cnps.tail.next = self.cnp.val();
        self.cnp_ready.next = self.cnps.ready.val();
        self.marks.clear.next = self.closed.val();
        self.marks.push.next = self.mark.val().valid;
        self.marks.tail.next = self.mark.val();
        self.mark_ready.next = self.marks.ready.val();

        self.install_taken.next = !self.jammed.val();
        self.replay_taken.next = !self.jammed.val() && !self.install.val().valid;
        self.own.d.next = self.replay.val();
        if self.install.val().valid {
            self.own.d.next = self.install.val();
        }
        self.owns.d.next = !self.jammed.val() && (self.install.val().valid || self.replay.val().valid);
        self.open.d.next =
            !(self.jammed.val() || self.crowded.val() || self.install.val().valid || self.replay.val().valid);

        self.order.next = self.chores.val().update_order;
        self.order.next.valid = self.chores.val().update_order.valid || self.chores.val().engine_order.valid;
        self.chores_taken.next.order = !self.has_chore.q.val();
        self.chores_taken.next.task = !self.has_chore.q.val() && !self.order.val().valid;
        self.chores_taken.next.wake =
            !self.has_chore.q.val() && !self.order.val().valid && !self.chores.val().task.valid;
        if self.has_chore.q.val() {
            self.has_chore.d.next = !self.open.q.val();
        } else {
            self.has_chore.d.next =
                self.order.val().valid || self.chores.val().task.valid || self.chores.val().wake.valid;
            self.chore.d.next.payload = self.chores.val().peer;
            self.chore.d.next.start = self.order.val().start;
            self.chore.d.next.fail = self.order.val().fail;
            self.chore.d.next.reset = self.order.val().reset;
            self.chore.d.next.takes_part = self.order.val().takes_part;
            self.chore.d.next.high_class = self.order.val().high_class;
            self.chore.d.next.pinned = self.chores.val().pinned;
            self.chore.d.next.qp = self.chores.val().task.qp;
            if self.order.val().valid {
                self.chore.d.next.qp = self.order.val().qp;
                self.chore.d.next.errand = Errand::UpdateOrder;
                if self.chores.val().engine_order.valid {
                    self.chore.d.next.errand = Errand::EngineOrder;
                }
            } else if !self.chores.val().task.valid {
                self.chore.d.next.qp = self.chores.val().wake.qp;
                self.chore.d.next.errand = Errand::Wake;
            } else if self.chores.val().task.normal_turn {
                self.chore.d.next.errand = Errand::NormalTurn;
            } else if self.chores.val().task.preferred_turn {
                self.chore.d.next.errand = Errand::PreferredTurn;
            } else {
                self.chore.d.next.errand = Errand::WindowEnd;
            }
        }

        self.streams.next = self.open.q.val() && !self.has_chore.q.val();
        self.takes_mark.next =
            self.marks.filled.val() && (self.marks_turn.q.val() || !self.reports.filled.val());
        self.cnps.pop.next = self.streams.val();
        self.marks.pop.next = self.streams.val() && !self.cnps.filled.val() && self.takes_mark.val();
        self.reports.pop.next = self.streams.val() && !self.cnps.filled.val() && !self.takes_mark.val();
        if self.streams.val() && !self.cnps.filled.val() {
            self.marks_turn.d.next = !self.takes_mark.val();
        }
        self.busy.next = self.reports.filled.val()
            || self.cnps.filled.val()
            || self.marks.filled.val()
            || self.has_chore.q.val();

        self.chosen.d.next = self.own.q.val();
        self.chosen.d.next.valid = self.owns.q.val();
        self.chosen.d.next.replay = self.owns.q.val() && self.own.q.val().replay;
        self.chosen.d.next.parkable = self.open.q.val() && self.busy.val();
        if !self.owns.q.val() {
            self.chosen.d.next.access = self.chore.q.val();
            if !self.has_chore.q.val() {
                if self.cnps.filled.val() {
                    self.chosen.d.next.access.errand = Errand::Cnp;
                    self.chosen.d.next.access.qp = self.cnps.head.val().qp;
                    self.chosen.d.next.access.payload = self.cnps.head.val().source;
                } else if self.takes_mark.val() {
                    self.chosen.d.next.access.errand = Errand::Mark;
                    self.chosen.d.next.access.qp = self.marks.head.val().qp;
                    self.chosen.d.next.access.payload = self.marks.head.val().source;
                } else {
                    self.chosen.d.next.access.errand = Errand::Sent;
                    self.chosen.d.next.access.qp = self.reports.head.val().qp;
                    self.chosen.d.next.access.payload = self.reports.head.val().bytes.get_bits::<32>(0);
                }
            }
        }

        self.outside.next = (self.chosen.q.val().access.qp & self.beyond.val()).any();
        self.granted.d.next = self.chosen.q.val();
        self.granted.d.next.valid = self.chosen.q.val().valid || self.chosen.q.val().parkable;
        self.granted.d.next.parkable = self.chosen.q.val().parkable && !self.outside.val();
        self.granted.d.next.outside = self.chosen.q.val().parkable && self.outside.val();
        self.granted.d.next.access.qp = self.chosen.q.val().access.qp & !self.beyond.val();
        if self.sweep.val().valid {
            self.has_chore.d.next = false;
            self.granted.d.next.valid = true;
            self.granted.d.next.parkable = false;
            self.granted.d.next.outside = false;
            self.granted.d.next.replay = false;
            self.granted.d.next.access.errand = Errand::Clear;
            self.granted.d.next.access.qp = self.sweep.val().qp & !self.beyond.val();
        }
        self.op.next = self.granted.q.val();
    }
}
