//! The pipeline that every access goes through: one a clock, and it never stalls.
//!
//! | clock | work |
//! |---|---|
//! | 0 | an op has its slot, and its set is read |
//! | 3 | the tags and the parked QPs are compared |
//! | 5 | it goes on or parks, and the set's usage changes |
//! | 8 | a `Choose` has its answer |
//! | 10 | it leaves for the update pipeline or the CNP engine |

mod gate;
mod parking;
mod router;
mod tags;
mod triage;
mod usage;
mod victim;

pub use gate::{Arrival, Chores, ChoresTaken, Gate};
pub use parking::Parking;
pub use router::{Arriving, Router};
pub use tags::Tags;
pub use triage::Triage;
pub use usage::Usage;
pub use victim::{Choice, Victim};
