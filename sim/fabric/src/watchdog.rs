//! Finds runs that will never finish.

use crate::{Ending, Fabric, PS_PER_NS};

/// A run has collapsed if, while this many packets were sent again, all receivers together got less than...
const WASTED_PACKETS: u64 = 500_000;
/// ...this share of what the slowest link on any flow's path could have carried.
const MIN_USEFUL_SHARE: f64 = 0.01;

/// About the most that a slowed link or receiver takes in before a packet of another flow gets through.
const SLOWED_BYTES: f64 = 262_144.0;

#[derive(Default)]
pub struct Watchdog {
    patience_ps: u64,
    slowest_kbps: u64,
    watched_ps: u64,
    /// The time, the packets sent again and the bytes delivered, as of the last look for a collapse.
    counted: (u64, u64, u64),
}

impl Watchdog {
    /// A run in which nothing is delivered or acknowledged has stalled after four times the longest that a packet
    /// can wait in its NIC and in full buffers, and then take there and back.
    pub fn new(fabric: &Fabric, nic_wait_ps: u64) -> Self {
        let (plan, framing) = (fabric.plan, fabric.plan.framing());
        let links = || plan.network().wires.iter().map(|wire| wire.link);
        let slowest = links().min_by_key(|link| link.rate_kbps).expect("a flow has links");
        let mut hop_ps = links().map(|link| link.delay_ns * PS_PER_NS).max().unwrap_or(0) as f64;
        hop_ps += slowest.sending_ps(framing.packet_bytes().max(framing.ack_bytes)) as f64;
        if fabric.is_lossy() {
            // A buffer without drops holds a packet back only while others are delivered, unless they are lost too.
            let queue_bytes = fabric.longest_lossy_queue_bytes().unwrap_or(32 << 20);
            hop_ps += queue_bytes.min(1 << 30) as f64 * slowest.sending_ps(1) as f64;
        }
        if let Some(rate_kbps) = fabric.health.failures.min_rate_kbps() {
            hop_ps += SLOWED_BYTES * 8e9 / rate_kbps as f64;
        }
        let hops = (0..plan.flows().len()).map(|flow| plan.route(flow).hops[0]).max().unwrap_or(0);
        Self {
            patience_ps: (4.0 * (nic_wait_ps as f64 + 2.0 * f64::from(hops) * hop_ps)) as u64,
            slowest_kbps: plan.steps.iter().map(|&port| plan.link(port).rate_kbps).min().unwrap_or(0),
            ..Self::default()
        }
    }

    /// `waiting` says that flows may be idle with good reason.
    pub fn look(&mut self, fabric: &Fabric, waiting: bool) -> Option<Ending> {
        let (now_ps, totals) = (fabric.now_ps(), &fabric.stats.totals);
        let watched_ps = std::mem::replace(&mut self.watched_ps, now_ps);
        if let Some(ring) = fabric.deadlock(watched_ps) {
            return Some(Ending::Deadlock(ring));
        }
        let (since_ps, resent_packets, delivered_bytes) = self.counted;
        let possible_bytes = (now_ps - since_ps) as f64 * self.slowest_kbps as f64 / 8e9;
        if waiting || (totals.delivered_bytes - delivered_bytes) as f64 >= MIN_USEFUL_SHARE * possible_bytes {
            self.counted = (now_ps, totals.resent_packets, totals.delivered_bytes);
        } else if totals.resent_packets - resent_packets >= WASTED_PACKETS {
            let (resent_packets, delivered_bytes) =
                (totals.resent_packets - resent_packets, totals.delivered_bytes - delivered_bytes);
            // Slow flows that lose a packet now and then also add up to this, in the end.
            if delivered_bytes < resent_packets * u64::from(fabric.plan.framing().payload_bytes) / 100 {
                return Some(Ending::Collapse { since_ps, resent_packets, delivered_bytes });
            }
            self.counted = (now_ps, totals.resent_packets, totals.delivered_bytes);
        }
        // The search for a deadlock gets its chance first.
        let stalled = watched_ps.saturating_sub(fabric.progress_ps) > self.patience_ps;
        (stalled && !waiting).then_some(Ending::Stall { since_ps: fabric.progress_ps })
    }
}
