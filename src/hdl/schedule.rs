//! Runs the blocks' own `update` functions, but only where something has changed.
//!
//! RustHDL's `simulate` updates every block and signal on every pass, and a change crosses one
//! level of the hierarchy in a pass. With one clock for everything, an edge can go straight to
//! the registers, and a block that is at rest can be passed over whole.

use super::*;

/// What an edge did to a part.
#[derive(Clone, Copy, Default)]
pub struct Stir {
    /// An output changed.
    pub shows: bool,
    /// The next edge may change something, even with the same inputs.
    pub awake: bool,
}

impl std::ops::BitOr for Stir {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self { shows: self.shows | other.shows, awake: self.awake | other.awake }
    }
}

/// A field of a block. To clock a top, set its inputs' `next`, then call `settle` and `edge`.
pub trait Part {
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
    fn edge(&mut self) -> Stir {
        Stir::default()
    }
}

/// What a block knows of its own activity.
#[derive(Default)]
pub struct Schedule {
    pub has_run: bool,
    pub edges_left: u8,
}

impl Schedule {
    /// Edges that can change something after an update: a RAM reads on the second what it wrote on the first.
    pub const EDGES: u8 = 2;
    /// Only a combinational loop takes this many updates.
    pub const MOST_UPDATES: usize = 64;
}

/// Implements [`Part`] for a block with these fields and a `_schedule`.
macro_rules! scheduled {
    ($name:ident $(<$generic:ident>)? { $($field:ident),+ }) => {
        impl $(<$generic: Synth>)? $name $(<$generic>)? {
            fn evaluate(&mut self) -> bool {
                self._schedule = Schedule { has_run: true, edges_left: Schedule::EDGES };
                for _ in 0..Schedule::MOST_UPDATES {
                    self.update();
                    if !($(self.$field.settle())|+) {
                        return $(self.$field.give_output())|+;
                    }
                }
                panic!("{} has a combinational loop", stringify!($name));
            }
        }

        impl $(<$generic: Synth>)? Part for $name $(<$generic>)? {
            fn settle(&mut self) -> bool {
                ($(self.$field.take_input())|+ || !self._schedule.has_run) && self.evaluate()
            }

            fn edge(&mut self) -> Stir {
                if self._schedule.edges_left == 0 {
                    return Stir::default();
                }
                let stir = $(self.$field.edge())|+;
                self._schedule.edges_left = (self._schedule.edges_left - 1).max(stir.awake.into());
                let shows = stir.shows && self.evaluate();
                Stir { shows, awake: self._schedule.edges_left > 0 }
            }
        }
    };
}

pub(crate) use scheduled;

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
impl Part for usize {}

impl<T: Synth> Part for DFF<T> {
    #[inline]
    fn edge(&mut self) -> Stir {
        let shows = self.q.next != self.d.next;
        self.q.next = self.d.next;
        Stir { shows, awake: false }
    }
}

/// Gives a memory a whole clock pulse, with its inputs as they stand.
macro_rules! memory_edge {
    ($($input:ident),+) => {
        fn edge(&mut self) -> Stir {
            $(commit(&mut self.$input);)+
            self.clock.next = true.into();
            commit(&mut self.clock);
            self.update();
            self.clock.next = false.into();
            commit(&mut self.clock);
            Stir { shows: commit(&mut self.read_data), awake: false }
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
        fn edge(&mut self) -> Stir {
            self.iter_mut().fold(Stir::default(), |stir, part| stir | part.edge())
        }
    };
}

impl<P: Part> Part for Vec<P> {
    each!();
}

impl<P: Part, const N: usize> Part for [P; N] {
    each!();
}
