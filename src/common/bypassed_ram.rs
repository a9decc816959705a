use crate::hdl::*;
use crate::ports::Event;

logic_block! {
    /// Block RAM whose read may meet a write of the same word, and then gives the new one. A read takes 2 clocks.
    /// One read and one write a clock. It has no reset.
    pub struct BypassedRam<T>(address_bits: usize) {
        pub clock: Signal<In, Clock>,
        pub store: Signal<In, Event>,
        pub stored: Signal<In, T>,
        pub load: Signal<In, U<24>>,
        pub loaded: Signal<Out, T>,
        ram: Ram<T> = Ram::new(address_bits),
        met: DFF<bool>,
        newest: DFF<T>,
        fetched: DFF<T>,
        mask: Constant<U<24>> = constant((1 << address_bits) - 1),
    }
}

impl<T: Synth> Logic for BypassedRam<T> {
    #[hdl_gen]
    fn update(&mut self) {
        self.ram.write_enable.next = self.store.val().valid;
        self.ram.write_address.next = self.store.val().qp;
        self.ram.write_data.next = self.stored.val();
        self.ram.read_enable.next = true;
        self.ram.read_address.next = self.load.val();
        self.met.d.next =
            self.store.val().valid && !((self.store.val().qp ^ self.load.val()) & self.mask.val()).any();
        self.newest.d.next = self.stored.val();
        self.fetched.d.next = self.ram.read_data.val();
        if self.met.q.val() {
            self.fetched.d.next = self.newest.q.val();
        }
        self.loaded.next = self.fetched.q.val();
    }
}
