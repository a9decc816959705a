use crate::hdl::*;
use crate::ports::Trace;

logic_block! {
    /// Picks a word of `READ_BACK` by its place in that list. Latency 1 clock.
    pub struct ReadBack() {
        pub clock: Signal<In, Clock>,
        pub number: Signal<In, U<3>>,
        pub report: Signal<In, Trace>,
        pub refused: Signal<In, bool>,
        pub marks_waiting: Signal<In, U<15>>,
        pub value: Signal<Out, U<32>>,
        picked: DFF<U<32>>,
        state: Signal<Local, U<2>>,
    }
}

impl Logic for ReadBack {
    #[hdl_gen]
    fn update(&mut self) {
        self.value.next = self.picked.q.val();
        self.state.next = self.report.val().state.into();
        match self.number.val().index() {
            0 => self.picked.d.next = self.state.val().get_bits::<32>(0).replace_bit(2, self.refused.val()),
            1 => self.picked.d.next = self.report.val().wide_rate_kbps.get_bits::<32>(0),
            2 => self.picked.d.next = self.report.val().wide_target_kbps.get_bits::<32>(0),
            3 => self.picked.d.next = self.report.val().alpha.get_bits::<32>(0),
            4 => self.picked.d.next = self.report.val().timer.ns,
            5 => self.picked.d.next = self.report.val().byte_count,
            6 => {
                self.picked.d.next = (self.report.val().byte_stage.get_bits::<32>(0) << 8)
                    | self.report.val().timer_stage.get_bits::<32>(0)
            }
            _ => self.picked.d.next = self.marks_waiting.val().get_bits::<32>(0),
        }
    }
}
