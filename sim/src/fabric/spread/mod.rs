//! Flows whose packets may take different paths. Each packet is acknowledged by itself, and the receiver's
//! tracker puts them in order.

mod clock;
mod flights;
mod order;
mod receiver;
mod routing;
mod sender;
mod tags;

use crate::blocks::meter::{Meter, meter};
use crate::blocks::selector::{Selector, selector};
use crate::blocks::tracker::{Tracker, tracker};
use crate::driver::Level;
use crate::scenario::{Policy, Scenario};
use anyhow::Result;
pub use order::Reordering;
pub use receiver::Verdicts;
pub use routing::Router;
pub use sender::Spread;
pub use tags::Tags;

/// A UDP source port has room for this many, with eight paths each.
const MOST_DESTINATIONS: usize = 2_048;

/// What a host has beside its core.
pub struct Blocks {
    tracker: Box<dyn Tracker>,
    /// Packets in the reorder buffer.
    held: u64,
    meter: Option<Box<dyn Meter>>,
    selector: Option<Box<dyn Selector>>,
}

impl Blocks {
    pub fn new(scenario: &Scenario, level: Option<Level>, qps: usize) -> Result<Self> {
        let spreading = &scenario.spreading;
        let meter = || meter(level, qps, spreading.meter_shift);
        let selector = || selector(level, qps, destinations(scenario), spreading.rules);
        Ok(Self {
            tracker: tracker(level, qps, spreading.window_packets as usize, spreading.slots)?,
            held: 0,
            meter: scenario.programs.any_metered().then(meter).transpose()?,
            selector: (spreading.policy == Policy::Selected).then(selector).transpose()?,
        })
    }
}

/// The rows of history in a selector.
fn destinations(scenario: &Scenario) -> usize {
    scenario.network.is_switch.len().next_power_of_two().min(MOST_DESTINATIONS)
}
