use crate::common::Skid;
use crate::hdl::*;
use crate::qp::cache::types::Job;
use crate::qp::port::{WordAnswer, WordRequest};

logic_block! {
    /// Exchanges the words that the algorithm keeps for a row with those of the new owner's line.
    ///
    /// It writes one word a clock while the algorithm is ready, and each answer is a word of the former
    /// owner. A QP without a line gets zeros. `clear` abandons an exchange.
    pub struct WordExchange(words: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// A pulse. `job` holds still until `done`.
        pub start: Signal<In, bool>,
        pub job: Signal<In, Job>,
        pub done: Signal<Out, bool>,
        /// The next word of the new owner's line. All are there before `start`.
        pub body: Signal<In, U<64>>,
        pub body_taken: Signal<Out, bool>,
        pub request: Signal<Out, WordRequest>,
        pub request_taken: Signal<In, bool>,
        pub answer: Signal<In, WordAnswer>,
        /// The former owner's words, if the row had one. They must be taken at once.
        pub leaving: Signal<Out, WordAnswer>,
        requests: Skid<WordRequest> = Skid::new(),
        writing: DFF<bool>,
        number: DFF<U<5>>,
        answers: DFF<U<5>>,
        answered: DFF<WordAnswer>,
        finished: DFF<bool>,
        last: Constant<U<5>> = constant(words - 1),
    }
}

impl Logic for WordExchange {
    #[hdl_gen]
    fn update(&mut self) {
        let job = self.job.val();
        let writes = self.writing.q.val() && self.requests.ready.val();
        self.requests.clear.next = self.clear.val();
        self.requests.push.next = self.writing.q.val();
        self.requests.tail.next = WordRequest {
            number: self.number.q.val().get_bits::<6>(0),
            data: if job.intact { self.body.val() } else { 0.into() },
            ..WordRequest::default()
        };
        self.requests.pop.next = self.request_taken.val();
        self.body_taken.next = writes && job.stored;
        self.request.next = WordRequest {
            valid: self.requests.not_empty.val(),
            row: job.row,
            write: true,
            ..self.requests.head.val()
        };
        if writes {
            self.number.d.next = self.number.q.val() + 1;
            self.writing.d.next = self.number.q.val() != self.last.val();
        }

        self.answered.d.next = self.answer.val();
        self.answers.d.next = self.answers.q.val() + self.answered.q.val().valid;
        self.finished.d.next = self.answered.q.val().valid && self.answers.q.val() == self.last.val();
        self.done.next = self.finished.q.val();
        self.leaving.next = self.answered.q.val();
        self.leaving.next.valid = self.answered.q.val().valid && job.victim.valid;
        if self.start.val() || self.clear.val() {
            self.writing.d.next = !self.clear.val();
            self.number.d.next = 0.into();
            self.answers.d.next = 0.into();
        }
    }
}
