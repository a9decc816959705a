use super::types::{Number, Path, Spread, SpreadWrite};
use crate::hdl::*;
use crate::ports::Event;
use crate::wire::types::Spray;

record! {
    /// What a request leaves with.
    pub struct Deal {
        offers: bool,
        is_numbered: bool,
        /// 0 unless it is numbered.
        number: Number,
        is_sprayed: bool,
        /// The bits of its source port to invert.
        path_flips: Path,
    }

    struct Turn {
        has_begun: bool,
        number: Number,
        /// The path of the request before.
        path: Path,
    }
}

logic_block! {
    /// Gives each request its number, and the next of its QP's paths.
    ///
    /// The first that is numbered keeps the stack's port. So it arrives behind the requests without a number, and those
    /// with one wait for it. The ports name the stages of a pipeline that moves with `advance`. The sweep clears it.
    pub struct Dealer(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub advance: Signal<In, bool>,
        pub write: Signal<In, SpreadWrite>,
        /// Stage 1: a frame's first beat.
        pub begins: Signal<In, bool>,
        pub spray: Signal<In, Spray>,
        /// Stage 3. It holds until the next frame's.
        pub deal: Signal<Out, Deal>,
        spreads: LutRam<Spread> = LutRam::new(rows.ilog2() as usize),
        turns: LutRam<Turn> = LutRam::new(rows.ilog2() as usize),
        /// Stage 2.
        is_first: DFF<bool>,
        request: DFF<Spray>,
        spread: DFF<Spread>,
        /// Stage 3.
        dealt: DFF<Deal>,
        path: Signal<Local, Path>,
    }
}

impl Logic for Dealer {
    #[hdl_gen]
    fn update(&mut self) {
        let sweep = self.sweep.val();
        let advance = self.advance.val();
        let write = self.write.val();
        self.spreads.write_enable.next = write.valid;
        self.spreads.write_address.next = write.row.get_bits::<24>(0);
        self.spreads.write_data.next = write.spread;
        self.spreads.read_address.next = self.spray.val().row.get_bits::<24>(0);
        if advance {
            self.is_first.d.next = self.begins.val();
            self.request.d.next = self.spray.val();
            self.spread.d.next = self.spreads.read_data.val();
        }

        let request = self.request.q.val();
        let spread = self.spread.q.val();
        let turn = self.turns.read_data.val();
        self.turns.read_address.next = request.row.get_bits::<24>(0);
        self.path.next = 0.into();
        for step in 0..8 {
            if spread.paths.get_bit(7 - step) {
                self.path.next = ((7 - step) as u64).into();
            }
        }
        for step in 0..7 {
            if spread.paths.get_bit(7 - step) && turn.path < (7 - step) as u64 {
                self.path.next = ((7 - step) as u64).into();
            }
        }
        let is_numbered = request.valid && spread.numbers;
        let is_sprayed = is_numbered && turn.has_begun && spread.paths.any();
        self.turns.write_enable.next = advance && self.is_first.q.val() && request.valid;
        self.turns.write_address.next = request.row.get_bits::<24>(0);
        self.turns.write_data.next = Turn {
            has_begun: spread.numbers,
            number: if spread.numbers { turn.number + 1 } else { 0.into() },
            path: self.path.val(),
        };
        if advance && self.is_first.q.val() {
            self.dealt.d.next = Deal {
                offers: request.valid,
                is_numbered,
                number: if is_numbered { turn.number } else { 0.into() },
                is_sprayed,
                path_flips: if is_sprayed { self.path.val() ^ request.port_bits } else { 0.into() },
            };
        }
        self.deal.next = self.dealt.q.val();

        // A sweep brings `spreads` its writes through the port, and makes this stage write a row that has no numbers.
        if sweep.valid {
            self.is_first.d.next = true;
            self.request.d.next = Spray { valid: true, row: sweep.qp.get_bits::<10>(0), ..Spray::default() };
            self.spread.d.next = Spread::default();
        }
    }
}
