//! Every command that a page shows is checked as far as it can be without doing its work.

use super::page::{Code, Page, repository, rnic_cc_arguments};
use crate::desk::Desk;
use serde_json::Value;
use std::path::Path;
use std::process::Command;

/// Each command of every `sh` block, with the path of its page.
fn commands() -> Vec<(String, Vec<String>)> {
    let mut commands = Vec::new();
    for page in Page::all() {
        let words = page.code().flat_map(Code::commands);
        commands.extend(words.map(|words| (page.path.display().to_string(), words)));
    }
    commands
}

/// Why `rnic-cc` refuses these arguments, if it does.
///
/// A command checks its flags, keys and values, and then opens its output directory. Here that cannot be
/// made, so a good command stops there. One that needs the reader's own files or tools stops earlier, but
/// only after its flags have been parsed.
fn refusal(arguments: &[String]) -> Option<String> {
    const USAGE_ERROR: i32 = 2;
    let mut arguments = arguments.to_vec();
    if let Some(at) = arguments.iter().position(|word| word == "--out") {
        arguments.drain(at..=at + 1);
    }
    let desk = Desk::new();
    desk.write("file", "");
    let mut command = desk.command("");
    command.current_dir(repository()).args(&arguments).arg("--out").arg(desk.0.path().join("file/out"));
    let output = command.env("RNIC_CC_EDA", desk.0.path()).env("PATH", "").output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();

    let is_missing_file = |word: &String| {
        let is_path = Path::new(word).extension().is_some() || said.contains(&format!(" {word}/"));
        is_path && !word.contains('=') && !repository().join(word).exists()
    };
    let lacks_input = arguments.iter().any(|word| said.contains(word) && is_missing_file(word));
    let lacks_tools = said.contains("tools/install-eda");
    let is_good = output.status.success() || said.contains("cannot write to the directory");
    (output.status.code() == Some(USAGE_ERROR) || !(is_good || lacks_input || lacks_tools)).then_some(said)
}

#[test]
fn rnic_cc_accepts_every_command() {
    let (mut checked, mut faults) = (0, Vec::new());
    for (page, words) in commands() {
        let Some(arguments) = rnic_cc_arguments(&words) else { continue };
        checked += 1;
        faults.extend(refusal(arguments).map(|said| format!("{page}: {}: {said}", words.join(" "))));
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(checked > 30, "found only {checked} commands");
}

#[test]
fn every_cargo_command_names_packages_and_targets_that_exist() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository()).args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let metadata: Value = serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    let mut known = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        known.push(format!("-p {}", package["name"].as_str().unwrap()));
        for target in package["targets"].as_array().unwrap() {
            let [kind, name] = [&target["kind"][0], &target["name"]].map(|text| text.as_str().unwrap());
            known.push(format!("--{kind} {name}"));
        }
    }

    let mut faults = Vec::new();
    for (page, words) in commands().iter().filter(|(_, words)| words.contains(&"cargo".to_owned())) {
        let names =
            words.windows(2).filter(|pair| ["-p", "--test", "--example", "--bench"].contains(&&*pair[0]));
        let unknown = names.map(|pair| pair.join(" ")).filter(|name| !known.contains(name));
        faults.extend(unknown.map(|name| format!("{page}: {name}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
