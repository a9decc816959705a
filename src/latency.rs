//! How long the full core takes at 512 bits, for the fabric simulator. A cycle test holds these to the RTL.

/// From the last beat of a marked packet to the first of its CNP.
pub const MARK_TO_CNP_CLOCKS: u64 = 16;
/// From the last beat of a CNP to the new rate.
pub const CNP_TO_RATE_CLOCKS: u64 = 21;
/// From an event for an idle QP's program to what it puts out, beyond the handler's own time.
pub const FEEDBACK_CLOCKS: u64 = 32;
