use super::directory::Request;
use crate::common::{BypassedRam, SmallFifo};
use crate::hdl::*;
use crate::ports::{Binding, Event};
use crate::types::Time;
use crate::wire::types::{Frame, InlineRow, Kind, Opening, Psn, RowHit};

/// Idle times are counted in ticks of 2 to this power nanoseconds, about a millisecond.
pub const TICK_BITS: usize = 20;
/// No QP has 2 to this power packets in flight, or goes that far back or ahead between two frames.
const WINDOW_BITS: usize = 16;
/// A row may miss 2 to this power requests while it is being learnt.
const UNSEEN_BITS: usize = 8;

pub type Ticks = U<12>;

record! {
    struct Last {
        valid: bool,
        /// It comes from a frame that found the row, and not from the one that it was learnt from.
        is_exact: bool,
        psn: Psn,
    }

    struct Note {
        valid: bool,
        row: InlineRow,
        is_response: bool,
        last: Last,
    }

    /// What is known of the row and the PSN of a request to the directory.
    pub struct Findings {
        /// The row has lately sent a request with that PSN.
        has_sent: bool,
        /// It has gone on sending for over a tick since its own QPN last got a frame.
        is_unanswered: bool,
        /// It has sent nothing for over a tick; for longer than the timeout.
        is_idle: bool,
        has_expired: bool,
    }
}

logic_block! {
    /// Keeps each row's latest PSNs, and when it last sent and received a frame. It notices when a QPN is reused, by a
    /// jump in its PSNs.
    ///
    /// One frame a clock each way. `findings` comes with the directory's reply to a read. A row is set up when it is
    /// opened, so it needs no sweep.
    pub struct History(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        pub timeout_ns: Signal<In, U<31>>,
        pub sent: Signal<In, Frame>,
        pub received: Signal<In, Frame>,
        /// Its row, `first_kind` and the request's PSN hold until two clocks have had no frame.
        pub opening: Signal<In, Opening>,
        pub first_kind: Signal<In, Kind>,
        pub binding: Signal<In, Binding>,
        pub request: Signal<In, Request>,
        pub first_psn: Signal<In, Psn>,
        pub findings: Signal<Out, Findings>,
        pub reused: Signal<Out, RowHit>,
        pub reused_taken: Signal<In, bool>,
        /// By row, and then for requests and for responses.
        latest: BypassedRam<Last> = BypassedRam::new(rows.ilog2() as usize + 1),
        requests: BypassedRam<Last> = BypassedRam::new(rows.ilog2() as usize),
        sent_ticks: BypassedRam<Ticks> = BypassedRam::new(rows.ilog2() as usize),
        heard_ticks: BypassedRam<Ticks> = BypassedRam::new(rows.ilog2() as usize),
        /// Bit 0: the row's requests have yet to be set up. Bit 1: its responses.
        to_open: DFF<U<2>>,
        note: DFF<Note>,
        noted: DFF<Note>,
        checked: DFF<RowHit>,
        step: DFF<Psn>,
        jumps: SmallFifo<InlineRow> = SmallFifo::new(),
        heard: DFF<RowHit>,
        last: DFF<Last>,
        behind: DFF<Psn>,
        before_first: DFF<Psn>,
        idle_ticks: DFF<Ticks>,
        unheard_ticks: DFF<Ticks>,
        found: DFF<Findings>,
    }
}

impl Logic for History {
    #[hdl_gen]
    fn update(&mut self) {
        let now = self.now_ns.val().get_bits::<12>(TICK_BITS);
        let sent = self.sent.val();
        let request = self.request.val();
        let to_open = self.to_open.q.val();
        let is_reliable = sent.kind.is_request || sent.kind.is_response;
        if sent.valid && sent.found.valid && is_reliable {
            self.note.d.next = Note {
                valid: true,
                row: sent.found.row,
                is_response: sent.kind.is_response,
                last: Last { valid: true, is_exact: true, psn: sent.psn },
            };
        } else {
            let is_response = !to_open.get_bit(0);
            let valid = if is_response {
                self.first_kind.val().is_response
            } else {
                self.first_kind.val().is_request
            };
            self.note.d.next = Note {
                valid: to_open.any(),
                row: self.opening.val().row,
                is_response,
                last: Last { valid, is_exact: false, psn: request.psn },
            };
            self.to_open.d.next = to_open & (to_open << 1);
        }
        if self.opening.val().valid {
            self.to_open.d.next = 0b11.into();
        }
        if self.clear.val() {
            self.to_open.d.next = 0.into();
        }

        let note = self.note.q.val();
        let row = note.row.get_bits::<24>(0);
        self.latest.load.next = (sent.found.row.get_bits::<24>(0) << 1) | sent.kind.is_response;
        self.latest.store.next = Event { valid: note.valid, qp: (row << 1) | note.is_response };
        self.latest.stored.next = note.last;
        self.requests.store.next = Event { valid: note.valid && !note.is_response, qp: row };
        self.requests.stored.next = note.last;
        self.sent_ticks.store.next = Event { valid: note.valid, qp: row };
        self.sent_ticks.stored.next = now;
        self.noted.d.next = note;

        let noted = self.noted.q.val();
        let previous = self.latest.loaded.val();
        self.checked.d.next =
            RowHit { valid: noted.valid && noted.last.is_exact && previous.valid, row: noted.row };
        self.step.d.next = noted.last.psn - previous.psn;
        let far = self.step.q.val().get_bits::<8>(WINDOW_BITS);
        self.jumps.clear.next = self.clear.val();
        self.jumps.push.next = self.checked.q.val().valid && far.any() && !far.all();
        self.jumps.tail.next = self.checked.q.val().row;
        self.jumps.pop.next = self.reused_taken.val();
        self.reused.next = RowHit { valid: self.jumps.not_empty.val(), row: self.jumps.head.val() };

        let received = self.received.val();
        self.heard.d.next = if self.binding.val().valid {
            RowHit { valid: true, row: self.binding.val().row }
        } else {
            RowHit { valid: received.valid && received.found.valid, row: received.found.row }
        };
        self.heard_ticks.store.next =
            Event { valid: self.heard.q.val().valid, qp: self.heard.q.val().row.get_bits::<24>(0) };
        self.heard_ticks.stored.next = now;

        self.requests.load.next = request.row.get_bits::<24>(0);
        self.sent_ticks.load.next = request.row.get_bits::<24>(0);
        self.heard_ticks.load.next = request.row.get_bits::<24>(0);
        self.last.d.next = self.requests.loaded.val();
        self.behind.d.next = self.requests.loaded.val().psn - request.psn;
        self.before_first.d.next = self.first_psn.val() + !request.psn;
        self.idle_ticks.d.next = now - self.sent_ticks.loaded.val();
        self.unheard_ticks.d.next = self.sent_ticks.loaded.val() - self.heard_ticks.loaded.val();

        let behind = self.behind.q.val();
        let unheard_ticks = self.unheard_ticks.q.val();
        let may_be_unseen = !self.last.q.val().is_exact && behind.get_bits::<16>(UNSEEN_BITS).all();
        self.found.d.next = Findings {
            has_sent: self.last.q.val().valid && (!behind.get_bits::<8>(WINDOW_BITS).any() || may_be_unseen),
            is_unanswered: !unheard_ticks.get_bit(11) && unheard_ticks.get_bits::<10>(1).any(),
            is_idle: self.idle_ticks.q.val().get_bits::<11>(1).any(),
            has_expired: self.idle_ticks.q.val() > self.timeout_ns.val().get_bits::<12>(TICK_BITS),
        };
        let found = self.found.q.val();
        self.findings.next = Findings {
            has_sent: found.has_sent && self.before_first.q.val().get_bits::<8>(WINDOW_BITS).any(),
            ..found
        };
    }
}
