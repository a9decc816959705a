//! Writes CNPs to memory.

use super::super::words::{FrameWord, LAST_WORD};
use super::FRAME_ADDRESS_BITS;
use crate::hdl::*;
use crate::ports::Response;
use crate::qp::cache::types::{Burst, ToFrames, WriteBeat};
use crate::types::Qpn;

codes! {
    enum State {
        Idle,
        /// CNPs that the QPN's last owner was issued are read first.
        Drain,
        Ask,
        Write,
        Confirm,
    }
}

logic_block! {
    /// Keeps the composer's words, and writes them in one burst after `store`. Reset abandons the write.
    pub struct FrameWriter(qps: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub word: Signal<In, FrameWord>,
        /// Holds still from `store` to `stored`.
        pub qp: Signal<In, Qpn>,
        pub store: Signal<In, bool>,
        /// Refused if the QPN is past the last, or memory gave an error.
        pub stored: Signal<Out, Response>,
        pub unfetched: Signal<In, U<5>>,
        pub fetched: Signal<In, bool>,
        pub wants_to_write: Signal<Out, bool>,
        pub write: Signal<Out, WriteBeat>,
        pub memory: Signal<In, ToFrames>,
        words: LutRam<U<64>> = LutRam::new(4),
        state: DFF<State>,
        reads_ahead: DFF<U<5>>,
        wants: DFF<bool>,
        number: DFF<U<4>>,
        beat: DFF<WriteBeat>,
        answer: DFF<Response>,
        _beyond: u64 = (1 << 24) - qps as u64,
    }
}

impl Logic for FrameWriter {
    #[hdl_gen]
    fn update(&mut self) {
        let number = self.number.q.val();
        let last = number == LAST_WORD as u64;
        self.words.write_enable.next = self.word.val().valid;
        self.words.write_address.next = self.word.val().number.get_bits::<24>(0);
        self.words.write_data.next = self.word.val().data;
        self.words.read_address.next = number.get_bits::<24>(0);
        self.stored.next = self.answer.q.val();
        self.wants_to_write.next = self.wants.q.val();
        self.write.next = self.beat.q.val();

        self.beat.d.next = WriteBeat {
            valid: self.state.q.val() == State::Write,
            data: self.words.read_data.val(),
            last,
            burst: Burst {
                valid: !number.any(),
                offset: self.qp.val().get_bits::<30>(0) << FRAME_ADDRESS_BITS,
                words_less_one: (LAST_WORD as u64).into(),
            },
        };
        self.answer.d.next.valid = false;
        match self.state.q.val() {
            State::Idle => {
                self.reads_ahead.d.next = self.unfetched.val() - self.fetched.val();
                self.number.d.next = 0.into();
                self.answer.d.next.refused = true;
                if self.store.val() && (self.qp.val() & self._beyond).any() {
                    self.answer.d.next.valid = true;
                } else if self.store.val() {
                    self.state.d.next = State::Drain;
                }
            }
            State::Drain => {
                self.reads_ahead.d.next = self.reads_ahead.q.val() - self.fetched.val();
                if !self.reads_ahead.q.val().any() {
                    self.wants.d.next = true;
                    self.state.d.next = State::Ask;
                }
            }
            State::Ask => {
                if self.memory.val().may_write {
                    self.state.d.next = State::Write;
                }
            }
            State::Write => {
                self.number.d.next = number + 1;
                if last {
                    self.state.d.next = State::Confirm;
                }
            }
            State::Confirm => {
                let written = self.memory.val().written;
                self.wants.d.next = false;
                self.answer.d.next = Response { valid: written.valid, refused: written.error };
                if written.valid {
                    self.state.d.next = State::Idle;
                }
            }
        }
        if self.clear.val() {
            self.state.d.next = State::Idle;
            self.wants.d.next = false;
        }
    }
}
