//! The blocks that stand beside the core.

mod export;
mod meter;
mod selector;
mod tracker;

use rnic_cc_cosim::driver::Level;

/// The model and the RTL.
const BOTH: [Option<Level>; 2] = [None, Some(Level::Rtl)];
