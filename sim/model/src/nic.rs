//! What the simulator needs of a NIC, whichever level implements it.

use crate::image::Image;
use anyhow::Result;
use rnic_cc::constants::LEAST_UDP_BYTES;
use rnic_cc::isa::MAX_STATE_WORDS;
use rnic_cc::ports::{Cause, Feedback};
use rnic_cc::registers::CacheSettings;
use std::net::{IpAddr, Ipv4Addr};

/// One end of a reliable connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub qp: u32,
    pub peer_qp: u32,
    pub traffic_class: u8,
    pub pkey: u16,
    pub local_mac: [u8; 6],
    pub peer_mac: [u8; 6],
    /// Of the same family as `peer_ip`.
    pub local_ip: IpAddr,
    pub peer_ip: IpAddr,
    /// Up to two VLAN tags, outermost first: the TPID above the TCI.
    pub tags: Vec<u32>,
}

impl Connection {
    /// Whether its local MAC or IP address is multicast or broadcast. No CNP is sent from such an address.
    pub fn has_group_address(&self) -> bool {
        self.local_mac[0] & 1 == 1 || self.local_ip.is_multicast() || self.local_ip == Ipv4Addr::BROADCAST
    }
}

/// A rate that the core has set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateChange {
    pub cause: Cause,
    pub rate_kbps: u32,
    pub target_kbps: u32,
    /// With 17 fraction bits.
    pub alpha: u32,
}

/// As result files and style sheets have it.
pub fn cause_name(cause: Cause) -> &'static str {
    match cause {
        Cause::None => "none",
        Cause::Start => "start",
        Cause::Cut => "cut",
        Cause::FastRecovery => "fast_recovery",
        Cause::Additive => "additive",
        Cause::Hyper => "hyper",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Rate(RateChange),
    /// The QP may send again.
    Permit,
    /// A CNP for the QP's peer. Levels that build frames give the frame, and the others [its tail](crate::hint::Hint::tail).
    Cnp(Vec<u8>),
    /// A credit for the QP's peer.
    Grant(u32),
    /// The QP was brought into the cache: for an access, or because its deadline had come.
    Miss {
        woken: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub at_ns: u64,
    /// The local QPN.
    pub qp: u32,
    pub effect: Effect,
}

/// What became of the marks for QPs that take part: `accepted` is the sum of the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MarkCounts {
    pub accepted: u64,
    pub answered: u64,
    pub merged: u64,
    pub waiting: u64,
    pub dropped: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheCounts {
    pub hits: u64,
    pub misses: u64,
}

/// What can be read back of a QP that has a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProgramState {
    /// If the program has set one.
    pub window_bytes: Option<u32>,
    /// The bytes that were reported as sent, less those of ACKs and NACKs.
    pub in_flight_bytes: u32,
    /// Each in its low 54 bits: signed, with 22 bits below the point.
    pub words: [u64; MAX_STATE_WORDS],
}

/// A congestion-control core whose clock is much faster than time: each call runs to its end
/// at the current time.
pub trait Nic {
    /// Moves time on, and does all work that falls due on the way, each piece at its own time.
    fn advance(&mut self, now_ns: u64) -> Result<()>;

    /// When work next falls due, if ever.
    fn next_wake_ns(&mut self) -> Option<u64>;

    /// Fails if another QP holds the row, or the chosen program is not loaded.
    fn start(&mut self, connection: &Connection) -> Result<()>;

    /// Moves a QP to the error state.
    fn fail(&mut self, qp: u32) -> Result<()>;

    /// Frees a QP's row.
    fn reset(&mut self, qp: u32) -> Result<()>;

    fn sent(&mut self, qp: u32, bytes: u16) -> Result<()>;

    /// A marked packet without a payload arrived from the QP's peer.
    fn marked(&mut self, qp: u32) -> Result<()> {
        self.marked_packet(qp, LEAST_UDP_BYTES as u16)
    }

    /// The same with this UDP length, which only rate hints depend on.
    fn marked_packet(&mut self, qp: u32, udp_bytes: u16) -> Result<()>;

    /// A CNP arrived for the QP. `frame` is what the peer's [`Effect::Cnp`] held.
    fn notified(&mut self, qp: u32, frame: &[u8]) -> Result<()>;

    /// Takes one output, in the order of [`Outputs`]. Take them all before the next input.
    fn next_output(&mut self) -> Option<Output>;

    fn drain(&mut self, outputs: &mut Vec<Output>) {
        outputs.extend(std::iter::from_fn(|| self.next_output()));
    }

    /// For a build with the engine, as are the next two. `program` is from 1 to 8. Its QPs may go on running if
    /// only the constants change.
    fn load(&mut self, program: u8, image: &Image) -> Result<()>;

    /// For the QPs that start from now on. 0 is the DCQCN pipeline.
    fn choose_program(&mut self, program: u8) -> Result<()>;

    fn feedback(&mut self, feedback: &Feedback) -> Result<()>;

    /// For a build with a cache.
    fn configure_cache(&mut self, settings: CacheSettings) -> Result<()>;

    fn cache_counts(&self) -> CacheCounts;

    fn mark_counts(&mut self) -> Result<MarkCounts>;
}

/// Gives outputs back in the order that all levels agree on. Hardware visits the QPs that fall due
/// at one instant in any order, but serves CNPs in a defined one.
#[derive(Default)]
pub struct Outputs {
    list: Vec<Output>,
    /// The next one is the last.
    ordered: bool,
}

impl Outputs {
    #[inline]
    pub fn push(&mut self, output: Output) {
        self.ordered = self.list.is_empty();
        self.list.push(output);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Output> {
        if !self.ordered {
            self.order();
        }
        self.list.pop()
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    #[inline(never)]
    fn order(&mut self) {
        self.list.sort_by_key(|output| match output.effect {
            Effect::Miss { .. } => (output.at_ns, 0, output.qp),
            Effect::Rate(_) => (output.at_ns, 1, output.qp),
            Effect::Permit => (output.at_ns, 2, output.qp),
            Effect::Cnp(_) => (output.at_ns, 3, 0),
            Effect::Grant(_) => (output.at_ns, 4, output.qp),
        });
        self.list.reverse();
        self.ordered = true;
    }
}
