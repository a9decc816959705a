//! The receiver's reorder tracker.
//!
//! One op enters on each clock: a packet, or else a step of an `open`, or else a poll. Any op may release
//! its QP's head, so a QP's packets leave as fast as they come. The pipeline's stages:
//!
//! | stage | work |
//! |---|---|
//! | `entering`, `fetching` | read the head, which then misses the 6 ops ahead and so is *stale* |
//! | `locating`, `measuring`, `looking` | how far ahead is the packet, and which of the next 8 PSNs are there? |
//! | `judging` | the one loop of a single clock, on the head's exact low 3 bits |
//! | `settling`, `filing` | make the whole head again; write it, and write and read the table of slots |

mod heads;
mod judge;
mod marks;
mod opener;
mod poller;
mod pool;
mod table;
mod types;

use super::TrackerSizes;
use super::ports::{Exit, Numbered, Placement, Release, Slot};
use super::startup::Startup;
use crate::common::{Delay, Linger};
use crate::hdl::*;
use heads::Heads;
use judge::Judge;
use marks::Marks;
use opener::Opener;
use poller::Poller;
use pool::Pool;
use table::Table;
use types::{Op, Work};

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
        judging: DFF<Op>,
        settling: DFF<Op>,
        heads: Heads = Heads::new(sizes),
        marks: Marks = Marks::new(sizes),
        judge: Judge = Judge::new(sizes),
        pool: Pool = Pool::new(sizes),
        table: Table = Table::new(sizes),
        placed: Delay<Placement> = Delay::new(4),
        released: Delay<Release> = Delay::new(4),
        /// Until an op's outputs have shown, and a poll that it asks for has entered.
        working: Linger = Linger::new(12),
        row_mask: Constant<U<24>> = constant(sizes.qps - 1),
    }
}

impl Logic for Tracker {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clk, arrived, entering, fetching, locating, measuring, looking, judging, settling);
        clock!(
            self, clk, startup, opener, poller, heads, marks, judge, pool, table, placed, released, working
        );
        self.startup.rst.next = self.rst.val();
        self.init_done.next = self.startup.done.val();

        self.opener.clear.next = !self.startup.done.val();
        self.opener.request.next = self.open.val();
        self.opener.turn.next = self.arrived.q.val().work == Work::None;
        self.opener.emptied.next = self.poller.emptied.val();
        self.open_ready.next = self.startup.done.val() && !self.opener.busy.val().valid;

        self.arrived.d.next.qp = self.packet.val().qp & self.row_mask.val();
        self.arrived.d.next.psn = self.packet.val().psn;
        if !self.packet.val().valid || !self.startup.done.val() {
            self.arrived.d.next.work = Work::None;
        } else if self.opener.busy.val().valid
            && self.opener.busy.val().qp == (self.packet.val().qp & self.row_mask.val())
        {
            self.arrived.d.next.work = Work::Refuse;
        } else {
            self.arrived.d.next.work = Work::Packet;
        }

        self.entering.d.next = self.arrived.q.val();
        if self.startup.row.val().valid {
            self.entering.d.next.work = Work::Forget;
            self.entering.d.next.qp = self.startup.row.val().qp & self.row_mask.val();
        } else if self.arrived.q.val().work == Work::None {
            if self.opener.busy.val().valid {
                self.entering.d.next = self.opener.step.val();
            } else if self.poller.wanted.val().valid {
                self.entering.d.next.work = Work::Poll;
                self.entering.d.next.qp = self.poller.wanted.val().qp;
            }
        }
        self.entering.d.next.ticket = self.poller.ticket.val();
        self.fetching.d.next = self.entering.q.val();
        self.locating.d.next = self.fetching.q.val();
        self.measuring.d.next = self.locating.q.val();
        self.looking.d.next = self.measuring.q.val();
        self.judging.d.next = self.looking.q.val();
        self.settling.d.next = self.judging.q.val();

        self.heads.entering.next = self.entering.q.val();
        self.heads.settling.next = self.settling.q.val();
        self.heads.outcome.next = self.judge.outcome.val();
        self.marks.locating.next = self.locating.q.val();
        self.marks.stale_psn.next = self.heads.stale.val().psn;
        self.marks.judging.next = self.judging.q.val();
        self.marks.mark.next = self.judge.mark.val();
        self.judge.locating.next = self.locating.q.val();
        self.judge.stale.next = self.heads.stale.val();
        self.judge.measuring.next = self.measuring.q.val();
        self.judge.judging.next = self.judging.q.val();
        self.judge.seen.next = self.marks.seen.val();
        self.judge.waiting.next = self.marks.waiting.val();
        self.judge.offer.next = self.pool.offer.val();
        self.pool.clear.next = !self.startup.done.val();
        self.pool.take.next = self.judge.take.val();
        self.pool.free.next = self.free.val();
        self.poller.clear.next = !self.startup.done.val();
        self.poller.measuring.next = self.measuring.q.val();
        self.poller.settling.next = self.settling.q.val();
        self.poller.outcome.next = self.judge.outcome.val();
        self.table.settling.next = self.settling.q.val();
        self.table.outcome.next = self.judge.outcome.val();
        self.table.head_psn.next = self.heads.exact_psn.val();

        self.placed.early.next.valid =
            self.settling.q.val().work == Work::Packet || self.settling.q.val().work == Work::Refuse;
        self.placed.early.next.placing = self.judge.outcome.val().placing;
        self.placed.early.next.slot = self.judge.outcome.val().slot;
        self.placement.next = self.placed.late.val();
        self.released.early.next.valid = self.judge.outcome.val().passes || self.judge.outcome.val().unloads;
        self.released.early.next.exit = Exit::Stored;
        if self.judge.outcome.val().passes {
            self.released.early.next.exit = Exit::Passed;
        } else if self.settling.q.val().work == Work::Flush {
            self.released.early.next.exit = Exit::Dropped;
        }
        self.released.early.next.qp = self.settling.q.val().qp;
        self.released.early.next.psn = self.heads.exact_psn.val();
        self.released.early.next.slot = 0.into();
        self.release.next = self.released.late.val();
        self.release.next.slot = self.table.slot.val();

        self.working.pulse.next = self.entering.q.val().work != Work::None;
        self.idle.next = self.arrived.q.val().work == Work::None
            && self.entering.q.val().work == Work::None
            && !self.working.high.val()
            && !self.opener.busy.val().valid;
    }
}
