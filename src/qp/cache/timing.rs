//! How long the cache takes, for the fabric simulator. A cycle test holds these to the RTL.

pub use super::geometry::CONTEXT_WORDS;
use super::geometry::block_bits;
use crate::Build;

/// What a lone miss adds to a hit, beyond the memory's latency.
pub const MISS_CLOCKS: u64 = 81;
pub const MISS_CLOCKS_WITHOUT_MEMORY: u64 = 62;
/// From one miss to the next, when they queue.
pub const MISS_INTERVAL_CLOCKS: u64 = 14;
/// What the scan of a block of deadlines takes, beyond the memory's latency and a clock for each QP.
pub const SCAN_CLOCKS: u64 = 16;
/// From the end of a scan to the permit of a QP that it woke, beyond a hit and the latency.
pub const WAKE_CLOCKS: u64 = 27;

pub fn block_qps(build: Build) -> usize {
    1 << block_bits(build)
}
