use super::types::Visit;
use crate::Build;
use crate::algorithm::engine::isa::Handler;
use crate::algorithm::engine::types::{Notice, Role, ToSteering};
use crate::common::{BypassedRam, Delay};
use crate::hdl::*;
use crate::ports::{Cause, Due, QpState, Trace};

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
    }

    /// The end of a pass.
    pub struct Ending {
        trace: Trace,
        permitted: bool,
        rate_set: bool,
        reported: bool,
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
        /// Clock 2.
        pub load: Signal<In, U<24>>,
        /// Clock 4, as are the next two.
        pub now_ns: Signal<In, U<32>>,
        pub steers: Signal<Out, bool>,
        pub rate_kbps: Signal<Out, U<29>>,
        /// Clock 7, as is the next.
        pub visit: Signal<In, Visit>,
        pub takes_cnp: Signal<Out, bool>,
        /// Clock 9.
        pub notice: Signal<Out, Notice>,
        /// Clock 14, as is the next: what the pass would be without a program.
        pub plain: Signal<In, Ending>,
        pub timer: Signal<Out, Due>,
        /// Clock 15.
        pub ending: Signal<Out, Ending>,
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
        rest: Delay<Work> = Delay::new(5),
        noticed: DFF<Notice>,
        shown: DFF<Ending>,
        work: Signal<Local, Work>,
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
        clock!(self, clock, told, rest, noticed, shown);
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
        self.roles.load.next = self.load.val();
        self.rates.load.next = self.load.val();
        self.limits.load.next = self.load.val();
        self.timers.load.next = self.load.val();
        self.contexts.read_enable.next = true;
        self.contexts.read_address.next = self.load.val();
        self.fetched.d.next = self.contexts.read_data.val();

        self.steers.next = self.roles.loaded.val().programmed;
        self.rate_kbps.next = self.rates.loaded.val();
        self.gathered.d.next = self.gathered.q.val();
        self.gathered.d.next.kept = self.fetched.q.val();
        self.gathered.d.next.role = self.roles.loaded.val();
        self.gathered.d.next.rate_kbps = self.rates.loaded.val();
        self.gathered.d.next.limit = self.limits.loaded.val();
        self.gathered.d.next.timer = self.timers.loaded.val();
        self.gathered.d.next.now_ns = self.now_ns.val();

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
        self.counted.d.next.qp = self.visit.val().qp;
        self.counted.d.next.works = self.visit.val().valid
            && self.visit.val().state == QpState::Active
            && self.work.val().role.programmed;
        self.counted.d.next.kept.cnp = self.work.val().kept.cnp || self.visit.val().cnp;
        self.counted.d.next.kept.rate_kbps = self.work.val().rate_kbps;
        if self.visit.val().sent {
            self.counted.d.next.kept.sent = self.work.val().role.hears_sent;
            self.counted.d.next.kept.owed = false;
            self.counted.d.next.kept.sent_bytes =
                self.work.val().kept.sent_bytes + self.visit.val().bytes.get_bits::<32>(0);
        }
        if self.visit.val().fresh {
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
        self.owes.next = self.plain.val().permitted || self.work.val().kept.owed;
        self.contexts.write_enable.next = self.plain.val().trace.valid;
        self.contexts.write_address.next = self.plain.val().trace.qp;
        self.contexts.write_data.next = self.work.val().kept;
        self.contexts.write_data.next.owed = self.owes.val() && !self.work.val().open;
        self.timer.next = self.plain.val().trace.timer;
        self.shown.d.next = self.plain.val();
        if self.work.val().role.programmed && self.plain.val().trace.state != QpState::Free {
            self.timer.next = self.work.val().timer;
            self.shown.d.next.trace.timer = self.work.val().timer;
            self.shown.d.next.trace.rate_kbps = self.work.val().rate_kbps;
            self.shown.d.next.trace.target_kbps = self.work.val().rate_kbps;
            self.shown.d.next.trace.alpha = 0.into();
            self.shown.d.next.permitted = self.plain.val().trace.valid
                && self.work.val().works
                && self.owes.val()
                && self.work.val().open;
            if self.work.val().works && self.work.val().changes && !self.plain.val().trace.fresh {
                self.shown.d.next.rate_set = self.plain.val().trace.valid;
                self.shown.d.next.trace.cause = Cause::Additive;
                if self.work.val().falls {
                    self.shown.d.next.trace.cause = Cause::Cut;
                }
            }
        }
        self.ending.next = self.shown.q.val();
    }
}
