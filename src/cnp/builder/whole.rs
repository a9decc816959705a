//! CNPs stored byte for byte, for a bus that takes one in two beats or one.

use super::layout::FRAME_WORDS;
use super::words::{FrameWords, LAST_WORD, MUTED_BIT, TRAILER_BIT};
use super::{CnpBeat, Composed, Halfword, Request};
use crate::hdl::*;

logic_block! {
    /// A RAM for each of a frame's 13 words. `lanes` is 8 or 16.
    ///
    /// A frame's first beat shows 1 clock after its request is valid, and frames go back to back. Every lane runs
    /// its own copy of the handshake. Reset drops the frame that is leaving, and keeps those that are stored.
    pub struct WholeFrames(row_bits: usize, lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub halfword: Signal<In, Halfword>,
        pub composed: Signal<In, Composed>,
        pub request: Signal<In, Request>,
        pub taken: Signal<Out, bool>,
        pub beat: Signal<Out, CnpBeat>,
        pub data: Vec<Signal<Out, U<64>>> = several(lanes),
        pub ready: Vec<Signal<In, bool>> = several(lanes),
        words: FrameWords = FrameWords::new(),
        rams: Vec<Ram<U<64>>> = (0..FRAME_WORDS).map(|_| Ram::new(row_bits)).collect(),
        writes: [DFF<bool>; FRAME_WORDS],
        write_data: DFF<U<64>>,
        frame: [DFF<U<64>>; FRAME_WORDS],
        discard: DFF<bool>,
        /// For each lane: it has a frame, and is at that frame's second beat.
        valid: Vec<DFF<bool>> = several(lanes),
        second: Vec<DFF<bool>> = several(lanes),
        loads: Vec<Signal<Local, bool>> = several(lanes),
        _lanes: usize = lanes,
        _one_beat: bool = lanes >= FRAME_WORDS,
    }
}

impl Logic for WholeFrames {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.words: halfword, composed);
        let request = self.request.val();
        for lane in 0..self._lanes {
            let last = self._one_beat || self.second[lane].q.val();
            self.loads[lane].next = !self.valid[lane].q.val() || (last && self.ready[lane].val());
            if self.loads[lane].val() {
                self.valid[lane].d.next = request.valid;
                self.second[lane].d.next = false;
            } else if self.ready[lane].val() {
                self.second[lane].d.next = true;
            }
            if self.clear.val() {
                self.valid[lane].d.next = false;
            }
            self.data[lane].next = 0.into();
        }

        let word = self.words.word.val();
        self.write_data.d.next = word.data;
        for number in 0..FRAME_WORDS {
            let lane = number % self._lanes;
            self.writes[number].d.next = word.valid && word.number == number as u64;
            self.rams[number].write_enable.next = self.writes[number].q.val();
            self.rams[number].write_address.next = self.composed.val().qp;
            self.rams[number].write_data.next = self.write_data.q.val();
            self.rams[number].read_enable.next = true;
            self.rams[number].read_address.next = request.row;
            if self.loads[lane].val() {
                self.frame[number].d.next = self.rams[number].read_data.val();
            }
            // A lane with no word in the second beat repeats its first, which `tkeep` leaves out.
            if number < self._lanes || self.second[lane].q.val() {
                self.data[lane].next = self.frame[number].q.val();
            }
        }

        self.taken.next = request.valid && self.loads[0].val();
        if self.loads[0].val() {
            self.discard.d.next = request.discard;
        }
        let trailer = self.frame[LAST_WORD].q.val();
        self.beat.next = CnpBeat {
            valid: self.valid[0].q.val(),
            last: self._one_beat || self.second[0].q.val(),
            discard: self.discard.q.val() || trailer.get_bit(MUTED_BIT),
            last_halfword: trailer.get_bits::<6>(TRAILER_BIT),
        };
    }
}
