//! A source of frames for the receive tap, and a sink that checks the protocol of the CNP port.

use super::{Seen, World};
use anyhow::{Result, ensure};
use rnic_cc::ports::TapControl;
use rnic_cc_cosim::driver::pins::{FullInputs, FullOutputs, MAX_LANES};
use std::collections::VecDeque;

/// A frame, and whether the MAC found an error in it.
pub type Arrival = (Vec<u8>, bool);

#[derive(Default)]
pub struct Source {
    pub frames: VecDeque<Arrival>,
    offset: usize,
}

impl Source {
    /// Drives one clock, and gives the frame that ends on it.
    pub fn drive(&mut self, world: &mut World, inputs: &mut FullInputs) -> Option<Arrival> {
        let beat_bytes = world.build.width() / 8;
        let noise = world.junk::<2>();
        inputs.s_axis_rx = TapControl { tvalid: false, tlast: noise.get_bit(0), tuser: noise.get_bit(1) };
        let Some((frame, mac_error)) = self.frames.front().filter(|_| !world.stalls()) else {
            inputs.s_axis_rx_tdata.0 = [world.junk(); MAX_LANES];
            inputs.s_axis_rx_tkeep.0 = [world.junk(); MAX_LANES];
            return None;
        };
        let end = frame.len().min(self.offset + beat_bytes);
        let beat = &frame[self.offset..end];
        inputs.put_beat(beat);
        for (lane, word) in inputs.s_axis_rx_tdata.0.iter_mut().enumerate() {
            *word = *word | (world.junk::<64>() << (8 * beat.len().saturating_sub(8 * lane) as u64));
        }
        let tlast = end == frame.len();
        inputs.s_axis_rx =
            TapControl { tvalid: true, tlast, tuser: if tlast { *mac_error } else { noise.any() } };
        self.offset = if tlast { 0 } else { end };
        if tlast { self.frames.pop_front() } else { None }
    }
}

#[derive(Default)]
pub struct Sink {
    /// The frame so far, and when its first beat was taken.
    frame: Option<Seen<Vec<u8>>>,
    held: Option<(Vec<u8>, bool)>,
}

impl Sink {
    /// Sees the pins as an edge does, and gives the frame that ends on it.
    pub fn sample(
        &mut self,
        world: &World,
        ready: bool,
        outputs: &FullOutputs,
    ) -> Result<Option<Seen<Vec<u8>>>> {
        let control = outputs.m_axis_cnp;
        let beat = control.tvalid.then(|| (outputs.beat().collect::<Vec<_>>(), control.tlast));
        ensure!(self.held.is_none() || self.held == beat, "a beat changed before it was taken");
        ensure!(beat.is_some() || self.frame.is_none(), "the CNP port went idle inside a frame");
        self.held = beat.clone().filter(|_| !ready);
        let Some((bytes, last)) = beat.filter(|_| ready) else { return Ok(None) };
        let mut packed = FullInputs::default();
        packed.put_beat(&bytes);
        let full = bytes.len() == world.build.width() / 8;
        ensure!(
            packed.s_axis_rx_tkeep == outputs.m_axis_cnp_tkeep && (full || last && !bytes.is_empty()),
            "tkeep has a gap: {:?}",
            outputs.m_axis_cnp_tkeep
        );
        self.frame.get_or_insert_with(|| world.seen(Vec::new())).what.extend(bytes);
        Ok(self.frame.take_if(|_| last))
    }
}
