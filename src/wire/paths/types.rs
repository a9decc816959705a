//! What multi-path puts on the wire, and what its blocks tell each other.
//!
//! A request carries its state in the BTH's reserved bits, which a stack has to ignore:
//!
//! | BTH byte | bits | meaning |
//! |---|---|---|
//! | 4 | 5 | the sender offers multi-path |
//! | 4 | 4 | the request has a number |
//! | 4 | 3 to 0 | the number's high bits |
//! | 8 | 6 to 0 | its low bits |
//!
//! The numbers count a QP's requests as they leave. PSNs would not do: a read skips some, and a resend repeats them.

use crate::hdl::*;
use crate::wire::types::InlineRow;

pub const OFFER_BIT: usize = 5;
pub const NUMBERED_BIT: usize = 4;
pub const LOW_NUMBER_BITS: usize = 7;
pub const NUMBER_BITS: usize = 11;

/// A request's place in the order in which its QP sent them. It wraps.
pub type Number = U<NUMBER_BITS>;
/// The low bits of a UDP source port.
pub type Path = U<3>;

record! {
    /// A frame from the MAC.
    pub struct Arrival {
        /// A pulse for each RoCEv2 frame with a correct ICRC.
        valid: bool,
        /// It is a CNP or a verdict, whatever its ICRC.
        is_for_core: bool,
        /// It is a request of the QP in `row`, or a verdict for it.
        is_request: bool,
        is_verdict: bool,
        row: InlineRow,
        /// On the wire.
        bytes: U<16>,
        is_marked: bool,
        /// The path that a request took, or that a verdict is about.
        path: Path,
        /// Of a request.
        offers: bool,
        is_numbered: bool,
        number: Number,
        /// Of a verdict.
        grant: U<32>,
    }

    /// How a QP sends.
    pub struct Spread {
        /// The peer puts its requests in order, so they are numbered.
        numbers: bool,
        /// A bit for each path in use. With none, the stack's source port stays.
        paths: U<8>,
    }

    pub struct SpreadWrite {
        valid: bool,
        row: InlineRow,
        spread: Spread,
    }
}
