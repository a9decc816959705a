//! What the blocks of the engine hand to each other.

use super::isa::Handler;
use crate::hdl::*;

record! {
    /// What the core itself has to tell a program. With `starts` or `stops` it is a command's.
    pub struct Notice {
        valid: bool,
        qp: U<24>,
        handler: Handler,
        /// All that the QP has sent.
        bytes: U<32>,
        starts: bool,
        stops: bool,
    }

    /// Two fields of an event. The first pair has the time and the header.
    pub struct Pair {
        low: U<32>,
        high: U<40>,
    }

    /// A quarter of an event, on its way into the queue of its QP's thread.
    pub struct Delivery {
        valid: bool,
        /// The low bits of the QPN.
        thread: U<6>,
        number: U<2>,
        pair: Pair,
        /// With the last pair: the event counts.
        commits: bool,
    }

    /// An instruction's output, the end of its handler, or both.
    pub struct Message {
        qp: U<24>,
        outputs: bool,
        output: U<3>,
        value: U<32>,
        /// The update pipeline has to look at the QP again.
        pokes: bool,
        /// A command waited for this handler.
        answers: bool,
    }

    /// Who sets a row's rate.
    pub struct Role {
        programmed: bool,
        hears_sent: bool,
    }

    pub struct ToSteering {
        /// These say which of the row's words take `value`, and `present` beside it.
        sets_rate: bool,
        sets_limit: bool,
        sets_timer: bool,
        qp: U<24>,
        value: U<32>,
        present: bool,
        sets_role: bool,
        role_qp: U<24>,
        role: Role,
        /// The engine takes no notice for now.
        crowded: bool,
    }
}
