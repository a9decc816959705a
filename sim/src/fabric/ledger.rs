//! The books that every run must balance.

use super::flow::Flow;
use super::packet::Packet;
use crate::nic::MarkCounts;
use anyhow::{Result, ensure};

/// What has been put into the network, and neither taken out nor dropped.
#[derive(Default)]
pub struct Ledger {
    pub packets: u64,
    bytes: u64,
}

impl Ledger {
    pub fn enter(&mut self, wire_bytes: u16) {
        self.packets += 1;
        self.bytes += u64::from(wire_bytes);
    }

    pub fn leave(&mut self, wire_bytes: u16) {
        self.packets -= 1;
        self.bytes -= u64::from(wire_bytes);
    }

    /// `found` is every packet in a queue or on a wire.
    pub fn check<'a>(&self, found: impl Iterator<Item = &'a Packet>) -> Result<()> {
        let found: u64 = found.map(|packet| u64::from(packet.wire_bytes)).sum();
        let owed = self.bytes;
        ensure!(
            found == owed,
            "bytes were not conserved: {owed} are undelivered, but {found} are in the network"
        );
        Ok(())
    }
}

/// A receiver has no more than was sent, and all of it once the sender is done.
pub fn check_flows(flows: &[Flow]) -> Result<()> {
    for (index, flow) in flows.iter().enumerate() {
        let (bytes, delivered) = (flow.plan.bytes, flow.delivered_bytes);
        ensure!(
            delivered <= bytes && (delivered == bytes || flow.completion_ps.is_none()),
            "bytes were not conserved: flow {index} delivered {delivered} of its {bytes}"
        );
    }
    Ok(())
}

/// Adds up the cores' counters, and holds them against what the network saw.
pub fn check_marks(cores: &[MarkCounts], delivered: u64, cnps_sent: u64) -> Result<MarkCounts> {
    let sum = |count: fn(&MarkCounts) -> u64| cores.iter().map(count).sum();
    let counts = MarkCounts {
        accepted: sum(|core| core.accepted),
        answered: sum(|core| core.answered),
        merged: sum(|core| core.merged),
        waiting: sum(|core| core.waiting),
        dropped: sum(|core| core.dropped),
    };
    let settled = counts.answered + counts.merged + counts.waiting + counts.dropped;
    ensure!(
        (counts.accepted, settled, counts.answered) == (delivered, delivered, cnps_sent),
        "marks were not conserved: {delivered} arrived and {cnps_sent} CNPs left, but the cores count {counts:?}"
    );
    Ok(counts)
}

#[cfg(test)]
mod tests {
    use super::super::packet::Kind;
    use super::*;

    #[test]
    fn a_lost_packet_is_found_out() {
        let packet = Packet { sequence: 0, flow: 0, step: 0, wire_bytes: 100, kind: Kind::Data, class: 1 };
        let mut ledger = Ledger::default();
        (0..3).for_each(|_| ledger.enter(100));
        ledger.leave(100);
        assert!(ledger.check([packet; 2].iter()).is_ok());
        assert!(ledger.check([packet; 1].iter()).is_err());
    }

    #[test]
    fn a_lost_mark_or_cnp_is_found_out() {
        let core = MarkCounts { accepted: 10, answered: 4, merged: 3, waiting: 2, dropped: 1 };
        assert!(check_marks(&[core; 2], 20, 8).is_ok());
        assert!(check_marks(&[core; 2], 21, 8).is_err());
        assert!(check_marks(&[core; 2], 20, 7).is_err());
        assert!(check_marks(&[MarkCounts { merged: 2, ..core }], 10, 4).is_err());
    }
}
