//! The program engine's event coalescer: what becomes of the events that find their QP busy.
//!
//! A QP runs one *batch* of events at a time. An event that finds its QP idle is a batch of its own, and runs
//! at once. The events that come while a batch runs are merged into the next [`Batch`], which starts
//! [`TURNAROUND_CLOCKS`] after that one ends. Each of a batch's events takes
//! [`Code::service_clocks`](crate::image::Code::service_clocks). Events without a handler are left out.
//!
//! The window does not wait for the program: the bytes of an ACK or a NACK that waits leave it at once.

use rnic_cc::isa::Handler;
use rnic_cc::ports::Feedback;

/// What a QP loses between two batches while a thread is free, beside the service times of their events.
pub const TURNAROUND_CLOCKS: u64 = 31;

const HOPS: usize = 8;
/// The events whose bytes add up, in the order in which they run.
const COUNTED: [Handler; 3] = [Handler::Ack, Handler::Nack, Handler::Data];
/// The events of which only the latest is kept, in the order in which they run.
const LATEST: [Handler; 5] = [Handler::Credit, Handler::Start, Handler::Timer, Handler::Cnp, Handler::Sent];

/// The events of one QP that wait for its program, merged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Batch {
    /// The telemetry of the last ACK that had any, by hop.
    acked_hops: [Option<Feedback>; HOPS],
    /// The telemetry that has come since the last ACK.
    newer_hops: [Option<Feedback>; HOPS],
    /// For each of [`COUNTED`], one event for each value of the flag. The one that came last is last.
    counted: [[Option<Feedback>; 2]; COUNTED.len()],
    latest: [Option<Feedback>; LATEST.len()],
}

impl Batch {
    /// Merges one more event.
    ///
    /// - ACKs, NACKs and data add their bytes and keep their latest other fields. Those with the flag set are
    ///   merged apart from those without, so a program learns exactly how many bytes were marked.
    /// - An ACK's telemetry replaces that of the ACKs before it, as a whole.
    /// - Of any other kind the latest is kept.
    pub fn push(&mut self, handler: Handler, event: &Feedback) {
        let place = |kinds: &[Handler]| kinds.iter().position(|&kind| kind == handler);
        if handler == Handler::Ack && self.newer_hops.iter().any(Option::is_some) {
            self.acked_hops = std::mem::take(&mut self.newer_hops);
        }
        if let Some(kind) = place(&COUNTED) {
            let [older, newer] = &mut self.counted[kind];
            if newer.is_some_and(|newer| newer.flag != event.flag) {
                std::mem::swap(older, newer);
            }
            let bytes = newer.map_or(event.bytes, |earlier| earlier.bytes + event.bytes);
            *newer = Some(Feedback { bytes, ..*event });
        } else if let Some(kind) = place(&LATEST) {
            self.latest[kind] = Some(*event);
        } else {
            self.newer_hops[event.hop.index()] = Some(*event);
        }
    }

    /// Whether nothing waits.
    pub fn is_empty(&self) -> bool {
        self.events().next().is_none()
    }

    /// The events in the order in which they run.
    pub fn events(&self) -> impl Iterator<Item = (Handler, Feedback)> + '_ {
        fn each(handler: Handler, events: &[Option<Feedback>]) -> impl Iterator<Item = (Handler, Feedback)> {
            events.iter().flatten().map(move |&event| (handler, event))
        }
        let counted = COUNTED.into_iter().zip(&self.counted).flat_map(|(kind, events)| each(kind, events));
        let latest = LATEST.into_iter().zip(self.latest).filter_map(|(kind, event)| Some((kind, event?)));
        each(Handler::Telemetry, &self.acked_hops)
            .chain(counted)
            .chain(latest)
            .chain(each(Handler::Telemetry, &self.newer_hops))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Handler::*;

    /// Each event is its kind, its bytes, its time, and its flag or its hop.
    fn merged(events: &[(Handler, u64, u64, u64)]) -> Vec<(Handler, u64, u64, u64)> {
        let mut batch = Batch::default();
        for &(handler, bytes, time_ns, tag) in events {
            let (flag, hop) = if handler == Telemetry { (false, tag) } else { (tag == 1, 0) };
            let (bytes, time_ns, hop) = (bytes.into(), time_ns.into(), hop.into());
            batch.push(handler, &Feedback { bytes, time_ns, flag, hop, ..Feedback::default() });
        }
        let tag = |event: Feedback| event.hop.get() + u64::from(event.flag);
        batch
            .events()
            .map(|(kind, event)| (kind, event.bytes.get(), event.time_ns.get(), tag(event)))
            .collect()
    }

    #[test]
    fn marked_and_unmarked_bytes_add_up_apart_and_the_latest_ack_runs_last() {
        let acks = [(Ack, 1, 10, 0), (Ack, 2, 11, 1), (Nack, 4, 0, 0), (Ack, 8, 12, 1), (Ack, 16, 13, 0)];
        assert_eq!(merged(&acks), [(Ack, 10, 12, 1), (Ack, 17, 13, 0), (Nack, 4, 0, 0)]);
    }

    #[test]
    fn an_ack_follows_the_hops_of_one_packet() {
        let hop = |hop, time_ns| (Telemetry, 0, time_ns, hop);
        let ack = |bytes| (Ack, bytes, 0, 0);
        let events =
            [hop(0, 1), hop(1, 1), hop(2, 1), ack(1), hop(0, 2), hop(1, 2), ack(2), ack(4), hop(0, 3)];
        assert_eq!(merged(&events), [hop(0, 2), hop(1, 2), ack(7), hop(0, 3)]);
    }

    #[test]
    fn the_latest_credit_stands_for_those_before_it() {
        assert_eq!(merged(&[(Credit, 100, 0, 0), (Credit, 200, 0, 0)]), [(Credit, 200, 0, 0)]);
    }
}
