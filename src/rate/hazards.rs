use super::types::Request;
use crate::Build;
use crate::hdl::*;
use crate::ports::Event;

logic_block! {
    /// Keeps each row to one pass at a time, without ever stalling the pipeline.
    ///
    /// A request *leads* a pass unless a pass of its row began in the 12 clocks before it.
    /// Otherwise it leaves its work in the inbox and comes round again as a retry, unless another
    /// request for the row follows within 12 clocks. So a stream for one QP, or for several in
    /// turn, costs no extra slots.
    pub struct Hazards(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Clock 2.
        pub request: Signal<In, Request>,
        /// Clock 5.
        pub leads: Signal<Out, bool>,
        /// Clock 14: the pass has left work undone.
        pub again: Signal<In, bool>,
        /// Clock 18.
        pub retry: Signal<Out, Event>,
        /// Clocks 3 to 18.
        rows: [DFF<U<24>>; 16],
        /// Clocks 3 and 4: there is a request, and it may not be forgotten.
        asked: DFF<U<2>>,
        binding: DFF<U<2>>,
        /// Clocks 4 and 5. Bit i: the request i + 1 clocks ahead has the same row.
        same: DFF<U<12>>,
        supersedes: DFF<U<12>>,
        /// From clock 5 on.
        leaders: DFF<U<12>>,
        unfinished: DFF<U<13>>,
        superseded: DFF<U<13>>,
        retrying: DFF<bool>,
        matches: Signal<Local, U<12>>,
        blocked: Signal<Local, bool>,
        row_mask: Constant<U<24>> = constant(build.rows() - 1),
    }
}

impl Logic for Hazards {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, asked, binding, same, supersedes, leaders, unfinished, superseded, retrying);
        self.rows[0].clock.next = self.clock.val();
        self.rows[0].d.next = self.request.val().qp & self.row_mask.val();
        for i in 0..15 {
            self.rows[i + 1].clock.next = self.clock.val();
            self.rows[i + 1].d.next = self.rows[i].q.val();
        }
        self.matches.next = 0.into();
        for i in 0..12 {
            self.matches.next =
                self.matches.val().replace_bit(i, self.rows[i + 1].q.val() == self.rows[0].q.val());
        }
        self.same.d.next = self.matches.val();
        self.asked.d.next =
            (self.asked.q.val() << 1) | (self.request.val().valid && !self.request.val().clear);
        // The alarm repeats a wake-up for as long as it is due, so one that collides is dropped.
        self.binding.d.next = (self.binding.q.val() << 1)
            | (self.request.val().valid && !self.request.val().clear && !self.request.val().wake);

        self.blocked.next = (self.same.q.val() & self.leaders.q.val()).any();
        self.leaders.d.next =
            (self.leaders.q.val() << 1) | (self.asked.q.val().get_bit(1) && !self.blocked.val());
        self.unfinished.d.next = ((self.unfinished.q.val() << 1)
            | (self.binding.q.val().get_bit(1) && self.blocked.val()))
        .replace_bit(10, self.unfinished.q.val().get_bit(9) || self.again.val());
        self.leads.next = self.leaders.q.val().get_bit(0);

        self.supersedes.d.next = 0.into();
        if self.binding.q.val().get_bit(1) {
            self.supersedes.d.next = self.same.q.val();
        }
        self.superseded.d.next =
            (self.superseded.q.val() | (self.supersedes.q.val().get_bits::<13>(0) << 1)) << 1;
        self.retrying.d.next = self.unfinished.q.val().get_bit(12)
            && !self.superseded.q.val().get_bit(12)
            && !self.supersedes.q.val().get_bit(11)
            && !self.clear.val();
        self.retry.next.valid = self.retrying.q.val();
        self.retry.next.qp = self.rows[15].q.val();
    }
}
