//! The time that a cache's misses take. The core does their work at once, and what comes of it is held back.

use crate::PS_PER_NS;
use rnic_cc::Build;
use rnic_cc::timing::{
    MISS_CLOCKS, MISS_CLOCKS_WITHOUT_MEMORY, MISS_INTERVAL_CLOCKS, SCAN_CLOCKS, WAKE_CLOCKS, block_qps,
};
use std::collections::HashMap;

/// 156.25 MHz, for cores that otherwise take no time.
const CLOCK_PS: u64 = 6_400;

pub struct Misses {
    miss_ps: u64,
    scan_ps: u64,
    wake_ps: u64,
    interval_ps: u64,
    block_qps: u32,
    last_miss_ps: u64,
    scanner_free_ps: u64,
    /// When the latest scan of each block of deadlines begins.
    scans_ps: HashMap<u32, u64>,
    /// When each QP's latest miss is over.
    ready_ps: HashMap<u32, u64>,
}

impl Misses {
    pub fn new(build: Build, latency_ns: u64, clock_khz: Option<u64>) -> Self {
        let clock_ps = clock_khz.map_or(CLOCK_PS, |khz| super::clocks_ps(1, khz));
        let latency_ps = latency_ns * PS_PER_NS;
        let block_qps = block_qps(build) as u32;
        Self {
            miss_ps: match build.forgets() {
                true => MISS_CLOCKS_WITHOUT_MEMORY * clock_ps,
                false => MISS_CLOCKS * clock_ps + latency_ps,
            },
            scan_ps: (SCAN_CLOCKS + u64::from(block_qps)) * clock_ps + latency_ps,
            wake_ps: WAKE_CLOCKS * clock_ps + latency_ps,
            interval_ps: MISS_INTERVAL_CLOCKS * clock_ps,
            block_qps,
            last_miss_ps: 0,
            scanner_free_ps: 0,
            scans_ps: HashMap::new(),
            ready_ps: HashMap::new(),
        }
    }

    /// A QP that is `woken` first waits for a scan of its block, and shares one that has yet to begin.
    pub fn begin(&mut self, now_ps: u64, qp: u32, woken: bool) {
        let (mut found_ps, mut fill_ps) = (now_ps, self.miss_ps);
        if woken {
            let scan_ps = self.scans_ps.entry(qp / self.block_qps).or_default();
            if *scan_ps < now_ps {
                *scan_ps = self.scanner_free_ps.max(now_ps);
                self.scanner_free_ps = *scan_ps + self.scan_ps;
            }
            (found_ps, fill_ps) = (*scan_ps + self.scan_ps, self.wake_ps);
        }
        self.last_miss_ps = (self.last_miss_ps + self.interval_ps).max(now_ps);
        self.ready_ps.insert(qp, self.last_miss_ps.max(found_ps) + fill_ps);
    }

    /// How long the QP's outputs are held back.
    pub fn wait_ps(&self, now_ps: u64, qp: u32) -> u64 {
        self.ready_ps.get(&qp).map_or(0, |ready_ps| ready_ps.saturating_sub(now_ps))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misses_queue_and_the_wake_ups_of_a_block_share_a_scan() {
        let mut misses = Misses::new(Build::cached(64, 64, 8).unwrap(), 64, None);
        let mut clocks = |qp, woken| {
            misses.begin(1_000_000, qp, woken);
            misses.wait_ps(1_000_000, qp) / CLOCK_PS - 10
        };
        let scan = SCAN_CLOCKS + 16 + 10;
        assert_eq!(
            [clocks(0, true), clocks(1, true), clocks(16, true)],
            [1, 1, 2].map(|scans| scans * scan + WAKE_CLOCKS)
        );
        assert_eq!(clocks(2, false), 3 * MISS_INTERVAL_CLOCKS + MISS_CLOCKS);
    }
}
