//! What travels: a header of fixed fields, and for some packets an extension.

use crate::routing::Address;
use rnic_cc::constants::ROCE_PORT;
use std::ops::{Index, IndexMut};

/// The class that goes first and is never paused. Each priority in use has a class after it, on each lane.
pub const CONTROL: u8 = 0;
/// The `step` of a packet that switches route by its address.
pub(crate) const UNPLANNED: u32 = u32::MAX;

/// What a packet is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Payload.
    Data,
    /// The header of a data packet that a switch has cut.
    Trimmed,
    /// All packets before `psn` have arrived.
    Ack,
    /// An ACK of no use to its sender, as nothing can be lost and more is to come. It only takes up links, and
    /// is never delivered.
    IdleAck,
    /// As an ACK, but a later packet came in place of `psn`.
    Nak,
    /// Packet `psn` was trimmed.
    TrimNak,
    /// Its extension has what the receiver's program has granted.
    Credit,
    /// A congestion notification.
    Cnp,
    /// A PFC frame that stops `class`.
    Pause,
    /// A PFC frame that lets `class` go on.
    Resume,
    /// A flow's place in its NIC's queue. The packet is made when its turn comes.
    Turn,
}

/// The one-bit fields of a header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    /// No flag.
    pub const NONE: Self = Self(0);
    /// A switch has set ECN's congestion mark. A reply echoes it.
    pub const MARKED: Self = Self(1);
    /// The sender wants an ACK at once.
    pub const ACK_REQUEST: Self = Self(2);
    /// The ACK stands for a CNP as well.
    pub const CNP: Self = Self(4);
    /// Flips each time that a packet is sent again. A reply echoes it, and so tells which copy it answers.
    pub const ODD_COPY: Self = Self(8);
    /// The packet was trimmed in front of its last link. A reply echoes it.
    pub const TRIMMED_LAST: Self = Self(16);
    /// Its path is not a shortest one.
    pub const DETOUR: Self = Self(32);
    /// Each switch adds a [`Stamp`] to its extension.
    pub const TELEMETRY: Self = Self(64);
    /// The link that it is on ends at a host.
    pub(crate) const LAST_LINK: Self = Self(128);

    /// Whether any of `flags` is set.
    #[inline]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    /// With `flags` set as well, if `condition` holds.
    #[inline]
    #[must_use]
    pub fn with(self, flags: Self, condition: bool) -> Self {
        Self(self.0 | (flags.0 * u8::from(condition)))
    }

    /// Those that a reply echoes.
    #[inline]
    #[must_use]
    pub fn echoed(self) -> Self {
        Self(self.0 & (Self::MARKED.0 | Self::ODD_COPY.0 | Self::TRIMMED_LAST.0))
    }
}

/// A packet's header. [`Fabric::packet`](crate::Fabric::packet) makes one.
#[derive(Clone, Copy, Debug)]
pub struct Packet {
    /// The flow's number in the plan.
    pub flow: u32,
    /// The low bits of a packet sequence number.
    pub psn: u32,
    /// The place among the plan's steps of the last port that it was given.
    pub(crate) step: u32,
    /// The port that sent it last.
    pub port: u32,
    /// The port that the tables give it in the switch ahead. Looking that up early lets memory keep up.
    pub(crate) next_port: u32,
    /// Its further headers.
    pub extension: Option<ExtensionId>,
    /// Its size on the wire.
    pub wire_bytes: u16,
    /// The node that it comes from.
    pub src: u16,
    /// The node that it goes to.
    pub dst: u16,
    /// Its UDP source port, or its destination's LID.
    pub entropy: u16,
    /// What it is.
    pub kind: Kind,
    /// The queue that it takes in switches.
    pub class: u8,
    /// Its class on the link by which it came. A detour changes its class on the way.
    pub ingress_class: u8,
    /// Its one-bit fields.
    pub flags: Flags,
}

impl Packet {
    /// With every other field 0.
    #[inline]
    pub(crate) fn blank(kind: Kind, class: u8) -> Self {
        let (flow, psn, step, port, next_port, extension, wire_bytes, src, dst, entropy, flags) =
            Default::default();
        Self {
            flow,
            psn,
            step,
            port,
            next_port,
            extension,
            wire_bytes,
            src,
            dst,
            entropy,
            kind,
            class,
            ingress_class: class,
            flags,
        }
    }

    /// Leaves the flow's planned path: past the NIC's own link, switches route it by this entropy.
    #[inline]
    pub fn steer(&mut self, entropy: u16) {
        (self.step, self.entropy) = (UNPLANNED, entropy);
    }

    /// What switches route it by, once it is steered.
    #[inline]
    pub fn address(&self) -> Address {
        Address { src: self.src, dst: self.dst, entropy: self.entropy, service: ROCE_PORT as u16 }
    }

    /// Whether it is a pause or a resume.
    #[inline]
    pub fn is_pfc(&self) -> bool {
        matches!(self.kind, Kind::Pause | Kind::Resume)
    }
}

/// The whole sequence number that has these low bits, and is within 2³¹ of `near`.
#[inline]
pub fn unwrap_psn(psn: u32, near: u64) -> u64 {
    near.wrapping_add_signed((psn.wrapping_sub(near as u32) as i32).into())
}

/// What a switch writes into a packet as it leaves.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    /// The port by which it left.
    pub port: u32,
    /// All that the port had sent before. It wraps.
    pub sent_bytes: u32,
    /// The time. It wraps.
    pub at_ns: u32,
    /// What stayed behind in the port's queues.
    pub queue_bytes: u32,
}

/// What an ACK says of packets that may have arrived out of order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sack {
    /// The packet that it answers.
    pub psn: u32,
    /// The receiver had no room for that packet.
    pub refused: bool,
    /// That packet's entropy.
    pub entropy: u16,
    /// The PSN of the lowest bit of `others`.
    pub first_psn: u32,
    /// A bit for each other packet that has arrived since the ACK before.
    pub others: u64,
}

/// The headers that only some packets have.
#[derive(Clone, Debug, Default)]
pub struct Extension {
    /// One for each switch so far. An ACK carries those of its packet back.
    pub stamps: Vec<Stamp>,
    /// The deepest queue that the data left behind in a switch.
    pub deepest_queue_bytes: u64,
    /// Known to the simulator alone: the deepest of those queues that was not held back from downstream, and
    /// whether it was in front of the last link.
    pub root: (u64, bool),
    /// Of an ACK.
    pub sack: Sack,
    /// How long the receiver held the ACK back.
    pub held_ps: u64,
    /// What the receiver's program has granted.
    pub grant: Option<u32>,
    /// The sub-flow that the data or the grant belongs to.
    pub subflow: u8,
    /// The selector's path of the packet that the grant is about.
    pub path: u8,
}

/// Names an [`Extension`].
#[derive(Clone, Copy, Debug)]
pub struct ExtensionId(std::num::NonZeroU32);

/// The extensions of all packets that are under way.
#[derive(Default)]
pub struct Extensions {
    all: Vec<Extension>,
    spare: Vec<ExtensionId>,
}

impl Extensions {
    /// An empty one.
    #[inline]
    pub fn add(&mut self) -> ExtensionId {
        let Some(id) = self.spare.pop() else {
            self.all.push(Extension::default());
            return ExtensionId((self.all.len() as u32).try_into().expect("one was just added"));
        };
        let mut stamps = std::mem::take(&mut self[id].stamps);
        stamps.clear();
        self[id] = Extension { stamps, ..Extension::default() };
        id
    }

    /// Its packet is gone.
    #[inline]
    pub fn remove(&mut self, id: Option<ExtensionId>) {
        if let Some(id) = id {
            self.spare.push(id);
        }
    }

    pub(crate) fn in_use(&self) -> usize {
        self.all.len() - self.spare.len()
    }
}

impl Index<ExtensionId> for Extensions {
    type Output = Extension;

    #[inline]
    fn index(&self, id: ExtensionId) -> &Extension {
        &self.all[id.0.get() as usize - 1]
    }
}

impl IndexMut<ExtensionId> for Extensions {
    #[inline]
    fn index_mut(&mut self, id: ExtensionId) -> &mut Extension {
        &mut self.all[id.0.get() as usize - 1]
    }
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn a_number_is_recovered_on_either_side_of_a_wrap(near in 1u64 << 31..1 << 40, offset: i32) {
            let number = near.wrapping_add_signed(offset.into());
            assert_eq!(super::unwrap_psn(number as u32, near), number);
        }
    }
}
