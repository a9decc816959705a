//! Incasts against receivers that can send only so many CNPs: the runs.

mod finding;

use crate::scenario::Entry;
use crate::simulate::NicKind;
use crate::sweep::{Grid, Metric};
use anyhow::Result;
pub use finding::publication;

const KEYS: [&str; 4] = ["traffic.senders", "cnp.capacity", "cnp.overload", "traffic.bytes"];
/// The DCQCN paper's links. `focus` was tuned on lower seeds.
const SETTINGS: [(&str, &str); 3] = [("link.rate", "40Gbps"), ("packet.payload", "1024B"), ("seed", "101")];
const FLOWS: [u64; 8] = [8, 16, 32, 50, 100, 200, 512, 1_024];
/// What the flows of an incast send together.
const INCAST_BYTES: u64 = 400_000_000;
/// CNPs in a window. The last is the 64-bit core's at 156.25 MHz.
const CAPACITIES: [&str; 4] = ["10", "20", "200", "781"];
/// Follows the capacity, so that a bounded queue holds a window's work.
const QUEUE_DEPTH: &str = "cnp.queue_depth";
const UNLIMITED: &str = "unlimited";
const POLICIES: [&str; 5] = ["drop", "defer", "coarsen", "prefer", "focus"];
/// Five times overload, but short enough for the RTL.
const RTL_POINT: [&str; 4] = ["50", "10", "focus", "300KB"];

const TIME_TO_FAIR: Metric = Metric { key: "time_to_fair_us", name: "time to fair" };
const JAIN_INDEX: Metric = Metric { key: "jain_index", name: "Jain's index" };
const CNP_WAIT: Metric = Metric { key: "longest_cnp_wait_us", name: "CNP wait" };
const PAUSE_TIME: Metric = Metric { key: "pause_time_us", name: "pause time" };
const METRICS: [Metric; 6] = [
    TIME_TO_FAIR,
    JAIN_INDEX,
    CNP_WAIT,
    Metric { key: "peak_queue_bytes", name: "peak queue" },
    PAUSE_TIME,
    Metric { key: "last_fct_us", name: "last completion" },
];

fn values(flows: u64, capacity: &str, policy: &str) -> [String; 4] {
    [flows.to_string(), capacity.into(), policy.into(), format!("{}B", INCAST_BYTES / flows)]
}

/// With unlimited capacity, the policy changes nothing.
fn unlimited(flows: u64) -> [String; 4] {
    values(flows, UNLIMITED, "defer")
}

pub fn grid(changes: &[Entry], seeds: u64) -> Result<Grid> {
    let base = super::base(&SETTINGS, changes, &[&KEYS[..], &[QUEUE_DEPTH]].concat())?;
    let mut grid = Grid::empty(KEYS.map(String::from).into());
    let mut add = |values: [String; 4], seeds, nic| {
        let depth = (values[1] != UNLIMITED).then_some((QUEUE_DEPTH, &values[1]));
        let settings = super::with(&base, KEYS.into_iter().zip(&values).chain(depth))?;
        grid.add(settings, values.into(), seeds, nic)
    };
    // The longest run goes first.
    for nic in [NicKind::Rtl, NicKind::Model] {
        add(RTL_POINT.map(String::from), 1, nic)?;
    }
    for flows in FLOWS {
        add(unlimited(flows), seeds, NicKind::Model)?;
        for capacity in CAPACITIES {
            POLICIES
                .iter()
                .try_for_each(|policy| add(values(flows, capacity, policy), seeds, NicKind::Model))?;
        }
    }
    Ok(grid)
}
