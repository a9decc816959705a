//! The blocks that stand beside the core: what the fabric needs of each, and its model.

pub mod meter;
pub mod selector;
pub mod tracker;
