use super::coalescer::Probed;
use super::dispatcher::ControlRequest;
use crate::hdl::*;
use crate::qp::port::RowRef;

codes! {
    enum Step {
        Idle,
        /// The last notice that was not held back reaches the dispatcher.
        Settle,
        RunStartHandler,
        FenceEvents,
        AwaitEvents,
        Probe,
        AwaitProbe,
        FenceWakes,
        AwaitWakes,
        Done,
    }
}

logic_block! {
    /// Waits until a row that gets no new events has no work left in the engine: its events have run, what
    /// they set is stored, and the update pipeline has taken their wake-ups.
    ///
    /// It serves the commands and the store's `hold`, one at a time, and takes about 20 clocks for an idle row.
    /// Reset abandons the wait.
    pub struct Drain() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Offered until `command_done`. With `starts` it first runs the row's start handler.
        pub command: Signal<In, ControlRequest>,
        pub command_done: Signal<Out, bool>,
        /// It has to fall for a clock between two rows.
        pub hold: Signal<In, RowRef>,
        /// Stays high until the clock after `hold` falls.
        pub drained: Signal<Out, bool>,
        /// These are the dispatcher's ports, and then the coalescer's and the collector's.
        pub control: Signal<Out, ControlRequest>,
        pub control_taken: Signal<In, bool>,
        pub fences_events: Signal<Out, bool>,
        pub events_passed: Signal<In, bool>,
        pub probed: Signal<In, Probed>,
        pub fences_wakes: Signal<Out, bool>,
        pub wakes_passed: Signal<In, bool>,
        step: DFF<Step>,
        current: DFF<ControlRequest>,
        is_for_command: DFF<bool>,
        /// `hold` has been high since this wait for it began.
        is_for_hold: DFF<bool>,
        hold_waits: DFF<bool>,
        is_drained: DFF<bool>,
    }
}

impl Logic for Drain {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.step.q.val();
        let hold = self.hold.val();
        let becomes_drained = self.is_drained.q.val() || (step == Step::Done && self.is_for_hold.q.val());
        self.control.next = self.current.q.val();
        self.fences_events.next = step == Step::FenceEvents;
        self.fences_wakes.next = step == Step::FenceWakes;
        self.command_done.next = step == Step::Done && self.is_for_command.q.val();
        self.drained.next = self.is_drained.q.val();
        self.is_drained.d.next = hold.valid && becomes_drained;
        self.hold_waits.d.next = hold.valid && !becomes_drained;
        self.is_for_hold.d.next = self.is_for_hold.q.val() && hold.valid;
        if self.control_taken.val() {
            self.current.d.next.valid = false;
        }

        match step {
            Step::Idle => {
                let serves_hold = self.hold_waits.q.val() && hold.valid;
                self.is_for_hold.d.next = serves_hold;
                self.is_for_command.d.next = !serves_hold;
                self.current.d.next.row = if serves_hold { hold.row } else { self.command.val().row };
                self.current.d.next.starts = !serves_hold && self.command.val().starts;
                if serves_hold || self.command.val().valid {
                    self.step.d.next = Step::Settle;
                }
            }
            Step::Settle => {
                self.current.d.next.valid = self.current.q.val().starts;
                self.step.d.next =
                    if self.current.q.val().starts { Step::RunStartHandler } else { Step::FenceEvents };
            }
            Step::RunStartHandler => {
                if self.control_taken.val() {
                    self.current.d.next.starts = false;
                    self.step.d.next = Step::FenceEvents;
                }
            }
            Step::FenceEvents => self.step.d.next = Step::AwaitEvents,
            Step::AwaitEvents => {
                if self.events_passed.val() {
                    self.step.d.next = Step::Probe;
                }
            }
            Step::Probe => {
                self.current.d.next.valid = true;
                self.step.d.next = Step::AwaitProbe;
            }
            Step::AwaitProbe => {
                if self.probed.val().valid {
                    self.step.d.next = if self.probed.val().is_idle { Step::FenceWakes } else { Step::Probe };
                }
            }
            Step::FenceWakes => self.step.d.next = Step::AwaitWakes,
            Step::AwaitWakes => {
                if self.wakes_passed.val() {
                    self.step.d.next = Step::Done;
                }
            }
            _ => self.step.d.next = Step::Idle,
        }
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.current.d.next.valid = false;
            self.is_drained.d.next = false;
        }
    }
}
