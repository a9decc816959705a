//! What may come out of an inline core, given what went in. It knows nothing of rows or rates.

use super::Passed;
use super::paths::Offer;
use anyhow::{Context, Result, ensure};
use rnic_cc::ports::Verdict;
use rnic_cc_frames::frame::{BTH_BYTES, ICRC_BYTES, Layout, decode};
use std::collections::{HashMap, VecDeque};

const CNP: u8 = 0x81;

/// Where a RoCEv2 frame has its headers, if they are sound. Its ICRC plays no part.
fn roce(frame: &[u8]) -> Option<Layout> {
    let layout = Layout::of(frame).ok().filter(|layout| frame.len() >= layout.bth() + BTH_BYTES)?;
    let udp_length = usize::from(u16::from_be_bytes([frame[layout.udp + 4], frame[layout.udp + 5]]));
    let version = if layout.ipv6 { 6 } else { 4 };
    (frame[layout.ip] >> 4 == version && udp_length >= 8 + BTH_BYTES + ICRC_BYTES).then_some(layout)
}

/// The low five bits of an RC or XRC opcode.
fn operation(opcode: u8) -> Option<u8> {
    matches!(opcode >> 5, 0 | 5).then_some(opcode & 0x1F)
}

/// Sets the ECN bits, and works out the IPv4 header checksum anew.
pub fn set_ecn(frame: &mut [u8], Layout { ip, ipv6, .. }: Layout, ecn: u8) {
    frame[ip + 1] |= if ipv6 { ecn << 4 } else { ecn };
    if !ipv6 {
        frame[ip + 10..][..2].fill(0);
        let sum: u32 =
            frame[ip..][..20].chunks(2).map(|pair| u32::from(pair[0]) << 8 | u32::from(pair[1])).sum();
        let folded = (sum - 1) % 0xFFFF + 1;
        frame[ip + 10..][..2].copy_from_slice(&(!(folded as u16)).to_be_bytes());
    }
}

pub fn ecn(frame: &[u8], Layout { ip, ipv6, .. }: Layout) -> u8 {
    frame[ip + 1] >> if ipv6 { 4 } else { 0 } & 3
}

/// The destination address and QPN, or nothing for a frame that belongs to no QP.
fn qp_of(frame: &[u8]) -> Vec<u8> {
    let Some(layout) = roce(frame).filter(|layout| frame[layout.bth()] != CNP) else { return Vec::new() };
    [&frame[layout.udp - if layout.ipv6 { 16 } else { 4 }..layout.udp], &frame[layout.bth() + 5..][..3]]
        .concat()
}

fn operation_of(frame: &[u8]) -> Option<u8> {
    operation(frame[roce(frame)?.bth()])
}

fn is_ack(frame: &[u8]) -> bool {
    matches!(operation_of(frame), Some(0x11 | 0x12))
}

fn is_response(frame: &[u8]) -> bool {
    matches!(operation_of(frame), Some(0x0D..=0x12))
}

fn is_request(frame: &[u8]) -> bool {
    operation_of(frame).is_some() && !is_response(frame)
}

#[derive(Default)]
pub struct Scoreboard {
    /// As they should leave, by QP.
    leaving: HashMap<Vec<u8>, VecDeque<Passed>>,
    arriving: VecDeque<Passed>,
    count: usize,
    /// Requests may leave with an offer, and those that arrive with a number may be passed by later frames.
    multipath: bool,
}

impl Scoreboard {
    pub fn new(multipath: bool) -> Self {
        Self { multipath, ..Self::default() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.multipath);
    }

    /// The frames that have yet to come out.
    pub fn len(&self) -> usize {
        self.count + self.arriving.len()
    }

    pub fn sent(&mut self, mut frame: Passed) {
        let bytes = &mut frame.bytes;
        if let Some(layout) = roce(bytes)
            && bytes[layout.bth()] != CNP
            && !is_ack(bytes)
            && ecn(bytes, layout) == 0
        {
            set_ecn(bytes, layout, 0b10);
        }
        self.count += 1;
        self.leaving.entry(qp_of(bytes)).or_default().push_back(frame);
    }

    pub fn received(&mut self, frame: Passed) {
        if roce(&frame.bytes).is_none_or(|layout| frame.bytes[layout.bth()] != CNP) {
            self.arriving.push_back(frame);
        }
    }

    /// A QP's frames keep their order, but that an ACK may pass its requests.
    pub fn left(&mut self, frame: Passed, came_whole: bool) -> Result<Passed> {
        let clock = frame.left[1];
        let queue = self.leaving.entry(qp_of(&frame.bytes)).or_default();
        let place = queue.iter().position(|earlier| !is_ack(&frame.bytes) || is_response(&earlier.bytes));
        let offer = Offer::of(&frame.bytes).filter(|_| self.multipath && is_request(&frame.bytes));
        let as_it_leaves = |sent: &Passed| match offer {
            Some(offer) if is_request(&sent.bytes) => offer.on(sent.bytes.clone()),
            _ => sent.bytes.clone(),
        };
        let place = place
            .filter(|&place| as_it_leaves(&queue[place]) == frame.bytes && queue[place].user == frame.user);
        let Some(expected) = place.and_then(|place| queue.remove(place)) else {
            let is_cnp = decode(&frame.bytes, true).verdict == Verdict::Cnp && frame.gaps == 0 && !frame.user;
            ensure!(is_cnp, "at clock {clock} the MAC got {frame:02x?}\nin place of {:02x?}", queue.front());
            return Ok(frame);
        };
        ensure!(frame.gaps == 0 || !came_whole, "the frame that ended at clock {clock} had a gap");
        self.count -= 1;
        Ok(Passed { entered: expected.entered, ..frame })
    }

    pub fn delivered(&mut self, frame: Passed) -> Result<Passed> {
        let may_wait = |earlier: &Passed| {
            self.multipath
                && earlier.bytes != frame.bytes
                && Offer::of(&earlier.bytes).is_some_and(|offer| offer.number.is_some())
        };
        let place = self.arriving.iter().position(|earlier| !may_wait(earlier));
        let expected = (place.and_then(|place| self.arriving.remove(place)))
            .with_context(|| format!("the stack got {frame:02x?} from nowhere"))?;
        ensure!(frame.gaps == 0 || !self.multipath, "the stack got a frame with a gap, from a whole one");
        ensure!(
            (&expected.bytes, expected.user) == (&frame.bytes, frame.user),
            "the stack got {frame:02x?}\nin place of {expected:02x?}"
        );
        Ok(Passed { entered: expected.entered, ..frame })
    }
}
