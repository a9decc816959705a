//! What the blocks of the update pipeline hand to each other.

use crate::hdl::*;
use crate::ports::QpState;

record! {
    /// One step of a command, for both pipelines. Without a flag it only reads.
    pub struct Order {
        valid: bool,
        qp: U<24>,
        start: bool,
        fail: bool,
        reset: bool,
        takes_part: bool,
        high_class: bool,
    }

    /// What takes a slot of the pipeline. Without a flag it is a retry.
    pub struct Request {
        valid: bool,
        qp: U<24>,
        cnp: bool,
        sent: bool,
        bytes: U<16>,
        wake: bool,
        /// A command waits for the next pass of this row.
        report: bool,
        start: bool,
        fail: bool,
        reset: bool,
        takes_part: bool,
        /// The sweep after a reset.
        clear: bool,
    }

    /// The work of one pass.
    pub struct Visit {
        valid: bool,
        qp: U<24>,
        state: QpState,
        fresh: bool,
        cnp: bool,
        sent: bool,
        /// Meaningful with `sent`.
        bytes: U<20>,
        report: bool,
    }

    pub struct Time {
        ns: U<32>,
        /// In 4,096ths of an alpha period.
        phase: U<32>,
    }
}
