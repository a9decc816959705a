use super::types::{BeatCount, Early, Place, SLOT_BITS, Sequence, USABLE_SLOTS};
use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::multipath::ports::Slot;
use crate::types::Time;
use crate::wire::types::PSN_SIGN_BIT;

/// A skip has come back as a new head within 2 to this power clocks.
const SETTLE_BITS: usize = 5;

codes! {
    enum State {
        Idle,
        Fetch,
        Compare,
        Decide,
        Skip,
        Settle,
    }
}

record! {
    struct Waiting {
        early: Early,
        since_ns: U<24>,
    }
}

logic_block! {
    /// Ends the wait for requests that do not come. It watches the oldest request that has come early. Once that has waited
    /// too long, or the ring or the slots are running out, it has the tracker skip every sequence up to it.
    ///
    /// It frees a slot in 4 clocks, in the order in which they were taken. `clear` forgets all.
    pub struct Expiry(rows: usize, max_lead_beats: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        pub timeout_ns: Signal<In, U<24>>,
        pub written: Signal<In, BeatCount>,
        /// The sequence that a QP waits for.
        pub head: Signal<In, Place>,
        pub early: Signal<In, Early>,
        /// A request that could not wait, so that its QP has to skip to it at once. Only the latest is kept.
        pub overflow: Signal<In, Place>,
        /// A sequence that is no later than its QP's head, for the tracker to take as if it had come.
        pub skip: Signal<Out, Place>,
        pub skip_taken: Signal<In, bool>,
        pub free: Signal<Out, Slot>,
        heads: LutRam<Sequence> = LutRam::new(rows.ilog2() as usize),
        waiting: Fifo<Waiting> = Fifo::new(SLOT_BITS),
        slots: Level = Level::new(SLOT_BITS + 1),
        overflowed: DFF<Place>,
        state: DFF<State>,
        watched: DFF<Waiting>,
        is_overflow: DFF<bool>,
        /// The watched QP's head, and then the next sequence to skip.
        sequence: DFF<Sequence>,
        waited_ns: DFF<U<24>>,
        lead: DFF<BeatCount>,
        has_left: DFF<bool>,
        is_due: DFF<bool>,
        settling: DFF<U<SETTLE_BITS>>,
        _max_lead: u64 = max_lead_beats as u64,
    }
}

impl Logic for Expiry {
    #[hdl_gen]
    fn update(&mut self) {
        let state = self.state.q.val();
        let watched = self.watched.q.val();
        let place = watched.early.place;
        let sequence = self.sequence.q.val();
        let now_ns = self.now_ns.val().get_bits::<24>(0);
        let frees = state == State::Decide && self.has_left.q.val() && !self.is_overflow.q.val();
        connect!(self => self.waiting, self.slots: clear);
        self.waiting.push.next = self.early.val().place.valid;
        self.waiting.tail.next = Waiting { early: self.early.val(), since_ns: now_ns };
        self.waiting.pop.next = frees;
        self.slots.up.next = self.early.val().place.valid;
        self.slots.down.next = frees;
        self.free.next = Slot { valid: frees, slot: watched.early.slot.get_bits::<16>(0) };
        self.heads.write_enable.next = self.head.val().valid;
        self.heads.write_address.next = self.head.val().row.get_bits::<24>(0);
        self.heads.write_data.next = self.head.val().sequence;
        self.heads.read_address.next = place.row.get_bits::<24>(0);
        self.skip.next = Place { valid: state == State::Skip, row: place.row, sequence };

        self.waited_ns.d.next = now_ns - watched.since_ns;
        self.lead.d.next = self.written.val() - watched.early.start;
        self.has_left.d.next = (place.sequence - sequence).get_bit(PSN_SIGN_BIT);
        self.is_due.d.next = self.waited_ns.q.val() > self.timeout_ns.val()
            || self.lead.q.val() > self._max_lead
            || self.slots.level.val() >= USABLE_SLOTS;
        self.settling.d.next = if state == State::Settle { self.settling.q.val() + 1 } else { 0.into() };
        match state {
            State::Idle => {
                let overflowed = self.overflowed.q.val();
                self.watched.d.next = self.waiting.head.val();
                if overflowed.valid {
                    self.watched.d.next.early.place = overflowed;
                }
                self.is_overflow.d.next = overflowed.valid;
                self.overflowed.d.next.valid = false;
                if overflowed.valid || self.waiting.not_empty.val() {
                    self.state.d.next = State::Fetch;
                }
            }
            State::Fetch => {
                self.sequence.d.next = self.heads.read_data.val();
                self.state.d.next = State::Compare;
            }
            State::Compare => self.state.d.next = State::Decide,
            State::Decide => {
                let skips = !self.has_left.q.val() && (self.is_overflow.q.val() || self.is_due.q.val());
                self.state.d.next = if skips { State::Skip } else { State::Idle };
            }
            State::Skip => {
                if self.skip_taken.val() {
                    self.sequence.d.next = sequence + 1;
                    if sequence == place.sequence {
                        self.state.d.next = State::Settle;
                    }
                }
            }
            State::Settle => {
                if self.settling.q.val().all() {
                    self.state.d.next = State::Idle;
                }
            }
        }
        if self.overflow.val().valid {
            self.overflowed.d.next = self.overflow.val();
        }
        if self.clear.val() {
            self.overflowed.d.next.valid = false;
            self.state.d.next = State::Idle;
        }
    }
}
