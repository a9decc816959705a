//! Counts over the whole network.

use super::spread::{Reordering, Verdicts};

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub delivered_bytes: u64,
    pub cnps_sent: u64,
    pub cnps_lost: u64,
    /// From a mark to the flow's next CNP, or to its end if none came.
    pub longest_cnp_wait_ps: Option<u64>,
    /// From a CNP's arrival until its QP is in the cache, over all CNPs.
    pub reaction_ps: u64,
    pub drops: u64,
    pub trims: u64,
    pub timeouts: u64,
    pub pfc_pauses: u64,
    pub pauses: Pauses,
    pub reordering: Reordering,
    pub verdicts: Verdicts,
    pub subflows: u64,
    pub detour_packets: u64,
}

/// Each priority of a port counts by itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pauses {
    pub ports: u64,
    changed_ps: u64,
    earlier_ps: u128,
}

impl Pauses {
    pub(super) fn count(&mut self, now_ps: u64, paused: bool) {
        self.earlier_ps = self.paused_ps(now_ps);
        self.changed_ps = now_ps;
        self.ports = if paused { self.ports + 1 } else { self.ports - 1 };
    }

    /// The time that ports have spent paused, added up.
    pub fn paused_ns(&self, now_ps: u64) -> u64 {
        (self.paused_ps(now_ps) / u128::from(super::PS_PER_NS)) as u64
    }

    fn paused_ps(&self, now_ps: u64) -> u128 {
        self.earlier_ps + u128::from(self.ports) * u128::from(now_ps - self.changed_ps)
    }
}
