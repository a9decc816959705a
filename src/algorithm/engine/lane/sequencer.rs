use super::operands::Issued;
use super::queues::Place;
use crate::algorithm::engine::isa::{Instruction, Opcode};
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::Load;

record! {
    pub struct Thread {
        running: bool,
        /// This turn only reads the event's header.
        begins: bool,
        id: U<3>,
        slot: U<4>,
        qp: U<24>,
        program: U<3>,
        at: U<8>,
        hop: U<3>,
        /// Without a handler, the thread ends on its next turn.
        handled: bool,
        answers: bool,
        has_output: bool,
    }

    pub struct Fetched {
        thread: Thread,
        instruction: Instruction,
    }

    /// What becomes of an instruction's result.
    pub struct Retiring {
        id: U<3>,
        qp: U<24>,
        destination: U<8>,
        writes: bool,
        outputs: bool,
        pokes: bool,
        answers: bool,
    }
}

logic_block! {
    /// Steps each thread through its handler.
    ///
    /// A branch only goes forward, and the end of the program ends a handler. So none takes more than
    /// 256 instructions, whatever was loaded.
    pub struct Sequencer() {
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
        pub done: Signal<Out, Place>,
        /// Stage 3.
        pub offer: Signal<In, Place>,
        /// Stage 4, as is the next.
        pub fetched: Signal<Out, Fetched>,
        pub slot: Signal<In, U<4>>,
        /// Stage 7.
        pub header: Signal<In, U<40>>,
        code: Ram<Instruction> = Ram::new(11),
        zeroth: DFF<Thread>,
        first: DFF<Thread>,
        second: DFF<Thread>,
        third: DFF<Thread>,
        fourth: DFF<Fetched>,
        rest: Delay<Thread> = Delay::new(3),
        compared: DFF<Issued>,
        /// Bit 8 of each ends the handler.
        onward: DFF<U<9>>,
        target: DFF<U<9>>,
        /// The branch is taken if below, not below, equal, unequal.
        conditions: DFF<U<4>>,
        retired: DFF<Retiring>,
        ended: DFF<Place>,
        following: Signal<Local, U<9>>,
        ends: Signal<Local, bool>,
        wanted: Signal<Local, U<4>>,
    }
}

impl Logic for Sequencer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, code, zeroth, first, second, third, fourth, rest, compared, onward, target);
        clock!(self, clock, conditions, retired, ended);
        self.code.write_enable.next = self.load.val().valid && !self.load.val().address.get_bit(8);
        self.code.write_address.next = (self.load.val().address.get_bits::<24>(9) << 8)
            | self.load.val().address.get_bits::<8>(0).get_bits::<24>(0);
        self.code.write_data.next.second = self.load.val().word.get_bits::<8>(0);
        self.code.write_data.next.first = self.load.val().word.get_bits::<8>(8);
        self.code.write_data.next.destination = self.load.val().word.get_bits::<8>(16);
        self.code.write_data.next.opcode = self.load.val().word.get_bits::<4>(24).into();
        self.code.write_data.next.last = self.load.val().word.get_bit(28);
        self.code.write_data.next.second_has_port = self.load.val().word.get_bit(29);

        self.zeroth.d.next = self.rest.late.val();
        if self.rest.late.val().begins {
            self.zeroth.d.next.qp = self.header.val().get_bits::<24>(0);
            self.zeroth.d.next.at = self.header.val().get_bits::<8>(24);
            self.zeroth.d.next.program = self.header.val().get_bits::<3>(32);
            self.zeroth.d.next.hop = self.header.val().get_bits::<3>(35);
            self.zeroth.d.next.handled = self.header.val().get_bit(38);
            self.zeroth.d.next.answers = self.header.val().get_bit(39);
            self.zeroth.d.next.has_output = false;
        }

        self.first.d.next = self.zeroth.q.val();
        self.first.d.next.has_output = self.zeroth.q.val().has_output || self.issued.val().outputs;
        self.compared.d.next = self.issued.val();
        self.following.next = self.zeroth.q.val().at.get_bits::<9>(0) + self.issued.val().steps;
        self.onward.d.next =
            self.following.val().replace_bit(8, self.following.val().get_bit(8) || self.issued.val().last);
        self.target.d.next =
            self.zeroth.q.val().at.get_bits::<9>(0) + self.issued.val().destination.get_bits::<9>(0) + 1;
        self.wanted.next = 0.into();
        match self.issued.val().opcode {
            Opcode::Below => self.wanted.next = 1.into(),
            Opcode::NotBelow => self.wanted.next = 2.into(),
            Opcode::Equal => self.wanted.next = 4.into(),
            Opcode::Unequal => self.wanted.next = 8.into(),
            Opcode::Jump => self.wanted.next = 3.into(),
            _ => self.wanted.next = 0.into(),
        }
        self.conditions.d.next = self.wanted.val();

        self.following.next = self.onward.q.val();
        if (self.conditions.q.val().get_bit(0) && self.below.val())
            || (self.conditions.q.val().get_bit(1) && !self.below.val())
            || (self.conditions.q.val().get_bit(2) && self.equal.val())
            || (self.conditions.q.val().get_bit(3) && !self.equal.val())
        {
            self.following.next = self.target.q.val();
        }
        self.ends.next = self.first.q.val().running && self.following.val().get_bit(8);
        self.second.d.next = self.first.q.val();
        self.second.d.next.at = self.following.val().get_bits::<8>(0);
        self.second.d.next.running = self.first.q.val().running && !self.following.val().get_bit(8);
        self.ended.d.next.valid = self.ends.val();
        self.ended.d.next.id = self.first.q.val().id;
        self.ended.d.next.slot = self.first.q.val().slot;
        self.retired.d.next.id = self.first.q.val().id;
        self.retired.d.next.qp = self.first.q.val().qp;
        self.retired.d.next.destination = self.compared.q.val().destination;
        self.retired.d.next.writes = self.compared.q.val().writes;
        self.retired.d.next.outputs = self.compared.q.val().outputs;
        self.retired.d.next.pokes =
            self.ends.val() && self.first.q.val().has_output && !self.first.q.val().answers;
        self.retired.d.next.answers = self.ends.val() && self.first.q.val().answers;
        self.retiring.next = self.retired.q.val();
        self.done.next = self.ended.q.val();

        self.code.read_enable.next = true;
        self.code.read_address.next =
            (self.second.q.val().program.get_bits::<24>(0) << 8) | self.second.q.val().at.get_bits::<24>(0);
        self.third.d.next = self.second.q.val();

        self.fourth.d.next.instruction = self.code.read_data.val();
        self.fourth.d.next.thread = self.third.q.val();
        self.fourth.d.next.thread.id = self.offer.val().id;
        self.fourth.d.next.thread.begins = !self.third.q.val().running;
        self.fourth.d.next.thread.running = self.offer.val().valid && !self.clear.val();
        self.fetched.next = self.fourth.q.val();
        self.rest.early.next = self.fourth.q.val().thread;
        self.rest.early.next.slot = self.slot.val();
        // An idle thread holds still, whatever its empty queue shows.
        self.rest.early.next.begins = self.fourth.q.val().thread.begins && self.fourth.q.val().thread.running;
    }
}
