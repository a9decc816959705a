//! A few local addresses that the QPs share, as they do the entries of a GID table.

use super::layout::{LOCAL_FIELDS, PEER_FIELDS};
use super::{Composed, Halfword};
use crate::common::Level;
use crate::hdl::*;
use crate::ports::Response;
use crate::types::Row;

/// An entry has a place for 16 fields, and uses all but the last.
const FIELD_BITS: usize = 4;

codes! {
    enum State {
        Clear,
        Idle,
        Compare,
        Decide,
        /// No entry has the address.
        Allocate,
        Copy,
        AddUser,
        FindEntry,
        ReadUsers,
        RemoveUser,
    }
}

record! {
    struct Users {
        qps: U<15>,
        /// A QP has left it, and CNPs of that QP may still wait at the port.
        recently_left: bool,
    }
}

fn entry_bits(entries: usize) -> usize {
    entries.next_power_of_two().ilog2().max(1) as usize
}

logic_block! {
    /// A starting QP gets the entry that has its local MAC address, tags and IP address, or else a free one.
    /// An entry is free once its last QP has been reset and that QP's CNPs have left.
    ///
    /// After a clock with `load`, `local` shows the address of the `row` of the clock before that. A claim takes
    /// 17 clocks for each entry that it compares, and a release 4. Reset frees one entry a clock.
    pub struct SharedAddresses(row_bits: usize, entries: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// The address to claim is the one that the composer previewed last.
        pub halfword: Signal<In, Halfword>,
        pub composed: Signal<In, Composed>,
        pub claim: Signal<In, bool>,
        /// Refused if every entry is taken by another address.
        pub claimed: Signal<Out, Response>,
        /// The QP of `composed` gives up its entry.
        pub release: Signal<In, bool>,
        /// A CNP is issued, and one has left or been discarded.
        pub issued: Signal<In, bool>,
        pub done: Signal<In, bool>,
        /// Follows `rst`, for as long as the blocks around may still be at work.
        pub clear: Signal<In, bool>,
        pub row: Signal<In, Row>,
        /// A release has borrowed the read of `row`, so what `load` takes in this clock is wrong.
        pub unread: Signal<Out, bool>,
        pub load: Signal<In, bool>,
        pub local: [Signal<Out, U<16>>; LOCAL_FIELDS],
        entry_of_row: Ram<U<8>> = Ram::new(row_bits),
        fields: Vec<LutRam<U<16>>> = (0..LOCAL_FIELDS).map(|_| LutRam::new(entry_bits(entries))).collect(),
        /// The same fields one after another, for the search.
        searched: LutRam<U<16>> = LutRam::new(entry_bits(entries) + FIELD_BITS),
        wanted: LutRam<U<16>> = LutRam::new(FIELD_BITS),
        users: LutRam<Users> = LutRam::new(entry_bits(entries)),
        outstanding: Level = Level::new(5),
        /// The CNPs from before the last release that have yet to leave.
        draining: DFF<U<5>>,
        loaded_entry: DFF<U<8>>,
        state: DFF<State>,
        entry: DFF<U<8>>,
        field: DFF<U<FIELD_BITS>>,
        entry_field: DFF<U<16>>,
        wanted_field: DFF<U<16>>,
        entry_users: DFF<Users>,
        differs: DFF<bool>,
        has_free: DFF<bool>,
        free_entry: DFF<U<8>>,
        answer: DFF<Response>,
        _last_entry: u64 = entries as u64 - 1,
        _entry_mask: u64 = (1 << entry_bits(entries)) - 1,
    }
}

impl Logic for SharedAddresses {
    #[hdl_gen]
    fn update(&mut self) {
        let halfword = self.halfword.val();
        let state = self.state.q.val();
        let entry = self.entry.q.val() & self._entry_mask;
        let field = self.field.q.val();
        let users = self.entry_users.q.val();

        self.entry_of_row.write_enable.next = state == State::AddUser;
        self.entry_of_row.write_address.next = self.composed.val().qp;
        self.entry_of_row.write_data.next = entry;
        self.entry_of_row.read_enable.next = true;
        self.entry_of_row.read_address.next =
            if self.release.val() { self.composed.val().qp } else { self.row.val() };
        self.unread.next = state == State::FindEntry;
        if self.load.val() {
            self.loaded_entry.d.next = self.entry_of_row.read_data.val();
        }
        for number in 0..LOCAL_FIELDS {
            self.fields[number].write_enable.next = state == State::Copy && field == number as u64;
            self.fields[number].write_address.next = entry.get_bits::<24>(0);
            self.fields[number].write_data.next = self.wanted.read_data.val();
            self.fields[number].read_address.next = self.loaded_entry.q.val().get_bits::<24>(0);
            self.local[number].next = self.fields[number].read_data.val();
        }

        self.wanted.write_enable.next = halfword.previews_field && halfword.field >= PEER_FIELDS as u64;
        self.wanted.write_address.next = halfword.field.get_bits::<24>(0);
        self.wanted.write_data.next = halfword.value;
        self.wanted.read_address.next = field.get_bits::<24>(0);
        let place = (entry.get_bits::<24>(0) << FIELD_BITS as u64) | field.get_bits::<24>(0);
        self.searched.write_enable.next = state == State::Copy;
        self.searched.write_address.next = place;
        self.searched.write_data.next = self.wanted.read_data.val();
        self.searched.read_address.next = place;
        self.entry_field.d.next = self.searched.read_data.val();
        self.wanted_field.d.next = self.wanted.read_data.val();
        self.users.write_enable.next = false;
        self.users.write_address.next = entry.get_bits::<24>(0);
        self.users.write_data.next = Users::default();
        self.users.read_address.next = entry.get_bits::<24>(0);
        self.entry_users.d.next = self.users.read_data.val();

        self.outstanding.clear.next = self.clear.val();
        self.outstanding.up.next = self.issued.val();
        self.outstanding.down.next = self.done.val();
        let draining = self.draining.q.val().any();
        if self.release.val() {
            self.draining.d.next = self.outstanding.level.val().get_bits::<5>(0) - self.done.val();
        } else if draining && self.done.val() {
            self.draining.d.next = self.draining.q.val() - 1;
        }

        self.answer.d.next = Response::default();
        self.field.d.next =
            if state == State::Compare || state == State::Copy { field + 1 } else { 0.into() };
        match state {
            State::Clear => {
                self.users.write_enable.next = true;
                self.entry.d.next = entry + 1;
                if entry == self._last_entry && !self.clear.val() {
                    self.state.d.next = State::Idle;
                }
            }
            State::Idle => {
                self.entry.d.next = 0.into();
                self.has_free.d.next = false;
                if self.claim.val() {
                    self.state.d.next = State::Compare;
                } else if self.release.val() {
                    self.state.d.next = State::FindEntry;
                }
            }
            State::Compare => {
                // The registers hold the field before this one.
                self.differs.d.next = field.any()
                    && (self.differs.q.val() || self.entry_field.q.val() != self.wanted_field.q.val());
                if field.all() {
                    self.state.d.next = State::Decide;
                }
            }
            State::Decide => {
                let in_use = users.qps.any() || (users.recently_left && draining);
                if in_use && !self.differs.q.val() {
                    self.state.d.next = State::AddUser;
                } else {
                    // Writing zeros clears `recently_left`, so that a later release does not hold this entry too.
                    self.users.write_enable.next = !in_use;
                    if !in_use && !self.has_free.q.val() {
                        self.has_free.d.next = true;
                        self.free_entry.d.next = entry;
                    }
                    self.entry.d.next = entry + 1;
                    self.state.d.next =
                        if entry == self._last_entry { State::Allocate } else { State::Compare };
                }
            }
            State::Allocate => {
                self.entry.d.next = self.free_entry.q.val();
                if self.has_free.q.val() {
                    self.state.d.next = State::Copy;
                } else {
                    self.answer.d.next = Response { valid: true, refused: true };
                    self.state.d.next = State::Idle;
                }
            }
            State::Copy => {
                if field.all() {
                    self.state.d.next = State::AddUser;
                }
            }
            State::AddUser => {
                self.users.write_enable.next = true;
                self.users.write_data.next.qps = users.qps + 1;
                self.answer.d.next.valid = true;
                self.state.d.next = State::Idle;
            }
            State::FindEntry => {
                self.entry.d.next = self.entry_of_row.read_data.val();
                self.state.d.next = State::ReadUsers;
            }
            State::ReadUsers => self.state.d.next = State::RemoveUser,
            State::RemoveUser => {
                self.users.write_enable.next = true;
                self.users.write_data.next = Users { qps: users.qps - 1, recently_left: true };
                self.state.d.next = State::Idle;
            }
        }
        self.claimed.next = self.answer.q.val();
        if self.rst.val() {
            self.state.d.next = State::Clear;
            self.entry.d.next = 0.into();
        }
        if self.clear.val() {
            self.draining.d.next = 0.into();
        }
    }
}
