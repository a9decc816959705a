//! `rnic-cc run`: simulates a scenario.

use crate::console;
use crate::driver::{FullDriver, Level};
use crate::fabric::{Fabric, Outcome};
use crate::model::ModelNic;
use crate::nic::Nic;
use crate::out_dir::OutDir;
use crate::report::Report;
use crate::scenario::{Scenario, Settings};
use crate::wave::Waves;
use anyhow::{Context, Result, ensure};
use rnic_cc::{Build, Profile};
use std::path::PathBuf;

const DEMO: &str = "incast";
const MOST_WAVE_BYTES: u64 = 48_000_000;
/// Every host simulates a whole core, which takes memory and time to start.
const MOST_RTL_SENDERS: u64 = 256;
const PROGRESS_STEPS: u64 = 1_000;

const EXAMPLES: &str = "\
Examples:
  rnic-cc run incast --nic rtl --vcd
  rnic-cc run incast --set link.rate=40Gbps --set traffic.senders=16 --set traffic.bytes=100MB
  rnic-cc run incast --profile nvidia --set cnp.capacity=10 --set cnp.overload=drop
  rnic-cc run out/scenario.toml --seed 2 --out out/seed2

Every run writes scenario.toml, which lists all keys with their values.";

/// Simulate a scenario in closed loop
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A built-in scenario (incast) or a TOML file
    #[arg(default_value = DEMO)]
    scenario: PathBuf,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// What stands for each host's core [default: model for `run` without --vcd, otherwise rtl]
    #[arg(long)]
    nic: Option<NicKind>,
    /// Congestion control [default: the scenario's]
    #[arg(long, value_name = "NAME", value_parser = ["dcqcn", "none"])]
    cc: Option<String>,
    /// DCQCN parameters, in place of the scenario's
    #[arg(long, value_name = "NAME", value_parser = super::profile_parser())]
    profile: Option<Profile>,
    /// Change a key of the scenario; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Seed of the ECN marking [default: the scenario's]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Record the RTL of the first sender and the receiver in waves.vcd and waves.gtkw
    #[arg(long)]
    vcd: bool,
    /// Where the result files go
    #[arg(long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum NicKind {
    Rtl,
    Verilator,
    Model,
}

/// What `rnic-cc` does without a command.
pub fn demo(mut options: Options) -> Result<()> {
    options.vcd |= options.nic != Some(NicKind::Model);
    run(Args { scenario: DEMO.into(), options })
}

pub fn run(Args { scenario, options }: Args) -> Result<()> {
    let nic = options.nic.unwrap_or(if options.vcd { NicKind::Rtl } else { NicKind::Model });
    ensure!(
        nic != NicKind::Model || !options.vcd,
        "the model has no signals to record: --vcd needs --nic rtl"
    );
    let mut settings = Settings::load(&scenario)?;
    settings.layer(options.entries()?)?;
    let scenario = Scenario::new(&settings)?;
    ensure!(
        nic == NicKind::Model || settings.get("traffic.senders") <= MOST_RTL_SENDERS,
        "--nic rtl takes at most {MOST_RTL_SENDERS} senders, as does --nic verilator; \
         --nic model gives the same results for more"
    );
    let out = OutDir::create(&options.out)?;
    let hardware = |level| simulate_hardware(&scenario, level, options.vcd.then_some(&out));
    let (name, outcome) = match nic {
        NicKind::Model => {
            ("model", simulate(&scenario, |_, build| Ok(ModelNic::new(build, scenario.parameters)))?)
        }
        NicKind::Rtl => ("rtl", hardware(Level::Rtl)?),
        NicKind::Verilator => ("verilator", hardware(Level::Verilator)?),
    };
    let report = Report::new(&settings, &scenario, &outcome, name);
    report.write(&out)?;
    let files = out.commit()?.join(", ");
    console::say(format_args!("{}\n\nIn {}: {files}", report.text(), options.out.display()))?;
    if let Some(warning) = report.warning() {
        console::warn(warning);
    }
    Ok(())
}

impl Options {
    /// The keys that the command line sets, each with its text and its origin.
    fn entries(&self) -> Result<Vec<(String, String, String)>> {
        let mut entries = Vec::new();
        for pair in &self.set {
            let (key, text) =
                pair.split_once('=').with_context(|| format!("--set {pair}: expected KEY=VALUE"))?;
            entries.push((key.trim().to_owned(), text.to_owned(), format!("--set {pair}")));
        }
        let flags = [
            ("cc", self.cc.clone()),
            ("profile", self.profile.map(|profile| profile.name().to_owned())),
            ("seed", self.seed.map(|seed| seed.to_string())),
        ];
        entries.extend(
            flags.into_iter().filter_map(|(key, text)| Some((key.into(), text?, format!("--{key}")))),
        );
        Ok(entries)
    }
}

fn simulate<N: Nic>(scenario: &Scenario, nic: impl FnMut(usize, Build) -> Result<N>) -> Result<Outcome> {
    let bar = console::progress("simulating", PROGRESS_STEPS);
    Fabric::new(scenario, nic)?.run(|done| bar.set_position((done * PROGRESS_STEPS as f64) as u64))
}

fn simulate_hardware(scenario: &Scenario, level: Level, wave_dir: Option<&OutDir>) -> Result<Outcome> {
    let waves = wave_dir.map(|out| Waves::create(out.staging(), MOST_WAVE_BYTES)).transpose()?;
    let first = scenario.flows[0];
    let outcome = simulate(scenario, |host, build| {
        // Each size takes a compilation, and spare rows change no result.
        let shared = level == Level::Verilator && build.qps() <= Build::default().qps();
        let build = if shared { Build::new(Build::default().qps(), build.width())? } else { build };
        let mut driver = FullDriver::new(level, build, scenario.parameters)?;
        match &waves {
            Some(waves) if host == first.src => driver.record(waves, "sender0"),
            Some(waves) if host == first.dst => driver.record(waves, "receiver"),
            _ => {}
        }
        Ok(driver)
    })?;
    if let Some(waves) = waves
        && let Some(shortfall) = waves.finish()?.shortfall()
    {
        console::note(format_args!("note: {shortfall}"));
    }
    Ok(outcome)
}
