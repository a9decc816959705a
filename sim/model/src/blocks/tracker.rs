//! The receiver's reorder tracker: a window of PSNs for each QP, over one pool of buffer slots.

use anyhow::Result;
use rnic_cc::multipath::ports::{self, Placement};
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

/// QPs are below `qps`, and a packet may be up to `window` - 1 ahead.
pub fn model(qps: usize, window: usize, slots: usize) -> Box<dyn Tracker> {
    Box::new(Model { window, rows: vec![Row::default(); qps], unused: 0..slots, freed: VecDeque::new() })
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
