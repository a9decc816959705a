//! The QP table: which row a QP has, the commands that start and stop it, and its context.
//!
//! Everything that names a QP goes through a *store*, which gives it a row. There are two, with the same
//! ports: [`RamStore`] has a row for every QP, and [`Cache`] lends its rows to QPs that live in external
//! memory. The blocks behind the store index their RAMs by row, and keep no QPNs of their own.

pub mod cache;
pub mod context;
pub mod context_ram;
mod directory;
mod life_cycle;
pub mod peer_table;
pub mod port;
mod ram_store;
pub mod setup;
mod state_table;

pub use cache::Cache;
pub use directory::Directory;
pub use life_cycle::LifeCycle;
pub use ram_store::RamStore;
pub use state_table::StateTable;

use crate::Build;

/// The depth of the deepest RAM that a reset has to clear.
pub fn swept_rows(build: Build) -> usize {
    if build.cache().is_some() { cache::geometry::swept_rows(build) } else { build.rows() }
}
