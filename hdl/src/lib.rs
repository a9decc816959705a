//! What this project adds to [RustHDL](https://docs.rs/rust-hdl/0.46.0): words, records, memories, optional
//! parts, a fast scheduler and a Verilog writer. Import all of it, as the macros rely on that.
//!
//! # A block
//! [`logic_block!`] declares the ports, registers and children. `update` says what they do in one clock: a
//! signal is read with `val()` and driven through `next`, and the last assignment wins. **Every register
//! holds its value unless it is assigned, and every register, memory and child gets the block's clock.**
//!
//! ```
//! use rnic_cc_hdl::*;
//!
//! const LAST_DIGIT: u64 = 9;
//!
//! logic_block! {
//!     /// Counts pulses from 0 to 9. Latency 1 clock. Reset gives 0.
//!     pub struct Digit() {
//!         pub clock: Signal<In, Clock>,
//!         pub rst: Signal<In, bool>,
//!         pub pulse: Signal<In, bool>,
//!         pub digit: Signal<Out, U<4>>,
//!         count: DFF<U<4>>,
//!     }
//! }
//!
//! impl Logic for Digit {
//!     #[hdl_gen]
//!     fn update(&mut self) {
//!         let count = self.count.q.val();
//!         if self.pulse.val() {
//!             self.count.d.next = if count == LAST_DIGIT { 0.into() } else { count + 1 };
//!         }
//!         if self.rst.val() {
//!             self.count.d.next = 0.into();
//!         }
//!         self.digit.next = count;
//!     }
//! }
//!
//! logic_block! {
//!     /// A digit, and in some builds a second one that counts every clock.
//!     pub struct Counter(timed: bool) {
//!         pub clk: Signal<In, Clock>,
//!         pub rst: Signal<In, bool>,
//!         pub pulse: Signal<In, bool>,
//!         pub digit: Signal<Out, U<4>>,
//!         pub clocks: Optional<Signal<Out, U<4>>> = optional(timed),
//!         pulses: Digit = Digit::new(),
//!         timer: Optional<Digit> = Optional::when(timed, Digit::new),
//!     }
//! }
//!
//! impl Logic for Counter {
//!     #[hdl_gen]
//!     fn update(&mut self) {
//!         connect!(self => self.pulses, self.timer: rst, pulse);
//!         connect!(self.pulses => self: digit);
//!         self.timer.pulse.next = true;
//!         self.clocks.next = self.timer.digit.val();
//!     }
//! }
//!
//! let mut counter = Counter::new(false);
//! counter.pulse.next = true;
//! (0..12).for_each(|_| counter.tick());
//! assert_eq!((counter.digit.val().get(), counter.clocks.val().get()), (2, 0));
//!
//! assert!(!verilog::export(&counter, "counter")?.contains("u_timer"));
//! assert!(verilog::export(&Counter::new(true), "counter")?.contains("u_timer"));
//! # Ok::<(), verilog::ExportError>(())
//! ```
//!
//! # Optional children and ports
//! An [`Optional`] field is wired with plain assignments. When it is absent, writes to it vanish, reads of
//! it give zero, and the logic that only fed it is not exported. `if self.timer.is_present() { .. }` chooses
//! between two wirings, at no cost in logic.
//!
//! # Connections
//! [`connect!`] drives several ports from those of the same names. Signals flow along the arrow.
//!
//! | statement | does, for `a` and for `b` |
//! |---|---|
//! | `connect!(self => self.x, self.y: a, b)` | `self.x.a.next = self.a.val()`, and the same for `y` |
//! | `connect!(self.x => self: a, b)` | `self.a.next = self.x.a.val()` |
//! | `connect!(self.x => self.y[i]: a, b)` | `self.y[i].a.next = self.x.a.val()` |
//! | `connect!(self.s.val() => self.r.d.next: a, b)` | `self.r.d.next.a = self.s.val().a`, between records |
//!
//! # What a body may hold
//! | | |
//! |---|---|
//! | statements | assignments to `next` or a field of it, `if`, `match` (with `A \| B` and `_`, without guards), `for i in a..b`, `let`, `connect!` |
//! | operators | `+ - * & \| ^ ! << >>`, `&& \|\|` and comparisons. Each wraps at the width of its left operand. `/` and `%` only between constants and loop variables |
//! | methods | `get_bits::<N>(offset)`, `get_bit`, `replace_bit`, `any`, `all`, `xor`, `index`, `into`, `Type::from` |
//! | choices | `if` and `match` are expressions too |
//! | records | `r.next = Record { a: x, ..other }` and `r.next = Record::default()` |
//! | `let` | names a word, a record or an integer, and cannot change. One that ends in `into()` needs its type |
//! | constants | any Rust `const` or enum variant, a parameter `self._name`, `len()`, `is_present()`, and calls with only such arguments. See [`Fixed`]. A loop variable may index a constant array |
//!
//! A `Signal<Local, _>` is for a value that is assigned more than once, or that should show in waveforms.
//! Only a constant or a loop variable can index a vector of signals.
//!
//! # Simulation and export
//! [`Part::tick`] runs one clock, and updates only the blocks in which something changes. The blocks are
//! RustHDL's `Logic` and `Block`, so its own [`simulate`] runs them too. [`verilog`] exports them, and a
//! [`Sampler`] reads all their signals.

#![warn(missing_docs)]

mod declare;
mod memory;
mod optional;
mod pack;
mod record;
mod register;
mod sample;
mod schedule;
mod structure;
mod syntax;
pub mod verilog;
mod word;

pub use memory::{LutRam, Ram, Rom};
pub use optional::{Optional, optional};
pub use pack::{Pack, Unpack, words_of};
pub use record::Flat;
pub use register::DFF;
pub use rnic_cc_hdl_macros::{LogicBlock, connect, hdl_gen};
pub use rust_hdl_core::prelude::{
    Block, Clock, Constant, In, Local, Logic, Out, Signal, Synth, TypeDescriptor, TypeKind, simulate,
};
pub use sample::{Observer, Sampler, Scalar, observe_ticks};
pub use schedule::{EdgeEffect, Part, Schedule};
pub use structure::{About, Structure, View};
pub use syntax::Fixed;
pub use word::U;

/// What the macros expand to.
#[doc(hidden)]
pub mod hdl_support {
    pub use crate::record::{enum_descriptor, record_descriptor, record_value};
    pub use crate::structure::*;
    pub use crate::syntax::syntax_tree;
    pub use crate::{Block, Clock, EdgeEffect, Logic, Part, Schedule, Synth};
    pub use rust_hdl_core::prelude::{Probe, VCDValue, Verilog, VerilogLiteral, clog2};
}

/// A constant of any width.
///
/// # Panics
/// If the value needs more than `N` bits.
pub fn constant<const N: usize>(value: usize) -> Constant<U<N>> {
    Constant::new(U::from(value as u64))
}

/// `count` signals or registers.
pub fn several<T: Default>(count: usize) -> Vec<T> {
    std::iter::repeat_with(T::default).take(count).collect()
}
