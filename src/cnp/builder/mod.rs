//! CNP frames: composed once when a QP starts, stored, and sent on request.
//!
//! Nothing in a QP's CNP but a rate hint or a verdict changes from one to the next, so sending one is only a read. That
//! keeps CNPs back to back at every width without a second wide CRC.
//!
//! The [`Composer`] fills one of three stores, and that store feeds the [`CnpPort`] with [`CnpBeat`]s:
//!
//! | store | holds | read by way of |
//! |---|---|---|
//! | [`PackedFrames`] | the fields that differ between QPs, beside [`OwnAddresses`] or [`SharedAddresses`] | a [`RequestQueue`] |
//! | [`WholeFrames`] | whole frames, so that a wide bus needs no shifter | a [`RequestQueue`] |
//! | [`MemoryFrames`] | whole frames, in the memory behind a cache | its own queue |

mod composer;
mod hint_writer;
mod layout;
mod memory;
mod own_addresses;
mod packed;
mod port;
mod requests;
mod reserved_writer;
mod shared_addresses;
mod verdict_writer;
mod whole;
mod words;

pub use composer::Composer;
pub use hint_writer::HintWriter;
pub use layout::LOCAL_FIELDS;
pub use memory::MemoryFrames;
pub use own_addresses::OwnAddresses;
pub use packed::PackedFrames;
pub use port::CnpPort;
pub use requests::RequestQueue;
pub use shared_addresses::SharedAddresses;
pub use verdict_writer::{VerdictRequest, VerdictWriter};
pub use whole::WholeFrames;

use crate::hdl::*;
use crate::parser::Layout;
use crate::types::{Qpn, Row};

record! {
    /// One step of the composer: two bytes, the first in the high bits.
    pub struct Halfword {
        value: U<16>,
        /// Second pass: the value is halfword `number` of the frame, or of the zeros that fill it to 13 words.
        in_frame: bool,
        number: U<6>,
        /// First pass, and second pass: the value is `field`, in the numbering of `layout.rs`.
        previews_field: bool,
        stores_field: bool,
        field: U<5>,
    }

    /// What holds for the whole of the composer's second pass.
    pub struct Composed {
        qp: Qpn,
        layout: Layout,
        /// The local address is multicast or broadcast, so the frame must never be sent.
        muted: bool,
        /// In the order of the wire, the first byte in the high bits.
        icrc: U<32>,
    }

    /// The oldest CNP that no store has taken.
    pub struct Request {
        /// The store's RAMs have had `row` as their address for a clock.
        valid: bool,
        row: Row,
        /// The row is being given to another QP.
        discard: bool,
    }

    /// What goes with a beat's data from a store to the port. Each lane moves when its `ready` is high.
    pub struct CnpBeat {
        valid: bool,
        last: bool,
        /// The frame only takes its turn: it is counted as done, and not sent.
        discard: bool,
        /// The number of the frame's last halfword.
        last_halfword: U<6>,
    }
}

/// How many CNPs may be asked for and not yet sent: enough to keep a port of this many 64-bit lanes busy.
pub fn max_outstanding(lanes: usize) -> usize {
    (4 * lanes).min(16)
}
