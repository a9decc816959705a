//! The sizes that a block is built with.

use super::{Meter, Selector, Tracker};
use crate::Build;
use crate::hdl::verilog::netlist::Netlist;
use crate::hdl::verilog::{netlist, print};
use std::fmt;

/// One of the blocks, with its sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standalone {
    Meter { qps: usize },
    Selector { qps: usize, destinations: usize },
    SpreadingSelector { qps: usize, destinations: usize },
    Tracker(TrackerSizes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrackerSizes {
    pub qps: usize,
    /// A packet may be this far ahead, less one.
    pub window: usize,
    pub slots: usize,
}

/// Sizes that no block can be built with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SizeError(String);

impl Standalone {
    /// A UDP source port has 14 bits to vary, and the path takes 3.
    pub const MOST_DESTINATIONS: usize = 2_048;

    pub fn name(self) -> &'static str {
        match self {
            Self::Meter { .. } => "meter",
            Self::Selector { .. } | Self::SpreadingSelector { .. } => "selector",
            Self::Tracker(_) => "tracker",
        }
    }

    /// The block, if it can be built.
    pub fn checked(self) -> Result<Self, SizeError> {
        let refuse = |cause: String| Err(SizeError(format!("cannot build a {} {cause}", self.name())));
        let power = |what: &str, count: usize, least: usize, most: usize| {
            if count.is_power_of_two() && (least..=most).contains(&count) {
                return Ok(self);
            }
            refuse(format!("for {count} {what}: the count must be a power of two from {least} to {most}"))
        };
        let (Self::Meter { qps }
        | Self::Selector { qps, .. }
        | Self::SpreadingSelector { qps, .. }
        | Self::Tracker(TrackerSizes { qps, .. })) = self;
        power("QPs", qps, Build::LEAST_QPS, Build::MOST_QPS)?;
        match self {
            Self::Meter { .. } => Ok(self),
            Self::Selector { destinations, .. } | Self::SpreadingSelector { destinations, .. } => {
                power("destinations", destinations, 2, Self::MOST_DESTINATIONS)
            }
            Self::Tracker(TrackerSizes { window, slots, .. }) => {
                let (most_slots, most_places) = (TrackerSizes::MOST_SLOTS, TrackerSizes::MOST_PLACES);
                power("PSNs in a window", window, TrackerSizes::LEAST_WINDOW, TrackerSizes::MOST_WINDOW)?;
                if !(1..=most_slots).contains(&slots) {
                    refuse(format!("for {slots} slots: the count must be from 1 to {most_slots}"))
                } else if qps * window > most_places {
                    refuse(format!(
                        "for {qps} QPs with a window of {window}: their product is over {most_places}"
                    ))
                } else {
                    Ok(self)
                }
            }
        }
    }

    /// # Panics
    /// If [`Self::checked`] refuses the sizes.
    pub fn netlist(self) -> Netlist {
        let netlist = match self.checked().unwrap_or_else(|error| panic!("{error}")) {
            Self::Meter { qps } => netlist(&Meter::new(qps)),
            Self::Selector { qps, destinations } => netlist(&Selector::new(qps, destinations)),
            Self::SpreadingSelector { qps, destinations } => netlist(&Selector::spreading(qps, destinations)),
            Self::Tracker(sizes) => netlist(&Tracker::new(sizes)),
        };
        netlist.unwrap_or_else(|error| panic!("{error}"))
    }

    /// The top module is `name`, and the names of the others start with it.
    pub fn verilog(self, name: &str) -> String {
        print(&self.netlist(), name)
    }
}

impl fmt::Display for Standalone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Meter { qps } => write!(f, "meter, {qps} QPs"),
            Self::Selector { qps, destinations } | Self::SpreadingSelector { qps, destinations } => {
                write!(f, "path selector, {qps} QPs, {destinations} destinations")
            }
            Self::Tracker(TrackerSizes { qps, window, slots }) => {
                write!(f, "reorder tracker, {qps} QPs, a window of {window}, {slots} slots")
            }
        }
    }
}

impl TrackerSizes {
    pub const LEAST_WINDOW: usize = 16;
    pub const MOST_WINDOW: usize = 4_096;
    pub const MOST_SLOTS: usize = 1 << 16;
    /// In all windows together. An address has 24 bits.
    pub const MOST_PLACES: usize = 1 << 24;

    pub(super) fn window_bits(self) -> usize {
        bits(self.window)
    }

    pub(super) fn slot_bits(self) -> usize {
        bits(self.slots).max(1)
    }

    pub(super) fn slot_mask(self) -> usize {
        (1 << self.slot_bits()) - 1
    }
}

/// The bits that tell `count` things apart.
pub(super) fn bits(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}

/// For the shared blocks that take their depth from a build.
pub(super) fn rows(count: usize) -> Build {
    Build::default().with_rows(count)
}

impl fmt::Display for SizeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SizeError {}
