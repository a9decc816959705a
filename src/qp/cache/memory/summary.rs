use crate::Build;
use crate::common::Delay;
use crate::hdl::*;
use crate::ports::{Due, Event};
use crate::qp::cache::geometry::block_bits;

codes! {
    enum Step {
        Idle,
        Read,
        Fetch,
        Compare,
        Write,
    }
}

record! {
    /// A QP, and a time by which its block has to be scanned.
    pub struct Reminder {
        qp: U<24>,
        due: Due,
    }
}

logic_block! {
    /// For each block of the deadlines in memory, a time that is no later than any of them.
    ///
    /// It looks at one block a clock, up to the highest that has had a deadline, and hands a due one
    /// to the scanner. A reminder takes 5 clocks.
    pub struct Summary(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        pub now_ns: Signal<In, U<32>>,
        pub reminder: Signal<In, Reminder>,
        pub ready: Signal<Out, bool>,
        /// The first QP of a block. Its time is gone, so the scan has to bring a reminder for what is left.
        pub scan: Signal<Out, Event>,
        pub scanning: Signal<In, bool>,
        pub busy: Signal<Out, bool>,
        times: Ram<Due> = Ram::new(build.qps().ilog2() as usize - block_bits(build)),
        step: DFF<Step>,
        now: DFF<U<32>>,
        cursor: DFF<U<12>>,
        highest: DFF<U<12>>,
        address: DFF<Event>,
        polled: Delay<Event> = Delay::new(3),
        fetched: DFF<Due>,
        reached: DFF<bool>,
        wanted: DFF<Event>,
        begins: DFF<bool>,
        block: DFF<U<12>>,
        lower: DFF<Due>,
        earlier: DFF<bool>,
        write: DFF<Reminder>,
        writes: DFF<bool>,
        polls: Signal<Local, bool>,
        block_bits: Constant<U<4>> = constant(block_bits(build)),
    }
}

impl Logic for Summary {
    #[hdl_gen]
    fn update(&mut self) {
        self.now.d.next = self.now_ns.val();
        self.ready.next = self.step.q.val() == Step::Idle;
        self.busy.next = self.step.q.val() != Step::Idle || self.wanted.q.val().valid;
        self.times.read_enable.next = true;
        self.times.read_address.next = self.address.q.val().qp;
        self.times.write_enable.next = self.writes.q.val();
        self.times.write_address.next = self.write.q.val().qp;
        self.times.write_data.next = self.write.q.val().due;

        // A poll that meets a write may read anything, and so scan for nothing or wait a lap.
        self.polls.next = !self.wanted.q.val().valid && !self.begins.q.val() && !self.scanning.val();
        self.address.d.next.valid = self.polls.val();
        self.address.d.next.qp = self.cursor.q.val().get_bits::<24>(0);
        if self.step.q.val() == Step::Idle && self.reminder.val().due.valid {
            self.address.d.next.valid = false;
            self.address.d.next.qp = self.reminder.val().qp >> self.block_bits.val();
        } else if self.polls.val() {
            self.cursor.d.next = self.cursor.q.val() - 1;
            if !self.cursor.q.val().any() {
                self.cursor.d.next = self.highest.q.val();
            }
        }
        self.polled.early.next = self.address.q.val();
        self.fetched.d.next = self.times.read_data.val();
        self.reached.d.next =
            self.fetched.q.val().valid && !(self.now.q.val() - self.fetched.q.val().ns).get_bit(31);
        if self.polls.val() {
            self.wanted.d.next.valid = self.polled.late.val().valid && self.reached.q.val();
            self.wanted.d.next.qp = self.polled.late.val().qp;
        }
        self.scan.next.valid = self.begins.q.val();
        self.scan.next.qp = self.wanted.q.val().qp << self.block_bits.val();

        self.earlier.d.next =
            !self.fetched.q.val().valid || (self.lower.q.val().ns - self.fetched.q.val().ns).get_bit(31);
        self.begins.d.next = false;
        self.writes.d.next = false;
        self.write.d.next.qp = self.block.q.val().get_bits::<24>(0);
        self.write.d.next.due = self.lower.q.val();
        match self.step.q.val() {
            Step::Idle => {
                self.lower.d.next = self.reminder.val().due;
                self.block.d.next = (self.reminder.val().qp >> self.block_bits.val()).get_bits::<12>(0);
                self.write.d.next.qp = self.wanted.q.val().qp;
                self.write.d.next.due.valid = false;
                if self.reminder.val().due.valid {
                    self.step.d.next = Step::Read;
                } else if self.wanted.q.val().valid {
                    self.writes.d.next = true;
                    self.begins.d.next = true;
                    self.wanted.d.next.valid = false;
                    // The next lap goes on below this block, so that none is passed over.
                    self.cursor.d.next = self.wanted.q.val().qp.get_bits::<12>(0) - 1;
                    if !self.wanted.q.val().qp.any() {
                        self.cursor.d.next = self.highest.q.val();
                    }
                }
            }
            Step::Read => {
                if self.block.q.val() > self.highest.q.val() {
                    self.highest.d.next = self.block.q.val();
                }
                self.step.d.next = Step::Fetch;
            }
            Step::Fetch => self.step.d.next = Step::Compare,
            Step::Compare => self.step.d.next = Step::Write,
            _ => {
                self.writes.d.next = self.earlier.q.val();
                self.step.d.next = Step::Idle;
            }
        }
        if self.sweep.val().valid {
            self.step.d.next = Step::Idle;
            self.cursor.d.next = 0.into();
            self.highest.d.next = 0.into();
            self.wanted.d.next.valid = false;
            self.begins.d.next = false;
            self.writes.d.next = true;
            self.write.d.next.qp = self.sweep.val().qp;
            self.write.d.next.due.valid = false;
        }
    }
}
