//! The path of CNPs: requests for CNPs go in; frames come out.

use crate::Build;
use crate::cnp::builder::{
    CnpBeat, CnpPort, Composer, HintWriter, LOCAL_FIELDS, MemoryFrames, OwnAddresses, PackedFrames,
    RequestQueue, SharedAddresses, VerdictRequest, VerdictWriter, WholeFrames, max_outstanding,
};
use crate::hdl::*;
use crate::ports::{Event, Response, StreamControl};
use crate::qp::cache::types::{Burst, ToFrames, WriteBeat};
use crate::registers::Setup;
use crate::types::Hint;

/// From this width on, rebuilding a frame from its fields would cost a thousand LUTs and the clock.
const WHOLE_FRAMES_WIDTH: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Store {
    Packed,
    Whole,
    Memory,
}

fn store(build: Build) -> Store {
    if build.cache().is_some() {
        Store::Memory
    } else if build.width() >= WHOLE_FRAMES_WIDTH && build.addresses().is_none() {
        Store::Whole
    } else {
        Store::Packed
    }
}

logic_block! {
    /// Chooses a store for the CNPs, and wires it between the composer and the port.
    ///
    /// Without a cache, a CNP's first beat shows 4 clocks after `issued`.
    pub struct TransmitPath(build: Build) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// The sweep after a reset.
        pub sweeping: Signal<In, bool>,
        pub setup: Signal<In, Setup>,
        pub compose: Signal<In, bool>,
        pub composed: Signal<Out, Response>,
        pub release: Signal<In, bool>,
        pub setting_address: Signal<Out, U<8>>,
        pub setting_value: Signal<In, U<32>>,
        pub issued: Signal<In, Event>,
        pub hint: Signal<In, Hint>,
        pub done: Signal<Out, bool>,
        /// With multi-path: a verdict to send among the CNPs.
        pub verdict: Optional<Signal<In, VerdictRequest>> = optional(build.multipath()),
        pub verdict_taken: Signal<Out, bool>,
        pub discarded: Signal<Out, bool>,
        pub tdata: Vec<Signal<Out, U<64>>> = several(build.lanes()),
        pub tkeep: Vec<Signal<Out, U<8>>> = several(build.lanes()),
        pub control: Signal<Out, StreamControl>,
        /// The same in every lane.
        pub tready: Vec<Signal<In, bool>> = several(build.lanes()),
        /// To and from the memory port of a cache.
        pub read: Signal<Out, Burst>,
        pub wants_to_write: Signal<Out, bool>,
        pub write: Signal<Out, WriteBeat>,
        pub memory: Signal<In, ToFrames>,
        composer: Composer = Composer::new(),
        requests: Optional<RequestQueue> = Optional::when(store(build) != Store::Memory, || {
            RequestQueue::new(build.rows(), max_outstanding(build.lanes()))
        }),
        packed: Optional<PackedFrames> =
            Optional::when(store(build) == Store::Packed, || PackedFrames::new(build.row_bits(), build.lanes())),
        own_addresses: Optional<OwnAddresses> =
            Optional::when(store(build) == Store::Packed && build.addresses().is_none(), || {
                OwnAddresses::new(build.row_bits())
            }),
        shared_addresses: Optional<SharedAddresses> = Optional::when(build.addresses().is_some(), || {
            SharedAddresses::new(build.row_bits(), build.addresses().unwrap_or_default())
        }),
        whole: Optional<WholeFrames> =
            Optional::when(store(build) == Store::Whole, || WholeFrames::new(build.row_bits(), build.lanes())),
        in_memory: Optional<MemoryFrames> =
            Optional::when(store(build) == Store::Memory, || MemoryFrames::new(build.qps(), build.lanes())),
        hint_writer: Optional<HintWriter> = Optional::when(build.hints(), || HintWriter::new(build.lanes())),
        verdict_writer: Optional<VerdictWriter> = Optional::when(build.multipath(), || VerdictWriter::new(build.lanes())),
        port: CnpPort = CnpPort::new(build.lanes()),
        clear: Signal<Local, bool>,
        beat: Signal<Local, CnpBeat>,
        data: Vec<Signal<Local, U<64>>> = several(build.lanes()),
    }
}

impl Logic for TransmitPath {
    #[hdl_gen]
    fn update(&mut self) {
        self.clear.next = self.sweeping.val();
        connect!(self => self.composer, self.requests, self.packed, self.shared_addresses, self.whole, self.in_memory: clear);
        connect!(self => self.composer: setup);
        self.composer.start.next = self.compose.val();
        self.setting_address.next = self.composer.register.val();
        self.composer.register_value.next = self.setting_value.val();
        self.composer.room.next = Response { valid: self.composer.measured.val(), refused: false };
        self.composed.next = self.composer.done.val();
        connect!(self.composer => self.packed, self.own_addresses, self.shared_addresses, self.whole, self.in_memory: halfword, composed);
        connect!(self => self.requests, self.in_memory: issued);
        connect!(self.composer => self.requests: replacing);
        connect!(self.requests => self.packed, self.whole: request);

        if self.packed.is_present() {
            connect!(self.packed => self.requests: taken);
            connect!(self.packed => self: beat);
            self.packed.ready.next = self.port.ready[0].val();
            for lane in 0..self.packed.data.len() {
                self.data[lane].next = self.packed.data[lane].val();
            }
        }
        connect!(self.packed => self.own_addresses, self.shared_addresses: load);
        if self.own_addresses.is_present() {
            self.own_addresses.row.next = self.requests.request.val().row;
            for field in 0..LOCAL_FIELDS {
                self.packed.local[field].next = self.own_addresses.local[field].val();
            }
        }
        if self.shared_addresses.is_present() {
            connect!(self => self.shared_addresses: rst, release);
            self.shared_addresses.claim.next = self.composer.measured.val();
            self.composer.room.next = self.shared_addresses.claimed.val();
            self.shared_addresses.issued.next = self.issued.val().valid;
            self.shared_addresses.done.next = self.port.done.val();
            self.shared_addresses.row.next = self.requests.request.val().row;
            self.packed.request.next.valid =
                self.requests.request.val().valid && !self.shared_addresses.unread.val();
            for field in 0..LOCAL_FIELDS {
                self.packed.local[field].next = self.shared_addresses.local[field].val();
            }
        }
        if self.whole.is_present() {
            connect!(self.whole => self.requests: taken);
            connect!(self.whole => self: beat);
            for lane in 0..self.whole.data.len() {
                self.whole.ready[lane].next = self.port.ready[lane].val();
                self.data[lane].next = self.whole.data[lane].val();
            }
        }
        if self.in_memory.is_present() {
            self.in_memory.store.next = self.composer.done.val().valid;
            self.composed.next = self.in_memory.stored.val();
            connect!(self.in_memory => self: beat);
            for lane in 0..self.in_memory.data.len() {
                self.in_memory.ready[lane].next = self.port.ready[lane].val();
                self.data[lane].next = self.in_memory.data[lane].val();
            }
        }
        connect!(self => self.in_memory: memory);
        connect!(self.in_memory => self: read, wants_to_write, write);

        connect!(self => self.hint_writer, self.verdict_writer, self.port: beat);
        connect!(self => self.hint_writer: clear, hint);
        self.hint_writer.ready.next = self.port.ready[0].val();
        self.verdict_writer.ready.next = self.port.ready[0].val();
        for lane in 0..self.data.len() {
            self.port.data[lane].next = self.data[lane].val();
            if self.hint_writer.is_present() {
                self.port.data[lane].next = self.data[lane].val() ^ self.hint_writer.flips[lane].val();
            }
        }
        for lane in 0..self.verdict_writer.flips.len() {
            if self.verdict_writer.is_verdict.val() {
                self.port.data[lane].next = self.data[lane].val() ^ self.verdict_writer.flips[lane].val();
            }
        }

        // A sink that shares the reset must not see one more beat of a frame that it has forgotten.
        self.port.clear.next = self.rst.val() || self.sweeping.val();
        connect!(self.port => self: control, done, discarded);
        connect!(self => self.verdict_writer: clear, verdict);
        connect!(self.port => self.verdict_writer: done);
        connect!(self.verdict_writer => self: verdict_taken);
        self.verdict_writer.cnp.next = self.issued.val();
        if self.verdict_writer.is_present() {
            connect!(self.verdict_writer => self.requests: issued);
            self.done.next = self.verdict_writer.cnp_done.val();
        }
        for lane in 0..self.tdata.len() {
            self.port.tready[lane].next = self.tready[lane].val();
            self.tdata[lane].next = self.port.tdata[lane].val();
            self.tkeep[lane].next = self.port.tkeep[lane].val();
        }
    }
}
