//! Rate hints in CNPs.

use super::CnpBeat;
use super::reserved_writer::ReservedWriter;
use crate::constants::HINT_SIGNATURE;
use crate::hdl::*;
use crate::types::{HINT_MANTISSA_BITS, Hint};

logic_block! {
    /// Writes the signature and the hint into the last four reserved bytes of each CNP on its way to the port.
    ///
    /// It adds no latency. A frame gets the hint of the clock at which its first beat is taken, or of the one before. Reset expects a first beat.
    pub struct HintWriter(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub hint: Signal<In, Hint>,
        pub beat: Signal<In, CnpBeat>,
        pub ready: Signal<In, bool>,
        /// The bits to invert in the beat.
        pub flips: Vec<Signal<Out, U<64>>> = several(lanes),
        writer: ReservedWriter = ReservedWriter::new(lanes, 2),
    }
}

impl Logic for HintWriter {
    #[hdl_gen]
    fn update(&mut self) {
        let hint = self.hint.val();
        let signature: U<16> =
            if hint.get_bits::<HINT_MANTISSA_BITS>(0).any() { HINT_SIGNATURE.into() } else { 0.into() };
        connect!(self => self.writer: clear, beat, ready);
        self.writer.value.next = (signature.get_bits::<48>(0) << 16) | hint.get_bits::<48>(0);
        self.writer.loads.next = self.writer.is_first.val();
        for lane in 0..self.flips.len() {
            self.flips[lane].next = self.writer.flips[lane].val();
        }
    }
}
