use crate::common::Delay;
use crate::hdl::*;
use crate::ports::Event;
use crate::types::Qpn;
use crate::wire::types::{Frame, Key, Peer, Psn};

/// The log holds 2 to this power requests.
pub const LOG_BITS: usize = 9;
/// From an entry's age to its comparison.
const SEARCH_CLOCKS: usize = 4;

record! {
    struct Logged {
        valid: bool,
        key: Key,
        psn: Psn,
    }

    struct Probe {
        valid: bool,
        age: U<LOG_BITS>,
    }

    /// The end of a search. `qp` holds until the search goes on.
    pub struct Match {
        done: bool,
        found: bool,
        qp: Qpn,
    }
}

logic_block! {
    /// The latest requests that have arrived, so that the stack's answer to one tells which QPN it had.
    ///
    /// One frame a clock. A search goes from the newest to the oldest, one a clock. The sweep empties the log.
    pub struct RequestLog() {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub received: Signal<In, Frame>,
        pub peer: Signal<In, Peer>,
        pub psn: Signal<In, Psn>,
        /// Pulses: look for the newest request with that peer and PSN; look for the next older one.
        pub begins: Signal<In, bool>,
        pub goes_on: Signal<In, bool>,
        pub result: Signal<Out, Match>,
        log: Ram<Logged> = Ram::new(LOG_BITS),
        /// Where the next request goes.
        write_at: DFF<U<LOG_BITS>>,
        /// The same when the search began.
        origin: DFF<U<LOG_BITS>>,
        probe: DFF<Probe>,
        address: DFF<U<LOG_BITS>>,
        probed: Delay<Probe> = Delay::new(SEARCH_CLOCKS),
        /// The entry was overwritten as it was read.
        collided: DFF<bool>,
        entry: DFF<Logged>,
        same_peer: DFF<bool>,
        same_psn: DFF<bool>,
        entry_qp: DFF<Qpn>,
        outcome: DFF<Match>,
        /// The oldest entry has been looked at.
        exhausted: DFF<bool>,
    }
}

impl Logic for RequestLog {
    #[hdl_gen]
    fn update(&mut self) {
        let received = self.received.val();
        let sweeping = self.sweep.val().valid;
        let logs = received.valid && received.kind.is_request;
        let place = self.write_at.q.val();
        self.write_at.d.next = if sweeping { 0.into() } else { place + logs };
        self.log.write_enable.next = logs || sweeping;
        self.log.write_address.next = if sweeping { self.sweep.val().qp } else { place.get_bits::<24>(0) };
        self.log.write_data.next = Logged { valid: !sweeping, key: received.key, psn: received.psn };

        let probe = self.probe.q.val();
        self.probe.d.next = Probe { valid: probe.valid && !probe.age.all(), age: probe.age + probe.valid };
        self.address.d.next = self.origin.q.val() + !probe.age;
        self.probed.early.next = probe;
        self.log.read_enable.next = true;
        self.log.read_address.next = self.address.q.val().get_bits::<24>(0);
        self.collided.d.next = logs && place == self.address.q.val();
        self.entry.d.next = self.log.read_data.val();
        if self.collided.q.val() {
            self.entry.d.next.valid = false;
        }
        let entry = self.entry.q.val();
        self.same_peer.d.next = entry.valid && entry.key.peer == self.peer.val();
        self.same_psn.d.next = entry.psn == self.psn.val();
        self.entry_qp.d.next = entry.key.qp;

        let probed = self.probed.late.val();
        let outcome = self.outcome.q.val();
        let found = self.same_peer.q.val() && self.same_psn.q.val();
        self.outcome.d.next.done = false;
        if probed.valid && !outcome.found && (found || probed.age.all()) {
            self.outcome.d.next = Match { done: true, found, qp: self.entry_qp.q.val() };
            self.probe.d.next = Probe { valid: false, age: probed.age + 1 };
            self.exhausted.d.next = probed.age.all();
        }
        if self.goes_on.val() {
            self.outcome.d.next.done = self.exhausted.q.val();
            self.outcome.d.next.found = false;
            self.probe.d.next.valid = !self.exhausted.q.val();
        }
        if self.begins.val() || sweeping {
            self.origin.d.next = place;
            self.outcome.d.next.found = false;
            self.probe.d.next = Probe { valid: !sweeping, age: 0.into() };
        }
        self.result.next = outcome;
    }
}
