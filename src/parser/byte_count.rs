//! The bytes in a frame's last beat.

use crate::hdl::*;

logic_block! {
    /// Counts the ones of a `tkeep` whose ones are its low bits. Latency 3 clocks. It needs no reset.
    pub struct ByteCount(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub bytes: Signal<Out, U<8>>,
        keep: Vec<DFF<U<8>>> = several(lanes),
        /// The bytes of the beat if it ends in this lane, and otherwise zero.
        lane_bytes: Vec<DFF<U<8>>> = several(lanes),
        total: DFF<U<8>>,
        count: Signal<Local, U<8>>,
        _lanes: usize = lanes,
    }
}

impl Logic for ByteCount {
    #[hdl_gen]
    fn update(&mut self) {
        for lane in 0..self._lanes {
            self.keep[lane].d.next = self.tkeep[lane].val();
            let is_last_lane =
                lane + 1 == self._lanes || !self.keep[(lane + 1) % self._lanes].q.val().get_bit(0);
            self.count.next = 0.into();
            for byte in 0..8 {
                if is_last_lane && self.keep[lane].q.val().get_bit(byte) {
                    self.count.next = U::<8>::from((8 * lane + byte + 1) as u64);
                }
            }
            self.lane_bytes[lane].d.next = self.count.val();
        }
        self.count.next = 0.into();
        for lane in 0..self._lanes {
            self.count.next = self.count.val() | self.lane_bytes[lane].q.val();
        }
        self.total.d.next = self.count.val();
        self.bytes.next = self.total.q.val();
    }
}
