use crate::Build;
use crate::common::{Delay, SmallFifo};
use crate::hdl::*;
use crate::ports::{Due, Event};

record! {
    pub struct Deadlines {
        timer: Due,
        release: Due,
    }

    /// A place in the express ring. Its waits are short, so 15 bits of time are enough.
    struct Express {
        valid: bool,
        row: U<24>,
        ns: U<15>,
    }
}

logic_block! {
    /// Wakes a row when its timer or its permit is due.
    ///
    /// A scan of the rows that have had an owner, one a clock, finds every deadline, and repeats
    /// a wake-up until a pass moves it. A fast QP could not wait for a lap over many slow ones, so
    /// short waits also get one of 16 places in an express ring, if one is free.
    pub struct Alarm(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, U<32>>,
        pub enrol: Signal<In, Event>,
        pub set: Signal<In, Event>,
        pub deadlines: Signal<In, Deadlines>,
        /// With `set`: the release is near.
        pub express: Signal<In, bool>,
        pub wake: Signal<Out, Event>,
        pub wake_ready: Signal<In, bool>,
        roster: Ram<U<24>> = Ram::new(build.row_bits()),
        enrolled: DFF<U<16>>,
        cursor: DFF<U<16>>,
        paused: DFF<bool>,
        listed: DFF<bool>,
        named: DFF<Event>,
        schedule: Ram<Deadlines> = Ram::new(build.row_bits()),
        scanned: Delay<Event> = Delay::new(3),
        fetched: DFF<Deadlines>,
        timer_due: DFF<bool>,
        release_due: DFF<bool>,
        boarding: DFF<Express>,
        ring: Delay<Express> = Delay::new(14),
        checked: DFF<Express>,
        express_due: DFF<bool>,
        returned: DFF<Express>,
        found: DFF<Event>,
        wakes: SmallFifo<U<24>> = SmallFifo::new(),
        scan_hit: Signal<Local, bool>,
        express_hit: Signal<Local, bool>,
        row_mask: Constant<U<24>> = constant(build.rows() - 1),
        count_mask: Constant<U<16>> = constant((2 * build.rows() - 1) | 15),
    }
}

impl Logic for Alarm {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, enrolled, cursor, paused, listed, named, fetched, timer_due, release_due);
        dff_setup!(self, clock, boarding, checked, express_due, returned, found);
        clock!(self, clock, roster, schedule, scanned, ring, wakes);
        self.roster.write_enable.next = self.enrol.val().valid;
        self.roster.write_address.next = self.enrolled.q.val().get_bits::<24>(0);
        self.roster.write_data.next = self.enrol.val().qp & self.row_mask.val();
        if self.enrol.val().valid {
            self.enrolled.d.next = (self.enrolled.q.val() + 1) & self.count_mask.val();
        }
        self.schedule.write_enable.next = self.set.val().valid;
        self.schedule.write_address.next = self.set.val().qp;
        self.schedule.write_data.next = self.deadlines.val();

        // A lap takes at least 16 clocks, which spaces out the repeats of a wake-up.
        // The scan pauses while the queue still has room for all that is on its way.
        self.paused.d.next = self.wakes.level.val() >= 8;
        if !self.paused.q.val() {
            self.cursor.d.next = (self.cursor.q.val() - 1) & self.count_mask.val();
            if !self.cursor.q.val().any() {
                self.cursor.d.next = self.enrolled.q.val() | 15;
            }
        }
        self.roster.read_enable.next = true;
        self.roster.read_address.next = self.cursor.q.val().get_bits::<24>(0);
        self.listed.d.next = !self.paused.q.val() && self.cursor.q.val() < self.enrolled.q.val();
        self.named.d.next.valid = self.listed.q.val();
        self.named.d.next.qp = self.roster.read_data.val() & self.row_mask.val();
        self.schedule.read_enable.next = true;
        self.schedule.read_address.next = self.named.q.val().qp;
        self.scanned.early.next = self.named.q.val();
        self.fetched.d.next = self.schedule.read_data.val();
        self.timer_due.d.next = self.fetched.q.val().timer.valid
            && !(self.now_ns.val() - self.fetched.q.val().timer.ns).get_bit(31);
        self.release_due.d.next = self.fetched.q.val().release.valid
            && !(self.now_ns.val() - self.fetched.q.val().release.ns).get_bit(31);
        self.scan_hit.next =
            self.scanned.late.val().valid && (self.timer_due.q.val() || self.release_due.q.val());

        self.checked.d.next = self.ring.late.val();
        self.express_due.d.next = self.ring.late.val().valid
            && !(self.now_ns.val().get_bits::<15>(0) - self.ring.late.val().ns).get_bit(14);
        self.express_hit.next = self.express_due.q.val() && !self.scan_hit.val() && !self.paused.q.val();
        self.returned.d.next = self.checked.q.val();
        self.returned.d.next.valid =
            self.checked.q.val().valid && !self.express_hit.val() && !self.clear.val();
        self.ring.early.next = self.returned.q.val();
        if !self.returned.q.val().valid {
            self.ring.early.next = self.boarding.q.val();
            self.boarding.d.next.valid = false;
        }
        if self.set.val().valid && self.express.val() {
            self.boarding.d.next.valid = true;
            self.boarding.d.next.row = self.set.val().qp & self.row_mask.val();
            self.boarding.d.next.ns = self.deadlines.val().release.ns.get_bits::<15>(0);
        }

        self.found.d.next.valid = self.scan_hit.val() || self.express_hit.val();
        self.found.d.next.qp = self.checked.q.val().row;
        if self.scan_hit.val() {
            self.found.d.next.qp = self.scanned.late.val().qp;
        }
        self.wakes.clear.next = self.clear.val();
        self.wakes.push.next = self.found.q.val().valid;
        self.wakes.tail.next = self.found.q.val().qp & self.row_mask.val();
        self.wakes.pop.next = self.wake_ready.val();
        self.wake.next.valid = self.wakes.filled.val();
        self.wake.next.qp = self.wakes.head.val() & self.row_mask.val();
        if self.clear.val() {
            self.enrolled.d.next = 0.into();
            self.cursor.d.next = 0.into();
        }
    }
}
