use crate::hdl::*;

record! {
    pub struct Candidate {
        /// The lowest wins: from the top, a bit that bars the path, 5 of cost, and 3 that break a tie.
        rank: U<9>,
        path: U<3>,
    }
}

logic_block! {
    /// The candidate of the lowest rank among 8, by a knockout. Latency 3 clocks.
    pub struct Cheapest() {
        pub clock: Signal<In, Clock>,
        pub ranked: [Signal<In, Candidate>; 8],
        pub best: Signal<Out, Candidate>,
        /// The winners of the first round, of the second, and of the final.
        winners: [DFF<Candidate>; 7],
    }
}

impl Logic for Cheapest {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..4 {
            let first = self.ranked[2 * i].val();
            let second = self.ranked[2 * i + 1].val();
            self.winners[i].d.next = if second.rank < first.rank { second } else { first };
        }
        for i in 0..3 {
            let first = self.winners[2 * i].q.val();
            let second = self.winners[2 * i + 1].q.val();
            self.winners[i + 4].d.next = if second.rank < first.rank { second } else { first };
        }
        self.best.next = self.winners[6].q.val();
    }
}
