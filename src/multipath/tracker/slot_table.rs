use super::types::{Op, Outcome};
use crate::common::Delay;
use crate::hdl::*;
use crate::multipath::TrackerSizes;
use crate::multipath::sizes::bits;

/// The deepest that a block RAM goes. Its output is too late for a multiplexer, so deeper tables have banks.
const RAM_ADDRESS_BITS: usize = 14;
const MOST_BANK_BITS: usize = 2;

fn bank_bits(sizes: TrackerSizes) -> usize {
    bits(sizes.qps * sizes.window).saturating_sub(RAM_ADDRESS_BITS).min(MOST_BANK_BITS)
}

fn address_bits(sizes: TrackerSizes) -> usize {
    bits(sizes.qps * sizes.window) - bank_bits(sizes)
}

logic_block! {
    /// The slot of each stored packet, by its QP and its place in the window.
    ///
    /// Latency 4 clocks. An op never stores at its own head, so a read that counts meets no write.
    pub struct SlotTable(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub updating: Signal<In, Op>,
        pub outcome: Signal<In, Outcome>,
        pub head_psn: Signal<In, U<24>>,
        /// The head's slot.
        pub slot: Signal<Out, U<16>>,
        stores: DFF<U<4>>,
        store_at: DFF<U<24>>,
        stored: DFF<U<16>>,
        load_at: DFF<U<24>>,
        banks: Vec<Ram<U<16>>> = (0..1 << bank_bits(sizes)).map(|_| Ram::new(address_bits(sizes))).collect(),
        fetched: Vec<DFF<U<16>>> = several(1 << bank_bits(sizes)),
        wanted: Delay<U<4>> = Delay::new(2),
        loaded: DFF<U<16>>,
        place: Signal<Local, U<24>>,
        one: Constant<U<4>> = constant(1),
        window_bits: Constant<U<4>> = constant(sizes.window_bits()),
        bank_shift: Constant<U<5>> = constant(address_bits(sizes)),
        place_mask: Constant<U<24>> = constant(sizes.window - 1),
        slot_mask: Constant<U<16>> = constant(sizes.slot_mask()),
    }
}

impl Logic for SlotTable {
    #[hdl_gen]
    fn update(&mut self) {
        self.place.next = (self.updating.val().qp << self.window_bits.val())
            | (self.updating.val().psn & self.place_mask.val());
        self.store_at.d.next = self.place.val();
        self.stored.d.next = self.outcome.val().slot & self.slot_mask.val();
        self.stores.d.next = 0.into();
        if self.outcome.val().stores {
            self.stores.d.next =
                self.one.val() << (self.place.val() >> self.bank_shift.val()).get_bits::<2>(0);
        }
        self.load_at.d.next = (self.updating.val().qp << self.window_bits.val())
            | (self.head_psn.val() & self.place_mask.val());
        self.wanted.early.next =
            self.one.val() << (self.load_at.q.val() >> self.bank_shift.val()).get_bits::<2>(0);

        self.loaded.d.next = 0.into();
        for i in 0..self.banks.len() {
            self.banks[i].write_enable.next = self.stores.q.val().get_bit(i);
            self.banks[i].write_address.next = self.store_at.q.val();
            self.banks[i].write_data.next = self.stored.q.val();
            self.banks[i].read_enable.next = true;
            self.banks[i].read_address.next = self.load_at.q.val();
            self.fetched[i].d.next = self.banks[i].read_data.val() & self.slot_mask.val();
            if self.wanted.late.val().get_bit(i) {
                self.loaded.d.next = self.fetched[i].q.val();
            }
        }
        self.slot.next = self.loaded.q.val();
    }
}
