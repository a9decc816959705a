use super::types::{Append, Descriptor, Link, Page, PageNumber, Read};
use crate::common::{Fifo, Level, SmallFifo};
use crate::hdl::*;
use crate::wire::flags::FlagRam;
use crate::wire::types::{Departure, Flag, Frame};

/// With the three that may still come, this fills the 16 places for pages and for frames.
const ALMOST_FULL_PAGES: u64 = 13;
/// The clocks from the end of an append until `draining` shows its effect.
const SETTLE_CLOCKS: usize = 3;

record! {
    struct Arrival {
        valid: bool,
        descriptor: Descriptor,
        /// An ACK of a QP in the table.
        is_ack: bool,
        is_response: bool,
    }
}

logic_block! {
    /// Sends each frame straight on, or into its QP's queue if the QP may not send or has frames waiting. An ACK waits
    /// only behind a read response, which its peer would take for lost if the ACK came first, or behind an ACK that waits.
    ///
    /// A page a clock, and 7 clocks more for a frame that is held. A frame's first page goes on 3 clocks after `frame`,
    /// or after its `page_ends` if that is later. Reset forgets all frames.
    pub struct Dispatcher(rows: usize, holds: bool) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// A pulse: `page`, one to four beats of one frame, is filled.
        pub page_ends: Signal<In, bool>,
        pub page: Signal<In, Page>,
        /// The writer must stop. There is no other backpressure.
        pub almost_full: Signal<Out, bool>,
        /// One pulse for each frame, in the order of the pages.
        pub frame: Signal<In, Frame>,
        /// With `frame`: the learner wants its headers.
        pub capture: Signal<In, bool>,
        /// Writes of a row's bit: it may send; its queue has frames; its queue has a response. The sweep clears them.
        pub allowed: Signal<In, Flag>,
        pub queued: Signal<In, Flag>,
        pub response_queued: Signal<In, Flag>,
        /// A QP that is no longer paced still has frames waiting. Every new frame waits for those, so that its queue ends.
        pub draining: Signal<In, bool>,
        /// A frame's first page needs this too.
        pub may_begin: Signal<In, bool>,
        /// `read` is taken whenever it is valid, which is only while this is high.
        pub has_room: Signal<In, bool>,
        pub read: Signal<Out, Read>,
        /// No frame begins while the server claims the output. `owns_output` is high until one that has begun ends.
        pub claimed: Signal<In, bool>,
        pub owns_output: Signal<Out, bool>,
        /// Each page of a held frame, a clock after it is taken.
        pub link: Signal<Out, Link>,
        /// Holds until `appended`.
        pub append: Signal<Out, Append>,
        pub appended: Signal<In, bool>,
        pages: Fifo<Page> = Fifo::new(4),
        page_count: Level = Level::new(5),
        frames: SmallFifo<Arrival> = SmallFifo::new(),
        may_send: Optional<FlagRam> = Optional::when(holds, || FlagRam::new(rows)),
        has_frames: Optional<FlagRam> = Optional::when(holds, || FlagRam::new(rows)),
        has_response: Optional<FlagRam> = Optional::when(holds, || FlagRam::new(rows)),
        next: DFF<Arrival>,
        current: DFF<Arrival>,
        is_held: DFF<bool>,
        is_first: DFF<bool>,
        owns: DFF<bool>,
        previous: DFF<PageNumber>,
        linked: DFF<Link>,
        appending: DFF<Append>,
        settling: DFF<U<SETTLE_CLOCKS>>,
        /// From the last page of a held frame until its QP's flags are up to date.
        paused: DFF<bool>,
        departure: Signal<Local, Departure>,
    }
}

impl Logic for Dispatcher {
    #[hdl_gen]
    fn update(&mut self) {
        let frame = self.frame.val();
        let next = self.next.q.val();
        let current = self.current.q.val();
        let is_held = self.is_held.q.val();
        let page = self.pages.head.val();
        let has_output = self.owns.q.val() || !self.claimed.val();
        let has_page = current.valid && self.pages.not_empty.val();
        let has_room = self.has_room.val() && (self.may_begin.val() || !self.is_first.q.val());
        let sends = has_page && !is_held && has_output && has_room;
        let holds = has_page && is_held;
        let finishes = (sends || holds) && page.ends_frame;
        let advances =
            (!current.valid || (sends && page.ends_frame)) && !self.paused.q.val() && !self.draining.val();

        self.pages.clear.next = self.clear.val();
        self.pages.push.next = self.page_ends.val();
        self.pages.tail.next = self.page.val();
        self.pages.pop.next = sends || holds;
        self.page_count.clear.next = self.clear.val();
        self.page_count.up.next = self.page_ends.val();
        self.page_count.down.next = sends || holds;
        self.almost_full.next = self.page_count.level.val() >= ALMOST_FULL_PAGES;

        self.departure.next = Departure {
            valid: frame.found.valid && frame.kind.is_data,
            row: frame.found.row,
            bytes: frame.bytes,
            psn: frame.psn,
            is_request: frame.kind.is_request,
            solicits: frame.kind.solicits,
        };
        self.frames.clear.next = self.clear.val();
        self.frames.push.next = frame.valid;
        self.frames.tail.next = Arrival {
            valid: false,
            descriptor: Descriptor {
                departure: self.departure.val(),
                edit: frame.edit,
                capture: self.capture.val(),
            },
            is_ack: frame.found.valid && frame.kind.is_ack,
            is_response: frame.kind.is_response,
        };
        self.frames.pop.next = advances || !next.valid;
        if advances || !next.valid {
            self.next.d.next = Arrival { valid: self.frames.not_empty.val(), ..self.frames.head.val() };
        }

        self.may_send.write.next = self.allowed.val();
        self.may_send.row.next = next.descriptor.departure.row;
        self.has_frames.write.next = self.queued.val();
        self.has_frames.row.next = next.descriptor.departure.row;
        self.has_response.write.next = self.response_queued.val();
        self.has_response.row.next = next.descriptor.departure.row;
        let must_wait =
            self.has_frames.value.val() || (self.may_send.is_present() && !self.may_send.value.val());
        if finishes {
            self.current.d.next.valid = false;
        }
        if advances {
            self.current.d.next = next;
            self.is_held.d.next = (next.descriptor.departure.valid && must_wait)
                || (next.is_ack && self.has_response.value.val());
        }

        self.read.next =
            Read { valid: sends, is_first: self.is_first.q.val(), page, descriptor: current.descriptor };
        let read = self.read.val();
        self.owns.d.next = current.valid && !is_held && has_output && !finishes;
        self.owns_output.next = self.owns.q.val();
        if sends || holds {
            self.is_first.d.next = page.ends_frame;
            self.previous.d.next = page.number;
        }
        self.linked.d.next = Link {
            under: if read.is_first { page.number } else { self.previous.q.val() },
            read: Read { valid: holds, ..read },
        };
        self.link.next = self.linked.q.val();

        if self.appended.val() {
            self.appending.d.next.valid = false;
        }
        if holds && read.is_first {
            self.appending.d.next.first = page.number;
        }
        if holds {
            self.appending.d.next.valid = page.ends_frame;
            self.appending.d.next.row = current.descriptor.departure.row;
            self.appending.d.next.is_response = current.is_response;
        }
        self.append.next = self.appending.q.val();
        self.settling.d.next = (self.settling.q.val() << 1) | self.appended.val();
        self.paused.d.next = (holds && page.ends_frame)
            || (self.paused.q.val() && !self.settling.q.val().get_bit(SETTLE_CLOCKS - 1));

        if self.clear.val() {
            self.next.d.next.valid = false;
            self.current.d.next.valid = false;
            self.is_first.d.next = true;
            self.appending.d.next.valid = false;
            self.paused.d.next = false;
        }
    }
}
