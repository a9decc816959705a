//! The receiver's reorder tracker.
//!
//! One op enters on each clock: a packet, or else a step of an `open`, or else a poll. Any op may release
//! its QP's head, so a QP's packets leave as fast as they come. The pipeline's stages:
//!
//! | stage | work |
//! |---|---|
//! | `entering`, `fetching` | read the head, which then misses the 6 ops ahead and so is *stale* |
//! | `locating`, `measuring`, `looking` | how far ahead is the packet, and which of the next 8 PSNs are there? |
//! | `classifying` | the one loop of a single clock, on the head's exact low 3 bits |
//! | `updating`, `writing` | make the whole head again; write it, and write and read the table of slots |

mod bitmap;
mod classifier;
mod free_list;
mod heads;
mod opener;
mod poller;
mod slot_table;
mod types;

use super::TrackerSizes;
use super::ports::{Exit, Numbered, Placement, Release, Slot};
use super::startup::Startup;
use crate::common::{Delay, PulseStretcher};
use crate::hdl::*;
use bitmap::Bitmap;
use classifier::Classifier;
use free_list::FreeList;
use heads::Heads;
use opener::Opener;
use poller::Poller;
use slot_table::SlotTable;
use types::{Op, Opcode};

/// Until an op's outputs have shown, and a poll that it asks for has entered.
const WORKING_CLOCKS: usize = 12;

logic_block! {
    /// Gives packets that come early a slot of the NIC's buffer, and releases each QP's packets in order.
    ///
    /// Latency 12 clocks, one packet and one release a clock, never stalls. Reset closes every QP and
    /// frees every slot.
    pub struct Tracker(sizes: TrackerSizes) {
        pub clk: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub init_done: Signal<Out, bool>,
        /// The QP is to expect this PSN next. What it has stored is dropped.
        pub open: Signal<In, Numbered>,
        pub open_ready: Signal<Out, bool>,
        pub packet: Signal<In, Numbered>,
        pub placement: Signal<Out, Placement>,
        pub release: Signal<Out, Release>,
        /// Gives back a slot that was released or dropped.
        pub free: Signal<In, Slot>,
        /// Nothing more comes out until something goes in.
        pub idle: Signal<Out, bool>,
        startup: Startup = Startup::new(sizes.qps),
        opener: Opener = Opener::new(sizes),
        poller: Poller = Poller::new(sizes),
        arrived: DFF<Op>,
        entering: DFF<Op>,
        fetching: DFF<Op>,
        locating: DFF<Op>,
        measuring: DFF<Op>,
        looking: DFF<Op>,
        classifying: DFF<Op>,
        updating: DFF<Op>,
        heads: Heads = Heads::new(sizes),
        bitmap: Bitmap = Bitmap::new(sizes),
        classifier: Classifier = Classifier::new(sizes),
        free_list: FreeList = FreeList::new(sizes),
        slots: SlotTable = SlotTable::new(sizes),
        placed: Delay<Placement> = Delay::new(4),
        released: Delay<Release> = Delay::new(4),
        working: PulseStretcher = PulseStretcher::new(WORKING_CLOCKS),
        row_mask: Constant<U<24>> = constant(sizes.qps - 1),
    }
}

impl Logic for Tracker {
    #[hdl_gen]
    fn update(&mut self) {
        self.startup.rst.next = self.rst.val();
        self.init_done.next = self.startup.done.val();

        self.opener.clear.next = !self.startup.done.val();
        self.opener.request.next = self.open.val();
        self.opener.turn.next = self.arrived.q.val().opcode == Opcode::None;
        self.open_ready.next = self.startup.done.val() && !self.opener.busy.val().valid;

        self.arrived.d.next.qp = self.packet.val().qp & self.row_mask.val();
        self.arrived.d.next.psn = self.packet.val().psn;
        if !self.packet.val().valid || !self.startup.done.val() {
            self.arrived.d.next.opcode = Opcode::None;
        } else if self.opener.busy.val().valid
            && self.opener.busy.val().qp == (self.packet.val().qp & self.row_mask.val())
        {
            self.arrived.d.next.opcode = Opcode::Refuse;
        } else {
            self.arrived.d.next.opcode = Opcode::Packet;
        }

        self.entering.d.next = self.arrived.q.val();
        if self.startup.row.val().valid {
            self.entering.d.next.opcode = Opcode::Close;
            self.entering.d.next.qp = self.startup.row.val().qp & self.row_mask.val();
        } else if self.arrived.q.val().opcode == Opcode::None {
            if self.opener.busy.val().valid {
                self.entering.d.next = self.opener.step.val();
            } else if self.poller.wanted.val().valid {
                self.entering.d.next.opcode = Opcode::Poll;
                self.entering.d.next.qp = self.poller.wanted.val().qp;
            }
        }
        self.entering.d.next.ticket = self.poller.ticket.val();
        self.fetching.d.next = self.entering.q.val();
        self.locating.d.next = self.fetching.q.val();
        self.measuring.d.next = self.locating.q.val();
        self.looking.d.next = self.measuring.q.val();
        self.classifying.d.next = self.looking.q.val();
        self.updating.d.next = self.classifying.q.val();

        self.heads.entering.next = self.entering.q.val();
        self.heads.updating.next = self.updating.q.val();
        self.bitmap.locating.next = self.locating.q.val();
        self.bitmap.stale_psn.next = self.heads.stale.val().psn;
        self.bitmap.classifying.next = self.classifying.q.val();
        self.classifier.locating.next = self.locating.q.val();
        self.classifier.measuring.next = self.measuring.q.val();
        self.classifier.classifying.next = self.classifying.q.val();
        self.free_list.clear.next = !self.startup.done.val();
        self.poller.clear.next = !self.startup.done.val();
        self.poller.measuring.next = self.measuring.q.val();
        self.poller.updating.next = self.updating.q.val();
        self.slots.updating.next = self.updating.q.val();
        connect!(self.heads => self.classifier: stale);
        connect!(self.bitmap => self.classifier: seen, waiting);
        connect!(self.free_list => self.classifier: offer);
        connect!(self.classifier => self.bitmap: set_bit);
        connect!(self.classifier => self.free_list: take);
        connect!(self.classifier => self.heads, self.poller, self.slots: outcome);
        connect!(self.poller => self.opener: emptied);
        connect!(self => self.free_list: free);
        self.slots.head_psn.next = self.heads.exact_psn.val();

        self.placed.early.next.valid =
            self.updating.q.val().opcode == Opcode::Packet || self.updating.q.val().opcode == Opcode::Refuse;
        self.placed.early.next.placing = self.classifier.outcome.val().placing;
        self.placed.early.next.slot = self.classifier.outcome.val().slot;
        self.placement.next = self.placed.late.val();
        self.released.early.next.valid =
            self.classifier.outcome.val().passes || self.classifier.outcome.val().unloads;
        self.released.early.next.exit = Exit::Stored;
        if self.classifier.outcome.val().passes {
            self.released.early.next.exit = Exit::Passed;
        } else if self.updating.q.val().opcode == Opcode::Flush {
            self.released.early.next.exit = Exit::Dropped;
        }
        self.released.early.next.qp = self.updating.q.val().qp;
        self.released.early.next.psn = self.heads.exact_psn.val();
        self.released.early.next.slot = 0.into();
        self.release.next = self.released.late.val();
        self.release.next.slot = self.slots.slot.val();

        self.working.pulse.next = self.entering.q.val().opcode != Opcode::None;
        self.idle.next = self.arrived.q.val().opcode == Opcode::None
            && self.entering.q.val().opcode == Opcode::None
            && !self.working.high.val()
            && !self.opener.busy.val().valid;
    }
}
