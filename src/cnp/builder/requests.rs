//! The CNPs that have been issued, and whose frames have not been read from the frame RAM yet.

use super::Request;
use crate::hdl::*;
use crate::ports::Event;
use crate::types::Row;

logic_block! {
    /// Queues up to `depth` requests, a power of two up to 16. It has no full flag: the CNP engine keeps to that many.
    ///
    /// The oldest one's row shows 1 clock after its request, so that the frame RAM is addressed when it is valid, after 2.
    /// One can be taken every other clock. A request whose row gets a new owner while it waits behind a stalled port
    /// becomes *stale*, and is to be discarded. Reset empties the queue.
    pub struct RequestQueue(rows: usize, depth: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Only the row in its `qp` counts, as in `replacing`.
        pub issued: Signal<In, Event>,
        /// Must be valid for a lap of the search, `depth` + 4 clocks, before the QP's row is overwritten.
        pub replacing: Signal<In, Event>,
        pub request: Signal<Out, Request>,
        /// Only while `request` is valid.
        pub taken: Signal<In, bool>,
        waiting: LutRam<Row> = LutRam::new(depth.ilog2() as usize),
        /// The same rows, for the search.
        searched: LutRam<Row> = LutRam::new(depth.ilog2() as usize),
        /// A bit for each place.
        stale: DFF<U<16>>,
        write_at: DFF<U<4>>,
        read_at: DFF<U<4>>,
        search_at: DFF<U<4>>,
        /// The place before `search_at` has the row that is being replaced.
        found: DFF<bool>,
        /// That place counts: it was searched, and not written just then.
        was_searched: DFF<bool>,
        has_oldest: DFF<bool>,
        oldest: DFF<Request>,
        oldest_replaced: DFF<bool>,
        next_stale: Signal<Local, U<16>>,
        _depth: usize = depth,
        _place_mask: u64 = depth as u64 - 1,
        _row_mask: u64 = rows as u64 - 1,
    }
}

impl Logic for RequestQueue {
    #[hdl_gen]
    fn update(&mut self) {
        let issued = self.issued.val();
        let write_at = self.write_at.q.val() & self._place_mask;
        let read_at = self.read_at.q.val() & self._place_mask;
        let search_at = self.search_at.q.val() & self._place_mask;
        self.waiting.write_enable.next = issued.valid;
        self.waiting.write_address.next = write_at.get_bits::<24>(0);
        self.waiting.write_data.next = issued.qp;
        self.waiting.read_address.next = read_at.get_bits::<24>(0);
        self.searched.write_enable.next = issued.valid;
        self.searched.write_address.next = write_at.get_bits::<24>(0);
        self.searched.write_data.next = issued.qp;
        self.searched.read_address.next = search_at.get_bits::<24>(0);
        self.write_at.d.next = write_at + issued.valid;

        let replacing = self.replacing.val();
        let oldest = self.oldest.q.val();
        self.search_at.d.next = if replacing.valid { search_at + 1 } else { 0.into() };
        self.found.d.next = !((self.searched.read_data.val() ^ replacing.qp) & self._row_mask).any();
        self.was_searched.d.next = replacing.valid && !(issued.valid && write_at == search_at);
        self.next_stale.next = 0.into();
        for place in 0..self._depth {
            let found = self.found.q.val()
                && self.was_searched.q.val()
                && search_at == ((place + 1) % self._depth) as u64;
            let reused = issued.valid && write_at == place as u64;
            let is_stale = (self.stale.q.val().get_bit(place) || found) && !reused;
            self.next_stale.next = self.next_stale.val().replace_bit(place, is_stale);
        }
        self.stale.d.next = self.next_stale.val();
        self.oldest_replaced.d.next =
            replacing.valid && !((oldest.row ^ replacing.qp) & self._row_mask).any();

        // A request that finds the queue empty passes it by.
        let queued = read_at != write_at;
        if !self.has_oldest.q.val() || self.taken.val() {
            self.has_oldest.d.next = queued || issued.valid;
            self.read_at.d.next = read_at + (queued || issued.valid);
            self.oldest.d.next = Request {
                valid: false,
                row: if queued { self.waiting.read_data.val() } else { issued.qp },
                discard: queued && self.stale.q.val().get_bit(read_at.index()),
            };
        } else {
            self.oldest.d.next.valid = true;
            self.oldest.d.next.discard = oldest.discard || (oldest.valid && self.oldest_replaced.q.val());
        }
        self.request.next = Request { row: oldest.row & self._row_mask, ..oldest };

        if self.clear.val() {
            self.write_at.d.next = 0.into();
            self.read_at.d.next = 0.into();
            self.has_oldest.d.next = false;
            self.oldest.d.next.valid = false;
        }
    }
}
