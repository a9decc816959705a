//! What the blocks of the update pipeline hand to each other.

use super::Context;
use crate::hdl::*;
use crate::ports::{Due, QpState};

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
        /// The row changes hands, if the request leads a pass and the inbox is empty.
        swap: bool,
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
        swap: bool,
    }

    pub struct Standing {
        active: bool,
        failed: bool,
        takes_part: bool,
    }

    /// The next owner of a row. It holds still from a swap's request until `Left` answers.
    pub struct Entering {
        qp: U<24>,
        standing: Standing,
        context: Context,
    }

    /// The answer to a swap, at clock 7. The former owner's state holds until the next swap.
    pub struct Left {
        valid: bool,
        swapped: bool,
        standing: Standing,
        context: Context,
    }

    /// The end of a pass.
    pub struct Passed {
        valid: bool,
        qp: U<24>,
        swap: bool,
        now_ns: U<32>,
        timer: Due,
        again: bool,
    }

    pub struct FromCache {
        /// All events and orders come this way, in their order.
        request: Request,
        entering: Entering,
    }

    pub struct ToCache {
        request_taken: bool,
        left: Left,
        passed: Passed,
    }

    pub struct Time {
        ns: U<32>,
        /// In 4,096ths of an alpha period.
        phase: U<32>,
    }
}
