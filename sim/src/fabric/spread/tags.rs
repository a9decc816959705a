//! What a spread flow's packet carries beyond [`Packet`]. Its ACK carries the same tag back.

use crate::fabric::packet::{Packet, TAGGED};
use crate::network::Address;

#[derive(Clone, Copy, Debug)]
pub enum Way {
    /// The place in the scenario's `paths` of the port that it took last.
    Planned(u32),
    Addressed(Address),
}

#[derive(Clone, Copy, Debug)]
pub struct Tag {
    pub number: u64,
    pub wire_bytes: u16,
    pub subflow: u8,
    pub sent_ps: u64,
    pub way: Way,
    /// Its way out, which the ACK tells of.
    pub address: Option<Address>,
    pub detours: bool,
    /// The port that sends it next or has sent it last, and the one before with its class there.
    pub port: u32,
    pub inlet: (u32, u8),
    /// The deepest queue that it left behind in a switch.
    pub queue_bytes: u64,
    /// Known to the simulator alone: the deepest of those that were not held back from downstream, and whether that
    /// was on the last link.
    pub root: (u64, bool),
    pub marked: bool,
    /// The receiver had no room for it.
    pub refused: bool,
    pub grant: Option<u32>,
}

#[derive(Default)]
pub struct Tags {
    tags: Vec<Tag>,
    spare: Vec<u32>,
}

impl Tags {
    /// Gives the packet's `step`.
    pub(super) fn add(&mut self, tag: Tag) -> u32 {
        let place = self.spare.pop().unwrap_or(self.tags.len() as u32);
        match self.tags.get_mut(place as usize) {
            Some(spare) => *spare = tag,
            None => self.tags.push(tag),
        }
        TAGGED + place
    }

    pub(super) fn of(&mut self, packet: &Packet) -> &mut Tag {
        &mut self.tags[(packet.step - TAGGED) as usize]
    }

    pub fn remove(&mut self, packet: &Packet) -> Tag {
        self.spare.push(packet.step - TAGGED);
        *self.of(packet)
    }

    /// The port from which any packet in a switch came, and its class there.
    #[inline]
    pub fn inlet(&self, packet: &Packet, paths: &[u32]) -> (usize, u8) {
        let (port, class) = match packet.step.checked_sub(TAGGED) {
            None => (paths[packet.step as usize - 1], packet.class),
            Some(place) => self.tags[place as usize].inlet,
        };
        (port as usize, class)
    }

    /// A data packet leaves a switch's queue.
    pub fn note_queue(&mut self, packet: &Packet, behind_bytes: u64, held_back: bool, last: bool) {
        let tag = self.of(packet);
        tag.queue_bytes = tag.queue_bytes.max(behind_bytes);
        if !held_back && behind_bytes > 0 {
            tag.root = tag.root.max((behind_bytes, last));
        }
    }
}
