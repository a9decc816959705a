//! InfiniBand's flow control.

use super::{Channel, FlowControl};
use crate::Plan;
use std::collections::{BTreeMap, BTreeSet};

const BLOCK_BYTES: u64 = 64;
const MIN_AUTO_BYTES: u64 = 128 << 10;

/// A port sends data on a virtual lane only while the switch at its far end has room there for a full packet.
#[derive(Clone, Debug)]
pub struct Credits {
    lanes: usize,
    classes: usize,
    /// The most that may be owed when a packet starts.
    max_owed_bytes: u64,
    /// By port, and then class.
    owed_bytes: Vec<u64>,
}

impl Credits {
    /// What a packet takes of a buffer, which is counted in whole blocks.
    pub fn room_bytes(wire_bytes: u16) -> u64 {
        u64::from(wire_bytes).next_multiple_of(BLOCK_BYTES)
    }

    /// Each priority has one or two `lanes`, with `buffer_bytes` each, or else enough to keep the longest link
    /// busy. `None` if that does not hold a packet of `longest_bytes`.
    pub fn new(plan: &Plan, lanes: usize, buffer_bytes: Option<u64>, longest_bytes: u16) -> Option<Self> {
        let (wires, packet_bytes) = (&plan.network().wires, Self::room_bytes(longest_bytes));
        let on_link_bytes =
            wires.iter().map(|wire| wire.link.bytes_in(wire.link.delay_ns)).max().unwrap_or(0);
        let bytes = buffer_bytes.unwrap_or(MIN_AUTO_BYTES.max(4 * (on_link_bytes + packet_bytes)));
        let lanes = lanes.clamp(1, 2);
        let classes = 1 + plan.priorities().len() * lanes;
        let max_owed_bytes = bytes.checked_sub(packet_bytes)?;
        Some(Self { lanes, classes, max_owed_bytes, owed_bytes: vec![0; wires.len() * classes] })
    }

    fn index(&self, (port, class): Channel) -> usize {
        port as usize * self.classes + usize::from(class)
    }
}

impl FlowControl for Credits {
    fn drops_above_bytes(&self, _class: u8) -> Option<u64> {
        None
    }

    fn credited_lanes(&self) -> Option<usize> {
        Some(self.lanes)
    }

    fn spend(&mut self, channel: Channel, wire_bytes: u16) -> bool {
        let index = self.index(channel);
        self.owed_bytes[index] += Self::room_bytes(wire_bytes);
        self.owed_bytes[index] > self.max_owed_bytes
    }

    fn refund(&mut self, channel: Channel, wire_bytes: u16) -> bool {
        let index = self.index(channel);
        self.owed_bytes[index] -= Self::room_bytes(wire_bytes);
        self.owed_bytes[index] <= self.max_owed_bytes
    }

    fn owed_bytes(&self, channel: Channel) -> u64 {
        self.owed_bytes[self.index(channel)]
    }

    fn keep_stuck(&self, stuck: &mut BTreeSet<Channel>, held: &BTreeMap<Channel, Vec<u16>>) {
        let room_bytes = |sizes: &Vec<u16>| sizes.iter().copied().map(Self::room_bytes).sum::<u64>();
        stuck.retain(|channel| held.get(channel).map_or(0, room_bytes) > self.max_owed_bytes);
    }
}
