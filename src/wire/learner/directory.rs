use crate::common::Delay;
use crate::hdl::*;
use crate::ports::{Binding, Event};
use crate::types::Qpn;
use crate::wire::types::{CAM_WORD_ROWS, CamWrite, InlineRow, KEY_BYTES, Key, Peer, Psn, RowHit, cam_words};

/// From a row's address to the comparison of its entry.
const SCAN_CLOCKS: usize = 3;
/// The bytes of a key that are its QPN.
const QPN_BYTES: usize = 3;

codes! {
    pub enum Access {
        None,
        Read,
        /// The row whose sent frames have the key; whose received frames do; whose own QPN is that of the key.
        FindSent,
        FindReceived,
        FindNumber,
        /// Gives a free row the key of its sent frames.
        Add,
        /// Frees a row that is not paired.
        Remove,
        /// Gives a row that is not paired its own QPN, which no other row of that peer may have.
        Pair,
        Unpair,
    }

    enum State {
        Idle,
        Fetch,
        Register,
        Modify,
        Store,
        Scan,
        Publish,
    }
}

record! {
    /// `valid` is a pulse, and the rest holds until `done`.
    pub struct Request {
        valid: bool,
        access: Access,
        row: InlineRow,
        key: Key,
        psn: Psn,
        opened: bool,
    }

    pub struct Entry {
        live: bool,
        /// By a command, so that it is never aged out or paired anew.
        opened: bool,
        paired: bool,
        peer: Peer,
        peer_qp: Qpn,
        local_qp: Qpn,
    }

    pub struct Reply {
        /// A pulse.
        done: bool,
        /// Of a search. It holds until the next request.
        found: RowHit,
        /// Likewise: a row of the key's peer is not paired.
        saw_unpaired: bool,
        /// Of a read, from a clock before `done` until the next request.
        entry: Entry,
        /// With `done`, of a read: the entry has the key's peer.
        same_peer: bool,
    }
}

logic_block! {
    /// The table of which QP has which row. After each change it rewrites the CAMs' words for that key, by going through
    /// every row.
    ///
    /// One request at a time. A read takes 4 clocks, and any other a clock more for each row. A sweep of 256 empties the
    /// table and both CAMs.
    pub struct Directory(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub request: Signal<In, Request>,
        pub reply: Signal<Out, Reply>,
        pub sent_write: Signal<Out, CamWrite>,
        pub received_write: Signal<Out, CamWrite>,
        pub sent_written: Signal<In, bool>,
        pub received_written: Signal<In, bool>,
        pub bitmaps: Vec<Signal<Out, U<CAM_WORD_ROWS>>> = several(KEY_BYTES * cam_words(rows)),
        pub binding: Signal<Out, Binding>,
        entries: Ram<Entry> = Ram::new(rows.ilog2() as usize),
        state: DFF<State>,
        address: DFF<RowHit>,
        entry: DFF<Entry>,
        changed: DFF<Entry>,
        stores: DFF<bool>,
        key: DFF<Key>,
        is_received: DFF<bool>,
        any_peer: DFF<bool>,
        publishes: DFF<bool>,
        scanned: Delay<RowHit> = Delay::new(SCAN_CLOCKS),
        is_listed: DFF<bool>,
        is_unpaired: DFF<bool>,
        saw_unpaired: DFF<bool>,
        equal_bytes: DFF<U<KEY_BYTES>>,
        shifted: Vec<DFF<U<CAM_WORD_ROWS>>> = several(KEY_BYTES * cam_words(rows)),
        found: DFF<RowHit>,
        done: DFF<bool>,
        bound: DFF<Binding>,
        equal: Signal<Local, U<KEY_BYTES>>,
        carry: Signal<Local, bool>,
        _words: usize = cam_words(rows),
        _row_mask: u64 = rows as u64 - 1,
    }
}

impl Logic for Directory {
    #[hdl_gen]
    fn update(&mut self) {
        let request = self.request.val();
        let state = self.state.q.val();
        let address = self.address.q.val();
        let row = address.row & self._row_mask;
        let entry = self.entry.q.val();
        let key = self.key.q.val();
        let is_received = self.is_received.q.val();
        self.entries.read_enable.next = state != State::Idle;
        self.entries.read_address.next = row.get_bits::<24>(0);
        self.entries.write_enable.next = self.stores.q.val();
        self.entries.write_address.next = row.get_bits::<24>(0);
        self.entries.write_data.next = self.changed.q.val();
        self.entry.d.next = self.entries.read_data.val();

        let listed_qp = if is_received { entry.local_qp } else { entry.peer_qp };
        let difference =
            ((entry.peer ^ key.peer).get_bits::<64>(0) << 24) | (listed_qp ^ key.qp).get_bits::<64>(0);
        self.equal.next = 0.into();
        for byte in 0..KEY_BYTES {
            self.equal.next = self.equal.val().replace_bit(byte, !difference.get_bits::<8>(8 * byte).any());
        }
        self.equal_bytes.d.next = self.equal.val();
        self.is_listed.d.next = if is_received { entry.paired } else { entry.live };
        self.is_unpaired.d.next = entry.live && !entry.paired;
        self.scanned.early.next = RowHit { valid: address.valid, row };

        // The scan goes from the last row to the first, so each ends at its own bit.
        let scanned = self.scanned.late.val();
        let equal_bytes = self.equal_bytes.q.val();
        let same_peer = equal_bytes.get_bits::<4>(QPN_BYTES).all();
        let same_qp = equal_bytes.get_bits::<QPN_BYTES>(0).all();
        for byte in 0..KEY_BYTES {
            self.carry.next = self.is_listed.q.val() && equal_bytes.get_bit(byte);
            for word in 0..self._words {
                let place = byte * self._words + word;
                let bits = self.shifted[place].q.val();
                if state == State::Idle {
                    self.shifted[place].d.next = 0.into();
                } else if scanned.valid {
                    self.shifted[place].d.next = (bits << 1) | self.carry.val();
                }
                self.carry.next = bits.get_bit(CAM_WORD_ROWS - 1);
                self.bitmaps[place].next = bits;
            }
        }
        if scanned.valid && self.is_listed.q.val() && same_qp && (same_peer || self.any_peer.q.val()) {
            self.found.d.next = scanned;
        }
        if scanned.valid && self.is_unpaired.q.val() && same_peer {
            self.saw_unpaired.d.next = true;
        }

        let adds = request.access == Access::Add;
        let pairs = request.access == Access::Pair;
        let unpairs = request.access == Access::Unpair;
        let removes = request.access == Access::Remove;
        self.changed.d.next = Entry {
            live: adds || (entry.live && !removes),
            opened: if adds { request.opened } else { entry.opened },
            paired: pairs,
            peer: if adds { request.key.peer } else { entry.peer },
            peer_qp: if adds { request.key.qp } else { entry.peer_qp },
            local_qp: request.key.qp,
        };
        self.stores.d.next = false;
        self.done.d.next = false;
        self.bound.d.next = Binding { valid: false, paired: pairs, row, qp: key.qp };
        match state {
            State::Idle => {
                self.address.d.next = RowHit { valid: false, row: request.row };
                self.key.d.next = request.key;
                self.is_received.d.next = pairs
                    || unpairs
                    || request.access == Access::FindReceived
                    || request.access == Access::FindNumber;
                self.any_peer.d.next = request.access == Access::FindNumber;
                self.publishes.d.next = adds || removes || pairs || unpairs;
                if request.valid {
                    self.found.d.next.valid = false;
                    self.saw_unpaired.d.next = false;
                    self.state.d.next = State::Fetch;
                }
            }
            State::Fetch => self.state.d.next = State::Register,
            State::Register => self.state.d.next = State::Modify,
            State::Modify => {
                if removes || pairs || unpairs {
                    self.key.d.next.peer = entry.peer;
                }
                if removes || unpairs {
                    self.key.d.next.qp = listed_qp;
                }
                let ends = request.access == Access::Read || (unpairs && !entry.paired);
                self.done.d.next = ends;
                self.stores.d.next = self.publishes.q.val() && !ends;
                self.state.d.next = if ends { State::Idle } else { State::Store };
            }
            State::Store => {
                self.bound.d.next.valid = pairs || unpairs;
                self.address.d.next = RowHit { valid: true, row: self._row_mask.into() };
                self.state.d.next = State::Scan;
            }
            State::Scan => {
                self.address.d.next = RowHit { valid: address.valid && row.any(), row: row - 1 };
                if scanned.valid && !scanned.row.any() {
                    self.done.d.next = !self.publishes.q.val();
                    self.state.d.next = if self.publishes.q.val() { State::Publish } else { State::Idle };
                }
            }
            State::Publish => {
                if self.sent_written.val() || self.received_written.val() {
                    self.done.d.next = true;
                    self.state.d.next = State::Idle;
                }
            }
        }
        self.sent_write.next = CamWrite { valid: state == State::Publish && !is_received, key };
        self.received_write.next = CamWrite { valid: state == State::Publish && is_received, key };
        self.reply.next = Reply {
            done: self.done.q.val(),
            found: self.found.q.val(),
            saw_unpaired: self.saw_unpaired.q.val(),
            entry,
            same_peer,
        };
        self.binding.next = self.bound.q.val();

        let sweep = self.sweep.val();
        if sweep.valid {
            let byte = sweep.qp.get_bits::<8>(0).get_bits::<32>(0);
            let bytes = (byte << 24) | (byte << 16) | (byte << 8) | byte;
            self.state.d.next = State::Idle;
            self.key.d.next = Key { qp: bytes.get_bits::<24>(0), peer: bytes };
            self.address.d.next = RowHit { valid: false, row: sweep.qp.get_bits::<10>(0) };
            self.changed.d.next = Entry::default();
            self.stores.d.next = true;
        }
    }
}
