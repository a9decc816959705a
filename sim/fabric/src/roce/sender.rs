//! What a sender knows of its packets. Packets are counted from 0.

use super::connection::Sizes;
use rnic_cc_model::blocks::selector::MOST_PATHS;
use std::collections::{BTreeSet, VecDeque};

/// By sub-flow, bytes that have left the network and that its core has yet to hear of.
pub type Landed = [u32; MOST_PATHS];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    InFlight,
    Arrived,
    /// It is sent again when its turn comes.
    Lost,
}

/// Of a packet's latest copy.
#[derive(Clone, Copy)]
pub struct Record {
    pub sent_ps: u64,
    pub fate: Fate,
    pub odd_copy: bool,
    pub entropy: u16,
    subflow: u8,
    bytes: u16,
}

/// Kept only if something needs more than the count of what is acknowledged.
pub struct Scoreboard {
    /// The number of the first record.
    first: u64,
    records: VecDeque<Record>,
    /// Lost packets that go again by themselves, ahead of new ones.
    resend: BTreeSet<u64>,
    pub flight_packets: u64,
    flight_bytes: u64,
    window_bytes: u64,
    /// When the latest packet was sent.
    sent_ps: u64,
    /// The packets that were in flight when the program's window was last seen to be full.
    stalled_packets: u64,
    /// Of the latest ACK that could be timed.
    pub rtt_ps: u64,
    /// A packet is lost once one that was sent this much later has arrived.
    pub reordering_ps: Option<u64>,
}

impl Scoreboard {
    pub fn new(window_bytes: u64, rtt_ps: u64, reordering_ps: Option<u64>) -> Self {
        let (first, records, resend, flight_packets, flight_bytes, sent_ps, stalled_packets) =
            Default::default();
        Self {
            first,
            records,
            resend,
            flight_packets,
            flight_bytes,
            window_bytes,
            sent_ps,
            stalled_packets,
            rtt_ps,
            reordering_ps,
        }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.flight_bytes >= self.window_bytes
    }

    /// The core has given no permit. If that is not the pacer's doing, the program's window is full.
    pub fn note_no_permit(&mut self, now_ps: u64, gap_ps: u64) {
        if now_ps > self.sent_ps + gap_ps {
            self.stalled_packets = self.flight_packets;
        }
    }

    /// Whether the packet that was just sent may be one of the last that a window lets out.
    #[inline]
    pub fn is_near_limit(&self, ack_every: u64) -> bool {
        self.flight_packets < ack_every
            || self.flight_packets.abs_diff(self.stalled_packets) <= 1
            || self.is_full()
    }

    /// `None` once all up to it are acknowledged.
    #[inline]
    pub fn record(&self, number: u64) -> Option<Record> {
        self.records.get(number.checked_sub(self.first)? as usize).copied()
    }

    /// Returns whether this is an odd copy.
    #[inline]
    pub fn note_sent(&mut self, number: u64, sent_ps: u64, subflow: u8, bytes: u16, entropy: u16) -> bool {
        let odd_copy = self.record(number).is_some_and(|earlier| !earlier.odd_copy);
        let record = Record { sent_ps, fate: Fate::InFlight, odd_copy, entropy, subflow, bytes };
        match self.records.get_mut((number - self.first) as usize) {
            Some(earlier) => *earlier = record,
            None => self.records.push_back(record),
        }
        self.sent_ps = sent_ps;
        self.flight_packets += 1;
        self.flight_bytes += u64::from(bytes);
        odd_copy
    }

    /// Settles a packet's fate, and adds it to `landed` if it was in flight.
    #[inline]
    pub fn land(&mut self, number: u64, fate: Fate, landed: &mut Landed) {
        let Some(record) = self.records.get_mut(number.wrapping_sub(self.first) as usize) else { return };
        match std::mem::replace(&mut record.fate, fate) {
            Fate::InFlight => {
                self.flight_packets -= 1;
                self.flight_bytes -= u64::from(record.bytes);
                let sum = &mut landed[usize::from(record.subflow)];
                *sum = sum.wrapping_add(record.bytes.into());
            }
            Fate::Lost => drop(self.resend.remove(&number)),
            Fate::Arrived => {}
        }
    }

    /// All before `number` have arrived.
    #[inline]
    pub fn land_before(&mut self, number: u64, landed: &mut Landed) {
        while self.first < number {
            self.land(self.first, Fate::Arrived, landed);
            self.records.pop_front();
            self.first += 1;
        }
    }

    /// One that is in flight is lost, and goes again by itself.
    pub fn lose(&mut self, number: u64, landed: &mut Landed) {
        self.land(number, Fate::Lost, landed);
        self.resend.insert(number);
    }

    /// Those in flight that were sent before this time are lost. `suspect` is given the entropy of each.
    pub fn lose_before(&mut self, time_ps: u64, landed: &mut Landed, mut suspect: impl FnMut(u16)) {
        for place in 0..self.records.len() {
            let record = self.records[place];
            if record.fate == Fate::InFlight && record.sent_ps < time_ps {
                self.lose(self.first + place as u64, landed);
                suspect(record.entropy);
            }
        }
    }
}

#[repr(C)]
pub struct Sender {
    pub next: u64,
    /// Those from here on have no data yet.
    pub ready: u64,
    pub acked: u64,
    /// How far `next` may be ahead of `acked`.
    span: u64,
    /// Those from here on have never been sent.
    pub fresh: u64,
    /// Counted each time.
    pub resent: u64,
    pub scoreboard: Option<Box<Scoreboard>>,
    pub has_turn: bool,
    pub timer_runs: bool,
    /// Since the last progress.
    pub timeouts: u8,
    /// The last progress, or the start of the wait for an ACK.
    pub waits_since_ps: u64,
    /// The packets of the messages that are acknowledged whole.
    pub finished: u64,
}

impl Sender {
    pub fn new(span: u64, scoreboard: Option<Box<Scoreboard>>) -> Self {
        let (next, ready, acked, fresh, resent, has_turn, timer_runs, timeouts, waits_since_ps, finished) =
            Default::default();
        Self {
            next,
            ready,
            acked,
            span,
            fresh,
            resent,
            scoreboard,
            has_turn,
            timer_runs,
            timeouts,
            waits_since_ps,
            finished,
        }
    }

    /// Whether there is a packet to send, and room for it in the transport's own windows.
    #[inline(always)]
    pub fn has_packet(&self) -> bool {
        let in_order = self.next < self.ready && self.next - self.acked < self.span;
        self.scoreboard
            .as_ref()
            .map_or(in_order, |board| (in_order || !board.resend.is_empty()) && !board.is_full())
    }

    /// The packet to send, and whether it was sent before.
    #[inline(always)]
    pub fn take(&mut self) -> (u64, bool) {
        let lost = self.scoreboard.as_mut().and_then(|board| board.resend.pop_first());
        let number = lost.unwrap_or(self.next);
        let again = number < self.fresh;
        self.next += u64::from(lost.is_none());
        self.fresh = self.fresh.max(self.next);
        self.resent += u64::from(again);
        (number, again)
    }

    /// What is ready, and has yet to be sent or sent again.
    pub fn backlog_bytes(&self, sizes: &Sizes) -> u64 {
        let lost = self.scoreboard.as_ref().map_or(0, |board| board.resend.len() as u64);
        sizes.bytes_before(self.ready) - sizes.bytes_before(self.next) + lost * u64::from(sizes.bytes(0))
    }

    /// Gives up all from `number` on.
    pub fn go_back(&mut self, number: u64, landed: &mut Landed) {
        if let Some(board) = &mut self.scoreboard {
            (number..self.next).for_each(|number| board.land(number, Fate::Lost, landed));
        }
        self.next = self.next.min(number);
    }
}
