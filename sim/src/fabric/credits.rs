//! InfiniBand's flow control: a port sends data on a virtual lane only while the switch at its far end has room.

use super::Fabric;
use super::events::Event;
use super::packet::Packet;
use crate::nic::Nic;
use crate::scenario::{Lanes, credit_blocks};

impl<N: Nic> Fabric<'_, N> {
    /// A data packet begins to leave: it frees its room here, and takes some in the next switch.
    pub(super) fn trade_credits(&mut self, lanes: Lanes, index: usize, packet: &Packet) {
        if self.ports[index].from_switch {
            let (ingress, class) = self.tags.inlet(packet, &self.scenario.paths);
            self.return_credits(ingress, class, packet.wire_bytes);
        }
        if self.ports[index].to_switch {
            let queue = &mut self.ports[index].queues[usize::from(packet.class)];
            queue.owed_blocks += u32::from(credit_blocks(packet.wire_bytes));
            if !lanes.has_room(queue.owed_blocks) {
                self.hold(index, packet.class, true);
            }
        }
    }

    pub(super) fn return_credits(&mut self, index: usize, class: u8, wire_bytes: u16) {
        let (port, blocks) = (&self.ports[index], credit_blocks(wire_bytes));
        let credits = Event::Credits { port: index as u32, class, blocks };
        self.events.push(port.credit_lane, self.now_ps + port.delay_ps(), credits);
    }

    pub(super) fn take_credits(&mut self, index: usize, class: u8, blocks: u16) {
        let queue = &mut self.ports[index].queues[usize::from(class)];
        queue.owed_blocks -= u32::from(blocks);
        if queue.paused_since_ps.is_some()
            && self.scenario.lanes.is_some_and(|lanes| lanes.has_room(queue.owed_blocks))
        {
            self.hold(index, class, false);
        }
    }
}
