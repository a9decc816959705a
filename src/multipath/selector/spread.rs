use super::cheapest::Candidate;
use crate::hdl::*;
use crate::multipath::ports::{News, Request, Rules};

logic_block! {
    /// The rule of a selector that spreads: a QP uses every path that costs at most `limit` more than the cheapest.
    ///
    /// No verdict comes of a path that is out of use. So each piece of news names one path by its salt, and if that is out
    /// of use it is *probed*: its history falls by 1.
    pub struct Spread() {
        pub clock: Signal<In, Clock>,
        pub rules: Signal<In, Rules>,
        pub request: Signal<In, Request>,
        pub in_use: Signal<In, U<8>>,
        /// A clock after those.
        pub probed: Signal<Out, U<8>>,
        /// A clock or more before `best`.
        pub ranked: [Signal<In, Candidate>; 8],
        pub best: Signal<In, Candidate>,
        /// It follows `best` within the clock.
        pub paths: Signal<Out, U<8>>,
        probe: DFF<U<8>>,
        /// Each path's cost less the limit, or 0. One that is barred has the top bit set.
        excess: [DFF<U<6>>; 8],
        near: Signal<Local, U<8>>,
    }
}

impl Logic for Spread {
    #[hdl_gen]
    fn update(&mut self) {
        let rules = self.rules.val();
        let named = self.request.val().salt & !(U::<3>::from(U::<3>::MAX) << rules.lmc);
        let unused: U<8> = if self.request.val().news == News::Open { 0.into() } else { !self.in_use.val() };
        self.probe.d.next = (U::<8>::from(1u64) << named) & unused;
        self.probed.next = self.probe.q.val();

        self.near.next = 0.into();
        for path in 0..8 {
            let rank = self.ranked[path].val().rank;
            let cost = rank.get_bits::<5>(3);
            let excess: U<5> = if cost > rules.limit { cost - rules.limit } else { 0.into() };
            self.excess[path].d.next = excess.get_bits::<6>(0).replace_bit(5, rank.get_bit(8));
            let is_near = self.excess[path].q.val() <= self.best.val().rank.get_bits::<6>(3);
            self.near.next = self.near.val().replace_bit(path, is_near);
        }
        self.paths.next = self.near.val();
    }
}
