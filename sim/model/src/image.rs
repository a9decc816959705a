//! A compiled program, as the engine is loaded with it.

use crate::processor::Step;
use rnic_cc::isa::*;
use std::sync::Arc;

/// The first instruction of each handler.
pub type Entries = [Option<u8>; Handler::Timer as usize + 1];

/// What does not depend on the parameters.
#[derive(Debug, PartialEq)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub entries: Entries,
    /// What it needs of a build: 16 or 32.
    pub state_words: usize,
    /// For the model, by hop.
    pub steps: [Vec<Step>; 8],
}

/// A program with a value for each parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub code: Arc<Code>,
    pub constants: Vec<u64>,
}

impl Code {
    pub fn has(&self, handler: Handler) -> bool {
        self.entries[handler as usize].is_some()
    }

    /// The clocks that an event keeps its QP busy, on the handler's shortest path and on its longest. A thread
    /// takes one turn to read the event, and one for each instruction.
    pub fn service_clocks(&self, handler: Handler) -> Option<[u64; 2]> {
        Some(self.path_lengths(handler)?.map(|instructions| (THREADS * (instructions + 1)) as u64))
    }

    /// The instructions on the handler's shortest path and on its longest.
    pub fn path_lengths(&self, handler: Handler) -> Option<[usize; 2]> {
        let mut lengths = vec![[0; 2]; 2 * INSTRUCTIONS + 1];
        for (at, instruction) in self.instructions.iter().enumerate().rev() {
            let onward = if instruction.last { [0; 2] } else { lengths[at + 1] };
            let taken = lengths[at + 1 + instruction.destination.index()];
            let [least, most] = match instruction.opcode {
                Opcode::Jump => taken,
                opcode if opcode < Opcode::Below => onward,
                _ => [onward[0].min(taken[0]), onward[1].max(taken[1])],
            };
            lengths[at] = [least + 1, most + 1];
        }
        Some(lengths[usize::from(self.entries[handler as usize]?)])
    }
}

impl Image {
    /// Fails unless a build with this many words of state can run it.
    pub fn check_fit(&self, state_words: usize) -> anyhow::Result<()> {
        let needed = self.code.state_words;
        anyhow::ensure!(
            needed <= state_words,
            "the program needs a core with {needed} words of state, not {state_words}"
        );
        Ok(())
    }

    /// Each address of a program's 512 that it uses, with its word. The entries come last.
    pub fn words(&self) -> Vec<(usize, u64)> {
        let instructions = self.code.instructions.iter().map(|instruction| instruction.word());
        let entries = self.code.entries.map(|entry| entry.map_or(0, |entry| PRESENT | u64::from(entry)));
        let constants = (FIRST_CONSTANT..).zip(self.constants.iter().copied());
        instructions.enumerate().chain(constants).chain((FIRST_ENTRY..).zip(entries)).collect()
    }
}
