//! What the blocks of the cache hand to each other.

use crate::hdl::*;
use crate::ports::{Due, Event, Feedback};
use crate::qp::context::{CnpState, Context, QpFlags};
use crate::types::{Qpn, Row};

codes! {
    pub enum Opcode {
        Sent,
        Cnp,
        Mark,
        Feedback,
        NormalTurn,
        PreferredTurn,
        WindowEnd,
        UpdateOrder,
        CnpOrder,
        AlgorithmOrder,
        /// Only brings the QP in.
        Wake,
        /// Asks which way of the QP's set to give up.
        Choose,
        /// Gives a way to the QP.
        Retag,
        /// The sweep after a reset.
        Clear,
    }
}

record! {
    /// Something that needs its QP in the cache.
    pub struct Access {
        opcode: Opcode,
        qp: Qpn,
        /// Sent bytes, or the digest of an address.
        payload: U<32>,
        /// For `Cnp`.
        hint: crate::types::Hint,
        /// For an order.
        start: bool,
        fail: bool,
        reset: bool,
        ecn_enabled: bool,
        dscp: U<6>,
        /// For `Feedback`. Its `valid` and `qp` are not used.
        feedback: Feedback,
    }

    /// What takes a slot of the look-up pipeline.
    pub struct Op {
        valid: bool,
        access: Access,
        /// It is new, and queues if its QP is not there.
        may_queue: bool,
        /// Its QPN is past the last.
        outside: bool,
        /// It was queued in `entry`.
        replay: bool,
        entry: U<5>,
        /// For `Retag`; one-hot.
        way: U<4>,
    }

    /// An op that has been looked up. `way` is where its QP is.
    pub struct Found {
        op: Op,
        /// It goes on to its pipeline.
        hit: bool,
        queues: bool,
        /// It queues, and nothing else of its QP is queued.
        first_miss: bool,
        /// It is a replay, and nothing else of its QP is queued.
        frees: bool,
        /// It is a mark that the overload policy turns away.
        shed: bool,
        retags: bool,
        /// With `retags`: the way's former owner.
        victim: Event,
    }

    pub struct Peer {
        live: bool,
        digest: U<32>,
    }

    /// The last word of a line: all that is needed before the context.
    pub struct LineHeader {
        peer: Peer,
        pinned: bool,
        flags: QpFlags,
        cnp: CnpState,
    }

    /// A QP whose line is on its way.
    pub struct Fill {
        valid: bool,
        qp: Qpn,
        /// Memory has a line for it.
        stored: bool,
    }

    pub struct Header {
        valid: bool,
        word: U<64>,
        /// In any word of the line.
        error: bool,
    }

    /// A way that has changed hands, and whose context has yet to.
    pub struct Job {
        valid: bool,
        row: Row,
        /// The new owner. Memory had a line for it; and that was read without an error.
        qp: Qpn,
        stored: bool,
        intact: bool,
        flags: QpFlags,
        victim: Event,
        victim_peer: Peer,
        victim_pinned: bool,
    }

    /// A QP that has lost its row, with what is to be written to its line.
    pub struct Departure {
        qp: Event,
        context: Context,
        header: LineHeader,
        /// When its algorithm needs a pass, for a reason that the context does not show.
        algorithm_due: Due,
    }

    /// A line that memory has answered for.
    pub struct Landing {
        qp: Event,
        written: bool,
        due: Due,
    }

    /// `offset` is in bytes from the base.
    pub struct Burst {
        valid: bool,
        offset: U<30>,
        words_less_one: U<6>,
    }

    pub struct ReadBeat {
        valid: bool,
        data: U<64>,
        last: bool,
        error: bool,
    }

    /// `burst` is valid on a first beat.
    pub struct WriteBeat {
        valid: bool,
        data: U<64>,
        last: bool,
        burst: Burst,
    }

    pub struct Written {
        valid: bool,
        error: bool,
    }

    /// What the full core adds to the events of a cached event core.
    pub struct FromFrames {
        check_peer: bool,
        /// Digests: of the peer of a QP that starts, and of the sources of the mark and the CNP on the ports.
        peer: U<32>,
        mark_source: U<32>,
        cnp_source: U<32>,
        read: Burst,
        /// High from before a write until its last beat.
        wants_to_write: bool,
        write: WriteBeat,
    }

    pub struct ToFrames {
        /// From bit 0, as the counters lie: unknown QP, wrong peer.
        mark_refused: U<2>,
        cnp_refused: U<2>,
        read_taken: bool,
        beat: ReadBeat,
        may_write: bool,
        written: Written,
    }
}
