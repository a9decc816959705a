//! Where a QP lies: in the cache, and in external memory.
//!
//! Memory has three tables, each indexed by QPN: CNP frames, lines and deadlines. A *line* is a QP's
//! context, then the words that its algorithm keeps beside that, and last its header.

use super::types::LineHeader;
use crate::Build;
use crate::hdl::words_of;
use crate::qp::context::Context;

pub const WAYS: usize = 4;
/// Words of 8 bytes.
pub const CONTEXT_WORDS: usize = words_of::<Context>();
pub const FRAME_WORDS: usize = 13;
/// Deadlines that one burst reads.
pub const BURST_DEADLINES: usize = 16;
/// Accesses that can wait for their QPs at once.
pub const MISS_QUEUE_ENTRIES: usize = 32;

const FRAME_BYTES: usize = 128;
/// A line of up to this size lies between the frames and the deadlines.
const SHORT_LINE_BYTES: usize = 64;
const SHORT_BYTES_PER_QP: usize = 256;

const _: () = assert!(words_of::<LineHeader>() == 1);

/// The low bits of a QPN, which pick its set. A row's number is its way above its set.
pub fn set_bits(build: Build) -> usize {
    build.row_bits() - WAYS.ilog2() as usize
}

pub fn sets(build: Build) -> Build {
    build.with_rows(1 << set_bits(build))
}

pub fn line_words(build: Build) -> usize {
    CONTEXT_WORDS + build.algorithm_words() + 1
}

/// From one line to the next.
pub fn line_bytes(build: Build) -> usize {
    let bytes = (8 * line_words(build)).next_power_of_two();
    if bytes <= SHORT_LINE_BYTES { SHORT_LINE_BYTES } else { bytes.max(SHORT_BYTES_PER_QP) }
}

/// Long lines take the upper half of a larger memory.
pub fn lines_offset(build: Build) -> usize {
    line_bytes(build).max(FRAME_BYTES) * build.qps()
}

pub fn deadlines_offset(build: Build) -> usize {
    (FRAME_BYTES + SHORT_LINE_BYTES) * build.qps()
}

/// The memory that the core takes for each QP.
pub fn bytes_per_qp(build: Build) -> usize {
    (2 * line_bytes(build)).max(SHORT_BYTES_PER_QP)
}

/// The low bits of a QPN in which the QPs of one block of deadlines differ. There are at most 2,048 blocks.
pub fn block_bits(build: Build) -> usize {
    (build.qps() / 2_048).max(BURST_DEADLINES).ilog2() as usize
}

/// Words of the bitmap that says which QPs have a line in memory.
pub fn bitmap_words(build: Build) -> usize {
    (build.qps() / 64).max(Build::LEAST_QPS)
}

/// The deepest RAM of the cache that a reset has to clear.
pub fn swept_rows(build: Build) -> usize {
    if build.forgets() {
        return build.rows();
    }
    build.rows().max(bitmap_words(build)).max(build.qps() >> block_bits(build))
}
