//! nextpnr's report on one run.

use super::mapped::Mapped;
use super::report::{Area, Endpoint, Hop, Timing};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
pub struct Routed {
    utilization: BTreeMap<String, Usage>,
    #[serde(default)]
    fmax: BTreeMap<String, Clock>,
    #[serde(default)]
    critical_paths: Vec<CriticalPath>,
    #[serde(default)]
    detailed_net_timings: Vec<Net>,
}

#[derive(Deserialize)]
struct Usage {
    used: u64,
}

#[derive(Deserialize)]
struct Clock {
    achieved: f64,
}

#[derive(Deserialize)]
struct CriticalPath {
    from: String,
    to: String,
    path: Vec<Segment>,
}

#[derive(Deserialize)]
struct Segment {
    #[serde(rename = "type")]
    kind: String,
    delay: f64,
    to: Place,
}

#[derive(Deserialize)]
struct Place {
    cell: String,
}

#[derive(Deserialize)]
struct Net {
    event: String,
    endpoints: Vec<Arrival>,
}

#[derive(Deserialize)]
struct Arrival {
    cell: String,
    /// The earliest and the latest.
    delay: [f64; 2],
}

fn is_clocked(event: &str) -> bool {
    event.starts_with("posedge")
}

impl Routed {
    /// `None` if no path leads from a register to a register.
    pub fn mhz(&self) -> Option<f64> {
        self.fmax.values().map(|clock| clock.achieved).reduce(f64::min)
    }

    pub fn area(&self) -> Area {
        let used = |kind| self.utilization.get(kind).map_or(0, |usage: &Usage| usage.used);
        Area {
            luts: used("TRELLIS_COMB"),
            flip_flops: used("TRELLIS_FF"),
            block_rams: used("DP16KD"),
            multipliers: used("MULT18X18D"),
        }
    }

    pub fn timing(&self, mapped: &Mapped, seeds_mhz: Vec<f64>, endpoints: usize) -> Option<Timing> {
        let path =
            &self.critical_paths.iter().find(|path| is_clocked(&path.from) && is_clocked(&path.to))?.path;
        let mut slowest = self.endpoints(mapped);
        slowest.truncate(endpoints);
        Some(Timing {
            mhz: self.mhz()?,
            seeds_mhz,
            routing_ns: path.iter().filter(|step| step.kind == "routing").map(|step| step.delay).sum(),
            critical_path: hops(path, mapped),
            slowest,
        })
    }

    /// Every register and memory, by the latest arrival at any of its inputs.
    fn endpoints(&self, mapped: &Mapped) -> Vec<Endpoint> {
        let mut latest: BTreeMap<String, f64> = BTreeMap::new();
        let nets = self.detailed_net_timings.iter().filter(|net| is_clocked(&net.event));
        for Arrival { cell, delay: [_, delay] } in nets.flat_map(|net| &net.endpoints) {
            let arrival = latest.entry(mapped.name(cell).unwrap_or_else(|| cell.clone())).or_default();
            *arrival = arrival.max(*delay);
        }
        let mut endpoints: Vec<_> =
            latest.into_iter().map(|(name, arrival_ns)| Endpoint { name, arrival_ns }).collect();
        endpoints.sort_by(|a, b| b.arrival_ns.total_cmp(&a.arrival_ns));
        endpoints
    }
}

/// The cells of a path, with each carry chain as one.
fn hops(path: &[Segment], mapped: &Mapped) -> Vec<Hop> {
    const CARRY: &str = "CCU2C";
    let (mut at_ns, mut hops) = (0.0, Vec::<Hop>::new());
    for Segment { kind, delay, to: Place { cell } } in path {
        at_ns += delay;
        if matches!(kind.as_str(), "clk-to-q" | "logic" | "setup") {
            // The only cells that the packer adds are the ends of carry chains.
            let primitive = mapped.kind(cell).unwrap_or(CARRY).to_string();
            let earlier = hops.pop_if(|hop| hop.primitive == CARRY && primitive == CARRY);
            hops.push(Hop { at_ns, primitive, name: mapped.name(cell).or(earlier.and_then(|hop| hop.name)) });
        }
    }
    hops
}
