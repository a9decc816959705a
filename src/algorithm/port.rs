//! The port between the update pipeline and an algorithm: a context and an event in, a context out.
//!
//! One pass may begin on every clock, and none stalls. Each field names the clock of the pass at which it
//! is valid.

use crate::hdl::*;
use crate::ports::{Cause, Due, QpState};
use crate::qp::context::DcqcnContext;
use crate::qp::port::RowRef;
use crate::types::{Hint, NarrowRate, Qpn, Rate, Row, Time};

record! {
    /// The time of a pass.
    pub struct Instant {
        ns: Time,
        /// In 4,096ths of an alpha period.
        phase: U<32>,
    }

    /// The events that one pass applies.
    pub struct Update {
        valid: bool,
        row: Row,
        qp: Qpn,
        state: QpState,
        /// The pass restores the initial context, and does nothing else.
        fresh: bool,
        cnp: bool,
        /// Meaningful with `cnp`.
        hint: Hint,
        sent: bool,
        /// Meaningful with `sent`.
        bytes: U<20>,
    }

    /// Results for the core's outputs that have fewer bits. Each stops at all ones.
    pub struct NarrowOutputs {
        rate_kbps: NarrowRate,
        target_kbps: NarrowRate,
        timer_stage: U<5>,
        byte_stage: U<5>,
    }

    pub struct ToAlgorithm {
        /// Clock 2: the row that may get a pass.
        load: Row,
        /// Clock 2: the slot has a request.
        load_valid: bool,
        /// Clock 4, as is `old`, but for its `recovery`, which comes at clock 7.
        now: Instant,
        old: DcqcnContext,
        /// Clock 7.
        update: Update,
        /// Clock 12: the time of the pass again.
        late_ns: Time,
        /// Clock 13: the pacer would give a permit.
        debt_paid: bool,
        /// Clock 14: the row whose context is written.
        store: RowRef,
        wake_taken: bool,
    }

    pub struct FromAlgorithm {
        /// Clock 4: the rate that the pass finds.
        old_rate_kbps: Rate,
        /// Clock 13, as is `permit`: why the pass sets the rate, if it does.
        coming_cause: Cause,
        /// The QP's debt is paid, and its window is open.
        permit: bool,
        /// Clock 14, as are the fields down to `again`.
        new: DcqcnContext,
        cause: Cause,
        rate_kbps: Rate,
        target_kbps: Rate,
        /// The next pass will find another rate than this one did.
        rate_changed: bool,
        narrow: NarrowOutputs,
        alpha: U<18>,
        /// When the algorithm needs its next pass.
        due: Due,
        /// It needs another at once.
        again: bool,
        /// At any clock, until `wake_taken`: asks for a pass of this row.
        wake: RowRef,
        /// At any clock: asks for slots without a request, in which the algorithm's RAMs are free.
        needs_gap: bool,
        /// How fast `Instant::phase` has to run, with `PERIOD_FRACTION_BITS`.
        periods_per_ns: U<28>,
        /// The algorithm is taking in new parameters.
        preparing: bool,
    }
}
