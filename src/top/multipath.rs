//! The inline core's multi-path, as one block.

use crate::Build;
use crate::cnp::builder::VerdictRequest;
use crate::hdl::*;
use crate::parser::{Beat, Fields};
use crate::ports::{Binding, Event, Feedback, Grant, TapControl};
use crate::registers::{CounterPulses, PathBank, Write};
use crate::types::Time;
use crate::wire::LaneBeat;
use crate::wire::paths::{HeaderReader, PathFeedback, PathTable, Reorder, Sprayer, VerdictQueue};
use crate::wire::types::{BeatControl, Edit, Frame, Kind};

logic_block! {
    /// Wires the sprayer behind the shaper, the reorder buffer in front of the stack, and both to the engine.
    pub struct MultiPath(build: Build, reorder_beats: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        pub init_done: Signal<Out, bool>,
        pub now_ns: Signal<In, Time>,
        pub write: Signal<In, Write>,
        pub binding: Signal<In, Binding>,
        /// A row is getting a new QP.
        pub opens: Signal<In, bool>,
        /// From the shaper to the arbiter.
        pub advance: Vec<Signal<In, bool>> = several(build.lanes()),
        pub beat_in: Signal<In, BeatControl>,
        pub edit: Signal<In, Edit>,
        pub data_in: Vec<Signal<In, U<64>>> = several(build.lanes()),
        pub keep_in: Vec<Signal<In, U<8>>> = several(build.lanes()),
        pub beat: Signal<Out, BeatControl>,
        pub data: Vec<Signal<Out, U<64>>> = several(build.lanes()),
        pub keep: Vec<Signal<Out, U<8>>> = several(build.lanes()),
        /// From the MAC to the stack.
        pub tdata: Vec<Signal<In, U<64>>> = several(build.lanes()),
        pub tkeep: Vec<Signal<In, U<8>>> = several(build.lanes()),
        pub control: Signal<In, TapControl>,
        pub passed: Vec<Signal<Out, LaneBeat>> = several(build.lanes()),
        /// To and from the receiver.
        pub header_beat: Signal<In, Beat>,
        pub fields: Signal<In, Fields>,
        pub kind: Signal<In, Kind>,
        pub is_verdict: Signal<Out, bool>,
        pub frame: Signal<In, Frame>,
        pub is_marked: Signal<In, bool>,
        /// From the ACK tracker to the engine, and from the engine to the CNP builder.
        pub tracked: Signal<In, Feedback>,
        pub tracked_ready: Signal<Out, bool>,
        pub feedback: Signal<Out, Feedback>,
        pub feedback_ready: Signal<In, bool>,
        pub grant: Signal<In, Grant>,
        pub verdict: Signal<Out, VerdictRequest>,
        pub verdict_taken: Signal<In, bool>,
        /// For its own counters.
        pub pulses: Signal<Out, CounterPulses>,
        settings: PathBank,
        sprayer: Sprayer = Sprayer::new(build.lanes(), build.rows()),
        table: PathTable = PathTable::new(build.rows()),
        headers: HeaderReader = HeaderReader::new(),
        reorder: Reorder = Reorder::new(build.lanes(), build.rows(), reorder_beats),
        events: PathFeedback = PathFeedback::new(build.rows()),
        verdicts: VerdictQueue = VerdictQueue::new(build.rows()),
    }
}

impl Logic for MultiPath {
    #[hdl_gen]
    fn update(&mut self) {
        let settings = self.settings.values.val();
        connect!(self => self.settings: write);
        connect!(self => self.table, self.reorder, self.events: rst);
        connect!(self => self.sprayer, self.table, self.verdicts: sweep);
        connect!(self => self.reorder, self.events: now_ns);
        connect!(self => self.table, self.verdicts: binding);
        connect!(self.headers => self.table, self.reorder, self.events, self.verdicts: arrival);
        self.init_done.next =
            self.table.init_done.val() && self.reorder.init_done.val() && self.events.init_done.val();

        // The sender's side.
        self.table.settings.next = settings;
        connect!(self.events => self.table: loss);
        connect!(self.table => self.sprayer: write);
        self.sprayer.enabled.next = settings.multipath.any();
        connect!(self => self.sprayer: beat_in, edit);
        connect!(self.sprayer => self: beat);
        for lane in 0..self.data.len() {
            self.sprayer.advance[lane].next = self.advance[lane].val();
            self.sprayer.data_in[lane].next = self.data_in[lane].val();
            self.sprayer.keep_in[lane].next = self.keep_in[lane].val();
            self.data[lane].next = self.sprayer.data[lane].val();
            self.keep[lane].next = self.sprayer.keep[lane].val();
        }

        // The receiver's side.
        self.headers.enabled.next = settings.multipath.any();
        self.headers.beat.next = self.header_beat.val();
        connect!(self => self.headers: fields, kind, frame, is_marked);
        connect!(self.headers => self: is_verdict);
        self.reorder.timeout_ns.next = settings.reorder_timeout_ns;
        connect!(self => self.reorder: control);
        for lane in 0..self.tdata.len() {
            self.reorder.tdata[lane].next = self.tdata[lane].val();
            self.reorder.tkeep[lane].next = self.tkeep[lane].val();
            self.passed[lane].next = self.reorder.passed[lane].val();
        }
        connect!(self => self.verdicts: opens, grant, verdict_taken);
        connect!(self.verdicts => self: verdict);

        // Both sides' events for the engine.
        self.events.clear.next = self.sweep.val().valid;
        self.events.settings.next = settings;
        connect!(self => self.events: tracked, feedback_ready);
        connect!(self.events => self: tracked_ready, feedback);

        self.pulses.next = CounterPulses {
            tx_sprayed: self.sprayer.sprayed.val(),
            verdicts_sent: self.verdict_taken.val(),
            verdicts_dropped: self.verdicts.dropped.val(),
            verdicts_received: self.headers.arrival.val().is_verdict,
            reorder_held: self.reorder.held.val(),
            reorder_missing: self.reorder.missing.val(),
            reorder_lost: self.reorder.lost.val(),
            ..CounterPulses::default()
        };
    }
}
