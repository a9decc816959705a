//! The switches' shared buffers, with dynamic thresholds.
//!
//! With PFC, data counts against the port and priority on which it came in. Past the threshold the
//! sender is paused, and what still arrives goes into headroom. ACKs and CNPs, which a host cannot be
//! made to hold back, have room of their own. Without PFC, a packet that would take its output queue
//! past the threshold is dropped.

use super::packet::{CONTROL, Packet};
use crate::scenario::{RESERVE_BYTES, Scenario};
use anyhow::{Result, ensure};

/// A paused sender is resumed this far below the threshold.
const RESUME_MARGIN_BYTES: u64 = 3_072;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Kept,
    KeptAndPause,
    Dropped,
}

/// What one port and class has put into the switch at its far end.
#[derive(Clone, Copy, Default)]
pub struct Use {
    /// In the reserve, and beyond that in the shared part.
    bytes: u64,
    headroom_bytes: u64,
    pub pausing: bool,
}

impl Use {
    pub fn shared_bytes(&self) -> u64 {
        self.bytes.saturating_sub(RESERVE_BYTES)
    }

    pub fn total_bytes(&self) -> u64 {
        self.bytes + self.headroom_bytes
    }

    /// Headroom is freed first.
    pub fn less(self, bytes: u64) -> Self {
        let from_headroom = bytes.min(self.headroom_bytes);
        Self {
            bytes: self.bytes - (bytes - from_headroom),
            headroom_bytes: self.headroom_bytes - from_headroom,
            ..self
        }
    }

    pub fn may_resume(&self, threshold_bytes: u64) -> bool {
        let shared_bytes = self.shared_bytes();
        self.headroom_bytes == 0
            && (shared_bytes == 0 || shared_bytes + RESUME_MARGIN_BYTES <= threshold_bytes)
    }
}

struct Inlet {
    node: usize,
    /// In 1,024ths.
    alpha: u64,
    headroom_bytes: u64,
}

pub struct Buffers {
    pfc: bool,
    /// Credits do the counting.
    unused: bool,
    classes: usize,
    /// By port.
    inlets: Vec<Inlet>,
    /// By port, and then class.
    uses: Vec<Use>,
    /// Of the shared part, by node.
    pub free_bytes: Vec<u64>,
}

impl Buffers {
    pub fn new(scenario: &Scenario) -> Self {
        let (switches, wires) = (&scenario.switches, &scenario.network.wires);
        let classes = scenario.classes();
        let inlets = wires.iter().map(|wire| Inlet {
            node: wire.to,
            alpha: switches.alpha(wire.link),
            headroom_bytes: switches.headroom_bytes(wire.link),
        });
        Self {
            pfc: switches.pfc,
            unused: scenario.lanes.is_some(),
            classes,
            inlets: inlets.collect(),
            uses: vec![Use::default(); wires.len() * classes],
            free_bytes: switches.shared_bytes.clone(),
        }
    }

    /// Whether a packet in a switch's queue takes from its buffer.
    pub fn counts(&self, packet: &Packet) -> bool {
        !self.unused && (packet.is_data() || (!self.pfc && !packet.is_pfc() && packet.class != CONTROL))
    }

    pub fn use_of(&self, port: usize, class: u8) -> Use {
        self.uses[port * self.classes + usize::from(class)]
    }

    pub fn threshold_bytes(&self, port: usize, free_bytes: u64) -> u64 {
        free_bytes * self.inlets[port].alpha / 1_024
    }

    /// The packet came from `port`, and is bound for a queue of `egress` that holds `queued_bytes`.
    #[inline]
    pub fn admit(
        &mut self,
        packet: &Packet,
        port: usize,
        egress: usize,
        queued_bytes: u64,
    ) -> Result<Admission> {
        if !self.counts(packet) {
            return Ok(Admission::Kept);
        }
        let bytes = u64::from(packet.wire_bytes);
        let Inlet { node, headroom_bytes, .. } = self.inlets[port];
        let free_bytes = self.free_bytes[node];
        if !self.pfc {
            if bytes > free_bytes || queued_bytes >= self.threshold_bytes(egress, free_bytes).max(1) {
                return Ok(Admission::Dropped);
            }
            self.free_bytes[node] -= bytes;
            return Ok(Admission::Kept);
        }
        let index = port * self.classes + usize::from(packet.class);
        let before = self.uses[index];
        let mut after = Use { bytes: before.bytes + bytes, ..before };
        if after.shared_bytes() > self.threshold_bytes(port, free_bytes) {
            after = Use { headroom_bytes: before.headroom_bytes + bytes, ..before };
            ensure!(
                after.headroom_bytes <= headroom_bytes,
                "the headroom of a port of switch {node} overflowed: raise switch.headroom"
            );
        }
        self.free_bytes[node] -= after.shared_bytes() - before.shared_bytes();
        let threshold_bytes = self.threshold_bytes(port, self.free_bytes[node]).max(1);
        after.pausing |= after.headroom_bytes > 0 || after.shared_bytes() >= threshold_bytes;
        self.uses[index] = after;
        Ok(if after.pausing == before.pausing { Admission::Kept } else { Admission::KeptAndPause })
    }

    /// For a packet that counts. Returns whether `port`, from which it came, is to be resumed.
    #[inline]
    pub fn release(&mut self, packet: &Packet, port: usize) -> bool {
        let (node, bytes) = (self.inlets[port].node, u64::from(packet.wire_bytes));
        if !self.pfc {
            self.free_bytes[node] += bytes;
            return false;
        }
        let index = port * self.classes + usize::from(packet.class);
        let before = self.uses[index];
        let mut after = before.less(bytes);
        self.free_bytes[node] += before.shared_bytes() - after.shared_bytes();
        let resumes = after.pausing && after.may_resume(self.threshold_bytes(port, self.free_bytes[node]));
        after.pausing &= !resumes;
        self.uses[index] = after;
        resumes
    }

    /// By the buffers' own books.
    pub fn held_bytes(&self, scenario: &Scenario) -> u64 {
        let shared =
            scenario.switches.shared_bytes.iter().zip(&self.free_bytes).map(|(all, free)| all - free);
        shared.chain(self.uses.iter().map(|used| used.total_bytes() - used.shared_bytes())).sum()
    }
}
