//! Flows that wait for others.

use anyhow::{Result, ensure};
use std::collections::BTreeSet;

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
}

/// Counts signals, and releases flows each time that it has had enough.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// The signals that it takes to fire. With more than one it is a barrier.
    pub signals: u32,
    /// The flows that it releases. One may stand here many times.
    pub targets: Vec<u32>,
    /// Each firing releases only the next of the targets, and not all of them.
    pub one_at_a_time: bool,
    /// How often it fires at the start of the run.
    pub head_start: u32,
}

impl Trigger {
    /// Releases all the targets on every signal.
    pub fn new(targets: Vec<u32>) -> Self {
        Self { signals: 1, targets, one_at_a_time: false, head_start: 0 }
    }
}

/// A workload in which the messages of some flows signal [`Trigger`]s, which release others.
///
/// A step of a ring is a trigger with one target. A queue of bounded depth is one that releases one at a time,
/// and has a head start.
#[derive(Clone, Debug, Default)]
pub struct Triggers {
    /// Each with the signals that it has had, and the times that it has fired.
    triggers: Vec<(Trigger, u32, usize)>,
    sources: BTreeSet<(u32, Milestone, u32)>,
}

impl Triggers {
    /// Each message of a flow in `sources` signals the trigger on reaching that milestone.
    pub fn add(
        &mut self,
        trigger: Trigger,
        sources: impl IntoIterator<Item = (u32, Milestone)>,
    ) -> Result<()> {
        ensure!(trigger.signals > 0, "a trigger needs at least one signal");
        let number = self.triggers.len() as u32;
        self.sources.extend(sources.into_iter().map(|(flow, milestone)| (flow, milestone, number)));
        self.triggers.push((trigger, 0, 0));
        Ok(())
    }
}

fn fire(trigger: &Trigger, firings: &mut usize, released: &mut Vec<u32>) {
    match trigger.one_at_a_time {
        true => released.extend(trigger.targets.get(*firings)),
        false => released.extend(&trigger.targets),
    }
    *firings += 1;
}

impl Workload for Triggers {
    fn begin(&mut self, released: &mut Vec<u32>) {
        for (trigger, _, firings) in &mut self.triggers {
            (0..trigger.head_start).for_each(|_| fire(trigger, firings, released));
        }
    }

    fn reached(&mut self, flow: u32, milestone: Milestone, released: &mut Vec<u32>) {
        for &(_, _, number) in self.sources.range((flow, milestone, 0)..=(flow, milestone, u32::MAX)) {
            let (trigger, signals, firings) = &mut self.triggers[number as usize];
            *signals = (*signals + 1) % trigger.signals;
            if *signals == 0 {
                fire(trigger, firings, released);
            }
        }
    }
}
