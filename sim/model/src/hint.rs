//! Rate hints: their format, and how a receiver works them out.

use rnic_cc::Build;
use rnic_cc::capacity::counted_flows;
use rnic_cc::constants::{
    HINT_MARGIN_SHIFT, HINT_MAX_EXPONENT, HINT_SIGNATURE, HINT_WAIT_BITS, LOAD_HEADER_UNITS, LOAD_SPAN_BITS,
    LOAD_THRESHOLD_SHIFT, LOAD_UNIT_BITS,
};
use rnic_cc::registers::Parameters;
use rnic_cc::types::{HINT_MANTISSA_BITS, HINT_WAIT_AT};

/// The end of a CNP: the signature, the hint and the ICRC.
pub const TAIL_BYTES: usize = 8;
const SPANS: u64 = 1 << (32 - LOAD_SPAN_BITS);

/// A rate hint as a CNP carries it. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hint(pub u16);

impl Hint {
    /// The share is rounded down to seven bits.
    pub fn new(share_kbps: u32, wait_code: u8) -> Self {
        let exponent = (u32::BITS - share_kbps.leading_zeros()).saturating_sub(HINT_MANTISSA_BITS as u32);
        Self(
            u16::from(wait_code) << HINT_WAIT_AT
                | (exponent << HINT_MANTISSA_BITS | share_kbps >> exponent) as u16,
        )
    }

    /// That of a CNP, or of its [`tail`](Self::tail), which has to end with the ICRC.
    pub fn of(frame: &[u8]) -> Self {
        match frame.last_chunk::<TAIL_BYTES>() {
            Some(&[a, b, c, d, ..]) if u64::from(u16::from_be_bytes([a, b])) == HINT_SIGNATURE => {
                Self(u16::from_be_bytes([c, d]))
            }
            _ => Self::default(),
        }
    }

    /// What stands for the CNP at a level that builds no frames: its last bytes without an ICRC, or nothing.
    pub fn tail(self) -> Vec<u8> {
        let halfwords = self.share_kbps().map(|_| [HINT_SIGNATURE as u16, self.0, 0, 0]);
        halfwords.into_iter().flatten().flat_map(u16::to_be_bytes).collect()
    }

    /// `None` if it is no hint.
    pub fn share_kbps(self) -> Option<u32> {
        let mantissa = u32::from(self.0) % (1 << HINT_MANTISSA_BITS);
        let exponent = (u64::from(self.0) % (1 << HINT_WAIT_AT)) >> HINT_MANTISSA_BITS;
        (mantissa != 0 && exponent <= HINT_MAX_EXPONENT).then(|| mantissa << exponent)
    }

    pub fn wait_code(self) -> u8 {
        (self.0 >> HINT_WAIT_AT) as u8
    }
}

/// Follows the spells in which marked packets fill the link, and counts the flows of each.
#[derive(Clone, Debug)]
pub(crate) struct HintSource {
    span: u64,
    units: u64,
    last_was_full: bool,
    /// By the low bits of a QPN, the spell of its last mark.
    spells: Vec<u16>,
    spell: u16,
    flows: u64,
    hint: Hint,
}

impl HintSource {
    pub fn new(build: Build) -> Self {
        let spells = vec![0; counted_flows(build)];
        Self { span: 0, units: 0, last_was_full: false, spells, spell: 1, flows: 0, hint: Hint::default() }
    }

    pub fn arrived(&mut self, now_ns: u64, parameters: &Parameters, udp_bytes: u16) {
        self.advance(now_ns, parameters);
        self.units += (u64::from(udp_bytes) >> LOAD_UNIT_BITS) + LOAD_HEADER_UNITS;
    }

    /// After `arrived`, and after the mark's own CNP.
    pub fn accepted(&mut self, parameters: &Parameters, qp: u32) {
        let place = qp as usize & (self.spells.len() - 1);
        if std::mem::replace(&mut self.spells[place], self.spell) == self.spell {
            return;
        }
        self.flows += 1;
        let divisor = self.flows + (self.flows >> HINT_MARGIN_SHIFT);
        let length = |number: u64| u64::from(u64::BITS - number.leading_zeros());
        let wait_code =
            (length(divisor) + length(parameters.cnp_interval_ns.get())).saturating_sub(HINT_WAIT_BITS + 1);
        self.hint = Hint::new((parameters.line_rate_kbps.get() / divisor) as u32, wait_code.min(15) as u8);
    }

    pub fn hint(&mut self, now_ns: u64, parameters: &Parameters) -> Hint {
        self.advance(now_ns, parameters);
        let in_spell = self.last_was_full || self.is_full(parameters);
        if in_spell && parameters.cnp_hint.any() { self.hint } else { Hint::default() }
    }

    fn is_full(&self, parameters: &Parameters) -> bool {
        let shifted = parameters.line_rate_kbps.get() >> LOAD_THRESHOLD_SHIFT;
        self.units > shifted + shifted / 2
    }

    fn advance(&mut self, now_ns: u64, parameters: &Parameters) {
        let span = (now_ns >> LOAD_SPAN_BITS) % SPANS;
        if span == self.span {
            return;
        }
        self.last_was_full = span == (self.span + 1) % SPANS && self.is_full(parameters);
        (self.span, self.units) = (span, 0);
        if !self.last_was_full {
            if self.flows > 0 {
                self.spell = self.spell % u16::MAX + 1;
            }
            (self.flows, self.hint) = (0, Hint::default());
        }
    }
}
