//! The number types that the equations run on.

use num_traits::{Num, One, ParseFloatError, Zero};
use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Rem, Sub};

/// A number that may lose its low bits where the hardware does.
pub trait Number: Num + Copy + PartialOrd + Debug {
    /// `raw` / 2^`fraction_bits`.
    fn from_raw(raw: u64, fraction_bits: u32) -> Self;

    /// The nearest count of 2^-`fraction_bits`.
    fn to_raw(self, fraction_bits: u32) -> u64;

    /// The weight of the last of `fraction_bits`; zero for a type that keeps every bit.
    fn last_bit(fraction_bits: u32) -> Self;

    fn floor_to(self, fraction_bits: u32) -> Self;

    fn round_to(self, fraction_bits: u32) -> Self {
        (self + Self::last_bit(fraction_bits + 1)).floor_to(fraction_bits)
    }
}

impl Number for f64 {
    fn from_raw(raw: u64, fraction_bits: u32) -> Self {
        raw as f64 / (1u64 << fraction_bits) as f64
    }

    fn to_raw(self, fraction_bits: u32) -> u64 {
        (self * (1u64 << fraction_bits) as f64).round() as u64
    }

    fn last_bit(_: u32) -> Self {
        0.0
    }

    fn floor_to(self, _: u32) -> Self {
        self
    }
}

/// Fixed point with enough fraction bits to hold each of the hardware's products exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fixed(u128);

const FRACTION_BITS: u32 = 40;

impl Number for Fixed {
    fn from_raw(raw: u64, fraction_bits: u32) -> Self {
        Self(u128::from(raw) << (FRACTION_BITS - fraction_bits))
    }

    fn to_raw(self, fraction_bits: u32) -> u64 {
        (self.round_to(fraction_bits).0 >> (FRACTION_BITS - fraction_bits)) as u64
    }

    fn last_bit(fraction_bits: u32) -> Self {
        Self::from_raw(1, fraction_bits)
    }

    fn floor_to(self, fraction_bits: u32) -> Self {
        Self(self.0 & !(Self::last_bit(fraction_bits).0 - 1))
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, |$a:ident, $b:ident| $result:expr) => {
        impl $trait for Fixed {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($result)
            }
        }
    };
}

operator!(Add, add, |a, b| a + b);
operator!(Sub, sub, |a, b| a - b);
operator!(Mul, mul, |a, b| (a * b) >> FRACTION_BITS);
operator!(Div, div, |a, b| (a << FRACTION_BITS) / b);
operator!(Rem, rem, |a, b| a % b);

impl Zero for Fixed {
    fn zero() -> Self {
        Self(0)
    }

    fn is_zero(&self) -> bool {
        self.0 == 0
    }
}

impl One for Fixed {
    fn one() -> Self {
        Self::from_raw(1, 0)
    }
}

impl Num for Fixed {
    type FromStrRadixErr = ParseFloatError;

    fn from_str_radix(text: &str, radix: u32) -> Result<Self, ParseFloatError> {
        f64::from_str_radix(text, radix).map(|value| Self((value * Self::one().0 as f64) as u128))
    }
}
