//! What the blocks of the inline core tell each other.

use crate::hdl::*;
use crate::parser::Layout;
use crate::types::Qpn;

/// A QP's place in the inline core. The event core knows the QP by this number.
pub type InlineRow = U<10>;
/// A packet sequence number. It wraps.
pub type Psn = U<24>;
/// The [digest](crate::parser::digest) of a peer's IP address.
pub type Peer = U<32>;

/// A PSN is behind another if this bit of their difference is set.
pub const PSN_SIGN_BIT: usize = 23;
/// Enough for twice the longest RoCE packet.
pub const UDP_WORDS_BITS: usize = 11;

record! {
    /// Eight bytes of a beat.
    pub struct Lane {
        data: U<64>,
        keep: U<8>,
    }

    /// How a frame names its QP: by the peer's QPN when it is sent, and by ours when it is received.
    pub struct Key {
        qp: Qpn,
        peer: Peer,
    }

    /// A row, or none.
    pub struct RowHit {
        valid: bool,
        row: InlineRow,
    }

    /// A write of one row's bit.
    pub struct Flag {
        valid: bool,
        row: InlineRow,
        value: bool,
    }

    /// What a frame is. All are false for one that is not RoCEv2.
    pub struct Kind {
        /// Neither an acknowledgement nor a CNP.
        is_data: bool,
        is_ack: bool,
        is_cnp: bool,
        /// The rest are for reliable connections only.
        is_request: bool,
        /// An RDMA read request, which takes a PSN for each packet of its response.
        is_read: bool,
        is_response: bool,
        /// A response that repeats the PSN of a request.
        is_answer: bool,
        /// A request that has to be answered.
        solicits: bool,
    }

    /// What it takes to send a frame on another path.
    pub struct Spray {
        /// It is a request of the QP in `row`, with no UDP checksum, no reserved bit set and a length that fits.
        valid: bool,
        row: InlineRow,
        /// The low bits of its source port.
        port_bits: U<3>,
        /// Its UDP length, in words of four bytes.
        udp_words: U<UDP_WORDS_BITS>,
    }

    /// The change that sets ECT(0) in a frame, and what multi-path needs for its own.
    pub struct Edit {
        sets_ect: bool,
        layout: Layout,
        /// The bits of the IPv4 header checksum that it inverts.
        checksum_flips: U<16>,
        spray: Spray,
    }

    /// A frame whose QP has been looked up. `valid` is a pulse.
    pub struct Frame {
        valid: bool,
        kind: Kind,
        key: Key,
        found: RowHit,
        psn: Psn,
        /// A received acknowledgement is a NAK, of any kind.
        is_nak: bool,
        /// The rest is for sent frames. This is on the wire, with the FCS, the preamble and the gap.
        bytes: U<16>,
        traffic_class: U<8>,
        edit: Edit,
    }

    /// A paced frame has been let out.
    pub struct Departure {
        valid: bool,
        row: InlineRow,
        bytes: U<16>,
        psn: Psn,
        is_request: bool,
        solicits: bool,
    }

    /// What goes with a beat on its way out.
    pub struct BeatControl {
        valid: bool,
        last: bool,
        user: bool,
        /// The learner wants the frame's headers.
        capture: bool,
    }

    /// A row has a new QP.
    pub struct Opening {
        valid: bool,
        row: InlineRow,
    }

    /// Rewrites the words of a [`Cam`](super::cam::Cam) that `key` addresses. It holds until it is taken.
    pub struct CamWrite {
        valid: bool,
        key: Key,
    }
}

/// The bytes of a [`Key`]. Each addresses a RAM of a CAM.
pub const KEY_BYTES: usize = 7;
/// The rows in a word of a CAM.
pub const CAM_WORD_ROWS: usize = 32;

/// The words that a CAM has for each value of each byte of a key.
pub fn cam_words(rows: usize) -> usize {
    rows.div_ceil(CAM_WORD_ROWS)
}
