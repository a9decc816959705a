use super::types::Delivery;
use crate::Build;
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::ports::Feedback;

record! {
    pub struct Job {
        event: Feedback,
        now_ns: U<32>,
        program: U<3>,
        /// Its program has a handler for it, which begins at `entry`.
        handled: bool,
        entry: U<8>,
        /// A command waits for it.
        answers: bool,
    }
}

logic_block! {
    /// Writes each event into the queue of its thread, in 4 clocks.
    ///
    /// A queue's tail is always spare, so an event is written there again and again until there is room.
    pub struct Courier(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub job: Signal<In, Job>,
        /// For one more job, beside those that are in the dispatcher.
        pub room: Signal<Out, bool>,
        /// By lane, and then thread.
        pub full: Vec<Signal<In, U<8>>> = several(build.engine_lanes()),
        pub delivery: Signal<Out, Delivery>,
        pub busy: Signal<Out, bool>,
        jobs: SmallFifo<Job> = SmallFifo::new(),
        has_room: DFF<bool>,
        number: DFF<U<2>>,
        sending: DFF<Delivery>,
        lane_full: DFF<U<8>>,
        /// With the last pair.
        commits: DFF<bool>,
        head: Signal<Local, Job>,
        lanes: Vec<Constant<U<6>>> = (0..build.engine_lanes()).map(constant).collect(),
        lane_mask: Constant<U<6>> = constant(build.engine_lanes() - 1),
        lane_bits: Constant<U<2>> = constant(build.engine_lanes().ilog2() as usize),
    }
}

impl Logic for Courier {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, has_room, number, sending, lane_full, commits);
        clock!(self, clock, jobs);
        self.jobs.clear.next = self.clear.val();
        self.jobs.push.next =
            self.job.val().event.valid && (self.job.val().handled || self.job.val().answers);
        self.jobs.tail.next = self.job.val();
        self.jobs.pop.next = self.commits.q.val();
        self.has_room.d.next = !self.jobs.level.val().get_bits::<2>(3).any();
        self.room.next = self.has_room.q.val();
        self.busy.next = self.jobs.filled.val();

        self.head.next = self.jobs.head.val();
        self.number.d.next = self.number.q.val() + self.jobs.filled.val();
        self.sending.d.next.valid = self.jobs.filled.val();
        self.sending.d.next.thread = self.head.val().event.qp.get_bits::<6>(0);
        self.sending.d.next.number = self.number.q.val();
        self.sending.d.next.commits = self.commits.q.val();
        match self.number.q.val().index() {
            0 => {
                self.sending.d.next.pair.low = self.head.val().now_ns;
                self.sending.d.next.pair.high = (self.head.val().event.qp.get_bits::<40>(0)
                    | (self.head.val().entry.get_bits::<40>(0) << 24)
                    | (self.head.val().program.get_bits::<40>(0) << 32)
                    | (self.head.val().event.hop.get_bits::<40>(0) << 35))
                    .replace_bit(38, self.head.val().handled)
                    .replace_bit(39, self.head.val().answers);
            }
            1 => {
                self.sending.d.next.pair.low = self.head.val().event.bytes;
                self.sending.d.next.pair.high = self.head.val().event.time_ns.get_bits::<40>(0);
            }
            2 => {
                self.sending.d.next.pair.low = self.head.val().event.backlog.get_bits::<32>(0);
                self.sending.d.next.pair.high = self.head.val().event.extra.get_bits::<40>(0);
            }
            _ => {
                self.sending.d.next.pair.low = self.head.val().event.flag.into();
                self.sending.d.next.pair.high = self.head.val().event.hop.get_bits::<40>(0);
            }
        }
        self.delivery.next = self.sending.q.val();

        for i in 0..self.full.len() {
            if (self.sending.q.val().thread & self.lane_mask.val()) == self.lanes[i].val() {
                self.lane_full.d.next = self.full[i].val();
            }
        }
        self.commits.d.next = self.number.q.val() == 2
            && !(self.lane_full.q.val()
                >> (self.sending.q.val().thread >> self.lane_bits.val()).get_bits::<3>(0))
            .get_bit(0);
        if self.clear.val() {
            self.number.d.next = 0.into();
        }
    }
}
