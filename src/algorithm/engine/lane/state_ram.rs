use super::sequencer::Retiring;
use crate::Build;
use crate::algorithm::engine::isa::{STATE_BITS, STATE_WORDS, TEMPORARY_BIT};
use crate::algorithm::engine::side_port::SidePort;
use crate::algorithm::engine::types::{UPPER_STATE_BIT, UPPER_STATE_WORD, Word};
use crate::algorithm::engine::word_port::WordReply;
use crate::hdl::*;
use crate::qp::port::WordRequest;
use crate::types::Row;

record! {
    /// A word of a row's program state, if `valid`.
    pub struct StateRef {
        valid: bool,
        row: Row,
        index: U<STATE_BITS>,
    }
}

logic_block! {
    /// The program state of the lane's rows.
    ///
    /// An address is a row and four or five bits, so no instruction can name another QP's state. The word port gets the
    /// clocks that the threads leave free, of which each event has at least one. Reset clears nothing: a start does.
    pub struct StateRam(build: Build, lane: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Stage 5.
        pub read: Signal<In, StateRef>,
        /// Stage 6.
        pub sixth: Signal<In, Retiring>,
        /// Stage 7, as is the next.
        pub read_word: Signal<Out, Word>,
        pub result: Signal<In, Word>,
        pub word: Signal<In, WordRequest>,
        pub word_reply: Signal<Out, WordReply>,
        ram: Ram<Word> = Ram::new(build.row_bits().saturating_sub(build.engine_lanes().ilog2() as usize) + build.state_words().ilog2() as usize),
        side_port: SidePort = SidePort::new(),
        fetched: DFF<Word>,
        write: DFF<StateRef>,
        /// That write is to the word port's row, which must not be read on the same clock.
        write_collides: DFF<bool>,
        is_addressed: DFF<bool>,
        reply: DFF<WordReply>,
        _index_bits: u64 = build.state_words().ilog2().into(),
        _index_mask: u64 = build.state_words() as u64 - 1,
        /// In a word's number, the bits that an address leaves out.
        _foreign_bits: u64 = STATE_WORDS as u64 | if build.state_words() > STATE_WORDS { 0 } else { UPPER_STATE_WORD },
        _lane: u64 = lane as u64,
        _lane_mask: u64 = build.engine_lanes() as u64 - 1,
        _lane_bits: u64 = build.engine_lanes().ilog2().into(),
    }
}

impl Logic for StateRam {
    #[hdl_gen]
    fn update(&mut self) {
        let word = self.word.val();
        let read = self.read.val();
        let write = self.write.q.val();
        let sixth = self.sixth.val();
        let writes_state = sixth.writes && !sixth.destination.get_bit(TEMPORARY_BIT);
        self.write.d.next = StateRef {
            valid: writes_state,
            row: sixth.row,
            index: sixth.destination.get_bits::<STATE_BITS>(0),
        };
        self.write_collides.d.next = writes_state && sixth.row == word.row;
        self.is_addressed.d.next = word.valid
            && !(word.number & self._foreign_bits).any()
            && (word.row & self._lane_mask) == self._lane;
        connect!(self => self.side_port: clear);
        self.side_port.start.next = self.is_addressed.q.val();
        self.side_port.is_write.next = word.write;
        self.side_port.read_is_busy.next = read.valid || self.write_collides.q.val();
        self.side_port.write_is_busy.next = write.valid;

        let word_index = word
            .number
            .get_bits::<STATE_BITS>(0)
            .replace_bit(STATE_BITS - 1, word.number.get_bit(UPPER_STATE_BIT));
        let read_row = if read.valid { read.row } else { word.row };
        let read_index = if read.valid { read.index } else { word_index };
        let write_row = if write.valid { write.row } else { word.row };
        let write_index = if write.valid { write.index } else { word_index };
        self.ram.read_enable.next = true;
        self.ram.read_address.next = ((read_row >> self._lane_bits) << self._index_bits)
            | (read_index & self._index_mask).get_bits::<24>(0);
        self.ram.write_enable.next = write.valid || self.side_port.writes.val();
        self.ram.write_address.next = ((write_row >> self._lane_bits) << self._index_bits)
            | (write_index & self._index_mask).get_bits::<24>(0);
        self.ram.write_data.next = if write.valid { self.result.val() } else { word.data.get_bits::<54>(0) };
        self.fetched.d.next = self.ram.read_data.val();
        self.read_word.next = self.fetched.q.val();

        self.reply.d.next = WordReply {
            data: if self.side_port.has_old_word.val() {
                self.fetched.q.val().get_bits::<64>(0)
            } else {
                0.into()
            },
            done: self.side_port.done.val(),
        };
        self.word_reply.next = self.reply.q.val();
    }
}
