use super::directory::Request;
use crate::common::{BypassedRam, SmallFifo};
use crate::hdl::*;
use crate::ports::{Binding, Event};
use crate::types::Time;
use crate::wire::types::{Frame, InlineRow, Kind, Opening, PSN_SIGN_BIT, Psn, RowHit};

/// Idle times are counted in ticks of 2 to this power nanoseconds, about a millisecond.
pub const TICK_BITS: usize = 20;
/// No QP has 2 to this power packets in flight, or goes that far back or ahead between two frames.
const WINDOW_BITS: usize = 16;
/// A row may miss 2 to this power requests while it is being learnt.
const UNSEEN_BITS: usize = 8;

/// A frame finds its row's PSN as it was this many frames ago, at worst.
const LAG_FRAMES: usize = 4;

pub type Ticks = U<12>;
pub type Distance = U<WINDOW_BITS>;

record! {
    /// The highest PSN of a row's requests, or of its responses.
    struct Highest {
        valid: bool,
        /// It comes from a frame that found the row, and not from the one that it was learnt from.
        is_exact: bool,
        /// It, or a frame just before it, is a read request. So the next PSN may be far ahead.
        after_read: bool,
        psn: Psn,
    }

    struct Note {
        valid: bool,
        row: InlineRow,
        is_response: bool,
        highest: Highest,
    }

    /// A row whose PSNs have jumped.
    pub struct Jump {
        valid: bool,
        row: InlineRow,
        /// Forwards and in its responses, as they also do when the stack acknowledges a very long message.
        may_be_long_message: bool,
    }

    /// What is known of the row and the PSN of a request to the directory.
    pub struct Findings {
        /// The row has lately sent a request with that PSN, `distance` before its highest.
        has_sent: bool,
        distance: Distance,
        /// It may have sent one longer ago, since it sends reads.
        may_have_read: bool,
        /// Its own QPN has had a frame within a tick or two.
        is_heard: bool,
        /// It has gone on sending for over a tick since its own QPN last got a frame.
        is_unanswered: bool,
        /// It has neither sent nor received for over a tick; for longer than the timeout.
        is_idle: bool,
        has_expired: bool,
    }
}

logic_block! {
    /// Keeps each row's highest PSNs, and when it last sent and received a frame. It notices when a QPN is reused, by a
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
        pub findings: Signal<Out, Findings>,
        pub reused: Signal<Out, Jump>,
        pub reused_taken: Signal<In, bool>,
        /// By row, and then for requests and for responses.
        highest: BypassedRam<Highest> = BypassedRam::new(rows.ilog2() as usize + 1),
        /// A copy of the requests' half, for `findings`.
        requests: BypassedRam<Highest> = BypassedRam::new(rows.ilog2() as usize),
        sent_ticks: BypassedRam<Ticks> = BypassedRam::new(rows.ilog2() as usize),
        heard_ticks: BypassedRam<Ticks> = BypassedRam::new(rows.ilog2() as usize),
        /// Bit 0: the row's requests have yet to be set up. Bit 1: its responses.
        to_open: DFF<U<2>>,
        recent_reads: DFF<U<LAG_FRAMES>>,
        /// 1, 2 and 3 clocks after a frame.
        note: DFF<Note>,
        noted: DFF<Note>,
        checked: DFF<Note>,
        /// With `checked`: the row had a PSN; it may go far ahead; and how far the frame's is from it.
        has_previous: DFF<bool>,
        may_leap: DFF<bool>,
        step: DFF<Psn>,
        /// 4 clocks after a frame.
        stored: DFF<Note>,
        jump: DFF<Jump>,
        jumps: SmallFifo<Jump> = SmallFifo::new(),
        heard: DFF<RowHit>,
        last: DFF<Highest>,
        behind: DFF<Psn>,
        since_sent: DFF<Ticks>,
        since_heard: DFF<Ticks>,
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
        let recent_reads = self.recent_reads.q.val();
        self.recent_reads.d.next = (recent_reads << 1) | (sent.valid && sent.kind.is_read);
        if sent.valid && sent.found.valid && is_reliable {
            let after_read = sent.kind.is_read || recent_reads.any();
            self.note.d.next = Note {
                valid: true,
                row: sent.found.row,
                is_response: sent.kind.is_response,
                highest: Highest { valid: true, is_exact: true, after_read, psn: sent.psn },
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
                highest: Highest {
                    valid,
                    is_exact: false,
                    after_read: self.first_kind.val().is_read,
                    psn: request.psn,
                },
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
        self.highest.load.next = (sent.found.row.get_bits::<24>(0) << 1) | sent.kind.is_response;
        self.sent_ticks.store.next = Event { valid: note.valid, qp: note.row.get_bits::<24>(0) };
        self.sent_ticks.stored.next = now;
        self.noted.d.next = note;

        let noted = self.noted.q.val();
        let previous = self.highest.loaded.val();
        self.checked.d.next = noted;
        self.has_previous.d.next = noted.highest.is_exact && previous.valid;
        self.may_leap.d.next = previous.after_read || noted.highest.after_read;
        self.step.d.next = noted.highest.psn - previous.psn;

        // A resend leaves the highest PSN as it is.
        let checked = self.checked.q.val();
        let has_previous = self.has_previous.q.val();
        let windows = self.step.q.val().get_bits::<8>(WINDOW_BITS);
        let is_ahead = !self.step.q.val().get_bit(PSN_SIGN_BIT);
        let is_far = windows.any() && !windows.all();
        self.stored.d.next = Note { valid: checked.valid && !(has_previous && windows.all()), ..checked };
        self.jump.d.next = Jump {
            valid: checked.valid && has_previous && is_far && !(is_ahead && self.may_leap.q.val()),
            row: checked.row,
            may_be_long_message: is_ahead && checked.is_response,
        };

        let stored = self.stored.q.val();
        let row = stored.row.get_bits::<24>(0);
        self.highest.store.next = Event { valid: stored.valid, qp: (row << 1) | stored.is_response };
        self.highest.stored.next = stored.highest;
        self.requests.store.next = Event { valid: stored.valid && !stored.is_response, qp: row };
        self.requests.stored.next = stored.highest;
        self.jumps.clear.next = self.clear.val();
        self.jumps.push.next = self.jump.q.val().valid;
        self.jumps.tail.next = self.jump.q.val();
        self.jumps.pop.next = self.reused_taken.val();
        self.reused.next = Jump { valid: self.jumps.not_empty.val(), ..self.jumps.head.val() };

        let received = self.received.val();
        self.heard.d.next = if self.binding.val().valid {
            RowHit { valid: true, row: self.binding.val().row }
        } else if self.opening.val().valid {
            RowHit { valid: true, row: self.opening.val().row }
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
        self.since_sent.d.next = now - self.sent_ticks.loaded.val();
        self.since_heard.d.next = now - self.heard_ticks.loaded.val();
        self.unheard_ticks.d.next = self.sent_ticks.loaded.val() - self.heard_ticks.loaded.val();

        let behind = self.behind.q.val();
        let unheard_ticks = self.unheard_ticks.q.val();
        let last = self.last.q.val();
        let may_be_unseen = !last.is_exact && behind.get_bits::<16>(UNSEEN_BITS).all();
        let is_heard = !self.since_heard.q.val().get_bits::<11>(1).any();
        let timeout_ticks = self.timeout_ns.val().get_bits::<12>(TICK_BITS);
        self.found.d.next = Findings {
            has_sent: last.valid && (!behind.get_bits::<8>(WINDOW_BITS).any() || may_be_unseen),
            distance: if behind.get_bit(PSN_SIGN_BIT) {
                !behind.get_bits::<WINDOW_BITS>(0)
            } else {
                behind.get_bits::<WINDOW_BITS>(0)
            },
            may_have_read: last.valid && last.after_read && !behind.get_bit(PSN_SIGN_BIT),
            is_heard,
            is_unanswered: !unheard_ticks.get_bit(11) && unheard_ticks.get_bits::<10>(1).any(),
            is_idle: self.since_sent.q.val().get_bits::<11>(1).any() && !is_heard,
            has_expired: self.since_sent.q.val() > timeout_ticks && self.since_heard.q.val() > timeout_ticks,
        };
        self.findings.next = self.found.q.val();
    }
}
