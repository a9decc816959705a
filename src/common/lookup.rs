use crate::hdl::*;

logic_block! {
    /// A small table in logic. A key that is not listed gives 0. Latency 1 clock.
    pub struct Lookup(entries: &[(usize, u32)]) {
        pub clock: Signal<In, Clock>,
        pub key: Signal<In, U<8>>,
        pub value: Signal<Out, U<32>>,
        found: DFF<U<32>>,
        any: Signal<Local, U<32>>,
        keys: Vec<Constant<U<8>>> = entries.iter().map(|entry| constant(entry.0)).collect(),
        values: Vec<Constant<U<32>>> = entries.iter().map(|entry| constant(entry.1 as usize)).collect(),
    }
}

impl Logic for Lookup {
    #[hdl_gen]
    fn update(&mut self) {
        self.any.next = 0.into();
        for i in 0..self.keys.len() {
            if self.key.val() == self.keys[i].val() {
                self.any.next = self.any.val() | self.values[i].val();
            }
        }
        self.found.d.next = self.any.val();
        self.value.next = self.found.q.val();
    }
}
