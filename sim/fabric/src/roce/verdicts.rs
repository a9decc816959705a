//! A receiver's verdicts, scored against what only the simulator knows.

use crate::Plan;
use crate::packet::{Extension, Packet};
use crate::stats::Totals;
use rnic_cc::hdl::U;
use rnic_cc_model::blocks::selector::{MOST_PATHS, Verdict};

/// A queue of this many full packets is never congestion.
const LEAST_PACKETS: u64 = 8;

/// A metered program has it in the low two bits of its grant.
pub fn verdict(grant: u32) -> Verdict {
    [Verdict::Clear, Verdict::Path, Verdict::Receiver, Verdict::Clear][grant as usize % 4]
}

/// A deeper queue is congestion, whatever the program takes for it: a quarter of the flow's bandwidth-delay product.
pub fn congestion_bytes(plan: &Plan, flow: usize) -> u64 {
    let bdp_bytes = plan.link(plan.path(flow)[0][0]).bytes_in(plan.base_rtt_ns(flow));
    (bdp_bytes / 4).max(LEAST_PACKETS * u64::from(plan.framing().packet_bytes()))
}

/// The packet that a verdict is about.
#[derive(Clone, Copy, Default)]
pub struct Metered {
    /// The selector's.
    pub path: u8,
    /// The right verdict, as a grant has it.
    truth: u8,
}

impl Metered {
    pub fn new(packet: &Packet, extension: &Extension, congestion_bytes: u64) -> Self {
        let congested = extension.deepest_queue_bytes > congestion_bytes;
        Self {
            path: packet.entropy as u8 % MOST_PATHS as u8,
            truth: u8::from(congested) << u8::from(extension.root.1),
        }
    }

    /// An event that waits for the engine has no QP yet, so that field keeps this with it through any merging.
    pub fn tag(self) -> U<24> {
        U::wrapping(u16::from_le_bytes([self.path, self.truth]).into())
    }

    pub fn from_tag(tag: U<24>) -> Self {
        let [path, truth] = (tag.get() as u16).to_le_bytes();
        Self { path, truth }
    }

    pub fn score(self, grant: u32, totals: &mut Totals) {
        let place = |verdict| usize::from(verdict == Verdict::Receiver);
        match (verdict(self.truth.into()), verdict(grant)) {
            (Verdict::Clear, Verdict::Clear) => {}
            (Verdict::Clear, _) => totals.false_alarms += 1,
            (truth, Verdict::Clear) => totals.missed_congestion[place(truth)] += 1,
            (truth, said) => totals.verdicts[place(truth)][place(said)] += 1,
        }
    }
}
