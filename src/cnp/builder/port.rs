//! The registers of the CNP port.

use super::CnpBeat;
use crate::hdl::*;
use crate::ports::StreamControl;

logic_block! {
    /// An AXI4-Stream master. Latency 1 clock, one beat a clock. Reset drops the beat that it holds.
    ///
    /// Every lane runs its own copy of the handshake, so that no enable has to reach across a wide bus.
    pub struct CnpPort(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub beat: Signal<In, CnpBeat>,
        pub data: Vec<Signal<In, U<64>>> = several(lanes),
        /// The same in every lane. It follows `tready` within the clock.
        pub ready: Vec<Signal<Out, bool>> = several(lanes),
        pub tdata: Vec<Signal<Out, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<Out, U<8>>> = several(lanes),
        pub control: Signal<Out, StreamControl>,
        pub tready: Vec<Signal<In, bool>> = several(lanes),
        /// A pulse for each frame, in order, when it has left or been discarded.
        pub done: Signal<Out, bool>,
        pub discarded: Signal<Out, bool>,
        valid: Vec<DFF<bool>> = several(lanes),
        held: Vec<DFF<U<64>>> = several(lanes),
        /// One bit per halfword: every CNP has an even length.
        keep: Vec<DFF<U<4>>> = several(lanes),
        last: DFF<bool>,
        skipped: DFF<bool>,
        finished: DFF<bool>,
        lane_keep: Signal<Local, U<4>>,
        _halfword_mask: u64 = 4 * lanes as u64 - 1,
    }
}

impl Logic for CnpPort {
    #[hdl_gen]
    fn update(&mut self) {
        let beat = self.beat.val();
        let past_end = U::<64>::from(U::<64>::MAX - 1) << (beat.last_halfword & self._halfword_mask);
        for lane in 0..self.data.len() {
            let ready = !self.valid[lane].q.val() || self.tready[lane].val();
            self.lane_keep.next =
                if beat.last { !past_end.get_bits::<4>(4 * lane) } else { U::<4>::MAX.into() };
            if ready {
                self.valid[lane].d.next = beat.valid && !beat.discard;
                self.held[lane].d.next = self.data[lane].val();
                self.keep[lane].d.next = self.lane_keep.val();
            }
            if self.clear.val() {
                self.valid[lane].d.next = false;
            }
            self.ready[lane].next = ready;
            self.tdata[lane].next = self.held[lane].q.val();
            self.tkeep[lane].next = 0.into();
            for byte in 0..8 {
                self.tkeep[lane].next =
                    self.tkeep[lane].val().replace_bit(byte, self.keep[lane].q.val().get_bit(byte / 2));
            }
        }

        let tvalid = self.valid[0].q.val();
        if self.ready[0].val() {
            self.last.d.next = beat.last;
        }
        self.skipped.d.next = self.ready[0].val() && beat.valid && beat.discard && beat.last;
        self.finished.d.next = (tvalid && self.last.q.val() && self.tready[0].val()) || self.skipped.q.val();
        self.control.next = StreamControl { tvalid, tlast: self.last.q.val() };
        self.done.next = self.finished.q.val();
        self.discarded.next = self.skipped.q.val();
    }
}
