//! The two ends of an AXI4-Stream.

use rand::Rng;
use rnic_cc::ports::TapControl;
use rnic_cc_cosim::driver::pins::{Lanes, beat_of, bytes_of};
use std::collections::VecDeque;

pub type Beat = (Lanes<64>, Lanes<8>, TapControl);

/// A frame on its way through the core.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Passed {
    pub bytes: Vec<u8>,
    /// `tuser` on its last beat.
    pub user: bool,
    /// When its first beat went in. A CNP of the core has none.
    pub entered: Option<u64>,
    /// When its first beat came out, and its last.
    pub left: [u64; 2],
    /// The clocks in between on which the core had no beat.
    pub gaps: u64,
}

pub struct Source {
    frames: VecDeque<Passed>,
    beat_bytes: usize,
    offset: usize,
    is_offered: bool,
    /// The share of clocks without a beat.
    pub gaps: f64,
}

impl Source {
    pub(super) fn new(beat_bytes: usize) -> Self {
        Self { frames: VecDeque::new(), beat_bytes, offset: 0, is_offered: false, gaps: 0.0 }
    }

    pub fn push(&mut self, bytes: Vec<u8>) {
        self.push_with_user(bytes, false);
    }

    pub fn push_with_user(&mut self, bytes: Vec<u8>, user: bool) {
        self.frames.push_back(Passed { bytes, user, ..Passed::default() });
    }

    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(super) fn clear(&mut self) {
        *self = Self { gaps: self.gaps, ..Self::new(self.beat_bytes) };
    }

    /// The pins for the next clock, unless they have to hold. An idle clock has noise on them.
    pub(super) fn offer(&mut self, rng: &mut impl Rng) -> Option<Beat> {
        if self.is_offered {
            return None;
        }
        let Some(frame) = self.frames.front() else { return Some(Beat::default()) };
        if rng.random_bool(self.gaps) {
            let (data, keep) = beat_of(&Vec::from_iter((0..self.beat_bytes).map(|_| rng.random::<u8>())));
            return Some((
                data,
                keep,
                TapControl { tvalid: false, tlast: rng.random(), tuser: rng.random() },
            ));
        }
        self.is_offered = true;
        let end = frame.bytes.len().min(self.offset + self.beat_bytes);
        let ((data, keep), tlast) = (beat_of(&frame.bytes[self.offset..end]), end == frame.bytes.len());
        Some((data, keep, TapControl { tvalid: true, tlast, tuser: tlast && frame.user }))
    }

    /// After an edge. Gives the frame whose first beat was taken on it.
    pub(super) fn advance(&mut self, ready: bool, clock: u64) -> Option<Passed> {
        let frame = self.frames.front().filter(|_| self.is_offered && ready)?;
        let entered = (self.offset == 0).then(|| Passed { entered: Some(clock), ..frame.clone() });
        (self.offset, self.is_offered) = (self.offset + self.beat_bytes, false);
        if self.offset >= frame.bytes.len() {
            self.offset = 0;
            self.frames.pop_front();
        }
        entered
    }
}

#[derive(Default)]
pub struct Sink(Option<Passed>);

impl Sink {
    /// The pins at an edge on which the sink is ready or there is no beat. Gives the frame that ends on it.
    pub fn take(&mut self, (data, keep, control): Beat, clock: u64) -> Option<Passed> {
        if !control.tvalid {
            self.0.iter_mut().for_each(|frame| frame.gaps += 1);
            return None;
        }
        let frame = self.0.get_or_insert_with(|| Passed { left: [clock; 2], ..Passed::default() });
        frame.bytes.extend(bytes_of(data, keep));
        (frame.user, frame.left[1]) = (control.tuser, clock);
        self.0.take_if(|_| control.tlast)
    }
}
