use super::sequencer::{Fetched, Retiring};
use super::state_ram::StateRef;
use crate::algorithm::engine::isa::*;
use crate::algorithm::engine::types::{HEADER_PAIR, Pair, ProgramId, ThreadId, Word};
use crate::hdl::*;
use crate::ports::Load;

const TEMPORARY_BITS: usize = TEMPORARIES.ilog2() as usize;
const CONSTANT_BITS: usize = CONSTANTS.ilog2() as usize;
/// The low bits of the pair that holds the flag and the hop. The header lies above them.
const FLAG_MASK: u64 = 1;
const HOP_MASK: u64 = 7;

record! {
    /// An instruction with the hop added to its destination.
    pub struct Issued {
        opcode: Opcode,
        destination: U<8>,
        /// The thread moves on to its next instruction.
        steps: bool,
        last: bool,
        /// The destination is a word of state or a temporary; or it is an output.
        writes: bool,
        outputs: bool,
    }

    /// The select lines of an operand's multiplexer.
    struct Source {
        state: bool,
        temporary: bool,
        constant: bool,
        /// A half of the event's pair: its lowest bits, and the rest.
        low_field: bool,
        low_field_rest: bool,
        high_field: bool,
        high_field_rest: bool,
        /// The result of the thread's last instruction, which is not in its RAM yet.
        forwarded: bool,
    }
}

logic_block! {
    /// Holds the temporaries and the constants, reads an instruction's operands, and writes a temporary result.
    ///
    /// Each space has one read port, which `Instruction::second_has_port` gives to one of the operands. A stalled
    /// instruction comes round again on its thread's next turn.
    pub struct Operands() {
        pub clock: Signal<In, Clock>,
        pub load: Signal<In, Load>,
        /// Stage 4, as is the next.
        pub fetched: Signal<In, Fetched>,
        pub pair_number: Signal<Out, U<2>>,
        /// Stage 5.
        pub state_read: Signal<Out, StateRef>,
        /// The thread's instruction before, at those stages.
        pub fifth: Signal<In, Retiring>,
        pub sixth: Signal<In, Retiring>,
        pub seventh: Signal<In, Retiring>,
        /// Stage 6.
        pub stall: Signal<In, bool>,
        /// Stage 7, as are the next two.
        pub state_word: Signal<In, Word>,
        pub pair: Signal<In, Pair>,
        pub result: Signal<In, Word>,
        /// Stage 0, as are the next two.
        pub issued: Signal<Out, Issued>,
        pub first: Signal<Out, Word>,
        pub second: Signal<Out, Word>,
        temporaries: Ram<Word> = Ram::new(ThreadId::BITS + TEMPORARY_BITS),
        constants: Ram<Word> = Ram::new(ProgramId::BITS + CONSTANT_BITS),
        /// Stage 5.
        state_address: DFF<StateRef>,
        temporary_address: DFF<U<24>>,
        constant_address: DFF<U<24>>,
        /// Stage 6: a constant was written while this instruction's was read, so it has to be read again.
        constant_collided: DFF<bool>,
        /// The instruction at stages 5, 6, 7 and 0.
        decoded: DFF<Issued>,
        reading: DFF<Issued>,
        selecting: DFF<Issued>,
        executing: DFF<Issued>,
        /// Stage 7.
        temporary_word: DFF<Word>,
        constant_word: DFF<Word>,
        /// For each operand: its place with the hop added, its source at stages 6 and 7, and its value.
        places: [DFF<U<8>>; 2],
        sources: [DFF<Source>; 2],
        selects: [DFF<Source>; 2],
        values: [DFF<Word>; 2],
    }
}

impl Logic for Operands {
    #[hdl_gen]
    fn update(&mut self) {
        let load = self.load.val();
        let loads_constant = load.valid
            && load.address.get_bits::<3>(CONSTANT_BITS) == (FIRST_CONSTANT >> CONSTANT_BITS) as u64;
        self.constants.write_enable.next = loads_constant;
        self.constants.write_address.next = (load.address.get_bits::<24>(PROGRAM_ADDRESS_BITS)
            << CONSTANT_BITS as u64)
            | load.address.get_bits::<CONSTANT_BITS>(0).get_bits::<24>(0);
        self.constants.write_data.next = load.word;
        self.constant_collided.d.next = loads_constant;

        // Stage 4. A space's port goes to the preferred operand if that lies in it, and else to the other.
        let thread = self.fetched.val().thread;
        let instruction = self.fetched.val().instruction;
        let hop = thread.hop.get_bits::<STATE_BITS>(0);
        let executes = thread.running && !thread.begins;
        let preferred = if instruction.second_has_port { instruction.second } else { instruction.first };
        let other = if instruction.second_has_port { instruction.first } else { instruction.second };
        let state = if (preferred & SPACE as u64) == STATE as u64 { preferred } else { other };
        let temporary = if (preferred & SPACE as u64) == TEMPORARY as u64 { preferred } else { other };
        let constant = if (preferred & SPACE as u64) == CONSTANT as u64 { preferred } else { other };
        let field = if (preferred & SPACE as u64) == FIELD as u64 { preferred } else { other };
        let state_index = state.get_bits::<STATE_BITS>(0);
        self.state_address.d.next = StateRef {
            valid: executes && (state & SPACE as u64) == STATE as u64,
            row: thread.row,
            index: if (state & BY_HOP as u64).any() { state_index + hop } else { state_index },
        };
        self.temporary_address.d.next = (thread.id.get_bits::<24>(0) << TEMPORARY_BITS as u64)
            | temporary.get_bits::<TEMPORARY_BITS>(0).get_bits::<24>(0);
        self.constant_address.d.next = (thread.program.get_bits::<24>(0) << CONSTANT_BITS as u64)
            | constant.get_bits::<CONSTANT_BITS>(0).get_bits::<24>(0);
        self.pair_number.next = if thread.begins { HEADER_PAIR.into() } else { field.get_bits::<2>(1) };

        let is_branch = U::<4>::from(instruction.opcode) >= Opcode::Below as u64;
        let destination = instruction.destination;
        self.decoded.d.next = Issued {
            opcode: if executes { instruction.opcode } else { Opcode::And },
            destination: if !is_branch && (destination & (SPACE | BY_HOP) as u64) == BY_HOP as u64 {
                (destination.get_bits::<STATE_BITS>(0) + hop).get_bits::<8>(0)
            } else {
                destination
            },
            steps: executes,
            last: executes && instruction.last,
            writes: executes && !is_branch && !(destination & OUTPUT as u64).any(),
            outputs: executes && !is_branch && (destination & SPACE as u64) == OUTPUT as u64,
        };

        // Stage 5.
        self.state_read.next = self.state_address.q.val();
        self.temporaries.read_enable.next = true;
        self.temporaries.read_address.next = self.temporary_address.q.val();
        self.constants.read_enable.next = true;
        self.constants.read_address.next = self.constant_address.q.val();
        self.reading.d.next = self.decoded.q.val();

        // Stage 6. A stalled instruction gives the last result once more, as it may need that to be forwarded.
        let stalls = (self.stall.val() || self.constant_collided.q.val()) && self.reading.q.val().steps;
        self.temporary_word.d.next = self.temporaries.read_data.val();
        self.constant_word.d.next = self.constants.read_data.val();
        self.selecting.d.next = self.reading.q.val();
        if stalls {
            self.selecting.d.next = Issued {
                opcode: Opcode::And,
                destination: self.sixth.val().destination,
                steps: false,
                last: false,
                writes: self.sixth.val().writes,
                outputs: false,
            };
        }

        // Stages 4 to 7 of each operand.
        for i in 0..2 {
            let named = if i == 0 { instruction.first } else { instruction.second };
            self.places[i].d.next = if (named & (SPACE | BY_HOP) as u64) == BY_HOP as u64 {
                (named.get_bits::<STATE_BITS>(0) + hop).get_bits::<8>(0)
            } else {
                named
            };

            let place = self.places[i].q.val();
            let space = place & SPACE as u64;
            let is_forwarded = self.fifth.val().writes && self.fifth.val().destination == place;
            let is_read = self.decoded.q.val().steps && !is_forwarded;
            let is_field = self.decoded.q.val().steps && space == FIELD as u64;
            let is_wide_field = is_field && place.get_bits::<2>(1) != HEADER_PAIR;
            self.sources[i].d.next = Source {
                state: is_read && space == STATE as u64,
                temporary: is_read && space == TEMPORARY as u64,
                constant: is_read && space == CONSTANT as u64,
                low_field: is_field && !place.get_bit(0),
                low_field_rest: is_wide_field && !place.get_bit(0),
                high_field: is_field && place.get_bit(0),
                high_field_rest: is_wide_field && place.get_bit(0),
                forwarded: self.decoded.q.val().steps && is_forwarded,
            };

            self.selects[i].d.next = self.sources[i].q.val();
            if stalls {
                self.selects[i].d.next = Source { forwarded: true, ..Source::default() };
            }

            let select = self.selects[i].q.val();
            let low = self.pair.val().low;
            let high = self.pair.val().high.get_bits::<32>(0);
            let nothing: Word = 0.into();
            let no_field: U<32> = 0.into();
            let field_value = (if select.low_field { low & FLAG_MASK } else { no_field })
                | (if select.low_field_rest { low & !U::<32>::from(FLAG_MASK) } else { no_field })
                | (if select.high_field { high & HOP_MASK } else { no_field })
                | (if select.high_field_rest { high & !U::<32>::from(HOP_MASK) } else { no_field });
            self.values[i].d.next = (if select.state { self.state_word.val() } else { nothing })
                | (if select.temporary { self.temporary_word.q.val() } else { nothing })
                | (if select.constant { self.constant_word.q.val() } else { nothing })
                | (if select.forwarded { self.result.val() } else { nothing })
                | (field_value.get_bits::<54>(0) << FRACTION_BITS as u64);
        }

        // Stage 7.
        let retired = self.seventh.val();
        self.executing.d.next = self.selecting.q.val();
        self.temporaries.write_enable.next = retired.writes && retired.destination.get_bit(TEMPORARY_BIT);
        self.temporaries.write_address.next = (retired.thread.get_bits::<24>(0) << TEMPORARY_BITS as u64)
            | retired.destination.get_bits::<TEMPORARY_BITS>(0).get_bits::<24>(0);
        self.temporaries.write_data.next = self.result.val();

        // Stage 0.
        self.issued.next = self.executing.q.val();
        self.first.next = self.values[0].q.val();
        self.second.next = self.values[1].q.val();
    }
}
