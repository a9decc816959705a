use super::types::{Request, Standing, Visit};
use crate::Build;
use crate::common::{Directory, ForwardedRam};
use crate::hdl::*;
use crate::ports::{Event, QpState};

record! {
    /// A row's state, and the work that waits for its next pass.
    struct Mail {
        active: bool,
        failed: bool,
        takes_part: bool,
        /// The alarm has this row on its roster.
        enrolled: bool,
        fresh: bool,
        report: bool,
        sent: bool,
        /// At most 13 reports come between two passes, once the QP has had its first permit.
        bytes: U<20>,
        cnps: U<13>,
    }

    pub struct Swap {
        tried: bool,
        done: bool,
        /// The former owner's. It holds until the next swap.
        standing: Standing,
    }

    pub struct InboxTally {
        cnp_accepted: bool,
        cnp_ignored: bool,
        cnp_saturated: bool,
        sent_ignored: bool,
    }
}

logic_block! {
    /// Checks each request against the row's owner and state, and collects the work of a pass.
    ///
    /// One request a clock, for any order of rows. A pass takes all of the bytes and one CNP.
    /// Failing or resetting a QP empties its inbox, in order with the events around it.
    pub struct Inbox(build: Build) {
        pub clock: Signal<In, Clock>,
        pub new_owner: Signal<In, Event>,
        /// Clock 2.
        pub request: Signal<In, Request>,
        /// Clock 5.
        pub leads: Signal<In, bool>,
        /// Clock 7, as are the outputs below.
        pub visit: Signal<Out, Visit>,
        pub work_left: Signal<Out, bool>,
        /// A row that has its first owner since the core's reset.
        pub enrol: Signal<Out, Event>,
        pub tally: Signal<Out, InboxTally>,
        /// With a cache: the standing that a swap brings, and what came of the swap.
        pub entering: Vec<Signal<In, Standing>> = several(build.caches()),
        pub swap: Signal<Out, Swap>,
        directory: Directory = Directory::new(build),
        mail: ForwardedRam<Mail> = ForwardedRam::new(build),
        fetch: DFF<Request>,
        compare: DFF<Request>,
        filter: DFF<Request>,
        /// Without the events for other QPs, and valid only if it leads.
        merge: DFF<Request>,
        stray: DFF<InboxTally>,
        stops: DFF<bool>,
        taken: DFF<Visit>,
        enrols: DFF<bool>,
        counted: DFF<InboxTally>,
        swapped: DFF<Swap>,
        forgets: Constant<bool> = Constant::new(build.forgets()),
        standing: Signal<Local, Standing>,
        old: Signal<Local, Mail>,
        new: Signal<Local, Mail>,
        cnp: Signal<Local, bool>,
        takes: Signal<Local, bool>,
        row_mask: Constant<U<24>> = constant(build.rows() - 1),
    }
}

impl Logic for Inbox {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, fetch, compare, filter, merge, stray, stops, taken, enrols, counted, swapped);
        clock!(self, clock, directory, mail);
        self.directory.new_owner.next = self.new_owner.val();
        self.directory.qp.next = self.request.val().qp;
        self.fetch.d.next = self.request.val();
        self.mail.access.next.valid = self.fetch.q.val().valid;
        self.mail.access.next.qp = self.fetch.q.val().qp;
        self.compare.d.next = self.fetch.q.val();
        self.filter.d.next = self.compare.q.val();

        self.merge.d.next = self.filter.q.val();
        self.merge.d.next.valid = self.leads.val();
        // A row that never had an owner has no QPN in the directory, so the row bits come from the request.
        self.merge.d.next.qp = (self.directory.owner.val().qp & !self.row_mask.val())
            | (self.filter.q.val().qp & self.row_mask.val());
        for _cache in 0..self.entering.len() {
            if self.filter.q.val().swap && !self.forgets.val() {
                self.merge.d.next.qp = self.filter.q.val().qp;
            }
        }
        self.merge.d.next.cnp = self.filter.q.val().cnp && self.directory.owner.val().valid;
        self.merge.d.next.sent = self.filter.q.val().sent && self.directory.owner.val().valid;
        if !(self.filter.q.val().sent && self.directory.owner.val().valid) {
            self.merge.d.next.bytes = 0.into();
        }
        self.stray.d.next.cnp_ignored = self.filter.q.val().cnp && !self.directory.owner.val().valid;
        self.stray.d.next.sent_ignored = self.filter.q.val().sent && !self.directory.owner.val().valid;
        self.stops.d.next =
            self.filter.q.val().fail || self.filter.q.val().reset || self.filter.q.val().clear;

        self.old.next = self.mail.current.val();
        self.new.next = self.old.val();
        self.cnp.next =
            self.merge.q.val().cnp && self.old.val().takes_part && !self.old.val().cnps.get_bit(12);
        self.new.next.sent = self.old.val().sent || (self.merge.q.val().sent && self.old.val().active);
        self.new.next.bytes = self.old.val().bytes + self.merge.q.val().bytes.get_bits::<20>(0);
        self.new.next.report = self.old.val().report || self.merge.q.val().report;
        if self.merge.q.val().start {
            self.new.next.active = true;
            self.new.next.takes_part = self.merge.q.val().takes_part;
            self.new.next.enrolled = true;
            self.new.next.fresh = true;
        }
        if self.stops.q.val() {
            self.new.next.active = false;
            self.new.next.takes_part = false;
            self.new.next.failed = self.merge.q.val().fail && !self.merge.q.val().clear;
        }

        // The pass that initialises a context leaves all other work to the next one.
        self.takes.next = self.merge.q.val().valid && !self.old.val().fresh && !self.stops.q.val();
        self.taken.d.next.valid = self.merge.q.val().valid;
        self.taken.d.next.qp = self.merge.q.val().qp;
        self.taken.d.next.cnp = self.takes.val() && (self.cnp.val() || self.old.val().cnps.any());
        self.taken.d.next.sent = self.takes.val() && self.new.val().sent;
        self.taken.d.next.bytes = self.new.val().bytes;
        self.taken.d.next.report = self.new.val().report;
        self.taken.d.next.fresh = self.new.val().fresh || !(self.new.val().active || self.new.val().failed);
        if self.new.val().active {
            self.taken.d.next.state = QpState::Active;
        } else if self.new.val().failed {
            self.taken.d.next.state = QpState::Error;
        } else {
            self.taken.d.next.state = QpState::Free;
        }
        self.enrols.d.next =
            self.merge.q.val().start && !self.old.val().enrolled && !self.merge.q.val().clear;
        self.counted.d.next.cnp_accepted = self.cnp.val();
        self.counted.d.next.cnp_saturated = self.merge.q.val().cnp && self.old.val().cnps.get_bit(12);
        self.counted.d.next.cnp_ignored =
            self.stray.q.val().cnp_ignored || (self.merge.q.val().cnp && !self.old.val().takes_part);
        self.counted.d.next.sent_ignored =
            self.stray.q.val().sent_ignored || (self.merge.q.val().sent && !self.old.val().active);

        if self.stops.q.val() {
            self.new.next.cnps = 0.into();
        } else if self.cnp.val() && !self.takes.val() {
            self.new.next.cnps = self.old.val().cnps + 1;
        } else if self.takes.val() && !self.cnp.val() && self.old.val().cnps.any() {
            self.new.next.cnps = self.old.val().cnps - 1;
        }
        if self.takes.val() || self.stops.q.val() || !self.old.val().active {
            self.new.next.sent = false;
            self.new.next.bytes = 0.into();
        }
        if self.merge.q.val().valid || self.merge.q.val().clear {
            self.new.next.fresh = false;
            self.new.next.report = false;
        }
        if self.merge.q.val().clear {
            self.new.next.enrolled = false;
        }
        // A swap is a pass of the new owner. Without memory, it is the old owner's restart at line rate.
        self.taken.d.next.swap = self.merge.q.val().swap;
        self.swapped.d.next.tried = self.merge.q.val().swap;
        self.takes.next = self.merge.q.val().valid
            && !(self.old.val().sent
                || self.old.val().cnps.any()
                || self.old.val().report
                || self.old.val().fresh);
        self.swapped.d.next.done = self.takes.val();
        for i in 0..self.entering.len() {
            self.standing.next = self.entering[i].val();
            if self.merge.q.val().swap {
                self.new.next = self.old.val();
                self.swapped.d.next.standing.active = self.old.val().active;
                self.swapped.d.next.standing.failed = self.old.val().failed;
                self.swapped.d.next.standing.takes_part = self.old.val().takes_part;
                self.taken.d.next.valid = self.takes.val();
                self.enrols.d.next = self.takes.val() && !self.old.val().enrolled;
                if self.takes.val() {
                    self.new.next.active = self.standing.val().active;
                    self.new.next.failed = self.standing.val().failed;
                    self.new.next.takes_part = self.standing.val().takes_part;
                    self.new.next.enrolled = true;
                }
                self.taken.d.next.fresh = true;
                if !self.forgets.val() {
                    self.taken.d.next.state = QpState::Free;
                    if self.standing.val().active {
                        self.taken.d.next.fresh = false;
                        self.taken.d.next.state = QpState::Active;
                    } else if self.standing.val().failed {
                        self.taken.d.next.fresh = false;
                        self.taken.d.next.state = QpState::Error;
                    }
                }
            }
        }
        self.swap.next = self.swapped.q.val();
        self.mail.changed.next = self.new.val();

        self.visit.next = self.taken.q.val();
        self.work_left.next = self.mail.written.val().sent || self.mail.written.val().cnps.any();
        self.enrol.next.valid = self.enrols.q.val();
        self.enrol.next.qp = self.taken.q.val().qp;
        self.tally.next = self.counted.q.val();
    }
}
