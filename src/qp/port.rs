//! The ports of a store: events go in, and come out with their rows for the block that handles them.

use super::context::{CnpState, Context, QpFlags};
use crate::hdl::*;
use crate::ports::{Due, Event, Feedback, Sent};
use crate::types::{Hint, Qpn, Row, Time};

codes! {
    /// The block that a step of a command is for.
    pub enum Target {
        UpdatePipeline,
        CnpEngine,
        Algorithm,
    }
}

record! {
    /// One step of a command. Without `start`, `fail` or `reset` it only reads.
    pub struct Order {
        valid: bool,
        target: Target,
        qp: Qpn,
        start: bool,
        fail: bool,
        reset: bool,
        /// For a start: the QP's Traffic Class has an ECT code point.
        ecn_enabled: bool,
        /// For a start: the QP's DSCP.
        dscp: U<6>,
    }

    /// A row, if `valid`.
    pub struct RowRef {
        valid: bool,
        row: Row,
    }

    /// A mark or a CNP that has arrived.
    pub struct Arrival {
        valid: bool,
        qp: Qpn,
        /// A digest of its source address, for a store that checks peers.
        source: U<32>,
        /// Of a CNP.
        hint: Hint,
    }

    /// What takes a slot of the update pipeline. Without a flag it only asks for a pass of its row.
    pub struct Request {
        valid: bool,
        row: Row,
        /// With `cnp` or `sent`: the QP that the event names, which may not own the row.
        qp: Qpn,
        cnp: bool,
        sent: bool,
        bytes: U<16>,
        /// With `cnp`.
        hint: Hint,
        /// Its source asks again if need be, so it is dropped if it meets a pass of its row.
        wake: bool,
        /// A command waits for the next pass of this row.
        report: bool,
        start: bool,
        fail: bool,
        reset: bool,
        ecn_enabled: bool,
        /// The sweep after a reset.
        clear: bool,
        /// The request makes a pass only if the row has no events pending, and [`Left`] says whether it did.
        if_idle: bool,
        /// With `if_idle`: that pass gives the row to the QP in [`Entering`].
        swap: bool,
    }

    /// The next owner of a row. It holds still from a swap's request until [`Left`] answers.
    pub struct Entering {
        flags: QpFlags,
        context: Context,
        /// The store keeps no contexts, so the pass restarts the former owner at line rate.
        restart: bool,
    }

    /// The answer to a request with `if_idle`, at clock 7. The former owner's state holds until the next swap.
    pub struct Left {
        valid: bool,
        was_idle: bool,
        flags: QpFlags,
        context: Context,
    }

    /// The end of a pass, at clock 14.
    pub struct Passed {
        valid: bool,
        row: Row,
        if_idle: bool,
        swap: bool,
        now_ns: Time,
        timer: Due,
        /// The algorithm needs another pass at once.
        again: bool,
    }

    pub struct StoreToPipeline {
        /// Offered until `request_taken`. Its other fields may hold anything while it is not valid.
        request: Request,
        /// 3 clocks after `granted`: the QP that owns the row, valid if the request named it.
        owner: Event,
        entering: Entering,
        /// Only a swap may make a pass of this row.
        locked: RowRef,
    }

    pub struct PipelineToStore {
        request_taken: bool,
        /// Retries are waiting, so no CNP should be taken from its port.
        cnp_stall: bool,
        /// The request that has this clock's slot.
        granted: Request,
        left: Left,
        passed: Passed,
    }

    /// What takes a slot of the CNP engine. At most one of the flags from `mark` on is set.
    pub struct Task {
        valid: bool,
        row: Row,
        qp: Qpn,
        /// For a start.
        ecn_enabled: bool,
        dscp: U<6>,
        mark: bool,
        normal_turn: bool,
        preferred_turn: bool,
        window_end: bool,
        start: bool,
        stop: bool,
        /// The sweep after a reset.
        clear: bool,
        /// The row changes hands.
        swap: bool,
    }

    /// The CNP engine's own work for a QP: the end of its window, or else its turn in a service queue.
    pub struct Recall {
        valid: bool,
        /// Only the bits below the build's count of QPs.
        qp: Qpn,
        window_end: bool,
        preferred: bool,
    }

    pub struct StoreToCnpEngine {
        /// Always taken.
        task: Task,
        /// 3 clocks after `task`: the QP that owns the row, valid if the task named it.
        owner: Event,
        /// With `owner`, for a swap: the new owner's state, and that the former owner's is thrown away.
        entering: CnpState,
        discard: bool,
        recall_taken: bool,
    }

    pub struct CnpEngineToStore {
        /// It may change or go away before it is taken.
        recall: Recall,
        /// 4 clocks after a swap, with the former owner's state in `left`.
        swapped: bool,
        left: CnpState,
    }

    /// Asks for one of the words that an algorithm keeps for a row beside its context.
    pub struct WordRequest {
        valid: bool,
        row: Row,
        number: U<6>,
        write: bool,
        data: U<64>,
    }

    /// The word as it was before its request. Answers keep their order, and are always taken.
    pub struct WordAnswer {
        valid: bool,
        data: U<64>,
    }

    pub struct StoreToAlgorithm {
        /// Offered until `feedback_ready`. Its QP may not own `feedback_row`.
        feedback: Feedback,
        feedback_row: Row,
        /// Offered until `order_done`.
        order: Order,
        order_row: Row,
        /// The row is about to change hands: the algorithm starts no new work for it.
        hold: RowRef,
        word: WordRequest,
    }

    pub struct AlgorithmToStore {
        feedback_ready: bool,
        order_done: bool,
        /// The held row has no work left in the algorithm. It is low on the first clock of `hold`.
        drained: bool,
        word_ready: bool,
        word: WordAnswer,
    }

    pub struct StoreInputs {
        sent: Sent,
        cnp: Arrival,
        mark: Arrival,
        feedback: Feedback,
        /// Offered until `order_taken`.
        order: Order,
        pipeline: PipelineToStore,
        cnp_engine: CnpEngineToStore,
        algorithm: AlgorithmToStore,
    }

    pub struct StoreOutputs {
        sent_ready: bool,
        cnp_ready: bool,
        mark_ready: bool,
        feedback_ready: bool,
        order_taken: bool,
        /// The store has no place for the QP of `order`.
        out_of_range: bool,
        /// Every QPN counts as active, so a start may take a row that is not free.
        always_active: bool,
        /// An event that was taken has not come out yet.
        busy: bool,
        pipeline: StoreToPipeline,
        cnp_engine: StoreToCnpEngine,
        algorithm: StoreToAlgorithm,
    }
}
