//! The reorder buffer: every received frame is stored whole, and each QP's numbered requests leave in the order in
//! which they were sent.

mod expiry;
mod lane_ram;
mod ring;
mod sequencer;
mod types;

use super::types::Arrival;
use crate::common::Delay;
use crate::hdl::*;
use crate::multipath::ports::{Exit, Numbered, Placing};
use crate::multipath::{Tracker, TrackerSizes};
use crate::ports::TapControl;
use crate::types::Time;
use crate::wire::cnp_remover::LaneBeat;
use expiry::Expiry;
use ring::Ring;
use sequencer::{SEQUENCER_CLOCKS, Sequencer};
use types::{Early, Exits, Place, SLOT_BITS, Span, USABLE_SLOTS, WINDOW};

/// From a frame's span to its arrival.
const PARSER_CLOCKS: usize = 8;
const TRACKER_CLOCKS: usize = 12;
/// What has to fit in the ring beside the requests that wait: a jumbo frame, and the beats that come during a skip.
const JUMBO_BYTES: usize = 10 << 10;
const SKIP_BEATS: usize = 3 * WINDOW;

/// The beats that may arrive while a request waits. As many again may arrive while it queues to be read.
fn max_lead_beats(lanes: usize, beats: usize) -> usize {
    (beats - (JUMBO_BYTES / (8 * lanes) + SKIP_BEATS).min(beats / 2)) / 2
}

/// The same in bytes, or less if frames of this size use up the slots first.
pub fn room_bytes(lanes: usize, beats: usize, frame_bytes: usize) -> usize {
    (max_lead_beats(lanes, beats) * 8 * lanes).min(USABLE_SLOTS as usize * frame_bytes)
}

record! {
    /// A frame on its way through the tracker.
    struct Passage {
        span: Span,
        place: Place,
    }
}

logic_block! {
    /// Passes the MAC's frames on to the stack without the CNPs and the verdicts, and makes early requests wait.
    ///
    /// One beat a clock, and it never stalls. A frame that does not wait shows 36 clocks after its last beat. One that
    /// comes after its QP has given up on it, or finds no place to wait, passes too. After reset it takes about 70 clocks
    /// for each row to raise `init_done`, and drops the frames that end before that.
    pub struct Reorder(lanes: usize, rows: usize, beats: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub init_done: Signal<Out, bool>,
        pub now_ns: Signal<In, Time>,
        pub timeout_ns: Signal<In, U<24>>,
        pub tdata: Vec<Signal<In, U<64>>> = several(lanes),
        pub tkeep: Vec<Signal<In, U<8>>> = several(lanes),
        pub control: Signal<In, TapControl>,
        /// 10 clocks after each frame's last beat.
        pub arrival: Signal<In, Arrival>,
        pub passed: Vec<Signal<Out, LaneBeat>> = several(lanes),
        /// Pulses: a request waits; a number is given up; a frame is lost.
        pub held: Signal<Out, bool>,
        pub missing: Signal<Out, bool>,
        pub lost: Signal<Out, bool>,
        ring: Ring = Ring::new(lanes, beats),
        sequencer: Sequencer = Sequencer::new(rows),
        tracker: Tracker = Tracker::new(TrackerSizes { qps: rows, window: WINDOW, slots: 1 << SLOT_BITS }),
        expiry: Expiry = Expiry::new(rows, max_lead_beats(lanes, beats)),
        /// The frame in each slot.
        spans: Ram<Span> = Ram::new(SLOT_BITS),
        /// After reset: the next row to open in the tracker.
        opening: DFF<Place>,
        closed: DFF<bool>,
        parsing: Delay<Span> = Delay::new(PARSER_CLOCKS),
        sequencing: Delay<Span> = Delay::new(SEQUENCER_CLOCKS),
        /// A request, or a skip.
        entering: DFF<Place>,
        tracking: Delay<Passage> = Delay::new(TRACKER_CLOCKS + 1),
        head: DFF<Place>,
        early: DFF<Early>,
        overflow: DFF<Place>,
        skipped: DFF<bool>,
        releases: DFF<bool>,
        passing: DFF<Span>,
        exits: DFF<Exits>,
        _last_row: u64 = rows as u64 - 1,
    }
}

impl Logic for Reorder {
    #[hdl_gen]
    fn update(&mut self) {
        let clear = self.closed.q.val();
        let opening = self.opening.q.val();
        let opens = self.tracker.open_ready.val();
        self.tracker.rst.next = self.rst.val();
        self.tracker.open.next =
            Numbered { valid: opening.valid, qp: opening.row.get_bits::<24>(0), psn: 0.into() };
        if opens && opening.valid {
            self.opening.d.next.valid = opening.row != self._last_row;
            self.opening.d.next.row = (opening.row + 1) & self._last_row;
        } else if opens {
            self.closed.d.next = false;
        }
        if self.rst.val() {
            self.opening.d.next = Place { valid: true, ..Place::default() };
            self.closed.d.next = true;
        }
        self.init_done.next = !clear;

        connect!(self => self.ring: rst, control);
        self.ring.clear.next = clear;
        for lane in 0..self.tdata.len() {
            self.ring.tdata[lane].next = self.tdata[lane].val();
            self.ring.tkeep[lane].next = self.tkeep[lane].val();
            self.passed[lane].next = self.ring.passed[lane].val();
        }
        connect!(self.ring => self: lost);
        self.parsing.early.next = self.ring.span.val();
        let parsed = self.parsing.late.val();
        self.sequencing.early.next =
            Span { valid: parsed.valid && !self.arrival.val().is_for_core, ..parsed };
        connect!(self => self.sequencer: arrival);
        self.sequencer.clear.next = clear;
        self.sequencer.head.next = self.head.q.val();

        let span = self.sequencing.late.val();
        let place = self.sequencer.place.val();
        let entering = self.entering.q.val();
        self.entering.d.next = if place.valid { place } else { self.expiry.skip.val() };
        self.expiry.skip_taken.next = !place.valid;
        self.tracker.packet.next = Numbered {
            valid: entering.valid && !clear,
            qp: entering.row.get_bits::<24>(0),
            psn: entering.sequence,
        };
        self.tracking.early.next = Passage { span, place };

        let passage = self.tracking.late.val();
        let placement = self.tracker.placement.val();
        let release = self.tracker.release.val();
        let is_request = passage.place.valid && !clear;
        let waits = is_request && placement.placing == Placing::Stored;
        self.spans.write_enable.next = waits;
        self.spans.write_address.next = placement.slot.get_bits::<24>(0);
        self.spans.write_data.next = passage.span;
        self.spans.read_enable.next = true;
        self.spans.read_address.next = release.slot.get_bits::<24>(0);
        self.early.d.next = Early {
            place: Place { valid: waits, ..passage.place },
            slot: placement.slot.get_bits::<SLOT_BITS>(0),
            start: passage.span.start,
        };
        self.overflow.d.next =
            Place { valid: is_request && placement.placing == Placing::Overflow, ..passage.place };
        self.skipped.d.next = release.valid && release.exit == Exit::Passed && !is_request;
        self.head.d.next = if clear {
            Place { valid: true, row: opening.row, sequence: 0.into() }
        } else {
            Place { valid: release.valid, row: release.qp.get_bits::<10>(0), sequence: release.psn + 1 }
        };
        self.releases.d.next = release.valid && release.exit == Exit::Stored;
        self.passing.d.next = Span { valid: passage.span.valid && !waits, ..passage.span };
        self.exits.d.next = Exits {
            released: if self.releases.q.val() { self.spans.read_data.val() } else { Span::default() },
            passing: self.passing.q.val(),
        };
        self.ring.exits.next = self.exits.q.val();
        self.held.next = self.early.q.val().place.valid;
        self.missing.next = self.skipped.q.val();

        connect!(self => self.expiry: now_ns, timeout_ns);
        connect!(self.ring => self.expiry: written);
        self.expiry.clear.next = clear;
        self.expiry.head.next = self.head.q.val();
        self.expiry.early.next = self.early.q.val();
        self.expiry.overflow.next = self.overflow.q.val();
        connect!(self.expiry => self.tracker: free);
    }
}
