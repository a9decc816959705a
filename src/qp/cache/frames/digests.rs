//! Addresses in 32 bits, which is what a cached core compares.

use crate::common::{Delay, SmallFifo};
use crate::hdl::*;
use crate::parser::Sender;

logic_block! {
    /// An IPv4 address is its own digest. Two IPv6 addresses that differ in only one word have different ones.
    /// Latency 1 clock.
    pub struct Digest() {
        pub clock: Signal<In, Clock>,
        pub sender: Signal<In, Sender>,
        pub digest: Signal<Out, U<32>>,
        folded: DFF<U<32>>,
    }
}

impl Logic for Digest {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, folded);
        self.folded.d.next = self.sender.val().ip0;
        if self.sender.val().ipv6 {
            self.folded.d.next = !self.sender.val().ip0
                ^ ((self.sender.val().ip1 << 11) | (self.sender.val().ip1 >> 21))
                ^ ((self.sender.val().ip2 << 21) | (self.sender.val().ip2 >> 11))
                ^ ((self.sender.val().ip3 << 16) | (self.sender.val().ip3 >> 16));
        }
        self.digest.next = self.folded.q.val();
    }
}

logic_block! {
    /// The digest of each event's source, queued beside an `Intake`.
    pub struct Sources() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Four clocks before its event arrives.
        pub sender: Signal<In, Sender>,
        pub arrived: Signal<In, bool>,
        pub ready: Signal<In, bool>,
        pub source: Signal<Out, U<32>>,
        digest: Digest = Digest::new(),
        aligned: Delay<U<32>> = Delay::new(3),
        queue: SmallFifo<U<32>> = SmallFifo::new(),
    }
}

impl Logic for Sources {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, digest, aligned, queue);
        self.digest.sender.next = self.sender.val();
        self.aligned.early.next = self.digest.digest.val();
        self.queue.clear.next = self.clear.val();
        self.queue.push.next = self.arrived.val();
        self.queue.tail.next = self.aligned.late.val();
        self.queue.pop.next = self.ready.val();
        self.source.next = self.queue.head.val();
    }
}
