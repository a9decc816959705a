//! Carries out a write to `QP_COMMAND` in the event core, the peer table and the builder.

use crate::Build;
use crate::hdl::*;
use crate::ports::{Command, Operation, QpState, Response};
use crate::registers::Setup;

codes! {
    enum Step {
        Idle,
        /// A start first asks whether the row is free, since it is about to overwrite it.
        Probe,
        Compose,
        Run,
    }
}

logic_block! {
    /// Runs one command at a time: about 210 clocks for a start, and at most 50 for the others.
    pub struct QpSetup(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Holds still from `go` to `result`.
        pub setup: Signal<In, Setup>,
        pub go: Signal<In, bool>,
        /// `refused` holds until the next command.
        pub result: Signal<Out, Response>,
        pub command: Signal<Out, Command>,
        pub command_ready: Signal<In, bool>,
        pub response: Signal<In, Response>,
        pub row_state: Signal<In, QpState>,
        pub compose: Signal<Out, bool>,
        pub composed: Signal<In, bool>,
        /// With a cache, in place of `composed`: the CNP could not be stored.
        pub unstored: Vec<Signal<In, bool>> = several(build.caches()),
        pub write_peer: Signal<Out, bool>,
        pub peer_live: Signal<Out, bool>,
        step: DFF<Step>,
        asking: DFF<bool>,
        asked: DFF<Operation>,
        composes: DFF<bool>,
        writes_peer: DFF<bool>,
        answer: DFF<Response>,
        operation: Signal<Local, Operation>,
    }
}

impl Logic for QpSetup {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, step, asking, asked, composes, writes_peer, answer);
        self.operation.next = self.setup.val().qp_command.into();
        self.command.next.valid = self.asking.q.val();
        self.command.next.operation = self.asked.q.val();
        self.command.next.qp = self.setup.val().qp_number;
        self.command.next.traffic_class = self.setup.val().qp_traffic_class;
        self.compose.next = self.composes.q.val();
        self.write_peer.next = self.writes_peer.q.val();
        self.peer_live.next = self.operation.val() == Operation::Start;
        self.result.next = self.answer.q.val();
        self.composes.d.next = false;
        self.writes_peer.d.next = false;
        self.answer.d.next.valid = false;
        if self.command_ready.val() {
            self.asking.d.next = false;
        }

        match self.step.q.val() {
            Step::Idle => {
                if self.go.val() {
                    self.asking.d.next = true;
                    self.asked.d.next = self.operation.val();
                    self.step.d.next = Step::Run;
                    if self.operation.val() == Operation::Start {
                        self.asked.d.next = Operation::Read;
                        self.step.d.next = Step::Probe;
                    }
                }
            }
            Step::Probe => {
                if self.response.val().valid && self.row_state.val() == QpState::Free {
                    self.composes.d.next = true;
                    self.step.d.next = Step::Compose;
                } else if self.response.val().valid {
                    self.answer.d.next.valid = true;
                    self.answer.d.next.refused = true;
                    self.step.d.next = Step::Idle;
                }
            }
            Step::Compose => {
                if self.composed.val() {
                    self.writes_peer.d.next = true;
                    self.asking.d.next = true;
                    self.asked.d.next = Operation::Start;
                    self.step.d.next = Step::Run;
                }
            }
            _ => {
                if self.response.val().valid {
                    self.writes_peer.d.next =
                        self.operation.val() == Operation::Reset && !self.response.val().refused;
                    self.answer.d.next = self.response.val();
                    self.step.d.next = Step::Idle;
                }
            }
        }
        for i in 0..self.unstored.len() {
            if self.unstored[i].val() {
                self.answer.d.next.valid = true;
                self.answer.d.next.refused = true;
                self.step.d.next = Step::Idle;
            }
        }
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.asking.d.next = false;
            self.answer.d.next.valid = false;
            self.answer.d.next.refused = false;
        }
    }
}
