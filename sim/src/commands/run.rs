//! `rnic-cc run`: simulates a scenario.

use super::source::{DEFAULT_SCENARIO, Source};
use crate::console;
use crate::out_dir::OutDir;
use crate::report::Report;
use crate::scenario::{Scenario, Settings};
use crate::simulate::{NicKind, simulate};
use crate::units::Unit;
use crate::wave::Waves;
use anyhow::{Result, anyhow, ensure};
use std::ops::Range;
use std::path::{Path, PathBuf};

const MOST_WAVE_BYTES: u64 = 48_000_000;
const PROGRESS_STEPS: u64 = 1_000;

const EXAMPLES: &str = "\
Examples:
  rnic-cc run incast --nic rtl --vcd
  rnic-cc run incast --vcd-blocks 20us..40us
  rnic-cc run incast --set link.rate=40Gbps --set traffic.senders=16 --set traffic.bytes=100MB
  rnic-cc run incast --profile nvidia --set cnp.capacity=10 --set cnp.overload=drop
  rnic-cc run fat-tree --set topology.k=8 --set traffic.pattern=permutation --cc none
  rnic-cc run --profile hpcc-ns3 --topology topology.txt --flows flows.txt
  rnic-cc run --profile uec-htsim --topology fat_tree.topo --flows incast.cm --cc rccc
  rnic-cc run mix/config.txt
  rnic-cc run incast --set mlxconfig.txt --set config_db.json --set mlx5.rpg_time_reset=100
  rnic-cc run out/scenario.toml --seed 2 --out out/seed2

Every run writes scenario.toml, which lists all keys with their values.";

/// Simulate a scenario in closed loop
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A built-in scenario (incast, fat-tree, dragonfly), a TOML file or an HPCC config.txt
    #[arg(default_value = DEFAULT_SCENARIO)]
    scenario: PathBuf,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// What stands for each host's core [default: model for `run` without --vcd, otherwise rtl]
    #[arg(long)]
    nic: Option<NicKind>,
    #[command(flatten)]
    source: Source,
    /// Record the RTL of the first sender and the receiver in waves.vcd and waves.gtkw
    #[arg(long)]
    vcd: bool,
    /// As --vcd, and with every block's signals in this span of time, such as 10us..20us
    #[arg(long, value_name = "FROM..TO", value_parser = span_ns)]
    vcd_blocks: Option<Range<u64>>,
    /// Where the result files go
    #[arg(long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

fn span_ns(text: &str) -> Result<Range<u64>> {
    let (from, to) = text.split_once("..").ok_or_else(|| anyhow!("write two times, as in 10us..20us"))?;
    let span = Unit::Nanoseconds.parse(from)?..Unit::Nanoseconds.parse(to)?;
    ensure!(!span.is_empty(), "the span has to end after it starts");
    Ok(span)
}

/// What `rnic-cc` does without a command.
pub fn demo(mut options: Options) -> Result<()> {
    options.vcd |= options.nic != Some(NicKind::Model);
    run(Args { scenario: DEFAULT_SCENARIO.into(), options })
}

pub fn run(Args { scenario, mut options }: Args) -> Result<()> {
    options.vcd |= options.vcd_blocks.is_some();
    let nic = options.nic.unwrap_or(if options.vcd { NicKind::Rtl } else { NicKind::Model });
    ensure!(
        nic != NicKind::Model || !options.vcd,
        "the model has no signals to record: --vcd needs --nic rtl"
    );
    ensure!(nic == NicKind::Rtl || options.vcd_blocks.is_none(), "--vcd-blocks needs --nic rtl");
    let mut settings = Settings::load(&scenario)?;
    settings.layer(&options.source.entries()?, Path::new(""))?;
    let scenario = Scenario::new(&settings)?;
    nic.check(&scenario)?;
    scenario.warnings.iter().for_each(console::warn);
    let out = OutDir::create(&options.out)?.sparing(settings.inputs());
    Report::begin(&settings, &out)?;
    let waves = options.vcd.then(|| Waves::create(out.staging(), MOST_WAVE_BYTES)).transpose()?;
    let waves = match options.vcd_blocks {
        Some(span) => waves.map(|waves| waves.with_blocks(span)),
        None => waves,
    };
    let bar = console::progress("simulating", PROGRESS_STEPS);
    let progress = move |done| bar.set_position((done * PROGRESS_STEPS as f64) as u64);
    let outcome = simulate(&scenario, nic, waves.as_ref(), progress)?;
    if let Some(waves) = waves
        && let Some(shortfall) = waves.finish()?.shortfall()
    {
        console::note(format_args!("note: {shortfall}"));
    }
    let report = Report::new(&settings, &scenario, &outcome, nic.name());
    report.write(&out)?;
    let files = out.commit()?.join(", ");
    console::say(format_args!("{}\n\nIn {}: {files}", report.text(), options.out.display()))?;
    if let Some(warning) = report.warning() {
        console::warn(warning);
    }
    report.fault().map_or(Ok(()), |fault| Err(anyhow!(fault)))
}
