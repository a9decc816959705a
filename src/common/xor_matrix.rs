use crate::hdl::*;

/// The input bits that each output bit of a linear function depends on.
fn taps(function: &dyn Fn(u64) -> u32) -> Vec<Constant<U<64>>> {
    let columns: Vec<u32> = (0..64).map(|bit| function(1 << bit)).collect();
    let row = |output: u32| (0..64).map(|bit| u64::from(columns[bit] >> output & 1) << bit).sum::<u64>();
    (0..32).map(|output| Constant::new(row(output).into())).collect()
}

logic_block! {
    /// Any function that is linear over GF(2), such as a CRC step. It has no register.
    pub struct XorMatrix(function: &dyn Fn(u64) -> u32) {
        pub operand: Signal<In, U<64>>,
        pub result: Signal<Out, U<32>>,
        taps: Vec<Constant<U<64>>> = taps(function),
    }
}

impl Logic for XorMatrix {
    #[hdl_gen]
    fn update(&mut self) {
        self.result.next = 0.into();
        for i in 0..32 {
            self.result.next =
                self.result.val().replace_bit(i, (self.operand.val() & self.taps[i].val()).xor());
        }
    }
}
