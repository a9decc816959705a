//! Learns the QPs from the traffic.
//!
//! Only frames that the stack sends make a row, and they have all that its CNP needs. Received frames name the QP by our
//! own QPN, which no sent frame carries, so the row is then *paired* with that.

mod directory;
mod evidence;
mod header_queue;
mod history;
mod life_cycle;
mod orders;
mod pairing;
mod request_log;
mod setup_source;

pub use request_log::LOG_BITS;

use super::types::{CAM_WORD_ROWS, CamWrite, Flag, Frame, KEY_BYTES, Kind, Opening, cam_words};
use crate::hdl::*;
use crate::ports::{Binding, Event, QpRequest, Response};
use crate::registers::{InlineSettings, Setup};
use crate::types::Time;
use directory::{Directory, Request};
use evidence::Evidence;
use header_queue::HeaderQueue;
use history::History;
use life_cycle::{Changes, Job, LifeCycle, Shown};
use orders::Orders;
use pairing::Pairing;
use request_log::RequestLog;
use setup_source::SetupSource;

logic_block! {
    /// Keeps the table of QPs, from the frames and from commands, and has the event core start and reset them.
    ///
    /// It takes a frame a clock each way and never stalls them: what it has no time for, it learns from later frames.
    /// A sweep of 512 forgets all QPs.
    pub struct Learner(lanes: usize, rows: usize) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Nothing is begun until this is high.
        pub open: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        pub settings: Signal<In, InlineSettings>,
        pub sent: Signal<In, Frame>,
        pub repeats_key: Signal<In, bool>,
        pub received: Signal<In, Frame>,
        pub allowed: Signal<In, Flag>,
        pub queued: Signal<In, Flag>,
        /// The headers of frames that missed.
        pub capture: Signal<Out, bool>,
        pub captured: Signal<In, bool>,
        pub captured_last: Signal<In, bool>,
        pub captured_data: Vec<Signal<In, U<64>>> = several(lanes),
        /// To and from the two CAMs.
        pub sent_write: Signal<Out, CamWrite>,
        pub received_write: Signal<Out, CamWrite>,
        pub sent_written: Signal<In, bool>,
        pub received_written: Signal<In, bool>,
        pub bitmaps: Vec<Signal<Out, U<CAM_WORD_ROWS>>> = several(KEY_BYTES * cam_words(rows)),
        /// Commands from the registers.
        pub registers: Signal<In, Setup>,
        pub registers_value: Signal<In, U<32>>,
        pub registers_go: Signal<In, bool>,
        pub register_result: Signal<Out, Response>,
        pub serves_registers: Signal<Out, bool>,
        pub shown: Signal<Out, Shown>,
        pub port: Signal<In, QpRequest>,
        pub port_response: Signal<Out, Response>,
        /// To and from the set-up of the event core and the CNP builder.
        pub setup: Signal<Out, Setup>,
        pub go: Signal<Out, bool>,
        pub result: Signal<In, Response>,
        pub setting_address: Signal<In, U<8>>,
        pub setting_value: Signal<Out, U<32>>,
        pub opening: Signal<Out, Opening>,
        pub fetch_counts: Signal<Out, bool>,
        pub counters_idle: Signal<In, bool>,
        pub binding: Signal<Out, Binding>,
        pub paired: Signal<Out, Flag>,
        pub changes: Signal<Out, Changes>,
        directory: Directory = Directory::new(rows),
        history: History = History::new(rows),
        log: RequestLog = RequestLog::new(),
        headers: HeaderQueue = HeaderQueue::new(lanes),
        evidence: Evidence = Evidence::new(rows),
        orders: Orders = Orders::new(),
        life_cycle: LifeCycle = LifeCycle::new(rows),
        pairing: Pairing = Pairing::new(rows),
        source: SetupSource = SetupSource::new(),
        request: DFF<Request>,
        closed: DFF<bool>,
        clear: Signal<Local, bool>,
    }
}

impl Logic for Learner {
    #[hdl_gen]
    fn update(&mut self) {
        let settings = self.settings.val();
        self.closed.d.next = !self.open.val();
        self.clear.next = self.closed.q.val();
        connect!(self => self.history, self.headers, self.orders, self.life_cycle, self.pairing: clear);
        connect!(self => self.directory, self.log, self.evidence: sweep);
        connect!(self => self.history, self.life_cycle: now_ns);
        connect!(self => self.history, self.headers, self.evidence: sent);
        connect!(self => self.history, self.log, self.evidence: received);

        // The life cycle and the pairing take turns at the directory.
        self.request.d.next =
            if self.pairing.busy.val() { self.pairing.request.val() } else { self.life_cycle.request.val() };
        self.directory.request.next = self.request.q.val();
        self.history.request.next = self.request.q.val();
        self.pairing.yields.next = self.life_cycle.wants_directory.val();
        self.life_cycle.pairing_busy.next = self.pairing.busy.val();
        connect!(self.directory => self.life_cycle, self.pairing: reply);
        connect!(self.history => self.life_cycle, self.pairing: findings);
        connect!(self.directory => self.history, self.evidence: binding);
        connect!(self.directory => self: sent_write, received_write, binding);
        connect!(self => self.directory: sent_written, received_written);
        for word in 0..self.bitmaps.len() {
            self.bitmaps[word].next = self.directory.bitmaps[word].val();
        }

        // New QPs, commands, reuse and age.
        let job = self.life_cycle.job.val();
        self.headers.enabled.next = settings.learning.any() && !self.life_cycle.table_full.val();
        connect!(self => self.headers: repeats_key, captured, captured_last);
        connect!(self.headers => self: capture);
        for lane in 0..self.captured_data.len() {
            self.headers.captured_data[lane].next = self.captured_data[lane].val();
        }
        connect!(self.headers => self.life_cycle, self.source: miss);
        self.headers.pop.next = self.life_cycle.miss_taken.val();
        connect!(self => self.orders, self.source: registers, port);
        self.orders.by_row.next = settings.qp_by_row.any();
        self.orders.go.next = self.registers_go.val();
        connect!(self.orders => self.life_cycle: register_order, port_order);
        connect!(self.life_cycle => self.orders: register_result, port_result);
        connect!(self.orders => self: port_response);
        self.serves_registers.next = job == Job::Registers;
        self.history.timeout_ns.next = settings.idle_timeout_ns;
        self.history.first_kind.next =
            if job == Job::Learn { self.headers.miss.val().kind } else { Kind::default() };
        connect!(self.history => self.life_cycle: reused);
        connect!(self.life_cycle => self.history: reused_taken, opening);
        connect!(self => self.life_cycle: allowed, queued, result, counters_idle);
        connect!(self.life_cycle => self: register_result, shown, go, opening, fetch_counts, changes);

        connect!(self.life_cycle => self.source: job, operation, peer_qp);
        self.source.row.next = self.life_cycle.opening.val().row;
        connect!(self => self.source: registers_value, setting_address);
        connect!(self.headers => self.source: priority, value);
        connect!(self.source => self.headers: register);
        connect!(self.source => self: setup, setting_value);

        // Pairings.
        self.evidence.enabled.next = settings.learning.any();
        connect!(self.evidence => self: paired);
        connect!(self.evidence => self.pairing: sent_answer, received_answer);
        connect!(self.pairing => self.evidence: sent_taken, received_taken);
        connect!(self.life_cycle => self.pairing: call);
        self.life_cycle.call_done.next = self.pairing.done.val();
        connect!(self.pairing => self.log: begins, goes_on);
        connect!(self.log => self.pairing: result);
        self.log.peer.next = self.request.q.val().key.peer;
        self.log.psn.next = self.request.q.val().psn;
    }
}
