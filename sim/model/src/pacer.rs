//! The pacer of one QP: bytes become time owed, and a permit follows when it is paid.

use super::reached;
use rnic_cc::constants::DEBT_LIMIT_NS;

/// Times carry this many bits below a nanosecond.
const FRACTION_BITS: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pacer {
    /// When the debt is paid, in 256ths of a nanosecond; only the low 40 bits count.
    release: u64,
    waiting: bool,
}

/// The time that `bytes` take at a rate, in 256ths of a nanosecond.
///
/// The rate is rounded up to a mantissa of 9 to 12 bits, so the time is short by at most 0.4%
/// and a QP at line rate is never held back.
fn duration(bytes: u32, rate_kbps: u32) -> u64 {
    let shift = 1 + 4 * [13, 17, 21, 25].map(|bits| u32::from(rate_kbps >> bits != 0)).iter().sum::<u32>();
    let reciprocal = u64::from(64_000_000 / ((rate_kbps >> shift).max(255) + 1));
    ((u64::from(bytes) * reciprocal) << 5 >> shift).min((DEBT_LIMIT_NS << FRACTION_BITS) - 1)
}

impl Pacer {
    /// A QP that starts now, without debt or credit.
    pub fn new(now_ns: u32) -> Self {
        Self { release: u64::from(now_ns) << FRACTION_BITS, waiting: false }
    }

    fn release_ns(&self) -> u32 {
        (self.release >> FRACTION_BITS) as u32
    }

    /// When the next permit is due.
    pub fn due_ns(&self) -> Option<u32> {
        self.waiting.then(|| self.release_ns())
    }

    #[inline]
    pub fn charge(&mut self, now_ns: u32, bytes: u32, rate_kbps: u32, credit_ns: u32) {
        let age_ns = now_ns.wrapping_sub(self.release_ns());
        let in_debt = self.waiting && (age_ns as i32) < 0;
        if !in_debt && age_ns > credit_ns {
            self.release = u64::from(now_ns.wrapping_sub(credit_ns)) << FRACTION_BITS;
        }
        if !in_debt || age_ns as i32 >= -(DEBT_LIMIT_NS as i32) {
            self.release = self.release.wrapping_add(duration(bytes, rate_kbps));
        }
        self.waiting = true;
    }

    /// Whether the QP gets its permit now.
    pub fn permit(&mut self, now_ns: u32) -> bool {
        let paid = self.waiting && reached(now_ns, self.release_ns());
        self.waiting &= !paid;
        paid
    }

    /// Forgets the permit that a failed QP was waiting for.
    pub fn freeze(&mut self) {
        self.waiting = false;
    }
}
