//! Children and ports that only some builds have.

use crate::*;
use rust_hdl_core::prelude::{Probe, VCDValue, Verilog};
use std::ops::{Deref, DerefMut};

/// A child, a register or a port that a build may leave out. It is wired as if it were always there.
///
/// When absent it is neither simulated nor exported, and a top has no pin for it. What is written to it
/// vanishes, and all that is read from it is zero. The vectors of an absent child are empty.
pub struct Optional<P> {
    /// A blank that is never written, if the part is absent. The box keeps a top small enough for a thread's stack.
    part: Box<P>,
    /// Takes the writes to an absent part.
    sink: Option<Box<P>>,
}

impl<P: Structure> Optional<P> {
    /// Calls `make` only if the part is to be present.
    pub fn when(present: bool, make: impl FnOnce() -> P) -> Self {
        if present { Self { part: Box::new(make()), sink: None } } else { Self::blank() }
    }
}

/// A port or a register that is there only if `present`.
pub fn optional<P: Structure + Default>(present: bool) -> Optional<P> {
    Optional::when(present, P::default)
}

impl<P> Optional<P> {
    /// Whether this build has the part. In a body it is a constant, and costs no logic.
    #[inline]
    pub fn is_present(&self) -> bool {
        self.sink.is_none()
    }

    /// The part, if it is present.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &P> {
        self.is_present().then_some(&*self.part).into_iter()
    }

    /// The part, if it is present.
    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut P> {
        self.is_present().then_some(&mut *self.part).into_iter()
    }
}

impl<P> Deref for Optional<P> {
    type Target = P;

    #[inline]
    fn deref(&self) -> &P {
        &self.part
    }
}

impl<P> DerefMut for Optional<P> {
    #[inline]
    fn deref_mut(&mut self) -> &mut P {
        self.sink.as_deref_mut().unwrap_or(&mut self.part)
    }
}

impl<P: Structure> Logic for Optional<P> {
    fn update(&mut self) {}

    fn connect(&mut self) {
        self.part.connect();
    }

    fn hdl(&self) -> Verilog {
        self.part.hdl()
    }
}

impl<P: Structure> Block for Optional<P> {
    fn connect_all(&mut self) {
        self.part.connect_all();
    }

    fn update_all(&mut self) {
        self.iter_mut().for_each(P::update_all);
    }

    fn has_changed(&self) -> bool {
        self.iter().any(P::has_changed)
    }

    fn accept(&self, name: &str, probe: &mut dyn Probe) {
        self.iter().for_each(|part| part.accept(name, probe));
    }
}

impl<P: Structure> Structure for Optional<P> {
    fn view(&self) -> View<'_> {
        if self.is_present() { self.part.view() } else { View::Absent(&*self.part) }
    }

    fn blank() -> Self {
        Self { part: Box::new(structure::blank()), sink: Some(Box::new(structure::blank())) }
    }

    fn present_value(&self) -> Option<VCDValue> {
        self.part.present_value()
    }

    fn set_clock(&mut self, level: Clock) {
        self.iter_mut().for_each(|part| part.set_clock(level));
    }

    #[inline(always)]
    fn hold(&mut self) {
        self.part.hold();
    }
}

impl<P: Part> Part for Optional<P> {
    #[inline]
    fn take_input(&mut self) -> bool {
        self.is_present() && self.part.take_input()
    }

    #[inline]
    fn give_output(&mut self) -> bool {
        self.is_present() && self.part.give_output()
    }

    #[inline]
    fn settle(&mut self) -> bool {
        self.is_present() && self.part.settle()
    }

    #[inline]
    fn edge(&mut self) -> EdgeEffect {
        if self.is_present() { self.part.edge() } else { EdgeEffect::default() }
    }
}
