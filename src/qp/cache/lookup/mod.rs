//! The pipeline that every access goes through: one a clock, and it never stalls.
//!
//! | clock | work |
//! |---|---|
//! | 0 | an op has its slot, and its set is read |
//! | 3 | the tags and the QPs in the miss queue are compared |
//! | 5 | it is a hit or joins the miss queue, and the set's usage changes |
//! | 8 | a `Choose` has its answer |
//! | 10 | a hit leaves for the update pipeline, the CNP engine or the algorithm |

mod arbiter;
mod miss_check;
mod miss_queue;
mod router;
mod tags;
mod usage;
mod victim;

pub use arbiter::RequestArbiter;
pub use miss_check::MissCheck;
pub use miss_queue::MissQueue;
pub use router::{AlgorithmEvent, Arriving, Router};
pub use tags::Tags;
pub use usage::Usage;
pub use victim::{Choice, Victim};
