use crate::hdl::*;

logic_block! {
    /// Gives a value back a fixed number of clocks later, at least one. It has no reset.
    pub struct Delay<T>(clocks: usize) {
        pub clock: Signal<In, Clock>,
        pub early: Signal<In, T>,
        pub late: Signal<Out, T>,
        stages: Vec<DFF<T>> = several(clocks),
        _last: usize = clocks - 1,
    }
}

impl<T: Synth> Logic for Delay<T> {
    #[hdl_gen]
    fn update(&mut self) {
        // Values move towards stage 0.
        for i in 1..self.stages.len() {
            self.stages[i - 1].d.next = self.stages[i].q.val();
        }
        for i in self._last..self.stages.len() {
            self.stages[i].d.next = self.early.val();
        }
        self.late.next = self.stages[0].q.val();
    }
}
