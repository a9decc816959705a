//! The multi-path blocks: a trait for each, and its model.

pub mod meter;
pub mod selector;
pub mod tracker;
