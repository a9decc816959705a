use super::{
    ENGINE_READ_BACK, QP_IN_FLIGHT_BYTES, QP_PROGRAM_STATUS, QP_STATE_WHOLE, QP_WINDOW_BYTES, Register,
};
use crate::Build;
use crate::hdl::*;
use crate::ports::{ProgramReport, StateWord};

/// The bits of a word of state below its point.
const FRACTION_BITS: usize = 22;

/// A register's place in `ENGINE_READ_BACK`.
const fn place(register: Register) -> usize {
    (register.offset - ENGINE_READ_BACK[0].offset) as usize / 4
}

const STATUS: usize = place(QP_PROGRAM_STATUS);
const WINDOW: usize = place(QP_WINDOW_BYTES);
const IN_FLIGHT: usize = place(QP_IN_FLIGHT_BYTES);
const WHOLE: usize = place(QP_STATE_WHOLE);

logic_block! {
    /// Keeps the program state that the last read command found, and picks a word of `ENGINE_READ_BACK` by its
    /// place in that list. Latency 1 clock, and 2 from `state_number`. It shows 0 while `report` has no program,
    /// as after a reset, and for a word that the build lacks.
    pub struct ProgramReadBack(build: Build) {
        pub clock: Signal<In, Clock>,
        pub report: Signal<In, ProgramReport>,
        pub state: Signal<In, StateWord>,
        pub state_number: Signal<In, U<5>>,
        pub number: Signal<In, U<3>>,
        pub value: Signal<Out, U<32>>,
        words: LutRam<U<54>> = LutRam::new(build.state_words().ilog2() as usize),
        word: DFF<U<54>>,
        picked: DFF<U<32>>,
        _last: u64 = build.state_words() as u64 - 1,
    }
}

impl Logic for ProgramReadBack {
    #[hdl_gen]
    fn update(&mut self) {
        let report = self.report.val();
        let state = self.state.val();
        self.words.write_enable.next = state.valid;
        self.words.write_address.next = (state.number & self._last).get_bits::<24>(0);
        self.words.write_data.next = state.value;
        self.words.read_address.next = (self.state_number.val() & self._last).get_bits::<24>(0);
        self.word.d.next = if report.has_program && self.state_number.val() <= self._last {
            self.words.read_data.val()
        } else {
            0.into()
        };
        self.picked.d.next = match self.number.val().index() {
            STATUS => U::<32>::from(report.has_program).replace_bit(1, report.has_window),
            WINDOW => report.window_bytes,
            IN_FLIGHT => report.in_flight_bytes,
            WHOLE => self.word.q.val().get_bits::<32>(FRACTION_BITS),
            _ => self.word.q.val().get_bits::<FRACTION_BITS>(0).get_bits::<32>(0),
        };
        self.value.next = self.picked.q.val();
    }
}
