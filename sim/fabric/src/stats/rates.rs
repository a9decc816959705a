//! How fair the allowed rates are, kept up as they change.

use crate::Plan;

/// A flow is allowed too much above this many times its equal share.
const MAX_SHARES: u64 = 2;

#[derive(Default)]
pub struct Rates {
    flows: u64,
    sum_kbps: u64,
    squares: u128,
    watch: Option<Watch>,
    /// From the start of the last flow until no flow was allowed too much, if that came before any ended.
    pub time_to_fair_ps: Option<u64>,
}

struct Watch {
    since_ps: u64,
    /// By flow.
    max_kbps: Vec<u64>,
    above: usize,
}

impl Rates {
    pub fn jain_index(&self) -> Option<f64> {
        (self.squares > 0).then(|| (self.sum_kbps as f64).powi(2) / (self.flows as f64 * self.squares as f64))
    }

    /// Every flow is active. A flow's equal share is that of the most shared link on its path.
    pub fn watch(&mut self, now_ps: u64, plan: &Plan, rates_kbps: impl Iterator<Item = u32>) {
        let wires = &plan.network().wires;
        let mut crossing = vec![0; wires.len()];
        let paths = (0..plan.flows().len()).map(|flow| plan.path(flow)[0]);
        paths.clone().flatten().for_each(|&port| crossing[port as usize] += 1);
        let limit = |&port: &u32| MAX_SHARES * wires[port as usize].link.rate_kbps / crossing[port as usize];
        let max_kbps: Vec<_> = paths.map(|path| path.iter().map(limit).min().unwrap_or(0)).collect();
        let above = rates_kbps.zip(&max_kbps).filter(|&(rate, &most)| u64::from(rate) > most).count();
        self.watch = Some(Watch { since_ps: now_ps, max_kbps, above });
        self.check(now_ps);
    }

    /// A rate is `None` before the flow's start and after its end.
    #[inline]
    pub fn change(&mut self, now_ps: u64, flow: usize, before: Option<u32>, after: Option<u32>) {
        let [old, new] = [before, after].map(|rate_kbps| u64::from(rate_kbps.unwrap_or(0)));
        self.flows = self.flows + u64::from(after.is_some()) - u64::from(before.is_some());
        self.sum_kbps = self.sum_kbps + new - old;
        self.squares = self.squares + u128::from(new * new) - u128::from(old * old);
        if after.is_none() {
            self.watch = None;
        }
        if let Some(Watch { max_kbps, above, .. }) = &mut self.watch {
            *above = *above + usize::from(new > max_kbps[flow]) - usize::from(old > max_kbps[flow]);
            self.check(now_ps);
        }
    }

    fn check(&mut self, now_ps: u64) {
        if let Some(watch) = self.watch.take_if(|watch| watch.above == 0) {
            self.time_to_fair_ps = Some(now_ps.saturating_sub(watch.since_ps));
        }
    }
}
