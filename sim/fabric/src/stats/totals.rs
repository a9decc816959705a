//! Counts over the whole network.

use super::Reordering;
use rnic_cc_model::nic::{CacheCounts, MarkCounts};

/// Counts over the whole network.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Totals {
    /// Payload that receivers got in order.
    pub delivered_bytes: u64,
    /// By all cores.
    pub cnps_sent: u64,
    /// Of those, on their way.
    pub cnps_lost: u64,
    /// From a mark to the flow's next CNP, or to its end if none came.
    pub longest_cnp_wait_ps: Option<u64>,
    /// From a CNP's arrival until its QP is in the cache, over all CNPs.
    pub reaction_ps: u64,
    /// Packets that were lost, for any cause.
    pub drops: u64,
    /// Packets that were cut to their headers.
    pub trims: u64,
    /// Packets that were sent more than once, counted each time.
    pub resent_packets: u64,
    /// What the cores made of the marks.
    pub marks: MarkCounts,
    /// Of all cores.
    pub cache: CacheCounts,
    /// Of senders that waited for an ACK.
    pub timeouts: u64,
    /// Pause frames that were sent.
    pub pfc_pauses: u64,
    /// Pauses that a switch's PFC watchdog broke.
    pub watchdog_trips: u64,
    /// Queues that were stopped, by PFC or for want of credits.
    pub pauses: Pauses,
    /// How far out of order packets arrived.
    pub reordering: Reordering,
    /// How often receivers said that they met congestion: by where it truly was, and then by where they said.
    /// 0 is a shared path, and 1 the receiver's own link.
    pub verdicts: [[u64; 2]; 2],
    /// How often they said "clear" of a packet that had met congestion, by where that was.
    pub missed_congestion: [u64; 2],
    /// How often they said "congestion" of a packet that had met none.
    pub false_alarms: u64,
    /// That were opened. A flow on one path is one.
    pub subflows: u64,
    /// Data packets that took no shortest path.
    pub detour_packets: u64,
}

/// Each priority of a port counts by itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pauses {
    /// Queues that are stopped now.
    pub ports: u64,
    changed_ps: u64,
    earlier_ps: u128,
}

impl Pauses {
    pub(crate) fn count(&mut self, now_ps: u64, paused: bool) {
        self.earlier_ps = self.paused_ps(now_ps);
        self.changed_ps = now_ps;
        self.ports = if paused { self.ports + 1 } else { self.ports - 1 };
    }

    /// The time that ports have spent paused, added up.
    pub fn paused_ns(&self, now_ps: u64) -> u64 {
        (self.paused_ps(now_ps) / u128::from(crate::PS_PER_NS)) as u64
    }

    fn paused_ps(&self, now_ps: u64) -> u128 {
        self.earlier_ps + u128::from(self.ports) * u128::from(now_ps - self.changed_ps)
    }
}
