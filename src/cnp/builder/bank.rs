use super::{Cursor, FrameWord};
use crate::Build;
use crate::hdl::*;

logic_block! {
    /// Holds 2^`word_bits` words of every QP's CNP, from word `first` on.
    ///
    /// A read takes 2 clocks, and gives zero for a beat that has none of its words.
    pub struct Bank(build: Build, first: usize, word_bits: usize) {
        pub clock: Signal<In, Clock>,
        pub word: Signal<In, FrameWord>,
        pub cursor: Signal<In, Cursor>,
        pub data: Signal<Out, U<64>>,
        ram: Ram<U<64>> = Ram::new(build.row_bits() + word_bits),
        writing: DFF<bool>,
        write_at: DFF<U<24>>,
        written: DFF<U<64>>,
        selected: DFF<bool>,
        fetched: DFF<U<64>>,
        shift: Constant<U<2>> = constant(word_bits),
        word_mask: Constant<U<4>> = constant((1 << word_bits) - 1),
        first_word: Constant<U<4>> = constant(first),
        first_beat: Constant<U<4>> = constant(first / build.lanes()),
    }
}

impl Logic for Bank {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, writing, write_at, written, selected, fetched);
        clock!(self, clock, ram);
        self.writing.d.next = self.word.val().valid
            && (self.word.val().number & !self.word_mask.val()) == self.first_word.val();
        self.write_at.d.next = (self.word.val().qp << self.shift.val())
            | (self.word.val().number & self.word_mask.val()).get_bits::<24>(0);
        self.written.d.next = self.word.val().data;
        self.ram.write_enable.next = self.writing.q.val();
        self.ram.write_address.next = self.write_at.q.val();
        self.ram.write_data.next = self.written.q.val();

        self.ram.read_enable.next = true;
        self.ram.read_address.next = (self.cursor.val().qp << self.shift.val())
            | (self.cursor.val().beat & self.word_mask.val()).get_bits::<24>(0);
        self.selected.d.next = (self.cursor.val().beat & !self.word_mask.val()) == self.first_beat.val();
        self.fetched.d.next = 0.into();
        if self.selected.q.val() {
            self.fetched.d.next = self.ram.read_data.val();
        }
        self.data.next = self.fetched.q.val();
    }
}
