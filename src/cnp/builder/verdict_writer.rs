//! Multi-path's verdicts, which are CNPs with a message in their reserved bytes.

use super::CnpBeat;
use super::reserved_writer::ReservedWriter;
use crate::common::SmallFifo;
use crate::constants::VERDICT_SIGNATURE;
use crate::hdl::*;
use crate::ports::Event;
use crate::types::Row;

record! {
    pub struct VerdictRequest {
        valid: bool,
        row: Row,
        path: U<3>,
        grant: U<32>,
    }
}

logic_block! {
    /// Asks for a QP's CNP among those of the CNP engine, and writes a verdict into its last six reserved bytes.
    ///
    /// One verdict is under way at a time, so the CNP engine has to leave one of the builder's places free. It adds no
    /// latency to a CNP. Reset drops the verdict.
    pub struct VerdictWriter(lanes: usize) {
        pub clock: Signal<In, Clock>,
        pub clear: Signal<In, bool>,
        /// It holds until `verdict_taken`.
        pub verdict: Signal<In, VerdictRequest>,
        pub verdict_taken: Signal<Out, bool>,
        /// To and from the CNP engine.
        pub cnp: Signal<In, Event>,
        pub cnp_done: Signal<Out, bool>,
        /// To and from the builder.
        pub issued: Signal<Out, Event>,
        pub done: Signal<In, bool>,
        pub beat: Signal<In, CnpBeat>,
        pub ready: Signal<In, bool>,
        /// The beat is of a verdict, and then these bits of it are to be inverted.
        pub is_verdict: Signal<Out, bool>,
        pub flips: Vec<Signal<Out, U<64>>> = several(lanes),
        writer: ReservedWriter = ReservedWriter::new(lanes, 3),
        held: DFF<VerdictRequest>,
        is_issued: DFF<bool>,
        /// For each frame that has not passed the writer, and each that is not done: it is the verdict.
        unwritten: SmallFifo<bool> = SmallFifo::new(),
        unsent: SmallFifo<bool> = SmallFifo::new(),
    }
}

impl Logic for VerdictWriter {
    #[hdl_gen]
    fn update(&mut self) {
        let held = self.held.q.val();
        let cnp = self.cnp.val();
        let beat = self.beat.val();
        let issues = held.valid && !self.is_issued.q.val() && !cnp.valid;
        self.verdict_taken.next = self.verdict.val().valid && !held.valid;
        self.issued.next =
            Event { valid: cnp.valid || issues, qp: if cnp.valid { cnp.qp } else { held.row } };
        connect!(self => self.writer, self.unwritten, self.unsent: clear);
        self.unwritten.push.next = cnp.valid || issues;
        self.unwritten.tail.next = issues;
        self.unwritten.pop.next = beat.valid && beat.last && self.ready.val();
        self.unsent.push.next = cnp.valid || issues;
        self.unsent.tail.next = issues;
        self.unsent.pop.next = self.done.val();
        self.cnp_done.next = self.done.val() && !self.unsent.head.val();
        self.is_verdict.next = self.unwritten.head.val();

        if issues {
            self.is_issued.d.next = true;
        }
        if !held.valid {
            self.held.d.next = self.verdict.val();
        }
        if (self.done.val() && self.unsent.head.val()) || self.clear.val() {
            self.held.d.next.valid = false;
            self.is_issued.d.next = false;
        }

        connect!(self => self.writer: beat, ready);
        self.writer.value.next =
            ((held.path.get_bits::<48>(0) | VERDICT_SIGNATURE) << 32) | held.grant.get_bits::<48>(0);
        self.writer.loads.next = true;
        for lane in 0..self.flips.len() {
            self.flips[lane].next = self.writer.flips[lane].val();
        }
    }
}
