//! Flows that wait for others.

use crate::PS_PER_NS;
use anyhow::{Result, ensure};
use smallvec::{SmallVec, smallvec};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What becomes of each message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Milestone {
    /// The receiver has all of it.
    Delivered,
    /// The sender knows that.
    Acknowledged,
}

/// Decides when the messages that are not ready at their flow's start may go.
///
/// Each flow that is appended to `released` may send one more message, if it has one. A flow without a
/// [start](crate::Flow::start_ns) of its own starts then.
pub trait Workload {
    /// The first flows have started.
    fn begin(&mut self, _released: &mut Vec<u32>) {}

    /// The flow's next message has reached this milestone.
    fn reached(&mut self, flow: u32, milestone: Milestone, released: &mut Vec<u32>);

    /// Time has moved on. This comes before each milestone, and at the time of the next release.
    fn advance(&mut self, _now_ps: u64, _released: &mut Vec<u32>) {}

    /// When it next releases something without a further milestone.
    fn next_release_ps(&self) -> Option<u64> {
        None
    }
}

/// Counts signals, and releases flows each time that it has had enough.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// The signals that it takes to fire. With more than one it is a barrier.
    pub signals: u32,
    /// It takes that many from each of its sources, and not from all of them together.
    pub from_each: bool,
    /// The flows that it releases. One may stand here many times.
    pub targets: Vec<u32>,
    /// Each firing releases only the next of the targets, and not all of them.
    pub one_at_a_time: bool,
    /// How often it fires at the start of the run.
    pub head_start: u32,
    /// From a firing to its release.
    pub delay_ns: u64,
}

impl Trigger {
    /// Releases all the targets on every signal, at once.
    pub fn new(targets: Vec<u32>) -> Self {
        Self { signals: 1, from_each: false, targets, one_at_a_time: false, head_start: 0, delay_ns: 0 }
    }
}

/// A trigger in a run.
#[derive(Clone, Debug)]
struct Armed {
    trigger: Trigger,
    /// The signals since its last firing: of each source, or of all together.
    counts: SmallVec<[u32; 4]>,
    releases: usize,
}

impl Armed {
    fn release(&mut self, released: &mut Vec<u32>) {
        match self.trigger.one_at_a_time {
            true => released.extend(self.trigger.targets.get(self.releases)),
            false => released.extend(&self.trigger.targets),
        }
        self.releases += 1;
    }
}

/// A workload in which the messages of some flows signal [`Trigger`]s, which release others.
///
/// A step of a ring is a trigger with one target. A queue of bounded depth is one that releases one at a time,
/// and has a head start. The time that a job computes is a barrier's delay.
#[derive(Clone, Debug, Default)]
pub struct Triggers {
    triggers: Vec<Armed>,
    /// By flow: a milestone, the trigger that it signals, and the place in that trigger's counts.
    listeners: Vec<SmallVec<[(Milestone, u32, u32); 2]>>,
    now_ps: u64,
    /// The triggers that have fired, by the time of their release.
    delayed: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Triggers {
    /// Each message of a flow in `sources` signals the trigger on reaching that milestone.
    pub fn add(
        &mut self,
        trigger: Trigger,
        sources: impl IntoIterator<Item = (u32, Milestone)>,
    ) -> Result<()> {
        ensure!(trigger.signals > 0, "a trigger needs at least one signal");
        let (number, mut place) = (self.triggers.len() as u32, 0);
        for (flow, milestone) in sources {
            self.listeners.resize(self.listeners.len().max(flow as usize + 1), SmallVec::new());
            self.listeners[flow as usize].push((milestone, number, place));
            place += u32::from(trigger.from_each);
        }
        self.triggers.push(Armed { trigger, counts: smallvec![0; place.max(1) as usize], releases: 0 });
        Ok(())
    }

    fn fire(&mut self, number: u32, released: &mut Vec<u32>) {
        let armed = &mut self.triggers[number as usize];
        match armed.trigger.delay_ns {
            0 => armed.release(released),
            delay_ns => self.delayed.push(Reverse((self.now_ps + delay_ns * PS_PER_NS, number))),
        }
    }
}

impl Workload for Triggers {
    fn begin(&mut self, released: &mut Vec<u32>) {
        for number in 0..self.triggers.len() {
            (0..self.triggers[number].trigger.head_start).for_each(|_| self.fire(number as u32, released));
        }
    }

    fn reached(&mut self, flow: u32, milestone: Milestone, released: &mut Vec<u32>) {
        for listener in 0..self.listeners.get(flow as usize).map_or(0, SmallVec::len) {
            let (awaited, number, place) = self.listeners[flow as usize][listener];
            if awaited != milestone {
                continue;
            }
            let Armed { trigger, counts, .. } = &mut self.triggers[number as usize];
            counts[place as usize] += 1;
            if counts.iter().all(|&count| count >= trigger.signals) {
                counts.iter_mut().for_each(|count| *count -= trigger.signals);
                self.fire(number, released);
            }
        }
    }

    fn advance(&mut self, now_ps: u64, released: &mut Vec<u32>) {
        self.now_ps = now_ps;
        while let Some(&Reverse((_, number))) = self.delayed.peek().filter(|next| next.0.0 <= now_ps) {
            self.delayed.pop();
            self.triggers[number as usize].release(released);
        }
    }

    fn next_release_ps(&self) -> Option<u64> {
        self.delayed.peek().map(|next| next.0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_that_runs_ahead_does_not_stand_in_for_another() {
        let (mut triggers, mut released) = (Triggers::default(), Vec::new());
        let join = Trigger { from_each: true, ..Trigger::new(vec![9]) };
        triggers.add(join, [0, 1].map(|flow| (flow, Milestone::Delivered))).unwrap();
        let counts = [0, 0, 0, 1, 1, 0, 1].map(|flow| {
            triggers.reached(flow, Milestone::Delivered, &mut released);
            released.len()
        });
        assert_eq!(counts, [0, 0, 0, 1, 2, 2, 3]);
    }
}
