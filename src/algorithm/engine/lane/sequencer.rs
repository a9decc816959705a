use super::operands::Issued;
use super::queues::{EventRef, Place};
use crate::Build;
use crate::algorithm::engine::isa::{
    ADDRESS_BITS, FIRST_CONSTANT, Instruction, Opcode, PROGRAM_ADDRESS_BITS,
};
use crate::algorithm::engine::types::*;
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::Load;
use crate::types::Row;

/// An instruction's address, with one more bit that is set beyond the end of the handler.
type Successor = U<{ ADDRESS_BITS + 1 }>;

record! {
    pub struct Thread {
        running: bool,
        /// This turn only reads the event's header.
        begins: bool,
        id: ThreadId,
        place: Place,
        /// From the header, as are the fields down to `is_start`.
        row: Row,
        program: ProgramId,
        hop: U<3>,
        ends_batch: bool,
        is_start: bool,
        program_counter: U<ADDRESS_BITS>,
        /// The handler has set an output.
        has_output: bool,
    }

    pub struct Fetched {
        thread: Thread,
        instruction: Instruction,
    }

    /// What becomes of an instruction's result.
    pub struct Retiring {
        thread: ThreadId,
        row: Row,
        destination: U<8>,
        /// The destination is a word of state or a temporary; or it is an output.
        writes: bool,
        outputs: bool,
        /// With the handler's last instruction: the row needs a pass; its batch is over.
        wakes: bool,
        ends_batch: bool,
    }

    /// The comparisons on which a branch is taken. An instruction that is no branch has none.
    struct Condition {
        below: bool,
        not_below: bool,
        equal: bool,
        unequal: bool,
    }
}

logic_block! {
    /// Holds the programs' instructions, and steps each thread through its handler.
    ///
    /// A branch only goes forward, and the end of the program ends a handler. So none takes more than
    /// 256 instructions, whatever was loaded. Reset stops every thread within 8 clocks.
    pub struct Sequencer(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub load: Signal<In, Load>,
        /// Stage 0.
        pub issued: Signal<In, Issued>,
        /// Stage 1: the first operand is below the second, or equal to it.
        pub below: Signal<In, bool>,
        pub equal: Signal<In, bool>,
        /// Stage 2, as is the next.
        pub retiring: Signal<Out, Retiring>,
        pub done: Signal<Out, EventRef>,
        /// Stage 3.
        pub turn: Signal<In, ThreadRef>,
        /// Stage 4, as is the next.
        pub fetched: Signal<Out, Fetched>,
        pub place: Signal<In, Place>,
        /// Stage 7: a pair of the thread's event, and the thread for which that is a header.
        pub pair: Signal<In, Pair>,
        pub header_read: Signal<Out, ThreadRef>,
        code: Ram<Instruction> = Ram::new(ProgramId::BITS + ADDRESS_BITS),
        /// The threads at stages 0 to 4, and then 5 to 7.
        zeroth: DFF<Thread>,
        first: DFF<Thread>,
        second: DFF<Thread>,
        third: DFF<Thread>,
        fourth: DFF<Fetched>,
        rest: Delay<Thread> = Delay::new(3),
        /// Stage 1, as are the next three: the instruction, what follows it, and what does if it branches.
        compared: DFF<Issued>,
        onward: DFF<Successor>,
        target: DFF<Successor>,
        condition: DFF<Condition>,
        retired: DFF<Retiring>,
        ended: DFF<EventRef>,
        _row_mask: u64 = build.rows() as u64 - 1,
    }
}

impl Logic for Sequencer {
    #[hdl_gen]
    fn update(&mut self) {
        let load = self.load.val();
        self.code.write_enable.next =
            load.valid && load.address.get_bits::<PROGRAM_ADDRESS_BITS>(0) < FIRST_CONSTANT as u64;
        self.code.write_address.next = (load.address.get_bits::<24>(PROGRAM_ADDRESS_BITS)
            << ADDRESS_BITS as u64)
            | load.address.get_bits::<ADDRESS_BITS>(0).get_bits::<24>(0);
        self.code.write_data.next = Instruction {
            second: load.word.get_bits::<8>(0),
            first: load.word.get_bits::<8>(8),
            destination: load.word.get_bits::<8>(16),
            opcode: load.word.get_bits::<4>(24).into(),
            last: load.word.get_bit(28),
            second_has_port: load.word.get_bit(29),
        };

        // Stage 7.
        let seventh = self.rest.late.val();
        let header = self.pair.val();
        self.header_read.next = ThreadRef { valid: seventh.begins, id: seventh.id };
        self.zeroth.d.next = seventh;
        if seventh.begins {
            self.zeroth.d.next = Thread {
                row: header.low.get_bits::<24>(HEADER_ROW) & self._row_mask,
                program: header.low.get_bits::<3>(HEADER_PROGRAM),
                hop: header.high.get_bits::<3>(0),
                ends_batch: header.low.get_bit(HEADER_ENDS_BATCH),
                is_start: header.low.get_bit(HEADER_IS_START),
                program_counter: header.low.get_bits::<ADDRESS_BITS>(HEADER_ENTRY),
                has_output: false,
                ..seventh
            };
        }

        // Stage 0.
        let issued = self.issued.val();
        let address = self.zeroth.q.val().program_counter.get_bits::<9>(0);
        let following = address + issued.steps;
        self.first.d.next =
            Thread { has_output: self.zeroth.q.val().has_output || issued.outputs, ..self.zeroth.q.val() };
        self.compared.d.next = issued;
        self.onward.d.next =
            following.replace_bit(ADDRESS_BITS, following.get_bit(ADDRESS_BITS) || issued.last);
        self.target.d.next = address + issued.destination.get_bits::<9>(0) + 1;
        self.condition.d.next = Condition {
            below: issued.opcode == Opcode::Below || issued.opcode == Opcode::Jump,
            not_below: issued.opcode == Opcode::NotBelow || issued.opcode == Opcode::Jump,
            equal: issued.opcode == Opcode::Equal,
            unequal: issued.opcode == Opcode::Unequal,
        };

        // Stage 1.
        let thread = self.first.q.val();
        let condition = self.condition.q.val();
        let branches = (condition.below && self.below.val())
            || (condition.not_below && !self.below.val())
            || (condition.equal && self.equal.val())
            || (condition.unequal && !self.equal.val());
        let successor = if branches { self.target.q.val() } else { self.onward.q.val() };
        let ends = thread.running && successor.get_bit(ADDRESS_BITS);
        self.second.d.next = Thread {
            running: thread.running && !successor.get_bit(ADDRESS_BITS),
            program_counter: successor.get_bits::<ADDRESS_BITS>(0),
            ..thread
        };
        self.ended.d.next = EventRef { valid: ends, thread: thread.id, place: thread.place };
        self.retired.d.next = Retiring {
            thread: thread.id,
            row: thread.row,
            destination: self.compared.q.val().destination,
            writes: self.compared.q.val().writes,
            outputs: self.compared.q.val().outputs,
            // A start is followed by the pass of its command.
            wakes: ends && thread.has_output && !thread.is_start,
            ends_batch: ends && thread.ends_batch,
        };

        // Stage 2.
        self.retiring.next = self.retired.q.val();
        self.done.next = self.ended.q.val();
        self.code.read_enable.next = true;
        self.code.read_address.next = (self.second.q.val().program.get_bits::<24>(0) << ADDRESS_BITS as u64)
            | self.second.q.val().program_counter.get_bits::<24>(0);
        self.third.d.next = self.second.q.val();

        // Stage 3.
        self.fourth.d.next = Fetched {
            thread: Thread {
                running: self.turn.val().valid && !self.clear.val(),
                begins: !self.third.q.val().running,
                id: self.turn.val().id,
                ..self.third.q.val()
            },
            instruction: self.code.read_data.val(),
        };

        // Stage 4. An idle thread holds still, whatever its empty queue shows.
        let fetching = self.fourth.q.val().thread;
        self.fetched.next = self.fourth.q.val();
        self.rest.early.next =
            Thread { begins: fetching.begins && fetching.running, place: self.place.val(), ..fetching };
    }
}
