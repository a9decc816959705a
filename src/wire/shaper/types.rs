//! The shaper's records.

use crate::hdl::*;
use crate::wire::types::{Departure, Edit, InlineRow};

/// A page's place in the buffer.
pub type PageNumber = U<15>;

record! {
    /// One to four beats of one frame.
    pub struct Page {
        number: PageNumber,
        last_beat: U<2>,
        ends_frame: bool,
    }

    pub struct PageRef {
        valid: bool,
        number: PageNumber,
    }

    /// Where an accepted beat goes.
    pub struct BeatWrite {
        valid: bool,
        address: U<17>,
        last: bool,
        user: bool,
    }

    /// What stays with a frame until it leaves.
    pub struct Descriptor {
        /// Valid for a frame that counts against its QP's rate. Its row is right for an ACK too.
        departure: Departure,
        edit: Edit,
        capture: bool,
    }

    /// A page to send. The descriptor counts if the page is its frame's first.
    pub struct Read {
        valid: bool,
        is_first: bool,
        page: Page,
        descriptor: Descriptor,
    }

    /// A page of a frame that is held. The first is stored under its own number, and any other under that of the page before.
    pub struct Link {
        under: PageNumber,
        read: Read,
    }

    /// A whole frame joins its QP's queue.
    pub struct Append {
        valid: bool,
        row: InlineRow,
        first: PageNumber,
        is_response: bool,
    }

    /// The oldest frame of a queue, unless that was empty.
    pub struct Taken {
        valid: bool,
        found: bool,
        first: PageNumber,
    }
}
