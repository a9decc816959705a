//! The shaper: a shared buffer in which the frames of QPs that may not send wait their turn.
//!
//! Every frame is written to pages of four beats. The dispatcher either has those read out at once, or links them into
//! the QP's queue, from which the server has them read later.

mod buffer;
mod dispatcher;
mod queue_table;
mod reporter;
mod scheduler;
mod server;
mod types;
mod writer;

use super::flags::WORD_ROWS;
use super::types::{BeatControl, Departure, Flag, Frame};
use crate::hdl::*;
use crate::ports::{Event, TapControl};
use buffer::Buffer;
use dispatcher::Dispatcher;
use queue_table::QueueTable;
use reporter::Reporter;
use scheduler::Scheduler;
use server::Server;
use types::Read;
use writer::Writer;

logic_block! {
    /// Frames go in, and come out whole and in the order of their QP. None is dropped: without room, `tready` falls.
    ///
    /// One beat a clock. A frame that is not held shows 7 clocks after its `frame`, and has no gap that it did not come
    /// with. Without `holds`, no frame is held. A held frame has to fit in the buffer. The sweep forgets all frames.
    pub struct Shaper(lanes: usize, rows: usize, pages: usize, holds: bool) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        pub open: Signal<In, bool>,
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub control: Signal<In, TapControl>,
        pub tready: Signal<Out, bool>,
        /// One pulse for each frame, in order, within 7 clocks of its eleventh beat or its last.
        pub frame: Signal<In, Frame>,
        pub capture: Signal<In, bool>,
        pub paced: Signal<In, Flag>,
        pub allowed: Signal<In, Flag>,
        pub may_send: Vec<Signal<In, U<WORD_ROWS>>> = several(rows.div_ceil(WORD_ROWS)),
        pub departure: Signal<Out, Departure>,
        pub departure_taken: Signal<In, bool>,
        pub beat: Signal<Out, BeatControl>,
        pub data: Vec<Signal<Out, U<64>>> = several(lanes),
        pub keep: Vec<Signal<Out, U<8>>> = several(lanes),
        pub advance: Vec<Signal<In, bool>> = several(lanes),
        /// A pulse for each frame that is held.
        pub held: Signal<Out, bool>,
        pub buffer_full: Signal<Out, bool>,
        writer: Writer = Writer::new(pages),
        dispatcher: Dispatcher = Dispatcher::new(rows, holds),
        queues: Optional<QueueTable> = Optional::when(holds, || QueueTable::new(rows, pages)),
        scheduler: Optional<Scheduler> = Optional::when(holds, || Scheduler::new(rows)),
        server: Optional<Server> = Optional::when(holds, || Server::new(pages)),
        buffer: Buffer = Buffer::new(lanes, pages),
        reporter: Reporter = Reporter::new(rows),
        has_room: DFF<bool>,
        clear: Signal<Local, bool>,
        read: Signal<Local, Read>,
    }
}

impl Logic for Shaper {
    #[hdl_gen]
    fn update(&mut self) {
        self.clear.next = self.sweep.val().valid;
        connect!(self => self.dispatcher, self.scheduler, self.server, self.buffer, self.reporter: clear);
        connect!(self => self.writer: rst, sweep, open, control);
        connect!(self.writer => self: tready, buffer_full);
        connect!(self.writer => self.dispatcher: page_ends, page);
        connect!(self.writer => self.buffer: write);
        connect!(self.dispatcher => self.writer: almost_full);
        connect!(self.buffer => self.writer: freed);

        connect!(self => self.dispatcher: frame, capture, allowed);
        connect!(self => self.queues: sweep);
        connect!(self.dispatcher => self.queues: append);
        connect!(self.queues => self.dispatcher: appended, queued, response_queued);
        self.held.next = self.queues.appended.val();

        connect!(self => self.scheduler, self.reporter: paced);
        connect!(self.queues => self.scheduler: queued);
        connect!(self.scheduler => self.dispatcher: draining);
        connect!(self.scheduler => self.server: offer);
        connect!(self.server => self.scheduler: picked);
        connect!(self.server => self.queues: take);
        connect!(self.queues => self.server: taken);
        connect!(self.dispatcher => self.server: link);
        if self.scheduler.is_present() {
            for word in 0..self.may_send.len() {
                self.scheduler.may_send[word].next = self.may_send[word].val();
            }
        }

        // The dispatcher and the server take turns at the output, a frame at a time.
        self.has_room.d.next = !self.buffer.almost_full.val() && !self.reporter.almost_full.val();
        self.dispatcher.has_room.next = self.has_room.q.val();
        self.server.has_room.next = self.has_room.q.val();
        self.dispatcher.claimed.next = self.server.claim.val();
        self.server.output_is_taken.next = self.dispatcher.owns_output.val();
        let serves = self.server.claim.val() && !self.dispatcher.owns_output.val();
        self.read.next = if serves { self.server.read.val() } else { self.dispatcher.read.val() };
        connect!(self => self.buffer, self.reporter: read);
        connect!(self => self.reporter: departure_taken);
        connect!(self.reporter => self: departure);

        connect!(self.buffer => self: beat);
        for lane in 0..self.tdata.len() {
            self.buffer.tdata[lane].next = self.tdata[lane].val();
            self.buffer.tkeep[lane].next = self.tkeep[lane].val();
            self.buffer.advance[lane].next = self.advance[lane].val();
            self.data[lane].next = self.buffer.data[lane].val();
            self.keep[lane].next = self.buffer.keep[lane].val();
        }
    }
}
