//! A synthesizable DCQCN congestion-control core for RoCEv2 NICs.
//!
//! A [`Build`] gives the sizes and options. [`InlineCore`], [`FullCore`] and [`EventCore`] are the tops, and [`export`] writes them as
//! Verilog. [`Parser`] and [`CnpEngineCore`] also work alone, as children of a block of your own: [`hdl`] explains how one
//! is written. A block is clocked by [`hdl::Part::tick`].
//!
//! `examples/core.rs` builds, clocks and exports a core. `examples/own_design.rs` puts those two parts in a design.

#![warn(missing_docs)]

#[allow(missing_docs)]
mod algorithm;
mod build;
mod cnp;
#[doc(hidden)]
pub mod common;
pub mod export;
mod inline;
#[doc(hidden)]
pub mod latency;
pub mod mlx5;
#[doc(hidden)]
pub mod multipath;
mod parser;
mod profile;
#[allow(missing_docs)]
mod qp;
mod rate;
pub mod registers;
mod top;
pub mod types;
mod wire;

pub use build::{Build, BuildError, Role};
pub use inline::Inline;
pub use parser::{IpAddress, Parser};
pub use profile::Profile;
pub use rnic_cc_hdl as hdl;
pub use top::{CnpEngineCore, EventCore, FullCore, InlineCore};
#[doc(hidden)]
pub use {
    algorithm::engine::isa,
    cnp::capacity,
    qp::{Directory, cache::timing, port::RowRef},
    types::{constants, ports},
};
