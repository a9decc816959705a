//! Instructions, constants and temporaries as the compiler hands them out.

use super::constant::Constant;
use super::syntax::{Checked, fault};
use rnic_cc::isa::{CONSTANT, CONSTANTS, INSTRUCTIONS, Instruction, OUTPUT, Opcode, TEMPORARIES, TEMPORARY};

const SPACE: u8 = 0xC0;

/// The branches that wait for their target.
#[derive(Default)]
pub struct Label(Vec<usize>);

#[derive(Debug, Default)]
pub struct Assembly {
    pub code: Vec<Instruction>,
    /// Of each instruction.
    pub lines: Vec<usize>,
    /// Each with the line that first needs it.
    pub constants: Vec<(Constant, usize)>,
    pub line: usize,
    /// Temporaries in use. Lowering it frees the latest.
    pub temporaries: u8,
    /// Where the last instruction wrote, if the next can only come after it.
    previous: Option<u8>,
    /// Branches that have reached the next instruction.
    arriving: Vec<usize>,
}

impl Label {
    pub fn join(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl Assembly {
    pub fn constant(&mut self, constant: Constant) -> Checked<u8> {
        let known = self.constants.iter().position(|(own, _)| *own == constant);
        let index = known.unwrap_or_else(|| {
            self.constants.push((constant, self.line));
            self.constants.len() - 1
        });
        if index >= CONSTANTS {
            return fault(self.line, format_args!("a program has at most {CONSTANTS} different constants"));
        }
        Ok(CONSTANT | index as u8)
    }

    pub fn temporary(&mut self) -> Checked<u8> {
        if usize::from(self.temporaries) == TEMPORARIES {
            return fault(
                self.line,
                format_args!("at most {TEMPORARIES} `let`s and partial results are in use at once"),
            );
        }
        self.temporaries += 1;
        Ok(TEMPORARY | (self.temporaries - 1))
    }

    pub fn emit(&mut self, opcode: Opcode, destination: u8, mut first: u8, second: u8) -> Checked<()> {
        let forwarded = [Some(first), Some(second)].contains(&self.previous);
        if first & SPACE == second & SPACE && first != second && !forwarded {
            let copy = self.temporary()?;
            self.copy(copy, first)?;
            self.temporaries -= 1;
            first = copy;
        }
        if self.code.len() == INSTRUCTIONS {
            return fault(self.line, format_args!("a program has at most {INSTRUCTIONS} instructions"));
        }
        let [destination_bits, first_bits, second_bits] =
            [destination, first, second].map(|place| u64::from(place).into());
        self.code.push(Instruction {
            second: second_bits,
            first: first_bits,
            destination: destination_bits,
            opcode,
            last: false,
            second_has_port: self.previous == Some(first),
        });
        self.lines.push(self.line);
        self.previous = (opcode < Opcode::Below && destination & OUTPUT == 0).then_some(destination);
        self.arriving.clear();
        Ok(())
    }

    pub fn copy(&mut self, destination: u8, source: u8) -> Checked<()> {
        self.emit(Opcode::And, destination, source, source)
    }

    pub fn branch(&mut self, opcode: Opcode, first: u8, second: u8) -> Checked<Label> {
        self.emit(opcode, 0, first, second)?;
        Ok(Label(vec![self.code.len() - 1]))
    }

    /// Makes the next instruction the label's target.
    pub fn place(&mut self, Label(branches): Label) {
        for branch in branches {
            self.code[branch].destination = ((self.code.len() - branch - 1) as u64).into();
            self.arriving.push(branch);
            self.previous = None;
        }
    }

    /// Ends the handler that begins at `entry`. A branch to its end skips past the last instruction there can be.
    pub fn finish(&mut self, entry: usize) -> Checked<()> {
        if self.code.len() == entry {
            self.branch(Opcode::Jump, CONSTANT, CONSTANT)?;
        }
        let end = self.code.len();
        self.code[end - 1].last = true;
        for branch in std::mem::take(&mut self.arriving) {
            self.code[branch].destination = (INSTRUCTIONS as u64 - 1).into();
            if self.code[branch].opcode == Opcode::Jump && branch > entry {
                self.code[branch - 1].last = true;
            }
        }
        self.code[end - 1].destination = match self.code[end - 1].opcode {
            opcode if opcode < Opcode::Below => self.code[end - 1].destination,
            _ => (INSTRUCTIONS as u64 - 1).into(),
        };
        (self.previous, self.temporaries) = (None, 0);
        Ok(())
    }
}
