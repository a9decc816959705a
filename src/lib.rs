//! A synthesizable DCQCN congestion-control core for RoCEv2 NICs.

mod build;
#[doc(hidden)]
pub mod constants;
pub mod export;
#[doc(hidden)]
pub mod hdl;
#[doc(hidden)]
pub mod ports;
mod profile;
pub mod registers;

pub use build::{Build, BuildError};
pub use profile::Profile;
