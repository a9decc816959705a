use crate::hdl::*;
use crate::multipath::MIN_PERIOD_SHIFT;
use crate::types::Time;
use crate::wire::types::{InlineRow, RowHit};

/// Counts pairs of the meter's periods, and wraps.
type Epoch = U<2>;

logic_block! {
    /// Finds the QPs that have sent no request for two to four of the meter's periods, so that they stop counting as flows.
    /// The ends of messages cannot tell that: a busy QP may send messages of one packet, and a last packet can overtake.
    ///
    /// It looks at one row a clock, and names an idle one again and again. `clear` has to last a clock for each row.
    pub struct IdleRows(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        pub period_shift: Signal<In, U<5>>,
        pub heard: Signal<In, RowHit>,
        /// A pulse. It is out of date if `heard` is valid on the same clock.
        pub idle: Signal<Out, RowHit>,
        last_heard: LutRam<Epoch> = LutRam::new(rows.ilog2() as usize),
        /// The time in pairs of the shortest period, and the doublings from that to the period.
        ticks: DFF<U<8>>,
        doublings: DFF<U<3>>,
        epoch: DFF<Epoch>,
        row: DFF<InlineRow>,
        found: DFF<RowHit>,
        _row_mask: u64 = rows as u64 - 1,
    }
}

impl Logic for IdleRows {
    #[hdl_gen]
    fn update(&mut self) {
        let clear = self.clear.val();
        let heard = self.heard.val();
        let row = self.row.q.val();
        let epoch = self.epoch.q.val();
        self.ticks.d.next = self.now_ns.val().get_bits::<8>(MIN_PERIOD_SHIFT as usize + 1);
        self.doublings.d.next = (self.period_shift.val() - MIN_PERIOD_SHIFT).get_bits::<3>(0);
        self.epoch.d.next = (self.ticks.q.val() >> self.doublings.q.val()).get_bits::<2>(0);
        self.last_heard.write_enable.next = clear || heard.valid;
        self.last_heard.write_address.next =
            if clear { row.get_bits::<24>(0) } else { heard.row.get_bits::<24>(0) };
        self.last_heard.write_data.next = if clear { 0.into() } else { epoch };
        self.last_heard.read_address.next = row.get_bits::<24>(0);
        let is_idle = (epoch - self.last_heard.read_data.val()).get_bit(1);
        self.found.d.next = RowHit { valid: is_idle && !heard.valid && !clear && !self.rst.val(), row };
        self.row.d.next = if self.rst.val() { 0.into() } else { (row + 1) & self._row_mask };
        self.idle.next = self.found.q.val();
    }
}
