//! How much the CNP engine's queues hold.

use crate::Build;

/// With a cache: twice its entries, and at least the 1,024 that fill two block RAMs, if there are that many QPs.
fn cached_bits(build: Build) -> usize {
    (build.row_bits() + 1).max(10).min(build.qps().ilog2() as usize + 1).max(6)
}

/// Without a cache, a window for every row, and as many again for QPs that were reset with theirs open.
pub fn window_bits(build: Build) -> usize {
    if build.cache().is_some() { cached_bits(build) } else { (build.row_bits() + 1).max(6) }
}

/// With this many open no CNP is begun. That leaves room for the turns that are under way.
pub fn max_windows(build: Build) -> usize {
    (1 << window_bits(build)) - 16
}

/// Without a cache a service queue has a place for every row. With one, more QPs can ask than fit.
pub fn queue_bits(build: Build) -> usize {
    if build.cache().is_some() { cached_bits(build) } else { build.row_bits() }
}

/// With a cache. Leaves room for the decisions that are under way.
pub fn max_places(build: Build) -> usize {
    (1_usize << queue_bits(build)).saturating_sub(8)
}

/// The QPNs that the count of flows for a rate hint tells apart, by their low bits.
pub fn counted_flows(build: Build) -> usize {
    if build.cache().is_some() { build.qps().min(4_096) } else { build.qps() }
}
