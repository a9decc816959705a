use super::types::BeatControl;
use crate::hdl::*;
use crate::ports::{StreamControl, TapControl};

logic_block! {
    /// Merges the CNPs into the stream to the MAC, between frames and ahead of all others.
    ///
    /// An AXI4-Stream master. Latency 1 clock, one beat a clock, with one idle clock after a run of CNPs. Every lane
    /// runs its own copy of the handshake. Reset drops the beat that it holds.
    pub struct Arbiter(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// The stack's frames. `advance` follows `tready` within the clock, as does `cnp_tready`.
        pub beat: Signal<In, BeatControl>,
        pub data: Vec<Signal<In, U<64>>> = several(lanes),
        pub keep: Vec<Signal<In, U<8>>> = several(lanes),
        pub advance: Vec<Signal<Out, bool>> = several(lanes),
        /// CNPs have no idle beat inside.
        pub cnp: Signal<In, StreamControl>,
        pub cnp_tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub cnp_tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub cnp_tready: Vec<Signal<Out, bool>> = several(lanes),
        pub tdata: Vec<Signal<Out, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<Out, U<8>>> = several(lanes),
        pub control: Signal<Out, TapControl>,
        pub tready: Signal<In, bool>,
        /// A pulse on the first clock that `tdata` shows a beat of a frame to be captured.
        pub captured: Signal<Out, bool>,
        valid: Vec<DFF<bool>> = several(lanes),
        in_frame: Vec<DFF<bool>> = several(lanes),
        takes_cnps: Vec<DFF<bool>> = several(lanes),
        held_data: Vec<DFF<U<64>>> = several(lanes),
        held_keep: Vec<DFF<U<8>>> = several(lanes),
        last: DFF<bool>,
        user: DFF<bool>,
        captures: DFF<bool>,
    }
}

impl Logic for Arbiter {
    #[hdl_gen]
    fn update(&mut self) {
        let beat = self.beat.val();
        let cnp = self.cnp.val();
        for lane in 0..self.data.len() {
            let is_free = !self.valid[lane].q.val() || self.tready.val();
            let takes_cnps = self.takes_cnps[lane].q.val();
            let in_frame = if beat.valid && !takes_cnps { !beat.last } else { self.in_frame[lane].q.val() };
            self.advance[lane].next = is_free && !takes_cnps;
            self.cnp_tready[lane].next = is_free && takes_cnps;
            if is_free {
                self.valid[lane].d.next = if takes_cnps { cnp.tvalid } else { beat.valid };
                self.held_data[lane].d.next =
                    if takes_cnps { self.cnp_tdata[lane].val() } else { self.data[lane].val() };
                self.held_keep[lane].d.next =
                    if takes_cnps { self.cnp_tkeep[lane].val() } else { self.keep[lane].val() };
                self.in_frame[lane].d.next = in_frame;
                self.takes_cnps[lane].d.next = cnp.tvalid && !in_frame;
            }
            if self.clear.val() {
                self.valid[lane].d.next = false;
                self.in_frame[lane].d.next = false;
                self.takes_cnps[lane].d.next = false;
            }
            self.tdata[lane].next = self.held_data[lane].q.val();
            self.tkeep[lane].next = self.held_keep[lane].q.val();
        }

        if !self.valid[0].q.val() || self.tready.val() {
            self.last.d.next = if self.takes_cnps[0].q.val() { cnp.tlast } else { beat.last };
            self.user.d.next = beat.user && !self.takes_cnps[0].q.val();
        }
        self.control.next =
            TapControl { tvalid: self.valid[0].q.val(), tlast: self.last.q.val(), tuser: self.user.q.val() };
        self.captures.d.next = self.advance[0].val() && beat.valid && beat.capture;
        self.captured.next = self.captures.q.val();
    }
}
