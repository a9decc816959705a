//! The sender's path selector.

mod cheapest;
mod history;
mod policy;
mod spread;

use super::ports::{Choice, News, Request, Rules};
use super::sizes::bits;
use super::startup::Startup;
use crate::hdl::*;
use history::History;
use policy::Policy;

/// The bit of `age` at which the policy has settled.
const DONE_AGE: usize = 10;

record! {
    struct Row {
        destination: U<11>,
        base_lid: U<16>,
        detours: U<8>,
        paths: U<8>,
        /// The last news was congestion at the receiver.
        receiver_congested: bool,
    }
}

logic_block! {
    /// Chooses which of a destination's paths each QP sends on.
    ///
    /// It holds one request, and all else follows from that one without enables. Latency 12 clocks, a
    /// request in 12. Reset forgets all QPs and all history.
    pub struct Selector(qps: usize, destinations: usize, spreads: bool) as with_rule {
        pub clk: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub init_done: Signal<Out, bool>,
        /// Taken with each request.
        pub cfg: Signal<In, Rules>,
        pub request: Signal<In, Request>,
        pub request_ready: Signal<Out, bool>,
        pub choice: Signal<Out, Choice>,
        startup: Startup = Startup::new(qps.max(destinations)),
        rules: DFF<Rules>,
        pending: DFF<Request>,
        /// Bit i: the request was taken i + 1 clocks ago.
        age: DFF<U<11>>,
        rows: Ram<Row> = Ram::new(bits(qps)),
        fetched: DFF<Row>,
        history: History = History::new(destinations),
        policy: Policy = Policy::new(spreads),
        result: DFF<Choice>,
        row: Signal<Local, Row>,
        destination_mask: Constant<U<11>> = constant(destinations - 1),
        /// The first of the dynamic ports (RFC 6335).
        first_udp_port: Constant<U<16>> = constant(0xC000),
    }
}

impl Selector {
    /// A QP begins on one path, and gets more as those congest.
    pub fn new(qps: usize, destinations: usize) -> Self {
        Self::with_rule(qps, destinations, false)
    }

    /// A QP uses every path that costs at most `limit` more than the cheapest.
    pub fn spreading(qps: usize, destinations: usize) -> Self {
        Self::with_rule(qps, destinations, true)
    }
}

impl Logic for Selector {
    #[hdl_gen]
    fn update(&mut self) {
        self.startup.rst.next = self.rst.val();
        self.init_done.next = self.startup.done.val();
        self.request_ready.next = self.startup.done.val() && !self.pending.q.val().valid;
        self.age.d.next = self.age.q.val() << 1;
        if !self.pending.q.val().valid {
            self.rules.d.next = self.cfg.val();
            self.pending.d.next = self.request.val();
            self.age.d.next = self.request.val().valid.into();
        }
        if self.age.q.val().get_bit(DONE_AGE) || !self.startup.done.val() {
            self.pending.d.next.valid = false;
            self.age.d.next = 0.into();
        }

        self.rows.read_enable.next = true;
        self.rows.read_address.next = self.pending.q.val().qp;
        self.fetched.d.next = self.rows.read_data.val();
        self.row.next = self.fetched.q.val();
        if self.pending.q.val().news == News::Open {
            self.row.next = Row::default();
            self.row.next.destination = self.pending.q.val().destination;
            self.row.next.base_lid = self.pending.q.val().base_lid;
            self.row.next.detours = self.pending.q.val().detours;
        }
        self.row.next.destination = self.row.val().destination & self.destination_mask.val();

        self.history.sweep.next = self.startup.row.val();
        self.history.destination.next = self.row.val().destination;
        self.history.request.next = self.pending.q.val();
        self.history.penalty.next = self.rules.q.val().penalty;
        self.history.keep.next = self.age.q.val().get_bit(DONE_AGE);
        self.policy.rules.next = self.rules.q.val();
        self.policy.request.next = self.pending.q.val();
        self.policy.in_use.next = self.row.val().paths;
        self.policy.receiver_congested.next = self.row.val().receiver_congested;
        self.policy.detours.next = self.row.val().detours;
        connect!(self.policy => self.history: probed);
        self.policy.history.next = self.history.updated.val();

        self.rows.write_enable.next = self.age.q.val().get_bit(DONE_AGE);
        self.rows.write_address.next = self.pending.q.val().qp;
        self.rows.write_data.next = self.row.val();
        self.rows.write_data.next.paths = self.policy.paths.val();
        self.rows.write_data.next.receiver_congested = self.pending.q.val().news == News::Receiver;
        if self.startup.row.val().valid {
            self.rows.write_enable.next = true;
            self.rows.write_address.next = self.startup.row.val().qp;
            self.rows.write_data.next = Row::default();
        }

        self.result.d.next.valid = self.age.q.val().get_bit(DONE_AGE);
        if self.age.q.val().get_bit(DONE_AGE) {
            self.result.d.next.paths = self.policy.paths.val();
            self.result.d.next.path = self.policy.path.val();
            self.result.d.next.lid = self.row.val().base_lid | self.policy.path.val().get_bits::<16>(0);
            self.result.d.next.udp_port = self.first_udp_port.val()
                | (self.row.val().destination.get_bits::<16>(0) << 3)
                | self.policy.path.val().get_bits::<16>(0);
        }
        self.choice.next = self.result.q.val();
    }
}
