//! Runs the blocks' own `update` functions, but only where something has changed.
//!
//! RustHDL's `simulate` updates every block and signal on every pass, and a change crosses one
//! level of the hierarchy in a pass. With one clock for everything, an edge can go straight to
//! the registers, and a block that is at rest can be passed over whole.

use crate::*;

/// What an edge did to a part.
#[derive(Clone, Copy, Default)]
pub struct EdgeEffect {
    /// An output changed.
    pub output_changed: bool,
    /// The next edge may change something, even with the same inputs.
    pub active: bool,
}

impl std::ops::BitOr for EdgeEffect {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self {
            output_changed: self.output_changed | other.output_changed,
            active: self.active | other.active,
        }
    }
}

/// What the scheduler can run: a block that [`logic_block!`] declared, or a field of one.
pub trait Part {
    /// One clock of a top whose inputs' `next` have been set. Its outputs then show what follows the edge.
    ///
    /// # Panics
    /// If the design has a combinational loop that does not settle.
    fn tick(&mut self)
    where
        Self: Structure + Sized,
    {
        self.settle();
        self.edge();
        sample::ticked(self);
    }

    /// For an input port: takes its new value, and says whether it changed.
    #[inline]
    fn take_input(&mut self) -> bool {
        false
    }

    /// For an output port: says whether it changed since the last call.
    #[inline]
    fn give_output(&mut self) -> bool {
        false
    }

    /// Follows new inputs, and says whether an output changed.
    #[inline]
    fn settle(&mut self) -> bool {
        false
    }

    /// A rising edge, and all that follows from it inside the part.
    #[inline]
    fn edge(&mut self) -> EdgeEffect {
        EdgeEffect::default()
    }
}

/// What a block knows of its own activity.
#[derive(Default)]
pub struct Schedule {
    has_run: bool,
    edges_left: u8,
}

/// For the code that `#[derive(LogicBlock)]` writes.
#[doc(hidden)]
impl Schedule {
    /// Edges that can change something after an update: a RAM reads on the second what it wrote on the first.
    const EDGES: u8 = 2;
    /// Only a combinational loop takes this many updates.
    const MAX_UPDATES: usize = 64;

    #[inline]
    pub fn wake(&mut self) {
        *self = Self { has_run: true, edges_left: Self::EDGES };
    }

    #[inline]
    pub fn is_new(&self) -> bool {
        !self.has_run
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.edges_left == 0
    }

    #[inline]
    pub fn count_edge(&mut self, inside: EdgeEffect) {
        self.edges_left = (self.edges_left - 1).max(inside.active.into());
    }

    #[inline]
    pub fn count_update(updates: &mut usize, block: &str) {
        *updates += 1;
        assert!(*updates < Self::MAX_UPDATES, "{block} has a combinational loop");
    }
}

#[inline]
fn commit(signal: &mut impl Block) -> bool {
    signal.update_all();
    signal.has_changed()
}

impl<T: Synth> Part for Signal<In, T> {
    #[inline]
    fn take_input(&mut self) -> bool {
        commit(self)
    }
}

impl<T: Synth> Part for Signal<Out, T> {
    #[inline]
    fn give_output(&mut self) -> bool {
        commit(self)
    }
}

impl<T: Synth> Part for Signal<Local, T> {}
impl<T: Synth> Part for Constant<T> {}

impl<T: Synth> Part for DFF<T> {
    #[inline]
    fn edge(&mut self) -> EdgeEffect {
        let output_changed = self.q.next != self.d.next;
        self.q.next = self.d.next;
        EdgeEffect { output_changed, active: false }
    }
}

/// Gives a memory a whole clock pulse, with its inputs as they stand.
macro_rules! memory_edge {
    ($($input:ident),+) => {
        fn edge(&mut self) -> EdgeEffect {
            $(commit(&mut self.$input);)+
            self.clock.next = true.into();
            commit(&mut self.clock);
            self.update();
            self.clock.next = false.into();
            commit(&mut self.clock);
            EdgeEffect { output_changed: commit(&mut self.read_data), active: false }
        }
    };
}

impl<T: Synth> Part for Ram<T> {
    memory_edge!(write_enable, write_address, write_data, read_enable, read_address);
}

impl<T: Flat> Part for Rom<T> {
    memory_edge!(read_address);
}

impl<T: Synth> Part for LutRam<T> {
    memory_edge!(write_enable, write_address, write_data);

    fn settle(&mut self) -> bool {
        commit(&mut self.read_address) && {
            self.update();
            commit(&mut self.read_data)
        }
    }
}

macro_rules! each {
    () => {
        #[inline]
        fn take_input(&mut self) -> bool {
            self.iter_mut().fold(false, |any, part| any | part.take_input())
        }

        #[inline]
        fn give_output(&mut self) -> bool {
            self.iter_mut().fold(false, |any, part| any | part.give_output())
        }

        #[inline]
        fn settle(&mut self) -> bool {
            self.iter_mut().fold(false, |any, part| any | part.settle())
        }

        #[inline]
        fn edge(&mut self) -> EdgeEffect {
            self.iter_mut().fold(EdgeEffect::default(), |effect, part| effect | part.edge())
        }
    };
}

impl<P: Part> Part for Vec<P> {
    each!();
}

impl<P: Part, const N: usize> Part for [P; N] {
    each!();
}
