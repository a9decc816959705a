use crate::hdl::*;
use crate::wire::types::Lane;

/// The block RAMs of a deeper bank lie too far apart to be chosen among in the clock in which they are read.
const BANK_BITS: usize = 12;

logic_block! {
    /// One lane of the ring, in banks that each have an output register.
    ///
    /// A word shows 2 clocks after its address, behind a multiplexer. It needs no reset.
    pub struct LaneRam(address_bits: usize) {
        pub clock: Signal<In, Clock>,
        pub write_enable: Signal<In, bool>,
        pub write_address: Signal<In, U<24>>,
        pub write_data: Signal<In, Lane>,
        pub read_address: Signal<In, U<24>>,
        pub read_data: Signal<Out, Lane>,
        banks: Vec<Ram<Lane>> = (0..bank_count(address_bits)).map(|_| Ram::new(address_bits.min(BANK_BITS))).collect(),
        words: Vec<DFF<Lane>> = several(bank_count(address_bits)),
        reading: DFF<U<5>>,
        shown: DFF<U<5>>,
        _bank_mask: u64 = bank_count(address_bits) as u64 - 1,
    }
}

fn bank_count(address_bits: usize) -> usize {
    1 << address_bits.saturating_sub(BANK_BITS)
}

impl Logic for LaneRam {
    #[hdl_gen]
    fn update(&mut self) {
        let written = self.write_address.val().get_bits::<5>(BANK_BITS) & self._bank_mask;
        self.reading.d.next = self.read_address.val().get_bits::<5>(BANK_BITS) & self._bank_mask;
        self.shown.d.next = self.reading.q.val();
        self.read_data.next = self.words[0].q.val();
        for bank in 0..self.banks.len() {
            self.banks[bank].write_enable.next = self.write_enable.val() && written == bank as u64;
            self.banks[bank].write_address.next = self.write_address.val();
            self.banks[bank].write_data.next = self.write_data.val();
            self.banks[bank].read_enable.next = true;
            self.banks[bank].read_address.next = self.read_address.val();
            self.words[bank].d.next = self.banks[bank].read_data.val();
            if self.shown.q.val() == bank as u64 {
                self.read_data.next = self.words[bank].q.val();
            }
        }
    }
}
