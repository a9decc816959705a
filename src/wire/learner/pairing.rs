//! Finds which of our QPNs goes with each row, by the PSN that an answer has in common with its request.

use super::directory::{Access, Reply, Request};
use super::evidence::{ReceivedAnswer, SentAnswer};
use super::history::{Distance, Findings};
use super::request_log::Match;
use crate::hdl::*;
use crate::types::Qpn;
use crate::wire::types::{InlineRow, Key, Psn};

codes! {
    enum State {
        Idle,
        /// For a sent answer: its row's peer, then each request that it may answer, and who has that request's QPN.
        ReadRow,
        SearchLog,
        FindCandidate,
        /// For a received answer: who has its QPN, and then each row that may have sent its request.
        FindOwner,
        ReadSender,
        JudgeSender,
        Conclude,
        /// Both end in these, which give `row` the QPN.
        FindRival,
        ReadRival,
        UnpairRival,
        UnpairRow,
        Pair,
    }
}

record! {
    /// A job from the life cycle. It holds until `done`.
    pub struct Call {
        valid: bool,
        /// A command has named the QPN. Otherwise the row has just been learnt from an answer with this PSN.
        is_given: bool,
        row: InlineRow,
        local_qp: Qpn,
        psn: Psn,
    }

    struct Sender {
        /// It has sent the request to that peer.
        fits: bool,
        /// It may have, in a read.
        may_fit: bool,
        distance: Distance,
        is_nearest: bool,
        is_idle: bool,
        opened: bool,
        paired: bool,
        is_unanswered: bool,
    }
}

logic_block! {
    /// Makes, checks and corrects pairings, one answer at a time.
    ///
    /// A row that is not paired is always preferred. It also takes a QPN from a row whose PSN is further from the
    /// answer's. A paired one gives way only to a QPN whose own pairing has proved wrong, or if its own QPN gets nothing
    /// while it sends. A row that a command has opened never does. An answer takes up to 8 clocks for each row, or one
    /// for each entry of the log. Reset abandons it.
    pub struct Pairing(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Only a call begins while this is high.
        pub yields: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        pub call: Signal<In, Call>,
        pub done: Signal<Out, bool>,
        pub sent_answer: Signal<In, SentAnswer>,
        pub sent_taken: Signal<Out, bool>,
        pub received_answer: Signal<In, ReceivedAnswer>,
        pub received_taken: Signal<Out, bool>,
        pub request: Signal<Out, Request>,
        pub reply: Signal<In, Reply>,
        pub findings: Signal<In, Findings>,
        pub begins: Signal<Out, bool>,
        pub goes_on: Signal<Out, bool>,
        pub result: Signal<In, Match>,
        state: DFF<State>,
        is_called: DFF<bool>,
        is_given: DFF<bool>,
        /// The answer is a received one. The two kinds take turns.
        is_received: DFF<bool>,
        waiting: DFF<bool>,
        key: DFF<Key>,
        psn: DFF<Psn>,
        row: DFF<InlineRow>,
        /// The row that the directory is asked about.
        target: DFF<InlineRow>,
        /// The row, or for a received answer the QPN, has a pairing.
        was_paired: DFF<bool>,
        owner: DFF<InlineRow>,
        checks_owner: DFF<bool>,
        owner_fits: DFF<bool>,
        /// Some row of the peer is not paired.
        has_rivals: DFF<bool>,
        /// The distance of the owner, or of the last choice that was not paired.
        nearest: DFF<Distance>,
        sender: DFF<Sender>,
        /// The best candidate so far: `chosen_qp`, or for a received answer `row`.
        has_choice: DFF<bool>,
        choice_is_free: DFF<bool>,
        chosen_qp: DFF<Qpn>,
        takes: DFF<bool>,
        searches: DFF<bool>,
        continues: DFF<bool>,
        finished: DFF<bool>,
        ends: Signal<Local, bool>,
        _last_row: u64 = rows as u64 - 1,
    }
}

impl Logic for Pairing {
    #[hdl_gen]
    fn update(&mut self) {
        let state = self.state.q.val();
        let reply = self.reply.val();
        let row = self.row.q.val();
        let target = self.target.q.val();
        let access = match state {
            State::ReadRow | State::ReadSender | State::ReadRival => Access::Read,
            State::FindCandidate | State::FindOwner | State::FindRival => Access::FindReceived,
            State::UnpairRival | State::UnpairRow => Access::Unpair,
            State::Pair => Access::Pair,
            _ => Access::None,
        };
        let asks = access != Access::None && !self.waiting.q.val();
        self.waiting.d.next = (self.waiting.q.val() || asks) && !reply.done;
        self.request.next = Request {
            valid: asks,
            access,
            row: target,
            key: self.key.q.val(),
            psn: self.psn.q.val(),
            opened: false,
        };
        self.busy.next = state != State::Idle;
        self.done.next = self.finished.q.val();
        self.sent_taken.next = self.takes.q.val() && !self.is_received.q.val();
        self.received_taken.next = self.takes.q.val() && self.is_received.q.val();
        self.begins.next = self.searches.q.val();
        self.goes_on.next = self.continues.q.val();
        self.takes.d.next = false;
        self.searches.d.next = false;
        self.continues.d.next = false;
        self.sender.d.next = Sender {
            fits: reply.entry.live && reply.same_peer && self.findings.val().has_sent,
            may_fit: self.findings.val().may_have_read,
            distance: self.findings.val().distance,
            is_nearest: self.findings.val().distance < self.nearest.q.val(),
            is_idle: self.findings.val().is_idle,
            opened: reply.entry.opened,
            paired: reply.entry.paired,
            is_unanswered: self.findings.val().is_unanswered,
        };

        self.ends.next = false;
        match state {
            State::Idle => {
                let call = self.call.val();
                let sent = self.sent_answer.val();
                let received = self.received_answer.val();
                let is_received = !call.valid && received.valid && !(sent.valid && self.is_received.q.val());
                let first_row = if call.valid { call.row } else { sent.row };
                self.row.d.next = first_row;
                self.target.d.next = first_row;
                self.key.d.next = Key {
                    qp: if call.valid { call.local_qp } else { received.key.qp },
                    peer: received.key.peer,
                };
                self.psn.d.next = if call.valid {
                    call.psn
                } else if is_received {
                    received.psn
                } else {
                    sent.psn
                };
                self.is_called.d.next = call.valid;
                self.is_given.d.next = call.valid && call.is_given;
                self.has_choice.d.next = false;
                self.choice_is_free.d.next = false;
                let takes = !self.yields.val() && (sent.valid || received.valid);
                self.takes.d.next = takes;
                if takes || (call.valid && !self.finished.q.val()) {
                    self.is_received.d.next = is_received;
                    self.state.d.next = if is_received { State::FindOwner } else { State::ReadRow };
                }
            }
            State::ReadRow => {
                self.key.d.next.peer = reply.entry.peer;
                self.was_paired.d.next = reply.entry.paired;
                if reply.done && self.is_given.q.val() {
                    self.state.d.next = State::FindRival;
                } else if reply.done && reply.entry.live && !reply.entry.opened {
                    self.searches.d.next = true;
                    self.state.d.next = State::SearchLog;
                } else if reply.done {
                    self.ends.next = true;
                }
            }
            State::SearchLog => {
                let result = self.result.val();
                self.key.d.next.qp = if result.found { result.qp } else { self.chosen_qp.q.val() };
                if result.done {
                    self.state.d.next = if result.found { State::FindCandidate } else { State::FindRival };
                    self.ends.next = !result.found && !self.has_choice.q.val();
                }
            }
            State::FindCandidate => {
                let is_free = !reply.found.valid;
                if reply.done && (!self.has_choice.q.val() || (is_free && !self.choice_is_free.q.val())) {
                    self.has_choice.d.next = true;
                    self.choice_is_free.d.next = is_free;
                    self.chosen_qp.d.next = self.key.q.val().qp;
                }
                if reply.done && !is_free && reply.found.row == row {
                    self.ends.next = true;
                } else if reply.done && is_free && !self.was_paired.q.val() {
                    self.state.d.next = State::Pair;
                } else if reply.done {
                    self.continues.d.next = true;
                    self.state.d.next = State::SearchLog;
                }
            }
            State::FindOwner => {
                self.was_paired.d.next = reply.found.valid;
                self.checks_owner.d.next = reply.found.valid;
                self.owner.d.next = reply.found.row;
                self.owner_fits.d.next = false;
                self.has_rivals.d.next = reply.saw_unpaired;
                self.nearest.d.next = Distance::MAX.into();
                self.target.d.next = if reply.found.valid { reply.found.row } else { 0.into() };
                if reply.done {
                    self.state.d.next = State::ReadSender;
                }
            }
            State::ReadSender => {
                if reply.done {
                    self.state.d.next = State::JudgeSender;
                }
            }
            State::JudgeSender => {
                let sender = self.sender.q.val();
                let fits = sender.fits && !sender.opened;
                let owner_fits = self.owner_fits.q.val();
                let may_give_way = fits && !owner_fits && (self.was_paired.q.val() || sender.is_unanswered);
                self.checks_owner.d.next = false;
                self.target.d.next = target + 1;
                self.state.d.next =
                    if target == self._last_row { State::Conclude } else { State::ReadSender };
                if self.checks_owner.q.val() {
                    let may_stay = sender.fits || sender.may_fit;
                    self.owner_fits.d.next = may_stay;
                    if sender.fits {
                        self.nearest.d.next = sender.distance;
                    }
                    self.target.d.next = 0.into();
                    self.state.d.next = State::ReadSender;
                    self.ends.next = sender.opened || (may_stay && !self.has_rivals.q.val());
                } else if fits && !sender.paired && sender.is_nearest && !(owner_fits && sender.is_idle) {
                    self.row.d.next = target;
                    self.has_choice.d.next = true;
                    self.nearest.d.next = sender.distance;
                    if !owner_fits {
                        self.state.d.next = State::Conclude;
                    }
                } else if may_give_way && !self.has_choice.q.val() {
                    self.row.d.next = target;
                    self.has_choice.d.next = true;
                }
            }
            State::Conclude => {
                let was_paired = self.was_paired.q.val();
                self.target.d.next = self.owner.q.val();
                self.state.d.next = if was_paired { State::UnpairRival } else { State::FindRival };
                self.ends.next = !self.has_choice.q.val() && (!was_paired || self.owner_fits.q.val());
            }
            State::FindRival => {
                self.has_choice.d.next = true;
                self.target.d.next = if reply.found.valid { reply.found.row } else { row };
                if reply.done {
                    self.state.d.next = if reply.found.valid { State::ReadRival } else { State::UnpairRow };
                }
            }
            State::ReadRival => {
                if reply.done {
                    self.state.d.next = State::UnpairRival;
                    self.ends.next = reply.entry.opened;
                }
            }
            State::UnpairRival => {
                if reply.done {
                    self.target.d.next = row;
                    self.state.d.next = State::UnpairRow;
                    self.ends.next = !self.has_choice.q.val();
                }
            }
            State::UnpairRow => {
                if reply.done {
                    self.state.d.next = State::Pair;
                }
            }
            State::Pair => self.ends.next = reply.done,
        }
        self.finished.d.next = self.ends.val() && self.is_called.q.val();
        if self.ends.val() || self.clear.val() {
            self.state.d.next = State::Idle;
        }
        if self.clear.val() {
            self.waiting.d.next = false;
            self.is_received.d.next = false;
        }
    }
}
