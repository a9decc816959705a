//! A barrel processor: each of its eight stages holds another thread.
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
//!
//! An event takes one turn more than its handler has instructions, in which the thread reads its header.

mod alu;
mod curves;
mod multiplier;
mod operands;
mod queues;
mod sequencer;
mod state_ram;

use super::types::{ByteCount, Delivery, HEADER_ACKED, Message, ThreadId, ThreadRef};
use super::word_port::WordReply;
use crate::Build;
use crate::algorithm::engine::isa::{FRACTION_BITS, Output};
use crate::common::{Delay, SmallFifo};
use crate::hdl::*;
use crate::ports::Load;
use crate::qp::port::WordRequest;
use alu::Alu;
use operands::Operands;
use queues::Queues;
use sequencer::{Retiring, Sequencer};
use state_ram::StateRam;

/// The threads stall from this many waiting messages on. Twelve more can come before they have stopped.
const MESSAGES_ALMOST_FULL: u64 = 4;

logic_block! {
    /// Runs the handlers of the events in its threads' queues, one instruction a clock.
    ///
    /// Its threads stall while its messages are not taken. Reset has to last 16 clocks, and drops all events.
    pub struct Lane(build: Build, lane: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// Names every thread while `clear` is high.
        pub swept_thread: Signal<In, ThreadId>,
        pub load: Signal<In, Load>,
        /// A thread that has room for a batch, and the serialiser's claim to it.
        pub offer: Signal<Out, ThreadRef>,
        pub claim: Signal<In, ThreadRef>,
        pub delivery: Signal<In, Delivery>,
        pub has_message: Signal<Out, bool>,
        pub message: Signal<Out, Message>,
        pub message_taken: Signal<In, bool>,
        /// It replies for the program state of its own rows.
        pub word: Signal<In, WordRequest>,
        pub word_reply: Signal<Out, WordReply>,
        pub busy: Signal<Out, bool>,
        queues: Queues = Queues::new(lane),
        sequencer: Sequencer = Sequencer::new(build),
        operands: Operands = Operands::new(),
        state: StateRam = StateRam::new(build, lane),
        alu: Alu = Alu::new(),
        /// By thread: the acknowledged bytes in the header of its event.
        acked_bytes: LutRam<ByteCount> = LutRam::new(ThreadId::BITS),
        messages: SmallFifo<Message> = SmallFifo::new(),
        /// What becomes of each result, from stage 3 to stage 5, and at 6 and 7.
        retiring: Delay<Retiring> = Delay::new(3),
        sixth: DFF<Retiring>,
        seventh: DFF<Retiring>,
        almost_full: DFF<bool>,
    }
}

impl Logic for Lane {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.queues, self.sequencer, self.state, self.messages: clear);
        connect!(self => self.queues: swept_thread);
        connect!(self => self.sequencer, self.operands: load);
        connect!(self => self.queues: claim, delivery);
        connect!(self.queues => self: offer, busy);
        connect!(self.sequencer => self.queues: done);
        connect!(self.queues => self.sequencer: turn, place, pair);
        self.queues.reader.next = self.sequencer.fetched.val().thread.id;
        connect!(self.operands => self.queues: pair_number);
        connect!(self.operands => self.sequencer: issued);
        connect!(self.alu => self.sequencer: below, equal);
        self.retiring.early.next = self.sequencer.retiring.val();
        self.sixth.d.next = self.retiring.late.val();
        self.seventh.d.next = self.sixth.q.val();

        let retired = self.seventh.q.val();
        connect!(self.sequencer => self.operands: fetched);
        connect!(self.queues => self.operands: pair);
        connect!(self.alu => self.operands, self.state: result);
        connect!(self.operands => self.alu: first, second);
        self.alu.opcode.next = self.operands.issued.val().opcode;
        self.operands.stall.next = self.almost_full.q.val();
        self.operands.fifth.next = self.retiring.late.val();
        self.operands.sixth.next = self.sixth.q.val();
        self.operands.seventh.next = retired;
        self.operands.state_word.next = self.state.read_word.val();
        self.state.read.next = self.operands.state_read.val();
        self.state.sixth.next = self.sixth.q.val();
        connect!(self => self.state: word);
        connect!(self.state => self: word_reply);

        // A header replaces the last one on the clock in which that event's last result still reads it.
        self.acked_bytes.write_enable.next = self.sequencer.header_read.val().valid;
        self.acked_bytes.write_address.next = self.sequencer.header_read.val().id.get_bits::<24>(0);
        self.acked_bytes.write_data.next = self.queues.pair.val().high.get_bits::<32>(HEADER_ACKED);
        self.acked_bytes.read_address.next = retired.thread.get_bits::<24>(0);
        self.messages.push.next = retired.outputs || retired.wakes || retired.ends_batch;
        self.messages.tail.next = Message {
            row: retired.row,
            has_output: retired.outputs && retired.destination.get_bits::<3>(0) <= Output::NoTimer as u64,
            output: retired.destination.get_bits::<3>(0).into(),
            value: self.alu.result.val().get_bits::<32>(FRACTION_BITS as usize),
            acked_bytes: self.acked_bytes.read_data.val(),
            wakes: retired.wakes,
            ends_batch: retired.ends_batch,
        };
        self.messages.pop.next = self.message_taken.val();
        self.almost_full.d.next = self.messages.level.val() >= MESSAGES_ALMOST_FULL;
        self.has_message.next = self.messages.not_empty.val();
        self.message.next = self.messages.head.val();
    }
}
