//! The program engine: events go in; rates, windows and timers go to the update pipeline.
//!
//! ```text
//! feedback ─► dispatcher ─► coalescer ─► batch pool ─► serialiser ─► lanes ─► collector ─► settings, grants
//! notices  ─►     ▲                                                              │         and wake-ups
//!                 └────────────────────── end of a batch ◄───────────────────────┘
//! ```
//!
//! A QP runs one *batch* of events at a time, on any free thread of its lane, so its state needs no lock. The
//! events that come meanwhile are merged into its next batch. Everything is indexed by row; only a grant
//! carries a QPN.

mod batch_pool;
mod coalescer;
mod collector;
mod commands;
mod dispatcher;
mod drain;
mod fence;
pub mod isa;
mod lane;
mod program_table;
mod serialiser;
mod side_port;
pub mod types;
mod word_port;

pub use side_port::SidePort;
pub use word_port::WordReply;

use crate::Build;
use crate::common::PulseStretcher;
use crate::hdl::*;
use crate::ports::{Event, Grant, Load, ProgramReport, StateWord};
use crate::qp::port::{AlgorithmToStore, RowRef, StoreToAlgorithm, WordRequest};
use crate::types::Time;
use batch_pool::BatchPool;
use coalescer::Coalescer;
use collector::Collector;
use commands::Commands;
use dispatcher::Dispatcher;
use drain::Drain;
use lane::Lane;
use program_table::ProgramTable;
use serialiser::Serialiser;
use types::{Acked, Notice, Setting, ThreadId};
use word_port::WordPort;

/// The longest that work is between two blocks that report it: from the collector round to the serialiser.
const HANDOVER_CLOCKS: usize = 18;

// The blocks that keep words, in the order of the word port's replies. The lanes follow.
const STEERING: usize = 0;
const DISPATCHER: usize = 1;
const COALESCER: usize = 2;
const FIRST_LANE: usize = 3;

record! {
    /// What steering and the window gate need of the engine.
    pub struct ToSteering {
        setting: Setting,
        acked: Acked,
        /// No notice may follow, but for those that are on their way.
        almost_full: bool,
        word: WordRequest,
    }

    /// What they give it.
    pub struct FromSteering {
        notice: Notice,
        /// A row whose window an ACK may have opened.
        window_wake: RowRef,
        word_reply: WordReply,
    }
}

logic_block! {
    /// Runs each QP's program on its events.
    ///
    /// It takes one event a clock, and starts a handler about 26 clocks after its event if the QP is idle and a
    /// thread is free. The feedback port closes only while the pool has no batch to spare. The sweep drops all
    /// events and frees every row, but leaves the programs loaded.
    pub struct ProgramEngine(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the feedback port closed.
        pub closed: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        pub load: Signal<In, Load>,
        /// Of the command under way: 1 to 8, or 0 for DCQCN.
        pub program: Signal<In, U<4>>,
        /// From 4 clocks after `program`: no such program is loaded.
        pub refuse_start: Signal<Out, bool>,
        pub from_store: Signal<In, StoreToAlgorithm>,
        pub to_store: Signal<Out, AlgorithmToStore>,
        pub from_steering: Signal<In, FromSteering>,
        pub to_steering: Signal<Out, ToSteering>,
        /// Asks the update pipeline for a pass, until `wake_taken`.
        pub wake: Signal<Out, RowRef>,
        pub wake_taken: Signal<In, bool>,
        pub feedback_ignored: Signal<Out, bool>,
        pub grant: Signal<Out, Grant>,
        pub report: Signal<Out, ProgramReport>,
        pub state: Signal<Out, StateWord>,
        /// An event that was taken has not had all of its effects.
        pub busy: Signal<Out, bool>,
        programs: ProgramTable = ProgramTable::new(),
        dispatcher: Dispatcher = Dispatcher::new(build),
        coalescer: Coalescer = Coalescer::new(build),
        pool: BatchPool = BatchPool::new(),
        serialiser: Serialiser = Serialiser::new(build),
        lanes: Vec<Lane> = (0..build.engine_lanes()).map(|lane| Lane::new(build, lane)).collect(),
        collector: Collector = Collector::new(build),
        commands: Commands = Commands::new(build),
        drain: Drain = Drain::new(),
        words: WordPort = WordPort::new(build, FIRST_LANE + build.engine_lanes()),
        working: PulseStretcher = PulseStretcher::new(HANDOVER_CLOCKS),
        clear: DFF<bool>,
        loading: DFF<Load>,
        any_busy: Signal<Local, bool>,
    }
}

impl Logic for ProgramEngine {
    #[hdl_gen]
    fn update(&mut self) {
        let clear = self.clear.q.val();
        let from_store = self.from_store.val();
        self.clear.d.next = self.sweep.val().valid;
        self.loading.d.next = self.load.val();
        self.programs.load.next = self.loading.q.val();
        self.programs.chosen.next = self.program.val();
        self.refuse_start.next = self.programs.is_missing.val();

        // The way of an event.
        connect!(self => self.dispatcher: sweep, closed);
        connect!(self.dispatcher => self: feedback_ignored);
        connect!(self.dispatcher => self.programs: wanted);
        connect!(self.programs => self.dispatcher: is_present);
        connect!(self.pool => self.dispatcher: has_room);
        connect!(self.collector => self.dispatcher: batch_end);
        self.dispatcher.feedback.next = from_store.feedback;
        self.dispatcher.feedback_row.next = from_store.feedback_row;
        self.dispatcher.notice.next = self.from_steering.val().notice;
        connect!(self.dispatcher => self.coalescer: request);
        connect!(self.pool => self.coalescer: free_id);
        connect!(self.coalescer => self.pool: takes_free_id, opened, place, fields, sum_place, sum, ready);
        self.pool.clear.next = clear;
        connect!(self.pool => self.serialiser: next_batch, event, acked_before);
        connect!(self.serialiser => self.pool: takes_batch, read, frees);
        connect!(self.serialiser => self.programs: starting);
        connect!(self.programs => self.serialiser: entry);
        connect!(self => self.serialiser: now_ns);
        self.serialiser.clear.next = clear;
        self.any_busy.next =
            self.dispatcher.busy.val() || self.serialiser.busy.val() || self.collector.busy.val();
        for i in 0..self.lanes.len() {
            self.lanes[i].clear.next = clear;
            self.lanes[i].swept_thread.next = self.sweep.val().qp.get_bits::<{ ThreadId::BITS }>(0);
            self.lanes[i].load.next = self.loading.q.val();
            self.lanes[i].claim.next = self.serialiser.claims[i].val();
            self.lanes[i].delivery.next = self.serialiser.delivery.val();
            self.lanes[i].message_taken.next = self.collector.takes_message[i].val();
            self.lanes[i].word.next = self.words.request.val();
            self.serialiser.offers[i].next = self.lanes[i].offer.val();
            self.collector.has_message[i].next = self.lanes[i].has_message.val();
            self.collector.messages[i].next = self.lanes[i].message.val();
            self.words.replies[FIRST_LANE + i].next = self.lanes[i].word_reply.val();
            self.any_busy.next = self.any_busy.val() || self.lanes[i].busy.val();
        }
        self.collector.clear.next = clear;
        self.collector.window_wake.next = self.from_steering.val().window_wake;
        connect!(self => self.collector: wake_taken);
        connect!(self.collector => self: wake, grant);
        self.working.pulse.next = self.any_busy.val();
        self.busy.next = self.working.high.val() || self.dispatcher.busy.val();

        // Commands, and the store's moves of a row.
        self.commands.clear.next = clear;
        self.commands.order.next = from_store.order;
        self.commands.row.next = from_store.order_row;
        self.commands.program.next = self.programs.chosen_id.val();
        self.commands.word_ready.next = self.words.control_ready.val();
        self.commands.answer.next = self.words.control_answer.val();
        self.commands.drain_done.next = self.drain.command_done.val();
        connect!(self.programs => self.commands: role);
        connect!(self.commands => self: report, state);
        self.drain.clear.next = clear;
        self.drain.command.next = self.commands.drain.val();
        self.drain.hold.next = from_store.hold;
        self.drain.events_passed.next = self.dispatcher.fence_passed.val();
        self.drain.wakes_passed.next = self.collector.fence_passed.val();
        self.dispatcher.fence.next = self.drain.fences_events.val();
        self.collector.fence.next = self.drain.fences_wakes.val();
        connect!(self.drain => self.dispatcher: control);
        connect!(self.dispatcher => self.drain: control_taken);
        connect!(self.coalescer => self.drain: probed);
        self.words.clear.next = clear;
        self.words.store_request.next = from_store.word;
        self.words.control_request.next = self.commands.word.val();
        self.words.replies[STEERING].next = self.from_steering.val().word_reply;
        self.words.replies[DISPATCHER].next = self.dispatcher.word_reply.val();
        self.words.replies[COALESCER].next = self.coalescer.word_reply.val();
        self.dispatcher.word.next = self.words.request.val();
        self.collector.word.next = self.words.request.val();

        self.to_store.next = AlgorithmToStore {
            feedback_ready: self.dispatcher.feedback_ready.val(),
            order_done: self.commands.order_done.val(),
            drained: self.drain.drained.val(),
            word_ready: self.words.store_ready.val(),
            word: self.words.store_answer.val(),
        };
        self.to_steering.next = ToSteering {
            setting: self.collector.setting.val(),
            acked: self.coalescer.acked.val(),
            almost_full: self.dispatcher.notices_almost_full.val(),
            word: self.words.request.val(),
        };
    }
}
