use crate::Build;
use crate::common::{Delay, RamDelay};
use crate::constants::SHORT_WAIT_NS;
use crate::hdl::*;
use crate::qp::port::RowRef;
use crate::types::{Row, Time};

/// The ring has two more places than this, in `checked` and `returned`.
const DELAY_CLOCKS: usize = 14;
/// Enough to compare times that are within twice `SHORT_WAIT_NS` of each other.
const TIME_BITS: usize = SHORT_WAIT_NS.ilog2() as usize + 2;

record! {
    struct Wait {
        row: Row,
        ns: U<TIME_BITS>,
    }

    struct Place {
        valid: bool,
        wait: Wait,
    }
}

logic_block! {
    /// Watches up to 16 waits that are shorter than `SHORT_WAIT_NS`, and wakes each row once, within 19 clocks of
    /// its deadline if the wake-ups are taken.
    ///
    /// The waits circle in a ring. A new one takes the next free place, and is lost if another comes first; the
    /// scanner then finds its row. 17 clocks of `clear` empty the block.
    pub struct ShortWaits(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        pub add: Signal<In, RowRef>,
        pub deadline_ns: Signal<In, Time>,
        /// Offered until `wake_taken`.
        pub wake: Signal<Out, RowRef>,
        pub wake_taken: Signal<In, bool>,
        entering: DFF<Place>,
        waits: RamDelay<Wait> = RamDelay::new(DELAY_CLOCKS),
        valids: Delay<bool> = Delay::new(DELAY_CLOCKS),
        checked: DFF<Place>,
        is_due: DFF<bool>,
        returned: DFF<Place>,
        offered: DFF<RowRef>,
        _row_mask: u64 = build.rows() as u64 - 1,
    }
}

impl Logic for ShortWaits {
    #[hdl_gen]
    fn update(&mut self) {
        let oldest = self.waits.late.val();
        self.checked.d.next.valid = self.valids.late.val();
        self.checked.d.next.wait = Wait { row: oldest.row & self._row_mask, ns: oldest.ns };
        self.is_due.d.next = self.valids.late.val()
            && !(self.now_ns.val().get_bits::<TIME_BITS>(0) - oldest.ns).get_bit(TIME_BITS - 1);

        let checked = self.checked.q.val();
        let may_leave = !self.offered.q.val().valid;
        self.returned.d.next = checked;
        if may_leave {
            self.offered.d.next = RowRef { valid: self.is_due.q.val(), row: checked.wait.row };
            self.returned.d.next.valid = checked.valid && !self.is_due.q.val();
        } else if self.wake_taken.val() {
            self.offered.d.next.valid = false;
        }
        self.wake.next = self.offered.q.val();

        let returned = self.returned.q.val();
        let place = if returned.valid { returned } else { self.entering.q.val() };
        self.waits.clear.next = self.clear.val();
        self.waits.early.next = place.wait;
        self.valids.early.next = place.valid && !self.clear.val();
        if !returned.valid {
            self.entering.d.next.valid = false;
        }
        if self.add.val().valid {
            self.entering.d.next.valid = true;
            self.entering.d.next.wait = Wait {
                row: self.add.val().row & self._row_mask,
                ns: self.deadline_ns.val().get_bits::<TIME_BITS>(0),
            };
        }
        if self.clear.val() {
            self.entering.d.next.valid = false;
            self.offered.d.next.valid = false;
        }
    }
}
