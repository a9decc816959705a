//! What is measured at each port.

use std::collections::BTreeSet;

/// One port's counts, from the start of the run.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PortCounts {
    /// The time that it was sending.
    pub busy_ps: u64,
    /// What waits in its queues now.
    pub queue_bytes: u64,
    /// The most that did, up to 4 GiB.
    pub peak_queue_bytes: u64,
    /// What waited at each sample, times the nanoseconds since the sample before; added up.
    pub queue_byte_ns: f64,
    /// Packets that it was the first to mark.
    pub marks: u64,
    /// Packets that found no room in its queues, or that its link or the NIC behind it lost.
    pub drops: u64,
    /// Packets that it cut to their headers.
    pub trims: u64,
    /// How often one of its queues was stopped, by PFC or for want of credits.
    pub pauses: u64,
    /// For how long, added up over its queues.
    pub paused_ps: u64,
}

/// The pauses that go back to one port.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PauseTree {
    /// Pause frames.
    pub pauses: u64,
    /// The ports that they stopped.
    pub victims: BTreeSet<u32>,
    /// The longest chain: a port that was paused, the one that its packets waited for, and so on to the root.
    pub longest: Vec<u32>,
    /// The host behind the root began them, and not the root's own queue.
    pub by_host: bool,
}
