//! Messages in the reserved bytes of a CNP.

use super::CnpBeat;
use super::layout::{LAST_HALFWORD_IPV4, LAST_HALFWORD_IPV6};
use crate::common::{XorMatrix, crc};
use crate::hdl::*;

const ENDS: usize = 6;
/// The *parts* are a frame's last halfwords: those of the message, and then these.
const ICRC_PARTS: usize = 2;
const MAX_PARTS: usize = 3 + ICRC_PARTS;

/// The number of the last halfword of each kind of CNP.
fn ends() -> Vec<u64> {
    [LAST_HALFWORD_IPV4, LAST_HALFWORD_IPV6].into_iter().flat_map(|end| [end, end + 2, end + 4]).collect()
}

/// For each kind and part: the number of its halfword.
fn places(parts: usize) -> impl Iterator<Item = usize> {
    ends().into_iter().flat_map(move |end| (0..parts).map(move |part| end as usize + 1 - parts + part))
}

/// For each halfword of a beat and each part: a bit for those of `places` that put the part there.
fn sources(lanes: usize, parts: usize) -> Vec<u64> {
    let of = |slot: usize, part: usize| {
        let is_there =
            |&(index, place): &(usize, usize)| index % parts == part && place % (4 * lanes) == slot;
        places(parts).enumerate().filter(is_there).map(|(index, _)| 1 << index).sum()
    };
    (0..4 * lanes).flat_map(|slot| (0..parts).map(move |part| of(slot, part))).collect()
}

logic_block! {
    /// Writes a value into the last 2 or 3 reserved halfwords of each CNP on its way to the port, and mends its ICRC. The
    /// CRC is linear and those bytes were zero, so the change to it depends on the value alone.
    ///
    /// It adds no latency. A frame's value is the last that was loaded before its first beat is taken. Reset expects a first beat.
    pub struct ReservedWriter(lanes: usize, halfwords: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Its low bits go last.
        pub value: Signal<In, U<48>>,
        pub loads: Signal<In, bool>,
        pub beat: Signal<In, CnpBeat>,
        pub ready: Signal<In, bool>,
        /// The next beat to be taken is the first of a frame.
        pub is_first: Signal<Out, bool>,
        /// The bits to invert in the beat.
        pub flips: Vec<Signal<Out, U<64>>> = several(lanes),
        icrc_change: XorMatrix = XorMatrix::new(&|value| crc::advance(0, value.to_be_bytes())),
        /// The parts, each with its first byte in the low bits.
        patch: Vec<DFF<U<16>>> = several(halfwords + ICRC_PARTS),
        /// Of the beat on `beat`.
        number: DFF<U<4>>,
        /// A bit for each of `places` that is in the next beat; or in this one, on a bus that takes a CNP in one.
        coming: Signal<Local, U<{ ENDS * MAX_PARTS }>>,
        next_flips: Vec<DFF<U<64>>> = several(lanes),
        lane_flips: Signal<Local, U<64>>,
        halfword: Signal<Local, U<64>>,
        _halfwords: usize = halfwords,
        _parts: usize = halfwords + ICRC_PARTS,
        _ends: Vec<u64> = ends(),
        _beats_before: Vec<u64> =
            places(halfwords + ICRC_PARTS).map(|place| (place / (4 * lanes)).saturating_sub(1) as u64).collect(),
        _sources: Vec<u64> = sources(lanes, halfwords + ICRC_PARTS),
        _one_beat: bool = places(halfwords + ICRC_PARTS).all(|place| place < 4 * lanes),
    }
}

impl Logic for ReservedWriter {
    #[hdl_gen]
    fn update(&mut self) {
        let beat = self.beat.val();
        let number = self.number.q.val();
        self.is_first.next = !number.any();
        self.icrc_change.operand.next = self.value.val().get_bits::<64>(0);
        if self.loads.val() {
            for part in 0..self._halfwords {
                let halfword = self.value.val().get_bits::<16>(16 * (self._halfwords - 1 - part));
                self.patch[part].d.next = (halfword << 8) | (halfword >> 8);
            }
            for part in 0..ICRC_PARTS {
                self.patch[self._halfwords + part].d.next =
                    self.icrc_change.result.val().get_bits::<16>(16 * part);
            }
        }

        self.coming.next = 0.into();
        for index in 0..ENDS * self._parts {
            let comes =
                beat.last_halfword == self._ends[index / self._parts] && number == self._beats_before[index];
            self.coming.next = self.coming.val().replace_bit(index, comes);
        }
        let advances = beat.valid && self.ready.val();
        if advances {
            self.number.d.next = if beat.last { 0.into() } else { number + 1 };
        }
        if self.clear.val() {
            self.number.d.next = 0.into();
        }

        for lane in 0..self.flips.len() {
            self.lane_flips.next = 0.into();
            for place in 0..4 {
                let slot = 4 * lane + place;
                self.halfword.next = 0.into();
                for part in 0..self._parts {
                    if self._sources[self._parts * slot + part] != 0
                        && (self.coming.val() & self._sources[self._parts * slot + part]).any()
                    {
                        self.halfword.next = self.halfword.val() | self.patch[part].q.val().get_bits::<64>(0);
                    }
                }
                self.lane_flips.next = (self.lane_flips.val() >> 16) | (self.halfword.val() << 48);
            }
            // No part comes after a last beat, so a first beat gets no flips.
            if advances {
                self.next_flips[lane].d.next = self.lane_flips.val();
            }
            if self.clear.val() {
                self.next_flips[lane].d.next = 0.into();
            }
            self.flips[lane].next =
                if self._one_beat { self.lane_flips.val() } else { self.next_flips[lane].q.val() };
        }
    }
}
