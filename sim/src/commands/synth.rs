//! `rnic-cc synth`: measures an export with the open tools.

use super::blocks::{BlockName, BlockSizes};
use super::export::CoreArgs;
use crate::console;
use crate::out_dir::OutDir;
use crate::synth::{Flow, Target, Tools};
use anyhow::{Context, Result};
use rnic_cc::export::{self, bundle::ClockTarget};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Needs Yosys and nextpnr. They are looked for in $RNIC_CC_EDA/bin or else ./.eda/bin, then on PATH;
tools/install-eda in the repository installs them.

Examples:
  rnic-cc synth                              clock and area on an ECP5, the median of three seeds
  rnic-cc synth --top event --seeds 1        a quicker look at the critical path
  rnic-cc synth --width 512 --area-only      no placement or routing
  rnic-cc synth --block tracker --slots 256  one of the blocks that stand beside the core
  rnic-cc synth --target ultrascale-plus     area on AMD UltraScale+";

/// Synthesise, place and route the core, and print its clock, area and critical path
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    core: CoreArgs,
    /// Measure this block alone, in place of the core
    #[arg(long, value_name = "NAME", value_enum)]
    #[arg(conflicts_with_all = ["cache", "no_memory", "engine", "width", "role", "addresses", "top", "wide_cfg", "profile", "set", "clock", "buffer", "cc", "multipath", "verilog"])]
    block: Option<BlockName>,
    #[command(flatten)]
    sizes: BlockSizes,
    /// The device
    #[arg(long, value_enum, default_value_t = Target::Ecp5)]
    target: Target,
    /// How many times to place and route, with seeds from 1 up
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=99))]
    seeds: u32,
    /// Stop after packing
    #[arg(long, conflicts_with = "seeds")]
    area_only: bool,
    /// How many of the slowest registers to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    endpoints: usize,
    /// Where the Verilog, the logs and the report go
    #[arg(long, value_name = "DIR", default_value = "out/synth")]
    out: PathBuf,
    /// Measures this file, such as the export of one block, in place of the core
    #[arg(long, value_name = "FILE", hide = true)]
    verilog: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let block = args.sizes.blocks(args.block.as_slice(), args.core.qps)?.pop();
    let (build, top) = (args.core.build()?, args.core.top);
    let flow = Flow {
        tools: Tools::locate()?,
        target: args.target,
        clock: ClockTarget::of(build, top),
        seeds: if args.area_only { 0 } else { args.seeds },
        endpoints: args.endpoints,
    };
    flow.check_tools()?;
    let (design, verilog) = match (&args.verilog, block) {
        (Some(path), _) => (
            path.display().to_string(),
            std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
        ),
        (None, Some(block)) => (block.to_string(), block.verilog(export::DEFAULT_NAME)),
        (None, None) => (top.describe(build), export::verilog(build, top, export::DEFAULT_NAME)),
    };
    let out = OutDir::create(&args.out)?;
    let report = flow.run(design, &verilog, out.staging())?;
    out.write("synth.json", serde_json::to_string_pretty(&report)? + "\n")?;
    out.write("synth.txt", report.to_string())?;
    out.commit()?;
    console::say(format_args!("{report}\nThe logs are in {}", args.out.display()))
}
