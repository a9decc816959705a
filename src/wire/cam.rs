use super::types::{CAM_WORD_ROWS, CamWrite, InlineRow, KEY_BYTES, Key, RowHit, cam_words};
use crate::hdl::*;
use crate::ports::Event;

/// The clocks from `key` to `found`.
pub const LOOKUP_CLOCKS: usize = 4;
/// For each bit of a row's place in its word, the places that have it set.
const PLACES_WITH_BIT: [u64; 5] = [0xAAAA_AAAA, 0xCCCC_CCCC, 0xF0F0_F0F0, 0xFF00_FF00, 0xFFFF_0000];

logic_block! {
    /// Finds the row that has a key, among any keys. Each byte of the key addresses a RAM that holds a bit for every
    /// row with that byte, and the one row that has all its bits set is the answer.
    ///
    /// Latency 4 clocks, one look-up a clock. A write waits for a clock without one. During the sweep it writes on
    /// every clock, so its user empties it by going through every value of every byte.
    pub struct Cam(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub key: Signal<In, Key>,
        /// There may be a look-up on the next clock.
        pub key_is_next: Signal<In, bool>,
        pub found: Signal<Out, RowHit>,
        pub write: Signal<In, CamWrite>,
        /// The words to write, by byte and then by row. They are 0 during the sweep.
        pub bitmaps: Vec<Signal<In, U<CAM_WORD_ROWS>>> = several(KEY_BYTES * cam_words(rows)),
        /// A pulse.
        pub written: Signal<Out, bool>,
        rams: Vec<Ram<U<CAM_WORD_ROWS>>> = (0..KEY_BYTES * cam_words(rows)).map(|_| Ram::new(8)).collect(),
        writes: DFF<bool>,
        fetched: Vec<DFF<U<CAM_WORD_ROWS>>> = several(KEY_BYTES * cam_words(rows)),
        matches: Vec<DFF<U<CAM_WORD_ROWS>>> = several(cam_words(rows)),
        encoded: DFF<RowHit>,
        common: Signal<Local, U<CAM_WORD_ROWS>>,
        any: Signal<Local, bool>,
        row: Signal<Local, InlineRow>,
        _words: usize = cam_words(rows),
        _used: u64 = (1 << rows.min(CAM_WORD_ROWS)) - 1,
    }
}

impl Logic for Cam {
    #[hdl_gen]
    fn update(&mut self) {
        let write = self.write.val();
        let key = (self.key.val().peer.get_bits::<64>(0) << 24) | self.key.val().qp.get_bits::<64>(0);
        let written_key = (write.key.peer.get_bits::<64>(0) << 24) | write.key.qp.get_bits::<64>(0);
        self.writes.d.next =
            self.sweep.val().valid || (write.valid && !self.key_is_next.val() && !self.writes.q.val());
        self.written.next = self.writes.q.val();

        self.any.next = false;
        self.row.next = 0.into();
        for word in 0..self._words {
            self.common.next = self._used.into();
            for byte in 0..KEY_BYTES {
                let ram = byte * self._words + word;
                self.rams[ram].write_enable.next = self.writes.q.val();
                self.rams[ram].write_address.next = written_key.get_bits::<24>(8 * byte);
                self.rams[ram].write_data.next = self.bitmaps[ram].val();
                self.rams[ram].read_enable.next = true;
                self.rams[ram].read_address.next = key.get_bits::<24>(8 * byte);
                self.fetched[ram].d.next = self.rams[ram].read_data.val();
                self.common.next = self.common.val() & self.fetched[ram].q.val();
            }
            self.matches[word].d.next = self.common.val();

            let matches = self.matches[word].q.val();
            self.any.next = self.any.val() || matches.any();
            for bit in 0..5 {
                let is_set = self.row.val().get_bit(bit) || (matches & PLACES_WITH_BIT[bit]).any();
                self.row.next = self.row.val().replace_bit(bit, is_set);
            }
            let first_row: InlineRow =
                if matches.any() { ((word * CAM_WORD_ROWS) as u64).into() } else { 0.into() };
            self.row.next = self.row.val() | first_row;
        }
        self.encoded.d.next = RowHit { valid: self.any.val(), row: self.row.val() };
        self.found.next = self.encoded.q.val();
    }
}
