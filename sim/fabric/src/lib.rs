//! A packet-level, discrete-event network with a congestion-control core in every NIC.
//!
//! A run has five parts, and each can be replaced without touching the others:
//!
//! | part | is | built in |
//! |---|---|---|
//! | topology | a [`Network`](topology::Network) | star, leaf-spine, fat tree, Dragonfly+, rails |
//! | routing | a [`Routing`](routing::Routing), and perhaps an [`Adaptive`](routing::Adaptive) rule | ECMP, LIDs; greedy, round-robin |
//! | flow control | a [`FlowControl`](flow_control::FlowControl) | a shared buffer with or without PFC; credits |
//! | transport | a [`Transport`] | [`Roce`](roce::Roce) |
//! | workload | the flows of a [`Plan`], and a [`Workload`](workload::Workload) that releases them | [`Triggers`](workload::Triggers), and [collectives](collective) made of them |
//!
//! A run depends on its inputs and its seed alone. Its time counts from the start of the first flow.
//!
//! ```
//! use rnic_cc_fabric::roce::{self, Roce};
//! use rnic_cc_fabric::routing::Ecmp;
//! use rnic_cc_fabric::topology::{Link, Network};
//! use rnic_cc_fabric::{Ending, Flow, Framing, Parts, Plan, Simulation};
//!
//! let network = Network::star(3, Link { rate_kbps: 100_000_000, delay_ns: 1_000, loss: 0.0 });
//! let mut routing = Ecmp::new(&network);
//! let mut plan = Plan::new(network, Framing::default());
//! for sender in [0, 1] {
//!     plan.add(&mut routing, Flow::new(sender, 2, 1_000_000))?;
//! }
//! let settings = roce::Settings::default();
//! let outcome = Simulation::new(&plan, Parts::new(&plan, routing)?, Roce::new(&settings))?.run(|_| ())?;
//!
//! // Two megabytes take 160 µs of the receiver's link.
//! assert!(outcome.ending == Ending::Finished && outcome.end_ps > 160_000_000);
//! # anyhow::Ok(())
//! ```

#![warn(missing_docs)]

pub mod collective;
mod events;
mod fabric;
pub mod failure;
pub mod flow_control;
pub mod packet;
mod plan;
mod prefetch;
pub mod random;
pub mod roce;
pub mod routing;
mod simulation;
pub mod stats;
pub mod topology;
mod transport;
mod watchdog;
pub mod workload;

pub use events::Lane;
pub use fabric::{Ecn, Fabric, Marking, Switching};
pub use plan::{Flow, Framing, MAX_HOPS, Plan, Route};
pub use simulation::{Ending, Outcome, Parts, Simulation, Tap};
pub use transport::{Timer, Transport};

/// The network keeps picoseconds, so that short packets on fast links add up. Cores see nanoseconds.
pub const PS_PER_NS: u64 = 1_000;
