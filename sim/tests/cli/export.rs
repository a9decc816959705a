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
        assert!(more == read(format!("plain/{name}")), "{name}");
    }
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
