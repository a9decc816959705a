use super::layout::{self, Slot};
use crate::hdl::*;
use crate::registers::Write;

record! {
    /// Two bytes of a CNP, the first in the high bits.
    pub struct Halfword {
        value: U<16>,
        /// This frame has the slot.
        present: bool,
        slot: Slot,
    }
}

logic_block! {
    /// Fills in one slot of the CNP's layout from the set-up registers. Latency 5 clocks.
    ///
    /// It keeps its own copy of the registers in RAM, which takes the place of a wide multiplexer.
    pub struct Halfwords() {
        pub clock: Signal<In, Clock>,
        pub write: Signal<In, Write>,
        pub ipv6: Signal<In, bool>,
        pub outer_tag: Signal<In, bool>,
        pub inner_tag: Signal<In, bool>,
        /// Read 4 clocks after the slot, as is `icrc`.
        pub checksum: Signal<In, U<16>>,
        /// Its first byte in the high bits.
        pub icrc: Signal<In, U<32>>,
        pub slot: Signal<In, U<6>>,
        pub halfword: Signal<Out, Halfword>,
        layout: Rom<Slot> = Rom::new(6, layout::slot),
        registers: Ram<U<32>> = Ram::new(7),
        addressed: DFF<Slot>,
        fetching: DFF<Slot>,
        fetched: DFF<Slot>,
        word: DFF<U<32>>,
        picked: DFF<Halfword>,
        value: Signal<Local, U<16>>,
        choice: Signal<Local, Slot>,
    }
}

impl Logic for Halfwords {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, addressed, fetching, fetched, word, picked);
        clock!(self, clock, layout, registers);
        self.registers.write_enable.next = self.write.val().valid && !self.write.val().offset.get_bit(9);
        self.registers.write_address.next = self.write.val().offset.get_bits::<24>(2);
        self.registers.write_data.next = self.write.val().data;

        self.layout.read_address.next = self.slot.val().get_bits::<24>(0);
        self.addressed.d.next = self.layout.read_data.val();
        self.registers.read_enable.next = true;
        self.registers.read_address.next = self.addressed.q.val().register.get_bits::<24>(0);
        self.fetching.d.next = self.addressed.q.val();
        self.fetched.d.next = self.fetching.q.val();
        self.word.d.next = self.registers.read_data.val();

        self.choice.next = self.fetched.q.val();
        self.value.next = self.choice.val().fixed;
        if self.choice.val().high {
            self.value.next = self.value.val() | self.word.q.val().get_bits::<16>(16);
        }
        if self.choice.val().low {
            self.value.next = self.value.val() | self.word.q.val().get_bits::<16>(0);
        }
        if self.choice.val().byte_at_4 {
            self.value.next = self.value.val() | (self.word.q.val().get_bits::<8>(0).get_bits::<16>(0) << 4);
        }
        if self.choice.val().byte_at_8 {
            self.value.next = self.value.val() | (self.word.q.val().get_bits::<16>(0) << 8);
        }
        if self.choice.val().checksum {
            self.value.next = self.value.val() | self.checksum.val();
        }
        if self.choice.val().icrc_first {
            self.value.next = self.value.val() | self.icrc.val().get_bits::<16>(16);
        }
        if self.choice.val().icrc_last {
            self.value.next = self.value.val() | self.icrc.val().get_bits::<16>(0);
        }
        self.picked.d.next.value = self.value.val();
        self.picked.d.next.slot = self.choice.val();
        self.picked.d.next.present = (self.choice.val().in_ipv4 && !self.ipv6.val())
            || (self.choice.val().in_ipv6 && self.ipv6.val())
            || (self.choice.val().in_outer_tag && self.outer_tag.val())
            || (self.choice.val().in_inner_tag && self.inner_tag.val());
        self.halfword.next = self.picked.q.val();
    }
}
