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
use super::types::{BeatControl, Departure, Edit, Flag, Frame};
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
        /// Stops the input. The sweep after it must last a clock for each page and for each row.
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        /// `tready` stays low until this is high.
        pub open: Signal<In, bool>,
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub control: Signal<In, TapControl>,
        pub tready: Signal<Out, bool>,
        /// One pulse for each frame, in order, within 7 clocks of the beat that ends its headers.
        pub frame: Signal<In, Frame>,
        /// With `frame`: the learner wants its headers.
        pub capture: Signal<In, bool>,
        /// A write of a row's bit: it is below line rate or has a program, so its frames are reported.
        pub paced: Signal<In, Flag>,
        /// A write of one bit of `may_send`, which has a bit for each row.
        pub allowed: Signal<In, Flag>,
        pub may_send: Vec<Signal<In, U<WORD_ROWS>>> = several(rows.div_ceil(WORD_ROWS)),
        /// A write of a row's bit: it has frames waiting. The sweep writes every row's.
        pub queued: Signal<Out, Flag>,
        /// The report of a frame. It holds until `departure_taken`, and no frame begins while 10 wait.
        pub departure: Signal<Out, Departure>,
        pub departure_taken: Signal<In, bool>,
        pub beat: Signal<Out, BeatControl>,
        /// With a frame's first beat.
        pub edit: Signal<Out, Edit>,
        pub data: Vec<Signal<Out, U<64>>> = several(lanes),
        pub keep: Vec<Signal<Out, U<8>>> = several(lanes),
        /// The output's ready, the same in every lane.
        pub advance: Vec<Signal<In, bool>> = several(lanes),
        /// A pulse for each frame that is held.
        pub held: Signal<Out, bool>,
        /// Too few pages are free for another frame to begin.
        pub buffer_full: Signal<Out, bool>,
        writer: Writer = Writer::new(pages),
        dispatcher: Dispatcher = Dispatcher::new(rows, holds),
        queues: Optional<QueueTable> = Optional::when(holds, || QueueTable::new(rows, pages)),
        scheduler: Optional<Scheduler> = Optional::when(holds, || Scheduler::new(rows)),
        server: Optional<Server> = Optional::when(holds, || Server::new(pages)),
        buffer: Buffer = Buffer::new(lanes, pages),
        reporter: Reporter = Reporter::new(rows),
        has_room: DFF<bool>,
        may_begin: DFF<bool>,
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
        self.queued.next =
            Flag { valid: self.clear.val(), row: self.sweep.val().qp.get_bits::<10>(0), value: false };
        if self.queues.is_present() {
            connect!(self.queues => self: queued);
        }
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
        self.has_room.d.next = !self.buffer.almost_full.val();
        self.may_begin.d.next = !self.reporter.almost_full.val();
        self.dispatcher.may_begin.next = self.may_begin.q.val();
        self.server.may_begin.next = self.may_begin.q.val();
        self.dispatcher.has_room.next = self.has_room.q.val();
        self.server.has_room.next = self.has_room.q.val();
        self.dispatcher.claimed.next = self.server.claim.val();
        self.server.output_is_taken.next = self.dispatcher.owns_output.val();
        let serves = self.server.claim.val() && !self.dispatcher.owns_output.val();
        self.read.next = if serves { self.server.read.val() } else { self.dispatcher.read.val() };
        connect!(self => self.buffer, self.reporter: read);
        connect!(self => self.reporter: departure_taken);
        connect!(self.reporter => self: departure);

        connect!(self.buffer => self: beat, edit);
        for lane in 0..self.tdata.len() {
            self.buffer.tdata[lane].next = self.tdata[lane].val();
            self.buffer.tkeep[lane].next = self.tkeep[lane].val();
            self.buffer.advance[lane].next = self.advance[lane].val();
            self.data[lane].next = self.buffer.data[lane].val();
            self.keep[lane].next = self.buffer.keep[lane].val();
        }
    }
}
