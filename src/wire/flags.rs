//! A bit for each row, in the two forms that blocks read it in.

use super::types::{Flag, InlineRow};
use crate::hdl::*;

/// The rows in a word of a [`FlagVector`].
pub const WORD_ROWS: usize = 64;

logic_block! {
    /// One row's bit at a time, from distributed RAM. A write shows after 1 clock, and a read takes none. It has no reset.
    pub struct FlagRam(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub write: Signal<In, Flag>,
        pub row: Signal<In, InlineRow>,
        pub value: Signal<Out, bool>,
        ram: LutRam<bool> = LutRam::new(rows.ilog2() as usize),
    }
}

impl Logic for FlagRam {
    #[hdl_gen]
    fn update(&mut self) {
        self.ram.write_enable.next = self.write.val().valid;
        self.ram.write_address.next = self.write.val().row.get_bits::<24>(0);
        self.ram.write_data.next = self.write.val().value;
        self.ram.read_address.next = self.row.val().get_bits::<24>(0);
        self.value.next = self.ram.read_data.val();
    }
}

logic_block! {
    /// The bits of all rows at once, from registers. A write shows after 1 clock. It has no reset.
    pub struct FlagVector(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub write: Signal<In, Flag>,
        /// The bits past the last row are 0.
        pub words: Vec<Signal<Out, U<WORD_ROWS>>> = several(rows.div_ceil(WORD_ROWS)),
        bits: Vec<DFF<U<WORD_ROWS>>> = several(rows.div_ceil(WORD_ROWS)),
        changed: Signal<Local, U<WORD_ROWS>>,
        _word_rows: usize = rows.min(WORD_ROWS),
        _row_mask: u64 = rows as u64 - 1,
        _used: u64 = u64::MAX >> (WORD_ROWS - rows.min(WORD_ROWS)),
    }
}

impl Logic for FlagVector {
    #[hdl_gen]
    fn update(&mut self) {
        let write = self.write.val();
        let row = write.row & self._row_mask;
        for word in 0..self.bits.len() {
            self.changed.next = self.bits[word].q.val();
            for bit in 0..self._word_rows {
                let is_written = write.valid && row == (WORD_ROWS * word + bit) as u64;
                let value = if is_written { write.value } else { self.bits[word].q.val().get_bit(bit) };
                self.changed.next = self.changed.val().replace_bit(bit, value);
            }
            self.bits[word].d.next = self.changed.val();
            self.words[word].next = self.bits[word].q.val() & self._used;
        }
    }
}
