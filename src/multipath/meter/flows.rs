use crate::common::{Delay, ForwardedRam};
use crate::hdl::*;
use crate::multipath::ports::Received;
use crate::multipath::sizes::rows;
use crate::ports::Event;

logic_block! {
    /// Counts the QPs that are in the middle of a message, with that of the packet.
    ///
    /// Latency 5 clocks, one packet a clock, never stalls.
    pub struct Flows(qps: usize) {
        pub clock: Signal<In, Clock>,
        /// Clears a row, and the count.
        pub sweep: Signal<In, Event>,
        pub packet: Signal<In, Received>,
        pub flows: Signal<Out, U<15>>,
        active: ForwardedRam<bool> = ForwardedRam::new(rows(qps)),
        fetching: Delay<Received> = Delay::new(3),
        joins: DFF<bool>,
        starts: DFF<bool>,
        stops: DFF<bool>,
        count: DFF<U<15>>,
        with_packet: DFF<U<15>>,
        mask: Constant<U<15>> = constant(2 * qps - 1),
    }
}

impl Logic for Flows {
    #[hdl_gen]
    fn update(&mut self) {
        self.active.access.next.valid = self.packet.val().valid;
        self.active.access.next.qp = self.packet.val().qp;
        self.fetching.early.next = self.packet.val();
        if self.sweep.val().valid {
            self.active.access.next = self.sweep.val();
            self.fetching.early.next.valid = false;
        }

        self.active.changed.next = self.fetching.late.val().valid && !self.fetching.late.val().ends;
        self.joins.d.next = !self.active.current.val();
        self.starts.d.next =
            self.fetching.late.val().valid && !self.fetching.late.val().ends && !self.active.current.val();
        self.stops.d.next =
            self.fetching.late.val().valid && self.fetching.late.val().ends && self.active.current.val();

        self.with_packet.d.next = (self.count.q.val() + self.joins.q.val()) & self.mask.val();
        if self.sweep.val().valid {
            self.count.d.next = 0.into();
        } else if self.starts.q.val() {
            self.count.d.next = (self.count.q.val() + 1) & self.mask.val();
        } else if self.stops.q.val() {
            self.count.d.next = (self.count.q.val() - 1) & self.mask.val();
        }
        self.flows.next = self.with_packet.q.val();
    }
}
