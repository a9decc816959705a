//! What goes wrong during a run.

/// What happens to links or to a receiver. A link is named by either of its ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// These links lose every packet but PFC frames. A switch fails when all of its links do.
    Down(Vec<u32>),
    /// They work again, at their full rate.
    Up(Vec<u32>),
    /// They run at this rate, unless their own is lower. Routes do not change.
    Slow(Vec<u32>, u64),
    /// Each NIC of a host takes data in no faster than this, and pauses its link or drops what it has no room for.
    SlowReceiver(usize, u64),
    /// A host pauses every lossless priority of its links.
    Storm(usize),
    /// A host's storm or slowness ends.
    Recover(usize),
}

/// The events of a run, and how the network reacts to them.
#[derive(Clone, Debug, Default)]
pub struct Failures {
    /// Each with its time in nanoseconds, from the run's start. Those of one time happen in this order.
    pub events: Vec<(u64, Action)>,
    /// From a link's going down or coming up until all routes know of it.
    pub convergence_ns: u64,
    /// A switch's queue that PFC has paused for this long drops its packets, until the pause ends.
    pub watchdog_ns: Option<u64>,
}

impl Failures {
    /// Whether they can make the network lose packets that it would otherwise keep.
    pub(crate) fn lose_packets(&self) -> bool {
        self.watchdog_ns.is_some() || self.events.iter().any(|(_, action)| matches!(action, Action::Down(_)))
    }

    /// The lowest rate that an event sets.
    pub(crate) fn min_rate_kbps(&self) -> Option<u64> {
        let rates = self.events.iter().filter_map(|(_, action)| match *action {
            Action::Slow(_, rate_kbps) | Action::SlowReceiver(_, rate_kbps) => Some(rate_kbps),
            _ => None,
        });
        rates.min()
    }
}
