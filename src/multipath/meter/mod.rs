//! The receiver's meter.

mod flows;
mod periods;
mod throughput;

use super::ports::{Reading, Received};
use super::startup::Startup;
use crate::common::Delay;
use crate::hdl::*;
use flows::Flows;
use periods::Periods;
use throughput::Throughput;

/// The shortest period is 2^10 ns, and the longest 2^16.
pub const MIN_PERIOD_SHIFT: u64 = 10;
const MAX_PERIOD_SHIFT: u64 = 16;

logic_block! {
    /// Gives for each packet the receiver's throughput, and how many flows are arriving at once.
    ///
    /// Latency 11 clocks, one packet a clock, never stalls. Reset forgets all bytes and flows.
    pub struct Meter(qps: usize) {
        pub clk: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub init_done: Signal<Out, bool>,
        pub now_ns: Signal<In, U<32>>,
        /// A period is 2^this ns. Values outside 10 to 16 act as the nearer of the two.
        pub period_shift: Signal<In, U<5>>,
        pub packet: Signal<In, Received>,
        pub reading: Signal<Out, Reading>,
        startup: Startup = Startup::new(qps),
        arrived: DFF<Received>,
        arrived_ns: DFF<U<32>>,
        /// A period is 1,024 ns, doubled this many times.
        doublings: DFF<U<3>>,
        periods: Periods = Periods::new(),
        throughput: Throughput = Throughput::new(),
        flows: Flows = Flows::new(qps),
        counted: Delay<U<15>> = Delay::new(5),
        measuring: Delay<bool> = Delay::new(10),
    }
}

impl Logic for Meter {
    #[hdl_gen]
    fn update(&mut self) {
        self.startup.rst.next = self.rst.val();
        self.init_done.next = self.startup.done.val();
        self.arrived.d.next = self.packet.val();
        self.arrived.d.next.valid = self.packet.val().valid && self.startup.done.val();
        self.arrived_ns.d.next = self.now_ns.val();
        self.doublings.d.next = self.period_shift.val().get_bits::<3>(0) - MIN_PERIOD_SHIFT % 8;
        if self.period_shift.val() < MIN_PERIOD_SHIFT {
            self.doublings.d.next = 0.into();
        } else if self.period_shift.val() > MAX_PERIOD_SHIFT {
            self.doublings.d.next = (MAX_PERIOD_SHIFT - MIN_PERIOD_SHIFT).into();
        }

        self.periods.clear.next = self.startup.row.val().valid;
        self.periods.doublings.next = self.doublings.q.val();
        self.periods.packet.next = self.arrived.q.val();
        self.periods.now_ns.next = self.arrived_ns.q.val();
        self.throughput.doublings.next = self.doublings.q.val();
        connect!(self.periods => self.throughput: bytes, earlier_bytes);
        self.flows.sweep.next = self.startup.row.val();
        self.flows.packet.next = self.arrived.q.val();

        self.counted.early.next = self.flows.flows.val();
        self.measuring.early.next = self.arrived.q.val().valid;
        self.reading.next.valid = self.measuring.late.val();
        self.reading.next.throughput_mbps = self.throughput.mbps.val();
        self.reading.next.flows = self.counted.late.val();
    }
}
