//! Multi-path in the inline core: it joins the meter, the selector and the tracker to the frames and to the engine.
//!
//! The sender's core offers multi-path in every request. The receiver's meters those, and its program's grants go back as
//! verdicts. From the first verdict on, the sender numbers its requests and deals them over the selector's paths, and
//! the receiver restores their order.

mod dealer;
mod feedback;
mod header_reader;
mod icrc_mender;
mod idle_rows;
mod path_table;
mod reorder;
mod sprayer;
mod types;
mod verdict_queue;

pub use feedback::PathFeedback;
pub use header_reader::HeaderReader;
pub use path_table::PathTable;
pub use reorder::{Reorder, room_bytes};
pub use sprayer::Sprayer;
pub use verdict_queue::VerdictQueue;
