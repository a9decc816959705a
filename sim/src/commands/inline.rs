//! The flags that only `--top inline` takes.

use crate::console;
use crate::program::Program;
use crate::scenario::{Entry, Scenario, Settings, with_reset_values};
use crate::units::Unit;
use anyhow::{Context, Result, ensure};
use rnic_cc::registers::{METER_PERIOD_SHIFT, PATH_LIMIT, PATH_LMC, PATH_PENALTY};
use rnic_cc::{Build, Inline, Profile};

/// The keys that go into a program's constants, and into no register.
const PROGRAM_KEYS: [&str; 3] = ["param.", "program.", "packet."];
/// A program that has this parameter is told the room of the reorder buffer.
const ROOM: &str = "reorder_room";

#[derive(clap::Args)]
pub struct InlineArgs {
    /// The inline core's clock, which it keeps time by [default: 156.25MHz at 64 bits, else 250MHz]
    #[arg(long, value_name = "FREQUENCY")]
    clock: Option<String>,
    /// The inline core's buffer: a power of two from 16KiB to 1MiB, or 0 for a stack that follows may_send [default: 64KiB]
    #[arg(long, value_name = "SIZE")]
    buffer: Option<String>,
    /// With --engine, a program that the inline core's QPs run from reset on. --set also takes the keys that `compile` does
    #[arg(long, value_name = "PROGRAM")]
    cc: Option<String>,
    /// With --engine, spread each QP over paths to peers that have this core too. The program is lmc-multipath unless --cc names another
    #[arg(long, requires = "engine")]
    multipath: bool,
    /// The buffer in which multi-path restores the order: a power of two from 32KiB to 1MiB [default: 512KiB, or 1MiB above 512 bits]
    #[arg(long, value_name = "SIZE", requires = "multipath")]
    reorder_buffer: Option<String>,
}

impl InlineArgs {
    pub fn refuse(&self) -> Result<()> {
        for (flag, is_given) in [
            ("clock", self.clock.is_some()),
            ("buffer", self.buffer.is_some()),
            ("cc", self.cc.is_some()),
            ("multipath", self.multipath),
        ] {
            ensure!(!is_given, "--{flag} needs --top inline");
        }
        Ok(())
    }

    /// `build` for the inline core, with its reset values and its program.
    pub fn build(&self, build: Build, profile: Profile, entries: Vec<Entry>) -> Result<Build> {
        let mut inline =
            if self.multipath { Inline::multipath_for_width } else { Inline::for_width }(build.width());
        if let Some(text) = &self.clock {
            inline.clock_khz = Unit::Kilohertz.parse(text).with_context(|| format!("--clock {text}"))?;
        }
        if let Some(text) = &self.buffer {
            inline.buffer_bytes =
                Unit::Bytes.parse(text).with_context(|| format!("--buffer {text}"))?.try_into()?;
        }
        if let Some(text) = &self.reorder_buffer {
            let bytes = Unit::Bytes.parse(text).with_context(|| format!("--reorder-buffer {text}"))?;
            ensure!(bytes > 0, "--reorder-buffer {text}: multi-path needs a buffer of 32KiB or more");
            inline.reorder_bytes = bytes.try_into()?;
        }
        let is_programs = |entry: &Entry| {
            entry.key == "cc" || PROGRAM_KEYS.iter().any(|prefix| entry.key.starts_with(prefix))
        };
        let implied = self.multipath.then(|| Entry::new("cc", "lmc-multipath", "--multipath"));
        let named = self.cc.iter().map(|name| Entry::new("cc", name, "--cc"));
        let (of_program, of_registers): (Vec<_>, Vec<_>) =
            implied.into_iter().chain(entries).chain(named).partition(is_programs);
        let mut build = with_reset_values(build.with_inline(inline)?, profile, &of_registers)?;
        let (line_kbps, bus_kbps) =
            (build.reset_parameters().line_rate_kbps.get(), inline.clock_khz * build.width() as u64);
        if line_kbps > bus_kbps {
            let [line, bus] = [line_kbps, bus_kbps].map(|kbps| Unit::Kbps.show(kbps));
            console::warn(format_args!(
                "link.rate is {line}, but at this width and clock the bus carries only {bus}"
            ));
        }
        if of_program.iter().all(|entry| entry.key == "cc" && entry.text == "dcqcn") {
            return Ok(build);
        }

        let line_rate = Unit::Kbps.show(line_kbps);
        let mut entries = vec![
            Entry::new("profile", profile.name(), "--profile"),
            Entry::new("link.rate", &line_rate, "the line rate"),
        ];
        entries.extend(of_registers.into_iter().chain(of_program.iter().cloned()));
        let mut settings = Settings::of(&entries)?;
        let program = settings
            .program("cc")
            .with_context(|| format!("{}: --cc has to name a program", of_program[0].origin))?;
        self.warn_of_missing_signals(program);
        let room = self
            .multipath
            .then(|| inline.reorder_room_bytes(build.width(), settings.get("packet.payload") as usize));
        if let Some(room) = room.filter(|_| program.parameters().any(|name| name == ROOM)) {
            entries.insert(0, Entry::new(format!("param.{ROOM}"), format!("{room}B"), "--reorder-buffer"));
            settings = Settings::of(&entries)?;
        }
        let scenario = Scenario::new(&settings)?;
        let base_rtt_ns = scenario.environment().base_rtt_ns;
        if settings.origin("program.base_rtt").is_none() {
            let rtt = Unit::Nanoseconds.show(base_rtt_ns);
            console::warn(format_args!(
                "the program is built for an idle round trip of {rtt}: give yours with --set program.base_rtt=TIME"
            ));
        }
        let bdp_bytes = line_kbps * base_rtt_ns / 8_000_000;
        if let Some(room) = room.filter(|&room| (room as u64) < bdp_bytes) {
            console::warn(format_args!(
                "the reorder buffer has room for {room} bytes, but a round trip holds {bdp_bytes}, so uneven paths can \
                 overflow it: use a larger --reorder-buffer or larger packets"
            ));
        }
        let transport = scenario.transport;
        let program = &transport.programs[0];
        ensure!(
            program.metered || !self.multipath,
            "{}: multi-path needs a program with `on meter`, whose grants are the verdicts",
            settings.cite("cc")
        );
        let image = &program.image;
        image.check_fit(build.state_words()).context("add --state-words 32")?;
        if self.multipath {
            // The program and the scenario's keys choose these together.
            let rules = transport.paths.rules;
            for (register, value) in [
                (PATH_LMC, rules.lmc.into()),
                (PATH_PENALTY, rules.penalty.into()),
                (PATH_LIMIT, rules.limit.into()),
                (METER_PERIOD_SHIFT, transport.meter_shift.into()),
            ] {
                build = build.with_reset_value(register, value)?;
            }
        }
        inline.program = image.words().leak();
        Ok(build.with_inline(inline)?)
    }

    fn warn_of_missing_signals(&self, program: &Program) {
        for (is_missing, signal) in [
            (program.reads("ack", "ecn"), "an ECN echo in ACKs"),
            (program.reads("telemetry", "queue"), "telemetry"),
            (program.reads("credit", "credit") && !self.multipath, "credits"),
        ] {
            if is_missing {
                console::warn(format_args!(
                    "the program reads {signal}, which standard RC traffic does not carry"
                ));
            }
        }
    }
}
