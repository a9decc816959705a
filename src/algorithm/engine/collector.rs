use super::types::{Message, ToSteering};
use crate::Build;
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::ports::{Event, Grant};

logic_block! {
    /// Takes the lanes' messages in turn, and carries them out.
    pub struct Collector(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub filled: Vec<Signal<In, bool>> = several(build.engine_lanes()),
        pub messages: Vec<Signal<In, Message>> = several(build.engine_lanes()),
        pub taken: Vec<Signal<Out, bool>> = several(build.engine_lanes()),
        pub to_steering: Signal<Out, ToSteering>,
        pub grant: Signal<Out, Grant>,
        pub poke: Signal<Out, Event>,
        pub poke_taken: Signal<In, bool>,
        pub answers: Signal<Out, bool>,
        pub busy: Signal<Out, bool>,
        pokes: SmallFifo<U<24>> = SmallFifo::new(),
        turn: DFF<U<3>>,
        room: DFF<bool>,
        has_message: DFF<bool>,
        message: DFF<Message>,
        writing: DFF<ToSteering>,
        granted: DFF<Grant>,
        answered: DFF<bool>,
        waits: Signal<Local, bool>,
        outputs: Signal<Local, bool>,
        lanes: Vec<Constant<U<3>>> = (0..build.engine_lanes()).map(constant).collect(),
        lane_mask: Constant<U<3>> = constant(build.engine_lanes() - 1),
        row_mask: Constant<U<24>> = constant(build.rows() - 1),
    }
}

impl Logic for Collector {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, turn, room, has_message, message, writing, granted, answered);
        clock!(self, clock, pokes);
        self.room.d.next = !self.pokes.level.val().get_bits::<2>(3).any();
        self.waits.next = false;
        self.has_message.d.next = false;
        for i in 0..self.filled.len() {
            self.waits.next = self.waits.val() || self.filled[i].val();
            self.taken[i].next = self.room.q.val() && self.turn.q.val() == self.lanes[i].val();
            if self.turn.q.val() == self.lanes[i].val() {
                self.has_message.d.next = self.room.q.val() && self.filled[i].val();
                self.message.d.next = self.messages[i].val();
            }
        }
        if self.waits.val() && self.room.q.val() {
            self.turn.d.next = (self.turn.q.val() + 1) & self.lane_mask.val();
        }
        self.busy.next = self.waits.val() || self.pokes.filled.val();

        // The codes are those of `Output`.
        self.outputs.next = self.has_message.q.val() && self.message.q.val().outputs && !self.clear.val();
        self.writing.d.next.sets_rate = self.outputs.val() && self.message.q.val().output == 0;
        self.writing.d.next.sets_limit =
            self.outputs.val() && self.message.q.val().output.get_bits::<2>(1) == 1;
        self.writing.d.next.sets_timer =
            self.outputs.val() && self.message.q.val().output.get_bits::<2>(1) == 2;
        self.writing.d.next.present = !self.message.q.val().output.get_bit(0);
        self.writing.d.next.qp = self.message.q.val().qp;
        self.writing.d.next.value = self.message.q.val().value;
        self.to_steering.next = self.writing.q.val();
        self.granted.d.next.valid = self.outputs.val() && self.message.q.val().output == 1;
        self.granted.d.next.qp = self.message.q.val().qp;
        self.granted.d.next.bytes = self.message.q.val().value;
        self.grant.next = self.granted.q.val();
        self.answered.d.next = self.has_message.q.val() && self.message.q.val().answers;
        self.answers.next = self.answered.q.val();

        self.pokes.clear.next = self.clear.val();
        self.pokes.push.next = self.has_message.q.val() && self.message.q.val().pokes;
        self.pokes.tail.next = self.message.q.val().qp & self.row_mask.val();
        self.pokes.pop.next = self.poke_taken.val();
        self.poke.next.valid = self.pokes.filled.val();
        self.poke.next.qp = self.pokes.head.val() & self.row_mask.val();
    }
}
