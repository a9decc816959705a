//! What keeps a switch's buffer from overflowing: drops, pauses or credits.

mod credits;
mod shared_buffer;

use crate::packet::Packet;
use anyhow::Result;
pub use credits::Credits;
pub use shared_buffer::{BufferError, BufferSettings, SharedBuffer};
use std::collections::{BTreeMap, BTreeSet};

/// Of a PFC frame, on the wire.
pub const PAUSE_FRAME_BYTES: u16 = 64;

/// A port and a class: one queue, and what it has sent into the next switch.
pub type Channel = (u32, u8);

/// What a switch does with a packet that has to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It joins its queue.
    Kept,
    /// Likewise, and the port that it came from is sent a pause.
    KeptAndPause,
    /// There is no room.
    Dropped,
}

/// The switches' buffers. Every method but the first has a default, which is that of a buffer without limit.
///
/// A packet that finds its port free passes without being admitted. Its `port` and `ingress_class` say where it came from.
pub trait FlowControl {
    /// Whether packets of this class can be dropped for want of room, and then the most bytes that a queue holds.
    fn drops_above_bytes(&self, class: u8) -> Option<u64>;

    /// Whether no run can fill it. The next two are then never called, which is faster.
    fn is_bottomless(&self) -> bool {
        false
    }

    /// The packet is bound for a queue of port `egress` that holds `queued_bytes`.
    fn admit(&mut self, _packet: &Packet, _egress: u32, _queued_bytes: u64) -> Result<Admission> {
        Ok(Admission::Kept)
    }

    /// An admitted packet leaves. Returns whether the port that it came from is sent a resume.
    fn release(&mut self, _packet: &Packet) -> bool {
        false
    }

    /// The virtual lanes of each priority, if ports need credits to send data. Only then are the next three called.
    fn credited_lanes(&self) -> Option<usize> {
        None
    }

    /// A data packet leaves for a switch. Returns whether its queue now has to stop.
    fn spend(&mut self, _channel: Channel, _wire_bytes: u16) -> bool {
        false
    }

    /// Word has come back that the packet has left that switch. Returns whether its queue may send.
    fn refund(&mut self, _channel: Channel, _wire_bytes: u16) -> bool {
        true
    }

    /// What is spent, and not yet refunded.
    fn owed_bytes(&self, _channel: Channel) -> u64 {
        0
    }

    /// For the search for deadlocks. Of the stopped channels in `stuck`, keeps those that would stay stopped if
    /// everything drained but the packets in `held`, whose sizes are listed by the channel on which they came.
    fn keep_stuck(&self, stuck: &mut BTreeSet<Channel>, _held: &BTreeMap<Channel, Vec<u16>>) {
        stuck.clear();
    }

    /// At the end of a run: fails unless the buffers' books agree with the packets that are in the switches' queues.
    fn audit(&self, _queued: &mut dyn Iterator<Item = &Packet>) -> Result<()> {
        Ok(())
    }
}
