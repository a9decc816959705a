//! What a capture holds besides good frames, and what that says of how it was taken.

use super::arrival::Arrival;
use crate::capture::{Contents, Frame};
use crate::frame::Layout;
use rnic_cc::ports::Verdict;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Of each map, so that memory stays bounded.
const MAX_KINDS: usize = 256;
const NAMED_KINDS: usize = 5;
/// So many frames do not break off at the same length by accident.
const MIN_CUT_FRAMES: u64 = 3;

#[derive(Default)]
pub struct Census {
    contents: BTreeMap<Contents, u64>,
    /// RoCEv2 frames that were shorter than their IP length before they were captured, by their length.
    short: BTreeMap<usize, u64>,
    longest_bytes: usize,
}

fn count<K: Ord>(map: &mut BTreeMap<K, u64>, key: K) {
    if map.len() < MAX_KINDS || map.contains_key(&key) {
        *map.entry(key).or_default() += 1;
    }
}

impl Census {
    /// Counts a frame, and gives it back as it arrives.
    pub fn take(&mut self, frame: Frame, arrive: impl FnOnce(Frame) -> Arrival) -> Arrival {
        let wire_bytes = frame.bytes.len() + frame.missing_bytes;
        match Layout::of(&frame.bytes) {
            Ok(_) => self.longest_bytes = self.longest_bytes.max(wire_bytes),
            Err(_) => count(&mut self.contents, Contents::of(&frame)),
        }
        let arrival = arrive(frame);
        if arrival.verdict == Verdict::Truncated {
            count(&mut self.short, wire_bytes);
        }
        arrival
    }

    /// The lengths to which a switch seems to have cut frames.
    pub fn cut_bytes(&self) -> Vec<usize> {
        let is_cut =
            |&(&bytes, &frames): &(&usize, &u64)| frames >= MIN_CUT_FRAMES || bytes == self.longest_bytes;
        self.short.iter().filter(is_cut).map(|(&bytes, _)| bytes).collect()
    }

    /// The commonest kinds of frame that are not RoCEv2, as in `7 TCP, 2 ARP`.
    pub fn other_traffic(&self) -> String {
        let mut kinds: Vec<_> = self.contents.iter().collect();
        kinds.sort_by_key(|&(_, frames)| Reverse(frames));
        let named: Vec<_> =
            kinds.iter().take(NAMED_KINDS).map(|(contents, frames)| format!("{frames} {contents}")).collect();
        named.join(", ") + if kinds.len() > NAMED_KINDS { " and more" } else { "" }
    }
}
