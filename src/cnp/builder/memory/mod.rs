//! CNPs stored byte for byte in the memory behind a cache.

mod reader;
mod writer;

use super::words::FrameWords;
use super::{CnpBeat, Composed, Halfword};
use crate::hdl::*;
use crate::ports::{Event, Response};
use crate::qp::cache::types::{Burst, ToFrames, WriteBeat};
use reader::FrameReader;
use writer::FrameWriter;

/// A QP's frame lies this many bits of address from the next.
const FRAME_ADDRESS_BITS: u64 = 7;

const _: () = assert!(super::layout::FRAME_WORDS == crate::qp::cache::geometry::FRAME_WORDS);

logic_block! {
    /// Writes the CNP of a QP that starts, and reads it back each time that one is issued, as a client of the
    /// cache's memory port. Reset forgets the CNPs under way.
    pub struct MemoryFrames(qps: usize, lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub halfword: Signal<In, Halfword>,
        pub composed: Signal<In, Composed>,
        /// The composer has finished.
        pub store: Signal<In, bool>,
        /// Refused if the QPN is past the last, or memory gave an error.
        pub stored: Signal<Out, Response>,
        pub issued: Signal<In, Event>,
        pub beat: Signal<Out, CnpBeat>,
        pub data: Vec<Signal<Out, U<64>>> = several(lanes),
        pub ready: Vec<Signal<In, bool>> = several(lanes),
        pub read: Signal<Out, Burst>,
        pub wants_to_write: Signal<Out, bool>,
        pub write: Signal<Out, WriteBeat>,
        pub memory: Signal<In, ToFrames>,
        words: FrameWords = FrameWords::new(),
        writer: FrameWriter = FrameWriter::new(qps),
        reader: FrameReader = FrameReader::new(lanes),
    }
}

impl Logic for MemoryFrames {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.words: halfword, composed);
        connect!(self => self.writer, self.reader: clear, memory);
        connect!(self => self.writer: store);
        connect!(self.words => self.writer: word);
        connect!(self.reader => self.writer: unfetched, fetched);
        self.writer.qp.next = self.composed.val().qp;
        connect!(self.writer => self: stored, wants_to_write, write);

        connect!(self => self.reader: issued);
        connect!(self.reader => self: read, beat);
        for lane in 0..self.data.len() {
            self.reader.ready[lane].next = self.ready[lane].val();
            self.data[lane].next = self.reader.data[lane].val();
        }
    }
}
