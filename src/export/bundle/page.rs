//! Keeps `docs/registers.md` equal to the register table.

use crate::Build;
use crate::registers::{self, *};

const OPENING: &str = "\
# Registers

The full core's AXI4-Lite port has 12 address bits and 32 data bits. Offsets are in bytes, and every
write is of a whole register. A write outside a register's range, a write to a read-only register, and
any access to an offset that is not listed, a misaligned one included, get SLVERR and change nothing.

The event core has no registers: each of the [parameters](#parameters) is an input port, named `cfg_`
and the register's name in lower case. So is each setting of a [cache](cache.md).

This page is generated from `src/registers/table.rs` by `UPDATE_DOCS=1 cargo test -p rnic-cc register_page`.
";

const SECTIONS: [(&str, &[Register]); 12] = [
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
];

fn page() -> String {
    let mut text = OPENING.to_string();
    for (title, registers) in SECTIONS {
        text += &format!("\n## {title}\n\n");
        text += match registers[0].setting {
            Some(_) => "| offset | name | bits | reset | range | meaning |\n|---|---|---|---|---|---|\n",
            None => "Read-only.\n\n| offset | name | meaning |\n|---|---|---|\n",
        };
        for Register { name, offset, doc, setting } in registers {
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
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/registers.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap();
    assert!(written.lines().eq(page().lines()), "{path} is out of date: run this test with UPDATE_DOCS=1");
    let builds = [Build::cached(16, 64, 8), Build::default().with_engine(1)];
    for register in builds.into_iter().flat_map(|build| registers::of(build.unwrap())) {
        assert!(written.contains(&format!("| `{}` |", register.name)), "{} is in no section", register.name);
    }
}
