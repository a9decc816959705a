use super::engine::types::{Acked, ByteCount, HAS_WINDOW, Setting, WINDOW_WORD};
use super::engine::{SidePort, WordReply};
use crate::Build;
use crate::common::{BypassedRam, Delay};
use crate::hdl::*;
use crate::qp::port::{RowRef, WordRequest};

/// A pass that has just missed a new count of acknowledged bytes says this much later whether it is blocked.
const DECISION_CLOCKS: usize = 4;

record! {
    struct Window {
        bytes: ByteCount,
        enabled: bool,
    }
}

logic_block! {
    /// Says whether a QP's bytes in flight are below its window.
    ///
    /// A program sets the window's size, but the window slides without it: each ACK and NACK counts as soon as
    /// the coalescer has it. If its handler has to wait, and the window holds the QP back, the gate asks for a
    /// pass 6 clocks later. Ports name their clock in the pass. Reset abandons a word.
    pub struct WindowGate(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub setting: Signal<In, Setting>,
        pub acked: Signal<In, Acked>,
        pub wake: Signal<Out, RowRef>,
        /// Clock 9.
        pub load: Signal<In, RowRef>,
        /// Clock 11.
        pub sent_bytes: Signal<In, ByteCount>,
        /// Clock 13.
        pub is_open: Signal<Out, bool>,
        /// Clock 14, as is the next: only its window keeps the QP from its permit.
        pub store: Signal<In, RowRef>,
        pub is_blocked: Signal<In, bool>,
        /// It replies for `WINDOW_WORD`.
        pub word: Signal<In, WordRequest>,
        pub word_reply: Signal<Out, WordReply>,
        /// The word waits for a clock without a pass.
        pub needs_gap: Signal<Out, bool>,
        windows: BypassedRam<Window> = BypassedRam::new(build.row_bits()),
        acked_bytes: BypassedRam<ByteCount> = BypassedRam::new(build.row_bits()),
        /// What each row's last pass found. It only saves needless passes, so it does not move with its QP.
        blocked: BypassedRam<bool> = BypassedRam::new(build.row_bits()),
        side_port: SidePort = SidePort::new(),
        deciding: Delay<RowRef> = Delay::new(DECISION_CLOCKS),
        checking: Delay<RowRef> = Delay::new(2),
        /// Clock 12.
        in_flight_bytes: DFF<ByteCount>,
        window: DFF<Window>,
        open: DFF<bool>,
        reply: DFF<WordReply>,
    }
}

impl Logic for WindowGate {
    #[hdl_gen]
    fn update(&mut self) {
        let setting = self.setting.val();
        let acked = self.acked.val();
        let word = self.word.val();
        let load = self.load.val();
        connect!(self => self.side_port: clear);
        self.side_port.start.next = word.valid && word.number == WINDOW_WORD;
        self.side_port.is_write.next = word.write;
        self.side_port.read_is_busy.next = load.valid;
        self.side_port.write_is_busy.next = setting.sets_window;
        self.needs_gap.next = self.side_port.is_blocked.val();

        self.windows.store.next.valid = setting.sets_window || self.side_port.writes.val();
        if setting.sets_window {
            self.windows.store.next.qp = setting.row;
            self.windows.stored.next = Window { bytes: setting.value, enabled: setting.enabled };
        } else {
            self.windows.store.next.qp = word.row;
            self.windows.stored.next =
                Window { bytes: word.data.get_bits::<32>(0), enabled: word.data.get_bit(HAS_WINDOW) };
        }
        self.acked_bytes.store.next.valid = acked.valid;
        self.acked_bytes.store.next.qp = acked.row;
        self.acked_bytes.stored.next = acked.bytes;

        self.windows.load.next = if load.valid { load.row } else { word.row };
        self.acked_bytes.load.next = load.row;
        let window = self.windows.loaded.val();
        self.in_flight_bytes.d.next = self.sent_bytes.val() - self.acked_bytes.loaded.val();
        self.window.d.next = window;
        self.open.d.next = !self.window.q.val().enabled
            || (self.in_flight_bytes.q.val() - self.window.q.val().bytes).get_bit(31);
        self.is_open.next = self.open.q.val();

        self.reply.d.next = WordReply { data: 0.into(), done: self.side_port.done.val() };
        if self.side_port.has_old_word.val() {
            self.reply.d.next.data = window.bytes.get_bits::<64>(0).replace_bit(HAS_WINDOW, window.enabled);
        }
        self.word_reply.next = self.reply.q.val();

        self.blocked.store.next.valid = self.store.val().valid;
        self.blocked.store.next.qp = self.store.val().row;
        self.blocked.stored.next = self.is_blocked.val();
        self.deciding.early.next = RowRef { valid: acked.waits, row: acked.row };
        self.blocked.load.next = self.deciding.late.val().row;
        self.checking.early.next = self.deciding.late.val();
        self.wake.next = RowRef {
            valid: self.checking.late.val().valid && self.blocked.loaded.val(),
            row: self.checking.late.val().row,
        };
    }
}
