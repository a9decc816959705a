//! CNPs stored as the fields that differ between QPs, and rebuilt beat by beat.

use super::layout::*;
use super::{CnpBeat, Composed, Halfword, Request};
use crate::hdl::*;

// The high byte of `PEER_QP_HIGH` holds these.
const IPV6_BIT: usize = 8;
const TAGGED_BIT: usize = 9;
const DOUBLE_TAGGED_BIT: usize = 10;
const MUTED_BIT: usize = 11;
const UNTAGGED_HALFWORDS: usize = LAST_HALFWORD_IPV6 as usize + 1;
/// The MAC addresses and both tags.
const PREFIX_HALFWORDS: usize = MAC_HALFWORDS + 4;
/// A tag is one 32-bit word, and moves the rest of the frame by as much.
const MAX_TAGS: usize = 2;

record! {
    /// 18 bits, the width of a block RAM.
    struct Stored {
        field: U<16>,
        /// Field n carries bits 2n and 2n + 1 of the ICRC.
        icrc: U<2>,
    }
}

logic_block! {
    /// Holds each QP's own fields, and takes its local address from a store beside it.
    ///
    /// A frame's first beat shows 1 clock after its request is valid, and frames go back to back. Reset drops
    /// the frame that is leaving, and keeps those that are stored.
    ///
    /// A beat is a window on the frame as it would be without tags, rotated by the tags' length.
    pub struct PackedFrames(row_bits: usize, lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub halfword: Signal<In, Halfword>,
        pub composed: Signal<In, Composed>,
        pub request: Signal<In, Request>,
        pub taken: Signal<Out, bool>,
        /// From the next clock on, `local` has to show the address of `request.row`.
        pub load: Signal<Out, bool>,
        pub local: [Signal<In, U<16>>; LOCAL_FIELDS],
        pub beat: Signal<Out, CnpBeat>,
        pub data: Vec<Signal<Out, U<64>>> = several(lanes),
        pub ready: Signal<In, bool>,
        rams: Vec<Ram<Stored>> = (0..PEER_FIELDS).map(|_| Ram::new(row_bits)).collect(),
        peer: [DFF<Stored>; PEER_FIELDS],
        valid: DFF<bool>,
        discard: DFF<bool>,
        last: DFF<bool>,
        /// Of the beat after this one.
        number: DFF<U<4>>,
        /// The number of the beat again, one-hot, for the first three.
        early_beat: DFF<U<3>>,
        /// After the first beat, bit n + `MAX_TAGS`: the beat holds 32-bit word n of the untagged frame.
        window: DFF<U<64>>,
        variables: Vec<Signal<Local, U<16>>> = several(VARIABLES),
        icrc: Signal<Local, U<32>>,
        untagged: Vec<Signal<Local, U<16>>> = several(4 * lanes),
        rebuilt: Vec<Signal<Local, U<16>>> = several(4 * lanes),
        _per_beat: usize = 4 * lanes,
        _per_beat_bits: u64 = (4 * lanes).ilog2().into(),
        _words_per_beat: u64 = 2 * lanes as u64,
        _first_window: u64 = (1 << (2 * lanes)) - 1,
        _one_beat: bool = lanes >= FRAME_WORDS,
        _fixed_in_ipv4: Vec<u64> = template(false).0,
        _fixed_in_ipv6: Vec<u64> = template(true).0,
        _variable_in_ipv4: Vec<usize> = template(false).1,
        _variable_in_ipv6: Vec<usize> = template(true).1,
    }
}

impl Logic for PackedFrames {
    #[hdl_gen]
    fn update(&mut self) {
        let halfword = self.halfword.val();
        let composed = self.composed.val();
        let request = self.request.val();
        let load = !self.valid.q.val() || (self.last.q.val() && self.ready.val());
        self.load.next = load;
        self.taken.next = load && request.valid;
        self.icrc.next = 0.into();
        for field in 0..PEER_FIELDS {
            self.rams[field].write_enable.next = halfword.stores_field && halfword.field == field as u64;
            self.rams[field].write_address.next = composed.qp;
            self.rams[field].write_data.next =
                Stored { field: halfword.value, icrc: composed.icrc.get_bits::<2>(2 * field) };
            self.rams[field].read_enable.next = true;
            self.rams[field].read_address.next = request.row;
            if load {
                self.peer[field].d.next = self.rams[field].read_data.val();
            }
            self.variables[field].next = self.peer[field].q.val().field;
            self.icrc.next = (self.icrc.val() >> 2) | (self.peer[field].q.val().icrc.get_bits::<32>(0) << 30);
        }
        self.rams[PEER_QP_HIGH].write_data.next.field = (halfword.value & 0xFF)
            .replace_bit(IPV6_BIT, composed.layout.ipv6)
            .replace_bit(TAGGED_BIT, composed.layout.tagged)
            .replace_bit(DOUBLE_TAGGED_BIT, composed.layout.double_tagged)
            .replace_bit(MUTED_BIT, composed.muted);

        for field in 0..LOCAL_FIELDS {
            self.variables[PEER_FIELDS + field].next = self.local[field].val();
        }
        let flags = self.variables[PEER_QP_HIGH].val();
        let class = self.variables[CLASS_AND_HOP_LIMIT].val() >> 8;
        let hop_limit = self.variables[CLASS_AND_HOP_LIMIT].val() & 0xFF;
        self.variables[NOTHING].next = 0.into();
        self.variables[CLASS_IN_IPV4].next = class;
        self.variables[CLASS_IN_IPV6].next = class << 4;
        self.variables[HOP_LIMIT_IN_IPV4].next = hop_limit << 8;
        self.variables[HOP_LIMIT_IN_IPV6].next = hop_limit;
        self.variables[PEER_QP_HIGH_BYTE].next = flags & 0xFF;
        self.variables[ICRC].next = self.icrc.val().get_bits::<16>(16);
        self.variables[ICRC + 1].next = self.icrc.val().get_bits::<16>(0);

        let ipv6 = flags.get_bit(IPV6_BIT);
        let tagged = flags.get_bit(TAGGED_BIT);
        let double_tagged = flags.get_bit(DOUBLE_TAGGED_BIT);
        let early_beat = self.early_beat.q.val();
        let first_window: U<64> = if !early_beat.get_bit(0) {
            0.into()
        } else if double_tagged {
            self._first_window.into()
        } else if tagged {
            (self._first_window << 1).into()
        } else {
            (self._first_window << 2).into()
        };
        let window = first_window | self.window.q.val();
        for at in 0..self._per_beat {
            self.untagged[at].next = 0.into();
        }
        for at in MAC_HALFWORDS..UNTAGGED_HALFWORDS {
            let value = if ipv6 {
                self.variables[self._variable_in_ipv6[at]].val() | self._fixed_in_ipv6[at]
            } else {
                self.variables[self._variable_in_ipv4[at]].val() | self._fixed_in_ipv4[at]
            };
            let shown: U<16> = if window.get_bit(at / 2 + MAX_TAGS) { value } else { 0.into() };
            self.untagged[at % self._per_beat].next = self.untagged[at % self._per_beat].val() | shown;
        }
        for at in 0..self._per_beat {
            self.rebuilt[at].next = if double_tagged {
                self.untagged[(at + self._per_beat - 4) % self._per_beat].val()
            } else if tagged {
                self.untagged[(at + self._per_beat - 2) % self._per_beat].val()
            } else {
                self.untagged[at].val()
            };
        }
        // The local fields begin with the MAC address and the tags, which are zero where there is none.
        for at in 0..PREFIX_HALFWORDS {
            let value = if at < MAC_HALFWORDS / 2 {
                self.variables[PEER_MAC + at].val()
            } else {
                self.variables[LOCAL_MAC + at - MAC_HALFWORDS / 2].val()
            };
            let shown: U<16> = if early_beat.get_bit(at / self._per_beat) { value } else { 0.into() };
            self.rebuilt[at % self._per_beat].next = self.rebuilt[at % self._per_beat].val() | shown;
        }
        for lane in 0..self.data.len() {
            self.data[lane].next = 0.into();
            for at in 0..4 {
                let value = self.rebuilt[4 * lane + at].val();
                let bytes = (value << 8) | (value >> 8);
                self.data[lane].next = (self.data[lane].val() >> 16) | (bytes.get_bits::<64>(0) << 48);
            }
        }

        let untagged_end: U<6> = if ipv6 { LAST_HALFWORD_IPV6.into() } else { LAST_HALFWORD_IPV4.into() };
        let last_halfword = if double_tagged {
            untagged_end + 4
        } else if tagged {
            untagged_end + 2
        } else {
            untagged_end
        };
        if load {
            self.valid.d.next = request.valid;
            self.discard.d.next = request.discard;
            self.last.d.next = self._one_beat;
            self.number.d.next = 1.into();
            self.early_beat.d.next = 1.into();
            self.window.d.next = 0.into();
        } else if self.ready.val() {
            self.last.d.next = self.number.q.val() == (last_halfword >> self._per_beat_bits).get_bits::<4>(0);
            self.number.d.next = self.number.q.val() + 1;
            self.early_beat.d.next = early_beat << 1;
            self.window.d.next = window << self._words_per_beat;
        }
        if self.clear.val() {
            self.valid.d.next = false;
        }
        self.beat.next = CnpBeat {
            valid: self.valid.q.val(),
            last: self.last.q.val(),
            discard: self.discard.q.val() || flags.get_bit(MUTED_BIT),
            last_halfword,
        };
    }
}
