//! Gives QPs their rows, and takes them away.

use super::directory::{Access, Entry, Reply, Request};
use super::header_queue::Miss;
use super::history::{Findings, Jump, TICK_BITS};
use super::pairing::Call;
use crate::hdl::*;
use crate::ports::{Operation, Response};
use crate::types::{Qpn, Time};
use crate::wire::flags::FlagRam;
use crate::wire::types::{Flag, InlineRow, Key, Opening};

/// One row is checked for its age in every 2 to this power clocks.
const AGEING_BITS: usize = 10;

codes! {
    /// Who has asked.
    pub enum Job {
        Registers,
        Port,
        Learn,
        Reuse,
        Age,
    }

    enum State {
        Idle,
        FindNumber,
        FindKey,
        Inspect,
        Judge,
        /// The event core and the CNP builder carry out `core_operation`.
        Core,
        Unpair,
        Remove,
        Allocate,
        Choose,
        Prepare,
        Add,
        Pair,
        Show,
        Count,
        Finish,
    }
}

record! {
    /// A command from the registers or the port. It holds until its result.
    pub struct Order {
        valid: bool,
        operation: Operation,
        /// `local_qp` is a row.
        by_row: bool,
        local_qp: Qpn,
        /// For a start.
        key: Key,
    }

    /// The row that the registers' last command found. It is all 0 if there was none.
    pub struct Shown {
        row: InlineRow,
        entry: Entry,
    }

    /// A pulse for each.
    pub struct Changes {
        learnt: bool,
        refused: bool,
        aged: bool,
        reused: bool,
    }

    struct Row {
        live: bool,
        opened: bool,
        is_free: bool,
        /// Its PSNs have jumped, but its connection goes on.
        goes_on: bool,
        is_idle: bool,
        has_expired: bool,
    }
}

logic_block! {
    /// Runs one job at a time: a command, a QP to learn, a reused QPN, or the check of one row's age.
    ///
    /// A new QP takes a free row, or else one that has been idle for a millisecond or two. A start takes about 250 clocks
    /// and 2 for each row. Reset abandons the job.
    pub struct LifeCycle(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        pub register_order: Signal<In, Order>,
        pub register_result: Signal<Out, Response>,
        pub port_order: Signal<In, Order>,
        pub port_result: Signal<Out, Response>,
        pub miss: Signal<In, Miss>,
        pub miss_taken: Signal<Out, bool>,
        pub reused: Signal<In, Jump>,
        pub reused_taken: Signal<Out, bool>,
        /// The last search found every row in use. It is tried again after a millisecond.
        pub table_full: Signal<Out, bool>,
        /// There is a job, or one is under way. It begins once the pairing is at rest.
        pub wants_directory: Signal<Out, bool>,
        pub pairing_busy: Signal<In, bool>,
        pub request: Signal<Out, Request>,
        pub reply: Signal<In, Reply>,
        pub findings: Signal<In, Findings>,
        pub allowed: Signal<In, Flag>,
        /// A row with frames in the shaper gets no new QP, or those of its last one could be overtaken.
        pub queued: Signal<In, Flag>,
        pub call: Signal<Out, Call>,
        pub call_done: Signal<In, bool>,
        /// `job`, `operation`, the row of `opening` and `peer_qp` hold from 2 clocks before `go` until 2 after `result`.
        pub go: Signal<Out, bool>,
        pub job: Signal<Out, Job>,
        pub operation: Signal<Out, Operation>,
        pub peer_qp: Signal<Out, Qpn>,
        pub result: Signal<In, Response>,
        pub opening: Signal<Out, Opening>,
        pub fetch_counts: Signal<Out, bool>,
        pub counters_idle: Signal<In, bool>,
        pub shown: Signal<Out, Shown>,
        pub changes: Signal<Out, Changes>,
        may_send: FlagRam = FlagRam::new(rows),
        has_frames: FlagRam = FlagRam::new(rows),
        state: DFF<State>,
        wants: DFF<bool>,
        waiting: DFF<bool>,
        current: DFF<Job>,
        order: DFF<Order>,
        core_operation: DFF<Operation>,
        /// A one moves up it in `Core`, to give the set-up its lead.
        lead: DFF<U<3>>,
        row: DFF<InlineRow>,
        inspected: DFF<Row>,
        refused: DFF<bool>,
        /// Where the search for a free row goes on, and how many rows it has left.
        cursor: DFF<InlineRow>,
        tries: DFF<InlineRow>,
        live_rows: DFF<U<11>>,
        is_full: DFF<bool>,
        full_tick: DFF<bool>,
        ageing_clocks: DFF<U<AGEING_BITS>>,
        ageing_is_due: DFF<bool>,
        aged_row: DFF<InlineRow>,
        opens: DFF<bool>,
        fetches: DFF<bool>,
        finished: DFF<bool>,
        latched: DFF<Shown>,
        changed: DFF<Changes>,
        refuses: Signal<Local, bool>,
        _row_bits: usize = rows.ilog2() as usize,
        _last_row: u64 = rows as u64 - 1,
    }
}

impl Logic for LifeCycle {
    #[hdl_gen]
    fn update(&mut self) {
        let state = self.state.q.val();
        let job = self.current.q.val();
        let order = self.order.q.val();
        let row = self.row.q.val() & self._last_row;
        let reply = self.reply.val();
        let miss = self.miss.val();
        let inspected = self.inspected.q.val();
        let finished = self.finished.q.val();
        let refused = self.refused.q.val();
        let starts = order.operation == Operation::Start;
        let access = match state {
            State::FindNumber => Access::FindNumber,
            State::FindKey => Access::FindSent,
            State::Inspect | State::Allocate | State::Show => Access::Read,
            State::Unpair => Access::Unpair,
            State::Remove => Access::Remove,
            State::Add => Access::Add,
            _ => Access::None,
        };
        let asks = access != Access::None && !self.waiting.q.val();
        self.waiting.d.next = (self.waiting.q.val() || asks) && !reply.done;
        self.request.next =
            Request { valid: asks, access, row, key: order.key, psn: miss.psn, opened: job != Job::Learn };
        if state == State::FindNumber {
            self.request.next.key.qp = order.local_qp;
        }
        self.call.next = Call {
            valid: state == State::Pair,
            is_given: job != Job::Learn,
            row,
            local_qp: order.local_qp,
            psn: miss.psn,
        };
        self.register_result.next = Response { valid: finished && job == Job::Registers, refused };
        self.port_result.next = Response { valid: finished && job == Job::Port, refused };
        self.miss_taken.next = finished && job == Job::Learn;
        self.reused_taken.next = finished && job == Job::Reuse;
        self.table_full.next = self.is_full.q.val();
        self.wants_directory.next = self.wants.q.val();
        self.lead.d.next = if state == State::Core { (self.lead.q.val() << 1) | 1 } else { 0.into() };
        self.go.next = self.lead.q.val() == 0b011;
        self.job.next = job;
        self.operation.next = self.core_operation.q.val();
        self.peer_qp.next = order.key.qp;
        self.opening.next = Opening { valid: self.opens.q.val(), row };
        self.fetch_counts.next = self.fetches.q.val();
        self.shown.next = self.latched.q.val();
        self.changes.next = self.changed.q.val();

        self.may_send.write.next = self.allowed.val();
        self.may_send.row.next = row;
        self.has_frames.write.next = self.queued.val();
        self.has_frames.row.next = row;
        let is_empty = !self.has_frames.value.val();
        let may_leave = reply.entry.live && !reply.entry.opened && self.may_send.value.val() && is_empty;
        self.inspected.d.next = Row {
            live: reply.entry.live,
            opened: reply.entry.opened,
            is_free: !reply.entry.live && is_empty,
            goes_on: self.reused.val().may_be_long_message && self.findings.val().is_heard,
            is_idle: may_leave && self.findings.val().is_idle,
            has_expired: may_leave && self.findings.val().has_expired,
        };
        self.ageing_clocks.d.next = self.ageing_clocks.q.val() + 1;
        if self.ageing_clocks.q.val().all() {
            self.ageing_is_due.d.next = true;
        }
        self.full_tick.d.next = self.now_ns.val().get_bit(TICK_BITS);
        if self.full_tick.q.val() != self.now_ns.val().get_bit(TICK_BITS) {
            self.is_full.d.next = false;
        }
        let has_job = self.register_order.val().valid
            || self.port_order.val().valid
            || self.reused.val().valid
            || self.ageing_is_due.q.val()
            || miss.valid;
        self.wants.d.next = has_job || state != State::Idle;
        self.opens.d.next = false;
        self.fetches.d.next = false;
        self.finished.d.next = false;
        self.changed.d.next = Changes::default();

        self.refuses.next = false;
        match state {
            State::Idle => {
                let from_registers = self.register_order.val().valid;
                let is_command = from_registers || self.port_order.val().valid;
                let command = if from_registers { self.register_order.val() } else { self.port_order.val() };
                if self.wants.q.val() && has_job && !self.pairing_busy.val() && !finished {
                    self.refused.d.next = false;
                    self.order.d.next = command;
                    self.state.d.next = State::Inspect;
                    if is_command {
                        self.current.d.next = if from_registers { Job::Registers } else { Job::Port };
                        self.state.d.next = State::FindNumber;
                    } else if self.reused.val().valid {
                        self.current.d.next = Job::Reuse;
                        self.order.d.next.operation = Operation::Reset;
                        self.row.d.next = self.reused.val().row;
                    } else if self.ageing_is_due.q.val() {
                        self.current.d.next = Job::Age;
                        self.order.d.next.operation = Operation::Reset;
                        self.row.d.next = self.aged_row.q.val();
                        self.aged_row.d.next = (self.aged_row.q.val() + 1) & self._last_row;
                        self.ageing_is_due.d.next = false;
                    } else {
                        self.current.d.next = Job::Learn;
                        self.order.d.next.operation = Operation::Start;
                        self.order.d.next.key = miss.key;
                        self.state.d.next = State::FindKey;
                    }
                }
            }
            State::FindNumber => {
                let by_row = order.by_row && !starts;
                let found = if by_row {
                    !order.local_qp.get_bits::<24>(self._row_bits).any()
                } else {
                    reply.found.valid
                };
                if reply.done {
                    self.row.d.next = if by_row { order.local_qp.get_bits::<10>(0) } else { reply.found.row };
                    self.state.d.next = if found { State::Inspect } else { State::FindKey };
                    self.refuses.next = !found && !starts;
                }
            }
            State::FindKey => {
                self.tries.d.next = self._last_row.into();
                if reply.done && reply.found.valid {
                    self.row.d.next = reply.found.row;
                    self.state.d.next = if job == Job::Learn { State::Finish } else { State::Inspect };
                } else if reply.done {
                    self.row.d.next = self.cursor.q.val();
                    self.state.d.next = State::Allocate;
                    self.refuses.next = job == Job::Learn && self.is_full.q.val();
                }
            }
            State::Inspect | State::Allocate => {
                if reply.done {
                    self.state.d.next = if state == State::Inspect { State::Judge } else { State::Choose };
                }
            }
            State::Judge => {
                // A start closes a QP that was learnt under its QPN or its key.
                let proceeds = match job {
                    Job::Age => inspected.has_expired,
                    Job::Reuse => inspected.live && !inspected.opened && !inspected.goes_on,
                    _ => inspected.live && !(starts && inspected.opened),
                };
                self.core_operation.d.next = if starts { Operation::Reset } else { order.operation };
                self.changed.d.next.aged = proceeds && job == Job::Age;
                self.changed.d.next.reused = proceeds && job == Job::Reuse;
                self.state.d.next = State::Core;
                self.refuses.next = !proceeds;
            }
            State::Core => {
                let result = self.result.val();
                if result.valid {
                    match self.core_operation.q.val() {
                        Operation::Reset => self.state.d.next = State::Unpair,
                        Operation::Start => {
                            let pairs = job != Job::Learn || miss.kind.is_answer;
                            self.refused.d.next = result.refused;
                            self.changed.d.next.learnt = job == Job::Learn && !result.refused;
                            self.state.d.next = if result.refused {
                                State::Remove
                            } else if pairs {
                                State::Pair
                            } else {
                                State::Finish
                            };
                        }
                        _ => self.state.d.next = State::Show,
                    }
                }
            }
            State::Unpair => {
                if reply.done {
                    self.state.d.next = State::Remove;
                }
            }
            State::Remove => {
                if reply.done {
                    self.live_rows.d.next = self.live_rows.q.val() - 1;
                    self.is_full.d.next = false;
                    self.state.d.next = if job == Job::Learn { State::FindKey } else { State::FindNumber };
                    if refused || !starts {
                        self.state.d.next = State::Show;
                    }
                }
            }
            State::Choose => {
                self.core_operation.d.next = Operation::Reset;
                if inspected.is_free {
                    self.state.d.next = State::Prepare;
                } else if inspected.is_idle && self.live_rows.q.val().get_bit(self._row_bits) {
                    self.changed.d.next.aged = true;
                    self.cursor.d.next = row;
                    self.state.d.next = State::Core;
                } else {
                    self.row.d.next = row + 1;
                    self.tries.d.next = self.tries.q.val() - 1;
                    self.is_full.d.next = !self.tries.q.val().any();
                    self.state.d.next = State::Allocate;
                    self.refuses.next = !self.tries.q.val().any();
                }
            }
            State::Prepare => {
                self.cursor.d.next = (row + 1) & self._last_row;
                self.core_operation.d.next = Operation::Start;
                self.live_rows.d.next = self.live_rows.q.val() + 1;
                self.opens.d.next = true;
                self.state.d.next = State::Add;
            }
            State::Add => {
                if reply.done {
                    self.state.d.next = State::Core;
                }
            }
            State::Pair => {
                if self.call_done.val() {
                    self.state.d.next = State::Show;
                }
            }
            State::Show => {
                if reply.done {
                    self.state.d.next = if job == Job::Registers { State::Count } else { State::Finish };
                }
            }
            State::Count => {
                self.latched.d.next =
                    if refused { Shown::default() } else { Shown { row, entry: reply.entry } };
                if self.counters_idle.val() {
                    self.fetches.d.next = !refused;
                    self.state.d.next = State::Finish;
                }
            }
            State::Finish => {
                if self.counters_idle.val() && !self.fetches.q.val() {
                    self.finished.d.next = true;
                    self.changed.d.next.refused = refused && starts;
                    self.state.d.next = State::Idle;
                }
            }
        }
        if self.refuses.val() {
            self.refused.d.next = true;
            self.state.d.next = State::Show;
        }

        if self.clear.val() {
            self.state.d.next = State::Idle;
            self.waiting.d.next = false;
            self.refused.d.next = false;
            self.current.d.next = Job::Age;
            self.core_operation.d.next = Operation::Read;
            self.row.d.next = 0.into();
            self.cursor.d.next = 0.into();
            self.live_rows.d.next = 0.into();
            self.is_full.d.next = false;
            self.ageing_clocks.d.next = 0.into();
            self.ageing_is_due.d.next = false;
            self.aged_row.d.next = 0.into();
            self.latched.d.next = Shown::default();
        }
    }
}
