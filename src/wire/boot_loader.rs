use crate::hdl::*;
use crate::ports::Load;

/// A program has this many address bits.
const ADDRESS_BITS: usize = 9;

fn rom(words: &[(usize, u64)]) -> Rom<Load> {
    Rom::new(ADDRESS_BITS, |place| {
        let load = |&(address, word): &(usize, u64)| Load {
            valid: true,
            address: U::wrapping(address as u64),
            word: U::wrapping(word),
        };
        words.get(place as usize).map(load).unwrap_or_default()
    })
}

logic_block! {
    /// Loads the program that the core was exported with, as program 1. That takes 514 clocks after each reset.
    pub struct BootLoader(words: &[(usize, u64)]) {
        pub clock: Signal<In, Clock>,
        /// Low from reset until the engine takes words.
        pub open: Signal<In, bool>,
        pub load: Signal<Out, Load>,
        pub busy: Signal<Out, bool>,
        words: Rom<Load> = rom(words),
        /// Stops when its top bit is set.
        place: DFF<U<10>>,
        fetching: DFF<bool>,
        fetched: DFF<Load>,
        loading: DFF<bool>,
    }
}

impl Logic for BootLoader {
    #[hdl_gen]
    fn update(&mut self) {
        let place = self.place.q.val();
        let has_more = !place.get_bit(ADDRESS_BITS);
        self.place.d.next = if self.open.val() { place + has_more } else { 0.into() };
        self.words.read_address.next = place.get_bits::<24>(0);
        self.fetching.d.next = self.open.val() && has_more;
        self.fetched.d.next = self.words.read_data.val();
        self.loading.d.next = self.fetching.q.val();
        self.load.next =
            Load { valid: self.loading.q.val() && self.fetched.q.val().valid, ..self.fetched.q.val() };
        self.busy.next = has_more || self.fetching.q.val() || self.loading.q.val();
    }
}
