//! Keeps the pins of every clock, to be replayed on another simulator.

use rnic_cc::hdl::Structure;
use rnic_cc_cosim::driver::pins::{AnyDevice, Device, Pins};
use std::cell::RefCell;
use std::rc::Rc;

/// The inputs before each edge, and the outputs after it.
pub type Clocks<I, O> = Vec<(I, O)>;

pub struct Recording<I, O>(Rc<RefCell<Clocks<I, O>>>);

struct Recorder<I, O> {
    device: AnyDevice<I, O>,
    recording: Recording<I, O>,
}

impl<I: Pins, O: Pins> Recording<I, O> {
    /// A device that behaves as `device` does, and the recording that it adds to.
    pub fn wrap(device: AnyDevice<I, O>) -> (AnyDevice<I, O>, Self) {
        let clocks = Rc::default();
        (Box::new(Recorder { device, recording: Self(Rc::clone(&clocks)) }), Self(clocks))
    }

    /// The clocks since the last call.
    pub fn take(&self) -> Clocks<I, O> {
        self.0.take()
    }
}

impl<I: Pins, O: Pins> Device for Recorder<I, O> {
    type Inputs = I;
    type Outputs = O;

    fn design(&self) -> Option<&dyn Structure> {
        self.device.design()
    }

    fn tick(&mut self, inputs: &I) -> &O {
        let outputs = self.device.tick(inputs);
        self.recording.0.borrow_mut().push((*inputs, *outputs));
        outputs
    }
}
