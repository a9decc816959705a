//! A synthesizable DCQCN congestion-control core for RoCEv2 NICs.

mod algorithm;
mod build;
mod cnp;
#[doc(hidden)]
pub mod common;
pub mod export;
#[doc(hidden)]
pub mod multipath;
mod parser;
mod profile;
mod qp;
mod rate;
pub mod registers;
mod top;
pub mod types;

pub use build::{Build, BuildError, Role};
pub use parser::{IpAddress, Parser};
pub use profile::Profile;
pub use rnic_cc_hdl as hdl;
pub use top::{CnpEngineCore, EventCore, FullCore};
#[doc(hidden)]
pub use {
    algorithm::engine::isa,
    cnp::capacity,
    qp::{Directory, cache::timing, port::RowRef},
    types::{constants, ports},
};
