//! Checks of the export with the open EDA tools: `tools/install-eda`, then `cargo test --features eda`.

mod blocks;
mod bundle;
mod engine;
mod gates;
mod hints;
mod icarus;
mod inline;
mod lint;
mod power_up;
mod replay;
mod soak;
mod synthesis;
mod verilator;

use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::export::{Top, bundle::files};
use rnic_cc_synth::Tools;
use std::path::Path;
use tempfile::TempDir;

/// Both tops at both widths; the width plays no part in the event core.
const CORES: [(Top, usize); 3] = [(Top::Event, 64), (Top::Full, 64), (Top::Full, 512)];

fn tools() -> Result<Tools> {
    Tools::with_default(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.eda"))
}

/// A temporary directory in which tools run.
struct Workshop(TempDir);

impl Workshop {
    fn new() -> Result<Self> {
        Ok(Self(TempDir::new()?))
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.0.path().join(name), text)?)
    }

    fn export(&self, build: Build, top: Top, name: &str) -> Result<()> {
        files(build, top, name).iter().try_for_each(|file| self.write(&file.name, &file.text))
    }

    fn run(&self, tool: &str, arguments: &[&str]) -> Result<String> {
        tools()?.run(self.0.path(), tool, arguments)
    }
}
