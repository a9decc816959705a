//! The register map as a page of Markdown. A test keeps `docs/program/registers.md` equal to the register table.

use super::Core;
use crate::export::Top;
use crate::registers::*;

const SECTIONS: [(&str, &[Register]); 19] = [
    ("Identity", IDENTITY),
    ("Parameters", PARAMETERS),
    ("Frames and QP set-up", SETUP),
    ("Read-back", READ_BACK),
    ("Counters", COUNTERS),
    ("With a cache: identity", CACHE_IDENTITY),
    ("With a cache: settings", CACHE_SETTINGS),
    ("With a cache: counters", CACHE_COUNTERS),
    ("With the engine: identity", ENGINE_IDENTITY),
    ("With the engine: settings", ENGINE_SETTINGS),
    ("With the engine: read-back", ENGINE_READ_BACK),
    ("With the engine: counters", ENGINE_COUNTERS),
    ("Inline core: identity", INLINE_IDENTITY),
    ("Inline core: settings", INLINE_SETTINGS),
    ("Inline core: read-back", INLINE_READ_BACK),
    ("Inline core: counters", INLINE_COUNTERS),
    ("With multi-path: identity", PATH_IDENTITY),
    ("With multi-path: settings", PATH_SETTINGS),
    ("With multi-path: counters", PATH_COUNTERS),
];

/// The registers of one core, with its reset values.
pub fn page(core: Core) -> String {
    let opening = match core.top {
        Top::Full | Top::Inline => "Offsets are in bytes, and every register is 32 bits wide.",
        Top::Event => {
            "Each is an input port, named `cfg_` and its name in lower case. The offsets are the full core's."
        }
    };
    format!(
        "# Registers of `{}`\n\n{}.\n\n{opening}\n{}",
        core.name,
        core.summary(),
        tables(&core.registers())
    )
}

/// A table for each section that has any of `registers`.
fn tables(registers: &[Register]) -> String {
    let mut text = String::new();
    for (title, section) in SECTIONS {
        let present =
            section.iter().filter_map(|listed| registers.iter().find(|own| own.offset == listed.offset));
        for (index, Register { name, offset, doc, setting }) in present.enumerate() {
            if index == 0 {
                text += &format!("\n## {title}\n\n");
                text += match setting {
                    Some(_) => {
                        "| offset | name | bits | reset | range | meaning |\n|---|---|---|---|---|---|\n"
                    }
                    None => "Read-only.\n\n| offset | name | meaning |\n|---|---|---|\n",
                };
            }
            let values = setting.map_or(String::new(), |Setting { bits, reset, least, most }| {
                format!(" {bits} | {reset} | {least} to {most} |")
            });
            text += &format!("| {offset:#05X} | `{name}` |{values} {doc} |\n");
        }
    }
    text
}

#[test]
fn register_page_is_current() {
    use crate::{Build, Inline, registers};

    const OPENING: &str = "\
# Registers

The full core's AXI4-Lite port has 12 address bits and 32 data bits. Offsets are in bytes, and every
write is of a whole register. The inline core has the same port, and takes `wstrb`. A write outside a register's range, a write to a read-only register, and
any access to an offset that is not listed, a misaligned one included, get SLVERR and change nothing.
An [export](../nic/export.md#reset-values) can have other reset values.

The event core has no registers: the [parameters](#parameters) are [input ports](../nic/export.md#the-event-cores-parameters), named `cfg_`
and the register's name in lower case. So is each setting of a [cache](../nic/cache.md).

This page is generated from `src/registers/table.rs` by `UPDATE_DOCS=1 cargo test -p rnic-cc register_page`.
";
    let page = OPENING.to_string() + &tables(&SECTIONS.map(|(_, section)| section).concat());
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/program/registers.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap();
    assert!(written.lines().eq(page.lines()), "{path} is out of date: run this test with UPDATE_DOCS=1");
    let builds = [
        Build::cached(16, 64, 8),
        Build::default().with_engine(1),
        Build::default().with_engine(1).and_then(|build| build.with_inline(Inline::multipath_for_width(64))),
    ];
    for register in builds.into_iter().flat_map(|build| registers::of(build.unwrap())) {
        assert!(written.contains(&format!("| `{}` |", register.name)), "{} is in no section", register.name);
    }
}
