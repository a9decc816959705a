//! The windows in which a QP gets no further CNP.

use super::capacity::{max_windows, window_bits};
use crate::Build;
use crate::common::{Fifo, Level, SmallFifo};
use crate::hdl::*;
use crate::ports::{Due, Event};
use crate::types::{Qpn, Time};

record! {
    /// A window whose CNP has yet to leave.
    struct Issued {
        doublings: U<2>,
        qp: Qpn,
    }

    struct Window {
        start_ns: Time,
        doublings: U<2>,
        /// It comes last, so that the bits above the build's count of QPs take no RAM.
        qp: Qpn,
    }
}

logic_block! {
    /// The open CNP windows, in the order in which they began. Reset forgets them.
    ///
    /// A window begins when its CNP has left, so a stalled port cannot bring two CNPs of a QP
    /// closer together. Windows end in order, at most one in 5 clocks.
    pub struct Windows(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub window_ns: Signal<In, U<24>>,
        pub now_ns: Signal<In, Time>,
        /// A CNP is issued. At most 16 may have yet to leave.
        pub issued: Signal<In, Event>,
        /// With `issued`: how often its window is doubled.
        pub doublings: Signal<In, U<2>>,
        /// The oldest of those has left, at least a clock after it was issued.
        pub done: Signal<In, bool>,
        /// No further CNP may be begun.
        pub almost_full: Signal<Out, bool>,
        /// The oldest window is over. It shows for one more clock after `end_taken`.
        pub ended: Signal<Out, Event>,
        pub end_taken: Signal<In, bool>,
        /// When the oldest window ends.
        pub due: Signal<Out, Due>,
        leaving: SmallFifo<Issued> = SmallFifo::new(),
        open: Fifo<Window> = Fifo::new(window_bits(build)),
        pop: DFF<bool>,
        /// The windows in both queues.
        count: Level = Level::new(window_bits(build)),
        is_almost_full: DFF<bool>,
        length_ns: DFF<U<27>>,
        end_ns: DFF<Time>,
        /// Whether each of the two above belongs to the oldest window.
        known: DFF<U<2>>,
        over: DFF<bool>,
        _qp_mask: u64 = build.qps() as u64 - 1,
        /// Ones above zeros, so a count has reached it when it has all of those ones.
        _max_windows: u64 = max_windows(build) as u64,
    }
}

impl Logic for Windows {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.leaving, self.open, self.count: clear);
        self.leaving.push.next = self.issued.val().valid;
        self.leaving.tail.next =
            Issued { doublings: self.doublings.val(), qp: self.issued.val().qp & self._qp_mask };
        self.leaving.pop.next = self.done.val();
        let left = self.leaving.head.val();
        self.open.push.next = self.done.val();
        self.open.tail.next =
            Window { start_ns: self.now_ns.val(), doublings: left.doublings, qp: left.qp & self._qp_mask };
        self.open.pop.next = self.pop.q.val();
        self.pop.d.next = self.end_taken.val();

        self.count.up.next = self.issued.val().valid;
        self.count.down.next = self.pop.q.val();
        self.is_almost_full.d.next = (self.count.level.val() & self._max_windows) == self._max_windows;
        self.almost_full.next = self.is_almost_full.q.val();

        let oldest = self.open.head.val();
        let end_known = self.known.q.val().get_bit(1);
        self.length_ns.d.next = self.window_ns.val().get_bits::<27>(0) << oldest.doublings;
        self.end_ns.d.next = oldest.start_ns + self.length_ns.q.val().get_bits::<32>(0);
        self.known.d.next = (self.known.q.val() << 1) | self.open.not_empty.val();
        self.over.d.next = end_known && !(self.now_ns.val() - self.end_ns.q.val()).get_bit(31);
        if self.pop.q.val() || self.clear.val() {
            self.known.d.next = 0.into();
            self.over.d.next = false;
        }
        self.ended.next = Event { valid: self.over.q.val(), qp: oldest.qp & self._qp_mask };
        self.due.next = Due { valid: end_known, ns: self.end_ns.q.val() };
    }
}
