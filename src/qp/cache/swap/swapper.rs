use crate::Build;
use crate::cnp::{Row, RowLeft};
use crate::common::{Level, Linger, SmallFifo};
use crate::hdl::*;
use crate::ports::Event;
use crate::qp::cache::line::Unpack;
use crate::qp::cache::types::{Departure, Job, Words};
use crate::rate::{Entering, Left};

codes! {
    enum Step {
        Idle,
        /// For the victim's last requests to go ahead.
        Await,
        Swap,
        /// The victim had work left. The pause lets its retry in.
        Pause,
        Hand,
    }
}

logic_block! {
    /// Exchanges a row's context for the new owner's in one pass of the update pipeline, and hands
    /// the old one on. A line takes 11 clocks.
    pub struct Swapper(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub job: Signal<In, Job>,
        pub row_left: Signal<In, RowLeft>,
        pub victim_served: Signal<In, bool>,
        /// The next word of a context. All four are there before their job is.
        pub body: Signal<In, U<64>>,
        pub body_taken: Signal<Out, bool>,
        pub swap: Signal<Out, Event>,
        pub swap_taken: Signal<In, bool>,
        pub entering: Signal<Out, Entering>,
        pub left: Signal<In, Left>,
        pub departure: Signal<Out, Departure>,
        pub departure_taken: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        jobs: SmallFifo<Job> = SmallFifo::new(),
        rows: SmallFifo<Row> = SmallFifo::new(),
        served: Level = Level::new(4),
        unpack: Unpack = Unpack::new(),
        pause: Linger = Linger::new(32),
        step: DFF<Step>,
        current: DFF<Job>,
        words: DFF<Words>,
        /// A one for each word that is still to load.
        loading: DFF<U<4>>,
        asking: DFF<bool>,
        hands: DFF<bool>,
        begins: Signal<Local, bool>,
        ends: Signal<Local, bool>,
        forgets: Constant<bool> = Constant::new(build.forgets()),
    }
}

impl Logic for Swapper {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, step, current, words, loading, asking, hands);
        clock!(self, clock, jobs, rows, served, pause);
        self.begins.next =
            self.step.q.val() == Step::Await && self.served.level.val().any() && self.rows.filled.val();
        self.ends.next =
            self.step.q.val() == Step::Hand && (self.departure_taken.val() || !self.hands.q.val());
        self.jobs.clear.next = self.clear.val();
        self.jobs.push.next = self.job.val().valid;
        self.jobs.tail.next = self.job.val();
        self.jobs.pop.next = self.step.q.val() == Step::Idle;
        self.rows.clear.next = self.clear.val();
        self.rows.push.next = self.row_left.val().valid;
        self.rows.tail.next = self.row_left.val().row;
        self.rows.pop.next = self.ends.val();
        self.served.clear.next = self.clear.val();
        self.served.up.next = self.victim_served.val();
        self.served.down.next = self.begins.val();
        self.pause.pulse.next = self.left.val().valid && !self.left.val().swapped;
        self.busy.next = self.step.q.val() != Step::Idle;

        self.loading.d.next = self.loading.q.val() >> 1;
        self.body_taken.next = self.loading.q.val().get_bit(0) && self.current.q.val().stored;
        if self.loading.q.val().get_bit(0) {
            self.words.d.next.w0 = self.words.q.val().w1;
            self.words.d.next.w1 = self.words.q.val().w2;
            self.words.d.next.w2 = self.words.q.val().w3;
            self.words.d.next.w3 = self.body.val();
        }
        self.unpack.words.next = self.words.q.val();
        self.entering.next.qp = self.current.q.val().placed;
        self.entering.next.standing = self.current.q.val().standing;
        self.entering.next.context = self.unpack.line.val().context;
        self.entering.next.context.dcqcn.timers.byte_stage = self.current.q.val().byte_stage;
        self.swap.next.valid = self.asking.q.val();
        self.swap.next.qp = self.current.q.val().placed;
        if self.swap_taken.val() {
            self.asking.d.next = false;
        }

        self.departure.next.qp.valid = self.hands.q.val();
        self.departure.next.qp.qp = self.current.q.val().victim.qp;
        self.departure.next.line.context = self.left.val().context;
        self.departure.next.line.standing = self.left.val().standing;
        self.departure.next.line.row = self.rows.head.val();
        self.departure.next.line.peer = self.current.q.val().victim_peer;
        self.departure.next.line.pinned = self.current.q.val().victim_pinned;

        match self.step.q.val() {
            Step::Idle => {
                self.current.d.next = self.jobs.head.val();
                if self.jobs.filled.val() {
                    // The last word is in just before the earliest pass reads it.
                    self.loading.d.next = 0b1111.into();
                    self.step.d.next = Step::Await;
                }
            }
            Step::Await => {
                if self.begins.val() {
                    self.asking.d.next = true;
                    self.step.d.next = Step::Swap;
                }
            }
            Step::Swap => {
                if self.left.val().valid && self.left.val().swapped {
                    self.hands.d.next = self.current.q.val().victim.valid && !self.forgets.val();
                    self.step.d.next = Step::Hand;
                } else if self.left.val().valid {
                    self.step.d.next = Step::Pause;
                }
            }
            Step::Pause => {
                if !self.pause.high.val() {
                    self.asking.d.next = true;
                    self.step.d.next = Step::Swap;
                }
            }
            _ => {
                if self.ends.val() {
                    self.hands.d.next = false;
                    self.step.d.next = Step::Idle;
                }
            }
        }
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.asking.d.next = false;
            self.hands.d.next = false;
        }
    }
}
