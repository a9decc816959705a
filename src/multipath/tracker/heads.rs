use super::types::{Head, Op, Outcome, Work};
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
    pub struct Heads(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub entering: Signal<In, Op>,
        /// For the op that is locating.
        pub stale: Signal<Out, Head>,
        pub settling: Signal<In, Op>,
        pub outcome: Signal<In, Outcome>,
        /// The head that the settling op met.
        pub exact_psn: Signal<Out, U<24>>,
        ram: BypassedRam<Head> = BypassedRam::new(bits(sizes.qps)),
        carried: Delay<U<24>> = Delay::new(3),
        old: DFF<U<24>>,
        /// The first PSN of the next eight.
        beyond: DFF<U<24>>,
        filing: DFF<Event>,
        moved: DFF<Head>,
        low_after: Signal<Local, U<3>>,
    }
}

impl Logic for Heads {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, old, beyond, filing, moved);
        clock!(self, clock, ram, carried);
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
        self.moved.d.next.is_open = self.settling.val().work != Work::Forget;
        if self.settling.val().work == Work::Start {
            self.moved.d.next.psn = self.settling.val().psn;
        } else if self.low_after.val() < self.old.q.val().get_bits::<3>(0) {
            self.moved.d.next.psn = self.beyond.q.val() | self.low_after.val().get_bits::<24>(0);
        } else {
            self.moved.d.next.psn = (self.old.q.val() & 0xFF_FFF8) | self.low_after.val().get_bits::<24>(0);
        }
        self.filing.d.next.qp = self.settling.val().qp;
        self.filing.d.next.valid = self.outcome.val().advances
            || self.settling.val().work == Work::Start
            || self.settling.val().work == Work::Forget;
        self.ram.store.next = self.filing.q.val();
        self.ram.stored.next = self.moved.q.val();
    }
}
