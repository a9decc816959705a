//! The receiver's reorder tracker: a window of PSNs for each QP, over one pool of buffer slots.

use crate::driver::Level;
use crate::driver::blocks::{Clocked, TrackerInputs, TrackerOutputs};
use anyhow::{Context, Result};
use rnic_cc::hdl::U;
use rnic_cc::multipath::TrackerSizes;
use rnic_cc::multipath::ports::{self, Exit, Numbered, Placement, Slot};
use std::collections::VecDeque;

/// A PSN has 24 bits. The half of them behind the one that is expected are duplicates.
pub const PSNS: u32 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placing {
    /// It is the next in order, and needs no slot.
    Passed,
    Stored {
        slot: u16,
    },
    Duplicate,
    /// It is past the window, or no slot is free.
    Overflow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub psn: u32,
    pub slot: u16,
}

pub trait Tracker {
    /// The QP expects `psn` next. What it had stored is given up.
    fn open(&mut self, qp: u32, psn: u32) -> Result<()>;

    /// Appends the stored packets that can now follow, in order. Their slots are free again.
    fn arrive(&mut self, qp: u32, psn: u32, released: &mut Vec<Release>) -> Result<Placing>;
}

/// The model, or the hardware at a level. QPs are below `qps`, and a packet may be up to `window` - 1 ahead.
/// `qps` is a power of two, as is `window`, from 16 to 4,096. There are 1 to 65,536 slots.
pub fn tracker(level: Option<Level>, qps: usize, window: usize, slots: usize) -> Result<Box<dyn Tracker>> {
    let Some(level) = level else {
        let rows = vec![Row::default(); qps];
        return Ok(Box::new(Model { window, rows, unused: 0..slots, freed: VecDeque::new() }));
    };
    let device = level.tracker_device(TrackerSizes { qps, window, slots })?;
    let block = Clocked::start(device, TrackerInputs::default(), qps)?;
    Ok(Box::new(Driver { block, opened: vec![false; qps] }))
}

impl From<Placement> for Placing {
    fn from(placement: Placement) -> Self {
        match placement.placing {
            ports::Placing::Passed => Self::Passed,
            ports::Placing::Stored => Self::Stored { slot: placement.slot.get() as u16 },
            ports::Placing::Duplicate => Self::Duplicate,
            ports::Placing::Overflow => Self::Overflow,
        }
    }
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

#[derive(Clone, Default)]
struct Row {
    expected: u32,
    /// From `expected` on.
    slots: VecDeque<Option<u16>>,
}

struct Model {
    window: usize,
    rows: Vec<Row>,
    unused: std::ops::Range<usize>,
    freed: VecDeque<u16>,
}

impl Tracker for Model {
    fn open(&mut self, qp: u32, psn: u32) -> Result<()> {
        let row = &mut self.rows[qp as usize];
        self.freed.extend(row.slots.drain(..).flatten());
        row.expected = psn;
        Ok(())
    }

    fn arrive(&mut self, qp: u32, psn: u32, released: &mut Vec<Release>) -> Result<Placing> {
        let row = &mut self.rows[qp as usize];
        let ahead = (psn.wrapping_sub(row.expected) % PSNS) as usize;
        if ahead >= PSNS as usize / 2 || row.slots.get(ahead).is_some_and(Option::is_some) {
            return Ok(Placing::Duplicate);
        }
        if ahead == 0 {
            loop {
                row.slots.pop_front();
                row.expected = (row.expected + 1) % PSNS;
                let Some(&Some(slot)) = row.slots.front() else { return Ok(Placing::Passed) };
                released.push(Release { psn: row.expected, slot });
                self.freed.push_back(slot);
            }
        }
        let take = || self.unused.next().map(|slot| slot as u16).or_else(|| self.freed.pop_front());
        let Some(slot) = (ahead < self.window).then(take).flatten() else { return Ok(Placing::Overflow) };
        row.slots.resize(row.slots.len().max(ahead + 1), None);
        row.slots[ahead] = Some(slot);
        Ok(Placing::Stored { slot })
    }
}
