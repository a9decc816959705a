use crate::Build;
use crate::algorithm::port::Update;
use crate::common::{Delay, ForwardedRam};
use crate::hdl::*;
use crate::ports::{Event, QpState};
use crate::qp::context::QpFlags;
use crate::qp::port::Request;
use crate::types::Hint;

/// A row takes no more CNPs once this bit of its count is set: 4,096 are pending.
const CNPS_FULL_BIT: usize = 12;

record! {
    /// A row's state, and the events that wait for its next pass.
    struct Pending {
        flags: QpFlags,
        /// The QP has started, and has had no pass yet.
        fresh: bool,
        /// A command waits for the pass.
        report: bool,
        sent: bool,
        /// At most 13 reports come between two passes, once the QP has had its first permit.
        bytes: U<20>,
        cnps: U<13>,
        /// The latest CNP's, which stands for all of them.
        hint: Hint,
    }

    /// What a pass is for, beside its update.
    pub struct Purpose {
        report: bool,
        if_idle: bool,
        swap: bool,
        /// Events are still pending, so the row needs another pass.
        work_left: bool,
    }

    /// Pulses, one for each event.
    pub struct EventTally {
        cnp_accepted: bool,
        cnp_ignored: bool,
        cnp_saturated: bool,
        sent_ignored: bool,
    }
}

logic_block! {
    /// Keeps each row's QP state, and collects its events until a pass takes them.
    ///
    /// One request a clock, for any order of rows; it never stalls. A request that begins a pass takes all of
    /// the row's bytes and one of its CNPs. Any other leaves its event pending. Events for a QP that does not
    /// own its row, or is not active, are counted and dropped. A fail, a reset or a clear drops what is
    /// pending, in order with the events around it.
    ///
    /// Ports name their clock in the pass.
    pub struct Coalescer(build: Build) {
        pub clock: Signal<In, Clock>,
        /// Clock 2.
        pub request: Signal<In, Request>,
        /// Clock 5, as is `owner`: no pass of the row is under way, so the request begins one.
        pub begins_pass: Signal<In, bool>,
        /// The row's owner, valid if the request named it.
        pub owner: Signal<In, Event>,
        /// Clock 6, for a swap: the new owner's state, and whether the pass restarts the former owner.
        pub entering: Signal<In, QpFlags>,
        pub restart: Signal<In, bool>,
        /// Clock 7, as are all outputs below.
        pub update: Signal<Out, Update>,
        pub purpose: Signal<Out, Purpose>,
        pub tally: Signal<Out, EventTally>,
        /// The request had `if_idle`. It made its pass if `update` is valid.
        pub tried_if_idle: Signal<Out, bool>,
        /// The state that the last swap displaced.
        pub left: Signal<Out, QpFlags>,
        pending: ForwardedRam<Pending> = ForwardedRam::new(build),
        /// Clocks 3, 5 and 6. The last has lost the events of other QPs, and is valid only if it begins a pass.
        fetching: DFF<Request>,
        checking: Delay<Request> = Delay::new(2),
        merging: DFF<Request>,
        /// With `merging`: its QP's events, if they were not for the owner; and a fail, reset or clear.
        stray: DFF<EventTally>,
        stops: DFF<bool>,
        next_update: DFF<Update>,
        next_purpose: DFF<Purpose>,
        counted: DFF<EventTally>,
        displaced: DFF<QpFlags>,
        /// The row before and after `merging`.
        old: Signal<Local, Pending>,
        new: Signal<Local, Pending>,
        cnp_accepted: Signal<Local, bool>,
        takes_events: Signal<Local, bool>,
        passes: Signal<Local, bool>,
        /// The state that the pass works with.
        flags: Signal<Local, QpFlags>,
        _keeps_hints: bool = build.hints(),
    }
}

impl Logic for Coalescer {
    #[hdl_gen]
    fn update(&mut self) {
        self.fetching.d.next = self.request.val();
        self.pending.access.next.valid = self.fetching.q.val().valid;
        self.pending.access.next.qp = self.fetching.q.val().row;
        self.checking.early.next = self.fetching.q.val();

        // Clock 5: only the owner's events go on.
        self.merging.d.next = self.checking.late.val();
        self.merging.d.next.valid = self.begins_pass.val();
        self.merging.d.next.qp = self.owner.val().qp;
        self.merging.d.next.cnp = self.checking.late.val().cnp && self.owner.val().valid;
        self.merging.d.next.sent = self.checking.late.val().sent && self.owner.val().valid;
        if !(self.checking.late.val().sent && self.owner.val().valid) {
            self.merging.d.next.bytes = 0.into();
        }
        self.stray.d.next.cnp_ignored = self.checking.late.val().cnp && !self.owner.val().valid;
        self.stray.d.next.sent_ignored = self.checking.late.val().sent && !self.owner.val().valid;
        self.stops.d.next =
            self.checking.late.val().fail || self.checking.late.val().reset || self.checking.late.val().clear;

        // Clock 6: the request joins what is pending.
        self.old.next = self.pending.current.val();
        self.new.next = self.old.val();
        self.cnp_accepted.next = self.merging.q.val().cnp
            && self.old.val().flags.ecn_enabled
            && !self.old.val().cnps.get_bit(CNPS_FULL_BIT);
        self.new.next.sent =
            self.old.val().sent || (self.merging.q.val().sent && self.old.val().flags.active);
        self.new.next.bytes = self.old.val().bytes + self.merging.q.val().bytes.get_bits::<20>(0);
        if self.merging.q.val().cnp || !self._keeps_hints {
            self.new.next.hint = self.merging.q.val().hint;
        }
        self.new.next.report = self.old.val().report || self.merging.q.val().report;
        if self.merging.q.val().start {
            self.new.next.flags.active = true;
            self.new.next.flags.ecn_enabled = self.merging.q.val().ecn_enabled;
            self.new.next.fresh = true;
        }
        if self.stops.q.val() {
            self.new.next.flags.active = false;
            self.new.next.flags.ecn_enabled = false;
            self.new.next.flags.failed = self.merging.q.val().fail && !self.merging.q.val().clear;
        }
        self.counted.d.next.cnp_accepted = self.cnp_accepted.val();
        self.counted.d.next.cnp_saturated =
            self.merging.q.val().cnp && self.old.val().cnps.get_bit(CNPS_FULL_BIT);
        self.counted.d.next.cnp_ignored =
            self.stray.q.val().cnp_ignored || (self.merging.q.val().cnp && !self.old.val().flags.ecn_enabled);
        self.counted.d.next.sent_ignored =
            self.stray.q.val().sent_ignored || (self.merging.q.val().sent && !self.old.val().flags.active);

        self.passes.next = self.merging.q.val().valid
            && !(self.merging.q.val().if_idle
                && (self.old.val().sent
                    || self.old.val().cnps.any()
                    || self.old.val().report
                    || self.old.val().fresh));
        // The pass that initialises a context leaves all other work to the next one.
        self.takes_events.next = self.merging.q.val().valid
            && !self.merging.q.val().if_idle
            && !self.old.val().fresh
            && !self.stops.q.val();
        self.flags.next = self.new.val().flags;
        if self.merging.q.val().swap {
            self.displaced.d.next = self.old.val().flags;
            if !self.restart.val() {
                self.flags.next = self.entering.val();
            }
            if self.passes.val() {
                self.new.next.flags = self.entering.val();
            }
        }

        self.next_update.d.next.valid = self.passes.val();
        self.next_update.d.next.row = self.merging.q.val().row;
        self.next_update.d.next.qp = self.merging.q.val().qp;
        self.next_update.d.next.cnp =
            self.takes_events.val() && (self.cnp_accepted.val() || self.old.val().cnps.any());
        self.next_update.d.next.sent = self.takes_events.val() && self.new.val().sent;
        self.next_update.d.next.bytes = self.new.val().bytes;
        self.next_update.d.next.hint = self.new.val().hint;
        self.next_update.d.next.fresh = self.new.val().fresh
            || !(self.flags.val().active || self.flags.val().failed)
            || (self.merging.q.val().swap && self.restart.val());
        if self.flags.val().active {
            self.next_update.d.next.state = QpState::Active;
        } else if self.flags.val().failed {
            self.next_update.d.next.state = QpState::Error;
        } else {
            self.next_update.d.next.state = QpState::Free;
        }
        self.next_purpose.d.next.report = self.new.val().report;
        self.next_purpose.d.next.if_idle = self.merging.q.val().if_idle;
        self.next_purpose.d.next.swap = self.merging.q.val().swap;

        // What the pass takes is no longer pending.
        if self.stops.q.val() {
            self.new.next.cnps = 0.into();
        } else if self.cnp_accepted.val() && !self.takes_events.val() {
            self.new.next.cnps = self.old.val().cnps + 1;
        } else if self.takes_events.val() && !self.cnp_accepted.val() && self.old.val().cnps.any() {
            self.new.next.cnps = self.old.val().cnps - 1;
        }
        if self.takes_events.val() || self.stops.q.val() || !self.old.val().flags.active {
            self.new.next.sent = false;
            self.new.next.bytes = 0.into();
        }
        if (self.merging.q.val().valid && !self.merging.q.val().if_idle) || self.merging.q.val().clear {
            self.new.next.fresh = false;
            self.new.next.report = false;
        }
        self.pending.changed.next = self.new.val();

        self.update.next = self.next_update.q.val();
        self.purpose.next = self.next_purpose.q.val();
        self.purpose.next.work_left =
            self.pending.written.val().sent || self.pending.written.val().cnps.any();
        self.tally.next = self.counted.q.val();
        self.tried_if_idle.next = self.next_purpose.q.val().if_idle;
        self.left.next = self.displaced.q.val();
    }
}
