use super::types::{Frame, InlineRow, Opening};
use crate::Build;
use crate::common::{Delay, ForwardedRam, SmallFifo};
use crate::hdl::*;
use crate::ports::Event;

/// A row has four words, of which these are in use.
const MARKS: u64 = 0;
const CNPS_RECEIVED: u64 = 1;
const CNPS_SENT: u64 = 2;
/// From an access to its word.
const RAM_CLOCKS: usize = 3;

record! {
    /// Each has 32 bits, and wraps.
    pub struct QpCounts {
        marks: U<32>,
        cnps_received: U<32>,
        cnps_sent: U<32>,
    }

    struct Access {
        counts: bool,
        clears: bool,
        shows: bool,
        word: U<2>,
    }
}

logic_block! {
    /// Counts each QP's marks, and the CNPs that it receives and sends.
    ///
    /// One access a clock. Arrivals go first, and up to 16 sent CNPs wait for a free clock. A row's counts are
    /// cleared when it gets a QP, so it needs no sweep.
    pub struct QpCounters(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub received: Signal<In, Frame>,
        pub is_marked: Signal<In, bool>,
        pub notify: Signal<In, Event>,
        /// Only while `idle` is high, as is `fetch`. Its row holds until `idle` is high again.
        pub opening: Signal<In, Opening>,
        /// A pulse that copies the counts of `opening.row` to `counts`, in about 10 clocks.
        pub fetch: Signal<In, bool>,
        pub counts: Signal<Out, QpCounts>,
        /// Low from the clock after either request until it is done.
        pub idle: Signal<Out, bool>,
        ram: ForwardedRam<U<32>> = ForwardedRam::new(Build::default().with_rows(4 * rows)),
        sent: SmallFifo<InlineRow> = SmallFifo::new(),
        /// The request under way, and its next word.
        request: DFF<Access>,
        address: DFF<Event>,
        accesses: Delay<Access> = Delay::new(RAM_CLOCKS + 1),
        working: DFF<bool>,
        shown: DFF<QpCounts>,
        _row_mask: u64 = rows as u64 - 1,
    }
}

impl Logic for QpCounters {
    #[hdl_gen]
    fn update(&mut self) {
        let received = self.received.val();
        let request = self.request.q.val();
        let arrives =
            received.valid && received.found.valid && (self.is_marked.val() || received.kind.is_cnp);
        let has_request = request.clears || request.shows;
        self.sent.clear.next = self.clear.val();
        self.sent.push.next = self.notify.val().valid;
        self.sent.tail.next = self.notify.val().qp.get_bits::<10>(0) & self._row_mask;
        self.sent.pop.next = !arrives && !has_request;

        self.address.d.next.valid = arrives || has_request || self.sent.not_empty.val();
        self.accesses.early.next = Access { counts: true, clears: false, shows: false, word: 0.into() };
        if arrives {
            let word: U<24> = if received.kind.is_cnp { CNPS_RECEIVED.into() } else { MARKS.into() };
            self.address.d.next.qp = (received.found.row.get_bits::<24>(0) << 2) | word;
        } else if has_request {
            self.address.d.next.qp =
                (self.opening.val().row.get_bits::<24>(0) << 2) | request.word.get_bits::<24>(0);
            self.accesses.early.next = request;
            self.request.d.next.word = request.word + 1;
            if request.word == CNPS_SENT {
                self.request.d.next = Access::default();
            }
        } else {
            self.address.d.next.qp = (self.sent.head.val().get_bits::<24>(0) << 2) | CNPS_SENT;
        }
        self.ram.access.next = self.address.q.val();

        let access = self.accesses.late.val();
        let count = self.ram.current.val();
        self.ram.changed.next = if access.clears { 0.into() } else { count + access.counts };
        if access.shows && access.word == MARKS {
            self.shown.d.next.marks = count;
        }
        if access.shows && access.word == CNPS_RECEIVED {
            self.shown.d.next.cnps_received = count;
        }
        if access.shows && access.word == CNPS_SENT {
            self.shown.d.next.cnps_sent = count;
        }
        if access.word == CNPS_SENT {
            self.working.d.next = false;
        }
        if self.opening.val().valid || self.fetch.val() {
            self.request.d.next = Access {
                counts: false,
                clears: self.opening.val().valid,
                shows: self.fetch.val(),
                word: 0.into(),
            };
            self.working.d.next = true;
        }
        if self.clear.val() {
            self.request.d.next = Access::default();
            self.working.d.next = false;
            self.shown.d.next = QpCounts::default();
        }
        self.counts.next = self.shown.q.val();
        self.idle.next = !self.working.q.val();
    }
}
