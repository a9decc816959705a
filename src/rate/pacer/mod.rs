//! Turns bytes sent into time owed, and says when that is paid.
//!
//! A *pass* reads, updates and writes one QP's context. Clocks count from the event at the core's port: see [`crate::rate`].
//! The context holds the *release*, the time at which the debt is paid, and the *pace*, a rate as a small float, at
//! which that was worked out. A pass works on the *balance*, which is the release less the present time: a debt if it is positive, and
//! credit if it is negative. Both are in *ticks*, 256ths of a nanosecond.

mod duration;
mod interval;
mod owed;

use crate::algorithm::port::Update;
use crate::common::Delay;
use crate::constants::{DEBT_LIMIT_NS, SHORT_WAIT_NS};
use crate::hdl::*;
use crate::ports::{Due, QpState};
use crate::qp::context::{Pace, PacerContext, TICK_BITS, Ticks};
use crate::registers::Parameters;
use crate::types::{Rate, Time};
use duration::Duration;
use interval::Interval;
use owed::Owed;

const BALANCE_BITS: usize = 40;
const SIGN_BIT: usize = BALANCE_BITS - 1;
/// The lowest bit of a balance from which the debt is at its limit.
const LIMIT_BIT: usize = TICK_BITS + DEBT_LIMIT_NS.ilog2() as usize;
/// The lowest from which the wait is not short.
const LONG_WAIT_BIT: usize = TICK_BITS + SHORT_WAIT_NS.ilog2() as usize;
/// The bits of the most credit, in nanoseconds.
const CREDIT_BITS: usize = 20;

record! {
    /// What the balance says of the QP, before the pass's bytes.
    struct Account {
        was_waiting: bool,
        in_debt: bool,
        at_debt_limit: bool,
        /// The release is further back than the credit allows.
        past_credit: bool,
        old_pace: Pace,
    }

    /// What the pass does.
    struct Action {
        /// The debt is in the bytes to charge, or the QP is new. Either way the balance starts from 0.
        from_zero: bool,
        /// The QP sends on credit, which the two limits then apply to.
        on_credit: bool,
        past_credit: bool,
        /// The release moves.
        charges: bool,
        starts: bool,
        /// The QP gets a permit once its balance is paid.
        waits: bool,
        pace: Pace,
    }
}

logic_block! {
    /// The pacer's share of a pass. One pass a clock; it keeps nothing for a QP, and never stalls. Latency 10 clocks.
    /// It has no reset and no valid: the outputs mean something only on the clocks of a pass.
    ///
    /// Sent bytes are charged at the rate that the pass finds. If that is not the rate of the debt, the rest of the
    /// debt is turned back into bytes and charged with them. So a QP that waits needs a pass after each change of
    /// its rate. A QP that is late or was idle makes up for at most `pacer_credit_ns` and `pacer_burst_bytes`.
    pub struct Pacer() {
        pub clock: Signal<In, Clock>,
        pub parameters: Signal<In, Parameters>,
        /// Clock 4, as are the next two.
        pub now_ns: Signal<In, Time>,
        /// As it was before this pass.
        pub rate_kbps: Signal<In, Rate>,
        pub old: Signal<In, PacerContext>,
        /// Clock 7.
        pub update: Signal<In, Update>,
        /// Clock 13: the `now_ns` of this pass again.
        pub late_ns: Signal<In, Time>,
        /// Clock 13: the QP starts, or its debt is paid. The algorithm decides on the permit.
        pub debt_paid: Signal<Out, bool>,
        /// Clock 14, as are the next two.
        pub new: Signal<Out, PacerContext>,
        /// The release, while the QP waits for it.
        pub due: Signal<Out, Due>,
        /// The pass has moved the release to less than `SHORT_WAIT_NS` ahead.
        pub short_wait: Signal<Out, bool>,
        interval: Interval = Interval::new(),
        owed: Owed = Owed::new(),
        duration: Duration = Duration::new(),
        /// Clock 5: `old`, with the balance in place of the release.
        found: DFF<PacerContext>,
        /// Clock 7.
        account: Delay<Account> = Delay::new(2),
        /// Clocks 8 and 9.
        bytes: DFF<U<20>>,
        quarter_bytes: DFF<U<29>>,
        /// Clock 10.
        old_balance: Delay<Ticks> = Delay::new(5),
        action_at_10: Delay<Action> = Delay::new(3),
        /// Clocks 11 to 13, each with its action: within the credit, within the burst, and with the charge.
        credit_capped: DFF<Ticks>,
        action_at_11: DFF<Action>,
        burst_capped: DFF<Ticks>,
        charged: DFF<Ticks>,
        action_at_13: Delay<Action> = Delay::new(2),
        /// Clock 14.
        settled: DFF<PacerContext>,
        short: DFF<bool>,
    }
}

impl Logic for Pacer {
    #[hdl_gen]
    fn update(&mut self) {
        let credit_ns = self.parameters.val().pacer_credit_ns;
        self.interval.rate_kbps.next = self.rate_kbps.val();
        self.owed.pace.next = self.old.val().pace;
        self.found.d.next = self.old.val();
        self.found.d.next.release =
            self.old.val().release - (self.now_ns.val().get_bits::<BALANCE_BITS>(0) << TICK_BITS as u64);

        // Only a waiting QP can have its release ahead. Any other release is past, however long ago.
        let found = self.found.q.val();
        let balance = found.release;
        let in_debt = found.waiting && !balance.get_bit(SIGN_BIT);
        let is_now = !balance.get_bits::<32>(TICK_BITS).any();
        // `!credit_ns` is one less than the credit's negative.
        let within_credit = balance.get_bits::<{ 32 - CREDIT_BITS }>(TICK_BITS + CREDIT_BITS).all()
            && balance.get_bits::<CREDIT_BITS>(TICK_BITS) > !credit_ns;
        self.account.early.next = Account {
            was_waiting: found.waiting,
            in_debt,
            at_debt_limit: in_debt && balance.get_bits::<{ SIGN_BIT - LIMIT_BIT }>(LIMIT_BIT).any(),
            past_credit: !is_now && !within_credit,
            old_pace: found.pace,
        };
        self.owed.debt.next = balance.get_bits::<SIGN_BIT>(0);
        self.old_balance.early.next = balance;

        let account = self.account.late.val();
        let update = self.update.val();
        let pace = self.interval.pace.val();
        let active = update.state == QpState::Active;
        let converts =
            account.in_debt && self.owed.in_range.val() && pace != account.old_pace && !update.fresh;
        let on_credit = update.sent && !account.in_debt;
        self.owed.wanted.next = converts;
        self.bytes.d.next = if update.sent && !account.at_debt_limit { update.bytes } else { 0.into() };
        self.action_at_10.early.next = Action {
            from_zero: converts || update.fresh,
            on_credit,
            past_credit: on_credit && account.past_credit,
            charges: converts || update.sent,
            starts: active && update.fresh,
            waits: active && !update.fresh && (account.was_waiting || update.sent),
            pace,
        };

        self.quarter_bytes.d.next =
            self.owed.quarter_bytes.val() + (self.bytes.q.val().get_bits::<29>(0) << 2);
        self.duration.quarter_bytes.next = self.quarter_bytes.q.val();
        self.duration.burst_bytes.next = self.parameters.val().pacer_burst_bytes;
        self.duration.interval.next = self.interval.interval.val();
        self.duration.shift.next = self.action_at_10.late.val().pace.shift;

        // A limit is negated by inverting its bits, which allows one tick more.
        let action_at_10 = self.action_at_10.late.val();
        self.action_at_11.d.next = action_at_10;
        self.credit_capped.d.next = if action_at_10.from_zero {
            0.into()
        } else if action_at_10.past_credit {
            !(credit_ns.get_bits::<BALANCE_BITS>(0) << TICK_BITS as u64)
        } else {
            self.old_balance.late.val()
        };

        let limited = self.credit_capped.q.val();
        let burst = self.duration.burst.val();
        let past_burst = self.action_at_11.q.val().on_credit
            && burst.valid
            && limited.get_bit(SIGN_BIT)
            && limited.get_bits::<CREDIT_BITS>(TICK_BITS) <= !burst.ns;
        self.action_at_13.early.next = self.action_at_11.q.val();
        self.burst_capped.d.next =
            if past_burst { !(burst.ns.get_bits::<BALANCE_BITS>(0) << TICK_BITS as u64) } else { limited };

        self.charged.d.next =
            self.burst_capped.q.val() + self.duration.ticks.val().get_bits::<BALANCE_BITS>(0);

        let charged = self.charged.q.val();
        let action = self.action_at_13.late.val();
        let paid = charged.get_bit(SIGN_BIT) || !charged.get_bits::<32>(TICK_BITS).any();
        self.debt_paid.next = action.starts || (action.waits && paid);
        self.settled.d.next = PacerContext {
            release: charged + (self.late_ns.val().get_bits::<BALANCE_BITS>(0) << TICK_BITS as u64),
            waiting: action.waits && !paid,
            pace: action.pace,
        };
        self.short.d.next = action.charges && !charged.get_bits::<32>(LONG_WAIT_BIT).any();

        let settled = self.settled.q.val();
        self.new.next = settled;
        self.due.next = Due { valid: settled.waiting, ns: settled.release.get_bits::<32>(TICK_BITS) };
        self.short_wait.next = self.short.q.val() && settled.waiting;
    }
}
