//! `rnic-cc export`, and what `rnic-cc synth` does without its tools.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use tempfile::TempDir;

/// Runs the command in `directory`, where no EDA tool can be found.
fn rnic_cc(directory: &Path, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rnic-cc"));
    command.args(arguments).current_dir(directory).env("PATH", directory).env_remove("RNIC_CC_EDA");
    command.output().unwrap()
}

#[test]
fn two_bundles_share_a_directory_outside_the_checkout() {
    let directory = TempDir::new().unwrap();
    for arguments in [&["export", "--width", "512"][..], &["export", "--top", "event", "--name", "few"]] {
        assert!(rnic_cc(directory.path(), arguments).status.success());
    }
    let read = |name: &str| fs::read_to_string(directory.path().join("out/export").join(name)).unwrap();
    assert!(read("rnic_cc.v").contains("input  wire [511:0] s_axis_rx_tdata,"));
    assert!(read("rnic_cc.h").contains("#define RNIC_CC_BUILD_WIDTH_VALUE 0x200u"));
    assert!(read("few.v").contains("module few (") && !read("few.v").contains("s_axil"));
    assert!(read("few_322mhz.xdc").contains("-period 3.103"));

    // A new export of one name replaces that bundle alone, and whole.
    assert!(rnic_cc(directory.path(), &["export", "--top", "event"]).status.success());
    assert!(
        read("few.v").contains("module few (")
            && !directory.path().join("out/export/rnic_cc_driver.c").exists()
    );
}

#[test]
fn blocks_add_their_files_and_change_only_the_fusesoc_description() {
    let directory = TempDir::new().unwrap();
    for line in ["--out plain", "--out more --block tracker,meter --block selector --block meter --slots 9"] {
        let arguments = Vec::from_iter("export --name cc --qps 4".split(' ').chain(line.split(' ')));
        assert!(rnic_cc(directory.path(), &arguments).status.success());
    }
    let read = |name: String| fs::read_to_string(directory.path().join(name)).unwrap();
    let mut description = read("more/cc.core".into());
    for block in ["meter", "selector", "tracker"] {
        assert!(read(format!("more/cc_{block}.v")).contains(&format!("module cc_{block} (")));
        let line = format!("      - cc_{block}.v\n");
        assert_eq!(description.matches(&line).count(), 1, "{description}");
        description = description.replace(&line, "");
    }
    assert!(read("more/cc_tracker.v".into()).contains("4 QPs, a window of 64, 9 slots"));
    for file in fs::read_dir(directory.path().join("plain")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let more = if name == "cc.core" { description.clone() } else { read(format!("more/{name}")) };
        assert!(name.starts_with('.') || more == read(format!("plain/{name}")), "{name}");
    }
}

#[test]
fn a_profile_and_keys_give_the_reset_values_in_every_file() {
    let directory = TempDir::new().unwrap();
    let flags = "export --qps 2 --profile nvidia --set link.rate=400Gbps --set pacer.burst=32KiB";
    for more in ["", "--top event --name narrow", "--top event --wide-cfg --name wide"] {
        let line = format!("{flags} {more}");
        assert!(rnic_cc(directory.path(), &Vec::from_iter(line.split_whitespace())).status.success());
    }
    let read = |name: &str| fs::read_to_string(directory.path().join("out/export").join(name)).unwrap();
    for (file, expected) in [
        ("rnic_cc.h", "#define RNIC_CC_LINE_RATE_KBPS_RESET 400000000u"),
        ("rnic_cc.h", "#define RNIC_CC_INCREASE_PERIOD_NS_RESET 300000u"),
        ("rnic_cc.h", "#define RNIC_CC_PACER_CREDIT_NS_RESET 16000u"),
        ("rnic_cc.rdl", "value[23:0] = 32768;\n    } PACER_BURST_BYTES"),
        ("rnic_cc_registers.md", "| `LINE_RATE_KBPS` | 31 | 400000000 |"),
        ("narrow.v", "input  wire [28:0] cfg_line_rate_kbps,"),
        ("narrow_profiles.vh", "`define NARROW_RESET_LINE_RATE_KBPS 29'd400000000"),
        ("wide.v", "input  wire [30:0] cfg_line_rate_kbps,"),
        ("wide.v", "input  wire [23:0] cfg_pacer_burst_bytes,"),
        ("wide_profiles.vh", ".cfg_pacer_burst_bytes(`WIDE_RESET_PACER_BURST_BYTES)"),
    ] {
        assert!(read(file).contains(expected), "{file} lacks {expected}");
    }
    assert!(
        !read("narrow.v").contains("cfg_pacer_burst") && !read("narrow.h").contains("PACER_BURST_BYTES 0x")
    );
}

#[test]
fn a_refused_command_says_why_and_writes_nothing() {
    for (arguments, message) in [
        (&["export", "--qps", "1000"][..], "power of two"),
        (&["export", "--width", "96"], "64, 128, 256, 512 or 1024"),
        (&["export", "--addresses", "0"], "from 1 to 256"),
        (&["export", "--role", "receiver", "--engine"], "engine in a receiver"),
        (&["export", "--qps", "1048576"], "with a cache"),
        (&["export", "--cache", "1024"], "a power of two from 2048 to 1048576"),
        (&["export", "--cache", "100"], "a cache of 100 entries"),
        (&["export", "--cache", "64", "--no-memory"], "needs --top event"),
        (&["export", "--name", "my core"], "cannot name a module"),
        (&["export", "--block", "router"], "possible values: meter, selector, tracker"),
        (&["export", "--block", "meter", "--slots", "8"], "--slots needs --block tracker"),
        (&["export", "--block", "meter", "--qps", "32768", "--cache", "64"], "a meter for 32768 QPs"),
        (&["export", "--block", "selector", "--destinations", "4096"], "from 2 to 2048"),
        (&["export", "--block", "tracker", "--window", "8"], "from 16 to 4096"),
        (&["export", "--block", "tracker", "--slots", "0"], "from 1 to 65536"),
        (&["export", "--block", "tracker", "--qps", "8192", "--window", "4096"], "their product"),
        (&["synth", "--block", "meter", "--top", "event"], "cannot be used with"),
        (&["export", "--profile", "cisco"], "possible values: paper, nvidia"),
        (&["export", "--set", "link.rate"], "expected KEY=VALUE"),
        (&["export", "--set", "link.rte=100Gbps"], "the nearest is link.rate"),
        (&["export", "--set", "link.rate=2Tbps"], "link.rate takes 1Mbps to 1.6Tbps"),
        (&["export", "--set", "link.delay=1us"], "link.delay is no register of the core"),
        (&["export", "--set", "cache.slack=1us"], "this core has no CACHE_SLACK_NS"),
        (&["export", "--set", "dcqcn.min_rate=20Gbps"], "is 20Gbps, which is above the line rate, 10Gbps"),
        (&["export", "--top", "event", "--set", "link.rate=800Gbps"], "add --wide-cfg"),
        (&["export", "--wide-cfg"], "needs --top event"),
        (&["synth", "--set", "pacer.brust=1KB"], "the nearest is pacer.burst"),
        (&["synth", "--seeds", "0"], "--seeds"),
        (&["synth"], "tools/install-eda"),
    ] {
        let directory = TempDir::new().unwrap();
        let output = rnic_cc(directory.path(), arguments);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(message), "{arguments:?}: {error}");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0, "{arguments:?}");
    }
}
