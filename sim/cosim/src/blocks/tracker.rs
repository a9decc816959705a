//! Drives the reorder tracker.

use crate::driver::Level;
use crate::driver::blocks::{Clocked, TrackerInputs, TrackerOutputs};
use anyhow::{Context, Result};
use rnic_cc::hdl::U;
use rnic_cc::multipath::TrackerSizes;
use rnic_cc::multipath::ports::{Exit, Numbered, Slot};
pub use rnic_cc_model::blocks::tracker::*;

/// The model, or the hardware at a level. QPs are below `qps`, and a packet may be up to `window` - 1 ahead.
/// `qps` is a power of two, as is `window`, from 16 to 4,096. There are 1 to 65,536 slots.
pub fn tracker(level: Option<Level>, qps: usize, window: usize, slots: usize) -> Result<Box<dyn Tracker>> {
    let Some(level) = level else { return Ok(model(qps, window, slots)) };
    let device = level.tracker_device(TrackerSizes { qps, window, slots })?;
    let block = Clocked::start(device, TrackerInputs::default(), qps)?;
    Ok(Box::new(Driver { block, opened: vec![false; qps] }))
}

struct Driver {
    block: Clocked<TrackerInputs, TrackerOutputs>,
    /// The hardware's QPs start closed, and the model's at PSN 0.
    opened: Vec<bool>,
}

impl Driver {
    /// Clocks until the tracker is idle, and gives each slot back at once.
    fn finish(&mut self, released: &mut Vec<Release>) -> Result<Option<Placing>> {
        let mut placing = None;
        self.block.run(|inputs, &TrackerOutputs { placement, release, idle, .. }| {
            (inputs.open.valid, inputs.packet.valid) = (false, false);
            inputs.free = Slot::default();
            if placement.valid {
                placing = Some(placement.into());
            }
            if release.valid && release.exit != Exit::Passed {
                inputs.free = Slot { valid: true, slot: release.slot };
            }
            if release.valid && release.exit == Exit::Stored {
                released.push(Release { psn: release.psn.get() as u32, slot: release.slot.get() as u16 });
            }
            idle
        })?;
        Ok(placing)
    }

    fn numbered(&self, qp: u32, psn: u32) -> Result<Numbered> {
        Ok(Numbered { valid: true, qp: self.block.row(qp)?, psn: U::wrapping(psn.into()) })
    }
}

impl Tracker for Driver {
    fn open(&mut self, qp: u32, psn: u32) -> Result<()> {
        self.block.inputs.open = self.numbered(qp, psn)?;
        self.opened[qp as usize] = true;
        self.finish(&mut Vec::new()).map(drop)
    }

    fn arrive(&mut self, qp: u32, psn: u32, released: &mut Vec<Release>) -> Result<Placing> {
        let packet = self.numbered(qp, psn)?;
        if !self.opened[qp as usize] {
            self.open(qp, 0)?;
        }
        self.block.inputs.packet = packet;
        self.finish(released)?.context("the tracker gave no answer to a packet")
    }
}
