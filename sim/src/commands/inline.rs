//! The flags that only `--top inline` takes.

use crate::scenario::{Entry, Scenario, Settings, with_reset_values};
use crate::units::Unit;
use anyhow::{Context, Result, ensure};
use rnic_cc::{Build, Inline, Profile};
use std::path::Path;

/// The keys that go into a program's constants, and into no register.
const PROGRAM_KEYS: [&str; 3] = ["param.", "program.", "packet."];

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
}

impl InlineArgs {
    pub fn refuse(&self) -> Result<()> {
        for (flag, value) in [("clock", &self.clock), ("buffer", &self.buffer), ("cc", &self.cc)] {
            ensure!(value.is_none(), "--{flag} needs --top inline");
        }
        Ok(())
    }

    /// `build` for the inline core, with its reset values and its program.
    pub fn build(&self, build: Build, profile: Profile, entries: Vec<Entry>) -> Result<Build> {
        let mut inline = Inline::for_width(build.width());
        if let Some(text) = &self.clock {
            inline.clock_khz = Unit::Kilohertz.parse(text).with_context(|| format!("--clock {text}"))?;
        }
        if let Some(text) = &self.buffer {
            inline.buffer_bytes =
                Unit::Bytes.parse(text).with_context(|| format!("--buffer {text}"))?.try_into()?;
        }
        let is_programs = |entry: &Entry| {
            entry.key == "cc" || PROGRAM_KEYS.iter().any(|prefix| entry.key.starts_with(prefix))
        };
        let named = self.cc.iter().map(|name| Entry::new("cc", name, "--cc"));
        let (of_program, of_registers): (Vec<_>, Vec<_>) =
            entries.into_iter().chain(named).partition(is_programs);
        let build = with_reset_values(build.with_inline(inline)?, profile, &of_registers)?;
        if of_program.iter().all(|entry| entry.key == "cc" && entry.text == "dcqcn") {
            return Ok(build);
        }

        let line_rate = Unit::Kbps.show(build.reset_parameters().line_rate_kbps.get());
        let mut entries = vec![
            Entry::new("profile", profile.name(), "--profile"),
            Entry::new("link.rate", &line_rate, "the line rate"),
        ];
        entries.extend(of_registers.into_iter().chain(of_program.iter().cloned()));
        let mut settings = Settings::default();
        settings.layer(&entries, Path::new(""))?;
        settings
            .program("cc")
            .with_context(|| format!("{}: --cc has to name a program", of_program[0].origin))?;
        let image = &Scenario::new(&settings)?.transport.programs[0].image;
        image.check_fit(build.state_words()).context("add --state-words 32")?;
        inline.program = image.words().leak();
        Ok(build.with_inline(inline)?)
    }
}
