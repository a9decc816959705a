use crate::Build;
use crate::common::{Fifo, Level};
use crate::hdl::*;
use crate::ports::{AxiRequest, AxiResponse};
use crate::qp::cache::geometry::bytes_per_qp;
use crate::qp::cache::types::{Burst, ReadBeat, WriteBeat, Written};

/// The readers, by their IDs and in their order of priority: lines, CNPs, deadlines.
const READERS: usize = 3;
/// AXI4's codes for `AxSIZE`, `AxBURST` and `AxCACHE`.
const EIGHT_BYTES: u64 = 3;
const INCREMENTING: u64 = 1;
const NORMAL_NON_BUFFERABLE: u64 = 0b0010;
/// `SLVERR` and `DECERR` both have this bit of a response.
const ERROR_BIT: usize = 1;

record! {
    struct Address {
        burst: Burst,
        id: U<2>,
    }

    struct Word {
        data: U<64>,
        last: bool,
    }
}

logic_block! {
    /// The AXI4 master. It takes every response at once, as each client asks only for what it has room for.
    ///
    /// It takes a read every other clock and a write beat on every clock, and passes a response on after 1 clock.
    /// `rst` and `clear` drop what is queued.
    pub struct Port(build: Build) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub clear: Signal<In, bool>,
        pub base: Signal<In, U<64>>,
        pub reads: Vec<Signal<In, Burst>> = several(READERS),
        pub reads_taken: Vec<Signal<Out, bool>> = several(READERS),
        pub beats: Vec<Signal<Out, ReadBeat>> = several(READERS),
        /// A line and its deadline, or a frame, may begin.
        pub room: Signal<Out, bool>,
        /// Only one of them writes at a time.
        pub line_write: Signal<In, WriteBeat>,
        pub frame_write: Signal<In, WriteBeat>,
        pub line_written: Signal<Out, Written>,
        pub frame_written: Signal<Out, Written>,
        /// One pulse for each burst that had an error.
        pub error: Signal<Out, bool>,
        pub request: Signal<Out, AxiRequest>,
        pub response: Signal<In, AxiResponse>,
        addresses: Fifo<Address> = Fifo::new(7),
        words: Fifo<Word> = Fifo::new(7),
        unsent: Level = Level::new(7),
        errors: Level = Level::new(8),
        reading: DFF<Address>,
        writing: DFF<WriteBeat>,
        writer: DFF<bool>,
        sent: DFF<bool>,
        heard: DFF<AxiResponse>,
        /// By ID: an earlier beat of the burst had an error.
        had_error: DFF<U<4>>,
        read_failed: DFF<bool>,
        write_failed: DFF<bool>,
        read: Signal<Local, Burst>,
        free: Signal<Local, bool>,
        beat: Signal<Local, ReadBeat>,
        flags: Signal<Local, U<4>>,
        ids: Vec<Constant<U<2>>> = (0..READERS).map(constant).collect(),
        offset_mask: Constant<U<64>> = constant(bytes_per_qp(build) * build.qps() - 1),
    }
}

impl Logic for Port {
    #[hdl_gen]
    fn update(&mut self) {
        self.heard.d.next = self.response.val();
        self.reading.d.next.burst.valid = self.reading.q.val().burst.valid && !self.response.val().arready;
        self.free.next = !self.reading.q.val().burst.valid;
        self.beat.next.data = self.heard.q.val().rdata;
        self.beat.next.last = self.heard.q.val().rlast;
        self.beat.next.error = self.heard.q.val().rresp.get_bit(ERROR_BIT);
        self.flags.next = self.had_error.q.val();
        self.read_failed.d.next = false;
        for i in 0..self.reads.len() {
            self.read.next = self.reads[i].val();
            self.reads_taken[i].next = self.free.val();
            if self.free.val() {
                self.reading.d.next.burst = self.reads[i].val();
                self.reading.d.next.id = self.ids[i].val();
            }
            self.free.next = self.free.val() && !self.read.val().valid;
            self.beat.next.valid = self.heard.q.val().rvalid && self.heard.q.val().rid == self.ids[i].val();
            self.beats[i].next = self.beat.val();
            if self.beat.val().valid {
                self.read_failed.d.next = self.beat.val().error && !self.had_error.q.val().get_bit(i);
                self.flags.next = self.flags.val().replace_bit(
                    i,
                    (self.beat.val().error || self.had_error.q.val().get_bit(i)) && !self.beat.val().last,
                );
            }
        }
        self.had_error.d.next = self.flags.val();

        self.writer.d.next = self.frame_write.val().valid;
        self.writing.d.next = self.line_write.val();
        if self.frame_write.val().valid {
            self.writing.d.next = self.frame_write.val();
        }
        self.addresses.clear.next = self.rst.val() || self.clear.val();
        self.addresses.push.next = self.writing.q.val().valid && self.writing.q.val().burst.valid;
        self.addresses.tail.next.burst = self.writing.q.val().burst;
        self.addresses.tail.next.id = self.writer.q.val().into();
        self.addresses.pop.next = self.response.val().awready;
        self.words.clear.next = self.rst.val() || self.clear.val();
        self.words.push.next = self.writing.q.val().valid;
        self.words.tail.next.data = self.writing.q.val().data;
        self.words.tail.next.last = self.writing.q.val().last;
        self.words.pop.next = self.response.val().wready;
        self.sent.d.next = self.words.not_empty.val() && self.response.val().wready;
        self.unsent.clear.next = self.clear.val();
        self.unsent.up.next = self.writing.q.val().valid;
        self.unsent.down.next = self.sent.q.val();
        self.room.next = !self.unsent.level.val().get_bit(5);
        self.line_written.next.valid = self.heard.q.val().bvalid && !self.heard.q.val().bid.any();
        self.line_written.next.error = self.heard.q.val().bresp.get_bit(ERROR_BIT);
        self.frame_written.next.valid = self.heard.q.val().bvalid && self.heard.q.val().bid.any();
        self.frame_written.next.error = self.heard.q.val().bresp.get_bit(ERROR_BIT);

        // A failed write that coincides with a failed read is counted later.
        self.write_failed.d.next = self.heard.q.val().bvalid && self.heard.q.val().bresp.get_bit(ERROR_BIT);
        self.errors.clear.next = self.clear.val();
        self.errors.up.next = self.write_failed.q.val();
        self.errors.down.next = self.errors.level.val().any() && !self.read_failed.q.val();
        self.error.next = self.read_failed.q.val() || self.errors.level.val().any();

        self.request.next.arvalid = self.reading.q.val().burst.valid;
        self.request.next.arid = self.reading.q.val().id;
        self.request.next.araddr = (self.base.val() & !self.offset_mask.val())
            | (self.reading.q.val().burst.offset.get_bits::<64>(0) & self.offset_mask.val());
        self.request.next.arlen = self.reading.q.val().burst.words_less_one.get_bits::<8>(0);
        self.request.next.awvalid = self.addresses.not_empty.val();
        self.request.next.awid = self.addresses.head.val().id;
        self.request.next.awaddr = (self.base.val() & !self.offset_mask.val())
            | (self.addresses.head.val().burst.offset.get_bits::<64>(0) & self.offset_mask.val());
        self.request.next.awlen = self.addresses.head.val().burst.words_less_one.get_bits::<8>(0);
        self.request.next.wvalid = self.words.not_empty.val();
        self.request.next.wdata = self.words.head.val().data;
        self.request.next.wlast = self.words.head.val().last;
        self.request.next.wstrb = 0xFF.into();
        self.request.next.arsize = EIGHT_BYTES.into();
        self.request.next.awsize = EIGHT_BYTES.into();
        self.request.next.arburst = INCREMENTING.into();
        self.request.next.awburst = INCREMENTING.into();
        self.request.next.arcache = NORMAL_NON_BUFFERABLE.into();
        self.request.next.awcache = NORMAL_NON_BUFFERABLE.into();
        self.request.next.rready = true;
        self.request.next.bready = true;
        if self.rst.val() || self.clear.val() {
            self.reading.d.next.burst.valid = false;
            self.had_error.d.next = 0.into();
        }
    }
}
