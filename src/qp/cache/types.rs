//! What the blocks of the cache hand to each other.

use crate::cnp::Row;
use crate::hdl::*;
use crate::ports::{Due, Event};
use crate::rate::{Context, Standing};

codes! {
    pub enum Errand {
        Sent,
        Cnp,
        Mark,
        NormalTurn,
        PreferredTurn,
        WindowEnd,
        UpdateOrder,
        EngineOrder,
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
        errand: Errand,
        qp: U<24>,
        /// Sent bytes, or the digest of an address.
        payload: U<32>,
        start: bool,
        fail: bool,
        reset: bool,
        takes_part: bool,
        high_class: bool,
        pinned: bool,
    }

    /// What takes a slot of the look-up pipeline.
    pub struct Op {
        valid: bool,
        access: Access,
        /// It is new, and parks if its QP is not there.
        parkable: bool,
        /// Its QPN is past the last.
        outside: bool,
        /// It was parked in `entry`.
        replay: bool,
        entry: U<5>,
        /// For `Retag`; one-hot.
        way: U<4>,
    }

    /// An op that has been looked up. `way` is where its QP is.
    pub struct Found {
        op: Op,
        /// It goes on to its pipeline.
        goes: bool,
        parks: bool,
        /// It parks, and nothing else of its QP is parked.
        leads: bool,
        /// It is a replay, and nothing else of its QP is parked.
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

    /// All that is kept of a QP, but for its CNP.
    pub struct Line {
        context: Context,
        standing: Standing,
        row: Row,
        peer: Peer,
        pinned: bool,
    }

    pub struct Words {
        w0: U<64>,
        w1: U<64>,
        w2: U<64>,
        w3: U<64>,
        /// Comes last, and has all that is needed before the context.
        header: U<64>,
    }

    /// A QP whose line is on its way.
    pub struct Fill {
        valid: bool,
        qp: U<24>,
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
        /// The new owner, with its way.
        placed: U<24>,
        stored: bool,
        standing: Standing,
        byte_stage: U<5>,
        victim: Event,
        victim_peer: Peer,
        victim_pinned: bool,
    }

    pub struct Departure {
        qp: Event,
        line: Line,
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
        offset: U<28>,
        words_less_one: U<4>,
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
