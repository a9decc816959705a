//! A *row* is a place on the chip, a *line* is a QP's state in memory, and the *victim* is the QP that loses its row.

use super::word_exchange::WordExchange;
use crate::Build;
use crate::common::{Level, PulseStretcher, SmallFifo};
use crate::hdl::*;
use crate::ports::{Due, Event};
use crate::qp::cache::geometry::CONTEXT_WORDS;
use crate::qp::cache::types::{Departure, Job, LineHeader};
use crate::qp::context::{CnpState, Context};
use crate::qp::port::{AlgorithmToStore, Entering, Left, Passed, Request, RowRef, WordAnswer, WordRequest};

/// Long enough for a retry of the victim's pending events to come round.
const PAUSE_CLOCKS: usize = 32;
/// From the request for a swap to the earliest clock at which its pass reads the context.
const READ_CLOCKS: u64 = 3;

codes! {
    enum Step {
        Idle,
        /// For the victim's last events to go ahead.
        Await,
        /// For the algorithm to finish with the victim.
        Drain,
        /// The victim's last pass or the swap has been asked for.
        Try,
        /// The victim had events pending. The pause lets their retry in.
        Pause,
        /// For the end of the victim's last pass.
        Finish,
        Exchange,
        /// The victim's line is offered to the writer.
        Depart,
    }
}

logic_block! {
    /// Gives a row to its new owner, and hands the former owner's line to the writer.
    ///
    /// The contexts change places in one pass of the update pipeline, which is tried again until the victim
    /// has no events pending. That takes 11 clocks a line. If the algorithm keeps words of its own, three
    /// steps come first: the algorithm drains, the victim gets a last pass, and the words are exchanged
    /// with the row locked. Jobs keep their order. `clear` drops them.
    pub struct Swapper(build: Build) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// `valid` is a pulse. There is no ready: at most 16 may wait.
        pub job: Signal<In, Job>,
        /// Once for each job, in any order: the CNP engine gives up the victim's state, and the queues to
        /// the update pipeline and to the algorithm have passed on its last event.
        pub cnp_swapped: Signal<In, bool>,
        pub cnp_left: Signal<In, CnpState>,
        pub pipeline_served: Signal<In, bool>,
        pub algorithm_served: Signal<In, bool>,
        /// The next word of a line. All of a line's words are there before its job is.
        pub body: Signal<In, U<64>>,
        /// Pops `body`, which must show the next word on the next clock.
        pub body_taken: Signal<Out, bool>,
        /// Offered until `request_taken`.
        pub request: Signal<Out, Request>,
        pub request_taken: Signal<In, bool>,
        /// The new owner's state. It is complete 3 clocks after the swap is asked for.
        pub entering: Signal<Out, Entering>,
        /// The QP that gets the row of `request`. It is valid for one clock, when the swap has been made.
        pub new_owner: Signal<Out, Event>,
        /// Only a swap may make a pass of this row.
        pub locked: Signal<Out, RowRef>,
        /// Clock 7 of the pass: the victim's state. It must hold until the next swap.
        pub left: Signal<In, Left>,
        /// Clock 14 of every pass.
        pub passed: Signal<In, Passed>,
        /// The algorithm starts no new work for this row.
        pub hold: Signal<Out, RowRef>,
        pub word: Signal<Out, WordRequest>,
        pub algorithm: Signal<In, AlgorithmToStore>,
        /// The algorithm's words of the next departure.
        pub leaving_word: Signal<Out, WordAnswer>,
        /// Offered until `departure_taken`.
        pub departure: Signal<Out, Departure>,
        pub departure_taken: Signal<In, bool>,
        /// A job is under way. Jobs that wait do not count.
        pub busy: Signal<Out, bool>,
        jobs: SmallFifo<Job> = SmallFifo::new(),
        cnp_states: SmallFifo<CnpState> = SmallFifo::new(),
        /// The pulses of `pipeline_served` and `algorithm_served` that no job has used yet.
        pipeline_tokens: Level = Level::new(5),
        algorithm_tokens: Optional<Level> = Optional::when(build.algorithm_words() > 0, || Level::new(5)),
        exchange: Optional<WordExchange> =
            Optional::when(build.algorithm_words() > 0, || WordExchange::new(build.algorithm_words())),
        pause: PulseStretcher = PulseStretcher::new(PAUSE_CLOCKS),
        unpack: Unpack<Context>,
        step: DFF<Step>,
        current: DFF<Job>,
        /// The new owner's context, shifted in word by word.
        words: [DFF<U<64>>; CONTEXT_WORDS],
        /// A one for each word that is still to load.
        loading: DFF<U<8>>,
        requesting: DFF<bool>,
        /// The request is the swap itself, and not the victim's last pass.
        swaps: DFF<bool>,
        holds: DFF<bool>,
        locks: DFF<bool>,
        algorithm_due: DFF<Due>,
        departs: DFF<bool>,
        all_words: Constant<U<8>> = constant((1 << CONTEXT_WORDS) - 1),
        forgets: Constant<bool> = Constant::new(build.forgets()),
    }
}

impl Logic for Swapper {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.step.q.val();
        let job = self.current.q.val();
        let left = self.left.val();
        let has_words = self.exchange.is_present();
        let begins = step == Step::Await
            && self.pipeline_tokens.level.val().any()
            && (!has_words || self.algorithm_tokens.level.val().any())
            && self.cnp_states.not_empty.val()
            && !(self.loading.q.val() >> (READ_CLOCKS + 1)).any();
        let ends = step == Step::Depart && (self.departure_taken.val() || !self.departs.q.val());
        let last_pass_ends = step == Step::Finish
            && self.passed.val().valid
            && self.passed.val().if_idle
            && !self.passed.val().swap;
        connect!(self => self.jobs, self.cnp_states, self.pipeline_tokens, self.algorithm_tokens: clear);
        self.jobs.push.next = self.job.val().valid;
        self.jobs.tail.next = self.job.val();
        self.jobs.pop.next = step == Step::Idle;
        self.cnp_states.push.next = self.cnp_swapped.val();
        self.cnp_states.tail.next = self.cnp_left.val();
        self.cnp_states.pop.next = ends;
        self.pipeline_tokens.up.next = self.pipeline_served.val();
        self.pipeline_tokens.down.next = begins;
        self.algorithm_tokens.up.next = self.algorithm_served.val();
        self.algorithm_tokens.down.next = begins;
        self.pause.pulse.next = left.valid && !left.was_idle;
        self.busy.next = step != Step::Idle;

        let loads = self.loading.q.val().get_bit(0);
        self.loading.d.next = self.loading.q.val() >> 1;
        self.body_taken.next = (loads && job.stored) || self.exchange.body_taken.val();
        if loads {
            for i in 1..CONTEXT_WORDS {
                self.words[i - 1].d.next = self.words[i].q.val();
            }
            self.words[CONTEXT_WORDS - 1].d.next = self.body.val();
        }
        for i in 0..CONTEXT_WORDS {
            self.unpack.words[i].next = self.words[i].q.val();
        }
        self.entering.next =
            Entering { flags: job.flags, context: self.unpack.value.val(), restart: self.forgets.val() };
        self.request.next = Request {
            valid: self.requesting.q.val(),
            row: job.row,
            if_idle: true,
            swap: self.swaps.q.val(),
            ..Request::default()
        };
        self.new_owner.next = Event { valid: left.valid && left.was_idle && self.swaps.q.val(), qp: job.qp };
        if self.request_taken.val() {
            self.requesting.d.next = false;
        }

        connect!(self => self.exchange: clear, body);
        self.exchange.start.next = last_pass_ends;
        self.exchange.job.next = job;
        self.exchange.request_taken.next = self.algorithm.val().word_ready;
        self.exchange.answer.next = self.algorithm.val().word;
        self.word.next = self.exchange.request.val();
        self.leaving_word.next = self.exchange.leaving.val();
        self.hold.next = RowRef { valid: has_words && self.holds.q.val(), row: job.row };
        self.locked.next = RowRef { valid: has_words && self.locks.q.val(), row: job.row };

        self.departure.next = Departure {
            qp: Event { valid: self.departs.q.val(), qp: job.victim.qp },
            context: left.context,
            header: LineHeader {
                peer: job.victim_peer,
                pinned: job.victim_pinned,
                flags: left.flags,
                cnp: self.cnp_states.head.val(),
            },
            algorithm_due: self.algorithm_due.q.val(),
        };
        if !has_words {
            self.departure.next.algorithm_due = Due::default();
        }

        match step {
            Step::Idle => {
                self.current.d.next = self.jobs.head.val();
                self.swaps.d.next = !has_words;
                if self.jobs.not_empty.val() {
                    self.loading.d.next = self.all_words.val();
                    self.step.d.next = Step::Await;
                }
            }
            Step::Await => {
                if begins {
                    self.holds.d.next = true;
                    self.requesting.d.next = !has_words;
                    self.step.d.next = if has_words { Step::Drain } else { Step::Try };
                }
            }
            Step::Drain => {
                if self.algorithm.val().drained {
                    self.requesting.d.next = true;
                    self.step.d.next = Step::Try;
                }
            }
            Step::Try => {
                if left.valid && !left.was_idle {
                    self.step.d.next = Step::Pause;
                } else if left.valid && self.swaps.q.val() {
                    self.holds.d.next = false;
                    self.locks.d.next = false;
                    self.departs.d.next = job.victim.valid && !self.forgets.val();
                    self.step.d.next = Step::Depart;
                } else if left.valid {
                    self.locks.d.next = true;
                    self.step.d.next = Step::Finish;
                }
            }
            Step::Pause => {
                if !self.pause.high.val() {
                    self.requesting.d.next = true;
                    self.step.d.next = Step::Try;
                }
            }
            Step::Finish => {
                self.algorithm_due.d.next = self.passed.val().timer;
                if last_pass_ends {
                    self.step.d.next = Step::Exchange;
                }
            }
            Step::Exchange => {
                if self.exchange.done.val() {
                    self.swaps.d.next = true;
                    self.requesting.d.next = true;
                    self.step.d.next = Step::Try;
                }
            }
            Step::Depart => {
                if ends {
                    self.departs.d.next = false;
                    self.step.d.next = Step::Idle;
                }
            }
        }
        if self.clear.val() {
            self.step.d.next = Step::Idle;
            self.loading.d.next = 0.into();
            self.requesting.d.next = false;
            self.holds.d.next = false;
            self.locks.d.next = false;
            self.departs.d.next = false;
        }
    }
}
