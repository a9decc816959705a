//! What travels.

/// The queue that goes first and is never paused. Each priority in use has a class after it.
pub const CONTROL: u8 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Data,
    Marked,
    Ack,
    Nak,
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
    /// The number of a data packet, or that of the next one expected.
    pub sequence: u64,
    pub flow: u32,
    /// Its place in the scenario's `paths`.
    pub step: u32,
    /// The port that sent it last.
    pub port: u32,
    pub wire_bytes: u16,
    pub kind: Kind,
    /// The queue that it takes in switches, or that it pauses or resumes.
    pub class: u8,
}

impl Packet {
    pub fn is_data(&self) -> bool {
        matches!(self.kind, Kind::Data | Kind::Marked)
    }

    pub fn is_pfc(&self) -> bool {
        matches!(self.kind, Kind::Pause | Kind::Resume)
    }
}
