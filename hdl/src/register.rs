//! The register.

use crate::*;
use rust_hdl_core::prelude::Probe;

/// A register. It keeps its value on every clock on which its block does not assign `d.next`.
///
/// It has no reset of its own: the block assigns the reset value like any other.
#[derive(Clone, Debug, Default)]
pub struct DFF<T: Synth> {
    /// The value after the next rising edge.
    pub d: Signal<In, T>,
    /// The present value.
    pub q: Signal<Out, T>,
    /// Follows the clock of the block that holds it.
    pub clock: Signal<In, Clock>,
}

/// By which the export and the waveforms know a register.
pub(crate) static REGISTER: About =
    About { name: "DFF", file: file!(), doc: "", fields: &[("d", ""), ("q", ""), ("clock", "")] };

impl<T: Synth> Logic for DFF<T> {
    fn update(&mut self) {
        if self.clock.pos_edge() {
            self.q.next = self.d.val();
        }
    }
}

impl<T: Synth> Block for DFF<T> {
    fn connect_all(&mut self) {
        self.visit_fields(&mut structure::connect_all);
    }

    fn update_all(&mut self) {
        structure::update_all(self, None);
    }

    fn has_changed(&self) -> bool {
        self.d.changed || self.q.changed || self.clock.changed
    }

    fn accept(&self, name: &str, probe: &mut dyn Probe) {
        structure::accept(self, name, probe);
    }
}

impl<T: Synth> Structure for DFF<T> {
    fn view(&self) -> View<'_> {
        View::block(&REGISTER, &[&self.d, &self.q, &self.clock])
    }

    fn blank() -> Self {
        Self::default()
    }

    fn visit_fields(&mut self, visit: &mut dyn FnMut(&mut dyn Structure)) {
        structure::visit_each(&mut [&mut self.d, &mut self.q, &mut self.clock], visit);
    }

    fn set_clock(&mut self, level: Clock) {
        self.clock.next = level;
    }

    #[inline(always)]
    fn hold(&mut self) {
        self.d.next = self.q.next;
    }
}
