//! Where a QP lies: in the cache, and in external memory.

use crate::Build;
use crate::hdl::*;

pub const WAYS: usize = 4;
/// Words of 8 bytes that hold a QP's state, and its CNP.
pub const LINE_WORDS: usize = 5;
pub const FRAME_WORDS: usize = 13;
/// Deadlines that one burst reads.
pub const BURST_DEADLINES: usize = 16;
/// Memory has three tables, each indexed by QPN: 128 bytes for a CNP, then 64 for a line, then 8 for a deadline.
pub const BYTES_PER_QP: usize = 256;

/// The low bits of a QPN, which pick its set.
pub fn set_bits(build: Build) -> usize {
    build.row_bits() - WAYS.ilog2() as usize
}

pub fn sets(build: Build) -> Build {
    build.with_rows(1 << set_bits(build))
}

pub fn lines_offset(build: Build) -> usize {
    128 * build.qps()
}

pub fn deadlines_offset(build: Build) -> usize {
    192 * build.qps()
}

/// The low bits of a QPN in which the QPs of one block of deadlines differ. There are at most 2,048 blocks.
pub fn block_bits(build: Build) -> usize {
    (build.qps() / 2_048).max(BURST_DEADLINES).ilog2() as usize
}

/// Words of the bitmap that says which QPs have a line in memory.
pub fn bitmap_words(build: Build) -> usize {
    (build.qps() / 64).max(Build::LEAST_QPS)
}

/// The deepest RAM that a reset has to clear.
pub fn swept_rows(build: Build) -> usize {
    if build.cache().is_none() || build.forgets() {
        return build.rows();
    }
    build.rows().max(bitmap_words(build)).max(build.qps() >> block_bits(build))
}

logic_block! {
    /// Inside the update pipeline a QPN has its way above its set, so that its low bits are its row.
    /// This takes the way out again.
    pub struct Unplace(build: Build) {
        pub placed: Signal<In, U<24>>,
        pub qp: Signal<Out, U<24>>,
        set_mask: Constant<U<24>> = constant(sets(build).rows() - 1),
        tag_mask: Constant<U<24>> = constant(build.qps() - sets(build).rows()),
    }
}

impl Logic for Unplace {
    #[hdl_gen]
    fn update(&mut self) {
        self.qp.next =
            ((self.placed.val() >> 2) & self.tag_mask.val()) | (self.placed.val() & self.set_mask.val());
    }
}
