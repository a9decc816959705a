//! Clocks the RTL or its Verilog behind the model's traits, and records waveforms.

pub mod blocks;
pub mod driver;
pub mod wave;
