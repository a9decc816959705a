//! The vocabulary that every block is written in: RustHDL, plus the value types and
//! memories that it lacks.

mod declare;
pub(crate) mod memory;
mod record;
mod schedule;
mod word;

pub(crate) use declare::logic_block;
pub use memory::{LutRam, Ram, Rom};
pub use record::Flat;
pub(crate) use record::{codes, constants, record};
pub use rust_hdl::prelude::{
    Block, Clock, Constant, DFF, In, Local, Logic, LogicBlock, Out, Signal, Synth, ast, block, clock,
    dff_setup, hdl_gen, logic, probe,
};
pub use schedule::{Part, Stir};
pub(crate) use schedule::{Schedule, scheduled};
pub use word::U;

/// A constant of any width.
pub fn constant<const N: usize>(value: usize) -> Constant<U<N>> {
    Constant::new(U::from(value as u64))
}

/// `count` signals or registers.
pub fn several<T: Default>(count: usize) -> Vec<T> {
    std::iter::repeat_with(T::default).take(count).collect()
}
