//! `rnic-cc export`: writes the integration bundle.

use super::blocks::{BlockName, BlockSizes};
use super::inline::InlineArgs;
use super::source;
use crate::console;
use crate::out_dir::OutDir;
use crate::scenario::with_reset_values;
use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rnic_cc::export::{self, Top, bundle};
use rnic_cc::registers::{self, Setting};
use rnic_cc::{Build, Profile, Role};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  rnic-cc export --top inline --width 512             between a RoCE stack and its 100G MAC
  rnic-cc export --top inline --engine --cc swift     the same for 10G, with Swift from reset on
  rnic-cc export --top inline --engine --multipath    the same, with each QP spread over many paths
  rnic-cc export                                      the full core, for a 64-bit bus
  rnic-cc export --qps 4096 --width 512 --out ip/cc   for a 100G shell
  rnic-cc export --addresses 16                       less block RAM, with 16 local addresses
  rnic-cc export --role sender --qps 16 --width 512   for a design that only transmits
  rnic-cc export --profile nvidia --set link.rate=100Gbps   ready without a register write
  rnic-cc export --qps 1048576 --cache 1024           a million QPs, in external memory
  rnic-cc export --qps 512 --engine                   with programmable algorithms
  rnic-cc export --block meter,tracker --window 128   with blocks that stand beside the core
  rnic-cc export --top event --name cc_small --qps 64 a second core for the same design";

/// Write the core as Verilog, with its header, register description and constraints
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    core: CoreArgs,
    /// Add a block as a module of its own, for the same QPs. Repeat it, or give a list
    #[arg(long, value_name = "NAME", value_enum, value_delimiter = ',')]
    block: Vec<BlockName>,
    #[command(flatten)]
    sizes: BlockSizes,
    /// The top module's name, and the prefix of the other modules and of the files
    #[arg(long, default_value = export::DEFAULT_NAME)]
    name: String,
    /// Where the files go
    #[arg(long, value_name = "DIR", default_value = "out/export")]
    out: PathBuf,
}

/// The flags that choose a core.
#[derive(clap::Args)]
pub struct CoreArgs {
    /// Rows in the QP table: a power of two from 2 to 16384, or to 1048576 with --cache. The inline core has up to 1024, and 64 by default
    #[arg(long, value_name = "N", default_value_t = Build::default().qps(), default_value_if("top", "inline", "64"))]
    pub qps: usize,
    /// Keep this many QPs on the chip, and the rest in memory behind an AXI4 master: a power of two from 8 to 4096
    #[arg(long, value_name = "N")]
    cache: Option<usize>,
    /// Put no memory behind the cache, so that an evicted QP restarts at line rate. For the event core
    #[arg(long, requires = "cache")]
    no_memory: bool,
    /// Add the programmable engine, with 1, 2, 4 or 8 lanes [default: 2]
    #[arg(long, value_name = "LANES", num_args = 0..=1, default_missing_value = "2")]
    engine: Option<usize>,
    /// The words of state that a program has for each QP: 16, or 32 with --engine and no --cache
    #[arg(long, value_name = "N", default_value_t = Build::default().state_words())]
    state_words: usize,
    /// Bits in a beat of the frame ports: 64, 128, 256, 512 or 1024
    #[arg(long, value_name = "BITS", default_value_t = Build::default().width())]
    width: usize,
    /// A sender only takes CNPs and paces; a receiver only answers marks
    #[arg(long, default_value = Role::default().name(), value_parser = role_parser())]
    role: Role,
    /// Let the QPs share this many local addresses, 1 to 256, as in a GID table [default: each has its own]
    #[arg(long, value_name = "N")]
    addresses: Option<usize>,
    /// The inline core needs only frames; the event core has no parser, CNP builder or registers
    #[arg(long, default_value = "full", value_parser = top_parser())]
    pub top: Top,
    #[command(flatten)]
    inline: InlineArgs,
    /// Give the event core a cfg pin for every parameter, at its full width. Rates above 536Gbps need it
    #[arg(long)]
    wide_cfg: bool,
    /// Build the logic for rate hints, even if they are off after a reset. --set cnp.hint=true builds it too
    #[arg(long)]
    hints: bool,
    /// The parameters after a reset
    #[arg(long, value_name = "NAME", default_value = Profile::default().name(), value_parser = profile_parser())]
    profile: Profile,
    /// Change a reset value, by its key in a scenario; link.rate is the line rate. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl CoreArgs {
    pub fn build(&self) -> Result<Build> {
        ensure!(
            !self.no_memory || self.top == Top::Event,
            "--no-memory needs --top event: the full core keeps its peers and CNPs in that memory"
        );
        let build = match self.cache {
            None => Build::new(self.qps, self.width),
            Some(entries) if self.no_memory => Build::cached_without_memory(self.qps, entries),
            Some(entries) => Build::cached(self.qps, self.width, entries),
        }?
        .with_role(self.role)?;
        let build = self.addresses.map_or(Ok(build), |count| build.with_addresses(count))?;
        if self.addresses.is_some() && (self.top == Top::Event || build.addresses().is_none()) {
            console::warn("--addresses has no effect: this core keeps no local address on the chip");
        }
        let build = self.engine.map_or(Ok(build), |lanes| build.with_engine(lanes))?;
        let build = if self.hints { build.with_hints() } else { build };
        self.configured(build.with_state_words(self.state_words)?)
    }

    /// With the reset values, and the pins for them.
    fn configured(&self, build: Build) -> Result<Build> {
        let entries = source::entries(&self.set)?;
        let build = match self.top {
            Top::Inline => self.inline.build(build, self.profile, entries)?,
            _ => self.inline.refuse().and_then(|()| with_reset_values(build, self.profile, &entries))?,
        };
        if self.wide_cfg {
            ensure!(
                self.top == Top::Event,
                "--wide-cfg needs --top event: the full core has registers instead"
            );
            return Ok(build.with_wide_cfg());
        }
        for pin in registers::cfg_pins(build).filter(|_| self.top == Top::Event) {
            let Setting { reset, most, .. } = pin.setting.expect("a pin is a setting");
            let name = pin.name.to_lowercase();
            ensure!(reset <= most, "the pin cfg_{name} takes up to {most}, not {reset}: add --wide-cfg");
        }
        Ok(build)
    }
}

/// The name of the core that a file belongs to. Cores of different names may share a directory, and each has a `.core` file.
fn bundle_of<'a>(file: &str, files: &[&'a str]) -> Option<&'a str> {
    let names = files.iter().filter_map(|other| other.strip_suffix(".core"));
    names
        .filter(|name| file.strip_prefix(name).is_some_and(|rest| rest.starts_with(['.', '_'])))
        .max_by_key(|name| name.len())
}

fn profile_parser() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new(Profile::ALL.iter().map(|profile| profile.name()))
        .map(|name| Profile::ALL.iter().copied().find(|profile| profile.name() == name).unwrap_or_default())
}

fn role_parser() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.iter().map(|role| role.name()))
        .map(|name| Role::ALL.iter().copied().find(|role| role.name() == name).unwrap_or_default())
}

fn top_parser() -> impl TypedValueParser<Value = Top> {
    PossibleValuesParser::new(["inline", "full", "event"]).map(|name| match name.as_str() {
        "inline" => Top::Inline,
        "full" => Top::Full,
        _ => Top::Event,
    })
}

pub fn run(Args { core, block, sizes, name, out: path }: Args) -> Result<()> {
    let build = core.build()?;
    let blocks = sizes.blocks(&block, core.qps)?;
    export::check_name(&name)?;
    let mut out = OutDir::create(&path)?;
    out.keep_results(|file, files| bundle_of(file, files).is_some_and(|bundle| bundle != name))?;
    let files = bundle::files_with(build, core.top, &name, &blocks);
    for file in &files {
        out.write(&file.name, &file.text)?;
    }
    out.commit()?;

    console::say(format_args!("{}, in {}", core.top.describe(build), path.display()))?;
    blocks.iter().try_for_each(|block| console::say(format_args!("with the {block}")))?;
    let column = files.iter().map(|file| file.name.len()).max().unwrap_or(0);
    files.iter().try_for_each(|file| console::say(format_args!("  {:column$}  {}", file.name, file.purpose)))
}
