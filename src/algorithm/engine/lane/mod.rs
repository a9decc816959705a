//! One processor, whose eight stages each hold another thread.
//!
//! A thread's next instruction is fetched while its last one is worked out:
//!
//! | stage | this instruction | the next |
//! |---|---|---|
//! | 0 | has its operands | |
//! | 1 | is compared | |
//! | 2 | | has its address |
//! | 4 | | has been read |
//! | 5 | | has the addresses of its operands |
//! | 7 | has its result, which is written | has its operands' words, or takes that result |

mod alu;
mod curves;
mod multiplier;
mod operands;
mod queues;
mod sequencer;

use super::types::{Delivery, Message};
use crate::Build;
use crate::common::{Delay, SmallFifo};
use crate::hdl::*;
use crate::ports::Load;
use alu::Alu;
use operands::Operands;
use queues::Queues;
use sequencer::{Retiring, Sequencer};

logic_block! {
    pub struct Lane(build: Build, lane: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub load: Signal<In, Load>,
        pub delivery: Signal<In, Delivery>,
        /// By thread.
        pub full: Signal<Out, U<8>>,
        pub filled: Signal<Out, bool>,
        pub message: Signal<Out, Message>,
        pub message_taken: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        queues: Queues = Queues::new(build, lane),
        sequencer: Sequencer = Sequencer::new(),
        operands: Operands = Operands::new(build),
        alu: Alu = Alu::new(),
        messages: SmallFifo<Message> = SmallFifo::new(),
        early: Delay<Retiring> = Delay::new(3),
        sixth: DFF<Retiring>,
        seventh: DFF<Retiring>,
        /// Twelve more messages can come before the threads have stopped.
        crowded: DFF<bool>,
    }
}

impl Logic for Lane {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, queues, sequencer, operands, alu, messages, early, sixth, seventh, crowded);
        self.queues.clear.next = self.clear.val();
        self.queues.delivery.next = self.delivery.val();
        self.queues.done.next = self.sequencer.done.val();
        self.queues.reader.next = self.sequencer.fetched.val().thread.id;
        self.queues.field.next = self.operands.field.val();
        self.full.next = self.queues.full.val();
        self.busy.next = self.queues.busy.val();

        self.sequencer.clear.next = self.clear.val();
        self.sequencer.load.next = self.load.val();
        self.sequencer.offer.next = self.queues.offer.val();
        self.sequencer.slot.next = self.queues.slot.val();
        self.sequencer.header.next = self.queues.pair.val().high;
        self.sequencer.issued.next = self.operands.issued.val();
        self.sequencer.below.next = self.alu.below.val();
        self.sequencer.equal.next = self.alu.equal.val();
        self.early.early.next = self.sequencer.retiring.val();
        self.sixth.d.next = self.early.late.val();
        self.seventh.d.next = self.sixth.q.val();

        self.operands.load.next = self.load.val();
        self.operands.fetched.next = self.sequencer.fetched.val();
        self.operands.pair.next = self.queues.pair.val();
        self.operands.crowded.next = self.crowded.q.val();
        self.operands.fifth.next = self.early.late.val();
        self.operands.sixth.next = self.sixth.q.val();
        self.operands.seventh.next = self.seventh.q.val();
        self.operands.result.next = self.alu.result.val();
        self.alu.opcode.next = self.operands.issued.val().opcode;
        self.alu.first.next = self.operands.first.val();
        self.alu.second.next = self.operands.second.val();

        self.messages.clear.next = self.clear.val();
        self.messages.push.next =
            self.seventh.q.val().outputs || self.seventh.q.val().pokes || self.seventh.q.val().answers;
        self.messages.tail.next.qp = self.seventh.q.val().qp;
        self.messages.tail.next.outputs = self.seventh.q.val().outputs;
        self.messages.tail.next.output = self.seventh.q.val().destination.get_bits::<3>(0);
        self.messages.tail.next.value = self.alu.result.val().get_bits::<32>(22);
        self.messages.tail.next.pokes = self.seventh.q.val().pokes;
        self.messages.tail.next.answers = self.seventh.q.val().answers;
        self.messages.pop.next = self.message_taken.val();
        self.crowded.d.next = self.messages.level.val().get_bits::<3>(2).any();
        self.filled.next = self.messages.filled.val();
        self.message.next = self.messages.head.val();
    }
}
