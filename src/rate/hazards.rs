use crate::hdl::*;
use crate::qp::port::{Request, RowRef};
use crate::types::Row;

logic_block! {
    /// Keeps each row to one pass at a time, without ever stalling the pipeline.
    ///
    /// A pass reads its context at clock 2 and writes it at clock 14. So a request begins a pass unless one of
    /// its row began in the 12 clocks before it. Otherwise its event stays in the coalescer, and the row
    /// comes round again as a retry, unless another request for it follows within 12 clocks. A stream for
    /// one QP, or for several in turn, therefore costs no extra slots.
    ///
    /// Ports name their clock in the pass. The flags below are shift registers, with a bit for each clock.
    pub struct Hazards() {
        pub clock: Signal<In, Clock>,
        /// Suppresses retries. 18 clocks of it empty the block.
        pub clear: Signal<In, bool>,
        /// Clock 2.
        pub request: Signal<In, Request>,
        /// Clock 3: a request for this row is dropped, unless it is a swap.
        pub locked: Signal<In, RowRef>,
        /// Clock 5.
        pub begins_pass: Signal<Out, bool>,
        /// Clock 14: the pass has left work undone.
        pub again: Signal<In, bool>,
        /// Clock 18.
        pub retry: Signal<Out, RowRef>,
        /// Clocks 3 to 18.
        rows: [DFF<Row>; 16],
        /// Clocks 3 and 4: there is a request; and it is no wake-up, so it is retried if it is blocked.
        requested: DFF<U<2>>,
        must_pass: DFF<U<2>>,
        is_swap: DFF<bool>,
        /// Clock 4. Bit i: the request i + 1 clocks ahead has the same row.
        same_row: DFF<U<12>>,
        /// Clock 5: the same, if this request takes over their need for a retry.
        supersedes: DFF<U<12>>,
        /// From clock 5 on: the request began a pass; it needs a retry; a later request has taken that over.
        passing: DFF<U<12>>,
        unfinished: DFF<U<13>>,
        superseded: DFF<U<13>>,
        retrying: DFF<bool>,
        matches: Signal<Local, U<12>>,
        dropped: Signal<Local, bool>,
        blocked: Signal<Local, bool>,
    }
}

impl Logic for Hazards {
    #[hdl_gen]
    fn update(&mut self) {
        self.rows[0].d.next = self.request.val().row;
        for i in 0..15 {
            self.rows[i + 1].d.next = self.rows[i].q.val();
        }
        self.matches.next = 0.into();
        for i in 0..12 {
            self.matches.next =
                self.matches.val().replace_bit(i, self.rows[i + 1].q.val() == self.rows[0].q.val());
        }
        self.same_row.d.next = self.matches.val();
        self.is_swap.d.next = self.request.val().swap;
        self.dropped.next =
            self.locked.val().valid && self.locked.val().row == self.rows[0].q.val() && !self.is_swap.q.val();
        self.requested.d.next = self
            .requested
            .q
            .val()
            .replace_bit(1, self.requested.q.val().get_bit(0) && !self.dropped.val())
            .replace_bit(0, self.request.val().valid && !self.request.val().clear);
        self.must_pass.d.next = self
            .must_pass
            .q
            .val()
            .replace_bit(1, self.must_pass.q.val().get_bit(0) && !self.dropped.val())
            .replace_bit(
                0,
                self.request.val().valid && !self.request.val().clear && !self.request.val().wake,
            );

        self.blocked.next = (self.same_row.q.val() & self.passing.q.val()).any();
        self.passing.d.next =
            (self.passing.q.val() << 1) | (self.requested.q.val().get_bit(1) && !self.blocked.val());
        // Bit 9 is at clock 14, where `again` joins.
        self.unfinished.d.next = ((self.unfinished.q.val() << 1)
            | (self.must_pass.q.val().get_bit(1) && self.blocked.val()))
        .replace_bit(10, self.unfinished.q.val().get_bit(9) || self.again.val());
        self.begins_pass.next = self.passing.q.val().get_bit(0);

        self.supersedes.d.next = 0.into();
        if self.must_pass.q.val().get_bit(1) {
            self.supersedes.d.next = self.same_row.q.val();
        }
        self.superseded.d.next =
            (self.superseded.q.val() | (self.supersedes.q.val().get_bits::<13>(0) << 1)) << 1;
        self.retrying.d.next = self.unfinished.q.val().get_bit(12)
            && !self.superseded.q.val().get_bit(12)
            && !self.supersedes.q.val().get_bit(11)
            && !self.clear.val();
        self.retry.next.valid = self.retrying.q.val();
        self.retry.next.row = self.rows[15].q.val();
    }
}
