use super::cheapest::{Candidate, Cheapest};
use super::spread::Spread;
use crate::hdl::*;
use crate::multipath::ports::{News, Request, Rules};

logic_block! {
    /// Decides which paths a QP uses after a piece of news.
    ///
    /// The outputs hold 5 clocks after `history` has settled, if the other inputs settled 2 clocks before it.
    pub struct Policy(spreads: bool) {
        pub clock: Signal<In, Clock>,
        pub rules: Signal<In, Rules>,
        pub request: Signal<In, Request>,
        pub in_use: Signal<In, U<8>>,
        pub receiver_congested: Signal<In, bool>,
        pub detours: Signal<In, U<8>>,
        pub history: Signal<In, U<32>>,
        pub paths: Signal<Out, U<8>>,
        pub path: Signal<Out, U<3>>,
        /// For the history, a clock after `in_use`.
        pub probed: Signal<Out, U<8>>,
        spread: Optional<Spread> = Optional::when(spreads, Spread::new),
        /// The bits of a path's number.
        path_mask: DFF<U<3>>,
        candidates: DFF<U<8>>,
        detoured: DFF<U<8>>,
        used: DFF<U<8>>,
        used_count: DFF<U<4>>,
        ranked: [DFF<Candidate>; 8],
        cheapest: Cheapest = Cheapest::new(),
        heard_cost: DFF<U<5>>,
        /// A path is chosen only if it costs less.
        bound: DFF<U<6>>,
        leaves: DFF<bool>,
        /// The paths that stay beside a chosen one.
        kept: DFF<U<8>>,
        new_paths: DFF<U<8>>,
        new_path: DFF<U<3>>,
        number: Signal<Local, U<3>>,
        cost: Signal<Local, U<5>>,
        barred: Signal<Local, bool>,
        turn: Signal<Local, U<3>>,
        candidate: Signal<Local, Candidate>,
        count: Signal<Local, U<4>>,
        one: Constant<U<8>> = constant(1),
        ones: Constant<U<3>> = constant(7),
    }
}

impl Logic for Policy {
    #[hdl_gen]
    fn update(&mut self) {
        self.path_mask.d.next = !(self.ones.val() << self.rules.val().lmc);
        self.detoured.d.next = self.detours.val();
        self.used.d.next = self.in_use.val();
        // Congestion at the receiver must not spread, so it bars the next search for another path too.
        self.candidates.d.next = 0.into();
        if self.request.val().news == News::Open || self.spread.is_present() {
            self.candidates.d.next = 0xFF.into();
        } else if self.request.val().news == News::Receiver {
            self.candidates.d.next = self.used.q.val();
        } else if self.request.val().news == News::Path
            && !self.receiver_congested.val()
            && self.used.q.val().get_bit(self.request.val().path.index())
        {
            self.candidates.d.next = !self.used.q.val();
        }

        self.number.next = 0.into();
        self.count.next = 0.into();
        for i in 0..8 {
            self.cost.next = self.history.val().get_bits::<4>(4 * i).get_bits::<5>(0);
            if self.detoured.q.val().get_bit(i) {
                self.cost.next = self.cost.val() + self.rules.val().detour_weight.get_bits::<5>(0);
            }
            self.barred.next =
                !self.candidates.q.val().get_bit(i) || (self.number.val() & !self.path_mask.q.val()).any();
            self.turn.next = (self.number.val() - self.request.val().salt) & self.path_mask.q.val();
            self.candidate.next.path = self.number.val();
            self.candidate.next.rank = (self.cost.val().get_bits::<9>(0) << 3)
                .replace_bit(8, self.barred.val())
                | self.turn.val().get_bits::<9>(0);
            self.ranked[i].d.next = self.candidate.val();

            self.candidate.next = self.ranked[i].q.val();
            self.cheapest.ranked[i].next = self.candidate.val();
            self.spread.ranked[i].next = self.candidate.val();
            if self.request.val().path == self.number.val() {
                self.heard_cost.d.next = self.candidate.val().rank.get_bits::<5>(3);
            }
            self.count.next = self.count.val() + self.used.q.val().get_bit(i);
            self.number.next = self.number.val() + 1;
        }
        self.used_count.d.next = self.count.val();

        self.leaves.d.next = self.used_count.q.val() >= self.rules.val().most
            || self.heard_cost.q.val() > self.rules.val().limit;
        self.bound.d.next = 32.into();
        self.kept.d.next = 0.into();
        if self.request.val().news == News::Path {
            self.bound.d.next = self.heard_cost.q.val().get_bits::<6>(0);
            self.kept.d.next = self.used.q.val();
            if self.leaves.q.val() {
                self.kept.d.next = self.used.q.val() & !(self.one.val() << self.request.val().path);
            }
        }

        self.new_paths.d.next = self.used.q.val();
        self.new_path.d.next = self.request.val().path;
        if self.cheapest.best.val().rank.get_bits::<6>(3) < self.bound.q.val() {
            self.new_paths.d.next = self.kept.q.val() | (self.one.val() << self.cheapest.best.val().path);
            self.new_path.d.next = self.cheapest.best.val().path;
        }
        connect!(self => self.spread: rules, request, in_use);
        connect!(self.cheapest => self.spread: best);
        connect!(self.spread => self: probed);
        if self.spread.is_present() {
            let opens = self.request.val().news == News::Open;
            self.new_paths.d.next = self.spread.paths.val();
            self.new_path.d.next =
                if opens { self.cheapest.best.val().path } else { self.request.val().path };
        }
        self.paths.next = self.new_paths.q.val();
        self.path.next = self.new_path.q.val();
    }
}
