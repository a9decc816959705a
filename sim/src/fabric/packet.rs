//! What travels.

/// The queue that goes first and is never paused. Each priority in use has a class after it.
pub const CONTROL: u8 = 0;
/// The step of a packet on its last link.
pub const LAST: u32 = u32::MAX;
/// The steps from here up to the last are the places of tags, which know their packet's way.
pub const TAGGED: u32 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Data,
    Marked,
    Ack,
    /// An ACK of no use to its sender, as nothing can be lost and more is to come. It only takes up links.
    IdleAck,
    /// An ACK of a marked packet, for a program.
    Echo,
    Nak,
    /// The header of a data packet that a switch has cut, and the answer to it.
    Trimmed,
    TrimNak,
    /// Its `sequence` is what the receiver's program has granted.
    Credit,
    /// An ACK that stands for a CNP as well.
    AckAndCnp,
    Cnp,
    Pause,
    Resume,
    /// A flow's place in its host's queue. The packet is made when its turn comes.
    Turn,
}

#[derive(Clone, Copy, Debug)]
pub struct Packet {
    /// The low bits of a data packet's number, or of that of the next one expected.
    pub sequence: u32,
    pub flow: u32,
    /// The place in the scenario's `paths` of the port that sends it next. A PFC frame has the
    /// port that it pauses or resumes.
    pub step: u32,
    pub wire_bytes: u16,
    pub kind: Kind,
    /// The queue that it takes in switches, or that it pauses or resumes.
    pub class: u8,
}

impl Packet {
    /// The whole sequence number, which is within 2³¹ of `near`.
    pub fn number(&self, near: u64) -> u64 {
        near.wrapping_add_signed((self.sequence.wrapping_sub(near as u32) as i32).into())
    }

    pub fn is_tagged(&self) -> bool {
        (TAGGED..LAST).contains(&self.step)
    }

    pub fn is_data(&self) -> bool {
        matches!(self.kind, Kind::Data | Kind::Marked)
    }

    pub fn is_pfc(&self) -> bool {
        matches!(self.kind, Kind::Pause | Kind::Resume)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_recovered_on_either_side_of_a_wrap() {
        let packet =
            |sequence| Packet { sequence, flow: 0, step: 0, wire_bytes: 0, kind: Kind::Data, class: 1 };
        assert_eq!(packet(2).number((1 << 32) - 5), (1 << 32) + 2);
        assert_eq!(packet(u32::MAX).number((1 << 32) + 5), (1 << 32) - 1);
    }
}
