//! Frames that a mirror has copied twice: on their way into a switch, and on their way out.

use super::survey::{Survey, is_cnp};
use crate::frame::Header;
use std::hash::BuildHasher;

/// The second copy comes after the frame's wait in the switch's queue.
const WINDOW_NS: u64 = 1_000_000;
/// No NIC sends a QP two CNPs this close.
const CLOSE_CNPS_NS: u64 = 1_000;
/// Room for a millisecond of the smallest frames at 100 Gb/s, nearly.
const SLOTS: usize = 1 << 17;
/// Fewer second copies than this are taken for chance.
pub const MIN_EVIDENCE: u64 = 3;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Duplicates {
    /// Drop them for the QPs whose frames nearly all come twice
    Auto,
    Drop,
    Keep,
}

impl Duplicates {
    /// For each of the survey's QPs, whether to drop them.
    pub fn choose(self, survey: &Survey) -> impl Iterator<Item = bool> {
        let copies = || survey.qps.iter().map(|qp| qp.copies);
        let is_evident = copies().any(|copies| copies.suspects() >= MIN_EVIDENCE);
        let [doubled, single] =
            [true, false].map(|kind| copies().filter(|own| own.are_doubled() == Some(kind)).count());
        copies().map(move |copies| match self {
            Self::Auto => is_evident && copies.are_doubled().unwrap_or(doubled > single),
            _ => self == Self::Drop,
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    tag: u32,
    copies: u16,
    was_marked: bool,
    at_ns: u64,
}

/// Which copy of its frame a frame is.
#[derive(Clone, Copy)]
pub struct Sighting {
    /// From 1.
    pub copy: u16,
    /// Of the copy before.
    pub was_marked: bool,
    gap_ns: u64,
}

/// The latest frames, in constant memory.
pub struct Recent(Vec<Slot>);

impl Default for Recent {
    fn default() -> Self {
        Self(vec![Slot::default(); SLOTS])
    }
}

impl Recent {
    /// A switch may change the MAC addresses, the tags, the TTL and the ECN bits, so none of those count.
    pub fn see(&mut self, header: &Header, is_marked: bool, now_ns: u64) -> Sighting {
        let length = header.bytes - 4 * header.tags.len();
        let identity = (header.src_ip, header.dst_ip, header.qp, header.psn, header.opcode, length);
        let hash = foldhash::quality::FixedState::default().hash_one(identity);
        let (slot, tag) = (&mut self.0[hash as usize % SLOTS], (hash >> 32) as u32);
        let gap_ns = now_ns - slot.at_ns;
        let copy = if slot.tag == tag && gap_ns <= WINDOW_NS { slot.copies.wrapping_add(1) } else { 1 };
        let earlier =
            std::mem::replace(slot, Slot { tag, copies: copy, was_marked: is_marked, at_ns: now_ns });
        Sighting { copy, was_marked: earlier.was_marked, gap_ns }
    }
}

/// How often the frames to a QP came. A QP's CNPs are all alike, so they show little.
#[derive(Clone, Copy, Default)]
pub struct Copies {
    /// Frames other than CNPs that were the first copy, the second or a later one.
    counts: [u64; 3],
    close_cnps: u64,
}

impl Copies {
    pub fn count(&mut self, header: &Header, sighting: Sighting) {
        if is_cnp(header) {
            self.close_cnps += u64::from(sighting.copy.is_multiple_of(2) && sighting.gap_ns < CLOSE_CNPS_NS);
        } else {
            self.counts[usize::from(sighting.copy.clamp(1, 3)) - 1] += 1;
        }
    }

    /// The frames that look like second copies.
    pub fn suspects(self) -> u64 {
        self.counts[1] + self.close_cnps
    }

    /// `None` if there were only CNPs. Retransmissions make some frames come twice, but not nearly all.
    fn are_doubled(self) -> Option<bool> {
        let [first, second, later] = self.counts;
        (first > 0).then_some(10 * second >= 9 * first && 4 * later <= first)
    }
}
