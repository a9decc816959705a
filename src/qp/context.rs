//! All that is kept for a QP.

use crate::hdl::*;
use crate::ports::Due;
use crate::types::{Rate, Time};

/// A time in 256ths of a nanosecond. It wraps with [`Time`].
pub type Ticks = U<40>;
/// The bits of [`Ticks`] below a nanosecond.
pub const TICK_BITS: usize = 8;

record! {
    /// A QP's state. It is free if it is neither active nor failed.
    pub struct QpFlags {
        active: bool,
        failed: bool,
        ecn_enabled: bool,
    }

    /// DCQCN's estimate of congestion.
    pub struct AlphaContext {
        /// As of `phase`, with 17 fraction bits.
        value: U<18>,
        phase: U<32>,
    }

    pub struct DcqcnFlags {
        /// The timer runs and alpha decays. Once it is clear, no time in the context matters.
        running: bool,
        /// A CNP has come, and its cut waits for the timer.
        cut_pending: bool,
        /// No cut happens before the gate.
        in_holdoff: bool,
        /// The QP has had a cut since it started.
        cut_before: bool,
        /// A rate hint has lowered its target since it was last at line rate; and its last cut was for a hint.
        hinted: bool,
        after_hint: bool,
    }

    pub struct TimerContext {
        /// The pending cut, or else the next timer step.
        timer_ns: Time,
        /// The end of the hold-off.
        gate_ns: Time,
    }

    pub struct CounterContext {
        byte_count: U<32>,
        /// T and BC: the increases that the timer and the byte counter have brought since the last cut.
        timer_stage: U<6>,
        byte_stage: U<6>,
    }

    /// The part of a context that a pass needs only once it knows its events.
    pub struct RecoveryContext {
        target_kbps: Rate,
        timers: TimerContext,
        counters: CounterContext,
        /// The code of the wait in the last rate hint, less the times that it has been halved.
        hinted_wait: U<4>,
    }

    pub struct DcqcnContext {
        rate_kbps: Rate,
        alpha: AlphaContext,
        flags: DcqcnFlags,
        recovery: RecoveryContext,
    }

    /// A rate as the pacer keeps it: (257 + `fraction`) × 2^(1 + `octave`) × 16^`shift` kb/s.
    pub struct Pace {
        fraction: U<8>,
        octave: U<2>,
        shift: U<3>,
    }

    pub struct PacerContext {
        /// When the debt is paid at `pace`.
        release: Ticks,
        pace: Pace,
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
    /// Reads from a context when its QP next needs a pass. It has no register.
    pub struct ContextDeadlines() {
        pub context: Signal<In, Context>,
        /// When the QP's debt is paid.
        pub release: Signal<Out, Due>,
        /// The next timer step or deferred cut.
        pub timer: Signal<Out, Due>,
        /// `timer` is a step of recovery that no debt depends on, so a later pass can make up for it.
        pub timer_can_wait: Signal<Out, bool>,
    }
}

impl Logic for ContextDeadlines {
    #[hdl_gen]
    fn update(&mut self) {
        self.release.next.valid = self.context.val().pacer.waiting;
        self.release.next.ns = self.context.val().pacer.release.get_bits::<32>(TICK_BITS);
        self.timer.next.valid = self.context.val().dcqcn.flags.running;
        self.timer.next.ns = self.context.val().dcqcn.recovery.timers.timer_ns;
        self.timer_can_wait.next =
            !self.context.val().dcqcn.flags.cut_pending && !self.context.val().pacer.waiting;
    }
}
