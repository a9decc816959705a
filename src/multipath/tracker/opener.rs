use super::types::{Op, Opcode};
use crate::common::PulseStretcher;
use crate::hdl::*;
use crate::multipath::TrackerSizes;
use crate::multipath::ports::Numbered;
use crate::ports::Event;

/// Long enough for every RAM to show what an op has written.
const PAUSE_CLOCKS: usize = 8;

logic_block! {
    /// Opens one QP at a time, in spare clocks: flushes its old window, then clears the new one.
    ///
    /// It takes a request while `busy` is low, and a step whenever it has its `turn`. `clear` abandons the request.
    pub struct Opener(sizes: TrackerSizes) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Taken unless `busy`.
        pub request: Signal<In, Numbered>,
        pub busy: Signal<Out, Event>,
        pub step: Signal<Out, Op>,
        /// `step` is taken.
        pub turn: Signal<In, bool>,
        /// The rest of the flush would find nothing.
        pub emptied: Signal<In, bool>,
        job: DFF<Numbered>,
        phase: DFF<Opcode>,
        /// Steps of this phase after the next.
        left: DFF<U<12>>,
        pause: PulseStretcher = PulseStretcher::new(PAUSE_CLOCKS),
        last_place: Constant<U<12>> = constant(sizes.window - 1),
        last_clear: Constant<U<12>> = constant(sizes.window / 8 - 2),
        row_mask: Constant<U<24>> = constant(sizes.qps - 1),
    }
}

impl Logic for Opener {
    #[hdl_gen]
    fn update(&mut self) {
        self.busy.next.valid = self.job.q.val().valid;
        self.busy.next.qp = self.job.q.val().qp;
        self.step.next.opcode = self.phase.q.val();
        self.step.next.qp = self.job.q.val().qp;
        self.step.next.psn = self.job.q.val().psn;
        self.step.next.ticket = false;
        self.pause.pulse.next = false;

        if !self.job.q.val().valid {
            self.job.d.next = self.request.val();
            self.job.d.next.qp = self.request.val().qp & self.row_mask.val();
            self.phase.d.next = Opcode::Flush;
            self.left.d.next = self.last_place.val();
            self.pause.pulse.next = true;
        } else if self.pause.high.val() {
            self.step.next.opcode = Opcode::None;
        } else if self.phase.q.val() == Opcode::None {
            self.job.d.next.valid = false;
        } else if self.phase.q.val() == Opcode::Flush {
            if self.turn.val() {
                self.left.d.next = (self.left.q.val() - 1) & self.last_place.val();
            }
            if self.emptied.val() || (self.turn.val() && !self.left.q.val().any()) {
                self.phase.d.next = Opcode::Start;
            }
        } else if self.turn.val() {
            self.job.d.next.psn = (self.job.q.val().psn.get_bits::<21>(3) + 1).get_bits::<24>(0) << 3;
            self.left.d.next = (self.left.q.val() - 1) & self.last_place.val();
            if self.phase.q.val() == Opcode::Start {
                self.phase.d.next = Opcode::Clear;
                self.left.d.next = self.last_clear.val();
            } else if !self.left.q.val().any() {
                self.phase.d.next = Opcode::None;
                self.pause.pulse.next = true;
            }
        }
        if self.clear.val() {
            self.job.d.next.valid = false;
        }
    }
}
