//! The QP table: look-up, life cycle and contexts.

pub mod cache;
pub mod life_cycle;
pub mod peer_table;
pub mod setup;
