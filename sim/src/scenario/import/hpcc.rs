//! The `config.txt` of the HPCC simulator, which PowerTCP's and SimAI's extend. Meanings are from its `third.cc`.

use super::{Gap, Imported};
use crate::scenario::keys::MOST_DURATION_NS;
use crate::scenario::text::{Line, TextFile};
use crate::scenario::topology::bare_rate;
use crate::units::Unit;
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const MODES: [(u64, &str); 4] = [(1, "dcqcn"), (3, "hpcc"), (7, "timely"), (8, "dctcp")];
const MAPS: [&str; 3] = ["KMIN_MAP", "KMAX_MAP", "PMAX_MAP"];
const TYPICAL: [&str; 6] =
    ["CC_MODE", "ENABLE_QCN", "TOPOLOGY_FILE", "FLOW_FILE", "PACKET_PAYLOAD_SIZE", "KMAX_MAP"];

#[derive(Clone, Copy)]
enum Form {
    Same,
    Rate,
    Microseconds,
    /// A period, of which half passes before a cut and half after it.
    HalfMicroseconds,
    Mebibytes,
    /// It counts a stage after the step, and the core does before.
    OneMore,
}

/// Each name, the algorithm that it is for (or all), and the key that stands for it.
const COUNTERPARTS: &[(&str, &str, &str, Form)] = &[
    ("PACKET_PAYLOAD_SIZE", "", "packet.payload", Form::Same),
    ("ERROR_RATE_PER_LINK", "", "link.loss", Form::Same),
    ("BUFFER_SIZE", "", "switch.buffer", Form::Mebibytes),
    ("MIN_RATE", "", "dcqcn.min_rate", Form::Rate),
    ("ALPHA_RESUME_INTERVAL", "dcqcn", "dcqcn.alpha_period", Form::Microseconds),
    ("RATE_DECREASE_INTERVAL", "dcqcn", "dcqcn.cut_delay", Form::HalfMicroseconds),
    ("RATE_DECREASE_INTERVAL", "dcqcn", "dcqcn.cut_holdoff", Form::HalfMicroseconds),
    ("CLAMP_TARGET_RATE", "dcqcn", "dcqcn.clamp_target", Form::Same),
    ("RP_TIMER", "dcqcn", "dcqcn.increase_period", Form::Microseconds),
    ("EWMA_GAIN", "dcqcn", "dcqcn.alpha_gain", Form::Same),
    ("FAST_RECOVERY_TIMES", "dcqcn", "dcqcn.stage_threshold", Form::OneMore),
    ("RATE_AI", "dcqcn", "dcqcn.additive_step", Form::Rate),
    ("RATE_HAI", "dcqcn", "dcqcn.hyper_step", Form::Rate),
    ("RATE_AI", "hpcc", "param.step", Form::Rate),
    ("U_TARGET", "hpcc", "param.target", Form::Same),
    ("RATE_AI", "timely", "param.step", Form::Rate),
    ("RATE_HAI", "timely", "param.hyper_step", Form::Rate),
    ("EWMA_GAIN", "dctcp", "param.gain", Form::Same),
    ("DCTCP_RATE_AI", "dctcp", "param.step", Form::Rate),
];

/// Each name, the algorithm that it is for (or all), and the one value that is simulated.
const FIXED: &[(&str, &str, f64)] = &[
    ("USE_DYNAMIC_PFC_THRESHOLD", "", 1.0),
    ("L2_ACK_INTERVAL", "", 1.0),
    ("L2_BACK_TO_ZERO", "", 0.0),
    ("RATE_BOUND", "", 1.0),
    ("ENABLE_TRACE", "", 0.0),
    ("HAS_WIN", "hpcc", 1.0),
    ("VAR_WIN", "hpcc", 1.0),
    ("HAS_WIN", "dctcp", 1.0),
    ("VAR_WIN", "dctcp", 1.0),
    ("VAR_WIN", "dcqcn", 0.0),
    ("VAR_WIN", "timely", 0.0),
    ("FAST_REACT", "hpcc", 1.0),
    ("MI_THRESH", "hpcc", 0.0),
    ("MULTI_RATE", "hpcc", 0.0),
    ("SAMPLE_FEEDBACK", "hpcc", 0.0),
];

pub fn recognises(file: &TextFile) -> bool {
    file.lines().any(|line| TYPICAL.contains(&line.fields[0]))
}

struct Config<'a> {
    /// The last line of each name.
    lines: BTreeMap<&'a str, Line<'a>>,
    used: BTreeSet<&'a str>,
    imported: Imported,
}

impl<'a> Config<'a> {
    /// A name's line and its value, which then counts as used.
    fn take(&mut self, name: &'a str) -> Result<Option<(Line<'a>, &'a str)>> {
        let Some(line) = self.lines.get(name).cloned() else { return Ok(None) };
        self.used.insert(name);
        let text = *line.fields.get(1).ok_or_else(|| line.error(format_args!("{name} has no value")))?;
        Ok(Some((line, text)))
    }

    /// With its place.
    fn whole(&mut self, name: &'a str, max: u64) -> Result<Option<(u64, String)>> {
        self.take(name)?.map(|(line, text)| Ok((line.whole(name, text, 0..=max)?, line.place()))).transpose()
    }

    fn counterparts(&mut self, cc: &str) -> Result<()> {
        for &(name, algorithm, key, form) in COUNTERPARTS {
            let applies = algorithm.is_empty() || algorithm == cc;
            // DCQCN's are kept in any case, for a `--cc dcqcn` that follows.
            if !applies && algorithm != "dcqcn" {
                continue;
            }
            let was_used = self.used.contains(name);
            let Some((line, text)) = self.take(name)? else { continue };
            if !applies && !was_used {
                self.used.remove(name);
            }
            let nanoseconds = |each: f64| {
                line.decimal(name, text, 1e9).map(|value| format!("{}ns", (value * each).round()))
            };
            let text = match form {
                Form::Same => text.to_owned(),
                Form::Rate => {
                    let kbps = bare_rate(text).map_or_else(|| Unit::Kbps.parse(text), Ok);
                    Unit::Kbps.show(kbps.map_err(|error| line.error(format_args!("{name}: {error}")))?)
                }
                Form::Microseconds => nanoseconds(1e3)?,
                Form::HalfMicroseconds => nanoseconds(500.0)?,
                Form::Mebibytes => format!("{text}MiB"),
                Form::OneMore => (line.whole(name, text, 0..=31)? + 1).to_string(),
            };
            self.imported.set(key, text, &line.place());
        }
        for &(name, algorithm, value) in FIXED {
            let has_value = self
                .lines
                .get(name)
                .and_then(|line| line.fields.get(1))
                .is_some_and(|text| text.parse() == Ok(value));
            self.used.extend((has_value && (algorithm.is_empty() || algorithm == cc)).then_some(name));
        }
        Ok(())
    }

    fn transport(&mut self, cc: &str) -> Result<()> {
        if let Some((line, text)) = self.take("SIMULATOR_STOP_TIME")? {
            let stop_ns = (line.decimal("SIMULATOR_STOP_TIME", text, f64::MAX)? * 1e9).round() as u64;
            self.imported.set("duration", format!("{MOST_DURATION_NS}ns"), &line.place());
            self.imported.set("stop_time", format!("{}ns", stop_ns.min(2 * MOST_DURATION_NS)), &line.place());
        }
        if let Some((is_high, place)) = self.whole("ACK_HIGH_PRIO", 1)? {
            self.imported.set("ack.priority", ["data", "high"][is_high as usize], &place);
        }
        if let Some((is_global, place)) = self.whole("GLOBAL_T", 1)? {
            self.imported.set("program.base_rtt", ["path", "diameter"][is_global as usize], &place);
        }
        // The other two algorithms set a window of their own.
        if matches!(cc, "dcqcn" | "timely")
            && let Some((has_window, place)) = self.whole("HAS_WIN", 1)?
        {
            self.imported.set("transport.window", ["off", "bdp"][has_window as usize], &place);
        }
        if cc == "hpcc"
            && let Some((multiple, place)) = self.whole("INT_MULTI", 8_192)?
        {
            self.imported.set("telemetry.step", (128 * multiple).next_power_of_two(), &place);
        }
        for name in ["FCT_OUTPUT_FILE", "PFC_OUTPUT_FILE"] {
            if let Some((line, _)) = self.take(name)? {
                self.imported.set("output.hpcc", true, &line.place());
            }
        }
        Ok(())
    }

    fn failure(&mut self) -> Result<()> {
        let Some((line, _)) = self.take("LINK_DOWN")? else { return Ok(()) };
        let Some(&[time, a, b]) = line.fields.get(1..4) else {
            return Err(line.mismatch("LINK_DOWN microseconds node node"));
        };
        let (at_us, place) =
            (line.whole("the time in microseconds", time, 0..=MOST_DURATION_NS / 1_000)?, line.place());
        if at_us > 0 {
            self.imported.set("event", format!("at={at_us}us down={a}:{b}"), &place);
            self.imported.set("switch.convergence", 0, &place);
            self.imported
                .warnings
                .push(format!("{place}: LINK_DOWN counts from the first flow's start, and not from 2 s"));
        }
        Ok(())
    }

    fn marking(&mut self) -> Result<()> {
        if let Some((0, place)) = self.whole("ENABLE_QCN", 1)? {
            ["ecn.kmin", "ecn.kmax"].into_iter().for_each(|key| self.imported.set(key, "1TB", &place));
            self.imported.set("ecn.at_rate", "any", &place);
            return Ok(());
        }
        let (mut rates, mut place) = (BTreeMap::<u64, [Option<&str>; 3]>::new(), String::new());
        for (column, name) in MAPS.into_iter().enumerate() {
            let Some((line, count)) = self.take(name)? else { continue };
            let count = line.whole("the count of rates", count, 0..=1_000)? as usize;
            let pairs = line.fields.get(2..2 + 2 * count);
            for pair in pairs
                .ok_or_else(|| line.error(format_args!("{name} has fewer than its {count} rates")))?
                .chunks(2)
            {
                let bits = line.whole("a rate in bits a second", pair[0], 1_000..=u64::MAX)?;
                line.decimal(name, pair[1], if column == 2 { 1.0 } else { 1e9 })?;
                rates.entry(bits / 1_000).or_default()[column] = Some(pair[1]);
            }
            place = line.place();
        }
        let mut items = Vec::new();
        for (kbps, values) in rates {
            let rate = Unit::Kbps.show(kbps);
            ensure!(!values.contains(&None), "{place}: {rate} is not in each of {}", MAPS.join(", "));
            let [kmin, kmax, pmax] = values.map(Option::unwrap_or_default);
            items.push(format!("{rate}:{kmin}KB:{kmax}KB:{pmax}"));
        }
        if !items.is_empty() {
            self.imported.set("ecn.by_rate", items.join(" "), &place);
        }
        Ok(())
    }

    fn files(&mut self, config: &Path) -> Result<()> {
        // SimAI names no topology here and reads no flows from here: it takes both from its command line.
        let is_fatal = self.lines.contains_key("TOPOLOGY_FILE");
        for (name, key, implied, flag) in [
            ("TOPOLOGY_FILE", "topology.file", "topology.kind", "--topology"),
            ("FLOW_FILE", "traffic.file", "traffic.pattern", "--flows"),
        ] {
            let (cause, is_fatal) = match self.take(name)? {
                Some((line, text)) => match find(config, text.as_ref()) {
                    Some(path) => {
                        self.imported.set(key, std::path::absolute(path)?.display(), &line.place());
                        continue;
                    }
                    None => (
                        format!("{}: there is no {text}, beside this file or above it", line.place()),
                        is_fatal,
                    ),
                },
                None => (format!("{}: there is no {name}", config.display()), false),
            };
            let message = format!(
                "{cause}{}; {flag} names a file",
                if is_fatal { "" } else { ", so the default stands in" }
            );
            self.imported.gaps.push(Gap { key: implied, message, is_fatal });
        }
        Ok(())
    }
}

/// A name is relative to wherever the simulator was started: usually a directory above its configuration.
fn find(config: &Path, name: &Path) -> Option<PathBuf> {
    let config = config.canonicalize().ok()?;
    let above = config.ancestors().skip(1).map(|directory| directory.join(name));
    above.chain([name.to_owned(), config.with_file_name(name.file_name()?)]).find(|path| path.is_file())
}

pub fn read(file: &TextFile, path: &Path) -> Result<Imported> {
    let lines = file.lines().map(|line| (line.fields[0], line)).collect();
    let mut config = Config { lines, used: BTreeSet::new(), imported: Imported::default() };
    let (mode, place) = config.whole("CC_MODE", u32::MAX.into())?.unwrap_or((1, file.name.clone()));
    let cc = MODES.iter().find(|own| own.0 == mode).map_or("", |own| own.1);
    config.imported.set("profile", "hpcc-ns3", &file.name);
    if cc.is_empty() {
        let known = MODES.map(|(mode, cc)| format!("{mode} ({cc})")).join(", ");
        let message =
            format!("{place}: CC_MODE {mode} has no counterpart, as {known} have; --cc names an algorithm");
        config.imported.gaps.push(Gap { key: "cc", message, is_fatal: true });
    } else {
        config.imported.set("cc", cc, &place);
    }
    config.counterparts(cc)?;
    config.transport(cc)?;
    config.failure()?;
    config.marking()?;
    config.files(path)?;
    let Config { lines, used, mut imported } = config;
    let mut unused: Vec<_> = lines.values().filter(|line| !used.contains(line.fields[0])).collect();
    unused.sort_by_key(|line| line.number);
    let names: Vec<_> = unused.iter().map(|line| line.fields[0].to_owned()).collect();
    imported.list(file, &format!("these have no counterpart under CC_MODE {mode}, and are ignored"), &names);
    Ok(imported)
}
