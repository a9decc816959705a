//! Senders with more QPs than their caches hold: the runs.

mod finding;

use crate::scenario::Entry;
use crate::simulate::NicKind;
use crate::sweep::Grid;
use anyhow::Result;
pub use finding::publication;

const KEYS: [&str; 5] = ["traffic.access", "traffic.qps", "cache.entries", "cache.eviction", "cache.memory"];
const ENTRIES: u64 = 32;
/// Working sets, in halves of the cache.
const HALVES: [u64; 8] = [1, 2, 4, 8, 16, 32, 64, 128];
const ACCESSES: [&str; 3] = ["uniform", "zipf", "rotating"];
/// Two senders keep a receiver's link full, each with 16 messages of four packets under way.
const SETTINGS: [(&str, &str); 8] = [
    ("link.rate", "40Gbps"),
    ("traffic.pattern", "messages"),
    ("traffic.senders", "2"),
    ("traffic.bytes", "16KiB"),
    ("traffic.depth", "16"),
    ("traffic.messages", "40000"),
    // A QP whose permit comes late makes up for it, as in the hardware.
    ("pacer.credit", "16us"),
    ("seed", "1"),
];

/// Where a core keeps its contexts.
#[derive(Clone, Copy, PartialEq)]
enum Store {
    Table,
    Cache(&'static str),
    Forgetting,
}

const STORES: [Store; 5] =
    [Store::Cache("lru"), Store::Cache("lfu"), Store::Cache("random"), Store::Forgetting, Store::Table];

impl Store {
    fn name(self) -> &'static str {
        match self {
            Self::Table => "no cache",
            Self::Cache(policy) => policy,
            Self::Forgetting => "lru, no memory",
        }
    }

    fn values(self, access: &str, halves: u64) -> Vec<String> {
        let entries = if self == Self::Table { "none".into() } else { ENTRIES.to_string() };
        let policy = if let Self::Cache(policy) = self { policy } else { "lru" };
        let qps = (halves * ENTRIES / 2).to_string();
        vec![access.into(), qps, entries, policy.into(), (self != Self::Forgetting).to_string()]
    }
}

pub fn grid(changes: &[Entry], seeds: u64) -> Result<Grid> {
    let base = super::base(&SETTINGS, changes, &KEYS)?;
    let mut grid = Grid::empty(KEYS.map(String::from).into());
    for access in ACCESSES {
        for halves in HALVES {
            for store in STORES {
                let values = store.values(access, halves);
                let settings = super::with(&base, KEYS.into_iter().zip(&values))?;
                grid.add(settings, values, seeds, NicKind::Model)?;
            }
        }
    }
    Ok(grid)
}
