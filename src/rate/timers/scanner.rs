use crate::Build;
use crate::hdl::*;
use crate::ports::Due;
use crate::qp::port::RowRef;
use crate::types::{Row, Time};

/// The most lines of a bank, and of a group, as powers of 2.
const MOST_LINE_BITS: usize = 10;
const MOST_GROUP_BITS: usize = 5;
const MOST_BANKS: usize = Build::MOST_QPS >> MOST_LINE_BITS;

type Line = U<MOST_LINE_BITS>;

fn line_bits(build: Build) -> usize {
    build.row_bits().min(MOST_LINE_BITS)
}

fn banks(build: Build) -> usize {
    build.rows() >> line_bits(build)
}

/// There are always two groups or more.
fn group_bits(build: Build) -> usize {
    (line_bits(build) - 1).min(MOST_GROUP_BITS)
}

codes! {
    enum Step {
        /// Skips the groups that are not active.
        Seek,
        /// Reads the lines of a group.
        Scan,
        /// Waits for the last of them, and takes the group off the active list if it had no deadline.
        Drain,
    }
}

record! {
    struct LineRef {
        valid: bool,
        line: Line,
    }
}

logic_block! {
    /// Keeps a deadline for each row, and wakes the rows whose deadline has come, once on each lap.
    ///
    /// A *line* is what it reads on one clock: one row, or above 1,024 rows one from each bank of that size. A
    /// *group* is up to 32 lines, and the *active list* has a bit for each group that may hold a deadline. A lap
    /// takes a clock for an idle group and 36 for an active one, so at most 1,152 in any build. It pauses while a
    /// wake-up is offered.
    ///
    /// `clear` stops the scan. Every row has to be stored without a deadline before it is used.
    pub struct TimerScanner(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        pub now_ns: Signal<In, Time>,
        /// Replaces the row's deadline.
        pub store: Signal<In, RowRef>,
        pub deadline: Signal<In, Due>,
        /// Offered until `wake_taken`.
        pub wake: Signal<Out, RowRef>,
        pub wake_taken: Signal<In, bool>,
        banks: Vec<Ram<Due>> = (0..banks(build)).map(|_| Ram::new(line_bits(build))).collect(),
        active_list: LutRam<bool> = LutRam::new(line_bits(build) - group_bits(build)),
        step: DFF<Step>,
        cursor: DFF<Line>,
        /// The cursor's group had a deadline, or got one, since its scan began.
        group_in_use: DFF<bool>,
        /// The line at the banks' outputs, and the one in `fetched`.
        reading: DFF<LineRef>,
        comparing: DFF<LineRef>,
        fetched: Vec<DFF<Due>> = several(banks(build)),
        /// The line after that, and a bit for each of its rows that is still to be woken.
        due_line: DFF<Line>,
        due_banks: DFF<U<MOST_BANKS>>,
        found: Signal<Local, U<MOST_BANKS>>,
        has_deadline: Signal<Local, bool>,
        first_due_bank: Signal<Local, Row>,
        _bank_bits: u64 = banks(build).ilog2().into(),
        _bank_mask: u64 = banks(build) as u64 - 1,
        _all_banks: u64 = (1 << banks(build)) - 1,
        _group_bits: u64 = group_bits(build) as u64,
        _last_of_group: u64 = (1 << group_bits(build)) - 1,
        _line_mask: u64 = (1 << line_bits(build)) - 1,
    }
}

impl Logic for TimerScanner {
    #[hdl_gen]
    fn update(&mut self) {
        let store = self.store.val();
        let stored_line = (store.row >> self._bank_bits).get_bits::<MOST_LINE_BITS>(0) & self._line_mask;
        let cursor = self.cursor.q.val();
        let due_banks = self.due_banks.q.val() & self._all_banks;
        let advances = !due_banks.any();

        self.found.next = 0.into();
        self.has_deadline.next = false;
        self.first_due_bank.next = 0.into();
        for bank in 0..self.banks.len() {
            self.banks[bank].write_enable.next = store.valid && (store.row & self._bank_mask) == bank as u64;
            self.banks[bank].write_address.next = stored_line.get_bits::<24>(0);
            self.banks[bank].write_data.next = self.deadline.val();
            self.banks[bank].read_enable.next = advances;
            self.banks[bank].read_address.next = cursor.get_bits::<24>(0);
            if advances {
                self.fetched[bank].d.next = self.banks[bank].read_data.val();
            }
            let deadline = self.fetched[bank].q.val();
            let counts = self.comparing.q.val().valid && deadline.valid;
            self.has_deadline.next = self.has_deadline.val() || counts;
            self.found.next =
                self.found.val().replace_bit(bank, counts && !(self.now_ns.val() - deadline.ns).get_bit(31));
        }
        for above in 0..self.banks.len() {
            if due_banks.get_bit(self.banks.len() - 1 - above) {
                self.first_due_bank.next = ((self.banks.len() - 1 - above) as u64).into();
            }
        }

        if advances {
            self.reading.d.next = LineRef { valid: self.step.q.val() == Step::Scan, line: cursor };
            self.comparing.d.next = self.reading.q.val();
            self.due_line.d.next = self.comparing.q.val().line;
            self.due_banks.d.next = self.found.val();
        } else if self.wake_taken.val() {
            self.due_banks.d.next = due_banks & (due_banks - 1);
        }
        self.wake.next = RowRef {
            valid: !advances,
            row: (self.due_line.q.val().get_bits::<24>(0) << self._bank_bits) | self.first_due_bank.val(),
        };

        let group = cursor >> self._group_bits;
        let stored_group = stored_line >> self._group_bits;
        let activates = store.valid && self.deadline.val().valid;
        let drained =
            self.step.q.val() == Step::Drain && !self.reading.q.val().valid && !self.comparing.q.val().valid;
        // A group that cannot leave the list now, for want of the port, does so on a later lap.
        let uses_port = activates || self.clear.val();
        self.active_list.write_enable.next = uses_port || (drained && !self.group_in_use.q.val());
        self.active_list.write_address.next =
            if uses_port { stored_group.get_bits::<24>(0) } else { group.get_bits::<24>(0) };
        self.active_list.write_data.next = activates;
        self.active_list.read_address.next = group.get_bits::<24>(0);
        if self.has_deadline.val() || (activates && stored_group == group) {
            self.group_in_use.d.next = true;
        }

        let next_group = ((cursor | self._last_of_group) + 1) & self._line_mask;
        match self.step.q.val() {
            Step::Seek => {
                self.group_in_use.d.next = false;
                if self.active_list.read_data.val() {
                    self.step.d.next = Step::Scan;
                } else {
                    self.cursor.d.next = next_group;
                }
            }
            Step::Scan => {
                if advances && (cursor & self._last_of_group) == self._last_of_group {
                    self.step.d.next = Step::Drain;
                } else if advances {
                    self.cursor.d.next = (cursor + 1) & self._line_mask;
                }
            }
            Step::Drain => {
                if drained {
                    self.step.d.next = Step::Seek;
                    self.cursor.d.next = next_group;
                }
            }
        }
        if self.clear.val() {
            self.step.d.next = Step::Seek;
            self.cursor.d.next = 0.into();
            self.reading.d.next.valid = false;
            self.comparing.d.next.valid = false;
            self.due_banks.d.next = 0.into();
        }
    }
}
