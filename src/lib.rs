//! A synthesizable DCQCN congestion-control core for RoCEv2 NICs.

#[doc(hidden)]
pub mod blocks;
mod build;
mod builder;
mod cache;
mod cnp;
#[doc(hidden)]
pub mod common;
#[doc(hidden)]
pub mod constants;
mod crc;
mod dcqcn;
mod engine;
mod event_core;
pub mod export;
mod full_core;
#[doc(hidden)]
pub mod hdl;
mod intake;
mod life_cycle;
mod pacer;
mod parser;
mod peer_table;
#[doc(hidden)]
pub mod ports;
mod profile;
mod qp_setup;
pub mod registers;
mod update;

pub use build::{Build, BuildError};
pub use event_core::EventCore;
pub use full_core::FullCore;
pub use profile::Profile;
#[doc(hidden)]
pub use {cache::timing, cnp::capacity, engine::isa};
