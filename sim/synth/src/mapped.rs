//! Yosys's flat netlist, with its cells traced back to the blocks and registers of the source.

use super::report::Area;
use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::{BTreeMap, HashMap, VecDeque};

#[derive(Deserialize)]
pub struct Json {
    modules: BTreeMap<String, Module>,
}

#[derive(Deserialize)]
struct Module {
    attributes: Marks,
    cells: BTreeMap<String, Cell>,
    netnames: BTreeMap<String, Wire>,
}

#[derive(Deserialize)]
struct Marks {
    top: Option<IgnoredAny>,
    written: Option<IgnoredAny>,
    register: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    port_directions: BTreeMap<String, String>,
    connections: BTreeMap<String, Vec<Bit>>,
}

#[derive(Deserialize)]
struct Wire {
    attributes: Marks,
    bits: Vec<Bit>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Bit {
    Net(u64),
    Constant(IgnoredAny),
}

pub struct Mapped {
    cells: BTreeMap<String, Cell>,
    /// For each net, a name that it has in the Verilog. A register's is preferred.
    names: HashMap<u64, String>,
}

fn nets(bits: &[Bit]) -> impl Iterator<Item = u64> {
    bits.iter().filter_map(|bit| if let Bit::Net(net) = bit { Some(*net) } else { None })
}

impl Cell {
    fn nets(&self, direction: &str) -> impl Iterator<Item = u64> {
        let ports = self.port_directions.iter().filter(move |(_, way)| *way == direction);
        ports.filter_map(|(port, _)| self.connections.get(port)).flat_map(|bits| nets(bits))
    }

    /// Block RAM counts in units of 18 kbit, and RAM made of LUTs as the LUTs that it takes.
    fn area(&self) -> Area {
        let (luts, flip_flops, block_rams, multipliers) = match self.kind.as_str() {
            "LUT1" | "LUT2" | "LUT3" | "LUT4" | "LUT5" | "LUT6" | "INV" | "SRL16E" | "SRLC32E" => {
                (1, 0, 0, 0)
            }
            "CCU2C" | "RAM32X1D" | "RAM64X1D" => (2, 0, 0, 0),
            "RAM32M" | "RAM64M" | "RAM128X1D" => (4, 0, 0, 0),
            "TRELLIS_DPR16X4" => (6, 0, 0, 0),
            "RAM32M16" | "RAM64M8" | "RAM256X1D" | "RAM32X16DR8" | "RAM64X8SW" => (8, 0, 0, 0),
            "TRELLIS_FF" | "FDRE" | "FDSE" => (0, 1, 0, 0),
            "DP16KD" | "RAMB18E2" => (0, 0, 1, 0),
            "RAMB36E2" => (0, 0, 2, 0),
            "MULT18X18D" | "DSP48E2" => (0, 0, 0, 1),
            _ => (0, 0, 0, 0),
        };
        Area { luts, flip_flops, block_rams, multipliers }
    }

    fn is_memory(&self) -> bool {
        self.kind.starts_with("RAM") || matches!(self.kind.as_str(), "DP16KD" | "TRELLIS_DPR16X4")
    }
}

/// A path without the prefix that the export gives to instances, and without the inside of a memory's wrapper.
fn plain(path: &str) -> String {
    let path = path.strip_suffix(".mem").or(path.strip_suffix(".mem_word")).unwrap_or(path);
    let (instances, name) = path.rsplit_once('.').unwrap_or(("", path));
    let instances = instances.split_terminator('.').map(|part| part.strip_prefix("u_").unwrap_or(part));
    instances.chain([name]).collect::<Vec<_>>().join(".")
}

impl Mapped {
    pub fn new(json: Json) -> Result<Self> {
        let top = json.modules.into_values().find(|module| module.attributes.top.is_some());
        let Module { cells, netnames, .. } = top.context("Yosys wrote no top module")?;
        let mut wires: Vec<_> =
            netnames.iter().filter(|(_, wire)| wire.attributes.written.is_some()).collect();
        wires.sort_by_key(|(_, wire)| wire.attributes.register.is_some());
        let names = wires.iter().flat_map(|(name, wire)| nets(&wire.bits).map(|net| (net, plain(name))));
        Ok(Self { names: names.collect(), cells })
    }

    /// The packer splits a cell into parts that are named after it and a `$`.
    fn cell<'a>(&self, packed: &'a str) -> Option<(&'a str, &Cell)> {
        let whole = packed.rsplit_once('$').map(|(whole, _)| whole);
        [Some(packed), whole].into_iter().flatten().find_map(|name| Some((name, self.cells.get(name)?)))
    }

    /// The primitive that a cell of the routed design is a part of.
    pub fn kind(&self, packed: &str) -> Option<&str> {
        self.cell(packed).map(|(_, cell)| cell.kind.as_str())
    }

    /// The memory that a cell belongs to, or else the register or wire that it drives.
    pub fn name(&self, packed: &str) -> Option<String> {
        let (name, cell) = self.cell(packed)?;
        if cell.is_memory() {
            let is_index = |part: &&str| part.starts_with(|first: char| first.is_ascii_digit());
            return Some(plain(
                &name.split('.').take_while(|part| !is_index(part)).collect::<Vec<_>>().join("."),
            ));
        }
        cell.nets("output").find_map(|net| self.names.get(&net)).cloned()
    }

    /// The area of each block with all that is inside it; `""` is the top. Synthesis merges logic
    /// across blocks, so a gate counts for the block of the nearest register or memory that it feeds.
    pub fn area_by_block(&self) -> BTreeMap<String, Area> {
        let drivers: HashMap<u64, &str> = (self.cells.iter())
            .flat_map(|(name, cell)| cell.nets("output").map(move |net| (net, name.as_str())))
            .collect();
        let mut owners: HashMap<&str, String> = HashMap::new();
        let mut waiting = VecDeque::new();
        for (name, cell) in &self.cells {
            if let Some(path) = self.name(name).filter(|_| cell.is_memory() || cell.area().flip_flops > 0) {
                owners.insert(name, path.rsplit_once('.').map_or("", |(block, _)| block).into());
                waiting.push_back(name.as_str());
            }
        }
        while let Some(name) = waiting.pop_front() {
            for &driver in self.cells[name].nets("input").filter_map(|net| drivers.get(&net)) {
                if !owners.contains_key(driver) {
                    owners.insert(driver, owners[name].clone());
                    waiting.push_back(driver);
                }
            }
        }

        let mut blocks: BTreeMap<String, Area> = BTreeMap::new();
        for (name, cell) in &self.cells {
            let owner = owners.get(name.as_str()).map_or("", String::as_str);
            let ends = owner.match_indices('.').map(|(end, _)| end);
            for end in [0].into_iter().chain(ends).chain((!owner.is_empty()).then_some(owner.len())) {
                *blocks.entry(owner[..end].into()).or_default() += cell.area();
            }
        }
        blocks
    }
}
