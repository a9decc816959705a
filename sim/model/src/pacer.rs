//! The pacer of one QP: bytes become time owed, and a permit follows when it is paid.
//!
//! Times are in ticks, 256ths of a nanosecond.

use rnic_cc::constants::{BURST_UNIT_BYTES, DEBT_LIMIT_NS, PACE_DIVIDEND, PACE_MANTISSA, PACE_TO_BYTES};
use rnic_cc::registers::Parameters;

const TICK_BITS: u32 = 8;
const NS_TICKS: i64 = 1 << TICK_BITS;
const DEBT_LIMIT: i64 = (DEBT_LIMIT_NS as i64) << TICK_BITS;
/// The rate of the slowest pace has this leading bit.
const LEAST_LEADING_BIT: u32 = 9;

static RECIPROCALS: [u32; 256] = {
    let (mut table, mut fraction) = ([0; 256], 0);
    while fraction < table.len() {
        table[fraction] = (PACE_DIVIDEND / (PACE_MANTISSA + fraction as u64)) as u32;
        fraction += 1;
    }
    table
};

/// How much lateness or idle time a QP may make up for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Credit {
    most_ns: u64,
    burst_bytes: u64,
}

impl From<Parameters> for Credit {
    fn from(parameters: Parameters) -> Self {
        Self { most_ns: parameters.pacer_credit_ns.get(), burst_bytes: parameters.pacer_burst_bytes.get() }
    }
}

/// A rate rounded up to 9 bits, so that a duration is short by at most 0.4% and line rate is never held back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Pace {
    exponent: u8,
    fraction: u8,
}

impl Pace {
    #[inline]
    fn of(rate_kbps: u32) -> Self {
        let rate_kbps = rate_kbps.max(1 << LEAST_LEADING_BIT);
        let exponent = rate_kbps.ilog2() - LEAST_LEADING_BIT;
        Self { exponent: exponent as u8, fraction: (rate_kbps >> (exponent + 1)) as u8 }
    }

    /// The hardware applies the exponent's low bits before it multiplies, and the others after.
    #[inline]
    fn places(self) -> (u8, u8) {
        (self.exponent % 4, self.exponent / 4 * 4)
    }

    /// Also the nanoseconds that this many units of a burst take.
    #[inline]
    fn ticks(self, quarter_bytes: u64) -> u64 {
        let (before, after) = self.places();
        (quarter_bytes * u64::from(RECIPROCALS[usize::from(self.fraction)] >> before)) << 2 >> after
    }

    /// What a debt stands for. `None` past the hardware's reach, which is 4.4 MB or more.
    fn quarter_bytes(self, debt: u64) -> Option<u64> {
        let (octave, places) = self.places();
        let steps = debt << places >> 16;
        let step_size = (((PACE_MANTISSA + u64::from(self.fraction)) << octave) * PACE_TO_BYTES) >> 11;
        (steps < 1 << 28).then(|| (steps * step_size) >> 17)
    }

    /// The lowest balance that a QP may send from. The hardware negates by inverting, which gives a tick more.
    #[inline]
    fn floor(self, credit: Credit) -> i64 {
        let burst_ns = (credit.burst_bytes != 0).then(|| self.ticks(credit.burst_bytes / BURST_UNIT_BYTES));
        !(burst_ns.map_or(credit.most_ns, |burst_ns| burst_ns.min(credit.most_ns)) as i64 * NS_TICKS)
    }
}

/// The pacer's context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pacer {
    /// When the debt is paid at `pace`. Only the low 40 bits count.
    release: u64,
    pace: Pace,
    waiting: bool,
}

impl Pacer {
    /// A QP that starts now, without debt or credit.
    pub fn new(now_ns: u32) -> Self {
        Self { release: u64::from(now_ns) << TICK_BITS, ..Self::default() }
    }

    /// When the next permit is due.
    pub fn due_ns(&self) -> Option<u32> {
        self.waiting.then_some((self.release >> TICK_BITS) as u32)
    }

    /// One pass: what is left of the debt, and the bytes of `sent`, are to be paid at `rate_kbps` from now on.
    /// Says whether the QP gets its permit.
    #[inline]
    pub fn pass(&mut self, now_ns: u32, sent: Option<u32>, rate_kbps: u32, credit: Credit) -> bool {
        if !self.waiting && sent.is_none() {
            return false;
        }
        let now = u64::from(now_ns) << TICK_BITS;
        let mut balance = (self.release.wrapping_sub(now) << 24) as i64 >> 24;
        let (pace, in_debt) = (Pace::of(rate_kbps), self.waiting && balance >= 0);
        let mut quarter_bytes =
            if in_debt && balance >= DEBT_LIMIT { 0 } else { 4 * u64::from(sent.unwrap_or(0)) };
        if in_debt {
            if pace != self.pace
                && let Some(owed) = self.pace.quarter_bytes(balance as u64)
            {
                (balance, quarter_bytes) = (0, quarter_bytes + owed);
            }
        } else if sent.is_some() {
            // Only a waiting QP can have its release ahead. Any other release is past, however long ago.
            balance = if balance < NS_TICKS { balance.max(pace.floor(credit)) } else { pace.floor(credit) };
        }
        balance += (pace.ticks(quarter_bytes) as i64).min(DEBT_LIMIT - 1);
        *self = Self { release: now.wrapping_add_signed(balance), pace, waiting: balance >= NS_TICKS };
        !self.waiting
    }

    /// Forgets the permit that a failed QP was waiting for.
    pub fn freeze(&mut self) {
        self.waiting = false;
    }
}
