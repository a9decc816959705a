//! Hosts around one switch that marks and drops, clock by clock. A host may have an inline core in front of its link, and
//! several paths may lead to its port.

use super::InlineBench;
use super::scoreboard::{ecn, set_ecn};
use crate::random;
use anyhow::Result;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rnic_cc_frames::frame::Layout;
use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The FCS, the preamble and the gap.
const FRAMING_BYTES: usize = 24;
/// What a MAC takes ahead of its link.
const MAC_BYTES: f64 = 2_048.0;

#[derive(Clone, Copy, Debug)]
pub struct Links {
    pub bytes_per_clock: f64,
    pub delay_clocks: u64,
    /// Of each of the switch's ports. A frame is marked as it leaves: never below the first threshold, with a chance that
    /// rises to `most_marked` at the second, and always above that.
    pub buffer_bytes: usize,
    pub marking_bytes: [usize; 2],
    pub most_marked: f64,
}

impl Links {
    /// Says whether it marked the frame, which has this many bytes behind it.
    fn mark(self, frame: &mut [u8], behind: usize, rng: &mut impl Rng) -> bool {
        let [low, high] = self.marking_bytes;
        let chance = if behind > high {
            1.0
        } else {
            self.most_marked * behind.saturating_sub(low) as f64 / (high - low) as f64
        };
        let layout =
            Layout::of(frame).ok().filter(|&layout| ecn(frame, layout) != 0 && rng.random_bool(chance));
        layout.inspect(|&layout| set_ecn(frame, layout, 0b11)).is_some()
    }
}

/// The path that ECMP gives a frame: by a hash of its addresses and its UDP source port, if it is RoCEv2.
fn ecmp(frame: &[u8], paths: usize) -> usize {
    let flow = Layout::of(frame).ok().map(|layout| &frame[layout.udp - 8..layout.udp + 2]);
    BuildHasherDefault::<DefaultHasher>::default().hash_one(flow) as usize % paths
}

/// A queue in front of a link.
#[derive(Default)]
struct Port {
    queue: VecDeque<Vec<u8>>,
    queued_bytes: usize,
    /// Of the frame that is leaving.
    owed_bytes: f64,
    travelling: VecDeque<(u64, Vec<u8>)>,
    /// All that it has been offered.
    frames: usize,
    /// The numbers of those that it is to lose.
    lost: Vec<usize>,
}

impl Port {
    fn push(&mut self, frame: Vec<u8>) {
        self.queued_bytes += frame.len();
        self.queue.push_back(frame);
    }

    /// Says whether it took the frame.
    fn offer(&mut self, frame: Vec<u8>, links: Links) -> bool {
        let takes =
            self.queued_bytes + frame.len() <= links.buffer_bytes && !self.lost.contains(&self.frames);
        self.frames += 1;
        if takes {
            self.push(frame);
        }
        takes
    }

    /// Gives the frame that has reached the far end. `leaves` sees each frame, with the bytes behind it.
    fn tick(&mut self, links: Links, clock: u64, leaves: impl FnOnce(&mut [u8], usize)) -> Option<Vec<u8>> {
        self.owed_bytes = (self.owed_bytes - links.bytes_per_clock).max(-links.bytes_per_clock);
        if self.owed_bytes <= 0.0
            && let Some(mut frame) = self.queue.pop_front()
        {
            self.queued_bytes -= frame.len();
            self.owed_bytes += (frame.len() + FRAMING_BYTES) as f64;
            leaves(&mut frame, self.queued_bytes);
            self.travelling.push_back((
                clock + links.delay_clocks + (self.owed_bytes / links.bytes_per_clock) as u64,
                frame,
            ));
        }
        self.travelling.pop_front_if(|(arrival, _)| *arrival <= clock).map(|(_, frame)| frame)
    }
}

pub struct Host {
    pub core: Option<InlineBench>,
    /// The frames that have reached its stack.
    pub delivered: VecDeque<Vec<u8>>,
    uplink: Port,
    /// In front of the downlink, if there are any.
    paths: Vec<(Links, Port)>,
    downlink: Port,
}

impl Host {
    pub fn send(&mut self, frame: Vec<u8>) {
        match &mut self.core {
            Some(core) => core.from_stack.push(frame),
            None => self.uplink.push(frame),
        }
    }

    /// The frames that its stack has sent, and that neither its core nor its link has taken.
    pub fn backlog(&self) -> usize {
        self.core.as_ref().map_or(self.uplink.queue.len(), |core| core.from_stack.len())
    }

    /// In the longest queue on the way to it.
    pub fn queued_bytes(&self) -> usize {
        self.paths.iter().map(|(_, port)| port.queued_bytes).fold(self.downlink.queued_bytes, usize::max)
    }

    pub fn frames_by_path(&self) -> impl Iterator<Item = usize> {
        self.paths.iter().map(|(_, port)| port.frames)
    }
}

pub struct Star {
    /// Host n has a MAC address that ends in n + 1.
    pub hosts: Vec<Host>,
    pub clock: u64,
    pub drops: u64,
    pub marks: u64,
    links: Links,
    rng: ChaCha8Rng,
}

impl Star {
    pub fn new(cores: impl IntoIterator<Item = Option<InlineBench>>, links: Links) -> Self {
        let host = |core| Host {
            core,
            delivered: VecDeque::new(),
            uplink: Port::default(),
            paths: vec![],
            downlink: Port::default(),
        };
        Self {
            hosts: cores.into_iter().map(host).collect(),
            clock: 0,
            drops: 0,
            marks: 0,
            links,
            rng: random::seeded(1),
        }
    }

    /// The same with these paths to each host's port.
    pub fn with_paths(mut self, paths: &[Links]) -> Self {
        for host in &mut self.hosts {
            host.paths = paths.iter().map(|&links| (links, Port::default())).collect();
        }
        self
    }

    /// The host's port drops the frames of these numbers, which count from 0.
    pub fn lose(&mut self, host: usize, frames: &[usize]) {
        self.hosts[host].downlink.lost = frames.to_vec();
    }

    /// One clock. `watch` sees each frame that leaves the switch.
    pub fn tick(&mut self, mut watch: impl FnMut(&[u8])) -> Result<()> {
        let (links, clock) = (self.links, self.clock);
        for from in 0..self.hosts.len() {
            let host = &mut self.hosts[from];
            for (path, port) in &mut host.paths {
                let mark = |frame: &mut [u8], behind| {
                    self.marks += u64::from(path.mark(frame, behind, &mut self.rng))
                };
                if let Some(frame) = port.tick(*path, clock, mark) {
                    self.drops += u64::from(!host.downlink.offer(frame, links));
                }
            }
            let arrived = host.downlink.tick(links, clock, |frame, behind| {
                self.marks += u64::from(links.mark(frame, behind, &mut self.rng));
                watch(frame);
            });
            if let Some(core) = &mut host.core {
                arrived.into_iter().for_each(|frame| core.from_mac.push(frame));
                core.stalls = f64::from(host.uplink.queued_bytes as f64 + host.uplink.owed_bytes > MAC_BYTES);
                core.tick()?;
                core.to_mac.drain(..).for_each(|frame| host.uplink.push(frame.bytes));
                host.delivered.extend(core.to_stack.drain(..).map(|frame| frame.bytes));
            } else {
                host.delivered.extend(arrived);
            }
            let Some(frame) = host.uplink.tick(links, clock, |_, _| ()) else { continue };
            for (to, host) in self.hosts.iter_mut().enumerate() {
                let is_for_it = if frame[0] & 1 == 1 { to != from } else { usize::from(frame[5]) == to + 1 };
                if is_for_it {
                    let (links, port) = match host.paths.len() {
                        0 => (links, &mut host.downlink),
                        paths => {
                            let (links, port) = &mut host.paths[ecmp(&frame, paths)];
                            (*links, port)
                        }
                    };
                    self.drops += u64::from(!port.offer(frame.clone(), links));
                }
            }
        }
        self.clock += 1;
        Ok(())
    }
}
