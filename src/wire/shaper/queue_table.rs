use super::types::{Append, PageNumber, Taken};
use crate::hdl::*;
use crate::ports::Event;
use crate::wire::types::{Flag, InlineRow, RowHit};

codes! {
    enum State {
        Idle,
        Fetch,
        Register,
        Decide,
        /// A take reads the frame behind the one that it has taken.
        Follow,
        Unlink,
    }
}

record! {
    /// A frame is known by its first page.
    struct Queue {
        not_empty: bool,
        has_response: bool,
        newest_response: PageNumber,
        oldest: PageNumber,
        newest: PageNumber,
    }
}

logic_block! {
    /// A linked list of frames for each QP. One request at a time, appends first; each is answered after 3 clocks.
    /// The sweep empties every queue.
    pub struct QueueTable(rows: usize, pages: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Holds until `appended`, which is a pulse.
        pub append: Signal<In, Append>,
        pub appended: Signal<Out, bool>,
        /// Holds until `taken`, which is a pulse.
        pub take: Signal<In, RowHit>,
        pub taken: Signal<Out, Taken>,
        pub queued: Signal<Out, Flag>,
        pub response_queued: Signal<Out, Flag>,
        queues: Ram<Queue> = Ram::new(rows.ilog2() as usize),
        next_frames: Ram<PageNumber> = Ram::new(pages.ilog2() as usize),
        state: DFF<State>,
        appends: DFF<bool>,
        row: DFF<InlineRow>,
        fetched: DFF<Queue>,
        follower: DFF<PageNumber>,
        /// The oldest frame is the last one; the last response.
        is_last: DFF<bool>,
        is_last_response: DFF<bool>,
        changed: DFF<Queue>,
        stores: DFF<bool>,
        stored_row: DFF<InlineRow>,
        _row_mask: u64 = rows as u64 - 1,
        _page_mask: u64 = pages as u64 - 1,
    }
}

impl Logic for QueueTable {
    #[hdl_gen]
    fn update(&mut self) {
        let state = self.state.q.val();
        let append = self.append.val();
        let appends = self.appends.q.val();
        let fetched = self.fetched.q.val();
        let oldest = fetched.oldest & self._page_mask;
        let newest = fetched.newest & self._page_mask;
        let newest_response = fetched.newest_response & self._page_mask;
        let changed = self.changed.q.val();
        let stores = self.stores.q.val();
        self.queues.read_enable.next = state == State::Fetch;
        self.queues.read_address.next = self.row.q.val().get_bits::<24>(0);
        self.queues.write_enable.next = stores;
        self.queues.write_address.next = self.stored_row.q.val().get_bits::<24>(0);
        self.queues.write_data.next = changed;
        self.fetched.d.next = self.queues.read_data.val();
        self.queued.next = Flag { valid: stores, row: self.stored_row.q.val(), value: changed.not_empty };
        self.response_queued.next =
            Flag { valid: stores, row: self.stored_row.q.val(), value: changed.has_response };

        self.next_frames.write_enable.next = state == State::Decide && appends && fetched.not_empty;
        self.next_frames.write_address.next = newest.get_bits::<24>(0);
        self.next_frames.write_data.next = append.first;
        self.next_frames.read_enable.next = true;
        self.next_frames.read_address.next = oldest.get_bits::<24>(0);
        self.follower.d.next = self.next_frames.read_data.val();
        self.is_last.d.next = oldest == newest;
        self.is_last_response.d.next = oldest == newest_response;
        self.appended.next = state == State::Decide && appends;
        self.taken.next =
            Taken { valid: state == State::Decide && !appends, found: fetched.not_empty, first: oldest };

        self.stored_row.d.next = self.row.q.val();
        self.stores.d.next = false;
        if appends {
            self.changed.d.next = Queue {
                not_empty: true,
                has_response: fetched.has_response || append.is_response,
                newest_response: if append.is_response { append.first } else { newest_response },
                oldest: if fetched.not_empty { oldest } else { append.first },
                newest: append.first,
            };
        } else {
            let remains = !self.is_last.q.val();
            self.changed.d.next = Queue {
                not_empty: remains,
                has_response: fetched.has_response && !self.is_last_response.q.val(),
                newest_response,
                oldest: self.follower.q.val(),
                newest,
            };
        }
        match state {
            State::Idle => {
                self.appends.d.next = append.valid;
                self.row.d.next = if append.valid { append.row } else { self.take.val().row };
                if append.valid || self.take.val().valid {
                    self.state.d.next = State::Fetch;
                }
            }
            State::Fetch => self.state.d.next = State::Register,
            State::Register => self.state.d.next = State::Decide,
            State::Decide => {
                self.stores.d.next = appends;
                self.state.d.next = if !appends && fetched.not_empty { State::Follow } else { State::Idle };
            }
            State::Follow => self.state.d.next = State::Unlink,
            State::Unlink => {
                self.stores.d.next = true;
                self.state.d.next = State::Idle;
            }
        }
        if self.sweep.val().valid {
            self.state.d.next = State::Idle;
            self.stores.d.next = true;
            self.stored_row.d.next = self.sweep.val().qp.get_bits::<10>(0) & self._row_mask;
            self.changed.d.next.not_empty = false;
            self.changed.d.next.has_response = false;
        }
    }
}
