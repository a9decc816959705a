//! All that is kept for a QP, and the RAM for the part that the update pipeline works on.

use super::port::RowRef;
use crate::Build;
use crate::hdl::*;
use crate::ports::Due;
use crate::types::Row;

record! {
    /// A QP's state. It is free if it is neither active nor failed.
    pub struct QpFlags {
        active: bool,
        failed: bool,
        ecn_enabled: bool,
    }

    pub struct RateContext {
        rate_kbps: U<29>,
        target_kbps: U<29>,
        cut_before: bool,
    }

    pub struct AlphaContext {
        /// As of `phase`, with 17 fraction bits.
        value: U<18>,
        phase: U<32>,
    }

    pub struct TimerContext {
        timer_ns: U<32>,
        /// No cut happens before this, while `gate_closed`.
        gate_ns: U<32>,
        byte_count: U<32>,
        timer_stage: U<5>,
        byte_stage: U<5>,
        /// The timer runs and alpha decays. Once it is clear, no time in the context matters.
        running: bool,
        cut_pending: bool,
        gate_closed: bool,
    }

    pub struct DcqcnContext {
        rates: RateContext,
        alpha: AlphaContext,
        timers: TimerContext,
    }

    pub struct PacerContext {
        /// When the debt is paid, in 256ths of a nanosecond.
        release: U<40>,
        /// The QP has sent, and has had no permit since.
        waiting: bool,
    }

    /// All that a pass reads and writes.
    pub struct Context {
        dcqcn: DcqcnContext,
        pacer: PacerContext,
    }

    /// What the CNP engine keeps.
    pub struct CnpState {
        ecn_enabled: bool,
        high_class: bool,
        /// A mark waits for its CNP.
        wanted: bool,
        in_window: bool,
        /// A row has at most one place in each queue. A place outlives the mark that took it.
        in_normal: bool,
        in_preferred: bool,
        /// Open windows of the row's former owners. They end before the present owner's.
        stale_windows: U<2>,
        /// Under `focus`, the times that the QP may still go first. Otherwise, marks until it is preferred.
        countdown: U<4>,
        /// The countdown is at 0; and it is at 1 or 0.
        countdown_zero: bool,
        countdown_below_two: bool,
    }
}

logic_block! {
    /// A context for each row. A read takes 2 clocks, and must not meet a write of its row.
    ///
    /// It needs no clearing, since every pass over a free row writes the initial context.
    pub struct ContextRam(build: Build) {
        pub clock: Signal<In, Clock>,
        pub load: Signal<In, Row>,
        /// With `load`: the read gives `entering` instead, and the row's word goes to `left`.
        pub swap: Signal<In, bool>,
        /// A clock after `load`.
        pub entering: Signal<In, Context>,
        pub loaded: Signal<Out, Context>,
        /// It holds until the next swap.
        pub left: Signal<Out, Context>,
        pub store: Signal<In, RowRef>,
        pub stored: Signal<In, Context>,
        ram: Ram<Context> = Ram::new(build.row_bits()),
        swapping: DFF<bool>,
        fetched: DFF<Context>,
        displaced: DFF<Context>,
    }
}

impl Logic for ContextRam {
    #[hdl_gen]
    fn update(&mut self) {
        self.ram.write_enable.next = self.store.val().valid;
        self.ram.write_address.next = self.store.val().row;
        self.ram.write_data.next = self.stored.val();
        self.ram.read_enable.next = true;
        self.ram.read_address.next = self.load.val();
        self.swapping.d.next = self.swap.val();
        self.fetched.d.next = self.ram.read_data.val();
        if self.swapping.q.val() {
            self.fetched.d.next = self.entering.val();
            self.displaced.d.next = self.ram.read_data.val();
        }
        self.left.next = self.displaced.q.val();
        self.loaded.next = self.fetched.q.val();
    }
}

logic_block! {
    /// Reads from a context when its QP next needs a pass. It has no register.
    pub struct ContextDeadlines() {
        pub context: Signal<In, Context>,
        /// When the QP's debt is paid.
        pub release: Signal<Out, Due>,
        /// The next timer step or deferred cut.
        pub timer: Signal<Out, Due>,
        /// `timer` is a step of recovery, which a later pass can make up for.
        pub timer_can_wait: Signal<Out, bool>,
    }
}

impl Logic for ContextDeadlines {
    #[hdl_gen]
    fn update(&mut self) {
        self.release.next.valid = self.context.val().pacer.waiting;
        self.release.next.ns = self.context.val().pacer.release.get_bits::<32>(8);
        self.timer.next.valid = self.context.val().dcqcn.timers.running;
        self.timer.next.ns = self.context.val().dcqcn.timers.timer_ns;
        self.timer_can_wait.next = !self.context.val().dcqcn.timers.cut_pending;
        if self.context.val().dcqcn.timers.cut_pending {
            self.timer.next.ns = self.context.val().dcqcn.timers.gate_ns;
        }
    }
}
