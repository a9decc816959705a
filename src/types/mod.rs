//! The words and records that every block shares.

#[doc(hidden)]
pub mod constants;
pub mod ports;

use crate::hdl::U;

/// A queue pair number, as the BTH carries it.
pub type Qpn = U<24>;
/// A QP's place on the chip. A memory decodes only the low [`Build::row_bits`](crate::Build::row_bits).
pub type Row = U<24>;
/// Nanoseconds on the core's clock. It wraps, so two times are compared by the sign of their difference.
pub type Time = U<32>;
/// A rate in kb/s. It holds 1.6 Tb/s.
pub type Rate = U<RATE_BITS>;

/// A rate in kb/s on a 29-bit output. Rates above its 536 Gb/s show as all ones.
pub type NarrowRate = U<NARROW_RATE_BITS>;

/// The width of a [`Rate`].
pub const RATE_BITS: usize = 31;
/// The width of a [`NarrowRate`].
pub const NARROW_RATE_BITS: usize = 29;
/// A rate hint, as a CNP carries it: from the top, 4 bits for the wait, and 5 for the exponent and 7 for the mantissa of the
/// flow's share in kb/s. A mantissa of 0 is no hint.
pub type Hint = U<16>;
/// The bits of a [`Hint`]'s mantissa.
pub const HINT_MANTISSA_BITS: usize = 7;
/// The lowest bit of its wait.
pub const HINT_WAIT_AT: usize = 12;
