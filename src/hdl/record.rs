//! Structs, enums and named numbers that `#[hdl_gen]` code can use.
//!
//! RustHDL's `LogicStruct` holds only `Bits` and does not nest, so records are declared with
//! [`record!`] instead.

use super::U;
use rust_hdl::prelude::Synth;

/// A value as the list of its scalar fields, in the order of their declaration.
pub trait Flat: Synth {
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
macro_rules! record {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $type:ty,)+
    })+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        $vis struct $name {
            $($(#[$field_meta])* pub $field: $type,)+
        }

        // `#[hdl_gen]` calls these to locate a field.
        #[doc(hidden)]
        #[allow(dead_code)]
        impl $name {
            fn offset_of(field: &str) -> usize {
                [$((stringify!($field), <$type as $crate::hdl::Synth>::BITS)),+]
                    .iter()
                    .take_while(|(name, _)| *name != field)
                    .map(|(_, bits)| bits)
                    .sum()
            }

            pastey::paste! {$(
                pub(crate) fn [<get_my_width_ $field>](&self) -> usize {
                    <$type as $crate::hdl::Synth>::BITS
                }

                pub(crate) fn [<get_my_offset_ $field>](&self) -> usize {
                    Self::offset_of(stringify!($field))
                }
            )+}
        }

        impl $crate::hdl::Flat for $name {
            fn flatten(&self, fields: &mut Vec<u64>) {
                $($crate::hdl::Flat::flatten(&self.$field, fields);)+
            }

            fn unflatten(fields: &mut impl Iterator<Item = u64>) -> Self {
                Self { $($field: $crate::hdl::Flat::unflatten(fields),)+ }
            }
        }

        impl $crate::hdl::Synth for $name {
            const BITS: usize = 0 $(+ <$type as $crate::hdl::Synth>::BITS)+;

            fn descriptor() -> rust_hdl::prelude::TypeDescriptor {
                use rust_hdl::prelude::{TypeDescriptor, TypeField, TypeKind};
                let fields = vec![$(Box::new(TypeField {
                    fieldname: stringify!($field).into(),
                    kind: <$type as $crate::hdl::Synth>::descriptor(),
                })),+];
                TypeDescriptor { name: stringify!($name).into(), kind: TypeKind::Composite(fields) }
            }

            fn vcd(self) -> rust_hdl::prelude::VCDValue {
                let fields = vec![$(Box::new($crate::hdl::Synth::vcd(self.$field))),+];
                rust_hdl::prelude::VCDValue::Composite(fields)
            }

            /// Records are constant only as the zero that registers start from.
            fn verilog(self) -> rust_hdl::prelude::VerilogLiteral {
                assert_eq!(self, Self::default(), "a constant record must be zero");
                false.into()
            }
        }
    )+};
}

/// Declares enums that signals can carry. Variants count from 0, and the first is the default.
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

        impl<const N: usize> From<$name> for $crate::hdl::U<N> {
            fn from(code: $name) -> Self {
                (code as u64).into()
            }
        }

        /// A number that names no variant gives the first.
        impl<const N: usize> From<$crate::hdl::U<N>> for $name {
            fn from(code: $crate::hdl::U<N>) -> Self {
                Self::ALL.get(code.index()).copied().unwrap_or_default()
            }
        }

        impl $crate::hdl::Flat for $name {
            fn flatten(&self, fields: &mut Vec<u64>) {
                fields.push(*self as u64);
            }

            fn unflatten(fields: &mut impl Iterator<Item = u64>) -> Self {
                <$crate::hdl::U<64> as $crate::hdl::Flat>::unflatten(fields).into()
            }
        }

        impl $crate::hdl::Synth for $name {
            const BITS: usize = rust_hdl::prelude::clog2(Self::ALL.len());

            fn descriptor() -> rust_hdl::prelude::TypeDescriptor {
                let variants = vec![$(concat!(stringify!($name), "::", stringify!($variant)).into()),+];
                rust_hdl::prelude::TypeDescriptor {
                    name: stringify!($name).into(),
                    kind: rust_hdl::prelude::TypeKind::Enum(variants),
                }
            }

            fn vcd(self) -> rust_hdl::prelude::VCDValue {
                rust_hdl::prelude::VCDValue::String(format!("{self:?}"))
            }

            fn verilog(self) -> rust_hdl::prelude::VerilogLiteral {
                (self as u64).into()
            }
        }
    )+};
}

/// Declares numbers, and the list `NAMED` in which the export looks their names up.
macro_rules! constants {
    ($($(#[$meta:meta])* $name:ident = $value:expr;)+) => {
        $($(#[$meta])* pub const $name: u64 = $value;)+

        #[doc(hidden)]
        pub const NAMED: &[(&str, u64)] = &[$((stringify!($name), $name)),+];
    };
}

pub(crate) use {codes, constants, record};
