//! What can be chosen of the transport.

use rnic_cc::registers::{CacheSettings, LINE_RATE_KBPS, Parameters};
use rnic_cc_model::blocks::selector::Rules;
use rnic_cc_model::image::Image;

/// Every choice here combines with every other, except that the selector needs a [metered](Program::metered) program.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Whether the QPs start with ECN enabled.
    pub controlled: bool,
    /// The registers of every core, but for the line rate.
    pub parameters: Parameters,
    /// `None` gives each core the rate of its link.
    pub line_rate_kbps: Option<u64>,
    /// What a sender does about a loss.
    pub recovery: Recovery,
    /// A limit on each flow's bytes in flight, beside what its core allows.
    pub window: Option<Window>,
    /// How receivers acknowledge.
    pub acks: Acks,
    /// How CNPs travel.
    pub cnps: Cnps,
    /// How senders pick paths.
    pub paths: Paths,
    /// How far ahead of its oldest unacknowledged packet a sender goes, if packets can come out of order.
    /// A power of two from 16 to 4,096.
    pub reorder_window: u64,
    /// The packets that each NIC's reorder buffer holds: 1 to 65,536.
    pub reorder_slots: usize,
    /// A meter's period is 2 to this power nanoseconds: 10 to 16.
    pub meter_shift: u32,
    /// With switches that only mark: the queue that a meter reads for a marked packet. It reads 0 for the others.
    pub marked_queue_bytes: Option<u64>,
    /// Of each core.
    pub cache: Option<Cache>,
    /// The cores' clock. With `None` they take no time, but for the misses of a cache.
    pub clock_khz: Option<u64>,
    /// Of each core's program engine: 1, 2, 4 or 8.
    pub engine_lanes: usize,
    /// Those that cores may be loaded with. Each core takes eight at most.
    pub programs: Vec<Program>,
    /// By flow, the places in `programs` of its sender's and its receiver's. The others run the DCQCN pipeline.
    pub flow_programs: Vec<Option<[u16; 2]>>,
    /// Of the paths that senders draw.
    pub seed: u64,
}

impl Default for Settings {
    /// DCQCN as in its paper, on one path, with go-back-N.
    fn default() -> Self {
        let rules = Rules { lmc: 3, most: 8, detour_weight: 1, penalty: 1, limit: 31 };
        Self {
            controlled: true,
            parameters: Parameters::at_reset(),
            line_rate_kbps: None,
            recovery: Recovery::GoBackN,
            window: None,
            acks: Acks { every: 1, with_data: false, timeout_ns: 4_000_000, delay_ns: 2_000, rtt_step_ns: 1 },
            cnps: Cnps::default(),
            paths: Paths { policy: Policy::Single, rules, detours: true, lag_packets: 64, entropies: 128 },
            reorder_window: 512,
            reorder_slots: 1_024,
            meter_shift: 13,
            marked_queue_bytes: None,
            cache: None,
            clock_khz: Some(250_000),
            engine_lanes: 1,
            programs: Vec::new(),
            flow_programs: Vec::new(),
            seed: 1,
        }
    }
}

impl Settings {
    /// The registers of a core on a link of this rate. A link may be faster than a core can be set to.
    pub fn parameters_on(&self, link_kbps: u64) -> Parameters {
        let max_kbps = LINE_RATE_KBPS.setting.map_or(u64::MAX, |range| range.most.into());
        let mut parameters = self.parameters;
        parameters.line_rate_kbps = self.line_rate_kbps.unwrap_or(link_kbps).min(max_kbps).into();
        parameters
    }

    /// The places in `programs` of a flow's two.
    pub fn programs_of(&self, flow: usize) -> Option<[usize; 2]> {
        self.flow_programs.get(flow)?.map(|places| places.map(usize::from))
    }
}

/// What a sender sends again after a loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// Everything from the lost packet on. A receiver keeps early packets only if paths can reorder them.
    GoBackN,
    /// The lost packet alone.
    Selective,
}

/// The size of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// On the wire.
    Bytes(u64),
    /// What the sender's link carries in the flow's own base RTT.
    Bdp,
}

/// How receivers acknowledge.
#[derive(Clone, Copy, Debug)]
pub struct Acks {
    /// Data packets for each ACK, at most.
    pub every: u64,
    /// Whether switches queue them with their flow's data, and not ahead of it.
    pub with_data: bool,
    /// How long a sender waits for one at first.
    pub timeout_ns: u64,
    /// If the sender may be waiting for it, an ACK for fewer packets goes once no data has come for this long.
    pub delay_ns: u64,
    /// Programs are given RTTs rounded up to multiples of this.
    pub rtt_step_ns: u64,
}

/// How CNPs travel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cnps {
    /// As a flag on the flow's next ACK, and not as packets.
    pub on_acks: bool,
    /// Whether switches queue them with their flow's data, and not ahead of it.
    pub with_data: bool,
    /// The probability that one is lost.
    pub loss: f64,
    /// What a receiver takes to make one, beyond its core's latency.
    pub delay_ns: u64,
    /// Which marks a CNP answers.
    pub scope: Scope,
    /// The share of the cores that lack rate hints, whatever the parameters say. They are spread evenly, and the
    /// receiver of an incast is not among them unless all are.
    pub unhinted_share: f64,
}

/// What a receiver keeps a CNP window for. Real NICs differ in this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// As the core does.
    #[default]
    Qp,
    /// A mark is ignored within a window of one that came from the same host.
    Destination,
    /// A mark is ignored within a window of any other.
    Port,
}

/// How a sender picks the path of each packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// The flow's planned path.
    Single,
    /// Sub-flows, on the paths that the selector gives.
    Selected,
    /// A packet takes the path of the ACK that let it out.
    AckClocked,
    /// Each entropy in turn.
    Oblivious,
    /// An entropy that came back unmarked, or else one at random.
    Reps,
    /// Each of the paths that the selector gives in turn, under one rate and one window.
    Spread,
}

impl Policy {
    /// Whether it needs the selector, and so a program that gives verdicts.
    pub fn selects(self) -> bool {
        matches!(self, Self::Selected | Self::Spread)
    }
}

/// How senders pick paths.
#[derive(Clone, Copy, Debug)]
pub struct Paths {
    /// The rule.
    pub policy: Policy,
    /// Of the selector.
    pub rules: Rules,
    /// An ACK-clocked flow also tries the paths that are not shortest.
    pub detours: bool,
    /// It drops a path that falls this many packets behind.
    pub lag_packets: u64,
    /// How many entropies a sprayed flow has: a power of two, up to 16,384.
    pub entropies: u16,
}

/// A core's context cache.
#[derive(Clone, Copy, Debug)]
pub struct Cache {
    /// QPs that it holds.
    pub entries: usize,
    /// Without memory behind it, an evicted QP starts anew.
    pub has_memory: bool,
    /// Of that memory.
    pub latency_ns: u64,
    /// Its registers.
    pub settings: CacheSettings,
}

/// A compiled program, and what it needs of the transport.
#[derive(Clone, Debug)]
pub struct Program {
    /// With its constants for one line rate and one base RTT.
    pub image: Image,
    /// Its data events are those of the receiver's meter, and its grants hold verdicts.
    pub metered: bool,
    /// It sets a window.
    pub windowed: bool,
    /// At a flow's start, its sender is given the flow's size in a credit event with the flag set.
    pub sized: bool,
}
