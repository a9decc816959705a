use crate::hdl::{U, codes, record};
use crate::multipath::ports::Placing;

codes! {
    /// What a clock of the pipeline is used for.
    pub enum Opcode {
        None,
        /// Places a packet, and releases the QP's head if that is there.
        Packet,
        /// Answers a packet whose QP is being opened.
        Refuse,
        /// Releases the QP's head if that is there.
        Poll,
        /// Moves the head on, and drops what was there.
        Flush,
        /// Puts the head at the PSN, and clears the 8 places around it.
        Start,
        /// Clears the 8 places from the PSN on.
        Clear,
        /// Closes the QP after a reset.
        Close,
    }
}

record! {
    pub struct Op {
        opcode: Opcode,
        qp: U<24>,
        psn: U<24>,
        /// Tells a poll of the current round from one of the round before.
        ticket: bool,
    }

    pub struct Head {
        is_open: bool,
        /// The PSN that is to be released next.
        psn: U<24>,
    }

    pub struct Outcome {
        /// If the op is a packet.
        placing: Placing,
        stores: bool,
        slot: U<16>,
        /// The low bits of the head before this op.
        low: U<3>,
        advances: bool,
        passes: bool,
        /// The head leaves its slot.
        unloads: bool,
    }
}
