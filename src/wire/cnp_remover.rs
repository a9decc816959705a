use crate::common::Delay;
use crate::hdl::*;
use crate::ports::TapControl;

/// The clocks from a beat to what [`HeaderEnd`](super::header_end::HeaderEnd) says of it.
const DECISION_CLOCKS: usize = 3;

record! {
    /// One 64-bit lane of a beat.
    pub struct LaneBeat {
        control: TapControl,
        data: U<64>,
        keep: U<8>,
    }
}

logic_block! {
    /// Takes the CNPs out of one lane of a stream that cannot stall. Each lane has its own, so that no enable has to
    /// reach across a wide bus.
    ///
    /// A frame's first beats wait until its headers have passed. Latency `stages` + 4 clocks on a stream without
    /// gaps, one beat a clock. Reset drops the beats that it holds.
    pub struct CnpRemover(stages: usize) {
        pub clock: Signal<In, Clock>,
        /// Lasts for 4 clocks.
        pub clear: Signal<In, bool>,
        pub arriving: Signal<In, LaneBeat>,
        /// 3 clocks after one of a frame's first `stages` + 1 beats: whether the frame is a CNP.
        pub decides: Signal<In, bool>,
        pub is_cnp: Signal<In, bool>,
        pub leaving: Signal<Out, LaneBeat>,
        delayed: Delay<LaneBeat> = Delay::new(DECISION_CLOCKS),
        /// The frame that is arriving has been decided, and how.
        frame_decided: DFF<bool>,
        frame_removed: DFF<bool>,
        /// Beats move towards stage 0.
        beats: Vec<DFF<LaneBeat>> = several(stages),
        decided: Vec<DFF<bool>> = several(stages),
        removed: Vec<DFF<bool>> = several(stages),
        output: DFF<LaneBeat>,
        moves: Signal<Local, bool>,
        _stages: usize = stages,
    }
}

impl Logic for CnpRemover {
    #[hdl_gen]
    fn update(&mut self) {
        self.delayed.early.next = self.arriving.val();
        let entering = self.delayed.late.val();
        let decides = self.decides.val();
        let entering_decided = decides || self.frame_decided.q.val();
        let entering_removed = if decides { self.is_cnp.val() } else { self.frame_removed.q.val() };
        self.frame_decided.d.next = entering_decided && !(entering.control.tvalid && entering.control.tlast);
        self.frame_removed.d.next = entering_removed;

        let oldest = self.beats[0].q.val();
        let leaves = self.decided[0].q.val() || decides;
        let is_removed = if self.decided[0].q.val() { self.removed[0].q.val() } else { self.is_cnp.val() };
        self.output.d.next = oldest;
        self.output.d.next.control.tvalid =
            oldest.control.tvalid && leaves && !is_removed && !self.clear.val();
        self.leaving.next = self.output.q.val();

        self.moves.next = leaves;
        for stage in 0..self._stages {
            self.moves.next = self.moves.val() || !self.beats[stage].q.val().control.tvalid;
            let behind = (stage + 1) % self._stages;
            if self.moves.val() && stage + 1 == self._stages {
                self.beats[stage].d.next = entering;
                self.decided[stage].d.next = entering_decided;
                self.removed[stage].d.next = entering_removed;
            } else if self.moves.val() {
                self.beats[stage].d.next = self.beats[behind].q.val();
                self.decided[stage].d.next = self.decided[behind].q.val() || decides;
                self.removed[stage].d.next = if self.decided[behind].q.val() {
                    self.removed[behind].q.val()
                } else {
                    self.is_cnp.val()
                };
            }
            if self.clear.val() {
                self.beats[stage].d.next.control.tvalid = false;
            }
        }
        if self.clear.val() {
            self.frame_decided.d.next = false;
        }
    }
}
