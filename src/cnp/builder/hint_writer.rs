//! Rate hints in CNPs.

use super::CnpBeat;
use super::layout::{LAST_HALFWORD_IPV4, LAST_HALFWORD_IPV6};
use crate::common::{XorMatrix, crc};
use crate::constants::HINT_SIGNATURE;
use crate::hdl::*;
use crate::types::{HINT_MANTISSA_BITS, Hint};

/// A frame's last halfwords: the signature, the hint and the ICRC.
const PARTS: usize = 4;
const ENDS: usize = 6;

/// The number of the last halfword of each kind of CNP.
fn ends() -> Vec<u64> {
    [LAST_HALFWORD_IPV4, LAST_HALFWORD_IPV6].into_iter().flat_map(|end| [end, end + 2, end + 4]).collect()
}

/// For each kind and part: the number of its halfword.
fn places() -> impl Iterator<Item = usize> {
    ends().into_iter().flat_map(|end| (0..PARTS).map(move |part| end as usize + 1 - PARTS + part))
}

/// For each halfword of a beat and each part: a bit for those of `places` that put the part there.
fn sources(lanes: usize) -> Vec<u64> {
    let of = |slot: usize, part: usize| {
        let is_there =
            |&(index, place): &(usize, usize)| index % PARTS == part && place % (4 * lanes) == slot;
        places().enumerate().filter(is_there).map(|(index, _)| 1 << index).sum()
    };
    (0..4 * lanes).flat_map(|slot| (0..PARTS).map(move |part| of(slot, part))).collect()
}

logic_block! {
    /// Writes the hint into the last four reserved bytes of each CNP on its way to the port, and mends its ICRC. The CRC is
    /// linear and those bytes were zero, so the change to it depends on the hint alone.
    ///
    /// It adds no latency. A frame gets the hint of the clock before its first beat is taken. Reset expects a first beat.
    pub struct HintWriter(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub hint: Signal<In, Hint>,
        pub beat: Signal<In, CnpBeat>,
        pub ready: Signal<In, bool>,
        /// The bits to invert in the beat.
        pub flips: Vec<Signal<Out, U<64>>> = several(lanes),
        icrc_change: XorMatrix = XorMatrix::new(&|bytes| crc::advance(0, (bytes as u32).to_le_bytes())),
        /// The parts, in the order of the wire.
        patch: DFF<U<64>>,
        /// Of the beat on `beat`.
        number: DFF<U<4>>,
        /// A bit for each of `places` that is in that beat. On a bus that takes a CNP in one beat, `coming` is.
        present: DFF<U<{ ENDS * PARTS }>>,
        coming: Signal<Local, U<{ ENDS * PARTS }>>,
        halfword: Signal<Local, U<64>>,
        _ends: Vec<u64> = ends(),
        _beats_before: Vec<u64> = places().map(|place| (place / (4 * lanes)).saturating_sub(1) as u64).collect(),
        _sources: Vec<u64> = sources(lanes),
        _one_beat: bool = places().all(|place| place < 4 * lanes),
    }
}

impl Logic for HintWriter {
    #[hdl_gen]
    fn update(&mut self) {
        let beat = self.beat.val();
        let hint = self.hint.val();
        let number = self.number.q.val();
        let signature: Hint =
            if hint.get_bits::<HINT_MANTISSA_BITS>(0).any() { HINT_SIGNATURE.into() } else { 0.into() };
        let bytes = (((hint << 8) | (hint >> 8)).get_bits::<64>(0) << 16)
            | ((signature << 8) | (signature >> 8)).get_bits::<64>(0);
        self.icrc_change.operand.next = bytes;
        if !number.any() {
            self.patch.d.next = (self.icrc_change.result.val().get_bits::<64>(0) << 32) | bytes;
        }

        self.coming.next = 0.into();
        for index in 0..ENDS * PARTS {
            let comes =
                beat.last_halfword == self._ends[index / PARTS] && number == self._beats_before[index];
            self.coming.next = self.coming.val().replace_bit(index, comes);
        }
        if beat.valid && self.ready.val() {
            self.number.d.next = number + 1;
            self.present.d.next = self.coming.val();
        }
        if (beat.valid && self.ready.val() && beat.last) || self.clear.val() {
            self.number.d.next = 0.into();
            self.present.d.next = 0.into();
        }

        let present = if self._one_beat { self.coming.val() } else { self.present.q.val() };
        for lane in 0..self.flips.len() {
            self.flips[lane].next = 0.into();
            for place in 0..4 {
                let slot = 4 * lane + place;
                self.halfword.next = 0.into();
                for part in 0..PARTS {
                    if self._sources[PARTS * slot + part] != 0
                        && (present & self._sources[PARTS * slot + part]).any()
                    {
                        self.halfword.next = self.halfword.val()
                            | self.patch.q.val().get_bits::<16>(16 * part).get_bits::<64>(0);
                    }
                }
                self.flips[lane].next = (self.flips[lane].val() >> 16) | (self.halfword.val() << 48);
            }
        }
    }
}
