use super::types::{Head, Op, Opcode, Outcome};
use crate::common::{BypassedRam, Delay};
use crate::hdl::*;
use crate::multipath::TrackerSizes;
use crate::multipath::sizes::bits;
use crate::ports::Event;

logic_block! {
    /// The PSN that each QP is to release next.
    ///
    /// A head that is read lacks the advances of the 6 ops ahead, at most one each. So the exact low 3 bits
    /// are enough to make the exact head from it, before and after the op's own advance.
    ///
    /// Latency 2 clocks from `entering` to `stale`, one op a clock. `Close` is what resets a QP.
    pub struct Heads(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub entering: Signal<In, Op>,
        /// For the op that is locating.
        pub stale: Signal<Out, Head>,
        pub updating: Signal<In, Op>,
        pub outcome: Signal<In, Outcome>,
        /// The head that the updating op met.
        pub exact_psn: Signal<Out, U<24>>,
        ram: BypassedRam<Head> = BypassedRam::new(bits(sizes.qps)),
        carried: Delay<U<24>> = Delay::new(3),
        old: DFF<U<24>>,
        /// The first PSN of the next eight.
        beyond: DFF<U<24>>,
        writing: DFF<Event>,
        moved: DFF<Head>,
        low_after: Signal<Local, U<3>>,
    }
}

impl Logic for Heads {
    #[hdl_gen]
    fn update(&mut self) {
        self.ram.load.next = self.entering.val().qp;
        self.stale.next = self.ram.loaded.val();
        self.carried.early.next = self.ram.loaded.val().psn;
        self.old.d.next = self.carried.late.val();
        self.beyond.d.next = (self.carried.late.val().get_bits::<21>(3) + 1).get_bits::<24>(0) << 3;

        self.exact_psn.next = (self.old.q.val() & 0xFF_FFF8) | self.outcome.val().low.get_bits::<24>(0);
        if self.outcome.val().low < self.old.q.val().get_bits::<3>(0) {
            self.exact_psn.next = self.beyond.q.val() | self.outcome.val().low.get_bits::<24>(0);
        }

        self.low_after.next = self.outcome.val().low + 1;
        self.moved.d.next.is_open = self.updating.val().opcode != Opcode::Close;
        if self.updating.val().opcode == Opcode::Start {
            self.moved.d.next.psn = self.updating.val().psn;
        } else if self.low_after.val() < self.old.q.val().get_bits::<3>(0) {
            self.moved.d.next.psn = self.beyond.q.val() | self.low_after.val().get_bits::<24>(0);
        } else {
            self.moved.d.next.psn = (self.old.q.val() & 0xFF_FFF8) | self.low_after.val().get_bits::<24>(0);
        }
        self.writing.d.next.qp = self.updating.val().qp;
        self.writing.d.next.valid = self.outcome.val().advances
            || self.updating.val().opcode == Opcode::Start
            || self.updating.val().opcode == Opcode::Close;
        self.ram.store.next = self.writing.q.val();
        self.ram.stored.next = self.moved.q.val();
    }
}
