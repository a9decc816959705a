//! What the inline core adds to the full one, so that it needs nothing but frames.

mod ack_tracker;
mod arbiter;
mod boot_loader;
mod cam;
mod classifier;
mod cnp_remover;
mod flags;
mod header_end;
mod interrupt;
mod learner;
pub mod paths;
mod permits;
mod qp_counters;
mod receiver;
mod shaper;
mod time_source;
pub mod types;
mod wire_bytes;

pub use ack_tracker::{AckTracker, RECORD_BITS};
pub use arbiter::Arbiter;
pub use boot_loader::BootLoader;
pub use classifier::Classifier;
pub use cnp_remover::LaneBeat;
pub use interrupt::{Errors, Interrupt};
pub use learner::{LOG_BITS, Learner};
pub use permits::Permits;
pub use qp_counters::QpCounters;
pub use receiver::Receiver;
pub use shaper::Shaper;
pub use time_source::TimeSource;
