use crate::hdl::*;
use crate::wire::flags::{FlagVector, WORD_ROWS};
use crate::wire::types::{Flag, InlineRow, RowHit};

/// The rows that one priority encoder looks at.
const GROUP_ROWS: usize = 8;
const WORD_GROUPS: usize = WORD_ROWS / GROUP_ROWS;

record! {
    /// The lowest bit that is set, if any.
    struct Lowest {
        valid: bool,
        place: U<3>,
    }
}

logic_block! {
    /// Picks, in turn, the QPs that have a frame waiting and may send. Each gets one frame a round.
    ///
    /// `offer` follows its inputs after 4 clocks, so its user has to check that the queue has a frame. A new round begins
    /// 6 clocks after the last pick of the old one.
    pub struct Scheduler(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub queued: Signal<In, Flag>,
        pub paced: Signal<In, Flag>,
        pub may_send: Vec<Signal<In, U<WORD_ROWS>>> = several(rows.div_ceil(WORD_ROWS)),
        pub offer: Signal<Out, RowHit>,
        /// A pulse that ends the row's turn.
        pub picked: Signal<In, RowHit>,
        /// A QP that is not paced has frames waiting. Latency 3 clocks.
        pub draining: Signal<Out, bool>,
        has_frames: FlagVector = FlagVector::new(rows),
        is_paced: FlagVector = FlagVector::new(rows),
        /// The rows that have yet to have their turn in this round.
        round: Vec<DFF<U<GROUP_ROWS>>> = several(rows.div_ceil(GROUP_ROWS)),
        lowest: Vec<DFF<Lowest>> = several(rows.div_ceil(GROUP_ROWS)),
        offered: DFF<RowHit>,
        group_drains: Vec<DFF<bool>> = several(rows.div_ceil(GROUP_ROWS)),
        drains: DFF<bool>,
        any_drains: Signal<Local, bool>,
        _groups: usize = rows.div_ceil(GROUP_ROWS),
    }
}

impl Logic for Scheduler {
    #[hdl_gen]
    fn update(&mut self) {
        self.has_frames.write.next = self.queued.val();
        self.is_paced.write.next = self.paced.val();
        let picked = self.picked.val();
        let picked_bit = U::<GROUP_ROWS>::from(picked.valid) << picked.row.get_bits::<3>(0);
        self.offered.d.next = RowHit::default();
        self.any_drains.next = false;
        for index in 0..self._groups {
            let group = self._groups - 1 - index;
            let word = group / WORD_GROUPS;
            let offset = GROUP_ROWS * (group % WORD_GROUPS);
            let has_frames = self.has_frames.words[word].val().get_bits::<GROUP_ROWS>(offset);
            let eligible = has_frames & self.may_send[word].val().get_bits::<GROUP_ROWS>(offset);
            let round = self.round[group].q.val();
            let ended: U<GROUP_ROWS> =
                if picked.row.get_bits::<7>(3) == group as u64 { picked_bit } else { 0.into() };
            let begins = !self.offered.q.val().valid || self.clear.val();
            self.round[group].d.next = if begins { eligible } else { round & eligible & !ended };

            self.lowest[group].d.next = Lowest { valid: round.any(), place: 0.into() };
            for bit in 0..GROUP_ROWS {
                if round.get_bit(GROUP_ROWS - 1 - bit) {
                    self.lowest[group].d.next.place = ((GROUP_ROWS - 1 - bit) as u64).into();
                }
            }
            let lowest = self.lowest[group].q.val();
            if lowest.valid {
                let row = InlineRow::from((GROUP_ROWS * group) as u64) | lowest.place.get_bits::<10>(0);
                self.offered.d.next = RowHit { valid: true, row };
            }

            self.group_drains[group].d.next =
                (has_frames & !self.is_paced.words[word].val().get_bits::<GROUP_ROWS>(offset)).any();
            self.any_drains.next = self.any_drains.val() || self.group_drains[group].q.val();
        }
        self.offer.next = self.offered.q.val();
        self.drains.d.next = self.any_drains.val();
        self.draining.next = self.drains.q.val();
    }
}
