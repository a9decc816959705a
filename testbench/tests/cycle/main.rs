//! Cycle tests of the RTL, in Rust alone. `docs/develop/verification.md` maps features to them.

// Its `#[test]` takes the place of Rust's in every module.
#[macro_use]
extern crate rnic_cc_testbench_macros;

mod addresses;
mod blocks;
mod builder;
mod cache;
mod cnp_engine;
mod drivers;
mod engine;
mod equations;
mod equivalence;
mod event_roles;
mod export;
mod flood;
mod full_roles;
mod hints;
mod inline;
mod latency;
mod layers;
mod life_cycle;
mod mlx5;
mod mutation;
mod pacer;
mod pair;
mod parser;
mod pipeline;
mod power_up;
mod qp_table;
mod registers;
mod reset_values;
mod simulated_time;
mod soak;
mod standalone;
mod support;
mod waveforms;
