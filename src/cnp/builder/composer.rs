//! Composes a QP's CNP from the set-up registers.

use super::layout::{self, FRAME_WORDS, LOCAL_IP, LOCAL_MAC, Slot, Source};
use super::{Composed, Halfword};
use crate::common::{XorMatrix, crc};
use crate::hdl::*;
use crate::parser::Layout;
use crate::ports::{Event, Response};
use crate::registers::{QP_INNER_TAG, Setup};

const INNER_TAG: u64 = QP_INNER_TAG.offset as u64 / 4;
const LAST_SLOT: u64 = 63;
const FRAME_HALFWORDS: u64 = 4 * FRAME_WORDS as u64;
/// The clocks of each pass. The second has to fill the shortest frame with zeros.
const MEASURE_CLOCKS: u64 = 64;
const WRITE_CLOCKS: u64 = 80;
/// The clocks from a slot's number to its register's value.
const FETCH_CLOCKS: usize = 3;
/// The first halfword of a MAC address has its group bit here (IEEE 802).
const MAC_GROUP_BIT: usize = 8;
/// The first bits of a multicast address (RFC 1112, RFC 4291).
const IPV4_MULTICAST: u64 = 0xE;
const IPV6_MULTICAST: u64 = 0xFF;

codes! {
    enum State {
        Idle,
        /// The first pass: it works out the checksum and the ICRC.
        Measure,
        AwaitRoom,
        Write,
    }
}

record! {
    /// What the checksum and the ICRC do with a halfword.
    struct Sums {
        covered: bool,
        variant: U<4>,
        summed: bool,
    }
}

logic_block! {
    /// Goes through the frame twice, a halfword a clock: 146 clocks from `start` to `done`, and the wait for
    /// `room`. Reset abandons the frame.
    pub struct Composer() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Holds still from `start` to `done`.
        pub setup: Signal<In, Setup>,
        pub start: Signal<In, bool>,
        /// The word address of a set-up register, and its value two clocks later.
        pub register: Signal<Out, U<8>>,
        pub register_value: Signal<In, U<32>>,
        pub halfword: Signal<Out, Halfword>,
        pub composed: Signal<Out, Composed>,
        /// Valid for the last 32 clocks of the first pass: this QP's row is about to be overwritten.
        pub replacing: Signal<Out, Event>,
        /// A pulse after the first pass. The second waits for `room`, and is left out if that is refused.
        pub measured: Signal<Out, bool>,
        pub room: Signal<In, Response>,
        pub done: Signal<Out, Response>,
        sources: Rom<Source> = { let table = layout::table(); Rom::new(6, |slot| table[slot as usize].0) },
        slots: Rom<Slot> = { let table = layout::table(); Rom::new(6, |slot| table[slot as usize].1) },
        /// The CRC register in the low half of its operand, and a halfword above it.
        crc_step: XorMatrix =
            XorMatrix::new(&|operand| crc::advance(operand as u32, ((operand >> 32) as u16).to_be_bytes())),
        state: DFF<State>,
        position: DFF<U<7>>,
        /// The slot whose register arrives in the next clock.
        fetching: DFF<U<6>>,
        /// Bit n: a pass was under way n + 1 clocks ago.
        running: DFF<U<FETCH_CLOCKS>>,
        layout: DFF<Layout>,
        count: DFF<U<6>>,
        picked: DFF<Halfword>,
        sums: DFF<Sums>,
        invariant: DFF<U<16>>,
        covered: DFF<bool>,
        crc: DFF<U<32>>,
        /// A one's complement sum, with its carry not yet added in.
        checksum: DFF<U<17>>,
        previous_all_ones: DFF<bool>,
        muted: DFF<bool>,
        is_measured: DFF<bool>,
        answer: DFF<Response>,
        value: Signal<Local, U<16>>,
        icrc: Signal<Local, U<32>>,
        ones: Signal<Local, U<16>>,
    }
}

impl Logic for Composer {
    #[hdl_gen]
    fn update(&mut self) {
        let setup = self.setup.val();
        let position = self.position.q.val();
        let measuring = self.state.q.val() == State::Measure;
        let writing = self.state.q.val() == State::Write;
        self.is_measured.d.next = false;
        self.answer.d.next = Response::default();
        self.position.d.next = if measuring || writing { position + 1 } else { 0.into() };
        match self.state.q.val() {
            State::Idle => {
                if self.start.val() {
                    self.state.d.next = State::Measure;
                }
            }
            State::Measure => {
                if position == MEASURE_CLOCKS - 1 {
                    self.is_measured.d.next = true;
                    self.state.d.next = State::AwaitRoom;
                }
            }
            State::AwaitRoom => {
                if self.room.val().valid && self.room.val().refused {
                    self.answer.d.next = self.room.val();
                    self.state.d.next = State::Idle;
                } else if self.room.val().valid {
                    self.state.d.next = State::Write;
                }
            }
            State::Write => {
                if position == WRITE_CLOCKS - 1 {
                    self.answer.d.next.valid = true;
                    self.state.d.next = State::Idle;
                }
            }
        }
        if self.clear.val() {
            self.state.d.next = State::Idle;
        }
        self.measured.next = self.is_measured.q.val();
        self.done.next = self.answer.q.val();
        self.replacing.next = Event { valid: measuring && position.get_bit(5), qp: setup.qp_number };

        let has_outer_tag = setup.qp_outer_tag.get_bit(31);
        let has_inner_tag = setup.qp_inner_tag.get_bit(31);
        self.layout.d.next = Layout {
            ipv6: setup.qp_ipv6.any(),
            tagged: has_outer_tag || has_inner_tag,
            double_tagged: has_outer_tag && has_inner_tag,
        };
        let layout = self.layout.q.val();

        // Fetch the slot's register.
        self.sources.read_address.next = position.get_bits::<24>(0);
        let source = self.sources.read_data.val();
        self.register.next =
            if source.first_tag && !has_outer_tag { INNER_TAG.into() } else { source.register };
        let running = self.running.q.val();
        self.running.d.next = if measuring || writing { (running << 1) | 1 } else { 0.into() };
        if !running.get_bit(FETCH_CLOCKS - 2) {
            self.fetching.d.next = 0.into();
        } else if self.fetching.q.val() != LAST_SLOT {
            self.fetching.d.next = self.fetching.q.val() + 1;
        }
        self.slots.read_address.next = self.fetching.q.val().get_bits::<24>(0);

        // Fill the slot in. The ICRC goes on the wire inverted, least significant byte first.
        self.icrc.next = 0.into();
        for byte in 0..4 {
            self.icrc.next =
                (self.icrc.val() << 8) | (!self.crc.q.val().get_bits::<8>(8 * byte)).get_bits::<32>(0);
        }
        let slot = self.slots.read_data.val();
        let register = self.register_value.val();
        let picked = self.picked.q.val();
        self.value.next = slot.fixed;
        if slot.high {
            self.value.next = self.value.val() | register.get_bits::<16>(16);
        }
        if slot.low {
            self.value.next = self.value.val() | register.get_bits::<16>(0);
        }
        if slot.byte_at_4 {
            self.value.next = self.value.val() | (register.get_bits::<8>(0).get_bits::<16>(0) << 4);
        }
        if slot.byte_at_8 {
            self.value.next = self.value.val() | (register.get_bits::<16>(0) << 8);
        }
        if slot.previous_at_8 {
            self.value.next = self.value.val() | (picked.value << 8);
        }
        if slot.checksum {
            self.value.next = self.value.val() | !self.checksum.q.val().get_bits::<16>(0);
        }
        if slot.icrc_first {
            self.value.next = self.value.val() | self.icrc.val().get_bits::<16>(16);
        }
        if slot.icrc_last {
            self.value.next = self.value.val() | self.icrc.val().get_bits::<16>(0);
        }
        if slot.tci && setup.cnp_priority_mode.any() {
            self.value.next = (setup.cnp_priority.get_bits::<16>(0) << 13) | (self.value.val() & 0x1FFF);
        }
        let present = (slot.in_ipv4 && !layout.ipv6)
            || (slot.in_ipv6 && layout.ipv6)
            || (slot.in_tagged && layout.tagged)
            || (slot.in_double_tagged && layout.double_tagged);
        let absent = !present && (slot.in_ipv6 || slot.in_tagged || slot.in_double_tagged);
        let first_pass = measuring && running.get_bit(FETCH_CLOCKS - 1);
        let second_pass = writing && running.get_bit(FETCH_CLOCKS - 1);
        let is_field = slot.always_field || (slot.is_field && present);
        let in_frame = second_pass && present && self.count.q.val() != FRAME_HALFWORDS;
        self.picked.d.next = Halfword {
            value: if absent { 0.into() } else { self.value.val() },
            in_frame,
            number: self.count.q.val(),
            previews_field: first_pass && is_field,
            stores_field: second_pass && is_field,
            field: slot.field,
        };
        self.count.d.next = self.count.q.val() + in_frame;
        self.sums.d.next = Sums {
            covered: first_pass && present && slot.covered,
            variant: slot.variant,
            summed: first_pass && present && slot.summed,
        };
        self.halfword.next = picked;

        // Add it to the ICRC and the checksum.
        let sums = self.sums.q.val();
        self.ones.next = 0.into();
        for bit in 0..16 {
            self.ones.next = self.ones.val().replace_bit(bit, sums.variant.get_bit(bit / 4));
        }
        self.invariant.d.next = picked.value | self.ones.val();
        self.covered.d.next = sums.covered;
        self.crc_step.operand.next =
            (self.invariant.q.val().get_bits::<64>(0) << 32) | self.crc.q.val().get_bits::<64>(0);
        if self.covered.q.val() {
            self.crc.d.next = self.crc_step.result.val();
        }
        // A one below the addend brings the last carry in.
        let addend: U<18> = if sums.summed { picked.value.get_bits::<18>(0) << 1 } else { 0.into() };
        let checksum = self.checksum.q.val();
        self.checksum.d.next = (((checksum.get_bits::<16>(0).get_bits::<18>(0) << 1) | checksum.get_bit(16))
            + (addend | 1))
            .get_bits::<17>(1);

        self.previous_all_ones.d.next = picked.value.all();
        let group_mac = picked.field == LOCAL_MAC as u64 && picked.value.get_bit(MAC_GROUP_BIT);
        let multicast = if layout.ipv6 {
            picked.value.get_bits::<8>(8) == IPV6_MULTICAST
        } else {
            picked.value.get_bits::<4>(12) == IPV4_MULTICAST
        };
        let broadcast =
            picked.field == LOCAL_IP as u64 + 1 && self.previous_all_ones.q.val() && picked.value.all();
        if picked.previews_field && (group_mac || broadcast || (picked.field == LOCAL_IP as u64 && multicast))
        {
            self.muted.d.next = true;
        }
        self.composed.next =
            Composed { qp: setup.qp_number, layout, muted: self.muted.q.val(), icrc: self.icrc.val() };

        if self.start.val() {
            self.crc.d.next = (crc::seed() as u64).into();
            self.checksum.d.next = 0.into();
            self.count.d.next = 0.into();
            self.muted.d.next = false;
        }
    }
}
