use super::types::{Arrival, Path, Spread, SpreadWrite};
use crate::common::SmallFifo;
use crate::hdl::*;
use crate::multipath::Selector;
use crate::multipath::ports::{News, Request, Rules};
use crate::ports::{Binding, Event};
use crate::registers::PathSettings;
use crate::wire::types::{InlineRow, RowHit};

codes! {
    enum Cause {
        Unpaired,
        Paired,
        Loss,
        Verdict,
    }

    enum State {
        Idle,
        Read,
        Weigh,
        Ask,
        Wait,
        Write,
    }
}

record! {
    struct Job {
        cause: Cause,
        row: InlineRow,
        /// Of a verdict.
        path: Path,
        verdict: U<2>,
    }

    struct Entry {
        is_paired: bool,
        numbers: bool,
        /// The verdicts that have to come before the QP leaves the stack's port again.
        wait: U<15>,
        /// How often the next wait is doubled.
        backoff: U<3>,
        /// The verdicts that have come since it last left that port. It wraps, and then ends the backoff.
        calm: U<6>,
    }
}

logic_block! {
    /// Decides how each QP sends. It keeps the stack's source port until a verdict shows that the peer has this core, and
    /// then uses the selector's paths. A loss may be a dead path or a peer that no longer reorders, so that takes it back
    /// to the stack's port for a number of verdicts. That doubles with each try that soon ends in a loss.
    ///
    /// A verdict takes 18 clocks, and one that finds 16 waiting is skipped. The sweep leaves every QP on its own port.
    pub struct PathTable(rows: usize) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub sweep: Signal<In, Event>,
        pub init_done: Signal<Out, bool>,
        pub settings: Signal<In, PathSettings>,
        pub binding: Signal<In, Binding>,
        pub loss: Signal<In, RowHit>,
        pub arrival: Signal<In, Arrival>,
        pub write: Signal<Out, SpreadWrite>,
        /// Pairings and losses go before verdicts.
        changes: SmallFifo<Job> = SmallFifo::new(),
        verdicts: SmallFifo<Job> = SmallFifo::new(),
        /// Each QP's ports hash in their own way, so each has its own history.
        selector: Selector = Selector::spreading(rows, rows),
        entries: LutRam<Entry> = LutRam::new(rows.ilog2() as usize),
        state: DFF<State>,
        job: DFF<Job>,
        entry: DFF<Entry>,
        /// A shift register of the longest period, so that no QP meets the same salt each time.
        salt: DFF<U<7>>,
        written: DFF<SpreadWrite>,
        stores: DFF<bool>,
        waits: DFF<bool>,
        next_wait: DFF<U<15>>,
    }
}

impl Logic for PathTable {
    #[hdl_gen]
    fn update(&mut self) {
        let sweep = self.sweep.val();
        let settings = self.settings.val();
        let binding = self.binding.val();
        let arrival = self.arrival.val();
        let state = self.state.q.val();
        let job = self.job.q.val();
        let entry = self.entry.q.val();
        let pairing = if binding.paired { Cause::Paired } else { Cause::Unpaired };
        self.changes.clear.next = sweep.valid;
        self.changes.push.next = binding.valid || self.loss.val().valid;
        self.changes.tail.next = Job {
            cause: if binding.valid { pairing } else { Cause::Loss },
            row: if binding.valid { binding.row } else { self.loss.val().row },
            ..Job::default()
        };
        self.changes.pop.next = state == State::Idle;
        self.verdicts.clear.next = sweep.valid;
        self.verdicts.push.next = arrival.is_verdict;
        self.verdicts.tail.next = Job {
            cause: Cause::Verdict,
            row: arrival.row,
            path: arrival.path,
            verdict: arrival.grant.get_bits::<2>(0),
        };
        self.verdicts.pop.next = state == State::Idle && !self.changes.not_empty.val();

        let salt = self.salt.q.val();
        self.salt.d.next = (salt << 1) | salt.get_bits::<2>(5).xor();
        let news = match job.verdict.index() {
            1 => News::Path,
            2 => News::Receiver,
            _ => News::Clear,
        };
        self.selector.rst.next = self.rst.val();
        self.init_done.next = self.selector.init_done.val();
        self.selector.cfg.next = Rules {
            lmc: settings.path_lmc,
            penalty: settings.path_penalty,
            limit: settings.path_limit,
            ..Rules::default()
        };
        self.selector.request.next = Request {
            valid: state == State::Ask,
            qp: job.row.get_bits::<24>(0),
            news: if job.cause == Cause::Verdict { news } else { News::Open },
            destination: job.row.get_bits::<11>(0),
            path: job.path,
            salt: salt.get_bits::<3>(0),
            ..Request::default()
        };

        self.entries.read_address.next = job.row.get_bits::<24>(0);
        self.entries.write_enable.next = self.stores.q.val();
        self.entries.write_address.next = self.written.q.val().row.get_bits::<24>(0);
        self.entries.write_data.next = entry;
        self.write.next = SpreadWrite { valid: self.stores.q.val(), ..self.written.q.val() };
        self.written.d.next.row = job.row;
        self.stores.d.next = false;
        match state {
            State::Idle => {
                let has_change = self.changes.not_empty.val();
                self.job.d.next = if has_change { self.changes.head.val() } else { self.verdicts.head.val() };
                if has_change || self.verdicts.not_empty.val() {
                    self.state.d.next = State::Read;
                }
            }
            State::Read => {
                self.entry.d.next = self.entries.read_data.val();
                self.state.d.next = State::Weigh;
            }
            State::Weigh => {
                self.waits.d.next = entry.wait.any();
                self.next_wait.d.next = settings.path_retry_verdicts.get_bits::<15>(0) << entry.backoff;
                let asks = job.cause == Cause::Paired || job.cause == Cause::Verdict;
                self.state.d.next = if asks { State::Ask } else { State::Write };
            }
            State::Ask => {
                if self.selector.request_ready.val() {
                    self.state.d.next = State::Wait;
                }
            }
            State::Wait => {
                if self.selector.choice.val().valid {
                    self.state.d.next = State::Write;
                }
            }
            State::Write => {
                let is_verdict = job.cause == Cause::Verdict && entry.is_paired;
                let numbers = is_verdict || (job.cause == Cause::Loss && entry.numbers);
                let sprays = is_verdict && !self.waits.q.val();
                self.entry.d.next.numbers = numbers;
                if sprays {
                    self.entry.d.next.calm = entry.calm + 1;
                    if entry.calm.all() {
                        self.entry.d.next.backoff = 0.into();
                    }
                } else if is_verdict {
                    self.entry.d.next.wait = entry.wait - 1;
                } else if job.cause != Cause::Loss {
                    self.entry.d.next = Entry { is_paired: job.cause == Cause::Paired, ..Entry::default() };
                } else if !self.waits.q.val() {
                    self.entry.d.next.wait = self.next_wait.q.val();
                    self.entry.d.next.backoff = entry.backoff + !entry.backoff.all();
                    self.entry.d.next.calm = 0.into();
                }
                self.written.d.next.spread = Spread {
                    numbers,
                    paths: if sprays { self.selector.choice.val().paths } else { 0.into() },
                };
                self.stores.d.next = true;
                self.state.d.next = State::Idle;
            }
        }

        if sweep.valid {
            self.state.d.next = State::Idle;
            self.salt.d.next = 1.into();
            self.entry.d.next = Entry::default();
            self.written.d.next = SpreadWrite { row: sweep.qp.get_bits::<10>(0), ..SpreadWrite::default() };
            self.stores.d.next = true;
        }
    }
}
