use crate::Build;
use crate::common::Skid;
use crate::hdl::*;
use crate::ports::{Event, Feedback, Sent};
use crate::qp::cache::types::{Access, Op, Opcode};
use crate::qp::port::{Arrival, Order, Recall, Target};
use crate::types::Qpn;

codes! {
    /// The event ports, in the order in which they take turns.
    enum Port {
        Sent,
        Cnp,
        Mark,
        Feedback,
    }
}

logic_block! {
    /// Gives each clock's slot of the look-up pipeline to one op. An event's op comes 3 clocks after it.
    ///
    /// The cache's own ops go first. Control requests (orders, recalls and wake-ups, in that order) take at
    /// most every other slot of the rest, and the event ports take turns.
    ///
    /// Everything but a report of sent bytes can be brought on by other hosts, and so is held back by
    /// `throttle` well before the miss queue is full. That keeps a flood of misses from delaying a sender
    /// that hits. The sweep becomes ops that clear the sets.
    pub struct RequestArbiter(build: Build) {
        pub clock: Signal<In, Clock>,
        pub sweep: Signal<In, Event>,
        /// Keeps the event ports closed.
        pub closed: Signal<In, bool>,
        /// The miss queue only has room for what is in the pipeline.
        pub almost_full: Signal<In, bool>,
        /// Likewise the queue to the update pipeline.
        pub stall: Signal<In, bool>,
        pub throttle: Signal<In, bool>,
        /// Marks that miss are being turned away, so they need no throttle.
        pub sheds_marks: Signal<In, bool>,
        pub cnp_stall: Signal<In, bool>,
        pub feedback_stall: Signal<In, bool>,
        pub sent: Signal<In, Sent>,
        pub sent_ready: Signal<Out, bool>,
        pub cnp: Signal<In, Arrival>,
        pub cnp_ready: Signal<Out, bool>,
        pub mark: Signal<In, Arrival>,
        pub mark_ready: Signal<Out, bool>,
        pub feedback: Signal<In, Feedback>,
        pub feedback_ready: Signal<Out, bool>,
        pub order: Signal<In, Order>,
        /// With a start: the digest of the QP's peer.
        pub peer: Signal<In, U<32>>,
        pub order_taken: Signal<Out, bool>,
        pub recall: Signal<In, Recall>,
        pub recall_taken: Signal<Out, bool>,
        pub wake: Signal<In, Event>,
        pub wake_taken: Signal<Out, bool>,
        pub install: Signal<In, Op>,
        pub install_taken: Signal<Out, bool>,
        pub replay: Signal<In, Op>,
        pub replay_taken: Signal<Out, bool>,
        pub op: Signal<Out, Op>,
        /// An access waits for its slot.
        pub busy: Signal<Out, bool>,
        reports: Skid<Sent> = Skid::new(),
        cnps: Skid<Arrival> = Skid::new(),
        marks: Skid<Arrival> = Skid::new(),
        feedbacks: Skid<Feedback> = Skid::new(),
        /// An install or a replay, which takes the next slot if it is valid.
        own: DFF<Op>,
        has_control: DFF<bool>,
        control: DFF<Access>,
        /// The slot is there for a new access.
        open: DFF<bool>,
        /// The port whose turn it is.
        port: DFF<Port>,
        chosen: DFF<Op>,
        granted: DFF<Op>,
        beyond: Constant<Qpn> = constant((1 << 24) - build.qps()),
    }
}

impl Logic for RequestArbiter {
    #[hdl_gen]
    fn update(&mut self) {
        self.reports.clear.next = self.closed.val();
        self.reports.push.next = self.sent.val().valid;
        self.reports.tail.next = self.sent.val();
        self.sent_ready.next = self.reports.ready.val();
        self.cnps.clear.next = self.closed.val();
        self.cnps.push.next = self.cnp.val().valid;
        self.cnps.tail.next = self.cnp.val();
        self.cnp_ready.next = self.cnps.ready.val();
        self.marks.clear.next = self.closed.val();
        self.marks.push.next = self.mark.val().valid;
        self.marks.tail.next = self.mark.val();
        self.mark_ready.next = self.marks.ready.val();
        self.feedbacks.clear.next = self.closed.val();
        self.feedbacks.push.next = self.feedback.val().valid;
        self.feedbacks.tail.next = self.feedback.val();
        self.feedback_ready.next = self.feedbacks.ready.val();

        let has_own = self.install.val().valid || self.replay.val().valid;
        self.install_taken.next = !self.stall.val();
        self.replay_taken.next = !self.stall.val() && !self.install.val().valid;
        self.own.d.next = self.replay.val();
        if self.install.val().valid {
            self.own.d.next = self.install.val();
            self.own.d.next.access.feedback = self.replay.val().access.feedback;
            self.own.d.next.access.hint = self.replay.val().access.hint;
        }
        self.own.d.next.valid = has_own && !self.stall.val();
        self.open.d.next = !(self.stall.val() || self.almost_full.val() || has_own);

        let order = self.order.val();
        let recall = self.recall.val();
        let has_control = self.has_control.q.val();
        let control_goes = self.open.q.val() && has_control && !self.throttle.val();
        self.order_taken.next = !has_control;
        self.recall_taken.next = !has_control && !order.valid;
        self.wake_taken.next = !has_control && !order.valid && !recall.valid;
        if has_control {
            self.has_control.d.next = !control_goes;
        } else {
            self.has_control.d.next = order.valid || recall.valid || self.wake.val().valid;
            self.control.d.next.payload = self.peer.val();
            connect!(self.order.val() => self.control.d.next: start, fail, reset, ecn_enabled, dscp);
            if order.valid {
                self.control.d.next.qp = order.qp;
                self.control.d.next.opcode = match order.target {
                    Target::UpdatePipeline => Opcode::UpdateOrder,
                    Target::CnpEngine => Opcode::CnpOrder,
                    _ => Opcode::AlgorithmOrder,
                };
            } else if recall.valid {
                self.control.d.next.qp = recall.qp;
                self.control.d.next.opcode = if recall.window_end {
                    Opcode::WindowEnd
                } else if recall.preferred {
                    Opcode::PreferredTurn
                } else {
                    Opcode::NormalTurn
                };
            } else {
                self.control.d.next.qp = self.wake.val().qp;
                self.control.d.next.opcode = Opcode::Wake;
            }
        }

        let port = self.port.q.val();
        let event_slot = self.open.q.val() && !control_goes;
        let cnp_allowed = !self.throttle.val() && !self.cnp_stall.val();
        let mark_allowed = !self.throttle.val() || self.sheds_marks.val();
        let feedback_allowed = !self.throttle.val() && !self.feedback_stall.val();
        self.reports.pop.next = event_slot && port == Port::Sent;
        self.cnps.pop.next = event_slot && port == Port::Cnp && cnp_allowed;
        self.marks.pop.next = event_slot && port == Port::Mark && mark_allowed;
        self.feedbacks.pop.next = event_slot && port == Port::Feedback && feedback_allowed;
        let event_waits = match port {
            Port::Sent => self.reports.not_empty.val(),
            Port::Cnp => self.cnps.not_empty.val() && cnp_allowed,
            Port::Mark => self.marks.not_empty.val() && mark_allowed,
            _ => self.feedbacks.not_empty.val() && feedback_allowed,
        };

        // The turn passes to the next port that has an event, or is about to get one.
        let sent_next = self.reports.not_empty.val() || self.sent.val().valid;
        let cnp_next = (self.cnps.not_empty.val() || self.cnp.val().valid) && cnp_allowed;
        let mark_next = (self.marks.not_empty.val() || self.mark.val().valid) && mark_allowed;
        let feedback_next = (self.feedbacks.not_empty.val() || self.feedback.val().valid) && feedback_allowed;
        if event_slot || !event_waits {
            self.port.d.next = if port == Port::Sent && cnp_next {
                Port::Cnp
            } else if (port == Port::Sent || port == Port::Cnp) && mark_next {
                Port::Mark
            } else if port != Port::Feedback && feedback_next {
                Port::Feedback
            } else if sent_next {
                Port::Sent
            } else if cnp_next {
                Port::Cnp
            } else if mark_next {
                Port::Mark
            } else {
                port
            };
        }
        self.busy.next = self.reports.not_empty.val()
            || self.cnps.not_empty.val()
            || self.marks.not_empty.val()
            || self.feedbacks.not_empty.val()
            || has_control;

        let own = self.own.q.val();
        self.chosen.d.next = own;
        self.chosen.d.next.replay = own.valid && own.replay;
        self.chosen.d.next.may_queue = control_goes || (event_slot && event_waits);
        if !own.valid {
            self.chosen.d.next.access = self.control.q.val();
            self.chosen.d.next.access.feedback = self.feedbacks.head.val();
            self.chosen.d.next.access.hint = self.cnps.head.val().hint;
            if !has_control || self.throttle.val() {
                match port {
                    Port::Sent => {
                        self.chosen.d.next.access.opcode = Opcode::Sent;
                        self.chosen.d.next.access.qp = self.reports.head.val().qp;
                        self.chosen.d.next.access.payload = self.reports.head.val().bytes.get_bits::<32>(0);
                    }
                    Port::Cnp => {
                        self.chosen.d.next.access.opcode = Opcode::Cnp;
                        self.chosen.d.next.access.qp = self.cnps.head.val().qp;
                        self.chosen.d.next.access.payload = self.cnps.head.val().source;
                    }
                    Port::Mark => {
                        self.chosen.d.next.access.opcode = Opcode::Mark;
                        self.chosen.d.next.access.qp = self.marks.head.val().qp;
                        self.chosen.d.next.access.payload = self.marks.head.val().source;
                    }
                    _ => {
                        self.chosen.d.next.access.opcode = Opcode::Feedback;
                        self.chosen.d.next.access.qp = self.feedbacks.head.val().qp;
                    }
                }
            }
        }

        let chosen = self.chosen.q.val();
        let outside = (chosen.access.qp & self.beyond.val()).any();
        self.granted.d.next = chosen;
        self.granted.d.next.valid = chosen.valid || chosen.may_queue;
        self.granted.d.next.may_queue = chosen.may_queue && !outside;
        self.granted.d.next.outside = chosen.may_queue && outside;
        self.granted.d.next.access.qp = chosen.access.qp & !self.beyond.val();
        if self.sweep.val().valid {
            self.has_control.d.next = false;
            self.port.d.next = Port::Sent;
            self.granted.d.next.valid = true;
            self.granted.d.next.may_queue = false;
            self.granted.d.next.outside = false;
            self.granted.d.next.replay = false;
            self.granted.d.next.access.opcode = Opcode::Clear;
            self.granted.d.next.access.qp = self.sweep.val().qp & !self.beyond.val();
        }
        self.op.next = self.granted.q.val();
    }
}
