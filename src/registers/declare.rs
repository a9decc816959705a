//! The macros that turn the register table into constants, records and decoders.

/// Declares read-only registers: a constant for each, and the list of them.
macro_rules! readouts {
    ($list:ident { $(#[doc = $doc:literal] $offset:tt $name:ident,)+ }) => {
        $(
            #[doc = $doc]
            pub const $name: super::Register = super::Register {
                name: stringify!($name),
                offset: $offset,
                doc: $doc.trim_ascii(),
                setting: None,
            };
        )+

        /// The registers of this group.
        pub const $list: &[super::Register] = &[$($name),+];
    };
}

/// Declares writable registers: their constants and list, the record that holds their values,
/// and the block that decodes writes into it.
macro_rules! settings {
    ($(#[$meta:meta])* $record:ident, $bank:ident, $list:ident {
        $(#[doc = $doc:literal] $offset:tt $field:ident: $bits:tt = $reset:tt, $least:tt..=$most:tt;)+
    }) => {
        pastey::paste! {
            $(
                #[doc = $doc]
                pub const [<$field:upper>]: super::Register = super::Register {
                    name: stringify!([<$field:upper>]),
                    offset: $offset,
                    doc: $doc.trim_ascii(),
                    setting: Some(super::Setting { bits: $bits, reset: $reset, least: $least, most: $most }),
                };
            )+

            /// The registers of this group.
            pub const $list: &[super::Register] = &[$([<$field:upper>]),+];
        }

        crate::hdl::record! {
            $(#[$meta])*
            #[non_exhaustive]
            pub struct $record {
                $(#[doc = $doc] $field: crate::hdl::U<$bits>,)+
            }
        }

        impl $record {
            /// The values after a reset.
            pub fn at_reset() -> Self {
                Self { $($field: crate::hdl::U::wrapping($reset),)+ }
            }

            /// Each register with its value.
            pub fn values(&self) -> impl Iterator<Item = (super::Register, u32)> + use<> {
                $list.iter().copied().zip([$(self.$field.get() as u32),+])
            }

            /// Sets one register, or says why the hardware would refuse the write.
            pub fn set(&mut self, register: super::Register, value: u64) -> Result<(), super::Refusal> {
                register.check(value)?;
                match register.offset {
                    $($offset => self.$field = value.into(),)+
                    _ => return Err(super::Refusal { register, value }),
                }
                Ok(())
            }
        }

        pastey::paste! {
            pub(crate) use [<$bank:snake>]::$bank;

            mod [<$bank:snake>] {
                use super::$record;
                use crate::hdl::*;
                use crate::registers::Write;

                /// Holds the values of one group of settings.
                #[derive(LogicBlock, Default)]
                pub struct $bank {
                    pub clock: Signal<In, Clock>,
                    pub write: Signal<In, Write>,
                    pub values: Signal<Out, $record>,
                    held: DFF<$record>,
                    _schedule: Schedule,
                }


                impl Logic for $bank {
                    #[hdl_gen]
                    fn update(&mut self) {
                        self.values.next = self.held.q.val();
                        if self.write.val().valid {
                            $(if self.write.val().offset == super::[<$field:upper>].offset as u64 {
                                self.held.d.next.$field = self.write.val().data.get_bits::<$bits>(0);
                            })+
                        }
                    }
                }
            }
        }
    };
}

/// Declares the counters: their constants and lists, a record with a pulse for each, and the block that
/// makes a vector of those.
macro_rules! counters {
    ($($list:ident { $(#[doc = $doc:literal] $offset:tt $name:ident,)+ })+) => {
        $(readouts! { $list { $(#[doc = $doc] $offset $name,)+ } })+

        pub(crate) const ALL_COUNTERS: &[super::Register] = &[$($($name,)+)+];
        pub(crate) use pulses::{CounterPulses, PulseBits};

        pastey::paste! {
            mod pulses {
                use crate::hdl::*;

                record! {
                    /// Each adds one to the counter of its name.
                    pub struct CounterPulses {
                        $($([<$name:lower>]: bool,)+)+
                    }
                }

                logic_block! {
                    /// The pulses as a vector, with the last of the table in bit 0. It has no register.
                    pub struct PulseBits() {
                        pub pulses: Signal<In, CounterPulses>,
                        pub bits: Signal<Out, U<64>>,
                    }
                }

                impl Logic for PulseBits {
                    #[hdl_gen]
                    fn update(&mut self) {
                        self.bits.next = 0.into();
                        $($(self.bits.next = (self.bits.val() << 1) | self.pulses.val().[<$name:lower>];)+)+
                    }
                }
            }
        }
    };
}

pub(super) use {counters, readouts, settings};
