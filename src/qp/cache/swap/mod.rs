//! The three steps that bring a fetched line in. They overlap, and keep the order of the misses.

mod dispatch;
mod installer;
mod settler;
mod swapper;

pub use dispatch::Dispatch;
pub use installer::Installer;
pub use settler::Settler;
pub use swapper::Swapper;
