use crate::hdl::*;
use crate::qp::cache::types::{Access, Found, Op};

codes! {
    enum Step {
        /// Passes over entries that were replayed behind their leaders.
        Seek,
        /// The oldest entry leads a miss.
        Wait,
        /// Looks for its followers, until the look-up says that none is left.
        Scan,
        Check,
    }
}

record! {
    struct Entry {
        access: Access,
        leads: bool,
    }
}

logic_block! {
    /// A ring of the 32 accesses that wait for their QPs. Once the oldest one's QP is in, it replays
    /// that access and all others of the QP, in order.
    pub struct Parking() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub found: Signal<In, Found>,
        /// The oldest miss is over.
        pub settled: Signal<In, bool>,
        pub released: Signal<Out, bool>,
        pub replay: Signal<Out, Op>,
        pub replay_taken: Signal<In, bool>,
        /// There is only room for what is in the pipeline.
        pub crowded: Signal<Out, bool>,
        pub half_full: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        ring: LutRam<Entry> = LutRam::new(5),
        step: DFF<Step>,
        head: DFF<U<5>>,
        cursor: DFF<U<5>>,
        tail: DFF<U<5>>,
        level: DFF<U<5>>,
        is_crowded: DFF<bool>,
        is_half_full: DFF<bool>,
        chain: DFF<U<24>>,
        offer: DFF<Op>,
        releases: DFF<bool>,
    }
}

impl Logic for Parking {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(
            self,
            clock,
            step,
            head,
            cursor,
            tail,
            level,
            is_crowded,
            is_half_full,
            chain,
            offer,
            releases
        );
        clock!(self, clock, ring);
        // The entry at the tail is always spare.
        self.ring.write_enable.next = true;
        self.ring.write_address.next = self.tail.q.val().get_bits::<24>(0);
        self.ring.write_data.next.access = self.found.val().op.access;
        self.ring.write_data.next.leads = self.found.val().leads;
        self.ring.read_address.next = self.cursor.q.val().get_bits::<24>(0);
        self.tail.d.next = self.tail.q.val() + self.found.val().parks;
        self.level.d.next = self.tail.q.val() - self.head.q.val();
        // Eleven more can park before the gate has closed.
        self.is_crowded.d.next = self.level.q.val() >= 20;
        self.is_half_full.d.next = self.level.q.val() >= 12;
        self.crowded.next = self.is_crowded.q.val();
        self.half_full.next = self.is_half_full.q.val();
        self.busy.next = self.level.q.val().any();
        self.replay.next = self.offer.q.val();
        self.replay.next.replay = true;
        self.released.next = self.releases.q.val();

        self.releases.d.next = false;
        if self.replay_taken.val() {
            self.offer.d.next.valid = false;
        }
        if !self.offer.q.val().valid && self.step.q.val() != Step::Check {
            self.offer.d.next.access = self.ring.read_data.val().access;
            self.offer.d.next.entry = self.cursor.q.val();
        }
        match self.step.q.val() {
            Step::Seek => {
                if self.cursor.q.val() != self.tail.q.val() {
                    if self.ring.read_data.val().leads {
                        self.step.d.next = Step::Wait;
                    } else {
                        self.cursor.d.next = self.cursor.q.val() + 1;
                    }
                }
                self.head.d.next = self.cursor.q.val();
            }
            Step::Wait => {
                self.chain.d.next = self.ring.read_data.val().access.qp;
                if self.settled.val() {
                    self.offer.d.next.valid = true;
                    self.releases.d.next = true;
                    self.cursor.d.next = self.cursor.q.val() + 1;
                    self.step.d.next = Step::Scan;
                }
            }
            Step::Scan => {
                if !self.offer.q.val().valid && self.cursor.q.val() != self.tail.q.val() {
                    self.cursor.d.next = self.cursor.q.val() + 1;
                    self.step.d.next = Step::Check;
                }
            }
            _ => {
                self.offer.d.next.valid = self.offer.q.val().access.qp == self.chain.q.val();
                self.step.d.next = Step::Scan;
            }
        }
        if self.found.val().frees {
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
