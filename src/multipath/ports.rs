//! What travels on the ports of the blocks. A QP is the number of its row: higher bits are ignored.

use crate::hdl::{U, codes, record};

codes! {
    /// What the selector is told.
    pub enum News {
        /// A QP begins.
        Open,
        /// A packet met no congestion.
        Clear,
        /// It met congestion on its path.
        Path,
        /// It met congestion at the receiver.
        Receiver,
    }

    /// What the tracker does with a packet.
    pub enum Placing {
        /// It is the next in order, and needs no slot.
        Passed,
        Stored,
        Duplicate,
        /// It is past the window, no slot is free, or its QP is not open.
        Overflow,
    }

    /// How a packet leaves the tracker.
    pub enum Exit {
        /// It is the one that is placed on this clock.
        Passed,
        /// From its slot.
        Stored,
        /// Its QP is being opened, so only its slot is of use.
        Dropped,
    }
}

record! {
    /// A packet at the meter.
    pub struct Received {
        valid: bool,
        qp: U<24>,
        bytes: U<16>,
        /// It completes its message.
        ends: bool,
    }

    pub struct Reading {
        valid: bool,
        throughput_mbps: U<24>,
        /// QPs that are in the middle of a message, with that of the packet.
        flows: U<15>,
    }

    pub struct Rules {
        /// A destination has 2^`lmc` paths.
        lmc: U<2>,
        /// Paths that a QP uses at once.
        most: U<4>,
        /// What a detour costs more than a shortest path.
        detour_weight: U<4>,
        /// What congestion on a path adds to its history.
        penalty: U<4>,
        /// A path that costs more is given up for a cheaper one.
        limit: U<5>,
    }

    pub struct Request {
        valid: bool,
        qp: U<24>,
        news: News,
        /// With `Open`, as are the next two.
        destination: U<11>,
        base_lid: U<16>,
        /// A bit for each path that is not shortest.
        detours: U<8>,
        /// With the other news: the path that was heard of.
        path: U<3>,
        /// Of paths that cost the same, the first from this one on is taken.
        salt: U<3>,
    }

    pub struct Choice {
        valid: bool,
        /// A bit for each path in use.
        paths: U<8>,
        /// The path that was chosen, or else the one that was heard of, with both of its addresses.
        path: U<3>,
        lid: U<16>,
        udp_port: U<16>,
    }

    /// A place in a QP's sequence.
    pub struct Numbered {
        valid: bool,
        qp: U<24>,
        psn: U<24>,
    }

    pub struct Placement {
        valid: bool,
        placing: Placing,
        /// With `Stored`.
        slot: U<16>,
    }

    pub struct Release {
        valid: bool,
        exit: Exit,
        qp: U<24>,
        psn: U<24>,
        /// Unless it passed.
        slot: U<16>,
    }

    pub struct Slot {
        valid: bool,
        slot: U<16>,
    }
}
