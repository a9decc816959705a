//! Collectives, as flows that wait for others.
//!
//! A collective's data is divided evenly among its *channels* and each channel's QPs. Every such part runs the whole
//! algorithm by itself, in pipelined chunks. Each iteration has flows of its own, and starts when the one before has
//! arrived everywhere and the job has computed. Reducing takes no time.

use crate::workload::{Milestone, Trigger, Triggers};
use crate::{Flow, Outcome};
use anyhow::{Context, Result, ensure};
use std::ops::Range;

/// What the ranks do together, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    /// A reduce-scatter and then an all-gather, on a ring.
    RingAllReduce,
    /// Up and down two binary trees, each with half of the data.
    TreeAllReduce,
    /// On a ring.
    AllGather,
    /// On a ring.
    ReduceScatter,
    /// Each rank sends to the next, then to the one after, and so on.
    AllToAll,
}

impl Collective {
    /// Bus bandwidth over algorithm bandwidth, as nccl-tests defines them.
    pub fn bus_factor(self, ranks: usize) -> f64 {
        let passes = if matches!(self, Self::RingAllReduce | Self::TreeAllReduce) { 2.0 } else { 1.0 };
        passes * (ranks - 1) as f64 / ranks as f64
    }
}

/// A collective that some hosts repeat.
#[derive(Clone, Debug)]
pub struct Job {
    /// What they do.
    pub collective: Collective,
    /// The hosts in the order of their ranks, in groups that share a server. At least two in all.
    pub servers: Vec<Vec<usize>>,
    /// The size as nccl-tests gives it: a rank's whole buffer.
    pub bytes: u64,
    /// Rings or pairs of trees. Each leaves a server by another of its hosts. An all-to-all has none.
    pub channels: usize,
    /// For each pair of ranks in each channel. In an all-to-all, a pair on one server has just one.
    pub qps: usize,
    /// The most that is sent as one message, and passed on at once.
    pub chunk_bytes: u64,
    /// The peers to which a rank of an all-to-all sends at once.
    pub depth: usize,
    /// At least one.
    pub iterations: usize,
    /// Between two iterations.
    pub compute_ns: u64,
    /// Of the first iteration.
    pub start_ns: u64,
}

/// One iteration of a job.
#[derive(Clone, Debug)]
pub struct Iteration {
    /// What it is.
    pub collective: Collective,
    /// How many take part.
    pub ranks: usize,
    /// As in [`Job::bytes`].
    pub bytes: u64,
    /// Their numbers in the plan.
    pub flows: Range<usize>,
}

impl Iteration {
    /// From the start of its first flow until the last byte had arrived, if it did.
    pub fn span_ps(&self, outcome: &Outcome) -> Option<Range<u64>> {
        let flows = &outcome.flows[self.flows.clone()];
        let end_ps = flows.iter().try_fold(0, |end_ps, flow| Some(flow.arrived_ps?.max(end_ps)))?;
        Some(flows.iter().filter_map(|flow| flow.start_ps).min()?..end_ps)
    }
}

/// The flows of one iteration, which are numbered from 0, and what they wait for.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// Each with its number among the QPs of its pair of ranks. The caller may set their UDP ports and priorities.
    pub flows: Vec<(Flow, usize)>,
    /// A flow for each message that may go at the start.
    ready: Vec<u32>,
    triggers: Vec<(Trigger, Vec<u32>, Milestone)>,
}

impl Job {
    /// How many take part.
    pub fn ranks(&self) -> usize {
        self.servers.iter().map(Vec::len).sum()
    }

    /// The most flows that it can have, in all iterations.
    pub fn max_flows(&self) -> u128 {
        let each = match self.collective {
            Collective::AllToAll => self.ranks().saturating_sub(1),
            Collective::TreeAllReduce => 4 * self.channels,
            _ => self.channels,
        };
        [self.ranks(), each, self.qps, self.iterations].map(|count| count as u128).iter().product()
    }

    /// Of one iteration.
    pub fn schedule(&self) -> Result<Schedule> {
        ensure!(
            self.ranks() >= 2 && self.servers.iter().all(|hosts| !hosts.is_empty()),
            "a job needs two ranks"
        );
        let counts = [self.channels, self.qps, self.depth, self.iterations].map(|count| count as u64);
        ensure!(!counts.contains(&0) && self.bytes.min(self.chunk_bytes) > 0, "a job's counts are above 0");
        let mut schedule = Schedule::default();
        let parts = (0..self.channels).flat_map(|channel| (0..self.qps).map(move |qp| (channel, qp)));
        match self.collective {
            Collective::AllToAll => self.all_to_all(&mut schedule),
            Collective::TreeAllReduce => {
                for (channel, qp) in parts {
                    [false, true]
                        .into_iter()
                        .try_for_each(|second| self.tree(&mut schedule, channel, qp, second))?;
                }
            }
            _ => parts.into_iter().try_for_each(|(channel, qp)| self.ring(&mut schedule, channel, qp))?,
        }
        Ok(schedule)
    }

    /// The chunks of one of `pieces` equal pieces of a QP's data, and the bytes of each.
    fn chunks(&self, pieces: usize) -> (u64, u64) {
        let bytes = self.bytes.div_ceil((self.channels * self.qps * pieces) as u64);
        let chunks = bytes.div_ceil(self.chunk_bytes);
        (chunks, bytes.div_ceil(chunks))
    }

    /// A server's hosts, from the one that stands for it in a channel.
    fn rotated(hosts: &[usize], channel: usize) -> Vec<usize> {
        let (late, early) = hosts.split_at(channel % hosts.len());
        [early, late].concat()
    }

    /// Every other server is passed backwards, so that the ring enters a server on the rail by which it left the last.
    fn ring(&self, schedule: &mut Schedule, channel: usize, qp: usize) -> Result<()> {
        let mut ring = Vec::new();
        for (number, hosts) in self.servers.iter().enumerate() {
            let mut hosts = Self::rotated(hosts, channel);
            if number % 2 == 1 {
                hosts.reverse();
            }
            ring.extend(hosts);
        }
        let (ranks, first) = (ring.len(), schedule.flows.len() as u32);
        let steps = (ranks as u64 - 1) * if self.collective == Collective::RingAllReduce { 2 } else { 1 };
        let (chunks, chunk_bytes) = self.chunks(ranks);
        for (rank, &host) in ring.iter().enumerate() {
            let next = (rank + 1) % ranks;
            let flow = schedule.add(host, ring[next], qp, steps * chunks, chunk_bytes)?;
            schedule.ready.extend((0..chunks).map(|_| flow));
            schedule.forward(vec![flow], vec![first + next as u32]);
        }
        Ok(())
    }

    /// The hosts of a server form a chain, and the servers a binary tree. Those that are inner nodes of the first tree
    /// are leaves of the second, which is its mirror image or, for an odd number, is shifted by one.
    fn tree(&self, schedule: &mut Schedule, channel: usize, qp: usize, second: bool) -> Result<()> {
        let count = self.servers.len();
        let chain = |place: usize| {
            let server = match (second, count % 2) {
                (false, _) => place,
                (true, 0) => count - 1 - place,
                (true, _) => (place + 1) % count,
            };
            Self::rotated(&self.servers[server], channel)
        };
        let (chunks, chunk_bytes) = self.chunks(2);
        // By host: the flows up from its children, those down to them, and those to and from its parent.
        let mut nodes = std::collections::BTreeMap::<usize, (Vec<u32>, Vec<u32>, Option<[u32; 2]>)>::new();
        for place in 0..count {
            let hosts = chain(place);
            let above = tree_parent(place, count).map(|parent| (chain(parent)[0], hosts[0]));
            for (parent, child) in above.into_iter().chain(hosts.windows(2).map(|pair| (pair[0], pair[1]))) {
                let up = schedule.add(child, parent, qp, chunks, chunk_bytes)?;
                let down = schedule.add(parent, child, qp, chunks, chunk_bytes)?;
                nodes.entry(child).or_default().2 = Some([up, down]);
                let (ups, downs, _) = nodes.entry(parent).or_default();
                ups.push(up);
                downs.push(down);
            }
        }
        for (ups, downs, parent) in nodes.into_values() {
            match parent {
                None => schedule.forward(ups, downs),
                Some([up, _]) if ups.is_empty() => schedule.ready.extend((0..chunks).map(|_| up)),
                Some([up, down]) => {
                    schedule.forward(ups, vec![up]);
                    schedule.forward(vec![down], downs);
                }
            }
        }
        Ok(())
    }

    /// A rank sends to all of its own server at once, and to `depth` of the others. It takes the servers in turn, and
    /// each from its own rail on, so that ranks in step never aim at one host.
    fn all_to_all(&self, schedule: &mut Schedule) {
        let (bytes, count) = (self.bytes.div_ceil(self.ranks() as u64), self.servers.len());
        for (number, server) in self.servers.iter().enumerate() {
            for (rail, &src) in server.iter().enumerate() {
                let (mut near, mut far) = (Vec::new(), Vec::new());
                for ahead in 0..count {
                    let (list, qps) = if ahead == 0 { (&mut near, 1) } else { (&mut far, self.qps) };
                    let peers = Self::rotated(&self.servers[(number + ahead) % count], rail);
                    for (dst, qp) in peers
                        .into_iter()
                        .filter(|&dst| dst != src)
                        .flat_map(|dst| (0..qps).map(move |qp| (dst, qp)))
                    {
                        list.push(schedule.flows.len() as u32);
                        let flow = Flow::new(src, dst, bytes.div_ceil(qps as u64));
                        schedule.flows.push((Flow { start_ns: None, ..flow }, qp));
                    }
                }
                let (early, late) = far.split_at(far.len().min(self.depth.saturating_mul(self.qps)));
                schedule.ready.extend(near.iter().chain(early));
                if !late.is_empty() {
                    let queue = Trigger { one_at_a_time: true, ..Trigger::new(late.to_vec()) };
                    schedule.triggers.push((queue, far, Milestone::Acknowledged));
                }
            }
        }
    }

    /// The plan has the schedule's flows once for each iteration, from number `first` on. Adds what they wait for.
    pub fn link(&self, schedule: &Schedule, first: usize, triggers: &mut Triggers) -> Result<Vec<Iteration>> {
        self.link_after(schedule, first, triggers, None)
    }

    /// Likewise, but `start_ns` counts from when all of `earlier` has arrived: some flows, and their number of messages.
    pub fn link_after(
        &self,
        schedule: &Schedule,
        first: usize,
        triggers: &mut Triggers,
        earlier: Option<(Range<usize>, u32)>,
    ) -> Result<Vec<Iteration>> {
        let messages = schedule.flows.iter().try_fold(0u32, |sum, (flow, _)| sum.checked_add(flow.messages));
        let messages = messages.context(TOO_MANY)?;
        let mut iterations: Vec<Iteration> = Vec::new();
        for first in (first..).step_by(schedule.flows.len()).take(self.iterations) {
            let moved = |flows: &[u32]| flows.iter().map(|flow| first as u32 + flow).collect::<Vec<_>>();
            let start = Trigger::new(moved(&schedule.ready));
            match iterations.last() {
                None if let Some((flows, signals)) = earlier.clone() => triggers.add(
                    Trigger { signals, delay_ns: self.start_ns, ..start },
                    flows.map(|flow| (flow as u32, Milestone::Delivered)),
                )?,
                None => triggers.add(Trigger { head_start: 1, delay_ns: self.start_ns, ..start }, [])?,
                Some(before) => triggers.add(
                    Trigger { signals: messages, delay_ns: self.compute_ns, ..start },
                    before.flows.clone().map(|flow| (flow as u32, Milestone::Delivered)),
                )?,
            }
            for (trigger, sources, milestone) in &schedule.triggers {
                let sources = moved(sources).into_iter().map(|flow| (flow, *milestone));
                triggers.add(Trigger { targets: moved(&trigger.targets), ..*trigger }, sources)?;
            }
            let flows = first..first + schedule.flows.len();
            iterations.push(Iteration {
                collective: self.collective,
                ranks: self.ranks(),
                bytes: self.bytes,
                flows,
            });
        }
        Ok(iterations)
    }
}

const TOO_MANY: &str = "a collective has too many chunks";
/// Bounds the memory of what is ready at the start.
const MAX_READY_CHUNKS: usize = 1 << 24;

impl Schedule {
    fn add(&mut self, src: usize, dst: usize, qp: usize, messages: u64, message_bytes: u64) -> Result<u32> {
        ensure!(messages.max(self.ready.len() as u64) <= MAX_READY_CHUNKS as u64, TOO_MANY);
        let flow = Flow::new(src, dst, messages * message_bytes);
        self.flows.push((Flow { messages: messages as u32, start_ns: None, ..flow }, qp));
        Ok(self.flows.len() as u32 - 1)
    }

    /// A chunk goes out on all of `targets` once it has come in on all of `sources`.
    fn forward(&mut self, sources: Vec<u32>, targets: Vec<u32>) {
        self.triggers.push((
            Trigger { from_each: true, ..Trigger::new(targets) },
            sources,
            Milestone::Delivered,
        ));
    }
}

/// In the binary tree of `count` nodes whose root is 0, and whose leaves are the odd ones.
fn tree_parent(node: usize, count: usize) -> Option<usize> {
    let bit = 1usize.checked_shl(node.trailing_zeros())?;
    Some(Some((node ^ bit) | bit << 1).filter(|&parent| parent < count).unwrap_or(node ^ bit))
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_tree_is_binary_and_shallow_and_its_odd_nodes_are_leaves(count in 1usize..300) {
            let parents: Vec<_> = (1..count).map(|node| tree_parent(node, count).unwrap()).collect();
            for node in 0..count {
                let children = parents.iter().filter(|&&parent| parent == node).count();
                let depth = std::iter::successors(Some(node), |&own| tree_parent(own, count)).take(99).count();
                assert!(children <= 2 * (1 - node % 2) && depth <= count.ilog2() as usize + 2);
            }
        }
    }
}
