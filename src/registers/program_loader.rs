//! Turns writes to `PROGRAM_WORD` into words for the program engine.

use super::{EngineBank, PROGRAM_WORD, Write};
use crate::hdl::*;
use crate::ports::Load;

logic_block! {
    /// Holds the engine's settings. A word is loaded 1 clock after its write.
    pub struct ProgramLoader() {
        pub clock: Signal<In, Clock>,
        /// Low while the registers take their reset values, which loads nothing.
        pub open: Signal<In, bool>,
        pub write: Signal<In, Write>,
        pub load: Signal<Out, Load>,
        pub command_program: Signal<Out, U<4>>,
        pub state_number: Signal<Out, U<5>>,
        settings: EngineBank,
        loads: DFF<bool>,
    }
}

impl Logic for ProgramLoader {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.settings: write);
        let settings = self.settings.values.val();
        self.loads.d.next = self.open.val()
            && self.write.val().valid
            && self.write.val().offset == u64::from(PROGRAM_WORD.offset);
        self.load.next = Load {
            valid: self.loads.q.val(),
            address: settings.program_address,
            word: (settings.program_high.get_bits::<54>(0) << 32) | settings.program_word.get_bits::<54>(0),
        };
        self.command_program.next = settings.qp_program;
        self.state_number.next = settings.qp_state_number;
    }
}
