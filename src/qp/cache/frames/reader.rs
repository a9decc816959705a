use crate::cnp::builder::FrameWord;
use crate::common::{Delay, Level, SmallFifo};
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::geometry::FRAME_WORDS;
use crate::qp::cache::types::{Burst, ToFrames};

record! {
    struct Staged {
        valid: bool,
        row: U<5>,
        spoilt: bool,
    }
}

logic_block! {
    /// Reads the CNP of each QP that is to get one into the next row of the builder, and has it sent.
    /// One that cannot be read is not sent.
    pub struct FrameReader() {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub notify: Signal<In, Event>,
        pub notify_done: Signal<Out, bool>,
        pub read: Signal<Out, Burst>,
        pub memory: Signal<In, ToFrames>,
        pub unfetched: Signal<Out, U<5>>,
        pub fetched: Signal<Out, bool>,
        pub word: Signal<Out, FrameWord>,
        pub last_halfword: Signal<Out, U<6>>,
        pub request: Signal<Out, Event>,
        pub sent: Signal<In, bool>,
        wanted: SmallFifo<U<24>> = SmallFifo::new(),
        awaited: Level = Level::new(5),
        landing: Delay<Staged> = Delay::new(3),
        staged: SmallFifo<Staged> = SmallFifo::new(),
        building: Level = Level::new(5),
        filling: DFF<Staged>,
        number: DFF<U<4>>,
        gathered: DFF<FrameWord>,
        requested: DFF<Event>,
        done: DFF<bool>,
        sends: Signal<Local, bool>,
        skips: Signal<Local, bool>,
        last_word: Constant<U<4>> = constant(FRAME_WORDS - 1),
    }
}

impl Logic for FrameReader {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, filling, number, gathered, requested, done);
        clock!(self, clock, wanted, awaited, landing, staged, building);
        self.wanted.clear.next = self.clear.val();
        self.wanted.push.next = self.notify.val().valid;
        self.wanted.tail.next = self.notify.val().qp;
        self.wanted.pop.next = self.memory.val().read_taken;
        self.read.next.valid = self.wanted.filled.val();
        self.read.next.offset = self.wanted.head.val().get_bits::<30>(0) << 7;
        self.read.next.words_less_one = self.last_word.val().get_bits::<6>(0);
        self.fetched.next = self.memory.val().beat.valid && self.memory.val().beat.last;
        self.awaited.clear.next = self.clear.val();
        self.awaited.up.next = self.notify.val().valid;
        self.awaited.down.next = self.fetched.val();
        self.unfetched.next = self.awaited.level.val().get_bits::<5>(0);

        self.gathered.d.next.valid = self.memory.val().beat.valid;
        self.gathered.d.next.qp = self.filling.q.val().row.get_bits::<24>(0);
        self.gathered.d.next.number = self.number.q.val();
        self.gathered.d.next.data = self.memory.val().beat.data;
        self.word.next = self.gathered.q.val();
        // The builder keeps the length that comes with the last word.
        self.last_halfword.next = self.gathered.q.val().data.get_bits::<6>(48);
        self.landing.early.next.valid = self.fetched.val();
        self.landing.early.next.row = self.filling.q.val().row;
        self.landing.early.next.spoilt = self.filling.q.val().spoilt || self.memory.val().beat.error;
        if self.fetched.val() {
            self.number.d.next = 0.into();
            self.filling.d.next.row = self.filling.q.val().row + 1;
            self.filling.d.next.spoilt = false;
        } else if self.memory.val().beat.valid {
            self.number.d.next = self.number.q.val() + 1;
            self.filling.d.next.spoilt = self.filling.q.val().spoilt || self.memory.val().beat.error;
        }

        // A CNP that is skipped is done once those before it are.
        self.sends.next = self.staged.filled.val() && !self.staged.head.val().spoilt;
        self.skips.next =
            self.staged.filled.val() && self.staged.head.val().spoilt && !self.building.level.val().any();
        self.staged.clear.next = self.clear.val();
        self.staged.push.next = self.landing.late.val().valid;
        self.staged.tail.next = self.landing.late.val();
        self.staged.pop.next = self.sends.val() || self.skips.val();
        self.building.clear.next = self.clear.val();
        self.building.up.next = self.sends.val();
        self.building.down.next = self.sent.val();
        self.requested.d.next.valid = self.sends.val();
        self.requested.d.next.qp = self.staged.head.val().row.get_bits::<24>(0);
        self.request.next = self.requested.q.val();
        self.done.d.next = self.sent.val() || self.skips.val();
        self.notify_done.next = self.done.q.val();
        if self.clear.val() {
            self.number.d.next = 0.into();
            self.filling.d.next.spoilt = false;
        }
    }
}
