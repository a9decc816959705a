//! `rnic-cc run`: simulates a scenario.

use super::source::{DEFAULT_SCENARIO, Source};
use crate::link_capture::{self, LinkCapture};
use crate::out_dir::OutDir;
use crate::report::{Report, Trace};
use crate::scenario::{Scenario, Settings, nodes};
use crate::simulate::{NicKind, Probes, simulate_with};
use crate::units::Unit;
use crate::wave::Waves;
use crate::{chart, console};
use anyhow::{Context, Result, anyhow, ensure};
use rnic_cc_fabric::Tap;
use std::ops::Range;
use std::path::{Path, PathBuf};

const MOST_WAVE_BYTES: u64 = 48_000_000;
const CAPTURE: &str = "link.pcap";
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
  rnic-cc run cluster --set collective.qps=4 --set 'event=at=100us down=leaf0:spine1'
  rnic-cc run incast --pcap switch0:host4
  rnic-cc run incast --cc powertcp --trace 0
  rnic-cc run mix/config.txt
  rnic-cc run incast --set mlxconfig.txt --set config_db.json --set mlx5.rpg_time_reset=100
  rnic-cc run out/scenario.toml --seed 2 --out out/seed2

Every run writes scenario.toml, which lists all keys with their values.";

/// Simulate a scenario in closed loop
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A built-in scenario (incast, fat-tree, dragonfly, cluster), a TOML file or an HPCC config.txt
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
    /// Write the traffic of this link, in both directions, to link.pcap
    #[arg(long, value_name = "NODE:NODE")]
    pcap: Option<String>,
    /// Record this flow's events, rate, window and state in trace.csv, trace.vcd and the report
    #[arg(long, value_name = "FLOW")]
    trace: Option<usize>,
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
    options.vcd |= options.nic != Some(NicKind::Model) && options.trace.is_none();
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
    ensure!(
        nic == NicKind::Model || options.trace.is_none(),
        "--trace needs --nic model, which gives the same results"
    );
    let mut settings = Settings::load(&scenario)?;
    settings.layer(&options.source.entries()?, Path::new(""))?;
    let scenario = Scenario::new(&settings)?;
    nic.check(&scenario)?;
    let mut trace = options.trace.map(|flow| Trace::new(&settings, &scenario, flow)).transpose()?;
    let link = options
        .pcap
        .map(|link| nodes::ports(scenario.plan.network(), &link).context("--pcap"))
        .transpose()?;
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
    let create =
        |_| LinkCapture::create(&out.staging().join(CAPTURE), &scenario.plan, scenario.transport.controlled);
    let mut capture = link.as_ref().map(create).transpose()?;
    let tap = link.zip(capture.as_mut()).map(|(ports, capture)| Tap {
        ports: ports.into_iter().flat_map(|port| [port, port ^ 1]).collect(),
        see: Box::new(|now_ps, port, packet| capture.see(now_ps, port, packet)),
    });
    let outcome = simulate_with(
        &scenario,
        nic,
        Probes { waves: waves.as_ref(), tap, trace: trace.as_mut() },
        progress,
    )?;
    if capture.map(LinkCapture::finish).transpose().with_context(|| format!("cannot write {CAPTURE}"))?
        == Some(false)
    {
        console::note(format_args!(
            "note: {CAPTURE} ends at {}",
            Unit::Bytes.show(link_capture::MAX_BYTES as u64)
        ));
    }
    if let Some(waves) = waves
        && let Some(shortfall) = waves.finish()?.shortfall()
    {
        console::note(format_args!("note: {shortfall}"));
    }
    let report = Report::new(&settings, &scenario, &outcome, nic.name()).with_trace(trace.as_ref());
    report.write(&out)?;
    let files = chart::list_files(out.commit()?);
    console::say(format_args!("{}\n\nIn {}: {files}", report.text(), options.out.display()))?;
    report.warnings().for_each(console::warn);
    report.fault().map_or(Ok(()), |fault| Err(anyhow!(fault)))
}
