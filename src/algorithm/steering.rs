use super::port::{FromAlgorithm, ToAlgorithm};
use crate::Build;
use crate::algorithm::engine::isa::Handler;
use crate::algorithm::engine::types::{Notice, Role, ToSteering};
use crate::common::{BypassedRam, Delay};
use crate::hdl::*;
use crate::ports::{Cause, Due, QpState};

record! {
    /// What a pass keeps of a QP that has a program.
    struct Kept {
        /// Since its start. It wraps.
        sent_bytes: U<32>,
        /// The last timer that ran out.
        fired: Due,
        rate_kbps: U<29>,
        /// Its debt is paid, but its window is full.
        owed: bool,
        /// The engine has yet to hear of these.
        cnp: bool,
        sent: bool,
    }

    struct Work {
        kept: Kept,
        role: Role,
        rate_kbps: U<29>,
        /// `ns` is in bytes.
        limit: Due,
        timer: Due,
        now_ns: U<32>,
        due: bool,
        falls: bool,
        changes: bool,
        open: bool,
        qp: U<24>,
        works: bool,
        /// The row has an owner, and that has a program.
        programmed: bool,
        fresh: bool,
    }
}

logic_block! {
    /// Holds a QP to the rate, the window and the timer that its program has set, and tells the engine of its
    /// CNPs, sent bytes and timers. The ports are clocked as in the update pipeline.
    ///
    /// While the engine is crowded they wait in the context, where several CNPs become one. So the engine
    /// never holds up a port, a permit or a QP that has no program.
    pub struct Steering(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub from_engine: Signal<In, ToSteering>,
        pub pass_in: Signal<In, ToAlgorithm>,
        /// What DCQCN makes of the pass. A QP without a program gets just that.
        pub dcqcn: Signal<In, FromAlgorithm>,
        pub pass_out: Signal<Out, FromAlgorithm>,
        /// Clock 7: the pass's CNP is not for DCQCN.
        pub takes_cnp: Signal<Out, bool>,
        /// Clock 9.
        pub notice: Signal<Out, Notice>,
        roles: BypassedRam<Role> = BypassedRam::new(build.row_bits()),
        rates: BypassedRam<U<29>> = BypassedRam::new(build.row_bits()),
        limits: BypassedRam<Due> = BypassedRam::new(build.row_bits()),
        timers: BypassedRam<Due> = BypassedRam::new(build.row_bits()),
        contexts: Ram<Kept> = Ram::new(build.row_bits()),
        fetched: DFF<Kept>,
        gathered: DFF<Work>,
        judged: DFF<Work>,
        joined: DFF<Work>,
        counted: DFF<Work>,
        told: DFF<Work>,
        rest: Delay<Work> = Delay::new(4),
        finished: DFF<Work>,
        cause: DFF<Cause>,
        noticed: DFF<Notice>,
        work: Signal<Local, Work>,
        coming_cause: Signal<Local, Cause>,
        tells: Signal<Local, bool>,
        owes: Signal<Local, bool>,
        deadline: Signal<Local, Due>,
    }
}

impl Logic for Steering {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(
            self, clock, roles, rates, limits, timers, contexts, fetched, gathered, judged, joined, counted
        );
        clock!(self, clock, told, rest, noticed, finished, cause);
        self.roles.store.next.valid = self.from_engine.val().sets_role;
        self.roles.store.next.qp = self.from_engine.val().role_qp;
        self.roles.stored.next = self.from_engine.val().role;
        self.rates.store.next.valid = self.from_engine.val().sets_rate;
        self.rates.store.next.qp = self.from_engine.val().qp;
        self.rates.stored.next = self.from_engine.val().value.get_bits::<29>(0);
        self.deadline.next.valid = self.from_engine.val().present;
        self.deadline.next.ns = self.from_engine.val().value;
        self.limits.store.next.valid = self.from_engine.val().sets_limit;
        self.limits.store.next.qp = self.from_engine.val().qp;
        self.limits.stored.next = self.deadline.val();
        self.timers.store.next.valid = self.from_engine.val().sets_timer;
        self.timers.store.next.qp = self.from_engine.val().qp;
        self.timers.stored.next = self.deadline.val();
        self.roles.load.next = self.pass_in.val().load;
        self.rates.load.next = self.pass_in.val().load;
        self.limits.load.next = self.pass_in.val().load;
        self.timers.load.next = self.pass_in.val().load;
        self.contexts.read_enable.next = true;
        self.contexts.read_address.next = self.pass_in.val().load;
        self.fetched.d.next = self.contexts.read_data.val();

        self.pass_out.next = self.dcqcn.val();
        if self.roles.loaded.val().programmed {
            self.pass_out.next.old_rate_kbps = self.rates.loaded.val();
        }
        self.gathered.d.next = self.gathered.q.val();
        self.gathered.d.next.kept = self.fetched.q.val();
        self.gathered.d.next.role = self.roles.loaded.val();
        self.gathered.d.next.rate_kbps = self.rates.loaded.val();
        self.gathered.d.next.limit = self.limits.loaded.val();
        self.gathered.d.next.timer = self.timers.loaded.val();
        self.gathered.d.next.now_ns = self.pass_in.val().now.ns;

        self.work.next = self.gathered.q.val();
        self.judged.d.next = self.work.val();
        self.judged.d.next.due = !(self.work.val().now_ns - self.work.val().timer.ns).get_bit(31);
        self.judged.d.next.timer.valid = self.work.val().timer.valid
            && !(self.work.val().kept.fired.valid
                && self.work.val().kept.fired.ns == self.work.val().timer.ns);
        self.judged.d.next.falls = self.work.val().rate_kbps < self.work.val().kept.rate_kbps;
        self.judged.d.next.changes = self.work.val().rate_kbps != self.work.val().kept.rate_kbps;
        self.joined.d.next = self.judged.q.val();

        // Every pass over a free row is fresh, so a QP starts with nothing kept.
        self.work.next = self.joined.q.val();
        self.takes_cnp.next = self.work.val().role.programmed;
        self.counted.d.next = self.work.val();
        self.counted.d.next.qp = self.pass_in.val().update.qp;
        self.counted.d.next.fresh = self.pass_in.val().update.fresh;
        self.counted.d.next.programmed =
            self.work.val().role.programmed && self.pass_in.val().update.state != QpState::Free;
        self.counted.d.next.works = self.pass_in.val().update.valid
            && self.pass_in.val().update.state == QpState::Active
            && self.work.val().role.programmed;
        self.counted.d.next.kept.cnp = self.work.val().kept.cnp || self.pass_in.val().update.cnp;
        self.counted.d.next.kept.rate_kbps = self.work.val().rate_kbps;
        if self.pass_in.val().update.sent {
            self.counted.d.next.kept.sent = self.work.val().role.hears_sent;
            self.counted.d.next.kept.owed = false;
            self.counted.d.next.kept.sent_bytes =
                self.work.val().kept.sent_bytes + self.pass_in.val().update.bytes.get_bits::<32>(0);
        }
        if self.pass_in.val().update.fresh {
            self.counted.d.next.kept.sent_bytes = 0.into();
            self.counted.d.next.kept.fired.valid = false;
            self.counted.d.next.kept.owed = false;
            self.counted.d.next.kept.cnp = false;
            self.counted.d.next.kept.sent = false;
        }

        self.work.next = self.counted.q.val();
        self.told.d.next = self.work.val();
        self.told.d.next.open = !self.work.val().limit.valid
            || (self.work.val().kept.sent_bytes - self.work.val().limit.ns).get_bit(31);
        self.tells.next = self.work.val().works && !self.from_engine.val().crowded && !self.clear.val();
        self.noticed.d.next.valid = self.tells.val();
        self.noticed.d.next.qp = self.work.val().qp;
        self.noticed.d.next.bytes = self.work.val().kept.sent_bytes;
        self.noticed.d.next.starts = false;
        self.noticed.d.next.stops = false;
        if self.work.val().timer.valid && self.work.val().due {
            self.noticed.d.next.handler = Handler::Timer;
            if self.tells.val() {
                self.told.d.next.kept.fired = self.work.val().timer;
                self.told.d.next.timer.valid = false;
            }
        } else if self.work.val().kept.cnp {
            self.noticed.d.next.handler = Handler::Cnp;
            self.told.d.next.kept.cnp = !self.tells.val();
        } else {
            self.noticed.d.next.handler = Handler::Sent;
            self.noticed.d.next.valid = self.tells.val() && self.work.val().kept.sent;
            self.told.d.next.kept.sent = self.work.val().kept.sent && !self.tells.val();
        }
        self.notice.next = self.noticed.q.val();

        // What is left to tell is due at once.
        self.work.next = self.told.q.val();
        self.rest.early.next = self.work.val();
        if self.work.val().kept.cnp || self.work.val().kept.sent {
            self.rest.early.next.timer.ns = self.work.val().now_ns;
        }
        self.rest.early.next.timer.valid = self.work.val().works
            && (self.work.val().timer.valid || self.work.val().kept.cnp || self.work.val().kept.sent);

        self.work.next = self.rest.late.val();
        self.owes.next = self.dcqcn.val().permit || self.work.val().kept.owed;
        self.finished.d.next = self.work.val();
        self.finished.d.next.kept.owed = self.owes.val() && !self.work.val().open;
        self.coming_cause.next = self.dcqcn.val().coming_cause;
        if self.work.val().programmed {
            self.pass_out.next.permit = self.work.val().works && self.owes.val() && self.work.val().open;
            if self.work.val().works && self.work.val().changes && !self.work.val().fresh {
                self.coming_cause.next = Cause::Additive;
                if self.work.val().falls {
                    self.coming_cause.next = Cause::Cut;
                }
            }
        }
        self.pass_out.next.coming_cause = self.coming_cause.val();
        self.cause.d.next = self.coming_cause.val();

        self.contexts.write_enable.next = self.pass_in.val().store.valid;
        self.contexts.write_address.next = self.pass_in.val().store.row;
        self.contexts.write_data.next = self.finished.q.val().kept;
        self.pass_out.next.cause = self.cause.q.val();
        if self.finished.q.val().programmed {
            self.pass_out.next.due = self.finished.q.val().timer;
            self.pass_out.next.rate_kbps = self.finished.q.val().rate_kbps;
            self.pass_out.next.target_kbps = self.finished.q.val().rate_kbps;
            self.pass_out.next.alpha = 0.into();
        }
    }
}
