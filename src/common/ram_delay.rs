use crate::hdl::*;

logic_block! {
    /// Gives a value back 3 to 17 clocks later. It is a ring in distributed RAM, so it takes one register a bit
    /// where [`Delay`](super::Delay) takes one for each clock.
    ///
    /// `late` is undefined for values that entered before the end of `clear`. Send valid bits another way.
    pub struct RamDelay<T>(clocks: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub early: Signal<In, T>,
        pub late: Signal<Out, T>,
        ram: LutRam<T> = LutRam::new((clocks - 1).next_power_of_two().ilog2() as usize),
        /// Holds the oldest value, and takes the newest.
        slot: DFF<U<4>>,
        oldest: DFF<T>,
        _last_slot: u64 = clocks as u64 - 2,
    }
}

impl<T: Synth> Logic for RamDelay<T> {
    #[hdl_gen]
    fn update(&mut self) {
        let slot = self.slot.q.val();
        self.slot.d.next = if self.clear.val() || slot == self._last_slot { 0.into() } else { slot + 1 };
        self.ram.write_enable.next = true;
        self.ram.write_address.next = slot.get_bits::<24>(0);
        self.ram.write_data.next = self.early.val();
        self.ram.read_address.next = slot.get_bits::<24>(0);
        self.oldest.d.next = self.ram.read_data.val();
        self.late.next = self.oldest.q.val();
    }
}
