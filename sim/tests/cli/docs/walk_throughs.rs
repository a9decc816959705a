//! The walk-through of each job, done in an empty directory.

use super::page::{Page, rnic_cc_arguments};
use crate::desk::Desk;
use std::process::Command;

/// Follows the section "Walk-through" of `docs/FOLDER/README.md`.
///
/// A block after "Save this as NAME:" is a file, a `sh` block is run, and any other block is part of what
/// the last command printed.
fn follow(folder: &str) -> Desk {
    let (desk, page) = (Desk::new(), Page::read(format!("docs/{folder}/README.md")));
    let mut printed = String::new();
    for code in &page.section("walk-through").expect("no walk-through").code {
        if let Some((_, name)) = code.introduction.split_once("Save this as ") {
            desk.write(name.trim_end_matches(':'), &code.text);
        } else if code.language == "sh" {
            printed = code.commands().iter().filter_map(|words| run(&desk, words)).collect();
        } else {
            assert!(printed.contains(code.text.trim()), "{:?} is not in:\n{printed}", code.text);
        }
    }
    desk
}

/// What the command prints, or `None` if it is one that these tests leave out.
fn run(desk: &Desk, words: &[String]) -> Option<String> {
    let (mut command, arguments) = match (rnic_cc_arguments(words), words[0].as_str()) {
        (Some(arguments), _) => (desk.command(""), arguments),
        // It would run the tests from within the tests.
        (None, "cargo") => return None,
        // Without this feature the tests need only Rust.
        (None, "cc") if !cfg!(feature = "eda") => return None,
        (None, program) => (Command::new(program), &words[1..]),
    };
    let output = command.current_dir(&desk.0).args(arguments).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !said.contains("warning"), "{}: {said}", words.join(" "));
    Some(String::from_utf8(output.stdout).unwrap())
}

#[test]
fn the_exported_core_has_the_ports_that_the_readme_connects() {
    let verilog = follow("nic").read("ip/rnic_cc.v");
    let top = verilog.split_once("\nmodule rnic_cc ").unwrap().1.split_once("\n);").unwrap().0;
    let declared = Vec::from_iter(top.split([' ', ',', '\n']));
    let readme = Page::read("README.md");
    let instance = &readme.code().find(|code| code.language == "verilog").unwrap().text;
    let ports = instance.split_whitespace().filter_map(|word| word.strip_prefix('.')?.split_once('('));
    let ports = Vec::from_iter(ports.map(|(port, _)| port));
    assert!(ports.contains(&"clk"), "{ports:?}");
    for port in ports {
        assert!(declared.contains(&port), "the core has no port {port}");
    }
}

#[test]
fn the_changed_setting_becomes_a_reset_value() {
    let desk = follow("program");
    assert!(desk.read("ip/rnic_cc_registers.md").contains("| `INCREASE_PERIOD_NS` | 27 | 100000 |"));
    assert_eq!(desk.0.path().join("setup.o").exists(), cfg!(feature = "eda"));
}

#[test]
fn the_fabric_is_simulated_and_swept() {
    let desk = follow("simulate");
    assert_eq!(desk.summary("out")["finished"], 12);
    assert_eq!(desk.rows("out/sweep/ranking.csv").len(), 3);
}

#[test]
fn the_new_algorithm_reaches_the_rtl_and_the_export() {
    let desk = follow("algorithms");
    let summary = desk.summary("out");
    assert_eq!([&summary["nic"], &summary["ending"]], ["rtl", "finished"]);
    assert!(desk.read("ip/rnic_cc.h").contains("RNIC_CC_QP_PROGRAM"));
}

#[test]
fn the_replay_finds_the_marks_of_the_simulated_capture() {
    let desk = follow("capture");
    let marked = desk.rows("out/replay/frames.csv").iter().filter(|row| row["verdict"] == "marked").count();
    assert!(marked > 0);
    assert_eq!(desk.summary("out/incast")["marks"], marked);
}

#[test]
fn the_pacer_shows_in_the_waveform_and_in_the_verilog() {
    let desk = follow("develop");
    assert!(desk.read("out/waves.vcd").contains("pacer"));
    assert!(desk.read("out/changed/rnic_cc.v").contains("src/rate/pacer"));
}
