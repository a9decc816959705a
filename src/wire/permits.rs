use super::flags::{FlagRam, FlagVector, WORD_ROWS};
use super::types::{Flag, InlineRow};
use crate::hdl::*;
use crate::ports::{Event, QpState, Trace};
use crate::types::Rate;

record! {
    struct Pass {
        valid: bool,
        row: InlineRow,
        is_active: bool,
        below_line_rate: bool,
        /// The QP has yet to pay for what it has sent.
        owes: bool,
        sent: bool,
        permit: bool,
    }
}

logic_block! {
    /// Follows the passes of the event core, and says which QPs are paced and which may send.
    ///
    /// A QP at line rate without a program is not paced at all. Any other sends until a pass finds it in debt, so it
    /// need not wait for an answer to each frame. A full window stops it only while an ACK is sure to come.
    /// Latency 3 clocks, one pass a clock. The sweep lets every QP send.
    pub struct Permits(rows: usize, programmable: bool) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub line_rate_kbps: Signal<In, Rate>,
        pub trace: Signal<In, Trace>,
        pub permit: Signal<In, Event>,
        /// From the ACK tracker.
        pub has_program: Signal<In, Flag>,
        pub awaits_ack: Signal<In, Flag>,
        /// Writes, a clock before `may_send` shows them.
        pub paced: Signal<Out, Flag>,
        pub allowed: Signal<Out, Flag>,
        pub may_send: Vec<Signal<Out, U<WORD_ROWS>>> = several(rows.div_ceil(WORD_ROWS)),
        programs: Optional<FlagRam> = Optional::when(programmable, || FlagRam::new(rows)),
        waits: Optional<FlagRam> = Optional::when(programmable, || FlagRam::new(rows)),
        was_allowed: Optional<FlagRam> = Optional::when(programmable, || FlagRam::new(rows)),
        vector: FlagVector = FlagVector::new(rows),
        pass: DFF<Pass>,
        pacing: DFF<Flag>,
        allows: DFF<bool>,
        _row_mask: u64 = rows as u64 - 1,
    }
}

impl Logic for Permits {
    #[hdl_gen]
    fn update(&mut self) {
        let trace = self.trace.val();
        self.pass.d.next = Pass {
            valid: trace.valid,
            row: trace.qp.get_bits::<10>(0) & self._row_mask,
            is_active: trace.state == QpState::Active,
            below_line_rate: trace.wide_rate_kbps < self.line_rate_kbps.val(),
            owes: trace.release.valid,
            sent: trace.sent,
            permit: self.permit.val().valid,
        };

        let pass = self.pass.q.val();
        self.programs.write.next = self.has_program.val();
        self.programs.row.next = pass.row;
        self.waits.write.next = self.awaits_ack.val();
        self.waits.row.next = pass.row;
        self.was_allowed.row.next = pass.row;
        let is_paced = pass.is_active && (pass.below_line_rate || self.programs.value.val());
        let lacks_permit = !pass.permit && (pass.sent || !self.was_allowed.value.val());
        self.pacing.d.next = Flag { valid: pass.valid, row: pass.row, value: is_paced };
        self.allows.d.next = !(is_paced && (pass.owes || (lacks_permit && self.waits.value.val())));
        if self.sweep.val().valid {
            let row = self.sweep.val().qp.get_bits::<10>(0) & self._row_mask;
            self.pacing.d.next = Flag { valid: true, row, value: false };
            self.allows.d.next = true;
        }

        self.paced.next = self.pacing.q.val();
        self.allowed.next = Flag { value: self.allows.q.val(), ..self.pacing.q.val() };
        self.vector.write.next = self.allowed.val();
        self.was_allowed.write.next = self.allowed.val();
        for word in 0..self.may_send.len() {
            self.may_send[word].next = self.vector.words[word].val();
        }
    }
}
