//! A switch that cannot queue a packet sends its header ahead, and the sender goes back to it.

use super::packet::{CONTROL, Kind, Packet};
use super::{Fabric, PS_PER_NS};
use crate::nic::Nic;
use anyhow::Result;

impl<N: Nic> Fabric<'_, N> {
    #[cold]
    pub(super) fn trim(&mut self, packet: Packet) -> Packet {
        let wire_bytes = self.scenario.overhead_bytes.max(1);
        self.ledger.leave(packet.wire_bytes);
        self.ledger.enter(wire_bytes);
        self.totals.trims += 1;
        Packet { kind: Kind::Trimmed, wire_bytes, class: CONTROL, ..packet }
    }

    pub(super) fn answer_trim(&mut self, header: Packet) {
        let (index, acks) = (header.flow as usize, self.scenario.acks);
        let receiver = &mut self.flows[index].receiver;
        receiver.trimmed_below = receiver.trimmed_below.max(header.number(receiver.expected) + 1);
        self.reply_with(index, Kind::TrimNak, header.sequence, acks.wire_bytes, acks.with_data);
    }

    /// Unless the packet is already due to be sent again, or was sent again too lately for this to be about it.
    pub(super) fn resend_trimmed(&mut self, nak: Packet) -> Result<()> {
        let index = nak.flow as usize;
        let flow = &self.flows[index];
        let (number, (out, back)) = (nak.number(flow.sender.next), self.scenario.path(&flow.plan));
        let ports = out.iter().chain(back).map(|&port| &self.ports[port as usize]);
        let least_ps: u64 = ports.map(|port| port.link.delay_ns * PS_PER_NS).sum();
        let sent_ps = flow.headers.as_ref().and_then(|headers| headers.sent_ps(number));
        if number < flow.sender.next && sent_ps.is_some_and(|sent_ps| sent_ps + least_ps <= self.now_ps) {
            self.go_back(index, number, true)?;
        }
        Ok(())
    }
}
