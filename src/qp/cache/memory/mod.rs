//! All that is behind the cache: the lines in memory, and the deadlines of the QPs that are out there.

mod bitmap;
mod port;
mod reader;
mod scanner;
mod summary;
mod writer;

use super::types::{Departure, Fill, FromFrames, Header, ToFrames};
use crate::Build;
use crate::hdl::*;
use crate::ports::{AxiRequest, AxiResponse, Due, Event};
use crate::qp::port::WordAnswer;
use crate::registers::CacheSettings;
use bitmap::Bitmap;
use port::Port;
use reader::Reader;
use scanner::Scanner;
use summary::{Reminder, Summary};
use writer::Writer;

logic_block! {
    /// Gives each miss the line that its QP last left with, or says that there is none.
    ///
    /// Fills come in the order of the misses. Each `*_taken` input pops the output of that name. It also wakes
    /// evicted QPs whose deadlines have come. The sweep forgets every line, and `rst` abandons the bursts.
    pub struct Memory(build: Build) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        pub settings: Signal<In, CacheSettings>,
        pub now_ns: Signal<In, U<32>>,
        pub miss: Signal<In, Event>,
        /// A QP has lost its way, and its departure will follow.
        pub evicts: Signal<In, bool>,
        pub fill: Signal<Out, Fill>,
        pub fill_taken: Signal<In, bool>,
        pub header: Signal<Out, Header>,
        pub header_taken: Signal<In, bool>,
        pub body: Signal<Out, U<64>>,
        pub body_taken: Signal<In, bool>,
        pub leaving_word: Signal<In, WordAnswer>,
        pub departure: Signal<In, Departure>,
        pub departure_taken: Signal<Out, bool>,
        pub evicted: Signal<Out, Event>,
        pub due: Signal<Out, Due>,
        /// A line could not be written, so its QP is free.
        pub lost: Signal<Out, Event>,
        /// Keeps `lost` low a clock later.
        pub hold_landing: Signal<In, bool>,
        pub error: Signal<Out, bool>,
        pub wake: Signal<Out, Event>,
        pub wake_taken: Signal<In, bool>,
        pub from_frames: Signal<In, FromFrames>,
        pub to_frames: Signal<Out, ToFrames>,
        pub request: Signal<Out, AxiRequest>,
        pub response: Signal<In, AxiResponse>,
        pub busy: Signal<Out, bool>,
        reader: Reader = Reader::new(build),
        writer: Writer = Writer::new(build),
        bitmap: Bitmap = Bitmap::new(build),
        summary: Summary = Summary::new(build),
        scanner: Scanner = Scanner::new(build),
        port: Port = Port::new(build),
        landed: DFF<Event>,
        written: DFF<bool>,
        reminder: DFF<Reminder>,
        takes_landing: Signal<Local, bool>,
    }
}

impl Logic for Memory {
    #[hdl_gen]
    fn update(&mut self) {
        self.reader.clear.next = self.sweep.val().valid;
        self.reader.miss.next = self.miss.val();
        self.reader.evicts.next = self.evicts.val();
        self.reader.landed.next = self.landed.q.val().valid;
        self.reader.answer.next = self.bitmap.answer.val();
        self.reader.read_taken.next = self.port.reads_taken[0].val();
        self.reader.beat.next = self.port.beats[0].val();
        self.reader.fill_taken.next = self.fill_taken.val();
        self.reader.header_taken.next = self.header_taken.val();
        self.reader.body_taken.next = self.body_taken.val();
        self.fill.next = self.reader.fill.val();
        self.header.next = self.reader.header.val();
        self.body.next = self.reader.body.val();

        self.takes_landing.next = !self.reminder.q.val().due.valid && !self.hold_landing.val();
        self.writer.clear.next = self.sweep.val().valid;
        self.writer.slack_ns.next = self.settings.val().cache_slack_ns;
        connect!(self => self.writer: leaving_word, departure);
        self.writer.may_write.next = self.port.room.val() && !self.from_frames.val().wants_to_write;
        self.writer.written.next = self.port.line_written.val();
        self.writer.landing_taken.next = self.takes_landing.val();
        self.departure_taken.next = self.writer.departure_taken.val();
        self.evicted.next = self.writer.evicted.val();
        self.due.next = self.writer.due.val();

        self.landed.d.next = self.writer.landing.val().qp;
        self.landed.d.next.valid = self.writer.landing.val().qp.valid && self.takes_landing.val();
        self.written.d.next = self.writer.landing.val().written;
        self.lost.next.valid = self.landed.q.val().valid && !self.written.q.val();
        self.lost.next.qp = self.landed.q.val().qp;
        self.bitmap.sweep.next = self.sweep.val();
        self.bitmap.change.next = self.landed.q.val();
        self.bitmap.value.next = self.written.q.val();
        self.bitmap.test.next = self.reader.test.val();

        if self.reminder.q.val().due.valid {
            self.reminder.d.next.due.valid = !self.summary.ready.val() && !self.sweep.val().valid;
        } else if self.writer.landing.val().qp.valid {
            self.reminder.d.next.qp = self.writer.landing.val().qp.qp;
            self.reminder.d.next.due = self.writer.landing.val().due;
            self.reminder.d.next.due.valid = self.writer.landing.val().due.valid && !self.hold_landing.val();
        } else {
            self.reminder.d.next = self.scanner.reminder.val();
        }
        self.summary.sweep.next = self.sweep.val();
        self.summary.now_ns.next = self.now_ns.val();
        self.summary.reminder.next = self.reminder.q.val();
        self.summary.scanning.next = self.scanner.scanning.val();
        self.scanner.clear.next = self.sweep.val().valid;
        self.scanner.now_ns.next = self.now_ns.val();
        self.scanner.scan.next = self.summary.scan.val();
        self.scanner.read_taken.next = self.port.reads_taken[2].val();
        self.scanner.beat.next = self.port.beats[2].val();
        self.scanner.wake_taken.next = self.wake_taken.val();
        self.scanner.reminder_taken.next =
            !self.reminder.q.val().due.valid && !self.writer.landing.val().qp.valid;
        self.wake.next = self.scanner.wake.val();

        self.port.rst.next = self.rst.val();
        self.port.clear.next = self.sweep.val().valid;
        self.port.base.next = (self.settings.val().cache_base_high.get_bits::<64>(0) << 32)
            | self.settings.val().cache_base_low.get_bits::<64>(0);
        self.port.reads[0].next = self.reader.read.val();
        self.port.reads[1].next = self.from_frames.val().read;
        self.port.reads[2].next = self.scanner.read.val();
        self.port.line_write.next = self.writer.beat.val();
        self.port.frame_write.next = self.from_frames.val().write;
        self.port.response.next = self.response.val();
        self.request.next = self.port.request.val();
        self.error.next = self.port.error.val();
        self.to_frames.next.mark_refused = 0.into();
        self.to_frames.next.cnp_refused = 0.into();
        self.to_frames.next.read_taken = self.port.reads_taken[1].val();
        self.to_frames.next.beat = self.port.beats[1].val();
        self.to_frames.next.may_write = self.port.room.val() && !self.writer.writing.val();
        self.to_frames.next.written = self.port.frame_written.val();
        self.busy.next = self.writer.busy.val() || self.summary.busy.val() || self.scanner.busy.val();
    }
}
