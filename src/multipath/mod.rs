//! The blocks of multi-path. The inline core joins them, and each is also a top of its own. `docs/nic/blocks.md` describes them.

mod meter;
pub mod ports;
mod selector;
mod sizes;
mod startup;
mod tracker;

pub(crate) use meter::MIN_PERIOD_SHIFT;
pub use meter::Meter;
pub use selector::Selector;
pub use sizes::{SizeError, Standalone, TrackerSizes};
pub use tracker::Tracker;
