//! What a cache changes for the full core. Each QP's CNP lives in memory, and the builder only stages it.

mod digests;
mod reader;
mod writer;

use super::types::{FromFrames, ToFrames};
use crate::Build;
use crate::cnp::builder::FrameWord;
use crate::hdl::*;
use crate::parser::Sender;
use crate::ports::{Event, Response};
use crate::registers::Setup;
use digests::{Digest, Sources};
use reader::FrameReader;
use writer::FrameWriter;

/// The builder's rows: more than the CNPs that can be outstanding.
pub const STAGING_ROWS: usize = 32;

fn needs_memory(build: Build) -> Build {
    assert!(!build.forgets(), "the full core keeps its peers and CNPs in the memory behind its cache");
    build
}

logic_block! {
    pub struct FrameSide(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub setup: Signal<In, Setup>,
        /// From the parser, and as the two intakes are emptied.
        pub sender: Signal<In, Sender>,
        pub marked: Signal<In, bool>,
        pub mark_ready: Signal<In, bool>,
        pub notified: Signal<In, bool>,
        pub cnp_ready: Signal<In, bool>,
        /// From the composer.
        pub composed_word: Signal<In, FrameWord>,
        pub composed_length: Signal<In, U<6>>,
        pub composed: Signal<In, bool>,
        pub stored: Signal<Out, Response>,
        pub notify: Signal<In, Event>,
        pub notify_done: Signal<Out, bool>,
        /// To and from the builder.
        pub word: Signal<Out, FrameWord>,
        pub last_halfword: Signal<Out, U<6>>,
        pub request: Signal<Out, Event>,
        pub sent: Signal<In, bool>,
        pub to_cache: Signal<Out, FromFrames>,
        pub from_cache: Signal<In, ToFrames>,
        peer: Digest = Digest::new(),
        marks: Sources = Sources::new(),
        cnps: Sources = Sources::new(),
        writer: FrameWriter = FrameWriter::new(needs_memory(build)),
        reader: FrameReader = FrameReader::new(),
    }
}

impl Logic for FrameSide {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, peer, marks, cnps, writer, reader);
        self.peer.sender.next.qp = self.setup.val().qp_number;
        self.peer.sender.next.ipv6 = self.setup.val().qp_ipv6.any();
        self.peer.sender.next.ip0 = self.setup.val().qp_peer_ip0;
        self.peer.sender.next.ip1 = self.setup.val().qp_peer_ip1;
        self.peer.sender.next.ip2 = self.setup.val().qp_peer_ip2;
        self.peer.sender.next.ip3 = self.setup.val().qp_peer_ip3;
        self.marks.clear.next = self.clear.val();
        self.marks.sender.next = self.sender.val();
        self.marks.arrived.next = self.marked.val();
        self.marks.ready.next = self.mark_ready.val();
        self.cnps.clear.next = self.clear.val();
        self.cnps.sender.next = self.sender.val();
        self.cnps.arrived.next = self.notified.val();
        self.cnps.ready.next = self.cnp_ready.val();
        self.to_cache.next.check_peer = self.setup.val().check_peer.any();
        self.to_cache.next.peer = self.peer.digest.val();
        self.to_cache.next.mark_source = self.marks.source.val();
        self.to_cache.next.cnp_source = self.cnps.source.val();

        self.writer.clear.next = self.clear.val();
        self.writer.word.next = self.composed_word.val();
        self.writer.last_halfword.next = self.composed_length.val();
        self.writer.composed.next = self.composed.val();
        self.writer.unfetched.next = self.reader.unfetched.val();
        self.writer.fetched.next = self.reader.fetched.val();
        self.writer.memory.next = self.from_cache.val();
        self.stored.next = self.writer.stored.val();
        self.to_cache.next.wants_to_write = self.writer.wants_to_write.val();
        self.to_cache.next.write = self.writer.write.val();

        self.reader.clear.next = self.clear.val();
        self.reader.notify.next = self.notify.val();
        self.reader.memory.next = self.from_cache.val();
        self.reader.sent.next = self.sent.val();
        self.to_cache.next.read = self.reader.read.val();
        self.notify_done.next = self.reader.notify_done.val();
        self.word.next = self.reader.word.val();
        self.last_halfword.next = self.reader.last_halfword.val();
        self.request.next = self.reader.request.val();
    }
}
