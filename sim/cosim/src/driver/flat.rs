//! Makes a device of a simulator that knows the pins only as flat lists of words.

use super::pins::{AnyDevice, Device, Pin, Pins};
use rnic_cc::Build;

pub trait FlatDevice {
    /// One clock. The outputs are those after the edge.
    fn tick(&mut self, inputs: &[u64]) -> &[u64];
}

/// The length of the flat list of these pins.
pub fn word_count(pins: &[Pin]) -> usize {
    pins.iter().map(|pin| pin.words).sum()
}

/// `flat` has to be built for the pins of `I` and `O` at this build.
pub fn device<I: Pins, O: Pins>(flat: impl FlatDevice + 'static, build: Build) -> AnyDevice<I, O> {
    Box::new(Typed { flat, build, words: Vec::new(), pins: (I::default(), O::default()) })
}

struct Typed<F, I, O> {
    flat: F,
    build: Build,
    words: Vec<u64>,
    /// Those of the last clock.
    pins: (I, O),
}

impl<F: FlatDevice, I: Pins, O: Pins> Device for Typed<F, I, O> {
    type Inputs = I;
    type Outputs = O;

    fn tick(&mut self, inputs: &I) -> &O {
        if self.words.is_empty() || *inputs != self.pins.0 {
            self.pins.0 = *inputs;
            self.words.clear();
            inputs.flatten(self.build, &mut self.words);
        }
        self.pins.1 = O::unflatten(self.build, &mut self.flat.tick(&self.words).iter().copied());
        &self.pins.1
    }
}
