//! What a design is made of, for whatever walks it: the export, waveforms and RustHDL's own simulator.

use rust_hdl_core::prelude::{Atom, Block, Clock, Constant, Direction, Probe, Signal, Synth, VCDValue};

/// What a block's declaration says of it.
#[derive(Debug)]
pub struct About {
    /// The name of its type.
    pub name: &'static str,
    /// The source file that declares it.
    pub file: &'static str,
    /// Its doc comment.
    pub doc: &'static str,
    /// The name and doc comment of each signal, register and child.
    pub fields: &'static [(&'static str, &'static str)],
}

/// One level of a design.
pub enum View<'a> {
    /// A port, a local or a constant.
    Signal(&'a dyn Atom),
    /// A block, a register or a memory, and its fields in the order of [`About::fields`].
    Block(&'static About, Vec<&'a dyn Structure>),
    /// The elements of a vector or an array.
    List(Vec<&'a dyn Structure>),
    /// The stand-in for an [`Optional`](crate::Optional) part that this build leaves out.
    Absent(&'a dyn Structure),
}

impl<'a> View<'a> {
    #[doc(hidden)]
    pub fn block(about: &'static About, fields: &[&'a dyn Structure]) -> Self {
        Self::Block(about, fields.to_vec())
    }
}

/// Anything that can be a field of a block. [`logic_block!`](crate::logic_block) implements it.
pub trait Structure: Block {
    /// What it is, and what it holds.
    fn view(&self) -> View<'_>;

    /// One that is never run, whose outputs are zero and whose vectors are empty.
    fn blank() -> Self
    where
        Self: Sized;

    /// For a signal: the value that was last assigned to it.
    fn present_value(&self) -> Option<VCDValue> {
        None
    }

    /// For a block: calls `visit` with each field.
    fn visit_fields(&mut self, _visit: &mut dyn FnMut(&mut dyn Structure)) {}

    /// For a block: drives its clock.
    fn set_clock(&mut self, _level: Clock) {}

    /// For a register: keeps its value, unless the body that follows assigns another.
    #[inline(always)]
    fn hold(&mut self)
    where
        Self: Sized,
    {
    }

    /// For a block: calls [`hold`](Self::hold) on each field.
    fn hold_fields(&mut self)
    where
        Self: Sized,
    {
    }
}

impl<D: Direction, T: Synth> Structure for Signal<D, T> {
    fn view(&self) -> View<'_> {
        View::Signal(self)
    }

    fn blank() -> Self {
        Self::default()
    }

    fn present_value(&self) -> Option<VCDValue> {
        Some(self.next.vcd())
    }
}

impl<T: Synth> Structure for Constant<T> {
    fn view(&self) -> View<'_> {
        View::Signal(self)
    }

    fn blank() -> Self {
        Self::new(T::default())
    }
}

macro_rules! list {
    ($blank:expr) => {
        fn view(&self) -> View<'_> {
            View::List(self.iter().map(|element| element as &dyn Structure).collect())
        }

        fn blank() -> Self {
            $blank
        }

        fn set_clock(&mut self, level: Clock) {
            self.iter_mut().for_each(|element| element.set_clock(level));
        }

        #[inline(always)]
        fn hold(&mut self) {
            for element in self {
                element.hold();
            }
        }
    };
}

impl<P: Structure> Structure for Vec<P> {
    list!(vec![]);
}

impl<P: Structure, const N: usize> Structure for [P; N] {
    list!(std::array::from_fn(|_| P::blank()));
}

// The derived methods only call what follows, which is compiled once for all blocks.

/// [`Structure::blank`], out of line.
#[inline(never)]
pub fn blank<P: Structure>() -> P {
    P::blank()
}

/// [`Default::default`], out of line.
#[inline(never)]
pub fn default<P: Default>() -> P {
    P::default()
}

/// [`Structure::visit_fields`].
pub fn visit_each(fields: &mut [&mut dyn Structure], visit: &mut dyn FnMut(&mut dyn Structure)) {
    fields.iter_mut().for_each(|field| visit(*field));
}

/// Claims every signal: it is the export that finds the undriven ones.
pub fn connect_all(field: &mut dyn Structure) {
    field.connect();
    field.connect_all();
}

/// [`Block::update_all`], which also hands `clock` on to the fields.
pub fn update_all(block: &mut dyn Structure, clock: Option<Clock>) {
    block.update();
    block.visit_fields(&mut |field| {
        if let Some(level) = clock {
            field.set_clock(level);
        }
        field.update_all();
    });
}

/// [`Block::has_changed`].
pub fn has_changed(block: &dyn Structure) -> bool {
    matches!(block.view(), View::Block(_, fields) if fields.iter().any(|field| field.has_changed()))
}

/// [`Block::accept`].
pub fn accept(block: &dyn Structure, name: &str, probe: &mut dyn Probe) {
    probe.visit_start_scope(name, block);
    if let View::Block(about, fields) = block.view() {
        for ((name, _), field) in about.fields.iter().zip(fields) {
            field.accept(name, probe);
        }
    }
    probe.visit_end_scope(name, block);
}
