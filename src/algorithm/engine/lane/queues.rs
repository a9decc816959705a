use crate::Build;
use crate::algorithm::engine::isa::THREADS;
use crate::algorithm::engine::types::{Delivery, Pair};
use crate::hdl::*;

record! {
    /// The oldest event of a thread.
    pub struct Place {
        valid: bool,
        id: U<3>,
        slot: U<4>,
    }
}

logic_block! {
    /// Up to 15 events for each thread. A handler reads its event where it lies.
    pub struct Queues(build: Build, lane: usize) {
        pub clock: Signal<In, Clock>,
        /// Must last for 8 clocks.
        pub clear: Signal<In, bool>,
        pub delivery: Signal<In, Delivery>,
        /// By thread. It comes late, so there is room for one more.
        pub full: Signal<Out, U<8>>,
        /// Stage 2: a handler has ended.
        pub done: Signal<In, Place>,
        /// Stage 3: the thread whose turn it is, valid if it has an event.
        pub offer: Signal<Out, Place>,
        /// Stage 4, as are the next two.
        pub reader: Signal<In, U<3>>,
        pub field: Signal<In, U<3>>,
        pub slot: Signal<Out, U<4>>,
        /// Stage 7.
        pub pair: Signal<Out, Pair>,
        pub busy: Signal<Out, bool>,
        events: Ram<Pair> = Ram::new(9),
        heads: LutRam<U<4>> = LutRam::new(3),
        tails: LutRam<U<4>> = LutRam::new(3),
        levels: Vec<DFF<U<4>>> = several(THREADS),
        filled: DFF<U<8>>,
        nearly_full: DFF<U<8>>,
        turn: DFF<U<3>>,
        arriving: DFF<Delivery>,
        address: DFF<U<9>>,
        fetched: DFF<Pair>,
        id: Signal<Local, U<3>>,
        up: Signal<Local, bool>,
        down: Signal<Local, bool>,
        any: Signal<Local, U<8>>,
        many: Signal<Local, U<8>>,
        ids: Vec<Constant<U<3>>> = (0..THREADS).map(constant).collect(),
        lane: Constant<U<6>> = constant(lane),
        lane_mask: Constant<U<6>> = constant(build.engine_lanes() - 1),
        lane_bits: Constant<U<2>> = constant(build.engine_lanes().ilog2() as usize),
    }
}

impl Logic for Queues {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, filled, nearly_full, turn, arriving, address, fetched);
        clock!(self, clock, events, heads, tails);
        self.arriving.d.next = self.delivery.val();
        self.arriving.d.next.valid = self.delivery.val().valid
            && (self.delivery.val().thread & self.lane_mask.val()) == self.lane.val();
        self.arriving.d.next.commits = self.delivery.val().commits
            && (self.delivery.val().thread & self.lane_mask.val()) == self.lane.val();
        self.id.next = (self.arriving.q.val().thread >> self.lane_bits.val()).get_bits::<3>(0);
        self.tails.read_address.next = self.id.val().get_bits::<24>(0);
        self.events.write_enable.next = self.arriving.q.val().valid;
        self.events.write_address.next = (self.id.val().get_bits::<24>(0) << 6)
            | (self.tails.read_data.val().get_bits::<24>(0) << 2)
            | self.arriving.q.val().number.get_bits::<24>(0);
        self.events.write_data.next = self.arriving.q.val().pair;

        self.tails.write_enable.next = self.arriving.q.val().commits || self.clear.val();
        self.tails.write_address.next = self.id.val().get_bits::<24>(0);
        self.tails.write_data.next = self.tails.read_data.val() + 1;
        self.heads.write_enable.next = self.done.val().valid || self.clear.val();
        self.heads.write_address.next = self.done.val().id.get_bits::<24>(0);
        self.heads.write_data.next = self.done.val().slot + 1;
        if self.clear.val() {
            self.tails.write_address.next = self.turn.q.val().get_bits::<24>(0);
            self.tails.write_data.next = 0.into();
            self.heads.write_address.next = self.turn.q.val().get_bits::<24>(0);
            self.heads.write_data.next = 0.into();
        }

        self.any.next = self.filled.q.val();
        self.many.next = 0.into();
        for i in 0..self.levels.len() {
            self.levels[i].clock.next = self.clock.val();
            self.levels[i].d.next = self.levels[i].q.val();
            self.up.next = self.arriving.q.val().commits && self.id.val() == self.ids[i].val();
            self.down.next = self.done.val().valid && self.done.val().id == self.ids[i].val();
            if self.clear.val() {
                self.levels[i].d.next = 0.into();
                self.any.next = self.any.val().replace_bit(i, false);
            } else if self.up.val() && !self.down.val() {
                self.levels[i].d.next = self.levels[i].q.val() + 1;
                self.any.next = self.any.val().replace_bit(i, true);
            } else if self.down.val() && !self.up.val() {
                self.levels[i].d.next = self.levels[i].q.val() - 1;
                self.any.next = self.any.val().replace_bit(i, self.levels[i].q.val().get_bits::<3>(1).any());
            }
            self.many.next = self.many.val().replace_bit(i, self.levels[i].q.val().get_bits::<3>(1).all());
        }
        self.filled.d.next = self.any.val();
        self.nearly_full.d.next = self.many.val();
        self.full.next = self.nearly_full.q.val();
        self.busy.next = self.filled.q.val().any();

        // The turn rests only while no thread runs, so a running thread always meets its own.
        if self.filled.q.val().any() || self.clear.val() {
            self.turn.d.next = self.turn.q.val() + 1;
        }
        self.offer.next.valid = (self.filled.q.val() >> self.turn.q.val()).get_bit(0);
        self.offer.next.id = self.turn.q.val();
        self.offer.next.slot = 0.into();

        self.heads.read_address.next = self.reader.val().get_bits::<24>(0);
        self.slot.next = self.heads.read_data.val();
        self.address.d.next = (self.reader.val().get_bits::<9>(0) << 6)
            | (self.heads.read_data.val().get_bits::<9>(0) << 2)
            | self.field.val().get_bits::<9>(1);
        self.events.read_enable.next = true;
        self.events.read_address.next = self.address.q.val().get_bits::<24>(0);
        self.fetched.d.next = self.events.read_data.val();
        self.pair.next = self.fetched.q.val();
    }
}
