use crate::common::Level;
use crate::hdl::*;
use crate::qp::cache::geometry::MISS_QUEUE_ENTRIES;
use crate::qp::cache::types::{Access, Found, Op, Opcode};
use crate::types::Qpn;

/// Accesses that can still join after a flag has gone up.
const IN_FLIGHT: u64 = 11;
/// One entry is always spare.
const ALMOST_FULL: u64 = MISS_QUEUE_ENTRIES as u64 - 1 - IN_FLIGHT;
/// So many accesses other than reports, and those in flight, still leave `almost_full` low.
const THROTTLE: u64 = ALMOST_FULL - 1 - IN_FLIGHT;

codes! {
    enum Step {
        /// Passes over entries that were replayed behind an earlier miss of their QP.
        Seek,
        /// The oldest entry is a first miss, and waits for its QP.
        Wait,
        /// Looks for the QP's later entries, until the look-up says that none is left.
        Scan,
        Check,
    }
}

record! {
    struct Entry {
        access: Access,
        /// Nothing else of its QP was in the queue.
        first_miss: bool,
    }
}

logic_block! {
    /// A ring of the accesses that wait for their QPs. Once the oldest one's QP is in, it replays that
    /// access and all others of the QP, in order, at one in 3 clocks.
    ///
    /// It takes an access on any clock, so the arbiter has to obey `almost_full`. `clear` empties it.
    pub struct MissQueue() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Clock 5 of the look-up pipeline.
        pub found: Signal<In, Found>,
        /// The QP of the oldest miss is in, and up to date.
        pub caught_up: Signal<In, bool>,
        /// A pulse: its replay has begun.
        pub released: Signal<Out, bool>,
        /// Offered until `replay_taken`.
        pub replay: Signal<Out, Op>,
        pub replay_taken: Signal<In, bool>,
        /// There is only room for what is in the pipeline.
        pub almost_full: Signal<Out, bool>,
        /// Accesses other than reports of sent bytes have their share of the queue.
        pub throttle: Signal<Out, bool>,
        /// They have half of that share.
        pub flooded: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        ring: LutRam<Entry> = LutRam::new(MISS_QUEUE_ENTRIES.ilog2() as usize),
        step: DFF<Step>,
        head: DFF<U<5>>,
        cursor: DFF<U<5>>,
        tail: DFF<U<5>>,
        level: DFF<U<5>>,
        /// The entries that are not reports.
        others: Level = Level::new(5),
        is_almost_full: DFF<bool>,
        throttles: DFF<bool>,
        is_flooded: DFF<bool>,
        /// The QP that is being replayed.
        replaying: DFF<Qpn>,
        offer: DFF<Op>,
        releases: DFF<bool>,
    }
}

impl Logic for MissQueue {
    #[hdl_gen]
    fn update(&mut self) {
        let found = self.found.val();
        let entry = self.ring.read_data.val();
        let cursor = self.cursor.q.val();
        // The entry at the tail is always spare.
        self.ring.write_enable.next = true;
        self.ring.write_address.next = self.tail.q.val().get_bits::<24>(0);
        self.ring.write_data.next = Entry { access: found.op.access, first_miss: found.first_miss };
        self.ring.read_address.next = cursor.get_bits::<24>(0);
        self.tail.d.next = self.tail.q.val() + found.queues;
        self.level.d.next = self.tail.q.val() - self.head.q.val();
        self.others.clear.next = self.clear.val();
        self.others.up.next = found.queues && found.op.access.opcode != Opcode::Sent;
        self.others.down.next = found.op.replay && found.op.access.opcode != Opcode::Sent;
        self.is_almost_full.d.next = self.level.q.val() >= ALMOST_FULL;
        self.throttles.d.next = self.others.level.val() >= THROTTLE;
        self.almost_full.next = self.is_almost_full.q.val();
        self.is_flooded.d.next = self.others.level.val() >= THROTTLE / 2;
        self.flooded.next = self.is_flooded.q.val();
        self.throttle.next = self.throttles.q.val();
        self.busy.next = self.level.q.val().any();
        self.replay.next = self.offer.q.val();
        self.replay.next.replay = true;
        self.released.next = self.releases.q.val();

        self.releases.d.next = false;
        if self.replay_taken.val() {
            self.offer.d.next.valid = false;
        }
        if !self.offer.q.val().valid && self.step.q.val() != Step::Check {
            self.offer.d.next.access = entry.access;
            self.offer.d.next.entry = cursor;
        }
        match self.step.q.val() {
            Step::Seek => {
                if cursor != self.tail.q.val() {
                    if entry.first_miss {
                        self.step.d.next = Step::Wait;
                    } else {
                        self.cursor.d.next = cursor + 1;
                    }
                }
                self.head.d.next = cursor;
            }
            Step::Wait => {
                self.replaying.d.next = entry.access.qp;
                if self.caught_up.val() {
                    self.offer.d.next.valid = true;
                    self.releases.d.next = true;
                    self.cursor.d.next = cursor + 1;
                    self.step.d.next = Step::Scan;
                }
            }
            Step::Scan => {
                if !self.offer.q.val().valid && cursor != self.tail.q.val() {
                    self.cursor.d.next = cursor + 1;
                    self.step.d.next = Step::Check;
                }
            }
            Step::Check => {
                self.offer.d.next.valid = self.offer.q.val().access.qp == self.replaying.q.val();
                self.step.d.next = Step::Scan;
            }
        }
        if found.frees {
            self.cursor.d.next = self.head.q.val() + 1;
            self.step.d.next = Step::Seek;
        }
        if self.clear.val() {
            self.step.d.next = Step::Seek;
            self.cursor.d.next = 0.into();
            self.tail.d.next = 0.into();
            self.offer.d.next.valid = false;
        }
    }
}
