//! The engine's instruction set and the layout of a program. `docs/algorithms/engine.md` describes both.

use crate::hdl::{U, codes, record};

/// Every value is a signed word with this many bits, of which [`FRACTION_BITS`] lie below the point.
pub const WORD_BITS: u32 = 54;
pub const FRACTION_BITS: u32 = 22;
pub(crate) const SIGN_BIT: usize = WORD_BITS as usize - 1;
pub const PROGRAMS: usize = 8;
pub const INSTRUCTIONS: usize = 256;
pub const CONSTANTS: usize = 64;
/// Of each QP, unless the core is built [with more](crate::Build::with_state_words).
pub const STATE_WORDS: usize = 16;
pub const MAX_STATE_WORDS: usize = 32;
pub const TEMPORARIES: usize = 32;
/// The bits of an instruction's address, and of the number of a word of state.
pub(crate) const ADDRESS_BITS: usize = INSTRUCTIONS.ilog2() as usize;
pub(crate) const STATE_BITS: usize = MAX_STATE_WORDS.ilog2() as usize;
/// QPs that one lane interleaves, and so the clocks from one instruction of a QP to its next.
pub const THREADS: usize = 8;

/// A program has 512 addresses: its instructions, then its constants, then the entry of each handler.
pub const PROGRAM_ADDRESSES: usize = 512;
pub(crate) const PROGRAM_ADDRESS_BITS: usize = PROGRAM_ADDRESSES.ilog2() as usize;
pub const FIRST_CONSTANT: usize = 256;
pub const FIRST_ENTRY: usize = 320;
/// In an entry, above the number of the first instruction: the program has this handler.
pub const PRESENT: u64 = 1 << PRESENT_BIT;
pub(crate) const PRESENT_BIT: usize = ADDRESS_BITS;

/// An operand or a destination has its space above an index of 6 bits.
pub(crate) const SPACE: u8 = 0xC0;
pub const STATE: u8 = 0;
/// In the index of a state word: the event's hop is added.
pub const BY_HOP: u8 = 0x20;
pub const TEMPORARY: u8 = 0x40;
pub(crate) const TEMPORARY_BIT: usize = TEMPORARY.ilog2() as usize;
pub const CONSTANT: u8 = 0x80;
pub const FIELD: u8 = 0xC0;
pub const OUTPUT: u8 = 0x80;

/// A factor has a mantissa in its low 24 bits, and a right shift from this bit up.
pub const FACTOR_SHIFT: u32 = 48;
pub const MANTISSA_BITS: u32 = 23;

codes! {
    pub enum Opcode {
        And,
        Or,
        Add,
        Subtract,
        Least,
        Most,
        Multiply,
        /// Multiplies by a factor, which the next three make of their first operand.
        Scale,
        Reciprocal,
        InverseRoot,
        /// A half to that power.
        Halving,
        /// The rest skip as many instructions as their destination says, if the comparison holds.
        Below,
        NotBelow,
        Equal,
        Unequal,
        Jump,
    }

    pub enum Handler {
        Ack,
        Telemetry,
        Nack,
        Credit,
        Data,
        Start,
        Cnp,
        Sent,
        Timer,
    }

    pub enum Field {
        Now,
        /// Reads as 0.
        Header,
        Bytes,
        Time,
        Backlog,
        Extra,
        Flag,
        Hop,
    }

    /// Each takes the whole part of its value.
    pub enum Output {
        RateKbps,
        Grant,
        /// The QP gets no permit once it has sent this many bytes since its start. Each ACK and NACK after this
        /// event moves the limit on by its bytes.
        Limit,
        NoLimit,
        Timer,
        NoTimer,
    }
}

record! {
    /// From bit 0.
    pub struct Instruction {
        second: U<8>,
        first: U<8>,
        destination: U<8>,
        opcode: Opcode,
        /// The handler ends with it.
        last: bool,
        /// A space has one read port. If both operands lie in it, the one without the port has to
        /// be the result of the instruction before, unless they are the same.
        second_has_port: bool,
    }

    /// A piece of a curve: its height with 23 fraction bits, and its fall in 16ths of that.
    pub struct Segment {
        height: U<24>,
        fall: U<12>,
    }
}

impl Instruction {
    pub fn word(self) -> u64 {
        self.second.get()
            | self.first.get() << 8
            | self.destination.get() << 16
            | (self.opcode as u64) << 24
            | u64::from(self.last) << 28
            | u64::from(self.second_has_port) << 29
    }
}

/// 128 segments each of 1/x, 1/√x and 1/√(2x) from 1 to 2, and of 2^-x from 0 to 1.
pub fn segment(number: u64) -> Segment {
    let height = |step: u64| {
        let x = 1.0 + step as f64 / 128.0;
        let curves = [1.0 / x, 1.0 / x.sqrt(), 1.0 / (2.0 * x).sqrt(), (1.0 - x).exp2()];
        (curves[number as usize / 128] * f64::from(1 << MANTISSA_BITS)).round() as u64
    };
    let (start, end) = (height(number % 128), height(number % 128 + 1));
    Segment { height: start.into(), fall: ((start - end + 8) / 16).into() }
}
