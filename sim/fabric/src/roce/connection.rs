//! An open flow: both ends of its connection.

use super::engine::PendingEvents;
use super::entropy::Entropies;
use super::receiver::Receiver;
use super::sender::Sender;
use crate::Plan;
use crate::packet::Packet;
use rnic_cc::isa::Handler;
use rnic_cc_model::nic::RateChange;
use smallvec::SmallVec;

/// How a flow's messages divide into packets. Sizes are on the wire.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub packets: u64,
    pub message_packets: u64,
    full_bytes: u16,
    /// Of a message's last packet.
    tail_bytes: u16,
}

impl Sizes {
    pub fn new(plan: &Plan, flow: usize) -> Self {
        let ((message_packets, tail_bytes), framing) = (plan.message_packets(flow), plan.framing());
        Self {
            packets: message_packets * u64::from(plan.flows()[flow].messages),
            message_packets,
            full_bytes: framing.packet_bytes(),
            tail_bytes: tail_bytes + framing.overhead_bytes,
        }
    }

    /// Whether a message ends after this many packets.
    #[inline(always)]
    pub fn ends_message(&self, packets: u64) -> bool {
        packets >= self.message_packets && packets.is_multiple_of(self.message_packets)
    }

    #[inline(always)]
    pub fn bytes(&self, number: u64) -> u16 {
        if self.ends_message(number + 1) { self.tail_bytes } else { self.full_bytes }
    }

    /// Of the first packets together.
    #[inline]
    pub fn bytes_before(&self, number: u64) -> u64 {
        let tails = if number < self.message_packets { 0 } else { number / self.message_packets };
        number * u64::from(self.full_bytes) - tails * u64::from(self.full_bytes - self.tail_bytes)
    }
}

/// The events that a flow's algorithm has handlers for.
#[derive(Clone, Copy)]
pub struct Interests(u16);

impl Interests {
    pub fn new(has: impl Fn(Handler) -> bool) -> Self {
        Self(Handler::ALL.iter().map(|&handler| u16::from(has(handler)) << handler as u8).sum())
    }

    #[inline(always)]
    pub fn has(self, handler: Handler) -> bool {
        self.0 >> handler as u8 & 1 == 1
    }
}

/// It has a QP of its own at each end, and so its own rate and window. Most flows have just one.
#[derive(Default)]
pub struct Subflow {
    /// By side.
    pub qps: [u32; 2],
    /// As its core counts them.
    pub flight_bytes: u64,
    pub rate: Option<RateChange>,
    /// The selector's path, and its entropy.
    pub path: Option<(u8, u16)>,
    /// By side, if the flow has a program and the engine takes time.
    pub pending_events: Option<Box<[PendingEvents; 2]>>,
}

/// What each packet touches comes first.
#[repr(C, align(64))]
pub struct Connection {
    /// The headers of its data and of its ACKs, but for what changes from packet to packet.
    pub data: Packet,
    pub sizes: Sizes,
    pub interests: Interests,
    /// A bit for each sub-flow that has a permit, and for each that is in use.
    pub permits: u8,
    pub in_use: u8,
    /// The sub-flow that sent last.
    pub turn: u8,
    pub metered: bool,
    /// The sender acts on ACKs before a message's last.
    pub reads_acks: bool,
    /// It may have to wait for one, so the receiver holds none back for long.
    pub awaits_acks: bool,
    pub ack: Packet,
    pub receiver: Receiver,
    pub sender: Sender,
    /// By side.
    pub nics: [u32; 2],
    pub entropies: Option<Box<Entropies>>,
    pub subflows: SmallVec<[Subflow; 1]>,
    /// By side, the places in the settings' programs.
    pub programs: Option<[usize; 2]>,
    /// By hop, the one port whose telemetry the program is given, if packets take many paths.
    pub watched_ports: Option<Vec<u32>>,
    /// The bytes of its CNPs, if the core builds them. They are all the same.
    pub cnp_frame: Vec<u8>,
    pub marks: u64,
    pub cnps: u64,
}

impl Connection {
    /// The next in turn that is in use and has a permit.
    #[inline(always)]
    pub fn ready_subflow(&self) -> Option<u8> {
        let ready = u32::from(self.permits & self.in_use);
        let later = ready & (!1 << self.turn);
        (ready != 0).then(|| if later != 0 { later } else { ready }.trailing_zeros() as u8)
    }
}
