use super::engine::isa::Handler;
use super::engine::types::*;
use super::engine::{FromSteering, SidePort, ToSteering, WordReply};
use super::port::{FromAlgorithm, ToAlgorithm};
use super::window_gate::WindowGate;
use crate::Build;
use crate::common::{BypassedRam, Delay};
use crate::hdl::*;
use crate::ports::{Cause, Due, Event, QpState};
use crate::qp::port::RowRef;
use crate::types::{NARROW_RATE_BITS, NarrowRate, RATE_BITS, Rate, Row, Time};

// Where the fields of the words lie, above a time or a count of 32 bits.
const TIMER_RUNS: usize = 32;
const REPORTED_RATE: usize = 32;
const PERMIT_WAITS: usize = 33;
const CNP_WAITS: usize = 34;
const SENT_WAITS: usize = 35;

record! {
    /// `SENT_WORD`.
    struct Progress {
        sent_bytes: ByteCount,
        /// The rate that the last pass found.
        reported_kbps: Rate,
    }

    /// `PENDING_WORD`.
    struct Pending {
        /// The last timer that ran out. The engine's copy stays, so this keeps it from firing again.
        fired: Due,
        /// The QP's debt is paid, but its window is full.
        permit: bool,
        /// The engine has yet to hear of these.
        cnp: bool,
        sent: bool,
    }

    /// A pass on its way. Each field is meaningful from the clock given.
    struct Pass {
        /// Clock 5, down to `now_ns`.
        progress: Progress,
        pending: Pending,
        role: Role,
        rate_kbps: Rate,
        timer: Due,
        now_ns: Time,
        /// Clock 6, down to `rate_falls`.
        timer_is_due: bool,
        rate_changes: bool,
        rate_falls: bool,
        /// Clock 8, as are the rest.
        valid: bool,
        row: Row,
        is_fresh: bool,
        /// The row has an owner, and that has a program; and it is active too.
        has_program: bool,
        is_running: bool,
        is_held: bool,
    }
}

logic_block! {
    /// Holds a QP to the rate, the window and the timer that its program has set, and tells the engine of its
    /// CNPs, sent bytes and timers. Ports name their clock in the pass.
    ///
    /// While the engine is almost full, or the row is held, those events wait in the row, where several CNPs
    /// become one. So the engine never holds up a port, a permit or a QP that has no program. The sweep takes
    /// every row's program away.
    pub struct Steering(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// The engine hears nothing of this row.
        pub hold: Signal<In, RowRef>,
        pub from_engine: Signal<In, ToSteering>,
        pub to_engine: Signal<Out, FromSteering>,
        pub pass_in: Signal<In, ToAlgorithm>,
        /// What DCQCN makes of the pass. A QP without a program gets just that.
        pub dcqcn: Signal<In, FromAlgorithm>,
        pub pass_out: Signal<Out, FromAlgorithm>,
        /// Clock 7: the pass's CNP is not for DCQCN.
        pub takes_cnp: Signal<Out, bool>,
        /// The engine writes these three, and passes write the next two.
        roles: BypassedRam<Role> = BypassedRam::new(build.row_bits()),
        rates: BypassedRam<Rate> = BypassedRam::new(build.row_bits()),
        timers: BypassedRam<Due> = BypassedRam::new(build.row_bits()),
        progress: Ram<Progress> = Ram::new(build.row_bits()),
        pending: Ram<Pending> = Ram::new(build.row_bits()),
        window: WindowGate = WindowGate::new(build),
        side_port: SidePort = SidePort::new(),
        /// Which of `RATE_WORD` and the three after it is asked for.
        is_word: DFF<U<4>>,
        word_starts: DFF<bool>,
        reply: DFF<WordReply>,
        /// Clock 4.
        old_progress: DFF<Progress>,
        old_pending: DFF<Pending>,
        /// Clocks 5 to 9, then 10 and 11, 12 and 13, and 14.
        loaded: DFF<Pass>,
        compared: DFF<Pass>,
        waiting: DFF<Pass>,
        counted: DFF<Pass>,
        noticed: DFF<Pass>,
        gating: Delay<Pass> = Delay::new(2),
        deciding: Delay<Pass> = Delay::new(2),
        finished: DFF<Pass>,
        notice: DFF<Notice>,
        cause: DFF<Cause>,
    }
}

impl Logic for Steering {
    #[hdl_gen]
    fn update(&mut self) {
        let pass_in = self.pass_in.val();
        let sweep = self.sweep.val();
        let setting = self.from_engine.val().setting;
        let word = self.from_engine.val().word;
        let is_word = self.is_word.q.val();
        let word_writes: U<4> = if self.side_port.writes.val() { is_word } else { 0.into() };
        let low_half = word.data.get_bits::<32>(0);
        self.pass_out.next = self.dcqcn.val();

        // What the engine sets. The word port gets the clocks that it and the passes leave free.
        self.roles.store.next = Event {
            valid: sweep.valid || word_writes.get_bit(0),
            qp: if sweep.valid { sweep.qp } else { word.row },
        };
        self.roles.stored.next = Role {
            has_program: !sweep.valid && word.data.get_bit(HAS_PROGRAM),
            handles_sent: !sweep.valid && word.data.get_bit(HANDLES_SENT),
        };
        self.rates.store.next = Event {
            valid: setting.sets_rate || word_writes.get_bit(0),
            qp: if setting.sets_rate { setting.row } else { word.row },
        };
        self.rates.stored.next =
            (if setting.sets_rate { setting.value } else { low_half }).get_bits::<RATE_BITS>(0);
        self.timers.store.next = Event {
            valid: setting.sets_timer || word_writes.get_bit(1),
            qp: if setting.sets_timer { setting.row } else { word.row },
        };
        self.timers.stored.next = Due {
            valid: if setting.sets_timer { setting.enabled } else { word.data.get_bit(TIMER_RUNS) },
            ns: if setting.sets_timer { setting.value } else { low_half },
        };

        // Clock 2.
        let read_row = if pass_in.load_valid { pass_in.load } else { word.row };
        self.roles.load.next = read_row;
        self.rates.load.next = read_row;
        self.timers.load.next = read_row;
        self.progress.read_enable.next = true;
        self.progress.read_address.next = read_row;
        self.pending.read_enable.next = true;
        self.pending.read_address.next = read_row;
        self.old_progress.d.next = self.progress.read_data.val();
        self.old_pending.d.next = self.pending.read_data.val();

        // Clock 4.
        let role = self.roles.loaded.val();
        let rate_kbps = self.rates.loaded.val();
        let timer = self.timers.loaded.val();
        let progress = self.old_progress.q.val();
        let pending = self.old_pending.q.val();
        if role.has_program {
            self.pass_out.next.old_rate_kbps = rate_kbps;
        }
        self.loaded.d.next =
            Pass { progress, pending, role, rate_kbps, timer, now_ns: pass_in.now.ns, ..Pass::default() };

        // Clock 5.
        let fifth = self.loaded.q.val();
        let has_fired = fifth.pending.fired.valid && fifth.pending.fired.ns == fifth.timer.ns;
        self.compared.d.next = Pass {
            timer: Due { valid: fifth.timer.valid && !has_fired, ns: fifth.timer.ns },
            timer_is_due: !(fifth.now_ns - fifth.timer.ns).get_bit(31),
            rate_changes: fifth.rate_kbps != fifth.progress.reported_kbps,
            rate_falls: fifth.rate_kbps < fifth.progress.reported_kbps,
            ..fifth
        };
        self.waiting.d.next = self.compared.q.val();

        // Clock 7. Every pass over a free row is fresh, so a QP starts with nothing counted or pending.
        let seventh = self.waiting.q.val();
        let update = pass_in.update;
        self.takes_cnp.next = seventh.role.has_program;
        self.counted.d.next = Pass {
            valid: update.valid,
            row: update.row,
            is_fresh: update.fresh,
            has_program: seventh.role.has_program && update.state != QpState::Free,
            is_running: update.valid && seventh.role.has_program && update.state == QpState::Active,
            is_held: self.hold.val().valid && self.hold.val().row == update.row,
            ..seventh
        };
        self.counted.d.next.progress.reported_kbps = seventh.rate_kbps;
        self.counted.d.next.pending.cnp = seventh.role.has_program && (seventh.pending.cnp || update.cnp);
        if update.sent {
            self.counted.d.next.progress.sent_bytes =
                seventh.progress.sent_bytes + update.bytes.get_bits::<32>(0);
            self.counted.d.next.pending.sent = seventh.role.handles_sent;
            self.counted.d.next.pending.permit = false;
        }
        if update.fresh {
            self.counted.d.next.progress.sent_bytes = 0.into();
            self.counted.d.next.pending = Pending::default();
        }

        // Clock 8: a pass gives at most one notice.
        let eighth = self.counted.q.val();
        let may_notify =
            eighth.is_running && !eighth.is_held && !self.from_engine.val().almost_full && !sweep.valid;
        self.noticed.d.next = eighth;
        self.notice.d.next = Notice {
            valid: may_notify,
            row: eighth.row,
            handler: Handler::Sent,
            sent_bytes: eighth.progress.sent_bytes,
        };
        if eighth.timer.valid && eighth.timer_is_due {
            self.notice.d.next.handler = Handler::Timer;
            if may_notify {
                self.noticed.d.next.pending.fired = eighth.timer;
                self.noticed.d.next.timer.valid = false;
            }
        } else if eighth.pending.cnp {
            self.notice.d.next.handler = Handler::Cnp;
            self.noticed.d.next.pending.cnp = !may_notify;
        } else {
            self.notice.d.next.valid = may_notify && eighth.pending.sent;
            self.noticed.d.next.pending.sent = eighth.pending.sent && !may_notify;
        }

        // Clock 9. A notice that still waits makes the row due at once.
        let ninth = self.noticed.q.val();
        let notice_waits = ninth.pending.cnp || ninth.pending.sent;
        self.gating.early.next = Pass {
            timer: Due {
                valid: ninth.is_running && (ninth.timer.valid || notice_waits),
                ns: if notice_waits { ninth.now_ns } else { ninth.timer.ns },
            },
            ..ninth
        };
        self.window.clear.next = sweep.valid;
        self.window.setting.next = setting;
        self.window.acked.next = self.from_engine.val().acked;
        self.window.word.next = word;
        self.window.load.next = RowRef { valid: ninth.valid, row: ninth.row };
        self.window.sent_bytes.next = self.gating.late.val().progress.sent_bytes;
        self.deciding.early.next = self.gating.late.val();

        // Clock 13.
        let thirteenth = self.deciding.late.val();
        let is_paid = self.dcqcn.val().permit || thirteenth.pending.permit;
        let cause = if thirteenth.is_running && thirteenth.rate_changes && !thirteenth.is_fresh {
            if thirteenth.rate_falls { Cause::Cut } else { Cause::Additive }
        } else {
            self.dcqcn.val().coming_cause
        };
        if thirteenth.has_program {
            self.pass_out.next.permit = thirteenth.is_running && is_paid && self.window.is_open.val();
        }
        self.pass_out.next.coming_cause = cause;
        self.cause.d.next = cause;
        self.finished.d.next = thirteenth;
        self.finished.d.next.pending.permit = thirteenth.has_program && is_paid && !self.window.is_open.val();

        // Clock 14.
        let finished = self.finished.q.val();
        let store = pass_in.store;
        let write_row = if store.valid { store.row } else { word.row };
        self.progress.write_enable.next = store.valid || word_writes.get_bit(2);
        self.progress.write_address.next = write_row;
        self.pending.write_enable.next = store.valid || word_writes.get_bit(3);
        self.pending.write_address.next = write_row;
        if store.valid {
            self.progress.write_data.next = finished.progress;
            self.pending.write_data.next = finished.pending;
        } else {
            self.progress.write_data.next = Progress {
                sent_bytes: low_half,
                reported_kbps: word.data.get_bits::<RATE_BITS>(REPORTED_RATE),
            };
            self.pending.write_data.next = Pending {
                fired: Due { valid: word.data.get_bit(TIMER_RUNS), ns: low_half },
                permit: word.data.get_bit(PERMIT_WAITS),
                cnp: word.data.get_bit(CNP_WAITS),
                sent: word.data.get_bit(SENT_WAITS),
            };
        }
        self.window.store.next = store;
        self.window.is_blocked.next = finished.pending.permit;
        self.pass_out.next.cause = self.cause.q.val();
        if finished.has_program {
            self.pass_out.next.due = finished.timer;
            self.pass_out.next.rate_kbps = finished.rate_kbps;
            self.pass_out.next.target_kbps = finished.rate_kbps;
            let narrow_kbps = if finished.rate_kbps.get_bits::<2>(NARROW_RATE_BITS).any() {
                NarrowRate::from(NarrowRate::MAX)
            } else {
                finished.rate_kbps.get_bits::<NARROW_RATE_BITS>(0)
            };
            self.pass_out.next.narrow.rate_kbps = narrow_kbps;
            self.pass_out.next.narrow.target_kbps = narrow_kbps;
            self.pass_out.next.alpha = 0.into();
        }

        // The word port. It does not read while a pass writes, since that may be the same word.
        self.is_word.d.next = (U::<64>::from(1) << word.number).get_bits::<4>(RATE_WORD as usize);
        self.word_starts.d.next = word.valid;
        self.side_port.clear.next = sweep.valid;
        self.side_port.start.next = self.word_starts.q.val() && is_word.any();
        self.side_port.is_write.next = word.write;
        self.side_port.read_is_busy.next = pass_in.load_valid || store.valid;
        self.side_port.write_is_busy.next = store.valid || setting.sets_rate || setting.sets_timer;
        self.pass_out.next.needs_gap = self.side_port.is_blocked.val() || self.window.needs_gap.val();
        self.reply.d.next.done = self.side_port.done.val();
        self.reply.d.next.data = if !self.side_port.has_old_word.val() {
            0.into()
        } else if is_word.get_bit(0) {
            rate_kbps
                .get_bits::<64>(0)
                .replace_bit(HAS_PROGRAM, role.has_program)
                .replace_bit(HANDLES_SENT, role.handles_sent)
        } else if is_word.get_bit(1) {
            timer.ns.get_bits::<64>(0).replace_bit(TIMER_RUNS, timer.valid)
        } else if is_word.get_bit(2) {
            progress.sent_bytes.get_bits::<64>(0)
                | (progress.reported_kbps.get_bits::<64>(0) << REPORTED_RATE as u64)
        } else {
            pending
                .fired
                .ns
                .get_bits::<64>(0)
                .replace_bit(TIMER_RUNS, pending.fired.valid)
                .replace_bit(PERMIT_WAITS, pending.permit)
                .replace_bit(CNP_WAITS, pending.cnp)
                .replace_bit(SENT_WAITS, pending.sent)
        };
        self.to_engine.next = FromSteering {
            notice: self.notice.q.val(),
            window_wake: self.window.wake.val(),
            word_reply: WordReply {
                data: self.reply.q.val().data | self.window.word_reply.val().data,
                done: self.reply.q.val().done || self.window.word_reply.val().done,
            },
        };
    }
}
