//! `rnic-cc replay`: feeds a capture through the RTL or its model.

use super::{profile_parser, source};
use crate::capture::Capture;
use crate::console;
use crate::driver::Level;
use crate::out_dir::OutDir;
use crate::replay::{self, Duplicates, Given, RESULT_FILES, Settings};
use crate::scenario::{Entry, with_reset_values};
use crate::simulate::NicKind;
use crate::units::Unit;
use crate::wave::Waves;
use anyhow::{Result, ensure};
use rnic_cc::registers::{self, LINE_RATE_KBPS, Setup};
use rnic_cc::{Build, Profile};
use std::path::PathBuf;

/// The last clock recorded may pass the cap, so this keeps the file under 50 MB.
const MOST_VCD_BYTES: u64 = 48_000_000;

const EXAMPLES: &str = "\
Examples:
  rnic-cc replay roce.pcap
  rnic-cc replay roce.pcapng --profile nvidia --line-rate 100Gbps --width 512
  rnic-cc replay mirror.pcap.gz --nic model --set mlxconfig.txt --set mlx5.rpg_time_reset=100
  rnic-cc replay one-way.pcap --qp 17=23 --qp 0x48@192.0.2.1=0x45
  rnic-cc replay roce.pcap --vcd --out roce && gtkwave roce/waves.gtkw";

/// Show what the core would do with the traffic in a capture
///
/// Feeds every frame through the RTL of the full core. Writes the verdicts to frames.csv, the CNPs
/// that the core sends to cnps.pcap, the rates that it sets to rates.csv and the QPs to qps.csv.
/// report.html sets the CNPs of the real NICs beside those of the core.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A pcap or pcapng file, gzipped or not, from a host or from a switch's mirror
    capture: PathBuf,
    /// What simulates the core; the results are the same, and the model is by far the fastest
    #[arg(long, default_value = "rtl")]
    nic: NicKind,
    /// Bus width in bits: 64, 128, 256, 512 or 1024
    #[arg(long, value_name = "BITS", default_value_t = Build::default().width())]
    width: usize,
    /// DCQCN parameters
    #[arg(long, default_value = Profile::default().name(), value_parser = profile_parser())]
    profile: Profile,
    /// The rate that QPs start at and recover to [default: 10Gbps]
    #[arg(long, value_name = "RATE", value_parser = line_rate_kbps)]
    line_rate: Option<u64>,
    /// Change a register by its key in a scenario or its mlx5 name, or take those of an mlx5 dump; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Take every ICRC as right
    #[arg(long)]
    ignore_icrc: bool,
    /// What to do with the second copy of a frame
    #[arg(long, value_name = "RULE", default_value = "auto")]
    duplicates: Duplicates,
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
    ensure!(
        args.nic != NicKind::Model || !args.vcd,
        "the model has no signals to record: --vcd needs --nic rtl"
    );
    let mut entries = vec![Entry::new("link.rate", "10Gbps", "by default")];
    entries.extend(source::entries(&args.set)?);
    entries.extend(args.line_rate.map(|kbps| Entry::new("link.rate", Unit::Kbps.show(kbps), "--line-rate")));
    let build = Build::new(Build::default().qps(), args.width)?;
    let configured = with_reset_values(build, args.profile, &entries)?;
    let mut setup = Setup::at_reset();
    for (register, _) in Setup::at_reset().values() {
        let own =
            registers::of(configured).find(|own| own.offset == register.offset).and_then(|own| own.setting);
        own.map_or(Ok(()), |own| setup.set(register, own.reset.into()))?;
    }
    let settings = Settings {
        level: match args.nic {
            NicKind::Rtl => Some(Level::Rtl),
            NicKind::Verilator => Some(Level::Verilator),
            NicKind::Model => None,
        },
        build,
        parameters: configured.reset_parameters(),
        setup,
        ignores_icrc: args.ignore_icrc,
        duplicates: args.duplicates,
        given: args.qp,
        tail_ns: args.tail,
    };

    // A file that is no capture should not leave an empty directory behind.
    Capture::open(&args.capture)?;
    let out = OutDir::create(&args.out)?.sparing([args.capture.clone()]);
    out.check_inputs(&RESULT_FILES)?;
    let waves = args.vcd.then(|| Waves::create(out.staging(), MOST_VCD_BYTES)).transpose()?;
    let (summary, warnings) = replay::replay(&args.capture, &settings, out.staging(), waves.as_ref())?;
    let shortfall = waves.map(|waves| waves.finish()).transpose()?.and_then(|waves| waves.shortfall());
    let names = out.commit()?;

    console::say(&summary)?;
    console::say(format_args!("wrote {} in {}", names.join(", "), args.out.display()))?;
    for warning in warnings.into_iter().chain(shortfall) {
        console::warn(format_args!("{}: {warning}", args.capture.display()));
    }
    Ok(())
}
