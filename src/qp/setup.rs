//! Carries out a write to `QP_COMMAND` in the event core, the peer table and the CNP builder.

use crate::hdl::*;
use crate::parser::IpAddress;
use crate::ports::{Command, Operation, QpState, Response};
use crate::registers::Setup;

/// A tag register holds a tag if this bit is set, and has the tag's priority from that one on.
const TAG_PRESENT_BIT: usize = 31;
const TAG_PRIORITY_BIT: usize = 13;
const ECN_BITS: u64 = 0b11;

codes! {
    enum State {
        Idle,
        /// A start first asks whether the row is free, since it is about to overwrite the row's CNP.
        Probe,
        Compose,
        Run,
    }
}

logic_block! {
    /// Runs one command at a time: about 230 clocks for a start, and at most 50 for the others. Reset abandons it.
    pub struct QpSetup() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Holds still from `go` until 2 clocks after `result`.
        pub setup: Signal<In, Setup>,
        pub go: Signal<In, bool>,
        /// `refused` holds until the next command.
        pub result: Signal<Out, Response>,
        pub command: Signal<Out, Command>,
        pub command_ready: Signal<In, bool>,
        pub response: Signal<In, Response>,
        pub row_state: Signal<In, QpState>,
        /// Asks for the QP's CNP to be composed and stored.
        pub compose: Signal<Out, bool>,
        pub composed: Signal<In, Response>,
        /// The QP whose CNP was stored has been reset, or did not start after all.
        pub release: Signal<Out, bool>,
        pub write_peer: Signal<Out, bool>,
        pub peer_live: Signal<Out, bool>,
        pub peer: Signal<Out, IpAddress>,
        state: DFF<State>,
        asking: DFF<bool>,
        asked: DFF<Operation>,
        priority_enabled: DFF<bool>,
        composes: DFF<bool>,
        releases: DFF<bool>,
        writes_peer: DFF<bool>,
        answer: DFF<Response>,
    }
}

impl Logic for QpSetup {
    #[hdl_gen]
    fn update(&mut self) {
        let setup = self.setup.val();
        let operation = Operation::from(setup.qp_command);
        let priority = if setup.qp_outer_tag.get_bit(TAG_PRESENT_BIT) {
            setup.qp_outer_tag.get_bits::<3>(TAG_PRIORITY_BIT)
        } else if setup.qp_inner_tag.get_bit(TAG_PRESENT_BIT) {
            setup.qp_inner_tag.get_bits::<3>(TAG_PRIORITY_BIT)
        } else {
            setup.qp_traffic_class.get_bits::<3>(5)
        };
        self.priority_enabled.d.next = (setup.priority_mask >> priority).get_bit(0);
        self.command.next = Command {
            valid: self.asking.q.val(),
            operation: self.asked.q.val(),
            qp: setup.qp_number,
            traffic_class: setup.qp_traffic_class,
        };
        if !self.priority_enabled.q.val() {
            self.command.next.traffic_class = setup.qp_traffic_class & (U::<8>::MAX - ECN_BITS);
        }
        self.peer.next = IpAddress {
            ipv6: setup.qp_ipv6.any(),
            word0: setup.qp_peer_ip0,
            word1: setup.qp_peer_ip1,
            word2: setup.qp_peer_ip2,
            word3: setup.qp_peer_ip3,
        };
        self.compose.next = self.composes.q.val();
        self.release.next = self.releases.q.val();
        self.write_peer.next = self.writes_peer.q.val();
        self.peer_live.next = operation == Operation::Start;
        self.result.next = self.answer.q.val();
        self.composes.d.next = false;
        self.releases.d.next = false;
        self.writes_peer.d.next = false;
        self.answer.d.next.valid = false;
        if self.command_ready.val() {
            self.asking.d.next = false;
        }

        let response = self.response.val();
        match self.state.q.val() {
            State::Idle => {
                if self.go.val() {
                    self.asking.d.next = true;
                    self.asked.d.next =
                        if operation == Operation::Start { Operation::Read } else { operation };
                    self.state.d.next = if operation == Operation::Start { State::Probe } else { State::Run };
                }
            }
            State::Probe => {
                if response.valid && self.row_state.val() == QpState::Free {
                    self.composes.d.next = true;
                    self.state.d.next = State::Compose;
                } else if response.valid {
                    self.answer.d.next = Response { valid: true, refused: true };
                    self.state.d.next = State::Idle;
                }
            }
            State::Compose => {
                if self.composed.val().valid && self.composed.val().refused {
                    self.answer.d.next = self.composed.val();
                    self.state.d.next = State::Idle;
                } else if self.composed.val().valid {
                    self.asking.d.next = true;
                    self.asked.d.next = Operation::Start;
                    self.state.d.next = State::Run;
                }
            }
            State::Run => {
                if response.valid {
                    let starts = operation == Operation::Start;
                    let frees = operation == Operation::Reset && !response.refused;
                    self.writes_peer.d.next = frees || (starts && !response.refused);
                    self.releases.d.next = frees || (starts && response.refused);
                    self.answer.d.next = response;
                    self.state.d.next = State::Idle;
                }
            }
        }
        if self.clear.val() {
            self.state.d.next = State::Idle;
            self.asking.d.next = false;
            self.releases.d.next = false;
            self.answer.d.next = Response::default();
        }
    }
}
