//! The multi-path blocks behind the traits of their models.

pub mod meter;
pub mod selector;
pub mod tracker;
