//! Marks, CNPs and rates over time, in a fixed number of intervals.

use super::survey::Survey;
use crate::chart::MOST_SERIES;
use std::cmp::Reverse;

const INTERVALS: u64 = 400;

#[derive(Clone, Copy)]
pub enum Event {
    Mark,
    NicCnp,
    CoreCnp,
}

#[derive(Default)]
pub struct Timeline {
    pub interval_ns: u64,
    /// By interval and [`Event`].
    pub counts: Vec<[u64; 3]>,
    /// The QPs that get the most CNPs. Each has, by interval, the least rate that was set and the last.
    pub rates_kbps: Vec<(usize, Vec<Option<[u32; 2]>>)>,
}

impl Timeline {
    /// It covers the capture, and not the time after it.
    pub fn new(survey: &Survey) -> Self {
        let interval_ns = survey.span_ns / INTERVALS + 1;
        let intervals = (survey.span_ns / interval_ns + 1) as usize;
        let mut notified: Vec<_> =
            (0..survey.qps.len()).filter(|&index| survey.qps[index].cnps > 0).collect();
        notified.sort_by_key(|&index| Reverse(survey.qps[index].cnps));
        let rates_kbps =
            notified.into_iter().take(MOST_SERIES).map(|index| (index, vec![None; intervals])).collect();
        Self { interval_ns, counts: vec![[0; 3]; intervals], rates_kbps }
    }

    pub fn count(&mut self, event: Event, at_ns: u64) {
        if let Some(counts) = self.counts.get_mut((at_ns / self.interval_ns) as usize) {
            counts[event as usize] += 1;
        }
    }

    pub fn set_rate(&mut self, qp: usize, at_ns: u64, rate_kbps: u32) {
        let rates_kbps = self.rates_kbps.iter_mut().find(|own| own.0 == qp);
        if let Some(slot) = rates_kbps.and_then(|own| own.1.get_mut((at_ns / self.interval_ns) as usize)) {
            *slot = Some([slot.map_or(rate_kbps, |[min_kbps, _]| min_kbps.min(rate_kbps)), rate_kbps]);
        }
    }
}
