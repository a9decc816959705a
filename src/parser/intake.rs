//! Hands one kind of parsed frame to the event core, and says what became of the rest.

use crate::common::SmallFifo;
use crate::hdl::*;
use crate::ports::Event;
use crate::types::{Hint, Qpn};

/// The places of a `SmallFifo`.
const DEPTH: u64 = 16;

record! {
    /// The peer table's answer for a frame.
    pub struct PeerCheck {
        /// The frame's QP is in the table.
        known: bool,
        /// It is known, and the frame came from its peer or the check is off.
        admitted: bool,
    }

    /// One pulse for each event that is turned away.
    pub struct Refusals {
        unknown_qp: bool,
        wrong_peer: bool,
        overrun: bool,
    }

    struct Waiting {
        qp: Qpn,
        digest: U<32>,
        hint: Hint,
    }
}

logic_block! {
    /// Filters marks or CNPs by the peer table's answer, and queues up to 16, since the tap cannot wait.
    ///
    /// An event that finds the queue empty is offered in the same clock. Reset empties the queue.
    pub struct Intake() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub arrived: Signal<In, Event>,
        /// With `arrived`, as are `digest` and `hint`.
        pub check: Signal<In, PeerCheck>,
        /// Of the source address, for a store that checks the peer itself.
        pub digest: Signal<In, U<32>>,
        pub hint: Signal<In, Hint>,
        pub offered: Signal<Out, Event>,
        pub offered_digest: Signal<Out, U<32>>,
        pub offered_hint: Signal<Out, Hint>,
        pub ready: Signal<In, bool>,
        pub refusals: Signal<Out, Refusals>,
        queue: SmallFifo<Waiting> = SmallFifo::new(),
    }
}

impl Logic for Intake {
    #[hdl_gen]
    fn update(&mut self) {
        let arrived = self.arrived.val();
        let check = self.check.val();
        let admitted = arrived.valid && check.admitted;
        let queued = self.queue.not_empty.val();
        self.queue.clear.next = self.clear.val();
        self.queue.push.next = admitted && (queued || !self.ready.val());
        self.queue.tail.next = Waiting { qp: arrived.qp, digest: self.digest.val(), hint: self.hint.val() };
        self.queue.pop.next = self.ready.val();

        self.offered.next.valid = queued || admitted;
        self.offered.next.qp = if queued { self.queue.head.val().qp } else { arrived.qp };
        self.offered_digest.next = if queued { self.queue.head.val().digest } else { self.digest.val() };
        self.offered_hint.next = if queued { self.queue.head.val().hint } else { self.hint.val() };
        self.refusals.next = Refusals {
            unknown_qp: arrived.valid && !check.known,
            wrong_peer: arrived.valid && check.known && !check.admitted,
            overrun: admitted && self.queue.level.val() == DEPTH,
        };
    }
}
