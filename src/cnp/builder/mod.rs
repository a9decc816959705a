//! CNP frames: composed once when a QP starts, stored in its row, and sent on request.
//!
//! Nothing in a QP's CNP changes from one to the next, so sending one is only a read. That keeps
//! CNPs back to back at both widths without a second wide CRC.

mod bank;
mod composer;
mod halfwords;
mod lane;
mod layout;

pub use composer::Composer;

use crate::Build;
use crate::common::{Delay, SmallFifo};
use crate::hdl::*;
use crate::ports::{Event, StreamControl};
use bank::Bank;
use lane::Lane;

record! {
    /// Eight bytes of a QP's CNP, the first in the low bits.
    pub struct FrameWord {
        valid: bool,
        qp: U<24>,
        number: U<4>,
        data: U<64>,
    }

    /// A beat of a QP's CNP.
    pub struct Cursor {
        valid: bool,
        last: bool,
        qp: U<24>,
        beat: U<4>,
    }
}

/// The first word and the log of the word count of the banks that hold words 8 to 12. The
/// longest CNP has 102 bytes.
fn tail_banks(build: Build) -> Vec<(usize, usize)> {
    if build.lanes() == 1 { vec![(8, 2), (12, 0)] } else { (8..13).map(|word| (word, 0)).collect() }
}

/// How many CNPs may be asked for and not yet sent: enough to keep the port busy, and no more
/// than the lanes can hold.
pub fn most_outstanding(build: Build) -> usize {
    if build.lanes() == 1 { 4 } else { 16 }
}

logic_block! {
    /// Sends the stored CNP of each requested QP. Latency 8 clocks; frames go back to back.
    ///
    /// Frames are read into the lanes' queues whatever `tready` does, so a row is no longer in
    /// use 60 clocks after its last request.
    pub struct Builder(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub word: Signal<In, FrameWord>,
        /// With `word`: the number of the last halfword composed so far.
        pub last_halfword: Signal<In, U<6>>,
        pub request: Signal<In, Event>,
        pub tdata: Vec<Signal<Out, U<64>>> = several(build.lanes()),
        pub tkeep: Vec<Signal<Out, U<8>>> = several(build.lanes()),
        pub control: Signal<Out, StreamControl>,
        pub tready: Signal<In, bool>,
        /// A frame has left.
        pub done: Signal<Out, bool>,
        requests: SmallFifo<U<24>> = SmallFifo::new(),
        cursor: DFF<Cursor>,
        lengths: Ram<U<6>> = Ram::new(build.row_bits()),
        length: DFF<U<6>>,
        heads: Vec<Bank> =
            (0..build.lanes()).map(|lane| Bank::new(build, lane, 3 - build.lanes().ilog2() as usize)).collect(),
        tails: Vec<Bank> = tail_banks(build).into_iter().map(|(first, bits)| Bank::new(build, first, bits)).collect(),
        reading: Delay<Cursor> = Delay::new(2),
        lanes: Vec<Lane> = (0..build.lanes()).map(|lane| Lane::new(build, lane)).collect(),
        left: DFF<bool>,
        data: Vec<Signal<Local, U<64>>> = several(build.lanes()),
        valid: Signal<Local, bool>,
        last: Signal<Local, bool>,
        narrow: Constant<bool> = Constant::new(build.lanes() == 1),
        row_mask: Constant<U<24>> = constant(build.rows() - 1),
        _narrow_tails: usize = if build.lanes() == 1 { tail_banks(build).len() } else { 0 },
        _wide_tails: usize = if build.lanes() == 1 { 0 } else { tail_banks(build).len() },
    }
}

impl Logic for Builder {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, cursor, length, left);
        clock!(self, clock, requests, lengths, reading);
        self.requests.clear.next = self.clear.val();
        self.requests.push.next = self.request.val().valid;
        self.requests.tail.next = self.request.val().qp & self.row_mask.val();
        self.requests.pop.next = !self.cursor.q.val().valid || self.cursor.q.val().last;
        if !self.cursor.q.val().valid || self.cursor.q.val().last {
            self.cursor.d.next.valid = self.requests.filled.val();
            self.cursor.d.next.qp = self.requests.head.val();
            self.cursor.d.next.beat = 0.into();
            self.cursor.d.next.last = false;
        } else {
            // A wide CNP has two beats. A narrow one has at least ten, so its length is known in time.
            self.cursor.d.next.beat = self.cursor.q.val().beat + 1;
            self.cursor.d.next.last = !self.narrow.val()
                || (self.cursor.q.val().beat.get_bit(3)
                    && self.cursor.q.val().beat + 1 == self.length.q.val().get_bits::<4>(2));
        }
        if self.clear.val() {
            self.cursor.d.next.valid = false;
        }
        self.reading.early.next = self.cursor.q.val();

        self.lengths.write_enable.next = self.word.val().valid;
        self.lengths.write_address.next = self.word.val().qp;
        self.lengths.write_data.next = self.last_halfword.val();
        self.lengths.read_enable.next = true;
        self.lengths.read_address.next = self.cursor.q.val().qp;
        self.length.d.next = self.lengths.read_data.val();

        for i in 0..self.heads.len() {
            self.heads[i].clock.next = self.clock.val();
            self.heads[i].word.next = self.word.val();
            self.heads[i].cursor.next = self.cursor.q.val();
            self.data[i].next = self.heads[i].data.val();
        }
        for i in 0..self.tails.len() {
            self.tails[i].clock.next = self.clock.val();
            self.tails[i].word.next = self.word.val();
            self.tails[i].cursor.next = self.cursor.q.val();
        }
        for i in 0..self._narrow_tails {
            self.data[0].next = self.data[0].val() | self.tails[i].data.val();
        }
        for i in 0..self._wide_tails {
            self.data[i].next = self.data[i].val() | self.tails[i].data.val();
        }

        self.valid.next = self.reading.late.val().valid;
        self.last.next = self.reading.late.val().last;
        for i in 0..self.lanes.len() {
            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].clear.next = self.clear.val();
            self.lanes[i].push.next = self.valid.val();
            self.lanes[i].last.next = self.last.val();
            self.lanes[i].last_halfword.next = self.length.q.val();
            self.lanes[i].data.next = self.data[i].val();
            self.lanes[i].tready.next = self.tready.val();
            self.tdata[i].next = self.lanes[i].tdata.val();
            self.tkeep[i].next = self.lanes[i].tkeep.val();
        }
        self.control.next = self.lanes[0].control.val();
        self.left.d.next = self.control.val().tvalid && self.control.val().tlast && self.tready.val();
        self.done.next = self.left.q.val();
    }
}
