//! Which QPs the cache holds. Their contexts are the same inside it and out.

use rnic_cc::ports::Eviction;
use rnic_cc::registers::CacheSettings;
use std::collections::HashSet;

const WAYS: usize = 4;
const MOST_COUNT: u8 = 15;

#[derive(Clone, Copy)]
struct Way {
    qp: u32,
    used_at: u64,
    count: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Hit,
    Miss { victim: Option<u32> },
}

pub struct Cache {
    pub settings: CacheSettings,
    pub pinned: HashSet<u32>,
    sets: Vec<Vec<Way>>,
    uses: u64,
    random: u16,
}

impl Cache {
    pub fn new(entries: usize, settings: CacheSettings) -> Self {
        Self { settings, pinned: HashSet::new(), sets: vec![Vec::new(); entries / WAYS], uses: 0, random: 0 }
    }

    /// Brings the QP in. A wake-up does not count as a use.
    pub fn access(&mut self, qp: u32, counts: bool) -> Lookup {
        let set = qp as usize % self.sets.len();
        self.uses += 1;
        let (way, lookup) = match self.sets[set].iter().position(|way| way.qp == qp) {
            Some(way) => (way, Lookup::Hit),
            None => self.install(set, qp),
        };
        let ways = &mut self.sets[set];
        if counts {
            if ways[way].count == MOST_COUNT {
                ways.iter_mut().for_each(|way| way.count /= 2);
            }
            (ways[way].count, ways[way].used_at) = (ways[way].count + 1, self.uses);
        }
        lookup
    }

    fn install(&mut self, set: usize, qp: u32) -> (usize, Lookup) {
        let new = Way { qp, used_at: self.uses, count: 0 };
        let way = self.choose(&self.sets[set]);
        for _ in 0..2 {
            self.random = self.random << 1 | u16::from((self.random & 0xB400).count_ones().is_multiple_of(2));
        }
        let ways = &mut self.sets[set];
        let victim = ways.get(way).map(|way| way.qp);
        ways.resize(ways.len().max(way + 1), new);
        ways[way] = new;
        (way, Lookup::Miss { victim })
    }

    fn choose(&self, ways: &[Way]) -> usize {
        if ways.len() < WAYS {
            return ways.len();
        }
        let rank = |&way: &usize| {
            let Way { qp, used_at, count } = ways[way];
            let first = match self.settings.cache_eviction.into() {
                Eviction::Lfu => count.into(),
                Eviction::Random => way.wrapping_sub(self.random.into()) % WAYS,
                _ => 0,
            };
            (self.pinned.contains(&qp), first, used_at)
        };
        (0..WAYS).min_by_key(rank).expect("a set has ways")
    }
}
