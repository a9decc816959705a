//! Holds the export against the Rust simulation.

pub mod interpreter;
pub mod machine;
pub mod power_up;
pub mod specimen;

use crate::recording::Clocks;
use crate::stimulus;
use anyhow::{Result, bail, ensure};
use rnic_cc::Build;
use rnic_cc::export::Top;
use rnic_cc_cosim::driver::pins::{Pin, Pins};

/// A run of the Rust simulation from power-up, as flat lists of words in the order of the pins.
pub struct Vectors {
    pub inputs: Vec<Pin>,
    pub outputs: Vec<Pin>,
    /// The inputs before each edge of `clk`, and the outputs after it.
    pub clocks: Vec<(Vec<u64>, Vec<u64>)>,
}

impl Vectors {
    /// At least `clocks` of seeded random traffic on a top.
    pub fn of_traffic(top: Top, build: Build, seed: u64, clocks: u64) -> Result<Self> {
        Ok(match top {
            Top::Event => Self::flatten(build, &stimulus::event(build, seed, clocks)?),
            Top::Inline => Self::flatten(build, &crate::inline::stimulus::recorded(build, seed, clocks)?),
            _ => Self::flatten(build, &stimulus::full(build, seed, clocks)?),
        })
    }

    pub fn flatten<I: Pins, O: Pins>(build: Build, clocks: &Clocks<I, O>) -> Self {
        fn words(pins: &impl Pins, build: Build) -> Vec<u64> {
            let mut words = vec![];
            pins.flatten(build, &mut words);
            words
        }
        let clocks = clocks.iter().map(|(inputs, outputs)| (words(inputs, build), words(outputs, build)));
        Self { inputs: I::list(build), outputs: O::list(build), clocks: clocks.collect() }
    }

    /// Requires another simulator's outputs to be the recorded ones. `None` is a word with an X or a Z.
    pub fn check(&self, outputs: impl IntoIterator<Item = Vec<Option<u64>>>) -> Result<()> {
        let outputs: Vec<_> = outputs.into_iter().collect();
        ensure!(outputs.len() == self.clocks.len(), "{} of {} clocks ran", outputs.len(), self.clocks.len());
        for (clock, (seen, (_, expected))) in outputs.iter().zip(&self.clocks).enumerate() {
            ensure!(
                seen.len() == expected.len(),
                "clock {clock} has {} of {} words",
                seen.len(),
                expected.len()
            );
            for (((pin, word), seen), expected) in words(&self.outputs).zip(seen).zip(expected) {
                if *seen != Some(*expected) {
                    let seen = seen.map_or("X".into(), |seen| format!("{seen:#x}"));
                    bail!(
                        "at clock {clock}, word {word} of {} is {seen}, but {expected:#x} in Rust",
                        pin.name
                    );
                }
            }
        }
        Ok(())
    }

    /// The outputs that kept one value throughout, and so were hardly compared.
    pub fn idle_outputs(&self) -> Vec<&str> {
        let is_idle = |index: usize| self.clocks.windows(2).all(|pair| pair[0].1[index] == pair[1].1[index]);
        let idle = words(&self.outputs).enumerate().filter(|(index, _)| is_idle(*index));
        idle.map(|(_, (pin, _))| pin.name.as_str()).collect()
    }
}

/// The pin of each word of a flat list, and which of the pin's words it is.
pub fn words(pins: &[Pin]) -> impl Iterator<Item = (&Pin, usize)> {
    pins.iter().flat_map(|pin| (0..pin.words).map(move |word| (pin, word)))
}
