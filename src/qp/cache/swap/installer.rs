use crate::Build;
use crate::common::Level;
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::lookup::{Arriving, Choice};
use crate::qp::cache::types::{Fill, Header, LineHeader, Op, Opcode};

codes! {
    enum Step {
        Idle,
        Choose,
        Retag,
    }
}

logic_block! {
    /// Finds a way for each line that has come. The way's owner can use it until then.
    ///
    /// It sends a `Choose` through the look-up pipeline, again if no way is free to go, and then a `Retag`.
    /// That takes 14 clocks a line, in the order of the misses. `clear` abandons the line.
    pub struct Installer(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// The oldest miss, and its line's header if memory had one.
        pub fill: Signal<In, Fill>,
        pub fill_taken: Signal<Out, bool>,
        pub header: Signal<In, Header>,
        pub header_taken: Signal<Out, bool>,
        /// Offered until `op_taken`.
        pub op: Signal<Out, Op>,
        pub op_taken: Signal<In, bool>,
        pub choice: Signal<In, Choice>,
        pub arriving: Signal<Out, Arriving>,
        /// A line could not be read, so its QP comes in free.
        pub lost: Signal<Out, Event>,
        /// An earlier line is all the way in.
        pub released: Signal<In, bool>,
        unpack: Unpack<LineHeader>,
        step: DFF<Step>,
        offer: DFF<Op>,
        retags: DFF<bool>,
        /// The header, or zero for a QP that comes in free.
        word: DFF<U<64>>,
        stored: DFF<bool>,
        intact: DFF<bool>,
        unread: DFF<bool>,
        /// Lines that have a way, and whose replay has not begun.
        under_way: Level = Level::new(4),
        forgets: Constant<bool> = Constant::new(build.forgets()),
    }
}

impl Logic for Installer {
    #[hdl_gen]
    fn update(&mut self) {
        self.under_way.clear.next = self.clear.val();
        self.under_way.up.next = self.retags.q.val();
        self.under_way.down.next = self.released.val();
        self.op.next = self.offer.q.val();
        self.fill_taken.next = self.retags.q.val();
        self.header_taken.next = self.retags.q.val() && self.fill.val().stored;
        self.retags.d.next = false;
        if self.op_taken.val() {
            self.offer.d.next.valid = false;
        }
        match self.step.q.val() {
            Step::Idle => {
                self.offer.d.next.access.opcode = Opcode::Choose;
                self.offer.d.next.access.qp = self.fill.val().qp;
                // The queues of the later steps hold 16.
                if self.fill.val().valid
                    && (self.header.val().valid || !self.fill.val().stored)
                    && !self.under_way.level.val().get_bit(3)
                {
                    self.offer.d.next.valid = true;
                    self.step.d.next = Step::Choose;
                }
            }
            Step::Choose => {
                if self.choice.val().valid {
                    self.offer.d.next.valid = true;
                    self.offer.d.next.way = self.choice.val().way;
                    if self.choice.val().way.any() {
                        self.offer.d.next.access.opcode = Opcode::Retag;
                        self.retags.d.next = true;
                        self.step.d.next = Step::Retag;
                    }
                }
            }
            _ => {
                if self.op_taken.val() {
                    self.step.d.next = Step::Idle;
                }
            }
        }

        self.unread.d.next = self.retags.q.val() && self.fill.val().stored && self.header.val().error;
        self.lost.next.valid = self.unread.q.val();
        self.lost.next.qp = self.offer.q.val().access.qp;
        if self.retags.q.val() {
            self.stored.d.next = self.fill.val().stored;
            self.intact.d.next = self.fill.val().stored && !self.header.val().error;
            self.word.d.next = 0.into();
            if self.fill.val().stored && !self.header.val().error {
                self.word.d.next = self.header.val().word;
            }
        }
        self.unpack.words[0].next = self.word.q.val();
        self.arriving.next = Arriving {
            header: self.unpack.value.val(),
            stored: self.stored.q.val(),
            intact: self.intact.q.val(),
        };
        if self.forgets.val() {
            self.arriving.next.header.flags.active = true;
            self.arriving.next.header.flags.ecn_enabled = true;
            self.arriving.next.header.cnp.ecn_enabled = true;
        }
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.offer.d.next.valid = false;
        }
    }
}
