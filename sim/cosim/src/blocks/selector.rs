//! Drives the path selector.

use crate::driver::Level;
use crate::driver::blocks::{Clocked, SelectorInputs, SelectorOutputs};
use anyhow::{Result, ensure};
pub use rnic_cc_model::blocks::selector::*;

/// The model, or the hardware at a level. QPs are below `qps`, and destinations below `destinations`.
pub fn selector(
    level: Option<Level>,
    qps: usize,
    destinations: usize,
    rules: Rules,
) -> Result<Box<dyn Selector>> {
    level.map_or_else(
        || Ok(model(qps, destinations, rules)),
        |level| driver(level, qps, destinations, rules, false),
    )
}

/// The hardware of [`spreading_model`].
pub fn spreading(level: Level, qps: usize, destinations: usize, rules: Rules) -> Result<Box<dyn Selector>> {
    driver(level, qps, destinations, rules, true)
}

fn driver(
    level: Level,
    qps: usize,
    destinations: usize,
    rules: Rules,
    spreads: bool,
) -> Result<Box<dyn Selector>> {
    let inputs = SelectorInputs { cfg: rules.on_pins()?, ..SelectorInputs::default() };
    let block = Clocked::start(level.selector_device_with(qps, destinations, spreads)?, inputs, qps)?;
    Ok(Box::new(Driver { block, destinations }))
}

struct Driver {
    block: Clocked<SelectorInputs, SelectorOutputs>,
    destinations: usize,
}

impl Selector for Driver {
    fn ask(&mut self, qp: u32, news: News, salt: u8) -> Result<Choice> {
        let request = news.on_pins(self.block.row(qp)?, salt)?;
        let (destination, count) = (request.destination.index(), self.destinations);
        ensure!(destination < count, "destination {destination} is not among the selector's {count}");
        self.block.inputs.request = request;
        let outputs = self.block.run(|inputs, outputs| {
            inputs.request.valid = false;
            outputs.choice.valid
        })?;
        Ok(outputs.choice.into())
    }
}
