//! The flags that choose the blocks beside the core, for `export` and `synth`.

use anyhow::{Result, ensure};
use rnic_cc::multipath::{Standalone, TrackerSizes};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum BlockName {
    /// The receiver's throughput and number of flows
    Meter,
    /// The sender's choice of paths
    Selector,
    /// Puts the receiver's packets back in order
    Tracker,
}

#[derive(clap::Args)]
pub struct BlockSizes {
    /// Destinations that the selector knows: a power of two from 2 to 2048 [default: 1024]
    #[arg(long, value_name = "N")]
    destinations: Option<usize>,
    /// PSNs in the tracker's window for each QP: a power of two from 16 to 4096 [default: 64]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    /// Buffer slots that the tracker hands out: 1 to 65536 [default: 1024]
    #[arg(long, value_name = "N")]
    slots: Option<usize>,
}

impl BlockSizes {
    /// Each of the named blocks once, in a fixed order.
    pub fn blocks(&self, names: &[BlockName], qps: usize) -> Result<Vec<Standalone>> {
        let (destinations, window, slots) =
            (self.destinations.unwrap_or(1_024), self.window.unwrap_or(64), self.slots.unwrap_or(1_024));
        let mut blocks = vec![];
        for (name, block, flags) in [
            (BlockName::Meter, Standalone::Meter { qps }, &[][..]),
            (
                BlockName::Selector,
                Standalone::Selector { qps, destinations },
                &[("destinations", self.destinations)],
            ),
            (
                BlockName::Tracker,
                Standalone::Tracker(TrackerSizes { qps, window, slots }),
                &[("window", self.window), ("slots", self.slots)],
            ),
        ] {
            let chosen = names.contains(&name);
            for (flag, value) in flags {
                ensure!(chosen || value.is_none(), "--{flag} needs --block {}", block.name());
            }
            if chosen {
                blocks.push(block.checked()?);
            }
        }
        Ok(blocks)
    }
}
