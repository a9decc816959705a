use crate::Build;
use crate::common::{Fifo, Skid};
use crate::hdl::*;
use crate::ports::StreamControl;

record! {
    struct Queued {
        data: U<64>,
        last: bool,
        /// Within the beat, if it is the last.
        last_halfword: U<6>,
    }

    struct Slice {
        data: U<64>,
        /// One bit per halfword: every CNP has an even length.
        keep: U<4>,
        last: bool,
    }
}

logic_block! {
    /// Queues 64 beats of one 64-bit lane of the CNP port. Latency 4 clocks.
    ///
    /// Every lane runs the same handshake, so no signal has to reach across a wide bus.
    pub struct Lane(build: Build, lane: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub push: Signal<In, bool>,
        pub data: Signal<In, U<64>>,
        pub last: Signal<In, bool>,
        pub last_halfword: Signal<In, U<6>>,
        pub tdata: Signal<Out, U<64>>,
        pub tkeep: Signal<Out, U<8>>,
        pub control: Signal<Out, StreamControl>,
        pub tready: Signal<In, bool>,
        queue: Fifo<Queued> = Fifo::new(6),
        port: Skid<Slice> = Skid::new(),
        oldest: Signal<Local, Queued>,
        ends_at: Signal<Local, U<6>>,
        keep: Signal<Local, U<4>>,
        positions: Vec<Constant<U<6>>> = (0..4).map(|i| constant(4 * lane + i)).collect(),
        position_mask: Constant<U<6>> = constant(build.width() / 16 - 1),
    }
}

impl Logic for Lane {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, queue, port);
        self.queue.clear.next = self.clear.val();
        self.queue.push.next = self.push.val();
        self.queue.tail.next.data = self.data.val();
        self.queue.tail.next.last_halfword = self.last_halfword.val() & self.position_mask.val();
        self.queue.tail.next.last = self.last.val();
        self.queue.pop.next = self.port.ready.val();

        self.oldest.next = self.queue.head.val();
        self.ends_at.next = self.oldest.val().last_halfword & self.position_mask.val();
        self.keep.next = 0.into();
        for i in 0..4 {
            self.keep.next = self
                .keep
                .val()
                .replace_bit(i, !self.oldest.val().last || self.positions[i].val() <= self.ends_at.val());
        }
        self.port.clear.next = self.clear.val();
        self.port.push.next = self.queue.filled.val();
        self.port.tail.next.data = self.oldest.val().data;
        self.port.tail.next.keep = self.keep.val();
        self.port.tail.next.last = self.oldest.val().last;
        self.port.pop.next = self.tready.val();

        self.tdata.next = self.port.head.val().data;
        self.keep.next = self.port.head.val().keep;
        self.tkeep.next = 0.into();
        for i in 0..4 {
            self.tkeep.next = self
                .tkeep
                .val()
                .replace_bit(2 * i, self.keep.val().get_bit(i))
                .replace_bit(2 * i + 1, self.keep.val().get_bit(i));
        }
        self.control.next.tvalid = self.port.filled.val();
        self.control.next.tlast = self.port.head.val().last;
    }
}
