//! The counters of the register table.

use super::{ALL_COUNTERS, CounterPulses, PulseBits, Register, of};
use crate::Build;
use crate::hdl::*;

const NUMBER_BITS: usize = 6;
/// Room for the low bits of a counter.
const LOW_BITS: usize = 7;

record! {
    /// A counter, by its place in [`present`], with its value.
    pub struct Count {
        number: U<NUMBER_BITS>,
        total: U<32>,
    }
}

/// The counters that this build has.
pub fn present(build: Build) -> Vec<Register> {
    of(build).filter(|register| ALL_COUNTERS.contains(register)).collect()
}

/// For each of those, its bit of `PulseBits`.
fn pulse_bits(build: Build) -> Vec<usize> {
    present(build)
        .iter()
        .filter_map(|counter| ALL_COUNTERS.iter().rev().position(|other| other == counter))
        .collect()
}

/// A counter goes up by at most 2 to this power between two of its turns.
fn number_bits(build: Build) -> usize {
    present(build).len().next_power_of_two().ilog2() as usize
}

logic_block! {
    /// Up to 64 counters of 32 bits that may all count on every clock. They wrap.
    ///
    /// Only the low bits of each are in logic. The counters take turns, one a clock, to carry those into RAM
    /// and to show their totals.
    pub struct Counters(build: Build) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// Zeroes every counter, if it lasts from `rst` for 4 clocks more than there are counters.
        pub clear: Signal<In, bool>,
        pub pulses: Signal<In, CounterPulses>,
        pub shown: Signal<Out, Count>,
        bits: PulseBits = PulseBits::new(),
        registered: Vec<DFF<bool>> = several(present(build).len()),
        low: Vec<DFF<U<LOW_BITS>>> = several(present(build).len()),
        totals: LutRam<U<32>> = LutRam::new(number_bits(build)),
        number: DFF<U<NUMBER_BITS>>,
        fetched: DFF<Count>,
        sample: DFF<U<LOW_BITS>>,
        summed: DFF<Count>,
        picked: Signal<Local, U<LOW_BITS>>,
        _pulse_bits: Vec<usize> = pulse_bits(build),
        _last: u64 = present(build).len() as u64 - 1,
        _top_bit: usize = number_bits(build),
        _low_bits: u64 = number_bits(build) as u64 + 1,
        _low_mask: u64 = (2 << number_bits(build)) - 1,
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.bits: pulses);
        let number = self.number.q.val();
        self.number.d.next = if self.rst.val() || number == self._last { 0.into() } else { number + 1 };
        self.picked.next = 0.into();
        for counter in 0..self.low.len() {
            let low = self.low[counter].q.val() & self._low_mask;
            self.registered[counter].d.next = self.bits.bits.val().get_bit(self._pulse_bits[counter]);
            if self.clear.val() {
                self.low[counter].d.next = 0.into();
            } else if self.registered[counter].q.val() {
                self.low[counter].d.next = low + 1;
            }
            let shown: U<LOW_BITS> = if number == counter as u64 { low } else { 0.into() };
            self.picked.next = self.picked.val() | shown;
        }
        self.totals.read_address.next = number.get_bits::<24>(0);
        self.fetched.d.next = Count { number, total: self.totals.read_data.val() };
        self.sample.d.next = self.picked.val();

        // The low bits have gone at most half of their way round, so their top bit shows a carry.
        let fetched = self.fetched.q.val();
        let sample = self.sample.q.val();
        let carry = fetched.total.get_bit(self._top_bit) && !sample.get_bit(self._top_bit);
        let total =
            (((fetched.total >> self._low_bits) + carry) << self._low_bits) | sample.get_bits::<32>(0);
        self.summed.d.next =
            Count { number: fetched.number, total: if self.clear.val() { 0.into() } else { total } };
        self.totals.write_enable.next = true;
        self.totals.write_address.next = self.summed.q.val().number.get_bits::<24>(0);
        self.totals.write_data.next = self.summed.q.val().total;
        self.shown.next = self.summed.q.val();
    }
}
