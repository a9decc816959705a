use crate::Build;
use crate::hdl::*;

logic_block! {
    /// Works out the length of a frame from its last beat.
    pub struct Length(build: Build) {
        pub clock: Signal<In, Clock>,
        pub tkeep: Vec<Signal<In, U<8>>> = several(build.lanes()),
        /// Clock 3.
        pub offset: Signal<In, U<18>>,
        /// Clock 4.
        pub frame_bytes: Signal<Out, U<18>>,
        registered: Vec<DFF<U<8>>> = several(build.lanes()),
        /// The bytes of the beat, if it ends in this lane; otherwise zero.
        counted: Vec<DFF<U<7>>> = several(build.lanes()),
        beat_bytes: DFF<U<7>>,
        total: DFF<U<18>>,
        /// One more than the lanes, for the empty lane that follows the last.
        in_use: Signal<Local, U<9>>,
        count: Signal<Local, U<7>>,
        bytes: Vec<Constant<U<7>>> = (1..=build.width() / 8).map(constant).collect(),
    }
}

impl Logic for Length {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, beat_bytes, total);
        self.in_use.next = 0.into();
        for lane in 0..self.tkeep.len() {
            self.registered[lane].clock.next = self.clock.val();
            self.registered[lane].d.next = self.tkeep[lane].val();
            self.in_use.next = self.in_use.val().replace_bit(lane, self.registered[lane].q.val().get_bit(0));
        }
        for lane in 0..self.tkeep.len() {
            self.count.next = 0.into();
            for i in 0..8 {
                if self.registered[lane].q.val().get_bit(i) && !self.in_use.val().get_bit(lane + 1) {
                    self.count.next = self.bytes[8 * lane + i].val();
                }
            }
            self.counted[lane].clock.next = self.clock.val();
            self.counted[lane].d.next = self.count.val();
        }
        self.count.next = 0.into();
        for lane in 0..self.tkeep.len() {
            self.count.next = self.count.val() | self.counted[lane].q.val();
        }
        self.beat_bytes.d.next = self.count.val();
        self.total.d.next = self.offset.val() + self.beat_bytes.q.val().get_bits::<18>(0);
        self.frame_bytes.next = self.total.q.val();
    }
}
