//! The reorder buffer's sizes and records.

use crate::hdl::*;
use crate::wire::types::InlineRow;

/// A request may be this far ahead of the one that its QP waits for, less one.
pub const WINDOW: usize = 256;
/// The requests of all QPs that can wait at once.
pub const SLOT_BITS: usize = 8;
/// With this many waiting, the oldest gives up, so that the slots do not run out meanwhile.
pub const USABLE_SLOTS: u64 = (1 << SLOT_BITS) - 16;

/// Counts the beats that have arrived, and wraps. Its low bits are a beat's address.
pub type BeatCount = U<20>;
/// A request's number, with the higher bits that the receiver counts for itself. The tracker takes it for a PSN.
pub type Sequence = U<24>;

record! {
    /// Where a frame lies in the ring.
    pub struct Span {
        valid: bool,
        start: BeatCount,
        /// Its beats, less one.
        last_beat: U<12>,
        user: bool,
    }

    /// What may be read out on one clock: a request that has waited, and then the frame that has just arrived.
    pub struct Exits {
        released: Span,
        passing: Span,
    }

    /// A place in a QP's sequence.
    pub struct Place {
        valid: bool,
        row: InlineRow,
        sequence: Sequence,
    }

    /// A request that has come early.
    pub struct Early {
        place: Place,
        slot: U<SLOT_BITS>,
        start: BeatCount,
    }
}
