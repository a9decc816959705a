//! What the two senders' RDMA writes get out of the bottleneck.

use rnic_cc::ports::Verdict;
use rnic_cc_frames::frame::{Header, decode};
use rnic_cc_testbench::inline::paths;

const PSNS: u32 = 1 << 24;
/// RC RDMA WRITE first, middle, last and only.
const WRITES: [u8; 4] = [0x06, 0x07, 0x08, 0x0A];
/// The FCS, the preamble and the gap.
const FRAMING_BYTES: usize = 24;

#[derive(Default)]
pub struct Sender {
    highest_psn: Option<u32>,
    expected_psn: Option<u32>,
    pub resends: u64,
    /// The clock and the bytes on the wire of each packet that arrived in order.
    pub arrivals: Vec<(u64, usize)>,
}

#[derive(Default)]
pub struct Tally {
    pub senders: [Sender; 2],
    pub cnps: u64,
    /// The bottleneck's queue, by clock.
    pub queue: Vec<(u64, usize)>,
}

impl Tally {
    fn sender(&mut self, header: Option<Header>) -> Option<(&mut Sender, u32)> {
        let header = header.filter(|header| WRITES.contains(&header.opcode))?;
        Some((self.senders.get_mut(usize::from(header.src_mac[5]) - 1)?, header.psn % PSNS))
    }

    /// A stack has sent this frame.
    pub fn sent(&mut self, frame: &[u8]) {
        let Some((sender, psn)) = self.sender(decode(frame, false).header) else { return };
        sender.expected_psn.get_or_insert(psn);
        match sender.highest_psn {
            Some(highest) if highest.wrapping_sub(psn) % PSNS < PSNS / 2 => sender.resends += 1,
            _ => sender.highest_psn = Some(psn),
        }
    }

    /// The switch has passed it on.
    pub fn forwarded(&mut self, frame: &[u8]) {
        self.cnps +=
            u64::from(decode(frame, false).verdict == Verdict::Cnp && paths::Verdict::of(frame).is_none());
    }

    /// It has reached a stack.
    pub fn delivered(&mut self, frame: &[u8], clock: u64) {
        if let Some((sender, psn)) =
            self.sender(decode(frame, false).header).filter(|(sender, psn)| sender.expected_psn == Some(*psn))
        {
            sender.expected_psn = Some((psn + 1) % PSNS);
            sender.arrivals.push((clock, frame.len() + FRAMING_BYTES));
        }
    }

    /// From when all of the first `senders` have begun until one has ended.
    pub fn shared_clocks(&self, senders: usize) -> Option<[u64; 2]> {
        let span = self.senders[..senders].iter().try_fold(
            [0, u64::MAX],
            |[from, to], Sender { arrivals, .. }| {
                Some([arrivals.first()?.0.max(from), arrivals.last()?.0.min(to)])
            },
        )?;
        (span[0] < span[1]).then_some(span)
    }

    /// Each sender's bytes a clock.
    pub fn rates(&self, [from, to]: [u64; 2]) -> [f64; 2] {
        self.senders.each_ref().map(|sender| {
            let bytes: usize = sender
                .arrivals
                .iter()
                .filter(|(clock, _)| (from..to).contains(clock))
                .map(|(_, bytes)| bytes)
                .sum();
            bytes as f64 / (to - from) as f64
        })
    }
}
