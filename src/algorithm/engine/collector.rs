use super::fence::Fence;
use super::isa::Output;
use super::types::{Message, OWNER_WORD, Setting};
use crate::Build;
use crate::common::{BypassedRam, Delay, SmallFifo};
use crate::hdl::*;
use crate::ports::Grant;
use crate::qp::port::{RowRef, WordRequest};
use crate::types::{Qpn, Row};

/// No message is taken from this many waiting wake-ups on, which leaves room for those on their way.
const WAKES_ALMOST_FULL: u64 = 8;
/// The window's wake-ups are dropped from this many on.
const WAKES_BACKLOGGED: u64 = 2;

logic_block! {
    /// Takes the lanes' messages in turn, and carries out what the handlers ask for.
    ///
    /// One message a clock. A setting or the end of a batch comes out 2 clocks after its message was taken,
    /// and a grant 4. Messages wait while the update pipeline is slow to take wake-ups. Reset drops the wake-ups.
    pub struct Collector(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// By lane.
        pub has_message: Vec<Signal<In, bool>> = several(build.engine_lanes()),
        pub messages: Vec<Signal<In, Message>> = several(build.engine_lanes()),
        pub takes_message: Vec<Signal<Out, bool>> = several(build.engine_lanes()),
        /// It copies the QPN from each `OWNER_WORD` that is written, for the grants.
        pub word: Signal<In, WordRequest>,
        pub setting: Signal<Out, Setting>,
        pub grant: Signal<Out, Grant>,
        pub batch_end: Signal<Out, RowRef>,
        /// A row whose window may have opened. It may be dropped, since the row's handler will wake it too.
        pub window_wake: Signal<In, RowRef>,
        /// Asks the update pipeline for a pass, until `wake_taken`.
        pub wake: Signal<Out, RowRef>,
        pub wake_taken: Signal<In, bool>,
        /// From the clock after `fence`, `fence_passed` is low until all earlier wake-ups have been taken.
        pub fence: Signal<In, bool>,
        pub fence_passed: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        wakes: SmallFifo<Row> = SmallFifo::new(),
        wake_fence: Fence = Fence::new(),
        qpns: BypassedRam<Qpn> = BypassedRam::new(build.row_bits()),
        /// The lane whose turn it is.
        turn: DFF<U<3>>,
        has_room: DFF<bool>,
        is_backlogged: DFF<bool>,
        is_valid: DFF<bool>,
        message: DFF<Message>,
        new_setting: DFF<Setting>,
        ends_batch: DFF<bool>,
        is_grant: DFF<bool>,
        granting: Delay<Grant> = Delay::new(2),
        any_waits: Signal<Local, bool>,
        _lane_mask: u64 = build.engine_lanes() as u64 - 1,
    }
}

impl Logic for Collector {
    #[hdl_gen]
    fn update(&mut self) {
        let turn = self.turn.q.val();
        self.any_waits.next = false;
        self.is_valid.d.next = false;
        for i in 0..self.messages.len() {
            self.any_waits.next = self.any_waits.val() || self.has_message[i].val();
            self.takes_message[i].next = self.has_room.q.val() && turn.index() == i;
            if turn.index() == i {
                self.is_valid.d.next = self.has_room.q.val() && self.has_message[i].val();
                self.message.d.next = self.messages[i].val();
            }
        }
        if self.any_waits.val() && self.has_room.q.val() {
            self.turn.d.next = (turn + 1) & self._lane_mask;
        }
        self.busy.next = self.any_waits.val() || self.wakes.not_empty.val();

        // A program's limit counts from the QP's start. Less the bytes that it knows to be acknowledged, it is the window.
        let message = self.message.q.val();
        let has_output = self.is_valid.q.val() && message.has_output && !self.clear.val();
        self.new_setting.d.next = Setting {
            sets_rate: has_output && message.output == Output::RateKbps,
            sets_window: has_output && (message.output == Output::Limit || message.output == Output::NoLimit),
            sets_timer: has_output && (message.output == Output::Timer || message.output == Output::NoTimer),
            row: message.row,
            value: match message.output {
                Output::Limit => message.value - message.acked_bytes,
                Output::NoLimit | Output::NoTimer => 0.into(),
                _ => message.value,
            },
            enabled: message.output == Output::Limit || message.output == Output::Timer,
        };
        self.is_grant.d.next = has_output && message.output == Output::Grant;
        self.ends_batch.d.next = self.is_valid.q.val() && message.ends_batch;

        let setting = self.new_setting.q.val();
        let word = self.word.val();
        self.setting.next = setting;
        self.batch_end.next = RowRef { valid: self.ends_batch.q.val(), row: setting.row };
        self.qpns.store.next.valid = word.valid && word.write && word.number == OWNER_WORD;
        self.qpns.store.next.qp = word.row;
        self.qpns.stored.next = word.data.get_bits::<24>(0);
        self.qpns.load.next = setting.row;
        self.granting.early.next = Grant { valid: self.is_grant.q.val(), qp: 0.into(), bytes: setting.value };
        self.grant.next = Grant { qp: self.qpns.loaded.val(), ..self.granting.late.val() };

        let handler_wakes = self.is_valid.q.val() && message.wakes;
        self.wakes.clear.next = self.clear.val();
        self.wakes.push.next = handler_wakes || (self.window_wake.val().valid && !self.is_backlogged.q.val());
        self.wakes.tail.next = if handler_wakes { message.row } else { self.window_wake.val().row };
        self.wakes.pop.next = self.wake_taken.val();
        self.wake.next = RowRef { valid: self.wakes.not_empty.val(), row: self.wakes.head.val() };
        self.has_room.d.next = self.wakes.level.val() < WAKES_ALMOST_FULL;
        self.is_backlogged.d.next = self.wakes.level.val() >= WAKES_BACKLOGGED;
        self.wake_fence.start.next = self.fence.val();
        self.wake_fence.level.next = self.wakes.level.val();
        self.wake_fence.is_empty.next = !self.wakes.not_empty.val();
        self.wake_fence.pop.next = self.wake_taken.val();
        self.fence_passed.next = self.wake_fence.passed.val();

        if self.clear.val() {
            self.turn.d.next = 0.into();
        }
    }
}
