//! Turns the PSNs of standard RC traffic into the feedback that programs read.

use super::flags::FlagRam;
use super::types::{Departure, Flag, Frame, InlineRow, Opening, PSN_SIGN_BIT, Psn};
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::isa::Handler;
use crate::ports::{Event, Feedback, Sent};
use crate::types::Time;

/// All QPs share 2 to this power records of the packets in flight.
pub const RECORD_BITS: usize = 12;
/// A record's place is its PSN, with the upper half mixed with the product of the lower half and the row in the field
/// GF(64), whose polynomial this is. So two QPs that run in step meet in one place of 64, and not in every place.
const HALF_BITS: usize = RECORD_BITS / 2;
const FIELD_POLYNOMIAL: u64 = 0b00_0011;
/// With a full buffer, an ACK is waited for during 4 RTTs, but at least about this long.
const MIN_PATIENCE_NS: u64 = 1 << 15;
/// One row is checked for a timeout in every 2 to this power clocks.
const POLL_BITS: usize = 6;

codes! {
    enum Work {
        Open,
        Send,
        Ack,
        Poll,
    }

    enum State {
        Idle,
        Fetch,
        Register,
        Compare,
        /// Only for a poll, which compares the time waited with its limits.
        Age,
        Decide,
        /// Until the event core has taken the report and the feedback.
        Emit,
    }
}

record! {
    struct Answer {
        row: InlineRow,
        psn: Psn,
        is_nak: bool,
    }

    /// Byte counts run from the QP's start, and wrap.
    struct Connection {
        has_program: bool,
        has_sent: bool,
        sent_bytes: U<32>,
        /// Acknowledged, or given up.
        settled_bytes: U<32>,
        last_psn: Psn,
        highest_psn: Psn,
        /// A packet that asks for an ACK is in flight. The latest has this PSN.
        awaits_ack: bool,
        awaited_psn: Psn,
        /// A NAK has come, and the stack's resends have not: the peer will answer none of the frames that are ahead of them.
        awaits_resend: bool,
        waits_since_ns: Time,
        rtt_ns: Time,
    }

    /// One packet in flight.
    struct Record {
        valid: bool,
        row: InlineRow,
        psn: Psn,
        is_resent: bool,
        sent_ns: Time,
        /// Up to and including it.
        sent_bytes: U<32>,
    }

    struct Comparison {
        went_back: bool,
        is_resent: bool,
        answers_awaited: bool,
        has_record: bool,
        in_flight_bytes: U<32>,
        acked_bytes: U<32>,
        remaining_bytes: U<32>,
        total_bytes: U<32>,
        rtt_ns: Time,
        waited_ns: Time,
    }
}

logic_block! {
    /// Reports each paced frame to the event core. For a QP with a program it also keeps each request's time and
    /// byte count by its PSN, so that any ACK gives an RTT and the bytes that it covers.
    ///
    /// A NAK, a step back in the PSNs and a timeout each give up all that is in flight. ACKs are cumulative, so one
    /// that finds the queue full or its record overwritten is skipped. An event takes 6 clocks. The sweep forgets all.
    pub struct AckTracker(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub now_ns: Signal<In, Time>,
        pub timeout_ns: Signal<In, U<31>>,
        /// At least 64 clocks apart, and at least as long before the QP starts.
        pub opening: Signal<In, Opening>,
        pub opens_with_program: Signal<In, bool>,
        /// The stack's ACKs may be stuck behind its data, and so may the peer's. A wait then ends early.
        pub buffer_full: Signal<In, bool>,
        pub paired: Signal<In, Flag>,
        pub departure: Signal<In, Departure>,
        pub departure_taken: Signal<Out, bool>,
        pub received: Signal<In, Frame>,
        pub sent: Signal<Out, Sent>,
        pub sent_ready: Signal<In, bool>,
        pub feedback: Signal<Out, Feedback>,
        pub feedback_ready: Signal<In, bool>,
        pub has_program: Signal<Out, Flag>,
        pub awaits_ack: Signal<Out, Flag>,
        pub timed_out: Signal<Out, bool>,
        answers: SmallFifo<Answer> = SmallFifo::new(),
        connections: Ram<Connection> = Ram::new(rows.ilog2() as usize),
        records: Ram<Record> = Ram::new(RECORD_BITS),
        pairings: FlagRam = FlagRam::new(rows),
        state: DFF<State>,
        opened: DFF<Opening>,
        poll_clocks: DFF<U<POLL_BITS>>,
        poll_is_due: DFF<bool>,
        polled_row: DFF<InlineRow>,
        work: DFF<Work>,
        /// For an ACK, `solicits` says that it is a NAK.
        event: DFF<Departure>,
        place: DFF<U<RECORD_BITS>>,
        connection: DFF<Connection>,
        record: DFF<Record>,
        is_paired: DFF<bool>,
        compared: DFF<Comparison>,
        is_overdue: DFF<bool>,
        is_stuck: DFF<bool>,
        stores: DFF<bool>,
        stores_record: DFF<bool>,
        report: DFF<Sent>,
        told: DFF<Feedback>,
        expired: DFF<bool>,
        product: Signal<Local, U<HALF_BITS>>,
        multiple: Signal<Local, U<HALF_BITS>>,
        _row_mask: u64 = rows as u64 - 1,
    }
}

impl Logic for AckTracker {
    #[hdl_gen]
    fn update(&mut self) {
        let sweep = self.sweep.val();
        let state = self.state.q.val();
        let work = self.work.q.val();
        let event = self.event.q.val();
        let connection = self.connection.q.val();
        let record = self.record.q.val();
        let compared = self.compared.q.val();
        let now_ns = self.now_ns.val();

        let received = self.received.val();
        self.answers.clear.next = sweep.valid;
        self.answers.push.next = received.valid && received.found.valid && received.kind.is_answer;
        self.answers.tail.next =
            Answer { row: received.found.row, psn: received.psn, is_nak: received.is_nak };
        self.answers.pop.next = state == State::Fetch && work == Work::Ack;
        self.departure_taken.next = state == State::Fetch && work == Work::Send;
        self.poll_clocks.d.next = self.poll_clocks.q.val() + 1;
        if self.poll_clocks.q.val().all() {
            self.poll_is_due.d.next = true;
        }

        // The records' address is worked out a clock ahead, as their RAMs are many and lie far apart.
        let answer = self.answers.head.val();
        let has_answer = self.answers.not_empty.val();
        let takes_departure = self.departure.val().valid && !(has_answer && work == Work::Send);
        let next_row = if takes_departure { self.departure.val().row } else { answer.row };
        let next_psn = if takes_departure { self.departure.val().psn } else { answer.psn };
        self.product.next = next_row.get_bits::<HALF_BITS>(0) ^ next_row.get_bits::<HALF_BITS>(HALF_BITS);
        self.multiple.next = next_psn.get_bits::<HALF_BITS>(0);
        for bit in 0..HALF_BITS {
            if next_row.get_bit(bit) {
                self.product.next = self.product.val() ^ self.multiple.val();
            }
            let overflow: U<HALF_BITS> =
                if self.multiple.val().get_bit(HALF_BITS - 1) { FIELD_POLYNOMIAL.into() } else { 0.into() };
            self.multiple.next = (self.multiple.val() << 1) ^ overflow;
        }
        if state == State::Idle {
            self.place.d.next = next_psn.get_bits::<RECORD_BITS>(0)
                ^ (self.product.val().get_bits::<RECORD_BITS>(0) << HALF_BITS as u64);
        }
        let row = event.row.get_bits::<24>(0);
        self.connections.read_enable.next = true;
        self.connections.read_address.next = row;
        self.connections.write_enable.next = self.stores.q.val();
        self.connections.write_address.next = row;
        self.connections.write_data.next = connection;
        self.records.read_enable.next = true;
        self.records.read_address.next = self.place.q.val().get_bits::<24>(0);
        self.records.write_enable.next = self.stores_record.q.val();
        self.records.write_address.next = self.place.q.val().get_bits::<24>(0);
        self.records.write_data.next = Record {
            valid: work == Work::Send,
            row: event.row,
            psn: event.psn,
            is_resent: compared.is_resent,
            sent_ns: now_ns,
            sent_bytes: connection.sent_bytes,
        };
        self.record.d.next = self.records.read_data.val();
        self.pairings.write.next = self.paired.val();
        self.pairings.row.next = event.row;
        self.is_paired.d.next = self.pairings.value.val();
        self.has_program.next =
            Flag { valid: self.stores.q.val(), row: event.row, value: connection.has_program };
        self.awaits_ack.next =
            Flag { valid: self.stores.q.val(), row: event.row, value: connection.awaits_ack };
        self.sent.next = Sent { qp: row, ..self.report.q.val() };
        self.feedback.next = Feedback { qp: row, ..self.told.q.val() };
        self.timed_out.next = self.expired.q.val();
        self.stores.d.next = false;
        self.stores_record.d.next = false;
        self.expired.d.next = false;
        self.is_overdue.d.next = state == State::Age
            && connection.awaits_ack
            && compared.waited_ns > self.timeout_ns.val().get_bits::<32>(0);
        self.is_stuck.d.next = state == State::Age
            && self.buffer_full.val()
            && compared.waited_ns > (connection.rtt_ns << 2) | MIN_PATIENCE_NS;

        match state {
            State::Idle => {
                self.state.d.next = State::Fetch;
                self.event.d.next = self.departure.val();
                if self.opened.q.val().valid {
                    self.work.d.next = Work::Open;
                    self.event.d.next.row = self.opened.q.val().row;
                    self.opened.d.next.valid = false;
                } else if self.poll_is_due.q.val() {
                    self.work.d.next = Work::Poll;
                    self.event.d.next.row = self.polled_row.q.val();
                    self.polled_row.d.next = (self.polled_row.q.val() + 1) & self._row_mask;
                    self.poll_is_due.d.next = false;
                } else if takes_departure {
                    self.work.d.next = Work::Send;
                } else if has_answer {
                    self.work.d.next = Work::Ack;
                    self.event.d.next.row = answer.row;
                    self.event.d.next.psn = answer.psn;
                    self.event.d.next.solicits = answer.is_nak;
                } else {
                    self.state.d.next = State::Idle;
                }
            }
            State::Fetch => self.state.d.next = State::Register,
            State::Register => {
                self.connection.d.next = self.connections.read_data.val();
                self.state.d.next = State::Compare;
            }
            State::Compare => {
                self.compared.d.next = Comparison {
                    went_back: connection.has_sent
                        && !(connection.last_psn - event.psn).get_bit(PSN_SIGN_BIT),
                    is_resent: connection.has_sent
                        && !(connection.highest_psn - event.psn).get_bit(PSN_SIGN_BIT),
                    answers_awaited: !(event.psn - connection.awaited_psn).get_bit(PSN_SIGN_BIT),
                    has_record: record.valid && record.row == event.row && record.psn == event.psn,
                    in_flight_bytes: connection.sent_bytes - connection.settled_bytes,
                    acked_bytes: record.sent_bytes - connection.settled_bytes,
                    remaining_bytes: connection.sent_bytes - record.sent_bytes,
                    total_bytes: connection.sent_bytes + event.bytes.get_bits::<32>(0),
                    rtt_ns: now_ns - record.sent_ns,
                    waited_ns: now_ns - connection.waits_since_ns,
                };
                self.state.d.next = if work == Work::Poll { State::Age } else { State::Decide };
            }
            State::Age => self.state.d.next = State::Decide,
            State::Decide => {
                // Nothing acknowledges a response, nor anything of a QP that is not paired yet. Their bytes count as
                // in flight until the ACK of a later request.
                let sends = work == Work::Send;
                let tracks = sends && connection.has_program && event.is_request && self.is_paired.q.val();
                let expires = self.is_overdue.q.val();
                let is_nak = work == Work::Ack && event.solicits;
                let gives_up = expires || is_nak || (tracks && compared.went_back);
                let is_ack = work == Work::Ack && !event.solicits;
                let advances = is_ack
                    && compared.has_record
                    && compared.acked_bytes.any()
                    && !compared.acked_bytes.get_bit(31)
                    && !compared.remaining_bytes.get_bit(31);
                let is_stuck = self.is_stuck.q.val();
                let ends_wait =
                    connection.awaits_ack && (gives_up || is_stuck || (is_ack && compared.answers_awaited));

                // The ACK of a packet that was sent twice may be for either copy, so it repeats the last RTT.
                let rtt_ns = if record.is_resent && connection.rtt_ns.any() {
                    connection.rtt_ns
                } else {
                    compared.rtt_ns
                };
                self.told.d.next = Feedback::default();
                if gives_up {
                    self.connection.d.next.settled_bytes = connection.sent_bytes;
                    self.told.d.next.valid = compared.in_flight_bytes.any();
                    self.told.d.next.kind = Handler::Nack.into();
                    self.told.d.next.bytes = compared.in_flight_bytes;
                } else {
                    self.told.d.next.valid = advances;
                    self.told.d.next.kind = Handler::Ack.into();
                    self.told.d.next.bytes = compared.acked_bytes;
                    self.told.d.next.time_ns = rtt_ns;
                    self.told.d.next.backlog = compared.remaining_bytes.get_bits::<31>(0);
                }
                if advances {
                    self.connection.d.next.settled_bytes = record.sent_bytes;
                    self.connection.d.next.rtt_ns = rtt_ns;
                }
                if advances || gives_up || !connection.awaits_ack {
                    self.connection.d.next.waits_since_ns = now_ns;
                }
                if ends_wait {
                    self.connection.d.next.awaits_ack = false;
                }
                if advances || gives_up {
                    self.connection.d.next.awaits_resend = is_nak;
                }
                if sends {
                    self.connection.d.next.sent_bytes = compared.total_bytes;
                }
                if tracks {
                    self.connection.d.next.has_sent = true;
                    self.connection.d.next.last_psn = event.psn;
                    if !compared.is_resent {
                        self.connection.d.next.highest_psn = event.psn;
                    }
                    if event.solicits && (compared.went_back || !connection.awaits_resend) {
                        self.connection.d.next.awaits_ack = true;
                        self.connection.d.next.awaited_psn = event.psn;
                    }
                }
                if work == Work::Open {
                    self.connection.d.next = Connection::default();
                    self.connection.d.next.has_program = self.opens_with_program.val();
                }

                // A report of no bytes brings a pass, in which a QP that no longer awaits an ACK is let go.
                self.report.d.next.valid = sends || ends_wait;
                self.report.d.next.bytes = if sends { event.bytes } else { 0.into() };
                self.stores.d.next = true;
                self.stores_record.d.next = tracks;
                self.expired.d.next = expires;
                self.state.d.next = State::Emit;
            }
            State::Emit => {
                let report_waits = self.report.q.val().valid && !self.sent_ready.val();
                let feedback_waits = self.told.q.val().valid && !self.feedback_ready.val();
                self.report.d.next.valid = report_waits;
                self.told.d.next.valid = feedback_waits;
                if !report_waits && !feedback_waits {
                    self.state.d.next = State::Idle;
                }
            }
        }
        if self.opening.val().valid {
            self.opened.d.next = self.opening.val();
        }

        if sweep.valid {
            self.state.d.next = State::Idle;
            self.work.d.next = Work::Open;
            self.event.d.next.row = sweep.qp.get_bits::<10>(0) & self._row_mask;
            self.place.d.next = sweep.qp.get_bits::<RECORD_BITS>(0);
            self.connection.d.next = Connection::default();
            self.stores.d.next = true;
            self.stores_record.d.next = true;
            self.opened.d.next.valid = false;
            self.poll_clocks.d.next = 0.into();
            self.poll_is_due.d.next = false;
            self.polled_row.d.next = 0.into();
            self.report.d.next.valid = false;
            self.told.d.next.valid = false;
        }
    }
}
