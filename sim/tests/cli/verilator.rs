//! `--nic verilator`. The tests that compile a core need the feature `eda`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use tempfile::TempDir;

const SHORT_RUN: &str = "run --set traffic.senders=3 --set traffic.bytes=400KB --set ecn.kmax=30KB \
    --set ecn.pmax=30% --set dcqcn.increase_period=30us";

fn command(directory: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rnic-cc"));
    command.current_dir(directory).args(line.split_whitespace());
    command.env("RNIC_CC_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("verilator"));
    if std::env::var_os("RNIC_CC_EDA").is_none() {
        command.env("RNIC_CC_EDA", Path::new(env!("CARGO_MANIFEST_DIR")).join("../.eda"));
    }
    command
}

#[track_caller]
fn assert_refused(output: Output, message: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && said.contains(message), "{said}");
}

/// A run that has no tools but those in `./bin`.
fn run_with_own_tools(directory: &TempDir) -> Output {
    let mut command = command(directory, &format!("{SHORT_RUN} --nic verilator"));
    command.env("RNIC_CC_EDA", ".").env("PATH", "").env("RNIC_CC_CACHE", "cache").output().unwrap()
}

#[test]
fn missing_verilator_is_named_with_the_way_to_install_it() {
    let output = run_with_own_tools(&TempDir::new().unwrap());
    assert_refused(output.clone(), "verilator is not installed");
    assert_refused(output, "tools/install-eda");
}

#[cfg(unix)]
#[test]
fn missing_compiler_is_named_and_leaves_no_library() {
    use std::os::unix::fs::symlink;
    let directory = TempDir::new().unwrap();
    fs::create_dir(directory.path().join("bin")).unwrap();
    symlink("/usr/bin/true", directory.path().join("bin/verilator")).unwrap();
    assert_refused(run_with_own_tools(&directory), "needs make and a C++ compiler");
    let mut cached = fs::read_dir(directory.path().join("cache")).unwrap();
    assert!(cached.all(|entry| entry.unwrap().path().extension().unwrap() == "lock"));
}

#[cfg(feature = "eda")]
mod compiled {
    use super::*;
    use crate::replay::congested_capture;
    use std::collections::BTreeMap;

    /// What the command says on standard error, and the files that it writes.
    fn results(directory: &TempDir, line: &str, nic: &str) -> (String, BTreeMap<String, Vec<u8>>) {
        let out = TempDir::new().unwrap();
        let output = command(directory, line).args(["--nic", nic, "--out"]).arg(out.path()).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{said}");
        let files = fs::read_dir(&out).unwrap().map(|entry| entry.unwrap());
        let read =
            |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap());
        // The hidden list of the results has their checksums.
        (said, files.map(read).filter(|(name, _)| !name.starts_with('.')).collect())
    }

    #[test]
    fn the_engine_and_the_three_blocks_give_the_models_flows() {
        let (directory, line) = (
            TempDir::new().unwrap(),
            "run dragonfly --cc lmc-multipath --set traffic.senders=32 \
            --set traffic.pattern=adversarial --set traffic.flows=8 --set traffic.bytes=200KB",
        );
        let [model, verilator] = ["model", "verilator"].map(|nic| results(&directory, line, nic).1);
        assert!(["flows.csv", "rates.csv"].iter().all(|&name| model[name] == verilator[name]));
        let summary: serde_json::Value = serde_json::from_slice(&verilator["summary.json"]).unwrap();
        assert!(summary["reorder_depth_packets"].as_u64() > Some(0));
    }

    #[test]
    fn run_writes_the_same_files_as_with_the_rtl_and_compiles_only_once() {
        let directory = TempDir::new().unwrap();
        let [rtl, verilator] = ["rtl", "verilator"].map(|nic| results(&directory, SHORT_RUN, nic).1);
        assert!(rtl.keys().eq(verilator.keys()));
        for (name, bytes) in &rtl {
            let text = String::from_utf8_lossy(&verilator[name]);
            assert!(text.replacen("verilator", "rtl", 1).as_bytes() == bytes, "{name} differs");
        }
        assert!(String::from_utf8_lossy(&verilator["summary.json"]).contains("verilator"));
        assert!(String::from_utf8_lossy(&rtl["rates.csv"]).contains("fast_recovery"));

        let (said, _) =
            results(&directory, "run --set traffic.senders=9 --set traffic.bytes=9KB", "verilator");
        assert!(!said.contains("compiling"), "{said}");
    }

    #[test]
    fn replay_writes_the_same_files_as_with_the_rtl() {
        let directory = TempDir::new().unwrap();
        fs::write(directory.path().join("traffic.pcap"), congested_capture()).unwrap();
        let [rtl, verilator] =
            ["rtl", "verilator"].map(|nic| results(&directory, "replay traffic.pcap", nic).1);
        assert!(rtl == verilator);
        let [frames, rates] = ["frames.csv", "rates.csv"].map(|name| String::from_utf8_lossy(&rtl[name]));
        assert!(frames.contains("icrc") && rates.contains("additive") && rtl["cnps.pcap"].len() > 1_000);
    }
}
