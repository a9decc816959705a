//! `rnic-cc replay`: feeds a capture through the RTL.

use super::profile_parser;
use crate::capture::Capture;
use crate::console;
use crate::driver::Level;
use crate::out_dir::OutDir;
use crate::replay::{self, Given, RESULT_FILES, Settings};
use crate::units::Unit;
use crate::wave::Waves;
use anyhow::{Result, ensure};
use rnic_cc::registers::LINE_RATE_KBPS;
use rnic_cc::{Build, Profile};
use std::path::PathBuf;

/// The last clock recorded may pass the cap, so this keeps the file under 50 MB.
const MOST_VCD_BYTES: u64 = 48_000_000;

const EXAMPLES: &str = "\
Examples:
  rnic-cc replay roce.pcap
  rnic-cc replay roce.pcapng --profile nvidia --line-rate 100Gbps --width 512
  rnic-cc replay large.pcap --nic verilator --width 512
  rnic-cc replay one-way.pcap --qp 17=23 --qp 0x48@192.0.2.1=0x45
  rnic-cc replay roce.pcap --vcd --out roce && gtkwave roce/waves.gtkw";

/// Show what the core would do with the traffic in a capture
///
/// Feeds every frame through the RTL of the full core. Writes the verdicts to frames.csv, the CNPs
/// that the core sends to cnps.pcap, the rates that it sets to rates.csv and the QPs to qps.csv.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A pcap or pcapng file with Ethernet, Linux cooked or raw IP frames
    capture: PathBuf,
    /// What simulates the core; the results are the same
    #[arg(long, default_value = "rtl")]
    nic: Level,
    /// Bus width in bits: 64, 128, 256, 512 or 1024
    #[arg(long, value_name = "BITS", default_value_t = Build::default().width())]
    width: usize,
    /// DCQCN parameters
    #[arg(long, default_value = Profile::default().name(), value_parser = profile_parser())]
    profile: Profile,
    /// The rate that QPs start at and recover to
    #[arg(long, value_name = "RATE", default_value = "10Gbps", value_parser = line_rate_kbps)]
    line_rate: u64,
    /// The peer's QPN for the QP that frames go to, which is QPN or QPN@ADDRESS; may be repeated
    #[arg(long, value_name = "LOCAL=PEER")]
    qp: Vec<Given>,
    /// How long rates may go on recovering after the last frame
    #[arg(long, value_name = "TIME", default_value = "10ms", value_parser = |text: &str| Unit::Nanoseconds.parse(text))]
    tail: u64,
    /// Also write waves.vcd, and the GTKWave view waves.gtkw
    #[arg(long)]
    vcd: bool,
    /// Where the files go
    #[arg(long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

fn line_rate_kbps(text: &str) -> Result<u64> {
    let kbps = Unit::Kbps.parse(text)?;
    let range = LINE_RATE_KBPS.setting.expect("the line rate is a setting");
    let [least, most] = [range.least, range.most].map(|kbps| Unit::Kbps.show(kbps.into()));
    ensure!(LINE_RATE_KBPS.check(kbps).is_ok(), "the core takes {least} to {most}");
    Ok(kbps)
}

pub fn run(args: Args) -> Result<()> {
    let mut parameters = args.profile.parameters();
    parameters.set(LINE_RATE_KBPS, args.line_rate)?;
    let build = Build::new(Build::default().qps(), args.width)?;
    let settings = Settings {
        level: args.nic,
        build,
        parameters,
        setup: args.profile.setup(),
        given: args.qp,
        tail_ns: args.tail,
    };

    // A file that is no capture should not leave an empty directory behind.
    Capture::open(&args.capture)?;
    let capture = args.capture.canonicalize()?;
    ensure!(
        !RESULT_FILES.iter().any(|name| args.out.join(name).canonicalize().is_ok_and(|path| path == capture)),
        "{}: the results would replace this capture: choose another --out",
        args.capture.display()
    );
    let out = OutDir::create(&args.out)?;
    let waves = args.vcd.then(|| Waves::create(out.staging(), MOST_VCD_BYTES)).transpose()?;
    let summary = replay::replay(&args.capture, &settings, out.staging(), waves.as_ref())?;
    let shortfall = waves.map(|waves| waves.finish()).transpose()?.and_then(|waves| waves.shortfall());
    let names = out.commit()?;

    console::say(&summary)?;
    console::say(format_args!("wrote {} in {}", names.join(", "), args.out.display()))?;
    for warning in summary.warnings(&settings.given).into_iter().chain(shortfall) {
        console::warn(format_args!("{}: {warning}", args.capture.display()));
    }
    Ok(())
}
