use crate::hdl::*;

record! {
    pub struct Bid {
        /// The lowest wins: from the top, a bit that bars the path, 5 of cost, and 3 that break a tie.
        rank: U<9>,
        path: U<3>,
    }
}

logic_block! {
    /// The bid of the lowest rank among 8, by a knockout. Latency 3 clocks.
    pub struct Cheapest() {
        pub clock: Signal<In, Clock>,
        pub bids: [Signal<In, Bid>; 8],
        pub best: Signal<Out, Bid>,
        /// The winners of the first round, of the second, and of the final.
        winners: [DFF<Bid>; 7],
        first: Signal<Local, Bid>,
        second: Signal<Local, Bid>,
    }
}

impl Logic for Cheapest {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..7 {
            self.winners[i].clock.next = self.clock.val();
        }
        for i in 0..4 {
            self.first.next = self.bids[2 * i].val();
            self.second.next = self.bids[2 * i + 1].val();
            self.winners[i].d.next = self.first.val();
            if self.second.val().rank < self.first.val().rank {
                self.winners[i].d.next = self.second.val();
            }
        }
        for i in 0..3 {
            self.first.next = self.winners[2 * i].q.val();
            self.second.next = self.winners[2 * i + 1].q.val();
            self.winners[i + 4].d.next = self.first.val();
            if self.second.val().rank < self.first.val().rank {
                self.winners[i + 4].d.next = self.second.val();
            }
        }
        self.best.next = self.winners[6].q.val();
    }
}
