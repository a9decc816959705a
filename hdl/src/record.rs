//! Structs, enums and named numbers that `#[hdl_gen]` code can use.
//!
//! RustHDL's `LogicStruct` holds only `Bits` and does not nest, so records are declared with
//! `record!` instead.

use super::U;
use rust_hdl_core::prelude::{Synth, TypeDescriptor, TypeField, TypeKind, VCDValue, clog2};

/// A value as the list of its scalar fields, in the order of their declaration.
pub trait Flat: Synth {
    /// Appends one number per scalar field.
    fn flatten(&self, fields: &mut Vec<u64>);
    /// Takes one number per scalar field; a list that ends early gives zeros.
    fn unflatten(fields: &mut impl Iterator<Item = u64>) -> Self;
}

impl Flat for bool {
    fn flatten(&self, fields: &mut Vec<u64>) {
        fields.push((*self).into());
    }

    fn unflatten(fields: &mut impl Iterator<Item = u64>) -> Self {
        fields.next().unwrap_or(0) & 1 == 1
    }
}

impl<const N: usize> Flat for U<N> {
    fn flatten(&self, fields: &mut Vec<u64>) {
        fields.push(self.get());
    }

    fn unflatten(fields: &mut impl Iterator<Item = u64>) -> Self {
        Self::wrapping(fields.next().unwrap_or(0))
    }
}

/// Declares structs that signals can carry. The first field takes the lowest bits.
#[macro_export]
macro_rules! record {
    (@doc doc = $line:expr) => { concat!("\n", $line) };
    (@doc $($other:tt)*) => { "" };
    ($($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$($field_meta:tt)*])* $field:ident: $type:ty,)+
    })+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        $vis struct $name {
            $($(#[$($field_meta)*])* pub $field: $type,)+
        }

        impl $crate::Flat for $name {
            fn flatten(&self, fields: &mut Vec<u64>) {
                $($crate::Flat::flatten(&self.$field, fields);)+
            }

            fn unflatten(fields: &mut impl Iterator<Item = u64>) -> Self {
                Self { $($field: $crate::Flat::unflatten(fields),)+ }
            }
        }

        impl $crate::Synth for $name {
            const BITS: usize = 0 $(+ <$type as $crate::Synth>::BITS)+;

            fn descriptor() -> $crate::TypeDescriptor {
                $crate::hdl_support::record_descriptor(
                    stringify!($name),
                    &[$((
                        stringify!($field),
                        concat!($($crate::record!(@doc $($field_meta)*)),*),
                        <$type as $crate::Synth>::descriptor,
                    )),+],
                )
            }

            fn vcd(self) -> $crate::hdl_support::VCDValue {
                $crate::hdl_support::record_value(&[$(&self.$field),+])
            }

            /// Records are constant only as the zero that registers start from.
            fn verilog(self) -> $crate::hdl_support::VerilogLiteral {
                assert_eq!(self, Self::default(), "a constant record must be zero");
                false.into()
            }
        }
    )+};
}

/// Declares enums that signals can carry. Variants count from 0, and the first is the default.
#[macro_export]
macro_rules! codes {
    ($($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident,)+
    })+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            /// Every variant, in the order of the codes.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl<const N: usize> From<$name> for $crate::U<N> {
            fn from(code: $name) -> Self {
                (code as u64).into()
            }
        }

        /// A number that names no variant gives the first.
        impl<const N: usize> From<$crate::U<N>> for $name {
            fn from(code: $crate::U<N>) -> Self {
                Self::ALL.get(code.index()).copied().unwrap_or_default()
            }
        }

        impl $crate::Flat for $name {
            fn flatten(&self, fields: &mut Vec<u64>) {
                fields.push(*self as u64);
            }

            fn unflatten(fields: &mut impl Iterator<Item = u64>) -> Self {
                <$crate::U<64> as $crate::Flat>::unflatten(fields).into()
            }
        }

        impl $crate::Synth for $name {
            const BITS: usize = $crate::hdl_support::clog2(Self::ALL.len());

            fn descriptor() -> $crate::TypeDescriptor {
                $crate::hdl_support::enum_descriptor(stringify!($name), &[$(stringify!($variant)),+])
            }

            fn vcd(self) -> $crate::hdl_support::VCDValue {
                $crate::hdl_support::VCDValue::String(format!("{self:?}"))
            }

            fn verilog(self) -> $crate::hdl_support::VerilogLiteral {
                (self as u64).into()
            }
        }
    )+};
}

/// Declares public `u64` constants.
#[macro_export]
macro_rules! constants {
    ($($(#[$meta:meta])* $name:ident = $value:expr;)+) => {
        $($(#[$meta])* pub const $name: u64 = $value;)+
    };
}

// Compiled once for all records and enums.

/// The name of a record's field, its doc comment with a line break before each line, and its type.
type Member<'a> = (&'a str, &'a str, fn() -> TypeDescriptor);

/// A record's type. RustHDL has no place for a field's doc comment, so it follows the name of the field's type.
pub fn record_descriptor(name: &str, fields: &[Member]) -> TypeDescriptor {
    let field = |&(name, doc, describe): &Member| {
        let mut kind = describe();
        kind.name += &doc.replace("\n ", "\n");
        Box::new(TypeField { fieldname: name.into(), kind })
    };
    TypeDescriptor { name: name.into(), kind: TypeKind::Composite(fields.iter().map(field).collect()) }
}

pub fn field_doc(field: &TypeDescriptor) -> &str {
    field.name.split_once('\n').map_or("", |(_, doc)| doc)
}

/// An enum's type.
pub fn enum_descriptor(name: &str, variants: &[&str]) -> TypeDescriptor {
    let variants = variants.iter().map(|variant| format!("{name}::{variant}")).collect();
    TypeDescriptor { name: name.into(), kind: TypeKind::Enum(variants) }
}

/// A [`Synth`] of any type.
pub trait Sample {
    fn sample(&self) -> VCDValue;
}

impl<T: Synth> Sample for T {
    fn sample(&self) -> VCDValue {
        self.vcd()
    }
}

/// A record's value.
pub fn record_value(fields: &[&dyn Sample]) -> VCDValue {
    VCDValue::Composite(fields.iter().map(|field| Box::new(field.sample())).collect())
}

/// The bits of a scalar. A signed one gets none, so that the export refuses it.
pub fn width(scalar: &TypeDescriptor) -> usize {
    match &scalar.kind {
        TypeKind::Bits(width) => *width,
        TypeKind::Enum(variants) => clog2(variants.len()),
        _ => 0,
    }
}
