//! Ethernet switches' shared buffers, with dynamic thresholds.

use super::{Admission, Channel, FlowControl, PAUSE_FRAME_BYTES};
use crate::Plan;
use crate::packet::{CONTROL, Kind, Packet};
use crate::simulation::MAX_PACKETS_UNDERWAY;
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};

/// With PFC, each port and priority has this much to itself.
const RESERVE_BYTES: u64 = 4_096;
/// A paused sender is resumed this far below the threshold.
const RESUME_MARGIN_BYTES: u64 = 3_072;
/// What a buffer of no given size leaves to be shared.
const AUTO_SHARED_BYTES: u64 = 32 << 20;
const WHOLE: u64 = 1_024;

/// How each switch divides its buffer.
#[derive(Clone, Copy, Debug)]
pub struct BufferSettings {
    /// A bit for each priority that PFC keeps lossless.
    pub pfc_priorities: u8,
    /// Of each switch. `None` leaves 32 MiB beside the headrooms and reserves.
    pub buffer_bytes: Option<u64>,
    /// The share of the free buffer that a port may take, in 1,024ths. Links that are faster than every NIC's get more.
    pub alpha: u64,
    /// For each port and lossless priority. `None` is enough for the link.
    pub headroom_bytes: Option<u64>,
    /// What switches may add to a packet on its way.
    pub growth_bytes: u16,
}

impl Default for BufferSettings {
    fn default() -> Self {
        Self {
            pfc_priorities: u8::MAX,
            buffer_bytes: None,
            alpha: WHOLE / 8,
            headroom_bytes: None,
            growth_bytes: 0,
        }
    }
}

/// Settings under which PFC could not work.
#[derive(Clone, Copy, Debug)]
pub enum BufferError {
    /// A link needs more headroom.
    Headroom {
        /// Its two nodes.
        ends: [usize; 2],
        /// The least that loses no packets.
        needed_bytes: u64,
    },
    /// A switch needs a larger buffer.
    Size {
        /// The switch.
        node: usize,
        /// The headroom and the reserve of all its ports.
        needed_bytes: u64,
    },
}

impl std::fmt::Display for BufferError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Headroom { ends: [a, b], needed_bytes } => {
                write!(formatter, "the link between {a} and {b} needs {needed_bytes} bytes of headroom")
            }
            Self::Size { node, needed_bytes } => {
                write!(formatter, "switch {node} needs {needed_bytes} bytes for PFC")
            }
        }
    }
}

impl std::error::Error for BufferError {}

/// What one port and class has put into the switch at its far end.
#[derive(Clone, Copy, Debug, Default)]
struct Use {
    /// In the reserve, and beyond that in the shared part.
    bytes: u64,
    headroom_bytes: u64,
    /// The port's, kept here so that a packet touches one record.
    node: u32,
    alpha: u16,
    pausing: bool,
    max_headroom_bytes: u64,
}

impl Use {
    fn shared_bytes(&self) -> u64 {
        self.bytes.saturating_sub(RESERVE_BYTES)
    }

    fn total_bytes(&self) -> u64 {
        self.bytes + self.headroom_bytes
    }

    fn threshold_bytes(&self, free_bytes: u64) -> u64 {
        free_bytes * u64::from(self.alpha) / WHOLE
    }

    /// Headroom is freed first.
    fn remove(&mut self, bytes: u64) {
        let from_headroom = bytes.min(self.headroom_bytes);
        self.headroom_bytes -= from_headroom;
        self.bytes -= bytes - from_headroom;
    }

    fn may_resume(&self, free_bytes: u64) -> bool {
        let shared_bytes = self.shared_bytes();
        self.headroom_bytes == 0
            && (shared_bytes == 0 || shared_bytes + RESUME_MARGIN_BYTES <= self.threshold_bytes(free_bytes))
    }
}

/// A buffer that a switch's ports share.
///
/// In a priority with PFC, data counts against the port on which it came in. Past the threshold the sender is paused,
/// and what still arrives goes into headroom. ACKs and CNPs, which a host cannot be made to hold back, have room of
/// their own. In any other priority, a packet is dropped if its output queue is past the threshold.
#[derive(Clone, Debug)]
pub struct SharedBuffer {
    /// A bit for each class with PFC.
    lossless: u32,
    priorities: usize,
    /// By port, and then priority.
    uses: Vec<Use>,
    /// Of the shared part, by node.
    shared_bytes: Vec<u64>,
    free_bytes: Vec<u64>,
    bottomless: bool,
}

impl SharedBuffer {
    /// For the plan's priorities and packets.
    pub fn new(plan: &Plan, settings: BufferSettings) -> Result<Self, BufferError> {
        let (network, framing, priorities) = (plan.network(), plan.framing(), plan.priorities());
        let has_pfc = priorities.iter().map(|priority| u32::from(settings.pfc_priorities >> priority & 1));
        let lossless: u32 = has_pfc.zip(1..).map(|(pfc, class)| pfc << class).sum();
        let longest_bytes = u64::from(framing.packet_bytes().max(framing.ack_bytes) + settings.growth_bytes);
        let (nic_kbps, alpha) = (plan.nic_rates_kbps().max().unwrap_or(1), settings.alpha.min(WHOLE));
        let (mut uses, mut private_bytes) = (Vec::new(), vec![0; network.is_switch.len()]);
        for wire in &network.wires {
            // What can arrive once a pause is due: a round trip's worth, the packet that caused it, one that holds
            // up the pause, one begun at each end, and the frames that pause or resume every priority.
            let on_link_bytes = wire.link.bytes_in(wire.link.delay_ns);
            let needed_bytes = 2 * on_link_bytes + 4 * longest_bytes + 16 * u64::from(PAUSE_FRAME_BYTES);
            let max_headroom_bytes = settings.headroom_bytes.unwrap_or(needed_bytes.max(3 * on_link_bytes));
            if lossless != 0 && network.is_switch[wire.to] {
                if max_headroom_bytes < needed_bytes {
                    return Err(BufferError::Headroom { ends: [wire.to, wire.from], needed_bytes });
                }
                private_bytes[wire.to] +=
                    (max_headroom_bytes + RESERVE_BYTES) * u64::from(lossless.count_ones());
            }
            let alpha = (alpha * wire.link.rate_kbps / nic_kbps).clamp(alpha, WHOLE) as u16;
            let unused = Use { node: wire.to as u32, alpha, max_headroom_bytes, ..Use::default() };
            uses.extend(priorities.iter().map(|_| unused));
        }
        let shared =
            private_bytes.into_iter().enumerate().map(|(node, needed_bytes)| match settings.buffer_bytes {
                Some(bytes) => {
                    bytes.checked_sub(needed_bytes).ok_or(BufferError::Size { node, needed_bytes })
                }
                None => Ok(AUTO_SHARED_BYTES),
            });
        let shared_bytes = shared.collect::<Result<Vec<_>, _>>()?;
        // All the packets that a run may have under way would stay below the threshold, even in one queue.
        let max_bytes = MAX_PACKETS_UNDERWAY * longest_bytes;
        let holds_all = |&bytes: &u64| bytes.saturating_sub(max_bytes) / WHOLE * alpha > max_bytes;
        Ok(Self {
            bottomless: lossless == 0 && shared_bytes.iter().all(holds_all),
            lossless,
            priorities: priorities.len(),
            uses,
            free_bytes: shared_bytes.clone(),
            shared_bytes,
        })
    }

    #[inline]
    fn has_pfc(&self, class: u8) -> bool {
        self.lossless >> class & 1 == 1
    }

    /// Whether a packet in a switch's queue takes from its buffer.
    #[inline]
    fn counts(&self, packet: &Packet) -> bool {
        packet.kind == Kind::Data
            || !(packet.class == CONTROL || packet.is_pfc() || self.has_pfc(packet.class))
    }

    #[inline]
    fn index(&self, (port, class): Channel) -> usize {
        port as usize * self.priorities + usize::from(class - 1)
    }
}

impl FlowControl for SharedBuffer {
    fn drops_above_bytes(&self, class: u8) -> Option<u64> {
        (!self.has_pfc(class)).then(|| self.shared_bytes.iter().copied().max().unwrap_or(0))
    }

    fn is_bottomless(&self) -> bool {
        self.bottomless
    }

    fn admit(&mut self, packet: &Packet, egress: u32, queued_bytes: u64) -> Result<Admission> {
        if !self.counts(packet) {
            return Ok(Admission::Kept);
        }
        let (bytes, index) = (u64::from(packet.wire_bytes), self.index((packet.port, packet.class)));
        let node = self.uses[index].node as usize;
        if !self.has_pfc(packet.class) {
            let free_bytes = self.free_bytes[node];
            let threshold_bytes = self.uses[self.index((egress, packet.class))].threshold_bytes(free_bytes);
            if bytes > free_bytes || queued_bytes >= threshold_bytes.max(1) {
                return Ok(Admission::Dropped);
            }
            self.free_bytes[node] -= bytes;
            return Ok(Admission::Kept);
        }
        let (used, free_bytes) = (&mut self.uses[index], &mut self.free_bytes[node]);
        let shared_bytes = (used.bytes + bytes).saturating_sub(RESERVE_BYTES);
        if shared_bytes > used.threshold_bytes(*free_bytes) {
            used.headroom_bytes += bytes;
            ensure!(
                used.headroom_bytes <= used.max_headroom_bytes,
                "the headroom of a port of switch {node} overflowed: raise switch.headroom"
            );
        } else {
            *free_bytes -= shared_bytes - used.shared_bytes();
            used.bytes += bytes;
        }
        let full = used.headroom_bytes > 0 || used.shared_bytes() >= used.threshold_bytes(*free_bytes).max(1);
        let pauses = full && !std::mem::replace(&mut used.pausing, true);
        Ok(if pauses { Admission::KeptAndPause } else { Admission::Kept })
    }

    fn release(&mut self, packet: &Packet) -> bool {
        if !self.counts(packet) {
            return false;
        }
        let (index, has_pfc) = (self.index((packet.port, packet.class)), self.has_pfc(packet.class));
        let used = &mut self.uses[index];
        let (free_bytes, shared_bytes) = (&mut self.free_bytes[used.node as usize], used.shared_bytes());
        if !has_pfc {
            *free_bytes += u64::from(packet.wire_bytes);
            return false;
        }
        used.remove(packet.wire_bytes.into());
        *free_bytes += shared_bytes - used.shared_bytes();
        let resumes = used.pausing && used.may_resume(*free_bytes);
        used.pausing &= !resumes;
        resumes
    }

    fn keep_stuck(&self, stuck: &mut BTreeSet<Channel>, held: &BTreeMap<Channel, Vec<u16>>) {
        let (mut free_bytes, mut left) = (self.shared_bytes.clone(), BTreeMap::new());
        for (&channel, sizes) in held {
            let mut used = self.uses[self.index(channel)];
            let drains_bytes = used.total_bytes() - sizes.iter().copied().map(u64::from).sum::<u64>();
            used.remove(drains_bytes);
            free_bytes[used.node as usize] -= used.shared_bytes();
            left.insert(channel, (used, drains_bytes));
        }
        // A switch thinks of resuming a port only when one of its packets leaves.
        stuck.retain(|channel| {
            left.get(channel).is_some_and(|(used, drains_bytes)| {
                used.pausing && (*drains_bytes == 0 || !used.may_resume(free_bytes[used.node as usize]))
            })
        });
    }

    fn audit(&self, queued: &mut dyn Iterator<Item = &Packet>) -> Result<()> {
        let found: u64 =
            queued.filter(|packet| self.counts(packet)).map(|packet| u64::from(packet.wire_bytes)).sum();
        let shared = self.shared_bytes.iter().zip(&self.free_bytes).map(|(all, free)| all - free);
        let held: u64 =
            shared.chain(self.uses.iter().map(|used| used.total_bytes() - used.shared_bytes())).sum();
        ensure!(
            found == held,
            "bytes were not conserved: the buffers count {held}, but their queues hold {found}"
        );
        Ok(())
    }
}
