//! What `synth` prints, and stores as `synth.json`.

use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;

/// The version of `synth.json`.
pub const VERSION: u32 = 1;

/// How deep the printed table goes into the hierarchy. The JSON has every block.
const PRINTED_LEVELS: usize = 3;

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub design: String,
    pub device: &'static str,
    pub tools: Vec<String>,
    pub area: Area,
    /// By instance path, before packing. A block includes those inside it, and `""` is the top.
    pub blocks: BTreeMap<String, Area>,
    pub timing: Option<Timing>,
    #[serde(skip)]
    pub lut_name: &'static str,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Area {
    pub luts: u64,
    pub flip_flops: u64,
    /// Of 18 kbit each.
    pub block_rams: u64,
    pub multipliers: u64,
}

/// Of the run with the median clock.
#[derive(Serialize)]
pub struct Timing {
    pub mhz: f64,
    pub seeds_mhz: Vec<f64>,
    /// The part of the critical path that is wire.
    pub routing_ns: f64,
    pub critical_path: Vec<Hop>,
    pub slowest: Vec<Endpoint>,
}

#[derive(Serialize)]
pub struct Hop {
    pub at_ns: f64,
    pub primitive: String,
    pub name: Option<String>,
}

#[derive(Serialize)]
pub struct Endpoint {
    pub name: String,
    pub arrival_ns: f64,
}

impl AddAssign for Area {
    fn add_assign(&mut self, other: Self) {
        self.luts += other.luts;
        self.flip_flops += other.flip_flops;
        self.block_rams += other.block_rams;
        self.multipliers += other.multipliers;
    }
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>7} {:>7} {:>7} {:>7}", self.luts, self.flip_flops, self.block_rams, self.multipliers)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}; {}\n", self.design, self.device, self.tools.join(", "))?;
        writeln!(f, "{:<32}{:>7} {:>7} {:>7} {:>7}", "block", self.lut_name, "FF", "BRAM", "DSP")?;
        writeln!(f, "{:<32}{}", "total", self.area)?;
        for (path, area) in self.blocks.iter().filter(|(path, _)| !path.is_empty()) {
            let (levels, name) = (path.split('.').count(), path.rsplit('.').next().unwrap_or(path));
            if levels <= PRINTED_LEVELS {
                writeln!(f, "{:<32}{area}", "  ".repeat(levels) + name)?;
            }
        }
        self.timing.iter().try_for_each(|timing| write!(f, "\n{timing}"))
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "critical path, of which {:.2} ns is routing", self.routing_ns)?;
        for Hop { at_ns, primitive, name } in &self.critical_path {
            let line = format!("{at_ns:>7.2} ns  {primitive:<16}{}", name.as_deref().unwrap_or_default());
            writeln!(f, "{}", line.trim_end())?;
        }
        writeln!(f, "\nslowest registers and memories, before their set-up time")?;
        for Endpoint { name, arrival_ns } in &self.slowest {
            writeln!(f, "{arrival_ns:>7.2} ns  {name}")?;
        }
        let seeds: Vec<_> = self.seeds_mhz.iter().map(|mhz| format!("{mhz:.2}")).collect();
        writeln!(f, "\nclock {:.2} MHz, the median of {}", self.mhz, seeds.join(", "))
    }
}
