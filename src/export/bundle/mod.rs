//! The files that go with the Verilog. Those that describe registers come from the register table.

mod driver;
mod header;
mod include;
mod page;
mod profiles;
mod rdl;
mod wrappers;

use super::{DEFAULT_NAME, Top, verilog};
use crate::multipath::Standalone;
use crate::registers::{self, Register};
use crate::{Build, Inline};

/// The clock that the ECP5 flow aims for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClockTarget {
    /// 156.25 MHz: a full core below 512 bits, or an event core with a cache or the engine.
    Narrow,
    /// 200 MHz: a full core of 512 bits or more.
    Wide,
    /// 200 MHz: the event core.
    Event,
}

impl ClockTarget {
    pub fn of(build: Build, top: Top) -> Self {
        match top {
            Top::Full | Top::Inline if build.width() >= 512 => Self::Wide,
            Top::Event if build.cache().is_none() && build.engine_lanes() == 0 => Self::Event,
            _ => Self::Narrow,
        }
    }

    /// The text of the constraint file.
    pub fn lpf(self) -> &'static str {
        match self {
            Self::Narrow => include_str!("../../../constraints/rnic_cc.lpf"),
            Self::Wide => include_str!("../../../constraints/rnic_cc_wide.lpf"),
            Self::Event => include_str!("../../../constraints/rnic_cc_event.lpf"),
        }
    }
}

/// Each file's name after the module's, and its text.
const CONSTRAINTS: [(&str, &str); 4] = [
    ("_250mhz.xdc", include_str!("../../../constraints/rnic_cc_250mhz.xdc")),
    ("_322mhz.xdc", include_str!("../../../constraints/rnic_cc_322mhz.xdc")),
    ("_250mhz.sdc", include_str!("../../../constraints/rnic_cc_250mhz.sdc")),
    ("_322mhz.sdc", include_str!("../../../constraints/rnic_cc_322mhz.sdc")),
];

pub struct File {
    pub name: String,
    pub purpose: &'static str,
    pub text: String,
}

/// What is exported.
#[derive(Clone, Copy)]
pub(super) struct Core<'a> {
    pub build: Build,
    pub top: Top,
    pub name: &'a str,
}

/// Every file's name starts with `name`, so that two bundles can share a directory.
pub fn files(build: Build, top: Top, name: &str) -> Vec<File> {
    files_with(build, top, name, &[])
}

/// The same, and each of `blocks` as a top module of its own, named like its file.
pub fn files_with(build: Build, top: Top, name: &str, blocks: &[Standalone]) -> Vec<File> {
    let build = match (top, build.inline()) {
        (Top::Inline, None) => build.with_inline(Inline::for_width(build.width())).unwrap_or(build),
        _ => build,
    };
    let core = Core { build, top, name };
    let file = |suffix: &str, purpose, text| File { name: format!("{name}{suffix}"), purpose, text };
    let mut files = vec![
        file(".v", "the core, in Verilog-2005", verilog(build, top, name)),
        file(".h", "registers and profiles for C", header::header(core)),
        file(".rdl", "registers in SystemRDL", rdl::rdl(core)),
        file("_registers.md", "registers for people", page::page(core)),
        file(".core", "FuseSoC description", fusesoc(core, blocks)),
    ];
    for block in blocks {
        let summary = format!("rnic-cc {}: {block}", env!("CARGO_PKG_VERSION"));
        let text = banner("//", &summary) + "\n" + &block.verilog(&format!("{name}_{}", block.name()));
        files.push(file(&format!("_{}.v", block.name()), "a block beside the core, in Verilog-2005", text));
    }
    files.push(match top {
        Top::Event => file("_profiles.vh", "values for the cfg ports", profiles::profiles(core)),
        Top::Full | Top::Inline => file("_registers.vh", "registers for Verilog", include::registers(core)),
    });
    if top != Top::Event {
        files.push(file("_driver.h", "a C driver", driver::header(core)));
        files.push(file("_driver.c", "a C driver", driver::source(core)));
    }
    if top == Top::Inline {
        files.push(file(
            "_corundum.v",
            "a wrapper for Corundum's application block",
            wrappers::corundum(core),
        ));
    }
    if top == Top::Inline && build.width() == wrappers::OPENNIC_WIDTH {
        files.push(file("_opennic.v", "a wrapper for OpenNIC's 322 MHz box", wrappers::opennic(core)));
    }
    files.push(file(".lpf", "timing constraints", ClockTarget::of(build, top).lpf().into()));
    files.extend(CONSTRAINTS.map(|(suffix, text)| file(suffix, "timing constraints", text.into())));
    files
}

impl Core<'_> {
    pub fn summary(self) -> String {
        let version = env!("CARGO_PKG_VERSION");
        format!("rnic-cc {version}, DCQCN congestion control for RoCEv2: {}", self.top.describe(self.build))
    }

    pub fn banner(self, comment: &str) -> String {
        banner(comment, &self.summary())
    }

    /// The event core has no register port. Its map is the one to give the `cfg` ports, if the
    /// NIC's software is to set them as it would those of the full core.
    fn registers(self) -> Vec<Register> {
        match self.top {
            Top::Full | Top::Inline => registers::of(self.build).collect(),
            Top::Event => registers::cfg_pins(self.build).collect(),
        }
    }

    /// A template that is written for the default name, with the banner and this core's name.
    fn renamed(self, template: &str) -> String {
        let upper = DEFAULT_NAME.to_uppercase();
        let parts = template.split(DEFAULT_NAME).map(|part| part.replace(&upper, &self.name.to_uppercase()));
        self.banner("//") + "\n" + &Vec::from_iter(parts).join(self.name)
    }

    fn fixed_value(self, register: Register) -> Option<u32> {
        registers::fixed_value(self.build, register)
    }
}

/// The lines that open a generated file, each behind `comment`.
fn banner(comment: &str, summary: &str) -> String {
    format!(
        "{comment} SPDX-License-Identifier: {}\n{comment} {summary}.\n{comment} Written by `rnic-cc export`.\n",
        env!("CARGO_PKG_LICENSE")
    )
}

fn fusesoc(core: Core, blocks: &[Standalone]) -> String {
    let Core { name, top, .. } = core;
    let include = match top {
        Top::Event => format!("\n      - {name}_profiles.vh: {{is_include_file: true}}"),
        Top::Full | Top::Inline => format!("\n      - {name}_registers.vh: {{is_include_file: true}}"),
    };
    let blocks: String = blocks.iter().map(|block| format!("\n      - {name}_{}.v", block.name())).collect();
    format!(
        r#"CAPI=2:
{banner}name: "::{name}:{version}"
description: "{summary}"

filesets:
  rtl:
    file_type: verilogSource-2005
    files:
      - {name}.v{blocks}{include}

targets:
  default:
    filesets: [rtl]
    toplevel: "{name}"
  lint:
    filesets: [rtl]
    toplevel: "{name}"
    flow: lint
    flow_options:
      tool: verilator
      verilator_options: [-Wall, -Wno-DECLFILENAME]
"#,
        banner = core.banner("#"),
        version = env!("CARGO_PKG_VERSION"),
        summary = core.summary(),
    )
}
