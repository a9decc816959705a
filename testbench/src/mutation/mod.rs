//! Mutation testing: small faults put into the export's netlist, which then stands in for the RTL.

mod change;
mod design;
mod suite;

pub use suite::{Fate, Suite};

use crate::export::machine::Machine;
use crate::random;
use anyhow::{Context, Result};
use change::Change;
use design::{Design, Site};
use rand::seq::{IndexedRandom, SliceRandom};
use rnic_cc::export::Top;
use rnic_cc::{Build, Inline};
use rnic_cc_cosim::driver::flat;
use rnic_cc_cosim::driver::pins::{AnyDevice, Pins};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// Holds [`UNCHANGED`] or a mutant's key, to have the tests run the netlist.
pub const VARIABLE: &str = "RNIC_CC_MUTANT";
pub const UNCHANGED: &str = "none";
/// Starts a line on standard error for each top that a test builds, which lists the digests of its operations.
const BUILT: &str = "netlist built:";
/// The copy of DCQCN beside the engine, whose mutants would repeat those of a core without one.
const SECOND_DCQCN: &str = "programmable.dcqcn";

#[derive(Clone, Debug)]
pub struct Mutant {
    /// The path of the instance, without the numbers of its copies.
    pub block: String,
    pub description: String,
    site: Site,
    change: Change,
}

impl Mutant {
    pub fn key(&self) -> String {
        let Site { shape, index, count } = self.site;
        format!("{shape}.{index}.{count}.{}", self.change as usize)
    }
}

fn parse(key: &str) -> Option<(Site, Change)> {
    let numbers: Vec<u64> = key.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [shape, index, count, change] = numbers[..] else { return None };
    Some((Site { shape, index: index as usize, count: count as usize }, *Change::ALL.get(change as usize)?))
}

fn small_and_large_builds() -> Result<Vec<(Top, [Build; 2])>> {
    let plain = |width| anyhow::Ok([Build::new(16, width)?, Build::new(1_024, width)?]);
    let cached = [Build::cached(256, 64, 16)?, Build::cached(65_536, 64, 256)?];
    let engine = [Build::new(16, 64)?.with_engine(1)?, Build::new(1_024, 64)?.with_engine(1)?];
    let mut builds = vec![(Top::Full, plain(512)?)];
    for sizes in [plain(64)?, cached, engine] {
        builds.extend([(Top::Full, sizes), (Top::Event, sizes)]);
    }
    let inline = |qps| anyhow::Ok(Build::new(qps, 512)?.with_inline(Inline::for_width(512))?);
    let programmable = |qps| inline(qps)?.with_engine(1).map_err(anyhow::Error::from);
    let multipath = |qps| anyhow::Ok(programmable(qps)?.with_inline(Inline::multipath_for_width(512))?);
    builds.extend([
        (Top::Inline, [inline(8)?, inline(16)?]),
        (Top::Inline, [programmable(8)?, programmable(16)?]),
        (Top::Inline, [multipath(8)?, multipath(16)?]),
    ]);
    Ok(builds)
}

/// A mutant for every operation that can be told in a small and in a large build, in a seeded
/// order in which the blocks take turns. Also gives the number of the other operations.
pub fn mutants(seed: u64) -> Result<(Vec<Mutant>, usize)> {
    let rng = &mut random::seeded(seed);
    let mut sites = BTreeMap::new();
    for (top, builds) in small_and_large_builds()? {
        let [small, large] = builds.map(|build| Design::new(top, build));
        let uses = small.uses();
        for (&site, &node) in &small.sites {
            let Some((scope, net)) = uses[node].filter(|_| !sites.contains_key(&site)) else { continue };
            let changes: Vec<_> =
                Change::ALL.into_iter().filter(|change| change.fits(&small.netlist, node)).collect();
            let change = *changes.choose(rng).context("an operation has no mutation")?;
            let block = small.path(scope).replace(|letter: char| letter.is_ascii_digit(), "");
            if block.contains(SECOND_DCQCN) {
                continue;
            }
            let description =
                format!("{change:?} in {} for {}", small.expression(node, 2), small.net_name(net));
            sites.insert(
                site,
                large.sites.contains_key(&site).then_some(Mutant { block, description, site, change }),
            );
        }
    }
    let (all, mut blocks) = (sites.len(), BTreeMap::<_, Vec<_>>::new());
    for mutant in sites.into_values().flatten() {
        blocks.entry(mutant.block.clone()).or_default().push(mutant);
    }
    let mut turns = Vec::new();
    for mut mutants in blocks.into_values() {
        mutants.shuffle(rng);
        turns.extend(mutants.into_iter().enumerate());
    }
    turns.shuffle(rng);
    turns.sort_by_key(|(turn, _)| *turn);
    let left_out = all - turns.len();
    Ok((turns.into_iter().map(|(_, mutant)| mutant).collect(), left_out))
}

/// The netlist of a top as a device. A build that lacks the mutant's operation is unchanged.
pub fn device<I: Pins, O: Pins>(top: Top, build: Build, key: &str) -> Result<AnyDevice<I, O>> {
    /// A process has one key.
    static MACHINES: Mutex<Vec<(Top, Build, Machine)>> = Mutex::new(Vec::new());
    let mut machines = MACHINES.lock().expect("building a machine does not panic");
    if let Some((.., machine)) = machines.iter().find(|known| (known.0, known.1) == (top, build)) {
        return Ok(flat::device(machine.clone(), build));
    }
    let Design { mut netlist, sites, .. } = Design::new(top, build);
    if key != UNCHANGED {
        let (site, change) = parse(key).with_context(|| format!("{key:?} is no mutant's key"))?;
        if let Some(&node) = sites.get(&site) {
            change.apply(&mut netlist, node);
        }
    }
    if key == UNCHANGED {
        eprintln!("{BUILT} {}", Vec::from_iter(sites.keys().map(|site| site.digest().to_string())).join(" "));
    }
    let machine = Machine::new(&netlist, &I::list(build), &O::list(build))?;
    machines.push((top, build, machine.clone()));
    Ok(flat::device(machine, build))
}
