//! A synthesizable DCQCN congestion-control core for RoCEv2 NICs.

mod build;
#[doc(hidden)]
pub mod constants;
#[doc(hidden)]
pub mod hdl;
#[doc(hidden)]
pub mod ports;
mod profile;
pub mod registers;

pub use build::{Build, BuildError};
pub use profile::Profile;
