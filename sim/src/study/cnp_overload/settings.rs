//! Hints where they could do harm, the flow that suffers beside an incast, and the windows of real NICs. Each of these
//! parts has a plan of its own.

use super::{Adder, Part, find};
use crate::study::Points;
use crate::study::plan::{Folder, Plan};
use anyhow::Result;

const PARTS: [&str; 6] = ["safety", "web-search", "collectives", "victim", "windows", "nvidia-windows"];

fn plan(folder: Folder, part: &str) -> Result<Plan> {
    folder.plan(&format!("{part}.toml"))
}

pub fn add(folder: Folder, seeds: Option<u64>, adder: &mut Adder) -> Result<()> {
    let usual_seeds = adder.seeds;
    for part in PARTS {
        let plan = plan(folder, part)?;
        for load in &plan.loads {
            adder.seeds = plan.seeds_on(load, seeds);
            for scheme in plan.schemes_on(load) {
                // In one layer, so that a scheme's profile leaves the other keys alone.
                let entries = plan.set.and(&plan.keys(load, scheme)).entries(&plan.origin);
                let keys =
                    Vec::from_iter(entries.iter().map(|entry| (entry.key.as_str(), entry.text.clone())));
                adder.add([part, &load.name, &scheme.name], plan.scenario.as_deref(), &keys)?;
            }
        }
    }
    adder.seeds = usual_seeds;
    Ok(())
}

pub fn parts(folder: Folder, points: &Points) -> Result<Vec<Part>> {
    let part = |part: &&str| {
        let plan = plan(folder, part)?;
        let metrics = plan.loads[0].metrics();
        let heading = ["case", "scheme"].into_iter().chain(metrics.iter().map(|metric| metric.name));
        let mut table = vec![heading.map(String::from).collect()];
        for load in &plan.loads {
            for scheme in plan.schemes_on(load) {
                let cells = find(points, part, &load.name, &scheme.name)?.cells(&metrics);
                table.push([vec![load.name.clone(), scheme.name.clone()], cells].concat());
            }
        }
        Ok(Part::of_tables(&plan.title, &[table], &[]))
    };
    PARTS.iter().map(part).collect()
}
