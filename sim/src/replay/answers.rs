//! How marks are answered with CNPs, whether by the NICs in the capture or by the core.

use super::qp::Qp;
use std::collections::BTreeMap;
use std::net::IpAddr;

/// The DCQCN paper's least time between a QP's CNPs, and the longest in use. A mark that comes later than this after
/// the QP's last CNP is *due*: a NIC with nothing else to do answers it at once.
pub const WINDOW_NS: u64 = 50_000;
/// A due mark is *held up* if it waits this much longer than the host's quickest, and meanwhile...
pub const HELD_NS: u64 = 10_000;
/// ...the host sends this many CNPs for other QPs.
const OTHER_CNPS: u64 = 2;
const MILLISECOND_NS: u64 = 1_000_000;
/// A bucket holds the times that agree in this many leading bits, and so to within 2%.
const BUCKET_BITS: u32 = 7;

/// Times, in bounded memory.
#[derive(Default)]
pub struct Histogram {
    buckets: BTreeMap<u64, u64>,
    pub count: u64,
}

impl Histogram {
    fn add(&mut self, time_ns: u64) {
        let dropped = (u64::BITS - time_ns.leading_zeros()).saturating_sub(BUCKET_BITS);
        // The middle of the bucket.
        *self.buckets.entry((time_ns >> dropped << dropped) + ((1 << dropped) >> 1)).or_default() += 1;
        self.count += 1;
    }

    /// Each time, with the share of all that are no longer.
    pub fn cumulative(&self) -> impl Iterator<Item = (u64, f64)> {
        self.buckets.iter().scan(0, |sum, (&time_ns, count)| {
            *sum += count;
            Some((time_ns, *sum as f64 / self.count as f64))
        })
    }

    pub fn quantile(&self, share: f64) -> Option<u64> {
        self.cumulative().find(|point| point.1 >= share).map(|point| point.0)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Times {
    pub count: u64,
    pub min_ns: Option<u64>,
    sum_ns: u128,
}

impl Times {
    fn add(&mut self, time_ns: u64) {
        self.min_ns = Some(self.min_ns.map_or(time_ns, |min_ns| min_ns.min(time_ns)));
        (self.count, self.sum_ns) = (self.count + 1, self.sum_ns + u128::from(time_ns));
    }

    pub fn mean_ns(&self) -> Option<u64> {
        self.sum_ns.checked_div(self.count.into()).map(|mean_ns| mean_ns as u64)
    }
}

#[derive(Clone, Default)]
pub struct OfQp {
    pub cnps: u64,
    /// From the first mark since the last CNP to the next.
    pub delays: Times,
    pub gaps: Times,
    host: usize,
    marked_ns: Option<u64>,
    /// When a due mark came, and the host's count of CNPs then.
    due: Option<(u64, u64)>,
    last_ns: Option<u64>,
}

#[derive(Clone, Default)]
pub struct OfHost {
    pub marks: u64,
    pub cnps: u64,
    pub gaps: Times,
    /// The most in any whole millisecond of the capture.
    pub peak_cnps: u64,
    pub due_marks: u64,
    pub held_marks: u64,
    delays: Times,
    last_ns: Option<u64>,
    recent_cnps: u64,
}

impl OfHost {
    /// One held mark in ten is more than chance.
    pub fn is_overloaded(&self) -> bool {
        self.held_marks > 0 && 10 * self.held_marks >= self.due_marks
    }

    fn end_wait(&mut self, (since_ns, cnps): (u64, u64), now_ns: u64) {
        let is_late = now_ns - since_ns > self.delays.min_ns.unwrap_or(0) + HELD_NS;
        self.held_marks += u64::from(is_late && self.cnps - cnps >= OTHER_CNPS);
    }
}

pub struct Answers {
    pub qps: Vec<OfQp>,
    pub hosts: Vec<OfHost>,
    pub places: BTreeMap<IpAddr, usize>,
    pub delays: Histogram,
    /// Between the CNPs of one QP.
    pub gaps: Histogram,
}

impl Answers {
    pub fn new(qps: &[Qp]) -> Self {
        let mut places = BTreeMap::new();
        let qps = qps.iter().map(|qp| {
            let next = places.len();
            OfQp { host: *places.entry(qp.connection.local_ip).or_insert(next), ..OfQp::default() }
        });
        let (qps, (delays, gaps)) = (qps.collect(), Default::default());
        Self { qps, hosts: vec![OfHost::default(); places.len()], places, delays, gaps }
    }

    pub fn cnps(&self) -> u64 {
        self.hosts.iter().map(|host| host.cnps).sum()
    }

    pub fn mark(&mut self, index: usize, now_ns: u64) {
        let qp = &mut self.qps[index];
        let host = &mut self.hosts[qp.host];
        host.marks += 1;
        qp.marked_ns.get_or_insert(now_ns);
        if qp.due.is_none() && qp.last_ns.is_none_or(|last_ns| now_ns - last_ns >= WINDOW_NS) {
            qp.due = Some((now_ns, host.cnps));
            host.due_marks += 1;
        }
    }

    /// A CNP from the QP at `index`.
    pub fn cnp(&mut self, index: usize, now_ns: u64) {
        let qp = &mut self.qps[index];
        let place = qp.host;
        let host = &mut self.hosts[place];
        qp.cnps += 1;
        if let Some(delay_ns) = qp.marked_ns.take().map(|marked_ns| now_ns - marked_ns) {
            qp.delays.add(delay_ns);
            host.delays.add(delay_ns);
            self.delays.add(delay_ns);
        }
        qp.due.take().into_iter().for_each(|due| host.end_wait(due, now_ns));
        if let Some(gap_ns) = qp.last_ns.replace(now_ns).map(|last_ns| now_ns - last_ns) {
            qp.gaps.add(gap_ns);
            self.gaps.add(gap_ns);
        }
        self.count(place, now_ns);
    }

    /// A CNP from a host, for a QP that is not known.
    pub fn stray_cnp(&mut self, host: IpAddr, now_ns: u64) {
        if let Some(&place) = self.places.get(&host) {
            self.count(place, now_ns);
        }
    }

    fn count(&mut self, place: usize, now_ns: u64) {
        let host = &mut self.hosts[place];
        let last_ns = host.last_ns.replace(now_ns);
        last_ns.into_iter().for_each(|last_ns| host.gaps.add(now_ns - last_ns));
        let is_same_millisecond =
            last_ns.is_some_and(|last_ns| last_ns / MILLISECOND_NS == now_ns / MILLISECOND_NS);
        host.recent_cnps = if is_same_millisecond { host.recent_cnps + 1 } else { 1 };
        (host.cnps, host.peak_cnps) = (host.cnps + 1, host.peak_cnps.max(host.recent_cnps));
    }

    /// Judges the marks that still wait, of the QPs whose CNPs would have been `recognised`.
    pub fn finish(&mut self, now_ns: u64, recognised: impl Fn(usize) -> bool) {
        for (_, qp) in self.qps.iter_mut().enumerate().filter(|&(index, _)| recognised(index)) {
            qp.due.take().into_iter().for_each(|due| self.hosts[qp.host].end_wait(due, now_ns));
        }
    }
}
