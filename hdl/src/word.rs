//! An unsigned word that simulates as one machine integer.

use rust_hdl_core::prelude::{Synth, TypeDescriptor, TypeKind, VCDValue, VerilogLiteral};
use std::cmp::Ordering;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

/// `N` unsigned bits, at most 64. Every operator wraps at `N` bits.
///
/// RustHDL's own `Bits` holds a byte per bit and multiplies 16 × 16 only. This type has the
/// same method names, so `#[hdl_gen]` translates it in the same way.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct U<const N: usize>(u64);

impl<const N: usize> U<N> {
    /// The largest value.
    pub const MAX: u64 = u64::MAX >> (64 - N);

    /// The low `N` bits of `value`.
    pub const fn wrapping(value: u64) -> Self {
        Self(value & Self::MAX)
    }

    /// `None` if `value` needs more than `N` bits.
    pub const fn checked(value: u64) -> Option<Self> {
        if value <= Self::MAX { Some(Self(value)) } else { None }
    }

    /// The value, for code outside the hardware.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// `M` bits from `offset` up. Bits above the word read as zero, so this also widens.
    pub const fn get_bits<const M: usize>(self, offset: usize) -> U<M> {
        U::wrapping(if offset < 64 { self.0 >> offset } else { 0 })
    }

    /// One bit. Those above the word read as zero.
    pub const fn get_bit(self, index: usize) -> bool {
        self.get_bits::<1>(index).any()
    }

    /// The word with one bit changed.
    pub const fn replace_bit(self, index: usize, bit: bool) -> Self {
        Self::wrapping(self.0 & !(1 << index) | (bit as u64) << index)
    }

    /// Whether any bit is set.
    pub const fn any(self) -> bool {
        self.0 != 0
    }

    /// Whether every bit is set.
    pub const fn all(self) -> bool {
        self.0 == Self::MAX
    }

    /// The parity of the bits.
    pub const fn xor(self) -> bool {
        self.0.count_ones() & 1 == 1
    }

    /// The value as a bit offset.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl<const N: usize> From<u64> for U<N> {
    /// Panics if the value needs more than `N` bits.
    fn from(value: u64) -> Self {
        if value > Self::MAX {
            too_wide(value, N);
        }
        Self(value)
    }
}

impl<const N: usize> From<bool> for U<N> {
    fn from(bit: bool) -> Self {
        Self(bit.into())
    }
}

impl<const N: usize> std::fmt::Debug for U<N> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $apply:expr) => {
        impl<const N: usize> $trait for U<N> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::wrapping($apply(self.0, other.0))
            }
        }

        impl<const N: usize> $trait<u64> for U<N> {
            type Output = Self;
            fn $method(self, other: u64) -> Self {
                self.$method(Self::from(other))
            }
        }

        impl<const N: usize> $trait<bool> for U<N> {
            type Output = Self;
            fn $method(self, other: bool) -> Self {
                self.$method(Self::from(other))
            }
        }
    };
}

operator!(Add, add, u64::wrapping_add);
operator!(Sub, sub, u64::wrapping_sub);
operator!(Mul, mul, u64::wrapping_mul);
operator!(BitAnd, bitand, u64::bitand);
operator!(BitOr, bitor, u64::bitor);
operator!(BitXor, bitxor, u64::bitxor);

macro_rules! shift {
    ($trait:ident, $method:ident, $apply:ident) => {
        impl<const N: usize> $trait<u64> for U<N> {
            type Output = Self;
            fn $method(self, places: u64) -> Self {
                Self::wrapping(self.0.$apply(places.min(64) as u32))
            }
        }

        impl<const N: usize, const M: usize> $trait<U<M>> for U<N> {
            type Output = Self;
            fn $method(self, places: U<M>) -> Self {
                self.$method(places.0)
            }
        }
    };
}

shift!(Shl, shl, unbounded_shl);
shift!(Shr, shr, unbounded_shr);

impl<const N: usize> Not for U<N> {
    type Output = Self;
    fn not(self) -> Self {
        Self::wrapping(!self.0)
    }
}

impl<const N: usize> PartialEq<u64> for U<N> {
    fn eq(&self, other: &u64) -> bool {
        self.0 == *other
    }
}

impl<const N: usize> PartialOrd<u64> for U<N> {
    fn partial_cmp(&self, other: &u64) -> Option<Ordering> {
        self.0.partial_cmp(other)
    }
}

impl<const N: usize> Synth for U<N> {
    const BITS: usize = N;

    fn descriptor() -> TypeDescriptor {
        descriptor(N)
    }

    fn vcd(self) -> VCDValue {
        bits(self.0, N)
    }

    fn verilog(self) -> VerilogLiteral {
        self.0.into()
    }
}

// Compiled once for all widths.

#[cold]
fn too_wide(value: u64, width: usize) -> ! {
    panic!("{value} does not fit in {width} bits")
}

fn descriptor(width: usize) -> TypeDescriptor {
    TypeDescriptor { name: format!("U<{width}>"), kind: TypeKind::Bits(width) }
}

fn bits(value: u64, width: usize) -> VCDValue {
    let bit = |index| match VCDValue::from(value >> index & 1 == 1_u64) {
        VCDValue::Single(bit) => Some(bit),
        _ => None,
    };
    VCDValue::Vector((0..width).rev().filter_map(bit).collect())
}

/// The value of a bit or of a vector of them.
pub(crate) fn number(value: &VCDValue) -> u64 {
    match value {
        VCDValue::Vector(bits) => {
            bits.iter().fold(0, |high, &bit| high << 1 | number(&VCDValue::Single(bit)))
        }
        bit => (*bit == true.into()).into(),
    }
}
