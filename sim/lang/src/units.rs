//! Quantities as people write them: `40Gbps`, `55us`, `10MB`, `1/256`.

use anyhow::{Context, Result, anyhow, ensure};

/// What a number measures. Every value is a whole number of the least unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Count,
    Kbps,
    Nanoseconds,
    Bytes,
    Kilohertz,
    /// A share of one, in this many parts.
    Parts(u64),
}

/// The parts of a share that is shown in percent.
pub const MILLION: u64 = 1_000_000;
/// The parts of a probability of loss, which is shown in percent too.
pub const TRILLION: u64 = MILLION * MILLION;
const BILLION: u64 = 1_000_000_000;

impl Unit {
    /// Each suffix with its size. Values are shown with the first one that they reach.
    fn suffixes(self) -> &'static [(&'static str, u64)] {
        match self {
            Self::Count | Self::Parts(_) => &[("", 1)],
            Self::Kbps => &[("Tbps", 1_000 * MILLION), ("Gbps", MILLION), ("Mbps", 1_000), ("kbps", 1)],
            Self::Nanoseconds => &[("s", BILLION), ("ms", MILLION), ("us", 1_000), ("ns", 1)],
            Self::Kilohertz => &[("GHz", MILLION), ("MHz", 1_000), ("kHz", 1)],
            Self::Bytes => &[
                ("TB", MILLION * MILLION),
                ("GB", BILLION),
                ("MB", MILLION),
                ("KB", 1_000),
                ("B", 1),
                ("KiB", 1 << 10),
                ("MiB", 1 << 20),
                ("GiB", 1 << 30),
                ("", 1),
            ],
        }
    }

    fn expectation(self) -> &'static str {
        match self {
            Self::Count => "a whole number",
            Self::Kbps => "a rate in Gbps, Mbps or kbps, such as 40Gbps",
            Self::Nanoseconds => "a time in s, ms, us or ns, such as 55us",
            Self::Bytes => "a size in B, KB, MB, GB, TB, KiB, MiB or GiB, such as 10MB",
            Self::Kilohertz => "a frequency in GHz, MHz or kHz, such as 250MHz",
            Self::Parts(_) => "a share such as 0.5, 50% or 1/2",
        }
    }

    /// A share is rounded to the nearest part; all else must be exact. A value too large to hold
    /// reads as `u64::MAX`, for the caller's range check to refuse.
    pub fn parse(self, text: &str) -> Result<u64> {
        let text = text.trim();
        let malformed = || anyhow!("expected {}, not {text:?}", self.expectation());
        if let Self::Parts(parts) = self {
            let share = share(text).ok_or_else(malformed)?;
            let value = (share * parts as f64).round() as u64;
            ensure!(value > 0 || share == 0.0, "{text} is less than the least step, {}", self.show(1));
            return Ok(value);
        }
        let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != '_').unwrap_or(text.len());
        let (numerator, denominator) = decimal(&text[..digits]).ok_or_else(malformed)?;
        let (exponent, suffix) = exponent(&text[digits..]);
        let power = 10u128.checked_pow(exponent.unsigned_abs());
        let (numerator, denominator) = match exponent {
            0.. => power.and_then(|power| numerator.checked_mul(power)).zip(Some(denominator)),
            _ => Some(numerator).zip(power.and_then(|power| denominator.checked_mul(power))),
        }
        .with_context(|| format!("{text} has too many digits"))?;
        let suffix = suffix.trim_start().replace("/s", "ps").replace(['µ', 'μ'], "u");
        if numerator == 0 && suffix.is_empty() {
            return Ok(0);
        }
        // Case is free, but for the one letter that tells bits from bytes.
        let same =
            |name: &str| name.eq_ignore_ascii_case(&suffix) && name.contains('B') == suffix.contains('B');
        let &(_, size) = self.suffixes().iter().find(|(name, _)| same(name)).ok_or_else(malformed)?;
        let scaled =
            numerator.checked_mul(size.into()).with_context(|| format!("{text} has too many digits"))?;
        ensure!(scaled % denominator == 0, "{text} is not a multiple of {}", self.show(1));
        Ok(u64::try_from(scaled / denominator).unwrap_or(u64::MAX))
    }

    /// The text that [`parse`](Self::parse) reads as exactly `value`.
    pub fn show(self, value: u64) -> String {
        match self {
            _ if value == 0 => "0".to_owned(),
            Self::Parts(parts @ (MILLION | TRILLION)) => format!("{}%", exact_decimal(value, parts / 100)),
            Self::Parts(parts) if value == parts => "1".to_owned(),
            Self::Parts(parts) => {
                let twos = value.trailing_zeros().min(parts.trailing_zeros());
                format!("{}/{}", value >> twos, parts >> twos)
            }
            Self::Bytes if value < 10_000 && !value.is_multiple_of(1_000) => format!("{value}B"),
            _ => {
                let (name, size) = self.scale(value as f64);
                format!("{}{name}", exact_decimal(value, size))
            }
        }
    }

    /// A measurement for people to read, to three figures.
    pub fn round(self, value: f64) -> String {
        let (name, size) = self.scale(value);
        let scaled = value / size as f64;
        let places = if size == 1 || scaled >= 99.95 { 0 } else { 1 + usize::from(scaled < 9.995) };
        format!("{scaled:.places$} {name}")
    }

    /// The suffix that suits `value`, and its size.
    pub fn scale(self, value: f64) -> (&'static str, u64) {
        let suits = |&(_, size): &(&str, u64)| size == 1 || value >= size as f64;
        self.suffixes().iter().copied().find(suits).expect("every unit has a suffix of size 1")
    }
}

/// A decimal number as a numerator and a denominator.
fn decimal(text: &str) -> Option<(u128, u128)> {
    let text = text.replace('_', "");
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    Some((format!("{whole}{fraction}").parse().ok()?, 10u128.checked_pow(fraction.len() as u32)?))
}

/// The power of ten that `text` starts with, as in `e-6`, and the rest.
fn exponent(text: &str) -> (i32, &str) {
    let rest = text.strip_prefix(['e', 'E']).unwrap_or_default();
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != '+' && c != '-').unwrap_or(rest.len());
    rest[..end].parse().map_or((0, text), |exponent| (exponent, &rest[end..]))
}

fn share(text: &str) -> Option<f64> {
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let share = match (text.strip_suffix('%'), text.split_once('/')) {
        (Some(percent), _) => number(percent)? / 100.0,
        (None, Some((numerator, denominator))) => number(numerator)? / number(denominator)?,
        (None, None) => number(text)?,
    };
    (share.is_finite() && share >= 0.0).then_some(share)
}

/// `value / size`, where `size` is a power of ten.
fn exact_decimal(value: u64, size: u64) -> String {
    let text = format!("{}.{:0places$}", value / size, value % size, places = size.ilog10() as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::{Unit::*, *};

    #[test]
    fn usual_spellings_are_read() {
        for (unit, text, value) in [
            (Kbps, "40Gbps", 40_000_000),
            (Kbps, "1.6Tbps", 1_600_000_000),
            (Kbps, " 2.5 Gb/s ", 2_500_000),
            (Kbps, "100mbps", 100_000),
            (Nanoseconds, "55µs", 55_000),
            (Nanoseconds, "0.001ms", 1_000),
            (Nanoseconds, "0", 0),
            (Bytes, "10MB", 10_000_000),
            (Bytes, "4KiB", 4_096),
            (Bytes, "1_500", 1_500),
            (Bytes, "1e6", 1_000_000),
            (Count, "1.5E+03", 1_500),
            (Nanoseconds, "5e-6s", 5_000),
            (Parts(TRILLION), "1e-7", 100_000),
            (Parts(65_536), "1/256", 256),
            (Parts(1_024), "50%", 512),
            (Parts(MILLION), "0.01", 10_000),
        ] {
            assert_eq!(unit.parse(text).unwrap(), value, "{text}");
        }
    }

    #[test]
    fn ambiguous_or_inexact_quantities_are_refused() {
        for (unit, texts) in [
            (Kbps, &["40", "40GBps", "40GB/s", "-1Gbps", "1,5Gbps", "1.2.3Gbps", "Gbps", ""][..]),
            (Nanoseconds, &["55", "0.5ns", "1MB"]),
            (Bytes, &["10Mb", "0.5B", "1e-1", "1e", "1e99"]),
            (Count, &["1.5", "four", "4KB"]),
            (Parts(1_024), &["1/0", "nan", "-0.5", "1e-9"]),
        ] {
            for text in texts {
                assert!(unit.parse(text).is_err(), "{text}");
            }
        }
    }

    proptest::proptest! {
        #[test]
        fn shown_values_read_back_exactly(digits in 0..5_000u64, zeros in 0..10u32) {
            let value = digits * 10u64.pow(zeros);
            for unit in [Count, Kbps, Nanoseconds, Bytes, Kilohertz, Parts(1_024), Parts(MILLION)] {
                assert_eq!(unit.parse(&unit.show(value)).unwrap(), value, "{unit:?}");
            }
        }
    }
}
