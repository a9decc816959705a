//! What the blocks of the program engine hand to each other.

use super::isa::{Handler, Output, STATE_WORDS};
use crate::hdl::*;
use crate::types::{Row, Time};

/// A program's number, less 1.
pub type ProgramId = U<3>;
/// One of a lane's threads.
pub type ThreadId = U<3>;
/// One of the buffers in which a QP's events wait.
pub type BatchId = U<BATCH_BITS>;
/// An event's place in its batch.
pub type Slot = U<SLOT_BITS>;
/// A count of bytes since the QP's start. It wraps, so two counts are compared by the sign of their difference.
pub type ByteCount = U<32>;
/// What a program computes with: [`WORD_BITS`](super::isa::WORD_BITS) bits in fixed point.
pub type Word = U<54>;

pub const BATCH_BITS: usize = 6;
pub const SLOT_BITS: usize = 5;

// The slots of a batch, in the order in which their events run. Telemetry has two banks of 8 slots, one for
// each hop. ACKs, NACKs and data have two slots each, one for each value of the flag.
pub const ACK_SLOT: u64 = 8;
pub const NACK_SLOT: u64 = 10;
pub const DATA_SLOT: u64 = 12;
pub const CREDIT_SLOT: u64 = 14;
pub const START_SLOT: u64 = 15;
pub const TIMER_SLOT: u64 = 16;
pub const CNP_SLOT: u64 = 17;
pub const SENT_SLOT: u64 = 18;
pub const SECOND_BANK: u64 = 24;

// The words of a row. The program's state comes first. If all are 0, the row has no program.
/// The QPN, the program, and whether events are accepted. The dispatcher keeps it.
pub const OWNER_WORD: u64 = STATE_WORDS as u64;
/// The bytes of all ACKs and NACKs. The coalescer keeps it.
pub const ACKED_WORD: u64 = OWNER_WORD + 1;
/// The window's size, and above it whether there is one. The window gate keeps it.
pub const WINDOW_WORD: u64 = OWNER_WORD + 2;
/// The program's rate, and from bit 32 its [`Role`]. Steering keeps this word and the next three.
pub const RATE_WORD: u64 = OWNER_WORD + 3;
/// The program's timer, and above it whether it runs.
pub const TIMER_WORD: u64 = OWNER_WORD + 4;
/// The bytes sent, and from bit 32 the rate that was last reported.
pub const SENT_WORD: u64 = OWNER_WORD + 5;
/// The last timer that fired, and above it the notices and the permit that wait.
pub const PENDING_WORD: u64 = OWNER_WORD + 6;
/// How many words the engine keeps for each row.
pub const ROW_WORDS: u64 = PENDING_WORD + 1;
/// The number of word 16 of a state of 32 words. It and those after it are no part of a cache's line.
pub const UPPER_STATE_WORD: u64 = 1 << UPPER_STATE_BIT;
pub const UPPER_STATE_BIT: usize = 5;
// A cache sizes its lines by this.
const _: () = assert!(ROW_WORDS == crate::constants::ENGINE_ROW_WORDS);

// Where the fields of `OWNER_WORD` lie, above the QPN, and those of `RATE_WORD` and `WINDOW_WORD`.
pub const OWNER_PROGRAM: usize = 24;
pub const OWNER_ACTIVE: usize = 27;
pub const HAS_PROGRAM: usize = 32;
pub const HANDLES_SENT: usize = 33;
pub const HAS_WINDOW: usize = 32;

// A thread's queue holds an event as four pairs of the fields in `isa::Field`. The last pair is the flag and
// the hop, and the bits above those are the event's header.
pub const HEADER_PAIR: u64 = 3;
/// In the low half.
pub const HEADER_ENTRY: usize = 1;
pub const HEADER_PROGRAM: usize = 9;
pub const HEADER_ENDS_BATCH: usize = 12;
pub const HEADER_IS_START: usize = 13;
pub const HEADER_ROW: usize = 14;
/// In the high half: the bytes of all ACKs and NACKs up to this event, which is what its program has counted.
pub const HEADER_ACKED: usize = 8;

record! {
    /// An event that the update pipeline has for a program: a CNP, sent bytes or its timer.
    pub struct Notice {
        valid: bool,
        row: Row,
        handler: Handler,
        sent_bytes: ByteCount,
    }

    /// The fields of an event, as `ports::Feedback` has them.
    pub struct Fields {
        bytes: U<32>,
        time_ns: Time,
        backlog: U<31>,
        extra: U<24>,
        flag: bool,
        hop: U<3>,
    }

    /// What takes a clock of the coalescer. `merges`, `ends_batch`, `probes`, `exchanges` and `clears` exclude
    /// each other, and all flags are low unless it is `valid`.
    pub struct Request {
        valid: bool,
        row: Row,
        /// It is an event, and the row's `program` has a handler for it.
        merges: bool,
        /// It is an ACK or a NACK, with or without a handler.
        acknowledges: bool,
        handler: Handler,
        program: ProgramId,
        fields: Fields,
        /// The row's running batch has ended.
        ends_batch: bool,
        /// Asks whether the row has a batch running.
        probes: bool,
        /// Reads `ACKED_WORD`, and with `sets_acked` puts `fields.bytes` there.
        exchanges: bool,
        sets_acked: bool,
        /// The sweep after a reset.
        clears: bool,
    }

    /// The slots of a batch that hold an event.
    pub struct Contents {
        /// By hop: the telemetry of the last ACK that had any, and what has come since.
        acked_hops: U<8>,
        newer_hops: U<8>,
        /// The first of those lie in the second bank.
        banks_swapped: bool,
        /// From `ACK_SLOT` to `SENT_SLOT`.
        others: U<11>,
        /// For ACKs, NACKs and data: the latest had its flag clear, so those with the flag run first.
        flagged_first: U<3>,
    }

    /// A batch that takes no more events, and is ready to run.
    pub struct Batch {
        valid: bool,
        id: BatchId,
        row: Row,
        program: ProgramId,
        contents: Contents,
    }

    /// A slot of a batch, if `valid`.
    pub struct SlotRef {
        valid: bool,
        batch: BatchId,
        slot: Slot,
    }

    /// A thread, if `valid`.
    pub struct ThreadRef {
        valid: bool,
        id: ThreadId,
    }

    /// Two fields of an event.
    pub struct Pair {
        low: U<32>,
        high: U<40>,
    }

    /// A quarter of an event, on its way into a thread's queue.
    pub struct Delivery {
        valid: bool,
        lane: U<3>,
        thread: ThreadId,
        number: U<2>,
        pair: Pair,
    }

    /// An instruction's output, the end of its handler, or both.
    pub struct Message {
        row: Row,
        has_output: bool,
        output: Output,
        value: U<32>,
        /// The bytes of all ACKs and NACKs up to the handler's event.
        acked_bytes: ByteCount,
        /// The handler has ended and has set something, so the row needs a pass of the update pipeline.
        wakes: bool,
        ends_batch: bool,
    }

    /// What a program sets for a row. At most one of the first three is high.
    pub struct Setting {
        sets_rate: bool,
        sets_window: bool,
        sets_timer: bool,
        row: Row,
        value: U<32>,
        /// There is a window, or the timer runs.
        enabled: bool,
    }

    /// A row's new count of acknowledged bytes.
    pub struct Acked {
        valid: bool,
        row: Row,
        bytes: ByteCount,
        /// The event has to wait for its program, so a QP that its window holds back should be woken now.
        waits: bool,
    }

    /// What a row's program needs of the update pipeline.
    pub struct Role {
        has_program: bool,
        handles_sent: bool,
    }
}
